from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ridgeci_core import ParameterError
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Question, Selection, Table, find_error_columns, select

EARTH = ("lon", "lat", "depth")
SKY = ("ra", "dec", "redshift")


def make_table(coordinates, errors):
    """Return 30 points around (10, 60, 0.1), with the columns `errors`."""
    points = np.random.default_rng(0).normal([10, 60, 0.1], [0.2, 1e-3, 1e-4], (30, 3))
    return Table(pd.DataFrame(dict(zip(coordinates, points.T, strict=False)) | errors))


def read_errors(coordinates, geometry, errors, **fields):
    selection = Selection(coordinates, geometry, location_error=tuple(errors), **fields)
    return select(make_table(coordinates, errors), selection)


@pytest.mark.parametrize(
    ("coordinates", "geometry", "errors", "expected"),
    [
        (("x [um]", "y [um]"), "euclidean", {"uncertainty [nm]": 20}, [0.02]),
        (("x [um]", "y [nm]"), "euclidean", {"lpx": 2, "lpy": 30}, [2, 0.03]),
        (EARTH, "earth", {"horizontalError": 2, "depthError": 3}, [2, 2, 3]),
        (EARTH[:2], "earth", {"horizontalError": 2, "depthError": 3}, [2]),
        (EARTH, "earth", {"ex (m)": 100, "ey (m)": 200, "ez (m)": 300}, [0.1, 0.2, 0.3]),
        (EARTH[:2], "earth", {"lon_err (deg)": 0.01, "lat_err (deg)": 0.01}, [0.556, 1.112]),
        (SKY[:2], "sky", {"poserr [arcsec]": 36}, [0.01]),
        (SKY, "sky", {"poserr [deg]": 0.1, "z_err": 0.001}, [0.754, 0.754, 4.22]),
        (SKY, "sky", {"poserr [Mpc]": 1, "v_err [km/s]": 299.8}, [1, 1, 4.22]),
    ],
)
def test_errors_are_converted_to_geometry_unit(coordinates, geometry, errors, expected):
    assert read_errors(coordinates, geometry, errors).location_errors[0] == pytest.approx(expected, rel=0.01)


def test_standardized_errors_are_in_standard_deviations():
    catalogue = read_errors(("a", "b"), "standardized", {"a_err": 0.1, "b_err": 0.001})
    assert catalogue.location_errors[0] == pytest.approx(
        [0.1, 0.001] / catalogue.points.std(axis=0), rel=0.03
    )


def test_missing_errors_become_median_with_note():
    errors = np.r_[1, np.nan, -1, 9999, np.full(25, 2), 3]
    catalogue = read_errors(EARTH[:2], "earth", {"eh": errors})
    assert catalogue.location_errors[:5, 0].tolist() == [1, 2, 2, 2, 2]
    assert catalogue.notes == (
        "'eh' is missing or negative in 3 rows (the first is row 2), where its median, 2, is used.",
        "'eh' states no unit, and is read in km.",
    )
    with pytest.raises(ParameterError, match="none in column 'eh'"):
        read_errors(EARTH[:2], "earth", {"eh": np.nan})


@pytest.mark.parametrize(
    ("coordinates", "geometry", "name", "unit", "expected"),
    [(SKY[:2], "sky", "poserr", "arcsec", 0.1), (EARTH[:2], "earth", "accuracy", "m", 0.36)],
)
def test_doubtful_unit_raises_question(coordinates, geometry, name, unit, expected):
    with pytest.raises(Question) as raised:
        read_errors(coordinates, geometry, {name: 360})
    assert raised.value.column == name
    catalogue = read_errors(coordinates, geometry, {name: 360}, units={name: unit})
    assert catalogue.location_errors[0] == pytest.approx([expected])


@pytest.mark.parametrize(
    ("coordinates", "others", "expected"),
    [
        (EARTH, "horizontalError depthError magError", [("horizontalError", "depthError")]),
        (EARTH[:2], "horizontalError depthError magError", [("horizontalError",)]),
        (EARTH, "EX EY EZ", [("EX", "EY", "EZ")]),
        (("x", "y"), "sx sy lpx lpy", [("lpx", "lpy")]),
        (("x[nm]", "y[nm]"), "uncertainty[nm] sigma_x[nm] sigma_y[nm]", [("uncertainty[nm]",)]),
        (("RAJ2000", "DEJ2000"), "e_RAJ2000 e_DEJ2000", [("e_RAJ2000", "e_DEJ2000")]),
        (EARTH, "mag rms gap", []),
    ],
)
def test_usual_error_columns_are_recognized(coordinates, others, expected):
    table = make_table(coordinates, dict.fromkeys(others.split(), 1.5))
    assert find_error_columns(table, Selection(coordinates)) == expected


def test_errors_reach_sample_and_are_dropped_with_their_coordinates():
    selection = Selection(EARTH[:2], "earth", location_error="eh", units={"eh": "m"})
    dataset = Dataset(make_table(EARTH, {"eh": 50}), selection)
    assert (dataset.analysis.sample.location_errors == 0.05).all()
    assert selection.on_axes(EARTH[:2], "earth") == Selection.from_dict(selection.to_dict()) == selection
    assert selection.on_axes(EARTH, "earth") == Selection(EARTH, "earth")
    with pytest.raises(ParameterError, match="one for each of the 2 axes"):
        replace(selection, location_error=("a", "b", "c"))
