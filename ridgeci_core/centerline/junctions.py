"""Place the nodes of the graph where the fitted curves cross or touch."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ridgeci_core.arrays import Array, norm
from ridgeci_core.centerline.curves import Curve, concatenate_curves
from ridgeci_core.centerline.splines import DEFAULT_SPLINE_TUNING
from ridgeci_core.field.neighbors import find_mutual_neighbors
from ridgeci_core.ridge.graphs import build_graph
from ridgeci_core.sample.geometry import Geometry


@dataclass(frozen=True)
class JunctionTuning:
    """Constants of `place_junctions`. Lengths are in knot intervals."""

    contact_distance: float = 0.3
    """Two curves touch within this distance, which is about one scatter."""
    attachment_distance: float = 2.0
    """The same for an end at which the ridge had a junction."""
    min_self_contact_arc: float = 4.0
    """A curve touches itself only at points that are this far apart along it."""
    merge_distance: float = 1.0
    """Two contacts, or a contact and an end, are one node within this distance along a curve."""


DEFAULT_JUNCTION_TUNING = JunctionTuning()


class _Vertices(NamedTuple):
    """The vertices of all curves, each as a (k,) array, or (D, k) for the points."""

    curve_indices: Array
    arcs: Array
    points: Array
    spacings: Array
    periods: Array  # the length of a closed curve, and otherwise infinity

    def compute_arc_distances(self, i: Array | int, j: Array) -> Array:
        """Return the number of knot intervals from the vertices `i` to `j`; infinity between curves."""
        distances = np.abs(self.arcs[i] - self.arcs[j])
        distances = np.minimum(distances, self.periods[i] - distances) / self.spacings[i]
        return np.where(self.curve_indices[i] == self.curve_indices[j], distances, np.inf)


def place_junctions(
    geometry: Geometry,
    curves: list[Curve],
    attached_node_ids: set[int],
    tuning: JunctionTuning = DEFAULT_JUNCTION_TUNING,
) -> list[Curve]:
    """Give `curves` a common node wherever they meet. A stretch of continuous contact is one node.

    Parameters
    ----------
    geometry
        The geometry of the embedding.
    curves
        Curves that have only their two end nodes.
    attached_node_ids
        An end with one of these nodes is attached to the nearest other curve, even if it stops short of it.
    tuning
        The algorithm's constants.

    Returns
    -------
    list of Curve
        With new node identifiers.
    """
    vertices = _collect_vertices(geometry, curves, tuning)
    contacts = _find_contacts(geometry, curves, vertices, attached_node_ids, tuning)
    distances = norm(geometry.compute_displacements(*(vertices.points[:, indices] for indices in contacts)))

    # A visit is a run of touching vertices along one curve, and a node is a set of visits in contact.
    touching, contacts = np.unique(contacts, return_inverse=True)
    ranks = np.arange(len(touching))
    curve_starts = np.searchsorted(vertices.curve_indices[touching], vertices.curve_indices[touching])
    # Each vertex is compared with the previous one and, for the seam of a loop, with its curve's first.
    steps = np.array([np.r_[ranks[1:], ranks], np.r_[ranks[:-1], curve_starts]])
    steps = steps[:, vertices.compute_arc_distances(*touching[steps]) < tuning.merge_distance]
    visit_labels = connected_components(build_graph(steps[0], steps[1], len(touching)), directed=False)[1]
    tails, heads = np.c_[steps, contacts]
    node_labels = connected_components(build_graph(tails, heads, len(touching)), directed=False)[1]
    is_first = np.diff(vertices.curve_indices, prepend=-1) != 0
    is_end = np.isinf(vertices.periods) & (is_first | np.roll(is_first, -1))
    priorities = np.full(len(touching), np.inf)
    np.minimum.at(priorities, contacts, np.array([distances, distances]))
    priorities[is_end[touching]] = -1

    visits = defaultdict(list)
    for node_id in np.unique(node_labels):
        members = np.flatnonzero(node_labels == node_id)
        anchor = vertices.points[:, touching[[members[priorities[members].argmin()]]]]
        for label in np.unique(visit_labels[members]):
            indices = touching[visit_labels == label]
            offsets = geometry.compute_displacements(anchor, vertices.points[:, indices])
            index = indices[norm(offsets).argmin()]
            visit = (vertices.arcs[index], node_id, vertices.spacings[index])
            visits[vertices.curve_indices[index]].append(visit)
    return [
        _apply_visits(geometry, curve, sorted(visits[index]), len(touching) + 2 * index, tuning)
        for index, curve in enumerate(curves)
    ]


def _collect_vertices(geometry: Geometry, curves: list[Curve], tuning: JunctionTuning) -> _Vertices:
    parts = []
    for index, curve in enumerate(curves):
        arcs = curve.select_arcs(*curve.node_arcs)
        spacings = np.interp(arcs, curve.arcs, DEFAULT_SPLINE_TUNING.compute_spacing(curve.parameters))
        spacings = np.maximum(spacings, np.gradient(arcs) / tuning.contact_distance)
        period = curve.length if curve.is_closed else np.inf
        points = geometry.wrap_points(curve.interpolate_points(arcs))
        parts.append((np.full(len(arcs), index), arcs, points, spacings, np.full(len(arcs), period)))
    return _Vertices(*(np.concatenate(values, axis=-1) for values in zip(*parts, strict=True)))


def _find_contacts(
    geometry: Geometry,
    curves: list[Curve],
    vertices: _Vertices,
    attached_node_ids: set[int],
    tuning: JunctionTuning,
) -> Array:
    """Return the (2, m) pairs of vertices at which two curves meet, or two distant parts of one."""
    pairs = find_mutual_neighbors(geometry, vertices.points, tuning.contact_distance * vertices.spacings)
    contacts = [pairs[:, vertices.compute_arc_distances(*pairs) > tuning.min_self_contact_arc]]
    tree = geometry.build_spatial_index(vertices.points)
    bounds = np.searchsorted(vertices.curve_indices, np.arange(len(curves) + 1))
    for curve, first, stop in zip(curves, bounds[:-1], bounds[1:], strict=True):
        for node_id, index in zip(curve.node_ids, (first, stop - 1), strict=True):
            if curve.is_closed or node_id not in attached_node_ids:
                continue
            point = vertices.points[:, index]
            nearby = np.array(
                tree.query_ball_point(point, tuning.attachment_distance * vertices.spacings[index])
            )
            nearby = nearby[vertices.compute_arc_distances(index, nearby) > tuning.min_self_contact_arc]
            distances = norm(geometry.compute_displacements(point[:, None], vertices.points[:, nearby]))
            nearby = nearby[np.argsort(distances)]
            # It meets the other ends that had its node, and the nearest curve that passes by.
            nearest = nearby[np.sort(np.unique(vertices.curve_indices[nearby], return_index=True)[1])]
            is_sharing = np.array(
                [node_id in curves[i].node_ids for i in vertices.curve_indices[nearest]], bool
            )
            targets = np.r_[nearest[is_sharing], nearest[~is_sharing][:1]]
            contacts.append(np.array([np.full(len(targets), index), targets]))
    return np.hstack(contacts)


def _apply_visits(
    geometry: Geometry,
    curve: Curve,
    visits: list[tuple[float, int, float]],
    free_node_id: int,
    tuning: JunctionTuning,
) -> Curve:
    """Return `curve` with a node for each of `visits`: an arc length, a node and the knot spacing there.

    A free end gets the identifier `free_node_id` or the next.
    """
    if not visits:
        return replace(curve, node_ids=free_node_id + np.array([0, not curve.is_closed]))
    arcs, node_ids, spacings = map(np.array, zip(*visits, strict=True))
    if curve.is_closed:  # it restarts at its first node
        arcs = np.r_[arcs, arcs[0] + curve.length] - curve.node_arcs[0]
        doubled = concatenate_curves(geometry, [curve, curve])
        return Curve(doubled.points, doubled.parameters, np.r_[node_ids, node_ids[0]], arcs, is_closed=True)
    start, end = curve.node_arcs
    overhangs = np.array([arcs[0] - start, end - arcs[-1]])
    is_free = overhangs > tuning.merge_distance * spacings[[0, -1]]
    is_free[overhangs.argmax()] |= len(visits) == 1
    is_kept = np.r_[is_free[0], np.ones(len(visits), bool), is_free[1]]
    node_ids = np.r_[free_node_id, node_ids, free_node_id + 1]
    return replace(curve, node_ids=node_ids[is_kept], node_arcs=np.r_[start, arcs, end][is_kept])
