"""The 3-D view and its slices."""

import re

import numpy as np
from playwright.sync_api import expect

IS_VOLUME_LOADED_SCRIPT = (
    "[...Bokeh.documents[0].all_models].some((model) => model.esm?.includes('createVolume'))"
)
COUNT_BLUE_PIXELS_SCRIPT = """(element) => new Promise((resolve) => {
    // Force a redraw, because a WebGL canvas is readable only in the frame that draws it.
    element.dispatchEvent(new WheelEvent('wheel'))
    requestAnimationFrame(() => {
        const canvas = element.children[1]
        const context = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d')
        context.drawImage(canvas, 0, 0)
        const rgba = context.getImageData(0, 0, canvas.width, canvas.height).data
        resolve(rgba.filter((blue, i) => i % 4 == 2 && blue > rgba[i - 2] + 110).length)
    })
})"""


def test_3d_view_rotates_keeps_camera_and_updates_slice(open_page):
    page = open_page("data=flat-ring&n=300&n_boot=250")
    assert not page.playwright_page.evaluate(IS_VOLUME_LOADED_SCRIPT)
    page.select_option("Data set", "Helix")
    volume_view = page.get_by_role("application", "3-D view")
    expect(volume_view).to_have_attribute("data-drawn", re.compile("band,ridge,truth"))
    assert page.playwright_page.evaluate(IS_VOLUME_LOADED_SCRIPT)
    page.assert_text_visible(re.compile("[✓✕].* the true ridge"))
    initial_camera = volume_view.get_attribute("data-camera")
    volume_view.press("ArrowLeft")
    expect(volume_view).not_to_have_attribute("data-camera", initial_camera)
    rotated_camera = volume_view.get_attribute("data-camera")
    blue_pixel_count = volume_view.evaluate(COUNT_BLUE_PIXELS_SCRIPT)
    assert blue_pixel_count > 500
    page.enter_text("Risk α value", "0.01")
    page.assert_text_visible("With 99% confidence")
    page.wait_until(lambda: volume_view.evaluate(COUNT_BLUE_PIXELS_SCRIPT) > blue_pixel_count)

    page.click_button("z")
    page.enter_text("Slice value", "1.57")
    page.wait_until(
        lambda: page.count_layer_points("points") > 0 and page.get_layer_points("points")[:, 0].mean() > 0.5
    )
    page.wait_until(
        lambda: (
            page.compute_layer_area("band") > 0 and np.nanmedian(page.get_layer_points("band")[:, 0]) > 0.5
        )
    )
    page.click_button("Band")
    expect(volume_view).not_to_have_attribute("data-drawn", re.compile("band"))
    assert volume_view.get_attribute("data-camera") == rotated_camera

    page.click_button("Export")
    with page.playwright_page.expect_download() as download_event:
        page.get_by_role("menuitem", "Band (PLY mesh)").click()
    assert download_event.value.path().read_bytes().startswith(b"ply")
    page.keyboard.press("Escape")
    page.select_option("Data set", "Flat ring")
    expect(volume_view).to_be_hidden()
    page.wait_until(lambda: page.count_layer_points("points") == 300)


def test_two_clicks_on_plan_view_define_cross_section(open_page):
    page = open_page("data=sheet&n=2500&ridge_dim=2&n_boot=250")
    expect(page.get_by_role("application", "3-D view")).to_have_attribute("data-drawn", re.compile("walls_0"))
    page.click_button("Draw a cross-section")
    page.wait_until(lambda: page.compute_layer_area("walls_0") > 2)
    page.assert_text_visible("Click where the section starts")
    page.mouse.click(*page.get_map_pixel(0.25, 0.45))
    page.assert_text_visible("Click where the section ends")
    page.playwright_page.wait_for_timeout(400)  # avoid a double click
    page.mouse.click(*page.get_map_pixel(0.85, 0.45))
    page.wait_until(
        lambda: page.query.get("slicing", "").count(",") == 3 and page.count_layer_points("ridge")
    )
    section_distances, heights = page.get_layer_points("ridge")[::3].T
    assert np.corrcoef(section_distances, heights)[0, 1] > 0.9  # the sheet rises along x
    assert re.search(r"A \(.+\) to A′ \(.+\)", page.evaluate_model("map", "model.below[0].axis_label.text"))
