"""Overlay lines and observation windows."""

import json

import pytest

from ridgeci_core.reading import ReadError, read_lines, read_window


def make_feature_collection(**geometries):
    features = [
        {"type": "Feature", "geometry": {"type": geometry_type, "coordinates": coordinates}}
        for geometry_type, coordinates in geometries.items()
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def make_square(low, high):
    return [[low, low], [high, low], [high, high], [low, high], [low, low]]


def test_read_lines_returns_lines_and_polygon_rings():
    data = make_feature_collection(
        LineString=[[0, 0, 9], [1, 1, 9]],
        MultiLineString=[[[2, 2], [3, 3]]],
        Point=[5, 5],
        Polygon=[make_square(0, 1)],
    )
    assert [line.tolist() for line in read_lines(data)] == [
        [[0, 0], [1, 1]],
        [[2, 2], [3, 3]],
        make_square(0, 1),
    ]


@pytest.mark.parametrize(
    ("data", "message"), [(make_feature_collection(Point=[1, 2]), "no lines"), (b"1,2\n", "GeoJSON")]
)
def test_file_without_lines_raises(data, message):
    with pytest.raises(ReadError, match=message):
        read_lines(data)


def test_polygon_window_keeps_holes():
    window = read_window(
        make_feature_collection(
            Polygon=[make_square(0, 4), make_square(1, 2)], MultiPolygon=[[make_square(10, 11)]]
        )
    )
    assert (window.geom_type, window.area) == ("MultiPolygon", 16)


def test_self_intersecting_polygon_is_repaired():
    assert read_window(make_feature_collection(Polygon=[[[0, 0], [2, 2], [2, 0], [0, 2], [0, 0]]])).area == 2


@pytest.mark.parametrize(
    "data", [b"dec,ra\n2,1\n5,3\n", make_feature_collection(MultiPoint=[[1, 2], [3, 5]])]
)
def test_point_file_yields_random_catalogue(data):
    assert read_window(data).tolist() == [[1, 2], [3, 5]]
