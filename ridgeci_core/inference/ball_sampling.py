"""Evaluate a quantity over small balls, for the suprema and infima of section 3.6."""

from collections.abc import Callable

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.ridge.problem import RidgeProblem

_POINTS_PER_CIRCLE = 16


def evaluate_on_balls(
    problem: RidgeProblem,
    centers: Array,
    radii: Array | float,
    quantity: Callable[[Derivatives], Array],
    include_interior: bool = True,
) -> Array:
    """Evaluate `quantity` on great circles of each ball, aligned with the Hessian's eigenvectors.

    Parameters
    ----------
    problem
        The density estimate and the definition of its ridge.
    centers : (D, n) array
        Ball centers, in the embedding.
    radii : (n,) array or float
        Ball radii, in the geometry's unit.
    quantity
        Maps the derivatives at m points to (m,) values.
    include_interior
        Whether to evaluate at the center and at half the radius too.

    Returns
    -------
    (p, n) array
        The values at the p evaluation points of each ball.
    """
    dim = problem.geometry.dim
    ball_count = centers.shape[1]
    angles = 2 * np.pi * np.arange(_POINTS_PER_CIRCLE) / _POINTS_PER_CIRCLE
    circles = [
        np.outer(np.cos(angles), np.eye(dim)[0]) + np.outer(np.sin(angles), axis) for axis in np.eye(dim)[1:]
    ]
    interior = [np.zeros((1, dim)), *(circle[::2] / 2 for circle in circles)] if include_interior else []
    unit_offsets = np.concatenate(circles + interior)
    offsets = np.einsum("pk,kin->ipn", unit_offsets, problem.compute_eigensystem(problem.field(centers))[1])
    offsets *= radii / problem.scale.evaluate_at(centers)
    points = problem.move_points(np.tile(centers, len(unit_offsets)), offsets.reshape(dim, -1))
    return quantity(problem.field(points)).reshape(len(unit_offsets), ball_count)
