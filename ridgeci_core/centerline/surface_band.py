"""The simultaneous confidence band of each wall: a slab of a multiple of its standard error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.suprema import compute_upper_quantile
from ridgeci_core.caching import LRUCache
from ridgeci_core.centerline.band import compute_suprema
from ridgeci_core.centerline.surface_fit import SurfaceFit
from ridgeci_core.centerline.surface_mesh import refine_surface, sample_surface
from ridgeci_core.centerline.tubes import wrap_surface
from ridgeci_core.errors import ParameterError
from ridgeci_core.sample.geometry import Geometry

_CACHED_REPLICATE_COUNTS = 4


class FittedWalls:
    """The surfaces of a fit, which do not depend on the level, and their cached replicates.

    Parameters
    ----------
    fit
        The fitted surfaces.

    Attributes
    ----------
    fit
        The argument.
    surface_indices : list of int
        The index in `fit` of each wall, in descending order of area.
    coarse_meshes : list of SampledSurface
        The walls with a vertex in each strip, at which the replicates are evaluated.
    meshes : list of SampledSurface
        The walls as they are reported and drawn.
    """

    def __init__(self, fit: SurfaceFit) -> None:
        self.fit = fit
        coarse_meshes = list(map(sample_surface, fit.surfaces, fit.error_models, strict=True))
        meshes = list(map(refine_surface, coarse_meshes))
        self.surface_indices = sorted(range(len(meshes)), key=lambda index: -meshes[index].area)
        self.coarse_meshes = [coarse_meshes[index] for index in self.surface_indices]
        self.meshes = [meshes[index] for index in self.surface_indices]
        self._suprema_cache = LRUCache[list[Array]](_CACHED_REPLICATE_COUNTS)

    def compute_critical_values(self, alpha: float, count: int, seed: int) -> list[float]:
        """Return each wall's half-width in standard errors at level 1 - `alpha`, from `count` replicates."""
        suprema = self._suprema_cache.get_or_compute(
            (count, seed),
            lambda: [
                compute_suprema(mesh.error_model, mesh.design, mesh.height_errors, count, seed)
                for mesh in self.coarse_meshes
            ],
        )
        return [compute_upper_quantile(values, alpha) for values in suprema]


@dataclass(frozen=True, eq=False)
class WallBand:
    """The bands of all walls at one level, which `Result.filament_band` returns for walls."""

    geometry: Geometry
    """The sample's geometry."""
    walls: FittedWalls | None
    """The fit; None if there is no wall."""
    alpha: float
    """Each wall's band contains its whole surface with probability 1 - alpha."""
    replicate_count: int
    """The number of replicates."""
    seed: int
    """Their random seed."""

    @cached_property
    def critical_values(self) -> list[float]:
        """Each wall's half-width in standard errors."""
        if self.walls is None:
            return []
        return self.walls.compute_critical_values(self.alpha, self.replicate_count, self.seed)

    def build_polygons(self, west: float | None = None) -> shapely.MultiPolygon:
        """Raise `ParameterError`, since the band of a wall is a volume."""
        raise ParameterError("points", "have two dimensions for polygons", self.geometry.dim)

    def build_surface(self) -> tuple[Array, Array]:
        """Return a closed slab about each wall, as (v, 3) coordinates and (t, 3) outward triangles.

        In a periodic box, the triangles that cross a face are omitted.
        """
        vertex_parts, triangle_parts = [np.zeros((3, 0))], [np.zeros((0, 3), int)]
        upper = 0
        for mesh, value in zip(self.walls.meshes if self.walls else [], self.critical_values, strict=True):
            offsets = np.outer(mesh.surface.grid.axes[2], value * mesh.height_errors)
            vertex_parts += [mesh.points + offsets, mesh.points - offsets]
            lower = upper + offsets.shape[1]
            tails, heads = mesh.rim_edges
            triangle_parts += [
                upper + mesh.triangles,
                lower + mesh.triangles[:, ::-1],
                np.column_stack([upper + heads, upper + tails, lower + tails]),
                np.column_stack([upper + heads, lower + tails, lower + heads]),
            ]
            upper = lower + offsets.shape[1]
        return wrap_surface(self.geometry, np.hstack(vertex_parts), np.concatenate(triangle_parts))
