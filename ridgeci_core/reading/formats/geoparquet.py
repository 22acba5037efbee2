"""Read Parquet with geometries, declared by GeoParquet metadata or by the native geometry types."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import shapely

from ridgeci_core.reading.formats.arrays import read_parquet
from ridgeci_core.reading.formats.features import attach_geometries
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.reference_systems import WGS84
from ridgeci_core.reading.table import Table


def read_geoparquet(data: bytes) -> Table:
    """Read the Parquet file `data`, and decode its primary geometry column if it declares one."""
    from pyarrow import parquet

    table = read_parquet(data)
    metadata = parquet.read_metadata(pa.BufferReader(data))
    key_values = metadata.metadata or {}
    native_leaves = [leaf for leaf in metadata.schema if leaf.logical_type.type in ("GEOMETRY", "GEOGRAPHY")]
    if b"geo" in key_values:
        geo_metadata = json.loads(key_values[b"geo"])
        name = geo_metadata["primary_column"]
        column_metadata = geo_metadata["columns"][name]
    elif native_leaves and (name := native_leaves[0].path) in table.frame:
        column_metadata = json.loads(native_leaves[0].logical_type.to_json())
    else:
        return table
    crs = column_metadata.get("crs", WGS84) or ""  # an explicit null means an unknown CRS
    crs = json.dumps(crs) if isinstance(crs, dict) else crs
    if crs.startswith("projjson:"):  # a key of the metadata
        crs = key_values[crs.removeprefix("projjson:").encode()].decode()
    crs = None if crs == "srid:0" else crs.replace("srid:", "EPSG:")
    column = table.frame[name]
    encoding = column_metadata.get("encoding", "WKB").lower()
    if encoding == "wkb":
        shapes = shapely.from_wkb(column.to_numpy(object, na_value=None), on_invalid="ignore")
    elif encoding == "point":
        points = (cell and shapely.Point([cell[axis] for axis in "xyz" if axis in cell]) for cell in column)
        shapes = np.fromiter(points, object)
    else:
        raise ReadError(f"unsupported GeoArrow encoding {encoding!r}; save the geometry as WKB")
    return attach_geometries(replace(table, frame=table.frame.drop(columns=name)), shapes, crs)
