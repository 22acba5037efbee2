import numpy as np
import pytest
from scipy import optimize, special

from ridgeci_core import Settings
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.ridge.graphs import extract_polylines
from tests.core import reference
from tests.core.helpers import fit_example


@pytest.mark.parametrize("name", ["uneven-ring", "spiral", "helix", "sheet", "junction", "ring-4d"])
def test_ridge_points_are_fixed_points_of_exact_mean_shift(name):
    result = fit_example(name)
    points = result.ridge.points[result.ridge.significant]
    points = points[:: 1 + len(points) // 25]
    shifted_points = reference.run_mean_shift(
        points, result.sample.coordinates, result.bandwidth, result.settings.ridge_dim, 15
    )
    assert np.linalg.norm(shifted_points - points, axis=1).max() < result.bandwidth / 20


@pytest.mark.parametrize(("name", "is_closed"), [("flat-ring", True), ("ring-4d", True), ("helix", False)])
def test_filament_is_one_ordered_polyline(name, is_closed):
    result = fit_example(name)
    curve = max(result.ridge.curves, key=len)
    assert len(curve) > 0.9 * len(result.ridge.points)
    assert np.array_equal(curve[0], curve[-1]) == is_closed
    assert np.linalg.norm(np.diff(curve, axis=0), axis=1).max() < 1.5 * result.bandwidth


def test_ridge_is_disconnected_at_crossings():
    assert len(fit_example("sun-cross").ridge.curves) > 2


def test_wall_has_points_but_no_curves():
    ridge = fit_example("sheet").ridge
    x, y, z = ridge.points[(np.abs(ridge.points[:, :2]) < 0.7).all(axis=1)].T
    assert len(z) > 200
    assert np.abs(z - 0.25 * np.sin(1.5 * x) * np.cos(y)).max() < 0.05
    assert ridge.curves == []


@pytest.mark.parametrize(("target", "variance"), [("unsmoothed", 0.04), ("smoothed", 0.08)])
def test_flat_ring_true_ridge_has_analytic_radius(target, variance):
    expected_radius = optimize.brentq(
        lambda r: special.i1e(r / variance) / special.i0e(r / variance) - r, 0.5, 1.5
    )
    true_ridge = EXAMPLES["flat-ring"].true_ridge(0.2, Settings(target=target))
    np.testing.assert_allclose(np.linalg.norm(true_ridge.points, axis=1), expected_radius, atol=5e-4)
    assert len(true_ridge.curves) == 1


def test_true_ridge_is_none_for_plain_density_and_pure_noise():
    assert EXAMPLES["flat-ring"].true_ridge(0.2, Settings(log_density=False)) is None
    assert EXAMPLES["noise"].true_ridge(0.2, Settings()) is None


def test_polyline_extraction_orders_paths_and_cycles():
    polylines = extract_polylines(np.array([3, 0, 6, 4, 5]), np.array([1, 3, 4, 5, 6]), 8)
    assert sorted(polylines[0].tolist()) == [0, 1, 3]
    assert polylines[0][1] == 3
    assert len(polylines[1]) == 4
    assert polylines[1][0] == polylines[1][-1]
