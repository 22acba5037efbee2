import io

import numpy as np
import pandas as pd
import pytest

from ridgeci_app.model.catalogue_rows import build_catalogue_rows
from ridgeci_app.model.controllers.catalogue import CatalogueController
from ridgeci_app.model.sources import DataSpec
from ridgeci_app.model.table_format import format_feature_table
from ridgeci_app.widgets.table import SortableTable
from ridgeci_core.writing.catalogue import filament_table


@pytest.fixture
def catalogue(explorer):
    explorer.catalogue_open = True
    catalogue = CatalogueController(explorer.store, explorer.output_store, explorer.worker)
    explorer.worker.wait_until_idle()
    return catalogue


def export_table(explorer, name):
    files = []
    explorer.export_controller.export_file(name, files.append, pytest.fail, "test")
    explorer.worker.wait_until_idle()
    return pd.read_csv(io.BytesIO(files[0].content))


def test_table_and_profiles_match_result(explorer, library, catalogue):
    explorer.data_controller.open_spec(DataSpec(library.sources["cross"]))
    explorer.worker.wait_until_idle()
    result = explorer.band.result
    pd.testing.assert_frame_equal(catalogue.table, filament_table(explorer.dataset, result))
    np.testing.assert_array_equal(
        catalogue.stacked_profile.density, result.topology.stacked_profile().density
    )
    assert catalogue.selected_profile is None
    explorer.viewport_controller.select_feature(1)
    explorer.worker.wait_until_idle()
    assert catalogue.selected_profile.number == 2


def test_filaments_are_listed_under_their_paths_in_every_sort_order():
    filaments = pd.DataFrame({"filament": [1, 2, 3], "path_number": [2, 1, 1], "length": [5.0, 4.0, 3.0]})
    paths = pd.DataFrame({"path_number": [1, 2], "length": [7.0, 5.0]})
    rows = build_catalogue_rows(filaments, paths, pd.DataFrame({"candidate": [4], "length": [9.0]}), 0)
    assert (rows.feature_indices, list(rows.candidate_indices)) == ([0, 1, 2, 3, 1], [3])
    table = SortableTable(
        pytest.fail, columns=rows.columns, rows=rows.rows, parent_indices=rows.parent_indices
    )

    def get_texts():
        return [[text for _, text in rows.rows[index]] for index in table.visible_row_indices]

    assert get_texts() == [
        ["1", "", "7.00"],
        ["", "2", "4.00"],
        ["", "3", "3.00"],
        ["2", "1", "5.00"],
        ["Candidate", "4", "9.00"],
    ]
    for _ in range(2):
        table.handle_message({"sort": 2})
    assert [row[2] for row in get_texts()] == ["5.00", "7.00", "3.00", "4.00", "9.00"]


