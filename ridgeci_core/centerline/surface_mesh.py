"""Triangulate a fitted surface up to its rim, with its standard error at each vertex."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from ridgeci_core.arrays import Array, norm
from ridgeci_core.centerline.height_fields import STRIPS_PER_SIDE, HeightField
from ridgeci_core.centerline.uncertainty import ErrorModel

_MAX_CHORD_ERROR = 0.25  # standard errors; the distance between a triangle and its spline
_MAX_VERTEX_COUNT = 12_000


@dataclass(frozen=True, eq=False)
class SampledSurface:
    """One surface of a `SurfaceFit` at v vertices."""

    surface: HeightField
    """The spline."""
    error_model: ErrorModel
    """The sampling distribution of its control points' heights."""
    positions: Array
    """(2, v) the vertices' positions on the spline's grid."""
    triangles: Array
    """(t, 3) vertex indices, counterclockwise as seen from above the plane."""
    subdivision: int
    """The number of vertices along the side of a strip."""

    @cached_property
    def points(self) -> Array:
        """(3, v) the vertices, continuous across the faces of a periodic box."""
        return self.surface.evaluate_at(*self._locations)

    @cached_property
    def frames(self) -> tuple[Array, Array, Array]:
        """The output of `HeightField.compute_frames` at the vertices."""
        return self.surface.compute_frames(*self._locations)

    @cached_property
    def design(self) -> sparse.csr_array:
        """(v, controls) maps the errors of the control points to those of the vertices' heights."""
        return self.surface.grid.build_matrix(*self._locations)

    @cached_property
    def height_errors(self) -> Array:
        """(v,) the standard error of each vertex along the normal of the plane."""
        design, controls = self.design, self.error_model.controls
        arrays = (design.data, design.indices + controls.start, design.indptr)
        return self.error_model.compute_standard_errors(
            sparse.csr_array(arrays, shape=(design.shape[0], controls.stop))
        )

    @property
    def standard_errors(self) -> Array:
        """(v,) the standard error of each vertex along the normal of the surface."""
        return self.height_errors * (self.surface.grid.axes[2] @ self.frames[1])

    @property
    def vertex_spacing(self) -> float:
        """The distance in the plane between adjacent vertices of the interior."""
        return self.surface.grid.spacing / (STRIPS_PER_SIDE * self.subdivision)

    @cached_property
    def vertex_areas(self) -> Array:
        """(v,) each vertex's share of the area."""
        a, b, c = (self.points[:, corners] for corners in self.triangles.T)
        return np.bincount(self.triangles.ravel(), norm(np.cross(b - a, c - a, axis=0)).repeat(3) / 6)

    @property
    def area(self) -> float:
        """The area inside the rim."""
        return float(self.vertex_areas.sum())

    @cached_property
    def rim_edges(self) -> Array:
        """(2, m) the directed edges that belong to one triangle only."""
        tails, heads = _list_edges(self.triangles)
        vertex_count = self.positions.shape[1]
        is_rim = ~np.isin(heads * vertex_count + tails, tails * vertex_count + heads)
        return np.array([tails[is_rim], heads[is_rim]])

    @cached_property
    def _locations(self) -> tuple[Array, Array]:
        return self.surface.grid.locate_positions(self.positions)


def sample_surface(surface: HeightField, error_model: ErrorModel, subdivision: int = 1) -> SampledSurface:
    """Triangulate `surface`.

    Parameters
    ----------
    surface, error_model
        One surface of a fit, and its sampling distribution.
    subdivision
        The number of vertices along the side of a strip.

    Returns
    -------
    SampledSurface
    """
    shape = subdivision * (np.array(surface.rim_margins.shape) - 1) + 1
    coordinates = np.indices(shape).reshape(2, -1) / subdivision
    margins = ndimage.map_coordinates(surface.rim_margins, coordinates, order=1)
    indices = np.arange(len(margins)).reshape(shape)
    a, b, c, d = indices[:-1, :-1], indices[1:, :-1], indices[1:, 1:], indices[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    triangles = triangles[(margins[triangles] > 0).any(axis=1)]

    # An outer vertex moves to the mean of the points at which its edges cross the rim.
    tails, heads = _list_edges(triangles)
    is_crossing = (margins[tails] > 0) & (margins[heads] <= 0)
    inner, outer = tails[is_crossing], heads[is_crossing]
    fractions = np.minimum(margins[outer] / (margins[outer] - margins[inner]), 0.9)
    moves = (coordinates[:, inner] - coordinates[:, outer]) * fractions / np.bincount(outer)[outer]
    coordinates += [np.bincount(outer, row, len(margins)) for row in moves]
    vertices, triangles = np.unique(triangles, return_inverse=True)
    positions = (coordinates[:, vertices] + 0.5) / STRIPS_PER_SIDE
    return SampledSurface(surface, error_model, positions, triangles, subdivision)


def refine_surface(sampled: SampledSurface) -> SampledSurface:
    """Subdivide `sampled`, whose `subdivision` is 1, until its triangles stay well inside the band."""
    sagittas = np.abs(sampled.frames[2]) * sampled.vertex_spacing**2 / 8
    required = np.ceil(np.sqrt((sagittas / sampled.standard_errors).max() / _MAX_CHORD_ERROR))
    subdivision = int(min(required, np.sqrt(_MAX_VERTEX_COUNT / len(sagittas))))
    return sample_surface(sampled.surface, sampled.error_model, subdivision) if subdivision > 1 else sampled


def _list_edges(triangles: Array) -> tuple[Array, Array]:
    """Return the tails and the heads of the directed edges of (t, 3) `triangles`."""
    return triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
