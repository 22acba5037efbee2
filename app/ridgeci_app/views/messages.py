"""Text views: the band's claim, errors and advice."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.results import ConfidenceBand
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.map_view import MapView
from ridgeci_app.widgets.controls import NoticeList, TextBlock
from ridgeci_app.widgets.layout import create_box
from ridgeci_core.frontend import (
    ASSUMPTIONS_NOTE,
    TRUNCATED_DATA_WARNING,
    UNEQUAL_SCALES_WARNING,
    format_count,
)

_FOOTPRINT_TEMPLATE = "The dashed outline leaves out {}. Is it where points could have been observed?"
UNDO_LABELS = {
    "tracks": "Take the rows as independent",
    "stops": "Count stops in full",
    "depths": "Keep default depths",
    "fingers": "Keep the redshifts",
    "rounding": "Take the grid as exact",
    "edges": "Use no window",
    "layer": "List the layer as a wall",
}
"""The label of the button that disables each automatic correction."""


def get_applied_corrections(projected_data: ProjectedDataset, band: ConfidenceBand | None) -> dict[str, str]:
    """Return the message of each applied correction by name. "layer" needs the tested `band`."""
    if band and band.spec.data == projected_data.spec:
        return band.result.corrections
    return {name: text for name, text in projected_data.dataset.analysis.sample.corrections.items() if text}


class ClaimView(ExplorerView):
    """The result's claim and, for an example, whether the ridge region covers the true ridge."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._claim_text = TextBlock(variant="claim", role="heading")
        self._coverage_text = TextBlock(sizing_mode=None)
        self.layout = create_box("statement row", self._claim_text, self._coverage_text)
        self.watch_parameters(self._update_claim, "band")
        self.watch_parameters(self._update_help, "tested_band")
        self.watch_parameters(self._update_coverage, "truth")

    def _update_claim(self) -> None:
        if band := self.explorer.band:
            self._claim_text.text = band.result.claim

    def _update_help(self) -> None:
        if band := self.explorer.tested_band:
            measure_name = "area" if band.result.geometry.dim == 2 else "volume"
            self._claim_text.help_text = (
                "The band is fitted to the points of one filament or wall, and each has its own level. The "
                "ridge region is the paper’s, and is for all ridges at once. It takes "
                f"{band.result.support_fraction:.0%} of the searched {measure_name}, which holds "
                f"{band.result.share_searched:.0%} of the points. {ASSUMPTIONS_NOTE}"
            )

    def _update_coverage(self) -> None:
        truth = self.explorer.truth
        if truth is None:
            self._coverage_text.text = ""
        elif not truth.uncovered_fraction:
            self._coverage_text.param.update(text="✓ Region covers the true ridge", variant="covers")
        else:
            percentage = f"{truth.uncovered_fraction:.0%}" if truth.uncovered_fraction >= 0.01 else "under 1%"
            self._coverage_text.param.update(
                text=f"✕ Region misses {percentage} of the true ridge", variant="misses"
            )


class FieldErrorView(ExplorerView):
    """Displays the latest error next to a control, if `explorer.error_field` is one of `fields`."""

    def __init__(self, explorer: Explorer, *fields: str) -> None:
        super().__init__(explorer)
        self._fields = fields
        self.layout = TextBlock(variant="complaint", role="alert")
        self.watch_parameters(self._update_error, "error")

    def _update_error(self) -> None:
        self.layout.text = self.explorer.error if self.explorer.error_field in self._fields else ""


class AlertView(ExplorerView):
    """Displays the latest error as a dismissible overlay on a plot.

    Parameters
    ----------
    explorer : Explorer
    get_excluded_fields : callable, optional
        Returns the values of `explorer.error_field` whose errors another view displays.
    """

    def __init__(
        self, explorer: Explorer, get_excluded_fields: Callable[[], Collection[str]] = tuple
    ) -> None:
        super().__init__(explorer)
        self._get_excluded_fields = get_excluded_fields
        self._notices = NoticeList(lambda message: explorer.store.clear_error())
        self.layout = create_box("over alert", self._notices)
        self.watch_parameters(self._update_error, "error")

    def _update_error(self) -> None:
        error = "" if self.explorer.error_field in self._get_excluded_fields() else self.explorer.error
        item = {"key": "error", "tone": "fault", "text": error, "actions": []}
        self._notices.items = [item] if error else []


class AdviceView(ExplorerView):
    """Notices about the data or the band, with buttons that correct a problem or undo a correction.

    A dismissed notice stays hidden until the data source changes. One button selects a tool of `map_view`.
    """

    def __init__(self, explorer: Explorer, map_view: MapView) -> None:
        super().__init__(explorer)
        self._dismissed_keys: set[str] = set()
        self._source = explorer.data.source
        self._band_advice = ""
        self._actions: dict[str, dict[str, Callable[[], Any]]] = {
            "units": {
                "Standardize": lambda: explorer.selection_controller.update_selection(geometry="standardized")
            },
            **{
                name: {
                    label: partial(explorer.selection_controller.switch_corrections, [name], enabled=False)
                }
                for name, label in UNDO_LABELS.items()
            },
            "band": {},
            "footprint": {
                "Use it as the window": partial(explorer.shape_controller.resolve_footprint, accept=True),
                "Drop it": partial(explorer.shape_controller.resolve_footprint, accept=False),
            },
            "window": {
                "Trace their footprint": explorer.shape_controller.trace_footprint,
                "Use their bounding box": explorer.shape_controller.use_bounding_box,
                "Draw the edge": lambda: map_view.param.update(tool="lasso"),
            },
        }
        self.layout = NoticeList(self._handle_message)
        self.watch_parameters(self._update_notices, "tested_band", "hints", "projected_data", "footprint")

    def _update_notices(self) -> None:
        projected_data = self.explorer.projected_data
        band = self.explorer.tested_band
        if projected_data and projected_data.spec.source is not self._source:
            self._source = projected_data.spec.source
            self._dismissed_keys = set()
            self._band_advice = ""
        # The previous advice stays until the significance test ends, to avoid shifting the map's layout.
        if band:
            self._band_advice = band.advice or ""
        if not self._band_advice:
            self._dismissed_keys.discard("band")
        self.layout.items = [
            {"key": key, "tone": "advice", "text": text, "actions": list(self._actions[key])}
            for key, text in self._collect_notices().items()
            if key not in self._dismissed_keys
        ]

    def _collect_notices(self) -> dict[str, str]:
        """Return the text of each notice that applies, by key, in display order."""
        explorer = self.explorer
        projected_data = explorer.projected_data
        notices = {}
        if projected_data and projected_data.has_unequal_scales:
            notices["units"] = UNEQUAL_SCALES_WARNING
        if projected_data:
            notices |= get_applied_corrections(projected_data, explorer.tested_band)
        if self._band_advice:
            notices["band"] = self._band_advice
        if explorer.footprint_outline is not None and explorer.footprint:
            excluded_text = format_count(explorer.footprint.excluded_count, "point")
            notices["footprint"] = _FOOTPRINT_TEMPLATE.format(excluded_text)
        elif explorer.hints and explorer.hints.needs_window:
            notices["window"] = TRUNCATED_DATA_WARNING
        return notices

    def _handle_message(self, message: dict[str, Any]) -> None:
        """Run the action that `message` names, or dismiss its notice if it names none."""
        if message["action"]:
            self._actions[message["key"]][message["action"]]()
        elif message["key"] == "footprint":
            self.explorer.shape_controller.resolve_footprint(accept=False)
        else:
            self._dismissed_keys.add(message["key"])
            self._update_notices()
