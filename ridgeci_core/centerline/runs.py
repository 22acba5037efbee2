"""Flat arrays that consist of *runs*: the consecutive elements that belong to one curve or block."""

import numpy as np

from ridgeci_core.arrays import Array


class Runs:
    """The runs of equal `labels`. Sums over them are several times faster than `np.bincount`.

    Parameters
    ----------
    labels : (n,) int array
        In ascending order.
    label_count
        The number m of labels. Some may have no element.
    """

    def __init__(self, labels: Array, label_count: int) -> None:
        bounds = np.searchsorted(labels, np.arange(label_count + 1))
        self._lengths = np.diff(bounds)
        self._occupied_labels = np.flatnonzero(self._lengths)
        self._starts = bounds[self._occupied_labels]

    def sum_values(self, values: Array) -> Array:
        """Return the (..., m) sums of (..., n) `values` for each label."""
        sums = np.zeros((*values.shape[:-1], len(self._lengths)))
        sums[..., self._occupied_labels] = np.add.reduceat(values, self._starts, axis=-1)
        return sums

    def repeat_values(self, values: Array) -> Array:
        """Return for each element the entry of (m,) `values` at its label."""
        return values.repeat(self._lengths)


def enumerate_runs(lengths: Array) -> tuple[Array, Array]:
    """Return the label of each element and its rank in its run, for runs of the given `lengths`."""
    labels = np.arange(len(lengths)).repeat(lengths)
    return labels, np.arange(len(labels)) - (lengths.cumsum() - lengths)[labels]
