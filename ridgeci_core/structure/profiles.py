"""Histograms of the points across and along features, normalized by each bin's volume in the window."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array, dot, find_first_indices, find_unique_columns, label_columns
from ridgeci_core.errors import require
from ridgeci_core.sample.lattice import make_lattice
from ridgeci_core.structure.measurements import FeatureMeasurements
from ridgeci_core.structure.membership import FeatureAssignment, FeaturePatches


@dataclass(frozen=True)
class ProfileTuning:
    """Constants of the profiles' bins, and of the Monte Carlo integration of their volumes."""

    transverse_bin_count: int = 16
    """Number of bins of a transverse or stacked profile. It is a multiple of `bins_per_integration`."""
    transverse_extent: float = 5.0
    """The extent of a transverse profile, as a multiple of the scatter."""
    max_longitudinal_bin_count: int = 60
    """Upper limit of the number of bins along a filament."""
    min_points_per_bin: int = 10
    """Lower limit of the mean number of points in a bin along a filament."""
    first_bins_per_width: int = 3
    """The median smoothed width over the first bin's width, in a stacked profile."""
    stacked_quantile: float = 0.95
    """A stacked profile extends to this quantile of the points' distances."""
    min_stacked_extent: int = 12
    """Lower limit of a stacked profile's extent, as a multiple of its first bin's width."""
    bins_per_integration: int = 4
    """Number of a stacked profile's bins that share one set of integration points."""
    integration_point_count: int = 30_000
    """Number of points in one integration."""
    min_points_per_cell: int = 8
    """Lower limit of the number of integration points in each lattice cell."""
    cell_size_factor: float = 1.5
    """The lattice's scale over the outermost bin edge."""


DEFAULT_PROFILE_TUNING = ProfileTuning()


@dataclass(frozen=True)
class Profile:
    """A histogram of k bins. Intervals have the band's level, and account for weights and groups."""

    edges: Array
    """(k + 1,) bin edges, as distances."""
    density: Array
    """(k,) points per unit area or volume; along a filament, per unit length. NaN for a bin of no volume."""
    low: Array
    """(k,) lower confidence limits of `density`."""
    high: Array
    """(k,) upper confidence limits of `density`."""

    @property
    def centres(self) -> Array:
        """(k,) bin centers."""
        return (self.edges[1:] + self.edges[:-1]) / 2


def compute_signed_distances(features: FeaturePatches, points: Array, assignment: FeatureAssignment) -> Array:
    """Return the distances of the `assignment` of (D, n) `points`. In two dimensions, left is negative."""
    if features.geometry.dim != 2:
        return assignment.distances
    vectors = [features.patches.axes[0][:, assignment.patch_indices], assignment.offsets]
    frames = features.geometry.compute_tangent_frames(points)
    if frames is not None:
        vectors = [np.array([dot(axis, vector) for axis in frames]) for vector in vectors]
    (tangent_x, tangent_y), (offset_x, offset_y) = vectors
    return np.copysign(assignment.distances, tangent_y * offset_x - tangent_x * offset_y)


def compute_longitudinal_profile(
    measurements: FeatureMeasurements,
    index: int,
    length: float,
    tuning: ProfileTuning = DEFAULT_PROFILE_TUNING,
) -> Profile:
    """Compute the histogram of a filament's member points by arc length from its first end.

    Parameters
    ----------
    measurements
        The catalogue's measurements.
    index
        The filament's index in the catalogue.
    length
        Its length, in the geometry's unit.
    tuning
        The algorithm's constants.

    Returns
    -------
    Profile
    """
    assignment = measurements.sample_assignment
    is_member = (assignment.feature_indices == index) & assignment.is_lateral
    is_member &= measurements.compute_member_mask(assignment)
    max_bin_count = min(
        length / measurements.feature_patches.smoothed_widths[index],
        is_member.sum() / tuning.min_points_per_bin,
    )
    bin_count = int(np.clip(max_bin_count, 1, tuning.max_longitudinal_bin_count))
    edges = np.linspace(0, length, bin_count + 1)
    arc_lengths = np.where(is_member, assignment.arc_lengths, np.nan)
    return _build_histogram(measurements, arc_lengths, edges, np.diff(edges))


def compute_transverse_profile(
    measurements: FeatureMeasurements, index: int, tuning: ProfileTuning = DEFAULT_PROFILE_TUNING
) -> Profile:
    """Compute the histogram of the points nearest to one feature by their distance from it.

    Parameters
    ----------
    measurements
        The catalogue's measurements.
    index
        The feature's index in the catalogue.
    tuning
        The algorithm's constants.

    Returns
    -------
    Profile
        In two dimensions, distances to the left of the filament are negative.
    """
    features = measurements.feature_patches
    geometry = measurements.inputs.geometry
    max_distance = np.fmax(
        tuning.transverse_extent * measurements.scatters[index],
        measurements.tuning.membership_radius * features.smoothed_widths[index] / 2,
    )

    def compute_lateral_distances(points: Array, assignment: FeatureAssignment) -> Array:
        distances = compute_signed_distances(features, points, assignment)
        return np.where((assignment.feature_indices == index) & assignment.is_lateral, distances, np.nan)

    min_distance = -max_distance if geometry.dim == 2 else 0.0
    edges = np.linspace(min_distance, max_distance, tuning.transverse_bin_count + 1)
    centers = features.patches.centers[:, features.feature_indices == index]
    bin_volumes = _integrate_bin_volumes(measurements, centers, edges, compute_lateral_distances, tuning)
    distances = compute_lateral_distances(measurements.inputs.sample.points, measurements.sample_assignment)
    return _build_histogram(measurements, distances, edges, bin_volumes)


