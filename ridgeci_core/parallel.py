"""A process-wide thread pool for long computations. Results are bit-identical for any thread count."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from ridgeci_core.interrupt import check_interrupt

_MAX_THREAD_COUNT = 8  # with more threads, the code that holds the GIL is the bottleneck


class _ThreadState(threading.local):
    """Per-thread state. The class attributes are the initial values."""

    is_serial = False
    """Whether `parallel_map` runs its tasks on this thread instead of in the pool."""
    worker_cpu_time = 0.0
    """CPU seconds that pool threads have spent on this thread's tasks."""


_thread_state = _ThreadState()
_thread_count = min(os.process_cpu_count() or 1, _MAX_THREAD_COUNT)


def set_thread_count(thread_count: int) -> None:
    """Set the size of the thread pool to `thread_count`, for a process that shares the cores with others."""
    global _thread_count
    _thread_count = thread_count


@contextmanager
def disable_thread_pool() -> Iterator[None]:
    """Make `parallel_map` serial on the calling thread, for use while other processes occupy the cores."""
    was_serial = _thread_state.is_serial
    _thread_state.is_serial = True
    try:
        yield
    finally:
        _thread_state.is_serial = was_serial


def parallel_map[A, B](
    function: Callable[[A], B], items: Iterable[A], *, use_pool: bool = True
) -> Iterator[B]:
    """Apply `function` to `items` in the thread pool, calling `check_interrupt` before each item.

    Each call keeps only about one task per thread in the pool. Concurrent callers therefore interleave,
    and a paused caller occupies no pool thread.

    Parameters
    ----------
    function : callable
    items : iterable
    use_pool : bool
        If False, run on the calling thread. Small workloads gain nothing from the pool.

    Yields
    ------
    object
        The results, in the order of `items`.
    """
    pending = deque[Future[tuple[B, float]]]()
    is_serial = _thread_count == 1 or not use_pool or _thread_state.is_serial
    try:
        for item in items:
            check_interrupt()
            if is_serial:
                yield function(item)
                continue
            pending.append(_get_pool(_thread_count, os.getpid()).submit(_call_with_cpu_time, function, item))
            if len(pending) > _thread_count:
                yield _collect_result(pending.popleft())
        while pending:
            yield _collect_result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def get_cpu_time() -> float:
    """Return the CPU seconds used by the calling thread, plus those that the pool has used for its tasks."""
    return time.thread_time() + _thread_state.worker_cpu_time


def _call_with_cpu_time[A, B](function: Callable[[A], B], item: A) -> tuple[B, float]:
    """Return `function(item)` and the CPU seconds that it took."""
    start_time = time.thread_time()
    result = function(item)
    return result, time.thread_time() - start_time


def _collect_result[B](future: Future[tuple[B, float]]) -> B:
    """Wait for `future`, and charge its CPU time to the calling thread."""
    result, cpu_seconds = future.result()
    _thread_state.worker_cpu_time += cpu_seconds
    return result


def _initialize_worker() -> None:
    """Make nested `parallel_map` calls serial. A task that waited for its own pool could deadlock."""
    _thread_state.is_serial = True


@cache
def _get_pool(thread_count: int, _process_id: int) -> ThreadPoolExecutor:
    """Return the pool. The process ID is in the cache key because a forked child inherits no threads."""
    return ThreadPoolExecutor(thread_count, thread_name_prefix="ridgeci", initializer=_initialize_worker)
