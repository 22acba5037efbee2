"""The catalogue, the band and the ridge region as layers of an OGC GeoPackage 1.2, in the data's CRS."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.reading.column_names import SKY_FRAMES
from ridgeci_core.reading.gdal import open_gdal_workspace
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.chance import ChanceTest
from ridgeci_core.writing.catalogue import (
    candidate_table,
    cluster_table,
    filament_table,
    node_table,
    wall_table,
)
from ridgeci_core.writing.columns import resolve_column_names
from ridgeci_core.writing.comparison import comparison_table, has_comparison
from ridgeci_core.writing.labels import describe_missing_crs
from ridgeci_core.writing.paths import gap_table, path_table
from ridgeci_core.writing.shapes import compute_area_layers, to_gis_lines, to_gis_points, to_oriented_polygons

_UNDEFINED_CARTESIAN_SRS_ID = -1  # fixed by the standard
_UNDEFINED_GEOGRAPHIC_SRS_ID = 0  # fixed by the standard
_FIXED_TIMESTAMP = "1970-01-01T00:00:00.000Z"  # makes the output deterministic
_RESERVED_FIELD_NAMES = ("fid", "geom")


class _GeoPackageLayer(NamedTuple):
    """A feature table. `attributes` has one row for each of `shapes`."""

    name: str
    geometry_type: str
    shapes: Sequence[shapely.Geometry]
    attributes: pd.DataFrame


def encode_geopackage(
    dataset: Dataset, result: Result, chance: ChanceTest | None = None, stability: Stability | None = None
) -> bytes:
    """Encode every layer of `result` as a GeoPackage.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS, the coordinate names and the units.
    result : Result
        A result of `dataset.analysis`, in two or three dimensions.
    chance : ChanceTest, optional
        The chance test of `result`. It adds the attribute `chance_p_value`.
    stability : Stability, optional
        The stability of `result`. It adds the attribute `recurrence`.

    Returns
    -------
    bytes
        An SQLite database. Empty layers are included, so that a GIS project can rely on their existence.
    """
    from pyogrio import raw

    layers = list(_build_layers(dataset, result, chance, stability))
    missing_crs_note = describe_missing_crs(dataset)
    layer_options: dict[str, object] = {"DESCRIPTION": f"{result.claim} {missing_crs_note}".strip()}
    if missing_crs_note:
        is_sky = dataset.crs in SKY_FRAMES
        layer_options["SRID"] = _UNDEFINED_GEOGRAPHIC_SRS_ID if is_sky else _UNDEFINED_CARTESIAN_SRS_ID
    with open_gdal_workspace(OGR_CURRENT_DATE=_FIXED_TIMESTAMP) as directory, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        path = directory / "layers.gpkg"  # pyogrio cannot add a second layer to a file in memory
        for name, geometry_type, shapes, attributes in layers:
            field_names = resolve_column_names([*_RESERVED_FIELD_NAMES, *attributes], ignore_case=True)
            raw.write(
                path,
                shapely.to_wkb(np.array(shapes, object)),
                [column.to_numpy() for _, column in attributes.items()],
                field_names[len(_RESERVED_FIELD_NAMES) :],
                layer=name,
                driver="GPKG",
                geometry_type=f"{geometry_type} Z" if result.geometry.dim == 3 else geometry_type,
                crs=None if missing_crs_note else dataset.crs,
                dataset_options={"VERSION": "1.2"},
                layer_options=layer_options,
            )
        return path.read_bytes()


def _build_layers(
    dataset: Dataset, result: Result, chance: ChanceTest | None, stability: Stability | None
) -> Iterator[_GeoPackageLayer]:
    geometry = result.geometry
    topology = result.topology
    if result.settings.ridge_dim == 1:
        lines = [_to_shapely_lines(geometry, [filament.points]) for filament in topology.filaments]
        yield _GeoPackageLayer(
            "filaments", "MultiLineString", lines, filament_table(dataset, result, chance, stability)
        )
        nodes = _to_shapely_points(geometry, [node.position for node in topology.nodes])
        yield _GeoPackageLayer("nodes", "Point", nodes, node_table(dataset, result, stability))
        centerlines = [_to_shapely_lines(geometry, [path.centerline.points]) for path in topology.paths]
        yield _GeoPackageLayer(
            "paths", "MultiLineString", centerlines, path_table(dataset, result, stability)
        )
        gaps = [_to_shapely_lines(geometry, gap.parts) for path in topology.paths for gap in path.gaps]
        yield _GeoPackageLayer("gaps", "MultiLineString", gaps, gap_table(dataset, result))
        if has_comparison(dataset, result):
            yield _GeoPackageLayer(
                "comparison", "MultiLineString", centerlines, comparison_table(dataset, result)
            )
    else:
        walls = [shapely.multipoints(to_gis_points(geometry, wall.points)) for wall in topology.walls]
        yield _GeoPackageLayer("walls", "MultiPoint", walls, wall_table(dataset, result, chance, stability))
    yield _build_candidate_layer(dataset, result)
    centers = _to_shapely_points(geometry, [cluster.centre for cluster in result.clusters])
    yield _GeoPackageLayer("clusters", "Point", centers, cluster_table(dataset, result))
    if geometry.dim == 2:
        for name, area in compute_area_layers(result).items():
            polygons = to_oriented_polygons(area)
            attributes = pd.DataFrame({"confidence": np.full(len(polygons), 1 - result.settings.alpha)})
            yield _GeoPackageLayer(name, "Polygon", polygons, attributes)


def _build_candidate_layer(dataset: Dataset, result: Result) -> _GeoPackageLayer:
    geometry = result.geometry
    candidates = result.topology.candidates
    attributes = candidate_table(dataset, result)
    if result.settings.ridge_dim == 1:
        lines = [_to_shapely_lines(geometry, candidate.parts) for candidate in candidates]
        return _GeoPackageLayer("candidates", "MultiLineString", lines, attributes)
    points = [shapely.multipoints(to_gis_points(geometry, candidate.points)) for candidate in candidates]
    return _GeoPackageLayer("candidates", "MultiPoint", points, attributes)


def _to_shapely_lines(geometry: Geometry, polylines: list[Array]) -> shapely.MultiLineString:
    return shapely.MultiLineString([line for points in polylines for line in to_gis_lines(geometry, points)])


def _to_shapely_points(geometry: Geometry, points: list[Array]) -> list[shapely.Point]:
    return list(map(shapely.Point, to_gis_points(geometry, points)))
