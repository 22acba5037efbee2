from dataclasses import replace

import numpy as np
import pytest
import shapely

from ridgeci_core import Analysis, Settings, confidence_region, make_sample
from ridgeci_core.bootstrap.replicates import Resampler, ResamplerTuning
from ridgeci_core.bootstrap.sources import SourceAggregationTuning
from ridgeci_core.bootstrap.suprema import BootstrapSuprema, SupremaTuning, compute_upper_quantile
from ridgeci_core.bootstrap.targets import TargetSelectionTuning
from ridgeci_core.examples import EXAMPLES
from tests.core import reference
from tests.core.helpers import draw_example_points, draw_fault_points, fit_example

RIDGE_ONLY_OPTIONS = {"rho_n": 0, "n_boot": 3000, "density_floor": 0.05}


@pytest.mark.parametrize("has_positive_rho", [False, True], ids=["ridge", "rho"])
@pytest.mark.parametrize("log_density", [True, False], ids=["log", "plain"])
@pytest.mark.parametrize("bootstrap", ["empirical", "multiplier"])
@pytest.mark.parametrize("statistic", ["raw", "standardized"])
def test_threshold_matches_pointwise_reference_bootstrap(statistic, bootstrap, log_density, has_positive_rho):
    sample_points = draw_example_points("uneven-ring", 1000)
    h = 0.28
    options = {"statistic": statistic, "bootstrap": bootstrap}
    default_result = fit_example("uneven-ring", 1000, bandwidth=h, log_density=log_density, **options)
    rho = default_result.stages.resampling.max_rho / 3 if has_positive_rho else 0.0
    result = confidence_region(
        sample_points, bandwidth=h, rho_n=rho, log_density=log_density, n_boot=6000, **options
    )
    expected = reference.compute_threshold(
        sample_points, result.ridge.points, h, log=log_density, rho=rho, n_boot=2000, **options
    )
    assert result.threshold == pytest.approx(expected, rel=0.05)


def test_threshold_includes_scatter_within_bins():
    sample_points = replace(EXAMPLES["flat-ring"], noise=0.03).draw(1000).points
    result = confidence_region(sample_points, bandwidth=0.2, rho_n=0, n_boot=6000)
    options = {"statistic": "standardized", "bootstrap": "empirical", "log": True, "rho": 0}
    expected = reference.compute_threshold(sample_points, result.ridge.points, 0.2, n_boot=2000, **options)
    assert 0.97 < result.threshold / expected < 1.1  # resampling only the bin centers gives 0.85


def test_grouped_threshold_matches_group_reference_bootstrap():
    rng = np.random.default_rng(0)
    groups = np.arange(1200) // 12
    angles = rng.uniform(0, 2 * np.pi, 100)[groups] + rng.uniform(0, 1.5, 1200)
    sample_points = rng.normal(
        np.c_[np.cos(angles), np.sin(angles)] * rng.normal(1, 0.1, 100)[groups, None], 0.05
    )
    result = confidence_region(
        sample_points, bandwidth=0.25, groups=groups, statistic="raw", **RIDGE_ONLY_OPTIONS
    )
    expected = reference.compute_threshold_on_points(
        result.ridge.points, sample_points, 0.25, groups=groups, raw=True
    )
    assert result.threshold == pytest.approx(expected, rel=0.06)
    assert expected > 1.3 * reference.compute_threshold_on_points(
        result.ridge.points, sample_points, 0.25, raw=True
    )


def test_threshold_in_3d_matches_pointwise_reference_bootstrap():
    sample_points = draw_example_points("helix", 1200)
    result = confidence_region(sample_points, bandwidth=0.25, **RIDGE_ONLY_OPTIONS)
    expected = reference.compute_threshold_on_points(
        result.ridge.points[result.ridge.converged], sample_points, 0.25
    )
    assert result.threshold == pytest.approx(expected, rel=0.05)


def test_windowed_threshold_matches_edge_corrected_reference():
    sample_points = draw_example_points("flat-ring", 1500)
    sample_points = sample_points[(np.abs(sample_points) < [1.1, 2]).all(axis=1)]
    grid = np.mgrid[-1.09:1.09:110j, -1.98:1.98:100j]
    result = confidence_region(
        sample_points, bandwidth=0.25, window=shapely.box(-1.1, -2, 1.1, 2), **RIDGE_ONLY_OPTIONS
    )
    expected = reference.compute_threshold_on_points(
        result.ridge.points, sample_points, 0.25, window=grid.reshape(2, -1).T
    )
    assert result.threshold == pytest.approx(expected, rel=0.05)


def test_unsmoothed_threshold_includes_pilot_ridge():
    sample_points = draw_example_points("flat-ring", 1500)
    result = confidence_region(sample_points, bandwidth=0.25, target="unsmoothed", **RIDGE_ONLY_OPTIONS)
    pilot_points = reference.run_mean_shift(result.ridge.points, sample_points, 0.25 * np.sqrt(2))
    expected = reference.compute_threshold_on_points(
        np.r_[result.ridge.points, pilot_points], sample_points, 0.25
    )
    assert result.threshold == pytest.approx(expected, rel=0.05)


