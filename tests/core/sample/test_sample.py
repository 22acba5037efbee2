import numpy as np
import pytest
import shapely

from ridgeci_core import ParameterError, confidence_region, make_sample
from ridgeci_core.sample.duplicates import estimate_rounding_steps
from tests.core.helpers import draw_example_points, fit_example

RING_POINTS = draw_example_points("flat-ring")
LINE_X = np.linspace(0, 1, 100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": np.r_[RING_POINTS, [[np.nan, 0]]]}, "points must be finite.*row 2000"),
        ({"points": np.ma.masked_greater(RING_POINTS, 1.4)}, "points must be finite"),
        ({"points": RING_POINTS[:5]}, "at least 20 rows; got 5"),
        ({"points": RING_POINTS[:, 0]}, "shape"),
        ({"points": RING_POINTS[:, :1]}, "2 to 6 columns; got 1"),
        ({"points": np.tile(RING_POINTS, 4)}, "2 to 6 columns; got 8"),
        ({"points": [["a", "b"]] * 30}, "real numbers"),
        ({"points": np.ones((100, 2))}, "distinct positions"),
        ({"points": np.c_[LINE_X, 3 * LINE_X + 1]}, "one straight line"),
        ({"points": np.c_[LINE_X, 3 * LINE_X] + 5e6}, "one straight line"),
        ({"points": np.c_[RING_POINTS, RING_POINTS[:, 0]]}, "flat subspace"),
        ({"points": RING_POINTS * 100, "geometry": "earth"}, "latitudes .* between -90 and 90"),
        ({"points": np.c_[RING_POINTS, -np.abs(RING_POINTS[:, 0])], "geometry": "sky"}, "redshifts"),
        ({"weights": -np.ones(2000)}, "weights must be finite and not negative; got -1.0 in row 0"),
        ({"weights": np.r_[np.ones(1999), np.nan]}, "weights must .* row 1999"),
        ({"weights": np.ones(3)}, "weights must have one value for each"),
        ({"groups": np.arange(2000) % 3}, "groups must have at least 10 distinct values; got 3"),
        ({"groups": [None, *range(1999)]}, "groups must have no missing value"),
        ({"window": shapely.box(5, 5, 6, 6)}, "window must hold at least"),
        ({"window": shapely.Point(0, 0)}, "window must be a polygon"),
        ({"window": RING_POINTS + 100}, "window must cover the points"),
    ],
)
def test_invalid_data_raises_parameter_error(arguments, message):
    with pytest.raises(ParameterError, match=message):
        confidence_region(**{"points": RING_POINTS, **arguments})


def test_result_is_invariant_to_scale_of_weights():
    weights = np.random.default_rng(0).lognormal(size=2000)
    original = confidence_region(RING_POINTS, weights=weights, n_boot=100)
    rescaled = confidence_region(RING_POINTS, weights=weights * 1e9, n_boot=100)
    assert rescaled.bandwidth == original.bandwidth
    assert rescaled.threshold == pytest.approx(original.threshold, rel=1e-4)


def test_unequal_weights_widen_band():
    weights = np.random.default_rng(0).lognormal(size=2000)
    weighted = confidence_region(RING_POINTS, weights=weights, bandwidth=0.2, n_boot=250)
    assert weighted.support_fraction > 1.3 * fit_example("flat-ring").support_fraction


def test_zero_weight_rows_are_dropped():
    points = np.r_[RING_POINTS, RING_POINTS + 0.5]
    padded = confidence_region(points, weights=np.repeat([1, 0], 2000), bandwidth=0.2, n_boot=250)
    assert padded.threshold == fit_example("flat-ring").threshold


@pytest.mark.parametrize("has_groups", [True, False])
def test_duplicating_every_row_preserves_band_and_bandwidth(has_groups):
    groups = np.repeat(np.arange(2000), 10).astype(str) if has_groups else None
    original = confidence_region(RING_POINTS, n_boot=2000)
    duplicated = confidence_region(np.repeat(RING_POINTS, 10, axis=0), groups=groups, n_boot=2000)
    assert duplicated.bandwidth == pytest.approx(original.bandwidth, rel=0.02)
    assert duplicated.threshold == pytest.approx(original.threshold, rel=0.03)
    assert duplicated.support_fraction == pytest.approx(original.support_fraction, rel=0.05)
    assert any("repeat" in note for note in duplicated.notes) != has_groups


def test_duplicate_rows_are_detected():
    assert make_sample(np.repeat(draw_example_points("flat-ring", 100_000), 2, axis=0)).notes
    assert make_sample(np.r_[RING_POINTS, RING_POINTS[:200]]).notes
    assert make_sample(np.repeat(np.round(RING_POINTS, 2), 5, axis=0)).notes


def test_ties_from_rounding_are_not_treated_as_duplicates():
    assert not make_sample(np.round(draw_example_points("flat-ring", 200_000), 2)).notes
    assert not make_sample(np.round(RING_POINTS, 1)).notes
    assert not make_sample(np.round(RING_POINTS / 0.02) * 0.02).notes


def test_heavily_duplicated_point_affects_only_its_neighborhood():
    result = confidence_region(np.r_[RING_POINTS, np.tile([1.0, 0.0], (8000, 1))], n_boot=250)
    assert 0.15 < result.bandwidth < 0.3
    assert result.contains([-0.96, 0])[0]
    assert not result.contains([-0.78, 0])[0]


def test_resampling_whole_groups_widens_band():
    grouped = fit_example("road-tracks", 8000)
    ungrouped = confidence_region(grouped.sample.coordinates, bandwidth=grouped.bandwidth, n_boot=250)
    assert np.median(grouped.ridge.width) > 1.5 * np.median(ungrouped.ridge.width)


def test_counts_give_same_band_as_individual_points():
    points = np.round(draw_example_points("uneven-ring", 20_000) / 0.05) * 0.05
    bin_centers, counts = np.unique(points, axis=0, return_counts=True)
    unbinned = confidence_region(points, bandwidth=0.15)
    binned = confidence_region(np.r_[bin_centers, [[9, 9]]], counts=np.r_[counts, 0], bandwidth=0.15)
    assert binned.sample.effective_size == pytest.approx(20_000)
    assert binned.threshold == pytest.approx(unbinned.threshold, rel=0.03)
    assert binned.polygons.area == pytest.approx(unbinned.polygons.area, rel=0.03)


@pytest.mark.parametrize("counts", [np.full(2000, 0.5), np.full(2000, -1), np.ones(3), np.zeros(2000)])
def test_invalid_counts_raise_parameter_error(counts):
    with pytest.raises(ParameterError, match=r"^counts must"):
        make_sample(RING_POINTS, counts=counts)


def test_far_point_does_not_make_coordinates_look_rounded():
    points = np.r_[np.random.default_rng(0).normal(size=(500, 2)), [[5e9, 5e9]]]
    assert not estimate_rounding_steps(points).any()
    np.testing.assert_allclose(estimate_rounding_steps(points.round(1)), 0.1)
