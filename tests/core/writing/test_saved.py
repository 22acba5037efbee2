import io
import json
import runpy
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.maps import Look, View
from ridgeci_core.reading import Range, ReadError, Selection, TooLarge, limits
from ridgeci_core.writing import (
    WRITERS,
    SavedAnalysis,
    is_saved,
    open_analysis,
    python_script,
    read_saved_analysis,
)
from tests.core.helpers import compute_digest

VERSION_1_PATH = Path(__file__).with_name("version1") / "whole.ridgeci"
UNSAFE_NAME = 'it\'s "$$x$$" <img src=x> \\ {0}'
RANDOM_POINTS = np.random.default_rng(0).uniform(-2, 2, (12_000, 2))
WINDOWS = {
    "none": None,
    "polygon": shapely.Point(0, 0).buffer(1.7),
    "inline-points": RANDOM_POINTS[:3000],
    "saved-points": RANDOM_POINTS,  # too many for a literal in the script
}


@pytest.fixture(params=WINDOWS)
def customized_analysis(request, ring, run_analysis, tmp_path):
    """An analysis with a filter, weights, blocks, lines and a window, of a file whose names need escaping."""
    ring_dataset, _ = ring
    rng = np.random.default_rng(1)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(100 * 24, size=600), "h")
    frame = ring_dataset.table.frame.rename(columns={"x": UNSAFE_NAME})[:600]
    path = tmp_path / "it's.csv"
    frame.assign(mass=rng.uniform(1, 2, 600), time=times, note="=1+1").to_csv(path, index=False)
    selection = Selection(
        (UNSAFE_NAME, "y"),
        filters=(Range("time", "2020-01-05"),),
        weights="mass",
        groups="time",
        block_days=0.5,
    )
    dataset = Dataset.read(path, columns=[UNSAFE_NAME, "y"])
    dataset = replace(dataset, selection=selection, window=WINDOWS[request.param], lines=(RANDOM_POINTS[:4],))
    return run_analysis(dataset, 0.3, alpha=0.2, bootstrap="multiplier", rng=2**62 + 1)


def get_result_values(result):
    return result.bandwidth, result.threshold, result.support_fraction, result.ridge.points.tolist()


def modify_manifest(**changes):
    """Return the bytes of the version 1 fixture, with `changes` applied to its manifest."""
    stream = io.BytesIO()
    with zipfile.ZipFile(VERSION_1_PATH) as original, zipfile.ZipFile(stream, "w") as modified:
        modified.writestr("analysis.json", json.dumps(json.loads(original.read("analysis.json")) | changes))
        modified.writestr("table.parquet", original.read("table.parquet"))
    return stream.getvalue()


def test_saved_analysis_round_trips(customized_analysis):
    dataset, result = customized_analysis
    restored_dataset, settings = open_analysis(WRITERS["analysis.ridgeci"](dataset, result))
    pd.testing.assert_frame_equal(restored_dataset.table.frame, dataset.table.frame)
    assert restored_dataset.table.name == "it's.csv"
    assert restored_dataset.selection == dataset.selection
    assert settings == result.settings
    assert np.array_equal(restored_dataset.lines, dataset.lines)
    assert get_result_values(restored_dataset.analysis.result(settings)) == get_result_values(result)


def test_script_reproduces_result_exactly(customized_analysis, tmp_path, monkeypatch):
    dataset, result = customized_analysis
    monkeypatch.chdir(tmp_path)
    Path("reproduce.py").write_bytes(WRITERS["reproduce.py"](dataset, result))
    if dataset.window is RANDOM_POINTS:
        Path("analysis.ridgeci").write_bytes(WRITERS["analysis.ridgeci"](dataset, result))
    assert get_result_values(runpy.run_path("reproduce.py")["result"]) == get_result_values(result)
    assert compute_digest(Path("reproduced/ridge.csv").read_bytes()) == compute_digest(
        WRITERS["ridge.csv"](dataset, result)
    )


