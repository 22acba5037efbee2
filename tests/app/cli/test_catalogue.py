"""The arguments of `fit` that affect the catalogue, and the exported script that reproduces them."""

import json
import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core import confidence_region
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import read_lines
from ridgeci_core.writing import format_interval

FAST_FLAGS = ("--n-boot", 50)


@pytest.fixture
def fit_and_reproduce(run_cli_json, tmp_path, monkeypatch):
    """A function that runs `fit` and its exported script, and asserts that their results are equal.

    It returns the JSON report and the filament table.
    """
    monkeypatch.chdir(tmp_path)

    def run_fit_and_script(*arguments):
        output_flags = ("--out", "out", "--only", "reproduce.py,filaments.csv")
        report = run_cli_json("fit", *arguments, *FAST_FLAGS, *output_flags)
        assert runpy.run_path("out/reproduce.py")["result"].threshold == report["threshold"]
        expected_csv = (tmp_path / "out/filaments.csv").read_text()
        assert (tmp_path / "reproduced/filaments.csv").read_text() == expected_csv
        return report, pd.read_csv("out/filaments.csv")

    return run_fit_and_script


def write_points_csv(directory, points, column_names):
    path = directory / "points.csv"
    pd.DataFrame(points, columns=column_names).to_csv(path, index=False)
    return path


@pytest.fixture
def clumps_path(tmp_path):
    """The path of a CSV file of 150 tight clumps at random locations."""
    rng = np.random.default_rng(0)
    return write_points_csv(tmp_path, rng.normal(rng.random((150, 2)).repeat(12, axis=0), 0.004), ["x", "y"])


def test_filament_continues_across_periodic_boundary(fit_and_reproduce, tmp_path):
    path = write_points_csv(tmp_path, (EXAMPLES["flat-ring"].draw(1000).points + 4) % 4, ["x", "y"])
    report, table = fit_and_reproduce(path, "--period", 4, "--bandwidth", 0.2)
    assert report["period"] == [4]
    assert table.length.tolist() == pytest.approx([2 * np.pi], rel=0.1)


def test_redshift_adds_lengths_in_mpc(fit_and_reproduce, tmp_path):
    path = write_points_csv(tmp_path, EXAMPLES["flat-ring"].draw(1000).points + 10, ["ra", "dec"])
    report, table = fit_and_reproduce(path, "--redshift", 0.05, "--bandwidth", 0.2, "--topology")
    [filament] = report["topology"]["filaments"]
    assert filament["length_Mpc"] == pytest.approx(np.radians(filament["length"]) * 218.8, rel=0.01)
    assert table.length_Mpc[0] == pytest.approx(filament["length_Mpc"])


def test_space_time_blocks_are_inferred_and_can_be_overridden(fit_and_reproduce, run_cli_json):
    inferred, _ = fit_and_reproduce("--example", "ridgecrest", "--space-time-blocks")
    assert (inferred["groups"], inferred["block_days"], inferred["block_size"]) == ("time_string", 0.1, 4)
    command = ("fit", "--example", "ridgecrest", *FAST_FLAGS)
    explicit = run_cli_json(*command, "--groups", "time_string", "--block-days", 0.1, "--block-size", 4)
    assert explicit["threshold"] == inferred["threshold"]
    overridden = run_cli_json(*command, "--space-time-blocks", "--block-size", 9)
    assert (overridden["block_days"], overridden["block_size"]) == (0.1, 9)


def test_tolerance_determines_precision(fit_and_reproduce, quakes_path, tmp_path, capsys):
    (tmp_path / "ring.json").write_text(shapely.to_geojson(shapely.Point(-120, 0).buffer(1.5)))
    for tolerance, expected_precision in ((10, 0), (100, 1)):
        flags = ("--bandwidth", 30, "--lines", "ring.json", "--tolerance", tolerance)
        report, _ = fit_and_reproduce(quakes_path, *flags)
        assert (report["lines"]["tolerance"], report["lines"]["precision"]) == (tolerance, expected_precision)
        assert f"within {tolerance} km of a filament" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("scale", "center", "flags"),
    [
        (1, (0, 0), "--columns x,y --geometry euclidean"),
        (1, (180, 40), "--columns x,y --geometry earth"),
        (1, (200, 10), "--columns x,y --geometry sky"),
        (1000, (450_000, 4_600_000), "--crs EPSG:32616"),
    ],
)
def test_exported_footprint_round_trips_as_window(run_cli_json, tmp_path, scale, center, flags):
    points = np.r_[EXAMPLES["flat-ring"].draw(500).points, np.random.default_rng(0).uniform(-2, 2, (2000, 2))]
    points = points[points.min(axis=1) < 1] * scale + center
    command = ("fit", write_points_csv(tmp_path, points, ["x", "y"]), *flags.split(), *FAST_FLAGS)
    output_flags = ("--out", tmp_path / "out", "--only")
    with_footprint = run_cli_json(*command, "--footprint", *output_flags, "footprint.geojson")
    footprint_path = tmp_path / "out/footprint.geojson"
    assert len(json.loads(footprint_path.read_text())["features"]) == 1
    with_window = run_cli_json(*command, "--window", footprint_path, *output_flags, "ridge.csv")
    expected_threshold = pytest.approx(with_footprint["threshold"], rel=1e-6)
    assert with_window["threshold"] == expected_threshold
    assert run_cli_json(*command)["threshold"] != expected_threshold
    assert with_window["n_points"] == with_footprint["n_points"]
    assert with_window["stale_files"] == []


