"""Partition a sample into the compact clumps that a shuffle keeps whole."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.sparse.csgraph import connected_components

from ridgeci_core.arrays import (
    Array,
    compute_ball_volume,
    compute_weighted_quantile,
    find_first_indices,
    label_columns,
    label_grid_cells,
    subsample_on_grid,
)
from ridgeci_core.bandwidth.constant import compute_scott_bandwidth
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.kde import KernelDensityEstimate, estimate_density
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.field.neighbors import select_separated_indices
from ridgeci_core.ridge.graphs import build_graph
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.sample.sample import Sample

_CELLS_PER_LINK = 3  # points are merged on a grid this much finer than the linking length
_TYPICAL_VOLUME_QUANTILE = 0.6
_NEIGHBOR_RANKS = np.array([1, 4, 16])


@dataclass(frozen=True)
class ClumpDetectionTuning:
    """Constants of `detect_clumps`."""

    neighbors_per_link: float = 2.5
    """The expected number of uniform points within the linking length. A smaller value splits loose clumps,
    which makes the test anticonservative."""
    min_core_excess: float = 1.2
    """A neighbor distance marks a core point if it is this many times as frequent as among uniform points."""
    center_separation: float = 5.0
    """Distance between the centers of the clumps into which a larger one is split, in bandwidths."""


DEFAULT_CLUMP_DETECTION_TUNING = ClumpDetectionTuning()


def estimate_background(sample: Sample) -> tuple[Array, float]:
    """Smooth the positions of the rows of `sample` with Scott's rule.

    Returns
    -------
    intensities : (n,) array
        The number of rows per unit volume about each row. It is at least the typical one, because the
        estimate is too low near an edge.
    volume : float
        The area or volume that the rows occupy.
    """
    positions = replace(sample, weights=None, counts=None, groups=None, window=None)
    bandwidth = BandwidthFunction(compute_scott_bandwidth(positions, positions.size))
    intensities = positions.size * estimate_density(positions, bandwidth).compute_density(sample.points)
    volume = float(np.sum(1 / intensities))
    typical = compute_weighted_quantile(intensities, 1 / intensities, _TYPICAL_VOLUME_QUANTILE)
    return np.maximum(intensities, max(typical, positions.size / volume)), volume


def detect_clumps(
    sample: Sample,
    field: KernelDensityEstimate,
    is_eligible: Array,
    open_fraction: float,
    tuning: ClumpDetectionTuning = DEFAULT_CLUMP_DETECTION_TUNING,
) -> Array:
    """Label each row of `sample` with its clump.

    Friends-of-friends links only pairs that include a *core point*, whose neighbors are closer than chance
    explains. Unclustered points therefore stay single. A long group, such as a filament, is cut into pieces.

    Parameters
    ----------
    sample
        The sample of `field`, or a subset of it.
    field
        The density estimate, whose bandwidth sets the size of the pieces.
    is_eligible : (n,) bool array
        The other rows stay single.
    open_fraction
        The fraction of the space around the rows that the subset was taken from.
    tuning
        The algorithm's constants.

    Returns
    -------
    (n,) int array
        Labels from 0.
    """
    geometry = sample.geometry
    row_count = len(sample.coordinates)
    intensities, volume = estimate_background(sample)
    intensities, volume = intensities / open_fraction, volume * open_fraction
    link_volume = tuning.neighbors_per_link * volume / row_count
    linking_length = (link_volume / compute_ball_volume(geometry.dim, 1)) ** (1 / geometry.dim)
    cell_labels, cell_count = label_grid_cells(sample.points, linking_length / _CELLS_PER_LINK)
    cell_points = sample.points[:, find_first_indices(cell_labels, cell_count)]
    is_core = _find_core_points(geometry, sample.points, intensities, tuning.min_core_excess) & is_eligible

    has_core = np.bincount(cell_labels, is_core) > 0
    pairs = geometry.find_close_pairs(cell_points, linking_length)
    i, j = pairs[:, has_core[pairs].any(axis=0)]
    component_labels = connected_components(build_graph(i, j, cell_count), directed=False)[1]
    piece_labels = _label_pieces(field, cell_points, tuning.center_separation)
    labels = label_columns([component_labels, piece_labels])[0][cell_labels]
    is_clumped = (np.bincount(labels, is_core) > 0)[labels] & is_eligible
    return label_columns([np.where(is_clumped, labels, row_count + np.arange(row_count))])[0]


def _find_core_points(geometry: Geometry, points: Array, intensities: Array, min_excess: float) -> Array:
    """Mark the `points` whose distance to a neighbor is in the range that is too frequent for chance."""
    distances = geometry.build_spatial_index(points).query(points.T, _NEIGHBOR_RANKS + 1)[0]
    expected_counts = intensities[:, None] * compute_ball_volume(geometry.dim, 1) * distances**geometry.dim
    p_values = special.gammainc(_NEIGHBOR_RANKS, expected_counts)
    # Up to the maximum of this difference, the density of the p-values exceeds `min_excess`.
    sorted_values = np.sort(p_values, axis=0)
    excess = np.linspace(0, 1, len(p_values))[:, None] - min_excess * sorted_values
    thresholds = sorted_values[excess.argmax(axis=0), np.arange(len(_NEIGHBOR_RANKS))]
    return (p_values <= thresholds).any(axis=1)


def _label_pieces(field: KernelDensityEstimate, points: Array, separation: float) -> Array:
    """Label `points` by their nearest center. Centers are chosen in descending order of density."""
    centers = points[:, np.argsort(-field.compute_density(points), kind="stable")]
    bandwidths = field.bandwidth_function.evaluate_at(centers)
    indices = np.sort(subsample_on_grid(centers, bandwidths))
    indices = indices[
        select_separated_indices(field.geometry, centers[:, indices], separation * bandwidths[indices])
    ]
    return NearestNeighborIndex(centers[:, indices], geometry=field.geometry)(points)[1]
