"""The host's configuration of sharing. This module is light, because it is imported before the port opens."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

DEFAULT_QUOTA_BYTES = 2e9


class Audience(Enum):
    """The users who can open the shares of a server."""

    LOCAL = auto()
    """There is no login, and only the host's machine is served. Every user has the rights of the host."""
    LOGGED_IN = auto()
    """Every user who can log in."""
    PUBLIC = auto()
    """Anyone who has the link. The menu lists only the user's own shares."""


@dataclass(frozen=True)
class SharingOptions:
    """Where shares are stored, and who can open them."""

    directory: Path
    audience: Audience = Audience.LOCAL
    quota_bytes: float = DEFAULT_QUOTA_BYTES
    """The maximum total size of the shares."""
    has_user_names: bool = False
    """Whether the login identifies each user, as OAuth does and a common password does not."""
