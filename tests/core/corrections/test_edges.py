"""Cut edges: their detection, and the window that they become."""

import numpy as np
import pytest
import shapely

from ridgeci_core import DataWarning, confidence_region, make_sample
from ridgeci_core.corrections.samples import correct_sample
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.sample.cut_edges import detect_cut_edges

RNG = np.random.default_rng(0)
SQUARE = RNG.random((2000, 2))
NORMAL = RNG.normal(size=(2000, 2))
DIRECTIONS = NORMAL / np.hypot(*NORMAL.T)[:, None]


def detect_edges(points, angular=False):
    return detect_cut_edges(points.T, angular=angular)


def correct_edges(points, **arguments):
    return correct_sample(make_sample(points, **arguments), ["edges"])


def test_only_the_cut_edge_bounds_the_window():
    points = np.c_[np.abs(NORMAL[:, 0]), NORMAL[:, 1]]
    window, normals = detect_edges(points)
    np.testing.assert_allclose(normals, [[-1, 0]], atol=0.01)
    assert shapely.contains_xy(window, *points.T).all()
    assert shapely.contains_xy(window, [7, 1, 1, -0.03], [0, 7, -7, 0]).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("points", "edge_count", "area"),
    [(SQUARE, 4, 1), (np.floor(30 * SQUARE), 4, 900), (DIRECTIONS * np.sqrt(SQUARE[:, :1]), 0, np.pi)],
    ids=["square", "grid", "disc"],
)
def test_uniform_points_get_their_domain(points, edge_count, area):
    window, normals = detect_edges(points)
    assert (len(normals), window.area) == (edge_count, pytest.approx(area, rel=0.02))


@pytest.mark.parametrize(
    "points",
    [
        NORMAL,
        np.round(NORMAL),
        SQUARE + 0.1 * NORMAL,
        SQUARE * [1, 0.1],
        DIRECTIONS * (1 + 0.3 * SQUARE[:, :1]),
        np.c_[SQUARE[:, 0], 0.02 * NORMAL[:, 1]],
        np.c_[SQUARE[:, 0], SQUARE[:, 0]],
    ],
    ids=["normal", "rounded", "blurred", "strip", "annulus", "line", "collinear"],
)
def test_fading_data_and_sharp_filaments_have_no_edge(points):
    assert detect_edges(points) is None


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "noise"])
def test_examples_need_no_correction(name):
    sample = make_sample(**vars(EXAMPLES[name].draw()))
    assert not correct_sample(sample, ["edges", "rounding", "fingers"]).corrections


@pytest.mark.parametrize("row_count", [2000, 50_000])
def test_window_follows_row_order_unit_origin_and_rotation(row_count):
    points = np.random.default_rng(1).random((row_count, 2))
    matrix = 1000 * np.array([[np.cos(0.5), np.sin(0.5)], [-np.sin(0.5), np.cos(0.5)]])
    expected = shapely.transform(detect_edges(points).window, lambda xy: xy @ matrix + 5e5)
    actual = detect_edges(points[::-1] @ matrix + 5e5).window
    assert shapely.hausdorff_distance(actual, expected) < 1e-6


def test_edges_are_named_across_the_antimeridian():
    points = np.c_[(NORMAL[:, 0] + 360) % 360 - 180, 40 - np.abs(NORMAL[:, 1])]
    sample = correct_edges(points, geometry="earth")
    assert "their north edge" in sample.corrections["edges"]
    assert make_sample(points, geometry="earth", window=sample.window).size == len(points)


def test_standardized_window_is_in_the_original_units():
    window = correct_edges(SQUARE * [1, 500], geometry="standardized").window
    assert window.area == pytest.approx(500, rel=0.02)


@pytest.mark.parametrize("arguments", [{"window": shapely.box(-1, -1, 2, 2)}, {"period": 1}])
def test_given_domain_is_kept(arguments):
    sample = correct_edges(SQUARE, **arguments)
    assert sample.window is arguments.get("window") and not sample.corrections


@pytest.mark.filterwarnings("error")
def test_arrays_are_corrected_unless_the_statistic_is_raw():
    result = confidence_region(SQUARE, bandwidth=0.1, n_boot=10)
    assert result.notes == (result.corrections["edges"],)
    assert result.evaluate([[0.005, 0.5]]).density == pytest.approx(1, abs=0.25)
    with pytest.warns(DataWarning, match="edge"):
        result = confidence_region(SQUARE, bandwidth=0.1, n_boot=10, statistic="raw")
    assert result.sample.window is None
    with pytest.raises(ValueError, match="corrections must be a list of names among tracks"):
        confidence_region(SQUARE, corrections="edges")
