"""The undo history of a session."""

from dataclasses import dataclass, replace

from ridgeci_app.model.sources import UPLOAD_KEY, DataSource
from ridgeci_app.model.state import AnalysisState

MAX_UNDO_STEPS = 100
MAX_UPLOADS = 3


@dataclass(frozen=True)
class History:
    """The current state and its undo and redo stacks. It is immutable, so a rollback is an assignment.

    Attributes
    ----------
    current : AnalysisState
    undo_stack, redo_stack : tuple of AnalysisState
        The top of each stack is its last element.
    inactive_states : tuple of AnalysisState
        The last state of each source other than the current one, most recent first.
    """

    current: AnalysisState
    undo_stack: tuple[AnalysisState, ...] = ()
    redo_stack: tuple[AnalysisState, ...] = ()
    inactive_states: tuple[AnalysisState, ...] = ()

    @property
    def uploads(self) -> tuple[DataSource, ...]:
        """The uploaded sources that the history references, most recently used first."""
        sources = (state.data.source for state in (self.current, *self.inactive_states))
        return tuple(source for source in sources if source.key == UPLOAD_KEY)

    def get_last_state(self, source: DataSource) -> AnalysisState | None:
        """Return the most recent state of `source`, or None if it has not been opened."""
        states = (self.current, *self.inactive_states)
        return next((state for state in states if state.data.source is source), None)

    def push_state(self, state: AnalysisState) -> History:
        """Return the history with `state` as a new undo step, unless it equals the current state."""
        if state == self.current:
            return self
        return self._move_to(state, (*self.undo_stack, self.current)[-MAX_UNDO_STEPS:], ())

    def replace_state(self, state: AnalysisState) -> History:
        """Return the history with `state` as the current state and no new undo step."""
        source = state.data.source
        inactive_states = tuple(entry for entry in self.inactive_states if entry.data.source is not source)
        return replace(self, current=state, inactive_states=inactive_states)

    def undo(self) -> History:
        """Return the history one step back. `undo_stack` must not be empty."""
        state = self._preserve_viewport(self.undo_stack[-1])
        return self._move_to(state, self.undo_stack[:-1], (*self.redo_stack, self.current))

    def redo(self) -> History:
        """Return the history one step forward. `redo_stack` must not be empty."""
        state = self._preserve_viewport(self.redo_stack[-1])
        return self._move_to(state, (*self.undo_stack, self.current), self.redo_stack[:-1])

    def _preserve_viewport(self, state: AnalysisState) -> AnalysisState:
        """Return `state` with the current viewport, if it has the same data."""
        return state.with_viewport(self.current) if state.data == self.current.data else state

    def _move_to(
        self,
        state: AnalysisState,
        undo_stack: tuple[AnalysisState, ...],
        redo_stack: tuple[AnalysisState, ...],
    ) -> History:
        """Return the history at `state`, without the states of uploads beyond `MAX_UPLOADS`."""
        history = History(state, inactive_states=(self.current, *self.inactive_states)).replace_state(state)
        evicted_sources = history.uploads[MAX_UPLOADS:]

        def remove_evicted(states: tuple[AnalysisState, ...]) -> tuple[AnalysisState, ...]:
            return tuple(entry for entry in states if entry.data.source not in evicted_sources)

        return History(state, *map(remove_evicted, (undo_stack, redo_stack, history.inactive_states)))
