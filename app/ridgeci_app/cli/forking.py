"""Child processes that inherit the command's modules and results, for work that holds the GIL."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ridgeci_core.dataset import Dataset
from ridgeci_core.runtime import list_pending_compilations

IS_FORK_SUPPORTED = sys.platform == "linux"
"""The system libraries of macOS do not survive a fork, and Windows has none."""


def compile_in_advance(dataset: Dataset, *, may_fork: bool) -> AbstractContextManager[object]:
    """If `may_fork`, compile the later stages of `dataset` in a child process while the block runs.

    The block never waits for the child: it compiles whatever is not in the disk cache when it is needed.
    """
    compilations = (
        list_pending_compilations(dataset.analysis.sample) if may_fork and IS_FORK_SUPPORTED else []
    )

    def run_compilations() -> None:
        for compile_loop in compilations:
            compile_loop()

    return call_in_child_process(run_compilations) if compilations else nullcontext()


@contextmanager
def call_in_child_process[T](function: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `function` in a forked process, which is killed at the end of the block.

    No other thread may be at work, since the child would inherit its locks.
    Yields a function that waits for the return value, or raises the child's exception.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def send_outcome() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # ends the child silently if the parent was killed
        receiver.close()
        try:
            sender.send((function(), None))
        except Exception as error:
            sender.send((None, error))

    def receive_outcome() -> T:
        try:
            value, error = receiver.recv()
        except EOFError:
            process.join()
            raise ChildProcessError(f"a child process ended with exit code {process.exitcode}") from None
        if error is not None:
            raise error
        return value

    process = context.Process(target=send_outcome)
    process.start()
    sender.close()
    try:
        yield receive_outcome
    finally:
        process.kill()
        process.join()
        receiver.close()
