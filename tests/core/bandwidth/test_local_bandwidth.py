import numpy as np
import pytest
import shapely

from ridgeci_core import confidence_region, make_sample
from ridgeci_core.bandwidth.local import LocalBandwidthTuning, select_local_bandwidth
from tests.core import reference
from tests.core.helpers import draw_example_points, draw_line_points, fit_example

NARROW_CENTER = np.array([0, 0.8])
BROAD_CENTER = np.array([0, -0.5])


@pytest.fixture(scope="module")
def points():
    """Return two narrow parallel filaments, a broad low-density filament, and a uniform background."""
    narrow_filaments = [
        draw_line_points(3000, 0.002, 90, seed) + NARROW_CENTER + [0, 0.01 * sign]
        for seed, sign in enumerate((1, -1))
    ]
    return np.r_[
        *narrow_filaments,
        draw_line_points(500, 0.05, 90) + BROAD_CENTER,
        np.random.default_rng(5).uniform(-1, 1, (500, 2)),
    ]


@pytest.fixture(scope="module")
def result(points):
    return confidence_region(points, n_boot=250)


def test_each_filament_is_detected_at_matching_bandwidth(points, result):
    y_offsets = sorted(round(np.median(filament.points[:, 1]), 2) for filament in result.topology.filaments)
    assert y_offsets == pytest.approx([-0.5, 0.79, 0.81], abs=0.011)
    assert result.bandwidth_at(NARROW_CENTER + np.array([0, 0.01])) < 0.006
    assert result.bandwidth_at(BROAD_CENTER) > 0.03
    assert result.bandwidth == pytest.approx(np.median(result.bandwidth_at(points)), rel=0.01)
    np.testing.assert_allclose(result.ridge.bandwidth, result.bandwidth_at(result.ridge.points), rtol=1e-6)


def test_local_estimate_equals_constant_bandwidth_estimate_at_each_point(points, result):
    rng = np.random.default_rng(0)
    ridge = result.ridge
    ridge_indices = rng.choice(np.flatnonzero(ridge.significant), 60)
    query_points = rng.normal(ridge.points[ridge_indices], 0.15 * ridge.bandwidth[ridge_indices, None])
    statistics = [
        reference.compute_statistics(x[None], points, result.bandwidth_at(x)[0]) for x in query_points
    ]
    expected = np.array(statistics)[..., 0, 0]
    evaluation = result.evaluate(query_points)
    np.testing.assert_allclose(evaluation.density, expected[:, 0], rtol=0.01)
    assert np.abs(evaluation.z - expected[:, 2]).max() < 0.1


def test_explicit_bandwidth_rescales_local_bandwidth_or_is_constant(points, result):
    doubled_result = confidence_region(points, bandwidth=2 * result.bandwidth, adaptive=True, n_boot=10)
    np.testing.assert_allclose(doubled_result.bandwidth_at(points), 2 * result.bandwidth_at(points))
    for arguments in ({"bandwidth": 0.02}, {"adaptive": False}, {"statistic": "raw"}):
        assert np.ptp(confidence_region(points, n_boot=10, **arguments).bandwidth_at(points)) == 0


def test_large_groups_do_not_inflate_bandwidth(points, result):
    grouped_result = confidence_region(points, groups=np.arange(len(points)) % 100, n_boot=10)
    assert grouped_result.bandwidth < 1.05 * result.bandwidth


def test_automatic_support_includes_sparse_filament_and_excludes_empty_space(points, result):
    assert result.in_support(draw_line_points(50, 0, 90) + BROAD_CENTER).all()
    assert not result.in_support([[3, 3]]).any()
    assert result.share_searched == pytest.approx(result.in_support(points).mean(), abs=0.01)


def test_filament_band_is_small_part_of_region_and_contains_centerlines(result):
    filament_band = result.filament_polygons
    outside_area = filament_band.difference(result.polygons.buffer(1e-3)).area
    assert outside_area < 0.1 * filament_band.area < 0.01 * result.polygons.area
    points = np.concatenate([path.centerline.points for path in result.topology.paths])
    assert shapely.intersects_xy(filament_band, *points.T).all()


def test_local_bandwidth_is_scale_equivariant_and_robust_to_outlier():
    points = draw_example_points("sun-cross")
    expected = fit_example("sun-cross", bandwidth=None).bandwidth
    assert confidence_region(points * 7.3e5, n_boot=10).bandwidth == pytest.approx(7.3e5 * expected, rel=0.15)
    points_with_outlier = np.r_[points, [[1e5, 1e5]]]
    assert confidence_region(points_with_outlier, n_boot=10).bandwidth == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("dim", [2, 3])
def test_small_filament_in_dense_uniform_background_gets_small_bandwidth(dim):
    rng = np.random.default_rng(0)
    filament_points = rng.normal(0.4 + np.outer(rng.uniform(0, 0.02, 150), np.eye(dim)[0]), 0.0005)
    sample = make_sample(np.r_[rng.random((40_000, dim)), filament_points])
    assert np.median(select_local_bandwidth(sample, 1).scale.evaluate_at(filament_points.T)) < 0.003


@pytest.mark.parametrize("overrides", [{"max_level_count": 4}, {"min_curvature_ratio": 10}], ids=str)
def test_stricter_tuning_increases_bandwidth(points, result, overrides):
    choice = select_local_bandwidth(make_sample(points), 1, LocalBandwidthTuning(**overrides))
    assert choice.bandwidth > 1.2 * result.bandwidth


def test_distant_sites_get_bandwidth_of_single_site():
    points = draw_example_points("flat-ring", 600)
    sites = np.r_[points, draw_example_points("flat-ring", 600, seed=1) + np.array([3e5, -1e5])]
    expected = select_local_bandwidth(make_sample(points), 1).bandwidth
    assert select_local_bandwidth(make_sample(sites), 1).bandwidth == pytest.approx(expected, rel=0.2)


def test_bandwidth_is_continuous_as_filament_fades():
    """Each step changes the filament's weight by 4%, from undetectable to clear."""
    points = np.r_[draw_line_points(60, 0.002, 70), np.random.default_rng(1).uniform(-0.6, 0.6, (500, 2))]

    def measure_log_bandwidth(weight):
        sample = make_sample(points, weights=np.where(np.arange(560) < 60, weight, 1))
        return np.log(select_local_bandwidth(sample, 1).scale.evaluate_at(points[:60].T)).mean()

    log_bandwidths = [measure_log_bandwidth(weight) for weight in np.geomspace(0.2, 1, 42)]
    total_change = log_bandwidths[0] - log_bandwidths[-1]
    assert total_change > 0.7
    assert np.abs(np.diff(log_bandwidths)).max() < 0.1 * total_change
