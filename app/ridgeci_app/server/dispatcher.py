"""Dispatch of a worker's callbacks to the Bokeh session that displays their results."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any, cast

import panel as pn
from panel.io.state import set_curdoc

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.worker import Worker
from ridgeci_app.server.event_loop_queue import EventLoopQueue

_DOCUMENT_LOCK_TIMEOUT_SECONDS = 0.1  # after this, a locked or closed document stops blocking the queue


class ResultDispatcher:
    """Runs the queued callbacks of `worker` in the current session, and closes `worker` when that ends."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._document = cast(Any, pn.state.curdoc)
        # Callbacks stay queued until the page has loaded, because Panel loses earlier changes.
        pn.state.onload(lambda: self._document.add_next_tick_callback(self._start_dispatching))
        self._document.on_session_destroyed(lambda context: worker.close())

    async def _start_dispatching(self) -> None:
        self._worker.on_callback_queued = partial(
            asyncio.get_running_loop().call_soon_threadsafe, self._schedule_callbacks
        )
        self._worker.on_callback_queued()

    def _schedule_callbacks(self) -> None:
        if self._document.session_context is not None:
            self._document.add_next_tick_callback(self._run_callbacks)

    async def _run_callbacks(self) -> None:
        """Run the callbacks. A coroutine runs on the event loop, where Panel sends held changes at once."""
        with set_curdoc(self._document), pn.io.hold(self._document):
            self._worker.run_callbacks()


class QueuedResultDispatcher(ResultDispatcher):
    """A dispatcher that waits in `queue` with `rank`, except while the user waits for a new ridge region."""

    def __init__(self, explorer: Explorer, queue: EventLoopQueue, rank: int) -> None:
        super().__init__(explorer.worker)
        self._explorer = explorer
        self._queue = queue
        self._rank = rank
        self._has_shown_region = False
        self._waiting_task: asyncio.Task[None] | None = None
        self._callbacks_ran = asyncio.Event()
        explorer.param.watch(self._report_urgency, ["pending", "band"])
        self._document.on_session_destroyed(lambda context: queue.set_urgent(rank, False))

    @property
    def _is_urgent(self) -> bool:
        return self._has_shown_region and (self._explorer.pending or self._explorer.band is None)

    def _report_urgency(self, *events: Any) -> None:
        self._has_shown_region |= self._explorer.band is not None
        self._queue.set_urgent(self._rank, self._is_urgent)

    def _schedule_callbacks(self) -> None:
        if self._is_urgent:
            super()._schedule_callbacks()
        elif self._waiting_task is None:
            self._waiting_task = asyncio.create_task(self._schedule_through_queue())

    async def _schedule_through_queue(self) -> None:
        """Wait in the queue without the document's lock, which the session's own sliders need."""
        async with self._queue.acquire(self._rank):
            self._waiting_task = None
            self._callbacks_ran.clear()
            super()._schedule_callbacks()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._callbacks_ran.wait(), _DOCUMENT_LOCK_TIMEOUT_SECONDS)

    async def _run_callbacks(self) -> None:
        self._callbacks_ran.set()
        await super()._run_callbacks()
