"""Selection of a local bandwidth: at each filament, the smallest that detects it and is not below its width.

The search descends from Scott's rule through a geometric sequence of bandwidths, the scale levels. At each
level, the points where a filament is detected become anchors of a `BandwidthFunction`. So do massive
isotropic clusters, which would otherwise be smoothed over their neighbors. Small clumps are not anchors, so
they do not fragment the filament that contains them.

Every criterion is a ramp instead of a threshold, and a weak detection gives an anchor with a wide bandwidth.
The result is therefore continuous in the evidence. No level's detections depend on those of another.
"""

from dataclasses import dataclass, replace

import numpy as np

from ridgeci_core.arrays import (
    Array,
    clip_below,
    compute_ball_volume,
    compute_squared_normal_offset,
    dot,
    find_first_indices,
    label_grid_cells,
)
from ridgeci_core.bandwidth.constant import (
    DEFAULT_CONSTANT_BANDWIDTH_TUNING,
    BandwidthChoice,
    ConstantBandwidthTuning,
    clamp_to_rounding_step,
    compute_scott_bandwidth,
    detect_rounding_step,
)
from ridgeci_core.field.bandwidth_function import BANDWIDTH_SLOPE, BandwidthFunction, augment_coordinates
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.kde import KernelDensityEstimate, estimate_coarse_density
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.ridge.nonridgeness import compute_nonridgeness
from ridgeci_core.ridge.problem import MIN_EFFECTIVE_COUNT
from ridgeci_core.sample.batches import map_row_batches
from ridgeci_core.sample.duplicates import has_frequent_ties, label_unique_rows
from ridgeci_core.sample.sample import Sample
from ridgeci_core.symmetric import compute_eigensystem, compute_eigenvalues

_HALF_OCTAVE = np.sqrt(2)
_MEDIAN_SUBSAMPLE_SIZE = 20_001
_KERNEL_RADIUS = 6.0  # the distance beyond which a row does not affect a probe, in bandwidths
_MAX_UNMERGED_PROBE_COUNT = 30_000  # sparser probes are cheaper, but depend more on the grid's alignment
_SUBSET_PROBE_COUNT = 200
_MAX_SUBSET_FRACTION = 0.5  # a larger subset of the rows is not worth copying


