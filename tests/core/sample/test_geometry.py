import numpy as np
import pytest
import shapely
from astropy.cosmology import Planck18

from ridgeci_core import confidence_region
from ridgeci_core.sample.geometry import make_geometry
from tests.core.helpers import draw_example_points, fit_example, map_to_sphere, to_unit_vectors

RING_POINTS = draw_example_points("uneven-ring")
RING_CENTERS = {
    "north pole": (0, 90),
    "south pole": (0, -90),
    "antimeridian": (180, 10),
    "crossing a pole": (30, 71),
    "cube corner": (45, 35.26),
}
SPHERE_AREA_SQUARE_DEGREES = 41253
KM_PER_DEGREE = 111.195


@pytest.mark.parametrize("center", RING_CENTERS.values(), ids=RING_CENTERS)
@pytest.mark.parametrize("west", [-180, 0])
def test_region_is_invariant_under_rotation_of_sphere(center, west):
    def fit_ring(lon, lat):
        points = map_to_sphere(RING_POINTS, lon, lat)
        points[:, 0] = (points[:, 0] - west) % 360 + west
        return confidence_region(points, geometry="sky", bandwidth=4, n_boot=3000)

    equatorial = fit_ring(90, 0)
    rotated = fit_ring(*center)
    assert rotated.threshold == pytest.approx(equatorial.threshold, rel=0.05)
    assert rotated.stages.region.size == pytest.approx(equatorial.stages.region.size, rel=0.1)
    assert max(map(len, rotated.ridge.curves)) > 100
    assert (rotated.topology.components, rotated.topology.loops) == (1, 1)

    queries = map_to_sphere(np.random.default_rng(0).uniform(-1.6, 1.6, (4000, 2)), *center)
    for level, expected_mask in ((None, rotated.contains(queries)), (np.inf, rotated.in_support(queries))):
        polygons = rotated.outline(level, west=west)
        is_in_outline = shapely.contains_xy(polygons, (queries[:, 0] - west) % 360 + west, queries[:, 1])
        assert polygons.is_valid
        assert west <= polygons.bounds[0] < polygons.bounds[2] <= west + 360
        assert np.mean(is_in_outline == expected_mask) > 0.99


def test_outline_matches_support_that_covers_whole_sphere():
    x, y, z = np.random.default_rng(0).normal(size=(3, 3000))
    points = np.degrees(np.c_[np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    result = confidence_region(points, geometry="sky", bandwidth=15, density_floor=0.05, n_boot=50)
    is_in_outline = shapely.contains_xy(result.outline(np.inf), *points.T)
    assert np.mean(is_in_outline == result.in_support(points)) > 0.99
    assert result.stages.support.size == pytest.approx(0.95 * SPHERE_AREA_SQUARE_DEGREES, rel=0.03)


@pytest.mark.parametrize("bandwidth", [2, 25])
def test_sphere_derivatives_match_von_mises_fisher_finite_differences(bandwidth):
    points = map_to_sphere(RING_POINTS, 20, 60)
    queries = points[:40]
    evaluation = confidence_region(points, geometry="sky", bandwidth=bandwidth, n_boot=10).evaluate(queries)
    kappa = np.radians(bandwidth) ** -2
    query_vectors = to_unit_vectors(queries)
    sample_vectors = to_unit_vectors(points)
    lon = np.radians(queries[:, 0])
    east = np.c_[-np.sin(lon), np.cos(lon), np.zeros_like(lon)]
    north = np.cross(query_vectors, east)

    def compute_log_density(direction, degrees):
        displaced = np.cos(np.radians(degrees)) * query_vectors + np.sin(np.radians(degrees)) * direction
        normalization = kappa / (2 * np.pi * -np.expm1(-2 * kappa)) * np.radians(1) ** 2
        return np.log(normalization * np.exp(kappa * (displaced @ sample_vectors.T - 1)).mean(axis=1))

    np.testing.assert_allclose(np.log(evaluation.density), compute_log_density(east, 0), atol=0.01)
    step = bandwidth / 100
    for k in range(2):
        eigenvector = evaluation.eigenvectors[:, k]
        direction = eigenvector[:, :1] * east + eigenvector[:, 1:] * north
        backward, central, forward = (compute_log_density(direction, sign * step) for sign in (-1, 0, 1))
        directional_derivative = (evaluation.gradient * eigenvector).sum(axis=1)
        np.testing.assert_allclose(directional_derivative * bandwidth, (forward - backward) * 50, atol=0.01)
        np.testing.assert_allclose(
            evaluation.eigenvalues[:, k] * bandwidth**2, (forward - 2 * central + backward) * 1e4, atol=0.02
        )


def test_earth_geometry_measures_lengths_in_km():
    offsets_km = RING_POINTS * 20
    lat = 62 + offsets_km[:, 1] / KM_PER_DEGREE
    points = np.c_[10 + offsets_km[:, 0] / (KM_PER_DEGREE * np.cos(np.radians(lat))), lat]
    result = confidence_region(points, geometry="earth", bandwidth=4, n_boot=3000)
    planar = fit_example("uneven-ring", n_boot=3000)
    assert result.stages.region.size == pytest.approx(400 * planar.stages.region.size, rel=0.1)
    assert result.threshold == pytest.approx(planar.threshold, rel=0.05)
    assert result.ridge.arc_lengths[0][-1] == pytest.approx(20 * planar.ridge.arc_lengths[0][-1], rel=0.01)


def test_output_longitudes_use_range_of_input():
    result = confidence_region(RING_POINTS * 5 + [181, -20], geometry="earth", n_boot=50)
    assert 170 < result.ridge.points[:, 0].min() < 180 < result.ridge.points[:, 0].max() < 192
    assert 170 < result.polygons.bounds[0] < 180 < result.polygons.bounds[2] < 192


def test_standardized_geometry_is_invariant_to_axis_units():
    result = confidence_region(
        draw_example_points("flat-ring") * [1e4, 1e-2], geometry="standardized", n_boot=50
    )
    radius = np.hypot(*(result.ridge.points[result.ridge.significant] / [1e4, 1e-2]).T)
    assert np.abs(radius - 0.96).max() < 0.1


@pytest.mark.parametrize(
    ("name", "third_column", "expected_distance"),
    [("earth", (10, 600), 590), ("sky", (0.05, 0.3), np.ptp(Planck18.comoving_distance([0.05, 0.3]).value))],
)
def test_depth_and_redshift_are_embedded_as_radial_distance(name, third_column, expected_distance):
    coordinates = np.array([[200, 40, third_column[0]], [200, 40, third_column[1]]], float)
    geometry = make_geometry(name, coordinates)
    points = geometry.embed_coordinates(coordinates)
    assert np.linalg.norm(np.diff(points)) == pytest.approx(expected_distance, rel=1e-5)
    np.testing.assert_allclose(geometry.to_coordinates(points), coordinates, rtol=1e-9)
