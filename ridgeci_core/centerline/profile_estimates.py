"""The scatter and the density of a part of a feature, pooled over its blocks, with their standard errors."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.solver import Solution


class PositiveEstimate(NamedTuple):
    """An estimate of a positive quantity whose logarithm is about normal."""

    value: float
    """The point estimate."""
    relative_error: float
    """The standard error of its logarithm."""

    def compute_interval(self, alpha: float) -> tuple[float, float]:
        """Return the confidence interval of level 1 - `alpha`."""
        factor = float(np.exp(special.ndtri(1 - alpha / 2) * min(self.relative_error, 3)))
        return self.value / factor, self.value * factor


class ProfileEstimate(NamedTuple):
    """The cross-section of a part of a feature."""

    scatter: PositiveEstimate
    """The intrinsic transverse standard deviation."""
    total_scatter: float
    """That with the typical location error."""
    density: PositiveEstimate
    """The weight of the feature's points per unit length or area, without the background."""


class ProfileEstimator:
    """Pools the blocks of `solution`.

    Parameters
    ----------
    solution
        The fit.
    """

    def __init__(self, solution: Solution) -> None:
        self._solution = solution

    def estimate_profile(
        self, block_indices: Array, fractions: Array, design_effect: float
    ) -> ProfileEstimate:
        """Estimate the cross-section of a part of one feature.

        Parameters
        ----------
        block_indices, fractions : (n,) arrays
            The blocks, and the fraction of each that lies in the part.
        design_effect
            The factor by which clumps and groups increase a variance.

        Returns
        -------
        ProfileEstimate
        """
        mixture = self._solution.mixture
        parameters = mixture.parameters
        variances, counts, member_weights, member_variances, information = (
            values[block_indices] for values in self._block_terms
        )
        weights = fractions * counts + 1e-100
        smoothed_variance = np.average(parameters.scatter[block_indices] ** 2, weights=weights)
        variance = max(np.average(variances, weights=weights), smoothed_variance / 100)
        error_variance = (
            np.average(parameters.total_scatter[block_indices] ** 2, weights=weights) - smoothed_variance
        )
        sizes = (mixture.blocks.sizes * mixture.blocks.strip_exposures.mean(axis=1))[block_indices]
        total_weight = fractions @ member_weights + 1e-100

        # The information counts a large clump as a few points, which is right for the scatter. The density
        # includes all of its points, so its variance has a separate term for them.
        covariance = np.linalg.inv(np.tensordot(fractions, information, 1) + 1e-3 * np.eye(3))
        density_variance = max(covariance[1, 1], fractions @ member_variances / total_weight**2)
        return ProfileEstimate(
            PositiveEstimate(float(np.sqrt(variance)), float(np.sqrt(design_effect * covariance[0, 0]))),
            float(np.sqrt(variance + max(error_variance, 0))),
            PositiveEstimate(
                float(total_weight / (fractions @ sizes)), float(np.sqrt(design_effect * density_variance))
            ),
        )

    @cached_property
    def _block_terms(self) -> tuple[Array, ...]:
        mixture = self._solution.mixture
        residuals = self._solution.residuals
        member_weights = mixture.sum_by_block(mixture.pairs.weights * mixture.memberships)
        return (
            *mixture.compute_scatter_terms(residuals),
            member_weights,
            member_weights / mixture.block_weights,
            mixture.compute_profile_information(residuals),
        )
