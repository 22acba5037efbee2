"""The actions that open the analysis described by a URL, at once or when its file is uploaded."""

from collections.abc import Callable, Iterator
from functools import partial

import param

from ridgeci_app.model.controllers.data import DataController
from ridgeci_app.model.history import History
from ridgeci_app.model.navigation import Query
from ridgeci_app.model.pending_links import PendingLink, find_pending_links, requires_upload
from ridgeci_app.model.query_format import QUERY_KEYS
from ridgeci_app.model.query_parser import ParsedQuery, QueryParser
from ridgeci_app.model.sources import DataSource, FileContents
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.model.store import StateStore
from ridgeci_app.model.worker import Worker


class QueryController(param.Parameterized):
    """Parses a query in `worker`, and requests the state that it describes."""

    pending_links: param.Parameter[tuple[PendingLink, ...]] = param.Parameter(
        (), doc="The links that wait for their files. Each stays until it is applied or discarded."
    )

    def __init__(self, store: StateStore, worker: Worker, data: DataController, parser: QueryParser) -> None:
        super().__init__()
        self._store = store
        self._worker = worker
        self._data = data
        self._parser = parser

    def load_pending_links(self, query: Query, resumed_history: History | None = None) -> None:
        """Set `pending_links` to those in `query`, except for one that describes `resumed_history`."""
        links = find_pending_links(query)
        if resumed_history and requires_upload(query):
            links = links[1:] if links[0].matches_source(resumed_history.current.data.source) else links
        self.pending_links = links

    def apply_query(self, query: Query) -> None:
        """Open the state that `query` describes. Invalid values are reported, and the rest are applied.

        No value is applied if `query` requires an upload: see `load_pending_links`.
        """
        self._submit_query({} if requires_upload(query) else query, self._store.requested_state.data.source)

    def open_file(self, name: str, contents: FileContents) -> None:
        """Open the uploaded file `name`, with the pending link that matches it if there is one."""

        def open_source(source: DataSource) -> None:
            if link := next((link for link in self.pending_links if link.matches_source(source)), None):
                self.apply_link(link, source)
            else:
                self._data.open_source(source, "file")

        self._data.open_file(name, contents, open_source)

    def apply_link(self, link: PendingLink, source: DataSource) -> None:
        """Apply `link` to `source`. It stays pending until `source` is on the map."""

        def discard_if_applied(state: AnalysisState) -> None:
            if state.data.source is source:
                self.discard_link(link)

        query = {key: values for key, values in link.query.items() if key != "data"}
        self._submit_query(query, source, partial(self._store.call_when_settled, discard_if_applied))

    def discard_link(self, link: PendingLink) -> None:
        """Remove `link` from `pending_links`."""
        self.pending_links = tuple(entry for entry in self.pending_links if entry is not link)

    def _submit_query(
        self, query: Query, source: DataSource, on_request: Callable[[], None] = lambda: None
    ) -> None:
        def parse_query() -> Iterator[ParsedQuery]:
            yield self._parser.parse_query({key: query[key] for key in QUERY_KEYS if query.get(key)}, source)

        def open_state(parsed: ParsedQuery) -> None:
            self._data.open_state(parsed.state)
            if parsed.errors:
                self._store.report_error("\n".join(parsed.errors))
            on_request()

        self._worker.submit_job("query", parse_query(), open_state, self._store.report_error)
