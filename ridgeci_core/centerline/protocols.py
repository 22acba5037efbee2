"""What the bands of filaments and of walls have in common."""

from typing import Protocol

import shapely

from ridgeci_core.arrays import Array


class FeatureBand(Protocol):
    """The simultaneous confidence bands of a catalogue's paths or walls, at one level."""

    @property
    def critical_values(self) -> list[float]:
        """The half-width of each path's or wall's band, in standard errors."""

    def build_polygons(self, west: float | None = None) -> shapely.MultiPolygon:
        """Return the band in two dimensions. On a sphere it is split at the longitude `west`."""

    def build_surface(self) -> tuple[Array, Array]:
        """Return the band's boundary in three dimensions, as (v, 3) coordinates and (t, 3) triangles."""
