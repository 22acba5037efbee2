"""The input of volume.js. It needs no GUI toolkit, so the page and the HTML export share the 3-D view.

Scene coordinates have their origin at the center of the box, whose longest side has length 1.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ridgeci_core.frontend import Array
from ridgeci_core.maps import (
    BOX_LAYERS,
    LAYERS,
    PIXELS_PER_POINT,
    POINT_LAYERS,
    AxisSlice,
    BoxProjection,
    CrossSection,
    Layer,
    MapLabel,
    Palette,
    PlaneProjection,
    SurfaceMesh,
    get_marker_appearance,
    get_surface_opacity,
)

VOLUME_SCRIPTS = ("volume-axes.js", "volume-webgl.js", "volume.js")
"""The files of assets/web that together define `createVolumeView`."""
TEXT_LAYERS = tuple(name for name in BOX_LAYERS if LAYERS[name].kind == "text")
"""The layers whose labels are part of the scene."""
BUFFER_LAYERS = tuple(name for name in BOX_LAYERS if name not in TEXT_LAYERS)
"""The layers that are sent as binary buffers."""
_MAX_POINT_COUNT = 150_000  # more would not rotate smoothly
_UNCLIPPED_HALF_THICKNESS = 9  # in scene units: a slab that contains the whole box


def encode_layer(box: BoxProjection, content: Any) -> bytes:
    """Encode a layer's geometry in scene coordinates.

    Parameters
    ----------
    box : BoxProjection
        The box that contains the layer.
    content : ndarray of shape (k, 3), SurfaceMesh or None
        The geometry in box coordinates.

    Returns
    -------
    bytes
        Little-endian float32 positions. For a mesh, the uint32 vertex count precedes them and the uint32
        triangle indices follow. Empty if there is nothing to draw.
    """
    if content is None or (isinstance(content, SurfaceMesh) and not len(content.triangles)):
        return b""
    if isinstance(content, SurfaceMesh):
        header = np.array(len(content.vertices), "<u4").tobytes()
        return header + encode_layer(box, content.vertices) + content.triangles.astype("<u4").tobytes()
    return bytes(_to_scene_coordinates(box, content).astype("<f4").tobytes())


def to_box_coordinates(box: BoxProjection, position: list[float]) -> Array:
    """Convert a position from scene coordinates to box coordinates.

    Parameters
    ----------
    box : BoxProjection
        The displayed box.
    position : list of float
        Three scene coordinates.

    Returns
    -------
    ndarray of shape (1, 3)
    """
    return np.reshape(position, (1, 3)) * _compute_scene_unit(box) + np.mean(box.limits, axis=1)


def subsample_points(box: BoxProjection, xyz: Array, total_count: int) -> Array:
    """Return a regular subsample of the points inside `box`, small enough to rotate smoothly.

    Parameters
    ----------
    box : BoxProjection
        The displayed box.
    xyz : ndarray of shape (n, 3)
        Points in box coordinates.
    total_count : int
        The number of points in all layers, which are thinned equally.

    Returns
    -------
    ndarray of shape (k, 3)
    """
    subsample = xyz[:: 1 + total_count // _MAX_POINT_COUNT]
    return subsample[box.contains_points(subsample)]


def build_scene(
    box: BoxProjection,
    axis_titles: list[str],
    palette: Palette,
    point_count: int,
    layer_names: Iterable[str],
    labels: Mapping[str, list[MapLabel] | None],
    plane: PlaneProjection | None = None,
    *,
    is_region_primary: bool = False,
) -> dict[str, Any]:
    """Return the description of the box, the slicing plane and the layers' styles.

    Parameters
    ----------
    box : BoxProjection
        The displayed box.
    axis_titles : list of str
        The titles of its three axes.
    palette : Palette
        The theme's colors.
    point_count : int
        The number of data points, which determines their markers' size and opacity.
    layer_names : iterable of str
        The visible layers. Those that are not in `maps.BOX_LAYERS` are ignored.
    labels : mapping of str to list of MapLabel or None
        The content of the text layers, by name.
    plane : PlaneProjection, optional
        The slice or cross-section to outline.
    is_region_primary : bool, default False
        As for `maps.Layer.resolve_style`.

    Returns
    -------
    dict
        The argument of `setScene` in volume.js, serializable as JSON.
    """
    has_depth_axis = AxisSlice.from_entire_box(box, 0).has_depth_axis
    marker_count = min(point_count, _MAX_POINT_COUNT)
    styles = [
        _build_layer_style(LAYERS[name].resolve_style(is_region_primary), palette, marker_count)
        for name in layer_names
        if name in BOX_LAYERS
    ]
    for style in styles:
        if style["kind"] == "text":
            style["labels"] = [
                [text, *_to_scene_coordinates(box, np.array([x, y, z])).tolist()]
                for x, y, text, z in labels.get(style["name"]) or []
            ]
    return {
        "sides": (box.side_lengths / box.side_lengths.max()).tolist(),
        "limits": [list(axis_limits) for axis_limits in box.limits],
        "titles": [*axis_titles[:2], "Depth (km)"] if has_depth_axis else axis_titles,
        "hasDepthAxis": bool(has_depth_axis),
        "colors": {name: getattr(palette, name) for name in ("background", "text", "muted", "grid")},
        "plane": _serialize_plane(box, plane) if plane else None,
        "layers": styles,
    }


def _build_layer_style(layer: Layer, palette: Palette, point_count: int) -> dict[str, Any]:
    """Return the style of `layer`. "dash" is the dash period in pixels, or 1 for hollow markers."""
    name = layer.name
    kind: str = layer.kind
    size = layer.size
    opacity = layer.opacity
    dash = sum(layer.dashes) * size * PIXELS_PER_POINT
    if layer.kind == "area" or name == "pinned":
        kind = "surface"
        dash = 0
        size = 1 / PIXELS_PER_POINT
        opacity = get_surface_opacity(layer)
    elif layer.kind in ("dots", "rings"):
        kind = "dots"
        dash = int(layer.kind == "rings")
        size, opacity = get_marker_appearance(name, point_count if name in POINT_LAYERS else 1)
    return {
        "name": name,
        "kind": kind,
        "color": layer.get_color(palette),
        "opacity": opacity,
        "width": size * PIXELS_PER_POINT,
        "dash": dash,
    }


def _serialize_plane(box: BoxProjection, plane: PlaneProjection) -> dict[str, Any] | None:
    """Return the corners, equation and half thickness of `plane`, or None if it projects the entire box."""
    if isinstance(plane, CrossSection):
        endpoints = np.array([plane.start, plane.end])
        corners = np.c_[endpoints[[0, 1, 1, 0]], np.repeat(box.limits[2], 2)]
    elif isinstance(plane, AxisSlice) and plane != AxisSlice.from_entire_box(box, plane.axis):
        view = plane.get_default_extent(np.empty((0, 3)))
        corners = plane.local_to_box(np.c_[np.array(view)[[[0, 2], [1, 2], [1, 3], [0, 3]]], np.zeros(4)])
    else:
        return None
    corners = _to_scene_coordinates(box, corners)
    normal = np.cross(corners[1] - corners[0], corners[3] - corners[0])
    normal /= np.linalg.norm(normal)
    unit = _compute_scene_unit(box)[plane.axis] if isinstance(plane, AxisSlice) else box.side_lengths.max()
    return {
        "corners": corners.tolist(),
        "equation": [*normal.tolist(), float(normal @ corners[0])],
        "halfThickness": plane.half_thickness / unit if box.is_dense else _UNCLIPPED_HALF_THICKNESS,
    }


def _to_scene_coordinates(box: BoxProjection, xyz: Array) -> Array:
    return (xyz - np.mean(box.limits, axis=1)) / _compute_scene_unit(box)


def _compute_scene_unit(box: BoxProjection) -> Array:
    """Return the length (3,) of one scene unit along each axis, in box coordinates."""
    return box.axis_scales * box.side_lengths.max()
