"""Compare the centerlines of two random halves of a real catalogue with their standard errors.

    python -m benchmarks.random_halves FILE... [--splits 5]

Calibrated errors give a difference of over 1.645 joint standard errors on 10% of the shared length. Groups,
such as the files of an archive of tracks, are split whole.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.tables import print_header, print_row
from ridgeci_core import Analysis, Result, Settings
from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.dataset import Dataset
from ridgeci_core.structure.distance import TangentPatches
from ridgeci_core.structure.features import Filament

_MIN_ALIGNMENT = 0.7  # the cosine of the angle between two centerlines that are the same
_MIN_OVERLAP = 0.5  # of the length of each of two filaments that are the same


def build_segments(result: Result) -> tuple[TangentPatches, Array]:
    """Return the segments of all centerlines of `result`, and their standard errors."""
    centerlines = [path.centerline for path in result.topology.paths]
    lines = [result.geometry.embed_coordinates(centerline.points) for centerline in centerlines]
    starts, ends = np.concatenate([(line[:, :-1], line[:, 1:]) for line in lines], axis=2)
    errors = np.concatenate([centerline.standard_error[1:] for centerline in centerlines])
    return TangentPatches.from_segments(starts, ends), errors


def compare_centerlines(first: Result, second: Result) -> list[float]:
    """Return the length of `first` that differs from `second`, that within one bandwidth of it, and all."""
    (segments, errors), (other_segments, other_errors) = build_segments(first), build_segments(second)
    offsets, nearest, [along] = other_segments.project_points(first.geometry, segments.centers)
    distances = norm(offsets)
    is_shared = distances < first.scale.evaluate_at(segments.centers)
    is_shared &= np.abs(along) < 1.5 * other_segments.radii[nearest] + distances / 3  # not beyond an end
    is_shared &= np.abs(dot(segments.axes[0], other_segments.axes[0][:, nearest])) > _MIN_ALIGNMENT
    is_different = distances > 1.645 * np.hypot(errors, other_errors[nearest])
    return [segments.radii[mask].sum() for mask in (is_shared & is_different, is_shared, slice(None))]


def find_counterpart(filament: Filament, other: Result) -> Filament | None:
    """Return the filament of `other` that runs beside most of `filament`."""
    numbers, distances, _ = other.topology.nearest(filament.points)
    counts = np.bincount(numbers, distances < 2 * filament.bandwidth)
    return (
        other.topology.filaments[counts.argmax() - 1] if counts.max() > _MIN_OVERLAP * len(numbers) else None
    )


def compare_directions(first: Result, second: Result) -> list[int]:
    """Return the number of matching filaments whose direction intervals are disjoint, and that of all."""
    outcomes = []
    for filament in first.topology.filaments:
        other = find_counterpart(filament, second)
        if (
            other
            and find_counterpart(other, first) is filament
            and np.isfinite(filament.direction + other.direction)
        ):
            difference = abs((filament.direction - other.direction + 90) % 180 - 90)
            outcomes.append(
                2 * difference > np.ptp(filament.direction_interval) + np.ptp(other.direction_interval)
            )
    return [sum(outcomes), len(outcomes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    print_header("file", "shared length", "of which differs", "disjoint direction intervals")
    for path in args.files:
        sample = Dataset.read(path).analysis.sample
        units = np.arange(len(sample.coordinates)) if sample.groups is None else sample.groups
        totals = np.zeros(5)
        for seed in range(args.first_seed, args.first_seed + args.splits):
            is_first = (np.random.default_rng(seed).random(units.max() + 1) < 0.5)[units]
            first, second = (
                Analysis(sample.select_rows(mask)).result(Settings(n_boot=250))
                for mask in (is_first, ~is_first)
            )
            totals += [*compare_centerlines(first, second), *compare_directions(first, second)]
        different, shared, length, disjoint_count, pair_count = totals
        print_row(
            path.name,
            f"{shared / length:.2f}",
            f"{different / shared:.2f}",
            f"{disjoint_count:.0f} of {pair_count:.0f}",
        )


if __name__ == "__main__":
    main()
