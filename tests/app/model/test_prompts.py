"""Prompts about a file, and the selection of its tables, units and reference systems."""

import io
import json
import runpy
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.query_format import (
    encode_query,
    to_query,
)
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.sources import DataSpec
from ridgeci_core.reading import Match, Range, reference_systems
from tests.core.reading.helpers import make_zip

UTM = "EPSG:32611"


def call_and_wait(explorer, method, *args, **kwargs):
    method(*args, **kwargs)
    explorer.worker.wait_until_idle()


def upload_frame(explorer, frame):
    call_and_wait(explorer, explorer.data_controller.open_file, "mine.csv", to_csv_bytes(frame))


def to_csv_bytes(frame):
    return frame.to_csv(index=False).encode()


def answer_prompt_by_label(explorer, label_prefix):
    (index,) = (
        i for i, option in enumerate(explorer.prompt.options) if option.label.startswith(label_prefix)
    )
    call_and_wait(explorer, explorer.data_controller.answer_prompt, index)


def build_workbook(**sheets):
    with pd.ExcelWriter(stream := io.BytesIO()) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return stream.getvalue()


@pytest.fixture
def ring(quakes):
    """A ring of earthquakes around Los Angeles."""
    return quakes.assign(lon=(quakes.lon % 360 - 180) / 3 - 118, lat=(quakes.lat + 20) / 3 + 34)


@pytest.fixture
def projected(ring):
    return pd.DataFrame(
        reference_systems.transform_points(ring[["lon", "lat"]].to_numpy(), reference_systems.WGS84, UTM),
        columns=["x", "y"],
    )


def test_degrees_in_generic_columns_prompt_for_geometry(explorer, ring):
    upload_frame(explorer, ring.rename(columns={"lon": "X", "lat": "Y"}))
    assert "look like degrees" in str(explorer.prompt)
    answer_prompt_by_label(explorer, "Longitude")
    assert explorer.prompt is None
    assert (explorer.dataset.selection.columns, explorer.band.result.geometry.unit) == (("X", "Y"), "km")


def test_depth_unit_prompt_preserves_filters(explorer, ring):
    upload_frame(explorer, ring.assign(depth=ring.mag * 10_000))
    call_and_wait(explorer, explorer.selection_controller.update_selection, filters=(Range("mag", 3),))
    call_and_wait(explorer, explorer.selection_controller.update_selection, columns=("lon", "lat", "depth"))
    assert "What is its unit?" in str(explorer.prompt) and len(explorer.dataset.bounds) == 2
    answer_prompt_by_label(explorer, "Metres")
    assert explorer.dataset.bounds[2].tolist() == pytest.approx([30, 60])
    call_and_wait(explorer, explorer.selection_controller.update_selection, columns=("lon", "lat"))
    assert explorer.dataset.selection.units == ()


@pytest.mark.parametrize("role", ["counts", "weights"])
def test_integer_weights_prompt_for_counts_or_weights(explorer, ring, role):
    upload_frame(explorer, ring.assign(n=ring.mag.round()))
    call_and_wait(explorer, explorer.selection_controller.set_weights, "n")
    assert explorer.dataset.selection.weights is None
    answer_prompt_by_label(explorer, role.title())
    roles = {key: getattr(explorer.dataset.selection, key) for key in ("counts", "weights")}
    assert roles == {"counts": None, "weights": None, role: "n"}


def test_fractional_weights_need_no_prompt(explorer, ring):
    upload_frame(explorer, ring)
    call_and_wait(explorer, explorer.selection_controller.set_weights, "mag")
    assert (explorer.prompt, explorer.dataset.selection.weights) == (None, "mag")


