"""Evaluation of the bootstrap replicates of a density estimate at a set of targets.

Each thread processes one batch of targets, one chunk of replicates at a time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.draws import CHUNK_SIZE, WeightBlock, WeightChanges
from ridgeci_core.bootstrap.kernel_sums import ReplicateScaling, TargetArrays, compute_replicate_derivatives
from ridgeci_core.bootstrap.sources import (
    DEFAULT_SOURCE_AGGREGATION_TUNING,
    OctaveSources,
    SourceAggregationTuning,
    build_octave_sources,
)
from ridgeci_core.field.bandwidth_function import group_by_octave
from ridgeci_core.field.derivatives import Derivatives
from ridgeci_core.field.kd_tree import FlatKDTree, build_kd_tree
from ridgeci_core.field.kde import KernelDensityEstimate
from ridgeci_core.jit import f32, to_contiguous_array
from ridgeci_core.parallel import parallel_map

_MAX_LEAF_SIZE = 24  # targets
_MAX_LEAF_EXTENT = 3.0  # bandwidths
_TARGET_BATCH_SIZE = 256  # large enough to amortize the call overhead, and small enough for the CPU cache
_MAX_DRAWS_IN_MEMORY = 40_000_000
_STRIP_SIZE = 20_000  # targets that share one `WeightBlock`, if a whole chunk does not fit in memory
_CONCURRENT_PARTIAL_CHUNKS = 4  # chunks that share the memory limit, if a whole chunk does not fit
_MIN_UNITS_FOR_PARALLEL_DRAWS = 5000


@dataclass(frozen=True)
class ResamplerTuning:
    """Tuning constants of `Resampler`."""

    min_empirical_density_ratio: float = 1e-3
    """The lower bound on an empirical replicate's density, as a fraction of the original estimate."""
    min_multiplier_density_ratio: float = 0.5
    """The lower bound on a multiplier replicate's density, as a fraction of the original estimate.

    Normal multipliers can make a density zero or negative. Below the bound, the derivatives of the log
    density are extrapolated linearly instead.
    """
    source_aggregation: SourceAggregationTuning = DEFAULT_SOURCE_AGGREGATION_TUNING
    """The constants of the kernel cutoff and of the aggregation of fine units."""


DEFAULT_RESAMPLER_TUNING = ResamplerTuning()


class _TargetBatch(NamedTuple):
    """One task for a thread: consecutive `leaves` of `target_tree`, with one weight block for each chunk."""

    sources: OctaveSources
    target_tree: FlatKDTree
    leaves: Array
    blocks: list[WeightBlock]


