from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.views.controls import DataMenu


def test_sample_size_event_after_switch_to_file_is_ignored():
    registry = DatasetRegistry()
    explorer = Explorer(registry, data=registry.sources["flat-ring"].initial_spec)
    data_menu = DataMenu(explorer)
    data_menu.source_select.value = "Ridgecrest earthquakes"
    data_menu.sample_row[0].value = 300
    explorer.worker.wait_until_idle()
    assert explorer.error == ""
    assert len(explorer.projected_data.xy) == 829
    explorer.worker.close()
