"""The sliders, map, side plots and layout of the Explore tab."""

import re
from io import BytesIO

import numpy as np
import pytest
import shapely
from matplotlib.image import imread
from playwright.sync_api import expect

from ridgeci_core import confidence_region
from ridgeci_core.examples import EXAMPLES


def capture_map(page):
    """Return a screenshot of the map as an array of shape (height, width, channels)."""
    map_image = page.get_by_role("img", "Map of the points, their ridge and its confidence band")
    return imread(BytesIO(map_image.screenshot()))


def assert_band_matches_core(page, **settings):
    """Wait until the page shows the band that the core computes for `settings`, and return that result."""
    result = confidence_region(EXAMPLES["flat-ring"].draw(1000, 0).points, **settings)
    page.wait_until(lambda: page.compute_layer_area() == pytest.approx(result.polygons.area, rel=1e-4))
    page.wait_until(
        lambda: page.get_layer_points("threshold")[0, 0] == pytest.approx(result.threshold, rel=1e-4)
    )
    return result


def test_each_slider_redraws_band_and_preserves_zoom(open_page):
    page = open_page()
    settings = {}
    initial_result = assert_band_matches_core(page)
    initial_view = page.get_view_bounds()
    page.mouse.move(*page.get_map_pixel(0.3, 0.3))
    page.mouse.wheel(0, -300)
    page.wait_until(lambda: "view" in page.query)
    zoomed_view = page.get_view_bounds()
    assert np.ptp(zoomed_view[:2]) < np.ptp(initial_view[:2])

    for label, setting in [
        ("Risk α", "alpha"),
        ("Reach ρₙ", "rho_n"),
        ("Replicates", "n_boot"),
        ("Bandwidth", "bandwidth"),
    ]:
        previous_value = page.get_by_role("textbox", f"{label} value").input_value()
        page.get_by_role("slider", label).press("PageUp")
        value = page.get_by_role("textbox", f"{label} value").input_value()
        assert float(value) > float(previous_value)
        settings[setting] = int(value) if setting == "n_boot" else float(value)
        result = assert_band_matches_core(page, **settings)
        if setting == "rho_n":
            assert page.evaluate_model("rho_set", "model.visible")
            assert page.compute_layer_area("rho_set") == pytest.approx(
                result.outline(settings[setting]).area, rel=1e-4
            )
    assert page.get_layer_column("histogram", "top").sum() > 0.99 * settings["n_boot"]
    band_area = pytest.approx(result.filament_polygons.area, rel=1e-4)
    page.wait_until(lambda: page.compute_layer_area("band") == band_area)
    filament_points = np.concatenate([filament.points for filament in result.topology.filaments])
    page.wait_until(lambda: np.isfinite(page.get_layer_points("ridge")[:, 0]).sum() == len(filament_points))
    ridge_points = page.get_layer_points("ridge")
    np.testing.assert_allclose(ridge_points[np.isfinite(ridge_points[:, 0])], filament_points, atol=1e-4)
    page.assert_text_visible(result.claim)

    page.click_button("Reset")
    page.assert_text_visible(initial_result.claim)
    page.click_button("New sample")
    page.wait_until(
        lambda: (
            page.query["seed"] == "1"
            and page.compute_layer_area() != pytest.approx(initial_result.polygons.area)
        )
    )
    np.testing.assert_allclose(page.get_view_bounds(), zoomed_view, atol=0.01)


def test_slider_drag_updates_band_without_resending_large_layers(open_page):
    page = open_page()
    page.assert_text_visible("the true ridge")
    page.playwright_page.wait_for_timeout(500)
    large_layers = ("points", "faint", "unsearched", "statistic", "truth")
    for layer in large_layers:
        page.evaluate_model(
            layer, "model.data_source.properties.data.change.connect(() => model.wasResent = true)"
        )
    slider_bounds = page.get_by_role("slider", "Risk α").bounding_box()
    areas = [page.compute_layer_area()]
    page.mouse.move(slider_bounds["x"] + 0.59 * slider_bounds["width"], slider_bounds["y"] + 10)
    page.mouse.down()
    for fraction in (0.7, 0.85, 0.99):
        page.mouse.move(slider_bounds["x"] + fraction * slider_bounds["width"], slider_bounds["y"] + 10)
        page.wait_until(lambda: page.compute_layer_area() < 0.995 * areas[-1])
        areas.append(page.compute_layer_area())
    page.mouse.up()
    page.assert_text_visible("With 50% confidence")
    assert [layer for layer in large_layers if page.evaluate_model(layer, "model.wasResent")] == []