def test_query_preserves_hosted_sheet_and_selection(projected, tmp_path):
    kinds = np.resize(["quake", "quake", "blast, maybe"], 800)
    sheets = build_workbook(few=projected[:300], all=projected.assign(kind=kinds, n=2))
    (path := tmp_path / "book.xlsx").write_bytes(sheets)
    original, reopened = (Explorer(DatasetRegistry([path]), n_boot=50) for _ in range(2))
    call_and_wait(original, original.store.start)
    assert original.dataset.table.part == "few"
    call_and_wait(original, original.data_controller.open_spec, DataSpec(original.data.source, table="all"))
    call_and_wait(original, original.selection_controller.set_crs, "epsg:32611")
    call_and_wait(original, original.selection_controller.set_unit, ("x", "y"), "m")
    call_and_wait(
        original,
        original.selection_controller.update_selection,
        filters=(Match("kind", "blast, maybe", True),),
        counts="n",
    )
    reopened.query_controller.apply_query(parse_qs(encode_query(to_query(original.state))))
    reopened.worker.wait_until_idle()
    assert (reopened.error, reopened.dataset.selection) == ("", original.dataset.selection)
    assert (
        reopened.dataset.table.part,
        len(reopened.projected_data.xy),
        reopened.projected_data.projection.crs,
    ) == (
        "all",
        534,
        UTM,
    )
    for explorer in (original, reopened):
        explorer.worker.close()


def test_archive_of_dissimilar_files_prompts_for_table(explorer, ring, projected):
    call_and_wait(
        explorer,
        explorer.data_controller.open_file,
        "both.zip",
        make_zip({"a.csv": to_csv_bytes(ring), "b.csv": to_csv_bytes(projected[:500])}),
    )
    answer_prompt_by_label(explorer, "b.csv")
    assert (explorer.dataset.selection.columns, len(explorer.projected_data.xy)) == (("x", "y"), 500)


def test_multiple_files_become_groups_and_script_reads_them(explorer, ring, tmp_path, monkeypatch):
    files = {f"trip{i}.csv": to_csv_bytes(ring[i::20]) for i in range(20)}
    call_and_wait(explorer, explorer.data_controller.open_file, "trips", files)
    assert explorer.dataset.rows.groups.max() == 19
    explorer.export_controller.export_file(
        "reproduce.py", lambda file: files.update({file.name: file.content}), pytest.fail, ""
    )
    explorer.worker.wait_until_idle()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ridgeci_core.writing.write_files", lambda *_: None)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert runpy.run_path("reproduce.py")["result"].threshold == explorer.band.result.threshold


def test_track_correction_is_applied_disabled_and_restored(explorer, ring):
    def switch_tracks(enabled):
        explorer.selection_controller.switch_corrections(["tracks"], enabled=enabled)
        explorer.worker.wait_until_idle()

    upload_frame(explorer, ring.assign(trip_id=np.arange(800) // 20))
    assert (list(explorer.band.result.corrections), explorer.dataset.rows.groups.max()) == (["tracks"], 39)
    switch_tracks(False)
    assert (explorer.band.result.corrections, explorer.dataset.rows.groups) == ({}, None)
    switch_tracks(True)
    assert explorer.dataset.selection.groups == "trip_id"


def test_lines_in_degrees_are_transformed_to_data_crs(explorer, projected):
    fault = shapely.to_geojson(shapely.LineString([(-117, 33), (-117, 35)])).encode()
    upload_frame(explorer, projected)
    call_and_wait(explorer, explorer.shape_controller.open_lines, "fault.json", fault)
    assert "reference system" in explorer.error and not explorer.lines
    call_and_wait(explorer, explorer.selection_controller.set_crs, UTM)
    call_and_wait(explorer, explorer.shape_controller.open_lines, "fault.json", fault)
    np.testing.assert_allclose(explorer.lines[0][:, 0], 500_000)  # the zone's central meridian
    call_and_wait(explorer, explorer.selection_controller.set_crs, "EPSG:32610")
    assert "Open them again" in explorer.error and not explorer.lines


def test_window_file_with_layers_prompts_for_layer(explorer, ring):
    boxes = {"west": shapely.box(-120, 30, -118, 40), "east": shapely.box(-118, 30, -116, 40)}
    nad83_crs = {"type": "name", "properties": {"name": "EPSG:4269"}}
    files = {
        "west.json": shapely.to_geojson(boxes["west"]),
        "east.json": json.dumps(shapely.geometry.mapping(boxes["east"]) | {"crs": nad83_crs}),
    }
    upload_frame(explorer, ring)
    call_and_wait(explorer, explorer.shape_controller.open_window, "areas.zip", make_zip(files))
    assert [option.label for option in explorer.prompt.options] == ["east.json", "west.json", "All of them"]
    answer_prompt_by_label(explorer, "west")
    assert explorer.data.window.shape.equals(boxes["west"])
