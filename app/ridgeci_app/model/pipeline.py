"""The job that computes a state's outputs in order of urgency: ridge, region, band, details."""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from ridgeci_app.model.projected_dataset import DatasetLoader
from ridgeci_app.model.results import ConfidenceBand, JobProgress, ResultHints, RidgeFit
from ridgeci_app.model.sources import DataSpec
from ridgeci_app.model.state import BandSpec
from ridgeci_app.model.updates import (
    BandUpdate,
    CatalogueUpdate,
    CompletionUpdate,
    CutUpdate,
    DiagnosticsUpdate,
    FitUpdate,
    GraphUpdate,
    PathMarksUpdate,
    PinUpdate,
    PipelineUpdate,
)
from ridgeci_app.resampling import is_bootstrap_complete, iterate_partial_results
from ridgeci_core import Result, Settings, maps
from ridgeci_core.frontend import Array, find_band_crossing
from ridgeci_core.runtime import check_interrupt, install_interrupt_hook
from ridgeci_core.writing import compare_dataset_samples, has_comparison, lines_in_band

_FRAME_SECONDS = 1 / 60
_VERTICES_PER_FRAME = 4000
_MAX_PAINT_FRAMES = 8
_DRAFT_INTERVAL_SECONDS = 0.3
_MIN_SUPPORTED_LINE_FRACTION = 2 / 3  # below this, a lower density floor is suggested


@dataclass(frozen=True, kw_only=True)
class PipelineRequest:
    """The fields of `AnalysisState` that the pipeline reads, and the optional outputs to include."""

    data: DataSpec
    settings: Settings
    lines: tuple[Array, ...]
    tolerance: float | None
    probe: tuple[float, ...] | None
    pin: BandSpec | None
    include_rho_set: bool
    include_graph: bool
    include_diagnostics: bool


def run_pipeline(
    request: PipelineRequest,
    load_dataset: DatasetLoader,
    previous_fit: RidgeFit | None,
    previous_band: ConfidenceBand | None,
    pinned_band: ConfidenceBand | None,
) -> Iterator[PipelineUpdate]:
    """Compute the outputs for `request`.

    Parameters
    ----------
    request : PipelineRequest
    load_dataset : DatasetLoader
    previous_fit, previous_band, pinned_band : optional
        The displayed outputs, which are reused if they are valid for `request`.

    Yields
    ------
    PipelineUpdate
        Each output as soon as it is available.
    """
    settings = request.settings
    fit = previous_fit
    if fit is None or fit.projected_data.spec != request.data:
        yield JobProgress("Loading the points", 0.05)
    projected_data = load_dataset(request.data)
    if fit is not None and fit.projected_data is not projected_data:
        fit = None
    if fit is None or not _has_same_estimate(fit.result.settings, settings):
        yield JobProgress("Finding the ridge", 0.1)
    result = projected_data.dataset.analysis.result(settings)
    if fit is None or fit.result.stages.estimate is not result.stages.estimate:
        fit = RidgeFit.from_result(projected_data, result)
    if fit is not previous_fit or not is_bootstrap_complete(result):
        yield FitUpdate(fit)

    yield from _run_bootstrap(request, fit, result)
    if fit is not previous_fit or (previous_band and previous_band.result.settings != settings):
        previous_band = None
    if projected_data.box and not previous_band:
        yield JobProgress("Shaping the ridge region", 0.92)
    band_update = _build_band_update(request, fit, result, previous_band)
    yield band_update
    _wait_for_paint(band_update.band)
    if band_update.has_draft_outline:
        band_update = _build_band_update(request, fit, result, band_update.band, allow_draft=False)
        yield band_update

    if request.pin and not (pinned_band and pinned_band.spec == request.pin):
        yield PinUpdate(_compute_pinned_band(request.pin, load_dataset))
    yield from _compute_details(request, fit, band_update.band)
    # Cache the suprema over the whole range of rho_n, so that its slider never triggers a bootstrap.
    result.stages.resampling.compute_suprema(settings.replicates, result.stages.resampling.max_rho)


def _has_same_estimate(first: Settings, second: Settings) -> bool:
    """Return whether the settings differ only in values that never require a new ridge estimate."""
    return replace(first, alpha=second.alpha, rho_n=second.rho_n, n_boot=second.n_boot) == second


def _compute_pinned_band(spec: BandSpec, load_dataset: DatasetLoader) -> ConfidenceBand:
    projected_data = load_dataset(spec.data)
    result = projected_data.dataset.analysis.result(spec.settings)
    band = ConfidenceBand.from_result(RidgeFit.from_result(projected_data, result), result)
    _ = band.primary_outline  # the view draws it, so compute it in the worker
    return band