@dataclass(frozen=True)
class LocalBandwidthTuning:
    """Tuning constants of `select_local_bandwidth`.

    Lengths are in units of the bandwidth h of the current scale level, and curvatures are those of the log
    density in the same unit. The thresholds were set by inspection of simulations and public catalogues.
    """

    constant_bandwidth: ConstantBandwidthTuning = DEFAULT_CONSTANT_BANDWIDTH_TUNING
    """Defines Scott's rule h0, and the gap threshold that is the upper bound on the detection threshold."""
    level_ratio: float = _HALF_OCTAVE
    """The ratio of the bandwidths of successive scale levels."""
    max_level_count: int = 36
    """The maximum number of scale levels, including h0."""
    threshold_factor: float = 1.5
    """The factor a in the detection threshold a (h0 / h)^b, in standard errors."""
    threshold_exponent: float = 0.45
    """The exponent b in the detection threshold. Finer levels contain more chance alignments."""
    sharpness_gain: float = 0.5
    """The evidence is multiplied by 1 + this times the squared curvature. A curvature near 1 shows a filament
    much thinner than h, for which a narrower kernel is safe."""
    ramp_width: float = 0.4
    """The range of the logarithm of a criterion over which its ramp rises from 0 to 1."""
    candidate_threshold_fraction: float = 0.5
    """The fraction of the detection threshold that a probe needs to contribute to a filament."""
    min_effective_count: float = MIN_EFFECTIVE_COUNT
    """The number of groups under the kernel that such a probe needs, if its points are that numerous."""
    max_probe_score: float = 1.5
    """The cap on one probe's evidence, in detection thresholds, so that one clump cannot pass alone."""
    min_curvature_ratio: float = 0.75
    """The minimum ratio of the curvature to that at the coarser level.

    A Gaussian filament has this ratio when its standard deviation equals h.
    """
    width_margin_exponent: float = 4
    """The power that converts a curvature ratio above that minimum into a bandwidth reduction factor."""
    segment_half_length: float = 3.0
    """The distance along a filament, in each direction, over which the evidence is averaged."""
    corridor_half_width: float = 0.6
    """The normal offset within which a neighboring probe is on the same segment, at distance zero."""
    corridor_slope: float = 0.35
    """The increase of that offset per unit distance, added in quadrature."""
    neighbor_radius: float = 1.5
    """The radius for measuring the density of probes."""
    min_assumed_curvature: float = 1 / 12
    """The lower bound on the curvature that keeps a probe active. Dense areas can mask small filaments."""
    active_radius: float = 2
    """The distance from the active points of the coarser level within which probes are evaluated."""
    min_cluster_concavity: float = 0.6
    """The minimum concavity of a cluster in every direction."""
    max_cluster_gradient_squared: float = 1
    """The maximum squared gradient norm at a cluster anchor."""
    cluster_count_factor: float = 6.0
    """The minimum effective count of a cluster, divided by the squared detection threshold."""
    min_cluster_count: float = 25
    """The minimum effective count of a cluster at any detection threshold."""
    redundant_anchor_ratio: float = 0.9
    """The ratio of h(x) at an anchor to the anchor's bandwidth, at or below which it is dropped."""

    def compute_sharpness_factor(self, curvature: Array) -> Array:
        """Return the multiplier of the evidence at each `curvature`."""
        return 1 + self.sharpness_gain * curvature.clip(0, 1) ** 2

    def compute_ramp(self, ratio: Array, value_at_one: float = 0.5) -> Array:
        """Map the `ratio` of a criterion to its threshold onto 0 to 1, linearly in its logarithm."""
        return np.clip(value_at_one + np.log(clip_below(ratio, 1e-30)) / self.ramp_width, 0, 1)


DEFAULT_LOCAL_BANDWIDTH_TUNING = LocalBandwidthTuning()


def select_local_bandwidth(
    sample: Sample, ridge_dim: int, tuning: LocalBandwidthTuning = DEFAULT_LOCAL_BANDWIDTH_TUNING
) -> BandwidthChoice:
    """Select the local bandwidth h(x) for `sample`, with Scott's rule as its upper bound.

    Scott's rule uses the number of points here, since the number of groups would inflate it.

    Parameters
    ----------
    sample : Sample
        The data, in two or three dimensions.
    ridge_dim : int
        The dimension of the ridge.
    tuning : LocalBandwidthTuning
        The scale levels and the detection thresholds.

    Returns
    -------
    BandwidthChoice
        A constant bandwidth if no anchor is detected.
    """
    sample = _merge_duplicates_within_groups(sample)
    ungrouped_size = replace(sample, groups=None).effective_size
    max_bandwidth = compute_scott_bandwidth(sample, ungrouped_size, tuning.constant_bandwidth)
    rounding_step = detect_rounding_step(sample)
    anchors = _search_scale_space(sample, ridge_dim, max_bandwidth, rounding_step, tuning)
    if not anchors.size:
        return clamp_to_rounding_step(max_bandwidth, rounding_step)

    # The last row of `anchors` holds their bandwidths, and the others their locations times the slope.
    anchors[-1] = np.maximum(anchors[-1], rounding_step)
    bandwidths_at_anchors = NearestNeighborIndex(anchors)(np.r_[anchors[:-1], np.zeros_like(anchors[-1:])])[0]
    anchors = anchors[:, bandwidths_at_anchors > tuning.redundant_anchor_ratio * anchors[-1]]
    if sample.geometry.period:
        padding = max_bandwidth * (1 / BANDWIDTH_SLOPE + 2)
        image_points, anchor_indices = sample.geometry.compute_periodic_images(
            anchors[:-1] / BANDWIDTH_SLOPE, padding
        )
        anchors = augment_coordinates(image_points, anchors[-1, anchor_indices])
    scale = BandwidthFunction(
        1.0, NearestNeighborIndex(anchors, max_bandwidth), max_bandwidth, frame=sample.geometry.frame
    )
    median = float(np.median(scale.evaluate_at(sample.subsample_points(_MEDIAN_SUBSAMPLE_SIZE))))
    return BandwidthChoice(replace(scale, median=median))


