import threading

import pytest

from ridgeci_core import parallel
from ridgeci_core.parallel import disable_thread_pool, parallel_map, set_thread_count


@pytest.fixture(autouse=True)
def two_thread_pool():
    original_count = parallel._thread_count
    set_thread_count(2)
    yield
    set_thread_count(original_count)


def collect_task_thread_ids():
    """Return the IDs of the threads on which `parallel_map` runs four tasks."""
    return set(parallel_map(lambda _: threading.get_ident(), range(4)))


def test_nested_parallel_map_runs_on_its_worker_thread():
    (thread_ids,) = parallel_map(lambda _: {threading.get_ident(), *collect_task_thread_ids()}, [0])
    assert len(thread_ids) == 1
    assert threading.get_ident() not in thread_ids


def test_thread_pool_is_disabled_only_inside_context():
    with disable_thread_pool():
        assert collect_task_thread_ids() == {threading.get_ident()}
    assert threading.get_ident() not in collect_task_thread_ids()
