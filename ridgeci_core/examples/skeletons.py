"""The skeletons of the examples: curves and surfaces, discretized as weighted points."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.spatial import Voronoi

from ridgeci_core.arrays import Array

Skeleton = tuple[Array, Array]
"""The (k, d) points and their (k,) weights."""
STRAND_OFFSETS = (0.43, 0.55, 0.67)
"""The y offsets of the three narrow filaments in `make_two_scales`."""
BROAD_FILAMENT_OFFSET = -0.45
"""The y offset of the broad filament in `make_two_scales`."""
BROAD_FILAMENT_SPREAD = 0.14
"""The standard deviation in y of the broad filament's skeleton."""
_POINT_SPACING = 0.01


def make_curve(path: Callable[[Array], list[Array]], t_max: float, weight: float = 1.0) -> Skeleton:
    """Discretize the parametric curve `path` into points weighted by arc length.

    Parameters
    ----------
    path : callable
        Maps an array of parameter values t to a list with one array for each coordinate.
    t_max : float
        The curve runs from t = 0 to `t_max`.
    weight : float
        The weight per unit length.

    Returns
    -------
    Skeleton
    """
    length = np.linalg.norm(np.diff(path(np.linspace(0, t_max, 200))), axis=0).sum()
    t = np.linspace(0, t_max, max(round(length / _POINT_SPACING), 1) + 1)
    midpoints = np.column_stack(path((t[1:] + t[:-1]) / 2))
    return midpoints, weight * np.linalg.norm(np.diff(path(t)), axis=0)


def make_segment(start: Iterable[float], end: Iterable[float], weight: float = 1.0) -> Skeleton:
    """Discretize the line segment from `start` to `end`.

    Parameters
    ----------
    start, end : iterables of float
        The coordinates of the endpoints.
    weight : float
        The weight per unit length.

    Returns
    -------
    Skeleton
    """
    return make_curve(lambda t: [a + (b - a) * t for a, b in zip(start, end, strict=True)], 1, weight)


def make_wave(y_offset: float, weight: float = 1.0) -> Skeleton:
    """Discretize a shallow sine wave from x = -1 to x = 1.

    Parameters
    ----------
    y_offset : float
        The y coordinate at x = 0.
    weight : float
        The weight per unit length.

    Returns
    -------
    Skeleton
    """
    return make_curve(lambda t: [t - 1, y_offset + 0.12 * np.sin(2.5 * (t - 1))], 2, weight)


def merge_skeletons(*skeletons: Skeleton) -> Skeleton:
    """Concatenate the points and the weights of `skeletons`.

    Parameters
    ----------
    *skeletons : Skeleton
        All of the same dimension.

    Returns
    -------
    Skeleton
    """
    points, weights = zip(*skeletons, strict=True)
    return np.concatenate(points), np.concatenate(weights)


def make_flat_ring() -> Skeleton:
    """Return the unit circle with uniform weight."""
    return make_curve(lambda t: [np.cos(t), np.sin(t)], 2 * np.pi)


def make_uneven_ring() -> Skeleton:
    """Return the unit circle with weight proportional to 1 + 0.6 x."""
    points, weights = make_flat_ring()
    return points, weights * (1 + 0.6 * points[:, 0])


def make_cross() -> Skeleton:
    """Return two perpendicular segments of length 2 that intersect at the origin."""
    return merge_skeletons(make_segment((-1, 0), (1, 0)), make_segment((0, -1), (0, 1)))


def make_sun_cross() -> Skeleton:
    """Return the unit circle with two perpendicular diameters."""
    return merge_skeletons(make_flat_ring(), make_cross())


def make_spiral() -> Skeleton:
    """Return two turns of an Archimedean spiral."""
    return make_curve(lambda t: [(0.3 + t / 10) * np.cos(t), (0.3 + t / 10) * np.sin(t)], 4 * np.pi)


def make_cosmic_web() -> Skeleton:
    """Return the edges of a fixed Voronoi diagram within a disc, each with its own weight."""
    rng = np.random.default_rng(0)
    grid = np.mgrid[-4:5, -4:5].reshape(2, -1).T
    diagram = Voronoi(grid + rng.uniform(-0.4, 0.4, grid.shape))
    finite_edges = [diagram.vertices[indices] for indices in diagram.ridge_vertices if min(indices) >= 0]
    inner_edges = [edge for edge in finite_edges if np.linalg.norm(edge, axis=1).max() < 2.3]
    return merge_skeletons(*(make_segment(start, end, rng.uniform(0.5, 1.5)) for start, end in inner_edges))


def make_two_scales() -> Skeleton:
    """Return three narrow parallel filaments, and a low-weight one with a broad Gaussian cross-section."""
    z_scores = np.linspace(-3.5, 3.5, 57)
    profile = np.exp(-(z_scores**2) / 2)
    broad_components = (
        make_wave(BROAD_FILAMENT_OFFSET + BROAD_FILAMENT_SPREAD * z, 0.4 * weight / profile.sum())
        for z, weight in zip(z_scores, profile, strict=True)
    )
    return merge_skeletons(*map(make_wave, STRAND_OFFSETS), *broad_components)


def make_unit_square() -> Skeleton:
    """Return two opposite corners of the unit square, which bound the uniform example."""
    return np.array([[0.0, 0.0], [1.0, 1.0]]), np.ones(2)


def make_road_network() -> Skeleton:
    """Return a ring road and two roads that cross it, with equal weight at every point."""
    points, _ = merge_skeletons(
        make_curve(lambda t: [1.2 * np.cos(t), np.sin(t)], 2 * np.pi),
        make_curve(lambda t: [t - 2, 0.25 * np.sin(1.5 * (t - 2))], 4),
        make_curve(lambda t: [0.15 * np.sin(2 * t), t - 1.6], 3.2),
    )
    return points, np.ones(len(points))


def make_polar_ring() -> Skeleton:
    """Return a circle of radius 25 degrees about (RA 180, Dec 72). It encloses the pole and crosses RA 0."""
    unit_circle, weights = make_flat_ring()
    radius = np.radians(25)
    tilt = np.radians(18)
    x, y = np.sin(radius) * unit_circle.T
    z = np.cos(radius)
    x, z = x * np.cos(tilt) - z * np.sin(tilt), x * np.sin(tilt) + z * np.cos(tilt)
    return np.degrees(np.c_[np.arctan2(y, x) % (2 * np.pi), np.arcsin(z)]), weights


def make_helix() -> Skeleton:
    """Return two turns of a helix of radius 1."""
    return make_curve(lambda t: [np.cos(t), np.sin(t), t / 4], 4 * np.pi)


def make_sheet() -> Skeleton:
    """Return a gently curved surface over the square [-1, 1]^2."""
    x, y = np.mgrid[-1:1:61j, -1:1:61j].reshape(2, -1)
    return np.c_[x, y, 0.25 * np.sin(1.5 * x) * np.cos(y)], np.ones(len(x))


def make_junction() -> Skeleton:
    """Return four segments from the origin to the vertices of a regular tetrahedron."""
    return merge_skeletons(
        *(make_segment((0, 0, 0), end) for end in [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
    )


def make_ring_4d() -> Skeleton:
    """Return a unit circle in an oblique plane of four-dimensional space."""
    return make_curve(
        lambda t: [0.8 * np.cos(t), 0.8 * np.sin(t), 0.6 * np.cos(t), 0.6 * np.sin(t)], 2 * np.pi
    )