def _run_bootstrap(request: PipelineRequest, fit: RidgeFit, result: Result) -> Iterator[PipelineUpdate]:
    """Run the bootstrap, and yield periodic drafts of the region; in three dimensions only the first."""
    total_count = request.settings.replicates
    next_draft_time = 0.0
    for draft in iterate_partial_results(result):
        count = draft.settings.replicates
        progress = JobProgress(f"{count:,} of {total_count:,} replicates", 0.15 + 0.75 * count / total_count)
        if time.monotonic() > next_draft_time:
            update = replace(_build_band_update(request, fit, draft), progress=progress)
            interval = math.inf if fit.projected_data.box else _DRAFT_INTERVAL_SECONDS
            next_draft_time = time.monotonic() + interval
            yield update
        else:
            yield progress
    result.run_bootstrap()


def _build_band_update(
    request: PipelineRequest,
    fit: RidgeFit,
    result: Result,
    band: ConfidenceBand | None = None,
    *,
    allow_draft: bool = True,
) -> BandUpdate:
    """Compute the region of `result`, unless `band` has its exact outline, and the outlines drawn with it.

    The first two-dimensional outline is not interruptible, or none would finish while a slider is dragged.
    One that replaces a draft is interruptible, and so is a surface, which takes much longer.
    """
    is_3d = fit.projected_data.box is not None
    with install_interrupt_hook(lambda: None) if allow_draft and not is_3d else nullcontext():
        rho_set = None
        if request.include_rho_set and not is_3d:
            rho_set = fit.compute_outline(result, result.settings.rho, allow_draft=allow_draft)
        if band is None or band.has_draft_outline:
            band = ConfidenceBand.from_result(fit, result, allow_draft=allow_draft)
        return BandUpdate(fit, band, rho_set)


def _wait_for_paint(band: ConfidenceBand) -> None:
    """Keep the CPU idle while `band` is sent and painted. A slider drag cancels the job during this wait."""
    vertex_count = len(band.outline) if isinstance(band.outline, np.ndarray) else 0
    frame_count = min(1 + vertex_count / _VERTICES_PER_FRAME, _MAX_PAINT_FRAMES)
    deadline = time.monotonic() + frame_count * _FRAME_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_FRAME_SECONDS / 4)
        check_interrupt()


def _compute_details(
    request: PipelineRequest, fit: RidgeFit, band: ConfidenceBand
) -> Iterator[PipelineUpdate]:
    result = band.result
    cut = result.cut(request.probe or fit.default_probe)
    is_first_result = not result.stages.significance.is_computed
    progress = JobProgress("Testing which filaments are real", 0.95) if is_first_result else None
    yield CutUpdate(cut, fit.compare_with_truth(result), progress)
    if is_first_result:
        result.stages.significance.compute_mask(result.settings.alpha)  # a cancelled job keeps its shuffles
        yield JobProgress(
            "Fitting the centerlines" if result.settings.ridge_dim == 1 else "Fitting the walls", 0.96
        )
    result.build_catalogue()
    band.get_layer("band")  # the views draw it from the cache
    filaments = band.get_layer("ridge")
    if not isinstance(filaments, np.ndarray):
        filaments = band.projection.project_lines([])
    yield CatalogueUpdate(band, filaments, find_band_crossing(result.stages, cut))
    if request.include_graph:
        yield GraphUpdate(band.graph)
    yield from _compute_path_marks(fit, result)
    hints = ResultHints(fit.needs_window, "" if fit.projected_data.box else _compare_lines(request, result))
    if request.include_diagnostics:
        yield CompletionUpdate(hints, JobProgress("Working out the diagnostics", 0.97))
        yield DiagnosticsUpdate(band.diagnostics)
    yield CompletionUpdate(hints, None)


def _compute_path_marks(fit: RidgeFit, result: Result) -> Iterator[PipelineUpdate]:
    """Compare the two samples, if the data set has them, and find the gaps."""
    check_interrupt()
    projected_data = fit.projected_data
    comparison = None
    if has_comparison(projected_data.dataset, result):
        yield JobProgress("Comparing the two samples", 0.97)
        comparison = compare_dataset_samples(projected_data.dataset, result)
    plot_data = maps.PlotData(result, comparison=comparison)
    viewport = maps.Viewport(projected_data.projection, projected_data.default_extent, 1, 1)
    contents = {name: maps.compute_layer_content(name, plot_data, viewport) for name in maps.MARK_LAYERS}
    yield PathMarksUpdate(
        comparison, {name: lines for name, lines in contents.items() if isinstance(lines, np.ndarray)}
    )


def _compare_lines(request: PipelineRequest, result: Result) -> str:
    """Return the sentence that compares the band with the reference lines; empty if there are none."""
    if not request.lines:
        return ""
    comparison = lines_in_band(result, request.lines, request.tolerance)
    if comparison.in_support < _MIN_SUPPORTED_LINE_FRACTION and result.settings.floor:
        return f"{comparison} A lower density floor, under Method, takes in sparser points."
    return str(comparison)
