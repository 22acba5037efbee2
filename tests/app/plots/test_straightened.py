from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bokeh.models import PlainText

from ridgeci_app import plot_path, save_path_figure
from ridgeci_app.plots import straightened
from ridgeci_app.plots.straightened_bokeh import StraightenedFigures
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.maps import LIGHT
from ridgeci_core.reading import Selection, Table
from ridgeci_core.writing import compute_straightened_view

MARKUP_NAME = "$$<b>{a}$$"


@pytest.fixture(scope="module")
def analysis():
    """A line from x = 0 to 10 without points from 4.8 to 5.2, in two samples."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 1500)
    x = x[np.abs(x - 5) > 0.2]
    frame = pd.DataFrame({"x": x, "y": rng.normal(0, 0.1, len(x)), MARKUP_NAME: x})
    frame["kind"] = rng.choice(["_a", "$b$"], len(x))
    dataset = Dataset(Table(frame), Selection(("x", "y"), "euclidean", compare="kind"))
    return dataset, dataset.analysis.result(Settings(bandwidth=0.4, n_boot=50))


def test_layout_has_band_gap_and_shift(analysis):
    (path,) = analysis[1].topology.paths
    (gap,) = path.gaps
    offset, shift, density, _ = plot_path(*analysis, 1)
    np.testing.assert_allclose(offset.Area.I["high"], path.centerline.half_width)
    np.testing.assert_allclose(density.Curve.I["y"], path.centerline.linear_density)
    assert [*shift.Gaps.I["x"], *shift.Gaps.I["x1"]] == [gap.start, gap.end]


def test_markers_are_limited_and_show_selected_rows(analysis, monkeypatch):
    monkeypatch.setitem(straightened.MAX_MARKER_COUNTS, "bokeh", 200)
    view = compute_straightened_view(*analysis, 1, column=MARKUP_NAME)
    figures = StraightenedFigures(view, LIGHT)
    renderer = figures.figures[0].select_one({"name": "path offset rows"})
    source = renderer.data_source
    assert len(source.data["x"]) == 200
    figures.highlight_rows(view.select_rows("density", (2, 3), (0, 0)))
    assert source.selected.indices == np.flatnonzero(np.abs(source.data["x"] - 2.5) <= 0.5).tolist()
    figures.highlight_rows(np.zeros(len(view.offset), bool))
    assert renderer.glyph.fill_alpha == renderer.nonselection_glyph.fill_alpha
    label = figures.figures[1].yaxis[0].axis_label
    assert (type(label), label.text) == (PlainText, MARKUP_NAME)


def test_figure_keeps_names_as_text(analysis, tmp_path):
    save_path_figure(tmp_path / "path.svg", *analysis, 1, color="kind", column=MARKUP_NAME)
    texts = set(ElementTree.parse(tmp_path / "path.svg").getroot().itertext())
    assert {MARKUP_NAME, "_a", "$b$", "arc length along path 1", "shift"} <= texts
    with pytest.raises(ValueError, match=r"end in \.png"):
        save_path_figure(tmp_path / "path.csv", *analysis, 1)
