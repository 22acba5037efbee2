"""The location of the shared analyses, which `serve` and `shares` have in common."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import platformdirs

DEFAULT_PORT = 5006


def add_storage_directory_argument(group: Any) -> None:
    """Add `--storage-directory` to the argument `group`."""
    group.add_argument(
        "--storage-directory",
        type=Path,
        metavar="DIR",
        help="directory of the shared analyses (default: one for each --port, in the user's data directory)",
    )


def get_storage_directory(args: Namespace) -> Path:
    """Return `args.storage_directory`, or else the default for `args.port`.

    Two servers of one account may have different users, so each port has its own directory.
    """
    default_directory = (
        platformdirs.user_data_path("ridgeci", appauthor=False) / "shares" / f"port-{args.port}"
    )
    return Path(args.storage_directory or default_directory).expanduser().absolute()
