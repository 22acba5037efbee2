"""Files that ridgeci 0.1.0 (commit cc24ac8) exported from synthetic data must keep working.

Users have files like those in version2/ and exported_script/, so never regenerate or edit these fixtures.
"""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Match, Range, Selection, SetAside
from ridgeci_core.writing import open_analysis

VERSION_2_DIRECTORY = Path(__file__).with_name("version2")
SCRIPT_DIRECTORY = Path(__file__).with_name("exported_script")


def assert_selected_points(dataset: Dataset, expected_count, expected_sums):
    """Assert the number of selected rows and the sum of each coordinate."""
    assert len(dataset.rows.points) == expected_count
    np.testing.assert_allclose(dataset.rows.points.sum(axis=0), expected_sums, rtol=0, atol=1e-5)


def test_version_2_restores_filters_weights_and_blocks():
    dataset, _ = open_analysis(VERSION_2_DIRECTORY / "earth.ridgeci")
    assert dataset.selection == Selection(
        columns=("lon", "lat"),
        geometry="earth",
        filters=(
            Range("mag", low=1.5),
            Range("time", low="2020-01-02", high="2020-02"),
            Match("type", values=("quarry blast",), exclude=True),
        ),
        weights="mag",
        groups="time",
        block_days=2,
        block_size=50,
    )
    assert_selected_points(dataset, 90, [904.464, 3592.302])


def test_version_2_restores_table_and_metadata():
    dataset, _ = open_analysis(VERSION_2_DIRECTORY / "earth.ridgeci")
    table = dataset.table
    assert list(table.frame) == ["lon", "lat", "mag", "time", "type"]
    assert len(table.frame) == 120
    assert table.frame.iloc[0].tolist() == [9.432, 39.358, 3.3, pd.Timestamp("2020-01-01"), "earthquake"]
    assert (table.name, table.part, table.parts) == ("quakes.xlsx", "events", ("events", "stations"))
    assert table.units == {"mag": "mag"}
    assert table.roles == {"lon": "lon", "lat": "lat"}
    assert table.notes == ("A footer was left out.",)
    assert table.set_aside == (SetAside(reason="the line has too few fields", count=2, first="line 7"),)
    assert dataset.origin is None


def test_version_2_restores_polygon_window_lines_and_tolerance():
    dataset, _ = open_analysis(VERSION_2_DIRECTORY / "earth.ridgeci")
    hole = shapely.Polygon([(9.9, 39.9), (10.1, 39.9), (10, 40.1)])
    assert dataset.window.equals(shapely.box(8, 38, 12, 42) - hole)
    assert [line.tolist() for line in dataset.lines] == [
        [[9, 40], [11, 40]],
        [[10, 39], [10, 40], [10.5, 41]],
    ]
    assert dataset.tolerance == 25


def test_version_2_restores_non_default_settings():
    _, settings = open_analysis(VERSION_2_DIRECTORY / "earth.ridgeci")
    assert settings == Settings(
        bandwidth=40,
        adaptive=False,
        alpha=0.2,
        rho_n=0.01,
        n_boot=50,
        bootstrap="multiplier",
        statistic="raw",
        log_density=False,
        density_floor=0.05,
        target="unsmoothed",
        rng=2**62 + 1,
    )


def test_version_2_restores_crs_counts_and_random_point_window():
    dataset, settings = open_analysis(VERSION_2_DIRECTORY / "projected.ridgeci")
    table = dataset.table
    assert (table.name, table.coordinates, table.crs) == ("survey.gpkg", ("x", "y"), "EPSG:32615")
    assert (table.groups, table.counts) == ("track", "n")
    assert dataset.selection == Selection(
        ("x", "y"), groups="track", counts="n", crs="EPSG:32616", screen=False
    )
    assert dataset.crs == "EPSG:32616"
    assert dataset.rows.counts.sum() == 240
    assert dataset.window.shape == (300, 2)
    assert dataset.window[0].tolist() == [451_070, 4_599_307]
    assert settings == Settings(bandwidth=400, adaptive=True, n_boot=50)
    assert_selected_points(dataset, 120, [53_985_287, 551_997_138])


def test_version_2_restores_units_sky_frame_and_redshift():
    dataset, settings = open_analysis(VERSION_2_DIRECTORY / "sky.ridgeci")
    assert dataset.selection == Selection(
        ("l", "b"), "sky", units={"l": "rad", "b": "rad"}, crs="galactic", redshift=0.05
    )
    assert (dataset.window, dataset.lines, dataset.tolerance) == (None, (), None)
    assert settings == Settings(bandwidth=None, n_boot=50)
    assert_selected_points(dataset, 120, [18009.302809, 2402.751799])


def test_version_2_restores_period_and_ridge_dim():
    dataset, settings = open_analysis(VERSION_2_DIRECTORY / "periodic.ridgeci")
    assert dataset.selection == Selection(("x", "y", "z"), period=(4, 5, 6))
    assert settings == Settings(bandwidth=0.6, ridge_dim=2, n_boot=50)
    assert_selected_points(dataset, 120, [215.085, 269.223, 359.909])


def test_version_2_restores_example_origin():
    dataset, settings = open_analysis(VERSION_2_DIRECTORY / "example.ridgeci")
    assert (dataset.origin.example.name, dataset.origin.n, dataset.origin.seed) == ("flat-ring", 100, 3)
    assert settings == Settings(bandwidth=0.3, n_boot=50)
    assert_selected_points(dataset, 100, [-0.784269, -3.889575])


def test_exported_script_runs(tmp_path, monkeypatch):
    shutil.copytree(SCRIPT_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    script_globals = runpy.run_path("reproduce.py.txt")
    assert len(script_globals["dataset"].rows.points) == 361
    assert len(script_globals["chance"].chance_sizes) == 1
    output_names = {path.name for path in (tmp_path / "reproduced").iterdir()}
    assert output_names == {"ridge.csv", "filaments.csv", "figure.png"}
