"""The graph of filaments (section 3.6 of the paper) and the shape of the ridge (section 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgeci_core import Result
from ridgeci_core.frontend import (
    Array,
    Candidate,
    FeaturePatches,
    Filament,
    FlatnessTest,
    LiteralFormulas,
    Wall,
    norm,
)
from ridgeci_core.maps import Projection

_SELECTION_RADIUS = 3.0  # in bandwidths


@dataclass(frozen=True, eq=False)
class FeatureGraph:
    """The topology of a result, prepared for the map.

    Attributes
    ----------
    result : Result
    junctions : ndarray
        The projected junctions.
    features : sequence of Filament, Wall or Candidate
        The rows of the catalogue, in the order of their numbers.
    patches : FeaturePatches, optional
        The patches that compose the filaments or walls; None if there are none.
    """

    result: Result
    junctions: Array
    features: Sequence[Filament | Wall | Candidate]
    patches: FeaturePatches | None

    @classmethod
    def from_result(cls, projection: Projection, result: Result) -> FeatureGraph:
        """Build the graph of `result`, with its junctions in `projection`."""
        topology = result.topology
        patches = topology.measures.feature_patches if topology.measures else None
        features: list[Filament | Wall | Candidate] = [
            *topology.filaments,
            *topology.walls,
            *topology.candidates,
        ]
        return cls(result, projection.project_points(topology.junctions), features, patches)

    def project_filament(self, projection: Projection, index: int | None) -> Array:
        """Return the polylines of the feature at `index` in `projection`; empty for a wall or for None."""
        feature = None if index is None or self.result.settings.ridge_dim > 1 else self.features[index]
        return projection.project_lines(feature.parts if isinstance(feature, Filament | Candidate) else [])

    def compute_midpoint(self, index: int) -> tuple[float, ...]:
        """Return the coordinates of a point in the middle of the feature at `index`."""
        feature = self.features[index]
        if isinstance(feature, Candidate):
            return tuple(feature.points[len(feature.points) // 2].tolist())
        assert self.patches
        geometry = self.result.geometry
        centers = self.patches.patches.centers[:, self.patches.feature_indices == index]
        if isinstance(feature, Wall):
            middle_index = int(
                norm(
                    centers - geometry.embed_coordinates(geometry.compute_centroid(feature.points)[None])
                ).argmin()
            )
        else:
            middle_index = centers.shape[1] // 2
        return tuple(geometry.to_coordinates(geometry.project_points(centers[:, [middle_index]]))[0].tolist())

    def find_nearest_feature(self, point: tuple[float, ...] | None) -> int | None:
        """Return the index of the feature nearest to `point`, or None if it is beyond three bandwidths."""
        geometry = self.result.geometry
        if point is None or len(point) != geometry.dim or not self.features:
            return None
        position = geometry.embed_coordinates(np.array([point], float))
        distances = {}
        if self.patches:
            nearest = self.patches.assign_points(position)
            distances[int(nearest.feature_indices[0])] = nearest.distances[0]
        for candidate in self.result.topology.candidates:
            offsets = geometry.compute_displacements(position, geometry.embed_coordinates(candidate.points))
            distances[candidate.number - 1] = geometry.to_geodesic_distance(norm(offsets)).min()
        index = min(distances, key=distances.__getitem__)
        max_distance = _SELECTION_RADIUS * max(self.features[index].bandwidth, self.result.bandwidth)
        return index if distances[index] < max_distance else None

    def find_nearest_path(self, point: tuple[float, ...] | None) -> int | None:
        """Return the number of the path of the filament that `find_nearest_feature` finds, if any."""
        index = self.find_nearest_feature(point)
        feature = None if index is None else self.features[index]
        return feature.path_number if isinstance(feature, Filament) else None


@dataclass(frozen=True, eq=False)
class RidgeDiagnostics:
    """The growth of nonridgeness across the ridge, and the variation of the density along it."""

    sharpness: float
    flatness: FlatnessTest
    literal_formulas: LiteralFormulas

    @classmethod
    def from_result(cls, result: Result) -> RidgeDiagnostics | None:
        """Compute the diagnostics of `result`. Return None if it has no converged ridge point."""
        if not result.ridge.converged.any():
            return None
        return cls(result.sharpness(), result.flatness_test(), result.literal_formulas())
