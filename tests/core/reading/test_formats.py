"""Binary and self-describing table formats, and their size limits."""

import gzip
import io
import json
import pickle
import subprocess
import sys
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import MaskedColumn
from astropy.table import Table as AstropyTable

from ridgeci_core.reading import (
    ReadError,
    TooLarge,
    column_ranges,
    guess_selection,
    limits,
    read_table,
    select,
)
from tests.core.reading.helpers import write_to_bytes

POINTS = [[10.5, -3.25], [200.25, 41.0], [33.0, 7.5]]
RA, DEC = np.transpose(POINTS)
LARGE_ID = 1237648704577142822


def make_astropy_file(file_format, table=None):
    if table is None:
        ids = MaskedColumn([LARGE_ID, 2, 3], mask=[False, True, False])
        table = AstropyTable({"id": ids, "name": ["a", "bb", "c"], "ra": RA, "dec": DEC}, units={"ra": "deg"})
    if not file_format.startswith("ascii"):
        return write_to_bytes(lambda buffer: table.write(buffer, format=file_format))
    text = io.StringIO()
    table.write(text, format=file_format)
    return text.getvalue().encode()


def make_xlsx(*sheets):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    return write_to_bytes(workbook.save)


def make_npy(array):
    return write_to_bytes(lambda buffer: np.save(buffer, array))


def read_points(data):
    table = read_table(data)
    return select(table, guess_selection(table)).points.tolist()


FRAME = pd.DataFrame(
    {"id": pd.array([LARGE_ID, None, 3], "Int64"), "name": ["a", "bb", "c"], "ra": RA, "dec": DEC}
)
FILES = {
    **{
        file_format: make_astropy_file(file_format)
        for file_format in ("fits", "votable", "ascii.ecsv", "ascii.ipac", "ascii.mrt")
    },
    "fits.gz": gzip.compress(make_astropy_file("fits")),
    "parquet": write_to_bytes(FRAME.to_parquet),
    "records": FRAME.to_json(orient="records").encode(),
}


@pytest.mark.parametrize("file_format", FILES)
def test_formats_preserve_values(file_format):
    frame = read_table(FILES[file_format]).frame
    assert read_points(FILES[file_format]) == POINTS
    assert frame["id"][0] == LARGE_ID
    assert pd.isna(frame["id"][1])
    assert frame["name"].tolist() == ["a", "bb", "c"]


@pytest.mark.parametrize("file_format", ["fits", "ascii.ecsv"])
def test_skycoord_column_yields_coordinates(file_format):
    assert (
        read_points(make_astropy_file(file_format, AstropyTable({"c": SkyCoord(RA, DEC, unit="deg")})))
        == POINTS
    )


def test_radians_are_converted_and_vector_columns_expanded():
    table = AstropyTable({"ra": np.radians(RA), "dec": np.radians(DEC), "flux": np.ones((3, 2))})
    table["ra"].unit = table["dec"].unit = "rad"
    data = make_astropy_file("fits", table)
    np.testing.assert_allclose(read_points(data), POINTS)
    assert list(read_table(data).frame) == ["ra", "dec", "flux_1", "flux_2"]


def test_cds_sexagesimal_columns_are_combined():
    text = b"RAh,RAm,RAs,DE-,DEd,DEm,DEs\n12,30,36,-,0,30,0\n1,0,0,+,41,15,36\n"
    np.testing.assert_allclose(read_points(text), [[187.65, -0.5], [15, 41.26]])


@pytest.mark.parametrize("array", [np.array(POINTS, ">f4"), np.rec.fromarrays([DEC, RA], names="dec,ra")])
def test_plain_and_structured_npy_yield_points(array):
    assert read_points(make_npy(array)) == POINTS


def test_npy_with_one_row_per_axis_is_transposed():
    array = np.random.default_rng(0).normal(size=(3, 20))
    assert read_points(make_npy(array)) == array.T.tolist()


def test_xlsx_sheet_and_header_are_detected():
    rows = [[datetime(2020, 1, i), *point, "007"] for i, point in enumerate(POINTS, 1)]
    sheet = [["My survey"], [], ["time", "RA", "Dec", "code"], [None, "deg", "deg"], *rows, ["Total", 243.75]]
    data = make_xlsx([["Notes"], ["version", 2]], sheet)
    assert read_points(data) == POINTS
    assert read_table(data).frame["code"].tolist() == ["007"] * 3


