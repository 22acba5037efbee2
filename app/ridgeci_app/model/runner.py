"""The link between the state store and the worker: it runs the pipeline, then commits or rejects."""

from dataclasses import replace
from functools import partial

import numpy as np

from ridgeci_app.model.history import History
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.pipeline import PipelineRequest, run_pipeline
from ridgeci_app.model.projected_dataset import DatasetLoader, ProjectedDataset
from ridgeci_app.model.prompts import PromptRequiredError
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.model.store import StateStore, Status
from ridgeci_app.model.updates import BandUpdate, CompletionUpdate, FitUpdate, PipelineUpdate, apply_update
from ridgeci_app.model.worker import Worker
from ridgeci_core import maps

_VIEW_GRID_SIZE = 40  # points per side of the grid that transfers a view between projections
_VIEW_MARGIN = 0.5 / _VIEW_GRID_SIZE  # the grid's points are half a cell inside the view


class AnalysisRunner:
    """Keeps the outputs up to date with the requested state.

    A state is committed as soon as its ridge is available. A failure before that rejects it. A later failure,
    such as a time limit, restores the last complete state.

    Parameters
    ----------
    store : StateStore
    output_store : OutputStore
    worker : Worker
    load_dataset : DatasetLoader

    Attributes
    ----------
    include_graph, include_diagnostics : bool
        Whether to compute these optional outputs. Call `refresh_outputs` after changing them.
    """

    def __init__(
        self, store: StateStore, output_store: OutputStore, worker: Worker, load_dataset: DatasetLoader
    ) -> None:
        self._store = store
        self._output_store = output_store
        self._worker = worker
        self._load_dataset = load_dataset
        self._latest_request: PipelineRequest | None = None
        self.include_graph = False
        self.include_diagnostics = False
        store.subscribe(self.refresh_outputs)

    def refresh_outputs(self) -> None:
        """Start the pipeline for the requested state, unless it has already been started for equal inputs."""
        if self._store.status is Status.EMPTY:
            self._latest_request = None
            return
        state = self._store.requested_state
        request = PipelineRequest(
            data=state.data,
            settings=state.settings,
            lines=state.lines,
            tolerance=state.tolerance,
            probe=state.probe,
            pin=state.pin,
            include_rho_set="rho_set" not in state.hidden_layers,
            include_graph=self.include_graph,
            include_diagnostics=self.include_diagnostics,
        )
        if request != self._latest_request:
            self._latest_request = request
            outputs = self._output_store.current
            job = run_pipeline(request, self._load_dataset, outputs.fit, outputs.band, outputs.pinned_band)
            on_update = partial(self._handle_update, request, self._store.requested_history)
            self._worker.submit_job("analysis", job, on_update, self._handle_error)
        self._discard_stale_pin()

    def _handle_update(self, request: PipelineRequest, history: History, update: PipelineUpdate) -> None:
        """Apply `update` from the job for `request`, which started when `history` was requested.

        Updates of a superseded job are applied if they are for the displayed data, so that the band follows
        a slider while it is dragged.
        """
        store = self._store
        outputs = self._output_store.current
        is_latest = request is self._latest_request
        if not is_latest and (outputs.projected_data is None or request.data != store.committed_state.data):
            return
        fit = update.fit if isinstance(update, FitUpdate | BandUpdate) else None
        state_to_commit = None
        if fit and is_latest and store.status.is_pending:
            state_to_commit = self._transfer_view(fit.projected_data)
        with self._output_store.batch_changes():
            self._output_store.set_outputs(apply_update(outputs, update))
            if state_to_commit:
                store.commit(state_to_commit)
            elif fit and request.settings != store.committed_state.settings:
                store.commit_superseded(history)
            elif is_latest and isinstance(update, CompletionUpdate):
                store.mark_complete()
            self._discard_stale_pin()

    def _handle_error(self, error: ValueError) -> None:
        self._output_store.set_progress(None)
        field = self._store.reject()
        if isinstance(error, PromptRequiredError):
            self._output_store.set_prompt(error)
        else:
            self._store.report_error(error, field)

    def _discard_stale_pin(self) -> None:
        outputs = self._output_store.current
        if outputs.pinned_band and outputs.pinned_band.spec != self._store.committed_state.pin:
            self._output_store.set_outputs(replace(outputs, pinned_band=None))

    def _transfer_view(self, new_data: ProjectedDataset) -> AnalysisState:
        """Return the requested state, with an inherited view converted to the projection of `new_data`."""
        state = self._store.requested_state
        outputs = self._output_store.current
        old_data = outputs.projected_data
        view = state.view
        is_inherited = view is self._store.committed_state.view
        if old_data is None or view is None or not is_inherited or not outputs.has_same_axes(new_data.spec):
            return state
        if old_data.spec.window != new_data.spec.window:
            return replace(state, view=None)
        if new_data.box or old_data.projection == new_data.projection:
            return state
        coordinates = old_data.projection.unproject_points(
            view.compute_pixel_centers(_VIEW_GRID_SIZE, _VIEW_GRID_SIZE)
        )
        points = new_data.projection.project_points(coordinates)
        points = points[np.isfinite(points[:, 0])]
        return replace(state, view=maps.View.from_points(points, _VIEW_MARGIN) if len(points) > 2 else None)
