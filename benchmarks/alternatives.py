"""Compare each of the project's low-level mechanisms with the public library call that could replace it.

    python -m benchmarks.alternatives [--data DIRECTORY] [--rounds 7] [--only NAME]

An alternative is a copy of the source in which a few appended lines replace one mechanism. The two copies run
each job in turn, in new processes, after one run that compiles. The table shows medians.
"""

import argparse
import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from benchmarks.catalogues import CATALOGUE_FILENAMES
from tests.harness import SessionClient, run_app_server

ROOT = Path(__file__).parent.parent
PACKAGES = {"ridgeci_core": "ridgeci_core", "app/ridgeci_app": "ridgeci_app", "assets": "ridgeci_app/assets"}
SESSION_COUNT = 8
MEMORY_RELEASE_SECONDS = 14  # two of the server's periods for releasing memory


@dataclass(frozen=True)
class Alternative:
    """Code that replaces a mechanism when it is appended to `module`, and the jobs that it affects."""

    module: str
    code: str
    job_kind: str


ALTERNATIVES = {
    "Numba's cache=True": Alternative(
        "ridgeci_core/jit.py",
        """
def jit_cached(function):
    return _create_dispatcher(function, cache=True)
""",
        "start-up",
    ),
    "np.empty for stack arrays": Alternative(
        "ridgeci_core/jit.py",
        """
del _JIT_OPTIONS["_nrt"], _JIT_OPTIONS["pipeline_class"]
from numba.core.runtime import rtsys
from numba.core.registry import cpu_target
rtsys.initialize(cpu_target.target_context)

@jit_inline
def allocate_stack_array(rows, columns):
    return np.empty((rows, columns), np.float32)

@jit_inline
def allocate_stack_array64(rows, columns):
    return np.empty((rows, columns), np.float64)
""",
        "analysis",
    ),
    "SciPy's KDTree": Alternative(
        "ridgeci_core/field/nearest.py",
        """
from scipy.spatial import KDTree

class NearestNeighborIndex:
    def __init__(self, sites, max_distance=np.inf, geometry=None):
        self.sites, self._max_distance = sites, max_distance
        self._geometry = geometry or Geometry("euclidean", len(sites))
        half_period = max(self._geometry.period or [0]) / 2
        images, indices = self._geometry.compute_periodic_images(sites, min(max_distance, half_period))
        self._tree = KDTree(images.T, balanced_tree=False)
        self._indices = np.append(np.arange(sites.shape[1])[indices], sites.shape[1])

    def __call__(self, points):
        queries = self._geometry.wrap_points(points).T
        options = {"workers": -1 if len(queries) > _BATCH_SIZE else 1}
        distances, indices = self._tree.query(queries, distance_upper_bound=self._max_distance, **options)
        return distances, self._indices[indices]
""",
        "analysis",
    ),
    "no mallopt": Alternative(
        "ridgeci_app/server/process.py",
        """
_call_glibc = call_glibc

def call_glibc(function_name, *arguments):
    if function_name != "mallopt":
        _call_glibc(function_name, *arguments)
""",
        "memory",
    ),
}
ANALYSIS_SCRIPT = """
import time
from benchmarks.trefoil import make_trefoil
from ridgeci_core import Settings, confidence_region
from ridgeci_core.dataset import Dataset

def analyze():
    result = {expression}
    return result.support_fraction, [filament.band_width for filament in result.topology.filaments]

analyze()
start = time.perf_counter()
analyze()
print(time.perf_counter() - start)
"""
Job = Callable[[Path], float]


def copy_source(directory: Path, alternative: Alternative | None) -> Path:
    """Copy the packages into `directory`, with `alternative` applied, and return `directory`."""
    for source, target in (PACKAGES | {"benchmarks": "benchmarks"}).items():
        shutil.copytree(ROOT / source, directory / target, ignore=shutil.ignore_patterns("__pycache__"))
    if alternative:
        with (directory / alternative.module).open("a") as module:
            module.write(alternative.code)
    return directory


def run_python(directory: Path, *arguments: str) -> str:
    """Run Python on the copy in `directory`, and return its standard output."""
    return subprocess.check_output([sys.executable, *arguments], cwd=directory, text=True)


def time_start_up(directory: Path) -> float:
    """Return the seconds that `ridgeci fit` takes for 829 points, from start to exit."""
    start = time.perf_counter()
    run_python(directory, "-m", "ridgeci_app", "fit", "--example", "ridgecrest")
    return time.perf_counter() - start


def time_analysis(expression: str, directory: Path) -> float:
    """Return the seconds for the region and catalogue of the result that `expression` computes."""
    return float(run_python(directory, "-c", ANALYSIS_SCRIPT.format(expression=expression)))


def measure_retained_memory(directory: Path) -> float:
    """Return the server's resident megabytes after `SESSION_COUNT` simultaneous sessions have closed."""

    async def run_session(url: str, seed: int) -> None:
        client = await SessionClient.open_session(f"{url}?data=cosmic-web&n=100000&seed={seed}")
        await client.wait_until_idle()
        await client.close()

    async def run_sessions(url: str) -> None:
        await asyncio.gather(*(run_session(url, seed) for seed in range(SESSION_COUNT)))

    environment = os.environ | {"PYTHONPATH": str(directory)}
    with run_app_server(cwd=directory, env=environment, stderr=subprocess.DEVNULL) as (url, process):
        asyncio.run(run_sessions(url))
        time.sleep(MEMORY_RELEASE_SECONDS)
        return psutil.Process(process.pid).memory_info().rss / 1e6


def list_jobs(data_directory: Path | None) -> dict[str, dict[str, Job]]:
    """Return the jobs by kind, and then by label."""
    expressions = {
        "100,000 points": "confidence_region(make_trefoil(100_000))",
        "3-D, 20,000 points": "confidence_region(make_trefoil(20_000, 3))",
    }
    for name in ("Bay Area", "World earthquakes") if data_directory else ():
        path = str((data_directory / CATALOGUE_FILENAMES[name]).resolve())
        expressions[name] = f"Dataset.read({path!r}).analysis.result(Settings())"
    return {
        "start-up": {"`ridgeci fit`, 829 points (s)": time_start_up},
        "analysis": {f"{label} (s)": partial(time_analysis, code) for label, code in expressions.items()},
        "memory": {f"server after {SESSION_COUNT} sessions (MB)": measure_retained_memory},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="directory of the public catalogues")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="run only the alternatives whose name contains this text")
    args = parser.parse_args()
    jobs = list_jobs(args.data)
    print("| alternative | job | ridgeci | alternative | ratio |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        original = copy_source(Path(temporary_directory) / "original", None)
        for index, (name, alternative) in enumerate(ALTERNATIVES.items()):
            if args.only not in name:
                continue
            modified = copy_source(Path(temporary_directory) / str(index), alternative)
            for label, job in jobs[alternative.job_kind].items():
                rounds = [(job(original), job(modified)) for _ in range(1 + args.rounds)]
                ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
                print(f"| {name} | {label} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
