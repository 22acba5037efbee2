"""Detection of sites: groups of points that are too far apart to be legible on a single map."""

import numpy as np
from scipy.spatial.distance import pdist

from ridgeci_core.arrays import Array

_MAX_SITE_COUNT = 6
_MAX_SAMPLE_SIZE = 1500  # points that are clustered
_MIN_SEPARATION_RATIO = 3.0  # distance between the nearest sites, over the diameter of the largest site
_MIN_SITE_FRACTION = 0.02  # of the points; a smaller group consists of outliers


def find_sites(points: Array) -> list[Array]:
    """Find well-separated groups of points by single-linkage clustering of a subsample.

    Parameters
    ----------
    points : (D, n) array
        Points in the geometry's embedding.

    Returns
    -------
    list of int arrays
        For each site, the indices of its subsampled points, in decreasing order of count. The list is empty
        if the points form no such groups.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and only figures need it

    sample_indices = np.arange(0, points.shape[1], 1 + points.shape[1] // _MAX_SAMPLE_SIZE)
    sample_size = len(sample_indices)
    if sample_size < 2 / _MIN_SITE_FRACTION:
        return []
    sample = points[:, sample_indices].T
    min_site_size = _MIN_SITE_FRACTION * sample_size
    tree = linkage(sample, "single")
    # Cut the tree just below each of its highest merges, and keep the best separated partition.
    merge_distances = tree[:0:-1, 2]
    cut_distances = tree[-2::-1, 2][: int(min_site_size) + _MAX_SITE_COUNT]
    best_ratio = _MIN_SEPARATION_RATIO
    best_sites = []
    for merge_distance, cut_distance in zip(merge_distances, cut_distances, strict=False):
        labels = fcluster(tree, cut_distance, "distance")
        counts = np.bincount(labels)
        masks = [labels == label for label in np.argsort(-counts) if counts[label] >= min_site_size]
        if not 2 <= len(masks) <= _MAX_SITE_COUNT:
            continue
        if np.sum(masks) < (1 - 2 * _MIN_SITE_FRACTION) * sample_size:  # too many outliers
            continue
        max_diameter = max(np.linalg.norm(np.ptp(sample[mask], axis=0)) for mask in masks)
        centroid_distances = pdist([sample[mask].mean(axis=0) for mask in masks])
        separation = max(centroid_distances.min() - max_diameter, merge_distance)
        if max_diameter and separation > best_ratio * max_diameter:
            best_ratio = separation / max_diameter
            best_sites = [sample_indices[mask] for mask in masks]
    return best_sites
