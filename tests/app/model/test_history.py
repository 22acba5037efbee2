"""Undo, redo and rollback, through an explorer that computes each state."""

import gc
import json
import weakref

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_app.model import history, pipeline, store
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.sources import UploadedWindow
from ridgeci_app.model.state import SETTING_NAMES
from ridgeci_core.maps import View
from ridgeci_core.reading import Range
from ridgeci_core.settings import Settings


def wait_for_state(explorer):
    explorer.worker.wait_until_idle()
    return explorer.state


def upload_frame(explorer, frame, name="mine.csv"):
    explorer.data_controller.open_file(name, frame.to_csv(index=False).encode())
    return wait_for_state(explorer)


def test_setting_parameters_are_documented_bounded_and_have_core_defaults(library):
    for name in SETTING_NAMES:
        parameter = Explorer.param[name]
        assert parameter.doc
        assert parameter.default == getattr(Settings(), name)
        with pytest.raises(ValueError, match=name):
            setattr(Explorer(library), name, -1)


def test_undo_and_redo_restore_data_selection_settings_and_layers(explorer, quakes):
    states = [explorer.state]
    for change in (
        lambda: upload_frame(explorer, quakes),
        lambda: explorer.selection_controller.update_selection(filters=(Range("mag", 3),)),
        lambda: explorer.analysis_controller.set_from_text("alpha", "0,3"),
        explorer.analysis_controller.toggle_pin,
        lambda: explorer.analysis_controller.toggle_layer("points"),
        explorer.analysis_controller.reset_settings,
    ):
        change()
        states.append(wait_for_state(explorer))
    for navigate, expected in [(explorer.store.undo, states[-2::-1]), (explorer.store.redo, states[1:])]:
        for state in expected:
            navigate()
            assert wait_for_state(explorer) == state
            assert (explorer.projected_data.spec, explorer.band.result.settings) == (
                state.data,
                state.settings,
            )
            assert (explorer.alpha, explorer.pinned_band and explorer.pinned_band.spec) == (
                state.settings.alpha,
                state.pin,
            )
        assert explorer.can_undo != explorer.can_redo


def test_drag_is_one_undo_step_and_view_change_is_none(explorer, monkeypatch):
    monkeypatch.setattr(store, "GESTURE_TIMEOUT_SECONDS", 1000)
    for alpha in (0.2, 0.3, 0.4):
        explorer.alpha = alpha
        wait_for_state(explorer)
    explorer.store.undo()
    explorer.view = view = View(0, 1, 0, 1)
    assert (wait_for_state(explorer).settings.alpha, explorer.can_undo) == (0.1, False)
    explorer.store.redo()
    assert (wait_for_state(explorer).settings.alpha, explorer.view) == (0.4, view)


def test_rejected_change_is_not_committed_recorded_or_exported(explorer):
    initial_state = explorer.state
    state_events = []
    files = []
    explorer.param.watch(state_events.append, "state")
    explorer.selection_controller.update_selection(filters=(Range("x", 9),))
    explorer.export_controller.export_file("summary.json", files.append, explorer.store.report_error, "test")
    assert (wait_for_state(explorer), explorer.store.requested_state, state_events, explorer.can_undo) == (
        initial_state,
        initial_state,
        [],
        False,
    )
    assert (explorer.error_field, "None" in explorer.error) == ("filters", False)
    assert json.loads(files[0].content)["threshold"] == explorer.band.result.threshold


def test_failure_after_ridge_restores_last_complete_state(explorer, monkeypatch):
    def run_bootstrap(request, fit, result):
        if request.settings.bandwidth:
            raise ValueError("This takes too long")
        yield from ()

    initial_state, threshold = explorer.state, explorer.band.result.threshold
    monkeypatch.setattr(pipeline, "_run_bootstrap", run_bootstrap)
    explorer.bandwidth = 0.3
    assert (wait_for_state(explorer), explorer.band.result.threshold, explorer.bandwidth) == (
        initial_state,
        threshold,
        None,
    )
    assert (explorer.error, explorer.can_undo) == ("This takes too long", False)


def test_each_source_keeps_its_state_and_rejected_file_is_not_listed(explorer, quakes):
    example = explorer.state
    upload_frame(explorer, quakes)
    explorer.selection_controller.update_selection(
        columns=("lon", "mag"), geometry="euclidean", filters=(Range("lat", -21),)
    )
    explorer.analysis_controller.update_state(bandwidth=1.0, alpha=0.3, view=View(0, 1, 0, 1))
    upload_state = wait_for_state(explorer)
    explorer.data_controller.open_source(example.data.source)
    assert wait_for_state(explorer) == example
    assert upload_frame(explorer, pd.DataFrame({"x": [1] * 50, "y": 1}), "bad.csv") == example
    assert explorer.uploads == (upload_state.data.source,)
    explorer.data_controller.open_source(upload_state.data.source)
    assert wait_for_state(explorer) == upload_state


def test_only_latest_uploads_are_retained(explorer, quakes, monkeypatch):
    monkeypatch.setattr(history, "MAX_UPLOADS", 2)
    tables = [
        weakref.ref(upload_frame(explorer, quakes[:200], f"{k}.csv").data.source.content) for k in range(4)
    ]
    gc.collect()
    assert tables[0]() is None
    assert [source.title for source in explorer.uploads] == ["3.csv", "2.csv"]


def test_adding_depth_keeps_window_and_changing_axes_removes_it(explorer, quakes):
    upload_frame(explorer, quakes.assign(depth=50 * quakes.mag))
    explorer.shape_controller.set_window(window := shapely.box(-180, -25, -175, -15))
    wait_for_state(explorer)
    explorer.selection_controller.set_columns(("lon", "lat", "depth"))
    assert (wait_for_state(explorer).data.window, bool(explorer.projected_data.box)) == (window, True)
    explorer.selection_controller.set_columns(("mag", "lat"), "euclidean")
    assert (wait_for_state(explorer).data.window, "Undo" in explorer.error) == (None, True)


def test_planar_random_window_rejects_third_coordinate(explorer, quakes):
    upload_frame(explorer, quakes.assign(depth=50 * quakes.mag))
    randoms = np.random.default_rng(0).uniform([174, -26], [186, -14], (3000, 2))
    explorer.shape_controller.set_window(UploadedWindow("randoms.csv", randoms))
    initial_state = wait_for_state(explorer)
    explorer.selection_controller.set_columns(("lon", "lat", "depth"))
    assert (wait_for_state(explorer), "no third coordinate" in explorer.error) == (initial_state, True)


def test_rejected_lines_are_not_loaded(explorer, quakes):
    initial_state = upload_frame(explorer, quakes)
    line = {"type": "LineString", "coordinates": [[5e5, 4e6], [6e5, 4e6]]}
    explorer.shape_controller.open_lines("utm.json", json.dumps(line).encode())
    assert (wait_for_state(explorer), explorer.lines, explorer.error_field) == (initial_state, (), "lines")


def test_time_blocks_are_sized_for_filtered_rows(explorer, quakes):
    upload_frame(
        explorer, quakes.assign(time=quakes.time.mask(quakes.index == 0, pd.Timestamp("1950-01-01")))
    )
    explorer.selection_controller.update_selection(filters=(Range("time", "2020-01-01"),))
    wait_for_state(explorer)
    explorer.selection_controller.set_groups("time")
    assert (wait_for_state(explorer).data.selection.block_days, explorer.error) == (2, "")
