"""The estimated ridge, in the user's coordinates."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.inference.significance import SignificanceTest
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.structure.distance import compute_arc_lengths


class Ridge:
    """The estimated ridge, which `Result.ridge` returns.

    Every array has one entry for each of `points`. Expensive ones are computed on first use.

    Parameters
    ----------
    estimate
        The ridge estimate, in the embedding.
    significance
        The significance test of `estimate`.
    poisson_significance
        Its test against unclustered points.
    alpha
        The false discovery rate.
    compute_region
        Returns the confidence region. Only the widths call it, since it runs the bootstrap.
    """

    def __init__(
        self,
        estimate: RidgeEstimate,
        significance: SignificanceTest,
        poisson_significance: SignificanceTest,
        alpha: float,
        compute_region: Callable[[], Region],
    ) -> None:
        self._estimate = estimate
        self._significance = significance
        self._poisson_significance = poisson_significance
        self._alpha = alpha
        self._compute_region = compute_region

    @cached_property
    def points(self) -> Array:
        """(m, d) points on the ridge."""
        return self._estimate.problem.geometry.to_coordinates(self._estimate.points)

    @property
    def curve_indices(self) -> list[Array]:
        """Indices into `points` along each curve of a one-dimensional ridge."""
        return self._estimate.polylines

    @cached_property
    def curves(self) -> list[Array]:
        """Ordered (k, d) arrays; a closed curve repeats its first point. Empty unless `ridge_dim` is 1."""
        return [self.points[indices] for indices in self.curve_indices]

    @cached_property
    def arc_lengths(self) -> list[Array]:
        """The distance along each curve from its first point, in the bandwidth's unit."""
        return compute_arc_lengths(self._estimate)

    @property
    def converged(self) -> Array:
        """False where mean shift, which finds ridges in three or more dimensions, did not converge."""
        return self._estimate.converged

    @property
    def bandwidth(self) -> Array:
        """The local bandwidth."""
        return self._estimate.derivatives.bandwidth

    @property
    def density(self) -> Array:
        """The estimated density."""
        return self._estimate.derivatives.density

    @cached_property
    def direction(self) -> Array:
        """(m, d) unit tangents of arbitrary sign: Cartesian, or (east, north) on a sphere."""
        estimate = self._estimate
        return estimate.problem.geometry.to_user_components(estimate.points, self._eigenvectors[0]).T

    @cached_property
    def significant(self) -> Array:
        """True where the ridge is a filament (or a wall), at a false discovery rate of alpha."""
        return self._significance.compute_mask(self._alpha)

    @cached_property
    def candidate(self) -> Array:
        """True where the ridge is significant only against unclustered points."""
        return self._poisson_significance.compute_mask(self._alpha) & ~self.significant

    @cached_property
    def p_value(self) -> Array:
        """The probability that a chance segment is as strong as the point's; 1 outside all segments."""
        return self._significance.p_values

    @cached_property
    def q_value(self) -> Array:
        """The smallest false discovery rate at which the point's segment is significant; 1 outside all."""
        return self._significance.q_values

    @cached_property
    def width(self) -> Array:
        """The band's full width along the normal of least curvature, up to 16 bandwidths."""
        return self.width_at(slice(None))

    def width_at(self, which: Array | slice) -> Array:
        """Compute `width` at a subset of the points.

        Parameters
        ----------
        which : int array, bool array or slice
            An index into `points`.

        Returns
        -------
        (k,) array
            The widths, in the bandwidth's unit.
        """
        points = self._estimate.points[:, which]
        normals = self._eigenvectors[self._estimate.problem.ridge_dim][:, which]
        extents = self._compute_region().measure_extent(np.tile(points, 2), np.c_[normals, -normals])
        return extents.reshape(2, -1).sum(axis=0)

    @cached_property
    def _eigenvectors(self) -> Array:
        return self._estimate.problem.compute_eigensystem(self._estimate.derivatives)[1]
