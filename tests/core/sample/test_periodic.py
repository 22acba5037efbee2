from itertools import product

import numpy as np
import pytest
import shapely

from ridgeci_core import ParameterError, confidence_region
from tests.core import reference


def draw_periodic_filament(dim):
    """Draw points in the unit box around a sine curve that wraps along x and touches the face y = 0."""
    rng = np.random.default_rng(0)
    x = rng.random(1200)
    curve = np.c_[x, 0.05 + 0.1 * np.sin(2 * np.pi * x), np.full_like(x, 0.4)][:, :dim]
    return np.r_[rng.normal(curve, 0.015) % 1, rng.random((800, dim))]


def test_periodic_estimate_matches_reference_on_tiled_points():
    points = draw_periodic_filament(2)
    queries = np.random.default_rng(1).random((200, 2))
    tiled_points = np.concatenate([points + shift for shift in product((-1, 0, 1), repeat=2)])
    (tiled_density,), _, (expected_z,), _ = reference.compute_statistics(queries, tiled_points, 0.1)
    evaluation = confidence_region(points, period=1, bandwidth=0.1, n_boot=10).evaluate(queries)
    np.testing.assert_allclose(evaluation.density, 9 * tiled_density, rtol=0.01)
    assert np.abs(evaluation.z - expected_z)[expected_z < 5].max() < 0.1


@pytest.mark.parametrize("dim", [2, 3])
def test_filament_across_faces_is_invariant_under_translation(dim):
    points = draw_periodic_filament(dim)
    original, shifted = (confidence_region((points + shift) % 1, period=1, n_boot=500) for shift in (0, 0.5))
    for result in (original, shifted):
        [filament] = result.topology.filaments
        assert (result.topology.components, result.topology.loops) == (1, 1)
        assert (filament.length, filament.scatter) == pytest.approx((1.09, 0.015), rel=0.07)
        assert max(np.abs(np.diff(part, axis=0)).max() for part in filament.parts) < 0.1
        assert not result.warnings
    assert shifted.threshold == pytest.approx(original.threshold, rel=0.05)
    assert shifted.topology.nearest((original.topology.filaments[0].points + 0.5) % 1)[1].max() < 0.015


def test_wall_on_box_face_is_detected_once():
    rng = np.random.default_rng(0)
    points = rng.normal(np.c_[rng.random((3000, 2)), np.zeros(3000)], 0.02) % 1 * 100 - 50
    [wall] = confidence_region(points, period=100, ridge_dim=2, n_boot=250).topology.walls
    assert wall.dip < 1
    assert wall.area == pytest.approx(10_000, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"period": 0.5}, "extent"),
        ({"period": [1, 1, 1]}, "one positive length"),
        ({"period": "1"}, "one positive length"),
        ({"period": 1, "geometry": "sky"}, "euclidean"),
        ({"period": 1, "window": shapely.box(0, 0, 1, 1)}, "no edge"),
        ({"period": 1, "bandwidth": 5}, "half the box"),
    ],
)
def test_invalid_periodic_arguments_raise_parameter_error(arguments, message):
    with pytest.raises(ParameterError, match=message):
        confidence_region(draw_periodic_filament(2), **arguments)
