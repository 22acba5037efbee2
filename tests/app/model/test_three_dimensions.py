import numpy as np
import pytest
import shapely

from ridgeci_app.model.sources import DataSpec
from ridgeci_app.outputs import select_outputs
from ridgeci_core import confidence_region
from ridgeci_core.maps import Viewport
from ridgeci_core.maps.outlines import compute_region_outline


def upload_with_columns(explorer, frame, columns):
    explorer.data_controller.open_file("mine.csv", frame.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()
    explorer.selection_controller.set_columns(columns)
    explorer.worker.wait_until_idle()


@pytest.mark.parametrize(
    ("names", "scale", "unit", "settings"),
    [
        (("lon", "lat", "depth"), 100, "km", {"bootstrap": "multiplier"}),
        (("ra", "dec", "z"), 0.001, "Mpc", {"statistic": "raw", "ridge_dim": 2}),
    ],
)
def test_depth_and_redshift_results_match_confidence_region(explorer, quakes, names, scale, unit, settings):
    third = scale * np.random.default_rng(0).normal(3 if unit == "km" else 50, 0.5, len(quakes))
    frame = quakes[["lon", "lat"]].assign(third=third).set_axis(names, axis=1)
    upload_with_columns(explorer, frame, names)
    explorer.param.update(settings)
    explorer.worker.wait_until_idle()
    result = explorer.band.result
    expected = confidence_region(frame, geometry=result.geometry.name, n_boot=250, **settings)
    assert (explorer.error, result.geometry.unit) == ("", unit)
    assert result.threshold == pytest.approx(expected.threshold)
    assert len(explorer.band.get_layer("possible").triangles)
    assert np.isfinite(explorer.fit.ridge).any()

    explorer.viewport_controller.move_slice(2)
    corners = np.array(explorer.projection.get_default_extent(None))[[[0, 2], [1, 2], [1, 3], [0, 3]]]
    explorer.shape_controller.set_window(
        explorer.projection.unproject_polygon(np.maximum(corners, [0, -np.inf]))
    )
    explorer.worker.wait_until_idle()
    assert 350 < len(explorer.projected_data.xy) < 450
    explorer.selection_controller.update_selection(columns=names[:2])
    explorer.worker.wait_until_idle()
    assert (explorer.error, explorer.projected_data.box, explorer.ridge_dim) == ("", None, 1)


def test_example_sets_ridge_dim_and_outputs_are_written(explorer, library):
    explorer.param.update(lines=(np.eye(2),))
    explorer.data_controller.open_spec(DataSpec(library.sources["sheet"], n=500), lines=explorer.lines)
    explorer.worker.wait_until_idle()
    assert (explorer.ridge_dim, explorer.error) == (2, "")
    assert np.isfinite(explorer.truth.lines).any()
    for name in ("map.html", "figure.png", "summary.json"):
        assert select_outputs(explorer.dataset, explorer.settings)[name](
            explorer.dataset, explorer.band.result
        )
    explorer.data_controller.open_source(library.sources["flat-ring"])
    explorer.worker.wait_until_idle()
    assert (explorer.ridge_dim, explorer.error) == (1, "")


def test_slice_outline_matches_band_membership(explorer, library):
    explorer.data_controller.open_spec(DataSpec(library.sources["helix"], n=1000))
    explorer.worker.wait_until_idle()
    result = explorer.band.result
    explorer.viewport_controller.focus_point(tuple(result.ridge.points[20]))
    plane = explorer.projection
    assert plane.position == result.ridge.points[20, plane.axis]
    view = plane.get_default_extent(None)
    rings = compute_region_outline(Viewport(plane, view, 500, 500), result.stages.region)
    area = shapely.build_area(
        shapely.MultiLineString(
            [r[np.isfinite(r[:, 0])] for r in np.split(rings, np.flatnonzero(np.isnan(rings[:, 0])))]
        )
    )
    pixel_centers = view.compute_pixel_centers(300, 300)
    inside = result.contains(plane.unproject_points(pixel_centers))
    assert (shapely.contains_xy(area, *pixel_centers.T) != inside).sum() < 0.05 * inside.sum()
