"""Server subprocesses and Chromium pages for the browser timings."""

import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page

from tests.harness import run_checkout_server, run_server_module

CURRENT_PYTHON = Path(sys.executable)
PAGE_TIMEOUT_MS = 300_000


@contextmanager
def serve_app(*arguments: object, python: Path = CURRENT_PYTHON) -> Iterator[str]:
    """Run `ridgeci serve *arguments` from the checkout of the interpreter `python`, and yield its URL."""
    with run_checkout_server(python, *arguments, stderr=subprocess.DEVNULL) as (url, _):
        yield url


@contextmanager
def serve_minimal_page(*arguments: object) -> Iterator[str]:
    """Run `benchmarks.speed.minimal_servers` with `arguments`, and yield its URL."""
    module = "benchmarks.speed.minimal_servers"
    with run_server_module(module, *arguments, stderr=subprocess.DEVNULL) as (url, _):
        yield url


def format_source_expression(layer_name: str) -> str:
    """Return JavaScript for the data source of the renderer `layer_name`, undefined until it exists."""
    return f"window.Bokeh?.documents[0]?.get_model_by_name('{layer_name}')?.data_source"


def create_page(browser: Browser) -> Page:
    """Return a new page with a 1366 by 768 viewport."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(PAGE_TIMEOUT_MS)
    return page


def load_app(page: Page, url: str) -> None:
    """Navigate `page` to the app at `url`, and wait until its last plot has data."""
    page.goto(url)
    page.wait_for_function(f"{format_source_expression('statistic')}?.get_length()")


def wait_until_idle(page: Page) -> None:
    """Wait until `page` shows no progress message."""
    while True:
        page.wait_for_timeout(random.uniform(200, 250))  # jitter decorrelates key presses from frames
        if not page.get_by_role("status").filter(has_text="…").count():
            return
