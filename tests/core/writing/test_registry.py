import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import Selection, Table
from ridgeci_core.writing import WRITERS, to_json, write_files, write_files_atomically
from tests.core.helpers import compute_digest

ANY_DIMENSION_FILES = {
    "ridge.csv",
    "rows.csv",
    "summary.json",
    "reproduce.py",
    "analysis.ridgeci",
    "clusters.csv",
}
LOW_DIMENSION_FILES = {
    *ANY_DIMENSION_FILES,
    *("figure.png", "figure.svg", "figure.pdf"),
    *("ridge.geojson", "profile.csv", "filaments.gpkg", "candidates.csv", "candidates.geojson"),
}
GRAPH_TABLES = {"filaments.csv", "nodes.csv", "paths.csv", "centerlines.csv", "gaps.csv"}
GRAPH_FILES = {"filaments.geojson", *GRAPH_TABLES}


@pytest.mark.parametrize(
    ("fixture_name", "expected_files"),
    [
        ("antimeridian_ring", LOW_DIMENSION_FILES | GRAPH_FILES | {"region.geojson", "areas.geojson"}),
        ("deep_fault", LOW_DIMENSION_FILES | GRAPH_FILES | {"band.ply", "region.ply"}),
        ("sheet", LOW_DIMENSION_FILES | {"band.ply", "region.ply", "walls.csv"}),
    ],
)
def test_write_files_writes_every_supported_output(fixture_name, expected_files, request, tmp_path):
    write_files(*request.getfixturevalue(fixture_name), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == expected_files
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_four_dimensional_analysis_writes_no_figures_or_gis_files(run_analysis, tmp_path):
    written_paths = write_files(*run_analysis(Dataset.of_example(EXAMPLES["ring-4d"], 500), 0.4), tmp_path)
    assert {path.name for path in written_paths} == ANY_DIMENSION_FILES | GRAPH_TABLES
    filaments, rows = (pd.read_csv(tmp_path / name) for name in ("filaments.csv", "rows.csv"))
    assert rows.filament.count() == filaments.n_points.sum() > 0
    assert rows.arc_length.notna().all()
    assert (tmp_path / "ridge.csv").read_text().startswith("curve,order,x,y,z,w,arc_length,direction_1")


def test_unsupported_output_is_rejected(ring, tmp_path):
    with pytest.raises(ValueError, match=r"be one of figure\.png.*got 'band\.ply'"):
        write_files(*ring, tmp_path, ["band.ply"])


def test_interrupted_write_leaves_existing_files_unchanged(tmp_path):
    def generate_files():
        yield "old.csv", b"new"
        raise KeyboardInterrupt

    (tmp_path / "old.csv").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_files_atomically(tmp_path, generate_files())
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old.csv": b"old"}


def test_figure_renders_column_names_literally(ring, run_analysis):
    dataset, _ = ring
    columns = (r"$\nope{x}$", "<img src=x> & $$x$$")
    table = Table(dataset.table.frame.set_axis(columns, axis=1))
    svg = ElementTree.fromstring(
        WRITERS["figure.svg"](*run_analysis(Dataset(table, Selection(columns)), 0.2))
    )
    assert {*columns, "2,000 points", "90% ridge region (h = 0.2)"} <= set(svg.itertext())


def test_to_json_converts_non_finite_numbers_to_null():
    assert json.loads(to_json({"a": [np.nan, np.float32("inf"), np.int64(2)]})) == {"a": [None, None, 2]}


def test_figure_is_independent_of_previous_exports(ring):
    dataset, result = ring
    first_png = WRITERS["figure.png"](replace(dataset), result)
    for filename in ("figure.pdf", "figure.svg"):
        WRITERS[filename](dataset, result)
    assert compute_digest(WRITERS["figure.png"](dataset, result)) == compute_digest(first_png)
    assert WRITERS["figure.png"](replace(dataset, lines=(np.eye(2),)), result) != first_png
