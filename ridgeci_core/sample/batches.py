"""Loops over the rows of a sample, in parallel batches that fit the CPU cache."""

from collections.abc import Callable

from ridgeci_core.parallel import parallel_map

_BATCH_SIZE = 2**16


def map_row_batches[T](function: Callable[[slice], T], row_count: int) -> list[T]:
    """Return the value of `function` for each of the consecutive slices that cover `row_count` rows."""
    batches = [
        slice(start, min(start + _BATCH_SIZE, row_count)) for start in range(0, row_count, _BATCH_SIZE)
    ]
    return list(parallel_map(function, batches, use_pool=len(batches) > 1))
