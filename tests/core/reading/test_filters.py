"""Time parsing, date-only bounds and text filters."""

import json
from datetime import date, datetime

import pandas as pd
import pytest

from ridgeci_core.reading import (
    Match,
    Range,
    Selection,
    Table,
    column_ranges,
    column_values,
    read_table,
    select,
)
from tests.core.reading.helpers import make_csv


def parse_time_cell(cell, name="time"):
    table = read_table(make_csv({"x": [1.5, 2.5], "y": [3.5, 1.5], name: [cell, cell]}))
    select(table, Selection(("x", "y"), filters=(Range(name, "1900"),)))
    return column_ranges(table)[name][0]


@pytest.mark.parametrize(
    "cell",
    [
        20190716003000,
        201907160030,
        "20190716003000.00",
        "20190716T003000Z",
        "20190716_0030",
        "20190716T023000+0200",
        1563237000,
        "2019-07-15 17:30:00 GMT-7",
        "2019-07-16 06:00:00 UTC+05:30",
        "2019-07-16 09:30 (JST)",
        "2019-07-15 17:30:00 PDT",
        "2019-07-16 00:30:00 UTC",
        "2019-07-15T17:30:00-07:00",
        "2019-07-15 17:30:00 America/Los_Angeles",
        "7/15/2019 5:30:00 PM PDT",
        "7/16/19 12:30 AM",
        "16.07.2019 02:30:00 MESZ",
        "16-Jul-2019 00:30:00",
        "Tue, 16 Jul 2019 00:30:00 GMT",
        "Tue Jul 16 2019 02:30:00 GMT+0200 (Central European Summer Time)",
    ],
)
def test_time_formats_yield_same_timestamp(cell):
    assert parse_time_cell(cell) == pd.Timestamp("2019-07-16 00:30")


@pytest.mark.parametrize("name", ["Time (JST)", "time_UTC+9", "Origin time [Asia/Tokyo]"])
def test_time_zone_in_column_name_is_applied(name):
    assert parse_time_cell("2019-07-16 09:30:00", name) == pd.Timestamp("2019-07-16 00:30")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("2019-07-16 08:30:00 CST", "does not name one time zone"),
        ("19/07/16", "year could come first or last"),
        (43662.02, "must have numbers"),
    ],
)
def test_ambiguous_times_are_rejected(cell, message):
    with pytest.raises(ValueError, match=message):
        parse_time_cell(cell)


TIMES = ["1989-10-17T23:00", "1989-10-18T00:04:15", "1989-10-31T23:59:59.9", "1989-12-31T12:00", "1990-01-01"]
EVENT_TYPES = ["earthquake", " Earthquake", "quarry blast", None, "explosion"]
TABLE = Table(
    pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "y": [2.0, 1, 5, 3, 4], "time": TIMES, "type": EVENT_TYPES})
)


def get_selected_rows(row_filter):
    selection = Selection(("x", "y"), filters=(row_filter,))
    assert Selection.from_dict(json.loads(json.dumps(selection.to_dict()))) in {selection}
    return select(TABLE, selection).rows.tolist()


@pytest.mark.parametrize(
    ("high", "row_count"),
    [
        ("1989-10-18", 2),
        (date(1989, 10, 18), 2),
        ("19891018", 2),
        ("1989-10", 3),
        ("1989", 4),
        (1989, 4),
        ("1989-10-18T00:00", 1),
        (datetime(1989, 10, 18), 1),
    ],
)
def test_date_only_upper_bound_includes_entire_period(high, row_count):
    assert get_selected_rows(Range("time", None, high)) == list(range(row_count))


def test_two_digit_year_dates_are_not_unix_times():
    times = pd.date_range("2019-07-06", periods=9, freq="5h").strftime("%y%m%d%H%M%S")
    table = read_table(make_csv({"x": range(9), "y": range(9), "time": times}))
    with pytest.raises(ValueError, match="must have numbers as its bounds"):
        select(table, Selection(("x", "y"), filters=(Range("time", None, "2019-07-07"),)))


def test_equal_date_bounds_select_one_day():
    assert get_selected_rows(Range("time", "1989-10-18", "1989-10-18")) == [1]


def test_match_filter_selects_and_excludes_values():
    assert get_selected_rows(Match("type", "EARTHQUAKE")) == [0, 1]
    assert get_selected_rows(Match("type", ["quarry blast", "explosion"], exclude=True)) == [0, 1, 3]
    assert get_selected_rows(Match("x", ["2", "4.0"])) == [1, 3]
    assert column_values(TABLE)["type"]["quarry blast"] == 1


def test_unknown_match_value_raises():
    with pytest.raises(ValueError, match=r"no row of column 'type' is 'quary blast'.*'quarry blast'"):
        get_selected_rows(Match("type", "quary blast", exclude=True))
