"""Selection of the panels of a figure: its maps, insets, slices, cross-sections and oblique view."""

from dataclasses import dataclass, replace
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.errors import require
from ridgeci_core.maps.box import BoxProjection
from ridgeci_core.maps.globe import MAX_FIT_POINTS, GlobeProjection, fit_globe
from ridgeci_core.maps.look import BOUNDS_ORDER_RULE, Look
from ridgeci_core.maps.planes import (
    AxisSlice,
    CrossSection,
    PlaneProjection,
    SectionLine,
    compute_wall_normal,
    compute_wall_section_line,
)
from ridgeci_core.maps.plot_data import PlotData
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.protocols import DrawableResult
from ridgeci_core.maps.sites import find_sites
from ridgeci_core.maps.view import View

_HEIGHT_RATIO_LIMITS = (0.3, 1.2)  # of a main map
_MAX_OUTSIDE_FRACTION = 0.01  # of the points; if more are outside the main map, an overview is added
_BULK_OUTLIER_DISTANCE = 0.4  # `outlier_distance` of a main map that has an overview
_MAX_INSET_SIZE = 0.04  # extent of an inset's filaments, as a fraction of the main map's width
_MIN_INSET_FRACTION = 0.03  # of the points
_MAX_INSET_COUNT = 3
_MAX_SECTION_COUNT = 3
_DEFAULT_AZIMUTH = -0.55  # radians
_DEFAULT_ELEVATION = 0.42  # radians
_WALL_AZIMUTH_OFFSET = 0.35  # radians from the normal of the largest wall
_MAX_DIP_COSINE = np.cos(np.radians(30))  # the camera faces only a wall with a steeper dip


@dataclass(frozen=True)
class FigurePanel:
    """One set of axes in a figure.

    Attributes
    ----------
    projection : Projection
        A `BoxProjection` is drawn as an oblique view.
    view : View
    title : str
    inset_outlines : tuple of (str, (k, 2) array)
        The letter of each panel that is marked on this one, and its boundary in this panel's map units.
    is_overview : bool
        Whether the panel shows only the points, to locate the other panels.
    """

    projection: Projection
    view: View
    title: str = ""
    inset_outlines: tuple[tuple[str, Array], ...] = ()
    is_overview: bool = False

    @property
    def height_ratio(self) -> float:
        """The height divided by the width, on the page."""
        return self.view.height * self.projection.aspect / self.view.width

    def clamp_height_ratio(self, min_ratio: float, max_ratio: float) -> FigurePanel:
        """Return a copy whose view is expanded until `height_ratio` is in [`min_ratio`, `max_ratio`]."""
        ratio = float(np.clip(self.height_ratio, min_ratio, max_ratio))
        return replace(self, view=self.view.expand_to_aspect(1, ratio, self.projection.aspect))


def arrange_panels(plot_data: PlotData, look: Look) -> tuple[PlotData, list[FigurePanel]]:
    """Choose the panels of a figure.

    Parameters
    ----------
    plot_data : PlotData
    look : Look

    Returns
    -------
    plot_data : PlotData
        A copy with the pinned result, the probe and the cross-sections that `look` implies.
    panels : list of FigurePanel
        The first is the main panel.

    Raises
    ------
    ParameterError
        If `look` does not apply to the result.
    """
    result = plot_data.result
    projection = plot_data.projection
    look.require_fit(result.geometry.dim, result.settings.ridge_dim)
    plot_data = replace(plot_data, pinned=look.pinned, probe=look.probe)
    if not isinstance(projection, BoxProjection):
        return plot_data, _build_2d_panels(plot_data, look)
    plot_data = replace(plot_data, sections=_choose_section_lines(result, projection, look))
    return plot_data, _build_3d_panels(plot_data, projection, look)


def choose_camera_angles(box: BoxProjection, result: DrawableResult) -> tuple[float, float]:
    """Choose the initial direction of the oblique view.

    The camera almost faces the largest wall if that is steep, and has a higher elevation for a dense box.

    Parameters
    ----------
    box : BoxProjection
    result : DrawableResult

    Returns
    -------
    azimuth, elevation : float
        In radians.
    """
    if box.is_dense:
        return _DEFAULT_AZIMUTH, 2 * _DEFAULT_ELEVATION
    walls = result.topology.walls
    east, north, up = compute_wall_normal(box, walls[0]) if walls else (0, 0, 1)
    if abs(up) > _MAX_DIP_COSINE:
        return _DEFAULT_AZIMUTH, _DEFAULT_ELEVATION
    return float((np.arctan2(-north, east) - _WALL_AZIMUTH_OFFSET) % np.pi - np.pi / 2), _DEFAULT_ELEVATION


