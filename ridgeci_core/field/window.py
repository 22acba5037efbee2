"""Edge correction: divide the estimate by the fraction of the kernel that lies inside the window.

Points that are uniform in the window then have a constant expected density up to its edge.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ridgeci_core.arrays import Array, compute_weighted_quantile
from ridgeci_core.errors import ParameterError
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.multiscale import MultiscaleKernelSum
from ridgeci_core.field.quadrature import (
    COARSE_QUADRATURE_TUNING,
    DEFAULT_QUADRATURE_TUNING,
    discretize_window,
)
from ridgeci_core.field.window_boundary import WindowBoundary
from ridgeci_core.sample.binning import BinnedSample, bin_points_in_batches, compute_cell_side
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.sample.sample import Sample

MIN_WINDOW_COVERAGE = 0.1
"""The `Derivatives.window_coverage` below which the density is no longer fully corrected."""


@dataclass(frozen=True)
class EdgeCorrectionTuning:
    """Constants that decide where a window ends the support. The *window density* is the smoothed window."""

    polygon_edge_density: float = 0.5
    """The window density at a polygon's edge: half of a kernel lies inside a straight edge."""
    polygon_edge_fraction: float = 0.8
    """For a narrow polygon, that level is at most this fraction of the median window density at the data."""
    interior_margin: float = 4.5
    """This many bandwidths inside a polygon, the window density is 1 without quadrature."""
    randoms_edge_fraction: float = 0.3
    """With random points, the support ends at this fraction of their median density at the data.

    Completeness may vary inside the window, so only a large drop counts as its edge.
    """


DEFAULT_EDGE_CORRECTION_TUNING = EdgeCorrectionTuning()


@dataclass(frozen=True)
class SmoothedPolygon:
    """The window density of a polygon. It has the interface of `MultiscaleKernelSum`."""

    kernel_sum: MultiscaleKernelSum
    """The sum over the quadrature, which is valid near the boundary."""
    boundary: WindowBoundary
    """The polygon's boundary."""
    interior_margin: float
    """The distance inside it, in bandwidths, beyond which the density is 1."""

    def __call__(self, points: Array, bandwidth: Array) -> Derivatives:
        """Evaluate the density and its log derivatives at (D, n) `points`, each with its `bandwidth`."""
        indices = np.flatnonzero(~self.boundary.is_interior(points, self.interior_margin * bandwidth))
        near = self.kernel_sum(points[:, indices], bandwidth[indices])

        def fill_interior(values: Array, interior_value: float) -> Array:
            filled = np.full((*values.shape[:-1], len(bandwidth)), interior_value, values.dtype)
            filled[..., indices] = values
            return filled

        infinities = np.full(len(bandwidth), np.inf)
        gradient, hessian = fill_interior(near.gradient, 0), fill_interior(near.hessian, 0)
        density = fill_interior(near.density, 1)
        return Derivatives(bandwidth, density, infinities, infinities, infinities, gradient, hessian)

    def compute_density(self, points: Array, bandwidth: Array) -> Array:
        """Return the (n,) density at (D, n) `points`, each smoothed with its entry of `bandwidth`."""
        return self(points, bandwidth).density


