"""The kernel density estimate of a sample, with a constant or an adaptive bandwidth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.multiscale import MultiscaleKernelSum
from ridgeci_core.field.resampling_units import ResamplingUnits, make_resampling_units
from ridgeci_core.field.window import EdgeCorrection, make_edge_correction
from ridgeci_core.sample.binning import BinnedSample, bin_points, bin_points_in_batches, compute_cell_side
from ridgeci_core.sample.geometry import Geometry, PeriodicGeometry
from ridgeci_core.sample.sample import Sample, is_in_polygon

MAX_COORDINATE_IN_BANDWIDTHS = 1e12
"""The distance from the origin beyond which float64 cannot resolve a cell."""
_MAX_COARSE_CELL_SIDE = 0.85  # bandwidths


class _SampleBinning(NamedTuple):
    """A sample binned at one cell size."""

    cell_size: float
    cells: BinnedSample
    cell_indices: Array | None
    """The cell of each sample point; None if the sample has no groups."""


_latest_binnings: WeakKeyDictionary[Sample, _SampleBinning] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _LazyResamplingUnits:
    """The inputs of `make_resampling_units`, which is called on first use."""

    sample: Sample
    bandwidth_function: BandwidthFunction
    binning: _SampleBinning
    cell_bandwidth: Array | float

    @cached_property
    def units_and_inflation(self) -> tuple[ResamplingUnits, Array | None]:
        """The units and, with groups, the ratio of weight variance to weight for each cell of `binning`."""
        cell_indices = self.binning.cell_indices
        unit_size = self.sample.geometry.floor_to_octave(self.cell_bandwidth)
        if cell_indices is not None:  # errors within a group add up instead of averaging out
            unit_size = unit_size / 2
        coarse_cells, parent_indices = self.binning.cells.merge_cells(unit_size)
        coarse_indices = None if cell_indices is None else parent_indices[cell_indices]
        units, variance_inflation = make_resampling_units(
            self.sample, coarse_cells, coarse_indices, self.bandwidth_function
        )
        return units, None if variance_inflation is None else variance_inflation[parent_indices]

    def inflate_cells(self) -> BinnedSample:
        """Return the cells of `binning`, with the variance that groups add to their weights."""
        cells = self.binning.cells
        if self.binning.cell_indices is None:
            return cells
        return replace(cells, weight_variance=cells.weight * self.units_and_inflation[1])


@dataclass(frozen=True, eq=False)
class KernelDensityEstimate:
    """A Gaussian kernel density estimate. Create one with `estimate_density`, and call it to evaluate it."""

    sample: Sample
    bandwidth_function: BandwidthFunction
    """The bandwidth at every location."""
    cells: BinnedSample
    """The binned sample, at the resolution that the local bandwidth requires."""
    _lazy_units: _LazyResamplingUnits
    edge_correction: EdgeCorrection | None
    """The correction for the sample's window; None without a window."""

    @property
    def geometry(self) -> Geometry:
        """The geometry of `sample`."""
        return self.sample.geometry

    @property
    def resampling_units(self) -> ResamplingUnits:
        """The units that the bootstrap resamples, computed on first use."""
        return self._lazy_units.units_and_inflation[0]

    @cached_property
    def kernel_sum(self) -> MultiscaleKernelSum:
        """The estimate without edge correction."""
        return MultiscaleKernelSum(self._make_source_cells, self.bandwidth_function, self.geometry)

    def __call__(self, points: Array, bandwidth: Array | None = None) -> Derivatives:
        """Evaluate the edge-corrected density and its log derivatives at `points`.

        Parameters
        ----------
        points : ndarray of shape (D, n)
        bandwidth : ndarray of shape (n,), optional
            The default is the value of `bandwidth_function` at `points`.

        Returns
        -------
        Derivatives
        """
        derivatives = self.kernel_sum(
            points, self.bandwidth_function.evaluate_at(points) if bandwidth is None else bandwidth
        )
        if isinstance(
            self.geometry, PeriodicGeometry
        ):  # the estimate is periodic; restrict the support to one box
            face_distance = self.geometry.compute_face_distance(points) / derivatives.bandwidth
            return replace(derivatives, window_coverage=np.exp(face_distance.clip(-1, 1)))
        if self.edge_correction is None:
            return derivatives
        return self.edge_correction.correct_derivatives(derivatives, points)

    def compute_density(self, points: Array) -> Array:
        """Return the (n,) density at (D, n) `points`. This is cheaper than evaluating all derivatives."""
        if self.edge_correction is None:
            return self.kernel_sum.compute_density(points, self.bandwidth_function.evaluate_at(points))
        return self(points).density

    def compute_completeness(self, points: Array) -> Array:
        """Return the relative completeness of the observations at `points`.

        Parameters
        ----------
        points : ndarray of shape (D, n)

        Returns
        -------
        ndarray of shape (n,)
            1 inside a polygon window or a periodic box, and 0 outside. For a window of random points,
            their density relative to its median at the data. Without a window, 1.
        """
        if isinstance(self.geometry, PeriodicGeometry):
            return (self.geometry.compute_face_distance(points) >= 0).astype(float)
        if self.edge_correction is None:
            return np.ones(points.shape[1])
        window = self.sample.window
        if isinstance(window, np.ndarray):
            window_density = self.edge_correction.window_kernel_sum.compute_density(
                points, self.bandwidth_function.evaluate_at(points)
            )
            return window_density / self.edge_correction.interior_density
        return is_in_polygon(window, self.geometry.to_coordinates(points), self.geometry).astype(float)

    def _make_source_cells(self, bandwidth: float) -> BinnedSample:
        """Return `cells`, coarsened for the scale level `bandwidth` if the bandwidth is adaptive."""
        if not self.bandwidth_function.is_adaptive:
            return self.cells
        cells = self.cells.merge_cells(compute_cell_side(bandwidth, self.geometry))[0]
        return cells.coarsen_cells(bandwidth, self.geometry)


