import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from ridgeci_core import confidence_region
from ridgeci_core.frontend import find_band_crossing
from ridgeci_core.maps import PlotData, Projection, View, Viewport, compute_layer_content
from ridgeci_core.maps.labels import layout_number_labels
from tests.core.maps.synthetic import (
    compute_default_view,
    compute_fill_mask,
    compute_polyline_length,
    sample_segment,
)


def compute_content(layer_name, plot_data: PlotData, view=None):
    """Return the content of a layer in a 600-pixel square viewport."""
    view = view or compute_default_view(plot_data.projection, plot_data.result.sample.coordinates)
    return compute_layer_content(layer_name, plot_data, Viewport(plot_data.projection, view, 600, 600))


@pytest.fixture(scope="module")
def plot_data():
    """A filament at y = 0, a round cluster at y = 2 and diffuse noise at y = -3."""
    rng = np.random.default_rng(0)
    filament = sample_segment(rng, 1200)
    cluster = rng.normal([0, 2], 0.12, (400, 2))
    noise = rng.normal([0, -3], 0.9, (250, 2))
    return PlotData(confidence_region(np.r_[filament, cluster, noise], n_boot=100))


def test_area_layers_match_band_region_and_support(plot_data):
    result = plot_data.result
    points = np.r_[
        View(-4, 4, -6, 4).compute_pixel_centers(90, 90), result.topology.filaments[0].points[1:-1]
    ]
    band_mask, region_mask, support_mask = (
        compute_fill_mask(compute_content(name, plot_data), points)
        for name in ("band", "possible", "unsearched")
    )
    assert np.mean(region_mask == result.contains(points)) > 0.99
    assert np.mean(support_mask == result.in_support(points)) > 0.99
    np.testing.assert_array_equal(band_mask, shapely.contains_xy(result.filament_polygons, *points.T))
    assert band_mask.any()
    assert (region_mask & (points[:, 1] < -2)).any()


def test_region_is_primary_and_pinned_with_raw_statistic(plot_data):
    raw_result = confidence_region(plot_data.result.sample.coordinates, statistic="raw", n_boot=100)
    assert (plot_data.primary_layer, PlotData(raw_result).primary_layer) == ("band", "possible")
    with_pin = PlotData(plot_data.result, pinned=raw_result)
    expected_rings = compute_content("possible", PlotData(raw_result))
    np.testing.assert_array_equal(compute_content("pinned", with_pin), expected_rings)
    assert with_pin.get_export_labels()["pinned"].startswith("Pinned 90% ridge region")


def test_band_crossing_is_on_centerline_with_its_half_width(plot_data):
    result = plot_data.result
    transect = result.cut([0.1, 0])
    crossing = find_band_crossing(result.stages, transect)
    centerline = result.topology.paths[0].centerline
    x, y = (np.interp(crossing.offset, transect.offsets, column) for column in transect.points.T)
    assert y == pytest.approx(np.interp(x, *centerline.points.T), abs=1e-9)
    assert crossing.half_width == pytest.approx(np.interp(x, centerline.points[:, 0], centerline.half_width))
    assert find_band_crossing(result.stages, result.cut([0, -3])) is None


def test_ridge_cluster_and_number_layers_match_catalogue(plot_data):
    expected_length = sum(filament.length for filament in plot_data.result.topology.filaments)
    assert compute_polyline_length(compute_content("ridge", plot_data)) == pytest.approx(expected_length)
    assert np.hypot(*(compute_content("clusters", plot_data) - [0, 2]).T).min() < 0.1
    assert compute_content("numbers", plot_data)[0].text == "1"
    assert compute_content("numbers", plot_data, View(10, 11, 10, 11)) is None


def test_number_labels_do_not_overlap():
    viewport = Viewport(Projection(), View(0, 1, 0, 1), 300, 300)
    features = [(number, np.linspace([0.4, 0.5 + number / 1000], [0.6, 0.5], 20)) for number in range(1, 60)]
    labels = layout_number_labels(viewport, features)
    assert 2 < len(labels) < 20
    assert pdist([label[:2] for label in labels]).min() * 300 > 10


def test_bandwidth_intensity_is_lower_on_filament_than_in_noise(plot_data):
    on_filament, in_noise = (
        compute_content("bandwidth", plot_data, View(-0.01, 0.01, y - 0.01, y + 0.01)).values.mean()
        for y in (0, -3)
    )
    assert 0 <= on_filament < in_noise <= 1
