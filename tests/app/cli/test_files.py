"""The arguments that control how input files are read, and the contents of the `--out` directory."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core import Settings, maps
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import reference_systems
from ridgeci_core.writing import build_plot_data

FAST_FLAGS = ("--bandwidth", 30, "--n-boot", 20)
UTM_CRS = "EPSG:32611"


def write_transformed_copy(csv_path, transform, filename="transformed.csv"):
    """Write `transform` of the complete rows of `csv_path` to the same directory, and return its path."""
    output_path = csv_path.with_name(filename)
    transform(pd.read_csv(csv_path).dropna()).to_csv(output_path, index=False)
    return output_path


def project_to_utm(quakes_path):
    """Return the ring of earthquakes in `UTM_CRS`, with its center moved to 118 W, 34 N."""
    points = pd.read_csv(quakes_path).dropna()[["lon", "lat"]].to_numpy() + np.array([2, 34])
    return pd.DataFrame(
        reference_systems.transform_points(points, reference_systems.WGS84, UTM_CRS), columns=["x", "y"]
    )


@pytest.mark.parametrize(
    ("expression", "expected_count"),
    [
        ("type=Earthquake", 400),
        ("type!=quarry blast", 500),
        ("type=earthquake,explosion", 500),
        ("time=..2020-01-31", 123),
        ("time=2020-02", 116),
    ],
)
def test_filter_selects_text_values_and_date_periods(run_cli_json, quakes_path, expression, expected_count):
    event_types = ["earthquake"] * 4 + ["quarry blast", "explosion"]
    path = write_transformed_copy(quakes_path, lambda frame: frame.assign(type=event_types * 100))
    report = run_cli_json("fit", path, *FAST_FLAGS, "--filter", expression)
    assert report["n_points"] == expected_count
    assert report["n_filtered"] == 600 - expected_count
    assert report["n_rows"] == 600


def test_skipped_rows_are_reported(run_cli, run_cli_json, quakes_path):
    command = ("fit", quakes_path, *FAST_FLAGS)
    expected = {"reason": "'lat' has no number", "count": 1, "first": "row 1"}
    assert run_cli_json(*command)["set_aside"] == [expected]
    assert "1 row is set aside (row 1): 'lat' has no number" in run_cli(*command).stdout


def test_ambiguity_error_names_resolving_argument(run_cli, run_cli_json, quakes_path):
    path = write_transformed_copy(
        quakes_path, lambda frame: pd.DataFrame({"X": frame.lon, "Y": frame.lat, "depth": 1000 * frame.mag})
    )
    exit_status, _, stderr = run_cli("fit", path)
    assert exit_status == 2
    assert "--geometry earth" in stderr
    flags = ["--geometry", "earth", "--columns", "1,2,3"]
    exit_status, _, stderr = run_cli("fit", path, *flags)
    assert exit_status == 2
    assert "--unit depth=m" in stderr
    assert run_cli_json("fit", path, *FAST_FLAGS, *flags, "--unit", "depth=m")["bounds"][2] == [1, 5]


def test_counts_column_sets_observation_count(run_cli_json, quakes_path):
    path = write_transformed_copy(quakes_path, lambda frame: frame.assign(n=np.arange(600) % 4 + 1))
    report = run_cli_json("fit", path, *FAST_FLAGS, "--counts", "n")
    assert (report["n_points"], report["n_observations"]) == (600, 1500)
    assert "--counts" in run_cli_json("fit", path, *FAST_FLAGS, "--weights", "n")["notes"][-1]


def test_multiple_files_are_grouped_by_file(run_cli_json, quakes_path):
    paths = [
        write_transformed_copy(quakes_path, lambda frame, i=i: frame[i::12], f"trip{i}.csv")
        for i in range(12)
    ]
    report = run_cli_json("fit", *paths, *FAST_FLAGS)
    assert (report["n_points"], report["groups"]) == (600, "file")
    assert run_cli_json("fit", *paths, *FAST_FLAGS, "--no-groups")["groups"] is None


def test_projected_data_are_transformed_to_and_from_wgs84(run_cli_json, quakes_path, tmp_path):
    project_to_utm(quakes_path).to_csv(quakes_path, index=False)
    (tmp_path / "fault.json").write_text(shapely.to_geojson(shapely.Point(-118, 34).buffer(1).exterior))
    flags = ["--crs", UTM_CRS, "--bandwidth", 25_000, "--n-boot", 20, "--lines", tmp_path / "fault.json"]
    output_flags = ["--out", tmp_path, "--only", "ridge.geojson,analysis.ridgeci"]
    assert run_cli_json("fit", quakes_path, *flags, *output_flags)["lines"]["near_ridge"] > 0.9
    ridge_points = shapely.get_coordinates(shapely.from_geojson((tmp_path / "ridge.geojson").read_text()))
    assert abs(np.median(np.hypot(*(ridge_points - [-118, 34]).T)) - 1) < 0.1
    assert run_cli_json("fit", tmp_path / "analysis.ridgeci", "--columns", "x,y")["crs"] == UTM_CRS


def test_figure_of_projected_data_has_coastlines(quakes_path):
    dataset = Dataset.read(project_to_utm(quakes_path).to_csv(index=False).encode(), crs=UTM_CRS)
    plot_data = build_plot_data(dataset, dataset.analysis.result(Settings(bandwidth=25_000, n_boot=20)))
    view = plot_data.projection.get_default_extent(dataset.rows.points)
    coastline = reference_systems.transform_points(
        maps.load_coastlines(plot_data.projection, view).coast, UTM_CRS, reference_systems.WGS84
    )
    assert np.nanmin(np.hypot(*(coastline - [-118.41, 33.75]).T)) < 0.05  # Palos Verdes


def test_stale_outputs_are_reported(run_cli, run_cli_json, quakes_path, tmp_path):
    output_directory = tmp_path / "out"
    command = ("fit", quakes_path, *FAST_FLAGS, "--out", output_directory, "--only")
    assert run_cli_json(*command, "ridge.csv,rows.csv")["stale_files"] == []
    (output_directory / "unrelated.txt").touch()
    assert run_cli_json(*command, "ridge.csv")["stale_files"] == [str(output_directory / "rows.csv")]
    assert "did not replace: rows.csv" in run_cli(*command, "ridge.csv").stdout


def test_write_error_names_destination_path(run_cli, quakes_path, tmp_path, monkeypatch):
    def raise_disk_full(path, contents):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    output_directory = tmp_path / "out"
    output_flags = ("--out", output_directory, "--only", "ridge.csv")
    exit_status, _, stderr = run_cli("fit", quakes_path, *FAST_FLAGS, *output_flags)
    assert exit_status == 2
    assert f"{output_directory / 'ridge.csv'}: {os.strerror(errno.ENOSPC)}" in stderr
    assert not list(output_directory.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows terminates a process without a signal")
def test_sigterm_leaves_no_partial_file(quakes_path, tmp_path):
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    (output_directory / "ridge.csv").write_text("earlier")
    arguments = ["fit", quakes_path, *FAST_FLAGS, "--out", output_directory, "--only", "ridge.csv,rows.csv"]
    script = f"""
