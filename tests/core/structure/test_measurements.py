import numpy as np
import pytest
import shapely
from scipy import stats

from ridgeci_core import confidence_region
from ridgeci_core.structure.footprint import trace_footprint
from tests.core.helpers import draw_example_points, draw_line_points, fit_example, map_to_sphere


def fit_longest_filament(points, **options):
    return confidence_region(points, n_boot=250, **options).topology.filaments[0]


def draw_line_with_background(seed=0):
    return np.r_[
        draw_line_points(3000, 0.01, 90, seed), np.random.default_rng(seed).uniform(-0.7, 0.7, (6000, 2))
    ]


def draw_plane(n, strike, dip, seed=0):
    """Draw `n` points on a 10 by 6 rectangle, with scatter 0.2. The third axis points up."""
    rng = np.random.default_rng(seed)
    sin, cos = np.sin(np.radians(strike)), np.cos(np.radians(strike))
    dip = np.radians(dip)
    axes = np.array([[sin, cos, 0], [cos * np.cos(dip), -sin * np.cos(dip), -np.sin(dip)]])
    return rng.normal(rng.uniform([-5, -3], [5, 3], (n, 2)) @ axes, 0.2)


def test_direction_intervals_have_nominal_coverage_and_width():
    filaments = [fit_longest_filament(draw_line_points(400, 0.02, 30, seed)) for seed in range(40)]
    low, high = np.transpose([filament.direction_interval for filament in filaments])
    assert stats.binomtest(int(((low < 30) & (high > 30)).sum()), 40, 0.9, alternative="less").pvalue > 0.01
    assert np.mean(high - low) < 1.35 * 2 * 1.645 * np.std([filament.direction for filament in filaments])


def test_direction_on_earth_is_measured_from_north():
    points = map_to_sphere(draw_line_points(1000, 0.01, 130), 179, 50, 2)
    assert fit_longest_filament(points, geometry="earth").direction == pytest.approx(130, abs=0.5)


@pytest.mark.parametrize("bandwidth", [None, 0.04])
def test_scatter_and_member_count_exclude_smoothing_and_background(bandwidth):
    filament = fit_longest_filament(draw_line_with_background(), bandwidth=bandwidth)
    assert filament.scatter == pytest.approx(0.01, rel=0.1)
    assert filament.n_points == pytest.approx(3000 + 6000 * 0.06 / 1.96, rel=0.05)
    assert filament.p_value == filament.q_value == 0.01
    assert filament.contrast > 3


def test_scatter_excludes_curvature_bias_of_wide_kernel():
    rng = np.random.default_rng(0)
    ring = np.exp(2j * np.pi * rng.random(3000)).view(float).reshape(-1, 2)
    assert fit_longest_filament(rng.normal(ring, 0.005), bandwidth=0.2).scatter == pytest.approx(
        0.005, rel=0.15
    )


def test_profiles_match_filament_and_background_density():
    filament = fit_longest_filament(draw_line_with_background())
    transverse = filament.profile_across()
    longitudinal = filament.profile_along()
    expected = 6000 / 1.96 + 3000 * np.diff(stats.norm.cdf(transverse.edges, scale=0.01)) / np.diff(
        transverse.edges
    )
    assert np.mean((transverse.low < expected) & (expected < transverse.high)) > 0.6
    assert transverse.density == pytest.approx(expected, rel=0.5)
    assert np.median(longitudinal.density) == pytest.approx(3180, rel=0.1)


def test_stacked_profile_is_constant_up_to_window_edge():
    window = shapely.Polygon([(-0.7, -0.1), (0.7, -0.1), (0.7, 0.7), (-0.7, 0.2)])
    profile = confidence_region(
        draw_line_with_background(), window=window, n_boot=250
    ).topology.stacked_profile()
    assert profile.density[profile.edges[:-1] > 0.08] == pytest.approx(6000 / 1.96, rel=0.2)
    assert profile.density[0] > 30 * 6000 / 1.96
    assert fit_example("noise").topology.stacked_profile() is None


@pytest.mark.parametrize(("strike", "dip"), [(130, 70), (320, 35)])
def test_wall_recovers_strike_dip_and_area_of_plane(strike, dip):
    [wall] = confidence_region(draw_plane(2000, strike, dip), ridge_dim=2, n_boot=250).topology.walls
    assert (wall.strike, wall.dip) == pytest.approx((strike, dip), abs=1.5)
    assert wall.strike_interval[0] < wall.strike < wall.strike_interval[1] < wall.strike + 2
    assert (wall.area, wall.scatter) == pytest.approx((60, 0.2), rel=0.2)


def test_depth_increases_downward_on_earth():
    east, north, up = draw_plane(2000, 130, 70).T
    hypocenters = np.c_[-122 + east / 88.8, 37 + north / 111.2, 8 - up]
    [wall] = confidence_region(hypocenters, geometry="earth", ridge_dim=2, n_boot=250).topology.walls
    assert (wall.strike, wall.dip) == pytest.approx((130, 70), abs=1.5)
    assert wall.depth_range == pytest.approx((5.2, 10.8), abs=0.6)


def test_adjoining_planes_are_separate_walls():
    points = np.r_[draw_plane(2500, 0, 80) - [0, 5, 0], draw_plane(2500, 90, 80, 1) + np.array([5, 0, 0])]
    topology = confidence_region(points, ridge_dim=2, n_boot=250).topology
    assert sorted((wall.strike + 10) % 360 for wall in topology.walls) == pytest.approx([10, 100], abs=2)
    assert topology.components == 1


def test_true_filament_passes_chance_test_and_shuffles_have_little_significant_ridge():
    rng = np.random.default_rng(0)
    clumps = rng.normal(np.repeat(rng.uniform(-0.6, 0.6, (150, 2)), 8, axis=0), 0.003)
    result = confidence_region(np.r_[draw_line_points(600, 0.006, 45), clumps], n_boot=250)
    test = result.chance_test(9)
    assert test.passed[0]
    assert test.p_values[0] == 0.1
    assert np.median(test.chance_sizes) < 0.5 * test.size
    assert "9 shuffles" in str(test)
    with pytest.raises(ValueError, match="shuffles must be from 9"):
        result.chance_test(5)


@pytest.mark.parametrize("geometry", ["euclidean", "sky"])
def test_footprint_follows_concave_outline_and_contains_all_points(geometry):
    points = draw_example_points("noise", 20_000)
    points = points[(points < 0.5).any(axis=1)] * 20 + [350, 10]
    if geometry == "sky":
        points[:, 0] %= 360
    window = trace_footprint(confidence_region(points, geometry=geometry, n_boot=10).sample)
    assert window.area == pytest.approx(300, rel=0.05)
    windowed_result = confidence_region(points, geometry=geometry, window=window, n_boot=10)
    assert len(windowed_result.sample.coordinates) == len(points)
