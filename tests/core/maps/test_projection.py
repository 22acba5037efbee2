import numpy as np
import pytest
import shapely

from ridgeci_core import confidence_region
from ridgeci_core.maps import View, fit_projection, polygons_to_rings, project_ridge
from ridgeci_core.sample.sample import is_in_polygon, make_sample
from tests.core.maps.synthetic import (
    compute_default_view,
    compute_polyline_length,
    fit_projection_to_points,
    sample_small_circle,
    sample_uniform_sphere,
)


@pytest.mark.parametrize("geometry", ["earth", "sky"])
@pytest.mark.parametrize(
    "points",
    [
        sample_small_circle(20, 40),
        sample_small_circle(180, -20),
        sample_small_circle(0, 90),
        sample_uniform_sphere(),
    ],
)
def test_unprojection_inverts_projection(points, geometry):
    projection = fit_projection_to_points(points, geometry)
    xy = projection.project_points(points)
    np.testing.assert_allclose(projection.unproject_points(xy), points, atol=1e-5)
    assert np.isnan(projection.unproject_points(np.array([[1e6, 0.0], [0.0, 1e6]]))).all()


@pytest.mark.parametrize(("geometry", "expected_sign"), [("earth", 1), ("sky", -1)])
def test_east_is_right_on_earth_and_left_on_sky(geometry, expected_sign):
    projection = fit_projection_to_points(sample_small_circle(100, 10), geometry)
    west, east = projection.project_points(np.array([[95.0, 10], [105.0, 10]]))
    assert np.sign(east[0] - west[0]) == expected_sign


@pytest.mark.parametrize("center", [(20, 40), (180, -20), (0, 90), (60, -84)])
def test_circular_band_projects_to_one_annulus_of_equal_area(center):
    result = confidence_region(sample_small_circle(*center), geometry="earth", bandwidth=220.0, n_boot=100)
    projection = fit_projection(result.sample)
    (band,) = projection.project_region(result).geoms
    assert len(band.interiors) == 1
    assert band.area == pytest.approx(result.stages.region.size, rel=0.01)
    ridge_length = compute_polyline_length(project_ridge(projection, result))
    assert ridge_length == pytest.approx(2 * np.pi * 12 * 111, rel=0.06)


def test_global_projection_splits_lines_and_regions_at_seam():
    projection = fit_projection_to_points(sample_uniform_sphere(), "earth")
    line = projection.project_lines([np.array([[170.0, 0], [-170.0, 0]])])
    expected_length = compute_polyline_length(projection.project_points(np.array([[0.0, 0], [20.0, 0]])))
    assert compute_polyline_length(line) == pytest.approx(expected_length)
    result = confidence_region(sample_small_circle(180, 0), geometry="earth", bandwidth=220.0, n_boot=100)
    polygons = projection.project_region(result)
    assert len(polygons.geoms) == 2
    assert polygons.area == pytest.approx(result.stages.region.size, rel=0.01)


@pytest.mark.parametrize(
    ("geometry", "center", "is_global"),
    [
        ("euclidean", (20, 40), False),
        ("earth", (180, -20), False),
        ("earth", (0, 90), False),
        ("earth", (180, 0), True),
        ("sky", (0, -90), True),
    ],
)
def test_draft_outline_encloses_almost_the_same_set_as_polygons(geometry, center, is_global):
    bandwidth = 220.0 if geometry == "earth" else 2.0
    result = confidence_region(
        sample_small_circle(*center), geometry=geometry, bandwidth=bandwidth, n_boot=100
    )
    projection = fit_projection(result.sample)
    if is_global:
        projection = fit_projection_to_points(sample_uniform_sphere(), geometry)
    xy = projection.project_draft_outline(result.stages.region)
    draft = shapely.Polygon()
    for ring in np.split(xy, np.flatnonzero(np.isnan(xy[:, 0])))[:-1]:
        draft ^= shapely.Polygon(ring[np.isfinite(ring[:, 0])]).buffer(0)
    polygons = projection.project_region(result)
    assert (draft ^ polygons).area < 0.2 * polygons.area


def test_view_from_points_ignores_distant_outlier():
    xy = sample_small_circle(0, 0, n=100)
    assert View.from_points(np.r_[xy, [[1e6, 0]]]) == View.from_points(xy)
    assert View.from_points(xy).contains_points(xy).all()


def test_regional_sample_with_distant_outliers_gets_regional_extent():
    points = np.r_[sample_small_circle(12, 42, radius=3), sample_uniform_sphere(50)]
    projection = fit_projection_to_points(points, "earth")
    assert compute_default_view(projection, points).width < 2500


def test_global_projection_seam_avoids_dense_longitudes():
    assert fit_projection_to_points(sample_uniform_sphere(), "earth").longitude == 0
    projection = fit_projection_to_points(
        np.r_[sample_uniform_sphere(), sample_small_circle(180, 0)], "earth"
    )
    assert abs((projection.longitude % 360) - 180) < 150


@pytest.mark.parametrize(
    "points",
    [
        sample_small_circle(180, -20),
        sample_small_circle(0, 90),
        sample_small_circle(0, -88),
        sample_uniform_sphere(),
    ],
)
@pytest.mark.parametrize("geometry", ["earth", "sky"])
def test_unprojected_rectangle_contains_same_points(points, geometry):
    sample = make_sample(points, geometry=geometry)
    projection = fit_projection(sample)
    xy = projection.project_points(points)
    view = projection.get_default_extent(xy)
    rectangle = View(view.left + 0.3 * view.width, view.right, view.bottom, view.top - 0.3 * view.height)
    window = projection.unproject_polygon(np.array(rectangle)[[[0, 2], [1, 2], [1, 3], [0, 3]]])
    assert np.mean(is_in_polygon(window, points, sample.geometry) == rectangle.contains_points(xy)) > 0.995
    assert is_in_polygon(projection.compute_bounding_box(points), points, sample.geometry).all()


def test_polygons_to_rings_reverses_orientation_of_holes():
    shell = shapely.box(0, 0, 3, 3)
    hole = shapely.box(1, 1, 2, 2)
    x, y = polygons_to_rings(shapely.Polygon(shell.exterior, [hole.exterior])).T
    signed_area = np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2
    assert signed_area == 8
