"""The server-side record of logins. A login cookie is valid only while its ID is active in the store."""

import hmac
import logging
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe

_logger = logging.getLogger("ridgeci")
_MAX_EXPIRED_KEYS = 10_000


def get_state_directory() -> Path:
    """Return the directory in which logins persist across restarts."""
    state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state_home / "ridgeci" / "logins"


class LoginSessionStore:
    """The set of active login IDs. `login_id in store` is true from its creation to its expiry or revocation.

    Parameters
    ----------
    secret : str
        The HMAC key. Only HMACs of login IDs are stored, so a file name cannot be used as a cookie.
    lifetime_seconds : float
        The time from the creation of a login to its expiry.
    directory : Path, optional
        If given, each login is also an empty file in it, so that it persists across restarts.

    Attributes
    ----------
    on_revoke : callable
        Called with the ID of each login that is revoked.
    """

    def __init__(self, secret: str, lifetime_seconds: float, directory: Path | None = None) -> None:
        self._secret = secret.encode()
        self._lifetime_seconds = lifetime_seconds
        self._directory = directory
        self._creation_times: dict[str, float] = {}
        self._expired_keys: deque[str] = deque(maxlen=_MAX_EXPIRED_KEYS)
        self.on_revoke: Callable[[str], None] = lambda login_id: None
        try:
            if directory:
                directory.mkdir(0o700, parents=True, exist_ok=True)
                self._creation_times = {path.name: path.stat().st_mtime for path in directory.iterdir()}
        except OSError as error:
            self._directory = None
            _logger.warning("A restart will end all logins, because they cannot be stored: %s", error)

    def __contains__(self, login_id: str) -> bool:
        return self._is_active(self._compute_key(login_id))

    def is_expired(self, login_id: str) -> bool:
        """Return whether `login_id` has exceeded its lifetime, as opposed to being revoked or unknown."""
        key = self._compute_key(login_id)
        return not self._is_active(key) and (key in self._creation_times or key in self._expired_keys)

    def create_login(self) -> str:
        """Delete the expired logins, and return the ID of a new one."""
        for expired_key in [key for key in self._creation_times if not self._is_active(key)]:
            self._delete_key(expired_key)
            self._expired_keys.append(expired_key)
        login_id = token_urlsafe(24)
        key = self._compute_key(login_id)
        self._creation_times[key] = time.time()
        if self._directory:
            with suppress(OSError):  # the login is then valid until a restart
                (self._directory / key).touch()
        return login_id

    def revoke_login(self, login_id: str) -> None:
        """Call `on_revoke` with `login_id`, and delete that login if it exists."""
        self.on_revoke(login_id)
        self._delete_key(self._compute_key(login_id))

    def _is_active(self, key: str) -> bool:
        creation_time = self._creation_times.get(key)
        return creation_time is not None and time.time() - creation_time < self._lifetime_seconds

    def _delete_key(self, key: str) -> None:
        if self._creation_times.pop(key, None) and self._directory:
            (self._directory / key).unlink(missing_ok=True)

    def _compute_key(self, login_id: str) -> str:
        return hmac.digest(self._secret, login_id.encode(), "sha256").hex()
