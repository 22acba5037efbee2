"""The confidence region {statistic <= threshold} within the support: equation (1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.region.contour import DEFAULT_CONTOUR_TUNING, Contour, ContourTuning, MeshCrossings
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.nonridgeness import Nonridgeness
from ridgeci_core.roots import find_roots
from ridgeci_core.statistic import Statistic

_EVALUATION_BATCH_SIZE = 2000


@dataclass(frozen=True)
class RegionTuning:
    """Tuning constants of the searches for the boundary of a `Region`."""

    max_half_width: float = 8.0
    """The distance, in bandwidths, at which `Region.measure_extent` stops searching."""
    extent_step: float = 0.5
    """The step of that search, in bandwidths. The first step is split in two."""
    extent_iterations: int = 2
    """The number of false-position iterations within the step that crosses the boundary."""
    contour: ContourTuning = DEFAULT_CONTOUR_TUNING
    """The constants of the search along mesh edges, for polygons and surfaces."""


DEFAULT_REGION_TUNING = RegionTuning()


@dataclass(frozen=True, eq=False)
class Region:
    """A sublevel set of a statistic within the support.

    Attributes
    ----------
    estimate : RidgeEstimate
        The density estimate, its support and its mesh.
    statistic : Statistic
        The raw or the standardized nonridgeness.
    threshold : float
        The upper bound on `statistic`. If it is infinite, the region is the whole support.
    tuning : RegionTuning
        The constants of the boundary searches.
    """

    estimate: RidgeEstimate
    statistic: Statistic
    threshold: float
    tuning: RegionTuning = DEFAULT_REGION_TUNING

    def compute_margin(self, derivatives: Derivatives) -> Array:
        """Compute a continuous function that is nonnegative inside the region.

        Parameters
        ----------
        derivatives : Derivatives
            The derivatives at n points.

        Returns
        -------
        (n,) array
            Negative outside the region.
        """
        problem = self.estimate.problem
        return self._apply_threshold(
            problem.compute_nonridgeness(derivatives), problem.compute_support_margin(derivatives)
        )

    def contains(self, points: Array) -> Array:
        """Return whether each of `points` is inside the region.

        Parameters
        ----------
        points : (D, n) array
            In the embedding.

        Returns
        -------
        (n,) bool array
        """
        return self.compute_margin_at(points) >= 0

    def compute_margin_at(self, points: Array) -> Array:
        """Compute the margin at `points`.

        Parameters
        ----------
        points : (D, n) array
            In the embedding.

        Returns
        -------
        (n,) array
            Nonnegative inside the region, and negative outside.
        """
        return self.compute_margin(self.estimate.problem.field(points))

    @cached_property
    def node_margin(self) -> Array:
        """The margin at each mesh node."""
        return self._apply_threshold(self.estimate.node_nonridgeness, self.estimate.node_support_margin)

    @cached_property
    def crossings(self) -> MeshCrossings:
        """The mesh edges that cross the boundary, in two dimensions."""
        return MeshCrossings(self.estimate.problem.geometry, self.estimate.mesh, self.node_margin)

    @cached_property
    def contour(self) -> Contour:
        """The boundary of the region, in two dimensions."""
        return self.crossings.trace_contour(self.compute_margin, self.tuning.contour)

    @cached_property
    def size(self) -> float:
        """The area or volume of the region."""
        if self.estimate.problem.geometry.dim == 2:
            return self.crossings.compute_area(self.contour)
        mesh = self.estimate.quadrature_mesh
        return float(mesh.volumes[self.compute_margin(mesh.derivatives) >= 0].sum())

    def measure_extent(self, points: Array, directions: Array) -> Array:
        """Measure the distance from `points` to the boundary of the region along `directions`.

        Parameters
        ----------
        points : (D, n) array
            Points inside the region, in the embedding.
        directions : (d, n) array
            Unit vectors in the tangent frames of `points`.

        Returns
        -------
        (n,) array
            In the length unit of the geometry, and at most `tuning.max_half_width` local bandwidths.
        """
        problem = self.estimate.problem
        tuning = self.tuning
        ray_count = points.shape[1]
        step = tuning.extent_step
        offsets = np.r_[0, step / 2, np.arange(step, tuning.max_half_width + step / 2, step)]

        def compute_ray_margins(ray_indices: Array, distances: Array) -> Array:
            moved_points = problem.move_points(points[:, ray_indices], directions[:, ray_indices] * distances)
            return self.compute_margin_at(problem.geometry.wrap_points(moved_points))

        # Step outward until the margin is negative. With few active rays, one call evaluates several steps.
        margins = np.ones((len(offsets), ray_count))
        active_rays = np.arange(ray_count)
        start = 1
        while active_rays.size and start < len(offsets):
            batch_offsets = offsets[start : start + 1 + _EVALUATION_BATCH_SIZE // len(active_rays)]
            step_count = len(batch_offsets)
            batch_margins = compute_ray_margins(
                np.tile(active_rays, step_count), batch_offsets.repeat(len(active_rays))
            ).reshape(step_count, -1)
            margins[start : start + step_count, active_rays] = batch_margins
            active_rays = active_rays[(batch_margins >= 0).all(axis=0)]
            start += step_count

        exiting_rays = np.flatnonzero((margins < 0).any(axis=0))
        first_outside = (margins[:, exiting_rays] < 0).argmax(axis=0)
        last_inside = first_outside - 1
        bracket = np.array(
            [
                offsets[last_inside],
                margins[last_inside, exiting_rays],
                offsets[first_outside],
                margins[first_outside, exiting_rays],
            ]
        )
        extents = np.full(ray_count, tuning.max_half_width, float)
        extents[exiting_rays] = find_roots(
            lambda distances: compute_ray_margins(exiting_rays, distances), bracket, tuning.extent_iterations
        )
        return extents * problem.scale.evaluate_at(points)

    def _apply_threshold(self, nonridgeness: Nonridgeness, support_margin: Array) -> Array:
        """Return the minimum of `support_margin` and the margins of the threshold and curvature tests."""
        if np.isinf(self.threshold):
            return support_margin
        values = self.statistic.compute_values(nonridgeness)
        margin = np.minimum(support_margin, 1 - values / max(self.threshold, 1e-150))
        return np.minimum(margin, -nonridgeness.curvature) if self.statistic.needs_curvature_check else margin
