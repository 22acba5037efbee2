"""Selection of a constant bandwidth: the smallest at which the data determine the ridge direction.

There are two criteria. At the median sample point, the eigenvalue gap of the Hessian must be large relative
to its standard error. At nearly all sample points, the kernel must cover enough points for a bootstrap. Both
thresholds grow slowly with n, as the paper's assumption (H) requires.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, compute_weighted_quantile, label_grid_cells, norm
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.kde import MAX_COORDINATE_IN_BANDWIDTHS, estimate_density
from ridgeci_core.ridge.nonridgeness import compute_nonridgeness
from ridgeci_core.sample.binning import compute_cell_side
from ridgeci_core.sample.duplicates import estimate_rounding_steps
from ridgeci_core.sample.sample import Sample

_SCOTT_FALLBACK_NOTE = (
    "No bandwidth resolves clear filaments in these points, so the automatic one is Scott's rule."
)
_ROUNDING_SUBSAMPLE_SIZE = 1000
_SITE_GRID_OFFSET = np.exp(-1)  # in cells; keeps evenly spaced sites off the boundaries
_ROUNDED_COORDINATES_NOTE = "The coordinates are rounded, so the automatic bandwidth is held at their step."


@dataclass(frozen=True)
class ConstantBandwidthTuning:
    """Tuning constants of `select_constant_bandwidth` and Scott's rule. n is the effective sample size."""

    gap_threshold_intercept: float = 2
    """The constant a in the required eigenvalue gap, a + b log(n), in standard errors."""
    gap_threshold_slope: float = 0.4
    """The coefficient b in the required eigenvalue gap."""
    gap_quantile: float = 0.5
    """The quantile of the gap over the sample points that must reach the required gap."""
    count_threshold_factor: float = 4
    """The factor c in the required effective count under the kernel, c n^e."""
    count_threshold_exponent: float = 0.25
    """The exponent e in the required effective count."""
    count_quantile: float = 0.1
    """The quantile of the effective count over the sample points that must reach the required count."""
    probe_count: int = 1000
    """The number of points at which both criteria are evaluated."""
    max_iterations: int = 40
    """The maximum number of candidate bandwidths."""
    step_ratio_factor: float = 1.1
    """The factor f in the ratio of successive candidates, f exp(|margin| / s)."""
    step_margin_scale: float = 2.5
    """The scale s in that ratio. The margin is the log of the weaker criterion over its threshold."""
    min_step_ratio: float = 1.25
    """The lower bound on the ratio of successive candidates."""
    max_step_ratio: float = 2
    """The upper bound on the ratio of successive candidates."""
    scott_subsample_size: int = 100_003
    """The approximate number of points from which Scott's rule estimates the standard deviation."""
    scott_winsorizing_quantile: float = 0.95
    """The quantile at which Scott's rule clips the distances from the median, for robustness to outliers."""
    max_site_ratio: float = 0.02
    """Scott's rule uses the spread within sites, if that is below this fraction of the whole spread."""
    max_period_fraction: float = 0.25
    """The upper bound on Scott's rule in a periodic box, as a fraction of its shortest side."""
    max_radius_fraction: float = 0.5
    """The upper bound on Scott's rule on a sphere, as a fraction of its radius."""

    def compute_gap_threshold(self, effective_size: float) -> float:
        """Compute the eigenvalue gap that determines the ridge direction.

        Parameters
        ----------
        effective_size : float
            The effective sample size n.

        Returns
        -------
        float
            In standard errors.
        """
        return self.gap_threshold_intercept + self.gap_threshold_slope * np.log(effective_size)


DEFAULT_CONSTANT_BANDWIDTH_TUNING = ConstantBandwidthTuning()


@dataclass(frozen=True)
class BandwidthChoice:
    """An automatically selected bandwidth.

    Attributes
    ----------
    scale : BandwidthFunction
        The bandwidth as a function of location.
    notes : tuple of str
        Messages for the user about a fallback or a limit that determined it.
    """

    scale: BandwidthFunction
    notes: tuple[str, ...] = ()

    @property
    def bandwidth(self) -> float:
        """The median bandwidth at the sample points."""
        return self.scale.median


