"""The results of the pipeline's stages, projected onto the map, with their cached layers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ridgeci_app.model.diagnostics import FeatureGraph, RidgeDiagnostics
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.state import BandSpec
from ridgeci_core import Result, coverage, maps
from ridgeci_core.frontend import AngularGeometry, Array, is_truncated
from ridgeci_core.runtime import LRUCache

_LAYER_CACHE_SIZE = 24
_OUTLINE_CACHE_SIZE = 4
_TRUTH_CACHE_SIZE = 2  # one entry for each target
_MAX_PROBE_CANDIDATES = 500
_MIN_DRAFT_VERTICES = (
    4000  # a shorter outline is cheap, and its mesh is so coarse that a draft would look rough
)

type _LayerCache = LRUCache[tuple[maps.LayerContent]]  # wrapped in a tuple, because None cannot be cached


@dataclass(frozen=True)
class JobProgress:
    """A description of the running stage, and the completed `fraction` of the job, from 0 to 1."""

    text: str
    fraction: float


class Outline(NamedTuple):
    """Projected `rings`, separated by rows of NaN. A draft is only as accurate as the mesh is fine."""

    rings: Array
    is_draft: bool


@dataclass(frozen=True, eq=False)
class TruthComparison:
    """The true ridge of an example, restricted to the support and compared with the ridge region.

    Attributes
    ----------
    lines : ndarray
        The projected true ridge.
    uncovered_points : ndarray
        Its projected points that are outside the region.
    uncovered_fraction : float
    """

    lines: Array
    uncovered_points: Array
    uncovered_fraction: float


@dataclass(frozen=True)
class ResultHints:
    """Whether to suggest a window, and the sentence that compares the band with the reference lines."""

    needs_window: bool
    line_comparison: str


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """A ridge estimate. It is reused while only the settings of the bootstrap change.

    Attributes
    ----------
    projected_data : ProjectedDataset
    result : Result
        Use it only for values that need no bootstrap. `ConfidenceBand.result` has the current settings.
    ridge : ndarray
        The projected polylines of the whole ridge.
    """

    projected_data: ProjectedDataset
    result: Result
    ridge: Array
    _outline_cache: LRUCache[Array] = field(default_factory=lambda: LRUCache(_OUTLINE_CACHE_SIZE))
    _truth_cache: LRUCache[tuple[int, Array]] = field(default_factory=lambda: LRUCache(_TRUTH_CACHE_SIZE))
    _layer_cache: _LayerCache = field(default_factory=lambda: LRUCache(_LAYER_CACHE_SIZE))

    @classmethod
    def from_result(cls, projected_data: ProjectedDataset, result: Result) -> RidgeFit:
        """Project the ridge of `result` onto the map of `projected_data`."""
        return cls(projected_data, result, maps.project_ridge(projected_data.projection, result))

    def get_layer(self, name: str, frame: maps.Viewport) -> maps.LayerContent:
        """Return the content in `frame` of the layer `name`, which must need no bootstrap."""
        return _get_layer(self._layer_cache, self.result, name, frame, self.projected_data.default_extent)

    @cached_property
    def default_probe(self) -> Array:
        """The point with the largest eigenvalue gap in the denser half of the ridge."""
        ridge_points = self.result.ridge.points
        points = ridge_points if len(ridge_points) else self.result.sample.coordinates
        points = points[:: 1 + len(points) // _MAX_PROBE_CANDIDATES]
        evaluation = self.result.evaluate(points)
        is_dense = evaluation.density >= np.median(evaluation.density)
        return points[np.where(is_dense, evaluation.gap, -1).argmax()]

    @cached_property
    def needs_window(self) -> bool:
        """Whether to suggest a window. One drawn on the page cannot correct an edge in the third axis."""
        result = self.result
        if result.geometry.dim == 2 or not result.needs_window:
            return result.needs_window
        return is_truncated(
            result.sample.coordinates[:, :2], angular=isinstance(result.geometry, AngularGeometry)
        )

    def compute_outline(self, result: Result, level: float, *, allow_draft: bool = False) -> Outline:
        """Return the outline where the statistic of a two-dimensional `result` equals `level`.

        With `allow_draft`, a long outline that is not cached is a draft.
        """
        projection = self.projected_data.projection
        key = (result.settings.statistic, level)
        region = result.level_set(level)
        is_cached = self._outline_cache.get_if_present(key) is not None
        if allow_draft and not is_cached and region.crossings.edge_count >= _MIN_DRAFT_VERTICES:
            return Outline(projection.project_draft_outline(region), is_draft=True)
        rings = self._outline_cache.get_or_compute(
            key, lambda: maps.polygons_to_rings(projection.project_region(result, region))
        )
        return Outline(rings, is_draft=False)

    def compare_with_truth(self, result: Result) -> TruthComparison | None:
        """Compare the region of `result` with the true ridge. Return None if none is known in the support."""
        projection = self.projected_data.projection
        true_ridge = self.projected_data.dataset.true_ridge(result)
        if true_ridge is None:
            return None
        supported_count, lines = self._truth_cache.get_or_compute(
            result.settings.target,
            lambda: (
                result.in_support(true_ridge.points).sum(),
                maps.project_true_ridge(projection, result, true_ridge),
            ),
        )
        if not supported_count:
            return None
        uncovered = coverage.escaped(result, true_ridge)
        return TruthComparison(lines, projection.project_points(uncovered), len(uncovered) / supported_count)


@dataclass(frozen=True, eq=False)
class ConfidenceBand:
    """A bootstrapped result with its projected ridge region. The centerlines' band is computed later.

    Attributes
    ----------
    result : Result
        In a draft, it has fewer replicates than were requested.
    outline : ndarray or Surface
        The rings of the region or, in three dimensions, its surface.
    projection : Projection
    spec : BandSpec
    has_draft_outline : bool
        Whether a band with the same `result` and the exact outline is to follow.
    """

    result: Result
    outline: Array | maps.SurfaceMesh
    projection: maps.Projection
    spec: BandSpec
    has_draft_outline: bool = False
    _layer_cache: _LayerCache = field(default_factory=lambda: LRUCache(_LAYER_CACHE_SIZE))

    @classmethod
    def from_result(cls, fit: RidgeFit, result: Result, *, allow_draft: bool = False) -> ConfidenceBand:
        """Compute the region of `result`, which has the ridge estimate of `fit`. See `compute_outline`."""
        projected_data = fit.projected_data
        projection = projected_data.projection
        spec = BandSpec(projected_data.spec, result.settings)
        if box := projected_data.box:
            return cls(result, maps.build_band_surface(box, result, entire_region=True), projection, spec)
        outline = fit.compute_outline(result, result.threshold, allow_draft=allow_draft)
        return cls(result, outline.rings, projection, spec, outline.is_draft)

    def get_layer(self, name: str, frame: maps.Viewport | None = None) -> maps.LayerContent:
        """Return the content of the layer `name` in `frame`, which defaults to the band's map or box."""
        unit_extent = maps.View(0, 1, 0, 1)
        frame = frame or maps.Viewport(self.projection, unit_extent, 1, 1)
        return _get_layer(self._layer_cache, self.result, name, frame, unit_extent)

    @property
    def primary_outline(self) -> maps.LayerContent:
        """The content of the strong layer, which a pin shows. Unless that is the region, it needs the fit."""
        return self.outline if maps.PlotData(self.result).is_region_primary else self.get_layer("band")

    @property
    def advice(self) -> str | None:
        """The advice of the result; None until the significance test has run."""
        return self.result.advice if self.result.stages.significance.is_computed else None

    @cached_property
    def graph(self) -> FeatureGraph:
        """The filaments or walls, computed on first access."""
        return FeatureGraph.from_result(self.projection, self.result)

    @cached_property
    def diagnostics(self) -> RidgeDiagnostics | None:
        """The sharpness and flatness of the ridge, computed on first access."""
        return RidgeDiagnostics.from_result(self.result)


def _get_layer(
    cache: _LayerCache, result: Result, name: str, frame: maps.Viewport, default_extent: maps.View
) -> maps.LayerContent:
    """Return a layer's content from `cache`. A layer that is independent of the view has a single entry."""
    if name not in maps.VIEW_DEPENDENT_LAYERS and not isinstance(frame.projection, maps.PlaneProjection):
        frame = maps.Viewport(frame.projection, default_extent, 1, 1)
    (content,) = cache.get_or_compute(
        (name, frame), lambda: (maps.compute_layer_content(name, maps.PlotData(result), frame),)
    )
    return content
