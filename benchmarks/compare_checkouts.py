"""Time Python and command-line jobs in this checkout and in a baseline checkout, and print the medians.

    python -m benchmarks.compare_checkouts BASELINE/.venv/bin/python [--data DIRECTORY] [--only TEXT]

The two checkouts run each job alternately, each time in a new process. The baseline imports this module too,
so the jobs may use only released names. Each virtual environment must be directly inside its checkout.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ridgeci_core
from benchmarks.catalogues import CATALOGUE_FILENAMES
from benchmarks.tables import print_header, print_row
from benchmarks.timing import Job, evaluate_properties, time_job
from benchmarks.trefoil import make_trefoil
from ridgeci_core import Analysis, Settings, confidence_region, make_sample
from ridgeci_core.dataset import Dataset
from ridgeci_core.writing import WRITERS

MAX_ROUND_COUNT = 5
TIME_BUDGET_SECONDS = 20  # no further round of a job starts once its times add up to this


def create_band_job(point_count: int, dim: int, bandwidth: float | None) -> Job:
    """Return a job that computes the confidence region and the advice for a trefoil."""
    points = make_trefoil(point_count, dim)

    def compute_band() -> Any:
        result = confidence_region(points, bandwidth=bandwidth)
        region = result.polygons if dim == 2 else result.support_fraction
        return region, result.advice

    return compute_band


def create_alpha_change_job() -> Job:
    """Return a job that recomputes the page's default 3-D surface after a change of `alpha`."""
    analysis = Analysis(make_sample(make_trefoil(5000, 3)))

    def compute_surface(alpha: float) -> Any:
        return analysis.result(Settings(alpha=alpha)).filament_surface

    compute_surface(0.1)
    return partial(compute_surface, 0.05)


def create_row_export_job() -> Job:
    """Return a job that encodes rows.csv for a completed analysis of a million points."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "trefoil.csv"
        pd.DataFrame(make_trefoil(1_000_000), columns=["x", "y"]).to_csv(path, index=False)
        dataset = Dataset.read(path)
    result = dataset.analysis.result(Settings())
    evaluate_properties(result, "threshold", "ridge.significant")
    return partial(WRITERS["rows.csv"], dataset, result)


def create_analysis_job(path: Path) -> Job:
    """Return a job that computes the ridge, the band and the filament catalogue of the file at `path`."""
    dataset = Dataset.read(path)

    def run_analysis() -> Any:
        result = dataset.analysis.result(Settings())
        return result.polygons, [filament.band_width for filament in result.topology.filaments]

    return run_analysis


def create_command_job(*arguments: object) -> Job:
    """Return a job that runs `ridgeci *arguments` in a subprocess."""
    command = [sys.executable, "-m", "ridgeci_app", *map(str, arguments)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def create_first_run_job(path: Path) -> Job:
    """Return a job that runs `ridgeci fit` on `path` with an empty cache of compiled code."""
    run_command = create_command_job("fit", path)

    def run_with_empty_cache() -> Any:
        with tempfile.TemporaryDirectory() as directory:
            os.environ["NUMBA_CACHE_DIR"] = directory
            return run_command()

    return run_with_empty_cache


def list_job_factories(data_directory: Path | None) -> dict[str, Callable[[], Job]]:
    """Return by label the functions that do a job's untimed setup and return the job."""
    factories: dict[str, Callable[[], Job]] = {
        "100,000 points, default settings": partial(create_band_job, 100_000, 2, None),
        "3,000,000 points, default settings": partial(create_band_job, 3_000_000, 2, None),
        "100,000 points, h = 0.022": partial(create_band_job, 100_000, 2, 0.022),
        "1,000,000 points, h = 0.0145": partial(create_band_job, 1_000_000, 2, 0.0145),
        "100,000 points, h = 0.0001": partial(create_band_job, 100_000, 2, 1e-4),
        "3-D, 100,000 points, default settings": partial(create_band_job, 100_000, 3, None),
        "3-D, alpha change": create_alpha_change_job,
        "rows.csv, 1,000,000 rows": create_row_export_job,
    }
    if data_directory is None:
        return factories
    for name, filename in CATALOGUE_FILENAMES.items():
        path = data_directory / filename
        factories[f"{name}: ridge, band and graph"] = partial(create_analysis_job, path)
        factories[f"{name}: ridgeci fit"] = partial(create_command_job, "fit", path)
        factories[f"{name}: with --topology"] = partial(create_command_job, "fit", path, "--topology")
    factories["Fiji: first run"] = partial(create_first_run_job, data_directory / CATALOGUE_FILENAMES["Fiji"])
    path = data_directory / CATALOGUE_FILENAMES["Bay Area"]
    factories["Bay Area: with --out"] = partial(create_command_job, "fit", path, "--out", "output")
    path = data_directory / CATALOGUE_FILENAMES["World earthquakes"]
    factories["World earthquakes: 100 coverage samples"] = partial(
        create_command_job, "coverage", path, "--samples", 100
    )
    return factories


def time_job_in_process(label: str, data_directory: Path | None) -> float:
    """Return the seconds that the job `label` takes in this process, excluding one-time costs."""
    expected_checkout = Path(sys.prefix).parent.resolve()
    actual_checkout = Path(ridgeci_core.__file__).parent.parent.resolve()
    assert actual_checkout == expected_checkout, (
        f"expected {sys.executable} to import ridgeci_core from {expected_checkout}; got {actual_checkout}"
    )
    # Load the lazy imports, lookup tables and compiled code.
    evaluate_properties(confidence_region(make_trefoil(300)), "topology")
    return time_job(list_job_factories(data_directory)[label]())


def time_job_in_subprocess(python: Path, label: str, data_directory: Path | None) -> float:
    """Return the seconds that the job `label` takes in a new process of the interpreter `python`."""
    # Resolving the interpreter's symbolic link would leave its virtual environment.
    interpreter = str(python.absolute())
    command = [interpreter, "-m", "benchmarks.compare_checkouts", interpreter, "--job", label]
    if data_directory:
        command += ["--data", str(data_directory.resolve())]
    # `-m` puts the working directory first on sys.path, where the repository root would shadow the
    # interpreter's own ridgeci_core. This directory exposes only the benchmarks.
    with tempfile.TemporaryDirectory() as working_directory:
        Path(working_directory, "benchmarks").symlink_to(Path(__file__).parent.resolve())
        return float(subprocess.check_output(command, cwd=working_directory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline_python", type=Path, help="the interpreter of the baseline checkout")
    parser.add_argument("--data", type=Path, help="directory of the public catalogues, otherwise omitted")
    parser.add_argument("--only", default="", help="run only the jobs whose label contains this text")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        print(time_job_in_process(args.job, args.data))
        return
    interpreters = (Path(sys.executable), args.baseline_python)
    print_header("job", "current (s)", "baseline (s)", "speedup")
    for label in list_job_factories(args.data):
        if args.only not in label:
            continue
        rounds: list[list[float]] = []
        while len(rounds) < MAX_ROUND_COUNT and np.sum(rounds) < TIME_BUDGET_SECONDS:
            rounds.append([time_job_in_subprocess(python, label, args.data) for python in interpreters])
        current, baseline = np.median(rounds, axis=0)
        print_row(label, f"{current:.3f}", f"{baseline:.3f}", f"{baseline / current:.2f}")


if __name__ == "__main__":
    main()
