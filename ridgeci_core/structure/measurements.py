"""Lazily computed quantities of all the filaments or walls in a catalogue."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.profile_estimates import ProfileEstimate
from ridgeci_core.inference.significance import SignificanceTest
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.sample.sample import Sample
from ridgeci_core.structure.distance import TangentPatches
from ridgeci_core.structure.membership import FeatureAssignment, FeaturePatches
from ridgeci_core.structure.orientation import AngleEstimate


@dataclass(frozen=True)
class MeasurementTuning:
    """Constants of `FeatureMeasurements`."""

    membership_radius: float = 3.0
    """A point is a member of its nearest feature within this multiple of that feature's scatter."""


DEFAULT_MEASUREMENT_TUNING = MeasurementTuning()


@dataclass(frozen=True, eq=False)
class CatalogueInputs:
    """The outputs of earlier stages from which a catalogue is built and measured."""

    estimate: RidgeEstimate
    """The ridge estimate."""
    significance: SignificanceTest
    """The significance test of the ridge."""
    alpha: float
    """The significance level. Intervals have confidence 1 - alpha."""
    replicate_count: int
    """The number of replicates for the band."""
    seed: int
    """Their random seed."""

    @property
    def sample(self) -> Sample:
        """The analyzed sample."""
        return self.estimate.problem.field.sample

    @property
    def geometry(self) -> Geometry:
        """The sample's geometry."""
        return self.sample.geometry


class FeatureModel(Protocol):
    """The fitted measures of a catalogue's filaments or walls, with an entry for each."""

    @property
    def bandwidths(self) -> Array:
        """The median bandwidth."""

    @property
    def band_widths(self) -> list[float]:
        """The median full width of the band."""

    @property
    def profiles(self) -> list[ProfileEstimate]:
        """The scatter and the density."""

    @property
    def angles(self) -> list[tuple[AngleEstimate, AngleEstimate]]:
        """A filament's direction and plunge, or a wall's strike and dip."""


@dataclass(frozen=True, eq=False)
class FeatureMeasurements:
    """The relation of points to a catalogue's features, computed on first use."""

    inputs: CatalogueInputs
    """The outputs of earlier stages."""
    model: FeatureModel
    """The fitted measures."""
    patch_layout: tuple[TangentPatches, Array, Array]
    """The `patches`, `feature_indices` and `arc_lengths` of `feature_patches`."""
    tuning: MeasurementTuning = DEFAULT_MEASUREMENT_TUNING
    """The algorithm's constants."""

    @cached_property
    def scatters(self) -> Array:
        """Each feature's transverse standard deviation, with the typical location error."""
        return np.array([profile.total_scatter for profile in self.model.profiles])

    @cached_property
    def feature_patches(self) -> FeaturePatches:
        """All features as tangent patches, with their smoothed widths."""
        smoothed_widths = np.hypot(self.model.bandwidths, self.scatters)
        return FeaturePatches(self.inputs.geometry, *self.patch_layout, smoothed_widths)

    @cached_property
    def sample_assignment(self) -> FeatureAssignment:
        """The position of each sample point relative to its nearest feature."""
        return self.feature_patches.assign_points(self.inputs.sample.points)

    @cached_property
    def member_counts(self) -> Array:
        """The number of observations that are members of each feature."""
        assignment = self.sample_assignment
        weights = self.compute_member_mask(assignment) * self.inputs.sample.multiplicity
        return np.bincount(assignment.feature_indices, weights, len(self.scatters))

    def compute_member_mask(self, assignment: FeatureAssignment) -> Array:
        """Return an (n,) bool array that marks the points of `assignment` that are members of a feature."""
        return (
            assignment.distances <= self.tuning.membership_radius * self.scatters[assignment.feature_indices]
        )
