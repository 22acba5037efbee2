import subprocess
import sys

import pytest

# The test runner has threads of its own, so the forks take place in a new process.
SCRIPT = """
import multiprocessing, os, sys, threading
from pathlib import Path
from types import SimpleNamespace

from ridgeci_app.cli.exports import write_exports
from ridgeci_app.cli.terminal import ProgressLine
from ridgeci_core import ParameterError

def encode_process_id(*_):
    return str(os.getpid()).encode()

def raise_error(*_):
    raise ParameterError("view", "be finite", 1)

def export(name, writers):
    result = SimpleNamespace(build_catalogue=lambda: None)
    try:
        paths = write_exports(Path(name), writers, None, result, ProgressLine(), may_fork=True)
        process_ids = [str(os.getpid()), *(path.read_text() for path in paths)]
        print(*(path.name for path in paths), *map(process_ids.index, process_ids[1:]))
    except (ValueError, OSError) as error:
        print(error, os.listdir(name), multiprocessing.active_children())

export("all", dict.fromkeys(["map.html", "rows.csv", "figure.png", "figure.pdf"], encode_process_id))
export("single", {"figure.png": encode_process_id})
export("child error", {"rows.csv": encode_process_id, "map.html": raise_error})
export("child exit", {"rows.csv": encode_process_id, "map.html": lambda *_: os._exit(3)})
export("parent error", {"rows.csv": raise_error, "map.html": lambda *_: threading.Event().wait()})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_each_plotting_library_has_a_process_and_any_failure_leaves_nothing(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert process.stdout.splitlines() == [
        "map.html rows.csv figure.png figure.pdf 1 0 3 3",
        "figure.png 0",
        "view must be finite; got 1 [] []",
        "a child process ended with exit code 3 [] []",
        "view must be finite; got 1 [] []",
    ]
