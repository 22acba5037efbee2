from xml.etree import ElementTree

import pytest

FAST_FLAGS = ("--bandwidth", "28", "--n-boot", "50")


def test_arguments_write_path_and_distance_figures(run_cli_json, quakes_path, tmp_path):
    flags = ("--straighten", "1", "--plot-along", "time", "--plot-distance", "mag", "--plot-format", "svg")
    directory = tmp_path / "output"
    run_cli_json("fit", quakes_path, *FAST_FLAGS, "--out", directory, "--only", "paths.csv", *flags)
    path_texts, distance_texts = (
        set(ElementTree.parse(directory / name).getroot().itertext())
        for name in ("path-1.svg", "distance.svg")
    )
    assert {"arc length along path 1 (km)", "time (2020)"} <= path_texts
    assert {"distance from the nearest filament (km)", "mag"} <= distance_texts


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (("--straighten", "first"), "list path numbers"),
        (("--plot-along", "time"), "be used with --straighten"),
        (("--straighten", "1", "--color-by", "depth"), "no column 'depth'"),
    ],
)
def test_invalid_arguments_write_nothing(run_cli, quakes_path, tmp_path, flags, expected_message):
    exit_status, _, stderr = run_cli("fit", quakes_path, "--out", tmp_path / "output", *flags)
    assert exit_status
    assert expected_message in stderr
    assert not (tmp_path / "output").exists()
