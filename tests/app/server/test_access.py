"""The access policy of a server. No socket is opened."""

import socket

import pytest

from ridgeci_app.server.access import AccessPolicy, OAuthCredentials, PasswordCredentials, is_same_origin

GITHUB_VARIABLES = {
    "PANEL_OAUTH_PROVIDER": "github",
    "PANEL_OAUTH_KEY": "key",
    "PANEL_OAUTH_SECRET": "secret",
}


def make_policy(environment=None, **options) -> AccessPolicy:
    return AccessPolicy.from_options(**options, environment=environment or {})


@pytest.mark.parametrize("address", ["127.0.0.1", "localhost", "::1"])
def test_loopback_requires_login_only_if_requested_or_configured(address):
    assert make_policy(address=address).credentials is None
    assert make_policy(address=address, require_login=True).credentials.is_generated
    policy = make_policy({"RIDGECI_PASSWORD": "long enough"}, address=address)
    assert policy.credentials == PasswordCredentials("long enough", is_generated=False)


@pytest.mark.parametrize(
    "options",
    [{"address": "0.0.0.0"}, {"address": "::"}, {"address": "192.0.2.7"}, {"allowed_hosts": ("a.example",)}],
)
def test_non_loopback_server_generates_secrets_unless_public(options):
    first_policy = make_policy(**options)
    second_policy = make_policy(**options)
    password = first_policy.credentials.password
    assert password != second_policy.credentials.password
    assert first_policy.cookie_secret != second_policy.cookie_secret
    assert len(password) >= 16
    assert password not in f"{first_policy!r} {first_policy.credentials!r}"
    assert make_policy(**options, require_login=False).credentials is None


def test_secrets_are_read_from_files(tmp_path):
    (tmp_path / "password").write_bytes("\ufeffcontraseña\r\n".encode())
    (tmp_path / "users").write_text("Ada@example.org\n*@lab.example, grace\n")
    credentials = make_policy({"RIDGECI_PASSWORD_FILE": str(tmp_path / "password")}).credentials
    assert credentials.password == "contraseña"
    credentials = make_policy(GITHUB_VARIABLES | {"RIDGECI_USERS_FILE": str(tmp_path / "users")}).credentials
    expected_users = ("ada@example.org", "*@lab.example", "grace")
    assert credentials == OAuthCredentials("github", "key", "secret", expected_users)


@pytest.mark.parametrize(
    ("environment", "options", "expected_message"),
    [
        ({}, {"address": ""}, "--address must"),
        ({}, {"allowed_hosts": ("https://a.example/",)}, "--allow-host must"),
        ({}, {"allowed_hosts": ("*",)}, "--allow-host must"),
        ({}, {"prefix": "a/(.*)"}, "--prefix must"),
        ({}, {"prefix": "../a"}, "--prefix must"),
        ({"RIDGECI_PASSWORD": ""}, {}, "RIDGECI_PASSWORD must have 8"),
        ({"RIDGECI_COOKIE_SECRET": "short"}, {"require_login": True}, "RIDGECI_COOKIE_SECRET must have 32"),
        ({"RIDGECI_PASSWORD": "long enough", "RIDGECI_PASSWORD_FILE": "a"}, {}, "not both"),
        (GITHUB_VARIABLES | {"RIDGECI_PASSWORD": "long enough"}, {}, "not both"),
        (GITHUB_VARIABLES, {}, "needs RIDGECI_USERS"),
    ],
)
def test_invalid_configuration_names_the_option(environment, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        make_policy(environment, **options)


def test_host_header_is_matched_by_name():
    loopback_policy = make_policy()
    network_policy = make_policy(address="0.0.0.0", allowed_hosts=("Maps.example:8443",))
    for host in ("localhost:5006", "127.0.0.1:9000", "[::1]:5006"):
        assert loopback_policy.is_allowed_host(host)
        assert network_policy.is_allowed_host(host)
    for host in ("maps.example", "192.0.2.7:5006"):
        assert not loopback_policy.is_allowed_host(host)
        assert network_policy.is_allowed_host(host)
    for host in ("", "other.example", "localhost.other.example", "other.example@localhost", "a.maps.example"):
        assert not loopback_policy.is_allowed_host(host)
        assert not network_policy.is_allowed_host(host)
    assert network_policy.format_url(80) == f"http://{socket.gethostname()}:80/"
    assert network_policy.is_allowed_host(socket.gethostname())
    assert make_policy(address="::1", prefix="a/b/").format_url(80) == "http://[::1]:80/a/b/"


def test_origin_must_match_host_name_and_port():
    assert is_same_origin("https://maps.example", "Maps.example:443")
    assert is_same_origin("http://localhost:5006", "localhost:5006")
    for origin in (
        "http://localhost:8888",
        "http://localhost",
        "http://other.example:5006",
        "null",
        "http://[",
    ):
        assert not is_same_origin(origin, "localhost:5006")
