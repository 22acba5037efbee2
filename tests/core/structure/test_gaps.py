import numpy as np
import pytest
import shapely

from ridgeci_core import confidence_region
from tests.core.helpers import draw_line_points


def fit_path(points, **options):
    (path,) = confidence_region(points, bandwidth=0.04, n_boot=250, **options).topology.paths
    return path


def remove_interval(points):
    return points[np.abs(points[:, 0] - 0.1) > 0.02]


def test_gap_is_located_and_counted():
    (gap,) = fit_path(remove_interval(draw_line_points(1000, 0.02, 90))).gaps
    np.testing.assert_allclose(gap.parts[0][[0, -1]], [[0.08, 0], [0.12, 0]], atol=0.008)
    assert gap.end - gap.start == pytest.approx(0.04, rel=0.2)
    assert gap.p_value < 0.01
    assert gap.observed_count < 3
    assert gap.expected_count == pytest.approx(40, rel=0.3)


def test_hole_in_window_is_no_gap():
    window = shapely.box(-1, -1, 1, 1) - shapely.box(0.08, -0.2, 0.12, 0.2)
    assert not fit_path(draw_line_points(3000, 0.02, 90), window=window).gaps


def test_density_step_and_clumps_are_no_gaps():
    points = draw_line_points(3000, 0.02, 90)
    assert not fit_path(points[(points[:, 0] > 0) | (np.arange(3000) < 1000)]).gaps
    assert not fit_path(np.random.default_rng(2).normal(points[:150].repeat(12, axis=0), 0.002)).gaps


def test_rounded_coordinates_are_no_gaps():
    assert not fit_path(draw_line_points(5000, 0.02, 90).round(2)).gaps


def test_gap_on_closed_path():
    rng = np.random.default_rng(2)
    angles = rng.uniform(0, 2 * np.pi, 2000)
    points = rng.normal(0.3 * np.c_[np.cos(angles), np.sin(angles)], 0.02)
    path = fit_path(points[(points[:, 0] < 0) | (np.abs(points[:, 1]) > 0.02)])
    (gap,) = path.gaps
    assert path.is_closed
    np.testing.assert_allclose(gap.parts[0].mean(axis=0), [0.3, 0], atol=0.01)
