"""A file upload button. The server requests each chunk, so it enforces the size limit itself."""

import io
from collections.abc import Callable
from typing import Any

import param

from ridgeci_app.widgets.base import ScriptWidget
from ridgeci_app.widgets.transfer import ChunkSizer
from ridgeci_core.reading import deduplicate_names, format_sources_name

MAX_UPLOAD_BYTES = 200 * 2**20


class UploadButton(ScriptWidget):
    """A button that uploads one or more files, of at most `MAX_UPLOAD_BYTES` in total.

    Parameters
    ----------
    on_upload : callable
        Called with the upload's name and content: bytes for one file, or a dict of bytes by file name.
    on_reject : callable
        Called with an error message if the upload is too large or differs from its declared size.
    **params
        Values of the widget's parameters.
    """

    label = param.String()
    accepts_drops = param.Boolean(
        False, doc="Whether it uploads files that are dropped anywhere on the page."
    )
    SCRIPTS = ("upload.js",)

    def __init__(
        self, on_upload: Callable[[str, Any], None], on_reject: Callable[[str], None], **params: Any
    ) -> None:
        super().__init__(self._dispatch_message, **params)
        self._on_upload = on_upload
        self._on_reject = on_reject
        self._upload_name = ""  # empty unless an upload is in progress
        self._file_sizes: dict[str, int] = {}
        self._declared_bytes = 0
        self._received_bytes = 0
        self._chunks: list[bytes] = []
        self._chunk_sizer = ChunkSizer()

    def _dispatch_message(self, message: Any) -> None:
        """Handle the header of an upload or a chunk of its concatenated files, and request the next chunk."""
        if "names" in message:
            self._start_upload(message["names"], message["sizes"])
        elif self._upload_name and message["start"] == self._received_bytes:
            self._chunks.append(bytes(message["chunk"]))
            self._received_bytes += len(self._chunks[-1])
        else:  # a late chunk of an upload that was rejected or replaced
            return
        is_truncated = message.get("chunk") == b""
        if self._received_bytes < self._declared_bytes <= MAX_UPLOAD_BYTES and not is_truncated:
            end = self._received_bytes + self._chunk_sizer.start_chunk()
            self.send_message({"start": self._received_bytes, "end": end})
        else:
            self._finish_upload()

    def _start_upload(self, filenames: list[str], file_sizes: list[int]) -> None:
        self._file_sizes = dict(zip(deduplicate_names(filenames), map(int, file_sizes), strict=True))
        self._upload_name = format_sources_name(list(self._file_sizes))
        self._declared_bytes = sum(self._file_sizes.values())
        self._received_bytes = 0
        self._chunks = []
        self._chunk_sizer = ChunkSizer()

    def _finish_upload(self) -> None:
        """End the transfer, and call either `on_upload` or `on_reject`."""
        name = self._upload_name
        chunks = self._chunks
        self._upload_name = ""
        self._chunks = []
        self.send_message({"start": 0, "end": 0})  # an empty range resets the button
        total_bytes = max(self._declared_bytes, self._received_bytes)
        if total_bytes > MAX_UPLOAD_BYTES:
            self._on_reject(
                f"{name} has {total_bytes / 2**20:,.1f} MB, "
                f"and an upload may have {MAX_UPLOAD_BYTES // 2**20} MB. "
                "Compress it with gzip, or start the page with “ridgeci serve FILE”."
            )
        elif self._received_bytes != self._declared_bytes:
            self._on_reject(f"{name} changed while it was being sent. Open it again.")
        elif len(self._file_sizes) == 1:
            self._on_upload(name, b"".join(chunks))
        else:
            stream = io.BytesIO(b"".join(chunks))
            self._on_upload(
                name, {filename: stream.read(size) for filename, size in self._file_sizes.items()}
            )
