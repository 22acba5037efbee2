import numpy as np
import pytest

from ridgeci_core import confidence_region, make_sample
from ridgeci_core.bandwidth.constant import ConstantBandwidthTuning, select_constant_bandwidth
from tests.core.helpers import draw_example_points, draw_fault_points, fit_example


def select_bandwidth(points, **tuning_overrides):
    return select_constant_bandwidth(make_sample(points), 1, ConstantBandwidthTuning(**tuning_overrides))


@pytest.mark.parametrize(
    "name", ["flat-ring", "uneven-ring", "sun-cross", "cross", "spiral", "cosmic-web", "helix"]
)
def test_selected_bandwidth_resolves_examples_with_narrow_band(name):
    result = fit_example(name, bandwidth=None, adaptive=False, density_floor=0.05)
    assert 0.7 < result.bandwidth / fit_example(name).bandwidth < 1.1
    assert result.support_fraction < 0.4
    assert not result.notes


def test_narrow_faults_get_bandwidth_below_scott_rule():
    points = draw_fault_points()
    assert select_bandwidth(points).bandwidth < 0.75 * points.std(axis=0).mean() * len(points) ** (-1 / 6)


def test_bandwidth_decreases_with_n_slowly_enough_for_assumption_h():
    sample_sizes = np.array([2000, 20_000, 200_000])
    bandwidths = np.array(
        [select_bandwidth(draw_example_points("flat-ring", n)).bandwidth for n in sample_sizes]
    )
    assert (np.diff(bandwidths) < 0).all()
    # The curvature across the ring is 1 / (noise^2 + h^2).
    precision = sample_sizes * bandwidths**6 / (0.04 + bandwidths**2) ** 2
    assert (np.diff(precision) > 0).all()


def test_bandwidth_is_scale_equivariant_and_robust_to_outlier():
    points = draw_example_points("sun-cross")
    expected = select_bandwidth(points).bandwidth
    assert select_bandwidth(points * 7.3e5).bandwidth == pytest.approx(7.3e5 * expected, rel=0.03)
    assert select_bandwidth(np.r_[points, [[1e5, 1e5]]]).bandwidth == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    "points", [draw_example_points("sun-cross", 20), np.random.default_rng(0).normal(size=(2000, 2))]
)
def test_unresolved_sample_falls_back_to_scott_rule_with_note(points):
    result = confidence_region(points, adaptive=False, n_boot=100)
    assert "Scott" in result.notes[0]
    assert 0 < result.support_fraction <= 1


def test_bandwidth_is_clamped_to_coordinate_rounding_step():
    choice = select_bandwidth(np.round(draw_example_points("flat-ring", 50_000) / 0.15) * 0.15)
    assert choice.bandwidth == pytest.approx(0.15)
    assert "rounded" in choice.notes[0]


@pytest.mark.parametrize(
    "overrides", [{"gap_threshold_intercept": 4}, {"count_threshold_factor": 12}], ids=str
)
def test_higher_threshold_increases_bandwidth(overrides):
    points = draw_example_points("flat-ring")
    assert select_bandwidth(points, **overrides).bandwidth > select_bandwidth(points).bandwidth
