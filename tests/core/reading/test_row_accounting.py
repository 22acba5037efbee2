"""Every row of a file is selected, filtered, or skipped with a reason."""

import csv as csv_module
import io

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ridgeci_core.reading import Range, ReadError, SetAside, read_table
from tests.core.reading.helpers import DEPTH, LAT, LON, LON_LAT, make_csv, read_catalogue

NOTE_TEXTS = [
    "basin",
    "",
    "a, b; c|d",
    'a 5" pipe',
    '"',
    "felt\n#3 of the swarm",
    "two\n\nlines",
    "#7",
    "é",
    '"x"',
]
MISSING_VALUE_MARKERS = ["", "NaN", "n/a", "-999", "9999", "unknown"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv_module.QUOTE_MINIMAL, csv_module.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    order=st.permutations(["lon", "lat", "note", "id"]),
    notes=st.lists(st.sampled_from(NOTE_TEXTS), min_size=1, max_size=7),
    label=st.sampled_from(["e{}", "#{}", "{}"]),
    missing_cells=st.dictionaries(st.integers(0, 39), st.sampled_from(MISSING_VALUE_MARKERS), max_size=4),
    extra_lines=st.dictionaries(
        st.integers(0, 39), st.sampled_from(["", "# checked", '# a "quote']), max_size=3
    ),
    title=st.sampled_from(["", "A survey", "# made by us"]),
    decimal=st.sampled_from(".,"),
    has_final_newline=st.booleans(),
)
def test_row_counts_are_consistent_in_any_dialect(
    separator,
    quoting,
    newline,
    order,
    notes,
    label,
    missing_cells,
    extra_lines,
    title,
    decimal,
    has_final_newline,
):
    stream = io.StringIO()
    writer = csv_module.writer(stream, delimiter=separator, quoting=quoting, lineterminator=newline)
    if title:
        stream.write(title + newline)
    writer.writerow(order)
    for i, (lon, lat) in enumerate(LON_LAT):
        stream.write(extra_lines[i] + newline if i in extra_lines else "")
        row = {
            "lon": f"{lon:.4f}".replace(".", decimal),
            "lat": missing_cells.get(i, f"{lat:.4f}".replace(".", decimal)),
        }
        row |= {"note": notes[i % len(notes)], "id": label.format(i)}
        writer.writerow(row[name] for name in order)
    catalogue = read_catalogue(
        stream.getvalue() if has_final_newline else stream.getvalue().removesuffix(newline)
    )
    missing_count = len(LON_LAT) - len(catalogue.points)
    assert catalogue.n_skipped == missing_count == sum(reason.count for reason in catalogue.set_aside)
    assert catalogue.points.tolist() == np.delete(LON_LAT, list(missing_cells), axis=0).tolist()


def generate_lines(notes, column=2, separator=","):
    rows = [[str(lon), str(lat)] for lon, lat in LON_LAT]
    for i, row in enumerate([["lon", "lat"], *rows], -1):
        row.insert(column, "note" if i < 0 else notes.get(i, "basin"))
        yield separator.join(row) + "\n"


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize(
    "notes",
    [
        {5: '"'},
        {5: '"', 6: '"'},
        {0: '"', 39: '"'},
        {5: '"Old', 30: 'pipe5"'},
        {5: '5"', 9: '7"'},
        {38: '"open'},
    ],
    ids=str,
)
def test_unmatched_quotes_merge_no_rows(notes, column, separator):
    text = "".join(generate_lines(notes, column, separator))
    assert read_catalogue(text).points.tolist() == LON_LAT.tolist()
    assert {i: read_table(text.encode()).frame["note"][i] for i in notes} == notes


def test_adjacent_ditto_marks_shift_no_columns():
    text = "a,b,lon,lat\n" + "".join(
        f"{'x,y' if i != 7 else chr(34) + ',' + chr(34)},{x},{y}\n" for i, (x, y) in enumerate(LON_LAT)
    )
    assert read_catalogue(text).points.tolist() == LON_LAT.tolist()


