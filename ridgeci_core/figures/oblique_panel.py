"""The oblique view of a three-dimensional figure."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import LightSource, to_rgb, to_rgba
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from ridgeci_core.figures import styles
from ridgeci_core.maps import (
    LAYERS,
    LIGHT,
    POINT_LAYERS,
    AxisSlice,
    BoxProjection,
    Layer,
    MapLabel,
    PlotData,
    SurfaceMesh,
    View,
    Viewport,
    choose_camera_angles,
    compute_layer_content,
    get_surface_opacity,
)

_MAX_MARKER_COUNT = 20_000
_MIN_LABEL_SPACING = 0.1  # as a fraction of the longest side of the box


def draw_oblique_panel(
    ax: Any, plot_data: PlotData, layer_names: Iterable[str], camera_angles: tuple[float, float] | None
) -> set[str]:
    """Draw the entire box of a three-dimensional result.

    Parameters
    ----------
    ax : mpl_toolkits.mplot3d.Axes3D
    plot_data : PlotData
    layer_names : iterable of str
        The layers to draw.
    camera_angles : (float, float) or None
        The azimuth and elevation in radians. With None they are chosen automatically.

    Returns
    -------
    set of str
        The layers that were not empty.
    """
    box = plot_data.projection
    assert isinstance(box, BoxProjection)
    viewport = Viewport(box, View(0, 1, 0, 1), 1, 1)  # in a box, content does not depend on the view
    azimuth, elevation = camera_angles or choose_camera_angles(box, plot_data.result)
    ax.computed_zorder = False
    drawn_layers = set()
    for layer_name in layer_names:
        layer_content = compute_layer_content(layer_name, plot_data, viewport)
        if layer_content is None:
            continue
        if isinstance(layer_content, list):
            layer_content = _remove_overlapping_labels(layer_content, box, azimuth, elevation)
        _draw_layer(
            ax,
            LAYERS[layer_name].resolve_style(plot_data.is_region_primary),
            layer_content,
            box,
            len(plot_data.result.sample.coordinates),
        )
        drawn_layers.add(layer_name)
    _configure_axes(ax, plot_data, box, azimuth, elevation)
    return drawn_layers


def _configure_axes(
    ax: Any, plot_data: PlotData, box: BoxProjection, azimuth: float, elevation: float
) -> None:
    relative_lengths = box.side_lengths / box.side_lengths.max()
    titles = box.get_axis_titles(plot_data.titles or ("", "", ""))
    if AxisSlice.from_entire_box(box, 0).has_depth_axis:
        titles[2] = "Depth (km)"
        ax.zaxis.set_major_formatter(styles.create_depth_formatter())
    for axis_name, limits, title, length in zip("xyz", box.limits, titles, relative_lengths, strict=True):
        axis = getattr(ax, f"{axis_name}axis")
        ax.set(**{f"{axis_name}lim": limits})
        axis.set_label_text(title, size=7)
        axis.set_pane_color(to_rgba(LIGHT.grid, 0.25))
        axis.set_major_locator(MaxNLocator(max(3, round(5 * length)), steps=[1, 2, 5, 10]))
        axis.labelpad = -4
    ax.tick_params(pad=-2, labelsize=6.5)
    ax.view_init(np.degrees(elevation), -90 - np.degrees(azimuth))
    ax.set_box_aspect(relative_lengths, zoom=0.95)
    ax.patch.set_visible(False)


def _remove_overlapping_labels(
    labels: list[MapLabel], box: BoxProjection, azimuth: float, elevation: float
) -> list[MapLabel]:
    """Return `labels` without those that overlap an earlier one from this camera direction."""
    positions = np.array([(label.x, label.y, label.z) for label in labels])
    x, y, z = (positions / box.axis_scales / box.side_lengths.max()).T
    depth = np.sin(azimuth) * x + np.cos(azimuth) * y
    screen_x = np.cos(azimuth) * x - np.sin(azimuth) * y
    screen_y = np.sin(elevation) * depth + np.cos(elevation) * z
    screen_positions = np.c_[screen_x, screen_y]
    accepted_indices: list[int] = []
    for index, position in enumerate(screen_positions):
        distances = np.abs(screen_positions[accepted_indices] - position).max(axis=1)
        if (distances > _MIN_LABEL_SPACING).all():
            accepted_indices.append(index)
    return [labels[index] for index in accepted_indices]


def _draw_layer(ax: Any, layer: Layer, layer_content: Any, box: BoxProjection, point_count: int) -> None:
    layer_name = layer.name
    kind = layer.kind
    zorder = styles.get_zorder(layer_name)
    if isinstance(layer_content, SurfaceMesh):
        collection = _shade_surface(layer, layer_content, box)
        collection.set(zorder=zorder, rasterized=True)
        ax.add_collection3d(collection)
    elif kind == "text":
        for x, y, text, z in layer_content:
            ax.text(x, y, z, text, zorder=zorder, **styles.get_text_style(layer_name))
    elif kind == "line":
        ax.plot(*layer_content.T, zorder=zorder, **styles.get_line_style(layer_name, 0.8))
    else:
        is_data = layer_name in POINT_LAYERS
        marker_count = point_count if is_data else len(layer_content)
        stride = 1 + marker_count // _MAX_MARKER_COUNT
        xyz = layer_content[::stride]
        style = styles.get_marker_style(layer_name, marker_count // stride, 0.65)
        ax.plot(*xyz[box.contains_points(xyz)].T, zorder=zorder, rasterized=is_data, **style)


def _shade_surface(layer: Layer, surface: SurfaceMesh, box: BoxProjection) -> Poly3DCollection:
    """Return the triangles of `surface`, with two-sided diffuse lighting."""
    triangles = surface.vertices[surface.triangles]
    isotropic = triangles / box.axis_scales
    normals = np.cross(isotropic[:, 1] - isotropic[:, 0], isotropic[:, 2] - isotropic[:, 0])
    light_direction = LightSource(200, 55).direction
    illumination = np.abs(normals @ light_direction) / (np.linalg.norm(normals, axis=1) + 1e-300)
    base_color = np.array(to_rgb(layer.get_color(LIGHT)))
    colors = base_color + (1 - base_color) * 0.45 * illumination[:, None]
    face_colors = np.insert(colors, 3, get_surface_opacity(layer), axis=1)
    return Poly3DCollection(triangles, facecolors=face_colors, linewidths=0, antialiased=False)
