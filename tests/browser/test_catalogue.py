"""The Catalogue tab, the local bandwidth controls and the footprint preview."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect


def test_table_selection_is_linked_to_map_straightened_view_and_profiles(open_page):
    page = open_page("data=sun-cross&bandwidth=0.12&n_boot=250")
    assert not page.evaluate_model("graph", "model.visible")
    page.click_tab("Catalogue")
    page.assert_text_visible("8 filaments 3 paths, 5 junctions, 4 loops, 1 component")
    page.wait_until(
        lambda: page.count_layer_points("graph") == 5 and page.evaluate_model("graph", "model.visible")
    )

    def measure_chosen_length():
        return np.nansum(np.hypot(*np.diff(page.get_layer_points("chosen"), axis=0).T))

    rows = page.get_by_role("grid", "Filaments").locator("tbody tr")
    expect(rows).to_have_count(11)
    page.click_button("Length")
    expect(page.get_by_role("columnheader", "Length (interval)")).to_have_attribute("aria-sort", "descending")
    path_length, *filament_lengths = (
        float(text.split()[0]) for text in rows.locator("td:nth-child(3)").all_inner_texts()[:5]
    )
    assert filament_lengths == sorted(filament_lengths, reverse=True)
    rows.first.click()
    page.wait_until(lambda: abs(measure_chosen_length() - path_length) < 0.02)
    rows.first.press("ArrowDown")
    expect(rows.nth(1)).to_have_attribute("aria-selected", "true")
    page.wait_until(lambda: abs(measure_chosen_length() - filament_lengths[0]) < 0.02)

    def count_highlighted_markers():
        return page.evaluate_model("path offset rows", "model.data_source.selected.indices.length")

    page.wait_until(lambda: page.count_layer_points("path offset rows"))
    assert abs(page.get_view_bounds("path offset")[1] - path_length) < 0.02
    offset_plot = page.get_by_role("img", "Straightened view: offset")
    offset_plot.hover()
    bounds = offset_plot.bounding_box()
    x, y = bounds["x"] + bounds["width"] / 2, bounds["y"] + bounds["height"] / 2
    page.drag_mouse((x, y - 30), (x + 60, y + 30))
    page.wait_until(lambda: 0 < page.count_layer_points("brushed") == count_highlighted_markers())
    page.click_button("Select on the map")
    page.assert_text_visible("Drag around the points")
    page.drag_mouse(*(page.get_map_pixel(*xy) for xy in ((0.2, 0.1), (0.5, 0.1), (0.5, 0.45), (0.2, 0.45))))
    page.wait_until(lambda: page.count_layer_points("brushed") > count_highlighted_markers() > 0)
    assert (page.get_layer_points("brushed")[:, 1] > 0).all()
    assert page.window_polygon is None
    page.click_button("Save figure")
    assert b"arc length along path 1" in page.download_export("Straightened view (SVG)")
    page.keyboard.press("Escape")

    page.click_button("Profiles")
    page.assert_text_visible(f"Across no. {rows.nth(1).locator('td').nth(1).inner_text()}")
    page.wait_until(
        lambda: page.count_layer_points("stacked density") and not page.count_layer_points("brushed")
    )
    distance, density = page.get_layer_points("across density").T
    assert abs(distance[np.nanargmax(density)]) < 0.15

    page.mouse.click(*page.get_map_pixel(0.67, 0.48))  # on a spoke
    page.wait_until(lambda: measure_chosen_length() < 1.2)
    expect(rows.nth(1)).to_have_attribute("aria-selected", "false")
    expect(page.playwright_page.locator("tr[aria-selected=true]")).to_have_count(1)

    page.click_tab("Plots")
    page.wait_until(lambda: not page.evaluate_model("graph", "model.visible"))


def test_cluster_test_adds_column_to_table_and_export(open_page):
    page = open_page("data=flat-ring&n=400&bandwidth=0.25&n_boot=100&side=catalogue", wait_for_plots=False)
    expect(page.get_by_role("columnheader", "Points")).to_be_visible()
    page.click_button("Clumps")
    page.click_button("Test against clumps at random")
    page.get_by_role("button", "Stop the test").wait_for()
    page.assert_text_visible("stand out from clumps placed at random")
    expect(page.get_by_role("columnheader", "Clumps’ p")).to_be_visible()
    page.click_button("Export")
    exported_table = pd.read_csv(io.BytesIO(page.download_export("Filaments (CSV)")))
    displayed_p_values = page.get_by_role("grid", "Filaments").locator("td:nth-child(8)").all_inner_texts()
    assert list(map(float, displayed_p_values)) == list(exported_table["chance_p_value"])
    page.keyboard.press("Escape")

    page.click_button("Length")
    expect(page.get_by_role("columnheader", "Length (interval)")).to_have_attribute("aria-sort", "descending")
    page.click_button("Two samples")
    page.select_option("Compare by", "x")
    page.assert_text_visible("The first sample is x <")
    page.enter_text("Split at", "0.25")
    page.assert_text_visible("and the second x ≥ 0.25.")
    expect(page.get_by_role("grid", "Comparison").locator("tbody tr")).to_have_count(1)
    page.enter_text("Split at", "9")
    page.assert_text_visible("leave rows in both samples")
    page.click_button("New sample")
    expect(page.get_by_role("columnheader", "Length (interval)")).not_to_have_attribute(
        "aria-sort", "descending"
    )


def test_slider_scales_local_bandwidth_and_button_selects_global_bandwidth(open_page):
    page = open_page("data=two-scales&n=2000&n_boot=100")
    page.assert_text_visible("The median of the local ones")
    page.assert_text_visible("wide here, at bandwidth")
    page.enter_text("Bandwidth value", "0.04")
    page.assert_text_visible("smoothed at the local bandwidth (median 0.04)")
    page.click_tab("Method")
    expect(page.get_by_role("combobox", "Density floor").locator(":checked")).to_have_text(
        "Wherever the data suffice"
    )
    page.click_button("One, as in the paper")
    page.assert_text_visible("smoothed at bandwidth 0.04")
    page.enter_text("Risk α value", "0.005")
    page.assert_text_visible("199 are drawn")


def test_footprint_is_previewed_before_it_becomes_window(open_page):
    page = open_page("data=noise&n=600&bandwidth=0.1&n_boot=100")
    page.click_button("Trace their footprint")
    page.wait_until(lambda: page.count_layer_points("window"))
    page.click_button("Drop it")
    page.wait_until(lambda: not page.count_layer_points("window"))
    page.click_button("Trace their footprint")
    page.click_button("Use it as the window")
    page.wait_until(lambda: page.window_polygon)
    assert abs(page.window_polygon.area - 1) < 0.15
