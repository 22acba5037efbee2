"""The executor of a long series of trials: the processes of `--workers`, or the cluster of `--scheduler`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import AbstractContextManager, contextmanager, suppress
from threading import Event, Thread
from typing import Any

from ridgeci_app.cli.terminal import ProgressLine
from ridgeci_core.frontend import require
from ridgeci_core.runtime import open_process_pool

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_POLL_SECONDS = 2.0


def add_executor_arguments(group: Any) -> None:
    """Add `--workers` and `--scheduler`, which exclude each other, to the argparse argument `group`."""
    exclusive_group = group.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--workers", type=int, help="number of worker processes (default: one per core)"
    )
    exclusive_group.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the Dask cluster whose scheduler is at this address"
    )


def validate_worker_count(worker_count: int | None) -> None:
    """Raise `ParameterError` unless `worker_count` is None or positive.

    Parameters
    ----------
    worker_count : int or None
        The value of `--workers`.
    """
    require(worker_count is None or worker_count >= 1, "--workers", "be at least 1", worker_count)


def open_executor(args: Namespace, task_count: int) -> AbstractContextManager[Executor | None]:
    """Open the executor that `args` selects for `task_count` tasks. None stands for this process."""
    if args.scheduler:
        return open_dask_executor(args.scheduler)
    return _open_worker_pool(args.workers, task_count)


def run_trials[T](
    run_trial: Callable[[int], T], count: int, executor: Executor | None, progress: ProgressLine, stage: str
) -> list[T]:
    """Return `run_trial(index)` for each index below `count`, and show their progress as `stage`."""
    trials: list[T] = []
    progress.show_bar(stage, 0, count)
    for trial in (executor.map if executor else map)(run_trial, range(count)):
        trials.append(trial)
        progress.show_bar(stage, len(trials), count)
    return trials


@contextmanager
def _open_worker_pool(worker_count: int | None, task_count: int) -> Iterator[Executor | None]:
    """Call `open_process_pool`, and raise `ValueError` if a worker process terminates abnormally."""
    try:
        with open_process_pool(worker_count, task_count) as executor:
            yield executor
    except BrokenExecutor:
        raise ValueError(
            "a worker process was killed, possibly for lack of memory. Reduce --workers."
        ) from None


@contextmanager
def open_dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask cluster, and report on standard error whenever it is left without workers.

    That is not an error, because an adaptive cluster starts its workers only after tasks are submitted.

    Parameters
    ----------
    address : str
        The scheduler's address.

    Yields
    ------
    Executor

    Raises
    ------
    ValueError
        If Dask is not installed, the scheduler is unreachable, or a task is killed or cancelled.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError("--scheduler requires Dask: install ridgeci with its 'dask' extra") from None
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"--scheduler: cannot connect to a Dask scheduler at {address!r} ({error})"
        ) from None
    finished = Event()
    with client:
        Thread(target=_report_missing_workers, args=(client, address, finished), daemon=True).start()
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            raise ValueError(f"--scheduler: a task was killed or cancelled ({error!r})") from None
        finally:
            finished.set()


def _report_missing_workers(client: Any, address: str, finished: Event) -> None:
    """Print one line each time that the cluster of `client` has no workers, until `finished` is set."""
    line_break = "\n" if sys.stderr.isatty() else ""  # ends the progress line
    had_workers = True
    with suppress(Exception):  # the tasks report a lost or closed connection
        while not finished.is_set():
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                print(
                    f"{line_break}The Dask scheduler at {address} has no workers. Waiting for one: "
                    f"start it with 'dask worker {address}', or press Ctrl-C to stop.",
                    file=sys.stderr,
                )
            had_workers = has_workers
            finished.wait(_WORKER_POLL_SECONDS)
