"""Incremental bootstrap, so that the page and the command line can report progress."""

from collections.abc import Iterator
from dataclasses import replace

from ridgeci_core import Result
from ridgeci_core.frontend import CHUNK_SIZE

_MAX_CHUNKS_PER_STEP = 10


def is_bootstrap_complete(result: Result) -> bool:
    """Return whether all bootstrap replicates that the threshold of `result` needs are cached.

    Parameters
    ----------
    result : Result

    Returns
    -------
    bool
    """
    return result.stages.resampling.is_cached(result.settings.replicates, result.settings.rho)


def iterate_partial_results(result: Result) -> Iterator[Result]:
    """Run the bootstrap of `result` in steps, and yield a partial result after each.

    The number of replicates starts at one chunk and doubles, growing by at most ten chunks in a step. Steps
    that are already cached are skipped.

    Parameters
    ----------
    result : Result
        The final result. It shares its cache of replicates with the partial results.

    Yields
    ------
    Result
        A copy of `result` with a smaller `n_boot`, whose replicates are computed.
    """
    replicate_count = CHUNK_SIZE
    while replicate_count < result.settings.replicates and not is_bootstrap_complete(result):
        partial_result = replace(result, settings=replace(result.settings, n_boot=replicate_count))
        if not is_bootstrap_complete(partial_result):
            partial_result.run_bootstrap()
            yield partial_result
        replicate_count += min(replicate_count, _MAX_CHUNKS_PER_STEP * CHUNK_SIZE)
