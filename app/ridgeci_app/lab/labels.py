"""The lab's texts that depend on the judged confidence set."""

from typing import NamedTuple


class StudyLabels(NamedTuple):
    """The texts of a study of one confidence set."""

    set_name: str
    estimate_name: str
    truth_name: str
    outcome_noun: str
    """What the tally counts."""
    example_description: str
    unjudged_text: str
    """Describes a sample that has no outcome."""
    suprema_help: str


STUDY_LABELS = {
    "region": StudyLabels(
        set_name="Ridge region",
        estimate_name="Ridge",
        truth_name="True ridge",
        outcome_noun="sample",
        example_description="Each sample is a fresh draw from this example. The paper’s region is judged "
        "against its exact ridge.",
        unjudged_text="No true ridge in the support",
        suprema_help="A sample's true supremum is its largest nonridgeness on the true ridge, and its region "
        "covers if that is under its threshold.",
    ),
    "band": StudyLabels(
        set_name="Band",
        estimate_name="Centerline",
        truth_name="True centerline",
        outcome_noun="path",
        example_description="Each sample is a fresh draw from this example. Each path’s band is judged "
        "against the generating curve that it follows, away from free ends.",
        unjudged_text="No path along a true centerline",
        suprema_help="A path's true supremum is its largest distance from the true centerline, in standard "
        "errors, and its band covers if that is under its threshold.",
    ),
}
"""The texts by the value of `CoverageLab.confidence_set`."""
