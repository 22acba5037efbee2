"""Wall-clock measurement of jobs."""

import statistics
import time
import timeit
from collections.abc import Callable
from operator import attrgetter
from typing import Any

type Job = Callable[[], Any]


def time_job(job: Job) -> float:
    """Return the seconds that one call of `job` takes."""
    start_time = time.perf_counter()
    job()
    return time.perf_counter() - start_time


def measure_median_time(job: Job, repeat_count: int, *, warm_up: bool = True) -> float:
    """Return the median seconds of `repeat_count` calls of `job`, after one untimed call if `warm_up`."""
    if warm_up:
        job()
    return statistics.median(timeit.repeat(job, number=1, repeat=repeat_count))


def evaluate_properties(instance: object, *names: str) -> None:
    """Force the computation of the lazy properties `names` of `instance`. Names may be dotted."""
    attrgetter(*names)(instance)
