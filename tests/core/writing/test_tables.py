import io

import numpy as np
import pandas as pd
import pytest
import shapely

from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Range, Selection, Table
from ridgeci_core.writing import WRITERS


def export_table(filename, analysis):
    return pd.read_csv(io.BytesIO(WRITERS[filename](*analysis)))


def test_ridge_csv_lists_curve_vertices_in_order(antimeridian_ring):
    _, result = antimeridian_ring
    ridge = result.ridge
    table = export_table("ridge.csv", antimeridian_ring)
    assert " ".join(table) == (
        "curve order longitude_deg latitude_deg arc_length_km azimuth_deg density_per_km2 region_width_km "
        "bandwidth_km significant filament band_width_km candidate"
    )
    first_curve = table[table.curve == 1]
    assert np.array_equal(first_curve[["longitude_deg", "latitude_deg"]], ridge.curves[0])
    assert np.array_equal(first_curve.region_width_km, ridge.width[ridge.curve_indices[0]])
    assert first_curve.order.tolist() == list(range(1, len(first_curve) + 1))
    northernmost_index = table[table.significant].latitude_deg.idxmax()
    assert table.azimuth_deg[northernmost_index] == pytest.approx(90, abs=15)


def test_direction_is_tangent_to_curve_in_standardized_geometry(ring, run_analysis):
    ring_dataset, _ = ring
    dataset = Dataset(Table(ring_dataset.table.frame * [1, 10]), Selection(("x", "y"), "standardized"))
    table = export_table("ridge.csv", run_analysis(dataset, 0.27))
    curve = table[table.curve == table.curve.mode()[0]]
    angle_errors = np.arctan2(np.gradient(curve.y), np.gradient(curve.x)) - np.radians(curve.direction_deg)
    assert np.median(np.abs(np.sin(angle_errors))) < 0.05


def test_direction_with_depth_has_east_north_up_components(deep_fault):
    table = export_table("ridge.csv", deep_fault)
    assert table.direction_north.abs().median() > 0.95
    assert table.depth_km.median() == pytest.approx(50, abs=2)


def test_ridge_csv_of_wall_has_normals_and_no_curves(sheet):
    _, result = sheet
    table = export_table("ridge.csv", sheet)
    assert "curve" not in table
    assert len(table) == len(result.ridge.points)
    assert table.normal_3.abs().median() > 0.8


def test_rows_csv_keeps_every_row_with_its_status(ring, run_analysis):
    ring_dataset, _ = ring
    frame = ring_dataset.table.frame.assign(mag=5.0, in_band="input value")
    frame.loc[0, "x"] = np.nan
    frame.loc[1, "mag"] = 1.0
    frame.loc[2, "x"] = 9.0
    selection = Selection(("x", "y"), filters=(Range("mag", 2),))
    dataset, result = run_analysis(Dataset(Table(frame), selection, shapely.box(-3, -3, 3, 3)), 0.2)
    table = export_table("rows.csv", (dataset, result))
    pd.testing.assert_frame_equal(table[list(frame)], frame, check_dtype=False)
    assert table.row_status[:4].tolist() == ["skipped", "filtered", "outside window", "used"]
    assert table.ridge_distance[:2].isna().all()
    assert table["in_band (2)"][:2].isna().all()
    used_rows = table[3:]
    assert np.array_equal(used_rows["in_band (2)"], result.contains(used_rows[["x", "y"]]))
    assert np.array_equal(used_rows.in_support, result.in_support(used_rows[["x", "y"]]))
    assert (used_rows.significant_ridge_distance >= used_rows.ridge_distance - 1e-3).all()
    assert used_rows.nearest_curve.between(1, len(result.ridge.curves)).all()


def test_csv_escapes_formulas_and_preserves_other_values(ring, run_analysis):
    ring_dataset, _ = ring
    formulas = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", " =A1", "\tx"]
    literals = ["-12:30:05.2", "+1.5e-3", 'a,"b"\nc', "<img src=x>", "Zürich"]
    extra_columns = {"=1+1": np.resize(formulas + literals, 2000), "list": [[1, 2]] * 2000}
    dataset = Dataset(Table(ring_dataset.table.frame.assign(**extra_columns)), Selection(("x", "y")))
    table = export_table("rows.csv", run_analysis(dataset, 0.2))
    assert table["'=1+1"][:11].tolist() == ["'" + formula for formula in formulas] + literals
    assert table["list"][0] == "[1, 2]"
