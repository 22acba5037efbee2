"""The content of each layer, for a `PlotData` in a `Viewport` of a map, a plane or a box."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ridgeci_core.arrays import Array
from ridgeci_core.maps.box import BoxProjection
from ridgeci_core.maps.coastlines import load_coastlines
from ridgeci_core.maps.globe import GlobeProjection
from ridgeci_core.maps.graticule import build_graticule
from ridgeci_core.maps.labels import MapLabel, layout_number_labels
from ridgeci_core.maps.layers import (
    MARK_LAYERS,
    POINT_LAYERS,
    RECURRENCE_CLASSES,
    RECURRENCE_LAYERS,
    WALL_LAYERS,
)
from ridgeci_core.maps.lines import (
    polygons_to_rings,
    project_filaments,
    project_nonsignificant_ridge,
    project_true_ridge,
)
from ridgeci_core.maps.outlines import (
    compute_region_outline,
    compute_silhouette,
    intersect_solid,
    intersect_surface,
)
from ridgeci_core.maps.planes import AxisSlice, CrossSection, PlaneProjection
from ridgeci_core.maps.plot_data import PlotData
from ridgeci_core.maps.projection import Projection, join_polylines
from ridgeci_core.maps.rasters import (
    Raster,
    compute_bandwidth_raster,
    compute_density_raster,
    compute_gap_raster,
)
from ridgeci_core.maps.recurrence import build_recurrence_lines, build_recurrence_markers
from ridgeci_core.maps.scale_bar import build_scale_bar
from ridgeci_core.maps.surface import SurfaceMesh, build_band_surface, build_wall_surface
from ridgeci_core.maps.viewport import Viewport

if TYPE_CHECKING:
    from ridgeci_core.maps.protocols import DrawableResult
    from ridgeci_core.region.region import Region
    from ridgeci_core.structure.features import Filament, Wall

LayerContent = Array | Raster | SurfaceMesh | list[MapLabel] | None
BOX_LAYERS = (
    *(*POINT_LAYERS, "possible", "band", "pinned", "faint", "chosen", *WALL_LAYERS, "ridge", *MARK_LAYERS),
    *RECURRENCE_LAYERS,
    *("graph", "clusters", "truth", "escaped", "cut", "wall_numbers", "numbers"),
)
"""The layers that a `BoxProjection` can show."""
VIEW_DEPENDENT_LAYERS = ("density", "bandwidth", "gap", "numbers", "wall_numbers", "scale", "scale_label")
"""The layers of a result that depend on the view of a map. In a `PlaneProjection`, any layer can."""
_MAX_SHADED_GAP = 6.0  # standard errors; a larger eigenvalue gap is transparent
_SECTION_LABEL_OFFSET_PIXELS = 10


def compute_layer_content(layer_name: str, plot_data: PlotData, viewport: Viewport) -> LayerContent:
    """Compute the geometry, image or labels of one layer.

    Parameters
    ----------
    layer_name : str
        A key of `LAYERS`.
    plot_data : PlotData
    viewport : Viewport

    Returns
    -------
    array, Raster, SurfaceMesh, list of MapLabel or None
        The content in map units, or None if the layer is empty. An array contains points, or polylines or
        rings that are separated by rows of NaN.
    """
    if layer_name not in _CONTENT_BUILDERS:
        return None
    if isinstance(viewport.projection, BoxProjection) and layer_name not in BOX_LAYERS:
        return None
    layer_content = _CONTENT_BUILDERS[layer_name](plot_data, viewport)
    if isinstance(layer_content, np.ndarray):
        return layer_content if np.isfinite(layer_content).any() else None
    if isinstance(layer_content, SurfaceMesh):
        return layer_content if len(layer_content.triangles) else None
    return layer_content or None


def _build_region_rings(viewport: Viewport, result: DrawableResult, region: Region) -> Array:
    """Return the rings of `region` on a map or a plane."""
    if isinstance(viewport.projection, PlaneProjection):
        return compute_region_outline(viewport, region)
    return polygons_to_rings(viewport.projection.project_region(result, region))


def _build_region(plot_data: PlotData, viewport: Viewport) -> Array | SurfaceMesh:
    """Return the paper's confidence region, which needs no catalogue."""
    result = plot_data.result
    if isinstance(viewport.projection, BoxProjection):
        return build_band_surface(viewport.projection, result, entire_region=True)
    return _build_region_rings(viewport, result, result.stages.region)


