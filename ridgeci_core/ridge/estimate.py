"""The plug-in ridge estimate: every result that precedes resampling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array, dot, norm
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.field.neighbors import find_mutual_neighbors
from ridgeci_core.ridge.crossings import (
    DEFAULT_ZERO_CROSSING_TUNING,
    ZeroCrossingTuning,
    trace_zero_crossings,
)
from ridgeci_core.ridge.graphs import extract_polylines
from ridgeci_core.ridge.mean_shift import (
    DEFAULT_MEAN_SHIFT_TUNING,
    MeanShiftTuning,
    link_ridge_points,
    trace_mean_shift,
)
from ridgeci_core.ridge.mesh import DEFAULT_MESH_TUNING, Mesh, MeshTuning, add_nodes_near_ridge, build_mesh
from ridgeci_core.ridge.nonridgeness import Nonridgeness
from ridgeci_core.ridge.problem import RidgeProblem
from ridgeci_core.sample.lattice import MESH_SPACING


@dataclass(frozen=True)
class RidgeTuning:
    """Tuning constants of `estimate_ridge`, of the algorithms that it calls, and of its result."""

    mesh: MeshTuning = DEFAULT_MESH_TUNING
    """The constants of mesh construction."""
    zero_crossing: ZeroCrossingTuning = DEFAULT_ZERO_CROSSING_TUNING
    """The constants of ridge tracing in two dimensions."""
    mean_shift: MeanShiftTuning = DEFAULT_MEAN_SHIFT_TUNING
    """The constants of ridge tracing in three or more dimensions."""
    data_probe_count: int = 1000
    """The number of points in `RidgeEstimate.data_probes`."""
    max_foot_offset: float = 0.4
    """The tangential distance from a ridge point, in bandwidths, within which the ridge is taken as flat."""
    filament_foot_distance: float = 1.0
    """The maximum distance from a node to its foot point on a filament, in lattice spacings."""
    wall_foot_distance: float = 0.6
    """The maximum distance from a node to its foot point on a wall, in lattice spacings."""


DEFAULT_RIDGE_TUNING = RidgeTuning()


@dataclass(frozen=True, eq=False)
class RidgeEstimate:
    """The ridge of a density estimate, with a mesh over its support.

    Attributes
    ----------
    problem : RidgeProblem
        The density estimate, the ridge dimension and the support.
    mesh : Mesh
        The nodes over the support.
    points : (D, m) array
        The ridge points, in the embedding.
    derivatives : Derivatives
        The derivatives at `points`.
    converged : (m,) bool array
        Whether the search converged at each ridge point.
    links : (2, k) int array
        Pairs of adjacent points along a one-dimensional ridge.
    tuning : RidgeTuning
        The constants that the estimate was computed with.
    """

    problem: RidgeProblem
    mesh: Mesh
    points: Array
    derivatives: Derivatives
    converged: Array
    links: Array
    tuning: RidgeTuning = DEFAULT_RIDGE_TUNING

    @cached_property
    def polylines(self) -> list[Array]:
        """The indices into `points` along each curve. A closed curve repeats its first index."""
        return extract_polylines(self.links[0], self.links[1], self.points.shape[1])

    def compute_displacements(self, tails: Array, heads: Array) -> Array:
        """Compute the displacement vectors from the ridge points `tails` to the ridge points `heads`.

        Parameters
        ----------
        tails, heads : (k,) int arrays
            Indices into `points`.

        Returns
        -------
        (D, k) array
            In a periodic box, the shortest displacements.
        """
        geometry = self.problem.geometry
        return geometry.compute_displacements(
            self.points.take(tails, axis=1), self.points.take(heads, axis=1)
        )

    def find_pairs(self, indices: Array, search_radius: float) -> Array:
        """Find the pairs of ridge points among `indices` that are within `search_radius` of each other.

        Parameters
        ----------
        indices : (n,) int array
            Indices into `points`.
        search_radius : float
            In local bandwidths.

        Returns
        -------
        (2, k) int array
            Indices into `indices`.
        """
        radii = search_radius * self.derivatives.bandwidth[indices]
        return find_mutual_neighbors(self.problem.geometry, self.points[:, indices], radii)

    def compute_scaled_distances(self, tails: Array, heads: Array) -> Array:
        """Compute the distances between the ridge points `tails` and `heads`, in bandwidths.

        Parameters
        ----------
        tails, heads : (k,) int arrays
            Indices into `points`.

        Returns
        -------
        (k,) array
            Each distance divided by the geometric mean of the bandwidths at its two points.
        """
        h = self.derivatives.bandwidth
        return norm(self.compute_displacements(tails, heads)) / np.sqrt(h[tails] * h[heads])

    @cached_property
    def quadrature_mesh(self) -> Mesh:
        """The nodes for integrating volumes. A lattice alone would miss a band thinner than its cells."""
        if self.problem.geometry.dim == 3 and self.points.size:
            return add_nodes_near_ridge(self.problem, self.mesh, self.points, self.tuning.mesh)
        return self.mesh

    @cached_property
    def node_projections(self) -> tuple[Array, Array, Array]:
        """The projections onto the ridge of the mesh nodes close to it, in three dimensions.

        The arrays are the (k,) node indices, the (3, k) foot points, and the (k,) indices of the nearest
        ridge points.
        """
        ridge_dim = self.problem.ridge_dim
        nodes = self.mesh.points
        h = self.mesh.derivatives.bandwidth
        converged_indices = np.flatnonzero(self.converged)
        distances, nearest_indices = NearestNeighborIndex(
            self.points[:, converged_indices], h.max(initial=0)
        )(nodes)
        node_indices = np.flatnonzero(distances < h)
        ridge_indices = converged_indices[nearest_indices[node_indices]]

        displacements = nodes[:, node_indices] - self.points[:, ridge_indices]
        tangents = self.problem.compute_eigensystem(self.derivatives)[1][:ridge_dim][..., ridge_indices]
        tangential_offsets = np.sum([tangent * dot(tangent, displacements) for tangent in tangents], axis=0)
        foot_points = self.points[:, ridge_indices] + tangential_offsets

        tuning = self.tuning
        max_distance = tuning.filament_foot_distance if ridge_dim == 1 else tuning.wall_foot_distance
        is_close = norm(displacements - tangential_offsets) < MESH_SPACING[3] * h[node_indices] * max_distance
        is_close &= norm(tangential_offsets) < tuning.max_foot_offset * h[node_indices]
        return node_indices[is_close], foot_points[:, is_close], ridge_indices[is_close]

    @cached_property
    def node_nonridgeness(self) -> Nonridgeness:
        """The nonridgeness at each mesh node."""
        return self.problem.compute_nonridgeness(self.mesh.derivatives)

    @cached_property
    def node_support_margin(self) -> Array:
        """The support margin at each mesh node: nonnegative inside the support."""
        return self.problem.compute_support_margin(self.mesh.derivatives)

    @cached_property
    def data_probes(self) -> tuple[Derivatives, Array]:
        """The derivatives at an even subsample of the data, and the weight that each point represents."""
        field = self.problem.field
        points, weights = field.cells.select_probe_points(self.tuning.data_probe_count, field.cells.weight)
        return field(field.geometry.project_points(points)), weights

    @property
    def searched_fraction(self) -> float:
        """The fraction of the sample's weight that is inside the support."""
        derivatives, weights = self.data_probes
        return float(weights[self.problem.compute_support_margin(derivatives) >= 0].sum() / weights.sum())


