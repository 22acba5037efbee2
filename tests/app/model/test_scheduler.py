"""The scheduler divides CPU time, not wall time, so these tests are independent of the machine's load."""

import math
from threading import Event, Lock, Thread

from ridgeci_app.model.scheduler import CpuUsage, FairShareScheduler


class BusyThread(Thread):
    """Uses the CPU until it has consumed `max_cpu_seconds`, or is stopped."""

    def __init__(self, scheduler, usage=None, max_cpu_seconds=math.inf):
        super().__init__(daemon=True)
        self.scheduler = scheduler
        self.usage = usage or CpuUsage()
        self.max_cpu_seconds = max_cpu_seconds
        self.cpu_seconds = 0.0
        self.should_stop = False
        self.has_run = Event()
        self.start()

    def run(self):
        with self.scheduler.register_job(self.usage) as job:
            while self.cpu_seconds < self.max_cpu_seconds and not self.should_stop:
                sum(range(2000))
                self.scheduler.yield_cpu(job, lambda: None)
                self.cpu_seconds = job.cpu_seconds
                if self.cpu_seconds > 0.05:
                    self.has_run.set()


def stop_threads(*threads):
    for thread in threads:
        thread.should_stop = True
    for thread in threads:
        thread.join()


def test_short_job_preempts_job_with_high_usage():
    scheduler = FairShareScheduler(2)
    long_job = BusyThread(scheduler)
    long_job.has_run.wait()
    long_job.usage.seconds = 1e6  # remains the higher usage however slowly the test runs
    short_job = BusyThread(scheduler, max_cpu_seconds=0.3)
    short_job.has_run.wait()
    initial_cpu_seconds = long_job.cpu_seconds
    short_job.join()
    assert long_job.cpu_seconds - initial_cpu_seconds < 0.05
    stop_threads(long_job)


def test_jobs_of_one_session_get_one_share_and_are_not_starved():
    scheduler = FairShareScheduler(1)
    shared_usage = CpuUsage()
    threads = [BusyThread(scheduler, shared_usage) for _ in range(6)]
    BusyThread(scheduler, max_cpu_seconds=1.0).join()
    assert 0.2 < sum(thread.cpu_seconds for thread in threads) < 3.0
    stop_threads(*threads)


def test_blocked_job_does_not_delay_job_that_it_waits_for():
    scheduler = FairShareScheduler(1)
    result_lock = Lock()

    def wait_for_result():
        with scheduler.register_job(CpuUsage()) as job:
            while not result_lock.acquire(timeout=0.02):
                scheduler.yield_cpu(job, lambda: None)

    consumer = Thread(target=wait_for_result, daemon=True)
    with result_lock:
        consumer.start()
        producer = BusyThread(scheduler, CpuUsage(seconds=1e12), max_cpu_seconds=0.1)
        producer.join(20)
        assert not producer.is_alive()
    consumer.join()
