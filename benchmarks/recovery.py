"""Measure how well the significant filaments match the true ones, with default settings.

    python -m benchmarks.recovery [SCENE ...] [--samples 10]

Precision is the fraction of the filaments' length that is within the tolerance of a true filament.
Recall is the fraction of the true filaments' length that is within the tolerance of a filament.
F is their harmonic mean.
"""

import argparse
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.scenes import (
    SCENE_FACTORIES,
    Scene,
    compute_length,
    interpolate_polyline,
)
from benchmarks.tables import print_header, print_row
from ridgeci_core import Analysis, Settings, make_sample
from ridgeci_core.coverage import process_pool


def _make_length_fractions(polyline: np.ndarray, spacing: float) -> np.ndarray:
    """Return evenly spaced fractions of the length of `polyline`, at most `spacing` apart along it."""
    return np.linspace(0, 1, 2 + int(compute_length(polyline) / spacing))


def score_recovery(scene: Scene, settings: Settings) -> tuple[float, float, float]:
    """Return the precision, recall and F score of the filaments of `scene` under `settings`."""
    topology = Analysis(make_sample(scene.points, **scene.sample_arguments)).result(settings).topology
    spacing = min(scene.tolerances) / 8
    true_parts = [
        interpolate_polyline(line, _make_length_fractions(line, spacing)) for line in scene.filaments
    ]
    true_points = np.concatenate(true_parts)
    tolerances = np.repeat(scene.tolerances, [len(part) for part in true_parts])
    detected_parts = [
        interpolate_polyline(filament.points, _make_length_fractions(filament.points, spacing))
        for filament in topology.filaments
    ]
    detected_points = np.concatenate([true_points[:0], *detected_parts])
    if not len(detected_points):
        return 0, 0, 0
    distances, nearest_indices = cKDTree(true_points).query(detected_points)
    precision = np.mean(distances < tolerances[nearest_indices])
    recall = np.mean(cKDTree(detected_points).query(true_points)[0] < tolerances)
    return precision, recall, 2 * precision * recall / max(precision + recall, 1e-9)


def run_trial(scene_name: str, seed: int) -> tuple[float, float, float]:
    """Return the precision, recall and F score with default settings."""
    return score_recovery(SCENE_FACTORIES[scene_name](seed), Settings(n_boot=100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", choices=SCENE_FACTORIES, help="default: all")
    parser.add_argument("--samples", type=int, default=10)
    args = parser.parse_args()
    print_header("scene", "precision", "recall", "F")
    with process_pool() as executor:
        for scene_name in args.scenes or SCENE_FACTORIES:
            means = np.mean(list(executor.map(partial(run_trial, scene_name), range(args.samples))), axis=0)
            print_row(scene_name, *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
