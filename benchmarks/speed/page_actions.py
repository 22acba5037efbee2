"""Milliseconds in Chromium from each action other than a slider move to the last paint that it causes."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page

from benchmarks.catalogues import get_large_catalogue_paths
from benchmarks.speed.browser_driver import create_page, load_app, serve_app, wait_until_idle
from benchmarks.speed.options import SuiteOptions
from benchmarks.tables import print_header, print_timing_row
from benchmarks.trefoil import POINT_COUNTS, write_trefoil_csv
from ridgeci_app.learn.lessons import load_lessons
from tests.harness import launch_chromium

MAX_STUDY_POINT_COUNT = 100_000  # above this, 100 coverage samples take minutes
IDLE_THRESHOLD_MS = 1500  # an action is complete once the document has not changed for this long
EXPORT_MENU_ITEMS = {
    "figure": "Figure (PNG)",
    "HTML": "Interactive map (HTML)",
    "rows": "Rows with distances (CSV)",
    "save": "Saved analysis",
}
# Records the time of the last input event, and of the paint after the last change to the document.
RECORD_TIMES_SCRIPT = """() => {
  for (const eventType of ['pointerdown', 'keydown', 'input'])
    addEventListener(eventType, () => (window.inputTime = performance.now()), true)
  Bokeh.documents[0].on_change(
    () => requestAnimationFrame(() => setTimeout(() => (window.paintTime = performance.now()))))
}"""


@contextmanager
def open_instrumented_page(browser: Browser) -> Iterator[Page]:
    """Yield an idle page of a new server, with `RECORD_TIMES_SCRIPT` installed."""
    with serve_app() as url, create_page(browser) as page:
        load_app(page, url)
        page.evaluate(RECORD_TIMES_SCRIPT)
        wait_until_idle(page)
        yield page


def time_action(page: Page, action: Callable[[], object], expected_element: Locator | None = None) -> float:
    """Return the seconds from `action` to the last paint, once `expected_element` is visible."""
    page.evaluate("inputTime = paintTime = performance.now()")
    action()
    page.wait_for_function("paintTime > inputTime")
    if expected_element:
        expected_element.first.wait_for()
    while not page.evaluate(f"performance.now() - paintTime > {IDLE_THRESHOLD_MS}"):
        wait_until_idle(page)
    return page.evaluate("paintTime - inputTime") / 1000


def time_download(page: Page, menu_item: str) -> float:
    """Return the seconds from a click on `menu_item` to the start of its download."""
    with page.expect_download():
        page.get_by_role("menuitem", name=menu_item, exact=True).click()
    return page.evaluate("performance.now() - inputTime") / 1000


def time_workflow(page: Page, path: Path, *, include_study: bool) -> Iterator[float | str]:
    """Upload `path`, and yield the seconds for each action in the order of the table's columns."""
    get_button = partial(page.get_by_role, "button", exact=True)
    get_tab = partial(page.get_by_role, "tab", exact=True)

    def upload_file() -> None:
        with page.expect_file_chooser() as chooser:
            get_button(name="Open your own file…").click()
        chooser.value.set_files(path)

    yield time_action(page, upload_file, page.get_by_text("rows of"))
    time_action(page, get_tab(name="Plots").click)
    map_element = page.get_by_role("application", name="Map", exact=True)
    yield time_action(page, partial(map_element.press, "+"))  # zoom
    yield time_action(page, partial(map_element.press, "Enter"))  # transect
    yield time_action(page, get_tab(name="Diagnostics").click)
    get_button(name="Export").click()
    for menu_item in EXPORT_MENU_ITEMS.values():
        yield time_download(page, menu_item)
    page.keyboard.press("Escape")
    yield time_action(page, get_tab(name="Coverage lab").click, page.get_by_text("Sample 1:"))
    if include_study:
        yield time_action(page, get_button(name="Draw 100").click, page.get_by_text("Sample 101:"))
    else:
        yield ""


def time_lessons(page: Page) -> tuple[float, float, float]:
    """Return the seconds to open the Learn tab, and the median and maximum over all lesson steps."""
    opening_seconds = time_action(page, page.get_by_role("tab", name="Learn", exact=True).click)
    next_button = page.get_by_role("button", name="Next")
    step_count = sum(len(lesson.steps) for lesson in load_lessons().values())
    step_times = [time_action(page, next_button.click) for _ in range(step_count - 1)]
    return opening_seconds, statistics.median(step_times), max(step_times)


def run_suite(options: SuiteOptions) -> None:
    """Print the tables of page actions and of lesson steps."""
    directory = options.temporary_directory
    cases = {
        f"trefoil, {n:,}": (write_trefoil_csv(directory, n), n <= MAX_STUDY_POINT_COUNT) for n in POINT_COUNTS
    }
    cases["3-D trefoil, 5,000"] = (write_trefoil_csv(directory, 5000, 3), True)
    for name, path in get_large_catalogue_paths(options.data_directory).items():
        cases[name] = (path, True)
    with launch_chromium() as browser:
        print_header(
            "input", "upload", "zoom", "transect", "diagnostics", *EXPORT_MENU_ITEMS, "lab", "100 samples"
        )
        for label, (path, include_study) in cases.items():
            with open_instrumented_page(browser) as page:
                print_timing_row(label, *time_workflow(page, path, include_study=include_study))
        print_header("lessons", "opening the tab", "median step", "slowest step")
        with open_instrumented_page(browser) as page:
            print_timing_row("all steps", *time_lessons(page))
