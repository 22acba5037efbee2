"""Application of a selection to a table, and validation of its fields."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from ridgeci_core.errors import ParameterError
from ridgeci_core.reading import Range, Selection, Table, column_ranges, read_table, select, spreads_differ

TABLE = read_table(
    b"time,lon,lat,mag,net,w\n"
    b"2020-01-01T00:00:00Z,170,1,4.1,a,1\n"
    b"2020-01-02T01:00:00+02:00,-175,2,5,b,2\n"
    b"2020-01-05T00:00:00Z,,3,6,a,\n"
    b"2020-01-09T00:00:00Z,185,4,,a,0\n"
    b"2020-01-10T00:00:00Z,0,5,3,c,4\n"
)


def select_rows(*filters, **options):
    return select(TABLE, Selection(("lon", "lat"), "earth", filters, **options))


def parse_point(first, second, names=("ra", "dec"), geometry="sky"):
    table = Table(pd.DataFrame(dict(zip(names, ([first], [second]), strict=True))))
    return select(table, Selection(names, geometry)).points[0]


@pytest.mark.parametrize(
    ("bounds", "rows"),
    [
        (Range("mag", 4.1), [0, 1]),
        (Range("mag", None, 4.1), [0, 4]),
        (Range("lon", 160, -170), [0, 1, 3]),
        (Range("lon", 175, 190), [1, 3]),
        (Range("lon", -180, 180), [0, 1, 3, 4]),
        (Range("time", None, date(2020, 1, 2)), [0, 1]),
        (Range("time", "2020-01-09T01:00+01:00"), [3, 4]),
    ],
)
def test_range_filter_selects_rows(bounds, rows):
    catalogue = select_rows(bounds)
    assert catalogue.rows.tolist() == rows
    assert (catalogue.n_skipped, catalogue.n_filtered) == (1, 4 - len(rows))
    assert catalogue.points.tolist() == TABLE.frame[["lon", "lat"]].iloc[rows].to_numpy(float).tolist()


def test_float32_value_on_bound_is_kept():
    table = Table(pd.DataFrame({"x": [1.0, 2], "y": [1.0, 3], "mag": np.float32([4.1, 4])}))
    assert select(table, Selection(("x", "y"), filters=(Range("mag", 4.1),))).rows.tolist() == [0]


def test_weights_and_groups_are_extracted():
    catalogue = select_rows(weights="w", groups="net")
    assert catalogue.weights.tolist() == [1, 2, 0, 4]
    assert catalogue.groups.tolist() == [0, 1, 0, 2]
    assert select_rows(groups="time", block_days=7).groups.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda: select_rows(Range("mag", 9)), "no rows are left"),
        (lambda: select_rows(Range("mag", 5, 4)), "low to high"),
        (lambda: select_rows(Range("net", 1)), "numbers or times"),
        (lambda: select_rows(Range("time", 1)), "dates such as 2020-03-31"),
        (lambda: select_rows(Range("nope", 1)), "no column 'nope'"),
        (lambda: select_rows(weights="mag"), "no value in row 4"),
        (lambda: select_rows(weights="lon"), "negative.*-175"),
        (lambda: select_rows(groups="mag"), "every row"),
        (lambda: select_rows(groups="net", block_days=1), "column of times"),
        (lambda: select_rows(block_days=1), "block_days"),
        (
            lambda: parse_point(10, 95.5, ("lon", "lat"), "earth"),
            "latitude must lie between -90 and 90.*95.5",
        ),
        (lambda: parse_point("north", 1), "no numbers"),
        (lambda: Range("mag", float("nan")), "finite"),
        (lambda: Selection(("x", "y"), "flat"), "geometry"),
        (lambda: Selection.from_dict({"columns": ["x", "y"], "filters": [3]}), "invalid selection"),
    ],
)
def test_invalid_selection_error_states_cause(operation, message):
    with pytest.raises(ValueError, match=message):
        operation()


@pytest.mark.parametrize(
    ("bounds", "expected_suffix"),
    [(Range("mag", 9), "'mag', from 9.0 up"), (Range("mag", None, 1), "'mag', up to 1.0")],
)
def test_filter_error_describes_open_bound_in_words(bounds, expected_suffix):
    with pytest.raises(ValueError, match=f"{expected_suffix}$"):
        select_rows(bounds)


@pytest.mark.parametrize(
    ("overrides", "parameter"),
    [
        ({"block_days": 0, "groups": "time"}, "block_days"),
        ({"block_days": 1, "groups": "net"}, "block_days"),
        ({"block_size": 5}, "block_size"),
        ({"redshift": 0.1}, "redshift"),
        ({"period": (1, 2, 3)}, "period"),
        ({"crs": "nonsense"}, "crs"),
        ({"weights": "mag"}, "weights"),
        ({"groups": "mag"}, "groups"),
    ],
)
def test_invalid_field_raises_parameter_error_without_python_names(overrides, parameter):
    with pytest.raises(ParameterError) as raised:
        select_rows(**overrides)
    assert raised.value.parameter == parameter
    message = raised.value.format_message("Label")
    assert "_" not in message
    assert "None" not in message


@pytest.mark.parametrize(
    ("ra", "dec"),
    [
        ("12:30:36", "-00:30:36"),
        ("12h30m36s", "\u221200d30m36s"),
        ("12 30.6", "-0 30.6"),
        ("187d39m", "0°30'36\"S"),
    ],
)
def test_sexagesimal_notations_are_parsed(ra, dec):
    np.testing.assert_allclose(parse_point(ra, dec), [187.65, -0.51])


def test_only_right_ascension_is_in_hours():
    assert parse_point("12:30:00", "1:00:00", ("glon", "glat"))[0] == 12.5
    assert parse_point("12:30:00", "1:00:00", ("lon", "lat"), "earth")[0] == 12.5
    assert parse_point(12.5, 1, ("RA (hours)", "dec"))[0] == 187.5


def test_depth_in_meters_is_converted_to_km():
    table = read_table(b"lon,lat,Depth (m)\n1,2,1500\n")
    assert select(table, Selection(tuple(table.frame), "earth")).points.tolist() == [[1, 2, 1.5]]


@pytest.mark.parametrize(
    "cells",
    [
        ("2020/01/02 00:00:00.0", "2020/01/13 00:00:00"),
        ("02/01/2020", "13/01/2020"),
        ("1/2/2020", "1/13/2020"),
        ("02.01.2020", "13.01.2020"),
        ("2 Jan 2020", "13 Jan 2020"),
        (1577923200000, 1578873600000),
    ],
)
def test_date_formats_are_parsed(cells):
    ranges = column_ranges(Table(pd.DataFrame({"time": cells})))
    assert ranges == {"time": (pd.Timestamp("2020-01-02"), pd.Timestamp("2020-01-13"))}


def test_ambiguous_day_month_order_is_rejected():
    table = read_table(b"x,y,date\n1,2,01/02/2020\n3,5,03/04/2020\n")
    assert column_ranges(table) == {"x": (1, 3), "y": (2, 5)}
    with pytest.raises(ValueError, match="day and month"):
        select(table, Selection(("x", "y"), filters=(Range("date", "2020-01-01"),)))


def test_selection_round_trips_through_json():
    filters = [Range("time", pd.Timestamp("2020-01-01", tz="CET")), Range("mag", None, np.int64(4))]
    selection = Selection(["lon", "lat"], "earth", filters, "w", "time", 7)
    assert {Selection.from_dict(json.loads(json.dumps(selection.to_dict())))} == {selection}


def test_unequal_scale_check_ignores_outlier():
    points = np.random.default_rng(0).normal(size=(200, 2))
    points[0, 0] = 1e6
    assert not spreads_differ(points)
    assert spreads_differ(points * [1, 100])
