"""Distribution of a long series of trials over idle CPUs, without delaying other sessions.

The job's thread runs the trials in order, under the fair-share scheduler. Low-priority child processes
compute some of them in advance. The job never waits for a child process, and they end with the job.
"""

import multiprocessing
import pickle
import signal
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from functools import lru_cache
from multiprocessing.pool import AsyncResult, Pool
from threading import Lock
from typing import Any

import psutil

from ridgeci_app.model.limits import measure_memory_usage
from ridgeci_app.model.worker import Worker
from ridgeci_core.runtime import disable_thread_pool, set_thread_count

MIN_REMAINING_SECONDS = 3.0
"""A job with less remaining time than this would finish before a process has started."""
_TASKS_PER_PROCESS = 2
_LOOKAHEAD_ROUNDS = 4  # a delegated trial that is unfinished when it is needed is computed again locally
_BYTES_PER_PROCESS = 400e6  # an estimate
_LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)
_pool_lock = Lock()  # only one job at a time has a pool
_unpickle_cached = lru_cache(1)(pickle.loads)


def map_in_processes[T](run_trial: Callable[[int], T], indices: range) -> Iterator[T]:
    """Yield `run_trial(index)` for each index, in order.

    Parameters
    ----------
    run_trial : callable
        It must be picklable, and its result must depend only on the index.
    indices : range
    """
    unassigned = list(indices)
    running: dict[int, AsyncResult[T]] = {}
    finished: dict[int, AsyncResult[T]] = {}
    pool = None
    pool_size = 0
    pickled_function = b""
    start_time = time.monotonic()
    with ExitStack() as stack:
        for completed_count, index in enumerate(indices):
            seconds_per_trial = (time.monotonic() - start_time) / completed_count if completed_count else 0.0
            if not pool and seconds_per_trial * len(unassigned) > MIN_REMAINING_SECONDS:
                pool_size = _get_max_pool_size()
                if pool_size and _pool_lock.acquire(blocking=False):
                    stack.callback(_pool_lock.release)
                    pool = stack.enter_context(_start_pool(pool_size))
                    pickled_function = pickle.dumps(run_trial)
            if unassigned and unassigned[0] == index:
                del unassigned[0]
            finished |= {key: running.pop(key) for key in list(running) if running[key].ready()}
            while pool and unassigned and len(running) < _TASKS_PER_PROCESS * pool_size:
                offset = bisect_left(unassigned, index + _LOOKAHEAD_ROUNDS * (pool_size + 1))
                delegated_index = unassigned.pop(min(offset, len(unassigned) - 1))
                running[delegated_index] = pool.apply_async(
                    _call_pickled, (pickled_function, delegated_index)
                )
            with disable_thread_pool() if pool else nullcontext():
                result = finished.pop(index).get() if index in finished else run_trial(index)
            yield result


def _get_max_pool_size() -> int:
    """Return the number of processes that the limits allow, using at most half of the free memory."""
    limits = Worker.limits
    free_bytes = limits.max_memory_bytes - measure_memory_usage()
    return int(max(min(limits.max_processes, free_bytes / 2 / _BYTES_PER_PROCESS), 0))


def _start_pool(size: int) -> Pool:
    """Start `size` processes, and lower their priority before they import anything."""
    existing_children = set(multiprocessing.active_children())
    pool = multiprocessing.get_context("spawn").Pool(size, _initialize_process)
    for child in set(multiprocessing.active_children()) - existing_children:
        with suppress(psutil.Error):  # it has already exited
            process = psutil.Process(child.pid)
            process.nice(max(_LOW_PRIORITY, process.nice()))
    return pool


def _initialize_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server handles Ctrl-C
    set_thread_count(1)


def _call_pickled(pickled_function: bytes, index: int) -> Any:
    return _unpickle_cached(pickled_function)(index)
