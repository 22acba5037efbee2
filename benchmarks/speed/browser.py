"""Milliseconds in Chromium from the command to the first band, and from a slider key press to the paint."""

import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Locator, Page

from benchmarks.catalogues import get_large_catalogue_paths
from benchmarks.speed.browser_driver import (
    CURRENT_PYTHON,
    create_page,
    format_source_expression,
    load_app,
    serve_app,
    serve_minimal_page,
    wait_until_idle,
)
from benchmarks.speed.options import SuiteOptions
from benchmarks.tables import print_header, print_timing_row
from benchmarks.trefoil import POINT_COUNTS, write_trefoil_csv
from tests.harness import launch_chromium

MOVE_COUNT = 11
QUIET_MILLISECONDS = 300
START_UP_ROUND_COUNT = 7
SLIDER_COLUMNS = (
    "new h: ridge",
    "first band",
    "1,000 replicates",
    "α",
    "ratio to Bokeh",
    "ρₙ",
    "ratio to Bokeh",
)
# Records, for each layer, the seconds from the last key press to the paint after each change of its data.
RECORD_PAINTS_SCRIPT = """layerNames => {
  addEventListener('keydown', () => { window.keyTime = performance.now(); window.paintLatencies = {} }, true)
  window.paintLatencies = {}
  for (const name of layerNames) {
    const source = Bokeh.documents[0].get_model_by_name(name).data_source
    source.properties.data.change.connect(() => source.get_length() && requestAnimationFrame(() => setTimeout(
      () => (paintLatencies[name] ??= []).push((performance.now() - keyTime) / 1000))))
  }
}"""


def time_key_press(page: Page, slider: Locator, key: str, layer_name: str) -> dict[str, list[float]]:
    """Press `key` on `slider`, wait for `layer_name`, and return the seconds to each paint, by layer."""
    slider.press(key)
    page.wait_for_function(f"paintLatencies.{layer_name}")
    latencies = None
    # An exact outline follows a draft without a progress message, and must not count for the next key.
    while latencies != (latencies := page.evaluate("paintLatencies")):
        page.wait_for_timeout(QUIET_MILLISECONDS)
        wait_until_idle(page)
    return latencies


def list_slider_moves(page: Page) -> list[tuple[Locator, str, list[str]]]:
    """Return the slider, key and layers of the moves of alpha and then of rho_n. The last layer is timed."""
    moves = [(page.get_by_role("slider", name="Risk"), "ArrowRight", ["possible"])] * MOVE_COUNT
    for index in range(MOVE_COUNT):
        key = "PageUp" if index < MOVE_COUNT // 2 else "ArrowLeft"
        moves.append((page.get_by_role("slider", name="Reach"), key, ["possible", "rho_set"]))
    return moves


def read_outline(page: Page, layer_name: str) -> np.ndarray:
    """Return the vertices (n, 2) that the layer `layer_name` currently shows."""
    source = format_source_expression(layer_name)
    columns = page.evaluate(f"['x', 'y'].map(name => {source}.data[name].join())")
    return np.array([column.split(",") for column in columns], float).T


def time_bandwidth_changes(page: Page) -> list[float]:
    """Return the median seconds from a bandwidth change to the ridge, the first band and the final band."""
    slider = page.get_by_role("slider", name="Bandwidth")
    changes = [time_key_press(page, slider, "ArrowRight", "possible") for _ in range(3)]
    # After the band, the server precomputes the other values of rho_n. Allow it four times the band's time.
    page.wait_for_timeout(4000 * changes[-1]["possible"][-1])
    return [
        statistics.median(latencies[layer_name][paint_index] for latencies in changes)
        for layer_name, paint_index in (("faint", 0), ("possible", 0), ("possible", -1))
    ]


def time_minimal_bokeh(page: Page, outlines_path: Path, layer_names: list[str]) -> list[float]:
    """Replay the moves in `outlines_path` on a minimal Bokeh page, and return the latency of each.

    `layer_names` has the layer that is timed in each move.
    """
    with serve_minimal_page("bokeh", outlines_path) as url:
        page.goto(url)
        page.wait_for_function(format_source_expression("possible"))
        page.evaluate(RECORD_PAINTS_SCRIPT, ["possible", "rho_set"])
        slider = page.get_by_role("slider")
        return [time_key_press(page, slider, "ArrowRight", name)[name][0] for name in layer_names]