class Resampler:
    """A generator of bootstrap replicates of a density estimate (sections 3.1 and 3.7.1).

    Parameters
    ----------
    field : KernelDensityEstimate
        The original estimate.
    bootstrap : {"empirical", "multiplier"}
        The type of bootstrap.
    seed : int
        The random seed.
    tuning : ResamplerTuning
        The approximations in the replicate kernel sums.
    """

    def __init__(
        self,
        field: KernelDensityEstimate,
        bootstrap: str,
        seed: int,
        tuning: ResamplerTuning = DEFAULT_RESAMPLER_TUNING,
    ) -> None:
        self.field = field
        self.bootstrap = bootstrap
        self.seed = seed
        self.tuning = tuning
        self._sources: tuple[dict[float, OctaveSources], sparse.csc_array] | None = None

    def draw_weight_changes(self, chunk_index: int) -> WeightChanges:
        """Draw the bootstrap weights of one chunk of replicates.

        Parameters
        ----------
        chunk_index : int
            The index of the chunk.

        Returns
        -------
        WeightChanges
            If the chunk does not fit in memory, this object redraws parts of it on demand.
        """
        capacity = _MAX_DRAWS_IN_MEMORY // CHUNK_SIZE
        if self._unit_count > capacity:
            capacity //= _CONCURRENT_PARTIAL_CHUNKS
        _, aggregation_matrix = self._load_sources()
        units = self.field.resampling_units
        return WeightChanges(units, self.bootstrap, self.seed, chunk_index, capacity, aggregation_matrix)

    def map_replicates[T](
        self,
        points: Array,
        derivatives: Derivatives,
        chunk_indices: Sequence[int],
        function: Callable[[Array, Derivatives], T],
    ) -> Iterator[tuple[int, Array, T]]:
        """Apply `function` to the replicate derivatives at `points`, for each chunk and batch of targets.

        Parameters
        ----------
        points : (D, n) array
            The targets, in the embedding.
        derivatives : Derivatives
            The derivatives of the original estimate at `points`.
        chunk_indices : sequence of int
            The chunks of replicates to compute.
        function : callable
            Called as `function(target_indices, replicate_derivatives)`, on any thread. The derivatives have
            the trailing shape (m, CHUNK_SIZE).

        Yields
        ------
        chunk_index : int
            The chunk.
        target_indices : (m,) int array
            The indices into `points` of one batch.
        value
            The return value of `function`.
        """
        h = derivatives.bandwidth
        dim = len(derivatives.gradient)
        target_arrays = self._build_target_arrays(points, derivatives)
        effective_counts = derivatives.effective_count.astype(f32)
        if self.bootstrap == "empirical":
            min_density_ratio = f32(self.tuning.min_empirical_density_ratio)
        else:
            min_density_ratio = f32(self.tuning.min_multiplier_density_ratio)

        def process_batch(chunks: list[WeightChanges], batch: _TargetBatch) -> tuple[Array, list[T]]:
            target_indices = batch.target_tree.get_point_indices(batch.leaves)
            index_column = target_indices[:, None]
            values = []
            for chunk, block in zip(chunks, batch.blocks, strict=True):
                scaling = ReplicateScaling(chunk.retained_fraction, chunk.normalization, min_density_ratio)
                rows = compute_replicate_derivatives(
                    target_arrays, batch.target_tree, batch.leaves, batch.sources, block, scaling
                )
                density_ratios = rows[0]
                replicate_derivatives = Derivatives(
                    h[index_column],
                    derivatives.density[index_column] * density_ratios,
                    effective_counts[index_column] * density_ratios,
                    derivatives.ungrouped_count[index_column],
                    derivatives.window_coverage[index_column],
                    rows[1 : 1 + dim],
                    rows[1 + dim :],
                )
                values.append(function(target_indices, replicate_derivatives))
            return target_indices, values

        self._load_sources()  # before the threads start, so that they do not each build the sources
        if self._chunk_fits_in_memory:
            chunks_per_pass = _MAX_DRAWS_IN_MEMORY // (self._unit_count * CHUNK_SIZE)
        else:
            chunks_per_pass = _CONCURRENT_PARTIAL_CHUNKS
        has_many_units = self._unit_count >= _MIN_UNITS_FOR_PARALLEL_DRAWS
        has_many_targets = len(h) > _TARGET_BATCH_SIZE // 2
        for start in range(0, len(chunk_indices), chunks_per_pass):
            pass_indices = chunk_indices[start : start + chunks_per_pass]
            chunks = list(parallel_map(self.draw_weight_changes, pass_indices, use_pool=has_many_units))
            for target_indices, values in parallel_map(
                partial(process_batch, chunks),
                self._iter_batches(points, h, chunks),
                use_pool=has_many_targets,
            ):
                for chunk_index, value in zip(pass_indices, values, strict=True):
                    yield chunk_index, target_indices, value

    @property
    def _unit_count(self) -> int:
        return len(self.field.resampling_units.weight)

    @property
    def _chunk_fits_in_memory(self) -> bool:
        return self._unit_count * CHUNK_SIZE <= _MAX_DRAWS_IN_MEMORY

    def _load_sources(self) -> tuple[dict[float, OctaveSources], sparse.csc_array]:
        """Return the result of `build_octave_sources`, which is computed on the first call."""
        if self._sources is None:
            self._sources = build_octave_sources(self.field, self.tuning.source_aggregation)
        return self._sources

    def _build_target_arrays(self, points: Array, derivatives: Derivatives) -> TargetArrays:
        """Collect the per-target inputs of the kernel sums, in single precision."""
        field = self.field
        h = derivatives.bandwidth
        noise_gains = np.ones(len(h))
        if (
            field.edge_correction is not None and field.edge_correction.has_sampling_error
        ):  # add the noise of the random catalogue
            noise_gains = np.sqrt(field.kernel_sum(points, h).effective_count / derivatives.effective_count)
        frames = field.geometry.compute_tangent_frames(points)
        if frames is None:
            frames = np.empty((len(derivatives.gradient), 0, 0))
        return TargetArrays(
            base_derivatives=to_contiguous_array(np.r_[derivatives.gradient, derivatives.hessian], f32),
            noise_gains=to_contiguous_array(noise_gains, f32),
            frames=to_contiguous_array(frames, f32),
            sphere_corrections=to_contiguous_array((h / field.geometry.radius) ** 2 / 2, f32),
        )

    def _iter_batches(
        self, points: Array, bandwidths: Array, chunks: list[WeightChanges]
    ) -> Iterator[_TargetBatch]:
        """Yield batches of `points` by octave, in strips along the first axis, which also sorts the units."""
        sources_by_octave, _ = self._load_sources()
        batch_size = min(len(bandwidths) // 2 + 1, _TARGET_BATCH_SIZE)
        all_targets = np.arange(len(bandwidths))
        for octave_bandwidth, selection in group_by_octave(bandwidths, self.field.bandwidth_function):
            sources = sources_by_octave[octave_bandwidth]
            target_indices = all_targets[selection]
            strip_count = 1 if self._chunk_fits_in_memory else 1 + len(target_indices) // _STRIP_SIZE
            if strip_count > 1:
                target_indices = target_indices[points[0, target_indices].argsort()]
            for strip_indices in np.array_split(target_indices, strip_count):
                scaled_points = points[:, strip_indices] / octave_bandwidth
                scaled_bandwidths = bandwidths[strip_indices] / octave_bandwidth
                target_tree = build_kd_tree(
                    scaled_points, scaled_bandwidths, _MAX_LEAF_SIZE, _MAX_LEAF_EXTENT
                )
                target_tree = target_tree._replace(order=strip_indices[target_tree.order])
                first_unit, last_unit = _find_unit_range(sources, target_tree)
                load_block = partial(WeightChanges.load_block, first_index=first_unit, last_index=last_unit)
                blocks = list(parallel_map(load_block, chunks, use_pool=not self._chunk_fits_in_memory))
                for leaves in target_tree.split_leaves(batch_size):
                    yield _TargetBatch(sources, target_tree, leaves, blocks)


def _find_unit_range(sources: OctaveSources, target_tree: FlatKDTree) -> tuple[int, int]:
    """Return the first and last unit whose cutoff interval on the first axis overlaps the targets' range."""
    x = sources.tree.points[0]
    cutoff_radii = 1.001 * sources.tree.radii * target_tree.max_radii[0]  # with a margin for rounding error
    overlaps = (x + cutoff_radii >= target_tree.box_low[0, 0]) & (
        x - cutoff_radii <= target_tree.box_high[0, 0]
    )
    unit_indices = sources.unit_indices[overlaps & (sources.unit_indices >= 0)]
    if not unit_indices.size:
        return 0, 0
    return int(unit_indices.min()), int(unit_indices.max())
