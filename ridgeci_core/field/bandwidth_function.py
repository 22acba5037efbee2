"""The bandwidth as a function of location."""

from dataclasses import dataclass, field, replace

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.sample.frame import Frame

BANDWIDTH_SLOPE = 0.3
"""The asymptotic growth of the bandwidth per unit of distance from an anchor.

A sharp feature is then more than three bandwidths from any location that has a larger bandwidth.
"""


@dataclass(frozen=True)
class BandwidthFunction:
    """A constant bandwidth, or an adaptive one defined by *anchors*: locations y, each with a bandwidth b.

    The adaptive bandwidth at x is the minimum over the anchors of hypot(b, BANDWIDTH_SLOPE |x - y|). That is
    a nearest-neighbor distance in a space with one more dimension. All bandwidths are in the geometry's unit.
    """

    median: float
    """The median bandwidth at the sample points."""
    anchors: NearestNeighborIndex | None = field(default=None, repr=False)
    """An index of the anchors from `augment_coordinates`, with search radius `cap`; None if constant."""
    cap: float = np.inf
    """The upper bound on the adaptive bandwidth, before `factor` is applied."""
    factor: float = 1.0
    """A multiplier of the adaptive bandwidth."""
    blur: float = 0.0
    """A length added in quadrature: the scatter of a population about its skeleton."""
    frame: Frame | None = field(default=None, repr=False)
    """The frame of the embedding in which the anchors lie; None for Cartesian space."""

    @property
    def is_adaptive(self) -> bool:
        """Whether the bandwidth depends on location."""
        return self.anchors is not None

    @property
    def max_octave_ratio(self) -> float:
        """The maximum ratio of a bandwidth to the nominal bandwidth of its group in `group_by_octave`."""
        return 2**0.5 if self.is_adaptive else 1.0

    @property
    def min_bandwidth(self) -> float:
        """The minimum bandwidth over all locations."""
        if self.anchors is None:
            return self.median
        return float(self._apply_factor_and_blur(self.anchors.sites[-1].min()))

    @property
    def max_bandwidth(self) -> float:
        """The maximum bandwidth over all locations."""
        return self.median if self.anchors is None else float(self._apply_factor_and_blur(self.cap))

    def evaluate_at(self, points: Array) -> Array:
        """Return the (n,) bandwidth at (D, n) `points`."""
        if self.anchors is None:
            return np.full(points.shape[1], self.median)
        anchor_distance = self.anchors(augment_coordinates(points, 0))[0]
        return self._apply_factor_and_blur(np.minimum(anchor_distance, self.cap))

    def rescale_to_median(self, median: float) -> BandwidthFunction:
        """Return a copy with every bandwidth multiplied by the one factor that gives this `median`."""
        return replace(self, median=median, factor=self.factor * (median / self.median))

    def add_blur(self, blur: float) -> BandwidthFunction:
        """Return a copy with the length `blur` added in quadrature to every bandwidth."""
        return replace(self, median=float(np.hypot(self.median, blur)), blur=blur)

    def convert_to_frame(self, frame: Frame | None) -> BandwidthFunction:
        """Return the same function of location, for points that are embedded in `frame`."""
        if self.anchors is None or frame == self.frame:
            return self
        points = self.anchors.sites[:-1] / BANDWIDTH_SLOPE
        if self.frame is not None:
            points = self.frame.restore_points(points)
        if frame is not None:
            points = frame.transform_points(points)
        anchors = NearestNeighborIndex(augment_coordinates(points, self.anchors.sites[-1]), self.cap)
        return replace(self, anchors=anchors, frame=frame)

    def _apply_factor_and_blur(self, bandwidth: Array | float) -> Array:
        scaled = np.multiply(self.factor, bandwidth)
        return np.hypot(scaled, self.blur) if self.blur else scaled


def augment_coordinates(points: Array, bandwidth: Array | float) -> Array:
    """Map `points` y with `bandwidth` b to the points (BANDWIDTH_SLOPE y, b) of the anchors' space.

    Parameters
    ----------
    points : ndarray of shape (D, n)
    bandwidth : float or ndarray of shape (n,)

    Returns
    -------
    ndarray of shape (D + 1, n)
    """
    return np.concatenate([BANDWIDTH_SLOPE * points, np.full((1, points.shape[1]), bandwidth)])


def group_by_octave(
    bandwidth: Array, bandwidth_function: BandwidthFunction
) -> list[tuple[float, Array | slice]]:
    """Group points by the octave of their `bandwidth`.

    Parameters
    ----------
    bandwidth : ndarray of shape (n,)
    bandwidth_function : BandwidthFunction
        If it is constant, all points form one group whose nominal bandwidth is that constant.

    Returns
    -------
    list of (float, ndarray or slice)
        For each group, its nominal bandwidth (the octave's geometric midpoint) and its points' indices.
    """
    if not bandwidth_function.is_adaptive and bandwidth.size:
        return [(bandwidth_function.median, slice(None))]
    base_length = 1.0 if bandwidth_function.frame is None else bandwidth_function.frame.base_length
    octave = np.floor(np.log2(bandwidth / base_length))
    return [(float(base_length * 2 ** (k + 0.5)), np.flatnonzero(octave == k)) for k in np.unique(octave)]
