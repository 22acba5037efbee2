import numpy as np
import pandas as pd
import pytest

from ridgeci_core import ParameterError
from ridgeci_core.reading import Selection, Table, select, suggest_split

TABLE = Table(
    pd.DataFrame(
        {
            "x": [1.0, 2, 3, 4],
            "y": [1.0, 3, 2, 5],
            "time": ["1989/01/01 03:00", "1989/10/17 23:59", "1989/10/18 00:04", "1995/01/01 00:00"],
            "mag": np.float32([1, 4.1, 5, 2]),
            "side": ["west", " east", "west", "east"],
            "type": ["quake", "blast", "Quake", "ice"],
            "flag": [True, False, False, True],
            "batch": [2, 1, -999, np.nan],
        }
    )
)


def select_samples(column, value=None):
    return select(TABLE, Selection(("x", "y"), compare=column, compare_value=value))


@pytest.mark.parametrize(
    ("column", "value", "labels", "names"),
    [
        ("time", "1989-10-18", [0, 0, 1, 1], ("time before 1989-10-18", "time from 1989-10-18")),
        ("time", "1989-10-17T17:05-07:00", [0, 0, 0, 1], None),
        ("mag", 4.1, [0, 1, 1, 0], ("mag < 4.1", "mag ≥ 4.1")),
        ("side", None, [1, 0, 1, 0], ("side = east", "side = west")),
        ("type", "quake", [1, 0, 1, 0], ("type ≠ quake", "type = quake")),
        ("flag", None, [1, 0, 0, 1], ("flag = False", "flag = True")),
    ],
)
def test_rows_are_split_by_time_number_or_label(column, value, labels, names):
    split = select_samples(column, value).split
    assert split.labels.tolist() == labels
    assert names in (None, split.names)


def test_rows_without_value_are_in_neither_sample():
    catalogue = select_samples("batch")
    assert catalogue.split.names == ("batch = 1", "batch = 2")
    assert np.array_equal(catalogue.split.labels, [1, 0, np.nan, np.nan], equal_nan=True)
    assert "comparison by 'batch' leaves out the rows with no value there: 2" in catalogue.notes[0]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("type", None, "two distinct values.*'blast'"),
        ("mag", None, "runs from 1 to 5"),
        ("mag", "9", "leave rows in both samples"),
        ("mag", "large", "be a number"),
        ("time", "autumn", "be a time"),
        ("type", "quack", "whose values are"),
        (None, "3", "be used with a column"),
    ],
)
def test_invalid_split_is_rejected(column, value, message):
    with pytest.raises(ParameterError, match=message):
        select_samples(column, value)


@pytest.mark.parametrize(("column", "expected"), [("time", "1989-10-18"), ("mag", "4.1"), ("side", None)])
def test_suggested_split_halves_rows(column, expected):
    selection = suggest_split(TABLE, Selection(("x", "y")), column)
    assert selection.compare_value == expected
    assert select(TABLE, selection).split.labels.sum() == 2