def test_script_reproduces_figure_of_example(ring, run_analysis, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset, _ = ring
    analysis = run_analysis(dataset, None)
    exec(python_script(*analysis), {})
    assert compute_digest(Path("reproduced/figure.png").read_bytes()) == compute_digest(
        WRITERS["figure.png"](*analysis)
    )


def test_example_origin_round_trips(ring):
    dataset, result = ring
    restored_dataset, _ = open_analysis(WRITERS["analysis.ridgeci"](dataset, result))
    assert restored_dataset.origin == dataset.origin


@pytest.mark.parametrize(
    "look",
    [
        Look(show=["numbers"], hide=["points", "band"], view=View(0, 1, -1, 0.5), probe=(1.0, 0.0)),
        Look(bounds=(0, 1, 2, 3), slicing=(2, np.float32(0.5)), camera=(0.1, 0.2)),
        Look(section=(0, 1, 2, 3)),
        Look(section=2),
    ],
)
def test_look_round_trips(ring, look):
    dataset, result = ring
    pinned = dataset.analysis.result(replace(result.settings, alpha=0.3))
    saved = read_saved_analysis(
        WRITERS["analysis.ridgeci"].showing(replace(look, pinned=pinned))(dataset, result)
    )
    assert (saved.look, saved.pin.settings) == (look, pinned.settings)
    assert saved.pin.dataset.analysis is saved.dataset.analysis


def test_pin_of_other_table_rows_and_window_round_trips(ring):
    dataset, result = ring
    resampled = Dataset.of_example(dataset.origin.example, 300, seed=5)
    selection = replace(resampled.selection, filters=(Range("x", 0),))
    pin = SavedAnalysis(replace(resampled, selection=selection, window=RANDOM_POINTS), Settings(alpha=0.3))
    saved = read_saved_analysis(SavedAnalysis(dataset, result.settings, pin=pin, page_state="a=b").to_bytes())
    assert (saved.dataset.origin, saved.dataset.window, saved.page_state) == (dataset.origin, None, "a=b")
    assert (saved.pin.dataset.origin, saved.pin.dataset.selection) == (resampled.origin, selection)
    np.testing.assert_array_equal(saved.pin.dataset.window, RANDOM_POINTS)


@pytest.mark.parametrize("path", [VERSION_1_PATH, Path(__file__).with_name("version2") / "earth.ridgeci"])
def test_earlier_version_opens_with_default_figure(path):
    saved = read_saved_analysis(path)
    assert (saved.look, saved.pin, saved.page_state) == (Look(), None, "")


def test_version_3_file_opens():
    """The fixture is never regenerated, so it lacks every optional field that is added later."""
    saved = read_saved_analysis(Path(__file__).with_name("version3") / "pinned.ridgeci")
    assert (saved.settings, saved.pin.settings) == (Settings(alpha=0.2), Settings(bandwidth=0.3))
    assert saved.look == Look(hide=["points"], view=View(0, 1, -1, 0))
    assert saved.pin.dataset.selection == Selection(("x", "y"), filters=(Range("x", 0),))


def test_version_1_file_opens():
    dataset, settings = open_analysis(VERSION_1_PATH)
    assert settings == Settings(
        bandwidth=40, adaptive=False, alpha=0.05, n_boot=50, bootstrap="multiplier", density_floor=0.05, rng=7
    )
    assert dataset.selection == Selection(("lon", "lat"), "earth", (Range("mag", 2.5),), "mag")
    assert (dataset.table.name, dataset.table.units) == ("ring.csv", {"mag": "mag"})
    assert (len(dataset.table.frame), len(dataset.rows.points), dataset.rows.n_skipped) == (120, 99, 1)
    assert dataset.window.equals(shapely.box(8, 38, 12, 42))
    assert dataset.lines[0].tolist() == [[9, 40], [11, 40]]
    assert 0 < dataset.analysis.result(settings).support_fraction <= 1


@pytest.mark.parametrize(
    ("contents", "expected_message"),
    [
        (modify_manifest(version=4, table=None), "unsupported format version 4"),
        (modify_manifest(settings={"beta": 1}), "does not support 'beta' in Settings. Upgrade"),
        (modify_manifest(version=3, tolerance=None, figure={"view": [1, 0, 0, 1]}), "view must"),
        (modify_manifest(settings={"alpha": 3}), "alpha must"),
        (modify_manifest(lines=[[1, 2, 3]]), "corrupt"),
        (modify_manifest(format="other"), "not a saved analysis"),
        (VERSION_1_PATH.read_bytes()[:900], "truncated"),
        (b"x,y\n1,2\n", "not a saved analysis"),
    ],
    ids=[
        "newer-version",
        "newer-setting",
        "invalid-view",
        "invalid-setting",
        "invalid-lines",
        "wrong-format",
        "truncated",
        "csv",
    ],
)
def test_invalid_file_raises_read_error(contents, expected_message):
    with pytest.raises(ReadError, match=f"input.ridgeci.*{expected_message}"):
        open_analysis(contents, "input.ridgeci")


@pytest.mark.parametrize("limit_name", ["MAX_ROWS", "MAX_BYTES", "MAX_MARKUP_BYTES"])
def test_input_limits_are_enforced(limit_name, monkeypatch):
    monkeypatch.setattr(limits, limit_name, 100)
    with pytest.raises(TooLarge):
        open_analysis(VERSION_1_PATH)


def test_is_saved_detects_extension_or_contents():
    assert is_saved(VERSION_1_PATH.read_bytes(), "renamed.zip")
    assert is_saved(b"", "A.RIDGECI")
    assert not is_saved(b"x,y\n1,2\n", "a.csv")
