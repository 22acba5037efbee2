"""GIS, seismology, microscopy and astronomy formats, including their links and size limits."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyproj
import pytest
import shapely
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table as AstropyTable
from astropy.wcs import WCS
from pyarrow import parquet
from pyogrio import raw

from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import (
    ReadError,
    TooLarge,
    limits,
    read_lines,
    read_table,
    read_window,
    weights_or_counts,
)
from ridgeci_core.reading.formats.gis import SHAPEFILE_MAGIC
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

UTM = "EPSG:32611"
POINTS = list(shapely.points(LON_LAT))
LINE = shapely.LineString([(-117.8, 35.9), (-117.4, 35.5)])
POLYGON = shapely.box(-118, 35, -117, 36) - shapely.box(-117.3, 35.1, -117.1, 35.3)


def reproject_shapes(shapes, crs):
    to_crs = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    return shapely.transform(shapes, to_crs, interleaved=False)


def write_layer(filename, shapes, crs, **options):
    """Return the contents, by name, of the files that GDAL writes for `shapes`."""
    with tempfile.TemporaryDirectory() as directory:
        fields = options.pop("fields", {"mag": np.full(len(shapes), 2.5)})
        geometry_type = shapes[0].geom_type + " Z" * shapes[0].has_z
        options |= {"geometry_type": geometry_type, "crs": crs}
        raw.write(Path(directory, filename), shapely.to_wkb(shapes), [*fields.values()], [*fields], **options)
        return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def make_shapefile_set(shapes, crs, **options):
    return write_layer("layer.shp", shapes, crs, **options)


def make_geopackage(shapes, crs, extra_sql=""):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(write_layer("layer.gpkg", shapes, crs, layer="it's")["layer.gpkg"])
        database.executescript(extra_sql)
        return database.serialize()


def make_geoparquet(shapes, crs):
    column = {"encoding": "WKB", "crs": pyproj.CRS(crs).to_json_dict()}
    geo_metadata = json.dumps({"primary_column": "geom", "columns": {"geom": column}})
    table = pa.table(
        {"geom": shapely.to_wkb(shapes), "mag": [2.5] * len(shapes)}, metadata={"geo": geo_metadata}
    )
    return write_to_bytes(lambda buffer: parquet.write_table(table, buffer))


def make_geojson(shapes, crs):
    features = [{"geometry": shape.__geo_interface__, "properties": {"mag": 2.5}} for shape in shapes]
    return json.dumps({"crs": {"properties": {"name": crs}}, "features": features}).encode()


def make_kml(shapes, _=None):
    def format_coordinates(shape):
        return f"<coordinates>{' '.join(f'{x},{y},0' for x, y in shape.coords)}</coordinates>"

    def format_geometry(shape):
        if shape.geom_type != "Polygon":
            return f"<{shape.geom_type}>{format_coordinates(shape)}</{shape.geom_type}>"
        rings = [("outer", shape.exterior), *(("inner", ring) for ring in shape.interiors)]
        boundaries = (
            f"<{side}BoundaryIs><LinearRing>{format_coordinates(ring)}</LinearRing></{side}BoundaryIs>"
            for side, ring in rings
        )
        return f"<Polygon>{''.join(boundaries)}</Polygon>"

    data = '<ExtendedData><Data name="mag"><value>2.5</value></Data></ExtendedData>'
    placemarks = "".join(f"<Placemark>{data}{format_geometry(shape)}</Placemark>" for shape in shapes)
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder>{placemarks}</Folder></Document></kml>'.encode()


WRITERS = {
    "shapefile": lambda shapes, crs: make_zip(make_shapefile_set(shapes, crs)),
    "GeoPackage": make_geopackage,
    "GeoParquet": make_geoparquet,
    "GeoJSON": make_geojson,
    "WKT": lambda shapes, crs: make_csv({"geom": [f"SRID={crs[5:]};{s.wkt}" for s in shapes], "mag": 2.5}),
    "KML": make_kml,
    "KMZ": lambda shapes, crs: make_zip({"doc.kml": make_kml(shapes), "files/pin.png": b"\x89PNG"}),
}
CASES = [(name, crs) for name in WRITERS for crs in ("EPSG:4326", UTM) if crs != UTM or "KM" not in name]


@pytest.mark.parametrize(("file_format", "crs"), CASES)
def test_gis_format_yields_points_lines_and_windows(file_format, crs):
    def serialize(shapes):
        return WRITERS[file_format](reproject_shapes(shapes, crs), crs)

    dataset = Dataset.read(serialize(POINTS))
    assert (dataset.crs, dataset.selection.geometry) == (crs, "euclidean" if crs == UTM else "earth")
    np.testing.assert_allclose(dataset.rows.points, shapely.get_coordinates(reproject_shapes(POINTS, crs)))
    assert dataset.table.frame["mag"].tolist() == [2.5] * 40
    (line,) = read_lines(serialize([LINE]), crs="EPSG:4326")
    np.testing.assert_allclose(line[[0, -1]], LINE.coords)
    assert (read_window(serialize([POLYGON]), crs="EPSG:4326") ^ POLYGON).area < 0.002


def test_shapefile_upload_ignores_auxiliary_files():
    extras = {"layer.qix": b"SQT\1\1\0\0\0", "layer.shp.xml": b'<?xml version="1.0"?><metadata/>'}
    table = read_table(make_shapefile_set(reproject_shapes(POINTS, UTM), UTM) | extras)
    assert (list(table.frame), table.crs) == (["x", "y", "mag"], UTM)
    (line,) = read_lines(make_shapefile_set(reproject_shapes([LINE], UTM), UTM) | extras, crs="EPSG:4326")
    np.testing.assert_allclose(line[[0, -1]], LINE.coords)


def test_shapefile_path_loads_sidecar_files(tmp_path):
    for name, data in make_shapefile_set(reproject_shapes(POINTS, UTM), UTM).items():
        (tmp_path / name).write_bytes(data)
    table = read_table(tmp_path / "layer.shp")
    assert (list(table.frame), table.crs) == (["x", "y", "mag"], UTM)


def test_gpx_tracks_are_groups_and_lines():
    points = [
        f'<trkpt lat="{y}" lon="{x}"><ele>{z}</ele><time>2020-01-01T00:00:00Z</time></trkpt>'
        for x, y, z in zip(LON, LAT, DEPTH, strict=True)
    ]
    tracks = "".join(
        f"<trk><name>run</name><trkseg>{''.join(points[i : i + 4])}</trkseg></trk>" for i in range(0, 40, 4)
    )
    data = f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>{tracks}</gpx>'.encode()
    catalogue = read_catalogue(data, ["longitude", "latitude", "elevation"])
    np.testing.assert_allclose(catalogue.points, np.c_[LON_LAT, -DEPTH / 1000])
    assert catalogue.groups.tolist() == (np.arange(40) // 4).tolist()
    assert np.concatenate(read_lines(data)).tolist() == LON_LAT.tolist()
    assert read_catalogue(data, table="waypoints").points.tolist() == [[2, 1]]


def test_quakeml_uses_preferred_origin():
    def format_origin(name, *values):
        tags = zip(("longitude", "latitude", "depth"), values, strict=True)
        return (
            f'<origin publicID="{name}">{"".join(f"<{t}><value>{v}</value></{t}>" for t, v in tags)}</origin>'
        )

    events = "".join(
        "<event><preferredOriginID>b</preferredOriginID>"
        f"{format_origin('a', 1, 2, 3)}{format_origin('b', x, y, z * 1000)}</event>"
        for x, y, z in zip(LON, LAT, DEPTH, strict=True)
    )
    namespaces = 'xmlns:q="http://quakeml.org/xmlns/quakeml/1.2" xmlns="http://quakeml.org/xmlns/bed/1.2"'
    data = f"<q:quakeml {namespaces}><eventParameters>{events}<event/></eventParameters></q:quakeml>"
    catalogue = read_catalogue(data, ["longitude", "latitude", "depth"])
    np.testing.assert_allclose(catalogue.points, np.c_[LON_LAT, DEPTH])
    assert catalogue.n_skipped == 1


NDK = """\
PDE  2011/02/03 04:05:60.0 -12.34 -171.25 101.5 5.0 0.0 MADE-UP ISLANDS
C201102030405A   B:  4    4  40 S: 20   30  50 M:  0    0   0 CMT: 1 TRIHD:  0.6
CENTROID:     -1.5 0.9 -12.41 0.06 -171.38 0.09 112.8 12.5 FREE S-20110303000000
24  0.800 0.200 -0.100 0.200 -0.700 0.200  1.000 0.100 -0.400 0.100  0.100 0.200
V10   1.500 56  12  -0.500 23 140  -1.000 24 241   1.259   9 29  142 133 72   66
"""


def test_ndk_uses_centroid():
    table = read_table((NDK * 2 + NDK[:100]).encode())
    row = table.frame.iloc[1]
    assert read_catalogue(NDK, ["longitude", "latitude", "depth"]).points.tolist() == [
        [-171.38, -12.41, 112.8]
    ]
    assert (row["time"], row["mag"], row["dip"]) == (pd.Timestamp("2011-02-03 04:05:58.5"), 5.33, 29)
    assert (len(table.frame), table.set_aside[0].first) == (2, "line 11")


def make_hdf5(populate):
    def write(buffer):
        with h5py.File(buffer, "w") as file:
            populate(file)

    return write_to_bytes(write)


CARTESIAN_POINTS = LON_LAT * 100
HDF5_LAYOUTS = {
    "records": {
        "info": np.ones((90, 9)),
        "locs": np.rec.fromarrays([DEPTH, *CARTESIAN_POINTS.T], names="photons,x,y"),
    },
    "columns": {
        "cat/x": CARTESIAN_POINTS[:, 0],
        "cat/y": CARTESIAN_POINTS[:, 1],
        "cat/name": ["é"] * 40,
        "cat/edges": [1.0, 2],
    },
    "snapshot": {
        "PartType1/Coordinates": CARTESIAN_POINTS,
        "PartType1/Velocities": -CARTESIAN_POINTS,
        "PartType1/ParticleIDs": DEPTH,
    },
    "by axis": {"points": CARTESIAN_POINTS.T},
    "pandas": {
        "df/axis1": np.arange(40),
        "df/block0_items": np.array([b"y", b"x"]),
        "df/block0_values": CARTESIAN_POINTS[:, ::-1],
    },
}


@pytest.mark.parametrize("file_format", HDF5_LAYOUTS)
def test_hdf5_layout_yields_points(file_format):
    assert (
        read_catalogue(make_hdf5(lambda file: file.update(HDF5_LAYOUTS[file_format]))).points.tolist()
        == CARTESIAN_POINTS.tolist()
    )


def test_hdf5_applies_units_and_fill_value():
    def populate(file):
        file.update({"lon": LON, "lat": LAT, "depth": np.r_[-5, DEPTH[1:] * 1000]})
        file["depth"].attrs.update({"units": "m", "_FillValue": -5})

    np.testing.assert_allclose(
        read_catalogue(make_hdf5(populate), ["lon", "lat", "depth"]).points[:, 2], DEPTH[1:]
    )


def test_npz_arrays_become_columns():
    data = write_to_bytes(
        lambda buffer: np.savez(buffer, y=CARTESIAN_POINTS[:, 1], x=CARTESIAN_POINTS[:, 0], version=3)
    )
    assert read_catalogue(data).points.tolist() == CARTESIAN_POINTS.tolist()


def test_external_references_are_rejected(tmp_path):
    (linked_path := tmp_path / "other.h5").write_bytes(
        make_hdf5(lambda file: file.update({"points": CARTESIAN_POINTS}))
    )
    (raw_path := tmp_path / "raw").write_bytes(CARTESIAN_POINTS.tobytes())
    layout = h5py.VirtualLayout(CARTESIAN_POINTS.shape, float)
    layout[:] = h5py.VirtualSource(str(linked_path), "points", CARTESIAN_POINTS.shape)
    for data in (
        make_hdf5(lambda file: file.update({"points": h5py.ExternalLink(str(linked_path), "points")})),
        make_hdf5(
            lambda file: file.create_dataset("points", CARTESIAN_POINTS.shape, float, external=str(raw_path))
        ),
        make_hdf5(lambda file: file.create_virtual_dataset("points", layout)),
        b'<!DOCTYPE kml [<!ENTITY e SYSTEM "%s">]><kml>&e;</kml>' % bytes(raw_path),
        b'<!DOCTYPE VOTABLE [<!ENTITY e SYSTEM "%s">]><VOTABLE>&e;</VOTABLE>' % bytes(raw_path),
        b"<kml><NetworkLink><Link><href>%s</href></Link></NetworkLink></kml>" % bytes(raw_path),
        make_geojson(POINTS, f"+init={raw_path}:1"),
    ):
        with pytest.raises(ReadError, match="followed"):
            read_table(data)


def test_geopackage_view_is_not_executed():
    view = """CREATE VIEW endless AS
        WITH RECURSIVE n(x) AS (SELECT 1 UNION SELECT x + 1 FROM n) SELECT x FROM n;
        INSERT INTO gpkg_contents (table_name, data_type) VALUES ('endless', 'attributes');"""
    assert read_table(make_geopackage(POINTS, "EPSG:4326", view)).parts == ()


def test_geopackage_ignores_virtual_table_and_generated_column(tmp_path):
    (tmp_path / "other.csv").write_text("x,y\n1,2\n")
    sql = f"""ALTER TABLE "it's" ADD COLUMN computed TEXT AS (hex(fid));
        INSERT INTO gpkg_contents (table_name, data_type) VALUES ('linked', 'attributes');
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'linked', 'linked', 0,
            'CREATE VIRTUAL TABLE linked USING VirtualOGR(''{tmp_path}/other.csv'')');"""
    table = read_table(make_geopackage(POINTS, "EPSG:4326", sql))
    assert (list(table.frame), table.parts) == (["longitude", "latitude", "fid", "mag"], ())


@pytest.mark.parametrize("prefix", [b"", b"SQLite format 3\0", SHAPEFILE_MAGIC])
def test_virtual_data_source_is_not_opened(tmp_path, prefix):
    (tmp_path / "other.csv").write_text("x,y\n1,2\n")
    source = f"<SrcDataSource>{tmp_path}/other.csv</SrcDataSource>"
    vrt = f'<OGRVRTDataSource><OGRVRTLayer name="other">{source}</OGRVRTLayer></OGRVRTDataSource>'
    for name in ("a.shp", "a.gpkg", "a.vrt"):
        with pytest.raises(ReadError):
            read_table({name: prefix + bytes(92 if prefix else 0) + vrt.encode()})


@pytest.mark.parametrize(
    ("code_page", "encoding", "text"),
    [
        ("65001", "UTF-8", "Köln"),
        ("\ufeffutf8\r\n", "UTF-8", "東京"),
        ("", "UTF-8", "Köln"),
        ("System", "UTF-8", "Köln"),
        ("ANSI 1251", "CP1251", "Омск"),
        ("OEM 866", "CP866", "Омск"),
        ("932", "CP932", "東京"),
        ("88592", "ISO-8859-2", "Łódź"),
        ("28592", "ISO-8859-2", "Łódź"),
        ("ISO 8859-15", "ISO-8859-15", "œuf"),
    ],
)
def test_shapefile_code_page_decodes_names_and_values(code_page, encoding, text):
    fields = {text: np.array([text, None] * 20, object)}
    files = make_shapefile_set(POINTS, "EPSG:4326", fields=fields, encoding=encoding)
    frame = read_table(files | {"layer.cpg": code_page.encode()}).frame
    assert frame[text].dropna().tolist() == [text] * 20


def test_shapefile_needs_no_sidecar_but_rejects_truncated_files():
    files = make_shapefile_set(list(shapely.points(LON, LAT, DEPTH)), "EPSG:4326")
    np.testing.assert_allclose(read_table(files["layer.shp"]).frame, np.c_[LON_LAT, DEPTH])
    for name in ("layer.shp", "layer.dbf"):
        with pytest.raises(ReadError, match="truncated"):
            read_table(files | {name: files[name][:-100]})


@pytest.mark.parametrize(
    ("declared", "crs"), [(UTM, UTM), ("srid:32611", UTM), ("projjson:key", UTM), ("OGC:CRS84", "EPSG:4326")]
)
def test_native_parquet_geometry_keeps_crs(declared, crs):
    class WkbType(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return json.dumps({"crs": declared}).encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, storage_type, _):
            return cls(storage_type, "geoarrow.wkb")

    wkb = pa.array(shapely.to_wkb(reproject_shapes(POINTS, crs)))
    table = pa.table(
        {"shape": WkbType(pa.binary(), "geoarrow.wkb").wrap_array(wkb)},
        metadata={"key": pyproj.CRS(UTM).to_json()},
    )
    dataset = Dataset.read(write_to_bytes(lambda buffer: parquet.write_table(table, buffer)))
    assert (dataset.crs, len(dataset.rows.points)) == (crs, 40)


def test_size_limits_apply_to_hdf5_and_gis_formats(monkeypatch):
    with pytest.raises(TooLarge):
        read_table(make_hdf5(lambda file: file.create_dataset("points", (10**10, 3), float, chunks=(10, 3))))
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    for write in WRITERS.values():
        with pytest.raises(TooLarge):
            read_table(write(POINTS, "EPSG:4326"))


def make_fits_image(pixels, frame=("GLON-CAR", "GLAT-CAR"), **cards):
    wcs = WCS(naxis=2)
    wcs.wcs.ctype = frame
    wcs.wcs.crval = [30, 0]
    wcs.wcs.cdelt = [-0.5, 0.5]
    wcs.wcs.crpix = [1, 1]
    header = wcs.to_header()
    header.update(cards)
    return write_to_bytes(fits.PrimaryHDU(np.array(pixels), header).writeto)


def test_count_image_yields_binned_points():
    dataset = Dataset.read(make_fits_image([[0, 3, 0], [1, 0, 7]], BUNIT="counts"))
    np.testing.assert_allclose(dataset.rows.points, [[29.5, 0], [30, 0.5], [29, 0.5]], atol=1e-9)
    assert (dataset.rows.counts.tolist(), dataset.crs) == ([3, 1, 7], "galactic")


@pytest.mark.parametrize(
    ("pixels", "cards", "cause"),
    [
        ([[0.5, 1.0]], {}, "values such as 0.5"),
        ([[-2, 1]], {}, "values such as -2"),
        ([[1, 2]], {"BUNIT": "Jy/beam"}, "unit is 'Jy/beam'"),
        (np.ones((2, 2, 2)), {}, "not two-dimensional"),
    ],
)
def test_non_count_image_is_rejected(pixels, cards, cause):
    with pytest.raises(ReadError, match=cause):
        read_table(make_fits_image(pixels, **cards))


def test_integer_column_prompts_for_counts_or_weights():
    table = read_table(make_csv({"n": np.arange(40) % 5, "mass": DEPTH}))
    assert [option.value for option in weights_or_counts(table, "n").options] == ["counts", "weights"]
    assert weights_or_counts(table, "mass") is None


def test_null_in_scaled_fits_column_is_masked():
    hdu = fits.BinTableHDU.from_columns(
        [fits.Column(name, "J", null=-7, array=[150, -7, 250]) for name in ("RA", "DEC")]
    )
    hdu.header.update({"TSCAL1": 0.1, "TSCAL2": 0.1})
    assert read_catalogue(write_to_bytes(hdu.writeto)).points.tolist() == [[15, 15], [25, 25]]


def test_ucds_determine_coordinates_and_frame():
    table = AstropyTable({"flux": DEPTH, "lon": np.radians(LON + 300), "lat": np.radians(LAT)})
    for name in ("lon", "lat"):
        table[name].unit = "rad"
        table[name].meta["ucd"] = f"pos.galactic.{name}"
    dataset = Dataset.read(write_to_bytes(lambda buffer: table.write(buffer, format="votable")))
    np.testing.assert_allclose(dataset.rows.points, np.c_[LON + 300, LAT])
    assert dataset.crs == "galactic"


def test_ecliptic_skycoord_has_ecliptic_frame():
    table = AstropyTable({"c": SkyCoord(LON + 300, LAT, unit="deg", frame="barycentricmeanecliptic")})
    assert Dataset.read(write_to_bytes(lambda buffer: table.write(buffer, format="fits"))).crs == "ecliptic"


def test_random_points_are_transformed_to_data_frame():
    dataset = Dataset.read(make_csv({"glon": LON + 300, "glat": LAT}))
    sky = SkyCoord(LON + 300, LAT, unit="deg", frame="galactic").icrs
    np.testing.assert_allclose(
        dataset.with_window(make_csv({"ra": sky.ra.deg, "dec": sky.dec.deg})).window, dataset.rows.points
    )


def test_ecsv_null_is_missing_value():
    datatypes = "".join(f"# - {{name: {name}, datatype: float64}}\n" for name in ("ra", "dec", "parallax"))
    text = (
        f"# %ECSV 1.0\n# ---\n# delimiter: ','\n# datatype:\n{datatypes}ra,dec,parallax\n1,2,null\n3,4,0.5\n"
    )
    assert read_catalogue(text).points.tolist() == [[1, 2], [3, 4]]


def test_xlsx_durations_are_parsed_as_angles():
    from datetime import timedelta

    import openpyxl

    workbook = openpyxl.Workbook()
    for row in [
        ["RA", "Dec"],
        *([150.5, timedelta(hours=degrees)] for degrees in (3.25, 28.5, -0.75, 71.125)),
    ]:
        workbook.active.append(row)
    np.testing.assert_allclose(
        read_catalogue(write_to_bytes(workbook.save)).points[:, 1], [3.25, 28.5, -0.75, 71.125]
    )