def _build_band(plot_data: PlotData, viewport: Viewport) -> Array | SurfaceMesh:
    """Return the band of the features. On a plane it matches them: a silhouette, or the trace of a wall."""
    result = plot_data.result
    projection = viewport.projection
    if isinstance(projection, BoxProjection):
        return build_band_surface(projection, result)
    if not isinstance(projection, PlaneProjection):
        return polygons_to_rings(projection.project_region(result, result.filament_band))
    vertices, triangles = result.filament_surface
    surface = SurfaceMesh(projection.box.project_points(vertices), triangles)
    if projection.is_thick or result.settings.ridge_dim == 1:
        return compute_silhouette(viewport, surface, fill_interior=True)
    return intersect_solid(projection, surface)


def _build_pinned_band(plot_data: PlotData, viewport: Viewport) -> LayerContent:
    if plot_data.pinned is None:
        return None
    pinned_data = PlotData(plot_data.pinned)
    return compute_layer_content(pinned_data.primary_layer, pinned_data, viewport)


def _build_rho_set(plot_data: PlotData, viewport: Viewport) -> Array:
    result = plot_data.result
    return _build_region_rings(viewport, result, result.level_set(result.settings.rho))


def _build_support_outline(plot_data: PlotData, viewport: Viewport) -> Array:
    return _build_region_rings(viewport, plot_data.result, plot_data.result.stages.support)


def _build_scale_layer(plot_data: PlotData, viewport: Viewport, *, is_label: bool) -> LayerContent:
    scale_bar = build_scale_bar(viewport, plot_data.result.geometry, plot_data.length_unit)
    if scale_bar is None:
        return None
    return scale_bar.labels if is_label else scale_bar.line


def _build_wall_surfaces(box: BoxProjection, result: DrawableResult) -> list[SurfaceMesh]:
    return [build_wall_surface(box, wall) for wall in result.topology.walls]


def _build_wall_layer(plot_data: PlotData, viewport: Viewport, layer_index: int) -> LayerContent:
    """Return the walls of `WALL_LAYERS[layer_index]`: a surface in a box, or silhouettes in a thick slab."""
    result = plot_data.result
    projection = viewport.projection
    walls = result.topology.walls[layer_index :: len(WALL_LAYERS)]
    if isinstance(projection, BoxProjection):
        return SurfaceMesh.from_parts(build_wall_surface(projection, wall) for wall in walls)
    if not isinstance(projection, PlaneProjection) or not projection.is_thick:
        return None
    surfaces = (build_wall_surface(projection.box, wall) for wall in walls)
    return join_polylines(compute_silhouette(viewport, surface) for surface in surfaces)


def _build_ridge(plot_data: PlotData, viewport: Viewport) -> Array:
    """Return the filaments or, in a thin slab, the intersection of its plane with the walls."""
    result = plot_data.result
    projection = viewport.projection
    if result.settings.ridge_dim > 1 and isinstance(projection, PlaneProjection):
        surfaces = [] if projection.is_thick else _build_wall_surfaces(projection.box, result)
        return intersect_surface(projection, SurfaceMesh.from_parts(surfaces))
    return project_filaments(projection, result)


def _build_candidate_lines(plot_data: PlotData, viewport: Viewport) -> Array:
    result = plot_data.result
    candidates = result.topology.candidates if result.settings.ridge_dim == 1 else []
    return viewport.projection.project_lines(part for candidate in candidates for part in candidate.parts)


def _build_candidate_markers(plot_data: PlotData, viewport: Viewport) -> Array:
    result = plot_data.result
    candidates = result.topology.candidates if result.settings.ridge_dim > 1 else []
    return _project_markers(
        plot_data, viewport, [point for candidate in candidates for point in candidate.points]
    )


def _build_true_ridge(plot_data: PlotData, viewport: Viewport) -> Array | None:
    if plot_data.truth is None:
        return None
    return project_true_ridge(viewport.projection, plot_data.result, plot_data.truth)


