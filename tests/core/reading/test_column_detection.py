"""Inference of the coordinate columns and the geometry."""

import numpy as np
import pandas as pd
import pytest

from ridgeci_core.reading import CORRECTIONS, AmbiguousColumns, Selection, Table, guess_selection, read_table


def make_table(names, **columns):
    rng = np.random.default_rng(0)
    return Table(pd.DataFrame({name: rng.uniform(0, 50, 30) for name in names.split(",")} | columns))


@pytest.mark.parametrize(
    ("names", "columns", "geometry"),
    [
        ("Latitude,Longitude,Depth/Km,mag", "Longitude,Latitude", "earth"),
        ("Lat (°N),Long (°E),x,y", "Long (°E),Lat (°N)", "earth"),
        ("lon_err,lat_err,decimalLatitude,decimalLongitude", "decimalLongitude,decimalLatitude", "earth"),
        ("station_lon,station_lat,lon,lat", "lon,lat", "earth"),
        ("ra,dec,z", "ra,dec", "sky"),
        ("pmra,pmdec,e_RA,e_DE,RA_ICRS,DE_ICRS,l,b", "RA_ICRS,DE_ICRS", "sky"),
        ("X_IMAGE,Y_IMAGE,ALPHA_J2000,DELTA_J2000", "ALPHA_J2000,DELTA_J2000", "sky"),
        ("GLAT,GLON,flux", "GLON,GLAT", "sky"),
        ("l,b,flux", "l,b", "sky"),
        ("id,z,y,x,mass", "x,y,z", "euclidean"),
        ("x_mpc,y_mpc,z_mpc,vx,vy,vz", "x_mpc,y_mpc,z_mpc", "euclidean"),
        ("x,y,u,g,r,i,z", "x,y", "euclidean"),
        ("x,y,z_mag", "x,y", "euclidean"),
        ("Northing,Easting,grade", "Easting,Northing", "euclidean"),
        ("EventID,height,weight", "height,weight", "euclidean"),
        ("x1,x2,x3,x4", "x1,x2,x3,x4", "euclidean"),
        ("column 1,column 2,column 3", "column 1,column 2,column 3", "euclidean"),
    ],
)
def test_columns_and_geometry_are_inferred_from_names(names, columns, geometry):
    assert guess_selection(make_table(names)) == Selection(
        tuple(columns.split(",")), geometry, corrections=CORRECTIONS
    )


def test_row_index_is_never_a_coordinate():
    assert guess_selection(make_table("x,y", z=np.arange(30))).columns == ("x", "y")
    assert guess_selection(make_table("p,q", n=np.arange(30) + 1)).columns == ("p", "q")


@pytest.mark.parametrize(
    "names", ["p,q,s", "pickup_lon,pickup_lat,dropoff_lon,dropoff_lat", "lon,lat,ra,dec", "lat,depth"]
)
def test_ambiguous_columns_raise_question(names):
    with pytest.raises(AmbiguousColumns, match=names.split(",")[-1]) as raised:
        guess_selection(make_table(names))
    assert raised.value.candidates == tuple(names.split(","))


def test_duplicate_coordinate_pairs_are_not_ambiguous():
    text = b"_RAJ2000,_DEJ2000,RAJ2000,DEJ2000\n187.5,-0.5,12:30:00,-00:30:00\n15,41.26,01:00:00,41:15:36\n"
    assert guess_selection(read_table(text)).columns == ("_RAJ2000", "_DEJ2000")


@pytest.mark.parametrize(
    ("requested", "columns", "geometry"),
    [
        (["LAT", "LON"], ("lon", "lat"), "earth"),
        ([1, "2", 3], ("lon", "lat", "depth"), "earth"),
        (["lon", "lat", "mag"], ("lon", "lat", "mag"), "standardized"),
        (["lat", "depth"], ("lat", "depth"), "euclidean"),
    ],
)
def test_specified_columns_are_resolved_and_ordered(requested, columns, geometry):
    assert guess_selection(make_table("lat,lon,depth,mag"), requested) == Selection(
        columns, geometry, corrections=CORRECTIONS
    )


@pytest.mark.parametrize("requested", [["lat", "nope"], [0, 1], [1, 9], ["lat"], ["lat", 1]])
def test_invalid_columns_raise(requested):
    with pytest.raises(ValueError, match="column"):
        guess_selection(make_table("lat,lon"), requested)


def test_specified_geometry_selects_and_orders_columns():
    assert guess_selection(make_table("lon,lat,x,y"), geometry="euclidean").columns == ("x", "y")
    assert guess_selection(make_table("p", q=np.linspace(100, 120, 30)), geometry="earth").columns == (
        "q",
        "p",
    )


def test_global_ranges_imply_earth_geometry():
    table = make_table("p,q", p=np.linspace(-179, 179, 30), q=np.linspace(-60, 70, 30))
    assert guess_selection(table).geometry == "earth"
