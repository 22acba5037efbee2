"""Outlines of three-dimensional regions and surfaces on a plane. Holes have the opposite orientation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.maps.planes import PlaneProjection
from ridgeci_core.maps.projection import join_polylines
from ridgeci_core.maps.surface import SurfaceMesh
from ridgeci_core.maps.view import View
from ridgeci_core.maps.viewport import Viewport

if TYPE_CHECKING:
    from ridgeci_core.region.region import Region

# The cell size of each contouring grid, in pixels.
_THIN_SLAB_CELL_PIXELS = 2.5
_THICK_SLAB_CELL_PIXELS = 6
_SILHOUETTE_CELL_PIXELS = 0.7
_THICK_SLAB_OFFSETS = np.linspace(-0.85, 0.85, 7)  # of the sampled planes, as fractions of the half thickness
_SILHOUETTE_BLUR_CELLS = 1.0  # standard deviation of the filter that removes aliasing


def compute_region_outline(viewport: Viewport, region: Region) -> Array:
    """Compute the intersection of `region` with a plane or, in a thick slab, its union over several planes.

    Parameters
    ----------
    viewport : Viewport
        Its projection must be a `PlaneProjection`.
    region : Region
        A three-dimensional region.

    Returns
    -------
    (k, 2) array
        Rings in map units, separated by rows of NaN.
    """
    plane = viewport.projection
    assert isinstance(plane, PlaneProjection)
    cell_pixels = _THICK_SLAB_CELL_PIXELS if plane.is_thick else _THIN_SLAB_CELL_PIXELS
    view, column_count, row_count = _get_padded_grid(viewport, cell_pixels)
    cell_centers = view.compute_pixel_centers(column_count, row_count)
    margins = np.full(row_count * column_count, -1.0)
    offsets = plane.half_thickness * _THICK_SLAB_OFFSETS if plane.is_thick else [0]
    for offset in offsets:
        pending_indices = np.flatnonzero(margins < 1)
        points = region.estimate.problem.geometry.embed_coordinates(
            plane.unproject_points(cell_centers[pending_indices], offset)
        )
        if pending_indices.size:
            margins[pending_indices] = np.maximum(margins[pending_indices], region.compute_margin_at(points))
    return _contour_positive_area(view, margins.clip(-1, 9).reshape(row_count, column_count))


def compute_silhouette(viewport: Viewport, surface: SurfaceMesh, *, fill_interior: bool = False) -> Array:
    """Compute the orthographic silhouette of the part of `surface` that is in a slab.

    Parameters
    ----------
    viewport : Viewport
        Its projection must be a `PlaneProjection`.
    surface : SurfaceMesh
    fill_interior : bool
        Whether to include the volume that the surface encloses. The surface must then be closed.

    Returns
    -------
    (k, 2) array
        Rings in map units, separated by rows of NaN.
    """
    from PIL import Image, ImageDraw
    from scipy.ndimage import gaussian_filter

    plane = viewport.projection
    assert isinstance(plane, PlaneProjection)
    view, column_count, row_count = _get_padded_grid(viewport, _SILHOUETTE_CELL_PIXELS)
    local_vertices = plane.box_to_local(surface.vertices)
    grid_vertices = (local_vertices[:, :2] - view[::2]) * [column_count / view.width, row_count / view.height]
    offsets = local_vertices[surface.triangles, 2].mean(axis=1)
    triangles = grid_vertices[surface.triangles].clip(-1e6, 1e6)
    overlaps_grid = (triangles.max(axis=1) >= 0) & (triangles.min(axis=1) <= [column_count, row_count])
    is_visible = overlaps_grid.all(axis=1)
    is_in_slab = np.abs(offsets) <= plane.half_thickness
    image = Image.new("L", (column_count, row_count))
    drawing_context = ImageDraw.Draw(image)
    for triangle in triangles[is_visible & is_in_slab].reshape(-1, 6).tolist():
        drawing_context.polygon(triangle, 1)
    mask = np.asarray(image, np.float32)
    if fill_interior:  # a tube that passes through the slab is open at both of its faces
        triangles_beyond = triangles[is_visible & (offsets > plane.half_thickness)]
        mask = np.maximum(mask, _compute_winding_mask(triangles_beyond, column_count, row_count))
    return _contour_positive_area(view, gaussian_filter(mask, _SILHOUETTE_BLUR_CELLS) - 0.5)


def intersect_surface(plane: PlaneProjection, surface: SurfaceMesh) -> Array:
    """Return the segments in which `plane` intersects `surface`, as a (k, 2) array with NaN separators."""
    return np.insert(_compute_intersection_segments(plane, surface), 2, np.nan, axis=1).reshape(-1, 2)


def intersect_solid(plane: PlaneProjection, surface: SurfaceMesh) -> Array:
    """Return the exact rings in which `plane` intersects the volume inside the oriented `surface`.

    A surface is open at the faces of a periodic box. There, each curve's end is joined to the nearest start.
    """
    from scipy.optimize import linear_sum_assignment

    def merge_lines(lines: Array) -> Array:
        return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines), directed=True))

    segments = _compute_intersection_segments(plane, surface)
    if not len(segments):
        return np.empty((0, 2))
    curves = merge_lines(shapely.linestrings(segments))
    open_curves = curves[~shapely.is_closed(curves)]
    if len(open_curves):
        starts, ends = (shapely.get_coordinates(shapely.get_point(open_curves, index)) for index in (0, -1))
        start_indices = linear_sum_assignment(np.linalg.norm(ends[:, None] - starts, axis=2))[1]
        curves = merge_lines(np.r_[curves, shapely.linestrings(np.stack([ends, starts[start_indices]], 1))])
    return join_polylines(map(shapely.get_coordinates, curves))


def _compute_intersection_segments(plane: PlaneProjection, surface: SurfaceMesh) -> Array:
    """Return the (s, 2, 2) segments, consistently directed. Adjacent triangles give identical endpoints."""
    edge_starts = plane.box_to_local(surface.vertices)[surface.triangles]
    edge_ends = np.roll(edge_starts, -1, axis=1)
    is_start_above, is_end_above = edge_starts[..., 2] > 0, edge_ends[..., 2] > 0
    # A triangle that crosses the plane has one descending and one ascending edge.
    is_descending, is_ascending = is_start_above & ~is_end_above, is_end_above & ~is_start_above
    above = np.stack([edge_starts[is_descending], edge_ends[is_ascending]], axis=1)
    below = np.stack([edge_ends[is_descending], edge_starts[is_ascending]], axis=1)
    return (above + (below - above) * (above[..., 2:] / (above[..., 2:] - below[..., 2:])))[..., :2]


def _compute_winding_mask(triangles: Array, column_count: int, row_count: int) -> Array:
    """Return the mask of the grid cells about which the (t, 3, 2) `triangles` have a nonzero winding number.

    For the triangles of a closed surface that lie beyond a face of a slab, these are the cells at which that
    face is inside the surface: a ray from such a cell exits the surface more often than it enters.
    """
    starts = triangles.reshape(-1, 2)
    ends = np.roll(triangles, -1, axis=1).reshape(-1, 2)
    start_rows, end_rows = (np.ceil(xy[:, 1] - 0.5).clip(0, row_count).astype(int) for xy in (starts, ends))
    # One entry for each crossing of an edge with the center line of a row.
    crossing_counts = np.abs(end_rows - start_rows)
    edge_indices = np.repeat(np.arange(len(starts)), crossing_counts)
    first_indices = np.repeat(crossing_counts.cumsum() - crossing_counts, crossing_counts)
    rows = np.minimum(start_rows, end_rows)[edge_indices] + np.arange(len(edge_indices)) - first_indices
    starts, ends = starts[edge_indices], ends[edge_indices]
    lower, upper = np.where((start_rows < end_rows)[edge_indices, None], [starts, ends], [ends, starts])
    x = lower[:, 0] + (upper[:, 0] - lower[:, 0]) * (rows + 0.5 - lower[:, 1]) / (upper[:, 1] - lower[:, 1])
    cell_indices = rows * (column_count + 1) + np.ceil(x - 0.5).clip(0, column_count).astype(int)
    signs = np.sign(end_rows - start_rows)[edge_indices]
    winding_increments = np.bincount(cell_indices, signs, row_count * (column_count + 1))
    return winding_increments.reshape(row_count, -1).cumsum(axis=1)[:, :-1] != 0


def _get_padded_grid(viewport: Viewport, cell_pixels: float) -> tuple[View, int, int]:
    """Return a grid that extends slightly beyond the view, so that contours close outside it."""
    view, column_count, row_count = viewport.get_grid(cell_pixels)
    return view.scale_extent(1.04), column_count, row_count


def _contour_positive_area(view: View, values: Array) -> Array:
    """Return the rings of the area in which the (rows, columns) grid `values` over `view` is positive."""
    from contourpy import contour_generator

    x, y = view.compute_pixel_centers(*values.shape[::-1]).T.reshape(2, *values.shape)
    contours = contour_generator(x, y, values, fill_type="ChunkCombinedOffset").filled(0, np.inf)
    xy = contours[0][0]
    ring_offsets = contours[1][0]
    if xy is None or ring_offsets is None:
        return np.empty((0, 2))
    return np.insert(xy, ring_offsets[1:-1].astype(int), np.nan, axis=0)
