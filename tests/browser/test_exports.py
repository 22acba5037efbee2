"""Downloads from the export menu."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import shapely
from playwright.sync_api import expect

from ridgeci_app.widgets.transfer import MAX_CHUNK_BYTES
from ridgeci_core.examples import EXAMPLES
from tests.browser.browser_page import OPEN_FILE_LABEL

MARKUP_FILE_STEM = "<img src=x>$$x$$"  # HTML and LaTeX, which must be displayed as plain text


def test_upload_round_trips_through_exports_and_saved_analysis(open_page, tmp_path):
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 900)
    radius = rng.normal(1, 0.15, 900)
    frame = pd.DataFrame({"x": radius * np.cos(angle), "y": rng.random(900), "=1+1": radius * np.sin(angle)})
    page = open_page("data=flat-ring&n=300&n_boot=250")
    page.upload_file(OPEN_FILE_LABEL, f"{MARKUP_FILE_STEM}.csv", frame.to_csv(index=False).encode())
    page.assert_text_visible("900 rows of x and y")
    page.select_option("Y", "=1+1")
    page.assert_text_visible("900 rows of x and =1+1")
    window_geojson = json.dumps(shapely.geometry.mapping(shapely.box(-0.5, -2, 2, 2)))
    page.upload_file("File…", f"{MARKUP_FILE_STEM}.json", window_geojson.encode())
    page.assert_text_visible(f"From {MARKUP_FILE_STEM}.json.")
    page.wait_until(lambda: page.count_layer_points("points") == (frame.x > -0.5).sum())

    page.get_by_role("button", "Export").press("Enter")
    expect(page.get_by_role("menuitem", "Interactive map (HTML)")).to_be_focused()
    expect(page.get_by_role("menuitem", "Band (PLY mesh)")).to_have_count(0)
    ridge_table = pd.read_csv(io.BytesIO(page.download_export("Ridge (CSV)")))
    assert "'=1+1" in ridge_table
    assert abs(np.hypot(ridge_table["x"], ridge_table["'=1+1"]).median() - 1) < 0.1
    saved_analysis = page.download_export("Saved analysis")
    # The band from before the window extends to x = -1.
    page.wait_until(lambda: -0.9 < np.nanmin(page.get_layer_points("band")[:, 0], initial=9) < 0)
    band_points = page.get_layer_points("band")
    threshold = page.get_layer_points("threshold")[0, 0]

    page.keyboard.press("Escape")
    page.select_option("Data set", "Cross")
    page.wait_until(lambda: page.count_layer_points("points") == 2000)
    page.upload_file(OPEN_FILE_LABEL, f"{MARKUP_FILE_STEM}.ridgeci", saved_analysis)
    page.wait_until(lambda: np.array_equal(page.get_layer_points("band"), band_points, equal_nan=True))
    page.click_button("Export")
    page.get_by_role("menuitem", "Copy as Python").click()
    page.assert_text_visible(f"Copied. Run it in a folder that holds {MARKUP_FILE_STEM}.ridgeci.")
    expect(page.playwright_page.locator("img[src=x]")).to_have_count(0)
    (tmp_path / f"{MARKUP_FILE_STEM}.ridgeci").write_bytes(saved_analysis)
    script = page.clipboard_text.rpartition("write_files(")[0]
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert f"threshold: {threshold}" in process.stdout, process.stderr


def test_multi_chunk_download_is_complete(open_page):
    page = open_page("data=flat-ring&n=100000&bandwidth=0.2&n_boot=250")
    page.click_button("Export")
    content = page.download_export("Rows with distances (CSV)")
    assert len(content) > 3 * MAX_CHUNK_BYTES
    rows = pd.read_csv(io.BytesIO(content))
    np.testing.assert_allclose(rows[["x", "y"]], EXAMPLES["flat-ring"].draw(100_000).points, atol=1e-12)
