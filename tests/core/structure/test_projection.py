import pickle
from functools import cache

import numpy as np
import pytest
import shapely

from ridgeci_core import ParameterError, confidence_region, make_sample
from tests.core.helpers import draw_line_points, map_to_sphere


@cache
def fit_line_in_window(seed=0):
    background = np.random.default_rng(seed + 1).uniform(-0.7, 0.7, (1500, 2))
    points = np.r_[draw_line_points(1500, 0.02, 90, seed), background]
    return points, confidence_region(points, window=shapely.box(-0.7, -0.4, 0.3, 0.4), n_boot=250)


def test_projection_gives_arc_length_signed_offset_and_calibrated_membership():
    points, result = fit_line_in_window()
    table = result.topology.project_points(points)
    start = result.topology.paths[0].centerline.points[0, 0]
    is_lateral = (np.abs(points - [-0.1, 0]) < [0.35, 0.05]).all(axis=1)
    assert (table.path_number[is_lateral] == 1).all()
    np.testing.assert_allclose(table.arc_length[is_lateral], points[is_lateral, 0] - start, atol=0.005)
    np.testing.assert_allclose(table.offset[is_lateral], -points[is_lateral, 1], atol=0.005)
    assert table.membership_probability[is_lateral].sum() == pytest.approx(is_lateral[:1500].sum(), rel=0.03)
    assert result.topology.project_points([-0.1, 0.3]).membership_probability[0] == 0
    assert result.topology.project_points(points[:0]).empty
    np.testing.assert_allclose(result.topology.project_points(points[:50]), table[:50], atol=1e-9)


def test_points_outside_window_have_no_path_and_no_filament():
    points, result = fit_line_in_window()
    is_outside = ~shapely.intersects_xy(result.sample.window, *points.T)
    table = result.topology.project_points(points)
    assert np.array_equal(table.path_number == 0, is_outside)
    assert table[is_outside].drop(columns="path_number").isna().all(axis=None)
    numbers, distances, is_member = result.topology.nearest(points)
    assert np.array_equal(np.isnan(distances), is_outside)
    assert np.bincount(numbers[is_member]).tolist() == [0, *(f.n_points for f in result.topology.filaments)]


@pytest.mark.parametrize("space", ["sphere", "periodic", "four dimensions"])
def test_projection_in_other_spaces(space):
    line = draw_line_points(600, 0.02, 90)
    points, options, scale = {
        "sphere": (map_to_sphere(line, 180, 60), {"geometry": "sky"}, 20),
        "periodic": (line % 1.5, {"period": 1.5}, 1),
        "four dimensions": (np.c_[line, np.random.default_rng(1).normal(0, 0.02, (600, 2))], {}, 1),
    }[space]
    table = confidence_region(points, n_boot=250, **options).topology.project_points(points)
    assert abs(np.corrcoef(table.arc_length, line[:, 0])[0, 1]) > 0.995
    expected = 0.02 * scale * np.sqrt(points.shape[1] - 1)
    assert np.sqrt(np.mean(table.offset**2)) == pytest.approx(expected, rel=0.12)
    assert table.membership_probability.mean() > 0.9


def test_input_rows_map_to_sample_rows_through_window_and_duplicates():
    points = np.repeat(draw_line_points(100, 0.02, 90), 2, axis=0)
    sample = make_sample(points, weights=[1, 3] * 100, window=shapely.box(0, -1, 1, 1))
    rows, fractions = sample.map_input_rows()
    assert np.array_equal(rows >= 0, points[:, 0] >= 0)
    assert np.array_equal(sample.coordinates[rows[rows >= 0]], points[rows >= 0])
    np.testing.assert_allclose(fractions, np.tile([0.25, 0.75], 100) * (rows >= 0))


def test_local_intervals_contain_true_density_and_scatter():
    # The errors along one path are correlated, so its coverage alone varies from 0.6 to 1.
    paths = [pickle.loads(pickle.dumps(fit_line_in_window(seed)[1])).topology.paths[0] for seed in range(4)]
    for name, expected in (("linear_density_interval", 1500), ("scatter_interval", 0.02)):
        low, high = np.hstack([getattr(path, name) for path in paths])
        assert np.mean((low < expected) & (expected < high)) > 0.7
        assert np.median(high / low) < 1.35


# With known clumps the widths would be 0.33 and 1.04.
@pytest.mark.parametrize(("clump_size", "max_width"), [(1, 0.4), (10, 1.56)])
def test_binned_means_cover_trend_with_and_without_clumps(clump_size, max_width):
    rng = np.random.default_rng(0)
    parents = draw_line_points(2000 // clump_size, 0.02, 90)
    points = rng.normal(parents.repeat(clump_size, axis=0), 0.003)
    topology = confidence_region(points, bandwidth=0.03, n_boot=250).topology
    trend = 10 * points[:, 0]
    edges = np.linspace(-0.5, 0.5, 21)
    expected = topology.bin_values(points[:, 0], trend, bins=edges)["mean"]
    tables = [
        topology.bin_values(
            points[:, 0], trend + rng.normal(size=len(parents)).repeat(clump_size), bins=edges
        )
        for _ in range(30)
    ]
    assert 0.83 < np.mean([(table.low < expected) & (expected < table.high) for table in tables]) < 0.97
    assert np.mean([table.high - table.low for table in tables]) < max_width


def test_binned_means_omit_missing_values_and_reject_invalid_arguments():
    points, result = fit_line_in_window()
    x = points[:, 0]
    table = result.topology.bin_values(x, np.where(x < 0, np.nan, 2), bins=[-1, 0, 1])
    assert table.point_count.tolist() == [0, (result.sample.coordinates[:, 0] >= 0).sum()]
    np.testing.assert_allclose(table["mean"], [np.nan, 2])
    assert result.topology.bin_values(x, x, weights=np.zeros(len(x)))["mean"].isna().all()
    for arguments in ({"values": x[1:]}, {"values": x, "bins": [1, 0]}, {"values": x, "weights": x}):
        with pytest.raises(ParameterError):
            result.topology.bin_values(x, **arguments)
