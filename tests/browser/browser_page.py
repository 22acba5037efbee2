"""The page object through which the browser tests control the app."""

import base64
import os
import time
from urllib.parse import parse_qs

import numpy as np
import shapely
from playwright.sync_api import expect

TIMEOUT_SECONDS = 30
POLL_INTERVAL_MILLISECONDS = 50
BROWSER_NAME = os.environ.get("TEST_BROWSER", "chromium")
OPEN_FILE_LABEL = "Open your own file…"

# Even on an empty page, Playwright receives only the first of Firefox's file dialog events and none of its
# download events, and cannot get clipboard permission. This script records downloads and copied text instead.
FIREFOX_INIT_SCRIPT = """
const originalClick = HTMLAnchorElement.prototype.click
HTMLAnchorElement.prototype.click = function () {
  window.downloadUrl = this.href
  originalClick.call(this)
}
const clipboard = navigator.clipboard
const originalWriteText = clipboard?.writeText
if (originalWriteText) {
  clipboard.writeText = (text) =>
    originalWriteText.call(clipboard, text).then(() => { window.copiedText = text })
}
"""
_READ_DOWNLOAD_SCRIPT = """async () => {
  const blob = await (await fetch(window.downloadUrl)).blob()
  window.downloadUrl = null
  return new Promise((resolve) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result)
    reader.readAsDataURL(blob)
  })
}"""


class BrowserPage:
    """One browser tab. It reads the plotted data from the Bokeh models, by the names of their layers.

    Parameters
    ----------
    playwright_page : playwright.sync_api.Page
    """

    def __init__(self, playwright_page):
        self.playwright_page = playwright_page
        self.keyboard = playwright_page.keyboard
        self.mouse = playwright_page.mouse

    @property
    def clipboard_text(self):
        """The text that the page last copied."""
        script = "window.copiedText" if BROWSER_NAME == "firefox" else "navigator.clipboard.readText()"
        return self.playwright_page.evaluate(script)

    @property
    def query(self):
        """The last value of each parameter in the URL's query string."""
        query_string = self.playwright_page.evaluate("location.search").removeprefix("?")
        return {key: values[-1] for key, values in parse_qs(query_string).items()}

    @property
    def window_polygon(self):
        """The observation window in the query string; None if there is none."""
        return shapely.from_wkt(self.query.get("window"))

    def get_by_role(self, role, name):
        """Return the locator of the element with the ARIA `role` and the exact accessible `name`."""
        return self.playwright_page.get_by_role(role, name=name, exact=True)

    def evaluate_model(self, name, expression):
        """Evaluate the JavaScript `expression`, in which `model` is the Bokeh model called `name`.

        Return None if that model does not exist.
        """
        script = f"""(name) => {{
            const model = window.Bokeh?.documents[0]?.get_model_by_name(name)
            return model && ({expression})
        }}"""
        return self.playwright_page.evaluate(script, name)

    def get_layer_column(self, layer, column):
        """Return `column` of the data source of `layer` as a float array."""
        csv_text = self.evaluate_model(layer, f"model.data_source.data['{column}'].join()")
        return np.array(csv_text.split(",") if csv_text else [], float)

    def get_layer_points(self, layer):
        """Return the (k, 2) coordinates of `layer`; k is 0 if the layer does not exist."""
        expression = "['x', 'y'].map((column) => model.data_source.data[column].join())"
        csv_texts = self.evaluate_model(layer, expression) or ["", ""]
        return np.array([csv_text.split(",") if csv_text else [] for csv_text in csv_texts], float).T

    def count_layer_points(self, layer):
        """Return the number of coordinate pairs in `layer`."""
        return self.evaluate_model(layer, "model.data_source.data.x.length") or 0

    def compute_layer_area(self, layer="possible"):
        """Return the signed area of the NaN-separated rings of `layer`, by the shoelace formula."""
        x, y = self.get_layer_points(layer).T
        return np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2

    def get_view_bounds(self, plot="map"):
        """Return the left, right, bottom and top bounds of `plot` in data coordinates."""
        expression = "[model.x_range.start, model.x_range.end, model.y_range.start, model.y_range.end]"
        return np.array(self.evaluate_model(plot, expression))

    def get_map_pixel(self, x_fraction, y_fraction):
        """Return the page coordinates at these fractions of the map's size, from its top left corner."""
        bounds = self.get_by_role("application", "Map").bounding_box()
        return bounds["x"] + x_fraction * bounds["width"], bounds["y"] + y_fraction * bounds["height"]

    def click_button(self, name):
        """Click the button called `name`."""
        self.get_by_role("button", name).click()

    def click_tab(self, name):
        """Click the tab called `name`."""
        self.get_by_role("tab", name).click()

    def drag_mouse(self, start_pixel, *path_pixels):
        """Press the mouse button at `start_pixel`, move through `path_pixels`, and release it."""
        self.mouse.move(*start_pixel)
        self.mouse.down()
        for pixel in path_pixels:
            self.mouse.move(*pixel, steps=3)
        self.mouse.up()

    def enter_text(self, name, text):
        """Replace the content of the text box `name` with `text`, and press Enter.

        The text is typed key by key, because Firefox fires no change event after a scripted fill.
        """
        self.get_by_role("textbox", name).press("ControlOrMeta+a")
        self.keyboard.press("Backspace")
        self.keyboard.type(text)
        self.keyboard.press("Enter")

    def select_option(self, name, label):
        """Select the option with `label` in the combo box `name`."""
        self.get_by_role("combobox", name).select_option(label=label)

    def upload_file(self, button_name, file_name, content):
        """Upload the bytes `content` as `file_name` through the button `button_name`."""
        payload = {"name": file_name, "mimeType": "application/octet-stream", "buffer": content}
        if BROWSER_NAME == "firefox":
            self.playwright_page.locator(f'input[aria-label="{button_name}"]').set_input_files(payload)
            return
        with self.playwright_page.expect_file_chooser() as chooser_event:
            self.click_button(button_name)
        chooser_event.value.set_files(payload)

    def download_export(self, name):
        """Click the item `name` of the open export menu, and return the downloaded bytes."""
        menu_item = self.get_by_role("menuitem", name)
        if BROWSER_NAME == "firefox":
            menu_item.click()
            self.wait_until(lambda: self.playwright_page.evaluate("window.downloadUrl"))
            data_url = self.playwright_page.evaluate(_READ_DOWNLOAD_SCRIPT)
            return base64.b64decode(data_url.partition(",")[2])
        with self.playwright_page.expect_download() as download_event:
            menu_item.click()
        return download_event.value.path().read_bytes()

    def wait_until(self, predicate):
        """Poll until `predicate()` is true. Fail after `TIMEOUT_SECONDS`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not predicate():
            assert time.monotonic() < deadline, f"predicate is still false after {TIMEOUT_SECONDS} seconds"
            self.playwright_page.wait_for_timeout(POLL_INTERVAL_MILLISECONDS)

    def assert_text_visible(self, text):
        """Wait until the first element that contains `text`, a string or a pattern, is visible."""
        expect(self.playwright_page.get_by_text(text).first).to_be_visible()
