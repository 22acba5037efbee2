"""Dialects, headers and errors of delimited text."""

import gzip

import numpy as np
import pandas as pd
import pytest

from ridgeci_core.reading import ReadError, guess_selection, read_table, select
from tests.core.reading.helpers import make_zip

POINTS = [[-121.25, 36.5], [-121.5, 36.7], [-122.75, 37.125]]
ROWS = "36.5,-121.25,Zoë\n36.7,-121.5,Besançon\n37.125,-122.75,Müller\n"
STANDARD_CSV = "lat,lon,place\n" + ROWS


def read_and_select(data):
    table = read_table(data.encode() if isinstance(data, str) else data)
    return table, select(table, guess_selection(table))


DIALECTS = {
    **{
        f"separator {s!r}": STANDARD_CSV.replace(",", s)
        for s in (",", ";", "\t", "|", " ", "   ", ", ", " | ", " \t")
    },
    **{f"decimal comma {s!r}": STANDARD_CSV.replace(",", s).replace(".", ",") for s in ";\t| "},
    **{f"line end {s!r}": STANDARD_CSV.replace("\n", s) for s in ("\r\n", "\r", ",\n", "\n\n", "\n \n")},
    **{
        encoding: STANDARD_CSV.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    },
    "gzip": gzip.compress(STANDARD_CSV.encode()),
    "zip": make_zip({"a.csv": STANDARD_CSV}),
    "no final newline": STANDARD_CSV.strip(),
    "title": "Earthquakes of 2020, by place\nExported,2024-01-01,\n\n" + STANDARD_CSV,
    "comments": '# a "survey\n# 1,2,3\n'
    + STANDARD_CSV.replace("Zoë\n", "Zoë\n# checked, twice\n")
    + "# end\n",
    "commented header": "# made by us\n#" + STANDARD_CSV,
    "commented header, spaces": "# made by us\n# lat lon place\n# deg deg -\n" + ROWS.replace(",", " "),
    "units": "lat,lon,place\ndeg,deg,\n" + ROWS,
    "footer": STANDARD_CSV + "Total,3,\n,,\nSource: a survey,,\n(3 rows)",
    "minus sign": STANDARD_CSV.replace("-", "\u2212"),
    "hemispheres": "lat,lon,place\n36.5N,121.25 W,Zoë\n36.7N,121.5 W,Besançon\n37.125N,122.75 W,Müller\n",
    "row names": '"lat" "lon" "place"\n"1" 36.5 -121.25 "Zoë"\n"2" 36.7 -121.5 "Besançon"\n'
    '"3" 37.125 -122.75 "Müller"\n',
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_all_dialects_yield_same_table(dialect):
    table, catalogue = read_and_select(DIALECTS[dialect])
    assert catalogue.points.tolist() == POINTS
    assert catalogue.n_skipped == 0
    assert table.frame["place"].tolist() == ["Zoë", "Besançon", "Müller"]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4.5\n7,1\n",
        "  1.5   2\n  3  4.5\n 7\t1\n",
        "1,5;2\n3;4,5\n7;1\n",
        "# two columns of made-up numbers\n1.5e0 2\n3 4.5\n7 +1\n",
        ",0,1\n0,1.5,2\n1,3,4.5\n2,7,1.0\n",
        "0,1\n1.5,2\n3,4.5\n7,1.0\n",
        "a,1.5,2\nb,3,4.5\nc,7,1\n",
    ],
)
def test_headerless_file_keeps_all_rows(text):
    assert read_and_select(text)[1].points.tolist() == [[1.5, 2], [3, 4.5], [7, 1]]


@pytest.mark.parametrize("header", ["x,y\n", ""])
@pytest.mark.parametrize("invalid_row", [",2", "NaN,NaN", "#N/A,2", "about 3,2", "inf,2"])
@pytest.mark.parametrize("index", [0, 2, 4])
def test_rows_without_coordinates_are_counted(header, invalid_row, index):
    rows = ["1.5,2", "3,4.5", "7,1", "2,9"]
    rows.insert(index, invalid_row)
    _, catalogue = read_and_select(header + "\n".join(rows) + "\n")
    assert catalogue.n_skipped == 1
    assert catalogue.rows.tolist() == [i for i in range(5) if i != index]


