from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import shapely

from ridgeci_core import confidence_region
from ridgeci_core.examples import EXAMPLES
from tests.core.helpers import draw_example_points, draw_line_points, fit_example


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("flat-ring", (1, 1, 0, 1)),
        ("uneven-ring", (1, 1, 0, 1)),
        ("sun-cross", (1, 4, 5, 8)),
        ("cross", (1, 0, 1, 4)),
        ("spiral", (1, 0, 0, 1)),
        ("helix", (1, 0, 0, 1)),
        ("ring-4d", (1, 1, 0, 1)),
        ("sheet", (1, 0, 0, 0)),
        ("noise", (0, 0, 0, 0)),
    ],
)
def test_topology_counts_match_example(name, expected):
    topology = fit_example(name).topology
    assert (topology.components, topology.loops, len(topology.junctions), len(topology.filaments)) == expected


def test_sun_cross_junctions_and_filaments_match_true_skeleton():
    topology = fit_example("sun-cross").topology
    for position in [(0, 0), (0.95, 0), (-0.95, 0), (0, 0.95), (0, -0.95)]:
        assert np.linalg.norm(topology.junctions - position, axis=1).min() < 0.2
    assert sum(filament.length for filament in topology.filaments) == pytest.approx(
        0.96 * (2 * np.pi + 4), rel=0.08
    )
    assert all(
        filament.share_significant > 0.8 and 0 < filament.band_width < filament.scatter
        for filament in topology.filaments
    )


def test_loop_is_detected_with_million_points_and_very_thin_band():
    topology = fit_example("flat-ring", 1_000_000).topology
    assert (topology.components, topology.loops) == (1, 1)


@pytest.fixture(scope="module")
def street_grid():
    """A result for four horizontal and four vertical lines, of 300 to 3,000 points each."""
    rng = np.random.default_rng(0)
    point_counts = rng.permutation(np.geomspace(300, 3000, 8)).astype(int)
    placements = product(np.linspace(0, 1, 4), (1, -1))
    line_points = [
        np.c_[rng.random(n), np.full(n, offset)][:, ::axis_order]
        for n, (offset, axis_order) in zip(point_counts, placements, strict=True)
    ]
    return confidence_region(rng.normal(np.concatenate(line_points), 0.005), n_boot=250)


def test_street_grid_with_unequal_densities_has_expected_graph(street_grid):
    topology = street_grid.topology
    assert (topology.components, topology.loops, len(topology.junctions)) == (1, 9, 12)
    assert Counter(node.kind for node in topology.nodes) == {"junction": 12, "bend": 4}
    assert [filament.length for filament in topology.filaments] == pytest.approx([1 / 3] * 24, rel=0.1)


def test_filament_ends_match_nodes_and_counts_satisfy_euler_formula(street_grid):
    topology = street_grid.topology
    assert [node.number for node in topology.nodes] == list(range(1, 17))
    assert [filament.number for filament in topology.filaments] == list(range(1, 25))
    for filament in topology.filaments:
        assert np.array_equal(
            filament.points[[0, -1]], [topology.nodes[number - 1].position for number in filament.ends]
        )
    assert len(topology.filaments) - len(topology.nodes) + topology.components == topology.loops


def test_graph_lies_in_band_and_follows_significant_ridge():
    result = fit_example("cosmic-web", bandwidth=None)
    points = np.concatenate([filament.points for filament in result.topology.filaments])
    assert shapely.intersects_xy(result.filament_polygons, *points.T).mean() > 0.98
    is_significant = result.ridge.significant
    distances = result.topology.nearest(result.ridge.points[is_significant])[1]
    assert np.mean(distances < result.ridge.bandwidth[is_significant]) > 0.95


def test_very_thin_ring_is_one_loop():
    topology = confidence_region(
        replace(EXAMPLES["flat-ring"], noise=0.003).draw(3000).points, n_boot=250
    ).topology
    assert (topology.components, topology.loops, [node.kind for node in topology.nodes]) == (1, 1, ["start"])
    assert np.isnan(topology.filaments[0].direction)


def test_sharp_bend_splits_path_into_two_filaments():
    arms = [
        draw_line_points(1000, 0.01, angle, angle)
        + 0.5 * np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
        for angle in (90, 220)
    ]
    topology = confidence_region(np.concatenate(arms), n_boot=250).topology
    assert sorted(filament.direction for filament in topology.filaments) == pytest.approx([40, 90], abs=1)
    assert (topology.loops, len(topology.junctions)) == (0, 0)


def test_sparse_right_angle_splits_into_two_filaments():
    def estimate_directions(seed):
        arms = np.r_[
            draw_line_points(30, 0.05, 90, seed) + np.array([0.5, 0]),
            draw_line_points(30, 0.05, 0, seed + 100) + np.array([0, 0.5]),
        ]
        return [
            filament.direction
            for filament in confidence_region(arms, bandwidth=0.09, n_boot=100).topology.filaments
        ]

    directions = np.concatenate([estimate_directions(seed) for seed in range(20)])
    assert len(directions) > 20
    # With 30 points in each arm, the corner is not significant in about 0.3 of the filaments.
    assert np.mean(np.abs(directions % 90 - 45) < 20) < 0.35


@pytest.mark.parametrize(("crossing_track_count", "component_count"), [(1, 1), (0, 2)])
def test_gap_edge_spans_single_track_but_not_empty_gap(crossing_track_count, component_count):
    rng = np.random.default_rng(0)
    x = np.tile(np.linspace(0, 1, 400), 12)
    track_ids = np.arange(12).repeat(400)
    points = np.c_[x, rng.normal(0.3 * (track_ids >= 4), 0.002)]
    is_observed = (np.abs(x - 0.5) > 0.012) | (track_ids < crossing_track_count) | (track_ids >= 4)
    result = confidence_region(points[is_observed], groups=track_ids[is_observed], bandwidth=0.01, n_boot=100)
    assert not result.in_support([[0.5, 0]])[0]
    assert result.topology.components == component_count + 1  # the other eight tracks form one more


@pytest.mark.parametrize("seed", [0, 3])
def test_paths_do_not_link_across_the_voids_of_a_fine_network(seed):
    points = draw_example_points("cosmic-web", 4000, seed) * 4 + [180, 10]
    filaments = confidence_region(points, geometry="sky", n_boot=100).topology.filaments
    # A link across a void is fitted onto a neighboring filament, which adds 10 degrees of length.
    assert sum(filament.length for filament in filaments) == pytest.approx(97, abs=5)
