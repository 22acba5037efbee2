from types import SimpleNamespace

import numpy as np
import pytest

from ridgeci_core.maps import AxisSlice, BoxProjection, CrossSection, SurfaceMesh, View, Viewport, fit_box
from ridgeci_core.maps.outlines import compute_silhouette
from ridgeci_core.sample.sample import make_sample
from tests.core.maps.synthetic import compute_fill_mask


def test_cross_section_positions_round_trip_to_coordinates(fault_plot_data):
    section = CrossSection.from_line(fault_plot_data.projection, (-122.5, 36.8, -121.4, 37.3), 1.0)
    coordinates = section.unproject_points(np.array([[0, 0], [section.length, 0], [30, -12]]))
    np.testing.assert_allclose(coordinates[:2], [[-122.5, 36.8, 0], [-121.4, 37.3, 0]], atol=1e-6)
    np.testing.assert_allclose(section.project_points(coordinates[2:]), [[30, -12]], atol=1e-6)
    assert coordinates[2, 2] == pytest.approx(12)


def test_only_uniformly_filled_box_is_dense_and_has_thick_slices():
    rng = np.random.default_rng(0)
    uniform_box = fit_box(make_sample(rng.uniform(0, 10, (3000, 3))))
    assert uniform_box.is_dense
    assert not fit_box(make_sample(rng.normal(0, 1, (3000, 3)))).is_dense
    assert AxisSlice.from_position(uniform_box, 2, 5, 0.1).half_thickness == pytest.approx(1.1, abs=0.01)


def test_filled_silhouette_of_cylinder_through_slab_is_disc():
    box = fit_box(make_sample(np.random.default_rng(0).uniform(-5, 5, (3000, 3))))
    angle, z = np.meshgrid(np.arange(40) * np.pi / 20, np.linspace(-4, 4, 21))
    radius = np.where(np.abs(z) < 4, 2.0, 0.0)  # closed at both ends
    vertices = np.stack([radius * np.cos(angle), radius * np.sin(angle), z], axis=-1).reshape(-1, 3)
    a = np.arange(800).reshape(20, 40)
    b = np.roll(a, -1, axis=1)
    triangles = np.r_[np.stack([a, b, b + 40], -1), np.stack([a, b + 40, a + 40], -1)].reshape(-1, 3)
    viewport = Viewport(AxisSlice.from_position(box, 2, 0, 0.1), View(-5, 5, -5, 5), 300, 300)
    rings = compute_silhouette(viewport, SurfaceMesh(vertices, triangles), fill_interior=True)
    points = viewport.view.compute_pixel_centers(60, 60)
    assert np.mean(compute_fill_mask(rings, points) == (np.hypot(*points.T) < 2)) > 0.99


@pytest.mark.parametrize(
    ("line", "expected_location"),
    [
        ((-122.5, 37.0, -121.5, 37.0), "(−122.50°, 37.00°) towards E"),
        ((-122.0, 37.1, -122.0, 37.0), "(−122.000°, 37.100°) towards S"),
        ((-121.5, 37.4, -122.5, 36.6), "(−121.50°, 37.40°) towards SW"),
        ((-122.0, 37.0, -122.1, 37.2), "(−122.00°, 37.00°) towards NNW"),
    ],
)
def test_distance_title_locates_start_and_gives_compass_point(fault_plot_data, line, expected_location):
    section = CrossSection.from_line(fault_plot_data.projection, line, 1.0)
    assert section.format_distance_title("km", "B") == f"Distance from B (km)\nB {expected_location}"


def test_distance_title_of_cartesian_section_locates_both_ends():
    box = BoxProjection(geometry=SimpleNamespace(name="flat", axis_scales=None), limits=((-2, 2),) * 3)
    section = CrossSection.from_line(box, (-1, 0, 0.5, 0.25), 0.1)
    assert section.format_distance_title("") == "Distance from A\nA (−1.00, 0.00) to A′ (0.50, 0.25)"
