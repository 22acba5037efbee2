"""Quadrature of a polygon window: its area near the data, as weighted sources for a kernel sum."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from ridgeci_core.arrays import Array, concatenate_records, find_unique_columns, label_grid_cells, norm
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.window_boundary import WindowBoundary
from ridgeci_core.sample.binning import BinnedSample, bin_points
from ridgeci_core.sample.geometry import AngularGeometry
from ridgeci_core.sample.lattice import Lattice, make_corner_offsets, make_lattice
from ridgeci_core.sample.sample import Sample, is_in_polygon

_CELLS_PER_TILE_SIDE = 5


@dataclass(frozen=True)
class QuadratureTuning:
    """Constants that decide the extent and the accuracy of `discretize_window`."""

    spacing_2d: float = 0.5
    """The side of a lattice cell in two dimensions, in bandwidths."""
    spacing_3d: float = 1.0
    """The side of a lattice cell in three dimensions, in bandwidths."""
    margin: float = 7.0
    """The distance around the data over which the polygon is integrated, in bandwidths."""
    adaptive_margin_factor: float = 1.5
    """The multiplier of `margin` for an adaptive bandwidth, which may exceed that of its scale level."""
    max_bandwidth_ratio: float = 4
    """A scale level covers the data whose local bandwidth is at most this many times its own."""
    max_boundary_cells: int = 20_000
    """Subdivision stops before the number of boundary cells reaches this."""
    boundary_node_count: int = 233
    """The number of nodes in the rank-1 lattice rule that integrates a boundary cell: a Fibonacci number."""
    boundary_generator: tuple[int, int] = (89, 144)
    """That rule's generating vector after its leading 1. Two dimensions use only the last entry."""


DEFAULT_QUADRATURE_TUNING = QuadratureTuning()
COARSE_QUADRATURE_TUNING = replace(
    DEFAULT_QUADRATURE_TUNING, spacing_2d=1.0, boundary_node_count=34, boundary_generator=(13, 21)
)
"""A cheaper quadrature, which is sufficient for bandwidth selection."""


def discretize_window(
    sample: Sample,
    boundary: WindowBoundary,
    data_cells: BinnedSample,
    bandwidth_function: BandwidthFunction,
    bandwidth: float,
    tuning: QuadratureTuning = DEFAULT_QUADRATURE_TUNING,
) -> BinnedSample:
    """Cover the polygon window of `sample` with cells whose weight is their area or volume.

    Parameters
    ----------
    sample : Sample
        Its `window` is a polygon.
    boundary : WindowBoundary
        That polygon's boundary.
    data_cells : BinnedSample
        The polygon is covered only around those of these cells that are near `boundary`.
    bandwidth_function : BandwidthFunction
    bandwidth : float
        The nominal bandwidth of the scale level that will sum the result.
    tuning : QuadratureTuning

    Returns
    -------
    BinnedSample
    """
    geometry = sample.geometry
    dim = geometry.dim
    lattice = make_lattice(geometry, bandwidth * (tuning.spacing_2d if dim == 2 else tuning.spacing_3d))
    data_points = geometry.project_points(data_cells.points)
    local_bandwidth = bandwidth_function.evaluate_at(data_points)
    is_served = local_bandwidth <= max(tuning.max_bandwidth_ratio * bandwidth, local_bandwidth.min())
    margin = tuning.margin * (tuning.adaptive_margin_factor if bandwidth_function.is_adaptive else 1)
    data_points = data_points[:, is_served]
    is_near = ~boundary.is_interior(data_points, margin * bandwidth)
    cells = lattice.locate_cells(data_points[:, is_near] if is_near.any() else data_points[:, :1])
    cells = lattice.add_cell_rings(
        cells[:, find_unique_columns(cells)], round(margin * bandwidth / lattice.spacing)
    )

    # Boundary cells are bisected until they are narrower than the polygon's hydraulic diameter.
    window = _scale_window(sample)
    hydraulic_diameter = 4 * window.area / window.length
    embedding_dim = len(cells)
    sources = []
    cell_volumes = lattice.compute_cell_sizes(cells)
    half_side = 1.0  # in lattice coordinates
    while True:
        is_boundary, median_side = _find_boundary_cells(sample, lattice, cells, half_side)
        centers = lattice.to_points(cells)
        is_interior = ~is_boundary & is_in_polygon(sample.window, geometry.to_coordinates(centers), geometry)
        # A uniform cell has variance side^2 / 12 on `dim` axes, shared here among the embedding's axes.
        spatial_variance = dim / embedding_dim * cell_volumes[is_interior] ** (2 / dim) / 12
        sources.append(
            BinnedSample.from_isotropic_cells(
                centers[:, is_interior], cell_volumes[is_interior], spatial_variance
            )
        )
        cells = cells[:, is_boundary]
        cell_volumes = cell_volumes[is_boundary]
        child_count = len(cell_volumes) * 2**dim
        if median_side < hydraulic_diameter or not 0 < child_count < tuning.max_boundary_cells:
            break
        half_side /= 2
        cells = lattice.offset_cells(cells, half_side * make_corner_offsets(dim)).reshape(embedding_dim, -1)
        cell_volumes = np.repeat(cell_volumes / 2**dim, 2**dim)

    # The remaining boundary cells are integrated with the rank-1 lattice rule.
    node_count = tuning.boundary_node_count
    generator = [1, *tuning.boundary_generator[3 - dim :]]
    unit_nodes = (np.outer(generator, np.arange(node_count)) % node_count + 0.5) / node_count
    node_offsets = half_side * (2 * unit_nodes - 1)
    nodes = lattice.to_points(lattice.offset_cells(cells, node_offsets).reshape(embedding_dim, -1))
    is_inside = is_in_polygon(sample.window, geometry.to_coordinates(nodes), geometry)
    if is_inside.any():
        node_weights = np.repeat(cell_volumes / node_count, node_count)[is_inside]
        sources.append(bin_points(nodes[:, is_inside], lattice.spacing / 2, node_weights)[0])
    return concatenate_records(*sources)


