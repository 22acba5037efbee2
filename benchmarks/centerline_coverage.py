"""Measure how often a path's band contains the whole curve that generated its points.

    python -m benchmarks.centerline_coverage [--samples 200] [--first-seed 0] [--only TEXT]

A curve is evaluated wherever a path runs along it within three scatters, except within that distance of the
ends of either. The extent is the evaluated fraction of its length.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.centerline_scenes import SCENES, CurveSample
from benchmarks.tables import print_header, print_row
from ridgeci_core import Result, confidence_region
from ridgeci_core.arrays import Array
from ridgeci_core.coverage import process_pool, score_curve
from ridgeci_core.examples import TrueCenterline

ALPHAS = (0.2, 0.1, 0.05)
_REPLICATE_COUNT = 500


def score_curves(result: Result, sample: CurveSample) -> Array:
    """Return for each curve whether it is covered at each of `ALPHAS`, and its extent."""
    paths = result.topology.band.paths
    critical_values = [
        paths.compute_critical_values(alpha, _REPLICATE_COUNT, result.settings.rng) for alpha in ALPHAS
    ]
    scores = []
    for points in sample.curves:
        curve = TrueCenterline(points, sample.scatter, is_closed=np.allclose(points[0], points[-1]))
        score = score_curve(result, curve)
        is_covered = (
            len(replace(score, critical_values=values).uncovered_points) == 0 for values in critical_values
        )
        scores.append([*is_covered, score.is_judged.mean()])
    return np.array(scores)


def run_trial(label: str, seed: int) -> list[float]:
    """Return one sample's values for the columns of the table."""
    sample = SCENES[label](np.random.default_rng(seed))
    result = confidence_region(sample.points, n_boot=_REPLICATE_COUNT, rng=seed, **sample.arguments)
    paths = result.topology.paths
    if not paths:
        return [np.nan] * len(ALPHAS) + [0, np.nan, np.nan, 0]
    numbers = result.topology.nearest(sample.curves[0])[0]
    filament = result.topology.filaments[np.bincount(numbers).argmax() - 1]
    return [
        *score_curves(result, sample).mean(axis=0),
        filament.band_width / sample.scatter,
        filament.scatter / sample.scatter,
        len(paths) == len(sample.curves),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run only the rows whose label contains this text")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.samples)
    levels = (f"{1 - alpha:.0%} band" for alpha in ALPHAS)
    print_header("scene", *levels, "extent", "width in scatters", "scatter over truth", "right path count")
    with process_pool() as executor:
        for label in SCENES:
            if args.only in label:
                trials = list(executor.map(partial(run_trial, label), seeds, chunksize=5))
                print_row(label, *(f"{value:.2f}" for value in np.nanmean(trials, axis=0)))


if __name__ == "__main__":
    main()
