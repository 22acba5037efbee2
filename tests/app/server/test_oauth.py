"""OAuth login against a mock provider on loopback. The server logs at the most verbose level."""

import base64
import json
import os
import socket
from types import SimpleNamespace
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import pytest

from tests.app.server.mock_provider import (
    ACCESS_TOKEN,
    CLIENT_SECRET,
    CODE,
    DROP_CONNECTION,
    MARKER,
    run_mock_provider,
)
from tests.harness import SERVE_ARGUMENTS, run_server_module

ADDRESS = "member@lab.example"
HTML_BODY = f"<html>Bad gateway for {ACCESS_TOKEN}</html>"
VERBOSE_MAIN = """
import logging, sys
import panel
from ridgeci_app.cli import main

logging.basicConfig()
for name in ("asyncio", "bokeh", "panel", "ridgeci", "tornado"):
    logger = logging.getLogger(name)
    logger.handlers.clear()
    logger.propagate = True
    logger.setLevel(1)
sys.exit(main())
"""


def encode_jwt(claims):
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"e30.{payload}.{MARKER}"


@pytest.fixture(scope="module")
def provider():
    with run_mock_provider() as provider:
        yield provider


def run_oauth_server(provider, directory, **variables):
    """Yield the URL and log path of a server that uses `provider`, then check the log for credentials."""
    (directory / "secret").write_text(f"{CLIENT_SECRET}\n")
    (directory / "verbose_main.py").write_text(VERBOSE_MAIN)
    environment = os.environ | provider.environment
    environment |= {"PANEL_OAUTH_SECRET_FILE": str(directory / "secret"), "PANEL_OAUTH_OPTIONAL": "True"}
    environment |= {"RIDGECI_USERS": "*@lab.example, o'neil@other.example, ada", **variables}
    log_path = directory / "log"
    arguments = ("verbose_main", *SERVE_ARGUMENTS[1:], "--prefix", "ridges")
    with (
        log_path.open("w") as log_file,
        run_server_module(*arguments, env=environment, cwd=directory, stderr=log_file) as (url, _),
    ):
        yield SimpleNamespace(url=url, log_path=log_path)
    assert "DEBUG" in log_path.read_text()
    assert MARKER not in log_path.read_text()


@pytest.fixture(scope="module")
def server(provider, tmp_path_factory):
    yield from run_oauth_server(provider, tmp_path_factory.mktemp("oauth"))


@pytest.fixture(scope="module")
def user_name_server(provider, tmp_path_factory):
    """A server that takes the user name from `preferred_username` instead of `email`."""
    directory = tmp_path_factory.mktemp("oauth")
    yield from run_oauth_server(provider, directory, PANEL_OAUTH_JWT_USER="preferred_username")


@pytest.fixture
def log_in(provider, client):
    """Return a function that sets the provider's responses, and follows the redirects of one login."""

    def run_login(server, *, token_response=None, userinfo_response=(404, {}), state=None, **tokens):
        provider.token_response = token_response or (200, {"access_token": ACCESS_TOKEN, **tokens})
        provider.userinfo_response = userinfo_response
        log_offset = len(server.log_path.read_text())
        browser = client(server.url)
        authorize_url = browser(browser("?data=spiral").location).location
        assert authorize_url.startswith(provider.url)
        parameters = {name: values[0] for name, values in parse_qs(urlsplit(authorize_url).query).items()}
        assert parameters["redirect_uri"] == server.url.rstrip("/")
        query = urlencode({"code": CODE, "state": state or parameters["state"]})
        final_url = f"{parameters['redirect_uri']}?{query}"
        while (response := browser(final_url)).status == 302:
            final_url = urljoin(final_url, response.location)
            assert not final_url.startswith(provider.url), "the login silently started again"
        assert not any("token" in name for name in browser.cookies)
        browser("health")  # the server has then logged the last request
        log = server.log_path.read_text()[log_offset:]
        assert MARKER not in log + response.text
        assert "Traceback" not in log
        return SimpleNamespace(
            status=response.status, text=response.text, url=final_url, log=log, headers=browser.headers
        )

    return run_login


def assert_login_failed(login, status, reason):
    assert login.status == status
    assert "The login failed" in login.text
    assert reason in login.text
    assert reason in login.log
    assert "login-" not in login.headers["Cookie"]


def test_oauth_accepts_only_allowed_users(server, log_in, client):
    login = log_in(server, userinfo_response=(200, {"email": "Member@lab.example"}))
    assert (login.url, login.status) == (f"{server.url}?data=spiral", 200)
    assert client(server.url)("logout", **login.headers).status == 200
    assert client(server.url)(**login.headers).status == 302

    login = log_in(server, userinfo_response=(200, {"email": "<b>@other.example"}))
    assert login.status == 403
    assert "&lt;b&gt;@other.example" in login.text


def test_error_redirect_shows_self_contained_page(server, client):
    response = client(server.url)(f"login?error=access_denied&error_description={CODE}&code={CODE}")
    assert response.status == 401
    assert "The login failed" in response.text
    assert "cdn" not in response.text
    assert "Login failed: 'access_denied'" in server.log_path.read_text()


