from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import connected_components

from ridgeci_core import confidence_region
from ridgeci_core.region.region import RegionTuning
from ridgeci_core.ridge.graphs import build_graph
from tests.core.helpers import draw_fault_points, draw_points_near_ridge, fit_example


@pytest.mark.parametrize("name", ["uneven-ring", "sun-cross", "noise"])
@pytest.mark.parametrize("overrides", [{}, {"statistic": "raw"}, {"log_density": False}], ids=str)
def test_polygons_agree_with_contains(name, overrides):
    result = fit_example(name, **overrides)
    coordinates = result.sample.coordinates
    query_points = np.random.default_rng(0).uniform(
        coordinates.min(axis=0) - 0.1, coordinates.max(axis=0) + 0.1, (30_000, 2)
    )
    is_inside = result.contains(query_points)
    assert result.polygons.is_valid
    assert np.mean(shapely.contains_xy(result.polygons, *query_points.T) == is_inside) > 0.98
    assert result.polygons.area == pytest.approx(result.stages.region.size, rel=1e-6)
    assert result.support_fraction == pytest.approx(
        is_inside.sum() / result.in_support(query_points).sum(), rel=0.06
    )
    assert result.contains(result.ridge.points).all()


def test_million_point_ring_gives_one_thin_annulus():
    result = fit_example("flat-ring", 1_000_000)
    (annulus,) = result.polygons.geoms
    assert len(annulus.interiors) == 1
    assert np.median(result.ridge.width) < 0.03 * result.bandwidth
    query_points = draw_points_near_ridge(result, 5000, 0.02)
    assert np.mean(shapely.contains_xy(annulus, *query_points.T) == result.contains(query_points)) > 0.97


def test_band_grows_as_alpha_decreases():
    narrow_band = fit_example("sun-cross", alpha=0.3).polygons
    wide_band = fit_example("sun-cross", alpha=0.01).polygons
    assert narrow_band.difference(wide_band).area < 1e-4 * narrow_band.area < 1e-4 * wide_band.area


def test_standardized_band_is_smaller_than_raw_band_on_clustered_data():
    standardized_result, raw_result = (
        confidence_region(draw_fault_points(), bandwidth=1.5, statistic=name, n_boot=250, density_floor=0.1)
        for name in ("standardized", "raw")
    )
    assert standardized_result.support_fraction < 0.6 * raw_result.support_fraction


def test_transect_band_limits_match_threshold_and_ridge_width():
    result = fit_example("uneven-ring")
    transect = result.cut([0, 2])
    low, high = transect.band
    assert np.linalg.norm(transect.centre - [0, 0.96]) < 0.15
    is_in_band = (low < transect.offsets) & (transect.offsets < high)
    is_near_center = np.abs(transect.offsets) < 0.15
    assert (
        np.mean((transect.values.statistic <= result.threshold)[is_near_center] == is_in_band[is_near_center])
        > 0.96
    )
    widths = [np.diff(result.cut(point).band)[0] for point in result.ridge.points[::10]]
    assert widths == pytest.approx(result.ridge.width[::10], rel=5e-5)  # kernel sums use float32


def test_band_width_scales_as_inverse_square_root_of_n():
    sample_sizes = [4000, 16_000, 64_000]
    widths = [np.median(fit_example("flat-ring", n).ridge.width) for n in sample_sizes]
    assert -0.6 < np.polyfit(np.log(sample_sizes), np.log(widths), 1)[0] < -0.4


@pytest.mark.parametrize(("name", "n"), [("helix", None), ("helix", 100_000), ("sheet", None)])
def test_surface_has_one_component_around_ridge(name, n):
    result = fit_example(name, n)
    vertices, triangles = result.surface
    tails, heads = triangles[:, [0, 1, 1, 2]].reshape(-1, 2).T
    _, component_labels = connected_components(build_graph(tails, heads, len(vertices)), directed=False)
    largest_component = vertices[component_labels == np.bincount(component_labels).argmax()]
    distances = np.linalg.norm(result.ridge.points[::5, None] - largest_component[::3], axis=2).min(axis=1)
    assert np.quantile(distances, 0.95) < 0.7 * result.bandwidth
    assert np.median(result.evaluate(vertices[::5]).z) == pytest.approx(result.threshold, rel=0.35)
    with pytest.raises(ValueError, match="two dimensions"):
        result.polygons  # noqa: B018


@pytest.mark.parametrize(
    ("name", "n", "unit_ball_volume"), [("helix", 50_000, np.pi), ("ring-4d", None, 4 * np.pi / 3)]
)
def test_thin_band_volume_matches_tube_formula(name, n, unit_ball_volume):
    result = fit_example(name, n, density_floor=0.05)  # the floor removes the widening beyond the endpoints
    length = sum(arc_lengths[-1] for arc_lengths in result.ridge.arc_lengths)
    radius = np.median(result.ridge.width) / 2
    assert (
        0.5
        < result.stages.region.size / (length * unit_ball_volume * radius ** (result.geometry.dim - 1))
        < 2
    )


def test_max_half_width_limits_extent():
    result = fit_example("uneven-ring")
    points = result.stages.estimate.points[:, :5]
    outward_directions = points / np.linalg.norm(points, axis=0)
    limited_support = replace(result.stages.support, tuning=RegionTuning(max_half_width=0.5))
    assert (result.stages.support.measure_extent(points, outward_directions) > 0.6 * result.bandwidth).all()
    assert limited_support.measure_extent(points, outward_directions) == pytest.approx(0.5 * result.bandwidth)
