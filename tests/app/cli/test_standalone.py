import re

import numpy as np
import pandas as pd
import pytest

from ridgeci_app.outputs import OUTPUTS
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import Selection, Table
from ridgeci_core.writing import build_plot_data
from tests.harness import launch_chromium

UNSAFE_NAME = "</script><img src=x> $$x$$ {{ 7 * 7 }}"
PLOT_JS = "Bokeh.documents[0].roots()[0]"
VOLUME_DATASET_JS = "document.getElementById('volume').dataset"
ZOOM_JS = """async (factor) => {
    const {x_range, y_range} = Bokeh.documents[0].roots()[0]
    for (const range of [x_range, y_range]) {
        const center = 0.4 * range.start + 0.6 * range.end
        const halfSpan = (range.end - range.start) / factor / 2
        range.setv({start: center - halfSpan, end: center + halfSpan})
    }
    await new Promise(requestAnimationFrame)
    return [x_range.start, x_range.end, y_range.start, y_range.end]
}"""


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.mark.parametrize(
    ("example_name", "is_drawn_js", "view_state_js"),
    [
        ("flat-ring", "Bokeh.documents[0]?.is_idle", f"{PLOT_JS}.x_range.start"),
        ("helix", f"{VOLUME_DATASET_JS}.drawn?.includes('band')", f"parseFloat({VOLUME_DATASET_JS}.camera)"),
    ],
    ids=["2-D", "3-D"],
)
def test_html_map_is_interactive_offline_and_escapes_names(
    example_name, is_drawn_js, view_state_js, tmp_path, browser
):
    frame = Dataset.of_example(EXAMPLES[example_name], 500).table.frame
    frame = frame.rename(columns={"x": UNSAFE_NAME, "y": "$$y$$"})
    dataset = Dataset(Table(frame, UNSAFE_NAME), Selection(tuple(frame)))
    result = dataset.analysis.result(Settings(bandwidth=0.3, n_boot=50))
    path = tmp_path / "map.html"
    path.write_bytes(OUTPUTS["map.html"](dataset, result))
    requested_urls = []
    page_errors = []
    with browser.new_page(offline=True) as page:
        page.on("request", lambda request: requested_urls.append(request.url))
        page.on("pageerror", lambda error: page_errors.append(error))
        page.goto(path.as_uri())
        page.wait_for_function(is_drawn_js)
        assert page.title() == page.inner_text("h1") == UNSAFE_NAME
        assert page.evaluate("typeof MathJax") == "undefined"
        initial_state = page.evaluate(view_state_js)
        page.mouse.move(600, 400)
        page.mouse.down()
        page.mouse.move(680, 420, steps=3)
        page.mouse.up()
        page.wait_for_function(f"{view_state_js} != {initial_state}")
    assert requested_urls == [path.as_uri()]
    assert page_errors == []


def parse_angle(label):
    return float(re.search(r"[\d.]+", label)[0]) * (-1 if re.search("[WS−]", label) else 1)


@pytest.mark.parametrize(
    ("geometry", "low", "high", "bandwidth", "projection_name"),
    [
        ("earth", (-118, 35), (-117, 36), 30, "laea"),
        ("earth", (-180, -70), (180, 70), 3000, "eqearth"),
        ("sky", (0, -70), (360, 70), 30, "moll"),
    ],
)
def test_html_map_labels_true_coordinates_after_zoom(
    geometry, low, high, bandwidth, projection_name, tmp_path, browser
):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(low, high, (200, 2)), columns=["lon", "lat"])
    dataset = Dataset(Table(frame, "points"), Selection(("lon", "lat"), geometry))
    result = dataset.analysis.result(Settings(bandwidth=bandwidth, n_boot=50))
    projection = build_plot_data(dataset, result).projection
    assert projection.name == projection_name
    path = tmp_path / "map.html"
    path.write_bytes(OUTPUTS["map.html"](dataset, result))
    with browser.new_page(offline=True) as page:
        page.goto(path.as_uri())
        page.get_by_role("button", name="200 points").wait_for()
        for zoom_factor in (4, 100):
            left, right, bottom, top = page.evaluate(ZOOM_JS, zoom_factor)
            for axis, layer in enumerate(("meridians", "parallels")):
                labels = page.evaluate(f"Bokeh.documents[0].get_model_by_name('{layer}').data_source.data")
                positions = np.c_[labels["x"], labels["y"]]
                assert len(positions) >= 2
                assert ((positions > (left, bottom)) & (positions < (right, top))).all()
                errors = projection.unproject_points(positions)[:, axis] - [*map(parse_angle, labels["text"])]
                np.testing.assert_allclose((errors + 180) % 360, 180, rtol=0, atol=1e-5)
