from xml.etree import ElementTree

from ridgeci_core import Settings
from ridgeci_core.figures.figure import draw_figure
from ridgeci_core.maps import Look
from ridgeci_core.writing import WRITERS
from ridgeci_core.writing.plot_data import build_plot_data


def extract_svg_texts(dataset, result, **look_options):
    svg = WRITERS["figure.svg"].showing(Look(**look_options))(dataset, result)
    return set(ElementTree.fromstring(svg).itertext())


def test_legend_lists_visible_layers_and_pinned_band(ring):
    dataset, result = ring
    assert {"Filaments", "Searched area"} <= extract_svg_texts(dataset, result)
    pinned = dataset.analysis.result(Settings(bandwidth=0.3, alpha=0.05, n_boot=50))
    texts = extract_svg_texts(dataset, result, hide=["ridge", "unsearched"], pinned=pinned)
    assert "Pinned 95% band (h = 0.3)" in texts
    assert not {"Filaments", "Searched area"} & texts


def test_legend_is_below_axis_labels(ring):
    figure, _ = draw_figure(build_plot_data(*ring), Look())
    assert figure.legends[0].get_window_extent().y1 <= figure.axes[0].get_tightbbox().y0
