import numpy as np
import pytest
from bokeh.document import Document
from bokeh.io.doc import patch_curdoc

from ridgeci_app.plots.base import LayeredPlot


def test_renderer_is_created_on_first_data_with_its_order_and_style():
    glyph_types = {"bottom": "dots", "middle": "area", "top": "line"}
    plot = LayeredPlot("plot", "A plot", glyph_types, first_overlay_layer="middle")
    plot.set_line_style("top", "#123456", 3)
    plot.set_hidden_layers(["bottom"])
    plot.set_layer_points("middle", None)
    assert plot.figure.renderers == []
    for layer in ("top", "bottom"):
        plot.set_layer_points(layer, [(0, 0), (1, 1)])
    bottom, top = plot.figure.renderers
    assert (bottom.name, bottom.level, bottom.visible) == ("bottom", "glyph", False)
    assert (top.level, top.glyph.line_color, top.glyph.line_width) == ("overlay", "#123456", 3)
    plot.set_hidden_layers(["top"])
    assert (bottom.visible, top.visible) == (True, False)


@pytest.mark.parametrize(("offset", "expected_dtype"), [(0, np.float32), (4e6, np.float64)])
def test_long_lines_are_sent_in_single_precision_only_near_origin(offset, expected_dtype):
    plot = LayeredPlot("plot", "A plot", {"curve": "line"})
    xy = offset + np.random.default_rng(0).random((3000, 2))
    xy[100] = np.nan
    plot.set_layer_points("curve", xy)
    data = plot.get_renderer("curve").data_source.data
    assert data["x"].dtype == expected_dtype
    np.testing.assert_allclose(np.column_stack([data["x"], data["y"]]), xy, rtol=0, atol=1e-6)


def test_new_plot_does_not_modify_another_sessions_document():
    foreign_document = Document()
    foreign_document.theme = "dark_minimal"
    original_theme = foreign_document.theme
    with patch_curdoc(foreign_document):  # all threads share Bokeh's current document
        LayeredPlot("plot", "A plot", {"curve": "line"})
    assert foreign_document.theme is original_theme


def test_plots_share_no_models_and_image_colors_apply_before_or_after_renderer_creation():
    glyph_types = {name: name for name in ("line", "area", "dots", "image", "bars", "text")}
    first_plot = LayeredPlot("plot", "A plot", glyph_types)
    second_plot = LayeredPlot("plot", "A plot", glyph_types)
    first_plot.set_image_colors("image", ["#111111"])
    for layer in glyph_types:
        first_plot.get_renderer(layer)
        second_plot.get_renderer(layer)
    assert not first_plot.figure.references() & second_plot.figure.references()
    second_plot.set_image_colors("image", ["#222222"])
    palettes = [plot.get_renderer("image").glyph.color_mapper.palette for plot in (first_plot, second_plot)]
    assert palettes == [["#111111"], ["#222222"]]
