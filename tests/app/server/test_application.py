"""One server on loopback, with a password and a path prefix."""

import asyncio
import os
import random
import re
import signal
from types import SimpleNamespace

import pytest
from tornado.httpclient import HTTPClientError

from tests.harness import SessionClient, connect_websocket, fetch_session_token, run_app_server

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log_path = tmp_path_factory.mktemp("server") / "log"
    arguments = ("--prefix", "ridges", "--allow-host", "maps.example", "--max-visitors", 2)
    environment = os.environ | {"RIDGECI_PASSWORD": PASSWORD}
    with (
        log_path.open("w") as log_file,
        run_app_server(*arguments, stderr=log_file, env=environment) as (url, server_process),
    ):
        yield SimpleNamespace(url=url, log_path=log_path)
        server_process.send_signal(signal.SIGTERM)
        assert server_process.wait(30) == 0
        assert PASSWORD not in server_process.stdout.read() + log_path.read_text()
    for line in log_path.read_text().splitlines():
        assert re.match(r"[\d-]{10} [\d:]{8} (INFO|WARNING) ", line)


@pytest.fixture
def anonymous_client(server, client):
    return client(server.url)


@pytest.fixture
def logged_in_client(server, client):
    browser = client(server.url)
    assert browser("login", {"password": PASSWORD}).status == 303
    return browser


async def assert_websocket_forbidden(url, token, headers):
    with pytest.raises(HTTPClientError) as error_info:
        await connect_websocket(url, token, headers)
    assert error_info.value.code == 403


async def wait_until_sessions_closed(server):
    async with asyncio.timeout(30):
        while re.findall(r"\((\d+) open\)", server.log_path.read_text())[-1] != "0":
            await asyncio.sleep(0.05)


def test_health_check_needs_no_login_and_prefix_is_enforced(anonymous_client):
    assert anonymous_client("health").text == "ok\n"
    assert anonymous_client("/ridges?alpha=0.2").location == "/ridges/?alpha=0.2"
    for path in ("/", "/health", "/ridgeshealth", "autoload.js"):
        assert anonymous_client(path).status == 404


def test_login_redirects_to_requested_query(anonymous_client):
    login_url = anonymous_client("?data=spiral&alpha=0.2").location
    form_page = anonymous_client(login_url)
    assert 'type="password"' in form_page.text
    assert not re.search(r'<script|(src|href)="(?!data:)', form_page.text)
    assert form_page.getheader("X-Frame-Options") == "SAMEORIGIN"
    assert anonymous_client(login_url, {"password": "wrong"}).status == 401
    assert anonymous_client().status == 302
    response = anonymous_client(login_url, {"password": PASSWORD})
    assert response.location == "./?data=spiral&alpha=0.2"
    [cookie] = [header for header in response.headers.get_all("Set-Cookie") if header.startswith("user-")]
    assert all(attribute in cookie for attribute in ("HttpOnly", "SameSite=Lax", "Path=/ridges/"))
    assert (
        anonymous_client("login?//other.example/", {"password": PASSWORD}).location == "./?//other.example/"
    )


def test_session_token_does_not_grow_with_query(server, logged_in_client):
    async def run_scenario():
        padding = random.Random(0).randbytes(3000).hex()
        token = await fetch_session_token(f"{server.url}?padding={padding}", logged_in_client.headers)
        websocket = await connect_websocket(server.url, token, logged_in_client.headers)
        await websocket.read_message()
        websocket.close(1001)
        await wait_until_sessions_closed(server)
        return token

    assert len(asyncio.run(run_scenario())) < 1000


def test_undecodable_password_is_not_logged(server, anonymous_client):
    assert anonymous_client("login", {"password": PASSWORD.encode() + b"\xff"}).status == 400
    assert PASSWORD not in server.log_path.read_text()