def estimate_ridge(problem: RidgeProblem, tuning: RidgeTuning = DEFAULT_RIDGE_TUNING) -> RidgeEstimate:
    """Estimate the ridge of `problem` throughout its support (section 3).

    Parameters
    ----------
    problem : RidgeProblem
        The density estimate, the ridge dimension and the support.
    tuning : RidgeTuning
        The constants of the mesh and of ridge tracing.

    Returns
    -------
    RidgeEstimate
        From zero crossings in two dimensions, and from mean shift in more.
    """
    mesh = build_mesh(problem, tuning.mesh)
    if problem.geometry.dim == 2:
        mesh, ridge_nodes, links = trace_zero_crossings(problem, mesh, tuning.zero_crossing)
        points = mesh.points[:, ridge_nodes]
        converged = np.ones(len(ridge_nodes), bool)
        return RidgeEstimate(problem, mesh, points, mesh.derivatives[ridge_nodes], converged, links, tuning)
    points, derivatives, converged = trace_mean_shift(problem, mesh, tuning.mean_shift)
    is_linkable = converged & (problem.ridge_dim == 1)
    links = link_ridge_points(problem, points, derivatives, is_linkable, tuning.mean_shift)
    if problem.geometry.dim > 3 and points.size:
        mesh = add_nodes_near_ridge(problem, mesh, points, tuning.mesh)
    return RidgeEstimate(problem, mesh, points, derivatives, converged, links, tuning)