def _merge_duplicates_within_groups(sample: Sample) -> Sample:
    """Merge the rows of `sample` with equal coordinates and equal group, since they add no information."""
    if sample.groups is None or sample.counts is not None or not has_frequent_ties(sample.coordinates):
        return sample
    labels, first_rows = label_unique_rows(np.c_[sample.coordinates, sample.groups])
    return replace(
        sample,
        coordinates=sample.coordinates[first_rows],
        points=sample.points.take(first_rows, axis=1),
        weights=np.bincount(labels, sample.weights).astype(float),
        groups=sample.groups[first_rows],
    )


def _search_scale_space(
    sample: Sample, ridge_dim: int, max_bandwidth: float, min_bandwidth: float, tuning: LocalBandwidthTuning
) -> Array:
    """Return the (D + 1, k) anchors of all scale levels, in augmented coordinates.

    A structure that is detectable at a finer level causes curvature at the current one, unless many other
    points mask it. The search therefore continues only near points with significant curvature or high counts.
    """
    geometry = sample.geometry
    anchor_batches = [np.zeros((len(sample.points) + 1, 0))]
    coarser_field = estimate_coarse_density(sample, max_bandwidth)
    active_points = geometry.project_points(coarser_field.cells.points)
    max_threshold = tuning.constant_bandwidth.compute_gap_threshold(sample.effective_size)
    for scale_level in range(1, tuning.max_level_count):
        h = max_bandwidth / tuning.level_ratio**scale_level
        if h <= min_bandwidth or not active_points.size:
            break
        if scale_level > 1:
            radius = (tuning.active_radius + _KERNEL_RADIUS) * h
            sample = _restrict_sample(coarser_field, active_points, radius)
        field = estimate_coarse_density(sample, h, active_points)
        probes = _select_probes(field, active_points, ridge_dim, tuning)
        derivatives = field(probes)
        threshold = tuning.threshold_factor * (max_bandwidth / h) ** tuning.threshold_exponent
        threshold = min(threshold, max_threshold)

        curvatures = compute_eigenvalues(derivatives.hessian)
        strengths = np.maximum(
            _detect_filaments(field, coarser_field, probes, derivatives, ridge_dim, threshold, tuning),
            _detect_clusters(derivatives, curvatures[0], threshold, tuning),
        )
        is_anchor = strengths > h / max_bandwidth
        anchor_batches.append(augment_coordinates(probes[:, is_anchor], h / strengths[is_anchor]))
        max_curvature = np.abs(curvatures).max(axis=0).clip(tuning.min_assumed_curvature, 1)
        scores = max_curvature * _compute_inverse_standard_error(derivatives)
        # A sharp filament must be active before it can be detected, or its anchors would appear at once.
        active_points = probes[:, scores * tuning.compute_sharpness_factor(max_curvature) ** 2 > threshold]
        coarser_field = field
    return np.concatenate(anchor_batches, axis=1)


def _select_probes(
    field: KernelDensityEstimate, active_points: Array, ridge_dim: int, tuning: LocalBandwidthTuning
) -> Array:
    """Return the centers of the cells of `field` near `active_points`, merged if they are very many."""
    geometry = field.geometry
    h = field.bandwidth_function.median
    cells = field.cells
    if len(cells.weight) * ridge_dim**2 > _MAX_UNMERGED_PROBE_COUNT:
        cells = cells.merge_cells(geometry.floor_to_octave(_HALF_OCTAVE * h))[0]
    probes = geometry.project_points(cells.points)
    index = NearestNeighborIndex(active_points, tuning.active_radius * h, geometry)
    return probes[:, np.isfinite(index(probes)[0])]


