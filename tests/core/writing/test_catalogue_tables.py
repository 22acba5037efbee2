import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import Selection, Table
from ridgeci_core.writing import WRITERS, format_interval, lines_in_band, open_analysis


def export_table(filename, analysis):
    return pd.read_csv(io.BytesIO(WRITERS[filename](*analysis)))


@pytest.fixture(scope="module")
def sun_cross(run_analysis):
    return run_analysis(Dataset.of_example(EXAMPLES["sun-cross"]), 0.12)


def test_filament_and_node_numbers_are_consistent_across_exports(sun_cross):
    filaments = export_table("filaments.csv", sun_cross)
    nodes = export_table("nodes.csv", sun_cross)
    rows = export_table("rows.csv", sun_cross)
    ridge = export_table("ridge.csv", sun_cross)
    assert filaments.filament.tolist() == list(range(1, 9)) == sorted(ridge.filament.dropna().unique())
    assert rows.filament.value_counts().sort_index().tolist() == filaments.n_points.tolist()
    end_points = nodes.set_index("node").loc[filaments.to_node, ["x", "y"]]
    assert np.array_equal(end_points, filaments[["to_x", "to_y"]])
    assert sorted(nodes.filaments) == [3, 3, 3, 3, 4]
    features = json.loads(WRITERS["filaments.geojson"](*sun_cross))["features"]
    lengths = [
        feature["properties"]["length"] for feature in features if feature["properties"]["kind"] == "filament"
    ]
    assert lengths == pytest.approx(filaments.length.tolist())


def test_paths_and_centerlines_agree_with_filaments(sun_cross):
    filaments, paths, centerlines = (
        export_table(f"{name}.csv", sun_cross) for name in ("filaments", "paths", "centerlines")
    )
    totals = filaments.groupby("path_number")[["length", "n_points"]].sum()
    assert np.allclose(paths[["length", "n_points"]], totals)
    assert np.allclose(centerlines.groupby("path_number").arc_length.max(), paths.length)
    for name in ("length", "scatter", "points_per_unit"):
        assert filaments[name].between(filaments[f"{name}_low"], filaments[f"{name}_high"], "neither").all()
    assert centerlines.scatter.between(centerlines.scatter_low, centerlines.scatter_high).all()
    topology = json.loads(WRITERS["summary.json"](*sun_cross))["topology"]
    numbers = [" ".join(map(str, path["filament_numbers"])) for path in topology["paths"]]
    assert numbers == paths.filament_numbers.tolist()
    assert [entry["path_number"] for entry in topology["filaments"]] == filaments.path_number.tolist()


def test_every_export_gives_band_same_width(ring):
    _, result = ring
    [filament] = result.topology.filaments
    summary = json.loads(WRITERS["summary.json"](*ring))
    segments = json.loads(WRITERS["ridge.geojson"](*ring))["features"]
    widths = [
        *(export_table(f"{name}.csv", ring).band_width.median() for name in ("filaments", "paths", "ridge")),
        2 * export_table("centerlines.csv", ring).half_width.median(),
        max(segment["properties"]["band_width"] or 0 for segment in segments),
        summary["ridge"]["band_width"],
        summary["topology"]["paths"][0]["band_width"],
    ]
    assert widths == pytest.approx([filament.band_width] * len(widths))
    assert summary["ridge"]["region_width"] > filament.band_width


def test_rows_outside_window_or_without_weight_are_not_members(ring, run_analysis):
    frame = ring[0].table.frame.assign(weight=np.resize([0, 1, 1, 1], 2000))
    dataset = Dataset(Table(frame), Selection(("x", "y"), weights="weight"), shapely.box(-3, -3, 0.5, 3))
    analysis = run_analysis(dataset, 0.2)
    rows = export_table("rows.csv", analysis)
    assert rows.filament.count() == export_table("filaments.csv", analysis).n_points.sum() > 0
    columns = ["path_number", "arc_length", "offset", "membership_probability"]
    is_outside = rows.row_status == "outside window"
    assert rows.loc[is_outside, [*columns, "nearest_filament"]].isna().all(axis=None)
    expected = analysis[1].topology.project_points(dataset.rows.points)
    assert np.allclose(rows.loc[~is_outside, columns], expected[~is_outside])


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((133.04, 132.98, 133.11), "133.04 (132.98 to 133.11)"),
        ((1234.5, 1100, 1400), "1,234 (1,100 to 1,400)"),
        ((0.03, 0.001, 5), "0.030 (0.001 to 5.000)"),
        ((0, 0, 0.25), "0.00 (0.00 to 0.25)"),
        ((133.04, 133.04, 133.04), "133"),
        ((0.62, 0, np.inf), "0.6 (0.0 to inf)"),
        ((0, 0, np.inf), "0.0 (0.0 to inf)"),
        ((23, 1, 5507387708), "23 (1 to 5.51e+09)"),
        ((1.5, np.nan, np.nan), "1.5"),
    ],
)
def test_interval_digits_follow_its_width(numbers, expected):
    assert format_interval(*numbers) == expected


def test_sky_slice_with_redshift_has_lengths_in_mpc(polar_ring):
    dataset, result = polar_ring
    dataset = replace(dataset, selection=replace(dataset.selection, redshift=0.05))
    table = export_table("filaments.csv", (dataset, result))
    assert (table.length_Mpc / table.length_deg).tolist() == pytest.approx([3.82], rel=0.01)  # at 219 Mpc
    rows = export_table("rows.csv", (dataset, result))
    for name in ("ridge_distance", "filament_distance", "arc_length", "offset"):
        assert np.allclose(rows[f"{name}_Mpc"], 3.82 * rows[f"{name}_deg"], rtol=0.01)
    restored_dataset, _ = open_analysis(WRITERS["analysis.ridgeci"](dataset, result))
    assert restored_dataset.selection == dataset.selection
    with pytest.raises(ValueError, match="two columns on the sky"):
        Selection(("x", "y"), redshift=0.05)


def test_wall_table_has_dip_interval_and_matches_row_membership(sheet):
    table = export_table("walls.csv", sheet)
    assert table.dip_deg[0] < 25
    assert table.dip_low_deg[0] < table.dip_deg[0] < table.dip_high_deg[0]
    assert export_table("rows.csv", sheet).wall.count() == table.n_points.sum()


@pytest.mark.parametrize(
    "filename",
    ["filaments.csv", "nodes.csv", "paths.csv", "centerlines.csv", "gaps.csv", "clusters.csv", "profile.csv"],
)
def test_noise_exports_header_without_rows(filename, run_analysis):
    table = export_table(filename, run_analysis(Dataset.of_example(EXAMPLES["noise"]), 0.1))
    assert table.empty
    assert len(table.columns) > 3


def test_precision_and_recall_ignore_lines_outside_support(sun_cross):
    _, result = sun_cross
    crossing_line = np.array([[-50.0, 0], [50, 0]])
    distant_line = np.array([[20.0, 20], [30, 30]])
    lines = [crossing_line, distant_line]
    comparison = lines_in_band(result, lines, 0.1)
    assert comparison.precision == pytest.approx(2.3 / (0.95 * (2 * np.pi + 4)), rel=0.15)
    assert 0.7 < comparison.recall < lines_in_band(result, lines, 0.5).recall == 1
    assert "within 0.1 of a filament" in str(comparison)
    assert lines_in_band(result, [distant_line]).recall is None