import signal, sys
from ridgeci_app.cli import main
from ridgeci_app.outputs import OUTPUTS
from ridgeci_core.writing import Writer
OUTPUTS["rows.csv"] = Writer("", lambda *_: signal.raise_signal(signal.SIGTERM))
sys.exit(main({json.dumps(list(map(str, arguments)))}))
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 128 + signal.SIGTERM
    assert {path.name: path.read_text() for path in output_directory.iterdir()} == {"ridge.csv": "earlier"}


def test_corrections_are_reported_and_can_be_disabled(run_cli, run_cli_json, tmp_path):
    path = tmp_path / "trips.csv"
    x, y = np.random.default_rng(0).random((2, 1000))
    pd.DataFrame({"x": 1000 * x, "y": 1000 * y, "trip": np.arange(1000) // 5}).to_csv(path, index=False)
    arguments = ("fit", path, "--bandwidth", 100, "--n-boot", 10)
    report = run_cli_json(*arguments)
    assert (report["groups"], list(report["applied_corrections"])) == ("trip", ["tracks", "edges"])
    assert report["notes"][:2] == list(report["applied_corrections"].values())
    assert "--no-correct tracks,edges" in report["notes"][2]
    report = run_cli_json(*arguments, "--no-correct", "tracks,edges")
    assert (report["groups"], report["applied_corrections"]) == (None, {})
    assert list(run_cli_json(*arguments, "--statistic", "raw")["applied_corrections"]) == ["tracks"]
    assert "--no-correct must be 'all', or names among" in run_cli(*arguments, "--no-correct", "edge").stderr