def test_aggregated_units_preserve_gradient_variance_at_local_bandwidths():
    sample_points = draw_fault_points(3000)
    result = confidence_region(sample_points, n_boot=10)
    ridge_indices = np.argsort(result.ridge.bandwidth)[::10]
    ridge_indices = ridge_indices[result.stages.estimate.derivatives.effective_count[ridge_indices] > 8]
    third_octaves = np.round(3 * np.log2(result.ridge.bandwidth[ridge_indices]))
    ridge_indices = ridge_indices[np.unique(third_octaves, return_index=True)[1]]
    assert np.ptp(np.log2(result.ridge.bandwidth[ridge_indices])) > 2
    points = result.stages.estimate.points[:, ridge_indices]
    derivatives = result.stages.estimate.derivatives[ridge_indices]
    variances = np.zeros(len(ridge_indices))
    for _, target_indices, gradients in result.stages.resampling.resampler.map_replicates(
        points, derivatives, range(8), lambda _, replicates: replicates.gradient
    ):
        variances[target_indices] += gradients.var(axis=2).sum(axis=0) / 8
    weights = np.random.default_rng(0).multinomial(
        len(sample_points), np.full(len(sample_points), 1 / len(sample_points)), 2000
    )
    coordinates = result.geometry.to_coordinates(points)
    for point, h, variance in zip(coordinates, derivatives.bandwidth, variances, strict=True):
        density, gradient, _ = reference.compute_derivatives(point[None], sample_points, h, weights)
        expected_variance = (h * gradient / density[..., None]).var(axis=0).sum()
        assert np.sqrt(variance / expected_variance) == pytest.approx(1, abs=0.1)


def test_results_are_identical_for_any_thread_count(monkeypatch):
    outputs = []
    for thread_count in (1, 3):
        monkeypatch.setattr("ridgeci_core.parallel._thread_count", thread_count)
        result = confidence_region(draw_fault_points(), n_boot=250)
        outputs.append(np.r_[result.suprema, result.ridge.points.ravel()])
    np.testing.assert_array_equal(*outputs)


def test_changing_alpha_or_reducing_rho_or_n_boot_reuses_cached_replicates():
    analysis = Analysis(make_sample(draw_example_points("sun-cross", 2000)))
    settings = Settings(bandwidth=0.12, n_boot=500)
    max_rho_result = analysis.result(replace(settings, rho_n=3))
    assert not max_rho_result.stages.resampling.is_cached(500, 3)
    previous_suprema = max_rho_result.suprema
    for rho in (2.5, 1.01, 1, 0.3, 0):
        result = analysis.result(replace(settings, rho_n=rho, alpha=0.3))
        assert result.stages.resampling.is_cached(500, rho)
        assert (result.suprema <= previous_suprema).all()
        previous_suprema = result.suprema
    assert (previous_suprema < max_rho_result.suprema).any()
    np.testing.assert_array_equal(
        analysis.result(replace(settings, rho_n=0, n_boot=77)).suprema, previous_suprema[:77]
    )


@pytest.mark.parametrize("statistic", ["raw", "standardized"])
def test_multiplier_suprema_are_finite_where_density_is_negative(statistic):
    options = {"bandwidth": 0.5, "density_floor": 0, "statistic": statistic, "n_boot": 250}
    result = confidence_region(draw_fault_points(1000), bootstrap="multiplier", **options)
    assert np.isfinite(result.suprema).all()
    assert result.threshold > 0


def test_upper_quantile_is_order_statistic_with_finite_sample_correction():
    assert compute_upper_quantile(np.arange(1.0, 100), 0.1) == 90
    assert compute_upper_quantile(np.arange(1.0, 11), 0.01) == 10


def test_nan_suprema_raise_floating_point_error():
    with pytest.raises(FloatingPointError, match="100 of 100 suprema are NaN"):
        compute_upper_quantile(np.full(100, np.nan), 0.1)


def test_replicate_ridges_vary_around_estimate():
    result = fit_example("flat-ring")
    first_curve, second_curve = (max(result.replicate_curves(k), key=len) for k in (0, 1))
    assert 0.005 < np.linalg.norm(first_curve, axis=1).std() < 0.06
    assert not np.array_equal(first_curve, second_curve)


def test_unsmoothed_target_increases_threshold():
    assert fit_example("sun-cross", target="unsmoothed").threshold > 1.2 * fit_example("sun-cross").threshold


@pytest.mark.parametrize("groups", [None, np.arange(2000) // 7])
@pytest.mark.parametrize("is_local", [False, True])
def test_memory_limit_does_not_change_replicates(is_local, groups, monkeypatch):
    def compute_suprema_and_weights():
        points = draw_fault_points(1500)[:2000] if is_local else draw_example_points("uneven-ring", 2000)
        h = None if is_local else 0.06
        result = confidence_region(points, bandwidth=h, groups=groups, n_boot=300)
        return result.suprema, result.stages.resampling.resampler.draw_weight_changes(0).compute_weights(3)

    in_memory_outputs = compute_suprema_and_weights()
    monkeypatch.setattr("ridgeci_core.bootstrap.replicates._MAX_DRAWS_IN_MEMORY", 151_000)
    for actual, expected in zip(compute_suprema_and_weights(), in_memory_outputs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def test_sparser_ridge_targets_reduce_suprema():
    result = fit_example("flat-ring", rho_n=0)
    tuning = SupremaTuning(target_selection=TargetSelectionTuning(ridge_spacing_2d=5))
    suprema = BootstrapSuprema(
        result.stages.estimate, result.stages.resampling.resampler, result.settings.kind, None, tuning
    )
    assert suprema.compute_suprema(250, 0).mean() < 0.9 * result.suprema.mean()


def test_kernel_cutoff_radius_affects_suprema():
    result = fit_example("flat-ring", rho_n=0)
    tuning = ResamplerTuning(source_aggregation=SourceAggregationTuning(min_cutoff_radius=0.1))
    resampler = Resampler(result.stages.estimate.problem.field, "empirical", 0, tuning)
    suprema = BootstrapSuprema(result.stages.estimate, resampler, result.settings.kind, None)
    assert not np.allclose(suprema.compute_suprema(250, 0), result.suprema)
