"""Synchronization of the URL, which is read once and then generated from the page's state."""

from typing import Any
from urllib.parse import parse_qs

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.history import History
from ridgeci_app.model.navigation import NavigationState, Query
from ridgeci_app.model.pending_links import PENDING_KEY
from ridgeci_app.model.query_format import (
    FILE_KEYS,
    QUERY_KEYS,
    encode_query,
    list_omitted_parts,
    to_query,
)
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.controls import ShareLinkButton


class UrlSyncView(ExplorerView):
    """Keeps the browser's URL in sync with the page. Its layout is the button that copies the URL.

    Back and Forward change the navigation state, and never the analysis.

    Parameters
    ----------
    explorer : Explorer
    query : Query
        The parsed query of the initial URL.
    resumed_history : History, optional
        A history to resume instead of the analysis in `query`.

    Attributes
    ----------
    navigation : NavigationState
    """

    def __init__(self, explorer: Explorer, query: Query, resumed_history: History | None = None) -> None:
        super().__init__(explorer)
        self.navigation = NavigationState.from_query(query)
        explorer.dark = query.get("theme") == ["dark"]
        self._initial_query = {key: query[key] for key in (*QUERY_KEYS, *FILE_KEYS) if key in query}
        self._is_analysis_started = resumed_history is not None
        self._is_restoring_navigation = False
        explorer.query_controller.load_pending_links(query, resumed_history)
        self.layout = ShareLinkButton(self._restore_navigation, sizing_mode=None)
        if resumed_history:
            explorer.store.resume(resumed_history)

    def start_analysis(self, state: AnalysisState | None = None) -> None:
        """Open `state`, or else apply the initial query unless an analysis has already started.

        The explorer computes nothing until a tab calls this.
        """
        if state:
            self.explorer.data_controller.open_state(state)
        elif not self._is_analysis_started:
            self.explorer.query_controller.apply_query(self._initial_query)
        self._is_analysis_started = True

    def start_syncing(self) -> None:
        """Update the URL now, and whenever the analysis, theme or navigation state changes."""
        self.watch_parameters(self._update_url, "state", "projected_data", "dark")
        navigation_names = [name for name in self.navigation.param if name != "name"]
        self.watch_parameters(self._update_url, *navigation_names, owner=self.navigation)
        self.watch_parameters(self._update_url, "pending_links", owner=self.explorer.query_controller)

    def _restore_navigation(self, history_entry: Any) -> None:
        """Handle Back or Forward to `history_entry`, an encoded `NavigationState.history_query`."""
        target = NavigationState.from_query(parse_qs(str(history_entry)))
        lesson_params = {"lesson": target.lesson, "step": target.step} if target.tab == "learn" else {}
        self._is_restoring_navigation = True
        try:
            self.navigation.param.update(tab=target.tab, **lesson_params)
        finally:
            self._is_restoring_navigation = False

    def _get_analysis_queries(self) -> tuple[Query, Query]:
        """Return the query of the analysis, and the query of the other pending links.

        The default map is only a placeholder for the first pending link, so that link stays in the URL.
        """
        explorer = self.explorer
        links = explorer.query_controller.pending_links
        has_data = explorer.projected_data is not None
        if has_data:
            is_placeholder = explorer.state == AnalysisState.from_source(explorer.registry.default_source)
        else:
            is_placeholder = any(link.query == self._initial_query for link in links[:1])
        if links and is_placeholder:
            query = links[0].query
            links = links[1:]
        else:
            query = to_query(explorer.state) if has_data else self._initial_query
        return query, {PENDING_KEY: [link.query_string for link in links]}

    def _update_url(self) -> None:
        explorer = self.explorer
        navigation = self.navigation
        link = self.layout
        has_data = explorer.projected_data is not None
        is_learn_tab = navigation.tab == "learn"
        analysis_query, pending_query = self._get_analysis_queries()
        shared_analysis_query = {} if is_learn_tab else analysis_query
        display_query = dict(navigation.layout_query)
        if explorer.dark:
            display_query["theme"] = ["dark"]
        history_entry = encode_query(navigation.history_query)
        adds_history_entry = history_entry != link.history_state and not self._is_restoring_navigation
        copied_message = "Copied"
        if has_data and not is_learn_tab and (omitted_parts := list_omitted_parts(explorer.state)):
            copied_message = f"Copied, but it does not hold your {' or '.join(omitted_parts)}"
        link.param.update(
            query=encode_query(
                {**navigation.history_query, **analysis_query, **display_query, **pending_query}
            ),
            shared_query=encode_query({**navigation.history_query, **shared_analysis_query, **display_query}),
            history_state=history_entry,
            navigation_count=link.navigation_count + 1 if adds_history_entry else link.navigation_count,
            copied_text=copied_message,
        )
