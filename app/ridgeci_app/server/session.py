"""Configuration of one Bokeh session's document, and construction of its page."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, cast

import panel as pn
from panel.io.state import set_curdoc

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.history import History
from ridgeci_app.model.navigation import Query
from ridgeci_app.page import Page
from ridgeci_app.resources import read_web_asset
from ridgeci_app.server.dispatcher import QueuedResultDispatcher
from ridgeci_app.server.event_loop_queue import EventLoopQueue
from ridgeci_app.widgets import theme
from ridgeci_app.widgets.connection import ConnectionMonitor

_FIRST_BAND_TIMEOUT_SECONDS = 0.15
_BUILD_TIMEOUT_SECONDS = 0.25  # after this, a page that is being built stops blocking the queue
_page_executor = ThreadPoolExecutor(1, "pages")
"""Separate from the event loop's executor, where callbacks would queue behind a burst of new sessions."""


def get_session_query() -> Query:
    """Return the parsed query of the URL that opened the current session."""
    arguments = pn.state.session_args
    return {key: [value.decode(errors="replace") for value in arguments[key]] for key in arguments}


class PageSession:
    """Attaches a `Page` to the current Bokeh document.

    The HTML is sent immediately, and the page is built while the browser loads its scripts.

    Parameters
    ----------
    explorer, query, resumed_history
        The arguments of `Page`.
    connection : ConnectionMonitor
        The connection monitor, which is appended to the page's header.
    queue : EventLoopQueue
        The queue that all sessions share.
    on_close : callable
        Called when Bokeh destroys the session.
    """

    def __init__(
        self,
        explorer: Explorer,
        query: Query,
        resumed_history: History | None,
        connection: ConnectionMonitor,
        queue: EventLoopQueue,
        on_close: Callable[[], None],
    ) -> None:
        self._explorer = explorer
        self._query = query
        self._resumed_history = resumed_history
        self._connection = connection
        self._queue = queue
        self._rank = queue.allocate_rank()
        self._loop = asyncio.get_running_loop()
        self._document = cast(Any, pn.state.curdoc)
        self._document.title = "ridgeci"
        # `connection` handles disconnects instead of Bokeh.
        self._document.config.update(
            reconnect_session=False, notify_connection_status=False, notifications=None
        )
        self._document.template = read_web_asset("page.html")
        surface_color = theme.get_surface_color(dark=query.get("theme") == ["dark"])
        self._document.template_variables.update(
            icon=read_web_asset("icon.svg"), patches=read_web_asset("patches.js"), surface=surface_color
        )
        self._document.add_next_tick_callback(self._build_page)
        self._dispatcher = QueuedResultDispatcher(explorer, queue, self._rank)
        self._document.on_session_destroyed(lambda context: on_close())

    async def _build_page(self) -> None:
        """Build the page in a thread, so that only this session, whose document is locked, is blocked."""
        create_page = partial(Page, self._explorer, self._query, self._resumed_history)
        async with self._queue.acquire(self._rank):
            page_future = self._loop.run_in_executor(_page_executor, copy_context().run, create_page)
            await asyncio.wait([page_future], timeout=_BUILD_TIMEOUT_SECONDS)
        page = await page_future
        page.header_actions.append(self._connection)
        worker = self._explorer.worker
        callback_queued = asyncio.Event()
        worker.on_callback_queued = lambda: self._loop.call_soon_threadsafe(callback_queued.set)
        with suppress(TimeoutError):  # a cached band arrives in time for the first render
            async with asyncio.timeout(_FIRST_BAND_TIMEOUT_SECONDS):
                worker.run_callbacks()
                while page.navigation.tab == "explore" and not self._explorer.band:
                    await callback_queued.wait()
                    callback_queued.clear()
                    worker.run_callbacks()
        async with self._queue.acquire(self._rank):
            with set_curdoc(self._document), pn.io.hold(self._document):
                page.layout.server_doc(self._document, location=False)
