"""The Explore tab: the control panel, the map with its claim, and the side panel."""

from collections.abc import Callable
from typing import Any

import param

from ridgeci_app.model.display_query import restore_side_tab
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.navigation import SIDE_TAB_TITLES, NavigationState
from ridgeci_app.model.sources import DataSource, FileContents
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.catalogue import CatalogueView
from ridgeci_app.views.controls import ControlPanel
from ridgeci_app.views.data_panel import DataPanel
from ridgeci_app.views.diagnostics import DiagnosticsView
from ridgeci_app.views.map_view import MapView
from ridgeci_app.views.messages import AdviceView, AlertView, ClaimView
from ridgeci_app.views.method_panel import MethodPanel
from ridgeci_app.views.pending_links import PendingLinksView
from ridgeci_app.views.side_plots import SidePlots
from ridgeci_app.widgets.controls import ButtonGroup
from ridgeci_app.widgets.layout import LazyTabs, create_box

_SIDE_PANEL_ICON = "M3 4h14v12H3zM12.5 4v12"


class ExploreTab(ExplorerView):
    """The main tab of the page.

    Parameters
    ----------
    explorer : Explorer
    navigation : NavigationState
        Holds the state of the side panel.
    open_file : callable
        Called with the name and contents of an uploaded file.
    accepts_drops : bool
        Whether a file dropped anywhere on the page is uploaded.

    Attributes
    ----------
    map_view : MapView
    side_tabs : LazyTabs
    """

    def __init__(
        self,
        explorer: Explorer,
        navigation: NavigationState,
        open_file: Callable[[str, FileContents], None],
        accepts_drops: bool = True,
    ) -> None:
        super().__init__(explorer)
        self._navigation = navigation
        self._source: DataSource | None = None
        self.map_view = map_view = MapView(explorer)
        map_view.layout.insert(1, AdviceView(explorer, map_view))
        tab_builders: dict[str, Callable[[], Any]] = {
            "plots": lambda: SidePlots(explorer, map_view),
            "catalogue": lambda: CatalogueView(explorer, map_view),
            "data": lambda: DataPanel(explorer, map_view),
            "method": lambda: MethodPanel(explorer),
            "diagnostics": lambda: DiagnosticsView(explorer, map_view),
        }
        self.side_tabs = LazyTabs(
            navigation.param.side_tab, SIDE_TAB_TITLES, tab_builders, variant="tabs snug", label="Details"
        )
        map_view.overlay_container.append(AlertView(explorer, self._get_visible_error_fields))
        self._side_panel = create_box(
            "card side",
            create_box("bar", self.side_tabs.bar),
            self.side_tabs.body,
            sizing_mode="stretch_both",
        )
        self._collapse_button = ButtonGroup(
            lambda key: navigation.param.update(side_collapsed=not navigation.side_collapsed),
            variant="icons aside",
            sizing_mode=None,
        )
        claim_row = ClaimView(explorer).layout
        claim_row.append(self._collapse_button)
        map_panel = create_box("card fill", claim_row, PendingLinksView(explorer), map_view)
        control_panel = ControlPanel(explorer, open_file, accepts_drops)
        self.layout = create_box("explore row fill", control_panel, map_panel, self._side_panel)
        self.watch_parameters(self._update_side_visibility, "side_collapsed", owner=navigation)
        self.watch_parameters(self._handle_side_tab_change, "side_tab", owner=navigation)
        self.watch_parameters(self._open_initial_side_tab, "viewport_changed", owner=map_view)
        self.watch_parameters(self._update_layout_classes, "projected_data")
        # A new file's columns are inferred or need a prompt, so the user should see them.
        explorer.param.watch(self._handle_uploads_change, "uploads")
        self.watch_parameters(self._restore_side_tab, "state")
        self.watch_parameters(self._handle_prompt_change, "prompt")

    def _get_visible_error_fields(self) -> tuple[str, ...]:
        """Return the fields whose errors a visible control displays."""
        navigation = self._navigation
        if navigation.side_collapsed or navigation.presenting:
            return ControlPanel.ERROR_FIELDS
        side_view = self.side_tabs.built_tabs.get(navigation.side_tab)
        return ControlPanel.ERROR_FIELDS + (side_view.ERROR_FIELDS if side_view else ())

    def _handle_side_tab_change(self) -> None:
        """Widen the side panel for the catalogue's table, and request the open tab's outputs."""
        side_tab = self._navigation.side_tab
        css_classes = ["box", "card", "side"]
        if side_tab == "catalogue":
            css_classes.append("wide")
        self._side_panel.css_classes = css_classes
        self.explorer.param.update(
            catalogue_open=side_tab == "catalogue", diagnostics_open=side_tab == "diagnostics"
        )

    def _update_side_visibility(self) -> None:
        is_visible = not self._navigation.side_collapsed
        self._side_panel.visible = is_visible
        self._collapse_button.items = [
            {"key": "", "label": "Side panel", "icon": _SIDE_PANEL_ICON, "pressed": is_visible}
        ]

    def _update_layout_classes(self) -> None:
        """Mark 3-D data, whose volume view and slice are stacked vertically on a narrow screen."""
        css_classes = ["box", "explore", "row", "fill"]
        if self.explorer.projected_data and self.explorer.projected_data.box:
            css_classes.append("solid")
        self.layout.css_classes = css_classes

    def _open_initial_side_tab(self) -> None:
        """Build the side tab once the browser has laid out the map."""
        if self.map_view.plot.frame_size and not self.side_tabs.body.objects:
            self.explorer.worker.post_callback(self.side_tabs.show_active_tab)

    def _handle_uploads_change(self, event: param.parameterized.Event) -> None:
        if any(not source.saved for source in set(event.new) - set(event.old)):
            self._open_data_tab()

    def _restore_side_tab(self) -> None:
        """When an analysis opens as it was saved, open the side tab whose layers were on its map."""
        state = self.explorer.state
        source = state.data.source
        if source is self._source:
            return
        self._source = source
        side_tab = source.saved and restore_side_tab(source.saved)
        if side_tab and state == AnalysisState.from_source(source):
            self._navigation.side_tab = side_tab

    def _handle_prompt_change(self) -> None:
        if self.explorer.prompt:
            self._open_data_tab()

    def _open_data_tab(self) -> None:
        self._navigation.param.update(side_tab="data", side_collapsed=False)
        self.side_tabs.show_active_tab()
