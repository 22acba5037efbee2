"""Segment the significant walls into approximately planar patches."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from ridgeci_core.arrays import Array, find_first_indices, find_unique_columns
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.graphs import build_graph


@dataclass(frozen=True)
class WallTuning:
    """Constants of `segment_walls`. Lengths are in bandwidths, and areas in squared bandwidths."""

    neighbor_radius: float = 1.0
    """Ridge points are adjacent within this distance."""
    max_normal_degrees: float = 25
    """Upper limit of the angle between a point's normal and that of its core."""
    max_merge_degrees: float = 15
    """Adjacent patches whose planes differ by a smaller angle are merged."""
    seam_width: int = 4
    """So is a patch that continues the plane of the part of a larger one within this many steps of it."""
    max_seam_merge_degrees: float = 45
    """Upper limit of the angle between the whole planes of those two."""
    min_core_area: float = 10.0
    """Lower limit of a core's area, except for the first core of a component."""
    min_component_area: float = 2.5
    """A connected component of smaller area is dropped."""
    min_core_width: float = 2.5
    """Lower limit of a core's width. The rounded corner between two planes is a narrower strip."""
    max_candidate_count: int = 200
    """Upper limit of the number of normals that are tried for each core."""
    max_tilt_degrees: float = 60
    """A patch's surface ends where it tilts by more than this from its plane, before it can fold over."""


DEFAULT_WALL_TUNING = WallTuning()


def build_wall_adjacency(
    estimate: RidgeEstimate, indices: Array, tuning: WallTuning = DEFAULT_WALL_TUNING
) -> sparse.csr_array:
    """Return the symmetric (n, n) adjacency matrix of the ridge points at (n,) `indices`."""
    i, j = estimate.find_pairs(indices, tuning.neighbor_radius)
    return build_graph(np.r_[i, j], np.r_[j, i], len(indices))


def unwrap_walls(estimate: RidgeEstimate, indices: Array, tuning: WallTuning = DEFAULT_WALL_TUNING) -> Array:
    """Return all (D, m) ridge points, with those at `indices` continuous across a periodic box's faces."""
    points = estimate.points.copy()
    if estimate.problem.geometry.period:
        adjacency = build_wall_adjacency(estimate, indices, tuning)
        component_count, labels = connected_components(adjacency, directed=False)
        roots = find_first_indices(labels, component_count)
        depths, predecessors, _ = dijkstra(adjacency, False, roots, True, min_only=True)
        for depth in range(1, int(depths.max()) + 1):
            frontier = np.flatnonzero(depths == depth)
            parents = indices[predecessors[frontier]]
            children = indices[frontier]
            points[:, children] = points[:, parents] + estimate.compute_displacements(parents, children)
    return points


