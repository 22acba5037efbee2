import time

import pytest

from ridgeci_core.processes import open_process_pool


def test_exception_ends_running_and_cancelled_tasks_without_logging(caplog):
    with pytest.raises(KeyboardInterrupt), open_process_pool(2, 20) as executor:
        futures = [executor.submit(time.sleep, 3600) for _ in range(20)]
        assert futures[-1].cancel()
        raise KeyboardInterrupt
    assert all(future.done() for future in futures)
    assert not caplog.records
