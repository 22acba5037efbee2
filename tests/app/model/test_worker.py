import subprocess
import sys
from contextvars import copy_context
from threading import Event

from ridgeci_app.model.limits import ResourceLimits, measure_memory_usage
from ridgeci_app.model.worker import Worker
from ridgeci_core.interrupt import check_interrupt


def run_forever(started):
    started.set()
    while True:
        check_interrupt()
    yield


def test_new_job_cancels_previous_job_in_queue():
    worker = Worker()
    started = Event()
    received = []
    worker.submit_job("queue", run_forever(started), received.append, received.append)
    started.wait()
    worker.submit_job("queue", [1, 2], received.append, received.append)
    worker.wait_until_idle()
    assert received == [1, 2]


def test_long_job_does_not_block_other_worker_and_ends_on_close():
    busy_worker = Worker()
    second_worker = Worker()
    started = Event()
    received = []
    busy_worker.submit_job("queue", run_forever(started), received.append, received.append)
    started.wait()
    second_worker.submit_job("queue", ["done"], received.append, received.append)
    second_worker.wait_until_idle()
    busy_worker.close()
    busy_worker.wait_until_idle()
    assert received == ["done"]


def test_unexpected_exception_is_logged_but_not_displayed(caplog):
    worker = Worker()
    errors = []
    worker.submit_job("queue", ({}["secret"] for _ in range(1)), print, errors.append)
    worker.wait_until_idle()
    assert "secret" in caplog.text
    assert "secret" not in str(errors[0])


def test_job_is_stopped_at_time_limit(monkeypatch):
    monkeypatch.setattr(Worker, "limits", ResourceLimits(max_job_seconds=0.05))
    worker = Worker()
    errors = []
    worker.submit_job("queue", run_forever(Event()), print, errors.append)
    worker.wait_until_idle()
    assert "more than the 0.05 seconds" in str(errors[0])


def test_only_allocating_job_is_stopped_above_memory_limit(monkeypatch):
    def run_job(megabytes):
        allocation = b"x" * (megabytes * 10**6)
        Event().wait(0.06)  # memory is checked every 50 ms
        yield len(allocation)

    monkeypatch.setattr(Worker, "limits", ResourceLimits(max_memory_bytes=measure_memory_usage() / 2))
    worker = Worker()
    received = []
    for megabytes in (1, 100):
        worker.submit_job("queue", run_job(megabytes), received.append, received.append)
        worker.wait_until_idle()
    assert received[0] == 10**6
    assert "GB of memory" in str(received[1])


def test_model_imports_neither_panel_nor_bokeh():
    code = "import sys, ridgeci_app.model.explorer; sys.exit(bool({'panel', 'bokeh'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_job_continues_only_after_callback_has_run():
    worker = Worker()
    posted = Event()
    order = []

    def run_job():
        for step in range(3):
            order.append(f"yielded {step}")
            yield f"received {step}"

    worker.on_callback_queued = posted.set
    worker.submit_job("queue", run_job(), order.append, order.append)
    posted.wait()
    Event().wait(0.05)  # long enough for the job to continue if it were not blocked
    worker.wait_until_idle()
    assert order == [f"{action} {step}" for step in range(3) for action in ("yielded", "received")]


def test_wakeup_callback_does_not_inherit_job_checkpoint():
    worker = Worker()
    contexts = []
    worker.on_callback_queued = lambda: contexts.append(copy_context())  # as `call_soon_threadsafe` does
    worker.submit_job("queue", iter([1]), lambda _: None, print)
    worker.wait_until_idle()
    worker.close()  # the job is now cancelled
    assert [context.run(check_interrupt) for context in contexts] == [None]
