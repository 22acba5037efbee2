import asyncio
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urljoin, urlsplit

import pytest

from ridgeci_app.model.limits import ResourceLimits
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.worker import Worker
from ridgeci_app.server import application, process
from ridgeci_app.server.access import AccessPolicy
from ridgeci_app.server.session_registry import SessionRegistry


class CookieClient:
    """An HTTP client that stores cookies, follows no redirect, and connects only to the port of `url`."""

    def __init__(self, url):
        self.url = url
        self.cookies = {}

    @property
    def headers(self):
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    def __call__(self, path="", form=None, **headers):
        """Send a GET, or a POST of `form`, and return the response with `text` and `location` added."""
        connection = HTTPConnection("127.0.0.1", urlsplit(self.url).port, timeout=60)
        target = urlsplit(urljoin(self.url, path))._replace(scheme="", netloc="").geturl()
        headers = self.headers | {name.replace("_", "-"): value for name, value in headers.items()}
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            connection.request("POST", target, urlencode(form), headers)
        else:
            connection.request("GET", target, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        response.location = response.getheader("Location")
        connection.close()
        for header in response.headers.get_all("Set-Cookie", []):
            self.cookies |= {name: cookie.coded_value for name, cookie in SimpleCookie(header).items()}
        return response


@pytest.fixture
def client():
    """Return a factory of `CookieClient` instances."""
    return CookieClient


@pytest.fixture
def run_with_server():
    """Return a function that runs `await scenario(url, registry)` against a server in this process.

    It then waits until all sessions have closed.
    """

    async def run_scenario(scenario):
        listener = process.create_listener("127.0.0.1", 0)
        registry = SessionRegistry(DatasetRegistry(), ResourceLimits())
        server = application.start_server([listener], AccessPolicy(), registry)
        await scenario(AccessPolicy().format_url(listener.getsockname()[1]), registry)
        async with asyncio.timeout(30):
            while registry.session_count:
                await asyncio.sleep(0.1)
        Worker.close_all()  # a running job must not post to the event loop after it has closed
        await server.stop_async()

    return lambda scenario: asyncio.run(run_scenario(scenario))
