"""The page behind a TCP proxy on loopback that can stall or drop its connections."""

import os
import socket
from contextlib import suppress
from threading import Event, Thread
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ridgeci_app.resources import RIDGECREST_PATH
from tests.browser.browser_page import OPEN_FILE_LABEL
from tests.harness import run_app_server

DISCONNECTED_TEXT = "The connection is lost."
PASSWORD = "correct horse"


class TcpProxy:
    """A proxy on loopback for the server at `target_url`. It forwards data only while `forwarding` is set."""

    def __init__(self, target_url):
        self.target_url = target_url
        self.forwarding = Event()
        self.forwarding.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/"
        self._sockets = []
        Thread(target=self._accept_connections, daemon=True).start()

    def drop_connections(self):
        """Close both sockets of every open connection."""
        open_sockets, self._sockets = self._sockets, []
        for open_socket in open_sockets:
            with open_socket, suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                client_socket, _ = self.listener.accept()
                server_socket = socket.create_connection(("127.0.0.1", urlsplit(self.target_url).port))
                self._sockets += [client_socket, server_socket]
                for source, sink in [(client_socket, server_socket), (server_socket, client_socket)]:
                    Thread(target=self._forward_data, args=(source, sink), daemon=True).start()

    def _forward_data(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                self.forwarding.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@pytest.fixture
def proxy(server_url):
    """A `TcpProxy` for the shared server."""
    proxy = TcpProxy(server_url)
    yield proxy
    proxy.forwarding.set()
    proxy.listener.close()
    proxy.drop_connections()


def test_disconnect_disables_page_and_reconnect_restores_history(proxy, open_page):
    page = open_page("data=flat-ring&n=300&n_boot=100", proxy.url)
    page.upload_file(OPEN_FILE_LABEL, "mine.csv", RIDGECREST_PATH.read_bytes())
    page.assert_text_visible("829 rows")
    page.enter_text("Risk α value", "0.2")
    page.wait_until(lambda: page.query["alpha"] == "0.2")
    dialog = page.get_by_role("alertdialog", DISCONNECTED_TEXT)
    slider = page.playwright_page.locator("input[type=range]").nth(2)

    proxy.forwarding.clear()
    expect(dialog).to_be_visible()
    initial_value = slider.input_value()
    page.keyboard.press("Escape")
    slider.press("PageUp")
    assert slider.input_value() == initial_value
    assert dialog.is_visible()
    with page.playwright_page.expect_event("load"):
        proxy.drop_connections()
        proxy.forwarding.set()
    page.assert_text_visible("With 80% confidence")
    page.assert_text_visible("829 rows")
    page.wait_until(lambda: "resume" not in page.query)
    page.click_button("Undo")
    page.assert_text_visible("With 90% confidence")


def test_replacement_server_restores_state_from_url_and_logout_closes_all_tabs(proxy, open_page):
    page = open_page("data=flat-ring&n=300&n_boot=100", proxy.url)
    page.enter_text("Risk α value", "0.2")
    page.wait_until(lambda: page.query["alpha"] == "0.2")
    with run_app_server(env=os.environ | {"RIDGECI_PASSWORD": PASSWORD}) as (replacement_url, _):
        proxy.target_url = replacement_url
        proxy.drop_connections()
        page.get_by_role("link", "Log in again").click()
        page.enter_text("Password", PASSWORD)
        page.assert_text_visible("With 80% confidence")
        second_page = open_page("data=flat-ring&n=300&n_boot=100", proxy.url)
        second_page.get_by_role("link", "Log out").click()
        for logged_out_page in (second_page, page):
            logged_out_page.assert_text_visible("You are logged out")
