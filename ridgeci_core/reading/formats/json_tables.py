"""Read GeoJSON, and tables at any depth of other JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import shapely

from ridgeci_core.reading import limits, reference_systems
from ridgeci_core.reading.column_names import infer_role
from ridgeci_core.reading.formats.features import Json, from_features, from_records
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.table import Table, TableLoaders, build_table_loaders

_GEOMETRY_TYPE_SUFFIXES = ("Point", "LineString", "Polygon", "GeometryCollection")


def is_json(data: bytes) -> bool:
    """Return whether `data` starts a JSON object, or an array of objects or arrays.

    Any Unicode encoding matches, even after a leading comment or code fence.
    """
    start_pattern = rb'[\xef\xbb\xbf\xfe\xff\s]*((//|```).*\s*)?((\[\s*)*\{\s*["}/]|\[\s*\[[^\]]*,)'
    return re.match(start_pattern, data[:1000].replace(b"\0", b"")) is not None


def open_json(text: bytes) -> TableLoaders:
    """Open GeoJSON, JSON or JSON Lines.

    Returns
    -------
    TableLoaders
        One loader for each path of keys that leads to rows, with the longest table first.
    """
    limits.check_byte_count(len(text), markup=True)
    if re.match(rb"\s*\{[^\n]*\}\s*\n\{", text):
        text = b"[%b]" % b",".join(line for line in text.splitlines() if line.strip())
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ReadError(f"invalid or truncated JSON ({error})") from error
    rows_by_path: dict[str, list[Json]] = {}
    for path, rows in _find_rows(document, ""):
        rows_by_path.setdefault(path, []).extend(rows)
    entries = sorted(rows_by_path.items(), key=lambda entry: -len(entry[1]))
    return build_table_loaders((path, partial(_read_rows, rows)) for path, rows in entries if rows)


def _is_feature(node: Any) -> bool:
    """Return whether `node` is a GeoJSON feature or geometry."""
    geometry = node.get("geometry", node) if isinstance(node, dict) else ()
    if not isinstance(geometry, dict):
        return geometry is None
    members = geometry.get("coordinates", geometry.get("geometries"))
    return isinstance(members, list) and str(geometry.get("type")).endswith(_GEOMETRY_TYPE_SUFFIXES)


def _find_rows(node: Any, path: str) -> Iterator[tuple[str, list[Json]]]:
    """Yield the rows of each table in `node` with its path. Features inherit their collection's CRS."""
    children = list(node.values()) if isinstance(node, dict) else node if isinstance(node, list) else []
    child_types = set(map(type, children)) - {type(None)}
    if isinstance(node, list) and child_types == {dict}:
        yield path, (rows := [row or {} for row in node])
        if not _is_feature(rows[0]) and not _has_coordinate_keys(_flatten_record(rows[0])):
            for row in rows:
                yield from _find_rows(row, path)
    elif isinstance(node, list) and child_types == {list}:
        for child in filter(None, node):
            is_row = not isinstance(child[0], dict | list)
            row = {f"column {i}": value for i, value in enumerate(child, 1)}
            yield from [(path, [row])] if is_row else _find_rows(child, path)
    elif not isinstance(node, dict):
        return
    elif _is_feature(node):
        yield path, [node]
    elif isinstance(node.get("features"), list) and any(map(_is_feature, node["features"])):
        yield path, [feature | {"crs": node.get("crs")} for feature in node["features"]]
    elif rows := _name_values(node) or _transpose_columns(node):
        yield path, rows
    elif child_types == {dict} and len(node) > 2 and len({frozenset(row or ()) for row in children}) == 1:
        yield from _find_rows([{"key": key} | (row or {}) for key, row in node.items()], path)
    else:
        for key, child in node.items():
            yield from _find_rows(child, f"{path}.{key}".lstrip("."))


def _has_coordinate_keys(record: Json) -> bool:
    return sum(bool(infer_role(key)[0]) for key in record) > 1


def _name_values(node: Json) -> list[Json]:
    """Return the rows of {"columns": ["x", "y"], "data": [[1, 2], ...]}, or an empty list."""
    rows = node.get("data", node.get("rows", node.get("values")))
    names = node.get("columns", node.get("fields"))
    if not isinstance(rows, list) or not all(isinstance(item, list) for item in (names, *rows)):
        return []
    names = [str(name.get("name") if isinstance(name, dict) else name) for name in names or ()]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _transpose_columns(node: Json) -> list[Json]:
    """Return the rows of {"x": [1, ...], "y": [2, ...]}, whose columns may also be keyed by row label."""
    columns = {name: values for name, values in node.items() if isinstance(values, list | dict)}
    row_count = max(map(len, columns.values())) if _has_coordinate_keys(columns) else None
    rows: dict[object, Json] = {}
    for name, values in columns.items():
        if len(values) == row_count:
            for label, value in values.items() if isinstance(values, dict) else enumerate(values):
                rows.setdefault(label, {})[name] = value
    return list(rows.values()) if rows and _has_coordinate_keys(next(iter(rows.values()))) else []


def _flatten_record(record: Json, prefix: str = "") -> Json:
    """Return `record` with nested objects, other than geometries, as keys such as "position.lat"."""
    flattened: Json = {}
    for key, value in record.items():
        is_nested = isinstance(value, dict) and not _is_feature(value)
        flattened |= _flatten_record(value, f"{prefix}{key}.") if is_nested else {prefix + key: value}
    return flattened


def _read_rows(rows: list[Json]) -> Table:
    if not any(map(_is_feature, rows)):
        return from_records(list(map(_flatten_record, rows)))
    features = (
        (row.get("geometry", row), ({"id": row["id"]} if "id" in row else {}) | (row.get("properties") or {}))
        for row in rows
    )
    crs = _get_declared_crs(rows[0])
    table = from_features(features, crs or reference_systems.WGS84)
    # GeoJSON is also used for Cartesian coordinates, without a declared CRS.
    is_cartesian = not crs and table.shapes and abs(shapely.total_bounds(table.shapes)[1::2]).max() > 90
    return replace(table, crs=None) if is_cartesian else table


def _get_declared_crs(document: Json) -> str | None:
    if not (crs := document.get("crs")) or isinstance(crs, str):
        return crs or None
    properties = crs.get("properties") or {}
    if "href" in properties:
        raise ReadError("the reference system is in an external file, and links are not followed")
    return f"EPSG:{properties['code']}" if "code" in properties else properties.get("name")
