from ridgeci_app.model.sources import DataSpec
from ridgeci_core import maps


def test_graph_and_diagnostics_are_computed_only_on_request(explorer):
    assert not {"graph", "diagnostics"} & set(vars(explorer.band))
    explorer.diagnostics_open = explorer.catalogue_open = True
    explorer.worker.wait_until_idle()
    assert explorer.diagnostics.flatness == explorer.band.result.flatness_test()
    assert explorer.graph.result.topology.loops == 1
    explorer.param.update(diagnostics_open=False, catalogue_open=False, alpha=0.2)
    explorer.worker.wait_until_idle()
    assert (explorer.graph, explorer.diagnostics) == (None, None)
    assert not {"graph", "diagnostics"} & set(vars(explorer.band))


def test_selected_filament_moves_into_view_and_stays_selected(explorer, library):
    explorer.diagnostics_open = explorer.catalogue_open = True
    explorer.data_controller.open_spec(DataSpec(library.sources["sun-cross"]))
    explorer.worker.wait_until_idle()
    explorer.view = maps.View(5, 5.5, 5, 5.5)
    assert (explorer.selected_feature_index, len(explorer.graph.features)) == (None, 8)
    for index in range(8):
        explorer.viewport_controller.select_feature(index)
        assert explorer.selected_feature_index == index
        assert explorer.view.contains_points(
            explorer.graph.project_filament(explorer.projection, index)
        ).any()
    explorer.alpha = 0.11
    explorer.worker.wait_until_idle()
    assert explorer.selected_feature_index is not None
    explorer.probe = (9.0, 9.0)
    assert explorer.selected_feature_index is None
