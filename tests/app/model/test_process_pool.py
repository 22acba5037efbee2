import multiprocessing
import os
import time

import psutil
import pytest

from ridgeci_app.model import process_pool
from ridgeci_app.model.limits import ResourceLimits
from ridgeci_app.model.worker import Worker
from ridgeci_core.coverage import Study
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.settings import Settings


@pytest.fixture(autouse=True)
def allow_one_process(monkeypatch):
    monkeypatch.setattr(Worker, "limits", ResourceLimits(max_processes=1))
    monkeypatch.setattr(process_pool, "MIN_REMAINING_SECONDS", 0)


class TaggedTrialRunner:
    """Tags local trials with the process id. It pickles as `run_trial`, so delegated trials have no tag."""

    def __init__(self, study):
        self.study = study

    def __call__(self, index):
        time.sleep(0.2)
        return os.getpid(), self.study.run_trial(index)

    def __reduce__(self):
        return getattr, (self.study, "run_trial")


def test_child_process_yields_same_trials_in_order_and_exits_with_job():
    study = Study(EXAMPLES["flat-ring"], Settings(bandwidth=0.3, n_boot=20), 100)
    job = process_pool.map_in_processes(TaggedTrialRunner(study), range(5, 400))
    for index, trial in enumerate(job, 5):
        is_local = isinstance(trial, tuple)
        assert (trial[1] if is_local else trial).index == index
        if not is_local:
            break
    assert not is_local
    assert (trial.suprema == study.run_trial(index).suprema).all()
    job.close()
    assert not multiprocessing.active_children()


def test_job_never_waits_for_pool_and_second_job_starts_none():
    first, second = (process_pool.map_in_processes(abs, range(40)) for _ in range(2))
    assert [next(first) for _ in range(3)] == [0, 1, 2]
    assert [next(second) for _ in range(3)] == [0, 1, 2]
    (child,) = multiprocessing.active_children()
    assert psutil.Process(child.pid).nice() >= 10
    assert [*second] == [*first] == list(range(3, 40))
    assert not multiprocessing.active_children()


def test_no_process_starts_without_enough_memory(monkeypatch):
    monkeypatch.setattr(Worker, "limits", ResourceLimits(max_memory_bytes=1e8, max_processes=1))
    assert not [
        index for index in process_pool.map_in_processes(abs, range(9)) if multiprocessing.active_children()
    ]
