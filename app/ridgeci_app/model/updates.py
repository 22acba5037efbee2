"""The values that the pipeline yields, and how each one changes the `AnalysisOutputs`."""

from dataclasses import dataclass, replace
from typing import assert_never

from ridgeci_app.model.diagnostics import FeatureGraph, RidgeDiagnostics
from ridgeci_app.model.outputs import AnalysisOutputs
from ridgeci_app.model.results import (
    ConfidenceBand,
    JobProgress,
    Outline,
    ResultHints,
    RidgeFit,
    TruthComparison,
)
from ridgeci_core.frontend import Array, BandCrossing, SampleComparison, Transect


@dataclass(frozen=True, eq=False)
class FitUpdate:
    """The ridge estimate, before its band."""

    fit: RidgeFit


@dataclass(frozen=True, eq=False)
class BandUpdate:
    """A draft or final ridge region. If `progress` is None, the previous value stays."""

    fit: RidgeFit
    band: ConfidenceBand
    rho_set: Outline | None
    progress: JobProgress | None = None

    @property
    def has_draft_outline(self) -> bool:
        """Whether the outline of the region or of the rho_n set is a draft."""
        return self.band.has_draft_outline or bool(self.rho_set and self.rho_set.is_draft)


@dataclass(frozen=True, eq=False)
class PinUpdate:
    """The pinned band."""

    band: ConfidenceBand


@dataclass(frozen=True, eq=False)
class CutUpdate:
    """The transect and the comparison with the truth. If `progress` is None, the previous value stays."""

    cut: Transect
    truth: TruthComparison | None
    progress: JobProgress | None


@dataclass(frozen=True, eq=False)
class CatalogueUpdate:
    """The result whose catalogue and band have been built, its filaments, and its band on the transect."""

    band: ConfidenceBand
    significant_ridge: Array
    band_crossing: BandCrossing | None


@dataclass(frozen=True, eq=False)
class GraphUpdate:
    """The features of the band."""

    graph: FeatureGraph


@dataclass(frozen=True, eq=False)
class PathMarksUpdate:
    """The comparison of two samples, if there is one, and the marks of its differences and of the gaps."""

    comparison: SampleComparison | None
    path_marks: dict[str, Array]


@dataclass(frozen=True, eq=False)
class DiagnosticsUpdate:
    """The diagnostics of the band; None if it has no ridge."""

    diagnostics: RidgeDiagnostics | None


@dataclass(frozen=True, eq=False)
class CompletionUpdate:
    """The last required output. `progress` is None unless the optional diagnostics follow."""

    hints: ResultHints
    progress: JobProgress | None


type PipelineUpdate = (
    JobProgress
    | FitUpdate
    | BandUpdate
    | PinUpdate
    | CutUpdate
    | CatalogueUpdate
    | GraphUpdate
    | PathMarksUpdate
    | DiagnosticsUpdate
    | CompletionUpdate
)


def apply_update(outputs: AnalysisOutputs, update: PipelineUpdate) -> AnalysisOutputs:
    """Return `outputs` with `update` applied, and without the values that it invalidates."""
    match update:
        case JobProgress():
            return replace(outputs, progress=update)
        case FitUpdate(fit):
            return replace(outputs.with_fit(fit), truth=None)  # the comparison was with another band
        case BandUpdate(fit, band, rho_set, progress):
            outputs = outputs.with_fit(fit).with_band(band)
            return replace(
                outputs, rho_set=rho_set.rings if rho_set else None, progress=progress or outputs.progress
            )
        case PinUpdate(band):
            return replace(outputs, pinned_band=band)
        case CutUpdate(cut, truth, progress):
            return replace(
                outputs, cut=cut, band_crossing=None, truth=truth, progress=progress or outputs.progress
            )
        case CatalogueUpdate(band, significant_ridge, crossing):
            return replace(
                outputs, tested_band=band, significant_ridge=significant_ridge, band_crossing=crossing
            )
        case GraphUpdate(graph):
            return replace(outputs, graph=graph)
        case PathMarksUpdate(comparison, path_marks):
            return replace(outputs, comparison=comparison, path_marks=path_marks)
        case DiagnosticsUpdate(diagnostics):
            return replace(outputs, diagnostics=diagnostics)
        case CompletionUpdate(hints, progress):
            return replace(outputs, hints=hints, progress=progress)
        case _:
            assert_never(update)
