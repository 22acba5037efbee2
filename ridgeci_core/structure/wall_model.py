"""The measures of the walls, which all come from the fit of their surfaces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.centerline.band import iterate_replicate_errors
from ridgeci_core.centerline.profile_estimates import ProfileEstimate, ProfileEstimator
from ridgeci_core.centerline.surface_band import FittedWalls, WallBand
from ridgeci_core.centerline.surface_mesh import SampledSurface
from ridgeci_core.structure.orientation import AngleEstimate, compute_strike_and_dip

_REPLICATE_COUNT = 250  # for a standard deviation, which needs fewer than a quantile


@dataclass(frozen=True)
class WallModelTuning:
    """Constants of `WallModel`."""

    extent_error: float = 1.0
    """The standard deviation, in bandwidths, of where another sample would put a side of the rim. It enters
    the strike and the dip of a curved wall."""
    max_extent_fraction: float = 0.25
    """Upper limit of that standard deviation, as a fraction of the wall's area over its perimeter."""


DEFAULT_WALL_MODEL_TUNING = WallModelTuning()


@dataclass(frozen=True, eq=False)
class WallModel:
    """The `FeatureModel` of walls. Lists have an entry for each wall."""

    walls: FittedWalls
    """The fit."""
    band: WallBand
    """Its band."""
    tuning: WallModelTuning = DEFAULT_WALL_MODEL_TUNING
    """The algorithm's constants."""

    @cached_property
    def bandwidths(self) -> Array:
        """The median bandwidth."""
        return np.array([np.median(mesh.surface.parameters.bandwidth) for mesh in self.walls.meshes])

    @cached_property
    def band_widths(self) -> list[float]:
        """The median full width of the band."""
        pairs = zip(self.walls.coarse_meshes, self.band.critical_values, strict=True)
        return [2 * value * float(np.median(mesh.standard_errors)) for mesh, value in pairs]

    @cached_property
    def profiles(self) -> list[ProfileEstimate]:
        """The scatter and the areal density."""
        solution = self.walls.fit.solution
        mixture = solution.mixture
        estimator = ProfileEstimator(solution)
        member_weights = mixture.sum_by_block(mixture.pairs.weights * mixture.memberships) + 1e-100
        profiles = []
        for index, mesh in zip(self.walls.surface_indices, self.walls.meshes, strict=True):
            blocks = np.flatnonzero(mixture.blocks.feature_indices == index)
            profile = estimator.estimate_profile(blocks, np.ones(len(blocks)), mesh.error_model.design_effect)
            # The points are closer to the fitted surface than to the true one, by the fit's own variance.
            errors = mesh.error_model.compute_standard_errors(solution.block_design[blocks])
            fit_error = np.sqrt(np.average(errors**2, weights=member_weights[blocks]))
            scatter = profile.scatter._replace(value=float(np.hypot(profile.scatter.value, fit_error)))
            total_scatter = float(np.hypot(profile.total_scatter, fit_error))
            profiles.append(profile._replace(scatter=scatter, total_scatter=total_scatter))
        return profiles

    @cached_property
    def angles(self) -> list[tuple[AngleEstimate, AngleEstimate]]:
        """The strike and the dip of the plane that is nearest to the surface, by least squares."""
        return [
            compute_strike_and_dip(self._fit_normals(mesh, bandwidth), self.band.alpha)
            for mesh, bandwidth in zip(self.walls.coarse_meshes, self.bandwidths, strict=True)
        ]

    def _fit_normals(self, mesh: SampledSurface, bandwidth: float) -> Array:
        """Return the (3, 1 + replicates) normals of the wall's plane in local axes, the estimate first."""
        centroid = mesh.points @ mesh.vertex_areas / mesh.area
        axes = mesh.surface.grid.axes
        local_points = axes @ (mesh.points - centroid[:, None])
        [errors] = next(iterate_replicate_errors(mesh.error_model, _REPLICATE_COUNT, self.band.seed))
        replicates = np.tile(local_points, (1 + _REPLICATE_COUNT, 1, 1))
        replicates[1:, 2] += (mesh.design @ errors).T

        # Each replicate moves the rim in or out, by the first two harmonics of the angle about the centroid.
        tails, heads = mesh.rim_edges
        lengths = norm(local_points[:, heads] - local_points[:, tails])
        extent_error = min(
            self.tuning.extent_error * bandwidth, self.tuning.max_extent_fraction * mesh.area / lengths.sum()
        )
        x, y = local_points[:2, tails] / local_points[:2].std(axis=1, keepdims=True)
        phases = np.outer([1, 2], np.arctan2(y, x))
        draws = np.random.default_rng(self.band.seed).standard_normal((_REPLICATE_COUNT, 4))
        extensions = extent_error * draws @ np.r_[np.cos(phases), np.sin(phases)] / np.sqrt(2)
        weights = np.tile(mesh.vertex_areas, (1 + _REPLICATE_COUNT, 1))
        np.add.at(weights[1:].T, tails, (extensions * lengths).T)

        weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
        replicates -= (replicates * weights).sum(axis=2, keepdims=True)
        eigenvectors = np.linalg.eigh((replicates * weights) @ replicates.mT)[1]
        nearest_to_normal = np.abs(eigenvectors[:, 2]).argmax(axis=1)
        normals = eigenvectors[np.arange(len(eigenvectors)), :, nearest_to_normal].T
        return self.band.geometry.compute_local_axes(centroid) @ axes.T @ (normals * np.sign(normals[2]))
