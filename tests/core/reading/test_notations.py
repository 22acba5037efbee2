"""Other spellings of angles, times, headers and nested tables."""

import gzip
import io
import json
import os
import tarfile
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits

from ridgeci_core.reading import Question, ReadError, TooLarge, guess_selection, limits, read_table
from tests.core.reading.helpers import (
    DEPTH,
    LAT,
    LON,
    LON_LAT,
    make_csv,
    make_zip,
    read_catalogue,
    write_to_bytes,
)

RECORDS = [{"lat": lat, "lon": lon} for lon, lat in LON_LAT.tolist()]
FRAME = pd.DataFrame(RECORDS).assign(depth=DEPTH)


def pack_minutes(degrees):
    return (np.trunc(degrees) * 100 + np.fmod(degrees, 1) * 60).round(4)


@pytest.mark.parametrize(
    ("template", "scale"),
    [
        ("{}E7", 1e7),
        ("{}_e6", 1e6),
        ("{}e7", 1e7),
        ("e5_{}", 1e5),
        ("start_{}_1e7", 1e7),
        ("{} (degE7)", 1e7),
        ("{} [1e-7 deg]", 1e7),
        ("{}_x1000000", 1e6),
        ("{}_microdegrees", 1e6),
        ("{} (semicircles)", 2**31 / 180),
        ("{}5", 1),
    ],
)
@pytest.mark.parametrize("names", [("longitude", "latitude"), ("lng", "lat")])
def test_scale_in_column_name_is_applied(template, scale, names):
    data = make_csv(dict(zip(map(template.format, names), (LON_LAT * scale).round(4).T, strict=True)))
    np.testing.assert_allclose(read_catalogue(data).points, LON_LAT)


def test_scaled_degrees_with_hemisphere_columns_are_converted_once():
    data = make_csv({"latE6": LAT * 1e6, "ns": "S", "lonE6": -LON * 1e6, "ew": "W"})
    np.testing.assert_allclose(read_catalogue(data).points, np.c_[LON, -LAT])


@pytest.mark.parametrize(
    ("unit", "encode"), [("1e-7 deg", lambda x: (x * 1e7).round()), ("ddmm", pack_minutes)]
)
def test_undeclared_encoding_is_asked_for_both_angles(unit, encode):
    expected = np.c_[LON + 117.6, LAT]  # packed longitudes near Greenwich are in the range of degrees
    data = make_csv({"lon": encode(expected[:, 0]), "lat": encode(LAT)})
    units = {}
    for name in ("lon", "lat"):
        with pytest.raises(Question) as raised:
            read_catalogue(data, units=units)
        assert raised.value.column == name and unit in [option.value for option in raised.value.options]
        units[name] = unit
    np.testing.assert_allclose(read_catalogue(data, units=units).points, expected, atol=1e-6)


def test_nmea_minutes_with_hemisphere_columns_are_unpacked():
    data = make_csv({"lat": pack_minutes(LAT), "a": "S", "lon": pack_minutes(-LON), "b": "W"})
    np.testing.assert_allclose(read_catalogue(data).points, np.c_[LON, -LAT], atol=1e-6)


@pytest.mark.parametrize(
    "template",
    [
        "{d}{h}{m:05.2f}",
        "{d}{h}{m:02}",
        "{d} {h} {m}",
        "{d}°{h} {m}'",
        "{d}{h}{m}'00″",
        "{d}{lower}{m:05.2f}",
        "{h} {d}º {m}.0’",
        "{d}˚{m}′00″{lower}",
        "{d} deg {m}' 0.00'' {h}",
        "{d}-{m}-00{h}",
        "{d}*{m} {word}",
        "{d}d{m}m00s{h}",
    ],
)
@pytest.mark.parametrize(("words", "sign"), [(("East", "North"), 1), (("West", "South"), -1)])
def test_hemisphere_is_read_in_any_position(template, words, sign):
    minutes = np.arange(0, 60, 7)
    columns = {
        name: [template.format(d=degrees, m=m, h=word[0], lower=word[0].lower(), word=word) for m in minutes]
        for name, degrees, word in zip(("lon", "lat"), (9, 54), words, strict=True)
    }
    np.testing.assert_allclose(
        read_catalogue(make_csv(columns)).points, sign * (minutes[:, None] / 60 + [9, 54])
    )