def test_band_is_rendered_with_hole_in_both_themes(open_page):
    page = open_page("data=flat-ring&n=1000&hide=points,density,ridge,truth,rho_set,unsearched,possible")

    def get_pixel_color(x, y):
        left, right, bottom, top = page.get_view_bounds()
        pixels = capture_map(page)
        width, height = page.evaluate_model("map", "[model.inner_width, model.inner_height]")
        row = (top - y) / (top - bottom) * height
        column = (x - right) / (right - left) * width  # negative: indexed from the right edge
        return pixels[int(row), int(column), :3]

    page.wait_until(lambda: page.count_layer_points("ridge"))
    ridge_point = page.get_layer_points("ridge")[5]
    page.wait_until(lambda: get_pixel_color(*ridge_point) @ [-1, 0, 1] > 0.1)  # bluer than red
    assert get_pixel_color(0, 0).min() == 1
    page.click_button("Dark theme")
    page.wait_until(lambda: get_pixel_color(0, 0).max() < 0.2)
    page.click_button("Band")
    page.wait_until(lambda: (get_pixel_color(*ridge_point) == get_pixel_color(0, 0)).all())


def test_plots_are_linked_and_controls_are_keyboard_accessible(open_page):
    page = open_page()
    map_element = page.get_by_role("application", "Map")
    initial_view = page.get_view_bounds()
    width, height = page.evaluate_model("map", "[model.inner_width, model.inner_height]")
    assert np.ptp(initial_view[:2]) / width == pytest.approx(np.ptp(initial_view[2:]) / height, rel=0.01)
    for key in ("+", "ArrowRight", "ArrowRight", "Enter"):
        map_element.press(key)
    page.wait_until(lambda: "probe" in page.query)
    page.wait_until(lambda: np.nanmean(page.get_layer_points("cut")[:, 0]) > 0.8)
    panned_view = page.get_view_bounds()
    assert panned_view[:2].mean() > initial_view[:2].mean() + 0.3
    assert page.get_view_bounds("field")[:2].mean() == pytest.approx(panned_view[:2].mean())

    field_bounds = page.get_by_role("img", "Map of nonridgeness").bounding_box()
    page.drag_mouse(
        (field_bounds["x"] + 40, field_bounds["y"] + 60), (field_bounds["x"] + 120, field_bounds["y"] + 60)
    )
    page.wait_until(lambda: float(page.query["view"].split(",")[0]) < panned_view[0] - 0.3)
    map_element.press("0")
    page.wait_until(lambda: np.allclose(page.get_view_bounds(), initial_view))
    page.mouse.click(*page.get_map_pixel(0.5, 0.85))
    page.wait_until(lambda: np.nanmean(page.get_layer_points("cut")[:, 1]) < -0.8)

    page.get_by_role("button", "Pin band").press("Enter")
    page.wait_until(lambda: page.compute_layer_area("pinned") == page.compute_layer_area("band") > 0)
    page.get_by_role("tab", "Method").press("Enter")
    page.get_by_role("combobox", "Statistic").press("ArrowDown")
    page.assert_text_visible("At a nominal 90%")
    for tab_name, combobox_name in [("Method", "Target"), ("Data", "Geometry")]:
        page.get_by_role("tab", tab_name).press("Enter")
        expect(page.get_by_role("combobox", combobox_name)).to_be_visible()
        accessibility_tree = page.playwright_page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|combobox|slider|textbox|tab)\b(?! \").*", accessibility_tree)


def test_url_restores_view_and_invalid_input_is_rejected(open_page):
    page = open_page("data=flat-ring&n=1000&alpha=0.3&bandwidth=0.3&n_boot=many&view=0,1,0,1")
    page.assert_text_visible("The link's “Replicates” was left out")
    assert_band_matches_core(page, alpha=0.3, bandwidth=0.3)
    np.testing.assert_allclose(page.get_view_bounds()[2:], [0, 1])
    initial_area = page.compute_layer_area()
    page.enter_text("Bandwidth value", "0")
    page.assert_text_visible("Bandwidth must be a positive number")
    expect(page.get_by_role("textbox", "Bandwidth value")).to_have_value("0.3")
    assert page.compute_layer_area() == initial_area
    page.click_button("Automatic bandwidth")
    assert_band_matches_core(page, alpha=0.3, adaptive=False)

    page.select_option("Sample size", "1,000,000")
    page.wait_until(lambda: page.evaluate_model("point_image", "model.data_source.get_length()"))
    assert not page.count_layer_points("points")


def test_side_panel_collapses_and_band_is_clipped_to_plot_area(open_page):
    page = open_page(
        "data=flat-ring&n=1000&bandwidth=0.2&view=0.995,1.005,0,0.01&hide=points,density,rho_set"
    )
    page.wait_until(lambda: capture_map(page)[100, 300, :3] @ [-1, 0, 1] > 0.1)  # bluer than red
    pixels = capture_map(page)[..., :3]
    assert (pixels[10:-10, :3] == 1).all()
    assert page.playwright_page.evaluate("[...document.fonts].map((font) => font.status)") == ["loaded"] * 2
    initial_width = page.evaluate_model("map", "model.inner_width")
    page.click_button("Side panel")
    page.wait_until(lambda: page.evaluate_model("map", "model.inner_width") > initial_width + 250)
    page.click_button("Side panel")
    page.get_by_role("tab", "Plots").press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.get_by_role("grid", "Filaments")).to_be_visible()


