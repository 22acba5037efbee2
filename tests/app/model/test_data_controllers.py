from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import shapely

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.query_format import (
    encode_query,
    list_omitted_parts,
    to_query,
)
from ridgeci_core.reading import Range, space_time_blocks
from tests.app.model.test_prompts import build_workbook


def reopen_from_query(explorer):
    reopened = Explorer(explorer.registry)
    reopened.query_controller.apply_query(parse_qs(encode_query(to_query(explorer.state))))
    reopened.worker.wait_until_idle()
    return reopened


def test_footprint_becomes_window_only_when_accepted_and_fits_in_query(explorer):
    for accept in (False, True):
        explorer.shape_controller.trace_footprint()
        explorer.worker.wait_until_idle()
        outline = explorer.footprint_outline
        assert (
            (~shapely.contains_xy(outline, *explorer.projected_data.xy.T)).sum()
            == explorer.footprint.excluded_count
            < 6
        )
        assert explorer.data.window is None
        explorer.shape_controller.resolve_footprint(accept=accept)
        explorer.worker.wait_until_idle()
        assert (explorer.footprint_outline, explorer.data.window) == (None, outline if accept else None)
    assert list_omitted_parts(explorer.state) == []
    assert reopen_from_query(explorer).band.result.threshold == explorer.band.result.threshold


def test_footprint_is_not_proposed_for_different_data(explorer):
    explorer.shape_controller.trace_footprint()
    explorer.data_controller.update_spec(seed=1)
    explorer.worker.wait_until_idle()
    explorer.shape_controller.resolve_footprint(accept=True)
    assert explorer.data.window is None


def test_query_reports_omitted_detailed_window(explorer):
    explorer.shape_controller.set_window(shapely.Point(0, 0).buffer(2, 100))
    explorer.worker.wait_until_idle()
    assert list_omitted_parts(explorer.state) == ["window"]
    assert "very detailed" in reopen_from_query(explorer).error


def test_period_round_trips_through_query_and_error_uses_label(explorer):
    explorer.selection_controller.update_selection(period=(5.0,))
    explorer.worker.wait_until_idle()
    assert reopen_from_query(explorer).band.result.geometry.period == (5.0, 5.0)
    explorer.selection_controller.update_selection(period=(-1.0,))
    explorer.worker.wait_until_idle()
    assert (explorer.error_field, explorer.error[:22]) == ("period", "Side of a periodic box")


def test_redshift_is_set_from_text(explorer, quakes):
    sky = pd.DataFrame({"ra": quakes.lon % 360, "dec": quakes.lat})
    explorer.data_controller.open_file("sky.csv", sky.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()
    explorer.selection_controller.set_from_text("redshift", "0,05")
    explorer.worker.wait_until_idle()
    assert explorer.dataset.selection.redshift == 0.05
    explorer.selection_controller.set_from_text("redshift", "-1")
    assert explorer.error.startswith("Redshift of the slice must")


def test_group_aftershocks_sets_space_time_blocks(explorer, quakes):
    explorer.data_controller.open_file("quakes.csv", quakes.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()
    expected = space_time_blocks(explorer.dataset.table, explorer.dataset.selection)
    explorer.selection_controller.group_aftershocks()
    explorer.worker.wait_until_idle()
    assert explorer.dataset.selection == expected
    assert 10 < len(np.unique(explorer.band.result.sample.groups)) < 800
    explorer.selection_controller.set_groups(None)
    explorer.worker.wait_until_idle()
    assert (explorer.error, explorer.dataset.selection.block_size) == ("", None)


def open_frame(explorer, frame):
    explorer.data_controller.open_file("points.csv", frame.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()


def test_changing_one_column_keeps_chosen_geometry(explorer, quakes):
    controller = explorer.selection_controller
    open_frame(explorer, pd.DataFrame({"x": quakes.lon % 360, "y": quakes.lat, "z": quakes.lat + 1})[:200])
    controller.set_columns(("x", "y"), "earth")
    explorer.worker.wait_until_idle()
    controller.set_columns(("x", "z"))
    explorer.worker.wait_until_idle()
    assert explorer.dataset.selection.axes == (("x", "z"), "earth", ())


def test_changing_one_column_keeps_inferred_earth_only_for_degrees(explorer, quakes):
    frame = quakes[:200].assign(relocated=quakes.lat + 0.1, distance=quakes.lat * 10 + 500)
    open_frame(explorer, frame)
    for column, expected_geometry in [("relocated", "earth"), ("distance", "euclidean")]:
        explorer.selection_controller.update_selection(columns=("lon", "lat"), geometry="earth")
        explorer.selection_controller.set_columns(("lon", column))
        explorer.worker.wait_until_idle()
        assert explorer.dataset.selection.axes == (("lon", column), expected_geometry, ())


def test_switching_table_keeps_filters_that_apply(explorer, quakes):
    workbook = build_workbook(
        first=quakes[:200].astype({"time": str}), second=quakes[200:380].drop(columns="time")
    )
    explorer.data_controller.open_file("book.xlsx", workbook)
    explorer.worker.wait_until_idle()
    controller = explorer.selection_controller
    controller.set_table("first")
    explorer.worker.wait_until_idle()
    controller.update_selection(filters=(Range("time", "2020-01-03"), Range("mag", 2.5)))
    explorer.worker.wait_until_idle()
    controller.set_table("second")
    explorer.worker.wait_until_idle()
    assert (explorer.dataset.table.part, explorer.dataset.selection.filters) == (
        "second",
        (Range("mag", 2.5),),
    )
    assert "“time” does not apply" in explorer.error


def test_too_few_groups_error_suggests_blocks_of_time(explorer, quakes):
    open_frame(explorer, quakes[:200].assign(network=np.arange(200) % 3))
    explorer.selection_controller.set_groups("network")
    explorer.worker.wait_until_idle()
    assert explorer.error == "Groups must have at least 10 distinct values, or blocks of time; got 3"
