import filecmp
import runpy
from xml.etree import ElementTree

import pytest

FAST_FLAGS = ("--n", "600", "--bandwidth", "0.25", "--n-boot", "50")


def read_svg_texts(path):
    return set(ElementTree.parse(path).getroot().itertext())


def test_arguments_set_view_layers_and_pinned_band(run_cli, tmp_path):
    flags = ("--view", "0", "1.4", "-1.4", "0", "--hide", "points", "--pin", "alpha=0.05")
    run_cli("fit", "--example", "flat-ring", *FAST_FLAGS, "--out", tmp_path, "--only", "figure.svg", *flags)
    texts = read_svg_texts(tmp_path / "figure.svg")
    assert {"Pinned 95% band (h = 0.25)", "1.4", "−1.4"} <= texts
    assert "600 points" not in texts


def test_section_argument_draws_cross_section(run_cli, tmp_path):
    output_flags = ("--out", tmp_path, "--only", "figure.svg")
    run_cli("fit", "--example", "helix", *FAST_FLAGS, *output_flags, "--section", "-2", "0", "2", "0")
    assert "A–A′, ±0.4" in read_svg_texts(tmp_path / "figure.svg")


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--show nope", "name layers among"),
        ("--wall 1", "three coordinates"),
        ("--pin alpha=2", "between 0 and 1"),
        ("--pin colour=red", "one of alpha"),
        ("--slice 10", "have the form z=10"),
        ("--show numbers --only ridge.csv", "a figure or map.html"),
    ],
)
def test_invalid_argument_is_rejected_before_writing(run_cli, tmp_path, flags, expected_message):
    stderr = run_cli("fit", "--example", "flat-ring", *FAST_FLAGS, "--out", tmp_path, *flags.split()).stderr
    assert expected_message in stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        "--example flat-ring --view 0 1.4 -1.4 0 --hide points --show numbers --pin alpha=0.05",
        "--example helix --slice z=0.2",
    ],
)
def test_script_reproduces_figure_arguments(run_cli, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    run_cli("fit", *flags.split(), *FAST_FLAGS, "--out", "out", "--only", "figure.png,reproduce.py")
    runpy.run_path("out/reproduce.py")
    assert filecmp.cmp("out/figure.png", "reproduced/figure.png", shallow=False)
