import numpy as np

from ridgeci_core.ridge.crossings import ZeroCrossingTuning
from ridgeci_core.ridge.estimate import RidgeTuning, estimate_ridge
from ridgeci_core.ridge.mean_shift import MeanShiftTuning
from ridgeci_core.ridge.mesh import MeshTuning
from ridgeci_core.ridge.problem import SupportTuning, make_ridge_problem
from tests.core.helpers import fit_example


def test_higher_min_effective_count_shrinks_support():
    default_estimate = fit_example("uneven-ring").stages.estimate
    tuning = SupportTuning(min_effective_count=40)
    problem = make_ridge_problem(default_estimate.problem.field, 1, True, None, tuning)
    assert estimate_ridge(problem).searched_fraction < default_estimate.searched_fraction - 0.05


def test_larger_graded_spacing_reduces_node_count():
    default_estimate = fit_example("sun-cross", bandwidth=None).stages.estimate
    tuning = RidgeTuning(mesh=MeshTuning(graded_spacing_ratio=2))
    coarse_estimate = estimate_ridge(default_estimate.problem, tuning)
    assert len(coarse_estimate.mesh.volumes) < len(default_estimate.mesh.volumes)


def test_lower_refinement_threshold_increases_ridge_point_count():
    default_estimate = fit_example("uneven-ring").stages.estimate
    tuning = RidgeTuning(zero_crossing=ZeroCrossingTuning(refinement_threshold=0))
    refined_estimate = estimate_ridge(default_estimate.problem, tuning)
    assert refined_estimate.points.shape[1] > 2 * default_estimate.points.shape[1]


def test_fewer_mean_shift_iterations_reduce_converged_fraction():
    default_estimate = fit_example("helix").stages.estimate
    tuning = RidgeTuning(mean_shift=MeanShiftTuning(max_iterations=2))
    truncated_estimate = estimate_ridge(default_estimate.problem, tuning)
    assert np.mean(truncated_estimate.converged) < np.mean(default_estimate.converged) - 0.1
