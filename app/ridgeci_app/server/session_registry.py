"""The server's sessions: admission limits, resumption after a disconnect, and release of memory."""

import asyncio
import gc
import logging
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from secrets import token_urlsafe
from typing import Any, cast

import panel as pn
import pyarrow as pa

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.history import History
from ridgeci_app.model.limits import ResourceLimits, measure_memory_usage
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.server.event_loop_queue import EventLoopQueue
from ridgeci_app.server.process import call_glibc
from ridgeci_app.server.session import PageSession, get_session_query
from ridgeci_app.widgets.connection import ConnectionMonitor

_logger = logging.getLogger("ridgeci")
_MEMORY_RELEASE_DELAY_SECONDS = 6.0  # a Panel timer references a closed session for 5 seconds
HISTORY_RETENTION_SECONDS = 600
"""How long the history of a disconnected session can be resumed."""


@dataclass
class _SessionRecord:
    """An open session, or the retained history of a closed one."""

    resume_keys: list[str]
    """The session's key and, until it has connected, the key with which it was resumed."""
    explorer: Explorer | None
    """None once the session has closed."""
    retained_history: History | None
    login_id: str = ""
    close_socket: Callable[[], Any] | None = None
    """Set while a websocket is attached."""

    @property
    def history(self) -> History | None:
        """The explorer's history once it has loaded data, and otherwise `retained_history`."""
        if self.explorer and self.explorer.projected_data:
            return self.explorer.store.committed_history
        return self.retained_history


class SessionRegistry:
    """Opens and closes one session per browser tab. It may be used only on the event loop.

    Parameters
    ----------
    datasets : DatasetRegistry
        The data sources and cache that all sessions share.
    limits : ResourceLimits

    Attributes
    ----------
    session_count : int
        The number of open sessions.
    queue : EventLoopQueue
        The queue of the sessions' deferrable tasks.
    """

    def __init__(self, datasets: DatasetRegistry, limits: ResourceLimits) -> None:
        self.datasets = datasets
        self.limits = limits
        self.session_count = 0
        self.queue = EventLoopQueue()
        self._records: dict[str, _SessionRecord] = {}
        """The resumable sessions, by session ID."""
        self._pending_release_count = 0
        self._uncollected_session_count = 0

    def check_capacity(self) -> str | None:
        """Return the reason to reject a new session, or None if there is capacity for one.

        Above the memory limit, this also discards the histories of closed sessions.
        """
        if self.session_count >= self.limits.max_sessions:
            return f"It takes {self.limits.max_sessions:g} open tabs at a time."
        if measure_memory_usage() > self.limits.max_memory_bytes:
            self._records = {
                session_id: record for session_id, record in self._records.items() if record.explorer
            }
            self._schedule_memory_release()
            return "It is short of memory."
        return None

    def open_session(self, logged_in: bool) -> None:
        """Register the current Bokeh session and schedule the construction of its page.

        If the URL's `resume` key matches an earlier session, that session is terminated and this one
        inherits its history.

        Parameters
        ----------
        logged_in : bool
            Whether the page offers to log out.
        """
        self.session_count += 1
        _logger.info("A tab opened (%d open)", self.session_count)
        query = get_session_query()
        session_id = cast(Any, pn.state.curdoc).session_context.id
        resume_key = query.get("resume", [""])[-1]
        share_store = self.datasets.share_store
        user_name = pn.state.user if share_store and share_store.options.has_user_names else None
        explorer = Explorer(self.datasets, user_name=user_name or "")
        record = _SessionRecord([token_urlsafe(24)], explorer, None)
        for previous_id, previous_record in list(self._records.items()):
            if resume_key in previous_record.resume_keys:
                record.resume_keys.append(resume_key)
                record.retained_history = previous_record.history
                record.login_id = previous_record.login_id
                self._terminate_session(previous_id)
        self._records[session_id] = record
        connection = ConnectionMonitor(resume_key=record.resume_keys[0], is_logged_in=logged_in)
        on_close = partial(self._close_session, session_id)
        PageSession(explorer, query, record.retained_history, connection, self.queue, on_close)

    def attach_socket(self, session_id: str, login_id: str, close_socket: Callable[[], Any]) -> None:
        """Record a session's websocket, or close it if the session is unknown or already has one.

        Parameters
        ----------
        session_id : str
        login_id : str
            The login that opened the websocket; empty without authentication.
        close_socket : callable
            Closes the websocket.
        """
        record = self._records.get(session_id)
        if record is None or record.close_socket:
            close_socket()
            return
        record.resume_keys = record.resume_keys[:1]
        record.login_id = login_id
        record.close_socket = close_socket

    def discard_session(self, session_id: str) -> None:
        """Discard the history of the session `session_id`, so that it cannot be resumed."""
        if self._records.pop(session_id, None):
            self._schedule_memory_release()

    def terminate_login_sessions(self, login_id: str) -> None:
        """Terminate every session of the login `login_id`, and discard their histories."""
        for session_id, record in list(self._records.items()):
            if login_id and record.login_id == login_id:
                self._terminate_session(session_id)

    def _terminate_session(self, session_id: str) -> None:
        record = self._records.pop(session_id)
        if record.explorer:
            record.explorer.worker.close()
        if record.close_socket:
            record.close_socket()

    def _close_session(self, session_id: str) -> None:
        """Handle the destruction of a session, and retain its history if it had connected or resumed."""
        loop = asyncio.get_running_loop()
        record = self._records.pop(session_id, None)
        if record and (record.close_socket or record.retained_history):
            self._records[session_id] = _SessionRecord(
                record.resume_keys, None, record.history, record.login_id
            )
            loop.call_later(HISTORY_RETENTION_SECONDS, self.discard_session, session_id, context=Context())
        self.session_count -= 1
        _logger.info("A tab closed (%d open)", self.session_count)
        self._uncollected_session_count += 1
        # Garbage collection takes longer with more open sessions, so it then runs less often.
        if self._uncollected_session_count > 1 + self.session_count / 4:
            self._uncollected_session_count = 0
            loop.call_soon(gc.collect, context=Context())
        self._schedule_memory_release()

    def _schedule_memory_release(self) -> None:
        """Schedule `_release_memory`. Calls made while one is pending coalesce into one more."""
        if not self._pending_release_count:
            # An empty context, because the current one references the session's document.
            asyncio.get_running_loop().call_later(
                _MEMORY_RELEASE_DELAY_SECONDS, self._release_memory, context=Context()
            )
        self._pending_release_count = min(self._pending_release_count + 1, 2)

    def _release_memory(self) -> None:
        """Collect the reference cycles of closed sessions, and trim the allocators."""
        should_repeat = self._pending_release_count > 1
        self._pending_release_count = 0
        if should_repeat:
            self._schedule_memory_release()
        gc.collect()
        pa.default_memory_pool().release_unused()
        call_glibc("malloc_trim", 0)