def _restrict_sample(field: KernelDensityEstimate, centers: Array, radius: float) -> Sample:
    """Return the sample of `field` without the rows beyond `radius` from `centers`, if those are most."""
    sample = field.sample
    index = NearestNeighborIndex(centers, radius, sample.geometry)
    probes, counts = field.cells.select_probe_points(_SUBSET_PROBE_COUNT, field.cells.weight)
    if counts @ np.isfinite(index(probes)[0]) > _MAX_SUBSET_FRACTION * _SUBSET_PROBE_COUNT:
        return sample

    def test_batch(rows: slice) -> Array:
        points = sample.points[:, rows]
        cell_labels, cell_count = label_grid_cells(points, field.bandwidth_function.median)
        return np.isfinite(index(points[:, find_first_indices(cell_labels, cell_count)])[0])[cell_labels]

    return sample.select_rows(np.concatenate(map_row_batches(test_batch, sample.points.shape[1])))


def _detect_clusters(
    derivatives: Derivatives, largest_eigenvalues: Array, threshold: float, tuning: LocalBandwidthTuning
) -> Array:
    """Return for each probe the strength, from 0 to 1, of a massive isotropic cluster centered near it."""
    gradient_norm_squared = clip_below(dot(derivatives.gradient, derivatives.gradient), 1e-30)
    min_count = max(tuning.cluster_count_factor * threshold**2, tuning.min_cluster_count)
    concavity = tuning.compute_ramp(-largest_eigenvalues / tuning.min_cluster_concavity, 1)
    centrality = tuning.compute_ramp(np.sqrt(tuning.max_cluster_gradient_squared / gradient_norm_squared), 1)
    return concavity * centrality * tuning.compute_ramp(derivatives.ungrouped_count / min_count)


def _detect_filaments(
    field: KernelDensityEstimate,
    coarser_field: KernelDensityEstimate,
    probes: Array,
    derivatives: Derivatives,
    ridge_dim: int,
    threshold: float,
    tuning: LocalBandwidthTuning,
) -> Array:
    """Return for each probe the strength of a filament that matches this scale level.

    It is 0 without one, 1 at the threshold and at most `level_ratio`, and divides the level's bandwidth.
    """
    strengths = np.zeros(probes.shape[1])
    nonridgeness = compute_nonridgeness(derivatives, ridge_dim, log_density=True)
    standard_errors = 1 / _compute_inverse_standard_error(derivatives)
    scores = nonridgeness.excess_curvature / standard_errors / threshold
    scores *= tuning.compute_sharpness_factor(nonridgeness.excess_curvature)
    inverse_offsets = -nonridgeness.curvature / np.sqrt(nonridgeness.normal_gradient_squared + 1e-30)
    min_counts = np.minimum(tuning.min_effective_count, derivatives.ungrouped_count) + 1e-30
    memberships = tuning.compute_ramp(scores / tuning.candidate_threshold_fraction)
    memberships *= tuning.compute_ramp(inverse_offsets)  # within h of the ridge
    memberships *= tuning.compute_ramp(derivatives.effective_count / min_counts, 1)
    indices = np.flatnonzero(memberships)
    if not indices.size:
        return strengths

    probes = probes[:, indices]
    scores = scores[indices]
    smoother = _SegmentSmoother(field, probes, memberships[indices], derivatives[indices], ridge_dim, tuning)
    evidence = smoother.compute_means(np.minimum(scores, tuning.max_probe_score))
    if not tuning.compute_ramp(evidence, 1).any():
        return strengths

    # Selection bias adds about one standard error to each curvature, which is subtracted here.
    coarser_derivatives = coarser_field(probes)
    coarser_curvature = compute_nonridgeness(
        coarser_derivatives, ridge_dim, log_density=True
    ).excess_curvature.clip(0)
    coarser_errors = 1 / _compute_inverse_standard_error(coarser_derivatives)
    coarser_mean = smoother.compute_means(coarser_curvature - coarser_errors)
    current_mean = smoother.compute_means((nonridgeness.excess_curvature - standard_errors)[indices])
    width_margin = current_mean / np.maximum(coarser_mean, 1e-9) / tuning.min_curvature_ratio

    margin = np.minimum(evidence, width_margin.clip(0, 2) ** tuning.width_margin_exponent)
    strengths[indices] = (
        memberships[indices] * tuning.compute_ramp(margin, 1) * margin.clip(1, tuning.level_ratio)
    )
    return strengths


