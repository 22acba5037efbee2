"""The mesh over the support, with the derivatives of the density estimate at each node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import (
    Array,
    concatenate_records,
    count_true_per_row,
    dot,
    find_first_indices,
    find_unique_columns,
    label_columns,
)
from ridgeci_core.field.bandwidth_function import BANDWIDTH_SLOPE
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.multiscale import MultiscaleKernelSum
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.ridge.grading import bisect_cubes
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.sample.binning import BinnedSample
from ridgeci_core.sample.lattice import MESH_SPACING, make_lattice, require_mesh_within_limit

_SQUARE_TO_TRIANGLES = [0, 2, 3, 0, 3, 1]  # the corners of a square's two counterclockwise triangles


@dataclass(frozen=True)
class MeshTuning:
    """Tuning constants of `build_mesh` and `add_nodes_near_ridge`."""

    graded_spacing_ratio: float = 1.25
    """The requested node spacing of a graded mesh, as a multiple of a uniform lattice's.

    It exceeds 1 because bisection leaves most cells finer than requested.
    """
    max_bandwidth_slope: float = 0.6
    """The maximum gradient of the bandwidth for which bisection at that spacing gives a conforming mesh."""
    random_node_count: int = 6000
    """The number of nodes beyond three dimensions, and the maximum added near the ridge in three."""
    added_nodes_per_ridge_point: int = 16
    """The number of random nodes added near each ridge point in three dimensions."""
    added_node_count: int = 1000
    """The total number of random nodes added near the ridge beyond three dimensions."""
    added_node_concentration: float = 5
    """The ratio of the bandwidth to the standard deviation of the added nodes about the ridge."""


DEFAULT_MESH_TUNING = MeshTuning()


@dataclass(frozen=True)
class Mesh:
    """Triangles in two dimensions, cubes or tetrahedra in three, and unconnected nodes in more.

    Attributes
    ----------
    points : (D, n) array
        The nodes, in the embedding.
    derivatives : Derivatives
        The derivatives at the nodes.
    cells : int array
        The node indices of (m, 3) counterclockwise triangles, (m, 8) cubes or (m, 4) tetrahedra; or empty.
    volumes : (n,) array
        The quadrature weight of each node, as an area or volume. It is 0 for nodes from `split_triangles`.
    """

    points: Array
    derivatives: Derivatives
    cells: Array
    volumes: Array

    @cached_property
    def triangle_areas(self) -> Array:
        """The (m,) areas of the cells, in two dimensions."""
        a, b, c = (self.points.take(corner_nodes, axis=1) for corner_nodes in self.cells.T)
        u, v = b - a, c - a
        return np.sqrt(np.maximum(dot(u, u) * dot(v, v) - dot(u, v) ** 2, 0)) / 2

    def split_triangles(
        self, side_mask: Array, point_indices: Array, points: Array, derivatives: Derivatives
    ) -> Mesh:
        """Return a mesh whose triangles are split at new nodes on the sides in `side_mask`.

        Parameters
        ----------
        side_mask : (m, 3) bool array
            The sides that get a node. Side k of a triangle runs from corner k to the next corner.
        point_indices : int array
            For each true entry of `side_mask`, in row-major order, the index of its node in `points`.
        points : (D, k) array
            The new nodes.
        derivatives : Derivatives
            The derivatives at `points`.

        Returns
        -------
        Mesh
            With the new nodes after the existing ones.
        """
        side_nodes = np.full(side_mask.shape, -1)
        side_nodes[side_mask] = point_indices + self.points.shape[1]
        split_counts = count_true_per_row(side_mask)
        triangle_batches = [self.cells.compress(split_counts == 0, axis=0)]
        for split_count in (1, 2, 3):
            rows = np.flatnonzero(split_counts == split_count)
            # Rotate each triangle so that its only split side, or its only unsplit side, is side 0.
            first_side = (side_mask[rows] == (split_count == 1)).argmax(axis=1)
            rotation = rows[:, None], (first_side[:, None] + np.arange(3)) % 3
            a, b, c = self.cells[rotation].T
            ab, bc, ca = side_nodes[rotation].T
            triangles = {
                1: [(a, ab, c), (ab, b, c)],
                2: [(a, b, bc), (a, bc, ca), (ca, bc, c)],
                3: [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)],
            }[split_count]
            triangle_batches += [np.column_stack(corners) for corners in triangles]
        volumes = np.r_[self.volumes, np.zeros(points.shape[1])]
        cells = np.concatenate(triangle_batches)
        return Mesh(
            np.c_[self.points, points], concatenate_records(self.derivatives, derivatives), cells, volumes
        )


def find_unique_edges(triangles: Array, side_mask: Array) -> tuple[Array, Array, Array]:
    """Find the distinct edges among the triangle sides in `side_mask`.

    Parameters
    ----------
    triangles : (m, 3) int array
        The node indices of each triangle.
    side_mask : (m, 3) bool array
        The selected sides. Side k runs from corner k to the next corner.

    Returns
    -------
    edge_indices : int array
        The edge of each selected side, in row-major order.
    tails, heads : (k,) int arrays
        The lower and the higher node index of each edge.
    """
    rows, sides = np.divmod(np.flatnonzero(side_mask), 3)
    start_nodes = triangles[rows, sides]
    end_nodes = triangles[rows, (sides + 1) % 3]
    tails = np.minimum(start_nodes, end_nodes)
    heads = np.maximum(start_nodes, end_nodes)
    edge_indices, edge_count = label_columns([tails, heads])
    first_indices = find_first_indices(edge_indices, edge_count)
    return edge_indices, tails[first_indices], heads[first_indices]


def build_mesh(problem: RidgeProblem, tuning: MeshTuning = DEFAULT_MESH_TUNING) -> Mesh:
    """Build a mesh that covers the support of `problem`.

    In two or three dimensions, a lattice grows outward from the seed points until it contains the support,
    and is then graded if the bandwidth is local. In more dimensions the nodes are random.

    Parameters
    ----------
    problem : RidgeProblem
        The density estimate and its support.
    tuning : MeshTuning
        The constants of grading and of random nodes.

    Returns
    -------
    Mesh

    Raises
    ------
    ValueError
        If the bandwidth is so small that the lattice exceeds its size limit.
    """
    dim = problem.geometry.dim
    if dim not in MESH_SPACING:
        return _build_random_mesh(problem, tuning)
    median_bandwidth = problem.scale.median
    lattice = make_lattice(problem.geometry, MESH_SPACING[dim] * problem.scale.max_bandwidth)
    cells = lattice.locate_cells(problem.seed_points)
    cells = cells[:, find_unique_columns(cells)]
    for _ in range(4 - dim):
        require_mesh_within_limit(cells.shape[1], median_bandwidth)
        cells = lattice.dilate_cells(cells)

    derivatives = None
    while True:
        require_mesh_within_limit(cells.shape[1], median_bandwidth)
        corners = lattice.get_corner_nodes(cells).reshape(len(cells), -1)
        # Labels follow first appearance, so the nodes of earlier iterations keep their indices.
        corner_nodes, node_count = label_columns(corners)
        nodes = corners[:, find_first_indices(corner_nodes, node_count)]
        points = lattice.to_points(nodes)
        if derivatives is None:
            derivatives = problem.field(points)
        else:
            derivatives = concatenate_records(
                derivatives, problem.field(points[:, len(derivatives.density) :])
            )
        is_boundary = np.bincount(corner_nodes) < lattice.count_incident_cells(nodes)
        needs_growth = is_boundary & (problem.compute_support_margin(derivatives) >= 0)
        if not needs_growth.any():
            break
        cells = np.c_[cells, lattice.dilate_cells(lattice.find_incident_cells(nodes[:, needs_growth]))]
        cells = cells[:, find_unique_columns(cells)]

    corner_count = 2**dim
    cubes = corner_nodes.reshape(-1, corner_count)
    cube_volumes = lattice.compute_cell_sizes(cells)
    if problem.scale.is_adaptive:
        return _build_graded_mesh(problem, points, derivatives, cubes, cube_volumes, is_boundary, tuning)
    volumes = np.bincount(corner_nodes, np.repeat(cube_volumes / corner_count, corner_count))
    mesh_cells = cubes if dim == 3 else cubes[:, _SQUARE_TO_TRIANGLES].reshape(-1, 3)
    return Mesh(points, derivatives, mesh_cells, volumes)


def _build_graded_mesh(
    problem: RidgeProblem,
    points: Array,
    derivatives: Derivatives,
    cubes: Array,
    cube_volumes: Array,
    is_boundary: Array,
    tuning: MeshTuning,
) -> Mesh:
    """Refine the lattice `cubes` down to the local bandwidth. `is_boundary` marks the outermost `points`."""
    geometry = problem.geometry
    scale = problem.scale
    slope_correction = min(1, tuning.max_bandwidth_slope / (BANDWIDTH_SLOPE * scale.factor))
    relative_spacing = tuning.graded_spacing_ratio * MESH_SPACING[geometry.dim] * slope_correction
    points, bandwidths, simplices, simplex_volumes, parent_nodes = bisect_cubes(
        geometry, scale, relative_spacing, points, derivatives.bandwidth, cubes, cube_volumes
    )
    new_nodes = slice(len(is_boundary), None)
    derivatives = concatenate_records(derivatives, problem.field(points[:, new_nodes], bandwidths[new_nodes]))

    # A new node is on the boundary if both of its parents are.
    is_boundary = np.r_[is_boundary, np.zeros(parent_nodes.shape[1], bool)]
    while True:
        is_newly_boundary = is_boundary[parent_nodes].all(axis=0) & ~is_boundary[new_nodes]
        if not is_newly_boundary.any():
            break
        is_boundary[new_nodes] |= is_newly_boundary
    derivatives.window_coverage[is_boundary] = (
        0  # excludes the boundary from the support, so every contour closes
    )

    corner_count = simplices.shape[1]
    volumes = np.bincount(simplices.ravel(), np.repeat(simplex_volumes / corner_count, corner_count))
    return Mesh(points, derivatives, simplices, volumes)


def _build_random_mesh(problem: RidgeProblem, tuning: MeshTuning) -> Mesh:
    """Draw unconnected nodes from the density estimate, with volumes inversely proportional to it."""
    field = problem.field
    points = _draw_from_mixture(
        field.cells, field.bandwidth_function.evaluate_at(field.cells.points), tuning.random_node_count
    )
    density = np.maximum(
        field.kernel_sum.compute_density(points, field.bandwidth_function.evaluate_at(points)), 1e-300
    )
    volumes = 1 / (tuning.random_node_count * density)
    return Mesh(points, field(points), np.zeros((0, 0), np.intp), volumes)


def add_nodes_near_ridge(
    problem: RidgeProblem, mesh: Mesh, ridge_points: Array, tuning: MeshTuning = DEFAULT_MESH_TUNING
) -> Mesh:
    """Add random nodes near `ridge_points`, since the nodes of `mesh` rarely fall inside a thin band.

    The existing and the new nodes divide the volume at each location in proportion to their number densities.

    Parameters
    ----------
    problem : RidgeProblem
        A problem in three or more dimensions.
    mesh : Mesh
        From `build_mesh`, with the same `tuning`.
    ridge_points : (D, m) array
        The ridge points, in the embedding.
    tuning : MeshTuning
        The number and the concentration of the new nodes.

    Returns
    -------
    Mesh
        With the same cells, and the new nodes after the existing ones.
    """
    field = problem.field
    dim = problem.geometry.dim
    ridge_point_count = ridge_points.shape[1]
    if dim > 3:
        added_count = tuning.added_node_count
    else:
        added_count = min(tuning.added_nodes_per_ridge_point * ridge_point_count, tuning.random_node_count)
    components = BinnedSample.from_isotropic_cells(ridge_points, np.ones(ridge_point_count), 0)
    proposal_scale = field.bandwidth_function.rescale_to_median(
        field.bandwidth_function.median / tuning.added_node_concentration
    )
    added_points = _draw_from_mixture(components, proposal_scale.evaluate_at(ridge_points), added_count)
    points = np.c_[mesh.points, added_points]
    derivatives = concatenate_records(mesh.derivatives, field(added_points))

    h = derivatives.bandwidth
    if dim > 3:
        existing_density = tuning.random_node_count * field.kernel_sum.compute_density(points, h)
    else:
        existing_density = (MESH_SPACING[3] * h) ** -3
    existing_density = np.maximum(existing_density, 1e-300)
    is_near_ridge = NearestNeighborIndex(ridge_points, field.bandwidth_function.max_bandwidth)(points)[0] < h
    proposal = MultiscaleKernelSum(lambda _: components, proposal_scale, field.geometry)
    added_density = np.zeros(points.shape[1])
    added_density[is_near_ridge] = added_count * proposal.compute_density(
        points[:, is_near_ridge], h[is_near_ridge] / tuning.added_node_concentration
    )
    node_weights = np.r_[mesh.volumes * existing_density[: len(mesh.volumes)], np.ones(added_count)]
    return Mesh(points, derivatives, mesh.cells, node_weights / (existing_density + added_density))


def _draw_from_mixture(components: BinnedSample, standard_deviations: Array, point_count: int) -> Array:
    """Draw (D, `point_count`) points from a Gaussian mixture in flat space, with a fixed seed."""
    rng = np.random.default_rng(0)
    probabilities = components.weight / components.weight.sum()
    component_indices = rng.choice(len(standard_deviations), point_count, p=probabilities)
    return rng.normal(components.points[:, component_indices], standard_deviations[component_indices])
