"""Read shapefiles and GeoPackage with pyogrio.

GDAL has drivers that follow paths and URLs, and pyogrio cannot exclude them. It therefore gets only copies
under fixed names in a private directory, in a form that selects the intended driver.
"""

import codecs
import re
import sqlite3
import warnings
from contextlib import closing
from functools import partial
from typing import Any

import pyarrow as pa
import shapely

from ridgeci_core.reading import limits
from ridgeci_core.reading.formats.arrays import from_arrow
from ridgeci_core.reading.formats.features import attach_geometries
from ridgeci_core.reading.gdal import open_gdal_workspace
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.table import Table, TableLoaders, deduplicate_names

SHAPEFILE_MAGIC = b"\x00\x00\x27\x0a\x00\x00\x00\x00"
_BATCH_ROW_COUNT = 1024


def read_shapefile(shp: bytes, sidecar_files: dict[str, bytes] | None = None) -> Table:
    """Read a shapefile.

    Parameters
    ----------
    shp : bytes
        The contents of the .shp file, which start with `SHAPEFILE_MAGIC`.
    sidecar_files : dict[str, bytes], optional
        The contents of the files with the same stem, by suffix such as ".dbf".

    Returns
    -------
    Table
    """
    sidecar_files = sidecar_files or {}
    dbf = sidecar_files.get(".dbf", b"")
    limits.check_byte_count(len(shp) + len(dbf), markup=True)
    limits.check_not_truncated("shapefile", 2 * int.from_bytes(shp[24:28]), len(shp))
    record_count, header_bytes, record_bytes = (
        int.from_bytes(field, "little") for field in (dbf[4:8], dbf[8:10], dbf[10:12])
    )
    limits.check_not_truncated(".dbf file", header_bytes + record_count * record_bytes, len(dbf))
    encoding = _parse_code_page(sidecar_files.get(".cpg", b""))
    with open_gdal_workspace(SHAPE_RESTORE_SHX="YES") as directory:
        (directory / "layer.shp").write_bytes(shp)
        if dbf:
            (directory / "layer.dbf").write_bytes(dbf)
        # Latin-1 preserves the bytes. GDAL knows fewer code pages than Python, and passes on invalid text.
        table, geometries, _ = _read_layer(str(directory / "layer.shp"), encoding="ISO-8859-1")

    def decode_text(text: str) -> str:
        return text.encode("latin-1").decode(encoding, "replace")

    frame = table.frame.set_axis(deduplicate_names(map(decode_text, table.frame)), axis=1)
    for name in frame.select_dtypes("str"):
        frame[name] = frame[name].map(decode_text, na_action="ignore")
    crs = sidecar_files.get(".prj", b"").decode(errors="replace").strip("\ufeff \r\n\0")
    return attach_geometries(Table(frame), geometries, crs or None)


def _parse_code_page(cpg: bytes) -> str:
    """Return Python's codec for a .cpg file such as "65001", "ANSI 1251" or "88592". The default is UTF-8."""
    name = cpg.decode(errors="replace").strip("\ufeff \r\n\0")
    name = re.sub(r"(?i)^(?:iso\W?)?(?:8859\W?|2859(?=\d$)|2860(?=5$))(?=\d)", "iso8859-", name)
    name = re.sub(r"(?i)^(?:ansi|oem|cp|windows)?\W?(?=\d+$)", "cp", name)
    try:
        return codecs.lookup(name).name
    except LookupError, ValueError:  # such as "System", which does not affect the positions
        return "utf-8"


def open_geopackage(data: bytes) -> TableLoaders:
    """Open a GeoPackage.

    Returns
    -------
    TableLoaders
        One loader for each stored layer. Views, triggers, virtual tables and generated columns are omitted,
        because they execute SQL from the file, which can name other files.
    """
    with closing(sqlite3.connect(":memory:", autocommit=True)) as database:
        database.deserialize(data[:18] + b"\1\1" + data[20:])  # clears the write-ahead log flags
        database.executescript(
            "PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON;"
            "DELETE FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE %'; PRAGMA writable_schema = RESET"
        )
        if not database.execute("SELECT * FROM pragma_table_info('gpkg_contents')").fetchall():
            raise ReadError("the SQLite database is not a GeoPackage with features")
        columns_by_layer: dict[str, list[str]] = {}
        for layer, column in database.execute(
            "SELECT table_name, name FROM gpkg_contents c, pragma_table_info(table_name) "
            "WHERE data_type IN ('features', 'attributes') ORDER BY c.rowid"
        ):
            columns_by_layer.setdefault(layer, []).append(column)
        data = database.serialize()
    if not columns_by_layer:
        raise EmptyTableError("the GeoPackage has no stored feature layer")
    return {name: partial(_read_geopackage, data, name, names) for name, names in columns_by_layer.items()}


def _read_geopackage(data: bytes, layer: str, columns: list[str]) -> Table:
    with open_gdal_workspace() as directory:
        (path := directory / "layers.gpkg").write_bytes(data)
        table, geometries, crs = _read_layer(f"GPKG:{path}", layer=layer, columns=columns, return_fids=True)
    crs = None if "Undefined geographic SRS" in str(crs) else crs  # GDAL assumes WGS 84's ellipsoid for it
    return table if geometries is None else attach_geometries(table, geometries, crs)


def _read_layer(path: str, **options: Any) -> tuple[Table, Any, str | None]:
    """Return the attributes, geometries (or None) and CRS of a layer, checking the limits as it is read."""
    from pyogrio import raw

    batches = []
    row_count = byte_count = 0
    options |= {"use_pyarrow": True, "batch_size": _BATCH_ROW_COUNT, "datetime_as_string": True}
    with warnings.catch_warnings(action="ignore"), raw.open_arrow(path, **options) as (metadata, reader):
        for batch in reader:
            row_count += len(batch)
            byte_count += batch.nbytes
            limits.check_shape(row_count, batch.num_columns)
            limits.check_byte_count(byte_count)
            batches.append(batch)
        columns = pa.Table.from_batches(batches, reader.schema)
    if metadata["geometry_type"] is None:
        return from_arrow(columns), None, None
    wkb = columns.column(-1).to_numpy()
    attributes = from_arrow(columns.remove_column(columns.num_columns - 1))
    return attributes, shapely.from_wkb(wkb, on_invalid="ignore"), metadata["crs"]
