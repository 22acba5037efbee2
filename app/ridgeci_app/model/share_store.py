"""The directory of shared analyses. Each is one saved analysis, with its metadata as an extra ZIP member."""

import io
import json
import logging
import re
import secrets
import unicodedata
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Protocol
from weakref import WeakSet

from ridgeci_app.model.sharing_options import SharingOptions
from ridgeci_core.frontend import require
from ridgeci_core.writing import write_files_atomically

MAX_TITLE_LENGTH = 80
MAX_SHARES = 1000
MISSING_SHARE_MESSAGE = (
    "This shared analysis is not on the server. It was deleted, or its link is incomplete."
)
_logger = logging.getLogger("ridgeci")
_ID_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789"  # lower case, because some file systems ignore case
_ID_LENGTH = 14  # 70 bits
_ID_PATTERN = re.compile(f"[{_ID_ALPHABET}]{{{_ID_LENGTH}}}")
_EXTENSION = ".ridgeci"
_METADATA_MEMBER = "share.json"
_BIDI_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


@dataclass(frozen=True)
class Share:
    """The metadata of a shared analysis.

    Attributes
    ----------
    share_id : str
        The random part of its link and of its file name.
    title : str
    created_at : datetime
        In UTC.
    owner : str
        An opaque identifier of the user who shared it.
    author : str
        That user's name; empty if the server's login has no names.
    size_bytes : int
    """

    share_id: str
    title: str
    created_at: datetime
    owner: str
    author: str
    size_bytes: int

    @property
    def date_text(self) -> str:
        """The date of creation, such as "9 Jan 2027"."""
        return f"{self.created_at.day} {self.created_at:%b %Y}"


class ShareListener(Protocol):
    """An object that displays the shares."""

    def handle_shares_change(self) -> None:
        """Handle the addition or the deletion of a share. It is called from any thread."""


class ShareStore:
    """Adds, lists and deletes the shares in a directory, which the first share creates. It is thread-safe.

    The directory is the only record, so the host can also delete a file while the server runs.

    Parameters
    ----------
    options : SharingOptions
    """

    def __init__(self, options: SharingOptions) -> None:
        self.options = options
        self.directory = options.directory
        self._metadata_cache: dict[Path, Share | None] = {}
        self._write_lock = Lock()
        self._listener_lock = Lock()
        self._listeners: WeakSet[ShareListener] = WeakSet()

    def subscribe(self, listener: ShareListener) -> None:
        """Notify `listener` of changes. It is referenced weakly."""
        with self._listener_lock:
            self._listeners.add(listener)

    def list_shares(self) -> list[Share]:
        """Return the shares, newest first. A file that is not a readable share is logged and skipped."""
        cache = self._metadata_cache
        paths = [path for path in self.directory.glob(f"*{_EXTENSION}") if _ID_PATTERN.fullmatch(path.stem)]
        self._metadata_cache = cache = {
            path: cache[path] if path in cache else _read_metadata(path) for path in paths
        }
        return sorted(filter(None, cache.values()), key=lambda share: share.created_at, reverse=True)

    def get_share(self, share_id: str) -> Share:
        """Return the share `share_id`, or raise `ValueError` if there is none."""
        for share in self.list_shares():
            if share.share_id == share_id:
                return share
        raise ValueError(MISSING_SHARE_MESSAGE)

    def get_path(self, share: Share) -> Path:
        """Return the path of the saved analysis of `share`."""
        return self.directory / f"{share.share_id}{_EXTENSION}"

    def add_share(self, saved_analysis: bytes, title: str, owner: str, author: str = "") -> Share:
        """Store the contents of a `saved_analysis` atomically, under a new ID.

        Parameters
        ----------
        saved_analysis : bytes
        title, owner, author : str
            As for `Share`. `title` is passed through `normalize_title`.

        Returns
        -------
        Share

        Raises
        ------
        ValueError
            If `title` is invalid, the quota would be exceeded, or the file cannot be written.
        """
        metadata = {"title": normalize_title(title), "owner": owner, "author": author}
        stream = io.BytesIO(saved_analysis)
        with zipfile.ZipFile(stream, "a") as archive:
            archive.writestr(
                _METADATA_MEMBER, json.dumps(metadata | {"created": datetime.now(UTC).isoformat()})
            )
        contents = stream.getvalue()
        share_id = "".join(secrets.choice(_ID_ALPHABET) for _ in range(_ID_LENGTH))
        with self._write_lock:
            self._check_quota(len(contents))
            try:
                self.directory.mkdir(0o700, parents=True, exist_ok=True)
                write_files_atomically(self.directory, [(f"{share_id}{_EXTENSION}", contents)])
            except OSError as error:
                _logger.error("A share could not be stored: %s", error)
                raise ValueError(f"The server could not store the analysis: {error.strerror}.") from None
        self._notify_listeners()
        return self.get_share(share_id)

    def delete_share(self, share: Share) -> None:
        """Delete the file of `share`, or raise `ValueError` if that fails."""
        try:
            self.get_path(share).unlink(missing_ok=True)
        except OSError as error:
            raise ValueError(f"The share could not be deleted: {error.strerror}.") from None
        self._notify_listeners()

    def _check_quota(self, size_bytes: int) -> None:
        shares = self.list_shares()
        quota_bytes = self.options.quota_bytes
        free_bytes = max(quota_bytes - sum(share.size_bytes for share in shares), 0)
        if len(shares) >= MAX_SHARES:
            raise ValueError(
                f"The server already stores its maximum of {MAX_SHARES:,} shares. Delete one first."
            )
        if size_bytes > free_bytes:
            raise ValueError(
                f"This analysis needs {format_size(size_bytes)}, but only {format_size(free_bytes)} of the "
                f"server's quota of {format_size(quota_bytes)} is free. Delete a share, or ask the "
                "host to raise the quota."
            )

    def _notify_listeners(self) -> None:
        with self._listener_lock:
            listeners = list(self._listeners)
        for listener in listeners:
            listener.handle_shares_change()


def normalize_title(title: str) -> str:
    """Return `title` on one line and without control characters. Raise `ParameterError` for a bad length."""
    characters = (
        " "
        if unicodedata.category(c) in ("Cc", "Cs") or unicodedata.bidirectional(c) in _BIDI_CONTROLS
        else c
        for c in title
    )
    title = " ".join("".join(characters).split())
    require(
        0 < len(title) <= MAX_TITLE_LENGTH,
        "the title",
        f"have 1 to {MAX_TITLE_LENGTH} characters",
        len(title),
    )
    return title


def format_size(size_bytes: float) -> str:
    """Return `size_bytes` with three significant digits, in kB, MB or GB."""
    size = float(f"{size_bytes:.3g}")
    unit, factor = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / factor:g} {unit}"


def _read_metadata(path: Path) -> Share | None:
    with (
        suppress(OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError),
        zipfile.ZipFile(path) as archive,
    ):
        metadata = json.loads(archive.read(_METADATA_MEMBER))
        return Share(
            path.stem,
            normalize_title(metadata["title"]),
            datetime.fromisoformat(metadata["created"]).astimezone(UTC),
            str(metadata["owner"]),
            str(metadata["author"]),
            path.stat().st_size,
        )
    _logger.warning("%s is not a readable share, and is ignored", path)
    return None
