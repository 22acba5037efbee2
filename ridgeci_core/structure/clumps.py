"""Partition a sample into spatial units that keep each clump whole, for variances that allow for clumps."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse.csgraph import connected_components

from ridgeci_core.arrays import Array, find_first_indices, label_grid_cells
from ridgeci_core.field.kde import KernelDensityEstimate
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.field.neighbors import select_separated_indices
from ridgeci_core.ridge.graphs import build_graph


@dataclass(frozen=True)
class ClumpTuning:
    """Constants of `label_clumps`. Lengths are in local bandwidths."""

    cell_size: float = 0.7
    """One point of each grid cell of this size is a candidate for the center of a unit."""
    center_separation: float = 2.0
    """The minimum distance between two centers."""
    link_radius: float = 4.0
    """A unit joins the densest one within this distance, if it lies on that one's flank."""
    flank_density_ratio: float = 2.0
    """It does if the other's density exceeds its own by this factor."""
    neighbor_count: int = 12
    """The number of nearest centers that are examined for each."""


DEFAULT_CLUMP_TUNING = ClumpTuning()
_LABELS = WeakKeyDictionary[KernelDensityEstimate, Array]()


def get_clump_labels(field: KernelDensityEstimate) -> Array:
    """Return `label_clumps(field)`, which is computed on the first call."""
    if field not in _LABELS:
        _LABELS[field] = label_clumps(field)
    return _LABELS[field]


def label_clumps(field: KernelDensityEstimate, tuning: ClumpTuning = DEFAULT_CLUMP_TUNING) -> Array:
    """Label each row of a sample with its unit.

    The units are the Voronoi cells of centers that are chosen in descending order of density, so a compact
    clump lies in the middle of one. A wide clump also takes the cells on its flanks. An even filament is cut
    into slices about three bandwidths long.

    Parameters
    ----------
    field
        The density estimate of the sample.
    tuning
        The algorithm's constants.

    Returns
    -------
    (n,) int array
        Labels from 0.
    """
    geometry = field.geometry
    points = field.sample.points
    bandwidths = field.bandwidth_function.evaluate_at(points)
    rows = find_first_indices(*label_grid_cells(points, tuning.cell_size * bandwidths))
    densities = field.compute_density(points[:, rows])
    order = np.argsort(-densities, kind="stable")
    separations = tuning.center_separation * bandwidths[rows[order]]
    selected = order[np.sort(select_separated_indices(geometry, points[:, rows[order]], separations))]
    rows, densities = rows[selected], densities[selected]

    centers = points[:, rows]
    indices = np.arange(len(rows))
    ranks = np.arange(min(tuning.neighbor_count + 1, len(rows))) + 1
    distances, neighbors = geometry.build_spatial_index(centers).query(centers.T, ranks)
    radii = tuning.link_radius * np.minimum(bandwidths[rows, None], bandwidths[rows[neighbors]])
    is_linked = distances < radii
    is_linked &= densities[neighbors] > tuning.flank_density_ratio * densities[:, None]
    parents = np.where(is_linked, neighbors, indices[:, None]).min(axis=1)  # a lower index is denser
    labels = connected_components(build_graph(indices, parents, len(rows)), directed=False)[1]
    return labels[NearestNeighborIndex(centers, geometry=geometry)(points)[1]]
