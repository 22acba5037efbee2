"""A surface as a bicubic B-spline of heights over a plane, on the grid cells that it occupies.

A *position* is a pair of coordinates in the plane, in cells from the grid's corner. The cells are the
mixture's blocks, and their quadrants are its strips.
"""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.centerline.curves import LocalParameters
from ridgeci_core.centerline.mixture import STRIP_COUNT
from ridgeci_core.centerline.splines import DEFAULT_SPLINE_TUNING, evaluate_basis

STRIPS_PER_SIDE = 2
_QUADRANTS = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])


@dataclass(frozen=True)
class HeightFieldTuning:
    """Constants of `build_height_field`."""

    max_control_count: int = 900
    """The knots of a larger surface are spaced more widely, since its covariance matrix is dense."""
    footprint_radius: float = 1.0
    """The surface stays within this many bandwidths of its ridge points, as projected onto the plane."""
    interpolation_penalty: float = 0.05
    """The weight of the second differences when the spline is fitted to points, relative to one cell's."""


DEFAULT_HEIGHT_FIELD_TUNING = HeightFieldTuning()


class SurfaceSeed(NamedTuple):
    """The part of the ridge from which the fit of one surface starts."""

    points: Array
    """(3, k) ridge points in the embedding, continuous across the faces of a periodic box."""
    axes: Array
    """(3, 3) the right-handed axes of their plane, as rows: the longer, the shorter, and the normal."""
    parameters: LocalParameters
    """The initial parameters at the points."""


@dataclass(frozen=True, eq=False)
class SplineGrid:
    """The J occupied cells of a square grid in a plane, and their K control points."""

    origin: Array
    """(3, 1) the grid's corner in the embedding."""
    axes: Array
    """(3, 3) the grid's two axes and the plane's normal, as rows."""
    spacing: float
    """The side of a cell."""
    footprint_depths: Array
    """For each strip of the whole grid, its signed distance in strips into the footprint of the ridge."""

    @cached_property
    def cell_mask(self) -> Array:
        """Marks the cells that overlap the footprint, and their neighbors."""
        cell_depths = sliding_window_view(self.footprint_depths, (STRIPS_PER_SIDE,) * 2)
        is_overlapping = cell_depths[::STRIPS_PER_SIDE, ::STRIPS_PER_SIDE].max(axis=(2, 3)) > 0
        return ndimage.maximum_filter(is_overlapping, 3)

    @cached_property
    def cell_corners(self) -> Array:
        """(2, J) the position of each cell."""
        return np.array(np.nonzero(self.cell_mask))

    @cached_property
    def control_count(self) -> int:
        """K."""
        return int(self._control_grid.max()) + 1

    @cached_property
    def control_indices(self) -> Array:
        """(J, 4, 4) the control points of each cell."""
        return sliding_window_view(self._control_grid, (4, 4))[self.cell_mask]

    @cached_property
    def strip_coordinates(self) -> Array:
        """(2, 4 J) the index of each strip in `footprint_depths`."""
        return (STRIPS_PER_SIDE * self.cell_corners[..., None] + _QUADRANTS[:, None]).reshape(2, -1)

    @cached_property
    def strips(self) -> tuple[Array, Array]:
        """The (4 J,) cells and the (2, 4 J) fractions of the strips' centers."""
        return self.locate_positions((self.strip_coordinates + 0.5) / STRIPS_PER_SIDE)

    def find_strips(self, cells: Array, fractions: Array) -> Array:
        """Return the (n,) indices of the strips that contain (2, n) `fractions` of `cells`."""
        return STRIP_COUNT * cells + STRIPS_PER_SIDE * (fractions[0] >= 0.5) + (fractions[1] >= 0.5)

    def find_adjacent_cells(self) -> Array:
        """Return the (2, m) pairs of cells that share a side."""
        return np.hstack(
            [_find_stencils(_number_entries(self.cell_mask), shape).T for shape in ((2, 1), (1, 2))]
        )

    def locate_positions(self, positions: Array) -> tuple[Array, Array]:
        """Return the (n,) nearest occupied cells of (2, n) `positions`, and the (2, n) fractions in them."""
        indices = np.floor(positions).astype(int).clip(0, np.array(self.cell_mask.shape)[:, None] - 1)
        cells = self._nearest_cells[*indices]
        return cells, positions - self.cell_corners[:, cells]

    def to_local(self, points: Array) -> tuple[Array, Array]:
        """Return the (2, n) positions and the (n,) heights of (3, n) `points`."""
        local = self.axes @ (points - self.origin)
        return local[:2] / self.spacing, local[2]

    def build_matrix(self, cells: Array, fractions: Array, blurs: Array | float = 0.0) -> sparse.csr_array:
        """Return the (n, K) matrix of the heights, plus `blurs` times their Laplacian by position."""
        u, v = (evaluate_basis(row) + blurs * evaluate_basis(row, 2) for row in fractions)
        values = np.einsum("an,bn->nab", u, v)
        arrays = (values.ravel(), self.control_indices[cells].ravel(), 16 * np.arange(len(cells) + 1))
        return sparse.csr_array(arrays, shape=(len(cells), self.control_count))

    def build_difference_matrix(self, order: int) -> sparse.csr_array:
        """Return the control points' differences of `order`, weighted so that their norm is isotropic."""
        matrices = []
        for first_order in range(order + 1):
            u, v = (np.diff(np.eye(k + 1), k)[:, 0] for k in (first_order, order - first_order))
            stencil = np.sqrt(comb(order, first_order)) * np.outer(u, v)
            columns = _find_stencils(self._control_grid, stencil.shape)
            bounds = stencil.size * np.arange(len(columns) + 1)
            arrays = (np.tile(stencil.ravel(), len(columns)), columns.ravel(), bounds)
            matrices.append(sparse.csr_array(arrays, shape=(len(columns), self.control_count)))
        return sparse.vstack(matrices, format="csr")

    @cached_property
    def _control_grid(self) -> Array:
        return _number_entries(sliding_window_view(np.pad(self.cell_mask, 3), (4, 4)).any(axis=(2, 3)))

    @cached_property
    def _nearest_cells(self) -> Array:
        indices = ndimage.distance_transform_edt(~self.cell_mask, return_distances=False, return_indices=True)
        return _number_entries(self.cell_mask)[*indices]


