"""Read VOTable, ECSV, IPAC, CDS and SExtractor tables with astropy."""

import io
import math
import re
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ridgeci_core.reading import limits
from ridgeci_core.reading.column_names import SKY_FRAMES
from ridgeci_core.reading.formats.arrays import from_columns
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.table import Table, TableLoaders, build_table_loaders

# A UCD is a Unified Content Descriptor of the Virtual Observatory.
_ROLES_BY_UCD = {
    "pos.eq.ra": "ra",
    "pos.eq.dec": "dec",
    **{
        f"pos.{frame}.{axis}": key
        for frame, pair in SKY_FRAMES.items()
        for axis, key in zip(("lon", "lat"), pair, strict=True)
    },
    "pos.earth.lon": "lon",
    "pos.earth.lat": "lat",
    "pos.distance": "distance",
    "src.redshift": "redshift",
}
_ROLE_PAIRS = [*SKY_FRAMES.values(), ("lon", "lat")]


def open_votable(data: bytes) -> TableLoaders:
    """Open a VOTable.

    Returns
    -------
    TableLoaders
        One loader for each table that has rows.
    """
    from astropy.io import votable

    _check_votable(data)
    with warnings.catch_warnings(action="ignore"):
        document = votable.parse(io.BytesIO(data), verify="ignore")
    tables = [table for table in document.iter_tables() if len(table.array)]
    if not tables:
        raise EmptyTableError("the VOTable has no rows")
    return build_table_loaders((table.name or table.ID, partial(_read_votable, table)) for table in tables)


def _read_votable(table: Any) -> Table:
    with warnings.catch_warnings(action="ignore"):
        return from_astropy_table(
            table.to_table(use_names_over_ids=True), {field.name: field.ucd for field in table.fields}
        )


def _check_votable(data: bytes) -> None:
    """Reject external links and excessive declared sizes, which astropy would follow and allocate."""
    from defusedxml.ElementTree import iterparse

    row_count = row_bytes = total_bytes = 0
    for _, element in iterparse(io.BytesIO(data)):
        tag = element.tag.rpartition("}")[2]
        if tag == "STREAM" and any(key.endswith("href") for key in element.attrib):
            raise ReadError(
                "the rows are in an external file, and links are not followed; embed them in the VOTable"
            )
        if tag in ("FIELD", "PARAM"):
            size = 4 * math.prod(map(int, re.findall(r"\d+", element.get("arraysize", ""))))
            if tag == "FIELD":
                row_bytes += size
            else:
                total_bytes += size
        if tag == "TR":
            row_count += 1
        if tag == "TABLE":
            row_count = max(row_count, int(element.get("nrows", 1)))
            limits.check_shape(row_count, 1)
            total_bytes += row_count * row_bytes
            row_count = row_bytes = 0
        element.clear()
    limits.check_byte_count(total_bytes)


def detect_astropy_format(head: bytes) -> str | None:
    """Return astropy's name for the self-describing text format that starts with `head`, or None."""
    if head.startswith(b"# %ECSV"):
        return "ascii.ecsv"
    if re.match(rb"# +1 \w+.*\n# +\d+ [A-Z]\w*[ \r\n]", head) and re.search(rb"_(IMAGE|WORLD|J2000) ", head):
        return "ascii.sextractor"
    if re.search(rb"(?m)^Byte-by-byte Description", head):
        return "ascii.cds"
    if re.match(rb"(\\.*\n\s*)*\|.*\n\|\s*(double|int|char|real|float|long)\b", head):
        return "ascii.ipac"
    return None


def read_astropy_text(text: bytes, astropy_format: str) -> Table:
    """Read a text table with astropy.

    Parameters
    ----------
    text : bytes
        The contents of the file, encoded as UTF-8.
    astropy_format : str
        The result of `detect_astropy_format`.

    Returns
    -------
    Table
    """
    from astropy.table import Table as AstropyTable

    limits.check_byte_count(len(text), markup=True)
    limits.check_shape(text.count(b"\n"), 1)
    lines = [line for line in re.split(r"\r?\n", text.decode()) if line.strip()]
    fill_values = [(marker, "0") for marker in ("", "null", "NULL")]
    null_options = {"fill_values": fill_values} if astropy_format == "ascii.ecsv" else {}
    with warnings.catch_warnings(action="ignore"):
        table = AstropyTable.read(lines, format=astropy_format, guess=False, **null_options)
    return from_astropy_table(
        table, {name: (column.info.meta or {}).get("ucd") for name, column in table.columns.items()}
    )


def from_astropy_table(source: Any, ucds: dict[str, str | None]) -> Table:
    """Convert an astropy table, expanding `SkyCoord` and vector columns.

    Parameters
    ----------
    source : Any
        The astropy table.
    ucds : dict[str, str or None]
        The Unified Content Descriptors, by column name.

    Returns
    -------
    Table
    """
    from astropy.coordinates import SkyCoord
    from astropy.time import Time

    columns = []
    ucds = dict(ucds)
    for name, column in source.columns.items():
        if isinstance(column, SkyCoord):
            frame = next((key for key in reversed(SKY_FRAMES) if key in column.frame.name), None)
            for i, axis in enumerate(column.representation_component_names):
                values = getattr(column, axis)
                if axis != "distance" or str(values.unit):
                    columns.append((f"{name}.{axis}", values.value, str(values.unit)))
                if frame and i < 2 and values.unit.physical_type == "angle":
                    ucds[f"{name}.{axis}"] = f"pos.{frame}.{('lon', 'lat')[i]}"
        elif isinstance(column, Time):
            columns.append((name, column.utc.datetime64, ""))
        else:
            columns.append((name, np.ma.asarray(column.data), str(column.unit or "").replace(" / ", "/")))
    return _apply_ucds(from_columns(columns), {name: ucd.lower() for name, ucd in ucds.items() if ucd})


def _apply_ucds(table: Table, ucds: dict[str, str]) -> Table:
    """Set the main coordinates from `ucds`, and the roles that the column names do not imply."""
    columns_by_role: dict[str, str] = {}
    for name in sorted(
        set(ucds) & set(table.frame),
        key=lambda name: ("meta.main" not in ucds[name], table.frame.columns.get_loc(name)),
    ):
        if role_name := _ROLES_BY_UCD.get(ucds[name].split(";")[0]):
            columns_by_role.setdefault(role_name, name)
    inferred_roles = {table.role(name) for name in table.frame}
    main_columns = {name for name in columns_by_role.values() if "meta.main" in ucds[name]}
    roles = {
        name: role_name
        for role_name, name in columns_by_role.items()
        if table.role(name) != role_name
        and (name in main_columns or role_name not in inferred_roles or table.role(name))
    }
    pairs = [tuple(columns_by_role.get(role_name, "") for role_name in pair) for pair in _ROLE_PAIRS]
    return replace(
        table, roles=roles, coordinates=next((pair for pair in pairs if main_columns >= set(pair)), ())
    )
