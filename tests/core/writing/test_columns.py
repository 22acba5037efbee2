import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ridgeci_core.reading import Selection, Table
from ridgeci_core.writing import WRITERS
from ridgeci_core.writing.columns import InputName, resolve_column_names

CSV_FILENAMES = [
    name for name in WRITERS if name.endswith(".csv") and name not in ("rows.csv", "comparison.csv")
]


def rename_coordinates(dataset, names):
    table = Table(pd.DataFrame(dataset.rows.points, columns=names))
    table.frame["half"] = dataset.rows.rows % 2
    return replace(dataset, table=table, selection=Selection(names, compare="half"))


def test_input_name_gets_suffix_wherever_it_is():
    names = [InputName("radius"), InputName("radius"), "radius", "Radius"]
    assert resolve_column_names(names) == ["radius (2)", "radius (3)", "radius", "Radius"]
    assert resolve_column_names(["fid", "FID"], ignore_case=True) == ["fid", "FID (2)"]


@pytest.mark.parametrize("filename", CSV_FILENAMES)
def test_coordinate_named_like_any_output_column_loses_no_column(filename, ring, sheet):
    dataset, result = ring if 1 in WRITERS[filename].ridge_dims else sheet
    coordinate_names = dataset.selection.columns
    dataset = rename_coordinates(dataset, coordinate_names)
    expected = pd.read_csv(io.BytesIO(WRITERS[filename](dataset, result)))
    is_fixed = [set(coordinate_names).isdisjoint(column.split("_")) for column in expected]
    for name in [*expected.columns[is_fixed], "node"]:
        renamed_dataset = rename_coordinates(dataset, (name, *coordinate_names[1:]))
        content = WRITERS[filename](renamed_dataset, result)
        header = content.decode().splitlines()[0].split(",")
        assert len(set(header)) == len(header)
        table = pd.read_csv(io.BytesIO(content))
        pd.testing.assert_frame_equal(table.set_axis(expected.columns, axis=1), expected)
        assert np.array_equal(table.columns[is_fixed], expected.columns[is_fixed])


def test_exports_state_missing_reference_system(ring, sheet, polar_ring, antimeridian_ring):
    for filename in ("ridge.geojson", "region.geojson", "filaments.geojson", "filaments.gpkg"):
        assert b"no reference system" in WRITERS[filename](*ring)
        assert b"equatorial celestial frame" in WRITERS[filename](*polar_ring)
        assert b"The coordinates" not in WRITERS[filename](*antimeridian_ring)
    assert b"no reference system" in WRITERS["band.ply"](*sheet)
    assert json.loads(WRITERS["ridge.geojson"](*ring))["crs"] is None