def test_phone_layout_does_not_cover_tabs_or_sliders(open_page):
    page = open_page()
    page.playwright_page.set_viewport_size({"width": 390, "height": 844})
    page.wait_until(lambda: page.evaluate_model("map", "model.inner_width") < 390)
    tab_bounds = page.get_by_role("tab", "Learn").bounding_box()
    export_bounds = page.get_by_role("button", "Export").bounding_box()
    assert tab_bounds["y"] >= export_bounds["y"] + export_bounds["height"]
    sliders = page.playwright_page.get_by_role("slider")
    first_slider_y = sliders.nth(0).bounding_box()["y"]
    last_slider_y = sliders.nth(3).bounding_box()["y"]
    assert first_slider_y < last_slider_y < page.get_by_role("tab", "Plots").bounding_box()["y"]

    page.select_option("Data set", "Helix")
    volume_view = page.get_by_role("application", "3-D view")
    slice_view = page.get_by_role("application", "Map")
    page.wait_until(
        lambda: min(volume_view.bounding_box()["width"], volume_view.bounding_box()["height"]) > 300
    )
    page.wait_until(
        lambda: min(slice_view.bounding_box()["width"], slice_view.bounding_box()["height"]) > 200
    )


def test_map_updated_while_hidden_matches_newly_loaded_map(open_page):
    page = open_page("data=flat-ring&n=1000&bandwidth=0.2")
    page.click_tab("Coverage lab")
    page.assert_text_visible("Sample 1:")
    expect(page.get_by_role("button", "Export")).to_be_hidden()
    page.enter_text("Bandwidth value", "0.4")
    page.assert_text_visible("1,000 points at bandwidth 0.4")
    page.wait_until(lambda: page.query["bandwidth"] == "0.4")
    page.click_tab("Explore")
    reference_page = open_page("data=flat-ring&n=1000&bandwidth=0.4")
    page.wait_until(lambda: np.mean(np.abs(capture_map(page) - capture_map(reference_page)) > 0.1) < 0.001)


def test_redrawn_histogram_has_no_stale_pixels(open_page):
    page = open_page("data=flat-ring&n=1000&alpha=0.01")
    histogram = page.get_by_role("img", "Histogram of the bootstrap's suprema")
    initial_threshold = page.get_layer_points("threshold")[0, 0]
    page.enter_text("Risk α value", "0.5")
    page.wait_until(lambda: page.get_layer_points("threshold")[0, 0] < initial_threshold)
    pixels = imread(BytesIO(histogram.screenshot()))[:4, :, :3]
    is_nonwhite = (pixels < 1).any(axis=2)
    threshold_column = np.flatnonzero(is_nonwhite[-1]).max()
    assert not is_nonwhite[:, threshold_column + 3 :].any()


def test_patches_guard_unrendered_select_and_simplify_paths(open_page):
    page = open_page("data=flat-ring&n=300&n_boot=100").playwright_page
    script = """async () => {
        const model = new Bokeh.Widgets.Select({options: ["a"], value: "a"})
        const view = await Bokeh.require("core/build_views").build_view(model)
        model.setv({options: ["a", "b"], value: "b"})
        view.render()
        return view.input_el.value
    }"""
    assert page.evaluate(script) == "b"

    angles = np.linspace(0, 2 * np.pi, 2000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    script = "([sx, sy]) => Object.values(simplifyPath(sx, sy, 0.3))"
    xy = np.transpose(page.evaluate(script, np.r_[100 * circle, [[np.nan] * 2], circle / 10].T.tolist()))
    large_ring, tiny_ring, _ = np.split(xy, np.flatnonzero(np.isnan(xy[:, 0])))
    assert len(large_ring) < 100
    assert shapely.LineString(large_ring).hausdorff_distance(shapely.LineString(100 * circle)) <= 0.3
    assert np.ptp(tiny_ring[1:, 0]) == pytest.approx(0.2, rel=0.01)


def test_map_resizes_with_viewport_and_legend_in_few_layout_passes(open_page):
    page = open_page("data=flat-ring&n=300&n_boot=100")
    count_layouts_script = """() => {
        const [root] = Bokeh.index.roots
        const originalAfterLayout = root.after_layout
        window.layoutCount = 0
        root.after_layout = () => { window.layoutCount++; originalAfterLayout.call(root) }
    }"""
    initial_width = page.evaluate_model("map", "model.inner_width")
    page.playwright_page.evaluate(count_layouts_script)
    # A larger viewport increases the font size, which resizes every component.
    page.playwright_page.set_viewport_size({"width": 1800, "height": 1000})
    page.wait_until(lambda: page.evaluate_model("map", "model.inner_width") > initial_width + 100)
    assert 0 < page.playwright_page.evaluate("window.layoutCount") < 15
    page.assert_text_visible("the true ridge")
    initial_height = page.evaluate_model("map", "model.inner_height")
    # Resize only the legend.
    page.get_by_role("button", "Points").evaluate("(button) => button.style.height = '150px'")
    page.wait_until(lambda: page.evaluate_model("map", "model.inner_height") < initial_height - 100)
