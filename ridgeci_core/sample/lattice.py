"""Implicit lattices, from which a mesh materializes only the cells that it needs.

Nodes and cells are identified by integer *lattice coordinates*, with two units to a cell's side. A cell's
corners are therefore one unit from its center along each axis. Arrays of n cells or nodes have shape (D, n).
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ridgeci_core.arrays import Array, find_unique_columns, norm
from ridgeci_core.errors import require
from ridgeci_core.sample.geometry import Geometry, SphereGeometry

MESH_SPACING = {2: 0.4, 3: 0.6}
"""The distance between adjacent mesh nodes in bandwidths, by dimension."""
MAX_MESH_CELLS = 3_000_000
_ORIGIN_OFFSET = np.array([[0.2718], [0.5772], [0.4142]])  # in cells; keeps nodes off axes of symmetry
_MIN_CELLS_PER_EDGE = 8


@dataclass(frozen=True)
class Lattice:
    """An unbounded lattice of squares or cubes in flat space."""

    dim: int
    """The dimension d of a cell: 2 or 3."""
    spacing: float
    """The maximum side of a cell, in the geometry's unit."""

    def locate_cells(self, points: Array) -> Array:
        """Return the (D, n) lattice coordinates of the cell that contains each of the (D, n) `points`."""
        return 2 * np.floor(points / self.spacing - _ORIGIN_OFFSET[: self.dim]).astype(np.int64) + 1

    def to_points(self, lattice_coordinates: Array) -> Array:
        """Convert (D, n) `lattice_coordinates`, which may be fractional, to points of the embedding."""
        return (lattice_coordinates / 2 + _ORIGIN_OFFSET[: self.dim]) * self.spacing

    def offset_cells(self, cells: Array, offsets: Array) -> Array:
        """Displace the center of each of `cells` by each of `offsets`.

        Parameters
        ----------
        cells : ndarray of shape (D, n)
        offsets : ndarray of shape (d, m)
            Displacements along a cell's own axes, from -1 to 1.

        Returns
        -------
        ndarray of shape (D, n, m)
            Lattice coordinates.
        """
        return np.stack([cells + offset[:, None] for offset in offsets.T], axis=2)

    def get_corner_nodes(self, cells: Array) -> Array:
        """Return the (D, n, 2^d) corner nodes of `cells`, in the order of `make_corner_offsets`."""
        return self.offset_cells(cells, make_corner_offsets(self.dim))

    def count_incident_cells(self, nodes: Array) -> Array | int:
        """Return the number of cells incident to each of `nodes`, as a scalar if it is constant."""
        return 2**self.dim

    def compute_cell_sizes(self, cells: Array) -> Array:
        """Return the (n,) area or volume of each of `cells`."""
        return np.full(cells.shape[1], self.spacing**self.dim)

    def find_incident_cells(self, nodes: Array) -> Array:
        """Return the distinct cells that are incident to any of `nodes`."""
        cells = self._list_incident_cells(nodes)
        return cells.take(find_unique_columns(cells), axis=1)

    def dilate_cells(self, cells: Array) -> Array:
        """Return the distinct cells that share a node with any of `cells`, including `cells` themselves."""
        nodes = self.get_corner_nodes(cells).reshape(len(cells), -1)
        return self.find_incident_cells(nodes.take(find_unique_columns(nodes), axis=1))

    def add_cell_rings(self, cells: Array, ring_count: int) -> Array:
        """Dilate `cells` repeatedly. Only the outermost ring is dilated, so the interior adds no cost.

        Parameters
        ----------
        cells : ndarray of shape (D, n)
            Distinct cells.
        ring_count : int

        Returns
        -------
        ndarray of shape (D, m)
            `cells`, followed by each ring in turn.
        """
        rings = [cells[:, :0], cells]
        for _ in range(ring_count):
            visited = np.c_[rings[-2], rings[-1]]
            candidates = np.c_[visited, self.dilate_cells(rings[-1])]
            rings.append(candidates[:, find_unique_columns(candidates)[visited.shape[1] :]])
        return np.concatenate(rings, axis=1)

    def _list_incident_cells(self, nodes: Array) -> Array:
        """Return the cells incident to each of `nodes`, with duplicates."""
        return self.get_corner_nodes(nodes).reshape(self.dim, -1)


