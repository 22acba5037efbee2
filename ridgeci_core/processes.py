"""Worker processes for long series of trials, each of which depends only on its index."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from ridgeci_core.errors import require
from ridgeci_core.parallel import set_thread_count


def create_process_pool(worker_count: int | None = None) -> Executor:
    """Create a pool of `worker_count` processes, by default one for each core.

    The workers are new interpreters, which is safe in a multithreaded program. Unlike those of
    `multiprocessing`, they do not import the main script, so it needs no `__main__` guard. They ignore
    SIGINT, so that the caller handles Ctrl-C.
    """
    from loky import ProcessPoolExecutor  # slow to import

    return ProcessPoolExecutor(worker_count, initializer=_initialize_worker)


@contextmanager
def open_process_pool(worker_count: int | None, task_count: int) -> Iterator[Executor | None]:
    """Start a process pool. An exception, such as that of Ctrl-C, ends its running tasks at once.

    Parameters
    ----------
    worker_count
        The number of processes, or None for one for each core.
    task_count
        An upper limit on the number of processes.

    Yields
    ------
    Executor or None
        None if there would be at most one worker. The caller then runs the tasks itself.

    Raises
    ------
    ParameterError
        If `worker_count` is not positive.
    """
    require(worker_count is None or worker_count >= 1, "workers", "be at least 1", worker_count)
    worker_count = min(worker_count or os.process_cpu_count() or 1, task_count)
    if worker_count <= 1:
        yield None
        return
    with create_process_pool(worker_count) as executor:
        try:
            yield executor
        except BaseException:
            # loky's `shutdown(kill_workers=True)` logs a traceback if a future has been cancelled.
            for process in list(executor._processes.values()):  # type: ignore[attr-defined]
                process.terminate()
            raise


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_thread_count(1)
