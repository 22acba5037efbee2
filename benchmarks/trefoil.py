"""The synthetic input of the timing benchmarks, a shape that is not among the built-in examples."""

from pathlib import Path

import numpy as np
import pandas as pd

POINT_COUNTS = (5000, 100_000, 1_000_000)


def make_trefoil(point_count: int, dim: int = 2) -> np.ndarray:
    """Return points (point_count, dim) on a trefoil of varying density and scatter, with 5% uniform noise.

    `point_count` is also the seed, and `dim` is at most 4.
    """
    rng = np.random.default_rng(point_count)
    t = 2 * np.pi * rng.beta(1.3, 1.3, point_count)
    coordinates = [np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), np.sin(3 * t), np.cos(3 * t)]
    points = rng.normal(np.column_stack(coordinates[:dim]), (0.15 + 0.05 * np.cos(t))[:, None])
    background_count = point_count // 20
    points[:background_count] = rng.uniform(-3.5, 3.5, (background_count, dim))
    return points


def write_trefoil_csv(directory: Path, point_count: int, dim: int = 2) -> Path:
    """Write the trefoil as a CSV file in `directory`, unless the file exists, and return its path."""
    path = directory / f"trefoil-{point_count}-{dim}.csv"
    if not path.exists():
        table = pd.DataFrame(make_trefoil(point_count, dim), columns=list("xyz")[:dim])
        table.round(7).to_csv(path, index=False)
    return path