def _build_transect(plot_data: PlotData, viewport: Viewport) -> Array | None:
    if not plot_data.probe:
        return None
    return viewport.projection.project_lines([plot_data.result.cut(plot_data.probe).points[::4]])


def _build_number_labels(viewport: Viewport, features: Sequence[Filament | Wall]) -> list[MapLabel]:
    """Return a label beside each feature or, in a box, at the feature's point nearest to its centroid."""
    projection = viewport.projection
    projected = [(feature.number, projection.project_points(feature.points)) for feature in features]
    if not isinstance(projection, BoxProjection):
        return layout_number_labels(viewport, projected)
    labels = []
    for number, xyz in projected:
        x, y, z = xyz[np.linalg.norm(xyz - xyz.mean(axis=0), axis=1).argmin()]
        labels.append(MapLabel(x, y, str(number), z))
    return labels


def _build_wall_labels(plot_data: PlotData, viewport: Viewport) -> list[MapLabel]:
    walls = plot_data.result.topology.walls
    projection = viewport.projection
    if not isinstance(projection, PlaneProjection) or projection.is_thick:
        return _build_number_labels(viewport, walls)
    surfaces = _build_wall_surfaces(projection.box, plot_data.result)
    traces = (intersect_surface(projection, surface) for surface in surfaces)
    return layout_number_labels(viewport, zip((wall.number for wall in walls), traces, strict=True))


def _project_horizontal_lines(viewport: Viewport, polylines: Iterable[Array]) -> Array | None:
    """Project (k, 2) `polylines` onto a map or a plan view of a box. Return None for any other plane."""
    projection = viewport.projection
    if isinstance(projection, PlaneProjection):
        if projection.axis_indices != [0, 1] or (projection.box.globe and not projection.is_spherical):
            return None
        projection = projection.base_map if projection.is_spherical else Projection()
    return projection.project_lines(polylines)


def _build_window(plot_data: PlotData, viewport: Viewport) -> Array | None:
    rings = shapely.get_rings(shapely.get_parts(plot_data.window))
    if viewport.projection.is_spherical:  # an edge may span more than 180 degrees
        rings = shapely.segmentize(rings, 90)
    return _project_horizontal_lines(viewport, map(shapely.get_coordinates, rings))


def _build_border(plot_data: PlotData, viewport: Viewport) -> Array | None:
    projection = viewport.projection
    return projection.border if isinstance(projection, GlobeProjection) else None


def _compute_section_endpoints(plot_data: PlotData, viewport: Viewport) -> Array:
    """Return the (k, 2, 2) endpoints of the cross-sections. Only a plan view has any."""
    plane = viewport.projection
    if not isinstance(plane, AxisSlice) or plane.axis != 2:
        return np.empty((0, 2, 2))
    sections = (CrossSection.from_line(plane.box, line, 0) for line in plot_data.sections)
    return np.array([(section.start, section.end) for section in sections]).reshape(-1, 2, 2)


def _build_section_lines(plot_data: PlotData, viewport: Viewport) -> Array:
    return join_polylines(_compute_section_endpoints(plot_data, viewport))


def _build_section_labels(plot_data: PlotData, viewport: Viewport) -> list[MapLabel]:
    """Return a letter just beyond the start of each cross-section, and its primed form beyond the end."""
    labels = []
    endpoints = _compute_section_endpoints(plot_data, viewport)
    for letter, (start, end) in zip(ascii_uppercase, endpoints, strict=False):
        length_pixels = np.hypot(*(end - start) / viewport.pixel_size)
        offset = _SECTION_LABEL_OFFSET_PIXELS * (end - start) / length_pixels
        x0, y0 = start - offset
        x1, y1 = end + offset
        labels += [MapLabel(x0, y0, letter), MapLabel(x1, y1, f"{letter}′")]
    return labels


def _build_density_image(plot_data: PlotData, viewport: Viewport) -> Raster:
    return compute_density_raster(viewport.projection, plot_data.result, *viewport.get_grid(2))


def _build_bandwidth_image(plot_data: PlotData, viewport: Viewport) -> Raster:
    return compute_bandwidth_raster(viewport.projection, plot_data.result, *viewport.get_grid(3))


