"""GeoJSON (RFC 7946) exports of the ridge, its region, the band and the filament graph.

Data with a CRS are transformed to WGS 84. Other planar data keep their coordinates, and say so.
"""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.reading.column_names import SKY_FRAMES
from ridgeci_core.reading.reference_systems import WGS84
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.chance import ChanceTest
from ridgeci_core.writing.catalogue import candidate_table, filament_table, label_ridge_points, records
from ridgeci_core.writing.labels import append_unit, describe_missing_crs, get_length_unit
from ridgeci_core.writing.shapes import (
    compute_area_layers,
    compute_region_outline,
    to_gis_lines,
    to_gis_points,
    to_oriented_polygons,
)
from ridgeci_core.writing.wgs84 import region_to_wgs84

_JsonObject = dict[str, Any]


def encode_ridge_geojson(dataset: Dataset, result: Result) -> bytes:
    """Encode the ridge of `result` as GeoJSON.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS and the length unit.
    result : Result
        A result of `dataset.analysis`, in two or three dimensions.

    Returns
    -------
    bytes
        One line feature for each segment of a curve over which significance is constant. A wall's significant
        points form one MultiPoint feature, and its other points a second.
    """
    ridge = result.ridge
    geometry = result.geometry
    unit = get_length_unit(dataset)
    features = []
    band_widths = label_ridge_points(result)[1]
    curves = zip(ridge.curve_indices, ridge.arc_lengths, strict=True)
    for curve_number, (indices, arc_lengths) in enumerate(curves, 1):
        is_edge_significant = ridge.significant[indices[:-1]] & ridge.significant[indices[1:]]
        breakpoints = [0, *np.flatnonzero(np.diff(is_edge_significant)) + 1, len(is_edge_significant)]
        for start, end in pairwise(breakpoints):
            segment_indices = indices[start : end + 1]
            widths = band_widths[segment_indices]
            has_band = is_edge_significant[start] and np.isfinite(widths).any()
            properties = {
                "curve": curve_number,
                "significant": bool(is_edge_significant[start]),
                append_unit("length", unit): float(arc_lengths[end] - arc_lengths[start]),
                append_unit("band_width", unit): float(np.nanmedian(widths)) if has_band else None,
                append_unit("region_width", unit): float(np.median(ridge.width[segment_indices])),
            }
            line = _build_line(dataset, geometry, ridge.points[segment_indices])
            features.append(_build_feature(line, properties))
    if result.settings.ridge_dim > 1:
        for is_significant in (True, False):
            points = ridge.points[ridge.converged & (ridge.significant == is_significant)]
            if len(points):
                multipoint = {"type": "MultiPoint", "coordinates": _to_coordinates(dataset, geometry, points)}
                features.append(_build_feature(multipoint, {"significant": is_significant}))
    return _encode_collection(features, dataset, result.claim)


def encode_region_geojson(dataset: Dataset, result: Result) -> bytes:
    """Encode the ridge region of `result` as GeoJSON.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS and the length unit.
    result : Result
        A two-dimensional result of `dataset.analysis`.

    Returns
    -------
    bytes
        One feature for each polygon, with the confidence level and the bandwidth as properties.
    """
    properties = {
        "confidence": 1 - result.settings.alpha,
        append_unit("bandwidth", get_length_unit(dataset)): result.bandwidth,
    }
    features = _build_polygon_features(dataset, compute_region_outline(result), properties)
    return _encode_collection(features, dataset, result.claim)


def encode_areas_geojson(dataset: Dataset, result: Result) -> bytes:
    """Encode the support, the ridge region and the band of `result` as GeoJSON.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS.
    result : Result
        A two-dimensional result of `dataset.analysis`.

    Returns
    -------
    bytes
        One feature for each polygon. The property `kind` is "searched", "possible" or "band", in that order.
    """
    features = []
    for layer_name, area in reversed(compute_area_layers(result).items()):
        features += _build_polygon_features(dataset, area, {"kind": layer_name})
    return _encode_collection(features, dataset, result.claim)


def encode_footprint_geojson(dataset: Dataset, result: Result) -> bytes:
    """Encode `dataset.window` as GeoJSON.

    Parameters
    ----------
    dataset : Dataset
        Its window must be a polygon.
    result : Result
        Unused. Every writer has this signature.

    Returns
    -------
    bytes
        One feature for each polygon. Longitudes keep the data's range, so the antimeridian splits no polygon.
    """
    features = _build_polygon_features(dataset, dataset.window, {})
    return _encode_collection(features, dataset, "Where points could have been observed.")


