"""End-to-end properties of `confidence_region`, `Analysis` and `Result`."""

import doctest
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ridgeci_core import Analysis, DataWarning, Settings, confidence_region, make_sample
from ridgeci_core import analysis as analysis_module
from ridgeci_core.interrupt import install_interrupt_hook
from tests.core.helpers import draw_example_points, fit_example

RING = draw_example_points("uneven-ring")
ROTATION = np.array([[np.cos(0.7), np.sin(0.7)], [-np.sin(0.7), np.cos(0.7)]])


@pytest.mark.parametrize("statistic", ["standardized", "raw"])
@pytest.mark.parametrize(
    ("transformed_points", "scale"),
    [(RING @ ROTATION, 1), (RING + 5e6, 1), (RING * 1e-6, 1e-6), (RING * 1e6, 1e6)],
)
def test_result_is_approximately_invariant_to_rotation_translation_and_scale(
    transformed_points, scale, statistic
):
    baseline = fit_example("uneven-ring", n_boot=5000, statistic=statistic)
    result = confidence_region(transformed_points, bandwidth=0.2 * scale, n_boot=5000, statistic=statistic)
    assert result.threshold * (scale if statistic == "raw" else 1) == pytest.approx(
        baseline.threshold, rel=0.05
    )
    assert result.polygons.area / scale**2 == pytest.approx(baseline.polygons.area, rel=0.1)


def test_distant_outlier_changes_neither_result_nor_mesh_size():
    baseline = fit_example("uneven-ring", n_boot=5000)
    result = confidence_region(np.r_[RING, [[2e5, -2e5]]], bandwidth=0.2, n_boot=5000)
    assert result.threshold == pytest.approx(baseline.threshold, rel=0.03)
    assert result.support_fraction == pytest.approx(baseline.support_fraction, rel=0.05)
    assert result.stages.estimate.mesh.volumes.size < 1.1 * baseline.stages.estimate.mesh.volumes.size


def test_result_is_independent_of_previous_settings():
    final_settings = Settings(bandwidth=0.17, rho_n=2.2, n_boot=700, alpha=0.05, rng=3)
    analysis = Analysis(make_sample(RING))
    for change in (
        {"n_boot": 100},
        {"bandwidth": 0.4},
        {"rho_n": 0},
        {"rho_n": 3, "n_boot": 300},
        {"rho_n": 9},
    ):
        assert analysis.result(replace(final_settings, **change)).threshold > 0
    cached_result = analysis.result(final_settings)
    fresh_result = confidence_region(RING, **vars(final_settings))
    np.testing.assert_array_equal(cached_result.suprema, fresh_result.suprema)
    assert cached_result.polygons.equals_exact(fresh_result.polygons, 0)


def test_rng_determines_replicates():
    first_suprema, second_suprema = (confidence_region(RING, n_boot=50, rng=seed).suprema for seed in (1, 2))
    assert not np.array_equal(first_suprema, second_suprema)
    first, second = (confidence_region(RING, n_boot=50, rng=np.random.default_rng(5)) for _ in range(2))
    assert first.threshold == second.threshold


def test_threads_share_one_estimate():
    analysis = Analysis(make_sample(RING))
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda _: analysis.result(Settings()), range(4)))
        assert len(set(executor.map(lambda result: result.threshold, results))) == 1
    assert all(result.stages.estimate is results[0].stages.estimate for result in results)


def test_estimate_cache_evicts_beyond_capacity():
    analysis = Analysis(make_sample(RING), cache_bytes=1)
    first = analysis.result(Settings(bandwidth=0.2)).stages.estimate
    assert analysis.result(Settings(bandwidth=0.2)).stages.estimate is first
    analysis.result(Settings(bandwidth=0.3))
    assert analysis.result(Settings(bandwidth=0.2)).stages.estimate is not first


@pytest.mark.parametrize("progress_fraction", [0.05, 0.5, 0.95])
def test_interruption_leaves_no_partial_state(progress_fraction):
    calls = []
    counted_analysis = Analysis(make_sample(RING))
    with install_interrupt_hook(lambda: calls.append(1)):
        counted_analysis.result(Settings(bandwidth=0.1, n_boot=250)).run_bootstrap()
    analysis = Analysis(make_sample(RING))
    remaining_calls = iter(range(int(progress_fraction * len(calls))))

    def interrupt_when_exhausted():
        if next(remaining_calls, None) is None:
            raise InterruptedError

    with pytest.raises(InterruptedError), install_interrupt_hook(interrupt_when_exhausted):
        analysis.result(Settings(bandwidth=0.1, n_boot=250)).run_bootstrap()
    fresh_result = fit_example("uneven-ring", bandwidth=0.1)
    assert analysis.result(Settings(bandwidth=0.1, n_boot=250)).threshold == fresh_result.threshold


