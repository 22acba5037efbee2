import json
import logging
import runpy
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_app.cli.terminal import ProgressLine
from ridgeci_core import Result, Settings, confidence_region

FAST_FLAGS = ("--bandwidth", 30, "--n-boot", 50)


def read_complete_rows(path):
    return pd.read_csv(path, engine="pyarrow", dtype={"time": str}).dropna()


def test_json_report_matches_python_api(run_cli_json, quakes_path):
    report = run_cli_json("fit", quakes_path, "--n-boot", 50)
    points = read_complete_rows(quakes_path)[["lon", "lat"]]
    result = confidence_region(points, geometry="earth", n_boot=50)
    assert (report["n_points"], report["n_skipped"]) == (600, 1)
    assert (report["columns"], report["geometry"]) == (["lon", "lat"], "earth")
    assert report["bounds"] == points.agg(["min", "max"]).T.to_numpy().tolist()
    assert report["bandwidth"] == result.bandwidth
    assert report["threshold"] == result.threshold
    assert report["support_fraction"] == result.support_fraction


def test_bundled_catalogue_loads_as_example(run_cli_json):
    report = run_cli_json("fit", "--example", "ridgecrest", "--bandwidth", 3, "--n-boot", 20)
    assert (report["n_points"], report["geometry"]) == (829, "earth")


