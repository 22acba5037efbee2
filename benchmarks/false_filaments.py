"""Measure how often the significance test finds a filament or a wall in data that have none.

    python -m benchmarks.false_filaments [--samples 200] [--only TEXT] [--first-seed 0]

The rate should be at most about alpha.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator

from benchmarks.tables import print_header, print_row
from ridgeci_core import Analysis, Settings, make_sample
from ridgeci_core.coverage import process_pool

ALPHAS = (0.2, 0.1, 0.05, 0.01)
TRUE_FILAMENT_HALF_WIDTH = 0.05  # ridge points this close to a true filament are not false positives
# The scatter in 3-D is twice as large.
CLUMP_SCATTERS = {
    "tight": 0.003,
    "loose": 0.012,
    "overlapping": 0.025,
    "heavy-tailed": 0.005,
}
type SampleArguments = dict[str, Any]


def draw_uniform(point_count: int, dim: int, window_type: str | None, rng: Generator) -> SampleArguments:
    """Draw uniform points in the unit cube. `window_type` is None, "square" or "random points"."""
    # Drawn for every `window_type`, so that the points do not depend on it.
    window_points = rng.random((10 * point_count, dim))
    windows = {None: None, "square": shapely.box(0, 0, 1, 1), "random points": window_points}
    return {"points": rng.random((point_count, dim)), "window": windows[window_type]}


def draw_gaussian(point_count: int, scales: tuple[float, ...], rng: Generator) -> SampleArguments:
    """Draw a Gaussian cloud whose standard deviations along the axes are `scales`."""
    return {"points": rng.normal(0, scales, (point_count, len(scales)))}


def draw_cluster_beside_filament(rng: Generator) -> SampleArguments:
    """Draw a true filament along the first axis, an isotropic cluster and a uniform background."""
    filament = rng.normal(np.outer(rng.uniform(-0.5, 0.5, 1500), [1, 0]), 0.01)
    cluster = rng.normal([0, 0.25], 0.03, (1500, 2))
    background = rng.uniform(-0.6, 0.6, (1000, 2))
    return {"points": np.r_[filament, cluster, background]}


def draw_fragmented_window(rng: Generator) -> SampleArguments:
    """Draw uniform points in a window of 300 small squares."""
    corners = rng.random((300, 2))
    points = rng.random((60_000, 2))
    window = shapely.union_all(shapely.box(*corners.T, *(corners + 0.015).T))
    return {"points": points[shapely.contains_xy(window, *points.T)], "window": window}


def draw_tube(rng: Generator) -> SampleArguments:
    """Draw a 3-D filament, which contains no wall, on a uniform background."""
    filament = rng.normal(np.outer(rng.random(3000), [1, 1, 1]), 0.04)
    return {"points": np.r_[filament, rng.random((1000, 3))]}


def draw_clumps(kind: str, dim: int, rng: Generator) -> SampleArguments:
    """Draw 300 uniformly located round clumps. `kind` is a key of `CLUMP_SCATTERS`."""
    sizes = (
        np.minimum(2 / rng.random(300), 600).astype(int) if kind == "heavy-tailed" else rng.poisson(12, 300)
    )
    centers = np.repeat(rng.random((300, dim)), sizes, axis=0)
    return {"points": rng.normal(centers, CLUMP_SCATTERS[kind] * (dim - 1))}


def draw_clumps_on_background(rng: Generator) -> SampleArguments:
    """Draw elongated clumps of log-normal sizes and scatters, among as many uniform points."""
    sizes = rng.lognormal(2, 1, 200).astype(int)
    labels = np.repeat(np.arange(200), sizes)
    angles = rng.uniform(0, np.pi, 200)[labels]
    offsets = rng.normal(0, [1.5, 1], (len(labels), 2)) @ [1, 1j] * np.exp(1j * angles)
    offsets *= rng.lognormal(np.log(0.005), 0.5, 200)[labels]
    points = rng.random((200, 2))[labels] + np.c_[offsets.real, offsets.imag]
    return {"points": np.r_[points, rng.random((len(points), 2))]}


def draw_grouped_clusters(rng: Generator) -> SampleArguments:
    """Draw 500 uniformly located clusters of 10 points, each labeled as a group."""
    centers = np.repeat(rng.random((500, 2)), 10, axis=0)
    return {"points": rng.normal(centers, 0.004), "groups": np.arange(5000) // 10}


# The sampler and the fields of `Settings`, by row label.
CASES: dict[str, tuple[Callable[[Generator], SampleArguments], dict[str, Any]]] = {
    "uniform, 300 points": (partial(draw_uniform, 300, 2, None), {}),
    "uniform, 2,000 points": (partial(draw_uniform, 2000, 2, None), {}),
    "uniform, 20,000 points": (partial(draw_uniform, 20_000, 2, None), {}),
    "uniform, 20,000 points, h = 0.03": (partial(draw_uniform, 20_000, 2, None), {"bandwidth": 0.03}),
    "uniform, square window": (partial(draw_uniform, 2000, 2, "square"), {}),
    "uniform, window of random points": (partial(draw_uniform, 2000, 2, "random points"), {}),
    "uniform, window of 300 small squares": (draw_fragmented_window, {}),
    "isotropic Gaussian": (partial(draw_gaussian, 5000, (1, 1)), {}),
    "isotropic cluster beside a filament": (draw_cluster_beside_filament, {}),
    "random clusters, as groups": (draw_grouped_clusters, {}),
    **{
        f"{dim}-D, {kind} clumps": (partial(draw_clumps, kind, dim), {})
        for dim in (2, 3)
        for kind in CLUMP_SCATTERS
    },
    "2-D, loose clumps, h = 0.03": (partial(draw_clumps, "loose", 2), {"bandwidth": 0.03}),
    "2-D, unequal clumps on a background": (draw_clumps_on_background, {}),
    "3-D, loose clumps, walls": (partial(draw_clumps, "loose", 3), {"ridge_dim": 2}),
    "uniform, 2,000 points, Poisson null": (partial(draw_uniform, 2000, 2, None), {"null_model": "poisson"}),
    "3-D, uniform": (partial(draw_uniform, 5000, 3, None), {}),
    "3-D, uniform, walls": (partial(draw_uniform, 5000, 3, None), {"ridge_dim": 2}),
    "3-D, tube, walls": (draw_tube, {"ridge_dim": 2}),
    "3-D, isotropic Gaussian, walls": (partial(draw_gaussian, 3000, (1, 1, 1)), {"ridge_dim": 2}),
    "4-D, uniform": (partial(draw_uniform, 3000, 4, None), {}),
}


def run_trial(label: str, seed: int) -> float:
    """Return the minimum q-value of the false ridge points of one sample."""
    draw_sample, overrides = CASES[label]
    sample = make_sample(**draw_sample(np.random.default_rng([5, seed])))
    result = Analysis(sample).result(Settings(rng=seed, **overrides))
    if draw_sample is draw_cluster_beside_filament:
        is_false = np.abs(result.ridge.points[:, 1]) > TRUE_FILAMENT_HALF_WIDTH
    else:
        is_false = np.ones(len(result.ridge.points), bool)
    return float(result.ridge.q_value[is_false].min(initial=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--only", default="", help="run only the rows whose label contains this text")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    alpha_columns = (f"α = {alpha}" for alpha in ALPHAS)
    print_header("points", *alpha_columns)
    with process_pool() as executor:
        for label in CASES:
            if args.only not in label:
                continue
            seeds = range(args.first_seed, args.first_seed + args.samples)
            q_values = np.array(list(executor.map(partial(run_trial, label), seeds, chunksize=5)))
            print_row(label, *(f"{np.mean(q_values <= alpha):.3f}" for alpha in ALPHAS))


if __name__ == "__main__":
    main()
