"""A saved analysis restores the whole state on the page, and the same figure in `ridgeci fit`."""

from urllib.parse import parse_qs

import numpy as np
import pytest

from ridgeci_app.cli import main
from ridgeci_app.model.display_query import VIEWPORT_FIELDS, restore_side_tab
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.pending_links import PendingLink
from ridgeci_app.model.query_format import encode_query, to_query
from ridgeci_app.model.sources import DataSource, DataSpec
from ridgeci_core.maps import Look, View
from ridgeci_core.reading import Range
from ridgeci_core.writing import SavedAnalysis, read_saved_analysis
from tests.core.helpers import compute_digest


def export_file(explorer, name):
    files = []
    explorer.export_controller.export_file(name, files.append, pytest.fail, name)
    explorer.worker.wait_until_idle()
    return files[0].content


def open_saved(library, content):
    explorer = Explorer(library)
    explorer.data_controller.open_file("a.ridgeci", content)
    explorer.worker.wait_until_idle()
    assert explorer.error == ""
    return explorer


def get_display_values(explorer):
    return [getattr(explorer.state, name) for name in ("settings", "hidden_layers", *VIEWPORT_FIELDS)]


@pytest.mark.parametrize("difference", ["rows", "sample"])
def test_view_layers_and_pin_reopen(explorer, library, difference):
    explorer.analysis_controller.toggle_pin()
    if difference == "rows":
        explorer.selection_controller.update_selection(filters=(Range("x", -0.5),))
    else:
        explorer.data_controller.update_spec(seed=1)
    explorer.worker.wait_until_idle()
    explorer.param.update(view=View(0.0, 1.5, -1.0, 0.2), probe=(1.0, 0.0))
    explorer.hidden_layers ^= {"points", "numbers"}
    reopened = open_saved(library, export_file(explorer, "analysis.ridgeci"))
    assert get_display_values(reopened) == get_display_values(explorer)
    np.testing.assert_allclose(reopened.pinned_band.outline, explorer.pinned_band.outline)

    reopened.alpha = 0.3
    reopened.worker.wait_until_idle()
    state = reopened.state
    query = parse_qs(encode_query(to_query(state)), keep_blank_values=True)
    reopened.store.undo()
    reopened.query_controller.apply_link(PendingLink(query), state.data.source)
    reopened.worker.wait_until_idle()
    assert reopened.state == state


def test_fit_draws_and_saves_figure_of_page(explorer, tmp_path):
    explorer.analysis_controller.toggle_pin()
    explorer.selection_controller.update_selection(filters=(Range("x", -0.5),))
    explorer.worker.wait_until_idle()
    explorer.param.update(view=View(0.0, 1.5, -1.0, 0.2), catalogue_open=True)
    explorer.hidden_layers |= {"points"}
    path = tmp_path / "a.ridgeci"
    path.write_bytes(export_file(explorer, "analysis.ridgeci"))
    output_path = tmp_path / "out" / "analysis.ridgeci"
    arguments = ["fit", str(path), "--out", str(output_path.parent), "--only"]
    assert main([*arguments, "figure.png,analysis.ridgeci"]) == 0
    figure = output_path.with_name("figure.png").read_bytes()
    assert compute_digest(figure) == compute_digest(export_file(explorer, "figure.png"))
    assert compute_digest(output_path.read_bytes()) == compute_digest(path.read_bytes())
    assert restore_side_tab(read_saved_analysis(output_path)) == "catalogue"

    assert main([*arguments, "analysis.ridgeci", "--show", "points", "--view", "0", "1", "0", "1"]) == 0
    overridden = read_saved_analysis(output_path)
    assert (overridden.look.view, overridden.look.bounds) == (None, (0, 1, 0, 1))
    assert "points" in overridden.look.get_visible_layers(2)
    assert overridden.pin is not None

    assert main([*arguments, "analysis.ridgeci", "--columns", "y,x"]) == 0
    transposed = read_saved_analysis(output_path)
    assert (transposed.look.view, transposed.pin, "points" in transposed.look.hide) == (None, None, True)


def test_section_and_camera_reopen(library):
    explorer = Explorer(library, data=DataSpec(library.sources["helix"], n=300), n_boot=50, bandwidth=0.3)
    explorer.store.start()
    explorer.worker.wait_until_idle()
    explorer.param.update(slicing=(-2.0, 0.0, 2.0, 0.5), camera=(0.4, 0.2))
    content = export_file(explorer, "analysis.ridgeci")
    assert get_display_values(open_saved(library, content)) == get_display_values(explorer)
    look = read_saved_analysis(content).look
    assert (look.section, look.camera) == (explorer.slicing, explorer.camera)


def test_figure_saved_outside_page_sets_display_fields(explorer):
    look = Look(show=["numbers"], hide=["points"], view=View(0.0, 1.0, 0.0, 1.0))
    source = DataSource.from_saved("a", "a", SavedAnalysis(explorer.dataset, explorer.settings, look))
    hidden_layers = explorer.hidden_layers ^ {"numbers", "points"}
    assert source.display_fields == {"hidden_layers": hidden_layers, "view": look.view}


def test_invalid_page_state_is_rejected(explorer):
    saved = SavedAnalysis(explorer.dataset, explorer.settings, page_state="camera=up")
    explorer.data_controller.open_file("a.ridgeci", saved.to_bytes())
    explorer.worker.wait_until_idle()
    assert "a.ridgeci: its saved view is invalid" in explorer.error
