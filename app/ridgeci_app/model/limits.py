"""Resource limits of a server process."""

import math
import multiprocessing
import os
from contextlib import suppress
from dataclasses import dataclass

import psutil

_ALLOWED_GROWTH_BYTES = 32e6  # what a job may allocate in a server that already exceeds its memory limit


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


def measure_memory_usage() -> int:
    """Return the resident memory, in bytes, of this process and its child processes."""
    total_bytes = 0
    for pid in (None, *(child.pid for child in multiprocessing.active_children())):
        with suppress(psutil.NoSuchProcess):
            total_bytes += psutil.Process(pid).memory_info().rss
    return total_bytes


@dataclass(frozen=True)
class ResourceLimits:
    """The resources that a server may use.

    Attributes
    ----------
    max_sessions : float
        The number of open browser tabs.
    max_memory_bytes : float
        The resident memory of the server and its child processes.
    max_job_seconds : float
        The CPU time of one job.
    max_processes : int
        The number of child processes for a long job. Each imports the main script, so only `ridgeci serve`
        allows any.
    """

    max_sessions: float = math.inf
    max_memory_bytes: float = math.inf
    max_job_seconds: float = math.inf
    max_processes: int = 0

    def find_violation(self, cpu_seconds: float, initial_memory_bytes: int) -> str | None:
        """Return the message for a limit that a job exceeds, or None.

        Parameters
        ----------
        cpu_seconds : float
            The CPU time that the job has used.
        initial_memory_bytes : int
            The memory usage when the job started. Above the memory limit, only growing jobs are stopped.
        """
        if cpu_seconds > self.max_job_seconds:
            return (
                f"This takes more than the {self.max_job_seconds:g} seconds that the server allows. Try "
                "fewer points or replicates or a wider bandwidth, or run it with the command “ridgeci fit”."
            )
        if measure_memory_usage() > max(self.max_memory_bytes, initial_memory_bytes + _ALLOWED_GROWTH_BYTES):
            gigabytes = self.max_memory_bytes / 1e9
            return (
                f"This would take the server past its {gigabytes:.3g} GB of memory. "
                "Try fewer points or a wider bandwidth, or try again later."
            )
        return None
