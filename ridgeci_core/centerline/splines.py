"""Cubic B-splines for a set of curves, stored as flat arrays with one entry for each knot interval."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.centerline.curves import LocalParameters, interpolate_columns
from ridgeci_core.centerline.mixture import STRIP_COUNT, STRIP_FRACTIONS
from ridgeci_core.sample.geometry import Geometry

# The weights of an interval's four control points, as polynomials in the fraction, lowest power first.
_BASIS_POLYNOMIALS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_BASIS_DERIVATIVES = [np.polynomial.polynomial.polyder(_BASIS_POLYNOMIALS, order).T for order in range(3)]


@dataclass(frozen=True)
class SplineTuning:
    """Constants of `build_splines`."""

    min_spacing_in_scatters: float = 3.25
    """Lower limit of the knot spacing, which is otherwise one bandwidth. The scatter along a curve blurs
    any shorter wave, and the fit would amplify noise to restore it."""
    margin_interval_count: int = 2
    """The number of intervals beyond each end of an open curve, within which the end is estimated."""
    max_interval_count: int = 600
    """The knots of a longer curve are spaced more widely, since its covariance matrix is dense."""

    def compute_spacing(self, parameters: LocalParameters) -> Array:
        """Return the knot spacing at each location of `parameters`."""
        return np.maximum(parameters.bandwidth, self.min_spacing_in_scatters * parameters.total_scatter)


DEFAULT_SPLINE_TUNING = SplineTuning()


def evaluate_basis(fractions: Array, derivative_order: int = 0) -> Array:
    """Return the (4, n) weights of an interval's control points at `fractions`, or their derivatives."""
    squares = fractions * fractions
    powers = np.array([np.ones(len(fractions)), fractions, squares, squares * fractions])
    return _BASIS_DERIVATIVES[derivative_order] @ powers[: 4 - derivative_order]


