"""The argument types of the loops that an analysis needs last, so that another process can compile them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import typeof

from ridgeci_core.bootstrap import draws, kernel_sums
from ridgeci_core.bootstrap.influence import CandidateBuffer
from ridgeci_core.bootstrap.sources import OctaveSources
from ridgeci_core.field import kernel, nearest
from ridgeci_core.field.kd_tree import FlatKDTree
from ridgeci_core.jit_cache import is_cache_miss
from ridgeci_core.sample import binning
from ridgeci_core.sample.sample import Sample


def list_pending_compilations(sample: Sample) -> list[Callable[[], object]]:
    """Return a function for each of those loops that `sample` needs and the disk cache lacks.

    Each compiles its loop, and stores it there.
    """
    return [
        partial(function.compile, signature)
        for function, signature in build_signatures(len(sample.points), sample.geometry.dim).items()
        if is_cache_miss(function, signature)
    ]


def build_signatures(embedding_dim: int, dim: int) -> dict[Any, tuple[Any, ...]]:
    """Return the argument types of the compiled functions of the bootstrap and of the shuffles."""
    single_1d, single_2d, single_3d = (np.empty((0,) * ndim, np.float32) for ndim in (1, 2, 3))
    double_1d, double_2d = np.empty(0), np.empty((0, 0))
    indices = np.empty(0, np.intp)
    nodes = np.empty((0, 3), np.intp)
    tree = FlatKDTree(double_2d, indices, double_1d, nodes, double_2d, double_2d, double_1d, indices)
    arguments: dict[Any, tuple[Any, ...]] = {
        draws._look_up_quantiles: (
            single_2d,
            np.empty(0, np.uint16),
            single_2d,
            indices,
            single_1d,
            single_1d,
            single_1d,
        ),
        draws._add_to_aggregates: (single_2d, single_2d, indices, indices),
        kernel_sums._fill_replicates: (
            single_3d,
            kernel_sums.TargetArrays(single_2d, single_1d, single_3d, single_1d),
            tree,
            indices,
            OctaveSources(tree, single_1d, indices),
            draws.WeightBlock(0, single_2d),
            kernel_sums.ReplicateScaling(single_1d, single_1d, np.float32(0)),
            CandidateBuffer.from_sources(OctaveSources(tree, single_1d, indices)),
            (0,) * embedding_dim,
            (0,) * dim,
        ),
    }
    if dim < embedding_dim:  # the shuffles of a sample on a sphere are in a plane
        unsigned, axes = np.empty(0, np.uintp), (0,) * dim
        arguments |= {
            binning._accumulate_moments: (
                double_2d,
                unsigned,
                indices,
                double_2d,
                *[double_1d] * 3,
                double_2d,
                axes,
            ),
            nearest._search_trees: (double_1d, indices, tree, tree, 0.0, indices, axes),
            kernel._fill_sums: (double_2d, tree, indices, tree, single_2d, 0.0, unsigned, axes),
        }
    return {function: tuple(map(typeof, values)) for function, values in arguments.items()}
