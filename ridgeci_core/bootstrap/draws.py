"""Random changes to the weights of the resampling units, determined by the seed and the replicate index."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ridgeci_core.arrays import Array
from ridgeci_core.field.resampling_units import ResamplingUnits
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.jit import allocate_stack_array, f32, jit_cached

CHUNK_SIZE = 250
"""The number of replicates in a chunk. Only whole chunks are computed, so batching cannot change a result."""
PADDED_CHUNK_SIZE = 256
"""The number of columns in a table of weight changes: one chunk, padded to whole SIMD vectors."""
_UNIT_BATCH_SIZE = 512  # small enough for the temporary arrays to stay in the CPU cache
_QUANTILE_COUNT = 4096  # for each distribution in the lookup table
_MAX_POISSON_MEAN = 200  # above it, the standardized Poisson distribution is practically constant
_MIN_TOTAL_WEIGHT_RATIO = 1e-3  # prevents division by zero for an empty resample


class WeightBlock(NamedTuple):
    """The unconstrained weight changes of consecutive points, before the total weight is normalized.

    Attributes
    ----------
    start_index : int
        The index of the first point.
    changes : (rows, PADDED_CHUNK_SIZE) float32 array
        One row for each point, followed by one for each aggregate in reverse order.
    """

    start_index: int
    changes: Array


class WeightChanges:
    """The bootstrap weights of one chunk of replicates.

    In each replicate, the weight of a point is `(retained_fraction * weight + change) * normalization`, where
    `change` is its entry in a `WeightBlock`.

    The empirical bootstrap (section 3.7.1) counts how often each unit is drawn. The counts are independent
    Poisson variables, rescaled to the sample's total, so the size of a resample is itself Poisson. The
    multiplier bootstrap (section 3.1) gives a point the weight 1 + e - mean(e), with e standard normal.

    Parameters
    ----------
    units : ResamplingUnits
        The weighted points and groups to resample.
    bootstrap : {"empirical", "multiplier"}
        The type of bootstrap.
    seed : int
        The random seed.
    chunk_index : int
        Selects an independent random stream.
    capacity : int
        The approximate number of points whose changes are in memory. The others are redrawn on demand.
    aggregation_matrix : (aggregates, points) sparse array
        The membership of points in aggregates, from `build_octave_sources`.

    Attributes
    ----------
    retained_fraction, normalization : (PADDED_CHUNK_SIZE,) float32 arrays
        The two factors in the weight formula, for each replicate.
    """

    def __init__(
        self,
        units: ResamplingUnits,
        bootstrap: str,
        seed: int,
        chunk_index: int,
        capacity: int,
        aggregation_matrix: sparse.csc_array,
    ) -> None:
        self._units = units
        self._capacity = capacity
        self._seed_sequence = np.random.SeedSequence(seed, spawn_key=[chunk_index])
        self._is_empirical = bootstrap == "empirical"
        self._total_coefficients = (np.sqrt(units.effective_counts) / units.effective_counts.sum()).astype(
            f32
        )
        point_count = len(units.weight_std)
        group_count = len(units.effective_counts) - point_count

        total_change = np.zeros(PADDED_CHUNK_SIZE, f32)  # relative to the sample size
        self._group_draws = np.zeros((group_count, PADDED_CHUNK_SIZE), f32)
        self._draw_units(self._group_draws, point_count, np.ones(group_count, f32), total_change)

        block_size = min(point_count, capacity)
        table = np.empty((block_size + aggregation_matrix.shape[0], PADDED_CHUNK_SIZE), f32)
        self._aggregate_changes = table[block_size:]
        self._aggregate_changes[:] = 0
        for start in reversed(range(0, point_count, capacity)):  # the first block stays in `table`
            changes = table[: min(capacity, point_count - start)]
            self._fill_changes(changes, start, total_change)
            indptr = aggregation_matrix.indptr[start:]
            _add_to_aggregates(self._aggregate_changes, changes, indptr, aggregation_matrix.indices)
        self._block = WeightBlock(0, table)
        if point_count <= capacity:  # no point will be redrawn, so the group draws can be released
            self._group_draws = np.zeros((0, PADDED_CHUNK_SIZE), f32)

        if self._is_empirical:
            self.retained_fraction = np.ones_like(total_change)
            self.normalization = 1 / np.maximum(1 + total_change, _MIN_TOTAL_WEIGHT_RATIO)
        else:
            self.retained_fraction = 1 - total_change
            self.normalization = np.ones_like(total_change)

    def load_block(self, first_index: int, last_index: int) -> WeightBlock:
        """Return a block that contains the points from `first_index` to `last_index`, redrawing if needed.

        Parameters
        ----------
        first_index, last_index : int
            The inclusive range of point indices.

        Returns
        -------
        WeightBlock
        """
        block = self._block
        aggregate_count = len(self._aggregate_changes)
        cached_count = len(block.changes) - aggregate_count
        if block.start_index <= first_index and last_index < block.start_index + cached_count:
            return block

        # The range of the next strip can begin slightly earlier, so the block has a leading margin.
        start = max(first_index - (last_index - first_index) // 4, 0)
        row_count = min(last_index + self._capacity, len(self._units.weight_std)) - start
        table = np.empty((row_count + aggregate_count, PADDED_CHUNK_SIZE), f32)
        reused_count = 0
        if start >= block.start_index:
            reused_rows = block.changes[start - block.start_index : cached_count][:row_count]
            reused_count = len(reused_rows)
            table[:reused_count] = reused_rows
        unused_total = np.zeros(PADDED_CHUNK_SIZE, f32)
        self._fill_changes(table[reused_count:row_count], start + reused_count, unused_total)
        table[row_count:] = self._aggregate_changes
        self._aggregate_changes = table[row_count:]
        self._block = WeightBlock(start, table)
        return self._block

    def compute_weights(self, replicate_index: int) -> Array:
        """Compute the weight of every point in one replicate.

        Parameters
        ----------
        replicate_index : int
            The index of the replicate within the chunk.

        Returns
        -------
        (n,) array
            Multiplier weights can be negative.
        """
        weights = self._units.weight
        change_batches = []
        for indices in np.array_split(np.arange(len(weights)), 1 + len(weights) // self._capacity):
            block = self.load_block(int(indices[0]), int(indices[-1]))
            change_batches.append(block.changes[indices - block.start_index, replicate_index])
        unnormalized = self.retained_fraction[replicate_index] * weights + np.concatenate(change_batches)
        return unnormalized * self.normalization[replicate_index]

    def _fill_changes(self, table: Array, start: int, total_change: Array) -> None:
        """Fill `table` with the weight changes of the points from index `start`, including their groups'."""
        units = self._units
        rows = slice(start, start + len(table))
        self._draw_units(table, start, units.weight_std[rows], total_change)
        if units.group_weights is not None and units.group_weights.nnz:
            table += units.group_weights[rows] @ self._group_draws

    def _draw_units(self, table: Array, start: int, standard_deviations: Array, total_change: Array) -> None:
        """Fill `table` with standardized counts times `standard_deviations`, for the units from `start`.

        Their contribution to the relative change of the sample size is added to `total_change`.
        """
        # Each unit has a fixed offset in the random stream. A pair of units uses whole 64-bit words.
        bit_generator = np.random.PCG64(self._seed_sequence)
        skipped_pair_count, parity = divmod(start, 2)
        bit_generator.advance(skipped_pair_count * CHUNK_SIZE // 2)
        total_coefficients = self._total_coefficients[start:]
        if self._is_empirical:
            counts = self._units.effective_counts[start : start + len(table)]
            distribution_indices = np.clip(counts + 1e-9, 1, _MAX_POISSON_MEAN).astype(np.intp)
        else:
            distribution_indices = np.zeros(len(table), np.intp)
        for batch_start in range(-parity, len(table), _UNIT_BATCH_SIZE):
            check_interrupt()
            rows = slice(max(batch_start, 0), min(batch_start + _UNIT_BATCH_SIZE, len(table)))
            word_count = ((rows.stop - batch_start) * CHUNK_SIZE + 3) // 4  # four draws per word, rounded up
            words = bit_generator.random_raw(word_count)
            _look_up_quantiles(
                table[rows],
                words.view(np.uint16)[(rows.start - batch_start) * CHUNK_SIZE :],
                _build_quantile_table(),
                distribution_indices[rows],
                standard_deviations[rows],
                total_coefficients[rows],
                total_change,
            )


@jit_cached
def _look_up_quantiles(
    table: Array,
    random_integers: Array,
    quantiles: Array,
    distribution_indices: Array,
    standard_deviations: Array,
    total_coefficients: Array,
    total_change: Array,
) -> None:
    """Fill `table` by inverse transform sampling from `quantiles`, and accumulate `total_change`."""
    draws = allocate_stack_array(1, PADDED_CHUNK_SIZE)
    for b in range(PADDED_CHUNK_SIZE):
        draws[0, b] = 0
    for unit in range(len(table)):
        offset = np.uintp(unit * CHUNK_SIZE)
        distribution_index = np.uintp(distribution_indices[unit])
        standard_deviation = standard_deviations[unit]
        total_coefficient = total_coefficients[unit]
        for b in range(CHUNK_SIZE):
            quantile_index = random_integers[offset + np.uintp(b)] % _QUANTILE_COUNT
            draws[0, b] = quantiles[distribution_index, quantile_index]
        for b in range(PADDED_CHUNK_SIZE):
            total_change[b] += total_coefficient * draws[0, b]
        for b in range(PADDED_CHUNK_SIZE):
            table[unit, b] = standard_deviation * draws[0, b]


@jit_cached
def _add_to_aggregates(aggregate_changes: Array, changes: Array, indptr: Array, indices: Array) -> None:
    """Add each row of `changes` to its aggregates, given the CSC arrays of the aggregation matrix.

    The rows of `aggregate_changes` are in reverse order.
    """
    for unit in range(len(changes)):
        for k in range(indptr[unit], indptr[unit + 1]):
            row = np.uintp(len(aggregate_changes) - 1 - indices[k])
            for b in range(PADDED_CHUNK_SIZE):
                aggregate_changes[row, b] += changes[unit, b]


@cache
def _build_quantile_table() -> Array:
    """Return standardized quantiles: of the normal distribution in row 0, and of Poisson(k) in row k."""
    probabilities = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
    outcomes = np.arange(2 * _MAX_POISSON_MEAN)
    means = np.arange(1, _MAX_POISSON_MEAN + 1)[:, None]
    cdf = special.pdtr(outcomes, means)
    repeat_counts = np.diff(np.ceil(cdf * _QUANTILE_COUNT - 0.5).astype(int), prepend=0)
    poisson_quantiles = np.repeat(((outcomes - means) / np.sqrt(means)).ravel(), repeat_counts.ravel())
    return np.r_[special.ndtri(probabilities), poisson_quantiles].astype(f32).reshape(-1, _QUANTILE_COUNT)
