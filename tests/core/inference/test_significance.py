import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import cKDTree

from ridgeci_core import Analysis, Settings, make_sample
from ridgeci_core.inference.randomization import SampleRandomizer
from ridgeci_core.inference.significance import DEFAULT_SIGNIFICANCE_TUNING, _estimate_exceedance_counts


def draw_clumps(seed, clump_count=100, scatter=0.004, dim=2):
    rng = np.random.default_rng([21, seed])
    return rng.normal(np.repeat(rng.random((clump_count, dim)), 12, axis=0), scatter)


def draw_line(seed, point_count=400):
    rng = np.random.default_rng([22, seed])
    return rng.normal(np.c_[rng.uniform(0.2, 0.8, point_count), np.full(point_count, 0.5)], 0.004)


def fit_points(points, **settings):
    return Analysis(make_sample(points)).result(Settings(n_boot=20, **settings))


def count_pairs(points, distance):
    return len(cKDTree(points).query_pairs(distance))


@pytest.fixture(scope="module")
def line_among_clumps():
    return fit_points(np.r_[draw_line(0), draw_clumps(0, 250)])


def test_random_clumps_give_filaments_only_under_the_poisson_null():
    analyses = [Analysis(make_sample(draw_clumps(seed))) for seed in range(16)]
    counts = {
        name: sum(analysis.result(Settings(null_model=name)).ridge.significant.any() for analysis in analyses)
        for name in ("clustered", "poisson")
    }
    assert stats.binomtest(int(counts["clustered"]), 16, 0.1, alternative="greater").pvalue > 0.01
    assert counts["poisson"] >= 14


def test_line_among_clumps_is_a_filament_and_chance_chains_are_candidates(line_among_clumps):
    topology = line_among_clumps.topology
    distances = cKDTree(np.concatenate([filament.points for filament in topology.filaments])).query(
        np.c_[np.linspace(0.22, 0.78, 20), np.full(20, 0.5)]
    )[0]
    assert distances.max() < 0.01
    for filament in topology.filaments:
        assert topology.min_p_value <= filament.p_value <= filament.q_value <= 0.1
    candidates = topology.candidates
    assert len(candidates) > 5
    assert [candidate.number for candidate in candidates] == list(
        len(topology.filaments) + 1 + np.arange(len(candidates))
    )
    for candidate in candidates:
        assert candidate.q_value > 0.1
        assert line_among_clumps.ridge.candidate[candidate.ridge_points].all()
        assert not line_among_clumps.ridge.significant[candidate.ridge_points].any()
        assert candidate.length == pytest.approx(
            sum(np.linalg.norm(np.diff(part, axis=0), axis=1).sum() for part in candidate.parts), rel=0.5
        )


def test_poisson_null_has_no_candidates():
    topology = fit_points(draw_clumps(0, 40), null_model="poisson").topology
    assert topology.filaments
    assert not topology.candidates


def test_small_alpha_draws_enough_shuffles_to_support_it():
    analysis = Analysis(make_sample(draw_line(1)))
    for alpha, expected_p_value in ((0.1, 0.01), (0.004, 0.004)):
        topology = analysis.result(Settings(alpha=alpha)).topology
        assert topology.min_p_value == pytest.approx(expected_p_value)
        assert [filament.q_value for filament in topology.filaments] == [topology.min_p_value]


def test_pickled_result_has_the_same_q_values(line_among_clumps):
    copy = pickle.loads(pickle.dumps(fit_points(line_among_clumps.sample.coordinates)))
    np.testing.assert_array_equal(copy.ridge.q_value, line_among_clumps.ridge.q_value)


def test_tail_estimate_is_calibrated_for_its_model():
    rng = np.random.default_rng(0)
    masses = 2.5 * np.expm1(rng.exponential(0.4, (4000, 5, 20)))  # 20 segments in a sample and four shuffles
    counts = np.concatenate(
        [
            _estimate_exceedance_counts(trial[0], trial[1:].ravel(), 20, DEFAULT_SIGNIFICANCE_TUNING)[
                [trial[0].argmax()]
            ]
            for trial in masses
        ]
    )
    for alpha in (0.1, 0.01):
        assert 0.5 * alpha < np.mean(counts / 4 <= alpha) < 1.2 * alpha


@pytest.mark.parametrize(("scatter", "dim"), [(0.003, 2), (0.015, 2), (0.02, 3)])
def test_shuffle_preserves_the_close_pairs_of_clumps(scatter, dim):
    points = draw_clumps(0, 200, scatter, dim)
    randomizer = SampleRandomizer(fit_points(points).stages.significance.segments, "clustered", seed=0)
    shuffles = [randomizer.draw_sample(index).points.T for index in range(5)]
    pairs_per_point = np.mean([count_pairs(shuffle, 3 * scatter) / len(shuffle) for shuffle in shuffles])
    # Overlapping clumps are moved as one, which adds pairs and makes the test conservative.
    assert 0.85 < pairs_per_point / (count_pairs(points, 3 * scatter) / len(points)) < 1.75


def test_shuffle_of_uniform_points_adds_few_close_pairs():
    points = np.random.default_rng(0).random((4000, 2))
    randomizer = SampleRandomizer(fit_points(points).stages.significance.segments, "clustered", seed=0)
    shuffle = randomizer.draw_sample(0).points.T
    assert count_pairs(shuffle, 0.02) == pytest.approx(count_pairs(points, 0.02), rel=0.15)


def test_centerline_grows_along_a_tail_too_sparse_for_the_ridge():
    rng = np.random.default_rng(0)
    tail = rng.normal(np.c_[np.linspace(0.86, 1.6, 10), np.full(10, 0.5)], 0.004)
    result = fit_points(np.r_[draw_line(0), tail], bandwidth=0.02)
    assert result.ridge.points[result.ridge.significant, 0].max() < 0.9
    (path,) = result.topology.paths
    assert path.centerline.points[:, 0].max() > 1.5
    assert np.abs(path.centerline.points[:, 1] - 0.5).max() < 0.03


def test_centerline_does_not_grow_along_the_edge_of_the_background():
    rng = np.random.default_rng(0)
    background = rng.uniform([0, 0.42], [2, 2.42], (2000, 2))
    topology = fit_points(np.r_[draw_line(0), background]).topology
    assert topology.paths[0].length == pytest.approx(0.6, abs=0.05)
