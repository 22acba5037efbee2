"""Build the catalogue of walls: fit surfaces to the significant ridge's planar patches, and list them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from ridgeci_core.arrays import Array
from ridgeci_core.caching import LRUCache
from ridgeci_core.centerline.curves import LocalParameters
from ridgeci_core.centerline.height_fields import SurfaceSeed
from ridgeci_core.centerline.surface_band import FittedWalls, WallBand
from ridgeci_core.centerline.surface_fit import fit_surfaces
from ridgeci_core.centerline.surface_mesh import SampledSurface
from ridgeci_core.centerline.tubes import wrap_surface
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.structure.distance import TangentPatches
from ridgeci_core.structure.features import Wall
from ridgeci_core.structure.measurements import CatalogueInputs, FeatureMeasurements
from ridgeci_core.structure.seismic_layer import is_seismic_layer
from ridgeci_core.structure.topology import Topology
from ridgeci_core.structure.wall_model import WallModel
from ridgeci_core.structure.walls import build_wall_adjacency, flatten_wall, segment_walls

_MIN_NORMAL_CURVATURE = 0.02  # of the log density, per squared bandwidth
_DISC_RADIUS = 0.75  # vertex spacings; the discs then cover the squares between the vertices


@dataclass(frozen=True)
class WallTopology(Topology):
    """A catalogue of walls in three dimensions."""

    layer_count: int = 0
    """The number of fitted walls that are left out because they are the seismic layer."""


def build_wall_topology(inputs: CatalogueInputs, fit_cache: LRUCache[FittedWalls]) -> Topology:
    """Build the catalogue of a ridge of two or more dimensions.

    Parameters
    ----------
    inputs
        The outputs of earlier stages.
    fit_cache
        The fits of the same estimate at other levels.

    Returns
    -------
    Topology
        It has walls and a band only in three dimensions. In more, it only counts the components.
    """
    estimate = inputs.estimate
    geometry = inputs.geometry
    no_junctions = np.zeros((0, geometry.dim))
    indices = np.flatnonzero(inputs.significance.compute_mask(inputs.alpha))
    scaled_areas = inputs.significance.segments.scaled_sizes
    segments = segment_walls(estimate, indices, scaled_areas) if geometry.dim == 3 and indices.size else []
    if geometry.dim != 3:
        return Topology(_count_components(estimate, indices), 0, no_junctions)

    def create_band(walls: FittedWalls | None) -> WallBand:
        return WallBand(geometry, walls, inputs.alpha, inputs.replicate_count, inputs.seed)

    def fit_walls() -> FittedWalls:
        seeds = [_build_seed(estimate, members, core, scaled_areas) for members, core in segments]
        walls = FittedWalls(fit_surfaces(estimate.problem.field, seeds))
        if "layer" in inputs.sample.corrections:
            _remove_seismic_layer(WallModel(walls, create_band(walls)))
        return walls

    if not segments:
        return Topology(_count_components(estimate, indices), 0, no_junctions, band=create_band(None))
    fitted_walls = fit_cache.get_or_compute(tuple(members.tobytes() for members, _ in segments), fit_walls)
    layer_count = len(fitted_walls.fit.surfaces) - len(fitted_walls.meshes)
    if not fitted_walls.meshes:
        return WallTopology(0, 0, no_junctions, band=create_band(None), layer_count=layer_count)
    band = create_band(fitted_walls)
    measurements = FeatureMeasurements(
        inputs, WallModel(fitted_walls, band), _build_patch_layout(fitted_walls.meshes)
    )
    walls = []
    for number, (index, mesh) in enumerate(
        zip(fitted_walls.surface_indices, fitted_walls.meshes, strict=True), 1
    ):
        points, triangles = wrap_surface(geometry, mesh.points, mesh.triangles)
        walls.append(Wall(number, points, segments[index][0], measurements, mesh.area, triangles))
    indices = np.concatenate([segments[index][0] for index in fitted_walls.surface_indices])
    return WallTopology(
        _count_components(estimate, indices),
        0,
        no_junctions,
        walls=walls,
        measures=measurements,
        band=band,
        layer_count=layer_count,
    )


def _count_components(estimate: RidgeEstimate, indices: Array) -> int:
    """Return the number of connected sets among the ridge points at `indices`."""
    return (
        connected_components(build_wall_adjacency(estimate, indices), directed=False)[0]
        if indices.size
        else 0
    )


def _remove_seismic_layer(model: WallModel) -> None:
    """Remove the seismic layer from `model.walls`. It stays in the fit, where it accounts for its points."""
    walls = model.walls
    fault_indices = [
        index
        for index, (mesh, profile) in enumerate(zip(walls.meshes, model.profiles, strict=True))
        if not is_seismic_layer(mesh, model.band.geometry, profile.total_scatter, model.bandwidths[index])
    ]
    walls.surface_indices = [walls.surface_indices[index] for index in fault_indices]
    walls.coarse_meshes = [walls.coarse_meshes[index] for index in fault_indices]
    walls.meshes = [walls.meshes[index] for index in fault_indices]


def _build_seed(estimate: RidgeEstimate, members: Array, core: Array, scaled_areas: Array) -> SurfaceSeed:
    """Return the start of the fit of the patch that has the ridge points `members`."""
    indices, points, axes = flatten_wall(estimate, members, core, scaled_areas)
    derivatives = estimate.derivatives[indices]
    curvature = -np.median(estimate.problem.compute_nonridgeness(derivatives).curvature)
    relative_width = max(curvature, _MIN_NORMAL_CURVATURE) ** -0.5
    return SurfaceSeed(points, axes, LocalParameters.from_bandwidths(derivatives.bandwidth, relative_width))


def _build_patch_layout(meshes: list[SampledSurface]) -> tuple[TangentPatches, Array, Array]:
    """Return a tangent disc at each vertex of `meshes`, its wall's index, and an arc length of 0."""
    wall_indices = np.repeat(np.arange(len(meshes)), [mesh.points.shape[1] for mesh in meshes])
    patches = TangentPatches(
        np.hstack([mesh.points for mesh in meshes]),
        np.concatenate([mesh.frames[0] for mesh in meshes], axis=2),
        _DISC_RADIUS * np.array([mesh.vertex_spacing for mesh in meshes])[wall_indices],
    )
    return patches, wall_indices, np.zeros(len(wall_indices))
