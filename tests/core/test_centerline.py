"""The fitted centerlines, their bands and their paths, against the curves that generated the points."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from scipy import stats

from benchmarks import centerline_scenes as scenes
from benchmarks.centerline_coverage import score_curves
from ridgeci_core import Analysis, ParameterError, Settings, confidence_region, make_sample
from ridgeci_core.centerline import network_fit, observations
from ridgeci_core.centerline.runs import Runs
from tests.core.helpers import draw_line_points

CIRCLE = 0.5 + 0.3 * np.c_[np.cos(np.linspace(0, 2 * np.pi, 2000)), np.sin(np.linspace(0, 2 * np.pi, 2000))]


def fit_scene(name, seed=0):
    sample = scenes.SCENES[name](np.random.default_rng(seed))
    return sample, confidence_region(sample.points, n_boot=250, **sample.arguments)


def fit_points(points, **options):
    return confidence_region(points, n_boot=250, **options)


def get_median_error(result):
    return np.median(result.topology.paths[0].centerline.standard_error)


def test_band_covers_line_at_nominal_level_and_is_narrower_than_scatter():
    true_line = shapely.LineString([(-0.45, 0), (0.45, 0)])
    results = [fit_points(draw_line_points(300, 0.02, 90, seed), bandwidth=0.04) for seed in range(30)]
    covered_count = sum(result.filament_polygons.contains(true_line) for result in results)
    assert stats.binomtest(covered_count, 30, 0.9, alternative="less").pvalue > 0.01
    assert np.median([result.topology.filaments[0].band_width for result in results]) < 0.012


def test_centerline_of_broad_ring_has_true_radius_and_curvature():
    sample = scenes.draw_gaussian_curves([CIRCLE], 15_000, 0.05, 3000, np.random.default_rng(0))
    [path] = fit_points(sample.points).topology.paths
    centerline = path.centerline
    assert path.is_closed
    assert np.array_equal(centerline.points[0], centerline.points[-1])
    # The points' mean radius is 0.004 larger, and that of the ridge 0.004 or more smaller.
    assert np.hypot(*(centerline.points - 0.5).T).mean() == pytest.approx(0.3, abs=0.0012)
    assert np.median(centerline.curvature) == pytest.approx(1 / 0.3, rel=0.05)
    assert np.median(centerline.scatter) == pytest.approx(0.05, rel=0.05)
    assert np.median(centerline.linear_density) == pytest.approx(15_000 / (0.6 * np.pi), rel=0.05)


@pytest.mark.parametrize("name", ["sparse wave", "sphere", "helix", "tracks"])
def test_each_generating_curve_is_one_path_near_it(name):
    sample, result = fit_scene(name)
    topology = result.topology
    assert (score_curves(result, sample)[:, -1] > 0.9).all()
    for curve in sample.curves:
        numbers, distances, _ = topology.nearest(curve[200:-200])
        path_numbers = [topology.filaments[number - 1].path_number for number in numbers]
        assert np.bincount(path_numbers).max() > 0.95 * len(numbers)
        assert distances.max() < sample.scatter


def test_three_crossing_curves_usually_give_three_paths():
    path_counts = [len(fit_scene("three crossing curves", seed)[1].topology.paths) for seed in range(6)]
    assert stats.binomtest(path_counts.count(3), 6, 0.9, alternative="less").pvalue > 0.05


def test_filaments_partition_their_paths():
    topology = fit_scene("three crossing curves")[1].topology
    assert sorted(n for path in topology.paths for n in path.filament_numbers) == [
        f.number for f in topology.filaments
    ]
    for path in topology.paths:
        filaments = [topology.filaments[number - 1] for number in path.filament_numbers]
        assert {filament.path_number for filament in filaments} == {path.number}
        assert sum(filament.length for filament in filaments) == pytest.approx(path.length)
        assert path.centerline.arc_length[-1] == pytest.approx(path.length)
        line = shapely.LineString(path.centerline.points)
        assert max(shapely.distance(line, shapely.points(f.points[1:-1])).max() for f in filaments) < 1e-9


def test_corner_stays_sharp_within_one_path():
    sample, result = fit_scene("corner")
    topology = result.topology
    [corner] = [node for node in topology.nodes if node.kind == "bend"]
    assert len(topology.paths[0].filament_numbers) == 2
    assert corner.position == pytest.approx([0.7, 0.2], abs=sample.scatter / 2)


def test_unlabeled_clumps_count_as_single_points():
    rng = np.random.default_rng(0)
    centers = draw_line_points(300, 0.01, 90)
    clumped = fit_points(rng.normal(centers.repeat(10, axis=0), 0.001), bandwidth=0.02)
    assert 0.8 < get_median_error(clumped) / get_median_error(fit_points(centers, bandwidth=0.02)) < 1.7


def test_one_large_clump_neither_moves_centerline_nor_shrinks_scatter():
    rng = np.random.default_rng(0)
    points = np.r_[draw_line_points(500, 0.01, 90), rng.normal([0.1, 0.015], 0.001, (1000, 2))]
    filament = fit_points(points, bandwidth=0.02).topology.filaments[0]
    assert np.abs(filament.points[:, 1]).max() < 0.004
    assert filament.scatter == pytest.approx(0.01, rel=0.15)


def test_groups_with_common_offsets_widen_band():
    sample, result = fit_scene("tracks")
    assert get_median_error(result) == pytest.approx(0.008 / np.sqrt(30), rel=0.4)
    assert get_median_error(result) > 2 * get_median_error(fit_points(sample.points))


def test_counts_match_repeated_rows_and_weights_are_relative():
    points = draw_line_points(4000, 0.02, 30)
    cells, counts = np.unique(points.round(2), axis=0, return_counts=True)
    weights = np.random.default_rng(0).uniform(1, 2, len(points))
    expected = fit_points(points, bandwidth=0.04)
    binned = fit_points(cells, counts=counts, bandwidth=0.04)
    assert binned.topology.filaments[0].linear_density == pytest.approx(4000, rel=0.05)
    assert 0.7 < get_median_error(binned) / get_median_error(expected) < 1.6
    small, large = (fit_points(points, weights=scale * weights, bandwidth=0.04) for scale in (1e-6, 1e6))
    assert get_median_error(small) == pytest.approx(get_median_error(large), rel=1e-3)


def test_window_edge_beside_filament_does_not_shift_it():
    points = draw_line_points(6000, 0.02, 90)
    filament = fit_points(points, window=shapely.box(-1, -0.03, 1, 1), bandwidth=0.015).topology.filaments[0]
    assert abs(filament.points[:, 1].mean()) < 0.0015  # the mean of the points inside is 0.0028
    assert filament.scatter == pytest.approx(0.02, rel=0.1)


def test_band_of_line_around_periodic_box_is_one_closed_path_inside_box():
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    result = fit_points(np.c_[x, rng.normal(0.03 * np.sin(2 * np.pi * x), 0.01)] % 1, period=1)
    [path] = result.topology.paths
    assert path.is_closed
    assert path.length == pytest.approx(1.009, rel=0.01)
    assert shapely.box(0, 0, 1, 1).covers(result.filament_polygons)
    assert result.filament_polygons.area == pytest.approx(2 * path.centerline.half_width.mean(), rel=0.05)


def test_tube_is_closed_and_has_band_volume():
    _, result = fit_scene("helix")
    vertices, triangles = result.filament_surface
    centerline = result.topology.paths[0].centerline
    volume = np.linalg.det(vertices[triangles] - 0.5).sum() / 6
    assert volume == pytest.approx(
        np.trapezoid(np.pi * centerline.half_width**2, centerline.arc_length), rel=0.1
    )


def test_location_errors_give_intrinsic_scatter_and_narrower_band():
    sample, result = fit_scene("location errors")
    filament = result.topology.filaments[0]
    low, high = filament.scatter_interval
    assert filament.scatter == pytest.approx(sample.scatter, rel=0.2)
    assert low < filament.scatter < high < 1.5 * low
    assert get_median_error(result) < get_median_error(fit_points(sample.points))


def test_location_error_along_filament_does_not_reduce_scatter():
    points = draw_line_points(2000, 0.01, 90)
    errors = np.tile([0.009, 0], (len(points), 1))
    assert fit_points(points, location_error=errors).topology.filaments[0].scatter == pytest.approx(
        0.01, rel=0.1
    )


@pytest.mark.parametrize("errors", [np.ones(99), np.ones((100, 3)), -np.ones(100), np.full(100, np.nan)])
def test_invalid_location_error_is_rejected(errors):
    with pytest.raises(ParameterError, match="location_error"):
        make_sample(draw_line_points(100, 0.01, 90), location_error=errors)


def test_intervals_contain_true_measures_over_heavy_background():
    rng = np.random.default_rng(0)
    points = np.r_[draw_line_points(1500, 0.01, 90), rng.uniform([-0.7, -0.2], [0.7, 0.2], (25_000, 2))]
    filament = fit_points(points, window=shapely.box(-0.7, -0.2, 0.7, 0.2), alpha=0.01).topology.filaments[0]
    for (low, high), expected in [
        (filament.scatter_interval, 0.01),
        (filament.linear_density_interval, 1500),
        (filament.length_interval, 1),
    ]:
        assert 0.6 * expected < low < expected < high < 1.5 * expected


def test_level_changes_only_band_width_and_reuses_fit():
    analysis = Analysis(make_sample(draw_line_points(500, 0.01, 90)))
    narrow, wide = (analysis.result(Settings(alpha=alpha, n_boot=250)) for alpha in (0.2, 0.05))
    assert narrow.topology.paths[0].chain is wide.topology.paths[0].chain
    assert wide.filament_polygons.contains(narrow.filament_polygons)
    assert (
        pickle.loads(pickle.dumps(wide)).topology.filaments[0].band_width
        == wide.topology.filaments[0].band_width
    )


def test_thinning_is_independent_of_the_stream_that_simulated_the_sample():
    rng = np.random.default_rng(0)
    ring = np.exp(2j * np.pi * rng.random(30_000)).view(float).reshape(-1, 2)
    [path] = fit_points(rng.normal(ring, 0.2), bandwidth=0.3).topology.paths
    assert np.hypot(*path.centerline.points.T) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("period", [None, (1.0, 1.0, 0.3)])
def test_neighbors_match_exhaustive_search_across_batches(period):
    rng = np.random.default_rng(0)
    sample = make_sample(rng.random((3000, 3)) * [1, 1, 0.3], period=period)
    rows = observations.Observations.from_field(SimpleNamespace(sample=sample, geometry=sample.geometry))
    centers, radii = rng.uniform(-0.2, 1.2, (3, 600)) * [[1], [1], [0.3]], rng.uniform(0, 0.9, 600)
    half_spaces = rng.normal(size=(2, 4, 600)) - np.array([0, 0, 0, 1])[:, None]
    vectors = sample.geometry.compute_displacements(centers[..., None], sample.points[:, None])
    expected = np.linalg.norm(vectors, axis=0) <= radii[:, None]
    expected &= (np.einsum("kim,imn->kmn", half_spaces[:, :3], vectors) >= half_spaces[:, 3, :, None]).all(0)

    batches = list(rows.iterate_neighbors(centers, radii, half_spaces))
    point_indices, center_indices = np.hstack(batches)
    assert len(batches) > 1
    assert (np.diff(center_indices) >= 0).all()
    assert np.array_equal(np.sort(3000 * center_indices + point_indices), np.flatnonzero(expected))


@pytest.mark.parametrize("labels", [[1, 1, 3, 3, 3, 4], []])
def test_runs_allow_labels_without_elements(labels):
    labels = np.array(labels, int)
    runs = Runs(labels, 6)
    assert np.array_equal(runs.sum_values(labels + 0.5), np.bincount(labels, labels + 0.5, 6))
    assert np.array_equal(runs.repeat_values(np.arange(6)), labels)


def test_converged_fit_stops_early_and_further_rounds_would_not_move_it(monkeypatch):
    fit_curves, calls = network_fit.fit_curves, []
    monkeypatch.setattr(network_fit, "fit_curves", lambda *args: calls.append(args) or fit_curves(*args))
    sample = scenes.draw_gaussian_curves(
        [scenes.make_wave(0.02, 4)], 1500, 0.01, 500, np.random.default_rng(0)
    )
    [section] = fit_points(sample.points).filament_band.sections
    assert len(calls) <= 3

    rows, ridge, curves, step_count = calls[-1]
    for _ in range(4):
        curves = fit_curves(rows, ridge, curves, step_count).to_curves()
    distances = shapely.distance(shapely.points(section.points.T), shapely.LineString(curves[0].points.T))
    assert (distances < 0.5 * section.standard_errors).all()