def time_sliders(page: Page, url: str, temporary_directory: Path) -> list[float | str]:
    """Return the values of `SLIDER_COLUMNS` for the 2-D data that the app at `url` shows."""
    load_app(page, url)
    page.evaluate(RECORD_PAINTS_SCRIPT, ["faint", "possible", "rho_set"])
    bandwidth_latencies = time_bandwidth_changes(page)
    moves = list_slider_moves(page)
    app_latencies = []
    outlines = {}
    for move_number, (slider, key, layer_names) in enumerate(moves, 1):
        latencies = time_key_press(page, slider, key, layer_names[-1])
        app_latencies.append(latencies[layer_names[-1]][0])
        for name in layer_names:
            if name in latencies:
                outlines[f"{name} {move_number}"] = read_outline(page, name)
    outlines_path = temporary_directory / "outlines.npz"
    np.savez(outlines_path, allow_pickle=False, **outlines)
    bokeh_latencies = time_minimal_bokeh(page, outlines_path, [layer_names[-1] for *_, layer_names in moves])
    alpha_latency, rho_latency = np.median(np.reshape(app_latencies, (2, MOVE_COUNT)), axis=1)
    bokeh_alpha_latency, bokeh_rho_latency = np.median(np.reshape(bokeh_latencies, (2, MOVE_COUNT)), axis=1)
    return [
        *bandwidth_latencies,
        alpha_latency,
        f"{alpha_latency / bokeh_alpha_latency:.1f}",
        rho_latency,
        f"{rho_latency / bokeh_rho_latency:.1f}",
    ]


def time_3d_sliders(page: Page, url: str) -> list[float | str]:
    """Return the values of `SLIDER_COLUMNS` for 3-D data, in which only alpha is timed."""
    load_app(page, url)
    page.evaluate(RECORD_PAINTS_SCRIPT, ["band"])  # in the plan view, which is drawn after the surface
    slider = page.get_by_role("slider", name="Risk")
    latencies = [time_key_press(page, slider, "ArrowRight", "band")["band"][0] for _ in range(MOVE_COUNT)]
    return ["", "", "", statistics.median(latencies), "", "", ""]


def time_start_up(
    browser: Browser, start_server: Callable[[], AbstractContextManager[str]], ready_expression: str
) -> float:
    """Return the seconds from `start_server()` to the first paint after `ready_expression` becomes true."""
    with create_page(browser) as page:
        start_time = time.perf_counter()
        with start_server() as url:
            page.goto(url, wait_until="commit")
            page.wait_for_function(ready_expression)
            page.evaluate("new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))")
            return time.perf_counter() - start_time


def print_start_up_table(browser: Browser, interpreters: dict[str, Path]) -> None:
    """Print the median start-up time for each of `interpreters`, which are keyed by label suffix."""
    print_header("start-up", "ridgeci, to the first band", "minimal Panel page", "ratio")
    is_idle = "window.Bokeh?.documents[0]?.is_idle"
    has_band = f"{is_idle} && {format_source_expression('band')}?.get_length()"
    servers = [(partial(serve_app, python=python), has_band) for python in interpreters.values()]
    servers.append((partial(serve_minimal_page, "panel"), is_idle))
    rounds = [[time_start_up(browser, *server) for server in servers] for _ in range(START_UP_ROUND_COUNT)]
    *app_times, panel_seconds = np.median(rounds, axis=0)
    for suffix, seconds in zip(interpreters, app_times, strict=True):
        print_timing_row(
            f"from the command{suffix}", seconds, panel_seconds, f"{seconds / panel_seconds:.2f}"
        )


def run_suite(options: SuiteOptions) -> None:
    """Print the start-up and slider tables, with a second row for each input if there is a baseline."""
    directory = options.temporary_directory
    interpreters = {"": CURRENT_PYTHON}
    if options.baseline_python:
        interpreters[" (baseline)"] = options.baseline_python
    paths = {f"trefoil, {n:,}": write_trefoil_csv(directory, n) for n in POINT_COUNTS}
    paths |= get_large_catalogue_paths(options.data_directory)
    time_2d_sliders = partial(time_sliders, temporary_directory=directory)
    with launch_chromium() as browser:

        def report_case(
            label: str, time_page: Callable[[Page, str], list[float | str]], *files: Path
        ) -> None:
            for suffix, python in interpreters.items():
                with serve_app(*files, python=python) as url, create_page(browser) as page:
                    print_timing_row(label + suffix, *time_page(page, url))

        print_start_up_table(browser, interpreters)
        print_header("input", *SLIDER_COLUMNS)
        report_case("Ridgecrest", time_2d_sliders)
        for label, path in paths.items():
            report_case(label, time_2d_sliders, path)
        report_case("3-D trefoil, 5,000", time_3d_sliders, write_trefoil_csv(directory, 5000, 3))
