"""The entry points: `confidence_region` for one fit, and `Analysis` for many fits of one sample."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ridgeci_core.bandwidth.constant import BandwidthChoice
from ridgeci_core.corrections.names import CORRECTIONS, DEPTH_CORRECTIONS, normalize_corrections
from ridgeci_core.corrections.samples import correct_sample, drop_default_depths
from ridgeci_core.errors import DataWarning
from ridgeci_core.facade import Result
from ridgeci_core.result.pipeline import DEFAULT_ESTIMATE_CACHE_BYTES, StagePipeline
from ridgeci_core.sample.geometry import GeometryName
from ridgeci_core.sample.sample import Sample, make_sample
from ridgeci_core.settings import BootstrapName, NullModelName, Settings, StatisticName, TargetName


class Analysis:
    """One sample under changing settings. A change recomputes only the stages that depend on it.

    Results do not depend on earlier calls, and an analysis is thread-safe.

    Parameters
    ----------
    sample
        The output of `make_sample`.
    cache_bytes
        The approximate memory limit of the cached estimates at earlier bandwidths.

    Examples
    --------
    >>> from ridgeci_core.examples import EXAMPLES
    >>> analysis = Analysis(make_sample(EXAMPLES["flat-ring"].draw().points))
    >>> result_80, result_95 = (analysis.result(Settings(alpha=alpha)) for alpha in (0.2, 0.05))
    >>> result_80.threshold < result_95.threshold
    True
    """

    def __init__(self, sample: Sample, *, cache_bytes: float = DEFAULT_ESTIMATE_CACHE_BYTES) -> None:
        self.sample = sample
        self._pipeline = StagePipeline(sample, cache_bytes)

    def automatic_bandwidth(self, settings: Settings) -> BandwidthChoice:
        """Return the bandwidth that `bandwidth=None` selects.

        Parameters
        ----------
        settings
            Only `local` and `ridge_dim` affect the selection.

        Returns
        -------
        object
            The bandwidth function as `scale`, and `notes` on its selection.
        """
        choice = self._pipeline.get_automatic_bandwidth(settings)
        return replace(choice, scale=choice.scale.convert_to_frame(self.sample.geometry.frame))

    def result(self, settings: Settings) -> Result:
        """Estimate the ridge. The bootstrap runs at the first use of the result's region.

        Parameters
        ----------
        settings
            The settings of the analysis.

        Returns
        -------
        Result

        Raises
        ------
        ParameterError
            If `ridge_dim` or `bandwidth` is invalid for the sample.
        """
        shared_stages, notes = self._pipeline.fit_stages(settings)
        return Result(settings, shared_stages, notes)


def confidence_region(
    points: ArrayLike,
    *,
    bandwidth: float | None = None,
    adaptive: bool | None = None,
    alpha: float = 0.1,
    rho_n: float | None = None,
    n_boot: int = 1000,
    bootstrap: BootstrapName = "empirical",
    statistic: StatisticName = "standardized",
    log_density: bool = True,
    density_floor: float | None = None,
    target: TargetName = "smoothed",
    ridge_dim: int = 1,
    null_model: NullModelName = "clustered",
    geometry: GeometryName = "euclidean",
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    window: shapely.Polygon | shapely.MultiPolygon | ArrayLike | None = None,
    period: ArrayLike | None = None,
    location_error: ArrayLike | None = None,
    corrections: Collection[str] | None = None,
    rng: int | np.random.Generator | None = 0,
) -> Result:
    """Estimate the ridge of a point cloud's density, with a bootstrap confidence region for it.

    Parameters
    ----------
    points : (n, d) array-like or DataFrame
        From 2 to 6 coordinate columns.
    bandwidth
        The Gaussian kernel's standard deviation, in the geometry's unit. None selects it automatically.
    adaptive
        True lets the bandwidth vary over the map, with `bandwidth` as its median at the sample points. False
        is one bandwidth, as in the paper. None is True if `bandwidth` is None and the statistic is the
        standardized one. Beyond three dimensions there is always one bandwidth.
    alpha
        The region and each band have confidence 1 - alpha.
    rho_n
        The supremum is taken where the statistic is at most this. None is 1 for "standardized" and 0
        (the estimated ridge alone) for "raw".
    n_boot
        The number of bootstrap replicates. At least 1 / alpha - 1 are drawn.
    bootstrap
        "empirical" (section 3.7.1) or "multiplier" (section 3.1).
    statistic
        "standardized" measures nonridgeness in standard errors; "raw" is the paper's own.
    log_density
        Whether to estimate the ridge of the log density (section 3.7.3) or of the plain density.
    density_floor
        The support ends at this quantile of the estimated density at the sample points. With None it
        extends wherever the effective count suffices, or ends at the quantile 0.05 for "raw".
    target
        "smoothed" covers the ridge of the kernel-smoothed density. "unsmoothed" allows for the smoothing
        bias, and covers the ridge of the density itself.
    ridge_dim
        1 for filaments, 2 for walls, and so on up to d - 1.
    null_model
        What a filament must stand out from: "clustered" is the data's own clumps placed at random, and
        "poisson" is unclustered points. With either, the false discovery rate is controlled at `alpha`.
    geometry
        "euclidean"; "standardized" (each axis over its standard deviation); "earth" (longitude, latitude
        and optionally depth; lengths in km); or "sky" (RA and Dec, with lengths in degrees, or with a
        redshift as well and lengths in Mpc).
    weights : (n,) array-like
        Each point's weight. Only ratios matter.
    counts : (n,) array-like
        For binned data: the number of independent observations that each point represents.
    groups : (n,) array-like
        Points with the same label are resampled together.
    window : shapely polygon or (m, d) array-like
        Where points could have been observed: a polygon, or random points that fill it.
    period : float or (d,) array-like
        The side of a periodic box, or one side for each axis.
    location_error : (n,) or (n, d) array-like
        The standard error of each position, in the geometry's unit: the same along every axis, or one for
        each (east, north and depth on a sphere). Precise points then count for more in the centerlines, and
        `scatter` is the intrinsic one. The ridge and its region do not use it.
    corrections
        The automatic corrections to apply where the data need them: any of "edges", "rounding", "fingers",
        "depths" and "layer". None is all of them, or none for "raw". `Result.corrections` lists those that
        were applied. A `window` or a `location_error` that is given is never replaced.
    rng
        A seed, a generator to draw one from, or None for a random seed.

    Returns
    -------
    Result
        The ridge, the region, and the catalogue of significant filaments, in the coordinates of `points`.

    Raises
    ------
    ValueError
        For invalid input. A `ParameterError`, its subclass, names the parameter, the rule and the value.

    Warns
    -----
    DataWarning
        For each of `Result.warnings`: a problem in the data that was not corrected.

    Notes
    -----
    Each path of `Result.topology` has a band that contains its whole centerline, the curve about which its
    points scatter, with probability about 1 - alpha. `Result.filament_polygons` draws those bands.

    The paper's region contains the whole true ridge within the support, with that probability. It marks
    where a ridge cannot be ruled out, so it is wide in noise. `Result.ridge.significant` marks where a
    filament is detected. That test, the centerlines, the standardized statistic and the local bandwidth
    extend the paper [1], and are validated by simulation only.

    References
    ----------
    [1] Wanli Qiao, "Confidence Regions for Filamentary Structures".

    Examples
    --------
    >>> from ridgeci_core.examples import EXAMPLES
    >>> result = confidence_region(EXAMPLES["sun-cross"].draw().points)
    >>> result.topology.loops
    4
    >>> bool(result.contains(result.ridge.points).all())
    True
    """
    if rng is None or isinstance(rng, np.random.Generator):
        rng = int(np.random.default_rng(rng).integers(2**63))
    settings = Settings(
        bandwidth=bandwidth,
        adaptive=adaptive,
        alpha=alpha,
        rho_n=rho_n,
        n_boot=n_boot,
        bootstrap=bootstrap,
        statistic=statistic,
        log_density=log_density,
        density_floor=density_floor,
        target=target,
        ridge_dim=ridge_dim,
        null_model=null_model,
        rng=rng,
    )
    if corrections is None:
        corrections = () if statistic == "raw" else CORRECTIONS
    names = {*normalize_corrections(corrections)}
    arguments: dict[str, Any] = {
        "geometry": geometry,
        "weights": weights,
        "counts": counts,
        "groups": groups,
        "window": window,
        "period": period,
        "location_error": location_error,
    }
    sample = make_sample(points, **arguments)
    if sample.geometry.name != "earth" or sample.geometry.dim != 3:
        names -= {*DEPTH_CORRECTIONS}
    if "depths" in names:
        sample = drop_default_depths(sample, points, arguments)
    result = Analysis(correct_sample(sample, names)).result(settings).run_bootstrap()
    for message in result.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    return result
