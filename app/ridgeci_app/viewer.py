"""`RidgeViewer`, which embeds the explorer in another Panel app."""

from typing import Any

import panel as pn
import param
from panel.viewable import Viewer

from ridgeci_app import widgets
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.in_memory_source import create_in_memory_source
from ridgeci_app.model.navigation import NavigationState
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.server.dispatcher import ResultDispatcher
from ridgeci_app.views.explore_tab import ExploreTab
from ridgeci_app.views.export_menu import ExportMenu
from ridgeci_app.widgets import theme
from ridgeci_app.widgets.controls import BokehPatchLoader
from ridgeci_app.widgets.layout import create_box

_CACHE_BYTES = 1e9  # per viewer: viewers share no cache

widgets.import_all_widgets()


class RidgeViewer(Viewer):
    """The Explore tab and its export menu as a Panel component.

    Create one per session, in the script or function that Panel runs for the session.

    Parameters
    ----------
    points : array-like of shape (n, d) or DataFrame, optional
        The data, which are copied. By default the viewer offers the examples.
    title : str
        The name of `points` in the data set menu.
    height : int
        The height in pixels.
    dark : bool or reference, optional
        Whether the theme is dark. The default follows `pn.config.theme`.
    **options
        The arguments of `explore`: `columns`, `geometry`, `weights`, `groups`, `window` and any setting.
        Without `points`, only settings are accepted.

    Attributes
    ----------
    explorer : Explorer
        The model, which has the settings as parameters.
    """

    result: Any = param.Parameter(
        None, constant=True, doc="The displayed `Result`, or None until all its replicates are drawn."
    )
    dark = param.Boolean(False, allow_refs=True, doc="Whether the theme is dark.")

    def __init__(
        self, points: Any = None, *, title: str = "Data", height: int = 720, dark: Any = None, **options: Any
    ) -> None:
        super().__init__(dark=pn.config.theme == "dark" if dark is None else dark)
        self.explorer = explorer = Explorer(DatasetRegistry(cache_bytes=_CACHE_BYTES))
        if points is None:
            explorer.data_controller.open_state(
                AnalysisState.from_source(explorer.registry.default_source).with_changes(**options)
            )
        else:
            self.load(points, title=title, **options)
        self._layout = create_box(
            "page embedded",
            create_box("header last row", BokehPatchLoader(), ExportMenu(explorer)),
            ExploreTab(explorer, NavigationState(), explorer.data_controller.open_file, accepts_drops=False),
            stylesheets=[theme.THEME_STYLESHEET],
            styles={"--height": f"{int(height)}px"},
        )
        self._update_theme()
        explorer.param.watch(self._update_result, ["band", "state"])
        document = pn.state.curdoc
        has_session = document and document.session_context
        self._dispatcher = ResultDispatcher(explorer.worker) if has_session else None

    def load(self, points: Any, *, title: str = "Data", **options: Any) -> None:
        """Replace the data, and their entry in the data set menu, with `points`.

        Parameters
        ----------
        points, title, **options
            As for the constructor. Omitted settings revert to their defaults.

        Raises
        ------
        ValueError
            If `points` or `options` are invalid. The viewer is then unchanged.
        """
        source = create_in_memory_source("data", title, points, **options)
        registry = self.explorer.registry
        registry.load_dataset(source.initial_spec)
        registry.sources = {source.key: source}
        registry.default_source = source
        with pn.io.hold():
            self.explorer.data_controller.open_state(AnalysisState.from_source(source))

    def __panel__(self) -> Any:
        if self._dispatcher is None:
            raise RuntimeError(
                "RidgeViewer was created outside a server session. Create one per session, in a script run "
                "by `panel serve` or in a function passed to `pn.serve`. In a notebook, use "
                "`ridgeci_app.explore`."
            )
        return self._layout

    @param.depends("dark", watch=True)
    def _update_theme(self) -> None:
        self.explorer.dark = self.dark
        self._layout.css_classes = ["box", "page", "embedded", "dark" if self.dark else "light"]

    def _update_result(self, *events: Any) -> None:
        """Set `result` if the band matches the committed state, which excludes drafts."""
        band = self.explorer.band
        state = self.explorer.state
        result = band.result if band and band.spec == (state.data, state.settings) else None
        if result is not self.result:
            with param.edit_constant(self):
                self.result = result
