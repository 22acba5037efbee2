"""Measure how often `FilamentPath.gaps` reports a gap, with default settings.

    python -m benchmarks.gaps [SCENE ...] [--samples 100] [--first-seed 0]

Each scene is a unit segment with scatter 0.02. In a scene with a gap, a sample counts if a reported gap
overlaps the true one, from which every point is removed. In the others it counts if any gap is reported.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.tables import print_header, print_row
from ridgeci_core import confidence_region

SCATTER = 0.02


class GapScene(NamedTuple):
    """The points along a segment from (0, 0) to (1, 0)."""

    point_count: int = 1000
    missing_count: int = 0
    """The expected number of the segment's points in its gap."""
    background_count: int = 0
    clump_size: int = 1
    """The mean number of points in a clump, whose standard deviation is a quarter of the scatter."""
    density: Callable[[np.ndarray], np.ndarray] = np.ones_like
    """The relative density at each position, from 0 to 1."""


SCENES = {
    "even": GapScene(),
    "background": GapScene(background_count=1500),
    "sinusoidal": GapScene(3000, density=lambda x: (1 + 0.5 * np.sin(4 * np.pi * x)) / 1.5),
    "clumped": GapScene(clump_size=5),
    "gap": GapScene(missing_count=30),
    "gap-background": GapScene(missing_count=30, background_count=1500),
}


def draw_points(scene: GapScene, rng: np.random.Generator) -> tuple[np.ndarray, tuple[float, float]]:
    """Return a sample of `scene`, and the range of x of its gap."""
    x = rng.random(scene.point_count // scene.clump_size)
    x = x[rng.random(len(x)) < scene.density(x)]
    points = rng.normal(np.c_[x, np.zeros(len(x))], SCATTER)
    if scene.clump_size > 1:
        points = rng.normal(points.repeat(rng.poisson(scene.clump_size, len(x)), axis=0), SCATTER / 4)
    start = rng.uniform(0.25, 0.7)
    end = start + scene.missing_count / scene.point_count
    points = points[(points[:, 0] < start) | (points[:, 0] >= end)]
    background = rng.uniform([-0.2, -0.5], [1.2, 0.5], (scene.background_count, 2))
    return np.r_[points, background], (start, end)


def run_trial(scene: GapScene, seed: int) -> bool:
    """Return whether a sample of `scene` counts."""
    points, (start, end) = draw_points(scene, np.random.default_rng(seed))
    paths = confidence_region(points, n_boot=100).topology.paths
    parts = [part[:, 0] for path in paths for gap in path.gaps for part in gap.parts]
    return any(x.min() < end and x.max() > start for x in parts) if scene.missing_count else bool(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", choices=SCENES, help="default: all")
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    print_header("scene", "samples with a gap")
    for name in args.scenes or SCENES:
        seeds = range(args.first_seed, args.first_seed + args.samples)
        print_row(name, f"{sum(run_trial(SCENES[name], seed) for seed in seeds)} of {args.samples}")


if __name__ == "__main__":
    main()
