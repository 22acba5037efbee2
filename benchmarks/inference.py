"""Measure the errors of the flatness test, sharpness and topology, and the band width's convergence rate.

python -m benchmarks.inference [--samples 400] [--workers N]
"""

import argparse
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.tables import print_header, print_row
from ridgeci_core import Result, confidence_region
from ridgeci_core.coverage import process_pool
from ridgeci_core.examples import EXAMPLES, skeletons

PAPER_EXAMPLES = ("flat-ring", "uneven-ring", "sun-cross")
POINT_COUNTS = (2000, 8000, 32_000, 128_000)
WIDTH_SAMPLE_COUNT = 20


def make_ellipse(is_flat: bool) -> skeletons.Skeleton:
    """Return an ellipse with semi-axes 1.3 and 0.8.

    If `is_flat`, its weights make the smoothed density constant along the ridge.
    """
    points, weights = skeletons.make_curve(lambda t: [1.3 * np.cos(t), 0.8 * np.sin(t)], 2 * np.pi)
    if not is_flat:
        return points, weights * (1 + 0.6 * points[:, 0] / 1.3)
    inward_normals = -points / [1.3**2, 0.8**2]
    normal_lengths = np.linalg.norm(inward_normals, axis=1)[:, None]
    transect_points = points + np.linspace(0, 0.2, 21)[:, None, None] * inward_normals / normal_lengths
    kernel = np.exp(-((transect_points[:, :, None] - points) ** 2).sum(axis=-1) / (2 * 0.08))
    for _ in range(20):
        weights = weights / (kernel @ weights).max(axis=0)
    return points, weights


ELLIPSES = {
    name: replace(EXAMPLES["flat-ring"], name=name, skeleton=partial(make_ellipse, is_flat))
    for name, is_flat in (("flat ellipse", True), ("uneven ellipse", False))
}
POPULATIONS = EXAMPLES | ELLIPSES


def fit_sample(name: str, seed: int, point_count: int | None = None, **overrides: Any) -> Result:
    """Analyze one sample of the population `name`. `overrides` are arguments of `confidence_region`."""
    example = POPULATIONS[name]
    arguments = {
        **vars(example.draw(point_count, (1, seed))),
        "bandwidth": example.bandwidth,
        "n_boot": 500,
        "rng": seed,
    }
    return confidence_region(**arguments | overrides)


def run_inference_trial(name: str, overrides: dict[str, Any], seed: int) -> list[float]:
    """Return one sample's value for each column of the first table."""
    result = fit_sample(name, seed, **overrides)
    topology = result.topology
    actual_counts = (topology.components, topology.loops, len(topology.junctions))
    expected_counts = (1, 4, 5) if name == "sun-cross" else (1, 1, 0)
    sharpness = result.sharpness()
    return [
        result.ridge.significant.mean(),
        result.flatness_test().reject,
        sharpness,
        abs(sharpness - 1) <= 0.25,
        actual_counts == expected_counts,
    ]


def run_width_trial(overrides: dict[str, Any], seed: int) -> list[float]:
    """Return the flat ring's median band width at each of `POINT_COUNTS`."""
    ridges = (fit_sample("flat-ring", seed, point_count, **overrides).ridge for point_count in POINT_COUNTS)
    return [np.median(ridge.width[ridge.significant]) for ridge in ridges]


def report_means(
    label: str, run_trial: Callable[[int], list[float]], sample_count: int, executor: Executor
) -> np.ndarray:
    """Print and return the column means of `run_trial(seed)` over `sample_count` seeds."""
    means = np.mean(list(executor.map(run_trial, range(sample_count), chunksize=5)), axis=0)
    print_row(label, *(f"{mean:.3f}" for mean in means))
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=400, help="samples for each row of the first table")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    automatic_bandwidth = {"bandwidth": None}
    with process_pool(args.workers) as executor:
        print_header(
            "example",
            "significant fraction",
            "flatness rejected",
            "mean β′",
            "within 0.25 of 1",
            "correct topology",
        )
        for name in (*PAPER_EXAMPLES, *ELLIPSES):
            label = f"{name}, h = {POPULATIONS[name].bandwidth}"
            report_means(label, partial(run_inference_trial, name, {}), args.samples, executor)
        for name in PAPER_EXAMPLES:
            run_trial = partial(run_inference_trial, name, automatic_bandwidth)
            report_means(f"{name}, default settings", run_trial, args.samples, executor)
        print_header("flat ring, band width", *(f"n = {point_count:,}" for point_count in POINT_COUNTS))
        for label, overrides in (("h = 0.2", {}), ("default settings", automatic_bandwidth)):
            widths = report_means(label, partial(run_width_trial, overrides), WIDTH_SAMPLE_COUNT, executor)
            print(f"log-log slope {np.polyfit(np.log(POINT_COUNTS), np.log(widths), 1)[0]:.2f}")


if __name__ == "__main__":
    main()
