import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from ridgeci_core import confidence_region, make_sample
from ridgeci_core.sample.canonical import canonicalize_sample
from ridgeci_core.structure.footprint import trace_footprint
from tests.core.helpers import draw_fault_points, draw_line_points

UNIT = 0.0137
FAULTS = draw_fault_points(900)
ROTATION_2D = Rotation.from_euler("z", 1.1).as_matrix()[:2, :2]
ROTATION_3D = Rotation.from_rotvec([0.3, -1.2, 0.8]).as_matrix()
LINE_3D = np.random.default_rng(0).normal(np.outer(np.linspace(0, 1, 400), [1, 0.5, 0.2]), 0.02)
WINDOW = shapely.box(5, 2, 50, 35)


def move_points(points):
    rotation = ROTATION_2D if points.shape[1] == 2 else ROTATION_3D
    return UNIT * points @ rotation + 40


def add_longitude(points):
    return np.c_[(points[:, 0] + 350) % 360 - 180, points[:, 1:]]


def shuffle_rows(**arguments):
    row_count = len(arguments["points"])
    order = np.random.default_rng(1).permutation(row_count)
    return {
        name: value[order] if np.shape(value)[:1] == (row_count,) else value
        for name, value in arguments.items()
    }


def summarize_result(result, unit):
    """Return the invariant numbers of `result`, with lengths in `unit`."""
    filaments = result.topology.filaments
    assert filaments
    lengths = [result.bandwidth, *(end for filament in filaments for end in filament.length_interval)]
    return np.r_[np.array(lengths) / unit, result.threshold, result.ridge.p_value, result.ridge.significant]


GROUPS = np.arange(len(FAULTS)) % 70
RANDOMS = np.random.default_rng(2).uniform(-2, [62, 42], (3000, 2))
DEGREES = FAULTS / 50 + [9.5, 40]
HYPOCENTERS = LINE_3D * [1, 1, 100] + [9.5, 40, 20]
BOX_POINTS = np.r_[draw_line_points(400, 0.01, 60), np.random.default_rng(3).random((200, 2))] % 1
EQUIVALENT_INPUTS = {
    "groups": (
        {"points": FAULTS, "groups": GROUPS},
        {"points": move_points(FAULTS), "groups": -GROUPS},
        UNIT,
    ),
    "polygon": (
        {"points": FAULTS, "window": WINDOW},
        {"points": move_points(FAULTS), "window": shapely.transform(WINDOW, move_points)},
        UNIT,
    ),
    "randoms": (
        {"points": FAULTS, "window": RANDOMS, "adaptive": False},
        {"points": move_points(FAULTS), "window": move_points(RANDOMS[::-1]), "adaptive": False},
        UNIT,
    ),
    "volume": ({"points": LINE_3D}, {"points": move_points(LINE_3D)}, UNIT),
    "sphere": (
        {"points": DEGREES, "geometry": "earth"},
        {"points": add_longitude(DEGREES), "geometry": "earth"},
        1,
    ),
    "depth": (
        {"points": HYPOCENTERS, "geometry": "earth"},
        {"points": add_longitude(HYPOCENTERS), "geometry": "earth"},
        1,
    ),
    "standardized": (
        {"points": FAULTS, "geometry": "standardized"},
        {"points": FAULTS * [UNIT, 70] + 3, "geometry": "standardized"},
        1,
    ),
    "periodic": (
        {"points": BOX_POINTS, "period": 1},
        {"points": UNIT * (BOX_POINTS - 0.5), "period": UNIT},
        UNIT,
    ),
}


@pytest.mark.parametrize("name", EQUIVALENT_INPUTS)
def test_equivalent_inputs_give_same_catalogue(name):
    arguments, equivalent_arguments, unit = EQUIVALENT_INPUTS[name]
    expected = summarize_result(confidence_region(**arguments, n_boot=50), 1)
    actual = summarize_result(confidence_region(**shuffle_rows(**equivalent_arguments), n_boot=50), unit)
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("dim", [2, 3])
def test_canonical_form_of_tied_isotropic_lattice_points_is_invariant(dim):
    rng = np.random.default_rng(0)
    points = rng.integers(6, size=(3000, dim)).astype(float)
    arguments = {"weights": rng.integers(1, 3, 3000), "groups": rng.integers(500, size=3000)}
    expected = canonicalize_sample(make_sample(points, **arguments))
    actual = canonicalize_sample(make_sample(**shuffle_rows(points=move_points(points), **arguments)))
    np.testing.assert_allclose(actual.points / UNIT, expected.points, atol=1e-9)
    np.testing.assert_allclose(actual.weights, expected.weights)
    np.testing.assert_array_equal(actual.groups, expected.groups)
    assert actual.geometry.base_length == pytest.approx(UNIT * expected.geometry.base_length)


def test_frame_is_unchanged_by_dropping_interior_rows():
    is_kept = np.linalg.norm(FAULTS - [20, 12], axis=1) > 2
    assert 0.01 < 1 - is_kept.mean() < 0.2
    frames = [canonicalize_sample(make_sample(points)).geometry.frame for points in (FAULTS, FAULTS[is_kept])]
    assert frames[0] == frames[1]


def test_canonical_sample_maps_input_rows():
    points = np.r_[FAULTS, FAULTS[:200]]
    weights = np.arange(len(points)) % 5
    canonical = canonicalize_sample(make_sample(points, weights=weights))
    rows, fractions = canonical.map_input_rows()
    np.testing.assert_array_equal(rows >= 0, weights > 0)
    np.testing.assert_array_equal(canonical.coordinates[rows[rows >= 0]], points[rows >= 0])
    np.testing.assert_allclose(np.bincount(rows[rows >= 0], fractions[rows >= 0]), 1)
    assert canonicalize_sample(canonical) is canonical


def test_per_axis_location_errors_follow_rotated_axes():
    points = draw_line_points(400, 0.02, 80)
    errors = np.tile([0.002, 0.015], (400, 1))
    result = confidence_region(points, location_error=errors, n_boot=50)
    rotated = confidence_region(points[:, ::-1] * [-1, 1], location_error=errors[:, ::-1], n_boot=50)
    scatter = result.topology.filaments[0].scatter
    assert scatter == pytest.approx(np.sqrt(0.02**2 - 0.015**2), rel=0.2)
    assert rotated.topology.filaments[0].scatter == pytest.approx(scatter, rel=1e-3)


def test_footprint_is_equivariant():
    expected = shapely.transform(trace_footprint(make_sample(FAULTS)), move_points)
    actual = trace_footprint(make_sample(move_points(FAULTS[::-1])))
    assert actual.symmetric_difference(expected).area < 1e-6 * expected.area


def test_rows_of_several_batches_are_sorted_independently_of_order():
    points = np.random.default_rng(0).normal(size=(150_000, 2))
    points[:70_000] = points[:70_000] * 1e-7 + 1  # these keys differ only in their low bits
    expected, actual = (canonicalize_sample(make_sample(rows)) for rows in (points, points[::-1]))
    np.testing.assert_array_equal(actual.points, expected.points)
    np.testing.assert_array_equal(expected.coordinates[expected.row_indices], points)
