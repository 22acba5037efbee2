"""The map owns the view, and the plot of nonridgeness follows it."""

import numpy as np

# Sets the map's ranges and returns how often a callback then tries to write to them.
COUNT_WRITE_BACKS_SCRIPT = """async ([left, right, bottom, top]) => {
    const map = Bokeh.documents[0].get_model_by_name("map")
    const ranges = [map.x_range, map.y_range]
    map.x_range.setv({start: left, end: right}, {sync: false})
    map.y_range.setv({start: bottom, end: top}, {sync: false})
    let writeCount = 0
    for (const range of ranges) range.setv = () => { writeCount++ }
    await new Promise((resolve) => setTimeout(resolve))
    for (const range of ranges) delete range.setv
    return writeCount
}"""


def get_center(view_bounds):
    """Return the (x, y) center of the left, right, bottom and top `view_bounds`."""
    return view_bounds.reshape(2, 2).mean(axis=1)


def test_side_plot_follows_map_range_and_never_writes_it_back(open_page):
    page = open_page("data=flat-ring&n=300&n_boot=100")
    page.assert_text_visible("the true ridge")
    section_view = [-0.7, 43.3, -19.1, 0.3]
    assert page.playwright_page.evaluate(COUNT_WRITE_BACKS_SCRIPT, section_view) == 0
    assert page.get_view_bounds().tolist() == section_view
    assert np.allclose(get_center(page.get_view_bounds("field")), [21.3, -9.4])


def test_drag_and_wheel_on_side_plot_move_map_and_url(open_page):
    page = open_page("data=flat-ring&n=300&n_boot=100")
    page.assert_text_visible("the true ridge")
    initial_view = page.get_view_bounds()
    bounds = page.get_by_role("img", "Map of nonridgeness").bounding_box()
    x, y = bounds["x"] + bounds["width"] / 3, bounds["y"] + bounds["height"] / 2
    page.drag_mouse((x, y), (x + 40, y))
    page.wait_until(lambda: "view" in page.query)
    assert get_center(page.get_view_bounds())[0] < get_center(initial_view)[0] - 0.2
    assert np.allclose(get_center(page.get_view_bounds()), get_center(page.get_view_bounds("field")))
    page.mouse.wheel(0, -300)
    page.wait_until(lambda: np.ptp(page.get_view_bounds()[:2]) < 0.9 * np.ptp(initial_view[:2]))