def test_zero_padded_minute_columns_are_added():
    data = "lat_deg,lat_min,lon_deg,lon_min\n54,06,9,30\n55,30,10,03\n"
    np.testing.assert_allclose(read_catalogue(data).points, [[9.5, 54.1], [10.05, 55.5]])


@pytest.mark.parametrize("placeholder", [0, -999, np.r_[1.5, 2.5, np.zeros(38)]])
def test_placeholder_degrees_yield_to_populated_pair(placeholder):
    table = read_table(make_csv({"Lat": placeholder, "Lon": placeholder, "X": LON * 1e4, "Y": LAT * 1e4}))
    assert guess_selection(table).columns == ("X", "Y")
    assert guess_selection(table, geometry="earth").columns == ("Lon", "Lat")


@pytest.mark.parametrize(
    ("comment", "is_header"),
    [
        ("# Quality code (0 = good)", False),
        ("# lon and lat in degrees", False),
        ("% Relocated events near Parkfield California", False),
        ("# written by reloc version 2", False),
        ("# source: USGS 2020 final release", False),
        ("# id mass radius age flag", True),
        ("# t bx by bz flag", True),
        ("# No. Time Mag Err Flag", True),
    ],
)
def test_prose_comment_is_not_a_header(comment, is_header):
    table = read_table(f"{comment}\n1 2.5 3.5 4.5 0\n2 2.6 3.1 4.2 1\n".encode())
    assert list(table.frame) == (comment.split()[1:] if is_header else [f"column {i}" for i in range(1, 6)])
    assert len(table.frame) == 2


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"locations": RECORDS}),
        json.dumps({"features": RECORDS}),
        json.dumps({"stations": RECORDS[:2], "result": {"count": 40, "items": RECORDS}}),
        json.dumps([{"id": i, "position": record} for i, record in enumerate(RECORDS)]),
        json.dumps({"trips": [{"points": RECORDS[:25]}, {"points": RECORDS[25:]}]}),
        json.dumps([RECORDS[:25], RECORDS[25:]]),
        json.dumps({"data": FRAME.to_dict("list") | {"tags": ["a"]}}),
        json.dumps(
            {
                "data": {
                    "features": [
                        {"geometry": {"type": "Point", "coordinates": xy}} for xy in LON_LAT.tolist()
                    ]
                }
            }
        ),
        *(FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table")),
        FRAME.to_json(orient="records", lines=True),
    ],
    ids=range(13),
)
def test_json_rows_are_found_in_any_nesting(text):
    np.testing.assert_allclose(read_catalogue(text).points, LON_LAT)


def test_json_arrays_are_unnamed_columns_and_scalars_are_no_table():
    np.testing.assert_allclose(read_table(json.dumps({"points": LON_LAT.tolist()}).encode()).frame, LON_LAT)
    with pytest.raises(ReadError, match="no rows"):
        read_table(b'{"status": "error"}')


@pytest.mark.parametrize("key", ["X_tsne", "spatial", "X_draw_graph_fa"])
def test_anndata_embedding_is_preferred_to_principal_components(key):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file["X"] = file["obsm/X_pca"] = np.arange(400.0).reshape(40, 10)
        file[f"obsm/{key}"] = LON_LAT
        file["obs/x"] = file["obs/y"] = DEPTH
        file["obs/type/codes"] = np.arange(40) % 3 - 1
        file["obs/type/categories"] = ["B", "T"]
    np.testing.assert_allclose(read_catalogue(buffer.getvalue()).points, LON_LAT)
    assert read_table(buffer.getvalue()).frame["type"][:3].fillna("").tolist() == ["", "B", "T"]
    assert guess_selection(read_table(buffer.getvalue(), table="X_pca")).columns == ("X_pca_1", "X_pca_2")


