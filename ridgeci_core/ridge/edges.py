"""Interpolation of the derivatives along mesh edges from their endpoint values, without kernel sums."""

import numpy as np

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.symmetric import compute_trace, get_unpacking_indices

_LOG_ROW_COUNT = 5  # the leading rows of `_stack_rows`, which are interpolated on a log scale


class EdgeInterpolator:
    """An interpolator along k edges, each parameterized by t from 0 to 1.

    Parameters
    ----------
    geometry : Geometry
        The geometry of `points`.
    points : (D, n) array
        The nodes, in the embedding.
    derivatives : Derivatives
        The derivatives at the nodes.
    tails, heads : (k,) int arrays
        The node of each edge at t = 0 and at t = 1.
    """

    def __init__(
        self, geometry: Geometry, points: Array, derivatives: Derivatives, tails: Array, heads: Array
    ) -> None:
        self._geometry = geometry
        self._gradient_rows = slice(_LOG_ROW_COUNT, _LOG_ROW_COUNT + geometry.dim)
        self._cubic_rows = slice(1, self._gradient_rows.stop)
        self._start_points = points.take(tails, axis=1)
        self._displacements = points.take(heads, axis=1) - self._start_points

        start_derivatives = derivatives[tails]
        end_derivatives = derivatives[heads]
        tangent_displacements = self._displacements
        start_frames = geometry.compute_tangent_frames(self._start_points)
        end_frames = geometry.compute_tangent_frames(self._start_points + self._displacements)
        if start_frames is not None and end_frames is not None:
            end_derivatives = end_derivatives.rotate_frame(_compute_frame_rotations(start_frames, end_frames))
            tangent_displacements = np.einsum("ijn,jn->in", start_frames, self._displacements)
        self._start_values = _stack_rows(start_derivatives)
        self._differences = _stack_rows(end_derivatives) - self._start_values

        # Cubic Hermite interpolation of the log density, the log counts and the gradient: each endpoint
        # adds a correction for the difference between its slope and the secant's.
        corrections = np.zeros((2, *self._start_values.shape))
        self._hermite_corrections = corrections[:, self._cubic_rows]
        log_bandwidth_change = self._differences[0]
        endpoints = (start_derivatives, end_derivatives)
        for correction, endpoint, sign in zip(corrections, endpoints, (1, -1), strict=True):
            step = tangent_displacements / endpoint.bandwidth
            relative_laplacian = dot(endpoint.gradient, endpoint.gradient) + compute_trace(endpoint.hessian)
            log_density_slope = dot(endpoint.gradient, step) + log_bandwidth_change * relative_laplacian
            correction[1:4] = sign * (log_density_slope - self._differences[1])
            gradient_slope = np.einsum(
                "ijn,jn->in", endpoint.hessian[get_unpacking_indices(geometry.dim)], step
            )
            correction[self._gradient_rows] = sign * (gradient_slope - self._differences[self._gradient_rows])

    def interpolate_points(self, t: Array, edge_indices: Array | slice = slice(None)) -> Array:
        """Return the points at parameter `t` on some or all of the edges.

        Parameters
        ----------
        t : (m,) array
            One parameter value for each selected edge.
        edge_indices : (m,) int array or slice
            The selected edges. The default is all of them.

        Returns
        -------
        (D, m) array
        """
        points = self._start_points[:, edge_indices] + t * self._displacements[:, edge_indices]
        return self._geometry.project_points(points)

    def interpolate_derivatives(self, t: Array) -> Derivatives:
        """Return the derivatives at parameter `t` on every edge.

        Parameters
        ----------
        t : (k,) array
            One parameter value for each edge.

        Returns
        -------
        Derivatives
            In the tangent frame of each edge's start node.
        """
        complement = 1 - t
        start_correction, end_correction = self._hermite_corrections
        rows = self._start_values + t * self._differences
        rows[self._cubic_rows] += t * complement * (complement * start_correction + t * end_correction)
        bandwidth, density, effective_count, ungrouped_count, window_coverage = np.exp(rows[:_LOG_ROW_COUNT])
        gradient = rows[self._gradient_rows]
        hessian = rows[self._gradient_rows.stop :]
        return Derivatives(
            bandwidth, density, effective_count, ungrouped_count, window_coverage, gradient, hessian
        )


def _stack_rows(derivatives: Derivatives) -> Array:
    """Stack the interpolated quantities: the logs of the positive fields, the gradient and the Hessian."""
    positive_fields = [
        derivatives.bandwidth,
        derivatives.density,
        derivatives.effective_count,
        derivatives.ungrouped_count,
        np.minimum(derivatives.window_coverage, 1e30),
    ]
    log_rows = np.log(np.maximum(positive_fields, 1e-300))
    return np.concatenate([log_rows, derivatives.gradient, derivatives.hessian])


def _compute_frame_rotations(new_frames: Array, old_frames: Array) -> Array:
    """Return the (2, 2, n) rotations closest to the change of basis between two nearby tangent frames."""
    cosines = np.einsum("ian,jan->ijn", new_frames, old_frames)
    direction = np.array([cosines[0, 0] + cosines[1, 1], cosines[0, 1] - cosines[1, 0]])
    cos, sin = direction / norm(direction)
    return np.array([[cos, sin], [-sin, cos]])
