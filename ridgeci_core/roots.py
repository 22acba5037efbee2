"""Vectorized root finding by false position.

A *bracket* is a (4, n) array whose rows are t0, f(t0), t1 and f(t1), where f changes sign between t0 and t1.
"""

from collections.abc import Callable

import numpy as np

from ridgeci_core.arrays import Array

_ENDPOINT_MARGIN = 1e-4  # roots stay this far from a mesh node, so that no triangle degenerates


def make_unit_bracket(start_values: Array, end_values: Array) -> Array:
    """Return brackets from t = 0 to t = 1.

    Parameters
    ----------
    start_values, end_values : ndarray of shape (n,)
        f(0) and f(1).

    Returns
    -------
    ndarray of shape (4, n)
    """
    return np.array([np.zeros(len(start_values)), start_values, np.ones(len(start_values)), end_values])


def find_roots(
    function: Callable[[Array], Array], bracket: Array, iteration_count: int, margin: float = _ENDPOINT_MARGIN
) -> Array:
    """Find a root of `function` in each bracket by false position.

    Parameters
    ----------
    function : callable
        Maps an (n,) array of t to the (n,) array of f(t).
    bracket : ndarray of shape (4, n)
    iteration_count : int
        The number of calls to `function`.
    margin : float
        The minimum distance of a trial point from either end, as a fraction of its bracket.

    Returns
    -------
    ndarray of shape (n,)
    """
    for _ in range(iteration_count):
        t = compute_secant_root(bracket, margin)
        bracket = narrow_bracket(bracket, t, function(t))
    return compute_secant_root(bracket)


def compute_secant_root(bracket: Array, margin: float = _ENDPOINT_MARGIN) -> Array:
    """Return the root of the secant line through each bracket.

    Parameters
    ----------
    bracket : ndarray of shape (4, n)
    margin : float
        The minimum distance of the result from either end, as a fraction of its bracket.

    Returns
    -------
    ndarray of shape (n,)
    """
    t0, f0, t1, f1 = bracket
    return np.clip(t0 + (t1 - t0) * np.clip(f0 / (f0 - f1), margin, 1 - margin), _ENDPOINT_MARGIN, None)


def narrow_bracket(bracket: Array, t: Array, values: Array) -> Array:
    """Split each bracket at `t`, and return the part that contains the sign change.

    Parameters
    ----------
    bracket : ndarray of shape (4, n)
    t, values : ndarray of shape (n,)
        A point inside each bracket, and f(t).

    Returns
    -------
    ndarray of shape (4, n)
    """
    t0, f0, t1, f1 = bracket
    return np.where((values >= 0) == (f0 >= 0), [t, values, t1, f1], [t0, f0, t, values])