@pytest.mark.parametrize(
    ("cards", "frame", "equinox"),
    [
        ({"RADESYS": "FK4"}, "fk4", "B1950"),
        ({"EPOCH": 1900.0}, "fk4", "B1900"),
        ({"EQUINOX": "B1950"}, "fk4", "B1950"),
        ({"RADECSYS": "FK5", "EQUINOX": 1975.0}, "fk5", "J1975"),
        ({"RADESYS": "FK4-NO-E", "EQUINOX": 1950.0}, "fk4noeterms", "B1950"),
    ],
)
def test_fits_image_is_converted_to_icrs(cards, frame, equinox):
    axes = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 80, "CRVAL2": -30, "CRPIX1": 1, "CRPIX2": 1}
    table = read_table(write_to_bytes(fits.PrimaryHDU(np.ones((2, 2)), fits.Header(axes | cards)).writeto))
    expected = SkyCoord(80, -30, unit="deg", frame=frame, equinox=equinox).icrs
    np.testing.assert_allclose(table.frame.loc[0, ["ra", "dec"]], [expected.ra.deg, expected.dec.deg])


def test_ecliptic_fits_image_is_precessed():
    axes = {
        "CTYPE1": "ELON-TAN",
        "CTYPE2": "ELAT-TAN",
        "CRVAL1": 80,
        "CRPIX1": 1,
        "CRPIX2": 1,
        "EQUINOX": 1950,
    }
    table = read_table(write_to_bytes(fits.PrimaryHDU(np.ones((2, 2)), fits.Header(axes)).writeto))
    assert table.frame["elon"][0] == pytest.approx(80 + 50 * 50.29 / 3600, abs=1e-3)


def test_growclust_with_zero_padded_times_is_recognized():
    rows = [
        f"2019 07 0{i} 03 09 05.250 {i} 35.{i} -117.{i} 8.1 2.0{' 1' * 11} 35.1 -117.1 8.0\n" for i in (4, 5)
    ]
    frame = read_table("".join(rows).encode()).frame
    assert (frame["latitude"][0], frame["time"][0]) == (35.4, pd.Timestamp("2019-07-04 03:09:05.25"))


@pytest.mark.parametrize(
    ("years", "expected"),
    [(("2013.000", "2012.999", "2013.500"), [2012, 2013, 2013]), (("2013.000",) * 3, [2013] * 3)],
)
def test_rounded_decimal_year_follows_month(years, expected):
    dates = ("12 31", "1 1", "7 2")
    text = "".join(f"10.5 45.5 {year} {date} 2.5 8.0 23 5\n" for year, date in zip(years, dates, strict=True))
    assert read_table(text.encode()).frame["time"].dt.year.tolist() == expected


@pytest.mark.parametrize("row_tag", ["<row>", '<row r="{}">'])
def test_cells_without_references_count_toward_sheet_limit(monkeypatch, row_tag):
    rows = [row_tag.format(i) + "<c><v>1.5</v></c>" * (50 if i == 1 else 2) + "</row>" for i in range(1, 41)]
    with zipfile.ZipFile(io.BytesIO(write_to_bytes(openpyxl.Workbook().save))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>"
    data = make_zip(members | {"xl/worksheets/sheet1.xml": sheet})
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 2000)
    assert len(read_table(data).frame) == 40
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 1999)
    with pytest.raises(TooLarge, match="cells in a sheet"):
        read_table(data)


def make_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def test_tar_inside_zip_is_expanded_to_limited_depth():
    tar = make_tar({"a.csv": make_csv(FRAME[:25]), "b.csv": make_csv(FRAME[25:])})
    for data in (tar, gzip.compress(tar)):
        np.testing.assert_allclose(read_catalogue(make_zip({"inner": data})).points, LON_LAT)
    with pytest.raises(TooLarge, match="nested archives"):
        read_table(make_zip({"inner": make_tar({"a": make_tar({"b": tar})})}))


def test_latin1_file_names_become_valid_text(tmp_path):
    name = os.fsdecode(b"s\xe9isme.csv")
    files = dict.fromkeys([name, "z.csv"], make_csv(FRAME))
    for file_name, data in files.items():
        (tmp_path / file_name).write_bytes(data)
    assert read_table(tmp_path / name).name == read_table(files[name], name).name == "séisme.csv"
    for source in (tmp_path, files, make_tar(files), [tmp_path / file_name for file_name in files]):
        assert read_table(source).frame["file"][0] == "séisme.csv"