@dataclass(frozen=True)
class CubedSphereLattice(Lattice):
    """An equiangular cubed sphere: a cube's faces, subdivided and projected. It has no seam and no pole."""

    radius: float
    """The sphere's radius, in the geometry's unit."""

    @property
    def cells_per_edge(self) -> int:
        """Cells along an edge of the cube. Every node and cell has a coordinate of this magnitude."""
        return max(int(np.ceil(np.pi / 2 * self.radius / self.spacing)), _MIN_CELLS_PER_EDGE)

    def locate_cells(self, points: Array) -> Array:
        """Return the (3, n) lattice coordinates of the cell in the direction of each of `points`."""
        n = self.cells_per_edge
        edge_position = np.arctan(points / np.abs(points).max(axis=0)) * (2 * n / np.pi) + n / 2
        cells = 2 * np.clip(np.floor(edge_position), 0, n - 1).astype(np.int64) + 1 - n
        face_entries = np.abs(points).argmax(axis=0), np.arange(points.shape[1])
        cells[face_entries] = np.where(points[face_entries] > 0, n, -n)
        return cells

    def to_points(self, lattice_coordinates: Array) -> Array:
        """Convert (3, n) `lattice_coordinates`, which may be fractional, to points on the sphere."""
        points = np.tan(lattice_coordinates * (np.pi / 4 / self.cells_per_edge))
        return points * (self.radius / norm(points))

    def offset_cells(self, cells: Array, offsets: Array) -> Array:
        """Displace each of (3, n) `cells` by each of (2, m) `offsets` within its face; return (3, n, m)."""
        face_axis = np.abs(cells).argmax(axis=0)
        cell_indices = np.arange(cells.shape[1])
        face_sign = np.sign(cells[face_axis, cell_indices])[:, None]  # gives all faces the same handedness
        displaced = np.repeat(cells[:, :, None], offsets.shape[1], axis=2).astype(offsets.dtype)
        displaced[(face_axis + 1) % 3, cell_indices] += offsets[0]
        displaced[(face_axis + 2) % 3, cell_indices] += face_sign * offsets[1]
        return displaced

    def count_incident_cells(self, nodes: Array) -> Array:
        """Return the number of cells incident to each of `nodes`: 3 at a vertex of the cube, otherwise 4."""
        return 4 - (np.abs(nodes).min(axis=0) == self.cells_per_edge)

    def compute_cell_sizes(self, cells: Array) -> Array:
        """Return the (n,) area of each of `cells`, from the cross product of its diagonals."""
        a, b, c, d = np.moveaxis(self.to_points(self.get_corner_nodes(cells)), 2, 0)
        return norm(np.cross(d - a, c - b, axis=0)) / 2

    def _list_incident_cells(self, nodes: Array) -> Array:
        candidates_by_axis = []
        for face_axis in range(3):
            offsets = np.insert(make_corner_offsets(2), face_axis, 0, axis=0)
            face_nodes = nodes[:, np.abs(nodes[face_axis]) == self.cells_per_edge]
            candidates_by_axis.append((face_nodes[:, :, None] + offsets[:, None, :]).reshape(3, -1))
        candidates = np.concatenate(candidates_by_axis, axis=1)
        return candidates[:, np.abs(candidates).max(axis=0) == self.cells_per_edge]


def make_lattice(geometry: Geometry, spacing: float) -> Lattice:
    """Create the lattice that suits `geometry`.

    Parameters
    ----------
    geometry : Geometry
        Of dimension 2 or 3.
    spacing : float
        The maximum side of a cell, in the geometry's unit.

    Returns
    -------
    Lattice
    """
    if isinstance(geometry, SphereGeometry):
        return CubedSphereLattice(2, spacing, geometry.radius)
    return Lattice(geometry.dim, spacing)


def require_mesh_within_limit(cell_count: float, bandwidth: float) -> None:
    """Reject an oversized mesh before it is built.

    Parameters
    ----------
    cell_count : float
        The actual or estimated number of mesh cells.
    bandwidth : float
        The value to report in the error.

    Raises
    ------
    ParameterError
        If `cell_count` exceeds `MAX_MESH_CELLS`.
    """
    rule = f"be wide enough for {MAX_MESH_CELLS:,} mesh cells to cover the points"
    require(cell_count <= MAX_MESH_CELLS, "bandwidth", rule, bandwidth, f"{bandwidth:g}, which is too small")


def make_corner_offsets(dim: int) -> Array:
    """Return the (`dim`, 2^`dim`) offsets from a cell's center to its corners.

    The first axis corresponds to the most significant bit of a corner's index.
    """
    return np.array(list(product((-1, 1), repeat=dim))).T