def test_candidates_are_listed_drawn_and_selectable_until_null_model_changes(explorer, catalogue):
    rng = np.random.default_rng(0)
    clumps = pd.DataFrame(rng.normal(rng.random((250, 2)).repeat(12, axis=0), 0.008), columns=["x", "y"])
    explorer.data_controller.open_file("clumps.csv", clumps.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()
    explorer.bandwidth = 0.03
    explorer.worker.wait_until_idle()
    topology = explorer.band.result.topology
    numbers = [candidate.number for candidate in topology.candidates]
    assert len(numbers) > 1
    assert [index + 1 for index in catalogue.rows.candidate_indices] == numbers
    assert export_table(explorer, "candidates.csv")["candidate"].tolist() == numbers
    assert len(export_table(explorer, "filaments.csv")) == len(topology.filaments)
    assert "candidates" in explorer.path_marks
    explorer.viewport_controller.select_feature(numbers[1] - 1)
    explorer.worker.wait_until_idle()
    assert (explorer.selected_feature_index, catalogue.selected_profile) == (numbers[1] - 1, None)

    explorer.null_model = "poisson"
    explorer.worker.wait_until_idle()
    assert len(catalogue.table) > len(topology.filaments)
    assert not catalogue.rows.candidate_indices
    assert "candidates" not in explorer.path_marks


def test_wall_is_listed_and_selectable(explorer, library, catalogue):
    explorer.data_controller.open_spec(DataSpec(library.sources["sheet"], n=3000))
    explorer.worker.wait_until_idle()
    assert [title for title, _ in format_feature_table(catalogue.table)[0]][:4] == [
        "No.",
        "Area",
        "Strike",
        "Dip",
    ]
    explorer.viewport_controller.select_feature(0)
    explorer.worker.wait_until_idle()
    assert (explorer.error, catalogue.selected_profile.number) == ("", 1)


def test_chance_test_stops_resumes_and_is_exported(explorer, catalogue, monkeypatch):
    monkeypatch.setattr("ridgeci_core.structure.chance.DEFAULT_SHUFFLE_COUNT", 9)
    watcher = explorer.param.watch(
        lambda event: len(event.new.trials) == 3 and catalogue.shuffling.stop_trials(), "shuffles"
    )
    catalogue.shuffling.start_trials()
    explorer.worker.wait_until_idle()
    assert (
        len(catalogue.shuffling.series.trials),
        catalogue.shuffling.is_running,
        catalogue.chance_test,
    ) == (3, False, None)
    assert "chance_p_value" not in export_table(explorer, "filaments.csv")

    explorer.param.unwatch(watcher)
    catalogue.shuffling.start_trials()
    explorer.worker.wait_until_idle()
    expected = explorer.band.result.chance_test(9)
    np.testing.assert_array_equal(catalogue.chance_test.chance_sizes, expected.chance_sizes)
    for table in (catalogue.table, export_table(explorer, "filaments.csv")):
        np.testing.assert_array_equal(table["chance_p_value"], expected.p_values)

    explorer.data_controller.update_spec(seed=1)
    explorer.worker.wait_until_idle()
    assert "chance_p_value" not in {*catalogue.table, *export_table(explorer, "filaments.csv")}
    explorer.store.undo()
    explorer.worker.wait_until_idle()
    assert "chance_p_value" in catalogue.table


def test_changed_analysis_stops_chance_test(explorer, catalogue):
    catalogue.shuffling.start_trials()
    explorer.bandwidth = 0.3
    explorer.worker.wait_until_idle()
    assert (catalogue.shuffling.is_running, catalogue.chance_test, catalogue.shuffling.series.trials) == (
        False,
        None,
        (),
    )


def test_stability_is_listed_and_exported_only_for_its_own_settings(explorer, catalogue, monkeypatch):
    monkeypatch.setattr("ridgeci_core.stability.recurrence.DEFAULT_RESAMPLE_COUNT", 2)
    catalogue.resampling.start_trials()
    explorer.worker.wait_until_idle()
    stability = explorer.stability
    expected = explorer.band.result.estimate_stability(workers=1).filament_recurrence
    for table in (catalogue.table, export_table(explorer, "filaments.csv")):
        np.testing.assert_allclose(table["recurrence"], expected)
    assert "high_recurrence" not in explorer.empty_layers

    explorer.rho_n = 0.5
    explorer.worker.wait_until_idle()
    assert explorer.stability is None
    assert "high_recurrence" in explorer.empty_layers
    assert "recurrence" not in {*catalogue.table, *export_table(explorer, "filaments.csv")}
    explorer.store.undo()
    explorer.worker.wait_until_idle()
    assert explorer.stability is stability
    assert "recurrence" in catalogue.table


def test_columns_are_formatted_with_unit_and_interval():
    table = pd.DataFrame(
        {"filament": [1, 2], "from_longitude_deg": [-121.40312, 5.0], "length_km": [1234.56, 210.2]}
        | {"azimuth_deg": [1.2, np.nan], "azimuth_low_deg": [-4.4, np.nan], "azimuth_high_deg": [6.9, np.nan]}
        | {"points_per_km": [0.01234, 0.02], "p_value": [1e-9, 0.0456], "q_value": [0.0121, 0.05]}
        | {"scatter_km": [133.04, 2], "scatter_low_km": [132.98, 1], "scatter_high_km": [133.11, 4]}
    )
    columns, rows = format_feature_table(table, min_p_value=0.0121)
    assert dict(
        zip(columns, zip(*([text for _, text in row] for row in rows), strict=True), strict=True)
    ) == {
        ("Filament", ""): ("1", "2"),
        ("Length", "km"): ("1,235", "210"),
        ("Azimuth", "deg (interval)"): ("1 (−4 to 7)", "–"),
        ("p", ""): ("< 0.001", "0.046"),
        ("q", ""): ("≤ 0.013", "0.050"),
        ("Scatter", "km (interval)"): ("133.04 (132.98 to 133.11)", "2.0 (1.0 to 4.0)"),
        ("Density", "points / km"): ("0.0123", "0.0200"),
        ("From", "longitude deg"): ("−121.403", "5.000"),
    }
    assert format_feature_table(table[:0])[1] == []
