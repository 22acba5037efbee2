"""Galaxy groups that are stretched along the line of sight, and rounded coordinates."""

import numpy as np
import pytest

from ridgeci_core import confidence_region, make_sample
from ridgeci_core.corrections.fingers import compress_fingers
from ridgeci_core.corrections.samples import correct_sample

CENTER = np.array([[0], [0], [200]])


def add_field_galaxies(points):
    return np.c_[points, CENTER + np.random.default_rng(1).uniform(-60, 60, (3, 5000))]


def draw_cluster(count, width, length, center=CENTER):
    return center + np.random.default_rng(count).normal(0, [[width], [width], [length]], (3, count))


def draw_filament(length, tilt_degrees):
    tilt = np.radians(tilt_degrees)
    positions = np.random.default_rng(2).uniform(-length / 2, length / 2, 300)
    return draw_cluster(300, 0.7, 0.7) + np.outer([np.sin(tilt), 0, np.cos(tilt)], positions)


@pytest.mark.parametrize(("count", "width", "length"), [(30, 0.4, 5), (150, 1, 10), (1000, 1.5, 15)])
def test_finger_becomes_round(count, width, length):
    points = add_field_galaxies(draw_cluster(count, width, length))
    fingers = compress_fingers(points)
    assert (fingers.group_count, fingers.member_count) == (1, pytest.approx(count, rel=0.15))
    assert np.quantile(np.abs(fingers.distances[:count] - 200), 0.68) < 2.5 * width
    np.testing.assert_allclose(compress_fingers(points[:, ::-1]).distances[::-1], fingers.distances)


@pytest.mark.parametrize(
    "points",
    [np.zeros((3, 0)), draw_cluster(300, 1, 1), *(draw_filament(50, tilt) for tilt in (0, 10, 45, 90))],
    ids=["field", "round", "radial", "tilted", "oblique", "transverse"],
)
def test_other_structures_are_not_compressed(points):
    assert compress_fingers(add_field_galaxies(points)) is None


def test_stretched_cluster_is_a_filament_only_without_the_correction():
    rng = np.random.default_rng(0)
    cluster = rng.normal([150, 0, 0.05], [0.2, 0.2, 0.0025], (200, 3))
    points = np.r_[cluster, rng.normal([150, 0, 0.05], [4, 4, 0.005], (600, 3))]
    options = {"geometry": "sky", "n_boot": 10, "bandwidth": 3, "null_model": "poisson"}
    assert confidence_region(points, corrections=(), **options).topology.filaments
    result = confidence_region(points, **options)
    assert not result.topology.filaments
    np.testing.assert_array_equal(result.sample.coordinates[:, :2], points[:, :2])


@pytest.mark.parametrize("azimuth", [15, 50])
def test_scatter_of_rounded_line_excludes_the_rounding(azimuth):
    rng = np.random.default_rng(0)
    sine, cosine = np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))
    points = np.c_[rng.uniform(-100, 100, 2000), rng.normal(0, 4, 2000)] @ [[sine, cosine], [cosine, -sine]]
    result = confidence_region(points.round(-1), n_boot=10)
    [filament] = result.topology.filaments
    assert "grid of 10 by 10" in result.corrections["rounding"]
    assert filament.n_points > 1900
    assert filament.scatter == pytest.approx(4, rel=0.1)  # 4.9 with the rounding


def test_rounding_keeps_given_errors_and_ignores_repeated_rows():
    points = np.random.default_rng(0).normal(0, 3, (1000, 2))
    for sample in (
        make_sample(points.round(), location_error=np.ones(1000)),
        make_sample(points.round(2).repeat(3, axis=0), groups=np.arange(3000) // 30),
    ):
        assert correct_sample(sample, ["rounding"]) is sample
