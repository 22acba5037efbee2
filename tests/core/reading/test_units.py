"""Conversion of declared units and frames, and detection of degrees in unnamed columns."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Question, Selection, Table, guess_selection, read_table
from tests.core.reading.helpers import DEPTH, LAT, LON, LON_LAT, make_csv, read_catalogue


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        *(
            (name, 1000)
            for name in ["Depth (meters)", "depth_m", "Depth in metres", "DepthMeters", "Depth, m"]
        ),
        *((name, 1000) for name in ["Depth [m below sea level]", "DEPTH/M", "depth (mbsl)", "depthInMeters"]),
        *((name, 1) for name in ["depth", "Depth/Km", "Depth (kilometres)", "depth_km"]),
        ("Depth (ft)", 1000 / 0.3048),
        ("Depth (miles)", 1 / 1.609344),
        ("Elevation (m)", -1000),
        ("altitude_ft", -1000 / 0.3048),
    ],
)
def test_depths_and_heights_are_converted_to_km(name, scale):
    catalogue = read_catalogue(make_csv({"lon": LON, "lat": LAT, name: DEPTH * scale}), [1, 2, 3])
    np.testing.assert_allclose(catalogue.points[:, 2], DEPTH)


@pytest.mark.parametrize("units", [["m"], ["m", "km", "Metres"]])
def test_unit_column_is_applied(units):
    row_units = np.resize(units, len(DEPTH))
    data = make_csv(
        {
            "lon": LON,
            "lat": LAT,
            "depth": DEPTH * np.where(row_units == "km", 1, 1000),
            "depthUnit": row_units,
        }
    )
    np.testing.assert_allclose(read_catalogue(data, [1, 2, 3]).points[:, 2], DEPTH)


def test_degrees_with_unknown_names_raise_question_unless_columns_are_specified():
    data = make_csv({"Boylam": LON, "Enlem": LAT})
    with pytest.raises(Question, match="look like degrees"):
        read_catalogue(data)
    assert Dataset.read(data, columns=[1, 2]).selection.geometry == "euclidean"


def test_attributes_do_not_replace_empty_geometry_column():
    with pytest.raises(Question, match="Cannot tell which columns"):
        read_catalogue(make_csv({"the_geom": None, "depth": DEPTH, "rms": DEPTH / 9}))


def test_units_in_cells_may_differ():
    cells = [f"{depth * 1000:.0f} m" if i % 3 else f"{depth}km" for i, depth in enumerate(DEPTH)]
    np.testing.assert_allclose(
        read_catalogue(make_csv({"lon": LON, "lat": LAT, "depth": cells}), [1, 2, 3]).points[:, 2], DEPTH
    )


@pytest.mark.parametrize(
    ("name", "scale"), [("depth", 1000), ("Depth (leagues)", 1000), ("elevation", -1000)]
)
def test_unknown_unit_raises_question(name, scale):
    data = make_csv({"lon": LON, "lat": LAT, name: DEPTH * scale})
    with pytest.raises(Question) as raised:
        read_catalogue(data, [1, 2, 3], "earth")
    question = raised.value
    assert (question.about, question.column) == ("units", name)
    assert "m" in [option.value for option in question.options] and len(question.options[0].samples) == 3
    np.testing.assert_allclose(
        read_catalogue(data, [1, 2, 3], "earth", units={name: "m"}).points[:, 2], DEPTH
    )


@pytest.mark.parametrize(
    ("name", "scale"), [("dist (Mpc)", 1), ("D_Mpc", 1), ("distance [kpc]", 1000), ("r (Mpc/h)", 0.6766)]
)
def test_distance_column_sets_radial_distance(name, scale):
    dataset = Dataset.read(make_csv({"ra": LON + 300, "dec": LAT, name: DEPTH * scale}), columns=[1, 2, 3])
    assert dataset.selection.geometry == "sky"
    np.testing.assert_allclose(np.linalg.norm(dataset.analysis.sample.points, axis=0), DEPTH)


@pytest.mark.parametrize("name", ["cz", "v (km/s)", "vel_kms", "RV [km s-1]"])
def test_velocity_is_converted_to_redshift(name):
    catalogue = read_catalogue(make_csv({"ra": LON + 300, "dec": LAT, name: DEPTH * 2997.92458}), [1, 2, 3])
    np.testing.assert_allclose(catalogue.points[:, 2], DEPTH / 100)


@pytest.mark.parametrize("name", ["distance", "parallax (mas)"])
def test_non_redshift_third_column_raises_question(name):
    with pytest.raises(Question, match="What is its unit"):
        read_catalogue(make_csv({"ra": LON + 300, "dec": LAT, name: DEPTH}), [1, 2, 3], "sky")


@pytest.mark.parametrize(
    ("names", "scale"),
    [
        (("ra_rad", "dec_rad"), np.pi / 180),
        (("RA (radians)", "Dec (radians)"), np.pi / 180),
        (("RA [arcsec]", "Dec [arcsec]"), 3600),
        (("p (arcmin)", "q (arcmin)"), 60),
        (("RA (J2000)", "Dec (J2000)"), 1),
        (("RA (decimal degrees)", "Dec (°)"), 1),
    ],
)
def test_angles_are_converted_to_degrees(names, scale):
    sky = LON_LAT + np.array([300, 0])
    np.testing.assert_allclose(
        read_catalogue(make_csv(dict(zip(names, sky.T * scale, strict=True))), None, "sky").points, sky
    )


def test_length_unit_is_rejected_for_angle():
    with pytest.raises(Question, match="not a unit of angle"):
        read_catalogue(make_csv({"x (km)": DEPTH, "y (km)": DEPTH[::-1]}), None, "earth")


def test_cartesian_axes_are_converted_to_common_unit():
    catalogue = read_catalogue(make_csv({"x [nm]": LON * 100, "y [nm]": LAT * 100, "z [µm]": DEPTH}))
    np.testing.assert_allclose(catalogue.points[:, 2], DEPTH * 1000)


@pytest.mark.parametrize(
    ("names", "frame"),
    [
        ("GLON,GLAT", "galactic"),
        ("l,b", "galactic"),
        ("Galactic longitude,Galactic latitude", "galactic"),
        ("gal_lon,gal_lat", "galactic"),
        ("lon_gal,lat_gal", "galactic"),
        ("Longitude (galactic),Latitude (galactic)", "galactic"),
        ("ecl_lon,ecl_lat", "ecliptic"),
        ("EclipticLongitude,EclipticLatitude", "ecliptic"),
        ("SGL,SGB", "supergalactic"),
        ("ra,dec", "equatorial"),
    ],
)
def test_celestial_frame_is_inferred_from_names(names, frame):
    dataset = Dataset.read(make_csv(dict(zip(names.split(",")[::-1], (LAT, LON + 300), strict=True))))
    assert (dataset.selection.columns, dataset.selection.geometry) == (tuple(names.split(",")), "sky")
    assert dataset.crs == frame


@pytest.mark.parametrize(
    "columns",
    [
        {"lat": LAT, "NS": "N", "lon": -LON, "EW": "W"},
        {"lon": -LON, "lat": LAT, "lon_hemisphere": "West"},
        {"GPS Latitude Ref": "N", "GPS Latitude": LAT, "GPS Longitude Ref": "W", "GPS Longitude": -LON},
        {"lat": LAT, "a": "n", "lon": -LON, "c": "w"},
        {"Lat_N": LAT, "Lon_W": -LON},
        {"Lat (°N)": LAT, "Lon (°W)": -LON},
        {"lat_deg": LAT // 1, "lat_min": LAT % 1 * 60, "lon_deg": -(-LON // 1), "lon_min": -LON % 1 * 60},
        {"lat": LAT, "flag": "S", "lon": LON},
        {"WKT": shapely.to_wkt(shapely.points(LON_LAT)), "depth": DEPTH, "rms": DEPTH / 9},
        {"geom": shapely.to_wkt(shapely.points(np.c_[LON_LAT, DEPTH]))},
        {"geom": [f"SRID=4326;point({x} {y})" for x, y in LON_LAT], "a": DEPTH, "c": DEPTH},
        {
            "geom": shapely.to_wkb(
                shapely.set_srid(shapely.points(LON_LAT), 4326), hex=True, include_srid=True
            )
        },
        {"geom": ["unknown", *(f"POINT\xa0({x} {y})" for x, y in LON_LAT)], "a": 1.5, "c": 2.5},
        {"location": [f"({y}, {x})" for x, y in LON_LAT], "a": DEPTH, "c": DEPTH},
        {"LngLat": [f"{x} {y}" for x, y in LON_LAT], "a": DEPTH, "c": DEPTH},
        {"lon": [f"\u2212{-x}" for x in LON], "lat": LAT, "type": "quarry blast"},
        {".geo": shapely.to_geojson(shapely.points(LON_LAT)), "a": DEPTH, "c": DEPTH},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_coordinates_are_derived_from_composite_or_component_columns(columns):
    dataset = Dataset.read(make_csv(columns))
    assert dataset.selection.geometry == "earth"
    np.testing.assert_allclose(dataset.rows.points, LON_LAT)


HEADERLESS_ROW_TEMPLATES = {
    "hypoDD": "{i} {lat} {lon} {depth} 5.5 -6.8 9.1 2.3 1.5 4.5 1984 4 24 21 20 23.5 3.6 1 2 3 4 0.1 0.2 1",
    "hypoDD input": "19840424 21202350 {lat} {lon} {depth} 3.6 0.2 0.4 0.05 {i}",
    "GrowClust": "1984 4 24 21 20 23.5 {i} {lat} {lon} {depth} 3.6 1 1 9 4 5 6 0.1 0.1 0.2 0.3 0 35 -117 5",
    "ZMAP": "{lon} {lat} 1984.31 4 24 3.6 {depth} 21 20 23.5",
}


@pytest.mark.parametrize("file_format", HEADERLESS_ROW_TEMPLATES)
def test_headerless_seismic_formats_are_recognized(file_format):
    lines = (
        HEADERLESS_ROW_TEMPLATES[file_format].format(i=i, lon=LON[i], lat=LAT[i], depth=DEPTH[i])
        for i in range(40)
    )
    dataset = Dataset.read("\n".join(lines).encode())
    assert (dataset.selection.geometry, dataset.rows.points.tolist()) == ("earth", LON_LAT.tolist())
    assert dataset.table.frame["depth"].tolist() == DEPTH.tolist()
    assert (
        file_format == "hypoDD input" or str(dataset.table.frame["time"][0]) == "1984-04-24 21:20:23.500000"
    )


@pytest.mark.parametrize(
    "data",
    [
        make_csv({"X": LON, "Y": LAT, "mag": DEPTH}),
        make_csv({"POINT_X": LON + 130, "POINT_Y": LAT + 7}),
        make_csv({"x": LON, "y": LAT}, header=False),
        make_csv({"y": LAT, "x": LON}, header=False, sep=" "),
    ],
)
def test_degrees_with_generic_names_raise_geometry_question(data):
    with pytest.raises(Question, match="look like degrees") as raised:
        read_catalogue(data)
    assert raised.value.about == "geometry" and len(raised.value.options[0].samples) == 3
    np.testing.assert_allclose(
        np.diff(read_catalogue(data, None, "earth").points, axis=0), np.diff(LON_LAT, axis=0)
    )
    assert read_catalogue(data, None, "euclidean").n_skipped == 0


@pytest.mark.parametrize(
    ("center", "spread"), [(0, 1), (0.5, 0.1), (0, 25), (50, 8), (20, 3), (5e5, 1e3), (3, 0.2)]
)
def test_cartesian_data_raise_no_question(center, spread):
    x, y = np.random.default_rng(0).normal(center, spread, (2, 300))
    assert guess_selection(read_table(make_csv({"x": x, "y": y}))).geometry == "euclidean"


def test_column_question_includes_sample_values():
    with pytest.raises(Question) as raised:
        read_catalogue("p,q,s\n1.5,20,0.1\n2.5,40,0.3\n4,35,0.2\n7,1,0.5\n")
    assert {option.value: option.samples for option in raised.value.options}["q"] == ("20", "40", "35")


def test_depth_property_is_not_replaced_by_z_coordinate():
    features = [
        {"properties": {"mag": 2, "depth": z}, "geometry": {"type": "Point", "coordinates": [x, y, -z]}}
        for x, y, z in zip(LON, LAT, DEPTH, strict=True)
    ]
    catalogue = read_catalogue(json.dumps({"features": features}), ["longitude", "latitude", "depth"])
    assert catalogue.points[:, 2].tolist() == DEPTH.tolist()


@pytest.mark.parametrize(
    ("units", "expected_suffix"), [(("metres", "m"), "bandwidth 0.3 m."), (("<b>", "<b>"), "bandwidth 0.3.")]
)
def test_planar_claim_includes_only_known_units(units, expected_suffix):
    frame = pd.DataFrame(np.random.default_rng(0).random((100, 2)), columns=["a", "b"])
    dataset = Dataset(Table(frame, units=dict(zip("ab", units, strict=True))), Selection(("a", "b")))
    assert dataset.analysis.result(Settings(bandwidth=0.3)).claim.endswith(expected_suffix)
