"""Measure whether a filament's recurrence predicts that a new sample finds it, with default settings.

    python -m benchmarks.stability [SCENE ...] [--samples 5] [--resamples 50] [--new-samples 3]

A new sample has the same true filaments, with new points, swarms and tracks. For each class of recurrence,
the table has its share of the catalogue's length and, after "found", the fraction of that length which the
new samples find, within the tolerance of `estimate_stability`. The last column is the mean recurrence of the
strong filaments: those of which every new sample finds 95%.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.scenes import SceneBuilder, compute_length, interpolate_polyline, make_mixed_scene
from benchmarks.tables import print_header, print_row
from ridgeci_core import Analysis, Sample, Settings, make_sample
from ridgeci_core.arrays import Array
from ridgeci_core.coverage import process_pool
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.stability.trials import CatalogueMatcher

RECURRENCE_CLASSES = {"0.9 or more": (0.9, np.inf), "0.5 to 0.9": (0.5, 0.9), "under 0.5": (0, 0.5)}
STRONG_FRACTION = 0.95


def draw_graded_sample(layout_seed: int, seed: int, dim: int = 2) -> Sample:
    """Return eight filaments whose linear densities range from undetectable to obvious."""
    layout = SceneBuilder(layout_seed, 0)
    builder = SceneBuilder(seed, 0)
    for linear_density in np.geomspace(60, 1200, 8):
        arc = layout.draw_arc(0.5, dim)
        builder.add_filament(arc, builder.rng.poisson(linear_density * compute_length(arc)), 0.006)
    return make_sample(builder.build_scene(3000).points)


def draw_swarm_sample(layout_seed: int, seed: int) -> Sample:
    """Return six faults, with swarms of heavy-tailed size both on and off them."""
    layout = SceneBuilder(layout_seed, 0)
    builder = SceneBuilder(seed, 0)
    rng = builder.rng
    for linear_density in np.geomspace(60, 1200, 6):
        fault = layout.draw_arc(0.5)
        builder.add_filament(fault, rng.poisson(linear_density * compute_length(fault)), 0.003)
        for center in interpolate_polyline(fault, rng.random(8)):
            builder.add_cluster(center, round(min(4 / rng.random(), 300)), 0.002)
    for center in rng.random((20, 2)):
        builder.add_cluster(center, round(min(10 / rng.random(), 300)), 0.003)
    return make_sample(builder.build_scene(600).points)


def draw_example_sample(name: str, layout_seed: int, seed: int) -> Sample:
    """Return a sample of the example `name`, whose layout is fixed."""
    return EXAMPLES[name].draw(seed=seed).to_sample()


SAMPLE_FACTORIES: dict[str, Callable[[int, int], Sample]] = {
    "graded": draw_graded_sample,
    "graded-3d": partial(draw_graded_sample, dim=3),
    "swarms": draw_swarm_sample,
    "mixed": lambda _, seed: make_sample(make_mixed_scene(seed).points),
    **{name: partial(draw_example_sample, name) for name in ("cosmic-web", "road-tracks")},
}


def run_trial(scene_name: str, resample_count: int, new_sample_count: int, index: int) -> Array:
    """Return rows of each filament's length, recurrence, and mean and least fraction in the new samples."""
    first_seed = 1000 + index * (1 + new_sample_count)
    result, *new_results = (
        Analysis(SAMPLE_FACTORIES[scene_name](index, seed)).result(Settings())
        for seed in range(first_seed, first_seed + 1 + new_sample_count)
    )
    matcher = CatalogueMatcher(result.stages)
    fractions = np.array([matcher.match_catalogue(new.stages).feature_fractions for new in new_results])
    lengths = [filament.length for filament in result.topology.filaments]
    recurrence = result.estimate_stability(resample_count, workers=1).filament_recurrence
    return np.array([lengths, recurrence, fractions.mean(axis=0), fractions.min(axis=0)])


def format_mean(values: Array, weights: Array) -> str:
    """Return the weighted mean of `values`, or a dash if all `weights` are 0."""
    return f"{np.average(values, weights=weights):.2f}" if weights.any() else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", choices=SAMPLE_FACTORIES, help="default: all")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--resamples", type=int, default=50)
    parser.add_argument("--new-samples", type=int, default=3)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    print_header("scene", *(title for name in RECURRENCE_CLASSES for title in (name, "found")), "strong")
    with process_pool(args.workers) as executor:
        for scene_name in args.scenes or SAMPLE_FACTORIES:
            run_scene = partial(run_trial, scene_name, args.resamples, args.new_samples)
            lengths, recurrence, mean_fractions, min_fractions = np.hstack(
                list(executor.map(run_scene, range(args.samples)))
            )
            cells = []
            for low, high in RECURRENCE_CLASSES.values():
                is_in_class = (low <= recurrence) & (recurrence < high)
                cells += [
                    format_mean(is_in_class, lengths),
                    format_mean(mean_fractions, lengths * is_in_class),
                ]
            print_row(
                scene_name, *cells, format_mean(recurrence, lengths * (min_fractions >= STRONG_FRACTION))
            )


if __name__ == "__main__":
    main()
