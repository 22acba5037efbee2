"""The standard errors of the linear density and the scatter at each vertex of a path."""

from weakref import WeakKeyDictionary

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.mixture import DEFAULT_MIXTURE_TUNING
from ridgeci_core.centerline.sampling import Section

_MAX_RELATIVE_ERROR = 3.0
_BLOCK_VARIANCES = WeakKeyDictionary[CurveFit, Array]()


def compute_local_errors(fit: CurveFit, section: Section) -> Array:
    """Return the (2, k) standard errors of the log density and the log scatter at a section's vertices."""
    if fit not in _BLOCK_VARIANCES:
        _BLOCK_VARIANCES[fit] = _compute_block_variances(fit)
    first, stop = fit.splines.interval_bounds[section.curve_index : section.curve_index + 2]
    period = stop - first if fit.splines.is_closed[section.curve_index] else None
    centers = np.arange(stop - first) + 0.5
    errors = np.sqrt(section.error_model.design_effect * _BLOCK_VARIANCES[fit][:, first:stop])
    errors = np.minimum(errors, _MAX_RELATIVE_ERROR)
    return np.array([np.interp(section.positions, centers, row, period=period) for row in errors])


def _compute_block_variances(fit: CurveFit) -> Array:
    """Return the (2, J) variances for independent points, from the blocks that each estimate averages."""
    mixture = fit.solution.mixture
    blocks = mixture.blocks
    information = mixture.compute_profile_information(fit.solution.residuals).reshape(-1, 9)
    block_counts = blocks.sum_by_feature(np.ones(len(information)))

    def pool_blocks(values: Array, step_count: int) -> Array:
        counts = np.minimum(blocks.count_smoothed_blocks(step_count), block_counts)
        return blocks.smooth_values(values, step_count) * counts[:, None]

    def invert_information(step_count: int) -> Array:
        return np.linalg.inv(pool_blocks(information, step_count).reshape(-1, 3, 3) + 1e-3 * np.eye(3))

    # The information counts a large clump as a few points, but the density includes all of them.
    step_count = DEFAULT_MIXTURE_TUNING.density_smoothing_steps
    weights = mixture.sum_by_block(mixture.pairs.weights * mixture.memberships)
    totals, variances = pool_blocks(np.c_[weights, weights / mixture.block_weights], step_count).T
    return np.array(
        [
            np.maximum(invert_information(step_count)[:, 1, 1], variances / (totals**2 + 1e-100)),
            invert_information(DEFAULT_MIXTURE_TUNING.scatter_smoothing_steps)[:, 0, 0],
        ]
    )
