import numpy as np
import pytest
import shapely
from scipy.special import ndtr

from ridgeci_core import confidence_region, make_sample
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.kde import estimate_density
from tests.core import reference
from tests.core.helpers import draw_example_points, draw_fault_points, draw_points_near_ridge, fit_example

UNWEIGHTED_EUCLIDEAN_EXAMPLES = [
    name
    for name, example in EXAMPLES.items()
    if example.geometry == "euclidean" and name not in ("weighted-ring", "road-tracks")
]


def assert_matches_reference(result):
    """Compare z and the density with the reference implementation, at points near the ridge."""
    settings = result.settings
    points = np.r_[draw_points_near_ridge(result, 250, 0.1), draw_points_near_ridge(result, 350)]
    points = points[result.in_support(points)]
    (expected_density,), _, (expected_z,), _ = reference.compute_statistics(
        points, result.sample.coordinates, result.bandwidth, log=settings.log_density, r=settings.ridge_dim
    )
    evaluation = result.evaluate(points)
    assert (expected_z < 5).sum() > 100
    assert np.abs(evaluation.z - expected_z)[expected_z < 5].max() < 0.1
    np.testing.assert_allclose(evaluation.density, expected_density, rtol=0.01)


@pytest.mark.parametrize("name", UNWEIGHTED_EUCLIDEAN_EXAMPLES)
def test_z_matches_reference_on_examples(name):
    assert_matches_reference(fit_example(name))


@pytest.mark.parametrize("bandwidth", [0.51, 1.4, 4.01])
@pytest.mark.parametrize("log_density", [True, False])
def test_z_matches_reference_on_thin_faults(bandwidth, log_density):
    result = confidence_region(
        draw_fault_points(), bandwidth=bandwidth, log_density=log_density, n_boot=10, corrections=()
    )
    assert_matches_reference(result)


def test_derivatives_without_log_transform_match_reference():
    result = fit_example("uneven-ring", log_density=False)
    points = draw_points_near_ridge(result, 100)
    _, (gradient,), (hessian,) = reference.compute_derivatives(points, result.sample.coordinates, 0.2)
    evaluation = result.evaluate(points)
    np.testing.assert_allclose(evaluation.gradient, gradient, atol=0.003 * np.abs(gradient).max())
    eigenvalues = np.linalg.eigvalsh(hessian)[:, ::-1]
    np.testing.assert_allclose(evaluation.eigenvalues, eigenvalues, atol=0.003 * np.abs(eigenvalues).max())


@pytest.mark.parametrize("density_floor", [0, 0.05, 0.4])
def test_density_floor_is_quantile_at_sample_points(density_floor):
    result = fit_example("uneven-ring", density_floor=density_floor)
    assert result.in_support(result.sample.coordinates).mean() == pytest.approx(1 - density_floor, abs=0.01)


def test_contains_handles_distant_points_and_empty_input():
    result = fit_example("flat-ring")
    assert not result.contains([[50, 50], [1e300, 0]]).any()
    assert result.contains(np.zeros((0, 2))).shape == (0,)


@pytest.mark.parametrize("window_type", ["polygon", "randoms"])
def test_edge_correction_gives_constant_density_for_uniform_points(window_type):
    polygon = shapely.Polygon([(0, 0), (1, 0), (1, 0.5), (0.5, 0.5), (0.3, 1), (0, 1)])
    candidates = np.random.default_rng(1).random((500_000, 2))
    uniform_points = candidates[shapely.contains_xy(polygon, *candidates.T)]
    points = uniform_points[:100_000]
    window = polygon if window_type == "polygon" else uniform_points[100_000:]
    result = confidence_region(points, bandwidth=0.06, window=window, density_floor=0, n_boot=10)
    density = result.evaluate(points[:2000]).density
    expected_density = 1 / polygon.area if window_type == "polygon" else density.mean()
    np.testing.assert_allclose(density, expected_density, rtol=0.1)
    assert not result.in_support([[0.8, 0.6], [-0.06, 0.5]]).any()


def test_edge_correction_supports_window_across_antimeridian():
    rng = np.random.default_rng(0)
    lat = np.degrees(np.arcsin(rng.uniform(*np.sin(np.radians([30, 70])), 100_000)))
    points = np.c_[(rng.uniform(150, 210, len(lat)) + 180) % 360 - 180, lat]
    window = shapely.box(150, 30, 210, 70)
    result = confidence_region(points, geometry="sky", bandwidth=3, window=window, n_boot=10)
    density = result.evaluate(points[:1000]).density
    assert density.std() < 0.025 * density.mean()


def test_note_reports_number_of_points_outside_window():
    points = draw_example_points("noise")
    result = confidence_region(points, window=shapely.box(0, 0, 0.5, 1), n_boot=10)
    assert f"{(points[:, 0] > 0.5).sum():,} points outside the window" in result.notes[0]


@pytest.mark.parametrize("name", ["sun-cross", "polar-ring", "helix"])
def test_single_point_evaluation_matches_batch_evaluation(name):
    kde = fit_example(name).stages.estimate.problem.field
    nodes = fit_example(name).stages.estimate.mesh.points
    batch = kde(nodes)
    for index in np.arange(0, nodes.shape[1], nodes.shape[1] // 40):
        single = kde(nodes[:, [index]])
        assert single.density[0] == pytest.approx(batch.density[index], rel=2e-5, abs=0)
        np.testing.assert_allclose(single.hessian[:, 0], batch.hessian[:, index], atol=5e-5)


@pytest.mark.parametrize("geometry", ["euclidean", "earth"])
def test_window_density_is_accurate_from_edge_to_interior(geometry):
    points = np.random.default_rng(0).uniform([0, -2], [4, 2], (2000, 2))
    sample = make_sample(points, geometry=geometry, window=shapely.box(0, -2, 4, 2))
    bandwidth = 0.1 * (111.195 if geometry == "earth" else 1)
    depths = np.linspace(0, 15, 61)  # in bandwidths
    targets = sample.geometry.embed_coordinates(np.c_[0.1 * depths, np.zeros(61)])
    smoothed_window = estimate_density(sample, BandwidthFunction(bandwidth)).edge_correction.window_kernel_sum
    density = smoothed_window.compute_density(targets, np.full(61, bandwidth))
    np.testing.assert_allclose(density, ndtr(depths), atol=0.01)
