import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core import ParameterError, confidence_region
from tests.core.helpers import draw_line_points

LABELS = np.arange(3000) % 2


def fit_points(points, **options):
    return confidence_region(points, bandwidth=0.03, n_boot=250, **options)


def draw_two_lines():
    return np.r_[draw_line_points(1500, 0.02, 90), draw_line_points(1500, 0.02, 90, 1) * [0.8, 1] + [0, 0.5]]


@cache
def fit_two_lines():
    return fit_points(draw_two_lines())


def test_random_labels_rarely_differ():
    rng = np.random.default_rng(2)
    tables = [fit_two_lines().compare_samples(rng.random(3000) < 0.3).table for _ in range(40)]
    assert sum(table.differs.any() for table in tables) <= 7


def test_local_shift_is_signed_located_and_marked_on_its_path_only():
    points = draw_two_lines()
    points[(LABELS == 1) & (points[:, 0] > 0.2) & (points[:, 1] < 0.25), 1] += 0.02
    comparison = pickle.loads(pickle.dumps(fit_points(points).compare_samples(LABELS)))
    table = comparison.table
    assert table.differs.tolist() == (table.shift_p_value <= 0.1).tolist() == [True, False]
    assert table.max_shift[0] == pytest.approx(0.02, rel=0.35)
    path = comparison.paths[0]
    assert path.shift[path.arc_length > 0.8].max() < 0
    assert np.concatenate(path.shifted_parts)[:, 0].min() > 0.1
    assert not comparison.paths[1].shifted_parts


def test_rate_ratio_and_path_with_one_sample():
    rng = np.random.default_rng(2)
    table = fit_two_lines().compare_samples(rng.random(3000) < np.repeat([0.4, 0.6], 1500)).table
    assert (table.rate_p_value < 0.01).all()
    assert ((table.rate_ratio_low < [2 / 3, 1.5]) & (table.rate_ratio_high > [2 / 3, 1.5])).all()
    # Labels alternate along the first line, so that no chance clump of labels widens the interval.
    labels = np.r_[draw_two_lines()[:1500, 0].argsort().argsort() % 2, np.ones(1500, int)]
    row = fit_two_lines().compare_samples(labels).table.iloc[1]
    assert np.isnan([row.max_shift, row.shift_p_value]).all()
    assert row.differs
    assert row.rate_ratio_low > 10


def test_only_turned_arm_is_marked():
    rng = np.random.default_rng(0)
    arms = rng.integers(3, size=3000)
    angles = np.radians(90 + 120 * arms + 20 * (arms == 0) * LABELS)
    points = rng.normal(rng.uniform(0, 0.5, (3000, 1)) * np.c_[np.cos(angles), np.sin(angles)], 0.02)
    paths = confidence_region(points, n_boot=250).compare_samples(LABELS).paths
    heights = np.concatenate([part[:, 1] for path in paths for part in path.changed_parts])
    assert heights.min() > -0.04
    assert heights.max() > 0.4


@pytest.mark.parametrize("center", [(0.1, 0.02), (0.1, -0.4)])
def test_swarm_in_one_sample_is_no_difference(center):
    swarm = np.random.default_rng(2).normal(center, 0.008, (600, 2))
    table = fit_points(np.r_[draw_two_lines(), swarm]).compare_samples(np.r_[LABELS, np.ones(600)]).table
    assert len(table) >= 2
    assert not table.differs.any()


def test_groups_are_resampled_whole():
    rng = np.random.default_rng(2)
    groups = np.arange(2000) % 40
    points = draw_line_points(2000, 0.01, 90) + rng.normal(0, 0.015, (40, 2))[groups]
    result = fit_points(points, groups=groups)
    assert (
        sum(result.compare_samples(rng.permutation(40)[groups] < 20).table.differs.any() for _ in range(30))
        <= 6
    )


def test_labels_refer_to_input_rows_despite_window_and_duplicates():
    points = draw_line_points(800, 0.02, 90).repeat(2, axis=0)
    result = fit_points(points, window=shapely.box(-0.3, -1, 1, 1))
    labels = pd.Series(["b", "a"] * 800, index=np.arange(1600)[::-1])
    labels.iloc[:100] = None
    comparison = result.compare_samples(labels)
    assert comparison.labels == ("a", "b")
    assert comparison.sample_indices[98:102].tolist() == [-1, -1, 1, 0]
    row = comparison.table.iloc[0]
    assert row.first_count == row.second_count == pytest.approx((points[100::2, 0] > -0.3).sum(), rel=0.05)
    assert row.max_shift < 1e-9
    assert not row.differs


@pytest.mark.parametrize("labels", [LABELS[1:], np.zeros(3000), np.arange(3000) % 3, "ab"])
def test_invalid_labels_are_rejected(labels):
    with pytest.raises(ParameterError, match="labels must"):
        fit_two_lines().compare_samples(labels)


def test_sample_without_paths_gives_empty_table():
    result = confidence_region(np.random.default_rng(2).normal(size=(60, 2)), n_boot=250)
    assert result.compare_samples(LABELS[:60]).table.shape == (0, 13)
