"""An immutable snapshot of everything computed for a session, and the store that holds the latest one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import shapely

from ridgeci_app.model.diagnostics import FeatureGraph, RidgeDiagnostics
from ridgeci_app.model.footprint import FootprintProposal
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.prompts import PromptRequiredError
from ridgeci_app.model.results import ConfidenceBand, JobProgress, ResultHints, RidgeFit, TruthComparison
from ridgeci_app.model.sources import DataSpec
from ridgeci_app.model.trials import ShuffleTrials, StabilityTrials
from ridgeci_core.frontend import Array, BandCrossing, SampleComparison, Stability, Transect


@dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisOutputs:
    """The outputs of a session's jobs. Each is None until computed, and is a parameter of `Explorer`.

    Attributes
    ----------
    projected_data : ProjectedDataset
        The displayed points.
    fit : RidgeFit
    band : ConfidenceBand
        The latest result for `fit` and its ridge region, which may be a draft.
    rho_set : ndarray
        In two dimensions, the rings of the rho_n set, unless its layer is hidden.
    significant_ridge : ndarray
        The projected filaments.
    tested_band : ConfidenceBand
        The latest `band` for `fit` whose catalogue and centerline band have been built. It is stale unless it
        is `band`.
    cut : Cut
        The transect at the probe.
    band_crossing : BandCrossing
        The centerline and its band on `cut`; None also if no filament or wall is there.
    truth : TruthComparison
    comparison : SampleComparison
        The comparison of the data set's two samples on the paths of `band`.
    path_marks : dict of str to ndarray
        The projected polylines of each of `maps.MARK_LAYERS` that is computed for `band` and not empty.
    graph : FeatureGraph
        The features of `band`, while the catalogue is open.
    diagnostics : RidgeDiagnostics
        The diagnostics of `band`, while their tab is open.
    hints : ResultHints
    pinned_band : ConfidenceBand
        The band of the committed state's `pin`.
    footprint : FootprintProposal
        The last traced footprint, until it is accepted or discarded.
    shuffles : ShuffleTrials
        The trials of the last test against clumps.
    resamples : StabilityTrials
        The trials of the last stability estimate.
    progress : JobProgress
        None when the session is idle.
    prompt : PromptRequiredError
        The prompt that is waiting for an answer.
    """

    projected_data: ProjectedDataset | None = None
    fit: RidgeFit | None = None
    band: ConfidenceBand | None = None
    rho_set: Array | None = None
    significant_ridge: Array | None = None
    tested_band: ConfidenceBand | None = None
    cut: Transect | None = None
    band_crossing: BandCrossing | None = None
    truth: TruthComparison | None = None
    comparison: SampleComparison | None = None
    path_marks: dict[str, Array] | None = None
    graph: FeatureGraph | None = None
    diagnostics: RidgeDiagnostics | None = None
    hints: ResultHints | None = None
    pinned_band: ConfidenceBand | None = None
    footprint: FootprintProposal | None = None
    shuffles: ShuffleTrials | None = None
    resamples: StabilityTrials | None = None
    progress: JobProgress | None = None
    prompt: PromptRequiredError | None = None

    @property
    def footprint_outline(self) -> shapely.MultiPolygon | None:
        """The outline of `footprint`, if it was traced for the displayed data."""
        if self.footprint and self.footprint.data == self.get_projected_data().spec:
            return self.footprint.outline
        return None

    @property
    def stability(self) -> Stability | None:
        """The outcome of `resamples`, if they are complete and are those of the displayed catalogue."""
        band = self.band
        if self.resamples and band and band is self.tested_band and band.spec == self.resamples.spec:
            return self.resamples.stability
        return None

    def get_projected_data(self) -> ProjectedDataset:
        """Return `projected_data`, or raise `RuntimeError` if no state has been committed yet."""
        return self.get_fit().projected_data

    def get_fit(self) -> RidgeFit:
        """Return `fit`, or raise `RuntimeError` if no state has been committed yet."""
        if self.fit is None:
            raise RuntimeError("fit is None: no analysis has been committed yet")
        return self.fit

    def has_same_axes(self, spec: DataSpec) -> bool:
        """Return whether coordinates on the displayed map, if there is one, are also valid for `spec`."""
        displayed = self.projected_data
        if displayed is None or spec == displayed.spec:
            return True
        if not spec.has_same_table(displayed.spec):
            return False
        if spec.selection is displayed.spec.selection:
            return True
        return spec.selection is not None and spec.selection.axes == displayed.dataset.selection.axes

    def with_fit(self, fit: RidgeFit) -> AnalysisOutputs:
        """Return a copy with `fit`, and without the outputs that were derived from a different fit."""
        if fit is self.fit:
            return self
        has_new_data = fit.projected_data is not self.projected_data
        prompt = self.prompt
        if has_new_data and prompt and prompt.spec.source is fit.projected_data.spec.source:
            prompt = None
        return AnalysisOutputs(
            projected_data=fit.projected_data,
            fit=fit,
            hints=None if has_new_data else self.hints,
            pinned_band=self.pinned_band,
            footprint=self.footprint,
            shuffles=self.shuffles,
            resamples=self.resamples,
            progress=self.progress,
            prompt=prompt,
        )

    def with_band(self, band: ConfidenceBand) -> AnalysisOutputs:
        """Return a copy with `band`, and without the details of a different band."""
        if band is self.band:
            return self
        return replace(
            self,
            band=band,
            band_crossing=None,
            comparison=None,
            path_marks=None,
            graph=None,
            diagnostics=None,
        )


class OutputStore:
    """The holder of a session's current `AnalysisOutputs`. It is not thread-safe."""

    def __init__(self) -> None:
        self._current = AnalysisOutputs()
        self._listeners: list[Callable[[], object]] = []
        self._batch_depth = 0

    @property
    def current(self) -> AnalysisOutputs:
        """The latest snapshot."""
        return self._current

    def subscribe(self, listener: Callable[[], object]) -> None:
        """Call `listener` after every change. Listeners run in the order of subscription."""
        self._listeners.append(listener)

    def set_outputs(self, outputs: AnalysisOutputs) -> None:
        """Make `outputs` the current snapshot."""
        with self.batch_changes():
            self._current = outputs

    def set_prompt(self, prompt: PromptRequiredError | None) -> None:
        """Display `prompt`, or dismiss the current one if it is None."""
        self.set_outputs(replace(self._current, prompt=prompt))

    def set_progress(self, progress: JobProgress | None) -> None:
        """Display `progress`, or hide the progress bar if it is None."""
        self.set_outputs(replace(self._current, progress=progress))

    @contextmanager
    def batch_changes(self) -> Iterator[None]:
        """Defer notification to the end of the block, so that the state can change in the same update."""
        self._batch_depth += 1
        try:
            yield
        finally:
            self._batch_depth -= 1
        if not self._batch_depth:
            for listener in self._listeners:
                listener()
