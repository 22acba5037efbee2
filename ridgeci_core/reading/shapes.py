"""Read overlay lines and observation windows."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import shapely

from ridgeci_core.reading import reference_systems
from ridgeci_core.reading.axes import resolve_crs
from ridgeci_core.reading.catalogue import select
from ridgeci_core.reading.column_detection import guess_selection, resolve_column
from ridgeci_core.reading.column_names import SKY_FRAMES
from ridgeci_core.reading.derived import decode_geometry_column
from ridgeci_core.reading.files import (
    Sources,
    format_sources_name,
    load_table,
    open_tables,
    resolve_table_name,
)
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.selection import Selection
from ridgeci_core.reading.source import wrap_read_errors
from ridgeci_core.reading.table import Table, TableLoaders

_SEGMENTS_PER_EXTENT = 200  # straight edges are subdivided, because they curve after reprojection


def read_lines(
    source: Sources, name: str | None = None, *, table: str | int | None = None, crs: str | None = None
) -> list[np.ndarray]:
    """Read the lines and polygon outlines of a file.

    Parameters
    ----------
    source : Sources
        The files, as for `read_table`.
    name : str, optional
        The name used in messages.
    table : str or int, optional
        The layer to read, by name or 1-based index. The default is all layers.
    crs : str, optional
        The reference system to transform the lines to.

    Returns
    -------
    list[ndarray]
        One array of shape (k, 2) for each line or ring.

    Raises
    ------
    ReadError
        If the file is unreadable or has no lines or polygons.
    """
    name = name or format_sources_name(source)
    with wrap_read_errors(name):
        shapes = _collect_shapes(_load_layers(open_tables(source), name, table), crs)
        paths = [
            path
            for shape in shapes
            for path in (shapely.get_rings(shape) if shapely.get_dimensions(shape) == 2 else [shape])
        ]
        if not paths:
            raise ReadError(
                "no lines or polygons found; use GeoJSON, a shapefile, GeoPackage, KML, GPX or WKT"
            )
        return list(map(shapely.get_coordinates, paths))


def read_window(
    source: Sources,
    name: str | None = None,
    columns: tuple[str, ...] | None = None,
    *,
    table: str | int | None = None,
    crs: str | None = None,
    like: Selection | None = None,
) -> shapely.Polygon | shapely.MultiPolygon | np.ndarray:
    """Read an observation window: polygons, or else a catalogue of random points.

    Parameters
    ----------
    source : Sources
        The files, as for `read_table`.
    name : str, optional
        The name used in messages.
    columns : tuple[str, ...], optional
        The coordinate columns of a random catalogue. The default is those of `like` if they exist, or else
        they are inferred.
    table : str or int, optional
        The layer to read, by name or 1-based index.
    crs : str, optional
        The reference system to transform the window to.
    like : Selection, optional
        The selection of the data that the window belongs to.

    Returns
    -------
    shapely.Polygon or shapely.MultiPolygon or ndarray
        The union of the polygons, or the random points with shape (m, d).
    """
    name = name or format_sources_name(source)
    with wrap_read_errors(name):
        loaders = open_tables(source)
        layers = _load_layers(loaders, name, table)
        shapes = _collect_shapes(layers, crs)
        if len(polygons := shapes[shapely.get_dimensions(shapes) == 2]):
            window = shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))
            if window.is_empty:
                raise ReadError("the polygons have no area")
            return window
        randoms = load_table({"": lambda: layers[0]} if len(layers) == 1 else loaders, name)
    selection = _select_random_columns(randoms, columns, like)
    points = select(randoms, selection).points
    source_crs = resolve_crs(randoms, selection)
    is_crs_declared = randoms.crs or randoms.role(selection.columns[0]) not in ("", "x")
    if source_crs and crs and is_crs_declared:
        return reference_systems.transform_points(points, source_crs, crs)
    return points


def list_shape_layers(source: Sources, name: str, polygons: bool = False) -> list[str]:
    """List the layers of a file that contain lines or polygons.

    Parameters
    ----------
    source : Sources
        The files, as for `read_table`.
    name : str
        The name used in messages.
    polygons : bool, optional
        Whether to list only layers with polygons.

    Returns
    -------
    list[str]
        The layer names, or an empty list if fewer than two qualify.
    """
    layer_names = []
    with wrap_read_errors(name):
        loaders = open_tables(source)
        for part in loaders if len(loaders) > 1 else ():
            with suppress(EmptyTableError):
                shapes = decode_geometry_column(loaders[part]()).shapes
                min_dimension = 2 if polygons else 1
                if any(shapely.get_dimensions(shape) >= min_dimension for shape in shapes):
                    layer_names.append(part)
    return layer_names if len(layer_names) > 1 else []


def _select_random_columns(
    randoms: Table, columns: Sequence[str] | None, like: Selection | None
) -> Selection:
    """Return the selection for a random catalogue, preferring `columns` and then those of `like`."""
    if columns or like is None:
        return guess_selection(randoms, columns)
    with suppress(ValueError):
        resolved_columns = tuple(resolve_column(randoms, name) for name in like.columns)
        units = [(resolve_column(randoms, name), unit) for name, unit in like.units if name in like.columns]
        return Selection(resolved_columns, like.geometry, units=tuple(units))
    with suppress(ValueError):
        return guess_selection(randoms)
    return guess_selection(randoms, geometry=like.geometry)


def _load_layers(loaders: TableLoaders, name: str, requested: str | int | None) -> list[Table]:
    """Load the layer `requested`, or all layers. Empty ones are skipped if the file has several."""
    layers = []
    for part in loaders if requested is None else [resolve_table_name(loaders, name, requested)]:
        try:
            layers.append(decode_geometry_column(loaders[part]()))
        except EmptyTableError:
            if len(loaders) <= 1:
                raise
    return layers


def _collect_shapes(layers: list[Table], crs: str | None) -> np.ndarray:
    """Return the shapes of `layers` as one object array, transformed to `crs`."""
    shape_arrays = [np.zeros(0, object)]
    for layer in (layer for layer in layers if layer.shapes):
        shapes = np.array(layer.shapes, object)
        if not np.isfinite(shapely.get_coordinates(shapes)).all():
            raise ReadError("invalid vertex: a position is not a pair of finite numbers")
        # Terrestrial formats also store celestial angles, which must not be transformed.
        if crs and layer.crs and layer.crs != crs and crs not in SKY_FRAMES:
            shapes = _transform_shapes(shapes, layer.crs, crs)
        shape_arrays.append(shapes)
    return np.concatenate(shape_arrays)


def _transform_shapes(shapes: np.ndarray, source: str, target: str) -> np.ndarray:
    """Transform `shapes` from `source` to `target`, and drop those outside the domain of `target`."""
    west, south, east, north = shapely.total_bounds(shapes)
    shapes = shapely.segmentize(shapes, (max(east - west, north - south) or 1) / _SEGMENTS_PER_EXTENT)
    to_target = partial(reference_systems.transform_points, source=source, target=target)
    transformed = shapely.transform(shapes, lambda xy: np.nan_to_num(to_target(xy), nan=np.inf))
    transformed = transformed[np.isfinite(shapely.bounds(transformed)).all(axis=1)]
    if not len(transformed):
        raise ReadError(f"all shapes lie outside the domain of {reference_systems.format_crs_name(target)}")
    return transformed
