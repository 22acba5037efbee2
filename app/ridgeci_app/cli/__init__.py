"""The `ridgeci` command.

Each subcommand is a module with the functions `add_arguments(parser)` and `run_command(args)`. Only the
module of the requested subcommand is imported, so the others do not slow down start-up.
"""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module

from ridgeci_app.cli.terminal import escape_control_characters
from ridgeci_app.startup import configure_process, freeze_allocations, reduce_garbage_collection

COMMAND_DESCRIPTIONS = {
    "serve": "Start the web app for exploring point clouds.",
    "fit": "Estimate the ridge of a point cloud, with its confidence band.",
    "coverage": "Estimate how often the confidence band contains the true ridge.",
    "shares": "List or delete the analyses that are shared on a server.",
}
EXIT_INVALID_INPUT = 2
EXIT_INTERRUPTED = 130  # 128 + SIGINT
EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE


def main(arguments: Sequence[str] | None = None) -> int:
    """Parse `arguments` and run the subcommand that they name.

    Parameters
    ----------
    arguments : sequence of str, optional
        The command line without the program name. The default is `sys.argv[1:]`.

    Returns
    -------
    int
        The exit status.
    """
    # A caller that passes `arguments` owns the process, so its global settings are left unchanged.
    owns_process = arguments is None
    if owns_process:
        configure_process()
    with freeze_allocations() if owns_process else nullcontext():
        arguments = sys.argv[1:] if arguments is None else list(arguments)
        parser = _build_parser(arguments[0] if arguments else "")
    args = parser.parse_args(arguments, argparse.Namespace(owns_process=owns_process))
    if args.version:
        from importlib.metadata import version

        print("ridgeci", version("ridgeci"))
        return 0
    if args.command is None:
        parser.print_help(sys.stderr)
        return EXIT_INVALID_INPUT
    try:
        with ExitStack() as stack:
            if args.command == "fit":
                stack.enter_context(_exit_on_termination_signals())
                if owns_process:
                    stack.enter_context(reduce_garbage_collection())
            args.run_command(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # redirect stdout, as Python's manual advises, so the flush at exit cannot raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
    except (ValueError, OSError, MemoryError) as error:
        print(f"ridgeci {args.command}: {escape_control_characters(_format_error(error))}", file=sys.stderr)
        return EXIT_INVALID_INPUT
    return 0


@contextmanager
def _exit_on_termination_signals() -> Iterator[None]:
    """Raise `SystemExit` on SIGTERM and SIGHUP, so that `finally` blocks remove temporary files.

    A signal that is ignored or already has a handler is left unchanged.
    """
    signal_numbers = []
    if threading.current_thread() is threading.main_thread():  # no other thread can set a handler
        supported = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
        signal_numbers = [number for number in supported if signal.getsignal(number) == signal.SIG_DFL]
    for signal_number in signal_numbers:
        signal.signal(signal_number, lambda received_number, _: sys.exit(128 + received_number))
    try:
        yield
    finally:
        for signal_number in signal_numbers:
            signal.signal(signal_number, signal.SIG_DFL)


def _build_parser(requested_command: str) -> argparse.ArgumentParser:
    """Return a parser that lists every subcommand, but has the arguments of `requested_command` only."""
    parser = argparse.ArgumentParser(
        prog="ridgeci", description="Estimate the filaments of a point cloud, with confidence bands."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, description in COMMAND_DESCRIPTIONS.items():
        subparser = subparsers.add_parser(name, help=description, description=description)
        if name == requested_command:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run_command)
    return parser


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Increase --bandwidth, or select fewer rows."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if hasattr(error, "options"):  # a `Question`; `isinstance` would need a slow import for every error
        from ridgeci_app.cli.questions import format_question

        return format_question(error)  # type: ignore[arg-type]
    return str(error)