def segment_walls(
    estimate: RidgeEstimate, indices: Array, scaled_areas: Array, tuning: WallTuning = DEFAULT_WALL_TUNING
) -> list[tuple[Array, Array]]:
    """Segment ridge points in three dimensions into planar patches.

    The modal normal and the connected points that share it form a *core*. Cores are extracted until the
    remaining area is too small, and the other points join their nearest core. The first core of a
    component is kept whatever its size.

    Parameters
    ----------
    estimate
        The ridge estimate.
    indices : (n,) int array
        The ridge points to segment.
    scaled_areas : (m,) array
        The area that each ridge point of `estimate` represents, in squared bandwidths.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of (int array, int array)
        For each patch, the indices of its ridge points, and of the core to which its plane is fitted.
    """
    adjacency = build_wall_adjacency(estimate, indices, tuning)
    scaled_areas = scaled_areas[indices]
    h = estimate.derivatives.bandwidth[indices]
    normals = _estimate_normals(estimate, indices, adjacency)
    component_count, component_labels = connected_components(adjacency, directed=False)
    points = unwrap_walls(estimate, indices, tuning)[:, indices]

    def is_large_core(core: Array) -> bool:
        if scaled_areas[core].sum() < tuning.min_core_area:
            return False
        return bool(_estimate_strip_width(points[:, core]) > tuning.min_core_width * np.median(h[core]))

    core_labels = np.full(len(indices), -1)
    core_count = 0
    for component in range(component_count):
        remaining = np.flatnonzero(component_labels == component)
        is_first_core = True
        min_area = tuning.min_component_area
        while remaining.size and scaled_areas[remaining].sum() >= min_area:
            in_core = _find_planar_core(
                adjacency[remaining][:, remaining], normals[remaining], scaled_areas[remaining], tuning
            )
            if is_first_core or is_large_core(remaining[in_core]):
                core_labels[remaining[in_core]] = core_count
                core_count += 1
            remaining = remaining[~in_core]
            is_first_core = False
            min_area = tuning.min_core_area
    if not core_count:
        return []

    is_core = core_labels >= 0
    nearest_core_points = dijkstra(adjacency, False, np.flatnonzero(is_core), True, min_only=True)[2]
    labels = np.where(nearest_core_points >= 0, core_labels[nearest_core_points.clip(0)], -1)
    labels = _merge_coplanar_patches(labels, adjacency, points, is_core, scaled_areas * h**2, tuning)
    labels = _merge_tangent_patches(labels, adjacency, points, is_core, scaled_areas * h**2, tuning)
    return [
        (indices[labels == label], indices[(labels == label) & is_core])
        for label in np.unique(labels[labels >= 0])
    ]


def flatten_wall(
    estimate: RidgeEstimate,
    members: Array,
    core: Array,
    scaled_areas: Array,
    tuning: WallTuning = DEFAULT_WALL_TUNING,
) -> tuple[Array, Array, Array]:
    """Find the plane of a patch, and the part of the patch that is a height field over that plane.

    Parameters
    ----------
    estimate, scaled_areas, tuning
        As for `segment_walls`.
    members, core
        One of its patches.

    Returns
    -------
    indices : (k,) int array
        The core, and the members that are connected to it without a steep tilt.
    points : (3, k) array
        Their locations, continuous across the faces of a periodic box.
    axes : (3, 3) array
        Right-handed unit vectors as rows: along the patch's length, along its width, and the normal.
    """
    adjacency = build_wall_adjacency(estimate, members, tuning)
    normals = _estimate_normals(estimate, members, adjacency)
    is_core = np.isin(members, core)
    areas = scaled_areas[members] * estimate.derivatives.bandwidth[members] ** 2
    basis = np.linalg.eigh((normals.T * areas * is_core) @ normals)[1].T
    is_flat = is_core | (np.abs(normals @ basis[2]) > np.cos(np.radians(tuning.max_tilt_degrees)))
    labels = connected_components(adjacency[is_flat][:, is_flat], directed=False)[1]
    indices = members[is_flat][np.isin(labels, labels[is_core[is_flat]])]
    points = unwrap_walls(estimate, members, tuning)[:, indices]
    length_axis = np.linalg.eigh(np.cov(basis[:2] @ points, ddof=0))[1][:, 1] @ basis[:2]
    return indices, points, np.array([length_axis, np.cross(basis[2], length_axis), basis[2]])


def _estimate_normals(estimate: RidgeEstimate, indices: Array, adjacency: sparse.csr_array) -> Array:
    """Return the (n, 3) unit normals of the ridge at `indices`, smoothed over their `adjacency`."""
    normals = estimate.problem.compute_eigensystem(estimate.derivatives[indices])[1][-1]
    # Averaging outer products over the neighbors smooths the normals whatever their signs.
    outer_products = (normals[:, None] * normals).reshape(9, -1).T
    return np.linalg.eigh((outer_products + adjacency @ outer_products).reshape(-1, 3, 3))[1][:, :, -1]


