"""Milliseconds for each stage of the Python API. Each row runs in a new process, for its peak memory."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from benchmarks.catalogues import CATALOGUE_FILENAMES, load_catalogue
from benchmarks.speed.options import SuiteOptions
from benchmarks.tables import print_header, print_timing_row
from benchmarks.timing import evaluate_properties, time_job
from benchmarks.trefoil import POINT_COUNTS, make_trefoil
from ridgeci_core import Analysis, Settings, confidence_region, make_sample
from ridgeci_core.examples import EXAMPLES

FEATURE_POINT_COUNT = 100_000  # for the rows on the sphere, with groups or a window, and in 3-D and 4-D
COLUMNS = ("auto h", "ridge", "first band", "1,000 replicates", "new α", "catalogue", "peak MB")


def read_peak_megabytes() -> int:
    """Return this process's peak resident memory. It requires Linux."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def time_stages(points_path: Path, sample_arguments: dict[str, Any], settings: Settings) -> list[float | str]:
    """Return the values of `COLUMNS` for the points in the NumPy file `points_path`.

    The times of the ridge and of both bands are cumulative from the end of bandwidth selection.
    """
    # Load the lazy imports, lookup tables and compiled code.
    evaluate_properties(confidence_region(EXAMPLES["cross"].draw().points), "topology")
    analysis = Analysis(make_sample(np.load(points_path), **sample_arguments))

    def compute_band(**overrides: Any) -> Any:
        result = analysis.result(replace(settings, **overrides))
        return result.polygons if result.geometry.dim == 2 else result.support_fraction

    def compute_catalogue() -> None:
        topology = analysis.result(settings).topology
        for filament in topology.filaments:
            evaluate_properties(filament, "scatter", "n_points", "band_width", "direction")
        for wall in topology.walls:
            evaluate_properties(wall, "scatter", "n_points", "band_width", "dip")

    bandwidth_seconds = time_job(lambda: analysis.automatic_bandwidth(settings))
    ridge_seconds = time_job(lambda: analysis.result(settings).ridge.curves)
    first_band_seconds = time_job(lambda: compute_band(n_boot=250))
    final_band_seconds = time_job(compute_band)
    alpha_seconds = time_job(lambda: compute_band(alpha=0.05))
    catalogue_seconds = time_job(compute_catalogue)
    return [
        bandwidth_seconds,
        *accumulate([ridge_seconds, first_band_seconds, final_band_seconds]),
        alpha_seconds,
        catalogue_seconds,
        f"{read_peak_megabytes():,}",
    ]


def run_suite(options: SuiteOptions) -> None:
    """Print the table of stage timings."""
    points_path = options.temporary_directory / "points.npy"

    def report_case(label: str, points: np.ndarray, ridge_dim: int = 1, **sample_arguments: Any) -> None:
        np.save(points_path, points)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            future = executor.submit(
                time_stages, points_path, sample_arguments, Settings(ridge_dim=ridge_dim)
            )
            print_timing_row(label, *future.result())

    print_header("input", *COLUMNS)
    for point_count in POINT_COUNTS:
        report_case(f"trefoil, {point_count:,} points", make_trefoil(point_count))
    points = make_trefoil(FEATURE_POINT_COUNT)
    report_case("on the sphere", points * 20, geometry="sky")
    report_case("groups of 20", points, groups=np.arange(FEATURE_POINT_COUNT) // 20)
    report_case("window", points, window=shapely.box(-2.5, -2.5, 2.5, 2.5))
    report_case("3-D filament", make_trefoil(FEATURE_POINT_COUNT, 3))
    report_case("3-D wall", EXAMPLES["sheet"].draw(FEATURE_POINT_COUNT).points, ridge_dim=2)
    report_case("4-D filament", make_trefoil(FEATURE_POINT_COUNT, 4))
    if options.data_directory:
        for name in CATALOGUE_FILENAMES:
            dataset = load_catalogue(options.data_directory, name)
            points = dataset.rows.points
            report_case(f"{name} ({len(points):,})", points, geometry=dataset.selection.geometry)
