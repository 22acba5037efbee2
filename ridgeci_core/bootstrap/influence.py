"""The selection of the sources that influence a target, and their terms in its kernel sums.

The gradient of the log density is the kernel-weighted mean of the offsets u from a target to the sources, and
its Hessian is their covariance minus a constant. The summed *terms* are therefore kernel * (1, u, u u').

The tuples `axes` and `tangent_axes` pass dimensions to Numba through their lengths: D for the embedding, and
d for the tangent space. The two differ on a sphere.
"""

from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.draws import WeightBlock
from ridgeci_core.bootstrap.sources import OctaveSources
from ridgeci_core.field.kd_tree import NODE_START, FlatKDTree, find_sources_in_range
from ridgeci_core.jit import Axes, allocate_stack_array, exp2, f32, jit_inline, jit_inline_reassociated

_MIN_RELATIVE_NOISE = 0.005
"""A source is omitted if its noise at the target is below this fraction of a typical source's."""
_VECTOR_PADDING = 32  # the candidate list is padded to a multiple of this with zero-weight sources


class CandidateBuffer(NamedTuple):
    """Preallocated arrays for the sources within the cutoff radius of one leaf of targets.

    The last three arrays are overwritten for each target.

    Attributes
    ----------
    source_indices : (k,) array
        The index of each candidate in its `OctaveSources`.
    block_rows : (k,) array
        Its row in the `WeightBlock`.
    points : (D, k) array
        Its position relative to the first target of the leaf.
    sqrt_weights : (k,) array
        The square root of its weight.
    squared_cutoffs : (k,) array
        Its squared cutoff radius, in bandwidths.
    kernel_values : (k,) array
        Its kernel value at the current target.
    noise : (k,) array
        The standard deviation of its contribution to the density at the current target.
    selected_indices : (k,) array
        The candidates whose `noise` is not negligible.
    """

    source_indices: Array
    block_rows: Array
    points: Array
    sqrt_weights: Array
    squared_cutoffs: Array
    kernel_values: Array
    noise: Array
    selected_indices: Array

    @classmethod
    def from_sources(cls, sources: OctaveSources) -> CandidateBuffer:
        """Allocate an uninitialized buffer with capacity for all of `sources`."""
        capacity = len(sources.weights) + _VECTOR_PADDING
        source_indices, block_rows, selected_indices = np.empty((3, capacity), np.uintp)
        sqrt_weights, squared_cutoffs, kernel_values, noise = np.empty((4, capacity), f32)
        points = np.empty((len(sources.tree.points), capacity), f32)
        return cls(
            source_indices,
            block_rows,
            points,
            sqrt_weights,
            squared_cutoffs,
            kernel_values,
            noise,
            selected_indices,
        )


class KernelTarget(NamedTuple):
    """One point at which the kernel sums are evaluated.

    Attributes
    ----------
    point : (1, D) array
        Its position relative to the first target of its leaf.
    frame : (d, D) array
        Its tangent vectors. They are used only on a sphere.
    inverse_bandwidth : float32
        The reciprocal of its bandwidth, in the length unit of the tree.
    sphere_correction : float32
        (h / R)^2 / 2, for the bandwidth h and the radius of curvature R.
    """

    point: Array
    frame: Array
    inverse_bandwidth: f32
    sphere_correction: f32


@jit_inline
def count_terms(tangent_axes: Axes) -> int:
    """Return the number of distinct terms in (1, u, u u')."""
    return (len(tangent_axes) + 1) * (len(tangent_axes) + 2) // 2


@jit_inline
def gather_candidates(
    candidates: CandidateBuffer,
    sources: OctaveSources,
    block: WeightBlock,
    target_tree: FlatKDTree,
    leaf: int,
    axes: Axes,
) -> int:
    """Fill `candidates` with the `sources` within the cutoff radius of a leaf of targets.

    Parameters
    ----------
    candidates : CandidateBuffer
        The output.
    sources : OctaveSources
        The sources for the targets' octave.
    block : WeightBlock
        The weight changes that `candidates.block_rows` will index.
    target_tree, leaf
        The tree of targets, and the node index of the leaf.
    axes : tuple
        Of length D.

    Returns
    -------
    int
        The number of candidates, including the padding.
    """
    first_target = target_tree.nodes[leaf, NODE_START]
    candidate_count = find_sources_in_range(candidates.source_indices, sources.tree, target_tree, leaf, axes)
    padded_count = (candidate_count + _VECTOR_PADDING - 1) // _VECTOR_PADDING * _VECTOR_PADDING
    for index in range(padded_count):
        source = candidates.source_indices[index if index < candidate_count else 0]
        unit = sources.unit_indices[source]
        candidates.block_rows[index] = unit + len(block.changes) if unit < 0 else unit - block.start_index
        candidates.sqrt_weights[index] = np.sqrt(sources.weights[source]) if index < candidate_count else 0
        candidates.squared_cutoffs[index] = sources.tree.radii[source] ** 2
        for k in range(len(axes)):
            candidates.points[k, index] = sources.tree.points[k, source] - target_tree.points[k, first_target]
    return padded_count


