"""Commit 1a2f26a saved the files in version1/, from tables that the current reader interprets differently."""

from pathlib import Path

import numpy as np
import pytest

from ridgeci_core.writing import WRITERS, open_analysis

FIXTURE_DIRECTORY = Path(__file__).with_name("version1")
# The output of that commit: the row count, the first and last row indices, and the sum of each coordinate.
EXPECTED_ROWS = {
    "bare-date": (24, 12, 35, [-2823.42, 857.826]),
    "bare-year": (37, 0, 36, [-4354.132, 1323.856]),
    "zone": (32, 28, 59, [-3760.085, 1139.375]),
    "zonename": (36, 24, 59, [-4230.6, 1282.297]),
    "compact": (60, 0, 59, [-7055.958, 2142.057]),
    "epoch": (36, 0, 35, [-4236.57, 1288.198]),
    "codes": (50, 0, 49, [-5881.634, 1786.713, -40.32]),
    "zeros": (60, 0, 59, [-6820.427, 2070.365]),
    "feet": (60, 0, 59, [-7055.958, 2142.057, 2100.0]),
    "metres": (60, 0, 59, [-7055.958, 2142.057, 210.0]),
    "height": (60, 0, 59, [-7055.958, 2142.057, 210.0]),
    "mpc": (60, 0, 59, [10944.042, 2142.057, 21.0]),
    "flat": (60, 0, 59, [-7055.958, 2142.057]),
    "xy": (60, 0, 59, [-7055.958, 2142.057]),
    "west": (60, 0, 59, [7055.958, 2142.057]),
    "arcsec": (60, 0, 59, [10944.042, 2142.057]),
    "km-earth": (60, 0, 59, [-7055.958, 2142.057]),
}


@pytest.mark.parametrize("name", EXPECTED_ROWS)
def test_version_1_migration_preserves_rows_and_points(name):
    row_count, first_index, last_index, coordinate_sums = EXPECTED_ROWS[name]
    dataset, _ = open_analysis(FIXTURE_DIRECTORY / f"{name}.ridgeci")
    row_indices = dataset.rows.rows
    assert (len(row_indices), row_indices[0], row_indices[-1]) == (row_count, first_index, last_index)
    np.testing.assert_allclose(dataset.rows.points.sum(axis=0), coordinate_sums, atol=1e-6)


@pytest.mark.parametrize(("name", "expects_note"), [("feet", True), ("zeros", True), ("metres", False)])
def test_migration_adds_note_if_current_reader_differs(name, expects_note):
    dataset, _ = open_analysis(FIXTURE_DIRECTORY / f"{name}.ridgeci")
    assert any("read otherwise today" in note for note in dataset.rows.notes) == expects_note


@pytest.mark.parametrize("name", ["bare-date", "west", "zeros"])
def test_migrated_analysis_round_trips(name):
    dataset, settings = open_analysis(FIXTURE_DIRECTORY / f"{name}.ridgeci")
    restored_dataset, _ = open_analysis(
        WRITERS["analysis.ridgeci"](dataset, dataset.analysis.result(settings))
    )
    assert restored_dataset.selection == dataset.selection
    assert np.array_equal(restored_dataset.rows.points, dataset.rows.points)
