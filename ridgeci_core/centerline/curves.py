"""A smooth curve as a polyline, with its local model parameters and the graph nodes that lie on it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.sample.geometry import Geometry

type EndId = int
"""Twice the index of a curve, plus 1 for its last end."""


class LocalParameters(NamedTuple):
    """The mixture's parameters at k locations on a curve or a surface, each as a (k,) array."""

    bandwidth: Array
    """The kernel's local bandwidth, which sets the resolution."""
    max_scatter: Array
    """Upper limit of `scatter`. Without it, a faint feature widens to take in the structure around it."""
    scatter: Array
    """The intrinsic transverse standard deviation."""
    total_scatter: Array
    """The transverse standard deviation with the typical location error."""
    signal_density: Array
    """The weight of the feature's points per unit length or area; NaN before the first fit."""
    background_density: Array
    """The weight of the other points per unit volume of the space; NaN before the first fit."""

    @classmethod
    def from_bandwidths(cls, bandwidths: Array, relative_width: float = 2.0) -> LocalParameters:
        """Return the initial parameters of a feature.

        Parameters
        ----------
        bandwidths : (k,) array
            The local bandwidth. The automatic one is usually one to two scatters.
        relative_width
            The transverse standard deviation of the smoothed density, in bandwidths.
        """
        unknown = np.full(len(bandwidths), np.nan)
        return cls(
            bandwidths,
            1.25 * relative_width * bandwidths,
            0.7 * bandwidths,
            0.7 * bandwidths,
            unknown,
            unknown,
        )


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve without corners. It runs from its first node to its last, and the polyline may exceed both."""

    points: Array
    """(D, k) vertices in the embedding, continuous across the faces of a periodic box."""
    parameters: LocalParameters
    """The parameters at the vertices."""
    node_ids: Array
    """(m,) the graph nodes along the curve, with m >= 2."""
    node_arcs: Array
    """(m,) their ascending arc lengths from the first vertex."""
    is_closed: bool = False
    """Whether the last node is the first, and the curve is smooth there."""

    @cached_property
    def arcs(self) -> Array:
        """(k,) arc length from the first vertex."""
        return np.cumulative_sum(norm(np.diff(self.points)), include_initial=True)

    @property
    def length(self) -> float:
        """The arc length from the first node to the last."""
        return float(self.node_arcs[-1] - self.node_arcs[0])

    def select_arcs(self, start: float, end: float) -> Array:
        """Return `start`, the arc lengths of the vertices between it and `end`, and `end`."""
        margin = (end - start) / 1e6  # avoids a segment of almost no length, whose direction is arbitrary
        first, stop = np.searchsorted(self.arcs, [start + margin, end - margin])
        return np.concatenate([[start], self.arcs[first:stop], [end]])

    def interpolate_points(self, arcs: Array) -> Array:
        """Return the (D, n) points at (n,) `arcs`. Beyond its vertices, the polyline continues straight."""
        indices = (np.searchsorted(self.arcs, arcs) - 1).clip(0, len(self.arcs) - 2)
        fractions = (arcs - self.arcs[indices]) / (self.arcs[indices + 1] - self.arcs[indices])
        return self.points[:, indices] * (1 - fractions) + self.points[:, indices + 1] * fractions

    def interpolate_parameters(self, arcs: Array) -> LocalParameters:
        """Return the parameters at (n,) `arcs`."""
        return LocalParameters(*(np.interp(arcs, self.arcs, values) for values in self.parameters))

    def compute_tangents(self, arcs: Array, half_length: Array | float) -> Array:
        """Return the (D, n) directions of the chords that extend `half_length` on both sides of `arcs`."""
        chords = self.interpolate_points(arcs + half_length) - self.interpolate_points(arcs - half_length)
        return chords / norm(chords)

    def reverse(self) -> Curve:
        """Return the curve in the opposite direction."""
        return Curve(
            self.points[:, ::-1],
            LocalParameters(*(values[::-1] for values in self.parameters)),
            self.node_ids[::-1],
            self.arcs[-1] - self.node_arcs[::-1],
            self.is_closed,
        )

    def insert_node(self, node_id: int, arc: float) -> Curve:
        """Return the curve with a node at `arc`, which lies between its first node and its last."""
        index = np.searchsorted(self.node_arcs, arc)
        return replace(
            self,
            node_ids=np.insert(self.node_ids, index, node_id),
            node_arcs=np.insert(self.node_arcs, index, arc),
        )

    def cut_polyline(self, start: float, end: float) -> Curve:
        """Return the open curve whose vertices span the arc lengths from `start` to `end`."""
        arcs = self.select_arcs(start, end)
        return Curve(
            self.interpolate_points(arcs),
            self.interpolate_parameters(arcs),
            self.node_ids,
            self.node_arcs - start,
        )

    def select_nodes(self, index: Array | slice) -> Curve:
        """Return the open curve that has only the nodes at `index`."""
        return Curve(self.points, self.parameters, self.node_ids[index], self.node_arcs[index])


def interpolate_columns(values: Array, start_indices: Array, end_indices: Array, fractions: Array) -> Array:
    """Return the (m, n) linear interpolation between two sets of n columns of (m, k) `values`."""
    starts = values.take(start_indices, axis=1)
    return starts + fractions * (values.take(end_indices, axis=1) - starts)


def concatenate_curves(geometry: Geometry, curves: list[Curve], is_closed: bool = False) -> Curve:
    """Join `curves` end to start.

    Parameters
    ----------
    geometry
        In a periodic box, each curve is replaced by its image that continues the previous one.
    curves
        The last node of each is the first node of the next.
    is_closed
        Whether the last curve continues into the first.

    Returns
    -------
    Curve
        Its polyline ends at its first and last nodes.
    """
    # Each part omits the vertices near its ends, so that two ends that overlap slightly make no hairpin.
    part_arcs = []
    for curve in curves:
        start, end = curve.node_arcs[[0, -1]]
        margins = np.minimum(
            np.interp([start, end], curve.arcs, curve.parameters.bandwidth), curve.length / 3
        )
        part_arcs.append(curve.select_arcs(start + margins[0], end - margins[1]))
    part_arcs[0] = np.r_[curves[0].node_arcs[0], part_arcs[0]]
    part_arcs[-1] = np.r_[part_arcs[-1], curves[-1].node_arcs[-1]]

    parts = list(zip(curves, part_arcs, strict=True))
    points = np.hstack([curve.interpolate_points(arcs) for curve, arcs in parts])
    node_ids = np.concatenate([curves[0].node_ids[:1], *(curve.node_ids[1:] for curve in curves)])
    if is_closed:
        points[:, -1] = points[:, 0]
        node_ids[-1] = node_ids[0]
    points = geometry.unwrap_path(points)
    parameters = np.hstack([curve.interpolate_parameters(arcs) for curve, arcs in parts])
    joined_arcs = np.r_[0, norm(np.diff(points)).cumsum()]
    boundaries = np.cumsum([len(arcs) for arcs in part_arcs])[:-1]
    node_arcs = [0.0]
    for (curve, arcs), new_arcs in zip(parts, np.split(joined_arcs, boundaries), strict=True):
        node_arcs += [*np.interp(curve.node_arcs[1:-1], arcs, new_arcs), new_arcs[-1]]
    joint_indices = np.cumsum([len(curve.node_ids) - 1 for curve in curves])[:-1]
    all_node_arcs = np.array(node_arcs)
    all_node_arcs[joint_indices] = (joined_arcs[boundaries - 1] + joined_arcs[boundaries]) / 2
    return Curve(points, LocalParameters(*parameters), node_ids, all_node_arcs, is_closed)


def trace_chains(
    curve_indices: Iterable[int], partners: dict[EndId, EndId]
) -> Iterator[tuple[list[EndId], bool]]:
    """Follow the links between the ends of curves.

    Parameters
    ----------
    curve_indices
        The curves.
    partners
        The end to which each linked end is joined.

    Yields
    ------
    entry_ids : list of int
        The end at which each curve of a chain is entered.
    is_closed : bool
        Whether the chain is a cycle.
    """
    visited: set[int] = set()
    end_ids = [2 * index + side for index in curve_indices for side in range(2)]
    for start in sorted(end_ids, key=lambda end_id: end_id in partners):
        entry_ids = []
        end_id: EndId | None = start
        while end_id is not None and end_id // 2 not in visited:
            visited.add(end_id // 2)
            entry_ids.append(end_id)
            end_id = partners.get(end_id ^ 1)
        if entry_ids:
            yield entry_ids, start in partners