def test_logout_revokes_cookies_and_closes_tabs_of_that_login(server, logged_in_client, client):
    cloned_client = client(server.url)
    cloned_client.cookies = dict(logged_in_client.cookies)
    second_client = client(server.url)
    second_client("login", {"password": PASSWORD})

    async def run_scenario():
        url = f"{server.url}?data=flat-ring&n=300&n_boot=100"
        first_tab = await SessionClient.open_session(url, logged_in_client.headers)
        second_tab = await SessionClient.open_session(url, second_client.headers)
        assert 'href="./?alpha=0.2"' in logged_in_client("logout?alpha=0.2").text
        with pytest.raises(ConnectionError):
            await first_tab.wait_until(lambda: False)
        await second_tab.wait_until_idle()
        await second_tab.move_slider("alpha", 0.3)
        await second_tab.close()
        await wait_until_sessions_closed(server)

    asyncio.run(run_scenario())
    assert logged_in_client().status == 302
    assert cloned_client().status == 302
    assert cloned_client("status").text == "out"
    assert second_client("status").text == "in"


def test_wrong_passwords_are_rate_limited_per_ip_address(anonymous_client):
    responses = [anonymous_client("login", {"password": "wrong"}, X_Real_Ip="192.0.2.7") for _ in range(21)]
    assert [response.status for response in responses] == [401] * 20 + [429]
    assert anonymous_client("login", {"password": PASSWORD}, X_Real_Ip="192.0.2.7").status == 429
    assert anonymous_client("login", {"password": PASSWORD}).status == 303


@pytest.mark.parametrize("path", ["", "health", "login", "ws", "static/js/bokeh.min.js"])
def test_unknown_host_and_cross_site_requests_are_rejected(logged_in_client, path):
    assert "Unknown host" in logged_in_client(path, Host="other.example").text
    assert "other sites" in logged_in_client(path, Origin="http://other.example").text
    assert "other sites" in logged_in_client(path, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="image").text


def test_allowed_host_and_cross_site_navigation_are_accepted(anonymous_client):
    assert anonymous_client("health", Host="maps.example", Origin="https://maps.example").status == 200
    assert anonymous_client("login", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200


def test_bokeh_query_arguments_are_rejected(logged_in_client):
    assert logged_in_client("?bokeh-session-id=shared").status == 400
    assert logged_in_client("?bokeh-absolute-url=elsewhere").status == 400


def test_websocket_requires_login_same_origin_and_existing_session(server, logged_in_client):
    url = server.url
    headers = logged_in_client.headers

    async def run_scenario():
        token = await fetch_session_token(url, headers)
        await assert_websocket_forbidden(url, token, {})
        await assert_websocket_forbidden(url, token, headers | {"Origin": "http://127.0.0.1:1"})
        await assert_websocket_forbidden(url, "invalid.token", headers)
        websocket = await connect_websocket(url, token, headers | {"Origin": url.removesuffix("/ridges/")})
        assert "ACK" in await websocket.read_message()
        websocket.close(1001)
        await wait_until_sessions_closed(server)
        await assert_websocket_forbidden(url, token, headers)

    asyncio.run(run_scenario())


def test_session_limit_returns_503_and_query_cannot_name_a_file(server, logged_in_client, tmp_path):
    data_path = tmp_path / "private.csv"
    data_path.write_text("x,y\n" + "".join(f"{i},{i * i % 17}\n" for i in range(99)))

    async def run_scenario():
        first_tab = await SessionClient.open_session(
            f"{server.url}?data={data_path}", logged_in_client.headers
        )
        second_tab = await SessionClient.open_session(
            f"{server.url}?data={data_path}", logged_in_client.headers
        )
        await first_tab.wait_until(lambda: first_tab.has_text("must be in the menu"))
        response = logged_in_client('?alpha="><b>')
        assert response.status == 503
        assert "2 open tabs" in response.text
        assert '"><b>' not in response.text
        assert logged_in_client("health").status == 200
        await first_tab.close()
        await second_tab.close()
        await wait_until_sessions_closed(server)

    asyncio.run(run_scenario())
