"""The base class of the transforms between the user's coordinates and a map."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.maps.view import View
from ridgeci_core.region.polygons import to_multipolygon

if TYPE_CHECKING:
    from ridgeci_core.centerline.protocols import FeatureBand
    from ridgeci_core.maps.protocols import DrawableResult
    from ridgeci_core.region.region import Region


def join_polylines(polylines: Iterable[Array], dim: int = 2) -> Array:
    """Concatenate the (k, `dim`) `polylines` into one array, with a row of NaN after each."""
    separator = np.full((1, dim), np.nan)
    parts = [np.empty((0, dim))]
    for polyline in polylines:
        parts += [polyline, separator]
    return np.concatenate(parts)


@dataclass(frozen=True)
class Projection:
    """The identity projection of the plane. Projections of the sphere have map units of km or degrees.

    Attributes
    ----------
    aspect : float
        The number of x units that have the same length on the page as one y unit.
    crs : str or None
        The coordinate reference system of planar coordinates, if they are on the Earth.
    """

    aspect: float = 1.0
    crs: str | None = None

    @property
    def is_spherical(self) -> bool:
        """Whether the map has a graticule instead of Cartesian axes."""
        return False

    @property
    def axis_indices(self) -> list[int]:
        """The indices of the geometry's axes that are horizontal and vertical on the map."""
        return [0, 1]

    @property
    def base_map(self) -> Projection:
        """The projection of the graticule and coastlines that are drawn under this map."""
        return self

    def flatten_positions(self, positions: Array) -> Array:
        """Return `positions` as (n, 2) map positions. A `PlaneProjection` takes (n, 3) box positions."""
        return positions

    def project_points(self, coordinates: Array) -> Array:
        """Transform the user's coordinates to map positions.

        Parameters
        ----------
        coordinates : (n, d) array

        Returns
        -------
        (n, 2) array, or (n, 3) for a `BoxProjection`
            Positions in map units, with NaN for a point that the map cannot show.
        """
        return np.asarray(coordinates, float)

    def unproject_points(self, xy: Array) -> Array:
        """Transform map positions to the user's coordinates.

        Parameters
        ----------
        xy : (n, 2) array, or (n, 3) for a `BoxProjection`

        Returns
        -------
        (n, d) array
            Coordinates, with NaN for a position outside the globe.
        """
        return np.asarray(xy, float)

    def project_lines(self, polylines: Iterable[Array]) -> Array:
        """Project polylines, and split them where they cross the map's seam.

        Parameters
        ----------
        polylines : iterable of (k, d) arrays
            Vertices in the user's coordinates. They may contain rows of NaN.

        Returns
        -------
        (m, 2) array, or (m, 3) for a `BoxProjection`
            All the polylines in map units, separated by rows of NaN.
        """
        return join_polylines(polylines)

    def project_region(
        self, result: DrawableResult, level: float | Region | FeatureBand | None = None
    ) -> shapely.MultiPolygon:
        """Return a level set of the statistic as polygons in map units.

        Parameters
        ----------
        result : DrawableResult
            A two-dimensional result.
        level : float or Region, optional
            As for `Result.outline`. The default is the confidence region.

        Returns
        -------
        shapely.MultiPolygon
        """
        return result.outline(level)

    def project_draft_outline(self, region: Region) -> Array:
        """Return an approximate boundary of `region`, at a fraction of the cost of `project_region`.

        Parameters
        ----------
        region : Region
            A region in two dimensions.

        Returns
        -------
        (k, 2) array
            Rings in map units, separated by rows of NaN, to be filled by the even-odd rule. Each vertex is on
            the same mesh edge as that of the exact boundary.
        """
        contour = region.crossings.trace_draft_contour()
        coordinates = region.estimate.problem.geometry.to_coordinates(contour.points)
        return join_polylines(coordinates.take(ring, axis=0) for ring in contour.rings)

    def get_default_extent(self, xy: Array) -> View:
        """Return the initial view of the projected points `xy`."""
        return View.from_points(xy)

    def unproject_polygon(self, vertices: Array) -> shapely.MultiPolygon:
        """Convert a polygon that was drawn on the map to a window.

        Parameters
        ----------
        vertices : (k, 2) array
            The polygon's vertices, in map units.

        Returns
        -------
        shapely.MultiPolygon
            The enclosed area, in the user's coordinates.
        """
        return to_multipolygon(shapely.Polygon(vertices))

    def compute_bounding_box(self, coordinates: Array) -> shapely.Polygon:
        """Return the smallest box that contains `coordinates`, across the antimeridian if that is shorter."""
        return shapely.box(*coordinates.min(axis=0), *coordinates.max(axis=0))
