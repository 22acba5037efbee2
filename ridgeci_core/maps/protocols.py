"""Structural types of the objects that maps draw, so that this package imports no higher layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import shapely
    from numpy.typing import ArrayLike

    from ridgeci_core.arrays import Array
    from ridgeci_core.centerline.protocols import FeatureBand
    from ridgeci_core.field.bandwidth_function import BandwidthFunction
    from ridgeci_core.inference.clusters import Cluster
    from ridgeci_core.region.region import Region
    from ridgeci_core.result.evaluation import PointEvaluation, Transect
    from ridgeci_core.result.ridge import Ridge
    from ridgeci_core.result.stages import StageOutputs
    from ridgeci_core.sample.geometry import Geometry
    from ridgeci_core.sample.sample import Sample
    from ridgeci_core.settings import Settings
    from ridgeci_core.structure.topology import Topology


class DrawableResult(Protocol):
    """The members of `Result` that drawing reads. `Result` documents them in full."""

    @property
    def stages(self) -> StageOutputs: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def sample(self) -> Sample: ...

    @property
    def geometry(self) -> Geometry: ...

    @property
    def bandwidth(self) -> float: ...

    @property
    def scale(self) -> BandwidthFunction: ...

    @property
    def least_density(self) -> float: ...

    @property
    def ridge(self) -> Ridge: ...

    @property
    def topology(self) -> Topology: ...

    @property
    def clusters(self) -> list[Cluster]: ...

    @property
    def filament_band(self) -> FeatureBand | Region: ...

    @property
    def filament_polygons(self) -> shapely.MultiPolygon: ...

    @property
    def surface(self) -> tuple[Array, Array]: ...

    @property
    def filament_surface(self) -> tuple[Array, Array]: ...

    def bandwidth_at(self, points: ArrayLike) -> Array:
        """Return the bandwidth at each of the (n, d) `points`."""

    def in_support(self, points: ArrayLike) -> Array:
        """Return a mask of the (n, d) `points` that lie in the support."""

    def evaluate(self, points: ArrayLike) -> PointEvaluation:
        """Return the density, its derivatives and the statistics at the (n, d) `points`."""

    def cut(self, point: ArrayLike) -> Transect:
        """Return the transect of the ridge that is nearest to `point`."""

    def level_set(self, level: float) -> Region:
        """Return the region in which the statistic is at most `level`."""

    def outline(
        self, level: float | Region | FeatureBand | None = None, *, west: float | None = None
    ) -> shapely.MultiPolygon:
        """Return the polygons of a level set, with longitudes that start at `west`."""


class DrawableRidge(Protocol):
    """The members of an example's `TrueRidge` that drawing reads."""

    @property
    def points(self) -> Array:
        """(n, d) points on the ridge."""

    @property
    def curves(self) -> Sequence[Array]:
        """The (k, d) polylines of a one-dimensional ridge."""
