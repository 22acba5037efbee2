"""The content of the layers that mark filaments, walls and junctions by their recurrence."""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.maps.layers import RECURRENCE_CLASSES
from ridgeci_core.maps.outlines import intersect_surface
from ridgeci_core.maps.planes import PlaneProjection
from ridgeci_core.maps.plot_data import PlotData
from ridgeci_core.maps.surface import SurfaceMesh, build_wall_surface
from ridgeci_core.maps.viewport import Viewport

if TYPE_CHECKING:
    from ridgeci_core.stability.recurrence import Stability
    from ridgeci_core.structure.features import Wall


def build_recurrence_lines(plot_data: PlotData, viewport: Viewport, class_name: str) -> Array | None:
    """Return the filaments of `class_name`, or the edges of its walls, or their traces in a thin slab."""
    if plot_data.stability is None:
        return None
    topology = plot_data.result.topology
    projection = viewport.projection
    mask = _compute_class_mask(plot_data.stability.feature_recurrence, class_name)
    if not topology.walls:
        filaments = compress(topology.filaments, mask)
        return projection.project_lines(part for filament in filaments for part in filament.parts)
    walls = compress(topology.walls, mask)
    if isinstance(projection, PlaneProjection) and not projection.is_thick:
        surface = SurfaceMesh.from_parts(build_wall_surface(projection.box, wall) for wall in walls)
        return intersect_surface(projection, surface)
    return projection.project_lines(edge for wall in walls for edge in _find_boundary_edges(wall))


def build_recurrence_markers(plot_data: PlotData, viewport: Viewport, class_name: str) -> Array | None:
    """Return the junctions in the class `class_name`."""
    if plot_data.stability is None:
        return None
    mask = _compute_class_mask(plot_data.stability.junction_recurrence, class_name)
    return viewport.projection.project_points(plot_data.result.topology.junctions[mask])


def find_empty_recurrence_layers(stability: Stability | None) -> frozenset[str]:
    """Return the keys of `RECURRENCE_CLASSES` in which `stability` has no feature and no junction."""
    values = np.r_[stability.feature_recurrence, stability.junction_recurrence] if stability else np.zeros(0)
    return frozenset(name for name in RECURRENCE_CLASSES if not _compute_class_mask(values, name).any())


def _compute_class_mask(recurrence: Array, class_name: str) -> Array:
    low, high, _ = RECURRENCE_CLASSES[class_name]
    return (low <= recurrence) & (recurrence < high)


def _find_boundary_edges(wall: Wall) -> Array:
    """Return the (k, 2, 3) ends of the edges that belong to only one triangle of `wall`."""
    edges = np.sort(wall.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, counts = np.unique(edges, axis=0, return_counts=True)
    return wall.points[edges[counts == 1]]
