import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ridgeci_core.arrays import compute_weighted_quantile, label_columns


def draw_repeated_columns(max_magnitude):
    """Draw 300 integer columns, and repeat them cyclically to a (2, 1000) array."""
    columns = np.random.default_rng(0).integers(-max_magnitude, max_magnitude, (2, 300))
    return columns[:, np.arange(1000) % 300]


@pytest.mark.parametrize("q", [0, 0.05, 0.5, 0.999])
def test_weighted_quantile_matches_numpy(q):
    rng = np.random.default_rng(0)
    values = rng.integers(50, size=200).astype(float)
    weights = rng.integers(4, size=200)
    weights[values == values.min()] = 0
    expected = np.quantile(values, q, weights=weights, method="inverted_cdf")
    assert compute_weighted_quantile(values, weights, q) == expected


@pytest.mark.parametrize("max_magnitude", [5, 10_000, 2**28, 2**50])
def test_sorted_labels_are_lexicographic_ranks(max_magnitude):
    columns = draw_repeated_columns(max_magnitude)
    unique_columns, expected_labels = np.unique(columns, axis=1, return_inverse=True)
    labels, label_count = label_columns(columns, sort=True)
    assert labels.tolist() == expected_labels.tolist()
    assert label_count == unique_columns.shape[1]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.sampled_from([-(10**12), -3, 0, 1, 2, 10**12])] * 4), min_size=1))
def test_sorted_labels_are_ranks_when_key_range_overflows_int64(rows):
    labels, label_count = label_columns(np.array(rows).T, sort=True)
    assert labels.tolist() == [sorted(set(rows)).index(row) for row in rows]
    assert label_count == len(set(rows))


@pytest.mark.parametrize("max_magnitude", [5, 10_000, 2**50])
def test_unsorted_labels_follow_first_appearance(max_magnitude):
    columns = draw_repeated_columns(max_magnitude)
    label_by_column = {}
    expected_labels = [
        label_by_column.setdefault(tuple(column), len(label_by_column)) for column in columns.T
    ]
    labels, label_count = label_columns(columns)
    assert labels.tolist() == expected_labels
    assert label_count == len(label_by_column)
