"""Two servers behind a real nginx with TLS, configured as in docs/deploying.md, and driven by Chromium.

Only the addresses, the host name and the certificate's paths are substituted.
"""

import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from tests.app.server.mock_provider import ACCESS_TOKEN, CLIENT_SECRET, run_mock_provider
from tests.harness import TIMEOUT_SECONDS, launch_chromium, run_app_server

MANUAL = (Path(__file__).parents[3] / "docs" / "deploying.md").read_text()
NGINX_PATH = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
PASSWORD = "correct horse"
TIMEOUT_MILLISECONDS = 1000 * TIMEOUT_SECONDS
MAIN_CONFIGURATION = """
daemon off;
user root;  # ignored unless the tests run as root, whose temporary directory is private
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    include servers.conf;
}
"""

pytestmark = pytest.mark.skipif(not NGINX_PATH and not os.environ.get("CI"), reason="nginx is not installed")


def build_server_block(port, upstream_url):
    """Return the manual's server block, for the loopback `port` and the app at `upstream_url`."""
    [block] = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
    for documented_text, replacement in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "maps.example.org": "localhost",
        "/etc/ssl/": "",
        "127.0.0.1:5006": urlsplit(upstream_url).netloc,
    }.items():
        assert documented_text in block
        block = block.replace(documented_text, replacement)
    return block


@contextmanager
def run_nginx(directory, upstream_urls):
    """Run nginx with one TLS port for each of `upstream_urls`, and yield the URLs of their pages."""
    assert NGINX_PATH, "nginx is required when CI is set; .ci/run provides it"
    openssl_command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    )
    subprocess.run(
        [*openssl_command.split(), "-keyout", "maps.key", "-out", "maps.pem"], cwd=directory, check=True
    )
    with ExitStack() as stack:
        # nginx inherits the sockets that NGINX lists, so no other process can take their ports meanwhile.
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in upstream_urls]
        for listener in listeners:
            listener.setblocking(False)
        ports = [listener.getsockname()[1] for listener in listeners]
        descriptors = [listener.fileno() for listener in listeners]
        (directory / "servers.conf").write_text(
            "".join(map(build_server_block, ports, upstream_urls, strict=True))
        )
        (directory / "nginx.conf").write_text(MAIN_CONFIGURATION)
        command = [NGINX_PATH, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
        environment = {"NGINX": "".join(f"{descriptor};" for descriptor in descriptors)}
        process = stack.enter_context(subprocess.Popen(command, env=environment, pass_fds=descriptors))
        stack.callback(process.terminate)
        for listener in listeners:
            listener.close()
        yield [f"https://127.0.0.1:{port}/ridges/" for port in ports]


@pytest.fixture(scope="module")
def page_urls(tmp_path_factory):
    """The URL of each server behind nginx, by its login method."""
    with ExitStack() as stack:
        provider = stack.enter_context(run_mock_provider())
        provider.token_response = (200, {"access_token": ACCESS_TOKEN})
        provider.userinfo_response = (200, {"email": "o'neil@lab.example"})
        oauth_variables = {"PANEL_OAUTH_SECRET": CLIENT_SECRET, "RIDGECI_USERS": "o'neil@lab.example"}
        environments = {
            "password": {"RIDGECI_PASSWORD": PASSWORD},
            "oauth": provider.environment | oauth_variables,
        }
        upstream_urls = [
            stack.enter_context(run_app_server("--prefix", "/ridges", env=os.environ | environment))[0]
            for environment in environments.values()
        ]
        urls = stack.enter_context(run_nginx(tmp_path_factory.mktemp("nginx"), upstream_urls))
        yield dict(zip(environments, urls, strict=True))


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def context(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        yield context


def get_login_status(context, url):
    return context.request.get(f"{url}status").text()


@pytest.mark.parametrize("login_method", ["password", "oauth"])
def test_link_with_polygon_window_survives_login(page_urls, context, login_method):
    angles = np.linspace(0, 2 * np.pi, 160, endpoint=False)
    window = shapely.Polygon(np.c_[0.6 + np.cos(angles), 2 * np.sin(angles)])
    wkt = shapely.to_wkt(window, rounding_precision=-1).replace(", ", ",")
    query = urlencode({"data": "flat-ring", "n": 300, "n_boot": 100, "alpha": 0.2, "window": wkt}, safe=",")
    assert 6000 < len(query) < 8000  # above nginx's limit on a response's headers, and below that on a URL
    page = context.new_page()
    visited_urls = []
    page.on("request", lambda request: request.is_navigation_request() and visited_urls.append(request.url))
    page.goto(f"{page_urls[login_method].rstrip('/')}?{query}", wait_until="commit")
    if login_method == "password":
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
    expect(page.get_by_text("With 80% confidence")).to_be_visible(timeout=TIMEOUT_MILLISECONDS)
    assert visited_urls[-1].startswith(page_urls[login_method])
    assert parse_qs(urlsplit(visited_urls[-1]).query) == parse_qs(query)
    assert {(cookie["secure"], cookie["httpOnly"]) for cookie in context.cookies()} == {(True, True)}


def test_servers_on_one_host_keep_separate_logins(page_urls, context):
    password_url, oauth_url = page_urls.values()
    context.request.post(f"{password_url}login", form={"password": PASSWORD}, max_redirects=0)
    assert [get_login_status(context, url) for url in page_urls.values()] == ["in", "out"]
    assert context.request.get(oauth_url).ok
    assert [get_login_status(context, url) for url in page_urls.values()] == ["in", "in"]
    context.request.get(f"{oauth_url}logout")
    assert [get_login_status(context, url) for url in page_urls.values()] == ["in", "out"]
