import os
import subprocess
import sys

SCRIPT = """
import os, sys
from ridgeci_app.startup import DEFERRED_MODULES, configure_process

configure_process()
import ridgeci_core.structure.wall_catalogue

print(os.environ["OPENBLAS_NUM_THREADS"])
print(*(name for name in sys.modules if name.rpartition(".")[0] in DEFERRED_MODULES))
print(ridgeci_core.centerline.surface_fit.ndimage.maximum_filter([0, 0, 7], 3))
"""


def test_deferred_modules_are_executed_only_on_first_use():
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    command = [sys.executable, "-c", SCRIPT]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert process.stdout.splitlines() == ["1", "", "[0 7 7]"]