@dataclass(frozen=True, eq=False)
class SplineSet:
    """Splines with J intervals and K control points in all. Each control point moves along its q normals.

    A *position* on a curve counts intervals from its first knot, so it has a fractional part.
    """

    geometry: Geometry
    interval_bounds: Array
    """(curves + 1,) the first interval of each curve, then J."""
    is_closed: Array
    """(curves,) whether each curve is periodic."""
    node_positions: list[Array]
    """The positions of each curve's nodes."""
    parameters: LocalParameters
    """The parameters in each interval."""
    control_indices: Array
    """(4, J) the control points of each interval."""
    control_points: Array
    """(D, 4, J) their locations. A curve that winds around a periodic box has two images of some."""
    control_normals: Array
    """(q, D, 4, J) their unit normals, which are parallel along each curve."""

    @cached_property
    def curve_indices(self) -> Array:
        """(J,) the curve of each interval."""
        return np.repeat(np.arange(len(self.is_closed)), np.diff(self.interval_bounds))

    @cached_property
    def interval_lengths(self) -> Array:
        """(J,) the length of each interval."""
        return norm(self.evaluate_at(*self.strips, 1)).reshape(-1, STRIP_COUNT).mean(axis=1)

    @cached_property
    def strips(self) -> tuple[Array, Array]:
        """The interval and the fraction at the center of each strip, as (4 J,) arrays."""
        interval_count = self.interval_bounds[-1]
        return np.repeat(np.arange(interval_count), STRIP_COUNT), np.tile(STRIP_FRACTIONS, interval_count)

    @cached_property
    def strip_frames(self) -> tuple[Array, Array, Array]:
        """The result of `compute_frames` at the center of each strip."""
        return self.compute_frames(*self.strips)

    @cached_property
    def end_positions(self) -> Array:
        """(curves, 2) the positions of each curve's first and last nodes."""
        return np.array([(positions[0], positions[-1]) for positions in self.node_positions])

    @cached_property
    def control_slots(self) -> tuple[Array, Array]:
        """For each control point, the two (K,) indices of one of its entries in `control_indices`."""
        return np.divmod(np.unique(self.control_indices, return_index=True)[1], self.control_indices.shape[1])

    def find_adjacent_intervals(self) -> Array:
        """Return the (2, m) pairs of consecutive intervals of a curve."""
        inner = np.flatnonzero(np.diff(self.curve_indices) == 0)
        closing = np.array([self.interval_bounds[:-1], self.interval_bounds[1:] - 1])[:, self.is_closed]
        return np.c_[np.array([inner, inner + 1]), closing]

    def locate_positions(self, curve_indices: Array | int, positions: Array) -> tuple[Array, Array]:
        """Return the interval and the fraction within it, for (n,) `positions` on `curve_indices`."""
        first = self.interval_bounds[curve_indices]
        counts = self.interval_bounds[curve_indices + 1] - first
        positions = np.where(self.is_closed[curve_indices], positions % counts, positions)
        ranks = np.floor(positions).astype(int).clip(0, counts - 1)
        return first + ranks, positions - ranks

    def interpolate_parameters(self, curve_indices: Array | int, positions: Array) -> LocalParameters:
        """Return the parameters at (n,) `positions` on `curve_indices`."""
        before, fractions = self.locate_positions(curve_indices, positions - 0.5)
        after = self.locate_positions(curve_indices, np.floor(positions - 0.5) + 1)[0]
        return LocalParameters(*interpolate_columns(np.array(self.parameters), before, after, fractions))

    def evaluate_at(self, intervals: Array, fractions: Array, derivative_order: int = 0) -> Array:
        """Return (D, n) points, or their derivatives by position, at (n,) `intervals` and `fractions`."""
        basis = evaluate_basis(fractions, derivative_order)
        values = np.einsum("cn,icn->in", basis, self.control_points.take(intervals, axis=2))
        return values if derivative_order else self.geometry.project_points(values)

    def compute_tangents(self, intervals: Array, fractions: Array) -> Array:
        """Return (D, n) unit tangents."""
        velocities = self.evaluate_at(intervals, fractions, 1)
        return velocities / norm(velocities)

    def compute_frames(self, intervals: Array, fractions: Array) -> tuple[Array, Array, Array]:
        """Return (D, n) unit tangents, (q, D, n) unit normals, and the (q, n) curvature along each normal."""
        velocities = self.evaluate_at(intervals, fractions, 1)
        speeds = norm(velocities)
        tangents = velocities / speeds
        normals = np.einsum(
            "cn,aicn->ain", evaluate_basis(fractions), self.control_normals.take(intervals, axis=3)
        )
        normals -= np.einsum("ain,in->an", normals, tangents)[:, None] * tangents
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        curvatures = np.einsum("ain,in->an", normals, self.evaluate_at(intervals, fractions, 2)) / speeds**2
        return tangents, normals, curvatures

    def build_matrix(self, values: Array, intervals: Array | slice = slice(None)) -> sparse.csr_array:
        """Return the (n, K) matrix whose rows hold (4, n) `values` at the control points of `intervals`."""
        columns = self.control_indices[:, intervals]
        row_count = columns.shape[1]
        arrays = (values.T.ravel(), columns.T.ravel(), 4 * np.arange(row_count + 1))
        return sparse.csr_array(arrays, shape=(row_count, self.control_indices.max() + 1))

    def linearize_turning(self) -> tuple[Array, Array]:
        """Return the curvature at the two inner control points of each interval, times its length.

        Returns
        -------
        angles : (2, q, J) array
            In radians.
        derivatives : (2, 4, J) array
            With respect to the normal displacement of each of the interval's control points.
        """
        chords = np.diff(self.control_points, axis=1)
        lengths = norm(chords)
        scales = 2 * lengths[1] / (lengths[:-1] + lengths[1:])
        turns = np.diff(chords / lengths, axis=1)
        angles = np.einsum("aicj,icj->caj", self.control_normals[:, :, 1:3], turns) * scales[:, None]
        derivatives = np.zeros((2, 4, len(lengths[0])))
        for side in range(2):
            before, after = scales[side] / lengths[side : side + 2]
            # Moving a bend towards its center tightens it, which makes the translations of a circle free.
            tightening = dot(angles[side], angles[side]) / lengths[1]
            derivatives[side, side : side + 3] = before, tightening - before - after, after
        return angles, derivatives

    def displace_controls(self, displacements: Array) -> SplineSet:
        """Return the splines with their control points moved by (K, q) normal `displacements`."""
        moves = np.einsum("cja,aicj->icj", displacements[self.control_indices], self.control_normals)
        return replace(self, control_points=self.control_points + moves)
