from functools import cache

import numpy as np
import pytest
import shapely

from ridgeci_core import confidence_region


def fit_walls(points, **options):
    return confidence_region(points, ridge_dim=2, n_boot=250, **options)


def draw_slab(n, scatter=0.2, seed=0):
    """Draw `n` points about a 6 by 4 rectangle at height 0."""
    rng = np.random.default_rng(seed)
    return rng.normal(np.c_[rng.uniform([-3, -2], [3, 2], (n, 2)), np.zeros(n)], scatter)


def compute_dome_heights(points):
    return (points[:, 0] ** 2 + points[:, 1] ** 2) / 16


@cache
def fit_dome():
    rng = np.random.default_rng(0)
    centers = rng.uniform([-3, -2, 0], [3, 2, 0], (3000, 3))
    centers[:, 2] = compute_dome_heights(centers)
    return fit_walls(rng.normal(centers, 0.15), bandwidth=0.6)


def test_surface_does_not_cut_corners():
    result = fit_dome()
    [wall] = result.topology.walls
    ridge_bias, surface_bias = (
        np.mean((points[:, 2] - compute_dome_heights(points))[np.hypot(*points[:, :2].T) < 1.5])
        for points in (result.ridge.points[wall.ridge_points], wall.points)
    )
    assert abs(surface_bias) < 0.012 < 0.03 < ridge_bias
    assert wall.scatter == pytest.approx(0.15, rel=0.05)
    assert wall.area == pytest.approx(24.8, rel=0.08)


def test_band_surface_is_closed_and_has_volume_of_slab():
    result = fit_dome()
    [wall] = result.topology.walls
    vertices, triangles = result.filament_surface
    edges = np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=-1).reshape(-1, 2)
    assert sorted(map(tuple, edges)) == sorted(map(tuple, edges[:, ::-1]))
    volume = np.linalg.det(vertices[triangles]).sum() / 6
    assert volume == pytest.approx(wall.area * wall.band_width, rel=0.2)


def test_band_widens_with_level():
    narrow, wide = (
        fit_walls(draw_slab(800), bandwidth=0.45, alpha=alpha).topology.walls[0] for alpha in (0.2, 0.02)
    )
    assert 1.1 * narrow.band_width < wide.band_width < 1.6 * narrow.band_width


def test_repeated_points_in_groups_do_not_narrow_band():
    repeated = fit_walls(draw_slab(800).repeat(4, axis=0), groups=np.arange(3200) // 4, bandwidth=0.45)
    expected_width = fit_walls(draw_slab(800), bandwidth=0.45).topology.walls[0].band_width
    assert repeated.topology.walls[0].band_width == pytest.approx(expected_width, rel=0.25)


def test_counts_give_same_band_as_separate_points():
    points = draw_slab(3000)
    centers, counts = np.unique(np.round(points / 0.15) * 0.15, axis=0, return_counts=True)
    [binned] = fit_walls(centers, counts=counts, bandwidth=0.45).topology.walls
    [expected] = fit_walls(points, bandwidth=0.45).topology.walls
    assert binned.band_width == pytest.approx(expected.band_width, rel=0.25)


def test_weights_shift_surface():
    points = draw_slab(1500)
    [wall] = fit_walls(points, weights=np.exp(2.5 * points[:, 2]), bandwidth=0.45).topology.walls
    assert wall.points[:, 2].mean() == pytest.approx(2.5 * 0.2**2, abs=0.025)


def test_location_errors_are_removed_from_scatter():
    rng = np.random.default_rng(1)
    errors = rng.uniform(0.05, 0.3, 1500)
    points = rng.normal(draw_slab(1500, 0.08), errors[:, None])
    [wall] = fit_walls(points, location_error=errors, bandwidth=0.45).topology.walls
    assert wall.scatter == pytest.approx(0.08, rel=0.2)


def test_wall_ends_at_oblique_window_edge_without_bending():
    points = draw_slab(2000)[:, [0, 2, 1]]
    window = shapely.Polygon([(-5, -3), (-2, -3), (4, 3), (-5, 3)])
    is_inside = shapely.contains_xy(window, *points[:, :2].T)
    [wall] = fit_walls(points[is_inside], window=window, bandwidth=0.35).topology.walls
    assert wall.area == pytest.approx(16, rel=0.15)
    assert np.abs(wall.points[:, 1]).max() < wall.band_width


def test_sample_without_walls_has_empty_band():
    result = fit_walls(np.random.default_rng(0).random((300, 3)), period=1, bandwidth=0.15)
    assert not result.topology.walls
    assert [part.shape for part in result.filament_surface] == [(0, 3), (0, 3)]
