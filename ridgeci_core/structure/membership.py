"""Assign points to their nearest filament or wall."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, dot
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.structure.distance import TangentPatches


@dataclass(frozen=True)
class FeatureAssignment:
    """The positions of n points, each relative to its nearest filament or wall."""

    feature_indices: Array
    """(n,) index of the nearest feature in the catalogue, which is its `number` minus one."""
    patch_indices: Array
    """(n,) index of the nearest patch."""
    distances: Array
    """(n,) distance to the feature, in the geometry's unit."""
    arc_lengths: Array
    """(n,) distance along a filament from its first end."""
    offsets: Array
    """(D, n) displacement from the ridge to the point, in the embedding."""
    is_lateral: Array
    """(n,) whether the point lies in a normal direction of the feature, and not beyond its end."""


@dataclass(frozen=True)
class FeaturePatches:
    """The filaments or walls of a catalogue, as m tangent patches."""

    geometry: Geometry
    """The geometry of the embedding."""
    patches: TangentPatches
    """The patches of all features."""
    feature_indices: Array
    """(m,) index of each patch's feature."""
    arc_lengths: Array
    """(m,) distance of each patch along its filament. It is 0 for a wall."""
    smoothed_widths: Array
    """For each feature, the transverse standard deviation of the smoothed density."""

    def assign_points(self, points: Array) -> FeatureAssignment:
        """Locate each point relative to its nearest feature.

        Parameters
        ----------
        points : (D, n) array
            Points in the embedding.

        Returns
        -------
        FeatureAssignment
        """
        offsets, patch_indices, tangent_coordinates = self.patches.project_points(self.geometry, points)
        radii = self.patches.radii[patch_indices]
        chord_lengths = np.sqrt(dot(offsets, offsets))
        overshoots = np.abs(tangent_coordinates).max(axis=0) - radii
        return FeatureAssignment(
            self.feature_indices[patch_indices],
            patch_indices,
            self.geometry.to_geodesic_distance(chord_lengths),
            arc_lengths=self.arc_lengths[patch_indices] + tangent_coordinates[0].clip(-radii, radii),
            offsets=offsets,
            is_lateral=overshoots <= radii + chord_lengths / 3,
        )
