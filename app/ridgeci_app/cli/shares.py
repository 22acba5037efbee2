"""`ridgeci shares`: list or delete the analyses that the users of a server have shared."""

from argparse import ArgumentParser, Namespace

from ridgeci_app.cli.storage import DEFAULT_PORT, add_storage_directory_argument, get_storage_directory
from ridgeci_app.cli.terminal import escape_control_characters
from ridgeci_app.model.share_store import ShareStore, format_size
from ridgeci_app.model.sharing_options import SharingOptions
from ridgeci_app.model.sources import SHARE_KEY_PREFIX
from ridgeci_core.frontend import require


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `shares` to `parser`."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        metavar="N",
        help="the server's --port (default: %(default)s)",
    )
    add_storage_directory_argument(group)
    parser.add_argument(
        "--delete", nargs="+", default=[], metavar="ID", help="delete these shares, by ID or link"
    )


def run_command(args: Namespace) -> None:
    """List the shares, or delete those that `args` names. An unknown ID deletes none."""
    store = ShareStore(SharingOptions(get_storage_directory(args)))
    shares = {share.share_id: share for share in store.list_shares()}
    share_ids = [text.rpartition(SHARE_KEY_PREFIX)[2].partition("&")[0] for text in args.delete]
    for share_id in share_ids:
        require(
            share_id in shares, "--delete", f"name a share in {store.directory}", share_id, repr(share_id)
        )
    for share_id in dict.fromkeys(share_ids):
        store.delete_share(shares[share_id])
        print(f"Deleted {share_id}: {shares[share_id].title}")
    if share_ids:
        return
    total_size = format_size(sum(share.size_bytes for share in shares.values()))
    print(f"{len(shares):,} shared, {total_size}, in {store.directory}")
    for share in shares.values():
        author = f" ({escape_control_characters(share.author)})" if share.author else ""
        size = format_size(share.size_bytes)
        print(f"{share.share_id}  {share.created_at:%Y-%m-%d %H:%M} UTC  {size:>8}  {share.title}{author}")
