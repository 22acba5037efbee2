"""Milliseconds from a slider key press to the paint on the three large catalogues, beside a baseline."""

import numpy as np
from playwright.sync_api import Page

from benchmarks.catalogues import get_large_catalogue_paths
from benchmarks.speed.browser import (
    MOVE_COUNT,
    RECORD_PAINTS_SCRIPT,
    list_slider_moves,
    time_bandwidth_changes,
    time_key_press,
)
from benchmarks.speed.browser_driver import CURRENT_PYTHON, create_page, load_app, serve_app, wait_until_idle
from benchmarks.speed.options import SuiteOptions
from benchmarks.tables import print_header, print_row, print_timing_row
from tests.harness import launch_chromium

COLUMNS = ("new h: ridge", "first region", "final region", "α", "α, exact outline", "ρₙ", "ρₙ, exact outline")


def time_map(page: Page, url: str) -> list[float]:
    """Return the median seconds of `COLUMNS` for the data that the app at `url` shows."""
    load_app(page, url)
    wait_until_idle(page)
    page.evaluate(RECORD_PAINTS_SCRIPT, ["faint", "possible", "rho_set"])
    bandwidth_latencies = time_bandwidth_changes(page)
    first_and_last_paints = []
    for slider, key, (*_, layer_name) in list_slider_moves(page):
        paints = time_key_press(page, slider, key, layer_name)[layer_name]
        first_and_last_paints.append((paints[0], paints[-1]))
    medians = np.median(np.reshape(first_and_last_paints, (2, MOVE_COUNT, 2)), axis=1)
    return [*bandwidth_latencies, *medians.ravel()]


def run_suite(options: SuiteOptions) -> None:
    """Print a row for each catalogue and, if there is a baseline, its row and the ratios."""
    print_header("input", *COLUMNS)
    with launch_chromium() as browser:
        for label, path in get_large_catalogue_paths(options.data_directory).items():
            rows = []
            for suffix, python in (("", CURRENT_PYTHON), (" (baseline)", options.baseline_python)):
                if python:
                    with serve_app(path, python=python) as url, create_page(browser) as page:
                        rows.append(time_map(page, url))
                    print_timing_row(label + suffix, *rows[-1])
            if options.baseline_python:
                print_row("times faster", *(f"{ratio:.1f}" for ratio in np.divide(rows[1], rows[0])))
