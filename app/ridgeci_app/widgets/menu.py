"""A menu whose items download files in chunks."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import param

from ridgeci_app.widgets.base import TEMPLATE_ONLY, TemplateWidget
from ridgeci_app.widgets.transfer import ChunkSizer


class _PendingDownload(NamedTuple):
    """A file that the browser has not yet acknowledged."""

    filename: str
    unsent_content: memoryview
    note: str
    to_clipboard: bool
    chunk_sizer: ChunkSizer


class DownloadMenu(TemplateWidget):
    """A menu of downloads. A selected item is pending until the browser has received its whole response.

    Parameters
    ----------
    on_select : callable
        Called with the key of the selected item. It must lead to a call of `send_response` with that key.
    **params
        Values of the widget's parameters.
    """

    label = param.String(**TEMPLATE_ONLY)
    items = param.List(
        doc="Dicts with a `key`, a `label`, a `detail` and, for a separator above, `divided`.",
        **TEMPLATE_ONLY,
    )
    pending_keys = param.Parameter(frozenset(), **TEMPLATE_ONLY)
    status = param.String(**TEMPLATE_ONLY)
    SCRIPTS = ("template.js", "menu.js")
    CSS = (*TemplateWidget.CSS, "menu.css")

    def __init__(self, on_select: Callable[[str], None], **params: Any) -> None:
        super().__init__(self._dispatch_message, **params)
        self._on_select = on_select
        self._downloads: dict[str, _PendingDownload] = {}

    def send_response(
        self, key: str, filename: str = "", content: bytes = b"", note: str = "", to_clipboard: bool = False
    ) -> None:
        """Respond to the selection of the item `key`.

        Parameters
        ----------
        key : str
            The key that `on_select` received.
        filename : str, optional
            The name of the saved file. If it is empty, nothing is sent and only `note` is shown.
        content : bytes, optional
            The file's content.
        note : str, optional
            The status text to show on completion.
        to_clipboard : bool, default False
            Whether to copy `content` as text. The file is saved instead if the browser denies access.
        """
        if filename:
            self._downloads[key] = _PendingDownload(
                filename, memoryview(content), note, to_clipboard, ChunkSizer()
            )
            self._send_chunk(key)
        else:
            self.param.update(pending_keys=self.pending_keys - {key}, status=note)

    def _dispatch_message(self, message: Any) -> None:
        """Handle a message from menu.js, which has one of the keys "select", "next", "done" and "closed"."""
        if "select" in message and message["select"] not in self.pending_keys:
            self.param.update(pending_keys=self.pending_keys | {message["select"]}, status="")
            self._on_select(message["select"])
        elif message.get("next") in self._downloads and self._downloads[message["next"]].unsent_content:
            self._send_chunk(message["next"])
        elif message.get("done") in self._downloads:
            self._finish_download(message["done"], was_copied=message["copied"])
        elif "closed" in message:
            self.status = ""

    def _finish_download(self, key: str, *, was_copied: bool) -> None:
        download = self._downloads.pop(key)
        if was_copied:
            outcome = "Copied."
        elif download.to_clipboard:
            outcome = f"The browser would not copy it, so it was saved as {download.filename}."
        else:
            outcome = ""
        self.send_response(key, note=f"{outcome} {download.note}".strip())

    def _send_chunk(self, key: str) -> None:
        download = self._downloads[key]
        content = download.unsent_content
        chunk_bytes = download.chunk_sizer.start_chunk()
        self._downloads[key] = download._replace(unsent_content=content[chunk_bytes:])
        remaining_bytes = len(content) - chunk_bytes
        if remaining_bytes > 0:
            self.status = f"Receiving {download.filename}: {math.ceil(remaining_bytes / 2**20)} MB to go."
        self.send_message(
            {
                "key": key,
                "filename": download.filename,
                "toClipboard": download.to_clipboard,
                "chunk": bytes(content[:chunk_bytes]) or None,
                "remainingBytes": remaining_bytes,
            }
        )
