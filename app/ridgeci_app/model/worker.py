"""A session's background jobs, which run outside its thread and are cancelled when superseded."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from threading import Condition, Thread
from typing import Any, ClassVar
from weakref import WeakSet

from ridgeci_app.model.limits import ResourceLimits, measure_memory_usage
from ridgeci_app.model.scheduler import SCHEDULER, CpuUsage, ScheduledJob
from ridgeci_core.runtime import install_interrupt_hook

_logger = logging.getLogger("ridgeci")
_LIMIT_CHECK_INTERVAL_SECONDS = 0.05


class _JobCancelled(BaseException):
    """Stops a superseded job. It is not an `Exception`, so that no handler mistakes it for invalid data."""


class _ResourceLimitExceeded(BaseException):
    """Stops a job that exceeds the server's limits. It is not an `Exception`, for the same reason."""


@dataclass(eq=False)
class _Job:
    items: Iterable[Any]
    on_item: Callable[[Any], object]
    on_error: Callable[[ValueError], object]


class Worker:
    """Runs jobs in named queues. Each queue runs one job at a time, and finishes only its latest.

    A job is an iterable. Each item is passed to a callback, in order, by the thread that calls
    `run_callbacks`, and the job continues after that. All queues together receive one fair share of the CPU.

    Attributes
    ----------
    limits : ResourceLimits
        A class attribute: the limits of the whole process.
    on_callback_queued : callable
        Called from any thread when `run_callbacks` has work to do.
    """

    limits: ClassVar[ResourceLimits] = ResourceLimits()
    _instances: ClassVar[WeakSet[Worker]] = WeakSet()

    def __init__(self) -> None:
        self._instances.add(self)
        self.on_callback_queued: Callable[[], object] = lambda: None
        self._cpu_usage = CpuUsage()
        self._latest_jobs: dict[str, _Job] = {}
        self._active_queues: set[str] = set()
        self._callback_queue: deque[Callable[[], object]] = deque()
        self._condition = Condition()
        self._is_closed = False
        self._has_unfinished_callbacks = False

    def submit_job[T](
        self,
        queue_name: str,
        items: Iterable[T],
        on_item: Callable[[T], object],
        on_error: Callable[[ValueError], object],
    ) -> None:
        """Start a job. The previous job of its queue stops at its next checkpoint or item.

        Parameters
        ----------
        queue_name : str
        items : iterable
            The job, usually a generator. It is iterated in a background thread.
        on_item : callable
            Called with each item, even if the job has been superseded since yielding it.
        on_error : callable
            Called with the error if the job fails and has not been superseded.
        """
        with self._condition:
            if self._is_closed:
                return
            self._latest_jobs[queue_name] = _Job(items, on_item, on_error)
            self._condition.notify_all()
            if queue_name not in self._active_queues:
                self._active_queues.add(queue_name)
                # A daemon, because a job that waits for its callbacks must not block the process's exit.
                Thread(target=self._process_queue, args=[queue_name], name="ridgeci", daemon=True).start()

    def cancel_job(self, queue_name: str) -> None:
        """Stop the job in `queue_name`, if there is one, at its next checkpoint or item."""
        with self._condition:
            self._latest_jobs.pop(queue_name, None)
            self._condition.notify_all()

    def post_callback(self, callback: Callable[[], object]) -> None:
        """Append `callback` to the queue that `run_callbacks` processes."""
        with self._condition:
            if self._is_closed:
                return
            self._callback_queue.append(callback)
            self._has_unfinished_callbacks = True
            self._condition.notify_all()
        # An event loop copies the caller's context, which would pass the job's checkpoint to the page's code.
        Context().run(self.on_callback_queued)

    def run_callbacks(self) -> None:
        """Run the callbacks that are queued now, in the calling thread."""
        try:
            with SCHEDULER.register_job(self._cpu_usage):  # jobs of busier sessions also pause for rendering
                for _ in range(len(self._callback_queue)):
                    if not self._is_closed:
                        self._callback_queue.popleft()()
        finally:
            with self._condition:
                self._has_unfinished_callbacks = bool(self._callback_queue)
                self._condition.notify_all()

    def wait_until_idle(self) -> None:
        """Run callbacks until all jobs have ended. This replaces the event loop in scripts and tests."""
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._callback_queue or not self._active_queues)
                if not self._callback_queue:
                    return
            self.run_callbacks()

    def close(self) -> None:
        """Cancel all jobs and callbacks, and ignore any that are submitted later."""
        with self._condition:
            self._is_closed = True
            self.on_callback_queued = lambda: None
            self._latest_jobs.clear()
            self._callback_queue.clear()
            self._condition.notify_all()

    @classmethod
    def close_all(cls) -> None:
        """Close every worker, so that the process can exit."""
        for worker in list(cls._instances):
            worker.close()

    def _process_queue(self, queue_name: str) -> None:
        job = None
        while True:
            with self._condition:
                if self._latest_jobs.get(queue_name, job) is job:
                    self._active_queues.discard(queue_name)
                    self._condition.notify_all()
                    return
                job = self._latest_jobs[queue_name]
            with SCHEDULER.register_job(self._cpu_usage) as scheduled_job:
                self._execute_job(queue_name, job, scheduled_job)

    def _execute_job(self, queue_name: str, job: _Job, scheduled_job: ScheduledJob) -> None:
        initial_memory_bytes = measure_memory_usage()
        last_check_time = time.monotonic()

        def is_cancelled() -> bool:
            return self._latest_jobs.get(queue_name) is not job

        def check_cancelled() -> None:
            if is_cancelled():
                raise _JobCancelled

        def check_limits() -> None:
            nonlocal last_check_time
            if time.monotonic() - last_check_time > _LIMIT_CHECK_INTERVAL_SECONDS:
                last_check_time = time.monotonic()
                if message := self.limits.find_violation(scheduled_job.cpu_seconds, initial_memory_bytes):
                    raise _ResourceLimitExceeded(message)

        def run_checkpoint() -> None:
            check_cancelled()
            check_limits()
            SCHEDULER.yield_cpu(scheduled_job, check_cancelled)

        def post_error(error: ValueError) -> None:
            self.post_callback(lambda: None if is_cancelled() else job.on_error(error))

        try:
            with install_interrupt_hook(run_checkpoint):
                for item in job.items:
                    check_limits()
                    self.post_callback(partial(job.on_item, item))
                    with self._condition:  # continuing now would compete with the rendering of this item
                        self._condition.wait_for(lambda: not self._has_unfinished_callbacks or is_cancelled())
                    run_checkpoint()
        except _JobCancelled:
            pass
        except _ResourceLimitExceeded as error:
            _logger.warning("A computation was stopped: %s", error)
            post_error(ValueError(str(error)))
        except ValueError as error:
            post_error(error)
        except MemoryError:
            post_error(ValueError("There is not enough memory for this."))
        except Exception:
            _logger.exception("A computation failed")
            post_error(ValueError("This could not be computed. The server's log says why."))
        finally:
            if isinstance(job.items, Generator):  # it may own child processes
                job.items.close()
