import gc
import os
import sys

import pytest

# Without cached bytecode, every server and subprocess would compile NumPy, SciPy and Panel from source.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The workers already occupy every core, and idle OpenBLAS threads busy-wait.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# The longest files run first, so that the workers finish together. The readers need no compiled code, so one
# worker tests them while the other fills Numba's cache.
EARLY_PATHS = ("tests/browser/test_lessons", "tests/core/reading/", "tests/browser/", "tests/test_")


@pytest.fixture(scope="session", autouse=True)
def _isolate_data_directory(tmp_path_factory):
    """Redirect the user's data directory, in which every server stores its shares by default."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


def pytest_collection_modifyitems(items):
    """Move the tests of `EARLY_PATHS` to the front, in that order."""
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in EARLY_PATHS])


def pytest_collection_finish():
    """Exempt the imported libraries from garbage collection, which would traverse them again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_make_parametrize_id(val, argname):
    """Return `argname` as the ID of binary data. Archives embed a timestamp, and xdist needs stable IDs."""
    return argname if isinstance(val, bytes) and b"\0" in val else None