def select_constant_bandwidth(
    sample: Sample, ridge_dim: int, tuning: ConstantBandwidthTuning = DEFAULT_CONSTANT_BANDWIDTH_TUNING
) -> BandwidthChoice:
    """Select a constant bandwidth for `sample` by a downward search from Scott's rule.

    Scott's rule oversmooths most real structure, so it is the upper bound.

    Parameters
    ----------
    sample : Sample
        The data.
    ridge_dim : int
        The dimension of the ridge.
    tuning : ConstantBandwidthTuning
        The thresholds of the criteria and the step sizes of the search.

    Returns
    -------
    BandwidthChoice
        Scott's rule, with a note, if no bandwidth meets both criteria.
    """
    max_bandwidth = compute_scott_bandwidth(sample, sample.effective_size, tuning)
    rounding_step = detect_rounding_step(sample)
    if max_bandwidth > rounding_step:
        bandwidth = _search_bandwidth(sample, ridge_dim, max_bandwidth, rounding_step, tuning)
    else:
        bandwidth = rounding_step
    if bandwidth is None:
        return BandwidthChoice(BandwidthFunction(max_bandwidth), (_SCOTT_FALLBACK_NOTE,))
    return clamp_to_rounding_step(bandwidth, rounding_step)


def clamp_to_rounding_step(bandwidth: float, rounding_step: float) -> BandwidthChoice:
    """Return a constant bandwidth that does not resolve the grid to which the coordinates are rounded.

    Parameters
    ----------
    bandwidth : float
        The proposed bandwidth.
    rounding_step : float
        The lower bound, from `detect_rounding_step`.

    Returns
    -------
    BandwidthChoice
        With a note if the lower bound applies.
    """
    notes = (_ROUNDED_COORDINATES_NOTE,) if bandwidth <= rounding_step else ()
    return BandwidthChoice(BandwidthFunction(max(bandwidth, rounding_step)), notes)


def _search_bandwidth(
    sample: Sample,
    ridge_dim: int,
    max_bandwidth: float,
    min_bandwidth: float,
    tuning: ConstantBandwidthTuning,
) -> float | None:
    """Return the smallest bandwidth that meets both criteria, or None. Steps shrink with the margin."""
    h = max_bandwidth
    bin_size = np.inf
    candidates = []  # (bandwidth, margin) pairs
    last_passing_index = None
    for iteration in range(tuning.max_iterations):
        cell_side = float(compute_cell_side(h, sample.geometry))
        if 2 * cell_side < bin_size:  # coarse bins suffice here, so one binning serves two octaves
            bin_size = cell_side
        gap_margin, count_margin = _compute_margins(sample, h, ridge_dim, bin_size, tuning)
        margin = min(gap_margin, count_margin)
        candidates.append((h, margin))
        if margin >= 0:
            last_passing_index = iteration
        if count_margin < 0 or h < min_bandwidth or (last_passing_index is not None and gap_margin < 0):
            break
        step_ratio = tuning.step_ratio_factor * np.exp(abs(margin) / tuning.step_margin_scale)
        h /= np.clip(step_ratio, tuning.min_step_ratio, tuning.max_step_ratio)
    if last_passing_index is None:
        return None
    if last_passing_index == len(candidates) - 1:
        return h

    # Interpolate the zero of the margin linearly in log(h).
    passing_bandwidth, passing_margin = candidates[last_passing_index]
    failing_bandwidth, failing_margin = candidates[last_passing_index + 1]
    exponent = failing_margin / (failing_margin - passing_margin)
    return float(failing_bandwidth * (passing_bandwidth / failing_bandwidth) ** exponent)


