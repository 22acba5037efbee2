import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from pyogrio import raw

from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import Selection, Table, read_lines, read_table, read_window, reference_systems
from ridgeci_core.writing import WRITERS
from ridgeci_core.writing.shapes import to_gis_lines

export_geopackage = WRITERS["filaments.gpkg"]


def run_query(geopackage, sql):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(geopackage)
        return database.execute(sql).fetchall()


def make_planar_dataset(columns, crs=None):
    """Return a ring with a radius of 1 km, at coordinates that are typical of UTM."""
    points = EXAMPLES["flat-ring"].draw().points * 1000 + [450_000, 4_600_000]
    return Dataset(Table(pd.DataFrame(points, columns=columns)), Selection(columns, crs=crs))


@pytest.mark.parametrize(
    ("fixture_name", "srs_id", "layer_names"),
    [
        ("ring", -1, "filaments nodes paths gaps candidates clusters band possible searched"),
        ("polar_ring", 0, "filaments nodes paths gaps candidates clusters band possible searched"),
        ("deep_fault", 4326, "filaments nodes paths gaps candidates clusters"),
        ("sheet", -1, "walls candidates clusters"),
    ],
)
def test_contents_table_lists_layers_and_srs_id(fixture_name, srs_id, layer_names, request):
    geopackage = export_geopackage(*request.getfixturevalue(fixture_name))
    contents = run_query(geopackage, "SELECT table_name, srs_id FROM gpkg_contents ORDER BY rowid")
    assert contents == [(name, srs_id) for name in layer_names.split()]
    assert geopackage[68:72] == b"GPKG"
    assert run_query(geopackage, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("crs", ["EPSG:32616", "+proj=laea +lat_0=10 +lon_0=20 +ellps=GRS80"])
def test_projected_data_keep_their_crs(run_analysis, crs):
    dataset, result = run_analysis(make_planar_dataset(("x", "y"), crs), 200)
    geopackage = export_geopackage(dataset, result)
    [line] = read_lines(geopackage, "f.gpkg", table="filaments")
    assert np.array_equal(line, result.topology.filaments[0].points)
    stored_crs = read_table(geopackage, "f.gpkg", "nodes").crs
    expected = reference_systems.transform_points(line, crs, "EPSG:4326")
    assert reference_systems.transform_points(line, stored_crs, "EPSG:4326") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fixture_name", "crs"), [("ring", None), ("polar_ring", None), ("antimeridian_ring", "EPSG:4326")]
)
def test_filaments_and_crs_round_trip(fixture_name, crs, request):
    dataset, result = request.getfixturevalue(fixture_name)
    geopackage = export_geopackage(dataset, result)
    nodes = read_table(geopackage, table="nodes")
    assert nodes.crs == crs
    assert nodes.frame["kind"].tolist() == [node.kind for node in result.topology.nodes]
    lines = [
        line for item in result.topology.filaments for line in to_gis_lines(result.geometry, item.points)
    ]
    assert np.array_equal(np.concatenate(read_lines(geopackage, table="filaments")), np.concatenate(lines))


def test_attributes_match_csv_table(sheet):
    table = pd.read_csv(io.BytesIO(WRITERS["walls.csv"](*sheet)))
    rows = run_query(export_geopackage(*sheet), f"SELECT {', '.join(table)} FROM walls")
    assert rows
    assert np.allclose(np.array(rows, float), table.to_numpy(), rtol=1e-12, atol=0, equal_nan=True)


def test_depths_are_stored_as_heights_in_meters(deep_fault, tmp_path):
    (tmp_path / "f.gpkg").write_bytes(export_geopackage(*deep_fault))
    blob = raw.read(tmp_path / "f.gpkg", layer="filaments")[2][0]
    heights = shapely.get_coordinates(shapely.from_wkb(blob), include_z=True)[:, 2]
    assert np.median(heights) == pytest.approx(-50_000, abs=2000)


def test_area_layers_match_result_and_geojson(antimeridian_ring):
    dataset, result = antimeridian_ring
    geopackage = export_geopackage(dataset, result)
    band = read_window(geopackage, "f.gpkg", table="band")
    support = read_window(geopackage, "f.gpkg", table="searched")
    geojson_layers = {name: shapely.MultiPolygon() for name in ("band", "possible", "searched")}
    for feature in json.loads(WRITERS["areas.geojson"](dataset, result))["features"]:
        geojson_layers[feature["properties"]["kind"]] |= shapely.geometry.shape(feature["geometry"])
    assert (band ^ geojson_layers["band"]).area == 0
    assert (support ^ geojson_layers["searched"]).area == 0
    assert band.bounds[::2] == (-180, 180)
    assert band.area == pytest.approx(result.filament_polygons.area)
    assert geojson_layers["possible"].area == pytest.approx(result.polygons.area)
    assert support.area == pytest.approx(result.outline(np.inf).area)


def test_output_is_deterministic(ring, run_analysis):
    dataset, result = ring
    repeated_analysis = run_analysis(replace(dataset), result.bandwidth)
    assert export_geopackage(dataset, result) == export_geopackage(*repeated_analysis)


@pytest.mark.parametrize("columns", [("FID", 'a "b", c'), ("x", "X")])
def test_reserved_quoted_and_duplicate_column_names_are_valid_fields(run_analysis, columns):
    dataset, result = run_analysis(make_planar_dataset(columns), 200)
    first_row = run_query(export_geopackage(dataset, result), "SELECT * FROM nodes")[0]
    assert first_row[-2:] == tuple(result.topology.nodes[0].position)
