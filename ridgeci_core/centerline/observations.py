"""The sample's points as the fit uses them, and their pairing with the blocks of nearby features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array, label_grid_cells
from ridgeci_core.field.kd_tree import NODE_SKIP, NODE_START, NODE_STOP, FlatKDTree, build_kd_tree
from ridgeci_core.field.kde import KernelDensityEstimate
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.jit import Axes, allocate_stack_array64, jit_cached, jit_inline, to_contiguous_array
from ridgeci_core.sample.geometry import Geometry

_BATCH_SIZE = 100_000  # pairs
_LEAF_SIZE = 24
_UNBOUNDED_PERIOD = 1e300
# A simulated sample may come from any small seed, and the same stream would select its rows by position.
_THINNING_SEED = 0x9E3779B97F4A7C15


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows of a sample, or a subset that is reweighted to represent them."""

    field: KernelDensityEstimate
    """The density estimate, which supplies the sample and its window."""
    rows: Array
    """(n,) indices into the sample."""
    points: Array
    """(D, n) the points in the embedding."""
    weights: Array
    """(n,) their weights."""
    weight_variances: Array
    """(n,) the sampling variance of each weight."""

    @classmethod
    def from_field(cls, field: KernelDensityEstimate) -> Observations:
        """Return all rows of the sample of `field`."""
        sample = field.sample
        row_count = len(sample.coordinates)
        weights = np.ones(row_count) if sample.weights is None else sample.weights
        variances = weights**2 if sample.weight_variance is None else sample.weight_variance
        return cls(field, np.arange(row_count), sample.points, weights, variances)

    @property
    def geometry(self) -> Geometry:
        """The sample's geometry."""
        return self.field.geometry

    def select_rows(self, indices: Array, weight_factors: Array | float = 1.0) -> Observations:
        """Return the rows at `indices`, with their weights multiplied by `weight_factors`."""
        return Observations(
            self.field,
            self.rows[indices],
            self.points.take(indices, axis=1),
            self.weights[indices] * weight_factors,
            self.weight_variances[indices] * weight_factors**2,
        )

    def thin_dense_cells(self, max_cell_count: int) -> Observations:
        """Keep about `max_cell_count` random rows in each grid cell of one local bandwidth."""
        labels, _ = label_grid_cells(self.points, self.field.bandwidth_function.evaluate_at(self.points))
        probabilities = np.minimum(max_cell_count / np.bincount(labels), 1)[labels]
        indices = np.flatnonzero(np.random.default_rng(_THINNING_SEED).random(len(labels)) < probabilities)
        return self.select_rows(indices, 1 / probabilities[indices])

    def iterate_neighbors(
        self, centers: Array, radii: Array, half_spaces: Array | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Find the points in each of m balls, which half-spaces may cut.

        Parameters
        ----------
        centers : (D, m) array
        radii : (m,) array
        half_spaces : (k, D + 1, m) array, optional
            Each is a vector a and a number b. It contains the displacements v from the center with a v >= b.

        Yields
        ------
        point_indices, center_indices : (n,) arrays
            A batch of pairs. The `center_indices` ascend, within a batch and from each to the next.
        """
        tree = self._tree
        dim, center_count = centers.shape
        half_spaces = np.zeros((0, dim + 1, center_count)) if half_spaces is None else half_spaces
        balls = to_contiguous_array(np.vstack([centers, radii]).T)
        half_spaces = to_contiguous_array(half_spaces.transpose(2, 0, 1))
        periods = np.array(self.geometry.period or [_UNBOUNDED_PERIOD] * dim, float)
        boxes = np.hstack([tree.box_high + tree.box_low, tree.box_high - tree.box_low]) / 2
        pairs = np.empty((2, _BATCH_SIZE + len(self.rows)), np.intp)
        start = 0
        while start < center_count:
            check_interrupt()
            start, count = _find_pairs(
                pairs, tree.points, tree.nodes, boxes, periods, balls, half_spaces, start, (0,) * dim
            )
            yield tree.order[pairs[0, :count]], pairs[1, :count].copy()

    def project_error_variances(self, indices: Array, directions: Array) -> Array:
        """Return the (n,) variance of the location error of the rows `indices`, averaged over directions.

        Parameters
        ----------
        indices : (n,) int array
        directions : (k, D, n) array
            Unit vectors in the embedding.
        """
        errors = self.field.sample.location_errors
        if errors is None:
            return np.zeros(len(indices))
        variances = errors[self.rows[indices]].T ** 2
        if len(variances) == 1:
            return variances[0]
        points = self.points[:, indices]
        directions = np.array([self.geometry.to_local_components(points, vectors) for vectors in directions])
        return (directions**2 * variances).sum(axis=1).mean(axis=0)

    def compute_mirror_weights(self, indices: Array, offsets: Array) -> tuple[Array, Array]:
        """Return two weight factors that make the window symmetric about a feature.

        Parameters
        ----------
        indices : (n,) int array
            The rows.
        offsets : (D, n) array
            The displacement of each from the feature.

        Returns
        -------
        location_factors : (n,) array
            0 for a point whose mirror image is outside the window, so that the edge does not shift the fit.
        profile_factors : (n,) array
            2 for such a point, which then also represents its image.
        """
        geometry = self.geometry
        if self.field.sample.window is None:
            return np.ones(len(indices)), np.ones(len(indices))
        points = self.points[:, indices]
        completeness = np.maximum(self.field.compute_completeness(points), 1e-9)
        ratios = self.field.compute_completeness(geometry.project_points(points - 2 * offsets)) / completeness
        return np.minimum(ratios, 1), 2 / (1 + ratios)

    @cached_property
    def _tree(self) -> FlatKDTree:
        return build_kd_tree(self.points, None, _LEAF_SIZE)


@jit_cached
def _find_pairs(
    pairs: Array,
    points: Array,
    nodes: Array,
    boxes: Array,
    periods: Array,
    balls: Array,
    half_spaces: Array,
    ball: int,
    axes: Axes,
) -> tuple[int, int]:
    """Fill `pairs` with the points of a k-d tree in each of `balls`, from the index `ball` on.

    A row of `boxes` is a node's center and its half-sides, and a row of `balls` is a center and a radius.
    Returns the index of the next batch's first ball, and the number of pairs.
    """
    dim = len(axes)
    offset = allocate_stack_array64(1, dim)
    pair_count = 0
    while ball < len(balls) and pair_count < _BATCH_SIZE:
        squared_radius = balls[ball, dim] * balls[ball, dim]
        node = 0
        while node < len(nodes):
            squared_distance = 0.0
            for axis in range(dim):
                gap = abs(_wrap_offset(boxes[node, axis] - balls[ball, axis], periods[axis]))
                gap -= boxes[node, dim + axis]
                squared_distance += gap * gap * (gap > 0)
            if squared_distance > squared_radius:
                node = nodes[node, NODE_SKIP]
                continue
            is_leaf = nodes[node, NODE_SKIP] == node + 1
            for point in range(nodes[node, NODE_START], nodes[node, NODE_STOP] * is_leaf):
                squared_distance = 0.0
                for axis in range(dim):
                    offset[0, axis] = _wrap_offset(points[axis, point] - balls[ball, axis], periods[axis])
                    squared_distance += offset[0, axis] * offset[0, axis]
                is_inside = squared_distance <= squared_radius
                for plane in range(half_spaces.shape[1]):
                    level = 0.0
                    for axis in range(dim):
                        level += half_spaces[ball, plane, axis] * offset[0, axis]
                    is_inside &= level >= half_spaces[ball, plane, dim]
                pairs[0, pair_count] = point  # overwritten unless the count advances
                pairs[1, pair_count] = ball
                pair_count += is_inside
            node += 1
        ball += 1
    return ball, pair_count


@jit_inline
def _wrap_offset(offset: float, period: float) -> float:
    return offset - period * np.rint(offset / period)