def build_responses(source, claims):
    """Return the arguments of `log_in` with which the provider sends `claims` in `source`."""
    if source == "userinfo":
        return {"userinfo_response": (200, claims)}
    return {source: encode_jwt(claims)}


@pytest.mark.parametrize("source", ["userinfo", "id_token", "access_token"])
@pytest.mark.parametrize(
    "verification",
    [
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": "False"},
        {"email_verified": 0},
        {"email_verified": None},
        {"verified_email": False},
        {"emailVerified": False},
        {"verified": False},
        {"xms_edov": False},
        {"confirmed_at": None},
        {"https://lab.example/email_verified": False},
    ],
    ids=str,
)
def test_unverified_address_is_rejected(server, log_in, source, verification):
    login = log_in(server, **build_responses(source, {"email": ADDRESS} | verification))
    assert_login_failed(login, 403, "has not verified the address")


@pytest.mark.parametrize("source", ["userinfo", "id_token", "access_token"])
@pytest.mark.parametrize(
    "claims",
    [
        {"email": ADDRESS, "phone_number_verified": False},
        {"email": ADDRESS, "email_verified": True},
        {"email": "o'neil@other.example", "email_verified": "true"},
    ],
    ids=["no_claim", "boolean", "string_and_apostrophe"],
)
def test_address_is_accepted_unless_marked_unverified(server, log_in, source, claims):
    assert log_in(server, **build_responses(source, claims)).status == 200


@pytest.mark.parametrize(
    ("id_claims", "userinfo"),
    [
        ({"email": ADDRESS}, {"email": ADDRESS, "email_verified": False}),
        ({"email_verified": False}, {"email": ADDRESS}),
    ],
)
def test_address_and_verification_may_come_from_different_sources(server, log_in, id_claims, userinfo):
    login = log_in(server, id_token=encode_jwt(id_claims), userinfo_response=(200, userinfo))
    assert_login_failed(login, 403, "has not verified the address")


def test_userinfo_outage_does_not_skip_verification(server, log_in):
    login = log_in(server, id_token=encode_jwt({"email": ADDRESS}), userinfo_response=(503, {}))
    assert_login_failed(login, 502, "userinfo endpoint returned status 503")


@pytest.mark.parametrize(("user_name", "expected_status"), [(ADDRESS, 403), ("ada", 200)])
def test_verification_applies_to_any_claim_with_an_address(
    user_name_server, log_in, user_name, expected_status
):
    claims = {"preferred_username": user_name, "email": ADDRESS, "email_verified": False}
    assert log_in(user_name_server, id_token=encode_jwt(claims)).status == expected_status


@pytest.mark.parametrize("claims", [{}, *({"email": value} for value in (None, "", " ", [ADDRESS]))], ids=str)
def test_missing_address_is_reported(server, log_in, claims):
    assert_login_failed(log_in(server, userinfo_response=(200, claims)), 403, "sent no valid “email”")


@pytest.mark.parametrize("endpoint", ["token", "userinfo"])
@pytest.mark.parametrize(
    ("response", "expected_status", "reason"),
    [
        ((500, {}), 502, "returned status 500"),
        (
            (400, {"error": "invalid_grant", "error_description": f"{CODE} {CLIENT_SECRET} {ACCESS_TOKEN}"}),
            401,
            "returned status 400 with the error invalid_grant",
        ),
        ((200, {"error": CODE}), 401, "returned status 200 with an error"),
        ((200, HTML_BODY), 401, "returned status 200 with a body that is not a JSON object"),
        ((502, HTML_BODY), 502, "returned status 502"),
        ((200, [ACCESS_TOKEN]), 401, "returned status 200 with a body that is not a JSON object"),
        (DROP_CONNECTION, 502, "could not be reached"),
    ],
)
def test_provider_failure_is_logged_without_credentials(
    server, log_in, endpoint, response, expected_status, reason
):
    login = log_in(server, **{f"{endpoint}_response": response})
    assert_login_failed(login, expected_status, f"{endpoint} endpoint {reason}")


def test_malformed_tokens_are_not_logged(server, log_in):
    login = log_in(server, token_response=(200, {"refresh_token": MARKER}))
    assert_login_failed(login, 401, "returned no access token")
    assert_login_failed(log_in(server, id_token=f"{MARKER}.x"), 401, "userinfo endpoint returned status 404")
    assert_login_failed(log_in(server, access_token=f"{MARKER}\n."), 502, "could not be reached")


def test_state_mismatch_is_logged_without_code(server, log_in):
    assert_login_failed(log_in(server, state=MARKER), 401, "state mismatch")


def test_malformed_requests_are_logged_without_credentials(server, client):
    browser = client(server.url)
    assert browser(f"login?code={CODE}%ff").status == 400
    assert browser(f"static/js?code={CODE}").status in (403, 404)
    cookie_suffix = browser("login").getheader("Set-Cookie").partition("=")[0].removeprefix("oauth-state")
    assert browser(Cookie=f"user{cookie_suffix}={MARKER}|1|signature").status == 302
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as connection:
        connection.sendall(f"GET /ridges/ HTTP/1.1\r\nCookie: login={MARKER}\x01\r\n\r\n".encode())
        assert b"400" in connection.recv(100)
    assert MARKER not in server.log_path.read_text()
