"""Cooperative fair-share scheduling of threads that pause at checkpoints.

Each session has an exponentially decaying record of its CPU time, and the sessions with the least usage run
first. A short job therefore overtakes a long one, whose usage decays while it waits until it can run again.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition

from ridgeci_app.model.limits import get_cpu_count
from ridgeci_core.runtime import get_cpu_time

_HALF_LIFE_SECONDS = 1.0
_USAGE_TOLERANCE_SECONDS = 0.1  # jobs whose usage differs by less may run concurrently
_TIME_SLICE_SECONDS = 0.002  # the minimum interval between scheduling decisions
_POLL_SECONDS = 0.025
_BLOCKED_CPU_FRACTION = 0.02  # a job that uses less of its wall time is considered blocked


@dataclass(eq=False)
class CpuUsage:
    """A session's recent CPU time: `seconds`, as of the monotonic `timestamp`."""

    seconds: float = 0.0
    timestamp: float = field(default_factory=time.monotonic)

    def get_decayed_seconds(self, now: float) -> float:
        """Return the usage at the monotonic time `now`."""
        return float(self.seconds * 0.5 ** ((now - self.timestamp) / _HALF_LIFE_SECONDS))


@dataclass(eq=False)
class ScheduledJob:
    """The scheduler's record of one running job.

    Attributes
    ----------
    usage : CpuUsage
        Shared by all jobs of the session.
    cpu_seconds : float
        The total CPU time of this job.
    is_paused : bool
        Whether the scheduler has suspended it.
    is_blocked : bool
        Whether it is waiting for a result from another thread.
    checkpoint_wall_time, checkpoint_cpu_time : float
        The clocks at its last checkpoint.
    """

    usage: CpuUsage
    cpu_seconds: float = 0.0
    is_paused: bool = False
    is_blocked: bool = False
    checkpoint_wall_time: float = field(default_factory=time.monotonic)
    checkpoint_cpu_time: float = field(default_factory=get_cpu_time)

    def record_usage(self) -> None:
        """Add the CPU time since the last checkpoint to `cpu_seconds` and `usage`."""
        now = time.monotonic()
        cpu_seconds = get_cpu_time() - self.checkpoint_cpu_time
        self.is_blocked = cpu_seconds < _BLOCKED_CPU_FRACTION * (now - self.checkpoint_wall_time)
        self.cpu_seconds += cpu_seconds
        self.usage.seconds = self.usage.get_decayed_seconds(now) + cpu_seconds
        self.usage.timestamp = now

    def compute_rank(self, now: float) -> float:
        """Return the usage at `now`, including the time since the last checkpoint. Lower ranks run first."""
        unrecorded_seconds = 0 if self.is_paused else now - self.checkpoint_wall_time
        return self.usage.get_decayed_seconds(now) + unrecorded_seconds


class FairShareScheduler:
    """Shares `cpu_count` CPUs between the jobs of all sessions."""

    def __init__(self, cpu_count: int) -> None:
        self._cpu_count = cpu_count
        self._jobs: set[ScheduledJob] = set()
        self._condition = Condition()

    @contextmanager
    def register_job(self, usage: CpuUsage) -> Iterator[ScheduledJob]:
        """Schedule the calling thread for the duration of the block, and charge its CPU time to `usage`."""
        job = ScheduledJob(usage)
        with self._condition:
            self._jobs.add(job)
        try:
            yield job
        finally:
            with self._condition:
                job.record_usage()
                self._jobs.discard(job)
                self._condition.notify()

    def yield_cpu(self, job: ScheduledJob, check_cancelled: Callable[[], None]) -> None:
        """Block while other jobs have priority over `job`. `check_cancelled` can raise to end the wait."""
        if time.monotonic() - job.checkpoint_wall_time < _TIME_SLICE_SECONDS:
            return
        with self._condition:
            job.record_usage()
            job.is_paused = True
            while not job.is_blocked and self._must_wait(job):
                self._condition.wait(_POLL_SECONDS)
                check_cancelled()
            job.is_paused = False
            job.checkpoint_wall_time = time.monotonic()
            job.checkpoint_cpu_time = get_cpu_time()

    def _must_wait(self, job: ScheduledJob) -> bool:
        """Return whether a job has a clearly lower rank, or jobs of similar rank occupy every CPU."""
        now = time.monotonic()
        rank = job.compute_rank(now)
        running_count = 0
        for competitor in self._jobs:
            if competitor is job or competitor.is_blocked:
                continue
            competitor_rank = competitor.compute_rank(now)
            if competitor_rank < rank - _USAGE_TOLERANCE_SECONDS:
                return True
            if not competitor.is_paused and competitor_rank < rank + _USAGE_TOLERANCE_SECONDS:
                running_count += 1
        return running_count >= self._cpu_count


SCHEDULER = FairShareScheduler(get_cpu_count())
