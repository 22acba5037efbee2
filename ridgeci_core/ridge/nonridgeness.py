"""Nonridgeness: the paper's statistic p, and its standardized version z.

Eigenvalues are in descending order: lambda_1 >= ... >= lambda_d. On a ridge of dimension r, the gradient is
orthogonal to the last d - r eigenvectors, and lambda_(r+1) < 0. The functions accept any trailing shape, so
one call processes a whole batch of replicates.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.jit import jit_cached, to_contiguous_array
from ridgeci_core.symmetric import compute_eigensystem, compute_eigenvalues_3x3, get_packed_indices

_EPSILON = 1e-30  # added to denominators that can be zero


@dataclass(frozen=True)
class Nonridgeness:
    """The components of both statistics, relative to the density and with the bandwidth as unit length.

    Attributes
    ----------
    derivatives : Derivatives
        The derivatives that the components were computed from. All arrays have their trailing shape.
    log_density : bool
        Whether the eigenvalues are those of the log density or of the plain density.
    normal_gradient_squared : array
        The squared norm of the gradient component normal to the ridge, p^2.
    gradient_norm_squared : array
        The squared norm of the gradient.
    eigenvalue_gap : array
        lambda_r - lambda_(r+1).
    curvature : array
        lambda_(r+1).
    """

    derivatives: Derivatives
    log_density: bool
    normal_gradient_squared: Array
    gradient_norm_squared: Array
    eigenvalue_gap: Array
    curvature: Array

    @property
    def excess_curvature(self) -> Array:
        """The concavity normal to the ridge, in excess of any concavity along it."""
        return np.minimum(self.eigenvalue_gap, -self.curvature)

    def compute_raw(self) -> Array:
        """Return the paper's statistic p = |V' grad|, in the units of the data (section 3)."""
        p = np.sqrt(self.normal_gradient_squared) / self.derivatives.bandwidth
        return p if self.log_density else p * self.derivatives.density

    def compute_standardized(self) -> Array:
        """Return z: the smallest change to gradient and Hessian, in standard errors, that gives a ridge.

        Projecting the gradient onto the ridge direction has one cost, and rotating the Hessian onto the
        gradient has another. The best combination costs their parallel sum. A positive `curvature` must
        also be removed, which adds a third cost.
        """
        components = (
            self.normal_gradient_squared,
            self.gradient_norm_squared,
            self.eigenvalue_gap,
            self.curvature,
        )
        costs = np.empty(self.normal_gradient_squared.shape, self.normal_gradient_squared.dtype)
        flat_components = (
            to_contiguous_array(component, costs.dtype).reshape(-1) for component in components
        )
        _fill_costs(costs.reshape(-1), *flat_components)
        costs *= self.derivatives.precision
        return np.sqrt(costs, out=costs)

    def compute_gap_score(self) -> Array:
        """Return `eigenvalue_gap` in standard errors: how well the ridge direction is determined (F2)."""
        return self.eigenvalue_gap * np.sqrt(self.derivatives.precision / 2)


def compute_nonridgeness(derivatives: Derivatives, ridge_dim: int, log_density: bool) -> Nonridgeness:
    """Decompose the gradient in `derivatives` along the eigenvectors of the Hessian.

    Parameters
    ----------
    derivatives : Derivatives
        Of any trailing shape.
    ridge_dim : int
        The dimension r of the ridge.
    log_density : bool
        Whether the Hessian is that of the log density or of the plain density.

    Returns
    -------
    Nonridgeness
    """
    gradient = derivatives.gradient
    hessian = select_hessian(derivatives, log_density)
    dim = len(gradient)
    if dim > 3:
        eigenvalues, eigenvectors = compute_eigensystem(hessian)
        normal_gradient = np.einsum("ij...,j...->i...", eigenvectors[ridge_dim:], gradient)
        return Nonridgeness(
            derivatives,
            log_density,
            normal_gradient_squared=dot(normal_gradient, normal_gradient),
            gradient_norm_squared=dot(gradient, gradient),
            eigenvalue_gap=eigenvalues[ridge_dim - 1] - eigenvalues[ridge_dim],
            curvature=eigenvalues[ridge_dim],
        )
    components = np.empty((4, *gradient.shape[1:]), gradient.dtype)
    flat_components, flat_gradient, flat_hessian = (
        to_contiguous_array(array, gradient.dtype).reshape(len(array), -1)
        for array in (components, gradient, hessian)
    )
    if dim == 2:
        _fill_components_2d(flat_components, flat_gradient, flat_hessian)
    else:
        _fill_components_3d(flat_components, flat_gradient, flat_hessian, ridge_dim == 1)
    return Nonridgeness(derivatives, log_density, *components)


def select_hessian(derivatives: Derivatives, log_density: bool) -> Array:
    """Return the Hessian of log f if `log_density`, and otherwise that of f divided by f (section 3.7.3).

    The two differ by the outer product of the gradient of log f.

    Parameters
    ----------
    derivatives : Derivatives
        Of any trailing shape.
    log_density : bool
        Selects the Hessian.

    Returns
    -------
    (d (d + 1) / 2, ...) array
        The packed upper triangle.
    """
    if log_density:
        return derivatives.hessian
    i, j = get_packed_indices(len(derivatives.gradient))
    return derivatives.hessian + derivatives.gradient[i] * derivatives.gradient[j]


@jit_cached
def _fill_components_2d(components: Array, gradient: Array, hessian: Array) -> None:
    """Fill `components` (4, n) with the last four fields of `Nonridgeness`, in closed form."""
    float_type = components.dtype.type
    for k in range(components.shape[1]):
        x, y = gradient[0, k], gradient[1, k]
        half_difference = (hessian[0, k] - hessian[2, k]) * float_type(0.5)
        off_diagonal = hessian[1, k]
        norm_squared = x * x + y * y
        half_gap = np.sqrt(half_difference * half_difference + off_diagonal * off_diagonal)
        # For eigenvectors at angle t, (cos 2t, sin 2t) = (half_difference, off_diagonal) / half_gap.
        tangential_excess = (half_difference * (x * x - y * y) + float_type(2) * off_diagonal * x * y) / (
            half_gap + float_type(_EPSILON)
        )
        normal_squared = max(norm_squared - tangential_excess, float_type(0)) * float_type(0.5)
        curvature = hessian[2, k] + half_difference - half_gap
        components[0, k] = normal_squared
        components[1, k] = norm_squared
        components[2, k] = float_type(2) * half_gap
        components[3, k] = curvature


@jit_cached
def _fill_components_3d(components: Array, gradient: Array, hessian: Array, is_filament: bool) -> None:
    """Fill `components` (4, n) as `_fill_components_2d` does, for a filament or a wall."""
    float_type = components.dtype.type
    for k in range(components.shape[1]):
        x, y, z = gradient[0, k], gradient[1, k], gradient[2, k]
        xx, xy, xz = hessian[0, k], hessian[1, k], hessian[2, k]
        yy, yz, zz = hessian[3, k], hessian[4, k], hessian[5, k]
        largest, middle, smallest = compute_eigenvalues_3x3((xx, xy, xz, yy, yz, zz), float_type)
        # The isolated eigenvalue belongs to the tangent of a filament, or to the normal of a wall.
        isolated, opposite = (largest, smallest) if is_filament else (smallest, largest)

        # Sylvester's formula for the projection onto its eigenvector, with (u, v, w) = Hessian @ gradient.
        u = xx * x + xy * y + xz * z
        v = xy * x + yy * y + yz * z
        w = xz * x + yz * y + zz * z
        partial_sum = (u - middle * x) * (u - opposite * x) + (v - middle * y) * (v - opposite * y)
        projection_squared = (partial_sum + (w - middle * z) * (w - opposite * z)) / (
            (isolated - middle) * (isolated - opposite) + float_type(_EPSILON)
        )
        norm_squared = x * x + y * y + z * z
        normal_squared = norm_squared - projection_squared if is_filament else projection_squared
        components[0, k] = min(max(normal_squared, float_type(0)), norm_squared)
        components[1, k] = norm_squared
        gap, curvature = (largest - middle, middle) if is_filament else (middle - smallest, smallest)
        components[2, k] = gap
        components[3, k] = curvature


@jit_cached
def _fill_costs(
    costs: Array, normal_squared: Array, norm_squared: Array, gap: Array, curvature: Array
) -> None:
    """Fill `costs` with z^2 at unit precision, from the last four fields of `Nonridgeness`."""
    float_type = costs.dtype.type
    for k in range(len(costs)):
        sine_squared = min(normal_squared[k] / (norm_squared[k] + float_type(_EPSILON)), float_type(0.5))
        convexity = max(curvature[k], float_type(0))
        rotation_cost = float_type(2) * gap[k] * gap[k] * sine_squared * (float_type(1) - sine_squared)
        costs[k] = (
            normal_squared[k] * rotation_cost / (normal_squared[k] + rotation_cost + float_type(_EPSILON))
            + float_type(2 / 3) * convexity * convexity
        )
