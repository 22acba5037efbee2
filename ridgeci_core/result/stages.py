"""The outputs of every stage for one `Settings`, each computed on first use."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.suprema import BootstrapSuprema, compute_upper_quantile
from ridgeci_core.caching import LRUCache
from ridgeci_core.errors import require
from ridgeci_core.inference.clusters import Cluster, PeakDetector
from ridgeci_core.inference.flatness import FlatnessTest, run_flatness_test
from ridgeci_core.inference.sharpness import (
    LiteralFormulas,
    estimate_sharpness,
    evaluate_literal_formulas,
    subsample_ridge,
)
from ridgeci_core.inference.significance import SignificanceTest
from ridgeci_core.region.region import Region
from ridgeci_core.result.ridge import Ridge
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.settings import Settings

if TYPE_CHECKING:
    from ridgeci_core.centerline.protocols import FeatureBand
    from ridgeci_core.structure.topology import Topology


@dataclass(frozen=True, eq=False)
class SharedStages:
    """The stages that results with different `alpha`, `rho_n` or `n_boot` can share."""

    estimate: RidgeEstimate
    """The ridge estimate."""
    resampling: BootstrapSuprema
    """The bootstrap distribution, which draws replicates on demand."""
    significance: SignificanceTest
    """The significance test of the ridge, against the null model of the settings."""
    poisson_significance: SignificanceTest
    """The test against unclustered points, which finds the candidates."""
    peaks: PeakDetector
    """The detector of round clusters."""
    support: Region
    """The set in which the ridge is searched for."""
    fit_cache: LRUCache[Any]
    """The fitted centerlines or surfaces, by the significant ridge from which each fit started."""


class StageOutputs:
    """The outputs of every stage for one `Settings`, in the embedding.

    An expensive output is computed on first use, and cached. The `compute_*` methods do so explicitly.

    Parameters
    ----------
    settings
        The settings of the analysis.
    shared_stages
        The output of `StagePipeline.fit_stages` for `settings`.

    Attributes
    ----------
    settings
        The argument of the same name.
    estimate, resampling, significance, poisson_significance, peaks, support
        The fields of `shared_stages`.
    """

    def __init__(self, settings: Settings, shared_stages: SharedStages) -> None:
        self.settings = settings
        self.estimate = shared_stages.estimate
        self.resampling = shared_stages.resampling
        self.significance = shared_stages.significance
        self.poisson_significance = shared_stages.poisson_significance
        self.peaks = shared_stages.peaks
        self.support = shared_stages.support
        self._fit_cache = shared_stages.fit_cache
        self._region: Region | None = None
        self._topology: Topology | None = None

    @cached_property
    def ridge(self) -> Ridge:
        """The ridge in the user's coordinates."""
        return Ridge(
            self.estimate,
            self.significance,
            self.poisson_significance,
            self.settings.alpha,
            self.compute_region,
        )

    @cached_property
    def suprema(self) -> Array:
        """The supremum of each bootstrap replicate."""
        return self.resampling.compute_suprema(self.settings.replicates, self.settings.rho)

    @property
    def threshold(self) -> float:
        """The 1 - alpha quantile of `suprema`."""
        return self.region.threshold

    @property
    def region(self) -> Region:
        """The confidence region."""
        return self.compute_region()

    @property
    def filament_band(self) -> FeatureBand | Region:
        """The band of the centerlines or walls; `region` for a wall in more than three dimensions."""
        return self.topology.band or self.region

    @cached_property
    def support_fraction(self) -> float:
        """The area or volume of `region` over that of `support`."""
        return min(self.region.size / self.support.size, 1.0) if self.region.size else 0.0

    @property
    def min_support_density(self) -> float:
        """The density floor or, without one, the minimum density at the mesh nodes in the support."""
        estimate = self.estimate
        if estimate.problem.min_density:
            return estimate.problem.min_density
        density = estimate.mesh.derivatives.density
        return float(density[estimate.node_support_margin >= 0].min(initial=density.max()))

    @property
    def topology(self) -> Topology:
        """The catalogue of filaments or walls."""
        return self.compute_topology()

    def compute_region(self) -> Region:
        """Return the confidence region. The first call runs the bootstrap."""
        if self._region is None:
            threshold = compute_upper_quantile(self.suprema, self.settings.alpha)
            self._region = Region(self.estimate, self.settings.kind, threshold)
        return self._region

    def compute_level_set(self, level: float) -> Region:
        """Return the set where the statistic is at most `level`, without running the bootstrap."""
        if self._region is not None and level == self._region.threshold:
            return self._region  # with its cached contour
        return self.support if np.isinf(level) else Region(self.estimate, self.settings.kind, level)

    def compute_topology(self) -> Topology:
        """Return the catalogue of filaments or walls. The first call builds it."""
        if self._topology is None:
            # Their imports are slow, and a ridge and its region do not need them.
            from ridgeci_core.structure.candidates import CandidateSearch
            from ridgeci_core.structure.measurements import CatalogueInputs

            inputs = CatalogueInputs(
                estimate=self.estimate,
                significance=self.significance,
                alpha=self.settings.alpha,
                replicate_count=self.settings.replicates,
                seed=self.settings.rng,
            )
            if self.settings.ridge_dim == 1:
                from ridgeci_core.structure.filament_graph import build_filament_topology

                topology = build_filament_topology(inputs, self.region, self._fit_cache)
            else:
                from ridgeci_core.structure.wall_catalogue import build_wall_topology

                topology = build_wall_topology(inputs, self._fit_cache)
            self._topology = replace(
                topology,
                min_p_value=self.significance.min_p_value,
                candidate_search=CandidateSearch(inputs, self.poisson_significance, topology.measures),
            )
        return self._topology

    def compute_clusters(self) -> list[Cluster]:
        """Return the significant round peaks, in descending order of `n_points`."""
        return self.peaks.find_clusters(self.settings.alpha)

    def compute_flatness_test(self) -> FlatnessTest:
        """Run the flatness test, with the band's half-widths as ball radii."""
        indices = self._select_diagnostic_indices()
        return run_flatness_test(
            self.resampling.resampler,
            self.estimate.problem,
            points=self.estimate.points[:, indices],
            radii=self.ridge.width_at(indices) / 2,
            n_boot=self.settings.replicates,
            alpha=self.settings.alpha,
        )

    def compute_sharpness(self) -> float:
        """Return the estimate of beta-prime."""
        points = self.estimate.points[:, self._select_diagnostic_indices()]
        return estimate_sharpness(self.estimate.problem, points)

    def compute_literal_formulas(self) -> LiteralFormulas:
        """Evaluate equations (28) and (29) as printed."""
        point_count = self.estimate.points.shape[1]
        require(point_count, "the ridge estimate", "have at least one point", point_count)
        return evaluate_literal_formulas(self.estimate)

    def _select_diagnostic_indices(self) -> Array:
        """Subsample the significant ridge if there is any, since spurious ridge has no shape to measure."""
        ridge = self.ridge
        indices = np.flatnonzero(ridge.significant if ridge.significant.any() else ridge.converged)
        require(indices.size, "the ridge estimate", "have at least one converged point", indices.size)
        return subsample_ridge(self.estimate, indices)