def test_script_reproduces_footprint_chance_test_and_stability(fit_and_reproduce, monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 1)  # so that no worker process starts
    flags = "--example flat-ring --n 400 --footprint --alpha 0.5 --chance 1 --stability 2"
    report, table = fit_and_reproduce(*flags.split())
    p_values = [filament["chance_p_value"] for filament in report["topology"]["filaments"]]
    assert p_values
    assert table.chance_p_value.tolist() == p_values
    assert table.recurrence.tolist() == pytest.approx(report["stability"]["filament_recurrence"])
    assert (report["chance"]["shuffles"], report["chance"]["n_passed"]) == (1, p_values.count(0.5))


def test_chance_test_and_stability_are_independent_of_worker_count(run_cli_json, clumps_path):
    flags = "--bandwidth 0.03 --alpha 0.5 --null-model poisson --chance 2 --stability 2"
    command = ("fit", clumps_path, *flags.split(), *FAST_FLAGS)
    serial, parallel = (run_cli_json(*command, "--workers", count) for count in (1, 2))
    assert serial["chance"]["chance_size"] > 0
    assert any(0 < recurrence < 1 for recurrence in serial["stability"]["filament_recurrence"])
    for key in ("chance", "stability"):
        assert parallel[key] == serial[key]


def test_chance_test_and_stability_of_walls_appear_in_every_output(run_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    flags = "--example sheet --n 1500 --bandwidth 0.25 --alpha 0.34 --chance 2 --stability 2 --workers 1"
    output_flags = ("--out", tmp_path, "--only", "walls.csv,summary.json")
    _, stdout, stderr = run_cli("fit", *flags.split(), *FAST_FLAGS, *output_flags)
    wall = pd.read_csv(tmp_path / "walls.csv").iloc[0]
    assert "Shuffling" in stderr
    assert "2/2" in stderr
    assert "clumps placed at random" in stdout
    assert re.search(r"wall +area +strike +dip .* chance p +recurrence\n", stdout)
    assert format_interval(wall.dip_deg, wall.dip_low_deg, wall.dip_high_deg) in stdout
    wall_summary = json.loads((tmp_path / "summary.json").read_text())["topology"]["walls"][0]
    assert wall_summary["chance_p_value"] == pytest.approx(wall.chance_p_value)
    assert wall_summary["recurrence"] == pytest.approx(wall.recurrence)
    assert "Over 2 resamples" in stdout


def test_candidates_are_reported_and_exported_apart_from_filaments(run_cli, clumps_path, tmp_path):
    output_flags = ("--out", tmp_path, "--only", "summary.json,candidates.geojson,filaments.gpkg,figure.svg")
    stdout = run_cli("fit", clumps_path, "--bandwidth", 0.03, *FAST_FLAGS, "--topology", *output_flags).stdout
    candidates = json.loads((tmp_path / "summary.json").read_text())["topology"]["candidates"]
    assert min(candidate["q_value"] for candidate in candidates) > 0.1
    assert f"Candidates  {len(candidates)}, of total length" in stdout
    total_length = sum(candidate["length"] for candidate in candidates)
    for lines in (
        read_lines(tmp_path / "candidates.geojson"),
        read_lines(tmp_path / "filaments.gpkg", table="candidates"),
    ):
        assert shapely.MultiLineString(list(lines)).length == pytest.approx(total_length, rel=0.15)
    assert "Candidates (may be chance clumps)" in (tmp_path / "figure.svg").read_text()


def test_feature_table_shows_direction_with_interval(run_cli, tmp_path):
    points = np.random.default_rng(0).normal(size=(1000, 2)) @ [[1, 1], [-0.1, 0.1]]
    path = write_points_csv(tmp_path, points, ["x", "y"])
    [filament] = confidence_region(points, bandwidth=0.3, n_boot=50).topology.filaments
    stdout = run_cli("fit", path, "--bandwidth", 0.3, *FAST_FLAGS, "--topology").stdout
    assert format_interval(filament.direction, *filament.direction_interval) in stdout
    assert format_interval(filament.scatter, *filament.scatter_interval) in stdout
    assert f"median width {filament.band_width:.3g} along the centerlines" in stdout


def test_comparison_errors_and_gap_reach_every_output(run_cli, run_cli_json, tmp_path, monkeypatch):
    """A line with a gap from 4.75 to 5.25, an intrinsic scatter of 0.1, and a shift of 0.1 in 2021."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 2000)
    is_late = np.arange(2000) % 2
    y = 0.1 * is_late + rng.normal(0, np.hypot(0.1, 0.15), 2000)
    columns = {"x_km": x, "y_km": y, "error_m": 150, "time": np.where(is_late, "2021-05-01", "2020-05-01")}
    pd.DataFrame(columns)[np.abs(x - 5) > 0.25].to_csv("line.csv", index=False)
    flags = "--bandwidth 0.35 --location-error ERROR_M --compare time=2021-01-01 --topology --out out --only"
    filenames = "comparison.csv,shifts.csv,gaps.csv,rows.csv,filaments.gpkg,reproduce.py,analysis.ridgeci"
    stdout = run_cli("fit", "line.csv", *FAST_FLAGS, *flags.split(), filenames).stdout
    assert re.search(r"Second +time from 2021-01-01: [\d,]+ points\n +Different +1 of 1 path", stdout)
    assert re.search(r"Gaps +path 1 for ", stdout)
    comparison, shifts, gaps, rows = (pd.read_csv(f"out/{name}") for name in filenames.split(",")[:4])
    assert comparison.second_sample.tolist() == ["time from 2021-01-01"]
    assert shifts.shift_km.abs().median() == pytest.approx(0.1, abs=0.03)
    assert sorted(gaps.loc[0, ["from_x_km", "to_x_km"]]) == pytest.approx([4.75, 5.25], abs=0.1)
    assert rows["sample"].tolist() == (1 + (rows.time > "2021")).tolist()
    assert len(read_lines("out/filaments.gpkg", table="comparison")) == 1

    report = run_cli_json("fit", "out/analysis.ridgeci", "--topology")
    assert report["comparison"]["paths"][0]["max_shift"] == pytest.approx(comparison.max_shift_km[0])
    [path] = report["topology"]["paths"]
    assert path["scatter"] == pytest.approx(np.hypot(0.1, 0.05), rel=0.2)
    assert path["gaps"][0]["start"] == pytest.approx(gaps.start_km[0])
    runpy.run_path("out/reproduce.py")
    pd.testing.assert_frame_equal(pd.read_csv("reproduced/comparison.csv"), comparison)


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--example ridgecrest --period 10", "euclidean columns"),
        ("--example cross --period 1,2,3", "one for each column"),
        ("--example cross --period 1,a", "expected comma-separated numbers"),
        ("--example cross --period 20 --footprint", "a periodic box"),
        ("--example cross --redshift 0.1", "two columns on the sky"),
        ("--example cross --tolerance 1", "be used with --lines"),
        ("--example cross --space-time-blocks", "column of times"),
        ("--example ridgecrest --block-size 3", "be used with blocks of time"),
        ("--example ridgecrest --space-time-blocks --no-groups", "--no-groups"),
        ("--example ridgecrest --compare M", "a value at which to split it"),
        ("--example ridgecrest --compare M=", "COLUMN or COLUMN=VALUE"),
        ("--example ridgecrest --compare time_string=1990", "leave rows in both samples"),
        ("--example sheet --compare x=0", "be used with --ridge-dim 1"),
        ("--example cross --location-error x,y,x", "one for each of the 2 axes"),
        ("--example cross --chance 0", "--chance must be from 9"),
        ("--example cross --workers 2", "be used with --chance"),
        ("--example cross --scheduler address", "be used with --chance or --stability"),
        ("--example cross --stability 0", "--stability must be a whole number from 2"),
        ("--example ring-4d --chance", "two or three"),
        ("--example ring-4d --footprint", "two or three"),
    ],
)
def test_incompatible_arguments_are_rejected(run_cli, flags, expected_message):
    exit_status, stdout, stderr = run_cli("fit", *flags.split())
    assert (exit_status, stdout) == (2, "")
    assert expected_message in stderr