def estimate_density(
    sample: Sample,
    bandwidth_function: BandwidthFunction,
    *,
    cell_size: float | None = None,
) -> KernelDensityEstimate:
    """Bin `sample` and build its kernel density estimate.

    Parameters
    ----------
    sample : Sample
    bandwidth_function : BandwidthFunction
    cell_size : float, optional
        The side of the finest cells, from `compute_cell_side`. The default suits the minimum bandwidth.

    Returns
    -------
    KernelDensityEstimate

    Raises
    ------
    ParameterError
        If the bandwidth is too large for the geometry or too small for floating-point precision, or a
        window of random points does not cover the sample.
    """
    _validate_bandwidth(sample, bandwidth_function)
    geometry = sample.geometry
    bandwidth_function = bandwidth_function.convert_to_frame(geometry.frame)

    # Cell sizes change by octaves, so that a small change of bandwidth leaves each cell its bootstrap draws.
    binning = _bin_sample(
        sample, cell_size or float(compute_cell_side(bandwidth_function.min_bandwidth, geometry))
    )
    cell_bandwidth: Array | float = bandwidth_function.median
    if bandwidth_function.is_adaptive:
        binning, cell_bandwidth = _adapt_binning(binning, bandwidth_function, geometry)
    lazy_units = _LazyResamplingUnits(sample, bandwidth_function, binning, cell_bandwidth)
    cells = lazy_units.inflate_cells().coarsen_cells(cell_bandwidth, geometry)
    edge_correction = make_edge_correction(sample, cells, bandwidth_function, None)
    return KernelDensityEstimate(sample, bandwidth_function, cells, lazy_units, edge_correction)


def estimate_coarse_density(
    sample: Sample, bandwidth: float, focus_points: Array | None = None
) -> KernelDensityEstimate:
    """Build an estimate that is cheaper than `estimate_density`, and accurate enough to select a bandwidth.

    Parameters
    ----------
    sample : Sample
    bandwidth : float
        A constant bandwidth.
    focus_points : ndarray of shape (D, k), optional
        If given, a window is integrated coarsely and only near these points.

    Returns
    -------
    KernelDensityEstimate
    """
    bandwidth_function = BandwidthFunction(bandwidth)
    binning = _bin_sample(sample, float(sample.geometry.floor_to_octave(_MAX_COARSE_CELL_SIDE * bandwidth)))
    lazy_units = _LazyResamplingUnits(sample, bandwidth_function, binning, bandwidth)
    cells = lazy_units.inflate_cells()
    edge_correction = make_edge_correction(sample, cells, bandwidth_function, focus_points)
    return KernelDensityEstimate(sample, bandwidth_function, cells, lazy_units, edge_correction)


def _adapt_binning(
    binning: _SampleBinning, bandwidth_function: BandwidthFunction, geometry: Geometry
) -> tuple[_SampleBinning, Array]:
    """Merge the cells of `binning` to the side that their local bandwidth requires, and return that too."""
    fine_bandwidth = bandwidth_function.evaluate_at(geometry.project_points(binning.cells.points))
    cells, parent_indices = binning.cells.merge_cells(compute_cell_side(fine_bandwidth, geometry))
    cell_bandwidth = np.empty(len(cells.weight))
    cell_bandwidth[parent_indices] = fine_bandwidth
    cell_indices = None if binning.cell_indices is None else parent_indices[binning.cell_indices]
    return _SampleBinning(binning.cell_size, cells, cell_indices), cell_bandwidth


def _validate_bandwidth(sample: Sample, bandwidth_function: BandwidthFunction) -> None:
    """Raise `ParameterError` unless the bandwidth suits the geometry and the size of the coordinates."""
    geometry = sample.geometry
    bandwidth = bandwidth_function.median
    rule = f"be at most the sphere's radius, {geometry.radius:.4g} {geometry.unit}"
    require(bandwidth <= geometry.radius, "bandwidth", rule, bandwidth)

    half_period = min(geometry.period or [np.inf]) / 2
    rule = f"be at most half the box's side, {half_period:g}, everywhere"
    require(
        bandwidth_function.max_bandwidth <= half_period, "bandwidth", rule, bandwidth_function.max_bandwidth
    )

    resolution = max(sample.points.max(), -sample.points.min()) / MAX_COORDINATE_IN_BANDWIDTHS
    rule = f"be at least {resolution:.3g}, which coordinates this large can resolve"
    require(bandwidth >= resolution, "bandwidth", rule, bandwidth)
    require(1e-40 < bandwidth < 1e40, "bandwidth", "lie between 1e-40 and 1e40", bandwidth)


def _bin_sample(sample: Sample, cell_size: float) -> _SampleBinning:
    """Bin `sample`, or reuse its latest binning. One `cell_size` serves a whole octave of bandwidths."""
    binning = _latest_binnings.get(sample)
    if binning is None or binning.cell_size != cell_size:
        if sample.groups is None:
            cells = bin_points_in_batches(sample.points, cell_size, sample.weights, sample.weight_variance)
            cell_indices = None
        else:
            cells, cell_indices = bin_points(sample.points, cell_size, sample.weights, sample.weight_variance)
        binning = _SampleBinning(cell_size, cells, cell_indices)
        _latest_binnings[sample] = binning
    return binning
