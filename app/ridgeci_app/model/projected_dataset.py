"""A loaded data set together with its map projection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ridgeci_app.model.sources import DataSpec
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import Array
from ridgeci_core.maps import BoxProjection, Projection, SplitPoints, View
from ridgeci_core.reading import spreads_differ

_MEDIAN_SAMPLE_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class ProjectedDataset:
    """The points of a `DataSpec`, projected onto a map or, in three dimensions, into a `Box`.

    Attributes
    ----------
    spec : DataSpec
    dataset : Dataset
    projection : Projection
    xy : ndarray of shape (n, 2) or (n, 3)
        The projected points.
    default_extent : View
        The initial view of the map.
    outlier_count : int
        The number of points outside `default_extent`, or outside the box.
    """

    spec: DataSpec
    dataset: Dataset
    projection: Projection
    xy: Array
    default_extent: View
    outlier_count: int

    @property
    def box(self) -> BoxProjection | None:
        """The projection of three-dimensional data; None in two dimensions."""
        return self.projection if isinstance(self.projection, BoxProjection) else None

    @property
    def axis_titles(self) -> list[str]:
        """The titles of the projected axes."""
        columns = self.dataset.selection.columns
        return self.box.get_axis_titles(columns) if self.box else list(columns)

    @property
    def split(self) -> SplitPoints | None:
        """The two samples of a comparison, whose labels are aligned with `xy`."""
        split = self.dataset.split
        return None if split is None else SplitPoints(self.dataset.rows.points, split.labels, split.names)

    @cached_property
    def median_point(self) -> Array:
        """The componentwise median of a subsample of the projected points."""
        return np.median(self.xy[:: 1 + len(self.xy) // _MEDIAN_SAMPLE_SIZE], axis=0)

    @cached_property
    def has_unequal_scales(self) -> bool:
        """Whether the spreads of the axes differ enough to suggest unrelated units."""
        return self.dataset.selection.geometry == "euclidean" and spreads_differ(self.dataset.rows.points)

    def get_box(self) -> BoxProjection:
        """Return `box`, or raise `RuntimeError` if the data are two-dimensional."""
        if self.box is None:
            raise RuntimeError("box is None: the data are two-dimensional")
        return self.box

    def is_resample_of(self, previous: ProjectedDataset) -> bool:
        """Return whether this and `previous` are samples of one example, and so can share a map extent."""
        spec = self.spec
        resampled_spec = replace(previous.spec, n=spec.n, seed=spec.seed, added_points=spec.added_points)
        return resampled_spec == spec and previous.projection == self.projection

    def attach_lines(self, lines: tuple[Array, ...], tolerance: float | None = None) -> Dataset:
        """Return `dataset` with reference lines. The copy shares its cached results.

        Parameters
        ----------
        lines : tuple of ndarray of shape (k, 2)
            Ignored in three dimensions.
        tolerance : float, optional
            The distance within which a filament matches a line.

        Returns
        -------
        Dataset
        """
        return replace(self.dataset, lines=() if self.box else lines, tolerance=tolerance)


DatasetLoader = Callable[[DataSpec], ProjectedDataset]
"""A function that loads a specification through a session's caches."""
