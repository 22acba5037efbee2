"""The rows of the catalogue. An expensive quantity is computed for all rows at once, on first use."""

from dataclasses import dataclass, field

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.profile_estimates import PositiveEstimate
from ridgeci_core.structure.filament_model import FilamentModel
from ridgeci_core.structure.measurements import FeatureMeasurements
from ridgeci_core.structure.profiles import Profile, compute_longitudinal_profile, compute_transverse_profile

Interval = tuple[float, float]


@dataclass(frozen=True)
class Node:
    """A node of the graph of filaments."""

    number: int
    """The node's number, counted from 1."""
    position: Array
    """(d,) position in the user's coordinates."""
    kind: str
    """One of "junction", "bend", "end", or "start" for the single node of a ring."""


@dataclass(frozen=True, eq=False)
class _RidgeFeature:
    """The members that filaments and walls have in common."""

    number: int
    """The rank by descending size, counted from 1."""
    points: Array
    """(k, d) points in the user's coordinates."""
    ridge_points: Array
    """Indices into `ridge.points` of the ridge that the feature follows."""
    _measurements: FeatureMeasurements = field(repr=False)

    @property
    def band_width(self) -> float:
        """The median full width of the confidence band along the feature."""
        return float(self._measurements.model.band_widths[self._index])

    @property
    def bandwidth(self) -> float:
        """The median bandwidth along the feature."""
        return float(self._measurements.model.bandwidths[self._index])

    @property
    def scatter(self) -> float:
        """The transverse standard deviation of the feature's points, without their location errors."""
        return self._measurements.model.profiles[self._index].scatter.value

    @property
    def scatter_interval(self) -> Interval:
        """The confidence interval of `scatter`."""
        estimate = self._measurements.model.profiles[self._index].scatter
        return estimate.compute_interval(self._measurements.inputs.alpha)

    @property
    def n_points(self) -> int:
        """The number of member points: those nearest to this feature, and within three times `scatter`."""
        return int(self._measurements.member_counts[self._index])

    @property
    def contrast(self) -> float:
        """The median excess of the density over that on either side, in standard errors."""
        return float(np.median(self._measurements.inputs.significance.segments.contrasts[self.ridge_points]))

    @property
    def p_value(self) -> float:
        """The probability that a chance segment of ridge is as strong as the feature's strongest."""
        return float(self._measurements.inputs.significance.p_values[self.ridge_points].min())

    @property
    def q_value(self) -> float:
        """The smallest false discovery rate at which that segment is significant."""
        return float(self._measurements.inputs.significance.q_values[self.ridge_points].min())

    def profile_across(self) -> Profile:
        """Compute the point density against distance from the feature. In the plane, left is negative."""
        return compute_transverse_profile(self._measurements, self._index)

    @property
    def _index(self) -> int:
        return self.number - 1


@dataclass(frozen=True, eq=False)
class Filament(_RidgeFeature):
    """The piece of a path between two nodes. Angles are in degrees, and intervals have the band's level."""

    ends: tuple[int, int]
    """The numbers of the first and the last node."""
    length: float
    """The arc length, in the geometry's unit."""
    share_significant: float
    """The fraction of `length` that is significant ridge. The rest spans junctions and gaps."""
    path_number: int
    """The number of the path that it lies on."""
    _model: FilamentModel = field(repr=False)

    @property
    def length_interval(self) -> Interval:
        """The confidence interval of `length`."""
        return self._model.compute_length_interval(self._index)

    @property
    def parts(self) -> list[Array]:
        """`points` as polylines for drawing, split at the faces of a periodic box."""
        return self._measurements.inputs.geometry.split_path(self.points)

    @property
    def direction(self) -> float:
        """The azimuth, clockwise from north (or the second axis), from 0 to 180. NaN for a closed loop."""
        return self._measurements.model.angles[self._index][0].value

    @property
    def direction_interval(self) -> Interval:
        """The confidence interval of `direction`."""
        return self._measurements.model.angles[self._index][0].interval

    @property
    def plunge(self) -> float:
        """In three dimensions, the angle of descent towards `direction`."""
        return self._measurements.model.angles[self._index][1].value

    @property
    def plunge_interval(self) -> Interval:
        """The confidence interval of `plunge`."""
        return self._measurements.model.angles[self._index][1].interval

    @property
    def linear_density(self) -> float:
        """The number of its points per unit length, without the background."""
        return self._estimate_linear_density().value

    @property
    def linear_density_interval(self) -> Interval:
        """The confidence interval of `linear_density`."""
        return self._estimate_linear_density().compute_interval(self._measurements.inputs.alpha)

    def profile_along(self) -> Profile:
        """Compute the member points per unit length against arc length from the first node."""
        return compute_longitudinal_profile(self._measurements, self._index, self.length)

    def _estimate_linear_density(self) -> PositiveEstimate:
        estimate = self._model.profiles[self._index].density
        return estimate._replace(value=estimate.value * self._measurements.inputs.sample.count_per_weight)


@dataclass(frozen=True, eq=False)
class Wall(_RidgeFeature):
    """An approximately planar patch. Angles are in degrees, and intervals have the band's level."""

    area: float
    """The area, in the square of the geometry's unit."""
    triangles: Array = field(repr=False)
    """(t, 3) indices into `points` that triangulate the surface, except across a periodic box's faces."""

    @property
    def strike(self) -> float:
        """The strike, clockwise from north (or the second axis), with the dip to its right."""
        return self._measurements.model.angles[self._index][0].value

    @property
    def strike_interval(self) -> Interval:
        """The confidence interval of `strike`."""
        return self._measurements.model.angles[self._index][0].interval

    @property
    def dip(self) -> float:
        """The angle from the horizontal."""
        return self._measurements.model.angles[self._index][1].value

    @property
    def dip_interval(self) -> Interval:
        """The confidence interval of `dip`. It exceeds 90 if the wall may dip in the opposite direction."""
        return self._measurements.model.angles[self._index][1].interval

    @property
    def depth_range(self) -> Interval:
        """The minimum and maximum of the third coordinate."""
        return float(self.points[:, 2].min()), float(self.points[:, 2].max())
