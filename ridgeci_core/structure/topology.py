"""The catalogue: the graph of the filaments (section 4), or the planar patches of the walls.

The paper does not relate this graph to that of the true ridge, so it carries no guarantee.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.protocols import FeatureBand
from ridgeci_core.errors import require
from ridgeci_core.sample.sample import to_coordinate_array
from ridgeci_core.structure.binned_means import compute_binned_means
from ridgeci_core.structure.candidates import Candidate, CandidateSearch
from ridgeci_core.structure.features import Filament, Node, Wall
from ridgeci_core.structure.measurements import FeatureMeasurements
from ridgeci_core.structure.paths import FilamentPath
from ridgeci_core.structure.profiles import Profile, compute_stacked_profile
from ridgeci_core.structure.projection import is_in_window, project_onto_paths


@dataclass(frozen=True)
class Topology:
    """The catalogue of significant filaments or walls, which `Result.topology` returns."""

    components: int
    """The number of connected components of the graph of `filaments`, or of the walls."""
    loops: int
    """The number of independent cycles in the graph of `filaments`; 0 for walls."""
    junctions: Array
    """(j, d) positions where three or more filaments meet. They are those of the first j `nodes`."""
    nodes: list[Node] = field(default_factory=list)
    """The nodes of the graph, junctions first."""
    filaments: list[Filament] = field(default_factory=list)
    """The filaments, in descending order of length."""
    walls: list[Wall] = field(default_factory=list)
    """In three dimensions, the walls, in descending order of area."""
    measures: FeatureMeasurements | None = field(default=None, repr=False)
    """The internal measurements of all features; None if there is no feature."""
    paths: list[FilamentPath] = field(default_factory=list)
    """The whole curves of which `filaments` are the pieces, in descending order of length."""
    band: FeatureBand | None = field(default=None, repr=False)
    """The internal confidence band of the features."""
    min_p_value: float = 0.0
    """The smallest p-value or q-value that the shuffles support. A feature's true one may be smaller."""
    candidate_search: CandidateSearch | None = field(default=None, repr=False)
    """The internal source of `candidates`."""

    @property
    def candidates(self) -> list[Candidate]:
        """What is significant only against unclustered points, by descending size. No count includes it."""
        return self.candidate_search.candidates if self.candidate_search else []

    def nearest(self, points: ArrayLike) -> tuple[Array, Array, Array]:
        """Find the nearest filament or wall of each point.

        Parameters
        ----------
        points : (n, d) array-like
            Points in the user's coordinates.

        Returns
        -------
        numbers : (n,) int array
            The `number` of the nearest feature; 0 outside a polygon window, or if the catalogue is empty.
        distances : (n,) array
            The distance to it, in the geometry's unit; NaN where `numbers` is 0.
        is_member : (n,) bool array
            Whether the point is within three times that feature's `scatter`.
        """
        points = to_coordinate_array(points, "points", self.junctions.shape[1])
        measurements = self.measures
        if measurements is None:
            return np.zeros(len(points), int), np.full(len(points), np.nan), np.zeros(len(points), bool)
        sample = measurements.inputs.sample
        if np.array_equal(points, sample.coordinates):
            assignment = measurements.sample_assignment
        else:
            assignment = measurements.feature_patches.assign_points(sample.geometry.embed_coordinates(points))
        is_inside = is_in_window(sample, points)
        return (
            np.where(is_inside, assignment.feature_indices + 1, 0),
            np.where(is_inside, assignment.distances, np.nan),
            is_inside & measurements.compute_member_mask(assignment),
        )

    def project_points(self, points: ArrayLike) -> pd.DataFrame:
        """Compute each point's coordinates along and across its nearest path.

        Parameters
        ----------
        points : (n, d) array-like
            Points in the user's coordinates. If they are the analyzed points, each has its own
            `location_error`. Other points have the typical one.

        Returns
        -------
        pandas.DataFrame
            One row for each point, with `path_number`; `arc_length`, from 0 to the path's length; `offset`,
            the distance from the path, which in two dimensions is negative to its left; and
            `membership_probability`, the probability that the point belongs to that path and not to another
            or to the background. Outside a polygon window, or without paths, they are 0 and NaN.
        """
        points = to_coordinate_array(points, "points", self.junctions.shape[1])
        return project_onto_paths(self.measures if self.paths else None, points)

    def bin_values(
        self,
        coordinates: ArrayLike,
        values: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        bins: int | ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Average a quantity in bins of a coordinate, such as the arc length or the distance from filaments.

        Parameters
        ----------
        coordinates, values : (n,) array-like
            One number for each input point of the analysis. A point with NaN in either is omitted.
        weights : (n,) array-like, optional
            Factors of the sample's own weights, such as `membership_probability`. 0 or NaN omits a point.
        bins : int or (k + 1,) array-like, optional
            The number of equal bins, or their ascending edges. The default depends on the number of points.

        Returns
        -------
        pandas.DataFrame
            One row for each bin, with `start`, `end`, `center`, `point_count`, `mean`, `low` and `high`. The
            interval has the band's level, and allows for weights, groups and clumps.

        Raises
        ------
        ParameterError
            If an argument is invalid, or the catalogue is empty.
        """
        require(self.measures is not None, "the catalogue", "have at least one filament or wall", 0)
        assert self.measures is not None
        inputs = self.measures.inputs
        return compute_binned_means(
            inputs.estimate.problem.field, inputs.alpha, coordinates, values, weights, bins
        )

    def stacked_profile(self) -> Profile | None:
        """Compute the point density against distance from the nearest feature; None without features."""
        return None if self.measures is None else compute_stacked_profile(self.measures)
