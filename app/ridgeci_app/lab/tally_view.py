"""The coverage lab's buttons, coverage counts and distribution plot."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from ridgeci_app.lab.distribution_plot import DistributionPlot
from ridgeci_app.lab.labels import STUDY_LABELS
from ridgeci_app.lab.model import CoverageLab
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.teaching import CoverageScoreboard, create_teaching_box
from ridgeci_core.frontend import format_level

_OUTCOME_KEYS = {True: "hit", False: "miss", None: "void"}  # by the value of `Trial.covers`
_SUPREMA_HELP = (
    "The bootstrap imitates the spread of this number without knowing the truth. The dashed line is the "
    "threshold of all replicates together. Values off the scale count in the last bin."
)


class TallyView(ExplorerView):
    """The buttons that run trials, the coverage so far, and the distributions of the suprema.

    Parameters
    ----------
    lab : CoverageLab

    Attributes
    ----------
    distribution_panel : panel layout
        The distribution plot and its caption, which a lesson may hide.
    """

    def __init__(self, lab: CoverageLab) -> None:
        super().__init__(lab.explorer)
        self._lab = lab
        self._plot = DistributionPlot()
        commands: dict[str, Callable[[], None]] = {
            "draw_one": partial(lab.add_trials, 1),
            "draw_hundred": partial(lab.add_trials, 100),
            "stop": lab.cancel_pending_trials,
            "clear": lab.reset_trials,
        }
        self._buttons = ButtonGroup(lambda key: commands[key](), label="Draw samples")
        self._scoreboard = CoverageScoreboard(self._select_trial, summary=self._build_summary())
        self._caption = caption = TextBlock(
            lead="Suprema", text="true in orange, bootstrap in blue", variant="caption"
        )
        self.distribution_panel = create_teaching_box("suprema fill tight", caption, self._plot.pane)
        self.layout = create_teaching_box(
            "tally card scroll",
            self._buttons,
            self._scoreboard,
            self.distribution_panel,
            sizing_mode="stretch_both",
        )
        self.watch_parameters(lambda: self._plot.apply_palette(self.explorer.palette), "palette")
        self.watch_parameters(self._draw_tally, "study", "trials", "requested_count", "snapshot", owner=lab)

    @property
    def _alpha(self) -> float:
        return float((self._lab.study or self.explorer.state).settings.alpha)

    @property
    def _is_at_limit(self) -> bool:
        return self._lab.requested_count >= self._lab.max_trials

    def _select_trial(self, index: int | Literal["miss"]) -> None:
        if index == "miss":
            self._lab.select_next_miss()
        else:
            self._lab.select_trial(index)

    def _draw_tally(self) -> None:
        lab = self._lab
        pending_count = lab.requested_count - len(lab.trials)
        self._buttons.items = [
            {"key": "draw_one", "label": "Draw one", "disabled": self._is_at_limit},
            {"key": "draw_hundred", "label": "Draw 100", "primary": True, "disabled": self._is_at_limit},
            {"key": "stop", "label": "Stop"} if pending_count > 1 else {"key": "clear", "label": "Clear"},
        ]
        self._caption.help_text = f"{STUDY_LABELS[lab.confidence_set].suprema_help} {_SUPREMA_HELP}"
        self._scoreboard.summary = self._build_summary()
        self._plot.draw_trials(lab.trials, self._alpha, lab.snapshot.trial if lab.snapshot else None)

    def _build_summary(self) -> dict[str, Any]:
        """Return the value for the `score` parameter of the scoreboard."""
        lab = self._lab
        tally = lab.tally
        alpha = self._alpha
        pending_outcomes = ["due"] * (lab.requested_count - len(lab.trials))
        notes = []
        if any(len(trial.scores) > 1 for trial in lab.trials):
            notes.append("Each mark is a sample, which misses if any of its paths does.")
        if lab.study and self._is_at_limit:
            notes.append(f"The lab stops at {lab.requested_count:,} samples.")
        return {
            "outcome_noun": STUDY_LABELS[lab.confidence_set].outcome_noun,
            "outcomes": [_OUTCOME_KEYS[trial.covers(alpha)] for trial in lab.trials] + pending_outcomes,
            "selected_index": lab.snapshot.trial.index if lab.snapshot else -1,
            "hit_count": tally.hits,
            "sample_count": tally.samples,
            "interval": tally.interval,
            "nominal_level": 1 - alpha,
            "nominal_level_text": format_level(alpha),
            "support_fraction": tally.support_fraction,
            "note": " ".join(notes),
        }
