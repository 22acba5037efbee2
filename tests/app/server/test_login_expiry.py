"""The expiry of a login while its tab is open, on a server in this process whose clock can be advanced."""

import asyncio
import time
from concurrent.futures import Future
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from ridgeci_app.model.limits import ResourceLimits
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.resources import RIDGECREST_PATH
from ridgeci_app.server import application, login_store, process
from ridgeci_app.server.access import AccessPolicy
from ridgeci_app.server.session_registry import SessionRegistry
from tests.harness import SessionClient, launch_chromium

PASSWORD = "correct horse"
QUERY = "?data=flat-ring&n=300&n_boot=100"
LIFETIME_SECONDS = 86_400
TIMEOUT_MILLISECONDS = 60_000


@pytest.fixture
def clock(monkeypatch):
    """Return an object whose `offset_seconds` is added to the login store's time."""
    clock = SimpleNamespace(offset_seconds=0, time=lambda: time.time() + clock.offset_seconds)
    monkeypatch.setattr(login_store, "time", clock)
    return clock


@pytest.fixture
def server_url(monkeypatch):
    # Panel's configuration is global, and other tests share this process.
    config = SimpleNamespace(oauth_expiry=1)
    monkeypatch.setattr("ridgeci_app.server.login.config", config)
    monkeypatch.setattr("ridgeci_app.server.cookies.config", config)
    access = AccessPolicy.from_options(environment={"RIDGECI_PASSWORD": PASSWORD})
    listener = process.create_listener(access.address, 0)
    started = Future()
    stop_requested = Future()

    async def serve_until_stopped():
        server = application.start_server(
            [listener], access, SessionRegistry(DatasetRegistry(), ResourceLimits())
        )
        started.set_result(None)
        await asyncio.wrap_future(stop_requested)
        await server.stop_async()

    thread = Thread(target=asyncio.run, args=[serve_until_stopped()], daemon=True)
    thread.start()
    started.result(60)
    yield access.format_url(listener.getsockname()[1])
    stop_requested.set_result(None)
    thread.join(30)


def test_expiry_closes_only_the_websockets_of_that_login(server_url, clock, client):
    old_client = client(server_url)
    old_client("login", {"password": PASSWORD})
    clock.offset_seconds = LIFETIME_SECONDS / 2
    new_client = client(server_url)
    new_client("login", {"password": PASSWORD})

    async def run_scenario():
        old_tab = await SessionClient.open_session(server_url + QUERY, old_client.headers)
        new_tab = await SessionClient.open_session(server_url + QUERY, new_client.headers)
        await old_tab.wait_until_idle()
        clock.offset_seconds = LIFETIME_SECONDS
        with pytest.raises(ConnectionError):
            await old_tab.wait_until(lambda: False)
        await new_tab.wait_until_idle()
        await new_tab.move_slider("alpha", 0.3)
        await new_tab.close()

    asyncio.run(run_scenario())
    assert old_client().status == 302


def test_expired_tab_shows_login_page_and_resumes_after_login(server_url, clock):
    with launch_chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(TIMEOUT_MILLISECONDS)

        def submit_password():
            page.get_by_label("Password").fill(PASSWORD)
            page.get_by_role("button", name="Log in").click()

        page.goto(server_url + QUERY)
        submit_password()
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Open your own file…", exact=True).click()
        chooser.value.set_files(RIDGECREST_PATH)
        row_count_text = page.get_by_text("829 rows").first
        expect(row_count_text).to_be_visible(timeout=TIMEOUT_MILLISECONDS)
        expect(page.get_by_text(" km").first).to_be_attached(timeout=TIMEOUT_MILLISECONDS)
        # The browser must still send the login's ID after its expiry.
        [cookie] = [cookie for cookie in page.context.cookies() if cookie["name"].startswith("login-")]
        assert cookie["expires"] > time.time() + 2 * LIFETIME_SECONDS

        clock.offset_seconds = LIFETIME_SECONDS
        submit_password()
        expect(row_count_text).to_be_visible(timeout=TIMEOUT_MILLISECONDS)
