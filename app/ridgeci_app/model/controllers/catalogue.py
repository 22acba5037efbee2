"""The table and profiles of the displayed features, and the trials that add columns to the table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
import param

from ridgeci_app.model.catalogue_rows import CatalogueRows, build_catalogue_rows
from ridgeci_app.model.controllers.trials import TrialController
from ridgeci_app.model.diagnostics import FeatureGraph
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.store import StateStore
from ridgeci_app.model.trials import ShuffleTrials, StabilityTrials
from ridgeci_app.model.worker import Worker
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import Candidate, ChanceTest, Profile, Stability
from ridgeci_core.writing import candidate_table, filament_table, path_table, wall_table


@dataclass(frozen=True, eq=False)
class SelectedProfile:
    """The density profile across the feature with catalogue `number`."""

    number: int
    across: Profile


@dataclass(frozen=True, eq=False)
class _TableUpdate:
    table: pd.DataFrame
    rows: CatalogueRows
    chance_test: ChanceTest | None


class CatalogueController(param.Parameterized):
    """Computes details of the current `graph` in `worker`. Each output is None until it is computed.

    Attributes
    ----------
    shuffling, resampling : TrialController
        The controllers of the test against clumps and of the stability estimate.
    """

    table = param.ClassSelector(class_=pd.DataFrame, doc="The table of features, as it is exported.")
    rows = param.ClassSelector(class_=CatalogueRows, doc="That table and the paths, as they are displayed.")
    chance_test = param.ClassSelector(class_=ChanceTest, doc="Set when all shuffles have run.")
    stacked_profile = param.ClassSelector(class_=Profile)
    selected_profile = param.ClassSelector(
        class_=SelectedProfile, doc="The previous value stays until the next one is computed."
    )

    def __init__(self, store: StateStore, output_store: OutputStore, worker: Worker) -> None:
        super().__init__()
        self._store = store
        self._output_store = output_store
        self._worker = worker
        self._latest_jobs: dict[str, object] = {}
        self._graph: FeatureGraph | None = None
        self._probe: tuple[float, ...] | None = None
        self._selected_index: int | None = None
        self._complete_shuffles: ShuffleTrials | None = None
        self._stability: Stability | None = None
        self.shuffling = TrialController(ShuffleTrials, store, output_store, worker)
        self.resampling = TrialController(StabilityTrials, store, output_store, worker)
        store.subscribe(self._handle_change)
        output_store.subscribe(self._handle_change)
        self._handle_change()

    def _handle_change(self) -> None:
        """Restart the jobs whose inputs have changed."""
        outputs = self._output_store.current
        state = self._store.committed_state
        probe = state.probe
        shuffles = ShuffleTrials.from_state(state, outputs.shuffles)
        trial_outcomes = (shuffles if shuffles.is_complete else None, outputs.stability)
        has_new_trials = trial_outcomes != (self._complete_shuffles, self._stability)
        self._complete_shuffles, self._stability = trial_outcomes
        has_new_graph = outputs.graph is not self._graph
        has_new_probe = probe != self._probe
        self._graph = outputs.graph
        self._probe = probe
        if has_new_graph:
            self.param.update(table=None, rows=None, chance_test=None, stacked_profile=None)
        if has_new_graph or has_new_trials:
            self._refresh_table()
        if has_new_graph or has_new_probe:
            index = self._graph.find_nearest_feature(probe) if self._graph else None
            if has_new_graph or index != self._selected_index:
                self._selected_index = index
                self._refresh_profile()

    def _refresh_table(self) -> None:
        if self._graph is None:
            self._cancel_job("table")
            return
        state = self._store.committed_state
        dataset = self._output_store.current.get_projected_data().attach_lines(state.lines, state.tolerance)
        job = _compute_table(dataset, self._graph, self._complete_shuffles, self._stability)
        self._submit_job("table", job, self._show_table)

    def _refresh_profile(self) -> None:
        if self._graph is None:
            self._cancel_job("profile")
        else:
            job = _compute_profile(self._graph, self._selected_index)
            self._submit_job("profile", job, self._show_profile)

    def _show_table(self, update: _TableUpdate | Profile | None) -> None:
        if isinstance(update, _TableUpdate):
            self.param.update(table=update.table, rows=update.rows, chance_test=update.chance_test)
        else:
            self.stacked_profile = update

    def _show_profile(self, profile: SelectedProfile | None) -> None:
        self.selected_profile = profile

    def _submit_job[T](self, name: str, job: Iterator[T], on_item: Callable[[T], None]) -> None:
        """Start `job`. Items that a superseded job has already yielded are discarded."""

        def handle_item(item: T) -> None:
            if self._latest_jobs[name] is job:
                on_item(item)

        self._latest_jobs[name] = job
        self._worker.submit_job(f"catalogue {name}", job, handle_item, self._handle_error)

    def _cancel_job(self, name: str) -> None:
        self._latest_jobs[name] = None
        self._worker.cancel_job(f"catalogue {name}")

    def _handle_error(self, error: ValueError) -> None:
        self._store.report_error(error, "catalogue")


def _compute_table(
    dataset: Dataset, graph: FeatureGraph, shuffles: ShuffleTrials | None, stability: Stability | None
) -> Iterator[_TableUpdate | Profile | None]:
    """Yield the table, and then the stacked profile."""
    result = graph.result
    chance_test = shuffles.to_chance_test(result) if shuffles else None
    has_paths = result.settings.ridge_dim == 1
    table = (filament_table if has_paths else wall_table)(dataset, result, chance_test, stability)
    paths = path_table(dataset, result, stability) if has_paths else None
    rows = build_catalogue_rows(table, paths, candidate_table(dataset, result), result.topology.min_p_value)
    yield _TableUpdate(table, rows, chance_test)
    yield result.topology.stacked_profile()


def _compute_profile(graph: FeatureGraph, index: int | None) -> Iterator[SelectedProfile | None]:
    feature = None if index is None else graph.features[index]
    if feature is None or isinstance(feature, Candidate):  # a candidate has no centerline
        yield None
    else:
        yield SelectedProfile(feature.number, feature.profile_across())
