"""The kernel sums of one chunk of replicates at a batch of targets.

Kernel sums are linear in the weights, so each source adds its terms, times its weight change, to the sums of
every replicate. The sums of each replicate are then converted to its density, gradient and Hessian. The loop
variable b is the replicate index.
"""

from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.draws import CHUNK_SIZE, PADDED_CHUNK_SIZE, WeightBlock
from ridgeci_core.bootstrap.influence import (
    CandidateBuffer,
    KernelTarget,
    count_terms,
    fill_terms,
    gather_candidates,
    select_candidates,
)
from ridgeci_core.bootstrap.sources import OctaveSources
from ridgeci_core.field.kd_tree import NODE_START, NODE_STOP, FlatKDTree
from ridgeci_core.jit import Axes, allocate_stack_array, f32, jit_cached, jit_inline


class TargetArrays(NamedTuple):
    """The float32 inputs for each of n targets, in the caller's order.

    Attributes
    ----------
    base_derivatives : (terms - 1, n) array
        The gradient of the original estimate, followed by its Hessian.
    noise_gains : (n,) array
        The factor applied to a replicate's deviation from `base_derivatives`.
    frames : (d, D, n) array
        The tangent frames. In flat space the shape is (d, 0, 0).
    sphere_corrections : (n,) array
        The `sphere_correction` of each `KernelTarget`.
    """

    base_derivatives: Array
    noise_gains: Array
    frames: Array
    sphere_corrections: Array


class ReplicateScaling(NamedTuple):
    """The factors that convert the unconstrained sums of a chunk to those of its replicates.

    Attributes
    ----------
    retained_fraction, normalization : (PADDED_CHUNK_SIZE,) arrays
        As in `WeightChanges`.
    min_density_ratio : float32
        The lower bound on the ratio of a replicate's density to the original estimate.
    """

    retained_fraction: Array
    normalization: Array
    min_density_ratio: f32


def compute_replicate_derivatives(
    target_arrays: TargetArrays,
    target_tree: FlatKDTree,
    leaves: Array,
    sources: OctaveSources,
    block: WeightBlock,
    scaling: ReplicateScaling,
) -> Array:
    """Compute one chunk of replicates at the targets in `leaves`.

    Parameters
    ----------
    target_arrays : TargetArrays
        The inputs for all targets.
    target_tree, leaves
        The tree of targets, and the node indices of consecutive leaves that contain m targets.
    sources : OctaveSources
        The sources for the targets' octave.
    block : WeightBlock
        Weight changes that include every source within the cutoff radius of the targets.
    scaling : ReplicateScaling
        The factors for the same chunk as `block`.

    Returns
    -------
    (terms, m, CHUNK_SIZE) float32 array
        The ratio of the density to the original estimate, followed by the gradient and the Hessian.
    """
    term_count = 1 + len(target_arrays.base_derivatives)
    output = np.empty((term_count, len(target_tree.get_point_indices(leaves)), CHUNK_SIZE), f32)
    candidates = CandidateBuffer.from_sources(sources)
    axes = (0,) * len(target_tree.points)
    tangent_axes = (0,) * len(target_arrays.frames)
    _fill_replicates(
        output, target_arrays, target_tree, leaves, sources, block, scaling, candidates, axes, tangent_axes
    )
    return output


