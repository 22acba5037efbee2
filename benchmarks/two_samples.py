"""Measure how often `Result.compare_samples` reports a difference, with default settings.

    python -m benchmarks.two_samples [SCENE ...] [--samples 20] [--labelings 10] [--first-seed 0] [--data DIR]

Where both samples are of one population, each pooled sample is fitted once and labelled at random several
times, with every clump wholly in one sample. A trial counts if any path differs. In "shift" it counts if
a path has shifted. In "turned-arm" it counts if the turned arm is marked and the other two are not.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.catalogues import load_catalogue
from benchmarks.tables import print_header, print_row
from ridgeci_core import confidence_region

SCATTER = 0.02
ARM_ANGLES = np.array([90.0, 210.0, 330.0])
ARM_LENGTH = 0.5


def draw_y_points(count: int, rng: np.random.Generator, turn_degrees: float = 0) -> np.ndarray:
    """Draw `count` points on a Y, whose first arm is turned by `turn_degrees`."""
    angles = np.radians(rng.choice(ARM_ANGLES + np.array([turn_degrees, 0, 0]), count))
    return rng.normal(rng.uniform(0, ARM_LENGTH, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)], SCATTER)


def add_background(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `points` and a fifth as many uniform ones."""
    return np.r_[points, rng.uniform(-0.7, 0.7, (len(points) // 5, 2))]


def run_null_trials(
    rng: np.random.Generator, labeling_count: int, clump_size: int, clump_radius: float, tail: float = 0
) -> Iterator[bool]:
    """Label a Y of clumps at random. `tail` is the standard deviation of the log of their mean sizes."""
    parents = add_background(draw_y_points(2500 // clump_size, rng), rng)
    sizes = rng.poisson(clump_size * rng.lognormal(-(tail**2) / 2, tail, len(parents)))
    clumps = np.repeat(np.arange(len(parents)), sizes if clump_size > 1 else 1)
    result = confidence_region(rng.normal(parents[clumps], clump_radius), n_boot=100)
    for _ in range(labeling_count):
        yield result.compare_samples(rng.integers(2, size=len(parents))[clumps]).table.differs.any()


def run_shift_trial(rng: np.random.Generator, _: int) -> Iterator[bool]:
    """Shift the second of two samples of 1,500 points on a segment by half the scatter."""
    labels = np.arange(3000) % 2
    points = rng.normal(np.c_[rng.random(3000), labels * SCATTER / 2], SCATTER)
    yield any(
        path.has_shifted for path in confidence_region(points, n_boot=100).compare_samples(labels).paths
    )


def run_turned_arm_trial(rng: np.random.Generator, _: int) -> Iterator[bool]:
    """Turn one arm of a Y by 20 degrees. Marks within four scatters of the junction belong to no arm."""
    points = np.r_[draw_y_points(1500, rng), draw_y_points(1500, rng, 20)]
    paths = confidence_region(points, n_boot=100).compare_samples(np.arange(3000) >= 1500).paths
    x, y = np.vstack([np.zeros((0, 2)), *(part for path in paths for part in path.changed_parts)]).T
    arms = (np.degrees(np.arctan2(y, x)) - 30) % 360 // 120
    yield set(arms[np.hypot(x, y) > 4 * SCATTER]) == {0}


SCENES = {
    "independent": partial(run_null_trials, clump_size=1, clump_radius=0),
    "tight-clumps": partial(run_null_trials, clump_size=5, clump_radius=SCATTER / 4),
    "wide-clumps": partial(run_null_trials, clump_size=10, clump_radius=SCATTER),
    "swarms": partial(run_null_trials, clump_size=5, clump_radius=SCATTER / 2, tail=1.5),
    "shift": run_shift_trial,
    "turned-arm": run_turned_arm_trial,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", choices=SCENES, help="default: all, or none with --data")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--labelings", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--data", type=Path, help="the directory of the Bay Area catalogue, to halve at random"
    )
    args = parser.parse_args()
    print_header("scene", "trials that count")
    for name in args.scenes or ([] if args.data else SCENES):
        generators = map(np.random.default_rng, range(args.first_seed, args.first_seed + args.samples))
        outcomes = [outcome for rng in generators for outcome in SCENES[name](rng, args.labelings)]
        print_row(name, f"{sum(outcomes)} of {len(outcomes)}")
    if args.data:
        points = load_catalogue(args.data, "Bay Area").rows.points
        result = confidence_region(points, geometry="earth", n_boot=100)
        rng = np.random.default_rng(args.first_seed)
        labelings = (rng.integers(2, size=len(points)) for _ in range(args.samples * args.labelings))
        outcomes = [result.compare_samples(labels).table.differs.any() for labels in labelings]
        print_row("Bay Area halves", f"{sum(outcomes)} of {len(outcomes)}")


if __name__ == "__main__":
    main()