def test_every_setting_has_an_argument(run_cli_json):
    values = {
        "bandwidth": 0.4,
        "alpha": 0.2,
        "rho_n": 0.01,
        "n_boot": 20,
        "bootstrap": "multiplier",
        "statistic": "raw",
        "density_floor": 0.2,
        "target": "unsmoothed",
        "null_model": "poisson",
        "ridge_dim": 2,
        "rng": 5,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
    report = run_cli_json("fit", "--example", "helix", "--n", 300, "--no-log-density", "--adaptive", *flags)
    assert report["settings"] == values | {"log_density": False, "adaptive": True}
    assert all(report["settings"][name] != default for name, default in asdict(Settings()).items())


def test_filters_weights_groups_and_box_match_python_api(run_cli_json, quakes_path):
    flags = "--filter MAG=2.. --filter time=..2020-05-01T12:00 --weights 4 --groups time --block-days 2"
    report = run_cli_json("fit", quakes_path, *FAST_FLAGS, *flags.split(), "--box", -122, -119.5, -2, 2)
    rows = read_complete_rows(quakes_path).query(
        "mag >= 2 and time <= '2020-05-01 12:00:00' and lon <= -119.5"
    )
    times = pd.to_datetime(rows.time)
    result = confidence_region(
        rows[["lon", "lat"]],
        geometry="earth",
        weights=rows.mag,
        groups=(times - times.min()).dt.days // 2,
        window=shapely.box(-122, -2, -119.5, 2),
        bandwidth=30,
        n_boot=50,
    )
    assert (report["n_points"], report["n_filtered"]) == (len(rows), 600 - len(rows))
    assert report["threshold"] == result.threshold


def test_polygon_window_and_lines_are_read_from_file(run_cli_json, quakes_path, tmp_path):
    polygon_path = tmp_path / "polygon.json"
    polygon_path.write_text(shapely.to_geojson(shapely.box(-122, -2, -120, 2)))
    report = run_cli_json("fit", quakes_path, *FAST_FLAGS, "--window", polygon_path, "--lines", polygon_path)
    outside_count = (read_complete_rows(quakes_path).lon > -120).sum()
    assert report["n_outside_window"] == outside_count == 600 - report["n_points"]
    assert report["lines"]["length"] == pytest.approx(12 * 111.2, rel=0.01)


def test_random_point_window_is_read_from_file(run_cli_json, quakes_path, tmp_path):
    random_points = np.random.default_rng(0).uniform([-122, -2], [-118, 2], (3000, 2))
    np.save(tmp_path / "randoms.npy", random_points)
    points = read_complete_rows(quakes_path)[["lon", "lat"]]
    result = confidence_region(points, geometry="earth", window=random_points, bandwidth=30, n_boot=50)
    report = run_cli_json("fit", quakes_path, *FAST_FLAGS, "--window", tmp_path / "randoms.npy")
    assert report["threshold"] == result.threshold


def test_text_summary_contains_main_results(run_cli, quakes_path):
    exit_status, stdout, stderr = run_cli("fit", quakes_path, *FAST_FLAGS, "--topology", "--diagnostics")
    assert (exit_status, stderr) == (0, "")
    for expected in ("With 90% confidence", "600 points, 1 row skipped", "30 km", "1 component", "Flatness"):
        assert expected in stdout


def test_json_report_does_not_compute_topology_by_default(run_cli_json, quakes_path, monkeypatch):
    assert "share_significant" in run_cli_json("fit", quakes_path, *FAST_FLAGS, "--significance")["ridge"]
    monkeypatch.setattr(Result, "topology", None)
    assert "topology" not in run_cli_json("fit", quakes_path, *FAST_FLAGS)


def test_tty_shows_progress_without_changing_output(run_cli, quakes_path, monkeypatch):
    command = ("fit", quakes_path, "--bandwidth", 30, "--n-boot", 600, "--json")
    without_tty = run_cli(*command)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    exit_status, stdout, stderr = run_cli(*command)
    assert (exit_status, stdout) == (without_tty.exit_status, without_tty.stdout)
    assert "250/600" in stderr
    assert stderr.endswith(" \r")
    assert "\n" not in stderr


def test_all_outputs_are_written_without_importing_panel(run_cli_json, quakes_path, tmp_path, monkeypatch):
    code = (
        "import sys; from ridgeci_app.cli import main; assert main() == 0; "
        "assert not {'panel', 'holoviews'} & set(sys.modules)"
    )
    arguments = ["fit", quakes_path.name, *map(str, FAST_FLAGS), "--json", "--out", "a/b"]
    command = [sys.executable, "-c", code, *arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    report = json.loads(process.stdout)
    output_directory = tmp_path / "a/b"
    assert process.stderr == ""
    assert len(report["files"]) == len(list(output_directory.iterdir())) == 23

    monkeypatch.chdir(output_directory)
    assert runpy.run_path("reproduce.py")["result"].threshold == report["threshold"]
    assert run_cli_json("fit", "analysis.ridgeci")["threshold"] == report["threshold"]

    rerun = run_cli_json(
        "fit", "analysis.ridgeci", "--alpha", 0.5, "--out", "rerun", "--only", "reproduce.py"
    )
    assert rerun["bandwidth"] == 30
    assert rerun["threshold"] < report["threshold"]
    assert runpy.run_path("rerun/reproduce.py")["result"].threshold == rerun["threshold"]


def test_json_report_imports_no_slow_optional_library(quakes_path):
    code = "import sys; from ridgeci_app.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", code, "fit", quakes_path, *map(str, FAST_FLAGS), "--json"]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "numpy" in modules
    assert not modules & {"matplotlib", "bokeh", "networkx", "astropy", "pyproj"}


def test_input_file_is_never_overwritten(run_cli, quakes_path, tmp_path):
    path = quakes_path.rename(tmp_path / "rows.csv")
    original_contents = path.read_bytes()
    (tmp_path / "link").symlink_to(tmp_path)
    exit_status, _, stderr = run_cli("fit", path, *FAST_FLAGS, "--out", tmp_path / "link")
    assert exit_status == 2
    assert "would overwrite the input" in stderr
    assert path.read_bytes() == original_contents
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--bandwidth 0", "bandwidth must be a positive number"),
        ("--bandwidth wide", "--bandwidth: expected a number or 'auto'"),
        ("--alpha nan", "alpha must"),
        ("--columns lon,height", "no column 'height'"),
        ("--columns lon", "columns must be 2"),
        ("--filter mag>3", "--filter must have the form"),
        ("--filter mag=big..", "numeric bounds"),
        ("--filter time=soon..", "finite numbers, or dates"),
        ("--filter mag=9..", "no rows are left"),
        ("--weights lat", "negative"),
        ("--block-days 3", "time column as groups"),
        ("--box -122 -118 2 -2", "--box must"),
        ("--ridge-dim 2", "ridge_dim must"),
        ("--window absent.json", "absent.json"),
        ("--lines quakes.csv", "GeoJSON"),
        ("--out quakes.csv", "--out must be a directory"),
        ("--out quakes.csv/below", "Not a directory"),
        ("--out out --only band.ply", "be one of"),
        ("--n 50", "a simulated --example"),
    ],
)
def test_invalid_arguments_are_rejected(run_cli, quakes_path, monkeypatch, flags, expected_message):
    monkeypatch.chdir(quakes_path.parent)
    exit_status, stdout, stderr = run_cli("fit", quakes_path, *FAST_FLAGS, *flags.split())
    assert (exit_status, stdout) == (2, "")
    assert expected_message in stderr
    assert [path.name for path in quakes_path.parent.iterdir()] == ["quakes.csv"]


def test_ambiguous_columns_are_listed(run_cli, run_cli_json, tmp_path):
    path = tmp_path / "table.csv"
    columns = ["mass", "age, Gyr", "size", "spin"]
    pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=columns).to_csv(path, index=False)
    exit_status, _, stderr = run_cli("fit", path)
    assert exit_status == 2
    assert "--columns" in stderr
    assert all(column in stderr for column in columns)
    report = run_cli_json("fit", path, "--columns", '4,"age, Gyr"', "--bandwidth", 0.5, "--n-boot", 20)
    assert report["columns"] == ["spin", "age, Gyr"]


def test_control_characters_in_filename_are_escaped(run_cli):
    exit_status, _, stderr = run_cli("fit", "absent\x1b[2J.csv")
    assert exit_status == 2
    assert r"absent\x1b[2J.csv" in stderr


def test_progress_line_shows_log_messages_only_while_active(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with ProgressLine():
        logging.getLogger("ridgeci").info("Compiling")
    logging.getLogger("ridgeci").info("Later")
    assert capsys.readouterr().err.split() == ["Compiling..."]
