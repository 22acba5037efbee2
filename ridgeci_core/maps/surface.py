"""Triangle meshes of the band and the walls of a three-dimensional result, simplified for drawing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, find_unique_columns, label_columns
from ridgeci_core.maps.box import BoxProjection

if TYPE_CHECKING:
    from ridgeci_core.maps.protocols import DrawableResult
    from ridgeci_core.structure.features import Wall

_DEFAULT_MAX_TRIANGLE_COUNT = 150_000
_CELL_GROWTH_FACTOR = 1.3  # between passes of vertex clustering


class SurfaceMesh(NamedTuple):
    """A triangulated surface in a box.

    Attributes
    ----------
    vertices : (v, 3) array
        Box positions.
    triangles : (t, 3) int array
        Indices into `vertices`.
    """

    vertices: Array
    triangles: Array

    @classmethod
    def from_parts(cls, parts: Iterable[SurfaceMesh]) -> SurfaceMesh:
        """Concatenate `parts` into one mesh, which is empty if there are none."""
        vertices = [np.empty((0, 3))]
        triangles = [np.empty((0, 3), int)]
        index_offset = np.intp(0)
        for part in parts:
            vertices.append(part.vertices)
            triangles.append(part.triangles + index_offset)
            index_offset += len(part.vertices)
        return cls(np.concatenate(vertices), np.concatenate(triangles))


def build_band_surface(
    box: BoxProjection,
    result: DrawableResult,
    *,
    entire_region: bool = False,
    max_triangle_count: int = _DEFAULT_MAX_TRIANGLE_COUNT,
) -> SurfaceMesh:
    """Project the boundary of the band, and simplify it by vertex clustering.

    Parameters
    ----------
    box : BoxProjection
    result : DrawableResult
    entire_region : bool
        Whether to use the entire confidence region instead of the band around significant ridge.
    max_triangle_count : int
        Vertices are merged in grid cells of increasing size until at most this many triangles remain.

    Returns
    -------
    SurfaceMesh
    """
    vertices, triangles = result.surface if entire_region else result.filament_surface
    vertices = box.project_points(vertices)
    cell_size = result.scale.min_bandwidth * box.axis_scales / 4
    while len(triangles) > max_triangle_count:
        cell_labels, cell_count = label_columns(np.floor((vertices / cell_size).T))
        sums = np.column_stack([np.bincount(cell_labels, column, cell_count) for column in vertices.T])
        vertices = sums / np.bincount(cell_labels)[:, None]
        triangles = cell_labels[triangles]
        # Remove degenerate triangles, then duplicates, which are equal once the lowest index is first.
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        first_corners = triangles.argmin(axis=1)[:, None]
        triangles = np.take_along_axis(triangles, (first_corners + np.arange(3)) % 3, axis=1)
        triangles = triangles[find_unique_columns(triangles.T)]
        cell_size = cell_size * _CELL_GROWTH_FACTOR
    return SurfaceMesh(vertices, triangles)


def build_wall_surface(box: BoxProjection, wall: Wall) -> SurfaceMesh:
    """Project the fitted surface of `wall` into `box`."""
    return SurfaceMesh(box.project_points(wall.points), wall.triangles)
