"""Uploaded and hosted files: column selection, filters, windows and reference systems."""

import json

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.browser_page import OPEN_FILE_LABEL


def sample_ring(n=1500):
    """Return the x, y and magnitude of `n` points around the unit circle."""
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, n)
    radius = rng.normal(1, 0.15, n)
    return radius * np.cos(angle), radius * np.sin(angle), rng.uniform(2, 6, n).round(1)


def test_ambiguous_upload_prompts_for_columns_and_escapes_markup(open_page):
    x, y, magnitudes = sample_ring()
    frame = pd.DataFrame({"<img src=x>": 1000 * x, "$$x$$": y, "=1+1": magnitudes, "pad": "-" * 2000})
    page = open_page("data=flat-ring&n=1000&n_boot=250")  # with 250 replicates, the first band is final
    initial_area = page.compute_layer_area()
    page.upload_file(OPEN_FILE_LABEL, "empty.csv", b"")
    page.assert_text_visible("Cannot read empty.csv: the file is empty")
    page.upload_file(OPEN_FILE_LABEL, "<b>mine.csv", frame.to_csv(index=False).encode())
    page.assert_text_visible("Which columns of <b>mine.csv are the coordinates?")
    assert page.compute_layer_area() == initial_area
    expect(page.get_by_role("columnheader", "<img src=x>")).to_be_visible()

    page.select_option("X, lon. or RA", "<img src=x>")
    page.select_option("Y, lat. or Dec", "=1+1")
    page.assert_text_visible("1,500 rows of <img src=x> and =1+1")
    page.select_option("Y", "$$x$$")
    page.assert_text_visible("1,500 rows of <img src=x> and $$x$$")
    page.click_button("Standardize")
    page.assert_text_visible(" sd).")
    page.wait_until(lambda: page.count_layer_points("ridge"))
    assert abs(np.nanmedian(np.hypot(*(page.get_layer_points("ridge") / [1000, 1]).T)) - 1) < 0.1
    assert page.evaluate_model("map", "model.left[0].axis_label.type") == "PlainText"
    expect(page.playwright_page.locator("img[src=x]")).to_have_count(0)
    assert page.query["data"] == "upload"


def test_hosted_catalogue_supports_filters_box_window_and_reference_lines(open_page, start_server, tmp_path):
    x, y, magnitudes = sample_ring()
    frame = pd.DataFrame({"Latitude": 37.5 + 0.8 * y, "Longitude": -122 + x, "mag": magnitudes})
    frame.loc[:2, "Latitude"] = np.nan
    frame.to_csv(tmp_path / "quakes.csv")
    page = open_page("n_boot=250", start_server(tmp_path / "quakes.csv"))
    page.assert_text_visible("1,497 rows of Longitude and Latitude; 3 skipped")
    page.wait_until(lambda: page.count_layer_points("coast"))
    assert "122°W" in page.evaluate_model("meridians", "model.data_source.data.text")

    page.click_tab("Data")
    page.select_option("Add a filter", "mag")
    page.enter_text("mag from", "3")
    page.assert_text_visible(f"{(magnitudes[3:] < 3).sum()} filtered out")
    fault_line = {"type": "LineString", "coordinates": [[-122, 37.4], [-122, 37.6]]}
    page.upload_file("Open lines…", "faults.json", json.dumps(fault_line).encode())
    page.assert_text_visible("None of the lines lies in the searched area.")
    assert page.count_layer_points("lines")

    page.click_button("Analyse a box")
    expect(page.get_by_role("button", "Analyse a box")).to_have_attribute("aria-pressed", "true")
    page.drag_mouse(page.get_map_pixel(0.5, 0.05), page.get_map_pixel(0.9, 0.95))
    page.assert_text_visible("outside the window are left out")
    page.wait_until(lambda: page.window_polygon)
    assert abs(page.window_polygon.bounds[0] + 122) < 0.15
    page.click_button("Remove the window")
    page.click_button("Remove the filter on mag")
    page.wait_until(lambda: page.count_layer_points("points") == 1497)


def test_edge_hint_for_noise_activates_window_drawing(open_page):
    page = open_page("data=noise&n_boot=250")
    page.click_button("Draw the edge")
    expect(page.get_by_role("button", "Draw a window")).to_have_attribute("aria-pressed", "true")
    page.drag_mouse(*(page.get_map_pixel(*fractions) for fractions in [(0.3, 0.2), (0.7, 0.2), (0.5, 0.8)]))
    page.wait_until(lambda: page.window_polygon)
    page.wait_until(lambda: page.count_layer_points("points") < 1000)
    assert abs(page.count_layer_points("points") / 2000 - page.window_polygon.area) < 0.04
    expect(page.playwright_page.get_by_text("stop at an edge")).to_have_count(0)


def test_page_configures_degrees_groups_text_filters_and_counts(open_page):
    x, y, magnitudes = sample_ring()
    event_types = np.resize(["earthquake", "earthquake", "<b>blast"], 1500)
    frame = pd.DataFrame(
        {
            "X": x - 118,
            "Y": y + 34,
            "n": magnitudes.round(),
            "type": event_types,
            "trip": np.arange(1500) // 30,
            "horizontalError": 2.5,
        }
    )
    frame.loc[3:4, "Y"] = -999
    page = open_page("data=flat-ring&n=1000&n_boot=100")
    page.upload_file(OPEN_FILE_LABEL, "export.csv", frame.to_csv(index=False).encode())
    page.click_button("Longitude and latitude")
    page.assert_text_visible("2 rows are set aside (the first is row 4): 'Y' is -999")
    expect(page.get_by_role("combobox", "Groups")).to_have_value("trip")
    page.get_by_role("button", "Take the rows as independent").first.click()
    expect(page.get_by_role("combobox", "Groups")).to_have_value("(none)")
    page.click_button("Correct automatically")
    expect(page.get_by_role("combobox", "Groups")).to_have_value("trip")

    page.select_option("Add a filter", "type")
    page.select_option("type is", "<b>blast (500)")
    page.assert_text_visible("998 filtered out")
    page.select_option("Rows by type", "Leave out")
    page.assert_text_visible("500 filtered out")
    page.select_option("Weights", "n")
    page.click_button("Counts: each row stands for that many observations")
    page.wait_until(lambda: page.query.get("counts") == "n")
    page.select_option("Location errors", "horizontalError")
    page.assert_text_visible("'horizontalError' states no unit, and is read in km.")
    page.wait_until(lambda: page.query.get("location_error") == '["horizontalError"]')
    page.click_button("Drop <b>blast")
    page.assert_text_visible("1,498 rows of X and Y")


def test_multiple_files_are_concatenated_and_accept_reference_system(open_page):
    x, y, _ = sample_ring()
    frame = pd.DataFrame({"x": 400_000 + 60_000 * x, "y": 3_750_000 + 60_000 * y})
    payloads = [
        {"name": f"trip{i}.csv", "mimeType": "text/csv", "buffer": frame[i::12].to_csv(index=False).encode()}
        for i in range(12)
    ]
    page = open_page("data=flat-ring&n=1000&n_boot=100")
    with page.playwright_page.expect_file_chooser() as chooser_event:
        page.click_button(OPEN_FILE_LABEL)
    chooser_event.value.set_files(payloads)
    page.assert_text_visible("12 files are read as one table")
    assert not page.count_layer_points("coast")
    page.enter_text("Reference system", "EPSG:99")
    page.assert_text_visible("must be a known reference system")
    page.enter_text("Reference system", "EPSG:32611")
    page.wait_until(lambda: page.count_layer_points("coast"))
