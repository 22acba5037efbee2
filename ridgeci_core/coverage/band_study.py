"""Monte Carlo estimation of how often a path's band contains the curve that generated its points."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ridgeci_core.centerline.band import PathBand
from ridgeci_core.coverage.centerline_scores import score_curve
from ridgeci_core.coverage.study import BaseStudy, SupremumScore
from ridgeci_core.errors import ParameterError, require
from ridgeci_core.examples import Example, TrueCenterline
from ridgeci_core.facade import Result


@dataclass(frozen=True)
class BandTrial:
    """The outcome of one sample in a `BandStudy`."""

    index: int
    """The index of the sample, from which `BandStudy.result` reproduces it."""
    bandwidth: float
    """The median bandwidth of its analysis."""
    support_fraction: float
    """The summed area or volume of its paths' bands, over that of the support."""
    scores: tuple[SupremumScore, ...]
    """One for each path that follows a true curve. The suprema are distances in standard errors."""
    extent: float
    """The fraction of the true curves' points that are judged."""

    def covers(self, alpha: float) -> bool | None:
        """Return whether all bands at level 1 - `alpha` contain their curves; None if no path is judged.

        The level holds for each path, so with several paths this is true less often.
        """
        return all(score.covers(alpha) for score in self.scores) if self.scores else None


@dataclass(frozen=True)
class BandStudy(BaseStudy[BandTrial]):
    """A coverage study of the centerlines' band. It draws the same samples as a `Study` with its arguments.

    Each path is one outcome. It is judged along the stretch of a true curve that it follows, except within
    three scatters of a free end of either.
    """

    def get_true_centerlines(self) -> list[TrueCenterline]:
        """Return the curves that the bands should cover.

        Raises
        ------
        ValueError
            Unless the population is a simulated example of filaments, and `settings.ridge_dim` is 1.
        """
        population = self.population
        rule = "be scattered about known curves to judge the band, as the simulated filaments are"
        if not isinstance(population, Example):
            raise ParameterError("the population", rule, population, "a catalogue, whose curves are unknown")
        curves = population.build_true_centerlines()
        require(curves, "the population", rule, population.name, population.title.lower())
        ridge_dim = self.settings.ridge_dim
        require(ridge_dim == 1, "ridge_dim", "be 1 to judge the band", ridge_dim)
        return curves

    def run_trial(self, index: int) -> BandTrial:
        """Analyze sample `index`, counted from 0, and compare each path's band with the true curves."""
        curves = self.get_true_centerlines()
        result = self.result(index)
        curve_scores = [score_curve(result, curve) for curve in curves]
        band = result.filament_band
        if not isinstance(band, PathBand) or band.paths is None:
            return BandTrial(index, result.bandwidth, 0.0, (), 0.0)
        path_indices = np.concatenate([score.path_indices for score in curve_scores])
        distances = np.concatenate([score.standardized_distances for score in curve_scores])
        path_scores = tuple(
            SupremumScore(suprema, float(distances[path_indices == path_index].max()))
            for path_index, suprema in enumerate(
                band.paths.compute_path_suprema(band.replicate_count, band.seed)
            )
            if path_index in path_indices
        )
        support_fraction = min(_compute_band_size(result) / result.stages.support.size, 1.0)
        extent = float(np.mean(path_indices >= 0))
        return BandTrial(index, result.bandwidth, support_fraction, path_scores, extent)


def _compute_band_size(result: Result) -> float:
    """Return the sum over the paths of the band's cross-section, integrated along the centerline."""
    normal_count = result.geometry.dim - 1
    unit_ball_size = np.pi ** (normal_count / 2) / special.gamma(normal_count / 2 + 1)
    centerlines = (path.centerline for path in result.topology.paths)
    integrals = (np.trapezoid(line.half_width**normal_count, line.arc_length) for line in centerlines)
    return float(unit_ball_size * sum(integrals))