@jit_inline_reassociated
def select_candidates(
    candidates: CandidateBuffer,
    candidate_count: int,
    target: KernelTarget,
    means: Array,
    axes: Axes,
    tangent_axes: Axes,
) -> int:
    """Fill `candidates.selected_indices` with the candidates whose noise at `target` is not negligible.

    Parameters
    ----------
    candidates, candidate_count
        The buffer that `gather_candidates` filled, and the count that it returned.
    target : KernelTarget
        A target in the same leaf.
    means : (1, terms) array
        Receives the reciprocal of the total kernel weight, and then the means of u and u u'. These include
        all candidates, since one with a large weight can shift them even if its noise is negligible.
    axes, tangent_axes : tuples
        Of lengths D and d.

    Returns
    -------
    int
        The number of selected candidates.
    """
    term_count = count_terms(tangent_axes)
    sums = allocate_stack_array(1, term_count + 2)
    for term in range(term_count + 2):
        sums[0, term] = 1e-30
    for index in range(candidate_count):
        _accumulate_candidate(sums, candidates, index, target, axes, tangent_axes)
    for term in range(term_count):
        means[0, term] = (sums[0, term] if term else 1) / sums[0, 0]
    selected_count = 0
    min_noise = f32(_MIN_RELATIVE_NOISE) * sums[0, term_count + 1] / sums[0, term_count]
    for index in range(candidate_count):  # branchless: the next write overwrites a rejected index
        candidates.selected_indices[np.uintp(selected_count)] = index
        selected_count += candidates.noise[index] > min_noise
    return selected_count


@jit_inline_reassociated
def _accumulate_candidate(
    sums: Array, candidates: CandidateBuffer, index: int, target: KernelTarget, axes: Axes, tangent_axes: Axes
) -> None:
    """Add to `sums` the terms of candidate `index`, followed by its noise and its squared noise."""
    term_count = count_terms(tangent_axes)
    squared_distance = _compute_squared_distance(candidates, index, target, axes)
    terms = allocate_stack_array(1, term_count)
    kernel_value = exp2(f32(-0.5 / np.log(2)) * squared_distance)
    noise = (
        kernel_value
        * candidates.sqrt_weights[index]
        * f32(squared_distance < candidates.squared_cutoffs[index])
    )
    fill_terms(
        terms, 0, noise * candidates.sqrt_weights[index], candidates, index, target, axes, tangent_axes
    )
    candidates.kernel_values[index] = kernel_value
    candidates.noise[index] = noise
    for term in range(term_count):
        sums[0, term] += terms[0, term]
    sums[0, term_count] += noise
    sums[0, term_count + 1] += noise * noise


@jit_inline
def fill_terms(
    terms: Array,
    row: int,
    kernel_value: f32,
    candidates: CandidateBuffer,
    index: int,
    target: KernelTarget,
    axes: Axes,
    tangent_axes: Axes,
) -> None:
    """Fill `terms[row]` with `kernel_value` * (1, u, u u') for one candidate.

    On a sphere, the derivative along the surface normal adds a correction to the diagonal of u u'.

    Parameters
    ----------
    terms, row
        The output array, and the row to fill.
    kernel_value : float32
        The common factor of the terms.
    candidates, index
        The buffer, and the index of the candidate in it.
    target : KernelTarget
        The origin and the frame of the offset u.
    axes, tangent_axes : tuples
        Of lengths D and d.
    """
    embedding_dim = len(axes)
    dim = len(tangent_axes)
    u = allocate_stack_array(1, len(tangent_axes))
    for i in range(dim):
        u[0, i] = candidates.points[i, index] - target.point[0, i] if dim == embedding_dim else 0
        for k in range(embedding_dim if dim < embedding_dim else 0):
            u[0, i] += target.frame[i, k] * (candidates.points[k, index] - target.point[0, k])
        u[0, i] *= target.inverse_bandwidth
    correction = (
        target.sphere_correction * _compute_squared_distance(candidates, index, target, axes)
        if dim < embedding_dim
        else f32(0)
    )
    terms[row, 0] = kernel_value
    term = 1 + dim
    for i in range(dim):
        terms[row, 1 + i] = kernel_value * u[0, i]
        for j in range(dim):
            if j >= i:
                terms[row, term] = kernel_value * (u[0, i] * u[0, j] + (correction if i == j else f32(0)))
                term += 1


@jit_inline
def _compute_squared_distance(
    candidates: CandidateBuffer, index: int, target: KernelTarget, axes: Axes
) -> f32:
    """Return the squared distance from `target` to candidate `index`, in bandwidths."""
    squared_distance = f32(0)
    for k in range(len(axes)):
        squared_distance += (candidates.points[k, index] - target.point[0, k]) ** 2
    return squared_distance * target.inverse_bandwidth**2
