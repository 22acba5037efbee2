"""Simulated filaments whose generating curves are known, for the benchmarks of the centerline band."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from ridgeci_core.arrays import Array

_STEPS = np.linspace(0, 1, 4000)


@dataclass(frozen=True)
class CurveSample:
    """A sample with the curves that generated it."""

    points: Array
    curves: list[Array]
    """Densely sampled, in the coordinates of `points`."""
    scatter: float
    """In the geometry's unit."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `confidence_region`."""


def draw_positions(curve: Array, count: int, rng: Generator) -> Array:
    """Draw `count` points of the polyline `curve`, uniformly in arc length."""
    arc_lengths = np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]
    targets = rng.uniform(0, arc_lengths[-1], count)
    return np.column_stack([np.interp(targets, arc_lengths, column) for column in curve.T])


def draw_gaussian_curves(
    curves: list[Array], count: int, scatter: float, background_count: int, rng: Generator
) -> CurveSample:
    """Draw `count` points about each of `curves`, on a uniform background that extends past the unit box."""
    parts = [rng.normal(draw_positions(curve, count, rng), scatter) for curve in curves]
    parts.append(rng.uniform(-0.15, 1.15, (background_count, curves[0].shape[1])))
    return CurveSample(np.concatenate(parts), curves, scatter)


def make_wave(amplitude: float, wavenumber: float, phase: float = 0) -> Array:
    """Return a sine wave across the unit square."""
    return np.c_[_STEPS, 0.5 + amplitude * np.sin(wavenumber * _STEPS + phase)]


BOW = np.c_[_STEPS, 0.25 + 1.4 * _STEPS * (1 - _STEPS)]
CORNER = np.c_[np.minimum(1.4 * _STEPS, 0.35 + 0.7 * _STEPS), 0.2 + 1.21 * (_STEPS - 0.5).clip(0)]
ELLIPSE = 0.5 + [0.42, 0.27] * np.c_[np.cos(2 * np.pi * _STEPS), np.sin(2 * np.pi * _STEPS)]
HELIX = np.c_[0.5 + 0.3 * np.cos(11 * _STEPS), 0.5 + 0.3 * np.sin(11 * _STEPS), _STEPS]


def draw_heavy_tails(rng: Generator) -> CurveSample:
    """Draw offsets from Student's t with three degrees of freedom."""
    offsets = 0.008 * rng.standard_normal((1500, 2)) / np.sqrt(rng.chisquare(3, (1500, 1)) / 3)
    return CurveSample(np.r_[draw_positions(BOW, 1500, rng) + offsets, rng.random((800, 2))], [BOW], 0.01)


def draw_unequal_clumps(rng: Generator) -> CurveSample:
    """Draw unlabeled clumps, whose sizes have a power-law tail."""
    sizes = np.minimum(rng.pareto(1.5, 500) * 3 + 1, 300).astype(int)
    centers = rng.normal(draw_positions(BOW, len(sizes), rng), 0.01)
    return CurveSample(
        np.r_[rng.normal(centers.repeat(sizes, axis=0), 0.003), rng.random((800, 2))], [BOW], 0.01
    )


def draw_tracks(rng: Generator) -> CurveSample:
    """Draw 30 labeled tracks, each with its own constant displacement."""
    track_ids = np.arange(30).repeat(120)
    positions = draw_positions(BOW, len(track_ids), rng) + rng.normal(0, 0.008, (30, 2))[track_ids]
    return CurveSample(rng.normal(positions, 0.006), [BOW], 0.01, {"groups": track_ids})


def draw_sphere(rng: Generator) -> CurveSample:
    """Draw a stream at high latitude that crosses the meridian at which longitudes wrap."""
    curve = np.c_[-50 + 100 * _STEPS, 55 + 8 * np.sin(5 * _STEPS)]
    longitudes, latitudes = np.radians(curve.T)
    vectors = np.c_[
        np.cos(latitudes) * np.cos(longitudes), np.cos(latitudes) * np.sin(longitudes), np.sin(latitudes)
    ]
    x, y, z = np.r_[
        rng.normal(draw_positions(vectors, 1500, rng), np.radians(0.7)), rng.normal(size=(4000, 3))
    ].T
    points = np.c_[np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))]
    return CurveSample(points, [curve], 0.7, {"geometry": "sky"})


def draw_location_errors(rng: Generator) -> CurveSample:
    """Draw points whose location errors are one to four times the intrinsic scatter."""
    sample = draw_gaussian_curves([BOW], 3000, 0.004, 600, rng)
    errors = sample.scatter * rng.uniform(1, 4, len(sample.points))
    return CurveSample(
        rng.normal(sample.points, errors[:, None]), [BOW], sample.scatter, {"location_error": errors}
    )


def draw_crossing_curves(rng: Generator) -> CurveSample:
    """Draw three gently curved lines that cross one another in pairs, at random angles and positions."""
    curves = []
    for angle in rng.uniform(0, np.pi) + np.pi / 3 * np.arange(3) + rng.uniform(-0.3, 0.3, 3):
        curve = make_wave(rng.uniform(0.01, 0.05), rng.uniform(4, 9), rng.uniform(0, 6)) - [
            0.5,
            rng.uniform(0.4, 0.6),
        ]
        curves.append(0.5 + curve @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return draw_gaussian_curves(curves, 1000, 0.007, 1000, rng)


SCENES: dict[str, Callable[[Generator], CurveSample]] = {
    "sparse wave": lambda rng: draw_gaussian_curves([make_wave(0.06, 15)], 700, 0.008, 500, rng),
    "heavy tails": draw_heavy_tails,
    "corner": lambda rng: draw_gaussian_curves([CORNER], 1500, 0.01, 1000, rng),
    "closed loop": lambda rng: draw_gaussian_curves([ELLIPSE], 2000, 0.015, 1000, rng),
    "neighbor at four scatters": lambda rng: draw_gaussian_curves(
        [make_wave(0.03, 4), make_wave(0.03, 4) + np.array([0, 0.04])], 4000, 0.01, 1000, rng
    ),
    "unequal clumps": draw_unequal_clumps,
    "tracks": draw_tracks,
    "sphere": draw_sphere,
    "helix": lambda rng: draw_gaussian_curves([HELIX], 2500, 0.025, 1000, rng),
    "location errors": draw_location_errors,
    "three crossing curves": draw_crossing_curves,
}
