"""`ridgeci serve`: start the web app."""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

import psutil

from ridgeci_app.cli.storage import DEFAULT_PORT, add_storage_directory_argument, get_storage_directory
from ridgeci_app.model.limits import ResourceLimits
from ridgeci_app.model.sharing_options import DEFAULT_QUOTA_BYTES, Audience, SharingOptions
from ridgeci_app.server.access import AccessPolicy, OAuthCredentials
from ridgeci_app.server.lifecycle import run_server
from ridgeci_core.frontend import require


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `serve` to `parser`."""
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="catalogues or saved analyses to list in the menu"
    )
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help="port, or 0 for any free one (default: %(default)s)",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")

    group = parser.add_argument_group(
        "remote access",
        "A server that is reachable from other hosts requires a password: RIDGECI_PASSWORD, the contents of "
        "the file RIDGECI_PASSWORD_FILE, or else a generated one that is printed at start-up.",
    )
    group.add_argument(
        "--address",
        default="127.0.0.1",
        metavar="IP",
        help="address to bind, or 0.0.0.0 for all interfaces (default: %(default)s)",
    )
    group.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="host name that clients may use"
    )
    group.add_argument("--prefix", default="", metavar="PATH", help="URL path prefix, such as /ridges")
    login_group = group.add_mutually_exclusive_group()
    login_group.add_argument(
        "--login", action="store_const", const=True, help="require a login on the loopback interface too"
    )
    login_group.add_argument(
        "--public", action="store_const", const=False, dest="login", help="allow access without a login"
    )

    group = parser.add_argument_group(
        "sharing", "With --public, the page's Share button exists only if --storage-directory is given."
    )
    add_storage_directory_argument(group)
    group.add_argument(
        "--storage-quota",
        type=float,
        default=DEFAULT_QUOTA_BYTES / 1e9,
        metavar="GB",
        help="maximum total size of the shared analyses, or 0 to disable sharing (default: %(default)g)",
    )

    group = parser.add_argument_group("limits")
    group.add_argument(
        "--max-visitors",
        type=int,
        default=100,
        metavar="N",
        help="maximum number of sessions, one per open tab (default: %(default)s)",
    )
    group.add_argument(
        "--max-memory", type=float, metavar="GB", help="memory limit (default: half of the physical memory)"
    )
    group.add_argument(
        "--max-seconds",
        type=float,
        default=600,
        metavar="S",
        help="CPU time limit of one computation (default: %(default)s)",
    )


def run_command(args: Namespace) -> None:
    """Validate `args`, and run the server until it is stopped."""
    require(0 <= args.port <= 65535, "--port", "be from 0 to 65535", args.port)
    for flag, value, minimum in [
        ("--max-visitors", args.max_visitors, 1),
        ("--max-memory", args.max_memory, 0.5),
        ("--max-seconds", args.max_seconds, 1),
        ("--storage-quota", args.storage_quota, 0),
    ]:
        if value is not None:
            require(
                minimum <= value < math.inf, flag, f"be finite and at least {minimum}", value, f"{value:g}"
            )
    max_memory_bytes = args.max_memory * 1e9 if args.max_memory else psutil.virtual_memory().total / 2
    access = AccessPolicy.from_options(args.address, tuple(args.allow_host), args.prefix, args.login)
    limits = ResourceLimits(args.max_visitors, max_memory_bytes, args.max_seconds)
    run_server(
        args.files,
        access,
        limits,
        port=args.port,
        open_browser=not args.no_browser,
        sharing=_get_sharing_options(args, access),
    )


def _get_sharing_options(args: Namespace, access: AccessPolicy) -> SharingOptions | None:
    """Return None if sharing is disabled. A public server never exposes the default directory."""
    is_public = args.login is False
    if not args.storage_quota or (is_public and args.storage_directory is None):
        return None
    directory = get_storage_directory(args)
    is_usable = directory.is_dir() or not directory.exists()
    require(is_usable, "--storage-directory", "be a directory", directory, f"the file {directory}")
    audience = Audience.PUBLIC if is_public else Audience.LOGGED_IN if access.credentials else Audience.LOCAL
    has_user_names = isinstance(access.credentials, OAuthCredentials)
    return SharingOptions(directory, audience, args.storage_quota * 1e9, has_user_names)
