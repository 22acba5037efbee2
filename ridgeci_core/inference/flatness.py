"""The test of constant density along the ridge (case b) against varying density (case a); section 3.6.2."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.bootstrap.draws import CHUNK_SIZE
from ridgeci_core.bootstrap.replicates import Resampler
from ridgeci_core.bootstrap.suprema import compute_upper_quantile, get_chunk_indices
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.inference.ball_sampling import evaluate_on_balls
from ridgeci_core.ridge.problem import RidgeProblem


@dataclass(frozen=True)
class FlatnessTest:
    """The outcome of testing the null hypothesis that the gradient vanishes on the whole ridge."""

    statistic: float
    """The maximum over the ridge of the minimum gradient norm within `radius`, in standard errors."""
    critical_value: float
    """The bootstrap's 1 - alpha quantile of the statistic."""
    p_value: float
    """The bootstrap p-value."""
    reject: bool
    """Whether `statistic` exceeds `critical_value`."""
    radius: float
    """The median ball radius: the band's half-width, which bounds the distance to the true ridge."""


def run_flatness_test(
    resampler: Resampler, problem: RidgeProblem, points: Array, radii: Array, n_boot: int, alpha: float
) -> FlatnessTest:
    """Evaluate equation (29) in standard errors, with a separate ball radius for each ridge point.

    Parameters
    ----------
    resampler
        The source of bootstrap replicates.
    problem
        The density estimate and the definition of its ridge.
    points : (D, n) array
        Ridge points, in the embedding.
    radii : (n,) array
        Ball radii, in the geometry's unit.
    n_boot
        The number of replicates.
    alpha
        The significance level.

    Returns
    -------
    FlatnessTest
    """
    derivatives = problem.field(points)
    statistic = evaluate_on_balls(problem, points, radii, _standardize_gradient_norm).min(axis=0).max()
    chunk_suprema = np.zeros((len(get_chunk_indices(n_boot)), CHUNK_SIZE))

    def compute_gradient_errors(rows: Array, replicate: Derivatives) -> Array:
        return norm(replicate.gradient - derivatives.gradient[:, rows, None]) * np.sqrt(replicate.precision)

    for chunk, _, errors in resampler.map_replicates(
        points, derivatives, get_chunk_indices(n_boot), compute_gradient_errors
    ):
        np.maximum(chunk_suprema[chunk], errors.max(axis=0), out=chunk_suprema[chunk])
    suprema = chunk_suprema.ravel()[:n_boot]
    critical_value = compute_upper_quantile(suprema, alpha)
    return FlatnessTest(
        statistic=float(statistic),
        critical_value=critical_value,
        p_value=float((1 + (suprema >= statistic).sum()) / (1 + n_boot)),
        reject=bool(statistic > critical_value),
        radius=float(np.median(radii)),
    )


def _standardize_gradient_norm(derivatives: Derivatives) -> Array:
    return norm(derivatives.gradient) * np.sqrt(derivatives.precision)