@dataclass(frozen=True, eq=False)
class HeightField:
    """One surface, with the mixture's parameters and its rim."""

    grid: SplineGrid
    """The plane and the cells."""
    heights: Array
    """(K,) the control points' heights."""
    ridge_heights: Array
    """(K,) those that represent the ridge."""
    parameters: LocalParameters
    """The parameters in each cell."""
    rim_margins: Array
    """For each strip of the whole grid, its approximate signed distance in strips inside the rim."""

    def evaluate_heights(self, cells: Array, fractions: Array, *orders: tuple[int, int]) -> Array:
        """Return (len(orders), n) derivatives of the height by length along the grid's two axes."""
        controls = self.heights[self.grid.control_indices.transpose(1, 2, 0)].take(cells, axis=2)
        rows = {
            i: np.einsum("an,abn->bn", evaluate_basis(fractions[0], i), controls)
            for i in {i for i, _ in orders}
        }
        bases = {j: evaluate_basis(fractions[1], j) for j in {j for _, j in orders}}
        return np.array([dot(rows[i], bases[j]) / self.grid.spacing ** (i + j) for i, j in orders])

    def evaluate_at(self, cells: Array, fractions: Array) -> Array:
        """Return the (3, n) points at (2, n) `fractions` of `cells`."""
        grid = self.grid
        coordinates = grid.spacing * (grid.cell_corners.take(cells, axis=1) + fractions)
        return grid.origin + grid.axes.T @ np.r_[coordinates, self.evaluate_heights(cells, fractions, (0, 0))]

    def compute_frames(self, cells: Array, fractions: Array) -> tuple[Array, Array, Array]:
        """Return (2, 3, n) orthonormal tangents, (3, n) unit normals, and (n,) sums of the curvatures."""
        du, dv, duu, duv, dvv = self.evaluate_heights(
            cells, fractions, (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
        )
        ones = np.ones(len(cells))
        normals = self.grid.axes.T @ [-du, -dv, ones]
        tangents = self.grid.axes.T @ [ones, 0 * ones, du]
        stretches = norm(normals)
        normals /= stretches
        tangents /= norm(tangents)
        curvatures = ((1 + dv**2) * duu - 2 * du * dv * duv + (1 + du**2) * dvv) / stretches**3
        return np.array([tangents, np.cross(normals, tangents, axis=0)]), normals, curvatures

    def approach_foot_points(self, cells: Array, fractions: Array, targets: Array) -> Array:
        """Take a Gauss-Newton step from `fractions` towards the points nearest to (3, n) `targets`."""
        positions, target_heights = self.grid.to_local(targets)
        derivatives = self.evaluate_heights(cells, fractions, (0, 0), (1, 0), (0, 1))
        slopes = derivatives[1:]
        target_fractions = positions - self.grid.cell_corners.take(cells, axis=1)
        excess = (target_heights - derivatives[0]) / self.grid.spacing
        excess -= dot(slopes, target_fractions - fractions)
        return target_fractions + slopes * excess / (1 + dot(slopes, slopes))


def build_height_field(
    seed: SurfaceSeed,
    previous: HeightField | None = None,
    tuning: HeightFieldTuning = DEFAULT_HEIGHT_FIELD_TUNING,
) -> HeightField:
    """Approximate a part of the ridge by a spline.

    Parameters
    ----------
    seed
        The ridge points and their plane.
    previous
        An earlier fit to `seed`. It supplies the heights and the parameters, which set the knot spacing.
    tuning
        The resolution.

    Returns
    -------
    HeightField
    """
    points, parameters = seed.points, seed.parameters
    if previous is not None:
        cells, fractions = previous.grid.locate_positions(previous.grid.to_local(points)[0])
        points = previous.evaluate_at(cells, fractions)
        parameters = LocalParameters(*(values[cells] for values in previous.parameters))
    grid = _build_grid(seed, float(np.median(DEFAULT_SPLINE_TUNING.compute_spacing(parameters))), tuning)
    while grid.control_count > tuning.max_control_count:
        factor = 1.02 * np.sqrt(grid.control_count / tuning.max_control_count)
        grid = _build_grid(seed, factor * grid.spacing, tuning)

    positions, ridge_heights = grid.to_local(seed.points)
    cells, fractions = grid.locate_positions(positions)
    design = grid.build_matrix(cells, fractions)
    weighted = design.T * (1 / np.bincount(cells)[cells])
    differences = grid.build_difference_matrix(2)
    penalty = differences.T @ differences + 1e-6 * sparse.eye_array(grid.control_count)
    heights, ridge_heights = spsolve(
        (weighted @ design + tuning.interpolation_penalty * penalty).tocsc(),
        weighted @ np.column_stack([grid.to_local(points)[1], ridge_heights]),
    ).T
    nearest = KDTree(positions.T).query(grid.cell_corners.T + 0.5)[1]
    cell_parameters = LocalParameters(*(values[nearest] for values in parameters))
    return HeightField(grid, heights, ridge_heights, cell_parameters, grid.footprint_depths)


def _build_grid(seed: SurfaceSeed, spacing: float, tuning: HeightFieldTuning) -> SplineGrid:
    """Cover the footprint of `seed` with cells of side `spacing`."""
    strip_size = spacing / STRIPS_PER_SIDE
    radii = np.maximum(tuning.footprint_radius * seed.parameters.bandwidth, 0.75 * strip_size)
    local = seed.axes @ seed.points
    low, high = (local[:2] - radii).min(axis=1), (local[:2] + radii).max(axis=1)
    shape = np.ceil((high - low) / spacing).astype(int) + 2
    corner = (low + high - spacing * shape) / 2
    centers = corner + strip_size * (np.moveaxis(np.indices(STRIPS_PER_SIDE * shape), 0, -1) + 0.5)
    distances, nearest = KDTree(local[:2].T).query(centers)
    is_covered = ndimage.binary_closing(distances < radii[nearest]) | (distances < strip_size)
    depths = np.where(
        is_covered,
        ndimage.distance_transform_edt(is_covered) - 0.5,
        0.5 - ndimage.distance_transform_edt(~is_covered),
    )
    return SplineGrid((np.r_[corner, local[2].mean()] @ seed.axes)[:, None], seed.axes, spacing, depths)


def _number_entries(mask: Array) -> Array:
    """Return the row-major rank of each true entry of `mask`, and -1 for the others."""
    return np.where(mask, mask.cumsum().reshape(mask.shape) - 1, -1)


def _find_stencils(index_grid: Array, shape: tuple[int, ...]) -> Array:
    """Return one row of indices for each window of `shape` in `index_grid` that has no negative entry."""
    windows = sliding_window_view(index_grid, shape).reshape(-1, shape[0] * shape[1])
    return windows[windows.min(axis=1) >= 0]