@jit_cached
def _fill_replicates(
    output: Array,
    target_arrays: TargetArrays,
    target_tree: FlatKDTree,
    leaves: Array,
    sources: OctaveSources,
    block: WeightBlock,
    scaling: ReplicateScaling,
    candidates: CandidateBuffer,
    axes: Axes,
    tangent_axes: Axes,
) -> None:
    """Fill `output` with the result of `compute_replicate_derivatives`."""
    embedding_dim = len(axes)
    dim = len(tangent_axes)
    term_count = count_terms(tangent_axes)
    output_index = 0
    sums = allocate_stack_array(term_count, PADDED_CHUNK_SIZE)
    batch_terms = allocate_stack_array(4, term_count)
    point = allocate_stack_array(1, embedding_dim)
    frame = allocate_stack_array(dim, embedding_dim)
    means = allocate_stack_array(1, term_count)
    base_derivatives = allocate_stack_array(1, term_count)
    for leaf in leaves:
        first_target = target_tree.nodes[leaf, NODE_START]
        candidate_count = gather_candidates(candidates, sources, block, target_tree, leaf, axes)
        for tree_index in range(first_target, target_tree.nodes[leaf, NODE_STOP]):
            target_index = target_tree.order[tree_index]
            for k in range(embedding_dim):
                point[0, k] = target_tree.points[k, tree_index] - target_tree.points[k, first_target]
                for i in range(dim if dim < embedding_dim else 0):
                    frame[i, k] = target_arrays.frames[i, k, target_index]
            inverse_bandwidth = f32(1 / target_tree.radii[tree_index])
            sphere_correction = target_arrays.sphere_corrections[target_index]
            target = KernelTarget(point, frame, inverse_bandwidth, sphere_correction)
            last_index = select_candidates(candidates, candidate_count, target, means, axes, tangent_axes) - 1

            for term in range(term_count):
                for b in range(block.changes.shape[1]):
                    sums[term, b] = 0
            # A batch of four sources shares each load and store of `sums`. The last batch is zero-padded.
            for k in range(0, last_index + 1, 4):
                selected_indices = candidates.selected_indices
                batch = (
                    selected_indices[k],
                    selected_indices[min(k + 1, last_index)],
                    selected_indices[min(k + 2, last_index)],
                    selected_indices[min(k + 3, last_index)],
                )
                for i in range(4):
                    kernel_value = candidates.kernel_values[batch[i]] if k + i <= last_index else f32(0)
                    fill_terms(batch_terms, i, kernel_value, candidates, batch[i], target, axes, tangent_axes)
                rows = (
                    candidates.block_rows[batch[0]],
                    candidates.block_rows[batch[1]],
                    candidates.block_rows[batch[2]],
                    candidates.block_rows[batch[3]],
                )
                for b in range(block.changes.shape[1]):
                    _accumulate_batch(sums, b, batch_terms, block.changes, rows, tangent_axes)

            for term in range(1, term_count):
                base_derivatives[0, term] = target_arrays.base_derivatives[term - 1, target_index]
            noise_gain = target_arrays.noise_gains[target_index]
            for b in range(len(scaling.retained_fraction)):
                _convert_to_derivatives(sums, b, means, base_derivatives, noise_gain, scaling, tangent_axes)
            for term in range(term_count):
                for b in range(CHUNK_SIZE):
                    output[term, output_index, b] = sums[term, b]
            output_index += 1


@jit_inline
def _accumulate_batch(
    sums: Array, b: int, terms: Array, changes: Array, rows: tuple[int, ...], tangent_axes: Axes
) -> None:
    """Add the `terms` of four sources, times their weight `changes`, to the `sums` of replicate `b`."""
    batch_changes = changes[rows[0], b], changes[rows[1], b], changes[rows[2], b], changes[rows[3], b]
    for term in range(count_terms(tangent_axes)):
        for k in range(4):
            sums[term, b] += terms[k, term] * batch_changes[k]


@jit_inline
def _convert_to_derivatives(
    sums: Array,
    b: int,
    means: Array,
    base_derivatives: Array,
    noise_gain: f32,
    scaling: ReplicateScaling,
    tangent_axes: Axes,
) -> None:
    """Overwrite the `sums` of replicate `b` with its density ratio, gradient and Hessian.

    A change proportional to the original weights affects only the density, so it needs no kernel sum.
    """
    dim = len(tangent_axes)
    weight_change = sums[0, b]
    density_ratio = max(
        (weight_change * means[0, 0] + scaling.retained_fraction[b]) * scaling.normalization[b],
        scaling.min_density_ratio,
    )
    sums[0, b] = density_ratio
    factor = means[0, 0] * noise_gain * scaling.normalization[b] / density_ratio
    term = 1 + dim
    for i in range(1, 1 + dim):
        sums[i, b] -= means[0, i] * weight_change
    for i in range(1, 1 + dim):
        for j in range(1, 1 + dim):
            if j >= i:
                linear_change = (
                    sums[term, b]
                    - means[0, term] * weight_change
                    - means[0, i] * sums[j, b]
                    - means[0, j] * sums[i, b]
                )
                sums[term, b] = base_derivatives[0, term] + factor * (
                    linear_change - factor * sums[i, b] * sums[j, b]
                )
                term += 1
    for i in range(1, 1 + dim):
        sums[i, b] = base_derivatives[0, i] + factor * sums[i, b]
