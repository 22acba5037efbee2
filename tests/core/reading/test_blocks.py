"""Space-time blocks and their suggested sizes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from ridgeci_core.reading import Range, Selection, Table, select, space_time_blocks, time_columns
from ridgeci_core.sample.geometry import make_geometry

BLOCK_SELECTION = Selection(("lon", "lat"), "earth", groups="mjd", block_days=1, block_size=50)


def make_event_table(lon, lat, mjd=0.0):
    return Table(pd.DataFrame({"lon": lon, "lat": lat, "mjd": mjd}))


def test_block_is_local_in_space_and_time():
    table = make_event_table([10, 10.01, 10, 12], [5, 5.01, 5.01, 5], [0, 0.5, 1.5, 0])
    assert select(table, BLOCK_SELECTION).groups.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(("lon", "lat"), [(0, 0), (180, 0), (180, 70), (0, 89)])
def test_block_size_is_independent_of_location(lon, lat):
    rng = np.random.default_rng(0)
    north, east = rng.uniform(-1, 1, (2, 3000))
    x, y = (lon + east / np.cos(np.radians(lat))) % 360, lat + north
    groups = select(make_event_table(x, y), BLOCK_SELECTION).groups
    assert (select(make_event_table((x + 180) % 360 - 180, y), BLOCK_SELECTION).groups == groups).all()
    points = make_geometry("earth", np.c_[x, y]).embed_coordinates(np.c_[x, y]).T
    max_diameter = max(pdist(points[groups == label]).max(initial=0) for label in range(groups.max() + 1))
    assert 50 < max_diameter <= 50 * np.sqrt(3)
    assert 15 <= groups.max() + 1 <= 50  # the region's area equals that of 20 blocks


def test_suggested_sizes_depend_on_filtered_rows():
    rng = np.random.default_rng(0)
    burst = rng.uniform(0, [0.3, 0.3, 10], (900, 3))
    background = rng.uniform(1, [9, 9, 9000], (400, 3))
    table = make_event_table(*np.r_[burst, background].T)
    ungrouped = Selection(("lon", "lat"), "earth")
    assert time_columns(table) == ["mjd"]
    unfiltered_blocks = space_time_blocks(table, ungrouped)
    assert (
        unfiltered_blocks.groups,
        unfiltered_blocks.block_days < 1,
        unfiltered_blocks.block_size < 15,
    ) == ("mjd", True, True)
    background_blocks = space_time_blocks(table, replace(ungrouped, filters=(Range("lon", 1),)))
    assert background_blocks.block_days == pytest.approx(9000 / 20, rel=0.25)
    assert background_blocks.block_size == pytest.approx(2 * 890 / np.sqrt(20 * np.pi), rel=0.25)


def test_date_only_times_give_one_day_blocks():
    rng = np.random.default_rng(0)
    dates = np.r_[rng.integers(0, 3, 300), rng.integers(3, 9000, 100)]
    assert space_time_blocks(make_event_table(*rng.random((2, 400)), dates), BLOCK_SELECTION).block_days == 1


def test_block_size_is_reset_when_unit_changes():
    assert BLOCK_SELECTION.on_axes(("lon", "lat", "depth"), "earth").block_size == 50
    assert BLOCK_SELECTION.on_axes(("lon", "lat"), "euclidean").block_size is None


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda: replace(BLOCK_SELECTION, block_size=0), "block_size must be above zero"),
        (lambda: replace(BLOCK_SELECTION, block_days=None), "block_size must be used with blocks of time"),
        (lambda: space_time_blocks(make_event_table([1, 2], [3, 4]), BLOCK_SELECTION), "more than one time"),
        (
            lambda: space_time_blocks(make_event_table([1, 2], [3, 4], [1, None]), BLOCK_SELECTION),
            "a value in every row",
        ),
        (
            lambda: space_time_blocks(Table(pd.DataFrame({"lon": [1], "lat": [2]})), BLOCK_SELECTION),
            "column of times",
        ),
    ],
)
def test_invalid_block_options_raise(operation, message):
    with pytest.raises(ValueError, match=message):
        operation()


def test_burst_is_subdivided_when_background_dominates():
    rng = np.random.default_rng(0)
    burst = rng.uniform(0, [0.3, 0.3, 10], (600, 3))
    background = rng.uniform(1, [9, 9, 9000], (1000, 3))
    selection = space_time_blocks(
        make_event_table(*np.r_[burst, background].T), Selection(("lon", "lat"), "earth")
    )
    assert selection.block_days <= 1 and selection.block_size < 20
