from urllib.parse import parse_qs
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ridgeci_app.model.query_format import (
    to_query,
)
from ridgeci_app.model.sources import DataSpec
from ridgeci_core import maps


def export_figure_texts(explorer):
    files = []
    explorer.export_controller.export_file("figure.svg", files.append, pytest.fail, "figure")
    explorer.worker.wait_until_idle()
    return set(ElementTree.fromstring(files[0].content).itertext())


@pytest.mark.parametrize("change", [{"bandwidth": 0.31}, {"alpha": 0.2}, {"n_boot": 900}, {"rho_n": 0.5}])
def test_region_precedes_fit_and_band_is_stale_until_then(explorer, change):
    regions, snapshots = [], []

    def record_outputs(*events):
        if explorer.band:
            regions.append(explorer.band)
            snapshots.append((explorer.stale_layers, explorer.band_crossing is not None))

    explorer.param.watch(record_outputs, ["band", "tested_band"])
    explorer.param.update(change)
    explorer.worker.wait_until_idle()
    assert set(snapshots[:-1]) == {(("band",), False)}
    assert snapshots[-1] == ((), True)
    drafts = [region for region in regions if region is not explorer.band]
    assert all(draft.result.stages._topology is None for draft in drafts)
    np.testing.assert_array_equal(
        explorer.tested_band.get_layer("band"), maps.polygons_to_rings(explorer.band.result.filament_polygons)
    )


def test_numbers_are_visible_while_catalogue_is_open(explorer):
    assert "numbers" not in explorer.visible_layers
    explorer.catalogue_open = True
    assert "numbers" in explorer.visible_layers


def test_gap_and_differences_of_two_samples_are_marked(explorer):
    """Two lines. The upper has a gap. In the late sample the lower has moved, and has more points."""
    rng = np.random.default_rng(0)
    is_late = np.r_[np.arange(1200) >= 900, np.arange(1200) >= 300]
    is_lower = np.arange(2400) >= 1200
    x = rng.uniform(0, 6, 2400)
    y = rng.normal(np.where(is_lower, 0.06 * is_late, 2), 0.08)
    frame = pd.DataFrame({"x": x, "y": y, "period": np.where(is_late, "late", "early")})
    frame = frame[is_lower | (np.abs(x - 3) > 0.15)]
    explorer.data_controller.open_file("lines.csv", frame.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()
    assert explorer.comparison is None
    assert set(explorer.path_marks) == {"path_gaps", "path_gap_outlines"}
    gap_points = explorer.path_marks["path_gaps"]
    assert np.nanmin(np.hypot(*(gap_points - [3, 2]).T)) < 0.15

    explorer.selection_controller.set_comparison("period")
    explorer.worker.wait_until_idle()
    assert explorer.comparison.table.differs.all()
    assert np.nanmax(np.abs(explorer.path_marks["shifts"][:, 1])) < 0.2
    assert np.nanmax(explorer.path_marks["rate_changes"][:, 1]) > 1.8
    split = explorer.projected_data.split
    points_by_layer = maps.group_points_by_layer(explorer.projected_data.xy, split.labels)
    np.testing.assert_allclose(points_by_layer["second_sample"], frame[frame.period == "late"][["x", "y"]])
    texts = export_figure_texts(explorer)
    assert {*split.names, "Gaps", "Position differs", "Share of points differs"} <= texts
    assert "In neither sample" not in texts


def test_exported_figure_has_displayed_view_layers_and_pin(explorer):
    explorer.analysis_controller.toggle_pin()
    explorer.analysis_controller.update_state(alpha=0.05)
    explorer.analysis_controller.toggle_layer("ridge")
    explorer.analysis_controller.update_state(view=maps.View(0.5, 1.3, -0.3, 0.3))
    explorer.worker.wait_until_idle()
    texts = export_figure_texts(explorer)
    assert any(text.startswith("Pinned 90% band") for text in texts)
    assert "1.2" in texts
    assert not {"Filaments", "−1.0"} & texts


def test_query_hides_opt_in_layers_unless_shown(explorer):
    explorer.query_controller.apply_query(parse_qs("hide=band,rho_set"))
    explorer.worker.wait_until_idle()
    assert "density" in explorer.visible_layers
    assert not {"band", "faint", "numbers", "bandwidth"} & set(explorer.visible_layers)
    explorer.analysis_controller.toggle_layer("numbers")
    assert to_query(explorer.state)["show"] == ["numbers"]
    explorer.query_controller.apply_query(parse_qs("hide=gap&show=faint,possible_3d"))
    explorer.worker.wait_until_idle()
    assert {"faint", "numbers"} & set(explorer.visible_layers) == {"faint"}


def test_section_of_selected_wall_is_in_query_and_figure(explorer, library):
    explorer.data_controller.open_spec(DataSpec(library.sources["sheet"], n=2500))
    explorer.worker.wait_until_idle()
    explorer.viewport_controller.select_wall(0)
    explorer.worker.wait_until_idle()
    section = explorer.projection
    east, north = np.abs(np.subtract(section.end, section.start))
    assert north < 0.2 * east  # the sheet slopes along x
    assert any(text.startswith("A–A′") for text in export_figure_texts(explorer))
    query = to_query(explorer.state)
    explorer.viewport_controller.show_plan_view()
    explorer.query_controller.apply_query(query)
    explorer.worker.wait_until_idle()
    assert explorer.projection == section
