import numpy as np
import pytest
import shapely

from ridgeci_core import confidence_region
from ridgeci_core.maps import (
    View,
    compute_density_raster,
    compute_point_layer,
    compute_statistic_raster,
    fit_projection,
)
from tests.core.maps.synthetic import sample_small_circle


def test_statistic_raster_matches_band_and_density_raster_peaks_on_ridge():
    noise = np.random.default_rng(2).uniform(-25, 25, (400, 2))
    result = confidence_region(np.r_[sample_small_circle(0, 0), noise], bandwidth=2.0, n_boot=100)
    projection = fit_projection(result.sample)
    view = View(-20, 30, -15, 20)
    pixel_centers = view.compute_pixel_centers(100, 70)
    statistics = compute_statistic_raster(projection, result, view, 100, 70).values.ravel()
    is_in_band = shapely.contains_xy(result.polygons, pixel_centers)
    assert np.mean((statistics <= result.threshold) == is_in_band) > 0.98
    intensities = compute_density_raster(projection, result, view, 100, 70).values.ravel()
    assert np.hypot(*pixel_centers[intensities.argmax()]) == pytest.approx(12, abs=1.5)


def test_point_layer_is_raster_only_if_many_points_are_in_view():
    xy = np.random.default_rng(0).uniform(0, 1, (100_000, 2))
    image = compute_point_layer(xy, View(0, 2, 0, 1), 40, 20)
    assert image.values[:, :20].all()
    assert not image.values[:, 20:].any()
    assert len(compute_point_layer(xy, View(0, 0.1, 0, 1), 40, 20)) == (xy[:, 0] <= 0.1).sum()