class _SegmentSmoother:
    """A moving average along the ridge through each probe. Parts without probes contribute zero."""

    def __init__(
        self,
        field: KernelDensityEstimate,
        probes: Array,
        memberships: Array,
        derivatives: Derivatives,
        ridge_dim: int,
        tuning: LocalBandwidthTuning,
    ) -> None:
        geometry = field.geometry
        h = field.bandwidth_function.median
        probe_indices = np.arange(probes.shape[1])
        search_radius = tuning.segment_half_length * np.exp(tuning.ramp_width / 2) * h
        tails, heads = geometry.find_close_pairs(probes, search_radius)
        displacements = (
            geometry.compute_displacements(probes.take(tails, axis=1), probes.take(heads, axis=1)) / h
        )
        squared_distances = dot(displacements, displacements) + 1e-30
        inverse_distances = squared_distances**-0.5

        # Each probe's weight is the length or area of ridge that it represents.
        proximities = tuning.compute_ramp(tuning.neighbor_radius * inverse_distances)
        neighbor_counts = np.ones(len(memberships))
        for centers, neighbors in ((tails, heads), (heads, tails)):
            neighbor_counts += np.bincount(centers, proximities * memberships[neighbors], len(memberships))
        probe_weights = memberships * compute_ball_volume(ridge_dim, tuning.neighbor_radius) / neighbor_counts

        eigenvectors = compute_eigensystem(derivatives.hessian)[1]
        normals = [geometry.embed_vectors(probes, normal) for normal in eigenvectors[ridge_dim:]]
        max_squared_offsets = tuning.corridor_half_width**2 + tuning.corridor_slope**2 * squared_distances
        squared_offsets = compute_squared_normal_offset(displacements, normals, tails, heads) + 1e-30
        pair_weights = tuning.compute_ramp(np.sqrt(max_squared_offsets / squared_offsets))
        pair_weights *= tuning.compute_ramp(tuning.segment_half_length * inverse_distances)
        pairs = np.flatnonzero(pair_weights)
        tails, heads, pair_weights = tails[pairs], heads[pairs], pair_weights[pairs]
        self._center_indices = np.r_[tails, heads, probe_indices]
        self._neighbor_indices = np.r_[heads, tails, probe_indices]
        self._weights = np.r_[pair_weights, pair_weights, np.ones(len(memberships))]
        self._weights *= probe_weights[self._neighbor_indices]
        segment_size = compute_ball_volume(ridge_dim, tuning.segment_half_length)
        self._total_weights = np.maximum(np.bincount(self._center_indices, self._weights), segment_size)

    def compute_means(self, values: Array) -> Array:
        """Return the weighted mean of `values` (n,) over the segment of each probe."""
        weighted_values = self._weights * values[self._neighbor_indices]
        return np.bincount(self._center_indices, weighted_values) / self._total_weights


def _compute_inverse_standard_error(derivatives: Derivatives) -> Array:
    """Return the reciprocal of the standard error of an eigenvalue gap, ignoring groups.

    A wider kernel would cover few additional groups, so groups are no reason to increase the bandwidth.
    """
    dim = len(derivatives.gradient)
    return np.sqrt(2 ** (dim / 2) * np.maximum(derivatives.ungrouped_count, 1e-30))
