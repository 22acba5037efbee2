"""Measure the accuracy of the catalogue: angle intervals, scatter, a grid's graph, and `Result.chance_test`.

    python -m benchmarks.catalogue_accuracy [--samples 200] [--only TEXT]

The width ratio is an interval's mean half-width divided by 1.645 times the estimates' root mean square error.
It is 1 for a calibrated 90% interval.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.scenes import make_grid_scene
from benchmarks.tables import print_header, print_row
from ridgeci_core import confidence_region
from ridgeci_core.coverage import process_pool


def wrap_angle(degrees: float, period: float) -> float:
    """Return `degrees` wrapped into [-period / 2, period / 2)."""
    return (degrees + period / 2) % period - period / 2


def score_angle(
    estimate: float, interval: tuple[float, float], expected: float, period: float
) -> list[float]:
    """Return the signed error of `estimate` and the half-width of `interval`, in degrees."""
    return [wrap_angle(estimate - expected, period), (interval[1] - interval[0]) / 2]


def run_line_trial(
    dim: int, point_count: int, scatter: float, background_count: int, track_count: int, seed: int
) -> list[float]:
    """Return a straight filament's direction error, interval half-width and ratio of scatter to `scatter`.

    All three are NaN if no filament is detected. If `track_count` is 0, the points are independent.
    """
    rng = np.random.default_rng([1, seed])
    azimuth = rng.uniform(0, 180)
    direction = np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth)), -0.3])[:dim]
    groups = np.arange(point_count + background_count)
    offsets = rng.normal(0, scatter, (point_count, dim))
    if track_count:
        groups %= track_count
        track_offsets = rng.normal(0, scatter * 0.7, (track_count, dim))
        offsets = offsets * 0.7 + track_offsets[groups[:point_count]]
    line_points = np.outer(rng.uniform(-0.5, 0.5, point_count), direction) + offsets
    points = np.r_[line_points, rng.uniform(-0.7, 0.7, (background_count, dim))]
    filaments = confidence_region(points, groups=groups, n_boot=250, rng=seed).topology.filaments
    if not filaments:
        return [np.nan] * 3
    filament = filaments[0]
    return [
        *score_angle(filament.direction, filament.direction_interval, azimuth, 180),
        filament.scatter / scatter,
    ]


def run_plane_trial(
    point_count: int, scatter: float, background_count: int, dip: float, seed: int
) -> list[float]:
    """Return a planar wall's error and half-width for strike and for dip, and its scatter ratio.

    All five are NaN if no wall is detected.
    """
    rng = np.random.default_rng([2, seed])
    strike = rng.uniform(0, 360)
    sin_strike, cos_strike = np.sin(np.radians(strike)), np.cos(np.radians(strike))
    sin_dip, cos_dip = np.sin(np.radians(dip)), np.cos(np.radians(dip))
    axes = np.array([[sin_strike, cos_strike, 0], [cos_strike * cos_dip, -sin_strike * cos_dip, -sin_dip]])
    plane_points = rng.normal(rng.uniform([-0.5, -0.3], [0.5, 0.3], (point_count, 2)) @ axes, scatter)
    points = np.r_[plane_points, rng.uniform(-0.6, 0.6, (background_count, 3))]
    walls = confidence_region(points, ridge_dim=2, n_boot=250, rng=seed).topology.walls
    if not walls:
        return [np.nan] * 5
    wall = walls[0]
    # With the opposite strike, the same plane has the supplementary dip.
    expected_dip = dip if abs(wrap_angle(wall.strike - strike, 360)) < 90 else 180 - dip
    return [
        *score_angle(wall.strike, wall.strike_interval, strike, 180),
        *score_angle(wall.dip, wall.dip_interval, expected_dip, 360),
        wall.scatter / scatter,
    ]


def run_grid_trial(seed: int) -> list[bool]:
    """Return whether the street grid has its true counts of components, loops and junctions."""
    scene = make_grid_scene(seed)
    topology = confidence_region(scene.points, n_boot=250, **scene.sample_arguments).topology
    return [(topology.components, topology.loops, len(topology.junctions)) == (1, 9, 12)]


def run_cluster_trial(cluster_scatter: float, has_filament: bool, seed: int) -> list[bool]:
    """Return whether clustered points have a significant filament, and one that passes `chance_test`."""
    rng = np.random.default_rng([3, seed])
    centers = rng.random((400, 2))
    cluster_sizes = np.minimum(2 / rng.random(400) ** 0.7, 100).astype(int)
    cluster_points = rng.normal(np.repeat(centers, cluster_sizes, axis=0), cluster_scatter) % 1
    points = np.r_[cluster_points, rng.random((1000, 2))]
    if has_filament:
        points = np.r_[points, rng.normal(np.outer(rng.uniform(0.1, 0.9, 500), [1, 1]), 0.005)]
    result = confidence_region(points, n_boot=250, rng=seed)
    if not result.topology.filaments:
        return [False, False]
    return [True, bool(result.chance_test(19).passed.any())]


def summarize_shape_trials(trials: np.ndarray) -> list[str]:
    """Return the table cells for line or plane `trials`, which has one row for each sample."""
    detections = trials[np.isfinite(trials[:, 0])]
    coverages = []
    width_ratios = []
    for errors, half_widths in detections[:, :-1].T.reshape(-1, 2, len(detections)):
        coverages.append(f"{np.mean(np.abs(errors) <= half_widths):.2f}")
        width_ratios.append(f"{half_widths.mean() / 1.645 / np.sqrt(np.mean(errors**2)):.2f}")
    scatter_ratios = detections[:, -1]
    return [
        f"{len(detections) / len(trials):.2f}",
        ", ".join(coverages),
        ", ".join(width_ratios),
        f"{np.median(scatter_ratios):.2f}",
        f"{np.mean(np.abs(scatter_ratios - 1) <= 0.15):.2f}",
    ]


def format_column_means(trials: np.ndarray) -> list[str]:
    """Return the mean of each column of `trials` as a table cell."""
    return [f"{mean:.2f}" for mean in trials.mean(axis=0)]


@dataclass(frozen=True)
class AccuracyTable:
    """One printed table.

    Attributes
    ----------
    cases
        By row label, the function that runs one trial for a seed.
    summarize_trials
        Converts the array of a row's trials to its cells.
    sample_divisor
        Each row has `--samples` divided by this many trials.
    """

    columns: tuple[str, ...]
    cases: dict[str, Callable[[int], Sequence[float]]]
    summarize_trials: Callable[[np.ndarray], list[str]]
    sample_divisor: int = 1


TABLES = (
    AccuracyTable(
        ("shape", "detection rate", "coverage", "width ratio", "estimated / true scatter", "within 15%"),
        {
            "line, 300 points": partial(run_line_trial, 2, 300, 0.02, 0, 0),
            "line, 3,000 points on a background": partial(run_line_trial, 2, 3000, 0.01, 3000, 0),
            "line, faint": partial(run_line_trial, 2, 300, 0.01, 3000, 0),
            "line, 50 tracks": partial(run_line_trial, 2, 3000, 0.01, 0, 50),
            "line in three dimensions": partial(run_line_trial, 3, 1000, 0.02, 1000, 0),
            "plane, dip 60, 1,000 points": partial(run_plane_trial, 1000, 0.02, 0, 60),
            "plane, dip 88, 3,000 points on a background": partial(run_plane_trial, 3000, 0.02, 1500, 88),
        },
        summarize_shape_trials,
    ),
    AccuracyTable(("scene", "correct topology"), {"grid of streets": run_grid_trial}, format_column_means),
    AccuracyTable(
        ("points", "any significant filament", "any that passes the test"),
        {
            "clusters, compact": partial(run_cluster_trial, 0.003, False),
            "clusters, diffuse": partial(run_cluster_trial, 0.012, False),
            "clusters and a filament": partial(run_cluster_trial, 0.003, True),
        },
        format_column_means,
        sample_divisor=4,
    ),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200, help="the cluster rows use a quarter of these")
    parser.add_argument("--only", default="", help="run only the rows whose label contains this text")
    args = parser.parse_args()
    with process_pool() as executor:
        for table in TABLES:
            labels = [label for label in table.cases if args.only in label]
            if labels:
                print_header(*table.columns)
            seeds = range(max(args.samples // table.sample_divisor, 1))
            for label in labels:
                trials = np.array(list(executor.map(table.cases[label], seeds)), float)
                print_row(label, *table.summarize_trials(trials))


if __name__ == "__main__":
    main()
