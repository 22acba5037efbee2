"""The visible extent of a map."""

from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array

_MAX_SAMPLE_SIZE = 200_000  # points from which an extent is estimated
_OUTLIER_QUANTILE = 0.04  # fraction of the points on each side that can be outliers
_OUTLIER_DISTANCE = 1.0  # in multiples of the extent of the other points


class View(NamedTuple):
    """A rectangle in map units, in the order of Matplotlib's `extent`."""

    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def from_points(
        cls, xy: Array, margin: float = 0.05, outlier_distance: float = _OUTLIER_DISTANCE
    ) -> View:
        """Return the view that contains `xy`, except for a few distant outliers that would dominate it.

        Parameters
        ----------
        xy : (n, 2) array
            Projected points. Rows of NaN are ignored.
        margin : float
            Padding on each side, as a fraction of the extent.
        outlier_distance : float
            How far outside the interquantile range an outlier lies, in multiples of that range.

        Returns
        -------
        View
        """
        sample = xy[:: 1 + len(xy) // _MAX_SAMPLE_SIZE]
        sample = sample[np.isfinite(sample[:, 0])]
        low, high = np.quantile(sample, [_OUTLIER_QUANTILE, 1 - _OUTLIER_QUANTILE], axis=0, method="nearest")
        tolerance = outlier_distance * (high - low)
        inliers = sample[((sample >= low - tolerance) & (sample <= high + tolerance)).all(axis=1)]
        if not len(inliers) or not tolerance.all():
            inliers = sample
        left, bottom = inliers.min(axis=0).tolist()
        right, top = inliers.max(axis=0).tolist()
        return cls(left, right, bottom, top).scale_extent(1 + 2 * margin)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def shapely_bounds(self) -> tuple[float, float, float, float]:
        """The tuple (left, bottom, right, top), which is Shapely's order."""
        return self.left, self.bottom, self.right, self.top

    def scale_extent(self, factor: float) -> View:
        """Return a view with the same center and with sides that are `factor` times as long."""
        return self._with_size(self.width * factor, self.height * factor)

    def expand_to_aspect(self, width: float, height: float, aspect: float = 1.0) -> View:
        """Return the smallest concentric view that contains this one and fills a frame without distortion.

        Parameters
        ----------
        width, height : float
            The size of the frame, in any one unit.
        aspect : float
            The projection's `aspect`.

        Returns
        -------
        View
        """
        ratio = aspect * width / height
        return self._with_size(max(self.width, self.height * ratio), max(self.height, self.width / ratio))

    def contains_points(self, xy: Array) -> Array:
        """Return an (n,) mask of the (n, 2) points `xy` that lie in the view or on its boundary."""
        x, y = xy.T
        return (x >= self.left) & (x <= self.right) & (y >= self.bottom) & (y <= self.top)

    def compute_pixel_centers(self, column_count: int, row_count: int) -> Array:
        """Return the (row_count * column_count, 2) centers of a grid over the view, bottom row first."""
        x = self.left + (np.arange(column_count) + 0.5) * (self.width / column_count)
        y = self.bottom + (np.arange(row_count) + 0.5) * (self.height / row_count)
        return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)

    def _with_size(self, width: float, height: float) -> View:
        x, y = self.center
        return View(x - width / 2, x + width / 2, y - height / 2, y + height / 2)
