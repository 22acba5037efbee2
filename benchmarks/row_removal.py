"""Measure how much of each catalogue's filament length survives the removal of a random 1% of its rows.

    python -m benchmarks.row_removal FILE ... [--trials 2]

A point of a filament survives if the new catalogue has a filament within the local bandwidth of it.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.tables import print_header, print_row
from ridgeci_core import Analysis, Result, Settings
from ridgeci_core.dataset import Dataset


def compute_surviving_fraction(result: Result, new_result: Result) -> float:
    """Return the fraction of the length of the filaments of `result` that `new_result` also has."""
    if not new_result.topology.filaments:
        return 0.0
    geometry = result.sample.geometry
    new_points = np.concatenate([filament.points for filament in new_result.topology.filaments])
    tree: cKDTree = geometry.build_spatial_index(geometry.embed_coordinates(new_points))
    fractions, lengths = [], []
    for filament in result.topology.filaments:
        points = geometry.embed_coordinates(filament.points)
        is_found = tree.query(points.T)[0] < result.bandwidth_at(filament.points)
        steps = np.linalg.norm(geometry.compute_displacements(points[:, :-1], points[:, 1:]), axis=0)
        fractions.append(np.average(is_found[1:], weights=steps))
        lengths.append(filament.length)
    return float(np.average(fractions, weights=lengths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--trials", type=int, default=2)
    args = parser.parse_args()
    settings = Settings(n_boot=250)
    print_header("file", "filaments", "candidates", "surviving length in each trial")
    for path in args.files:
        analysis = Dataset.read(path).analysis
        result = analysis.result(settings)
        sample = analysis.sample
        fractions = []
        for seed in range(args.trials if result.topology.filaments else 0):
            is_kept = np.random.default_rng([13, seed]).random(len(sample.coordinates)) >= 0.01
            fractions.append(
                compute_surviving_fraction(result, Analysis(sample.select_rows(is_kept)).result(settings))
            )
        topology = result.topology
        cells = ", ".join(f"{fraction:.2f}" for fraction in fractions)
        print_row(path.name, str(len(topology.filaments)), str(len(topology.candidates)), cells)


if __name__ == "__main__":
    main()
