import numpy as np
import pandas as pd
import pytest

from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Selection, Table
from ridgeci_core.writing import compute_straightened_view, read_column_values

SECONDS_PER_DAY = 86_400


@pytest.fixture(scope="module")
def analysis():
    """A line from x = 0 to 10, with time advancing a day per unit. The first row has no position."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 10, 600), rng.normal(0, 0.1, 600)
    frame = pd.DataFrame({"x": x, "y": y, "time": pd.to_datetime(x, unit="D"), "height": np.abs(y)})
    frame["side"] = np.where(x < 5, "west", "east")
    frame["name"] = [None, None, *map(str, rng.choice(list("abcdefghij"), 598))]
    frame.loc[0, "y"] = np.nan
    dataset = Dataset(Table(frame), Selection(("x", "y"), "euclidean"))
    return dataset, dataset.analysis.result(Settings(bandwidth=0.3, n_boot=50))


def test_mean_time_follows_position_along_path(analysis):
    view = compute_straightened_view(*analysis, 1, column="time")
    (table,) = view.binned_column.tables
    centerline = view.path.centerline
    expected_days = np.interp(table["center"], centerline.arc_length, centerline.points[:, 0])
    np.testing.assert_allclose(table["mean"] / SECONDS_PER_DAY, expected_days, atol=0.15)
    assert (table["low"] < table["mean"]).all()


def test_category_shares_sum_to_one_and_switch_along_path(analysis):
    binned = compute_straightened_view(*analysis, 1, column="side").binned_column
    first_shares, second_shares = (table["mean"] for table in binned.tables)
    np.testing.assert_allclose(first_shares + second_shares, 1)
    assert sorted(first_shares.iloc[[0, -1]].round(6)) == [0, 1]


def test_rare_labels_are_pooled_and_missing_labels_stay_missing(analysis):
    column = read_column_values(analysis[0], "name")
    assert column.categories[5:] == ("5 others",)
    assert np.flatnonzero(np.isnan(column.values)).tolist() == [0]


def test_plot_against_distance_needs_no_path_and_uses_all_rows(analysis):
    view = compute_straightened_view(*analysis, column="height", against="distance")
    (table,) = view.binned_column.tables
    assert table["point_count"].sum() == 599
    np.testing.assert_allclose(table["mean"], table["center"], atol=0.04)


def test_box_selects_rows_by_both_coordinates_or_by_arc_length(analysis):
    view = compute_straightened_view(*analysis, 1, column="time")
    x, y = analysis[0].rows.points.T
    is_shown = np.isfinite(view.arc_length)
    mask = view.select_rows("column", (0, 20), (3 * SECONDS_PER_DAY, 2 * SECONDS_PER_DAY))
    np.testing.assert_array_equal(mask, is_shown & (x >= 2) & (x <= 3))
    assert len(set(np.sign(y[view.select_rows("offset", (0, 20), (0.08, 1))]))) == 1
    np.testing.assert_array_equal(view.select_rows("density", (0, 20), (0, 0)), is_shown)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"path_number": 2}, "from 1 to 1"),
        ({"column": "time"}, "from 1 to 1"),
        ({"path_number": 1, "color": "depth"}, "no column 'depth'"),
        ({"path_number": 1, "against": "time"}, "arc_length, distance"),
    ],
)
def test_invalid_request_is_rejected(analysis, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        compute_straightened_view(*analysis, **options)
