import numpy as np
import pytest
import shapely
from scipy import stats
from scipy.spatial import cKDTree

from ridgeci_core import Analysis, Settings, confidence_region, make_sample
from tests.core import reference
from tests.core.helpers import draw_example_points, draw_line_points, fit_example

# `is_consistent_with_alpha` rejects 10 or more of 40, which a true rate of 0.4 gives with probability 0.98.
FALSE_POSITIVE_TRIAL_COUNT = 40


def is_consistent_with_alpha(rejection_count, trial_count):
    """Return whether a one-sided binomial test at the 1% level accepts a rejection rate of 0.1."""
    return stats.binomtest(rejection_count, trial_count, 0.1, alternative="greater").pvalue > 0.01


def find_significant_points(points, window=None, ridge_dim=1):
    """Return the significant ridge points at the automatic bandwidth, without running the bootstrap."""
    ridge = Analysis(make_sample(points, window=window)).result(Settings(ridge_dim=ridge_dim)).ridge
    return ridge.points[ridge.significant]


@pytest.mark.parametrize("name", ["flat-ring", "uneven-ring", "polar-ring", "helix"])
def test_true_filaments_are_significant(name):
    assert fit_example(name, density_floor=0.05).ridge.significant.mean() > 0.9


def test_wall_is_significant_only_within_data_extent():
    ridge = fit_example("sheet").ridge
    center_distances = np.abs(ridge.points[:, :2]).max(axis=1)
    assert ridge.significant[center_distances < 0.95].mean() > 0.9
    assert not ridge.significant[center_distances > 1.1].any()


@pytest.mark.parametrize("window", [None, shapely.box(0, 0, 1, 1)], ids=["no window", "window"])
def test_false_filament_rate_in_bounded_uniform_noise_is_at_most_alpha(window):
    results = (
        confidence_region(
            draw_example_points("noise", 20_000, seed), bandwidth=0.08, window=window, n_boot=10, rng=seed
        )
        for seed in range(25)
    )
    assert is_consistent_with_alpha(sum(bool(result.ridge.significant.any()) for result in results), 25)


def test_data_edge_has_large_eigenvalue_gap_but_low_contrast():
    result = confidence_region(draw_example_points("noise", 20_000), bandwidth=0.08, corrections=())
    assert result.evaluate(result.ridge.points).gap.max() > 5
    assert result.stages.significance.segments.contrasts.max() < 3
    assert result.needs_window
    assert not fit_example("flat-ring").needs_window


def test_isolated_thin_filament_is_significant():
    rng = np.random.default_rng(0)
    result = confidence_region(
        np.c_[rng.uniform(0, 4, 1000), rng.normal(0, 0.02, 1000)], bandwidth=0.15, n_boot=10
    )
    assert result.ridge.significant.mean() > 0.9


def test_flatness_test_accepts_flat_ring_and_rejects_uneven_ring():
    flat_tests = [fit_example("flat-ring", seed=seed).flatness_test() for seed in range(25)]
    uneven_tests = [fit_example("uneven-ring", seed=seed).flatness_test() for seed in range(25)]
    assert is_consistent_with_alpha(sum(test.reject for test in flat_tests), 25)
    rejection_count = sum(test.reject for test in uneven_tests)
    assert stats.binomtest(rejection_count, 25, 0.8, alternative="less").pvalue > 0.01
    assert all(
        test.reject == (test.p_value <= 0.1) == (test.statistic > test.critical_value)
        for test in flat_tests + uneven_tests
    )


@pytest.mark.parametrize("scale", [1e-3, 1, 1e5])
@pytest.mark.parametrize("name", ["flat-ring", "uneven-ring"])
def test_sharpness_is_one_at_any_scale(name, scale):
    result = confidence_region(draw_example_points(name) * scale, bandwidth=0.2 * scale, n_boot=250)
    assert result.sharpness() == pytest.approx(1, abs=0.25)
    assert result.literal_formulas().beta_prime == pytest.approx(
        fit_example(name).literal_formulas().beta_prime, abs=0.02
    )


def test_round_cluster_near_filament_is_reported_as_cluster():
    false_positive_count = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points = np.r_[draw_line_points(800, 0.01, 90, seed), rng.normal([0, 0.25], 0.03, (1500, 2))]
        result = confidence_region(points, n_boot=10)
        offsets = result.ridge.points[result.ridge.significant, 1]
        false_positive_count += np.abs(offsets).max() > 0.05
        assert result.clusters[0].centre == pytest.approx([0, 0.25], abs=0.01)
        assert result.clusters[0].n_points > 1200
    assert is_consistent_with_alpha(false_positive_count, 10)


def test_crossing_is_not_reported_as_cluster():
    assert not fit_example("sun-cross").clusters


@pytest.mark.parametrize("standard_deviations", [(0.03, 0.03, 1), (0.2, 0.2, 0.2)], ids=["tube", "ball"])
def test_false_wall_rate_in_tube_or_ball_is_at_most_alpha(standard_deviations):
    def has_false_wall(seed):
        points = np.random.default_rng(seed).normal(0, standard_deviations, (500, 3))
        return len(find_significant_points(points, ridge_dim=2)) > 0

    false_positive_count = sum(map(has_false_wall, range(FALSE_POSITIVE_TRIAL_COUNT)))
    assert is_consistent_with_alpha(false_positive_count, FALSE_POSITIVE_TRIAL_COUNT)


def test_false_filament_rate_in_fragmented_window_is_at_most_alpha():
    def has_false_filament(seed):
        rng = np.random.default_rng(seed)
        corners = rng.uniform(0, 0.5, (75, 2))
        window = shapely.union_all(shapely.box(*corners.T, *(corners + 0.015).T))
        points = rng.uniform(0, 0.5, (15_000, 2))
        return len(find_significant_points(points[shapely.contains_xy(window, *points.T)], window)) > 0

    false_positive_count = sum(map(has_false_filament, range(FALSE_POSITIVE_TRIAL_COUNT)))
    assert is_consistent_with_alpha(false_positive_count, FALSE_POSITIVE_TRIAL_COUNT)


def test_faint_filament_is_detected_within_its_true_extent():
    points = np.r_[draw_line_points(150, 0.004, 90), np.random.default_rng(1).uniform(-0.8, 0.8, (3000, 2))]
    x, y = find_significant_points(points).T
    assert np.ptp(x) > 0.7
    assert np.abs(x).max() < 0.6
    assert np.abs(y).max() < 0.03


def test_literal_vernier_equals_minimum_over_entire_support():
    points = draw_example_points("uneven-ring", 500)
    h = 0.3
    result = confidence_region(points, bandwidth=h, n_boot=10)
    cube_side = np.ptp(points, axis=0).max()
    r_n = 1 / np.log(500)
    grid = np.mgrid[-2:2:161j, -2:2:161j].reshape(2, -1).T
    p = reference.compute_statistics(grid, points, h)[1][0] * cube_side
    balls = cKDTree(grid).query_ball_point(grid[result.in_support(grid)][::3], r_n * cube_side)
    expected = min(p[ball].max() for ball in balls)
    assert r_n ** result.literal_formulas().beta_prime == pytest.approx(expected, rel=0.1)
