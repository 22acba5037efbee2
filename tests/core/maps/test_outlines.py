import numpy as np
import pytest

from ridgeci_core.frontend import find_band_crossing
from ridgeci_core.maps import AxisSlice, SurfaceMesh, View, Viewport, compute_layer_content
from ridgeci_core.maps.outlines import intersect_solid


def compute_ring_area(rings):
    x, y = rings.T
    return abs(np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1])) / 2


def test_wall_band_on_slice_has_width_of_band_on_transect(fault_plot_data):
    result = fault_plot_data.result
    plane = AxisSlice.from_position(fault_plot_data.projection, 1, 0, result.bandwidth)
    viewport = Viewport(plane, View(-1e4, 1e4, -1e4, 1e4), 10, 10)  # the band is far thinner than a pixel
    band, trace = (compute_layer_content(name, fault_plot_data, viewport) for name in ("band", "ridge"))
    mean_width = compute_ring_area(band) / np.nansum(np.hypot(*np.diff(trace, axis=0).T))
    crossing = find_band_crossing(result.stages, result.cut([-122, 37, 8]))
    assert abs(crossing.offset) < 0.2
    assert 2 * crossing.half_width == pytest.approx(mean_width, rel=0.5)
    assert result.topology.walls[0].band_width == pytest.approx(mean_width, rel=0.5)


def test_open_slab_is_closed_between_its_two_faces(fault_plot_data):
    square = np.array([(0, -1), (4, -1), (4, 1), (0, 1)])
    vertices = np.r_[np.c_[square, np.full(4, 0.25)], np.c_[square, np.zeros(4)]]
    triangles = np.array([(0, 1, 2), (0, 2, 3), (4, 6, 5), (4, 7, 6)])
    plane = AxisSlice.from_position(fault_plot_data.projection, 1, 0, 1)
    assert compute_ring_area(intersect_solid(plane, SurfaceMesh(vertices, triangles))) == pytest.approx(1)
