"""Print the timing tables of docs/performance.md. Run it on an idle machine.

    python -m benchmarks.speed [SUITE ...] [--data DIRECTORY] [--baseline PYTHON]

With `--baseline BASELINE/.venv/bin/python`, `browser` and `maps` also time the server of that checkout.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.speed.options import SuiteOptions

# Imported on demand, so that the workers of the `python` suite do not load Playwright or the app.
SUITE_MODULES = {
    "python": "benchmarks.speed.python_api",
    "command": "benchmarks.speed.command_line",
    "browser": "benchmarks.speed.browser",
    "maps": "benchmarks.speed.maps",
    "actions": "benchmarks.speed.page_actions",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITE_MODULES, help="default: all")
    parser.add_argument("--data", type=Path, help="directory of the public catalogues, otherwise omitted")
    parser.add_argument("--baseline", type=Path, help="the interpreter of a checkout to compare with")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        options = SuiteOptions(Path(temporary_directory), args.data, args.baseline)
        for suite in args.suites or SUITE_MODULES:
            import_module(SUITE_MODULES[suite]).run_suite(options)


if __name__ == "__main__":
    main()