def test_geojson_points_become_rows():
    geometries = [{"type": "Point", "coordinates": [*point, 5]} for point in POINTS] + [None]
    features = [
        {"type": "Feature", "geometry": geometry, "properties": {"mag": 2, "latitude": 0}}
        for geometry in geometries
    ]
    table = read_table(json.dumps({"type": "FeatureCollection", "features": features}).encode())
    selection = guess_selection(table)
    catalogue = select(table, selection)
    assert (selection.geometry, catalogue.points.tolist(), catalogue.n_skipped) == ("earth", POINTS, 1)
    assert table.frame["depth"][0] == 5


def test_projected_geojson_is_euclidean():
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32610"}}
    document = {"type": "MultiPoint", "crs": crs, "coordinates": [[5e5, 4e6], [6e5, 4.1e6]]}
    assert guess_selection(read_table(json.dumps(document).encode())).geometry == "euclidean"


LINKED_VOTABLE = (
    b'<VOTABLE><RESOURCE><TABLE><FIELD name="ra" datatype="double"/>'
    b'<DATA><BINARY><STREAM href="rows.bin"/></BINARY></DATA></TABLE></RESOURCE></VOTABLE>'
)
INVALID_FILES = {
    "FITS image": write_to_bytes(fits.PrimaryHDU(np.zeros((4, 4))).writeto),
    "never opened": pickle.dumps(POINTS),
    "pickled": make_npy(np.array([{}, {}])),
    "shape": make_npy(np.zeros((2, 2, 2))),
    "links are not followed": LINKED_VOTABLE,
    "contains no points": b'{"type": "LineString", "coordinates": [[0, 0], [1, 1]]}',
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_invalid_file_error_states_cause(message):
    with pytest.raises(ReadError, match=message):
        read_table(INVALID_FILES[message])


@pytest.mark.parametrize("file_format", ["fits", "votable", "parquet", "records", "npy", "xlsx"])
def test_truncated_file_raises(file_format):
    data = (FILES | {"npy": make_npy(np.ones((99, 2))), "xlsx": make_xlsx(POINTS)})[file_format]
    with pytest.raises(ReadError, match="truncated"):
        read_table(data[: 5770 if file_format == "fits" else len(data) * 2 // 3])


@pytest.mark.parametrize("file_format", [*FILES, "csv", "npy"])
def test_row_limit_is_enforced(file_format, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(TooLarge, match="2 rows"):
        read_table((FILES | {"csv": FRAME.to_csv().encode(), "npy": make_npy(np.array(POINTS))})[file_format])


def test_byte_limit_applies_after_decompression(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_MARKUP_BYTES", 100_000)
    repeated_text = pd.DataFrame({"x": 1.5, "y": 2.5, "text": ["a" * 5000] * 50})
    nested_text = repeated_text.assign(text=[["a" * 5000]] * 50)
    sheet = make_xlsx(repeated_text.to_numpy().tolist())
    for data in (
        gzip.compress(b"1,2\n" * 30_000),
        write_to_bytes(repeated_text.to_parquet),
        write_to_bytes(nested_text.to_parquet),
        sheet,
    ):
        assert len(data) < 20_000
        with pytest.raises(TooLarge, match="100,000 bytes"):
            read_table(data)


def test_declared_sizes_are_rejected_before_allocation():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 2)}
    array = write_to_bytes(lambda buffer: np.lib.format.write_array_header_1_0(buffer, header))
    for data in (
        write_to_bytes(workbook.save),
        array,
        FILES["votable"].replace(b"<TABLE>", b'<TABLE nrows="99999999999">'),
    ):
        with pytest.raises(TooLarge):
            read_table(data)


def test_reading_text_imports_no_slow_library():
    script = (
        "import sys; from ridgeci_core.reading import read_table; read_table(b'x,y\\n1,2\\n');"
        "assert not {'astropy', 'pyogrio', 'python_calamine', 'pyarrow.parquet'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_non_numeric_columns_are_preserved():
    extra_columns = {
        "blob": [b"\xff\x01"] * 3,
        "list": [[1, 2]] * 3,
        "flag": [True, None, False],
        "none": None,
    }
    extra_columns |= {
        "span": pd.to_timedelta([1, 2, 3], "D"),
        "time": pd.date_range("2020", periods=3, tz="CET"),
    }
    table = read_table(write_to_bytes(pd.DataFrame({"p": RA, "q": DEC} | extra_columns).to_parquet))
    assert guess_selection(table).columns == ("p", "q")
    assert list(column_ranges(table)) == ["p", "q", "time"]
    assert table.frame["blob"][0] == b"\xff\x01"
