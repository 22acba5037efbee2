"""Starting, stopping and resuming a series of trials."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import param

from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.store import StateStore
from ridgeci_app.model.trials import TrialSeries
from ridgeci_app.model.worker import Worker


class TrialController(param.Parameterized):
    """Runs the trials of `series_type` for the committed state, and stops them if that changes."""

    is_running = param.Boolean(False)

    def __init__(
        self, series_type: type[TrialSeries], store: StateStore, output_store: OutputStore, worker: Worker
    ) -> None:
        super().__init__()
        self._series_type = series_type
        self._output_name = series_type.OUTPUT_NAME
        self._store = store
        self._output_store = output_store
        self._worker = worker
        self._job: Iterator[TrialSeries] | None = None
        store.subscribe(self._stop_outdated_trials)

    @property
    def series(self) -> TrialSeries:
        """The completed trials for the committed state."""
        return self._series_type.from_state(self._store.committed_state, self._get_stored_series())

    def start_trials(self) -> None:
        """Start or resume the trials, if the catalogue of the committed state is displayed."""
        graph = self._output_store.current.graph
        series = self.series
        if not graph or graph.result.settings != self._store.committed_state.settings or series.is_complete:
            return
        self._store.clear_error()
        self._store_series(series)
        self.is_running = True
        self._job = job = series.run_remaining_trials(graph.result)
        self._worker.submit_job(self._output_name, job, partial(self._handle_series, job), self._handle_error)

    def stop_trials(self) -> None:
        """Cancel the job, and keep its completed trials."""
        self._job = None
        self._worker.cancel_job(self._output_name)
        self.is_running = False

    def _get_stored_series(self) -> TrialSeries | None:
        return getattr(self._output_store.current, self._output_name)

    def _store_series(self, series: TrialSeries) -> None:
        changes: dict = {self._output_name: series}
        self._output_store.set_outputs(replace(self._output_store.current, **changes))

    def _handle_series(self, job: Iterator[TrialSeries], series: TrialSeries) -> None:
        if job is self._job:  # a cancelled job may already have yielded another item
            self._store_series(series)
            if series.is_complete:
                self.is_running = False

    def _handle_error(self, error: ValueError) -> None:
        self.is_running = False
        self._store.report_error(error, self._output_name)

    def _stop_outdated_trials(self) -> None:
        if self.is_running and self.series is not self._get_stored_series():
            self.stop_trials()
