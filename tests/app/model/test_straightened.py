import numpy as np
import pytest

from ridgeci_app.model.comparison_format import describe_comparison, format_comparison_table
from ridgeci_app.model.sources import DataSpec
from ridgeci_app.model.straightened import StraightenedController


@pytest.fixture
def controller(explorer):
    """A controller whose view is of the ring."""
    explorer.catalogue_open = True
    controller = StraightenedController(explorer)
    controller.is_active = True
    explorer.worker.wait_until_idle()
    assert controller.view is None
    explorer.viewport_controller.select_feature(0)
    explorer.worker.wait_until_idle()
    return controller


def test_view_follows_result_only_while_active(explorer, controller):
    first_view = controller.view
    assert first_view.path is explorer.band.result.topology.paths[0]
    controller.is_active = False
    explorer.alpha = 0.05
    explorer.worker.wait_until_idle()
    assert (controller.view, controller.is_stale) == (first_view, True)
    controller.param.update(is_active=True, column="x")
    explorer.worker.wait_until_idle()
    assert (controller.view.alpha, controller.view.binned_column.column.label) == (0.05, "x")
    assert not controller.is_stale


def test_rows_are_brushed_on_view_and_map_until_data_change(explorer, library, controller):
    controller.brush_box("offset", (0, 1), (-1, 1))
    np.testing.assert_array_equal(controller.brushed_rows, controller.view.arc_length <= 1)
    controller.brush_outline(np.array([[0, 0], [9, 0], [9, 9], [0, 9]]))
    controller.color = "x"
    explorer.worker.wait_until_idle()
    np.testing.assert_array_equal(controller.brushed_rows, (explorer.dataset.rows.points > 0).all(axis=1))

    explorer.data_controller.open_spec(DataSpec(library.sources["ridgecrest"]))
    explorer.worker.wait_until_idle()
    assert (controller.brushed_rows, controller.view, controller.color, explorer.error) == (
        None,
        None,
        "",
        "",
    )


def test_comparison_sentence_and_table_report_shift(explorer):
    result = explorer.band.result
    points = explorer.dataset.rows.points
    radii = np.hypot(*points.T)
    comparison = result.compare_samples(radii > np.median(radii))
    lead, text = describe_comparison(comparison, ("inner", "outer"), "km")
    assert lead == "1 of 1 path differs at 90% confidence."
    assert f"second outer. Path 1 is shifted by up to {comparison.table['max_shift'][0]:.3g} km" in text
    _, (row,) = format_comparison_table(comparison, "km")
    # These labels depend on the offset, so the path's share of the two samples can differ too.
    assert [text for _, text in row[:2]] == [
        "1",
        "position, share" if comparison.table["rate_p_value"][0] <= 0.1 else "position",
    ]
    assert [int(text) for _, text in row[2:4]] == pytest.approx([300, 300], abs=30)

    comparison = result.compare_samples(np.arange(len(points)) % 2)
    assert describe_comparison(comparison, ("even", "odd"), "")[0] == "No path differs at 90% confidence."