@dataclass(frozen=True)
class EdgeCorrection:
    """The observation window, smoothed with the same kernel as the data."""

    window_kernel_sum: MultiscaleKernelSum | SmoothedPolygon
    """Evaluates the window density."""
    interior_density: float
    """The window density far from the edge; for random points, its median at the data."""
    edge_density: float
    """The window density at which the support ends."""
    has_sampling_error: bool
    """Whether the window consists of random points, which add their own sampling error."""

    def correct_derivatives(self, derivatives: Derivatives, points: Array) -> Derivatives:
        """Divide the data's density by the window density.

        Parameters
        ----------
        derivatives : Derivatives
            Of the uncorrected estimate at `points`.
        points : ndarray of shape (D, n)

        Returns
        -------
        Derivatives
            With `window_coverage` set, and the effective counts reduced for any random points' error.
        """
        window: Derivatives = self.window_kernel_sum(points, derivatives.bandwidth)
        count_factor: Array | int = 1
        if self.has_sampling_error:
            count_factor = window.effective_count / np.maximum(
                derivatives.effective_count + window.effective_count, 1e-300
            )
        clipped_window_density = np.maximum(window.density, MIN_WINDOW_COVERAGE * self.edge_density)
        return replace(
            derivatives,
            density=derivatives.density * self.interior_density / clipped_window_density,
            effective_count=derivatives.effective_count * count_factor,
            ungrouped_count=derivatives.ungrouped_count * count_factor,
            window_coverage=window.density / self.edge_density,
            gradient=derivatives.gradient - window.gradient,
            hessian=derivatives.hessian - window.hessian,
        )


def make_edge_correction(
    sample: Sample,
    cells: BinnedSample,
    bandwidth_function: BandwidthFunction,
    focus_points: Array | None,
    tuning: EdgeCorrectionTuning = DEFAULT_EDGE_CORRECTION_TUNING,
) -> EdgeCorrection | None:
    """Build the edge correction for the window of `sample`.

    Parameters
    ----------
    sample : Sample
    cells : BinnedSample
        The binned `sample`. The correction is valid near these cells.
    bandwidth_function : BandwidthFunction
    focus_points : ndarray of shape (D, k), or None
        If given, the correction is coarse, and valid near these points instead.
    tuning : EdgeCorrectionTuning

    Returns
    -------
    EdgeCorrection or None
        None if `sample` has no window.

    Raises
    ------
    ParameterError
        If the window density is zero at half or more of the sample. Not checked with `focus_points`.
    """
    window = sample.window
    geometry = sample.geometry
    if window is None:
        return None
    quadrature_tuning = DEFAULT_QUADRATURE_TUNING
    if focus_points is not None:
        quadrature_tuning = COARSE_QUADRATURE_TUNING
        cells = BinnedSample.from_isotropic_cells(focus_points, np.ones(focus_points.shape[1]), 0)

    is_random = isinstance(window, np.ndarray)
    kernel_sum: MultiscaleKernelSum | SmoothedPolygon
    if is_random:
        kernel_sum = MultiscaleKernelSum(
            partial(_bin_random_points, window, geometry), bandwidth_function, geometry
        )
    else:
        boundary = WindowBoundary(window, geometry)
        make_sources = partial(
            discretize_window, sample, boundary, cells, bandwidth_function, tuning=quadrature_tuning
        )
        quadrature_sum = MultiscaleKernelSum(make_sources, bandwidth_function, geometry, normalization=1.0)
        kernel_sum = SmoothedPolygon(quadrature_sum, boundary, tuning.interior_margin)

    coarse_cells = cells.merge_cells(bandwidth_function.median)[0]
    probe_points = geometry.project_points(coarse_cells.points)
    window_density = kernel_sum.compute_density(probe_points, bandwidth_function.evaluate_at(probe_points))
    median_density = compute_weighted_quantile(window_density, coarse_cells.weight, 0.5)
    if median_density <= 0 and focus_points is None:
        raise ParameterError(
            "window", "cover the points", median_density, "random points far from most of them"
        )

    if is_random:
        edge_density = tuning.randoms_edge_fraction * median_density
        return EdgeCorrection(kernel_sum, median_density, edge_density if edge_density else 1, is_random)
    edge_density = min(tuning.polygon_edge_density, tuning.polygon_edge_fraction * median_density)
    return EdgeCorrection(kernel_sum, 1.0, edge_density, is_random)


def _bin_random_points(points: Array, geometry: Geometry, bandwidth: float) -> BinnedSample:
    return bin_points_in_batches(points, 2 * compute_cell_side(bandwidth, geometry))
