"""Measure what each constant of the significance test and of the growth contributes, by neutralizing it.

    python -m benchmarks.ablation [--samples 3] [--null-samples 20] [--only TEXT]

Each row has the mean F score of three scenes, and the fraction of clumped samples with a filament.
"""

import argparse

import numpy as np

from benchmarks import false_filaments, recovery
from benchmarks.tables import print_header, print_row
from ridgeci_core.centerline.growth import DEFAULT_GROWTH_TUNING
from ridgeci_core.inference.clump_detection import DEFAULT_CLUMP_DETECTION_TUNING
from ridgeci_core.inference.dominance import DEFAULT_DOMINANCE_TUNING
from ridgeci_core.inference.segments import DEFAULT_SEGMENT_TUNING

SCENE_NAMES = ("faults", "faint", "web")
# The default tuning, the name of a constant, and a value that disables its rule.
ABLATIONS = (
    (DEFAULT_SEGMENT_TUNING, "min_contrast", 0.5),
    (DEFAULT_SEGMENT_TUNING, "max_gap", 1.25),
    (DEFAULT_SEGMENT_TUNING, "max_gap_sine", 1.0),
    (DEFAULT_DOMINANCE_TUNING, "radius_factor", np.inf),
    (DEFAULT_SEGMENT_TUNING, "max_extension", 0.0),
    (DEFAULT_CLUMP_DETECTION_TUNING, "neighbors_per_link", 0.5),
    (DEFAULT_CLUMP_DETECTION_TUNING, "min_core_excess", 0.0),
    (DEFAULT_GROWTH_TUNING, "min_evidence", 100.0),
)


def print_scores(label: str, sample_count: int, null_sample_count: int) -> None:
    """Print the row `label` for the current constants."""
    scores = [
        np.mean([recovery.run_trial(name, seed)[2] for seed in range(sample_count)]) for name in SCENE_NAMES
    ]
    q_values = np.array(
        [false_filaments.run_trial("2-D, loose clumps", seed) for seed in range(null_sample_count)]
    )
    print_row(label, *(f"{score:.2f}" for score in scores), f"{np.mean(q_values <= 0.1):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--null-samples", type=int, default=20)
    parser.add_argument("--only", default="", help="run only the constants whose name contains this text")
    args = parser.parse_args()
    print_header("constant", *SCENE_NAMES, "false filaments")
    print_scores("defaults", args.samples, args.null_samples)
    for tuning, name, value in ABLATIONS:
        if args.only in name:
            default = getattr(tuning, name)
            object.__setattr__(tuning, name, value)  # the stages hold this frozen instance
            print_scores(f"{name} = {value:g}", args.samples, args.null_samples)
            object.__setattr__(tuning, name, default)


if __name__ == "__main__":
    main()