def test_dataframes_and_lists_are_accepted_and_input_array_is_copied():
    expected = fit_example("uneven-ring").threshold
    assert confidence_region(pd.DataFrame(RING), bandwidth=0.2, n_boot=250).threshold == expected
    assert confidence_region(RING.tolist(), bandwidth=0.2, n_boot=250).threshold == expected
    input_array = np.asfortranarray(RING.copy())
    result = confidence_region(input_array, bandwidth=0.2, n_boot=250)
    input_array[:] = 0
    np.testing.assert_array_equal(result.sample.coordinates, RING)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("bandwidth", value) for value in (0, -1, np.nan, np.inf, "wide", 1e-15)),
        *(("alpha", value) for value in (0, 1, 90)),
        *(("n_boot", value) for value in (0, 10.5, 10**9, True)),
        ("rho_n", -1),
        ("bootstrap", "wild"),
        ("statistic", "z"),
        ("target", "true"),
        ("log_density", "no"),
        ("density_floor", 1),
        ("ridge_dim", 0),
        ("ridge_dim", 2),
        ("geometry", "flat"),
        ("rng", -1),
    ],
)
def test_invalid_setting_error_names_parameter_and_value(name, value):
    with pytest.raises(ValueError, match=f"^{name} must .*; got"):
        confidence_region(RING, **{name: value})


def test_bandwidth_exceeding_mesh_limit_is_rejected():
    with pytest.raises(ValueError, match="too small"):
        confidence_region(draw_example_points("noise", 200_000), bandwidth=1e-6)


def test_claim_and_advice_state_level_target_and_problems():
    assert "90% confidence" in repr(fit_example("flat-ring"))
    assert "smoothed at bandwidth 0.2" in fit_example("flat-ring").claim
    assert "density itself" in fit_example("flat-ring", target="unsmoothed").claim
    assert fit_example("flat-ring").advice is None
    assert "searched area" in fit_example("flat-ring").claim
    assert "local bandwidth (median" in fit_example("sun-cross", bandwidth=None).claim
    assert "fills" in fit_example("noise").advice
    assert "narrower" in fit_example("flat-ring", bandwidth=3).advice
    assert (
        fit_example("flat-ring", bandwidth=0.1).advice is None
    )  # the band is wide, but the ring is significant
    assert "point or two" in fit_example("flat-ring", 50, bandwidth=0.01).advice


@pytest.mark.parametrize(
    ("alpha", "expected_count", "expected_level"), [(0.001, 999, "99.9%"), (0.00002, 49_999, "99.998%")]
)
def test_replicate_count_is_raised_to_resolve_alpha(alpha, expected_count, expected_level):
    result = confidence_region(RING[:200], bandwidth=0.3, alpha=alpha, n_boot=10)
    assert len(result.suprema) == expected_count
    assert expected_level in result.claim
    with pytest.raises(ValueError, match="alpha must be at least"):
        Settings(alpha=1e-9)


def test_truncation_and_unequal_scales_produce_warnings():
    assert not fit_example("flat-ring").warnings
    with pytest.warns(DataWarning, match="edge"):
        assert (
            "edge" in confidence_region(draw_example_points("noise"), n_boot=10, corrections=()).warnings[0]
        )
    with pytest.warns(DataWarning, match="spreads"):
        assert "spreads" in repr(confidence_region(RING * [1, 50], n_boot=10))


@pytest.mark.parametrize("window", [None, RING * 2], ids=["plain", "random points"])
def test_pickled_result_keeps_caches_and_supports_further_queries(window):
    result = confidence_region(draw_example_points("sun-cross", 3000), window=window, n_boot=250)
    lengths = [filament.length for filament in result.topology.filaments]
    restored = pickle.loads(pickle.dumps(result))
    assert restored.stages.resampling.is_cached(restored.settings.replicates, restored.settings.rho)
    assert restored.threshold == result.threshold
    assert [filament.length for filament in restored.topology.filaments] == lengths
    assert restored.flatness_test() == result.flatness_test()


def test_ridge_and_level_sets_do_not_run_bootstrap():
    settings = Settings(bandwidth=0.2, n_boot=250)
    result = Analysis(make_sample(RING)).result(settings)
    assert not result.stages.significance.is_computed
    assert result.ridge.significant.any()
    assert result.stages.significance.is_computed
    assert result.level_set(np.inf) is result.stages.support
    assert result.level_set(1.0).threshold == 1.0
    assert not result.stages.resampling.is_cached(settings.replicates, settings.rho)

    result.run_bootstrap()
    assert result.stages.resampling.is_cached(settings.replicates, settings.rho)
    assert result.level_set(result.threshold) is result.stages.region


def test_replacing_settings_shares_estimate_and_recomputes_threshold():
    result = fit_example("uneven-ring")
    stricter_result = replace(result, settings=replace(result.settings, alpha=0.01))
    assert stricter_result.stages.estimate is result.stages.estimate
    assert stricter_result.threshold > result.threshold


def test_docstring_examples_pass():
    failure_count, attempt_count = doctest.testmod(analysis_module)
    assert attempt_count
    assert not failure_count