def _compute_margins(
    sample: Sample, bandwidth: float, ridge_dim: int, bin_size: float, tuning: ConstantBandwidthTuning
) -> tuple[float, float]:
    """Return the log ratios of the eigenvalue gap and of the effective count to their thresholds."""
    field = estimate_density(sample, BandwidthFunction(bandwidth), cell_size=bin_size)
    bins = field.cells
    probes, weights = bins.select_probe_points(tuning.probe_count, bins.weight**2 / bins.weight_variance)
    derivatives = field(sample.geometry.project_points(probes))
    gap_scores = compute_nonridgeness(derivatives, ridge_dim, log_density=True).compute_gap_score()
    gap_score = compute_weighted_quantile(gap_scores, weights, tuning.gap_quantile)
    effective_count = compute_weighted_quantile(derivatives.effective_count, weights, tuning.count_quantile)

    n = sample.effective_size
    gap_threshold = tuning.compute_gap_threshold(n)
    count_threshold = tuning.count_threshold_factor * n**tuning.count_threshold_exponent
    return np.log(max(gap_score, 1e-9) / gap_threshold), np.log(max(effective_count, 1e-9) / count_threshold)


def compute_scott_bandwidth(
    sample: Sample, sample_size: float, tuning: ConstantBandwidthTuning = DEFAULT_CONSTANT_BANDWIDTH_TUNING
) -> float:
    """Compute Scott's rule for `sample`, with a winsorized standard deviation.

    If the points form a few very distant sites, the deviations are those within each site.

    Parameters
    ----------
    sample : Sample
        The data.
    sample_size : float
        The n in the rule's factor n^(-1 / (d + 4)).
    tuning : ConstantBandwidthTuning
        The winsorizing quantile and the upper bounds.

    Returns
    -------
    float
        The bandwidth, in the length unit of the geometry.
    """
    geometry = sample.geometry
    size_factor = sample_size ** (-1 / (geometry.dim + 4))
    if geometry.period:
        # That of a uniformly filled box, which is independent of the position of the box's faces.
        standard_deviation = np.sqrt(np.mean(np.square(geometry.period)) / 12)
        return float(min(standard_deviation * size_factor, min(geometry.period) * tuning.max_period_fraction))
    points = sample.subsample_points(tuning.scott_subsample_size)
    distances = norm(points - np.median(points, axis=1, keepdims=True))
    spread = _compute_winsorized_spread(distances, tuning)
    while 0 < (site_spread := _compute_site_spread(points, spread, tuning)) < tuning.max_site_ratio * spread:
        spread = site_spread
    standard_deviation = spread / np.sqrt(geometry.dim)
    return float(min(standard_deviation * size_factor, geometry.radius * tuning.max_radius_fraction))


def _compute_winsorized_spread(distances: Array, tuning: ConstantBandwidthTuning) -> float:
    """Return the root mean square of `distances`, clipped at their winsorizing quantile unless that is 0."""
    max_distance = np.quantile(distances, tuning.scott_winsorizing_quantile) or np.inf
    return float(np.sqrt(np.mean(np.minimum(distances, max_distance) ** 2)))


def _compute_site_spread(points: Array, cell_size: float, tuning: ConstantBandwidthTuning) -> float:
    """Return the spread of `points` about the means of their grid cells. A lone point adds `cell_size`."""
    labels, _ = label_grid_cells(points - points[:, :1] + _SITE_GRID_OFFSET * cell_size, cell_size)
    counts = np.bincount(labels)
    means = np.array([np.bincount(labels, row) for row in points]) / counts
    distances = np.where(counts[labels] > 1, norm(points - means[:, labels]), cell_size)
    spread = _compute_winsorized_spread(distances, tuning)
    return spread if spread > np.abs(points).max() / MAX_COORDINATE_IN_BANDWIDTHS else 0.0


def detect_rounding_step(sample: Sample) -> float:
    """Return the longest step of the grid to which the coordinates of `sample` are rounded.

    Parameters
    ----------
    sample : Sample
        The data.

    Returns
    -------
    float
        In the length unit of the geometry, or 0 if the coordinates are not rounded.
    """
    subsample = sample.coordinates[:: 1 + len(sample.coordinates) // _ROUNDING_SUBSAMPLE_SIZE]
    reference_point = subsample[len(subsample) // 2]
    signs_toward_mean = np.where(reference_point > subsample.mean(axis=0), -1, 1)
    steps = estimate_rounding_steps(sample.coordinates) * signs_toward_mean
    embed = sample.geometry.embed_coordinates
    return float(norm(embed(reference_point + np.diag(steps)) - embed(reference_point[None])).max())
