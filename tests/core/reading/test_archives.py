"""Concatenation of several files, and table selection within one file."""

import gzip
import io
import tarfile

import numpy as np
import openpyxl
import pytest
from astropy.io import fits
from astropy.table import Table as AstropyTable

from ridgeci_core.reading import (
    Question,
    ReadError,
    TooLarge,
    group_columns,
    guess_selection,
    limits,
    read_table,
)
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


def make_trip_files(file_count, **options):
    chunks = np.array_split(LON_LAT, file_count)
    return {
        f"trips/trip_{i}.csv": make_csv({"lon": chunk[:, 0], "lat": chunk[:, 1]}, **options)
        for i, chunk in enumerate(chunks)
    }


def make_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        link = tarfile.TarInfo("trips/link.csv")
        link.type = tarfile.SYMTYPE
        link.linkname = "trip_0.csv"
        archive.addfile(link)
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [make_zip, make_tar])
@pytest.mark.parametrize("file_count", [10, 20])
def test_archive_has_one_group_per_file(pack, file_count):
    non_data_files = {"LICENSE.txt": b"Version 1.0, 2004", "__MACOSX/._a": b"\0", "trips/.DS_Store": b"\0\1"}
    catalogue = read_catalogue(pack(dict(sorted(make_trip_files(file_count).items())) | non_data_files))
    assert catalogue.points.tolist() == LON_LAT.tolist()
    assert catalogue.groups.tolist() == np.repeat(np.arange(file_count), 40 // file_count).tolist()


def test_headerless_tracks_are_concatenated():
    files = {
        f"{i}.txt": b"446097.6 463656%d.4 1301806255.0\n446077.1 4636565.1 1301806259.0\n" % i
        for i in range(20)
    }
    assert read_catalogue(make_zip(files)).points.shape == (40, 2)


@pytest.mark.parametrize("file_count", [4, 20])
def test_files_may_differ_in_spelling_order_and_extra_columns(file_count):
    files = make_trip_files(file_count)
    size = 40 // file_count
    second_file_rows = slice(size, 2 * size)
    files["trips/trip_1.csv"] = gzip.compress(
        make_csv({"Latitude": LAT[second_file_rows], "mag": 2.5, "LON": LON[second_file_rows]}, sep=";")
    )
    assert read_catalogue(make_zip(files)).points.tolist() == LON_LAT.tolist()


def test_directory_and_path_list_are_concatenated(tmp_path):
    (tmp_path / "trips").mkdir()
    for name, data in make_trip_files(4).items():
        (tmp_path / name).write_bytes(data)
    for source in (tmp_path, sorted(tmp_path.glob("*/*"))):
        catalogue = read_catalogue(source)
        assert catalogue.points.tolist() == LON_LAT.tolist() and catalogue.groups is None
        assert "4 files are read as one table" in catalogue.notes[0]


def test_corrupt_member_raises_and_empty_member_is_reported():
    with pytest.raises(ReadError, match=r"bad\.csv: inconsistent field count"):
        read_table(make_zip(make_trip_files(20) | {"bad.csv": b"lon,lat\n1,2\n3,4,5\n6,7\n"}))
    assert "'none.csv'" in read_table(make_zip(make_trip_files(20) | {"none.csv": b"lon,lat\n"})).notes[-1]


def test_incompatible_files_raise_table_question():
    data = make_zip(make_trip_files(2) | {"stars.csv": make_csv({"ra": DEPTH, "dec": LAT})})
    with pytest.raises(Question) as raised:
        read_table(data)
    assert raised.value.about == "table"
    assert [len(read_table(data, table=option.value).frame.columns) for option in raised.value.options] == [
        2,
        3,
    ]


def test_byte_limit_applies_to_total_size(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    for encode in (bytes, gzip.compress):
        with pytest.raises(TooLarge):
            read_table(make_zip({f"{i}.csv": encode(b"1,2\n" * 5000) for i in range(5)}))


def test_track_id_is_selected_as_groups():
    table = read_table(make_csv({"lon": LON, "lat": LAT, "TripID": np.arange(40) // 2, "id": np.arange(40)}))
    assert group_columns(table) == ["TripID"] and guess_selection(table).groups == "TripID"


def make_two_table_file(file_format):
    tables = {"first": {"ra": LON + 300, "dec": LAT}, "second": {"ra": LON[:9] + 200, "dec": LAT[:9]}}
    if file_format == "fits":
        hdus = [fits.BinTableHDU(AstropyTable(columns), name=name) for name, columns in tables.items()]
        return write_to_bytes(fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto)
    if file_format == "xlsx":
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, columns in tables.items():
            sheet = workbook.create_sheet(name)
            for row in [list(columns), *zip(*columns.values(), strict=True)]:
                sheet.append(row)
        return write_to_bytes(workbook.save)
    if file_format == "votable":
        from astropy.io.votable import from_table

        document, second_document = (
            from_table(AstropyTable(columns), name) for name, columns in tables.items()
        )
        document.resources.extend(second_document.resources)
        return write_to_bytes(document.to_xml)
    return b"#   VizieR Astronomical Server\n\n" + b"".join(
        b"#RESOURCE=yCat\n#Name: J/A/1\n#Table\tJ_A_1:\n#Name: J/A/1/%s\n#Column\tra\t(F8.4)\n\n"
        % name.encode()
        + b"ra\tdec\ndeg\tdeg\n----\t----\n"
        + make_csv(columns, sep="\t", header=False)
        + b"\n"
        for name, columns in tables.items()
    )


@pytest.mark.parametrize("file_format", ["fits", "xlsx", "votable", "vizier"])
def test_table_is_selected_by_name_or_index(file_format):
    data = make_two_table_file(file_format)
    table = read_table(data)
    assert (len(table.frame), len(table.parts)) == (40, 2) and "second" in table.notes[-1].lower()
    assert [len(read_table(data, table=requested).frame) for requested in ("Second", 2, "1")] == [9, 9, 40]
    with pytest.raises(Question, match="no table 'third'") as raised:
        read_table(data, table="third")
    assert tuple(option.value for option in raised.value.options) == table.parts
