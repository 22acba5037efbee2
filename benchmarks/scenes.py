"""Simulated point clouds with known filaments.

docs/coverage.md quotes results for these scenes, so a change in the order of random draws invalidates it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial import Voronoi

from ridgeci_core.arrays import Array

T = np.linspace(0, 1, 300)  # the parameter of every curve
UNIT_CIRCLE = np.c_[np.cos(2 * np.pi * T), np.sin(2 * np.pi * T)]


@dataclass
class Scene:
    """A point cloud and its ground truth.

    Attributes
    ----------
    points
        Coordinates, of shape (n, D).
    filaments
        The true filaments, as polylines of shape (vertex count, D).
    tolerances
        For each filament, the distance within which a ridge point matches it.
    sample_arguments
        Keyword arguments of `make_sample`.
    """

    points: Array
    filaments: list[Array]
    tolerances: list[float]
    sample_arguments: dict[str, Any] = field(default_factory=dict)


def compute_arc_lengths(polyline: Array) -> Array:
    """Return the cumulative length (m,) at each vertex of `polyline` (m, D)."""
    return np.r_[0, np.linalg.norm(np.diff(polyline, axis=0), axis=1).cumsum()]


def compute_length(polyline: Array) -> float:
    """Return the total length of `polyline` (m, D)."""
    return float(np.linalg.norm(np.diff(polyline, axis=0), axis=1).sum())


def interpolate_polyline(polyline: Array, fractions: Array) -> Array:
    """Return the points (k, D) at `fractions` (k,) of the length of `polyline` (m, D)."""
    arc_lengths = compute_arc_lengths(polyline)
    return np.array([np.interp(fractions * arc_lengths[-1], arc_lengths, axis) for axis in polyline.T]).T


class SceneBuilder:
    """Accumulates the components of a scene that approximately fills the unit square or cube.

    A filament's tolerance is the larger of its scatter and `min_tolerance`.
    """

    def __init__(self, seed: int, min_tolerance: float) -> None:
        self.rng = np.random.default_rng([7, seed])
        self._min_tolerance = min_tolerance
        self._point_arrays: list[Array] = []
        self._filaments: list[Array] = []
        self._tolerances: list[float] = []

    def add_filament(self, polyline: Array, point_count: int, scatter: float) -> None:
        """Add `point_count` points, uniform along `polyline`, with Gaussian noise of scale `scatter`."""
        centers = interpolate_polyline(polyline, self.rng.random(point_count))
        self._point_arrays.append(self.rng.normal(centers, scatter))
        self._filaments.append(polyline)
        self._tolerances.append(max(scatter, self._min_tolerance))

    def add_cluster(self, center: Any, point_count: int, scatter: float) -> None:
        """Add an isotropic Gaussian cluster of scale `scatter` at `center`."""
        self._point_arrays.append(self.rng.normal(center, scatter, (point_count, len(center))))

    def build_scene(self, background_count: int, margin: float = 0.1) -> Scene:
        """Return the scene, with `background_count` uniform points in the unit cube padded by `margin`."""
        dim = self._point_arrays[0].shape[1]
        background = self.rng.uniform(-margin, 1 + margin, (background_count, dim))
        return Scene(np.concatenate([*self._point_arrays, background]), self._filaments, self._tolerances)

    def draw_arc(self, chord_length: float, dim: int = 2) -> Array:
        """Return a shallow parabolic polyline with a random location, orientation and curvature."""
        tangent, normal = np.linalg.qr(self.rng.normal(size=(dim, 2)))[0].T
        normal_offsets = self.rng.uniform(-0.5, 0.5) * (T - 0.5) ** 2
        center = self.rng.uniform(0.2, 0.8, dim)
        return center + chord_length * (np.outer(T - 0.5, tangent) + np.outer(normal_offsets, normal))


def make_mixed_scene(seed: int) -> Scene:
    """Return two adjacent narrow filaments, a broad ring, faint filaments and four isotropic clusters."""
    builder = SceneBuilder(seed, 0.004)
    for point_count, y in ((4000, 0.85), (2500, 0.83)):
        builder.add_filament(np.c_[0.05 + 0.4 * T, y + 0.05 * np.sin(7 * T)], point_count, 0.002)
    builder.add_filament(np.array([[0.1, 0.7], [0.4, 0.6]]), 1200, 0.004)
    builder.add_filament(np.array([0.25, 0.28]) + 0.17 * UNIT_CIRCLE, 3000, 0.025)
    builder.add_filament(np.c_[0.6 + 0.3 * T, 0.55 + 0.4 * T + 0.05 * np.sin(6 * T)], 150, 0.004)
    builder.add_filament(np.c_[0.55 + 0.4 * T, 0.1 + 0.12 * np.sin(4 * T)], 500, 0.015)
    builder.add_cluster((0.65, 0.85), 3000, 0.006)
    builder.add_cluster((0.7, 0.42), 800, 0.02)
    builder.add_cluster((0.9, 0.45), 300, 0.003)
    builder.add_cluster((0.52, 0.52), 600, 0.004)
    return builder.build_scene(1500)


def make_web_scene(seed: int) -> Scene:
    """Return Voronoi edges with log-normal linear densities, and a cluster at each vertex."""
    builder = SceneBuilder(seed, 0.008)
    rng = builder.rng
    lattice = np.mgrid[-2:7, -2:7].reshape(2, -1).T
    diagram = Voronoi((lattice + rng.uniform(0.1, 0.9, lattice.shape)) / 4)
    # The last entry is for index -1, the vertex at infinity.
    is_inside = np.r_[(np.abs(diagram.vertices - 0.5) < 0.55).all(axis=1), False]
    for vertex_indices in diagram.ridge_vertices:
        if is_inside[vertex_indices].all():
            edge = diagram.vertices[vertex_indices]
            point_count = round(compute_length(edge) * rng.lognormal(6.8, 0.7))
            builder.add_filament(edge, point_count, rng.uniform(3e-3, 0.01))
    for vertex in diagram.vertices[is_inside[:-1]]:
        builder.add_cluster(vertex, round(rng.lognormal(3.8, 0.8)), 0.007)
    return builder.build_scene(2500)


def make_fault_scene(seed: int) -> Scene:
    """Return narrow faults, with clusters of heavy-tailed size both on and off them."""
    builder = SceneBuilder(seed, 0.008)
    rng = builder.rng
    for _ in range(7):
        fault = builder.draw_arc(rng.uniform(0.2, 0.8))
        length = compute_length(fault)
        builder.add_filament(fault, round(length * rng.lognormal(5.8, 1)), 0.003)
        for center in interpolate_polyline(fault, rng.random(round(15 * length))):
            builder.add_cluster(center, round(min(4 / rng.random(), 1500)), 0.002)
    for center in rng.random((10, 2)):
        builder.add_cluster(center, round(min(10 / rng.random(), 1500)), 0.003)
    return builder.build_scene(600)


def make_faint_scene(seed: int) -> Scene:
    """Return narrow filaments that contain about 5% of the points."""
    builder = SceneBuilder(seed, 0.008)
    for _ in range(4):
        arc = builder.draw_arc(0.6)
        builder.add_filament(arc, round(compute_length(arc) * builder.rng.uniform(300, 600)), 0.003)
    return builder.build_scene(20_000)


def make_multiscale_scene(seed: int) -> Scene:
    """Return three similar rings whose radii decrease by factors of 3, and a broad cluster."""
    builder = SceneBuilder(seed, 0.001)
    for center, radius in (((0.35, 0.4), 0.3), ((0.85, 0.8), 0.1), ((0.55, 0.92), 0.033)):
        builder.add_filament(center + radius * UNIT_CIRCLE, 1500, radius / 12)
    builder.add_cluster((0.9, 0.2), 3000, 0.06)
    return builder.build_scene(1000)


def make_grid_scene(seed: int) -> Scene:
    """Return 100 tracks, as groups, on a grid of 4 by 4 streets whose traffic varies by a factor of 10."""
    rng = np.random.default_rng([7, seed])
    streets = [
        np.array([[0, offset], [1, offset]])[:, ::axis_order]
        for offset in np.linspace(0, 1, 4)
        for axis_order in (1, -1)
    ]
    traffic = rng.permutation(np.geomspace(1, 10, len(streets)))
    tracks = []
    for _ in range(100):
        street_indices = rng.choice(len(streets), 3, replace=False, p=traffic / traffic.sum())
        route = np.concatenate([interpolate_polyline(streets[i], rng.random(80)) for i in street_indices])
        tracks.append(rng.normal(route + rng.normal(0, 0.004, 2), 0.003))
    groups = np.repeat(np.arange(100), len(tracks[0]))
    return Scene(np.concatenate(tracks), streets, [0.01] * len(streets), {"groups": groups})


def make_3d_scene(seed: int) -> Scene:
    """Return 3-D filaments of varying scatter and point count, and isotropic clusters."""
    builder = SceneBuilder(seed, 0.012)
    rng = builder.rng
    for _ in range(6):
        arc = builder.draw_arc(0.7, 3)
        point_count = round(rng.lognormal(6.3, 0.8))
        builder.add_filament(arc, point_count, rng.uniform(3e-3, 0.025))
    for center in rng.random((4, 3)):
        builder.add_cluster(center, 600, 0.012)
    return builder.build_scene(4000)


SCENE_FACTORIES: dict[str, Callable[[int], Scene]] = {
    "mixed": make_mixed_scene,
    "web": make_web_scene,
    "faults": make_fault_scene,
    "faint": make_faint_scene,
    "scales": make_multiscale_scene,
    "grid": make_grid_scene,
    "threads": make_3d_scene,
}
