import json

import numpy as np
import pytest
import shapely

from ridgeci_core.writing import WRITERS
from ridgeci_core.writing.shapes import split_at_antimeridian


def export_features(filename, analysis):
    """Return the shape and the properties of each feature of a GeoJSON export."""
    features = json.loads(WRITERS[filename](*analysis), parse_constant=pytest.fail)["features"]
    return [(shapely.geometry.shape(feature["geometry"]), feature["properties"]) for feature in features]


def export_shapes(filename, analysis):
    return [shape for shape, _ in export_features(filename, analysis)]


@pytest.mark.parametrize("fixture_name", ["ring", "antimeridian_ring", "polar_ring"])
def test_region_is_valid_right_handed_and_consistent_with_contains(fixture_name, request):
    dataset, result = request.getfixturevalue(fixture_name)
    polygons = export_shapes("region.geojson", (dataset, result))
    for polygon in polygons:
        assert polygon.is_valid
        assert polygon.exterior.is_ccw
        assert not any(hole.is_ccw for hole in polygon.interiors)
    region = shapely.MultiPolygon(polygons)
    assert region.bounds[0] >= -180
    assert region.bounds[2] <= 180
    x, y = dataset.rows.points.T
    is_inside = shapely.contains_xy(region, (x + 180) % 360 - 180, y)
    assert (is_inside == result.contains(dataset.rows.points)).mean() > 0.98


@pytest.mark.parametrize("filename", ["ridge.geojson", "filaments.geojson"])
@pytest.mark.parametrize("fixture_name", ["antimeridian_ring", "polar_ring"])
def test_exported_lines_are_split_at_antimeridian(filename, fixture_name, request):
    lines = shapely.get_parts(export_shapes(filename, request.getfixturevalue(fixture_name)))
    longitudes_by_line = [shapely.get_coordinates(line)[:, 0] for line in lines if line.length]
    assert max(np.abs(np.diff(longitudes)).max() for longitudes in longitudes_by_line) < 10
    assert min(map(min, longitudes_by_line)) == -180
    assert max(map(max, longitudes_by_line)) == 180


def test_split_at_antimeridian_interpolates_crossing():
    eastern_line, western_line = split_at_antimeridian(np.array([[179.0, 0, 10], [-177, 4, 50]]))
    assert eastern_line.tolist() == [[179, 0, 10], [180, 1, 20]]
    assert western_line.tolist() == [[-180, 1, 20], [-177, 4, 50]]


def test_line_ending_on_antimeridian_is_not_split():
    [line] = split_at_antimeridian(np.array([[170.0, 0], [180, 1]]))
    assert line[-1].tolist() == [180, 1]


def test_segment_lengths_sum_to_ridge_length(ring):
    _, result = ring
    features = export_features("ridge.geojson", ring)
    assert all(shape.length == pytest.approx(properties["length"]) for shape, properties in features)
    ridge_length = sum(arc_lengths[-1] for arc_lengths in result.ridge.arc_lengths)
    assert sum(shape.length for shape, _ in features) == pytest.approx(ridge_length)
    assert sum(shape.length for shape, properties in features if properties["significant"]) > 5


def test_depths_are_exported_as_heights_in_meters(deep_fault):
    heights = shapely.get_coordinates(export_shapes("ridge.geojson", deep_fault), include_z=True)[:, 2]
    assert np.median(heights) == pytest.approx(-50_000, rel=0.05)


def test_wall_is_exported_as_multipoint(sheet):
    assert {shape.geom_type for shape in export_shapes("ridge.geojson", sheet)} == {"MultiPoint"}


@pytest.mark.parametrize(("fixture_name", "property_count"), [("helix", 3), ("deep_fault", 6)])
@pytest.mark.parametrize(
    ("filename", "member"), [("band.ply", "filament_surface"), ("region.ply", "surface")]
)
def test_ply_mesh_matches_surface(filename, member, fixture_name, property_count, request):
    dataset, result = request.getfixturevalue(fixture_name)
    header, body = WRITERS[filename](dataset, result).split(b"end_header\n", 1)
    vertices, triangles = getattr(result, member)
    assert f"element vertex {len(vertices)}\n".encode() in header
    assert header.count(b"double") == property_count
    stored_vertices = np.frombuffer(body, "<f8", len(vertices) * property_count).reshape(-1, property_count)
    face_dtype = [("vertex_count", "u1"), ("vertex_indices", "<i4", 3)]
    stored_faces = np.frombuffer(body, face_dtype, offset=stored_vertices.nbytes)
    assert np.array_equal(stored_vertices[:, -3:], vertices)
    assert np.array_equal(stored_faces["vertex_indices"], triangles)