def _build_gap_image(plot_data: PlotData, viewport: Viewport) -> Raster:
    gaps = compute_gap_raster(viewport.projection, plot_data.result, *viewport.get_grid(2)).values
    return Raster(np.clip(np.nan_to_num(1 - gaps / _MAX_SHADED_GAP), 0, 1), viewport.view)


def _project_markers(plot_data: PlotData, viewport: Viewport, coordinates: ArrayLike) -> Array:
    """Project `coordinates`, which may be an empty list."""
    return viewport.projection.project_points(np.reshape(coordinates, (-1, plot_data.result.geometry.dim)))


def _build_point_markers(plot_data: PlotData, viewport: Viewport, layer_name: str) -> Array | None:
    points = plot_data.points_by_layer[layer_name]
    return viewport.projection.project_points(points) if len(points) else None


def _build_gap_lines(plot_data: PlotData, viewport: Viewport) -> Array:
    gaps = (gap for path in plot_data.result.topology.paths for gap in path.gaps)
    return viewport.projection.project_lines(part for gap in gaps for part in gap.parts)


def _build_shift_lines(plot_data: PlotData, viewport: Viewport) -> Array:
    paths = plot_data.comparison.paths if plot_data.comparison else []
    return viewport.projection.project_lines(part for path in paths for part in path.shifted_parts)


def _build_rate_change_lines(plot_data: PlotData, viewport: Viewport) -> Array:
    paths = plot_data.comparison.paths if plot_data.comparison else []
    return viewport.projection.project_lines(part for path in paths for part in path.rate_changed_parts)


def _build_junction_markers(plot_data: PlotData, viewport: Viewport) -> Array:
    return _project_markers(plot_data, viewport, plot_data.result.topology.junctions)


def _build_cluster_markers(plot_data: PlotData, viewport: Viewport) -> Array:
    return _project_markers(plot_data, viewport, [cluster.centre for cluster in plot_data.result.clusters])


_CONTENT_BUILDERS: dict[str, Callable[[PlotData, Viewport], LayerContent]] = {
    "land": lambda _, viewport: load_coastlines(viewport.projection.base_map, viewport.view).land,
    "density": _build_density_image,
    "bandwidth": _build_bandwidth_image,
    "gap": _build_gap_image,
    "graticule": lambda _, viewport: build_graticule(viewport.projection.base_map, viewport.view).lines,
    "coast": lambda _, viewport: load_coastlines(viewport.projection.base_map, viewport.view).coast,
    "unsearched": _build_support_outline,
    "border": _build_border,
    **{name: partial(_build_point_markers, layer_name=name) for name in POINT_LAYERS},
    "window": _build_window,
    "meridians": lambda _, viewport: build_graticule(viewport.projection.base_map, viewport.view).meridians,
    "parallels": lambda _, viewport: build_graticule(viewport.projection.base_map, viewport.view).parallels,
    "possible": _build_region,
    "band": _build_band,
    "rho_set": _build_rho_set,
    "pinned": _build_pinned_band,
    "lines": lambda data, viewport: _project_horizontal_lines(viewport, data.lines),
    "faint": lambda data, viewport: project_nonsignificant_ridge(viewport.projection, data.result),
    **{name: partial(_build_wall_layer, layer_index=index) for index, name in enumerate(WALL_LAYERS)},
    "candidates": _build_candidate_lines,
    "wall_candidates": _build_candidate_markers,
    "ridge": _build_ridge,
    "rate_changes": _build_rate_change_lines,
    "shifts": _build_shift_lines,
    "path_gap_outlines": _build_gap_lines,
    "path_gaps": _build_gap_lines,
    **{name: partial(build_recurrence_lines, class_name=name) for name in RECURRENCE_CLASSES},
    **{
        f"{name}_junctions": partial(build_recurrence_markers, class_name=name) for name in RECURRENCE_CLASSES
    },
    "graph": _build_junction_markers,
    "clusters": _build_cluster_markers,
    "truth": _build_true_ridge,
    "cut": _build_transect,
    "section": _build_section_lines,
    "section_ends": _build_section_labels,
    "wall_numbers": _build_wall_labels,
    "numbers": lambda data, viewport: _build_number_labels(viewport, data.result.topology.filaments),
    "scale": partial(_build_scale_layer, is_label=False),
    "scale_label": partial(_build_scale_layer, is_label=True),
}