def _merge_coplanar_patches(
    labels: Array,
    adjacency: sparse.csr_array,
    points: Array,
    is_core: Array,
    areas: Array,
    tuning: WallTuning,
) -> Array:
    """Return `labels` with adjacent patches merged, most parallel first: a rough fault is one plane."""
    edge_labels = labels[np.array(adjacency.nonzero())]
    pairs = edge_labels[:, edge_labels[0] < edge_labels[1]]
    pairs = pairs[:, find_unique_columns(pairs)]
    normals = np.array(
        [_fit_normal(points, areas, is_core & (labels == label)) for label in range(labels.max() + 1)]
    )
    min_cosine = np.cos(np.radians(tuning.max_merge_degrees))
    while pairs.size:
        cosines = np.abs((normals[pairs[0]] * normals[pairs[1]]).sum(axis=1))
        if not cosines.max() > min_cosine:
            break
        kept_label, removed_label = pairs[:, cosines.argmax()]
        labels = np.where(labels == removed_label, kept_label, labels)
        pairs = np.where(pairs == removed_label, kept_label, pairs)
        pairs = pairs[:, pairs[0] != pairs[1]]
        normals[kept_label] = _fit_normal(points, areas, is_core & (labels == kept_label))
    return labels


def _merge_tangent_patches(
    labels: Array,
    adjacency: sparse.csr_array,
    points: Array,
    is_core: Array,
    areas: Array,
    tuning: WallTuning,
) -> Array:
    """Return `labels` with each patch merged into a larger one that it continues without a kink.

    The edge of a curved wall tilts away from its core. As a separate surface it would compete with the rest
    for the same points, and the two would settle on opposite sides of the true one.
    """
    patch_areas = np.bincount(labels[labels >= 0], areas[labels >= 0])
    min_seam_cosine, min_cosine = np.cos(
        np.radians([tuning.max_merge_degrees, tuning.max_seam_merge_degrees])
    )
    core_labels = np.where(is_core, labels, -1)
    for label in np.argsort(patch_areas, kind="stable")[(patch_areas == 0).sum() :]:
        mask = labels == label
        step_counts = dijkstra(
            adjacency, indices=np.flatnonzero(mask), unweighted=True, limit=tuning.seam_width, min_only=True
        )
        normal = _fit_normal(points, areas, core_labels == label)
        for neighbor in np.unique(labels[step_counts == 1]):
            neighbor_core = core_labels == neighbor
            seam = neighbor_core & np.isfinite(step_counts)
            if (
                patch_areas[neighbor] > patch_areas[label]
                and seam.sum() >= 3
                and abs(normal @ _fit_normal(points, areas, seam)) > min_seam_cosine
                and abs(normal @ _fit_normal(points, areas, neighbor_core)) > min_cosine
            ):
                labels = np.where(mask, neighbor, labels)
                break
    return labels


def _fit_normal(points: Array, areas: Array, mask: Array) -> Array:
    """Return the normal of the least-squares plane of the (3, n) `points` that `mask` selects."""
    return np.linalg.eigh(np.cov(points[:, mask], aweights=areas[mask], ddof=0))[1][:, 0]


def _estimate_strip_width(points: Array) -> float:
    """Return the width of a uniform strip that has the variance of `points` along their second axis."""
    return float(np.sqrt(12 * np.linalg.eigvalsh(np.cov(points))[1]))


def _find_planar_core(adjacency: sparse.csr_array, normals: Array, areas: Array, tuning: WallTuning) -> Array:
    """Mark the largest connected set of points whose normals are close to the modal normal."""
    min_cosine = np.cos(np.radians(tuning.max_normal_degrees))
    candidates = normals[:: 1 + len(normals) // tuning.max_candidate_count]
    modal_normal = candidates[(np.maximum(np.abs(candidates @ normals.T) - min_cosine, 0) @ areas).argmax()]
    inliers = np.flatnonzero(np.abs(normals @ modal_normal) > min_cosine)
    labels = connected_components(adjacency[inliers][:, inliers], directed=False)[1]
    return np.isin(np.arange(len(areas)), inliers[labels == np.bincount(labels, areas[inliers]).argmax()])
