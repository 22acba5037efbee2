"""Coverage studies: how often the ridge region, or the band of a centerline, contains its target."""

from ridgeci_core.coverage.band_study import BandStudy, BandTrial
from ridgeci_core.coverage.centerline_scores import CurveScore, score_curve
from ridgeci_core.coverage.study import (
    Study,
    SupremumScore,
    Tally,
    Trial,
    escaped,
    process_pool,
    true_supremum,
)

STUDY_TYPES: dict[str, type[Study | BandStudy]] = {"region": Study, "band": BandStudy}
"""The study of each confidence set: the paper's ridge region, and the band of the centerlines."""

__all__ = [
    "STUDY_TYPES",
    "BandStudy",
    "BandTrial",
    "CurveScore",
    "Study",
    "SupremumScore",
    "Tally",
    "Trial",
    "escaped",
    "process_pool",
    "score_curve",
    "true_supremum",
]