def _find_boundary_cells(
    sample: Sample, lattice: Lattice, cells: Array, half_side: float
) -> tuple[Array, float]:
    """Return a mask of the `cells` that may meet the window's boundary, and their median side.

    Cells are bounded by discs, which do not depend on the orientation of the user's axes. `half_side` is in
    lattice coordinates. The returned side is in the coordinates of `_scale_window`.
    """
    geometry = sample.geometry
    boundary = shapely.boundary(_scale_window(sample))
    shapely.prepare(boundary)
    west, _, east, _ = boundary.bounds
    corners = lattice.offset_cells(cells, half_side * make_corner_offsets(geometry.dim))
    coordinates = geometry.to_coordinates(lattice.to_points(corners.reshape(len(cells), -1)))
    xy = (coordinates / (geometry.axis_scales or 1)).T[:2].reshape(2, *corners.shape[1:])
    x_shifts = [0]
    if isinstance(geometry, AngularGeometry):  # unwrap each cell's longitudes, within the polygon's range
        first_longitude = xy[0, :, :1] - 360 * np.floor((xy[0, :, :1] - west) / 360)
        xy[0] = first_longitude + (xy[0] - first_longitude + 180) % 360 - 180
        x_shifts = [-360, 0, 360]
    xy = np.ascontiguousarray(np.moveaxis(xy, 2, 1))
    cell_centers = xy.mean(axis=1)
    cell_radii = norm(xy - cell_centers[:, None]).max(axis=0)

    def intersects_boundary(centers: Array, radii: Array) -> Array:
        is_intersecting = np.zeros(len(radii), bool)
        for shift in x_shifts:
            x = centers[0] + shift
            mask = (x + radii >= west) & (x - radii <= east)
            is_intersecting[mask] |= shapely.dwithin(
                boundary, shapely.points(x[mask], centers[1, mask]), radii[mask]
            )
        return is_intersecting

    # Shapely points are slow to construct, so tiles of cells are tested first.
    tile_labels, tile_count = label_grid_cells(cells, 2 * half_side * _CELLS_PER_TILE_SIDE)
    tile_centers = np.array([np.bincount(tile_labels, row) for row in cell_centers]) / np.bincount(
        tile_labels
    )
    tile_radii = np.zeros(tile_count)
    np.maximum.at(tile_radii, tile_labels, norm(cell_centers - tile_centers[:, tile_labels]) + cell_radii)
    is_boundary = intersects_boundary(tile_centers, tile_radii)[tile_labels]
    is_boundary[is_boundary] = intersects_boundary(cell_centers[:, is_boundary], cell_radii[is_boundary])
    return is_boundary, float(np.median(cell_radii) * np.sqrt(2))


def _scale_window(sample: Sample) -> shapely.Geometry:
    """Return the polygon window of `sample`, divided by the geometry's `axis_scales` if it has any."""
    axis_scales = sample.geometry.axis_scales
    return (
        sample.window
        if axis_scales is None
        else shapely.transform(sample.window, lambda xy: xy / axis_scales[:2])
    )
