import numpy as np
import pytest
import shapely

from ridgeci_core.sample.geometry import EARTH_RADIUS_KM
from ridgeci_core.structure.distance import compute_ridge_distances
from ridgeci_core.writing import lines_in_band

KM_PER_DEGREE = np.radians(EARTH_RADIUS_KM)


def test_ridge_distance_is_measured_to_segments_not_vertices(ring):
    dataset, result = ring
    points = dataset.rows.points
    expected = shapely.distance(shapely.points(points), shapely.MultiLineString(result.ridge.curves))
    assert compute_ridge_distances(result.stages.estimate, points)[0] == pytest.approx(
        expected, abs=result.bandwidth / 100
    )
    curve = max(result.ridge.curves, key=len)
    midpoints = (curve[1:] + curve[:-1]) / 2
    assert compute_ridge_distances(result.stages.estimate, midpoints)[0].max() < 1e-9


def test_ridge_distance_on_earth_is_great_circle_distance(antimeridian_ring):
    _, result = antimeridian_ring
    [distance], _ = compute_ridge_distances(result.stages.estimate, np.array([[180.0, 90.0]]))
    assert distance == pytest.approx((90 - result.ridge.points[:, 1].max()) * KM_PER_DEGREE, rel=1e-4)


def test_wall_distance_ignores_tangential_offset(sheet):
    _, result = sheet
    points = result.ridge.points[np.abs(result.ridge.points[:, :2]).max(axis=1) < 0.5]
    eigenvectors = result.evaluate(points).eigenvectors
    offset = result.bandwidth / 5
    tangential_distances, _ = compute_ridge_distances(
        result.stages.estimate, points + offset * eigenvectors[:, 0]
    )
    normal_distances, _ = compute_ridge_distances(
        result.stages.estimate, points + offset * eigenvectors[:, 2]
    )
    assert np.median(tangential_distances) < offset / 10
    assert np.median(normal_distances) == pytest.approx(offset, rel=0.05)


def test_ridge_distance_is_nan_for_empty_mask(ring):
    _, result = ring
    empty_mask = np.zeros(len(result.ridge.points), bool)
    distances, nearest_indices = compute_ridge_distances(result.stages.estimate, np.zeros((1, 2)), empty_mask)
    assert np.isnan(distances[0])
    assert nearest_indices[0] == -1


def test_length_fractions_are_independent_of_vertex_spacing(ring):
    _, result = ring
    two_vertex_line = np.array([[-3.0, 0.0], [3.0, 0.0]])
    uneven_line = np.c_[np.r_[np.linspace(-3, -2, 500), 3], np.zeros(501)]
    expected_fraction = shapely.LineString(two_vertex_line).intersection(result.polygons).length / 6
    for line in (two_vertex_line, uneven_line):
        comparison = lines_in_band(result, [line])
        assert comparison.length == pytest.approx(6)
        assert comparison.in_band == pytest.approx(expected_fraction, abs=0.005)
        assert comparison.near_ridge == pytest.approx(4 * result.bandwidth / 6, abs=0.02)
        assert comparison.in_band < comparison.near_ridge < comparison.in_support


def test_ridge_curves_are_inside_band(antimeridian_ring):
    _, result = antimeridian_ring
    curves = [np.c_[(curve[:, 0] + 180) % 360 - 180, curve[:, 1]] for curve in result.ridge.curves]
    comparison = lines_in_band(result, curves)
    ridge_length = sum(arc_lengths[-1] for arc_lengths in result.ridge.arc_lengths)
    assert comparison.length == pytest.approx(ridge_length, rel=1e-3)
    assert comparison.in_band > 0.97
    assert comparison.ridge_distance < 0.01
    assert "km" in str(comparison)


def test_length_along_parallel_scales_with_cosine_of_latitude(antimeridian_ring):
    _, result = antimeridian_ring
    comparison = lines_in_band(result, [np.array([[0.0, 60.0], [90.0, 60.0]])])
    assert comparison.length == pytest.approx(45 * KM_PER_DEGREE, rel=1e-4)


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [([], "shape"), ([[[0, 0], [0, 0]]], "length"), ([[[0, 0], [5e5, 4e6]]], "latitudes")],
)
def test_invalid_lines_are_rejected(antimeridian_ring, lines, expected_message):
    _, result = antimeridian_ring
    with pytest.raises(ValueError, match=expected_message):
        lines_in_band(result, lines)
