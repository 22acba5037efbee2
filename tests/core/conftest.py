"""Fixtures for all tests of the core."""

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def nan_einsum_on_empty_operands(monkeypatch):
    """Make `np.einsum` return NaN whenever an operand is empty.

    Over an empty axis it multiplies uninitialized memory by zero, which gives NaN only occasionally.
    """
    original_einsum = np.einsum

    def patched_einsum(subscripts, *operands, **options):
        result = original_einsum(subscripts, *operands, **options)
        return result if all(map(np.size, operands)) else result * np.nan

    monkeypatch.setattr(np, "einsum", patched_einsum)