def test_quoted_cell_spanning_data_rows_is_rejected():
    with pytest.raises(ReadError, match="line 7 opens a cell that spans several data rows"):
        read_catalogue("".join(generate_lines({5: '"open\nand on', 20: 'shut"'})))


def test_rows_that_all_start_with_hash_are_data():
    catalogue = read_catalogue(
        make_csv({"id": [f"#A{i}" for i in range(40)], "note": "a, b", "lon": LON, "lat": LAT})
    )
    assert catalogue.points.tolist() == LON_LAT.tolist()


def test_commented_out_row_is_counted():
    text = list(generate_lines({}))
    text[4] = "#" + text[4]
    text[9] = "# " + text[9]
    catalogue = read_catalogue("".join(text))
    assert len(catalogue.points) == 38
    assert catalogue.set_aside == (SetAside("it is commented out with #", 2, "line 5"),)


@pytest.mark.parametrize(
    "last_line", ["-117.5", "-117.5123,3", "-117.5123,35.", "-117.5123,35.61", '-117.5123,"35.6']
)
def test_truncated_last_line_is_reported(last_line):
    catalogue = read_catalogue(make_csv({"lon": LON, "lat": LAT}, float_format="%.4f") + last_line.encode())
    assert catalogue.points.tolist() == LON_LAT.tolist()
    assert [(skipped.count, skipped.first) for skipped in catalogue.set_aside] == [(1, "line 42")]
    assert "cut off" in catalogue.notes[0]


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("depth", -999, "code"),
        ("depth", 9999, "code"),
        ("depth", -99.9, "code"),
        ("depth", -12345, "code"),
        ("depth", 1e30, "code"),
        ("depth", np.float32(-999.99), "code"),
        ("lat", 91, "impossible"),
        ("lat", -99, "code"),
        ("lon", 1234.5, "impossible"),
    ],
)
def test_isolated_invalid_values_are_skipped(column, value, reason):
    columns = {"lon": LON.copy(), "lat": LAT.copy(), "depth": DEPTH.copy()}
    columns[column][[3, 20]] = value
    catalogue = read_catalogue(make_csv(columns), [1, 2, 3])
    assert catalogue.points.tolist() == np.delete(np.c_[LON_LAT, DEPTH], [3, 20], axis=0).tolist()
    assert [(skipped.count, skipped.first) for skipped in catalogue.set_aside] == [(2, "row 4")]
    assert reason in catalogue.set_aside[0].reason and column in catalogue.set_aside[0].reason


def test_missing_value_code_near_data_range_is_kept():
    x = np.r_[np.linspace(0.5, 990, 39), 999]
    assert read_catalogue(make_csv({"x": x, "y": x[::-1]})).n_skipped == 0


def test_frequent_out_of_range_values_raise():
    with pytest.raises(ValueError, match=r"latitude must lie between -90 and 90.*40 such rows"):
        read_catalogue(make_csv({"lon": LAT, "lat": LON}))


def test_missing_value_code_fails_range_filter():
    catalogue = read_catalogue(
        make_csv({"lon": LON, "lat": LAT, "mag": np.r_[-999, DEPTH[1:]]}), filters=(Range("mag", None, 9),)
    )
    assert (catalogue.n_filtered, catalogue.rows[0]) == (1, 1)
    assert "no value there: 1" in catalogue.notes[0]


@pytest.mark.parametrize(
    ("names", "origin_count"), [(("lon", "lat"), 1), (("lon", "lat"), 15), (("x", "y"), 4)]
)
def test_origin_placeholders_are_reported(names, origin_count):
    points = np.r_[LON_LAT * (1 if names[0] == "lon" else 100), np.zeros((origin_count, 2))]
    data = make_csv(dict(zip(names, points.T, strict=True)))
    assert [(skipped.count, skipped.first) for skipped in read_catalogue(data).set_aside] == [
        (origin_count, "row 41")
    ]
    assert "0, 0" in read_catalogue(data).notes[0]
    assert len(read_catalogue(data, screen=False).points) == 40 + origin_count


def test_lattice_origin_is_kept():
    x, y = np.random.default_rng(0).integers(0, 6, (2, 900))
    assert read_catalogue(make_csv({"x": x, "y": y})).n_skipped == 0