def test_values_are_parsed_losslessly():
    table, _ = read_and_select(
        "x,y,objid,code,huge,plate,note,x,=1+1\n"
        '0.1,2,1237648704577142822,007,123456789012345678901234,NA,"a, ""b""\nc",1,<img src=x>\n'
        "0.30000000000000004,4,,012,123456789012345678901235,EU,,2,$$x$$\n"
    )
    frame = table.frame
    assert list(frame)[-2:] == ["x (2)", "=1+1"]
    assert frame["x"].tolist() == [0.1, 0.1 + 0.2]
    assert frame["objid"].tolist() == [1237648704577142822, pd.NA]
    assert frame["code"].tolist() == ["007", "012"]
    assert frame["huge"][1] == "123456789012345678901235"
    assert frame["plate"].tolist() == ["NA", "EU"]
    assert frame["note"][0] == 'a, "b"\nc'


def test_irregular_rows_beyond_sample_are_parsed():
    rows = [f"{i}.5,{i % 7},a" for i in range(120_000)]
    rows[100_000] = "none,1,é"
    rows[100_001] = "2.5,3"
    table, catalogue = read_and_select("x,y,name\n" + "\n".join(rows) + "\nEnd of list\n")
    assert (len(table.frame), catalogue.n_skipped, table.frame["name"][100_000]) == (120_000, 1, "é")


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_vizier_export_yields_units_and_angles(separator):
    text = (
        "#\n#   VizieR Astronomical Server\n#Table,J_x:\n#Column,RAJ2000,(A11),Right ascension\n\n"
        'recno,RAJ2000,DEJ2000,Vmag\n ,"h:m:s","d:m:s",mag\n-----,-----------,-----------,-----\n'
        "    1,12 30 00.00,-00 30 00.0,12.10\n    2,00 00 36.00,+41 15 36.0,     \n\n#END#\n"
    )
    table, catalogue = read_and_select(text.replace(",", separator))
    assert table.units == {"RAJ2000": "h:m:s", "DEJ2000": "d:m:s", "Vmag": "mag"}
    np.testing.assert_allclose(catalogue.points, [[187.5, -0.5], [0.15, 41.26]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,y\n"1,234.5",2\n"2,000",3\n', 1234.5),
        ("x;y\n1.234,5;2\n2.000;3\n", 1234.5),
        ("x;y\n1,234;2\n2,345;3\n", 1.234),
        ("x;y\n1.234;2\n2,5;3\n3.5;1\n", 1.234),
    ],
)
def test_thousands_and_decimal_separators_are_distinguished(text, expected):
    assert read_and_select(text)[1].points[0, 0] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x\n1.5\n2.5\n4\n", "only one column"),
        ("name,x\na,1.5\nb,2.5\n", "only one column of numbers"),
        ("a,b\nfoo,bar\nbaz,qux\n", "no numbers"),
        (gzip.compress(STANDARD_CSV.encode())[:-12], "truncated"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n", "line 4"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "header names 2 columns"),
        ("x y m\n1 2 3\n4 5\n6 7 8\n", "row 2 has fewer"),
        ('x,y\n"1,234",2\n"2,345",3\n', "column 'x' has '1,234'.*decimals or thousands"),
        ("<!DOCTYPE html><html>404</html>", "web page"),
    ],
)
def test_invalid_text_error_states_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read_and_select(text)


def test_file_name_appears_in_error_and_table(tmp_path):
    path = tmp_path / "a b.survey_ascii"
    with pytest.raises(ReadError, match=r"a b\.survey_ascii: no such file"):
        read_table(path)
    path.write_text(STANDARD_CSV, encoding="utf-8")
    assert read_table(str(path)).name == path.name


@pytest.mark.parametrize(
    "text",
    [
        "Min,1,2\nMax,3,4\n\nid,x,y\n1,1.5,2\n2,3,4.5\n3,7,1\n",
        "x,y,note\n1.5,2\n3,4.5\n7,1,checked\n",
        "#   1 X_IMAGE  Position [pixel]\n#   2 Y_IMAGE  Position [pixel]\n1.5 2\n3 4.5\n7 1\n",
        "x,y\n1.5°E,2°N\n3°E,4.5°N\n7°E,1°N\n".encode("cp1252"),
    ],
)
def test_irregular_layouts_are_detected(text):
    assert read_and_select(text)[1].points.tolist() == [[1.5, 2], [3, 4.5], [7, 1]]


@pytest.mark.parametrize("header", ["# dec ra and the V magnitude", "# dec\xa0ra mag"])
def test_misaligned_comment_header_names_coordinates(header):
    assert read_and_select(header + "\n2 1.5 3\n4.5 3 1\n")[1].points.tolist() == [[1.5, 2], [3, 4.5]]
