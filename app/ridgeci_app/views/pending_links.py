"""Notices about the links that wait for their files."""

from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.pending_links import PendingLink
from ridgeci_app.model.sources import DataSource
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.controls import NoticeList


class PendingLinksView(ExplorerView):
    """Names the file of each pending link. If another upload is open, it offers to apply the link to that."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self.layout = NoticeList(self._handle_message)
        self.watch_parameters(self._update_notices, "state")
        self.watch_parameters(self._update_notices, "pending_links", owner=explorer.query_controller)

    def _update_notices(self) -> None:
        source = self.explorer.state.data.source
        self.layout.items = [
            {
                "key": link.query_string,
                "tone": "advice",
                "text": _describe_link(link, source),
                "actions": ["Apply its settings to this file"] if source.digest else [],
            }
            for link in self.explorer.query_controller.pending_links
        ]

    def _handle_message(self, message: dict[str, Any]) -> None:
        controller = self.explorer.query_controller
        source = self.explorer.state.data.source
        for link in controller.pending_links:
            if link.query_string != message["key"]:
                continue
            if not message["action"]:
                controller.discard_link(link)
            elif source.digest:
                controller.apply_link(link, source)


def _describe_link(link: PendingLink, source: DataSource) -> str:
    """Return the notice for `link`, while `source` is on the map."""
    file_text = f"“{link.file_name}”" if link.file_name else "an uploaded file"
    if not source.digest or link.matches_source(source):
        return (
            f"This link is waiting for {file_text}: it holds settings, but no data. "
            "Open that file, or drop it here. Until then, the map shows other data."
        )
    if not link.digest:
        return "This link does not say which file it was made for, so its settings were not applied."
    if link.file_name == source.title:
        return f"This link was made for another version of {file_text}, so its settings were not applied."
    return f"This link is still waiting for {file_text}. Its settings were not applied to “{source.title}”."