def get_panel_axis_titles(plot_data: PlotData, projection: Projection) -> tuple[str, str]:
    """Return the titles of the horizontal and vertical axes of a panel of `plot_data` in `projection`."""
    titles = plot_data.titles or ("", "", "")
    if not isinstance(projection, PlaneProjection) or projection.is_spherical:
        return titles[0], titles[1]
    box_titles = projection.box.get_axis_titles(titles)
    x_title, y_title = (box_titles[axis] for axis in projection.axis_indices)
    if isinstance(projection, CrossSection):
        sections = [CrossSection.from_line(projection.box, line, 0) for line in plot_data.sections]
        index = [(section.start, section.end) for section in sections].index(
            (projection.start, projection.end)
        )
        x_title = projection.format_distance_title(plot_data.length_unit, ascii_uppercase[index])
    if projection.has_depth_axis:
        y_title = "Depth (km)"
    return x_title, y_title


def _build_2d_panels(plot_data: PlotData, look: Look) -> list[FigurePanel]:
    """Return the requested extent, or a map of each site with an overview, or a main map with its insets."""
    projection = plot_data.projection
    sample = plot_data.result.sample
    if look.view:
        return [FigurePanel(projection, look.view)]
    if look.bounds:
        boundary = _sample_boundary(look.bounds, isinstance(projection, GlobeProjection))
        projection = _refit_projection(projection, boundary)
        return [FigurePanel(projection, _compute_extent(projection.project_points(boundary)))]
    site_panels = []
    for site_indices in find_sites(sample.points):
        coordinates = sample.coordinates[site_indices]
        site_projection = _refit_projection(projection, coordinates)
        view = _compute_default_extent(plot_data, site_projection, coordinates).scale_extent(1.08)
        site_panels.append(FigurePanel(site_projection, view).clamp_height_ratio(0.8, 0.8))
    if not site_panels:
        return _build_single_site_panels(plot_data)
    site_panels = _assign_letters(site_panels)
    return [*site_panels, _build_overview(plot_data, site_panels)]


def _build_single_site_panels(plot_data: PlotData) -> list[FigurePanel]:
    """Return the main map, its insets and, if the main map omits many points, an overview."""
    projection = plot_data.projection
    coordinates = plot_data.result.sample.coordinates
    xy = projection.project_points(coordinates)
    main_panel = _build_main_panel(plot_data, coordinates)
    overviews = []
    if main_panel.view.contains_points(xy).mean() < 1 - _MAX_OUTSIDE_FRACTION:
        # The overview shows the outliers, so the main map can be restricted to the bulk of the points.
        is_in_bulk = View.from_points(xy, 0, _BULK_OUTLIER_DISTANCE).contains_points(xy)
        main_panel = _build_main_panel(plot_data, coordinates[is_in_bulk])
        overviews.append(_build_overview(plot_data, [main_panel]))
    insets = _assign_letters(_build_insets(plot_data, main_panel))[: _MAX_INSET_COUNT - len(overviews)]
    main_panel = replace(main_panel, inset_outlines=_project_panel_outlines(projection, insets))
    return [main_panel, *insets, *overviews]


def _build_main_panel(plot_data: PlotData, coordinates: Array) -> FigurePanel:
    view = _compute_default_extent(plot_data, plot_data.projection, coordinates)
    return FigurePanel(plot_data.projection, view).clamp_height_ratio(*_HEIGHT_RATIO_LIMITS)


def _compute_default_extent(plot_data: PlotData, projection: Projection, coordinates: Array) -> View:
    """Return the default view of `coordinates`, expanded where the band extends slightly beyond it."""
    view = projection.get_default_extent(projection.project_points(coordinates))
    if isinstance(projection, GlobeProjection) and projection.is_global:
        return view
    band_vertices = projection.project_points(shapely.get_coordinates(plot_data.result.filament_polygons))
    nearby_vertices = band_vertices[view.scale_extent(1.4).contains_points(band_vertices)]
    view_corners = np.reshape(view.scale_extent(1 / 1.02), (2, 2)).T
    return _compute_extent(np.r_[nearby_vertices, view_corners]).scale_extent(1.02)


