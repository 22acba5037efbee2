"""Milliseconds for entire `ridgeci` commands, and for reading a million rows in comparison with pandas."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.catalogues import CATALOGUE_FILENAMES, get_large_catalogue_paths
from benchmarks.speed.options import SuiteOptions
from benchmarks.tables import print_header, print_timing_row
from benchmarks.timing import measure_median_time, time_job
from benchmarks.trefoil import POINT_COUNTS, write_trefoil_csv
from ridgeci_core import Settings, confidence_region
from ridgeci_core.dataset import Dataset


def time_command(*arguments: object) -> float:
    """Return the seconds that `ridgeci *arguments --json` takes from start to exit."""
    command = [sys.executable, "-m", "ridgeci_app", *map(str, arguments), "--json"]
    return time_job(lambda: subprocess.run(command, check=True, capture_output=True))


def time_fit_variants(path: Path, output_directory: Path) -> list[float]:
    """Return the seconds for `ridgeci fit` on `path` with no flags, with `--topology` and with `--out`."""
    return [time_command("fit", path, *flags) for flags in [(), ("--topology",), ("--out", output_directory)]]


def compare_with_pandas(label: str, path: Path) -> None:
    """Print the times to read and analyze the CSV file at `path`, and the time of `pandas.read_csv`."""
    dataset = Dataset.read(path)
    points = dataset.rows.points
    geometry = dataset.selection.geometry
    pandas_seconds = measure_median_time(lambda: pd.read_csv(path), 5)
    analysis_seconds = measure_median_time(lambda: confidence_region(points, geometry=geometry).polygons, 3)
    reading_seconds = measure_median_time(lambda: Dataset.read(path).rows, 5)
    total_seconds = measure_median_time(lambda: Dataset.read(path).analysis.result(Settings()).polygons, 5)
    print_timing_row(
        f"{label}, {path.stat().st_size / 1e6:.0f} MB",
        total_seconds,
        reading_seconds,
        pandas_seconds,
        analysis_seconds,
        f"{total_seconds / (2 * pandas_seconds + analysis_seconds):.2f}",
    )


def write_resampled_comcat(data_directory: Path, output_directory: Path) -> Path:
    """Write a million resampled and jittered rows of the world earthquakes as CSV, and return the path."""
    table = pd.read_csv(data_directory / CATALOGUE_FILENAMES["World earthquakes"])
    table = table.sample(1_000_000, replace=True, random_state=0)
    table[["longitude", "latitude"]] += np.random.default_rng(0).normal(0, 0.1, (len(table), 2))
    path = output_directory / "comcat.csv"
    table.round(4).to_csv(path, index=False)
    return path


def run_suite(options: SuiteOptions) -> None:
    """Print the tables of `ridgeci fit`, `ridgeci coverage` and file reading."""
    directory = options.temporary_directory
    output_directory = directory / "out"
    paths = {f"trefoil, {n:,} rows": write_trefoil_csv(directory, n) for n in POINT_COUNTS}
    paths["3-D trefoil, 5,000 rows"] = write_trefoil_csv(directory, 5000, 3)
    paths |= get_large_catalogue_paths(options.data_directory)
    print_header("`ridgeci fit`", "summary", "with the catalogue", "with every file")
    # Warm up the bytecode and font caches.
    time_command("fit", write_trefoil_csv(directory, 500), "--out", output_directory)
    for label, path in paths.items():
        print_timing_row(label, *time_fit_variants(path, output_directory))

    print_header("`ridgeci coverage`", "200 samples, on every core")
    print_timing_row("trefoil, 5,000 rows", time_command("coverage", write_trefoil_csv(directory, 5000)))

    print_header(
        "1,000,000 rows",
        "file to result",
        "file to points",
        "`read_csv`",
        "analysis only",
        "ratio to 2 × `read_csv` + analysis",
    )
    compare_with_pandas("two columns", write_trefoil_csv(directory, 1_000_000))
    if options.data_directory:
        compare_with_pandas("22 ComCat columns", write_resampled_comcat(options.data_directory, directory))
