import cProfile
import pstats
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from scipy import stats

from ridgeci_core import Settings, make_sample
from ridgeci_core.coverage import BandStudy, Study, Tally, escaped, score_curve
from ridgeci_core.errors import ParameterError
from ridgeci_core.examples import EXAMPLES, EmpiricalPopulation, TrueCenterline
from tests.core.helpers import draw_fault_points


@pytest.mark.parametrize(
    ("population", "n", "bandwidth"),
    [
        (EXAMPLES["uneven-ring"], 2000, 0.2),
        (EXAMPLES["polar-ring"], 1000, 7),
        (EXAMPLES["weighted-ring"], 2000, 0.25),
    ],
    ids=["ring", "sphere", "weights"],
)
def test_default_region_has_nominal_coverage(population, n, bandwidth):
    tally = Tally.of(list(Study(population, Settings(bandwidth=bandwidth, n_boot=250), n).run(120)), 0.1)
    assert stats.binomtest(tally.hits, tally.samples, 0.9).pvalue > 0.01


def test_default_region_does_not_undercover_narrow_faults():
    study = Study(
        EmpiricalPopulation(make_sample(draw_fault_points())), Settings(bandwidth=3, n_boot=250), 3000
    )
    tally = Tally.of(list(study.run(100)), 0.1)
    assert stats.binomtest(tally.hits, tally.samples, 0.9, alternative="less").pvalue > 0.01


@pytest.mark.parametrize("statistic", ["raw", "standardized"])
def test_trial_outcome_is_reproducible_from_index(statistic):
    study = Study(EXAMPLES["flat-ring"], Settings(bandwidth=0.2, n_boot=100, alpha=0.5, statistic=statistic))
    trials = list(study.run(10))
    assert 0 < Tally.of(trials, 0.5).hits < 10
    for trial in trials:
        result = study.result(trial.index)
        assert trial.covers(0.5) == (len(escaped(result, study.truth(result))) == 0)


def test_region_study_analyzes_no_shuffle_and_fits_no_centerline():
    study = Study(EXAMPLES["cross"], Settings(n_boot=50), 500)
    with cProfile.Profile() as profile:
        study.run_trial(0)
    functions = pstats.Stats(profile).get_stats_profile().func_profiles
    assert int(functions["estimate_ridge"].ncalls) <= 2  # the sample's and, unless it is cached, the true one
    assert "fit_network" not in functions


def test_executor_gives_identical_trials():
    study = Study(EXAMPLES["cross"], Settings(n_boot=50), 500)
    with ThreadPoolExecutor(3) as executor:
        for serial_trial, parallel_trial in zip(study.run(9), study.run(9, executor), strict=True):
            assert serial_trial.true_supremum == parallel_trial.true_supremum
            np.testing.assert_array_equal(serial_trial.suprema, parallel_trial.suprema)


def test_empirical_population_draws_whole_groups():
    draw = EmpiricalPopulation(EXAMPLES["road-tracks"].draw(2000).to_sample()).draw(1000)
    assert np.bincount(draw.groups).tolist() == [20] * 50


@pytest.mark.parametrize(("hits", "samples"), [(0, 10), (87, 100), (10, 10)])
def test_tally_interval_is_clopper_pearson(hits, samples):
    expected = tuple(stats.binomtest(hits, samples).proportion_ci())
    assert Tally(hits, samples, 0).interval == pytest.approx(expected)


def test_population_without_known_ridge_raises_parameter_error():
    with pytest.raises(ParameterError, match=r"must have a known ridge.*log density and the smoothed target"):
        next(Study(EXAMPLES["noise"], Settings(n_boot=10)).run(1))


@pytest.mark.parametrize(
    ("name", "expected_closed_flags"),
    [
        ("sun-cross", [True, False, False]),
        ("polar-ring", [True]),
        ("two-scales", [False] * 4),
        ("sheet", []),
        ("noise", []),
    ],
)
def test_skeleton_is_split_into_its_curves(name, expected_closed_flags):
    assert [curve.is_closed for curve in EXAMPLES[name].build_true_centerlines()] == expected_closed_flags


def test_band_trial_agrees_with_polygons_of_band():
    study = BandStudy(EXAMPLES["flat-ring"], Settings(bandwidth=0.25, n_boot=100, alpha=0.5), 500)
    [circle] = study.get_true_centerlines()
    trials = list(study.run(10))
    assert 0 < Tally.of(trials, 0.5).hits < 10
    for trial in trials:
        result = study.result(trial.index)
        polygons = result.filament_polygons
        assert trial.extent == 1
        # The polygons are chords of the band, so they decide only a sample that is not at the limit.
        tolerance = 0.02 * result.topology.filaments[0].band_width
        inner, outer = (polygons.buffer(sign * tolerance) for sign in (-1, 1))
        assert shapely.contains_xy(inner, circle.points).all() <= trial.covers(0.5)
        assert trial.covers(0.5) <= shapely.contains_xy(outer, circle.points).all()
        assert trial.covers(0.5) == (len(score_curve(result, circle).uncovered_points) == 0)
        assert trial.support_fraction == pytest.approx(polygons.area / result.stages.support.size, rel=0.02)


def test_each_path_is_judged_only_along_its_curve_and_away_from_ends():
    study = BandStudy(EXAMPLES["cross"], Settings(bandwidth=0.12, n_boot=50), 1000)
    assert Tally.of([study.run_trial(0)], 0.1).samples == 2
    result = study.result(0)
    bar = study.get_true_centerlines()[0]
    assert np.abs(bar.points[score_curve(result, bar).is_judged]).max() == pytest.approx(0.65, abs=0.05)
    diagonal = TrueCenterline(np.linspace((-1, -1), (1, 1), 200), bar.scatter)
    assert not score_curve(result, diagonal).is_judged.any()


def test_band_study_of_catalogue_raises_parameter_error():
    study = BandStudy(EmpiricalPopulation(make_sample(draw_fault_points())), Settings())
    with pytest.raises(ParameterError, match=r"known curves.*got a catalogue"):
        study.run_trial(0)