def _build_insets(plot_data: PlotData, main_panel: FigurePanel) -> list[FigurePanel]:
    """Return enlarged views of the most populated groups of filaments that are tiny on `main_panel`."""
    result = plot_data.result
    projection = main_panel.projection
    max_size = _MAX_INSET_SIZE * (main_panel.view.width / projection.aspect)
    xy = projection.project_points(result.sample.coordinates)
    scales = np.array([projection.aspect, 1])  # division by these makes distances isotropic
    filaments = [
        shapely.multipoints(projection.project_points(filament.points) / scales)
        for filament in result.topology.filaments
    ]
    groups = shapely.union_all(shapely.buffer(shapely.convex_hull(filaments), max_size / 4))
    candidates = []
    for group in shapely.get_parts(groups):
        vertices = shapely.get_coordinates([filament for filament in filaments if group.intersects(filament)])
        if 0 < np.ptp(vertices, axis=0).max() < max_size:
            view = _compute_extent(vertices * scales)
            view = view.expand_to_aspect(1, 1, projection.aspect).scale_extent(1.7)
            point_fraction = view.contains_points(xy).mean()
            if point_fraction >= _MIN_INSET_FRACTION:
                candidates.append((point_fraction, projection.unproject_points(_sample_boundary(view))))
    insets = []
    for _, boundary in sorted(candidates, key=lambda candidate: -candidate[0])[:_MAX_INSET_COUNT]:
        inset_projection = _refit_projection(projection, boundary)
        view = _compute_extent(inset_projection.project_points(boundary))
        insets.append(FigurePanel(inset_projection, view).clamp_height_ratio(1, 1))
    return insets


def _assign_letters(panels: list[FigurePanel]) -> list[FigurePanel]:
    """Return `panels` with the titles "(a)", "(b)" and so on."""
    pairs = zip(ascii_lowercase, panels, strict=False)
    return [replace(panel, title=f"({letter})") for letter, panel in pairs]


def _project_panel_outlines(
    projection: Projection, panels: list[FigurePanel]
) -> tuple[tuple[str, Array], ...]:
    """Return the letter of each of `panels`, and its boundary in `projection`."""
    outlines = []
    for panel in panels:
        boundary = panel.projection.unproject_points(_sample_boundary(panel.view))
        outlines.append((panel.title.strip("()"), projection.project_lines([boundary])))
    return tuple(outlines)


def _build_overview(plot_data: PlotData, panels: list[FigurePanel]) -> FigurePanel:
    """Return a panel that shows every point, and the outlines of `panels`."""
    coordinates = plot_data.result.sample.coordinates
    projection = _refit_projection(plot_data.projection, coordinates)
    if isinstance(projection, GlobeProjection) and projection.is_global:
        view = projection.get_default_extent(coordinates)
    else:
        view = _compute_extent(projection.project_points(coordinates)).scale_extent(1.25)
    outlines = _project_panel_outlines(projection, panels)
    return FigurePanel(projection, view, "All points", outlines, is_overview=True).clamp_height_ratio(
        0.4, 0.8
    )


def _choose_section_lines(result: DrawableResult, box: BoxProjection, look: Look) -> tuple[SectionLine, ...]:
    """Return the requested line or, unless a slice is requested, a line across each of the largest walls."""
    if isinstance(look.section, tuple):
        return (look.section,)
    walls = result.topology.walls
    if look.section is not None:
        rule = f"be between 1 and the number of detected walls, {len(walls)}"
        require(1 <= look.section <= len(walls), "the wall number", rule, look.section)
        walls = [walls[look.section - 1]]
    elif look.slicing is None:
        walls = walls[:_MAX_SECTION_COUNT]
    else:
        walls = []
    return tuple(compute_wall_section_line(box, wall, strike=wall.strike) for wall in walls)


