"""Time ridgeci against sconce-scms and KDEpy, and compare their ridges with the plate boundaries.

    python -m benchmarks.compare_libraries [--data DIRECTORY]

It requires the `benchmarks` dependency group. ridgeci's time includes the ridge, 1,000 replicates and the
region. sconce-scms computes only the ridge, and KDEpy only the density.
"""

import argparse
import contextlib
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from KDEpy import FFTKDE
from scipy.spatial import cKDTree
from sconce import DirSCMS, EucSCMS

from benchmarks.catalogues import PLATE_BOUNDARIES_FILENAME, load_catalogue
from benchmarks.tables import format_milliseconds, print_header, print_row
from benchmarks.timing import Job, evaluate_properties, measure_median_time
from ridgeci_core import Result, confidence_region
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import read_lines

EXAMPLE_CASES = (("flat-ring", 2000), ("flat-ring", 5000), ("flat-ring", 1_000_000), ("helix", 5000))


def run_analysis(points: np.ndarray, **settings: Any) -> Result:
    """Return the result for `points` (n, D), with its ridge curves and region computed."""
    result = confidence_region(points, **settings)
    evaluate_properties(result, "ridge.curves", "polygons" if points.shape[1] == 2 else "support_fraction")
    return result


def run_scms(
    scms: Callable[..., np.ndarray], points: np.ndarray, start_count: int, bandwidth: float, tolerance: float
) -> np.ndarray:
    """Run `scms` from `start_count` of `points`, discard its printed output, and return its ridge points."""
    start_indices = np.random.default_rng(0).choice(len(points), start_count, replace=False)
    with contextlib.redirect_stdout(io.StringIO()):
        trajectories = scms(
            points[start_indices], points, d=1, h=bandwidth, eps=tolerance, max_iter=100, stop_cri="pts_diff"
        )
    return trajectories[:, :, -1]


def compare_jobs(
    label: str, baseline_name: str, ridgeci_job: Job, baseline_job: Job, baseline_repeat_count: int
) -> None:
    """Print a row with the median times of both jobs. Slow baselines, with few repeats, get no warm-up."""
    ridgeci_seconds = measure_median_time(ridgeci_job, 15)
    baseline_seconds = measure_median_time(
        baseline_job, baseline_repeat_count, warm_up=baseline_repeat_count > 3
    )
    print_row(
        label,
        format_milliseconds(ridgeci_seconds),
        baseline_name,
        format_milliseconds(baseline_seconds),
        f"{baseline_seconds / ridgeci_seconds:,.1f}",
    )


def compare_on_example(name: str, point_count: int) -> None:
    """Compare with SCMS on the example `name`, or with KDEpy if `point_count` is a million or more."""
    points = EXAMPLES[name].draw(point_count).points
    label = f"{name}, {point_count:,} points"
    ridgeci_job = partial(run_analysis, points, bandwidth=0.2)
    if point_count < 1_000_000:
        scms_job = partial(run_scms, EucSCMS.SCMSLog, points, 500, 0.2, 1e-3)
        compare_jobs(label, "`SCMSLog`, 500 starts", ridgeci_job, scms_job, 3)
    else:
        compare_jobs(
            label, "`FFTKDE`, 256 × 256", ridgeci_job, lambda: FFTKDE(bw=0.2).fit(points).evaluate(256), 15
        )


def compare_on_sphere(data_directory: Path, name: str) -> None:
    """Compare with directional SCMS on the catalogue `name`, at ridgeci's automatic bandwidth."""
    dataset = load_catalogue(data_directory, name)
    points = dataset.rows.points
    geometry_name = dataset.selection.geometry
    result = run_analysis(points, geometry=geometry_name)
    sphere = result.geometry
    scms_ridges = []

    def run_directional_scms() -> None:
        # The gradient tolerance is in radians here; 1e-3 in the plane at h = 0.2 is 2e-4 / h.
        h = result.bandwidth / sphere.radius
        unit_vectors = result.sample.points.T / sphere.radius
        scms_ridges.append(run_scms(DirSCMS.DirSCMSLog, unit_vectors, 2000, h, 2e-4 / h))

    label = f"{name}, h = {result.bandwidth:g} {sphere.unit}"
    ridgeci_job = partial(run_analysis, points, geometry=geometry_name, bandwidth=result.bandwidth)
    compare_jobs(label, "`DirSCMSLog`, 2,000 starts", ridgeci_job, run_directional_scms, 1)
    if geometry_name == "earth":
        scms_points = scms_ridges[0].real * sphere.radius
        print_boundary_distances(result, scms_points, data_directory / PLATE_BOUNDARIES_FILENAME)


def print_boundary_distances(result: Result, scms_points: np.ndarray, boundaries_path: Path) -> None:
    """Print the median distances to the plate boundaries from `result`'s ridge and `scms_points` (n, 3)."""
    sphere = result.geometry
    polylines = [sphere.embed_coordinates(line).T for line in read_lines(boundaries_path)]
    boundary_points = np.concatenate(
        [np.linspace(polyline[:-1], polyline[1:], 50).reshape(-1, 3) for polyline in polylines]
    )
    boundary_tree = cKDTree(sphere.project_points(boundary_points.T).T)
    ridge_points = sphere.embed_coordinates(result.ridge.points).T
    point_sets = {
        "ridgeci, entire ridge": ridge_points,
        "ridgeci, significant ridge": ridge_points[result.ridge.significant],
        "`DirSCMSLog`": scms_points,
        "ridgeci, nearest to each SCMS point": ridge_points[cKDTree(ridge_points).query(scms_points)[1]],
    }
    for label, points in point_sets.items():
        print(f"median distance to PB2002, {label}: {np.median(boundary_tree.query(points)[0]):.0f} km")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="directory of the public catalogues, otherwise omitted")
    args = parser.parse_args()
    print_header("job", "ridgeci", "baseline", "baseline time", "speedup")
    for name, point_count in EXAMPLE_CASES:
        compare_on_example(name, point_count)
    if args.data:
        for name in ("SDSS slice", "World earthquakes"):
            compare_on_sphere(args.data, name)


if __name__ == "__main__":
    main()
