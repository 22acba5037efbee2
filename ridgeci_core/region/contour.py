"""Marching triangles: the boundary of a set on a two-dimensional mesh."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array, count_true_per_row, dot
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.ridge.edges import EdgeInterpolator
from ridgeci_core.ridge.graphs import extract_polylines
from ridgeci_core.ridge.mesh import Mesh, find_unique_edges
from ridgeci_core.roots import compute_secant_root, find_roots, make_unit_bracket
from ridgeci_core.sample.geometry import Geometry


@dataclass(frozen=True)
class ContourTuning:
    """Tuning constants of the search for the boundary of a set along mesh edges."""

    iterations: int = 4
    """The number of false-position iterations on interpolated derivatives."""
    bracket_guard: float = 0.1
    """The minimum distance of an iterate from either end of its bracket, as a fraction of the bracket."""


DEFAULT_CONTOUR_TUNING = ContourTuning()


@dataclass(frozen=True)
class Contour:
    """The boundary of a set, as closed rings with the set on their left.

    Attributes
    ----------
    points : (D, n) array
        The vertices, in the embedding.
    segments : (2, k) int array
        The indices into `points` of the start and the end of each segment.
    fractions : (n,) array
        The position of each vertex on its mesh edge, from 0 at the tail to 1 at the head.
    """

    points: Array
    segments: Array
    fractions: Array

    @cached_property
    def rings(self) -> list[Array]:
        """The indices into `points` around each ring, with the first index repeated at the end."""
        return extract_polylines(self.segments[0], self.segments[1], self.points.shape[1], directed=True)


class MeshCrossings:
    """The edges of a triangle mesh that cross the boundary of a set.

    Parameters
    ----------
    geometry : Geometry
        The geometry of `mesh`.
    mesh : Mesh
        A triangle mesh with n nodes.
    node_margin : (n,) array
        Nonnegative at the nodes inside the set.

    Attributes
    ----------
    edge_count : int
        The number of crossed edges. A contour has one vertex on each.
    """

    def __init__(self, geometry: Geometry, mesh: Mesh, node_margin: Array) -> None:
        self._geometry = geometry
        self._mesh = mesh
        is_inside = (node_margin >= 0).take(mesh.cells)
        inside_counts = count_true_per_row(is_inside)
        self._is_cell_inside = inside_counts == 3
        self._cell_indices = np.flatnonzero((inside_counts > 0) & ~self._is_cell_inside)
        self._is_corner_inside = is_inside = is_inside.take(self._cell_indices, axis=0)
        is_side_crossed = is_inside != is_inside[:, [1, 2, 0]]
        triangles = mesh.cells.take(self._cell_indices, axis=0)
        edge_indices, self._tails, self._heads = find_unique_edges(triangles, is_side_crossed)
        self._endpoint_margins = node_margin[[self._tails, self._heads]]
        self.edge_count = len(self._tails)

        # Each crossed triangle has one side that exits the set and one that enters it.
        is_first_exit = is_inside[is_side_crossed][::2]
        side_edges = edge_indices.reshape(-1, 2).T
        self._segments = np.where(is_first_exit, side_edges, side_edges[::-1])

    def trace_contour(
        self, margin_function: Callable[[Derivatives], Array], tuning: ContourTuning = DEFAULT_CONTOUR_TUNING
    ) -> Contour:
        """Trace the boundary through the root of `margin_function` on each edge.

        Parameters
        ----------
        margin_function : callable
            Maps the derivatives at k points to a (k,) array. At the nodes it equals `node_margin`.
        tuning : ContourTuning
            The root-finding constants.

        Returns
        -------
        Contour
        """
        mesh = self._mesh
        interpolator = EdgeInterpolator(
            self._geometry, mesh.points, mesh.derivatives, self._tails, self._heads
        )
        t = find_boundary_crossings(interpolator, margin_function, self._endpoint_margins, tuning)
        return Contour(interpolator.interpolate_points(t), self._segments, t)

    def trace_draft_contour(self) -> Contour:
        """Trace the boundary with a margin that is linear along each edge, which needs no root search."""
        t = compute_secant_root(make_unit_bracket(*self._endpoint_margins))
        starts, ends = (self._mesh.points.take(nodes, axis=1) for nodes in (self._tails, self._heads))
        return Contour(self._geometry.project_points(starts + t * (ends - starts)), self._segments, t)

    def compute_area(self, contour: Contour) -> float:
        """Return the area inside `contour`, which was traced from these crossings."""
        # The apex is the corner that the boundary separates from the other two.
        is_apex_inside = count_true_per_row(self._is_corner_inside) == 1
        triangles = self._mesh.cells.take(self._cell_indices, axis=0)
        apex_nodes = triangles[self._is_corner_inside == is_apex_inside[:, None]]
        t = contour.fractions[self._segments]
        apex_fractions = np.where(self._tails[self._segments] == apex_nodes, t, 1 - t).prod(axis=0)
        inside_fractions = np.where(is_apex_inside, apex_fractions, 1 - apex_fractions)
        areas = self._mesh.triangle_areas
        return float(dot(areas, self._is_cell_inside) + dot(areas[self._cell_indices], inside_fractions))


def find_boundary_crossings(
    interpolator: EdgeInterpolator,
    margin_function: Callable[[Derivatives], Array],
    endpoint_margins: Array,
    tuning: ContourTuning = DEFAULT_CONTOUR_TUNING,
) -> Array:
    """Find the root on each edge of `margin_function`.

    Parameters
    ----------
    interpolator : EdgeInterpolator
        The k edges, each with one endpoint inside the set and one outside.
    margin_function : callable
        Maps the derivatives at k points to a (k,) array.
    endpoint_margins : (2, k) array
        The value of `margin_function` at t = 0 and t = 1.
    tuning : ContourTuning
        The root-finding constants.

    Returns
    -------
    (k,) array
        The parameter t of each root.
    """

    def interpolate_margin(t: Array) -> Array:
        return margin_function(interpolator.interpolate_derivatives(t))

    bracket = make_unit_bracket(endpoint_margins[0], endpoint_margins[1])
    return find_roots(interpolate_margin, bracket, tuning.iterations, tuning.bracket_guard)