def _build_3d_panels(plot_data: PlotData, box: BoxProjection, look: Look) -> list[FigurePanel]:
    """Return a plan or slice, an oblique view unless the box is dense, and cross-sections or elevations."""
    result = plot_data.result
    xyz = box.project_points(result.sample.coordinates)
    if look.slicing and not plot_data.sections:
        main_panel = _build_slice_panel(plot_data, box, xyz, *look.slicing)
    elif box.is_dense:
        main_panel = _build_slice_panel(plot_data, box, xyz, 2, sum(box.limits[2]) / 2)
    else:
        main_panel = _build_plane_panel(AxisSlice.from_entire_box(box, 2), xyz)
    if look.bounds:
        is_horizontal = main_panel.projection.axis_indices == [0, 1]
        require(is_horizontal, "bounds", "be used only with a slice normal to the third axis", look.slicing)
        boundary = box.project_horizontal_points(_sample_boundary(look.bounds, box.globe is not None))
        main_panel = replace(main_panel, view=_compute_extent(boundary[:, :2]))

    sections = [CrossSection.from_line(box, line, result.bandwidth) for line in plot_data.sections]
    vertical_panels = []
    for index, section in enumerate(sections):
        title = _format_section_title(plot_data, look, section, index)
        vertical_panels.append(_build_plane_panel(section, xyz, title).clamp_height_ratio(0.15, 1.2))
    if look.view and sections and look.section is not None:
        vertical_panels[0] = replace(vertical_panels[0], view=look.view)
    elif look.view:
        main_panel = replace(main_panel, view=look.view)
    if sections:  # the plan must contain the section lines and their letters
        endpoints = np.reshape([(section.start, section.end) for section in sections], (-1, 2))
        sections_view = _compute_extent(endpoints).scale_extent(1.16)
        boundaries = np.r_[_sample_boundary(sections_view), _sample_boundary(main_panel.view)]
        if not look.bounds:
            main_panel = replace(main_panel, view=_compute_extent(boundaries))

    if box.is_dense:
        return [main_panel, *vertical_panels]
    if not sections and not look.slicing:
        vertical_panels = [_build_plane_panel(AxisSlice.from_entire_box(box, axis), xyz) for axis in (1, 0)]
    oblique_height = 0.55 + 0.4 * box.side_lengths[2] / box.side_lengths.max()
    oblique_panel = FigurePanel(box, View(0, 1, 0, oblique_height))
    return [main_panel.clamp_height_ratio(0.5, 1.2), oblique_panel, *vertical_panels]


def _build_plane_panel(plane: PlaneProjection, xyz: Array, title: str = "") -> FigurePanel:
    return FigurePanel(plane, plane.get_default_extent(xyz), title)


def _build_slice_panel(
    plot_data: PlotData, box: BoxProjection, xyz: Array, axis: int, position: float
) -> FigurePanel:
    """Return the slice at `position` on `axis`, with a title that states the limits of its slab."""
    plane = AxisSlice.from_position(box, int(axis), position, plot_data.result.bandwidth)
    limits = (plane.position - plane.half_thickness, plane.position + plane.half_thickness)
    low, high = (f"{limit:.4g}".replace("-", "−") for limit in limits)
    axis_title = box.get_axis_titles(plot_data.titles or ("x", "y", "z"))[plane.axis]
    return _build_plane_panel(plane, xyz, f"Slab of {axis_title} from {low} to {high}")


def _format_section_title(plot_data: PlotData, look: Look, section: CrossSection, index: int) -> str:
    """Return the letters and half thickness of the section with `index`, and the orientation of its wall."""
    letter = ascii_uppercase[index]
    title = f"{letter}–{letter}′, ±{plot_data.format_distance(section.half_thickness)}"
    if isinstance(look.section, tuple):
        return title
    wall = plot_data.result.topology.walls[index if look.section is None else look.section - 1]
    return f"{title}\nWall {wall.number}: strike {wall.strike:.0f}°, dip {wall.dip:.0f}°"


def _refit_projection(projection: Projection, coordinates: Array) -> Projection:
    """Return a projection of the sphere that shows all `coordinates`, or `projection` if it is planar."""
    if not isinstance(projection, GlobeProjection):
        return projection
    subsample = coordinates[:: 1 + len(coordinates) // MAX_FIT_POINTS]
    return fit_globe(projection.sphere, subsample, include_outliers=True)


def _sample_boundary(bounds: tuple[float, float, float, float], is_angular: bool = False) -> Array:
    """Return (161, 2) points along the rectangle `bounds`. Angular bounds may cross the antimeridian."""
    west, east, south, north = bounds
    if is_angular:
        require(-90 <= south < north <= 90, "bounds", "have latitudes from -90 to 90", bounds)
    else:
        require(west < east, "bounds", BOUNDS_ORDER_RULE, bounds)
    if east < west:
        east += 360
    corners = np.array([(west, south), (east, south), (east, north), (west, north), (west, south)], float)
    return np.column_stack([np.interp(np.linspace(0, 4, 161), range(5), column) for column in corners.T])


def _compute_extent(xy: Array) -> View:
    """Return the smallest view that contains the (n, 2) points `xy`, ignoring NaN."""
    return View(*np.ravel([np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)], order="F").tolist())