def encode_graph_geojson(
    dataset: Dataset, result: Result, chance: ChanceTest | None = None, stability: Stability | None = None
) -> bytes:
    """Encode the filaments and nodes of `result` as GeoJSON.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS, the coordinate names and the units.
    result : Result
        A result of `dataset.analysis`, in two or three dimensions.
    chance : ChanceTest, optional
        The chance test of `result`. It adds the property `chance_p_value`.
    stability : Stability, optional
        The stability of `result`. It adds the property `recurrence` to filaments and junctions.

    Returns
    -------
    bytes
        One line feature for each row of `filament_table`, and then one point feature for each node.
    """
    geometry = result.geometry
    topology = result.topology
    features = []
    rows = records(filament_table(dataset, result, chance, stability))
    for filament, row in zip(topology.filaments, rows, strict=True):
        properties = {"kind": "filament", "number": row.pop("filament"), **row}
        features.append(_build_feature(_build_line(dataset, geometry, filament.points), properties))
    node_coordinates = _to_coordinates(dataset, geometry, [node.position for node in topology.nodes])
    for node, coordinates in zip(topology.nodes, node_coordinates, strict=True):
        point = {"type": "Point", "coordinates": coordinates}
        properties = {"kind": node.kind, "number": node.number}
        if stability and node.kind == "junction":
            properties["recurrence"] = float(stability.junction_recurrence[node.number - 1])
        features.append(_build_feature(point, properties))
    return _encode_collection(features, dataset, result.claim)


def encode_candidates_geojson(dataset: Dataset, result: Result) -> bytes:
    """Encode the candidates of `result` as GeoJSON.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS, the coordinate names and the units.
    result : Result
        A result of `dataset.analysis`, in two or three dimensions.

    Returns
    -------
    bytes
        One feature for each row of `candidate_table`: its lines or, for a wall, its points.
    """
    geometry = result.geometry
    features = []
    for candidate, row in zip(
        result.topology.candidates, records(candidate_table(dataset, result)), strict=True
    ):
        if result.settings.ridge_dim == 1:
            shape = _build_line(dataset, geometry, *candidate.parts)
        else:
            shape = {
                "type": "MultiPoint",
                "coordinates": _to_coordinates(dataset, geometry, candidate.points),
            }
        features.append(_build_feature(shape, row))
    return _encode_collection(features, dataset, "Ridge that is significant only against unclustered points.")


def _get_source_crs(dataset: Dataset) -> str | None:
    """Return the CRS to transform from, or None if the coordinates need no transformation to WGS 84."""
    return None if dataset.crs in (WGS84, *SKY_FRAMES) else dataset.crs


def _to_coordinates(dataset: Dataset, geometry: Geometry, points: Array | list[Array]) -> list[Any]:
    return to_gis_points(geometry, points, _get_source_crs(dataset)).tolist()


def _build_line(dataset: Dataset, geometry: Geometry, *paths: Array) -> _JsonObject:
    crs = _get_source_crs(dataset)
    lines = [line.tolist() for path in paths for line in to_gis_lines(geometry, path, crs)]
    if len(lines) == 1:
        return {"type": "LineString", "coordinates": lines[0]}
    return {"type": "MultiLineString", "coordinates": lines}


def _build_polygon_features(
    dataset: Dataset, area: shapely.Geometry, properties: _JsonObject
) -> list[_JsonObject]:
    if crs := _get_source_crs(dataset):
        area = region_to_wgs84(area, crs)
    return [
        _build_feature(json.loads(shapely.to_geojson(polygon)), properties)
        for polygon in to_oriented_polygons(area)
    ]


def _build_feature(shape: _JsonObject, properties: _JsonObject) -> _JsonObject:
    return {"type": "Feature", "properties": properties, "geometry": shape}


def _encode_collection(features: list[_JsonObject], dataset: Dataset, description: str) -> bytes:
    description = f"{description} {describe_missing_crs(dataset)}".strip()
    collection: _JsonObject = {"type": "FeatureCollection", "description": description}
    if dataset.crs is None:
        collection["crs"] = None  # "no CRS can be assumed", in the GeoJSON specification of 2008
    if dataset.crs in SKY_FRAMES:
        collection["frame"] = dataset.crs
    collection["features"] = features
    return json.dumps(collection, allow_nan=False, separators=(",", ":")).encode() + b"\n"
