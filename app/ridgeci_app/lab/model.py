"""A coverage study that tracks an explorer's data and settings, and runs in its worker."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import param

from ridgeci_app.lab.snapshot import LabStudy, LabTrial, TrialSnapshot, compute_snapshot
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import format_error
from ridgeci_app.model.process_pool import map_in_processes
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.state import AnalysisState
from ridgeci_core import ParameterError, maps
from ridgeci_core.coverage import STUDY_TYPES, BandStudy, Tally
from ridgeci_core.examples import Example

MAX_TRIALS = 1000
_MAX_TOTAL_REPLICATES = 10_000_000  # per study, because every supremum is retained
_UPDATE_INTERVAL_SECONDS = 0.2
_MIN_SNAPSHOT_INTERVAL_SECONDS = 0.7
_MAX_SNAPSHOT_TIME_FRACTION = 0.07  # a snapshot costs more than a trial
_TRIALS_QUEUE = "lab trials"
_SNAPSHOT_QUEUE = "lab snapshot"
_NO_RIDGE_MESSAGE = "This population has no true ridge, so there is nothing to cover. Choose another."
_NO_CENTERLINE_MESSAGE = (
    "The band is judged against the curves that generated the points, which are known only for the simulated "
    "filaments. Choose one of those, or judge the ridge region."
)


@dataclass(frozen=True, eq=False)
class _TrialsUpdate:
    """All trials completed so far."""

    trials: tuple[LabTrial, ...]


@dataclass(frozen=True, eq=False)
class _SnapshotUpdate:
    """A `snapshot` to display. It `is_selected` if the user requested this trial."""

    snapshot: TrialSnapshot
    is_selected: bool = False


type _LabUpdate = _TrialsUpdate | _SnapshotUpdate


class CoverageLab(param.Parameterized):
    """A running coverage study. Call `add_trials` and `select_trial`, and watch the parameters.

    Parameters
    ----------
    explorer : Explorer
        The source of the population and the settings. A change to either starts a new study.

    Attributes
    ----------
    projected_data : ProjectedDataset or None
        The explorer's data when the study was created.
    """

    active = param.Boolean(False, doc="Whether the lab is visible. An inactive lab starts no trial itself.")
    confidence_set: param.Selector[str] = param.Selector(objects=list(STUDY_TYPES), doc="The judged set.")
    study: param.Parameter[LabStudy | None] = param.Parameter(None, doc="None until the explorer has data.")
    trials: param.Parameter[tuple[LabTrial, ...]] = param.Parameter((), doc="The completed trials.")
    requested_count = param.Integer(0, doc="The number of completed and pending trials.")
    snapshot: param.Parameter[TrialSnapshot | None] = param.Parameter(None, doc="The displayed trial.")
    has_selection = param.Boolean(False, doc="Whether the user selected `snapshot`, so new trials keep it.")
    error = param.String(doc="Why the study stopped; empty if it did not fail.")

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self.explorer = explorer
        self.projected_data: ProjectedDataset | None = None
        self._current_jobs: dict[str, Iterator[_LabUpdate]] = {}
        explorer.param.watch(self._sync_study, ["state", "projected_data", "pending"])
        self.param.watch(self._sync_study, ["active", "confidence_set"])

    @property
    def tally(self) -> Tally:
        """The coverage counts of `trials`."""
        return Tally.of(self.trials, self.study.settings.alpha) if self.study else Tally(0, 0, 0.0)

    @property
    def max_trials(self) -> int:
        """The upper bound on `requested_count`. It is 0 while there is no study."""
        if self.study is None:
            return 0
        score_count = max(len(self.trials[0].scores), 1) if self.trials else 1
        return min(MAX_TRIALS, _MAX_TOTAL_REPLICATES // (score_count * self.study.settings.replicates))

    @property
    def snapshot_state(self) -> AnalysisState:
        """The state that exactly reproduces the sample and result of `snapshot`, if it is of an example."""
        state = self.explorer.state
        if self.snapshot is None or not isinstance(self.get_study().population, Example):
            return state
        # The seeds are derived as in `Study.result`.
        seed_sequence = np.random.SeedSequence([state.settings.rng, self.snapshot.trial.index])
        sample_seed, bootstrap_seed = seed_sequence.generate_state(2, np.uint64).tolist()
        return state.with_changes(data=replace(state.data, seed=sample_seed), rng=bootstrap_seed)

    def get_study(self) -> LabStudy:
        """Return `study`, or raise `RuntimeError` if the explorer has no data yet."""
        if self.study is None:
            raise RuntimeError("study is None: the explorer has no data yet")
        return self.study

    def get_projected_data(self) -> ProjectedDataset:
        """Return `projected_data`, or raise `RuntimeError` if the explorer has no data yet."""
        if self.projected_data is None:
            raise RuntimeError("projected_data is None: the explorer has no data yet")
        return self.projected_data

    def add_trials(self, count: int) -> None:
        """Request more trials.

        Parameters
        ----------
        count : int
            The number to add. The total is limited to `max_trials`.
        """
        requested_count = min(self.requested_count + count, self.max_trials)
        if requested_count <= self.requested_count:
            return
        self.param.update(requested_count=requested_count, has_selection=False, error="")
        self._cancel_job(_SNAPSHOT_QUEUE)
        projection = self.get_projected_data().projection
        job = _run_trials(self.get_study(), projection, self.trials, requested_count)
        self._submit_job(_TRIALS_QUEUE, job)

    def cancel_pending_trials(self) -> None:
        """Cancel the pending trials, and keep the completed ones."""
        self._cancel_job(_TRIALS_QUEUE)
        self.requested_count = len(self.trials)

    def reset_trials(self) -> None:
        """Discard all trials, and request the first again."""
        self.param.update(trials=(), requested_count=0)
        self.add_trials(1)

    def select_trial(self, index: int) -> None:
        """Compute and display the snapshot of a completed trial.

        Parameters
        ----------
        index : int
            An index into `trials`. A value out of range is ignored.
        """

        def run_job(study: LabStudy, projection: maps.Projection, trial: LabTrial) -> Iterator[_LabUpdate]:
            yield _SnapshotUpdate(compute_snapshot(study, projection, trial), is_selected=True)

        if 0 <= index < len(self.trials):
            job = run_job(self.get_study(), self.get_projected_data().projection, self.trials[index])
            self._submit_job(_SNAPSHOT_QUEUE, job)

    def select_next_miss(self) -> None:
        """Select the next trial with a confidence set that misses its target, wrapping around at the end."""
        miss_indices = [
            trial.index for trial in self.trials if trial.covers(self.get_study().settings.alpha) is False
        ]
        current_index = self.snapshot.trial.index if self.snapshot else -1
        if miss_indices:
            later_indices = (index for index in miss_indices if index > current_index)
            self.select_trial(next(later_indices, miss_indices[0]))

    def _sync_study(self, *events: param.parameterized.Event) -> None:
        """Replace `study` if the explorer's inputs have changed, and start its first trial if `active`."""
        projected_data = self.explorer.projected_data
        if projected_data is None or self.explorer.pending:
            return
        dataset = projected_data.dataset
        sample_size = len(dataset.analysis.sample.coordinates)
        study = STUDY_TYPES[self.confidence_set](
            dataset.population, self.explorer.state.settings, sample_size
        )
        if study != self.study:
            self.projected_data = projected_data
            self._cancel_job(_TRIALS_QUEUE)
            self._cancel_job(_SNAPSHOT_QUEUE)
            self.param.update(
                study=study, trials=(), requested_count=0, snapshot=None, has_selection=False, error=""
            )
        if self.active and not (self.requested_count or self.error):
            self.add_trials(1)

    def _submit_job(self, queue_name: str, job: Iterator[_LabUpdate]) -> None:
        self._current_jobs[queue_name] = job
        self.explorer.worker.submit_job(queue_name, job, partial(self._apply_update, job), self._handle_error)

    def _cancel_job(self, queue_name: str) -> None:
        self._current_jobs.pop(queue_name, None)
        self.explorer.worker.cancel_job(queue_name)

    def _apply_update(self, job: Iterator[_LabUpdate], update: _LabUpdate) -> None:
        """Apply `update`, unless `job` has been superseded or cancelled since yielding it."""
        if job not in self._current_jobs.values():
            return
        if isinstance(update, _TrialsUpdate):
            self.trials = update.trials
        elif update.is_selected or not self.has_selection:
            self.param.update(snapshot=update.snapshot, has_selection=update.is_selected)

    def _handle_error(self, error: ValueError) -> None:
        study = self.get_study()
        is_population_error = isinstance(error, ParameterError) and error.parameter == "the population"
        if isinstance(study.population, Example) and not study.population.has_ridge:
            message = _NO_RIDGE_MESSAGE
        elif isinstance(study, BandStudy) and is_population_error:
            message = _NO_CENTERLINE_MESSAGE
        else:
            message = f"The lab stopped. {format_error(error)}"
        self.param.update(requested_count=len(self.trials), error=message)


def _run_trials(
    study: LabStudy, projection: maps.Projection, trials: tuple[LabTrial, ...], requested_count: int
) -> Iterator[_LabUpdate]:
    """Extend `trials` to `requested_count`, yielding throttled updates and snapshots of the latest trial."""
    last_update_time = time.monotonic()
    next_snapshot_time = last_update_time + _MIN_SNAPSHOT_INTERVAL_SECONDS
    run_trial: Callable[[int], LabTrial] = study.run_trial
    for trial in map_in_processes(run_trial, range(len(trials), requested_count)):
        trials += (trial,)
        now = time.monotonic()
        snapshot = None
        if len(trials) == requested_count or now > next_snapshot_time:
            snapshot = compute_snapshot(study, projection, trial)
            interval_seconds = (time.monotonic() - now) / _MAX_SNAPSHOT_TIME_FRACTION
            next_snapshot_time = now + max(_MIN_SNAPSHOT_INTERVAL_SECONDS, interval_seconds)
        if snapshot or now - last_update_time > _UPDATE_INTERVAL_SECONDS:
            yield _TrialsUpdate(trials)
            last_update_time = time.monotonic()
        if snapshot:
            yield _SnapshotUpdate(snapshot)
