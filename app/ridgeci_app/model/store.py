"""The state machine that accepts or rejects changes to a session's state."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from ridgeci_app.model.display_query import VIEWPORT_FIELDS
from ridgeci_app.model.formatting import format_error
from ridgeci_app.model.history import History
from ridgeci_app.model.state import AnalysisState

GESTURE_TIMEOUT_SECONDS = 1.0
"""Continuous changes of one field form a single undo step while they are less than this far apart."""


class Status(Enum):
    """The relation between the requested and the committed state of a `StateStore`.

    ===========  ======================  ==============  ========  ==========================
    Status       propose [1]             undo, redo [1]  commit    reject
    ===========  ======================  ==============  ========  ==========================
    EMPTY        LOADING                 LOADING
    LOADING      LOADING                 LOADING         READY     EMPTY
    READY        VALIDATING              RESTORING                 RESTORING [2]
    VALIDATING   VALIDATING              RESTORING       READY     RESTORING [3]
    RESTORING    VALIDATING              RESTORING       READY     RESTORING [3]
    ===========  ======================  ==============  ========  ==========================

    1. Every request leaves EMPTY. Otherwise a request that keeps the `analysis_inputs` keeps the status,
       except that undo and redo always turn VALIDATING into RESTORING.
    2. The failure came after the commit, so the last complete state is restored. The status stays READY if
       there is none with different `analysis_inputs`.
    3. READY if the rejected state has the `analysis_inputs` of the committed one.
    """

    EMPTY = auto()
    """Nothing has been committed, and nothing is being computed."""
    LOADING = auto()
    """The first state is being computed. There is no state to roll back to."""
    READY = auto()
    """The requested state is the committed state. Its later outputs may still be in progress."""
    VALIDATING = auto()
    """A new state is being computed. A further request replaces it, and adds no undo step."""
    RESTORING = auto()
    """A state from the history is being computed. A further request adds an undo step after it."""

    @property
    def is_pending(self) -> bool:
        """Whether a request is waiting for `commit` or `reject`."""
        return self not in (Status.EMPTY, Status.READY)

    @property
    def is_provisional(self) -> bool:
        """Whether the requested state has never been validated, and so must not enter the undo stack."""
        return self not in (Status.READY, Status.RESTORING)


@dataclass(frozen=True, eq=False)
class ErrorReport:
    """An error `message`, and the `field` beside whose control it is displayed (empty for none)."""

    message: str
    field: str = ""


class _Gesture(NamedTuple):
    """The last continuous change: its field, and its time on the monotonic clock."""

    field: str
    timestamp: float


class StateStore:
    """The only owner of a session's state and history.

    Controllers request states, which the controls display at once. `AnalysisRunner` computes the requested
    state, and calls `commit` when it has a ridge or `reject` when it fails. The URL and the exports use only
    the committed state. `Status` lists the transitions. The store computes nothing and is not thread-safe.

    Parameters
    ----------
    initial_state : AnalysisState
    """

    def __init__(self, initial_state: AnalysisState) -> None:
        self._status = Status.EMPTY
        self._requested = self._committed = History(initial_state)
        self._last_complete: History | None = None
        self._requested_field = ""
        self._gesture: _Gesture | None = None
        self._error: ErrorReport | None = None
        self._listeners: list[Callable[[], object]] = []
        self._settled_callbacks: list[Callable[[AnalysisState], object]] = []

    @property
    def status(self) -> Status:
        """The current status."""
        return self._status

    @property
    def requested_state(self) -> AnalysisState:
        """The state that the controls display. It differs from `committed_state` only while pending."""
        return self._requested.current

    @property
    def committed_state(self) -> AnalysisState:
        """The state that the map displays."""
        return self._committed.current

    @property
    def requested_history(self) -> History:
        """The history that ends with `requested_state`."""
        return self._requested

    @property
    def committed_history(self) -> History:
        """The history that ends with `committed_state`, which another session can resume."""
        return self._committed

    @property
    def error(self) -> ErrorReport | None:
        """The last reported error. `propose`, `undo` and `redo` clear it."""
        return self._error

    def subscribe(self, listener: Callable[[], object]) -> None:
        """Call `listener` after every change. Listeners run in the order of subscription."""
        self._listeners.append(listener)

    def call_when_settled(self, callback: Callable[[AnalysisState], object]) -> None:
        """Call `callback` once with the committed state, as soon as no request is pending."""
        self._settled_callbacks.append(callback)
        self._run_settled_callbacks()

    def start(self) -> None:
        """Request the initial state, if nothing has been requested yet."""
        self._request(self._requested)

    def resume(self, history: History) -> None:
        """Request the current state of another session's `history`. The status must be EMPTY."""
        self._committed = history
        self._request(history)

    def propose(self, state: AnalysisState, field: str = "", *, continuous: bool = False) -> None:
        """Request `state` as one undo step.

        Parameters
        ----------
        state : AnalysisState
        field : str
            The control that caused the request, to which a rejection is attributed.
        continuous : bool
            Whether the request is part of a gesture, such as a slider drag, which forms one undo step.
        """
        now = time.monotonic()
        extends_gesture = (
            continuous
            and self._gesture is not None
            and self._gesture.field == field
            and now - self._gesture.timestamp < GESTURE_TIMEOUT_SECONDS
        )
        if extends_gesture or self._status.is_provisional:
            history = self._requested.replace_state(state)
        else:
            history = self._requested.push_state(state)
        if not self._status.is_provisional and state.analysis_inputs != self.requested_state.analysis_inputs:
            self._status = Status.VALIDATING
        self._requested_field = field
        self._gesture = _Gesture(field, now) if continuous else None
        self._error = None
        self._request(history)

    def update_display(self, changes: dict[str, Any], *, committed_only: bool = False) -> None:
        """Change `DISPLAY_FIELDS` immediately, even while a request is pending.

        Parameters
        ----------
        changes : dict
            New values by field name. Changes to `VIEWPORT_FIELDS` alone add no undo step.
        committed_only : bool
            Whether to leave a pending state unchanged, because it has different coordinates.
        """
        state = replace(self.requested_state, **changes)
        if self._status.is_pending:
            self._committed = self._committed.replace_state(replace(self.committed_state, **changes))
        if self._status.is_pending and committed_only:
            self._notify()
        elif changes.keys() <= set(VIEWPORT_FIELDS) or self._status.is_provisional:
            self._request(self._requested.replace_state(state))
        else:
            self._gesture = None
            self._request(self._requested.push_state(state))

    def undo(self) -> None:
        """Request the previous state, if there is one."""
        if self._requested.undo_stack:
            self._navigate(self._requested.undo())

    def redo(self) -> None:
        """Request the most recently undone state, if there is one."""
        if self._requested.redo_stack:
            self._navigate(self._requested.redo())

    def commit(self, state: AnalysisState) -> None:
        """Accept the pending request as `state`: the requested state, possibly with an adjusted view."""
        self._status = Status.READY
        self._request(self._requested.replace_state(state))

    def commit_superseded(self, history: History) -> None:
        """Commit the `history` of an earlier request, such as a value during a drag. The status stays."""
        self._committed = history.replace_state(history.current.with_viewport(self.committed_state))
        self._notify()

    def mark_complete(self) -> None:
        """Record that the committed state has been computed in full, and so is safe to roll back to."""
        self._last_complete = self._committed

    def reject(self) -> str:
        """Roll back after the computation of the requested state has failed.

        Returns
        -------
        str
            The `field` of the rejected request.
        """
        field = self._requested_field
        self._requested_field = ""
        self._gesture = None
        committed_state = self.committed_state
        if self._status in (Status.EMPTY, Status.LOADING):
            self._status = Status.EMPTY
            self._committed = self._requested
            self._notify()
        elif self._status.is_pending:
            is_unchanged = self.requested_state.analysis_inputs == committed_state.analysis_inputs
            self._status = Status.READY if is_unchanged else Status.RESTORING
            self._request(self._committed)
        elif self._last_complete:
            state = self._last_complete.current
            if state.analysis_inputs != committed_state.analysis_inputs:
                if state.data == committed_state.data:
                    state = state.with_viewport(committed_state)
                self._status = Status.RESTORING
                self._request(self._last_complete.replace_state(state))
        return field

    def report_error(self, error: ValueError | str, field: str = "") -> None:
        """Display an error without changing the state.

        Parameters
        ----------
        error : ValueError or str
        field : str
            The control beside which to display it. By default it is displayed over the map.
        """
        self._error = ErrorReport(error if isinstance(error, str) else format_error(error), field)
        self._notify()

    def clear_error(self) -> None:
        """Dismiss the displayed error."""
        self._error = None
        self._notify()

    def _navigate(self, history: History) -> None:
        """Request `history`, which is the result of an undo or a redo."""
        has_new_inputs = history.current.analysis_inputs != self.committed_state.analysis_inputs
        if self._status is Status.VALIDATING or (self._status is Status.READY and has_new_inputs):
            self._status = Status.RESTORING
        self._requested_field = ""
        self._gesture = None
        self._error = None
        self._request(history)

    def _request(self, history: History) -> None:
        """Make `history` the requested one. If the status is READY, it is also committed."""
        self._requested = history
        if self._status is Status.EMPTY:
            self._status = Status.LOADING
        elif self._status is Status.READY:
            self._committed = history
        self._notify()

    def _notify(self) -> None:
        for listener in self._listeners:
            listener()
        self._run_settled_callbacks()

    def _run_settled_callbacks(self) -> None:
        while self._settled_callbacks and not self._status.is_pending:
            self._settled_callbacks.pop(0)(self.committed_state)
