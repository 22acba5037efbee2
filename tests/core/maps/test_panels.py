import re

import numpy as np
import pytest

from ridgeci_core import confidence_region
from ridgeci_core.errors import ParameterError
from ridgeci_core.maps import (
    CrossSection,
    Look,
    PlotData,
    Viewport,
    arrange_panels,
    compute_layer_content,
    get_panel_axis_titles,
)
from ridgeci_core.maps.sites import find_sites
from tests.core.maps.synthetic import compute_fill_mask, sample_segment


def test_wall_cross_section_shows_true_dip_and_depths(fault_plot_data):
    plot_data, (plan_panel, _, section_panel, *_) = arrange_panels(fault_plot_data, Look())
    assert isinstance(section_panel.projection, CrossSection)
    assert "dip 6" in section_panel.title or "dip 59" in section_panel.title
    section_viewport = Viewport(section_panel.projection, section_panel.view, 300, 300)
    trace = compute_layer_content("ridge", plot_data, section_viewport)
    distances, heights = trace[np.isfinite(trace[:, 0])].T
    assert np.degrees(np.arctan(-np.polyfit(distances, heights, 1)[0])) == pytest.approx(60, abs=4)
    assert -15 < heights.min() < heights.max() < -1
    plan_viewport = Viewport(plan_panel.projection, plan_panel.view, 300, 300)
    wall_rings = compute_layer_content("walls_0", plot_data, plan_viewport)
    assert compute_fill_mask(wall_rings, np.array([[0.0, 0], [7, 0]])).tolist() == [True, False]
    labels = compute_layer_content("section_ends", plot_data, plan_viewport)
    assert [label.text for label in labels][:2] == ["A", "A′"]
    distance_title, _ = get_panel_axis_titles(plot_data, section_panel.projection)
    assert re.fullmatch(r"Distance from A \(km\)\nA \(−122\.\d+°, 3\d\.\d+°\) towards E", distance_title)


def test_wall_number_out_of_range_is_rejected(fault_plot_data):
    with pytest.raises(ParameterError, match=r"wall number must be between 1 and .*; got 99"):
        arrange_panels(fault_plot_data, Look(section=99))


def test_wall_cross_section_requires_ridge_dimension_two():
    with pytest.raises(
        ParameterError, match="ridge dimension must be 2 for a cross-section of a wall; got 1"
    ):
        Look(section=1).require_fit(dim=3, ridge_dim=1)


def test_distant_sites_get_separate_panels_and_overview():
    rng = np.random.default_rng(0)
    centers = [(15, 38), (140, 36), (-122, 37)]
    points = np.concatenate(
        [sample_segment(rng, 700 - 100 * i, center, 1) for i, center in enumerate(centers)]
    )
    plot_data = PlotData(confidence_region(points, geometry="earth", n_boot=50))
    _, (*site_panels, overview) = arrange_panels(plot_data, Look())
    panel_centers = [
        panel.projection.unproject_points(np.array([panel.view.center]))[0] for panel in site_panels
    ]
    np.testing.assert_allclose(panel_centers, centers, atol=0.1)
    assert max(panel.view.width for panel in site_panels) < 200
    assert [letter for letter, _ in overview.inset_outlines] == ["a", "b", "c"]
    assert find_sites(np.r_[sample_segment(rng, 500), sample_segment(rng, 500, (0, 3))].T) == []