def compute_stacked_profile(
    measurements: FeatureMeasurements, tuning: ProfileTuning = DEFAULT_PROFILE_TUNING
) -> Profile:
    """Compute the histogram of all points by distance from their nearest feature, in logarithmic bins.

    Parameters
    ----------
    measurements
        The catalogue's measurements.
    tuning
        The algorithm's constants.

    Returns
    -------
    Profile
    """

    def get_distances(_: Array, assignment: FeatureAssignment) -> Array:
        return assignment.distances

    distances = measurements.sample_assignment.distances
    centers = measurements.feature_patches.patches.centers
    first_edge = float(np.median(measurements.feature_patches.smoothed_widths)) / tuning.first_bins_per_width
    last_edge = max(np.quantile(distances, tuning.stacked_quantile), tuning.min_stacked_extent * first_edge)
    edges = np.r_[0, np.geomspace(first_edge, last_edge, tuning.transverse_bin_count)]
    bin_volumes = [
        _integrate_bin_volumes(measurements, centers, edges[first : last + 1], get_distances, tuning)
        for first, last in pairwise(range(0, len(edges), tuning.bins_per_integration))
    ]
    return _build_histogram(measurements, distances, edges, np.concatenate(bin_volumes))


def _integrate_bin_volumes(
    measurements: FeatureMeasurements,
    centers: Array,
    edges: Array,
    compute_distances: Callable[[Array, FeatureAssignment], Array],
    tuning: ProfileTuning,
) -> Array:
    """Return each bin's area or volume within the window, from random points around (D, m) `centers`."""
    geometry = measurements.inputs.geometry
    field = measurements.inputs.estimate.problem.field
    require(geometry.dim <= 3, "points", "have two or three dimensions for a profile", geometry.dim)
    lattice = make_lattice(geometry, tuning.cell_size_factor * edges[-1])
    cells = lattice.locate_cells(geometry.compute_periodic_images(centers, edges[-1])[0])
    cells = lattice.dilate_cells(cells[:, find_unique_columns(cells)])
    points_per_cell = max(tuning.integration_point_count // cells.shape[1], tuning.min_points_per_cell)
    offsets = np.random.default_rng(0).uniform(-1, 1, (geometry.dim, points_per_cell))
    points = lattice.to_points(lattice.offset_cells(cells, offsets).reshape(len(cells), -1))
    volumes = (
        np.repeat(lattice.compute_cell_sizes(cells), points_per_cell)
        / points_per_cell
        * field.compute_completeness(points)
    )
    distances = compute_distances(points, measurements.feature_patches.assign_points(points))
    is_finite = np.isfinite(distances)
    return np.histogram(distances[is_finite], edges, weights=volumes[is_finite])[0]


def _build_histogram(
    measurements: FeatureMeasurements, values: Array, edges: Array, bin_volumes: Array
) -> Profile:
    """Bin one value per sample point. Model a bin's total as a scaled Poisson count of equal variance."""
    sample = measurements.inputs.sample
    alpha = measurements.inputs.alpha
    bin_count = len(bin_volumes)
    rows = np.flatnonzero((values >= edges[0]) & (values <= edges[-1]))
    bins = (np.searchsorted(edges, values[rows], "right") - 1).clip(0, bin_count - 1)
    weights = np.ones(len(values)) if sample.weights is None else sample.weights
    count_per_weight = sample.count_per_weight
    totals = np.bincount(bins, weights[rows], bin_count) * count_per_weight
    if sample.groups is None:
        squared_weights = weights**2 if sample.weight_variance is None else sample.weight_variance
        variances = np.bincount(bins, squared_weights[rows], bin_count)
    else:
        labels, label_count = label_columns([bins, sample.groups[rows]])
        group_weights = np.bincount(labels, weights[rows])
        variances = np.bincount(bins[find_first_indices(labels, label_count)], group_weights**2, bin_count)
    dispersions = np.where(totals > 0, variances * count_per_weight**2 / np.maximum(totals, 1e-300), 1)
    poisson_counts = totals / dispersions
    low = np.where(totals > 0, special.gammaincinv(np.maximum(poisson_counts, 1e-9), alpha / 2), 0)
    high = special.gammaincinv(poisson_counts + 1, 1 - alpha / 2)
    volumes = np.where(bin_volumes > 0, bin_volumes, np.nan)
    return Profile(edges, totals / volumes, low * dispersions / volumes, high * dispersions / volumes)
