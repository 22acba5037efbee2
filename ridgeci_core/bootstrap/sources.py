"""The sources of the replicate kernel sums, for each octave of target bandwidths.

A wide kernel next to a narrow filament would cover thousands of that filament's fine resampling units, which
it cannot resolve. Such units are merged into *aggregates*, whose weight change is the sum of their units'.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array, label_grid_cells
from ridgeci_core.field.bandwidth_function import group_by_octave
from ridgeci_core.field.kd_tree import FlatKDTree, build_kd_tree
from ridgeci_core.field.kde import KernelDensityEstimate
from ridgeci_core.field.kernel import compute_cutoff_radii

_MAX_LEAF_SIZE = 32  # sources
_MAX_LEAF_EXTENT = 5.0  # bandwidths


@dataclass(frozen=True)
class SourceAggregationTuning:
    """Tuning constants of `build_octave_sources`."""

    min_cutoff_radius: float = 4.3
    """The kernel cutoff radius of a low-weight source, in bandwidths.

    It is smaller than in the original estimate, since a truncation error here only scales the noise.
    """
    max_aggregated_bandwidth: float = 0.5
    """The local bandwidth below which a unit is aggregated, as a fraction of the octave's bandwidth."""
    aggregate_cell_size: float = 0.6
    """The side of an aggregate's grid cell, as a fraction of the octave's bandwidth."""


DEFAULT_SOURCE_AGGREGATION_TUNING = SourceAggregationTuning()


class OctaveSources(NamedTuple):
    """The sources for one octave, in tree order.

    Attributes
    ----------
    tree : FlatKDTree
        The k-d tree of the sources. Its unit of length is the central bandwidth of the octave.
    weights : (n,) float32 array
        The weight of each source.
    unit_indices : (n,) int array
        The resampling unit of each source. Aggregate j has the index -1 - j.
    """

    tree: FlatKDTree
    weights: Array
    unit_indices: Array


def build_octave_sources(
    field: KernelDensityEstimate, tuning: SourceAggregationTuning = DEFAULT_SOURCE_AGGREGATION_TUNING
) -> tuple[dict[float, OctaveSources], sparse.csc_array]:
    """Build the sources for every octave of bandwidth that occurs in `field`.

    Parameters
    ----------
    field : KernelDensityEstimate
        Provides the resampling units and the bandwidth function.
    tuning : SourceAggregationTuning
        The cutoff radius and the aggregation sizes.

    Returns
    -------
    sources_by_octave : dict
        The `OctaveSources` for the central bandwidth of each octave.
    aggregation_matrix : (aggregates, units) sparse array
        The matrix that sums units into the aggregates of all octaves.
    """
    geometry = field.geometry
    scale = field.bandwidth_function
    unit_points = geometry.project_points(field.resampling_units.points)
    unit_weights = field.resampling_units.weight
    unit_bandwidths = scale.evaluate_at(unit_points)
    all_units = np.arange(len(unit_weights))
    half_octave_steps = np.arange(-1, 2 * np.log2(scale.max_bandwidth / scale.min_bandwidth) + 2)

    sources_by_octave = {}
    membership_batches = [np.zeros((2, 0), np.intp)]
    aggregate_count = 0
    for octave_bandwidth, _ in group_by_octave(scale.min_bandwidth * 2 ** (half_octave_steps / 2), scale):
        points = unit_points
        weights = unit_weights
        unit_indices = all_units
        is_aggregated = unit_bandwidths < tuning.max_aggregated_bandwidth * octave_bandwidth
        if is_aggregated.any():
            member_points = unit_points[:, is_aggregated]
            member_weights = unit_weights[is_aggregated]
            labels, cell_count = label_grid_cells(
                member_points, tuning.aggregate_cell_size * octave_bandwidth
            )
            aggregate_weights = np.bincount(labels, member_weights)
            first_moments = np.array([np.bincount(labels, member_weights * row) for row in member_points])
            centroids = first_moments / np.maximum(aggregate_weights, 1e-300)
            points = np.c_[unit_points[:, ~is_aggregated], centroids]
            weights = np.r_[unit_weights[~is_aggregated], aggregate_weights]
            unit_indices = np.r_[all_units[~is_aggregated], -1 - aggregate_count - np.arange(cell_count)]
            membership_batches.append(np.array([aggregate_count + labels, all_units[is_aggregated]]))
            aggregate_count += cell_count

        weights = weights.astype(np.float32)
        cutoff_radii = compute_cutoff_radii(weights, tuning.min_cutoff_radius)
        padding = octave_bandwidth * cutoff_radii.max() * scale.max_octave_ratio
        points, source_indices = geometry.compute_periodic_images(points, padding)
        scaled_points = points / octave_bandwidth
        tree = build_kd_tree(scaled_points, cutoff_radii[source_indices], _MAX_LEAF_SIZE, _MAX_LEAF_EXTENT)
        sources_by_octave[octave_bandwidth] = OctaveSources(
            tree, weights[source_indices][tree.order], unit_indices[source_indices][tree.order]
        )

    memberships = np.concatenate(membership_batches, axis=1)
    aggregation_matrix = sparse.csc_array(
        (np.ones(memberships.shape[1], np.float32), tuple(memberships)),
        shape=(aggregate_count, len(all_units)),
    )
    return sources_by_octave, aggregation_matrix
