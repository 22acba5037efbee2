"""The page of one session: its header and tabs."""

from typing import Any
from urllib.parse import quote

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.history import History
from ridgeci_app.model.navigation import TAB_TITLES, Query
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.resources import read_web_asset
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.export_menu import ExportMenu
from ridgeci_app.views.share_menu import ShareMenu
from ridgeci_app.views.url_sync import UrlSyncView
from ridgeci_app.widgets import theme
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import LazyTabs, create_box

_DARK_THEME_ICON = "M16.5 12.2A7 7 0 0 1 7.8 3.5a7 7 0 1 0 8.7 8.7z"
_PRESENTER_ICON = "M2.5 3.5h15M4 3.5v9.5h12V3.5M10 13v2l-3 2.5M10 15l3 2.5"


class Page(ExplorerView):
    """The root view. Each tab's modules are imported when the tab is first opened.

    Parameters
    ----------
    explorer : Explorer
    query : Query
        The parsed query of the URL that opened the page.
    resumed_history : History, optional
        The history of a disconnected session. It takes precedence over the analysis in `query`.

    Attributes
    ----------
    url_sync : UrlSyncView
    navigation : NavigationState
    tabs : LazyTabs
    header_actions : panel.Row
        The buttons at the end of the header.
    """

    def __init__(self, explorer: Explorer, query: Query, resumed_history: History | None = None) -> None:
        super().__init__(explorer)
        self.url_sync = UrlSyncView(explorer, query, resumed_history)
        self.navigation = navigation = self.url_sync.navigation
        tab_builders = {
            "explore": self._build_explore_tab,
            "lab": self._build_lab_tab,
            "learn": self._build_learn_tab,
        }
        self.tabs = LazyTabs(navigation.param.tab, TAB_TITLES, tab_builders, sizing_mode=None)
        self._display_buttons = ButtonGroup(
            self._toggle_display_option, variant="icons", label="Display", sizing_mode=None
        )
        self._explore_menus = [ExportMenu(explorer).layout]
        if share_store := explorer.registry.share_store:
            self._explore_menus.append(ShareMenu(explorer, share_store.options.audience).layout)
        brand = TextBlock(lead="ridgeci", text="Filaments, and how sure you can be of them", variant="brand")
        brand.styles = {"--logo": f'url("data:image/svg+xml,{quote(read_web_asset("icon.svg"))}")'}
        self.header_actions = create_box(
            "end last row", *self._explore_menus, self.url_sync, self._display_buttons
        )
        header = create_box("header row", create_box("end row", brand), self.tabs.bar, self.header_actions)
        self.layout = create_box("page fill", header, self.tabs.body, stylesheets=[theme.THEME_STYLESHEET])
        self.tabs.show_active_tab()
        self.url_sync.start_syncing()
        self.watch_parameters(self._update_theme, "dark")
        self.watch_parameters(self._update_theme, "presenting", owner=navigation)
        self.watch_parameters(self._update_menu_visibility, "tab", owner=navigation)

    def _build_explore_tab(self) -> Any:
        from ridgeci_app.views.explore_tab import ExploreTab

        self.url_sync.start_analysis()
        return ExploreTab(self.explorer, self.navigation, self.explorer.query_controller.open_file)

    def _build_lab_tab(self) -> Any:
        from ridgeci_app.lab.tab import LabTab

        self.url_sync.start_analysis()
        return LabTab(self.explorer, self.navigation)

    def _build_learn_tab(self) -> Any:
        from ridgeci_app.learn.tab import LearnTab

        return LearnTab(self.explorer, self.navigation, self._open_in_explore_tab)

    def _open_in_explore_tab(self, state: AnalysisState) -> None:
        """Switch to the Explore tab with a lesson's `state`."""
        self.url_sync.start_analysis(state)
        self.navigation.tab = "explore"

    def _toggle_display_option(self, name: str) -> None:
        owner = self.explorer if name == "dark" else self.navigation
        setattr(owner, name, not getattr(owner, name))

    def _update_menu_visibility(self) -> None:
        for menu in self._explore_menus:
            menu.visible = self.navigation.tab == "explore"

    def _update_theme(self) -> None:
        dark = self.explorer.dark
        presenting = self.navigation.presenting
        self.explorer.presenting = presenting
        css_classes = ["box", "page", "fill", "dark" if dark else "light"]
        if presenting:
            css_classes.append("presenting")
        self.layout.css_classes = css_classes
        self._display_buttons.items = [
            {"key": "presenting", "label": "Presenter mode", "icon": _PRESENTER_ICON, "pressed": presenting},
            {"key": "dark", "label": "Dark theme", "icon": _DARK_THEME_ICON, "pressed": dark},
        ]
