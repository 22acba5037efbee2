"""The catalogue's sections that repeat the analysis many times, with progress and a stop button."""

from collections.abc import Callable
from dataclasses import dataclass

from ridgeci_app.model.controllers.catalogue import CatalogueController
from ridgeci_app.model.controllers.trials import TrialController
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import create_box


@dataclass(frozen=True, kw_only=True)
class TrialTexts:
    """The texts of a `TrialView`. `trial_noun` is in the plural."""

    caption: str
    help_text: str
    trial_noun: str
    start_label: str
    stop_label: str
    resume_label: str


CHANCE_TEST_TEXTS = TrialTexts(
    caption="Clumps at random",
    help_text="The table allows a share α of its rows to be false, and this test is stricter. It moves each "
    "compact clump whole to a random place, and analyses the points again, many times. Clumps’ p is how "
    "often that gave a stretch as strong, anywhere on the map.",
    trial_noun="shuffles",
    start_label="Test against clumps at random",
    stop_label="Stop the test",
    resume_label="Go on with the test",
)
STABILITY_TEXTS = TrialTexts(
    caption="Stability in resamples",
    help_text="This analyses a random two thirds of the points, or of the groups, many times. A row's "
    "recurrence is the share of its length or area that those resamples find again, on average, and a "
    "junction's is how often they have one there. The map colours both. Fewer points show less, so a new "
    "sample of the full size would find more.",
    trial_noun="resamples",
    start_label="Estimate stability",
    stop_label="Stop resampling",
    resume_label="Go on resampling",
)


class TrialView(ExplorerView):
    """The button, the progress and the outcome of one series of trials.

    Parameters
    ----------
    explorer : Explorer
    catalogue : CatalogueController
        The trials can start once it has a table.
    controller : TrialController
    texts : TrialTexts
    get_outcome : callable
        Returns an object whose `str` states the outcome, or None while there is none.
    """

    def __init__(
        self,
        explorer: Explorer,
        catalogue: CatalogueController,
        controller: TrialController,
        texts: TrialTexts,
        get_outcome: Callable[[], object],
    ) -> None:
        super().__init__(explorer)
        self._catalogue = catalogue
        self._controller = controller
        self._texts = texts
        self._get_outcome = get_outcome
        commands = {"start": controller.start_trials, "stop": controller.stop_trials}
        self._button = ButtonGroup(lambda key: commands[key](), label=texts.caption)
        self._status = TextBlock(role="status")
        caption = TextBlock(lead=texts.caption, help_text=texts.help_text, variant="caption")
        output_name = controller.series.OUTPUT_NAME
        self.layout = create_box(
            "tight", caption, self._status, self._button, FieldErrorView(explorer, output_name)
        )
        self.watch_parameters(self._update_status, "is_running", owner=controller)
        self.watch_parameters(self._update_status, "table", "chance_test", owner=catalogue)
        self.watch_parameters(self._update_status, output_name, "stability")

    def _update_status(self) -> None:
        texts = self._texts
        series = self._controller.series
        completed_count = len(series.trials)
        progress_text = f"{completed_count:,} of {series.required_count:,} {texts.trial_noun}"
        if self._controller.is_running:
            self._button.items = [{"key": "stop", "label": texts.stop_label}]
            self._status.param.update(
                text=f"{progress_text}…",
                variant="progress",
                progress_fraction=completed_count / series.required_count,
            )
            return
        if series.is_complete:
            self._button.items = []
            text = str(self._get_outcome() or "")
        else:
            label = texts.resume_label if completed_count else texts.start_label
            self._button.items = [{"key": "start", "label": label, "disabled": self._catalogue.table is None}]
            text = f"Stopped after {progress_text}." if completed_count else ""
        self._status.param.update(text=text, variant="finding", progress_fraction=0)
