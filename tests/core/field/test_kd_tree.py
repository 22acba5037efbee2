import numba
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ridgeci_core.field.kd_tree import build_kd_tree, find_sources_in_range
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.sample.geometry import make_geometry


@numba.njit
def call_range_search(candidates, sources, targets, leaf, axes):
    """Wrap `find_sources_in_range`, which Python cannot call directly."""
    return find_sources_in_range(candidates, sources, targets, leaf, axes)


def test_range_search_lists_each_source_in_range_exactly_once():
    rng = np.random.default_rng(0)
    sources = rng.normal(0, 6, (800, 3))
    cutoff_radii = rng.uniform(3, 5, 800)
    targets = np.r_[rng.normal(0, 8, (300, 3)), rng.normal(0, 0.5, (300, 3)), np.full((1, 3), 1e300)]
    bandwidth = rng.uniform(0.7, 1.4, len(targets))
    source_tree = build_kd_tree(sources.T, cutoff_radii, 16)
    target_tree = build_kd_tree(targets.T, bandwidth, 32, 5.0)
    visit_counts = np.zeros((len(targets), len(sources)), int)
    candidates = np.empty(len(sources), np.uintp)
    for leaf in np.concatenate(target_tree.split_leaves(100, 5)):
        candidate_count = call_range_search(candidates, source_tree, target_tree, leaf, (0, 0, 0))
        source_indices = source_tree.order[candidates[:candidate_count]]
        np.add.at(visit_counts, np.ix_(target_tree.get_point_indices([leaf]), source_indices), 1)
    assert visit_counts.max() == 1
    assert visit_counts.mean() < 0.3
    assert visit_counts[cdist(targets, sources) <= np.outer(bandwidth, cutoff_radii)].all()


@pytest.mark.parametrize(
    "values",
    [
        pytest.param([], id="empty"),
        pytest.param([1.0], id="single point"),
        pytest.param(np.zeros(100), id="duplicates"),
        pytest.param(2.0 ** np.arange(300), id="geometric sequence"),
        pytest.param(1 + 2e-16 * (np.arange(100) % 2), id="adjacent floats"),
        pytest.param([0, np.inf, np.nan] * 9, id="non-finite"),
    ],
)
def test_leaves_partition_degenerate_points(values):
    points = np.array([values, values], float)
    tree = build_kd_tree(points, None, 8, 1.0)
    indices_by_leaf = [tree.get_point_indices([leaf]) for leaf in tree.leaves]
    assert sorted(index for indices in indices_by_leaf for index in indices) == list(range(len(values)))
    assert all(1 <= len(indices) <= 8 for indices in indices_by_leaf)
    np.testing.assert_array_equal(points[0], values)


@pytest.mark.parametrize("period", [None, (1.0, 2.0, 1.0)])
@pytest.mark.parametrize("max_distance", [np.inf, 0.1])
@pytest.mark.parametrize("site_count", [0, 1, 700])
def test_nearest_neighbor_matches_scipy(site_count, max_distance, period):
    rng = np.random.default_rng(site_count)
    sites = rng.random((site_count, 3))
    queries = rng.random((25_000, 3)) * [1, 2, 1]
    geometry = make_geometry("euclidean", queries, period)
    distances, indices = NearestNeighborIndex(sites.T, max_distance, geometry)(queries.T)
    scipy_tree = cKDTree(sites, boxsize=period)
    expected_distances, expected_indices = scipy_tree.query(queries, distance_upper_bound=max_distance)
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-9)
    np.testing.assert_array_equal(indices, expected_indices)
