"""Projection of results onto map layers, independent of any drawing toolkit.

`LAYERS` describes the layers, and `compute_layer_content` returns the geometry of one layer for a `PlotData`
in a `Viewport`. The polylines of a layer form one (k, 2) array in map units, separated by rows of NaN. In a
`BoxProjection` the array is (k, 3).
"""

from ridgeci_core.maps.box import BoxProjection, fit_box
from ridgeci_core.maps.coastlines import load_coastlines
from ridgeci_core.maps.content import BOX_LAYERS, VIEW_DEPENDENT_LAYERS, LayerContent, compute_layer_content
from ridgeci_core.maps.globe import GlobeProjection, fit_projection
from ridgeci_core.maps.graticule import Graticule, build_graticule
from ridgeci_core.maps.labels import MapLabel
from ridgeci_core.maps.layers import (
    LAYERS,
    LEGEND_ORDER,
    MARK_LAYERS,
    PIXELS_PER_POINT,
    POINT_LAYERS,
    RECURRENCE_LAYERS,
    SWITCHABLE_LAYERS,
    WALL_LAYERS,
    Layer,
    get_marker_appearance,
    get_surface_opacity,
    select_visible_layers,
)
from ridgeci_core.maps.lines import polygons_to_rings, project_ridge, project_true_ridge
from ridgeci_core.maps.look import Look
from ridgeci_core.maps.outlines import compute_region_outline
from ridgeci_core.maps.palette import (
    DARK,
    LIGHT,
    Palette,
    PresentationPalette,
    build_color_ramp,
    interpolate_colors,
)
from ridgeci_core.maps.panels import FigurePanel, arrange_panels, choose_camera_angles, get_panel_axis_titles
from ridgeci_core.maps.planes import (
    AxisSlice,
    CrossSection,
    PlaneProjection,
    SectionLine,
    compute_wall_section_line,
    unproject_section_line,
)
from ridgeci_core.maps.plot_data import PlotData, SplitPoints, group_points_by_layer
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.protocols import DrawableResult
from ridgeci_core.maps.rasters import (
    Raster,
    compute_density_raster,
    compute_gap_raster,
    compute_point_layer,
    compute_statistic_raster,
)
from ridgeci_core.maps.recurrence import find_empty_recurrence_layers
from ridgeci_core.maps.scale_bar import SCALE_BAR_TUNING
from ridgeci_core.maps.surface import SurfaceMesh, build_band_surface
from ridgeci_core.maps.view import View
from ridgeci_core.maps.viewport import Viewport

__all__ = [
    "BOX_LAYERS",
    "DARK",
    "LAYERS",
    "LEGEND_ORDER",
    "LIGHT",
    "MARK_LAYERS",
    "PIXELS_PER_POINT",
    "POINT_LAYERS",
    "RECURRENCE_LAYERS",
    "SCALE_BAR_TUNING",
    "SWITCHABLE_LAYERS",
    "VIEW_DEPENDENT_LAYERS",
    "WALL_LAYERS",
    "AxisSlice",
    "BoxProjection",
    "CrossSection",
    "DrawableResult",
    "FigurePanel",
    "GlobeProjection",
    "Graticule",
    "Layer",
    "LayerContent",
    "Look",
    "MapLabel",
    "Palette",
    "PlaneProjection",
    "PlotData",
    "PresentationPalette",
    "Projection",
    "Raster",
    "SectionLine",
    "SplitPoints",
    "SurfaceMesh",
    "View",
    "Viewport",
    "arrange_panels",
    "build_band_surface",
    "build_color_ramp",
    "build_graticule",
    "choose_camera_angles",
    "compute_density_raster",
    "compute_gap_raster",
    "compute_layer_content",
    "compute_point_layer",
    "compute_region_outline",
    "compute_statistic_raster",
    "compute_wall_section_line",
    "find_empty_recurrence_layers",
    "fit_box",
    "fit_projection",
    "get_marker_appearance",
    "get_panel_axis_titles",
    "get_surface_opacity",
    "group_points_by_layer",
    "interpolate_colors",
    "load_coastlines",
    "polygons_to_rings",
    "project_ridge",
    "project_true_ridge",
    "select_visible_layers",
    "unproject_section_line",
]
