"""Fixtures that run the app's server and a browser: Chromium, or Firefox if TEST_BROWSER=firefox."""

from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.browser_page import BROWSER_NAME, FIREFOX_INIT_SCRIPT, TIMEOUT_SECONDS, BrowserPage
from tests.harness import launch_chromium, launch_firefox, run_app_server

LOCAL_URL_PREFIXES = ("http://127.0.0.1:", "blob:", "data:")

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


@contextmanager
def _run_logged_server(log_path, *arguments):
    """Run `ridgeci serve *arguments` with its stderr appended to `log_path`, and yield its URL."""
    with log_path.open("a") as log_file, run_app_server(*arguments, stderr=log_file) as (url, _):
        yield url


@pytest.fixture(scope="session")
def server_log_path(tmp_path_factory):
    """The file that collects the stderr of all servers."""
    return tmp_path_factory.mktemp("server") / "errors.log"


@pytest.fixture(scope="session")
def server_url(server_log_path):
    """The URL of a shared server with the built-in data sets."""
    with _run_logged_server(server_log_path) as url:
        yield url


@pytest.fixture
def start_server(server_log_path):
    """A function that starts `ridgeci serve` with additional arguments, and returns its URL."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(_run_logged_server(server_log_path, *arguments))


@pytest.fixture(scope="package")
def browser():
    """The browser. It closes after this package, because Playwright's event loop blocks other loops."""
    launch_browser = {"chromium": launch_chromium, "firefox": launch_firefox}[BROWSER_NAME]
    with launch_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def browser_errors():
    """The uncaught exceptions, console errors and external request URLs of `browser_context`."""
    return []


@pytest.fixture(scope="package")
def browser_context(browser, browser_errors):
    """The shared browser context. A blank page keeps it open, because it is slow to start."""

    def record_external_request(request):
        if not request.url.startswith(LOCAL_URL_PREFIXES):
            browser_errors.append(request.url)

    def record_console_error(message):
        if message.type == "error":
            browser_errors.append(message.text)

    # Without a GPU, each frame of an animation is composited on the CPU.
    motion_options = {"reduced_motion": "reduce"} if BROWSER_NAME == "chromium" else {}
    context = browser.new_context(viewport={"width": 1366, "height": 768}, **motion_options)
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    if BROWSER_NAME == "firefox":
        context.add_init_script(FIREFOX_INIT_SCRIPT)
    else:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
    context.on("request", record_external_request)
    context.on("weberror", lambda web_error: browser_errors.append(web_error.error.stack))
    context.on("console", record_console_error)
    context.new_page()
    return context


@pytest.fixture
def open_page(browser_context, browser_errors, server_url, server_log_path, start_server):
    """A function that opens the app in a new tab, and returns its `BrowserPage`.

    The test fails on a browser error, an external request or a server traceback.
    The dependency on `start_server` makes the tabs close before their servers stop.
    """
    log_offset = len(server_log_path.read_text())
    browser_errors.clear()

    def open_page(query="data=flat-ring&n=1000", url=server_url, *, wait_for_plots=True):
        page = BrowserPage(browser_context.new_page())
        page.playwright_page.goto(f"{url}?{query}")
        if wait_for_plots:
            page.wait_until(lambda: page.evaluate_model("statistic", "model.data_source.get_length()"))
        return page

    yield open_page
    for playwright_page in browser_context.pages[1:]:
        playwright_page.close()
    browser_context.clear_cookies()
    assert not browser_errors
    assert "Traceback" not in server_log_path.read_text()[log_offset:]
