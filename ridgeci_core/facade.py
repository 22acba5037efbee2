"""`Result`, the public facade of the stages' outputs. No stage imports it."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

import shapely
from numpy.typing import ArrayLike

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.inference.clusters import Cluster
from ridgeci_core.inference.containment import compute_region_masks
from ridgeci_core.inference.flatness import FlatnessTest
from ridgeci_core.inference.sharpness import LiteralFormulas
from ridgeci_core.processes import open_process_pool
from ridgeci_core.region.polygons import build_region_polygons
from ridgeci_core.region.region import Region
from ridgeci_core.region.surface import build_region_surface
from ridgeci_core.result.evaluation import PointEvaluation, Transect, compute_transect
from ridgeci_core.result.messages import collect_corrections, collect_warnings, format_advice, format_claim
from ridgeci_core.result.ridge import Ridge
from ridgeci_core.result.shuffles import ChanceTrialRunner
from ridgeci_core.result.stages import SharedStages, StageOutputs
from ridgeci_core.sample.data_checks import is_truncated
from ridgeci_core.sample.geometry import AngularGeometry, Geometry
from ridgeci_core.sample.sample import Sample, to_coordinate_array
from ridgeci_core.settings import Settings
from ridgeci_core.stability.recurrence import Stability, resolve_resample_count
from ridgeci_core.stability.trials import StabilityTrialRunner
from ridgeci_core.structure.chance import ChanceTest, resolve_shuffle_count

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ridgeci_core.centerline.protocols import FeatureBand
    from ridgeci_core.comparison.samples import SampleComparison
    from ridgeci_core.structure.topology import Topology


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A ridge estimate with its confidence region, as `confidence_region` and `Analysis.result` return it.

    Coordinates are the user's, and lengths are in `geometry.unit`. Expensive members are computed on first
    use, and cached. A result can be pickled.
    """

    settings: Settings
    """The settings of the analysis."""
    _shared_stages: SharedStages
    notes: tuple[str, ...]
    """Notes on how the data were treated."""
    stages: StageOutputs = field(init=False)
    """The internal outputs of each stage, to which the other members delegate."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "stages", StageOutputs(self.settings, self._shared_stages))

    @property
    def sample(self) -> Sample:
        """The analyzed sample, with its rows in the order of the input."""
        sample = self.stages.estimate.problem.field.sample
        return sample.source or sample

    @property
    def geometry(self) -> Geometry:
        """The sample's geometry, with the frame in which the stages embed it."""
        return self.stages.estimate.problem.geometry

    @property
    def bandwidth(self) -> float:
        """The median bandwidth at the sample points."""
        return self.scale.median

    @property
    def scale(self) -> BandwidthFunction:
        """The bandwidth as a function of location, in the geometry's embedding."""
        return self.stages.estimate.problem.scale

    def bandwidth_at(self, points: ArrayLike) -> Array:
        """Return the (n,) local bandwidths at (n, d) `points`."""
        return self.scale.evaluate_at(self._embed_points(points))

    @property
    def least_density(self) -> float:
        """The minimum density in the support."""
        return self.stages.min_support_density

    @property
    def ridge(self) -> Ridge:
        """The estimated ridge."""
        return self.stages.ridge

    @property
    def suprema(self) -> Array:
        """The supremum of each bootstrap replicate."""
        return self.stages.suprema

    @property
    def threshold(self) -> float:
        """The 1 - alpha quantile of `suprema`."""
        return self.stages.threshold

    def run_bootstrap(self) -> Self:
        """Draw the replicates now instead of at the first use of the region, and return this result."""
        self.stages.compute_region()
        return self

    def build_catalogue(self) -> Self:
        """Build `topology` and `clusters` now instead of at their first use, and return this result."""
        self.stages.compute_topology()
        self.stages.compute_clusters()
        return self

    def level_set(self, level: float) -> Region:
        """Return the set where the statistic is at most `level`. Infinity gives the support."""
        return self.stages.compute_level_set(level)

    @property
    def filament_band(self) -> FeatureBand | Region:
        """The confidence band of the centerlines or walls, in the form that `outline` accepts."""
        return self.stages.filament_band

    @property
    def share_searched(self) -> float:
        """The fraction of the sample's weight that lies in the support."""
        return self.stages.estimate.searched_fraction

    @property
    def support_fraction(self) -> float:
        """The region's area or volume over that of the support."""
        return self.stages.support_fraction

    @cached_property
    def polygons(self) -> shapely.MultiPolygon:
        """The region in two dimensions. On a sphere it is split where the user's longitudes wrap."""
        return self.outline()

    @cached_property
    def filament_polygons(self) -> shapely.MultiPolygon:
        """The confidence band of the centerlines in two dimensions, in the format of `polygons`."""
        return self.outline(self.filament_band)

    def outline(
        self, level: float | Region | FeatureBand | None = None, *, west: float | None = None
    ) -> shapely.MultiPolygon:
        """Compute the polygons of a level set of the statistic.

        Parameters
        ----------
        level
            A level for `level_set`, or a set such as `filament_band`. The default is the confidence region.
        west
            On a sphere, the longitude at which the output's range starts, in degrees.

        Returns
        -------
        shapely.MultiPolygon

        Raises
        ------
        ParameterError
            If the sample does not have two dimensions.
        """
        require(self.geometry.dim == 2, "points", "have two dimensions for polygons", self.geometry.dim)
        if level is None:
            level = self.stages.region
        elif isinstance(level, SupportsFloat):
            level = self.level_set(float(level))
        return build_region_polygons(level, west) if isinstance(level, Region) else level.build_polygons(west)

    @cached_property
    def surface(self) -> tuple[Array, Array]:
        """The region's boundary in three dimensions: (v, 3) vertices and (t, 3) triangles."""
        return self._triangulate_boundary(self.stages.region)

    @cached_property
    def filament_surface(self) -> tuple[Array, Array]:
        """The boundary of `filament_band` in three dimensions, in the format of `surface`."""
        return self._triangulate_boundary(self.filament_band)

    def contains(self, points: ArrayLike) -> Array:
        """Return an (n,) bool array that marks which of (n, d) `points` lie in the confidence region."""
        region = self.stages.region
        return compute_region_masks([region], self._embed_points(points))[0]

    def in_support(self, points: ArrayLike) -> Array:
        """Return an (n,) bool array that marks which of (n, d) `points` lie in the support."""
        return compute_region_masks([self.stages.support], self._embed_points(points))[0]

    def membership(self, points: ArrayLike) -> Array:
        """Return `contains` and `in_support` as a (2, n) array, from one evaluation of (n, d) `points`."""
        return compute_region_masks([self.stages.region, self.stages.support], self._embed_points(points))

    def evaluate(self, points: ArrayLike) -> PointEvaluation:
        """Evaluate the density, its derivatives and both statistics at (n, d) `points`."""
        problem = self.stages.estimate.problem
        embedded = self._embed_points(points)
        return PointEvaluation(problem, embedded, problem.field(embedded), self.settings.kind)

    def cut(self, point: ArrayLike) -> Transect:
        """Evaluate the estimate along a line normal to the ridge, where that is nearest to (d,) `point`."""
        return compute_transect(self.stages.region, self._embed_points(point))

    def replicate_curves(self, index: int) -> list[Array]:
        """Return the (k, d) ridge curves of the bootstrap replicate whose supremum is `suprema[index]`."""
        estimate = self.stages.resampling.estimate_replicate_ridge(index)
        return [self.geometry.to_coordinates(estimate.points[:, indices]) for indices in estimate.polylines]

    @property
    def topology(self) -> Topology:
        """The catalogue of significant filaments or walls."""
        return self.stages.topology

    @property
    def clusters(self) -> list[Cluster]:
        """Significant round peaks, by descending `n_points`. They are no evidence for significant ridge."""
        return self.stages.compute_clusters()

    @cached_property
    def needs_window(self) -> bool:
        """Whether the data appear truncated, so that a `window` would remove false ridges at the edges."""
        if self.sample.window is not None or self.geometry.period:
            return False
        return is_truncated(self.sample.coordinates, angular=isinstance(self.geometry, AngularGeometry))

    def chance_test(self, shuffles: int | None = None) -> ChanceTest:
        """Test each filament or wall against refits of the sample with its clumps moved at random.

        Parameters
        ----------
        shuffles
            The number of randomizations, from 1 / alpha - 1 to 10,000. The default is 99, or the lower
            limit if that is larger.

        Returns
        -------
        ChanceTest

        Raises
        ------
        ParameterError
            If `shuffles` is out of range.
        """
        shuffle_count = resolve_shuffle_count(shuffles, self.settings.alpha)
        return ChanceTest.of(self, list(map(ChanceTrialRunner(self), range(shuffle_count))))

    def estimate_stability(
        self,
        resample_count: int | None = None,
        *,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> Stability:
        """Repeat the whole analysis on resamples, and measure how much of the catalogue recurs.

        A resample is a random two thirds of the points or, if they have groups, of the groups. It depends
        only on `settings.rng` and its index, so the outcome is the same for any `workers` or `executor`.

        Parameters
        ----------
        resample_count
            The number of resamples, from 2 to 10,000. The default is 50.
        workers
            The number of processes. The default is one for each core, and 1 runs the trials in this process.
            The calling script needs no `__main__` guard.
        executor
            Runs the trials instead of those processes. For Dask, pass `client.get_executor()`.

        Returns
        -------
        Stability

        Raises
        ------
        ParameterError
            If `resample_count` or `workers` is out of range.
        """
        indices = range(resolve_resample_count(resample_count))
        with nullcontext(executor) if executor else open_process_pool(workers, len(indices)) as pool:
            trials = list((pool.map if pool else map)(StabilityTrialRunner(self), indices))
        return Stability.from_trials(self, trials)

    def compare_samples(self, labels: ArrayLike) -> SampleComparison:
        """Test whether each path has moved, or has changed its share of the points, between two samples.

        Parameters
        ----------
        labels : (n,) array-like
            One of two values of any type for each input point. The lesser marks the first sample. A point
            whose label is missing is in neither.

        Returns
        -------
        SampleComparison
            Its `table` has a row for each path. `first_count` and `second_count` are its members in each
            sample. `max_shift` is the largest distance between their centerlines, among the significant
            ones if there are any, at `max_shift_arc_length`. The significant ones lie from `shift_start` to
            `shift_end`. `rate_ratio` is the path's share of the second sample over its share of the first,
            within `rate_ratio_low` and `rate_ratio_high`. That interval, `shift_p_value` and `rate_p_value`
            are adjusted for all tests of all paths, so a path `differs` if either p-value is at most alpha.
            The shift is NaN if a sample has almost no points on the path.

        Raises
        ------
        ParameterError
            If `labels` is invalid, or the features are walls.
        """
        from ridgeci_core.comparison.samples import compare_samples  # slow to import

        ridge_dim = self.settings.ridge_dim
        require(ridge_dim == 1, "ridge_dim", "be 1 to compare samples", ridge_dim)
        sample = self.stages.estimate.problem.field.sample
        return compare_samples(sample, self.topology.paths, labels, self.settings.alpha)

    def flatness_test(self) -> FlatnessTest:
        """Test constant density along the ridge (case b) against varying density (case a)."""
        return self.stages.compute_flatness_test()

    def sharpness(self) -> float:
        """Estimate beta-prime, which is 1 if nonridgeness is proportional to the distance from the ridge."""
        return self.stages.compute_sharpness()

    def literal_formulas(self) -> LiteralFormulas:
        """Evaluate equations (28) and (29) exactly as printed, on the unit cube."""
        return self.stages.compute_literal_formulas()

    @property
    def claim(self) -> str:
        """The statement of the level and the target of the band and of the ridge region."""
        return format_claim(self.settings, self.scale, self.geometry)

    @property
    def advice(self) -> str | None:
        """Why the result is uninformative and which setting to change; None if there is no advice."""
        return format_advice(self.stages)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Warnings that the data need a window, another geometry or smaller groups."""
        return collect_warnings(self.stages.estimate, self.needs_window)

    @property
    def corrections(self) -> dict[str, str]:
        """The message of each automatic correction that was applied, by the name that disables it."""
        return collect_corrections(self.stages)

    def plot(
        self, ax: Any = None, *, legend: bool = True, stability: Stability | None = None, **look: Any
    ) -> Any:
        """Draw the map with Matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is new axes.
        legend
            Whether to draw the legend.
        stability
            The outcome of `estimate_stability`, by which to mark the features.
        **look
            Fields of `ridgeci_core.maps.Look`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ridgeci_core.figures.figure import plot_result  # the statistics need no Matplotlib

        return plot_result(self, ax, legend, stability, **look)

    def __repr__(self) -> str:
        summary = (
            f"{len(self.sample.coordinates):,} points, {self.settings.replicates:,} replicates, "
            f"threshold {self.threshold:.3g}; the region takes {self.support_fraction:.1%} of the support."
        )
        lines = [self.claim, summary, self.advice, *self.notes, *self.corrections.values(), *self.warnings]
        return "\n".join(filter(None, dict.fromkeys(lines)))

    def _embed_points(self, points: ArrayLike) -> Array:
        return self.geometry.embed_coordinates(to_coordinate_array(points, "points", self.geometry.dim))

    def _triangulate_boundary(self, region: Region | FeatureBand) -> tuple[Array, Array]:
        require(self.geometry.dim == 3, "points", "have three dimensions for a surface", self.geometry.dim)
        if not isinstance(region, Region):
            return region.build_surface()
        vertices, triangles = build_region_surface(region)
        return self.geometry.to_coordinates(vertices), triangles
