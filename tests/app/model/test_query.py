from urllib.parse import parse_qs

import numpy as np
import pytest
import shapely

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import get_query_label
from ridgeci_app.model.query_format import (
    QUERY_KEYS,
    encode_query,
    to_query,
)
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_core.maps import View
from ridgeci_core.reading import Range
from ridgeci_core.writing.saved_analysis import encode_saved_analysis


def get_query_string(explorer):
    return encode_query(to_query(explorer.state))


def open_query(library, query):
    explorer = Explorer(library)
    explorer.query_controller.apply_query(parse_qs(query, keep_blank_values=True))
    explorer.worker.wait_until_idle()
    return explorer


def test_query_reproduces_whole_state(tmp_path, quakes):
    path = tmp_path / "a b&c.csv"
    quakes.rename(columns={"mag": "m~,&"}).to_csv(path, index=False)
    first = open_query(DatasetRegistry([path]), "n_boot=100")
    filters = (Range("m~,&", 2.5), Range("time", None, "2020-07-01T12:00"))
    first.selection_controller.update_selection(
        filters=filters, weights="m~,&", groups="time", block_days=2.5
    )
    first.shape_controller.set_window(shapely.box(176.1, -24, 184, -16.123456789))
    first.worker.wait_until_idle()
    first.param.update(bandwidth=70.5, alpha=0.05, rho_n=0.0, bootstrap="multiplier", statistic="raw", rng=4)
    first.param.update(log_density=False, density_floor=0.1, target="unsmoothed", probe=(179.0, -18.0))
    first.param.update(view=View(-1.5, 200.0, 0.0, 100.0), hidden_layers=frozenset(), dark=True)
    first.worker.wait_until_idle()

    second = open_query(DatasetRegistry([path]), get_query_string(first))
    assert (first.error, second.error) == ("", "")
    assert get_query_string(second) == get_query_string(first)
    assert (second.settings, second.view, second.hidden_layers) == (
        first.settings,
        first.view,
        first.hidden_layers,
    )
    np.testing.assert_array_equal(second.band.outline, first.band.outline)


@pytest.mark.parametrize(
    "invalid_parameter",
    [
        "bandwidth=-1",
        "bandwidth=1e-30",
        "rho_n=nan",
        "statistic=best",
        "log_density=maybe",
        "ridge_dim=2",
        "n=1e9",
        "n=999999999",
        "n=3",
        "data=pyproject.toml",
        "column=nope",
        "filter=x~9~",
        "weights=y",
        "window=POINT(0 0)",
        "window=upload",
        "view=1,0,0,1",
        "probe=1",
        "tolerance=-1",
        "hide=everything",
        "added=1,2,3",
        "pin=alpha%3D7",
        "pin=column%3Dy%26column%3Dx",
    ],
)
def test_invalid_value_is_reported_and_remaining_values_apply(library, invalid_parameter):
    explorer = open_query(
        library, f"data=flat-ring&n=300&seed=3&alpha=0.2&n_boot=100&rng=5&{invalid_parameter}"
    )
    assert explorer.error.count("was left out") == 1
    assert f"“{get_query_label(invalid_parameter.split('=')[0])}”" in explorer.error
    settings = explorer.band.result.settings
    assert (settings.alpha, settings.rng) == (0.2, 5)
    assert explorer.projected_data.spec.seed == (
        0 if invalid_parameter.startswith("data=") else 3
    )  # a catalogue has no seed


def test_saved_analysis_reopens_from_upload_menu_and_query(explorer, tmp_path):
    explorer.param.update(bandwidth=0.3, alpha=0.2, lines=(np.array([[0.0, 0], [1, 1]]),))
    explorer.selection_controller.update_selection(filters=(Range("x", -0.5),))
    explorer.shape_controller.set_window(shapely.box(-0.5, -2, 2, 2))
    explorer.worker.wait_until_idle()
    path = tmp_path / "ring.ridgeci"
    path.write_bytes(encode_saved_analysis(explorer.dataset, explorer.band.result))

    uploaded = Explorer(explorer.registry)
    hosted = open_query(DatasetRegistry([path]), "")
    uploaded.data_controller.open_file(path.name, path.read_bytes())
    uploaded.worker.wait_until_idle()
    for reopened in (uploaded, hosted, open_query(hosted.registry, get_query_string(hosted))):
        assert (reopened.error, reopened.settings, len(reopened.lines)) == ("", explorer.settings, 1)
        np.testing.assert_allclose(reopened.band.outline, explorer.band.outline)


def test_query_preserves_slice_and_probe_in_3d(library):
    first = open_query(library, "data=helix&n=500&n_boot=100&slicing=1,0.25&probe=1.0,0.0,1.5")
    second = open_query(library, get_query_string(first))
    assert (first.error, second.error) == ("", "")
    assert (second.slicing, second.probe) == ((1, 0.25), (1.0, 0.0, 1.5))


def test_query_preserves_pin_with_different_rows_and_settings(explorer, library):
    explorer.bandwidth = 0.3
    explorer.worker.wait_until_idle()
    explorer.analysis_controller.toggle_pin()
    explorer.selection_controller.update_selection(filters=(Range("x", -0.5),))
    explorer.param.update(bandwidth=None, alpha=0.4)
    explorer.worker.wait_until_idle()
    reopened = open_query(library, get_query_string(explorer))
    assert (reopened.error, reopened.state) == ("", explorer.state)
    np.testing.assert_array_equal(reopened.pinned_band.outline, explorer.pinned_band.outline)
    assert reopened.pinned_band.result.bandwidth == 0.3 != reopened.band.result.bandwidth


def test_invalid_value_is_reported_with_label(library):
    assert "“Replicates” was left out" in open_query(library, "data=flat-ring&n=300&n_boot=3").error
    assert not [key for key in QUERY_KEYS if "_" in get_query_label(key)]


def test_density_floor_does_not_affect_adaptive(explorer, library):
    for suffix in ("", "&adaptive=auto"):
        opened = open_query(library, f"data=flat-ring&n=300&n_boot=100&density_floor=0.05{suffix}")
        assert (opened.error, opened.settings.adaptive, opened.settings.floor) == ("", None, 0.05)
    explorer.density_floor = 0.05
    explorer.worker.wait_until_idle()
    reopened = open_query(library, get_query_string(explorer))
    assert (reopened.error, reopened.settings, reopened.settings.local) == ("", explorer.settings, True)


@pytest.mark.parametrize("local", [True, False])
def test_bandwidth_change_preserves_adaptivity(explorer, library, local):
    explorer.analysis_controller.update_state(adaptive=local)
    for bandwidth in (0.3, None):
        explorer.bandwidth = bandwidth
        explorer.worker.wait_until_idle()
        assert explorer.band.result.settings.local == local
        assert open_query(library, get_query_string(explorer)).settings.local == local


def test_tolerance_is_in_comparison_query_and_saved_file(explorer, library):
    explorer.param.update(lines=(np.array([[0.7, -0.1], [0.7, 0.1]]),), tolerance=0.45)
    explorer.worker.wait_until_idle()
    assert "100% lies within 0.45" in explorer.hints.line_comparison
    assert open_query(library, get_query_string(explorer)).tolerance == 0.45
    reopened = Explorer(library)
    reopened.data_controller.open_file(
        "a.ridgeci", encode_saved_analysis(explorer.dataset, explorer.band.result)
    )
    reopened.worker.wait_until_idle()
    assert reopened.hints.line_comparison == explorer.hints.line_comparison
    explorer.tolerance = 0.01
    explorer.worker.wait_until_idle()
    assert " 0% lies within 0.01" in explorer.hints.line_comparison
