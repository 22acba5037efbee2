"""The estimate at given points, and along a transect of the ridge."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.nonridgeness import Nonridgeness
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.statistic import Statistic

_TRANSECT_POINT_COUNT = 241
_MIN_TRANSECT_HALF_LENGTH = 3.0  # bandwidths
_TRANSECT_PADDING_FACTOR = 1.2  # times the distance to the region's farther edge


@dataclass(frozen=True)
class PointEvaluation:
    """The estimate at n points, in the data's units.

    Derivatives are those of the log density or of the density, according to `log_density`. On a sphere
    their axes are east and north.
    """

    _problem: RidgeProblem
    _points: Array
    _derivatives: Derivatives
    _statistic: Statistic

    @property
    def bandwidth(self) -> Array:
        """(n,) local bandwidths."""
        return self._derivatives.bandwidth

    @property
    def density(self) -> Array:
        """(n,) estimated densities."""
        return self._derivatives.density

    @property
    def in_support(self) -> Array:
        """(n,) bool array of the points that lie in the support."""
        return self._problem.compute_support_margin(self._derivatives) >= 0

    @property
    def gradient(self) -> Array:
        """(n, d) gradients."""
        return self._to_user_components(self._derivatives.gradient * self._gradient_unit).T

    @property
    def eigenvalues(self) -> Array:
        """(n, d) eigenvalues of the Hessian, in descending order."""
        return (
            self._problem.compute_eigensystem(self._derivatives)[0] * self._gradient_unit / self.bandwidth
        ).T

    @property
    def eigenvectors(self) -> Array:
        """(n, d, d) array in which `[i, k]` is the k-th eigenvector at point i."""
        eigenvectors = self._problem.compute_eigensystem(self._derivatives)[1]
        return np.stack([self._to_user_components(vectors).T for vectors in eigenvectors], axis=1)

    @property
    def nonridgeness(self) -> Array:
        """(n,) raw nonridgeness, the paper's p."""
        return self._nonridgeness.compute_raw()

    @property
    def z(self) -> Array:
        """(n,) nonridgeness in standard errors."""
        return self._nonridgeness.compute_standardized()

    @property
    def statistic(self) -> Array:
        """(n,) values that the threshold applies to: `nonridgeness` or `z`."""
        return self._statistic.compute_values(self._nonridgeness)

    @property
    def gap(self) -> Array:
        """(n,) lambda_r - lambda_(r+1) in standard errors. Assumption (F2) needs it well above zero."""
        return self._nonridgeness.compute_gap_score()

    def _to_user_components(self, vectors: Array) -> Array:
        return self._problem.geometry.to_user_components(self._points, vectors)

    @cached_property
    def _nonridgeness(self) -> Nonridgeness:
        return self._problem.compute_nonridgeness(self._derivatives)

    @property
    def _gradient_unit(self) -> Array:
        """The factor from a log-density gradient per bandwidth to the data's units."""
        return (1.0 if self._problem.log_density else self.density) / self.bandwidth


@dataclass(frozen=True)
class Transect:
    """The estimate along a straight line that is normal to the ridge."""

    centre: Array
    """(d,) intersection with the ridge, in the user's coordinates."""
    points: Array
    """(k, d) points on the line."""
    offsets: Array
    """(k,) signed distances from `centre`."""
    values: PointEvaluation
    """The estimate at `points`."""
    band: tuple[float, float] | None
    """The offsets of the ridge region's two edges; None if `centre` is outside the region."""
    capped: bool = False
    """Whether the search for an edge reached its limit, so that `band` is a lower bound of the extent."""


def compute_transect(region: Region, point: Array) -> Transect:
    """Compute the transect through the ridge point nearest to `point`.

    Parameters
    ----------
    region
        The confidence region.
    point : (D, 1) array
        A point in the embedding. If the ridge is empty, the transect passes through this point.

    Returns
    -------
    Transect
    """
    estimate = region.estimate
    problem = estimate.problem
    geometry = problem.geometry
    if estimate.points.size:
        point = estimate.points[:, [norm(estimate.points - point).argmin()]]
    normal = problem.compute_eigensystem(problem.field(point))[1][problem.ridge_dim]
    components = geometry.to_user_components(point, normal)
    normal *= np.sign(components[np.abs(components).argmax()])
    h = float(problem.scale.evaluate_at(point)[0])
    band = None
    is_capped = False
    half_length = _MIN_TRANSECT_HALF_LENGTH
    if region.contains(point)[0]:
        backward_extent, forward_extent = region.measure_extent(np.tile(point, 2), np.c_[-normal, normal])
        band = (-float(backward_extent), float(forward_extent))
        max_extent = max(backward_extent, forward_extent) / h
        is_capped = bool(max_extent > region.tuning.max_half_width - 1e-9)
        half_length = max(half_length, _TRANSECT_PADDING_FACTOR * max_extent)
    # The sinh spacing is finest at the center, where the ridge is.
    offsets = half_length * np.sinh(np.linspace(-2, 2, _TRANSECT_POINT_COUNT)) / np.sinh(2)
    points = problem.move_points(np.tile(point, len(offsets)), normal * offsets)
    values = PointEvaluation(problem, points, problem.field(geometry.wrap_points(points)), region.statistic)
    return Transect(
        geometry.to_coordinates(point)[0],
        geometry.to_coordinates(points),
        offsets * h,
        values,
        band,
        is_capped,
    )
