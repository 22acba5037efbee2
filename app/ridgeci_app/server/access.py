"""The access policy of a server: its address, allowed hosts and credentials. Nothing here opens a socket."""

import ipaddress
import os
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from secrets import token_urlsafe
from urllib.parse import urlsplit

from ridgeci_core.frontend import require

_MIN_SECRET_LENGTHS = {"RIDGECI_PASSWORD": 8, "RIDGECI_COOKIE_SECRET": 32}
_AUTHORITY_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")


@dataclass(frozen=True, repr=False)
class PasswordCredentials:
    """One password for all users."""

    password: str
    is_generated: bool
    """Whether the password is random, and must therefore be printed at startup."""


@dataclass(frozen=True, repr=False)
class OAuthCredentials:
    """An OAuth client, and the users who may log in through it."""

    provider: str
    """A key of `panel.auth.AUTH_PROVIDERS`."""
    client_id: str
    client_secret: str
    allowed_users: tuple[str, ...]
    """Lower-case user names, or glob patterns such as `*@example.org`."""


type Credentials = PasswordCredentials | OAuthCredentials


@dataclass(frozen=True, repr=False)
class AccessPolicy:
    """Where a server listens, and which requests it accepts."""

    address: str = "127.0.0.1"
    """The IP address to bind."""
    allowed_hosts: tuple[str, ...] = ()
    """The host names that are accepted in addition to the machine's own."""
    prefix: str = ""
    """The URL path prefix: empty, or with a leading slash and no trailing one."""
    credentials: Credentials | None = None
    """The login method, or None if no login is required."""
    cookie_secret: str = ""
    """The secret from which the key that signs cookies is derived."""
    persist_logins: bool = False
    """Whether `cookie_secret` is configured rather than random, so that logins can survive a restart."""
    allow_framing: bool = False
    """Whether other sites may embed the page in a frame."""

    @classmethod
    def from_options(
        cls,
        address: str = "127.0.0.1",
        allowed_hosts: tuple[str, ...] = (),
        prefix: str = "",
        require_login: bool | None = None,
        environment: Mapping[str, str] = os.environ,
    ) -> AccessPolicy:
        """Return the policy for the options of `ridgeci serve`.

        Parameters
        ----------
        address : str, default "127.0.0.1"
            An IP address, or "localhost".
        allowed_hosts : tuple of str, optional
            Host names. A port is ignored.
        prefix : str, optional
            The URL path prefix, with or without outer slashes.
        require_login : bool, optional
            By default a login is required if `environment` has credentials, or if `address` or one of
            `allowed_hosts` is not loopback. Without credentials, a random password is generated.
        environment : mapping, default `os.environ`
            The source of the credentials and the cookie secret.

        Returns
        -------
        AccessPolicy

        Raises
        ------
        ValueError
            If an option or a variable is invalid, or two variables conflict.
        """
        if address == "localhost":
            address = "127.0.0.1"
        is_ip_address = _parse_ip_address(address) is not None
        require(is_ip_address, "--address", "be an IP address, such as 0.0.0.0", address, repr(address))
        host_names = tuple(_parse_host_name(host) or "" for host in allowed_hosts)
        for host, host_name in zip(allowed_hosts, host_names, strict=True):
            require(host_name, "--allow-host", "be a host name, such as maps.example.org", host, repr(host))
        path = f"/{prefix.strip('/')}".rstrip("/")
        is_valid_path = re.fullmatch(r"(/[\w-][\w.~-]*)*", path, re.ASCII)
        require(is_valid_path, "--prefix", "be a path of letters, digits and dashes", prefix, repr(prefix))

        credentials = None if require_login is False else _read_credentials(environment)
        if require_login is None:
            require_login = credentials is not None or not all(map(is_loopback, (address, *host_names)))
        if not require_login:
            return cls(address, host_names, path)
        cookie_secret = _read_secret("RIDGECI_COOKIE_SECRET", environment)
        return cls(
            address,
            host_names,
            path,
            credentials=credentials or PasswordCredentials(token_urlsafe(12), is_generated=True),
            cookie_secret=cookie_secret or token_urlsafe(32),
            persist_logins=cookie_secret is not None,
        )

    def format_url(self, port: int) -> str:
        """Return the URL of the page at `port`. A wildcard address is replaced by the machine's host name."""
        host = socket.gethostname() if ipaddress.ip_address(self.address).is_unspecified else self.address
        if ":" in host:
            host = f"[{host}]"
        return f"http://{host}:{port}{self.prefix}/"

    def is_allowed_host(self, host_header: str) -> bool:
        """Return whether `host_header` names this server. Its port is ignored, because tunnels change it."""
        host_name = _parse_host_name(host_header)
        if host_name is None:
            return False
        if host_name in self.allowed_hosts or is_loopback(host_name):
            return True
        if is_loopback(self.address):
            return False
        machine_name = socket.gethostname().lower()
        # DNS rebinding can point another site's name at this machine, but cannot produce a literal address.
        is_ip_address = _parse_ip_address(host_name) is not None
        return is_ip_address or host_name in (machine_name, f"{machine_name}.local")


def is_same_origin(origin_header: str, host_header: str) -> bool:
    """Return whether `origin_header` has the host name and port of `host_header`."""
    try:
        origin = urlsplit(origin_header.lower())
    except ValueError:
        return False
    default_port = {"http": ":80", "https": ":443"}.get(origin.scheme)
    if default_port is None:
        return False
    return origin.netloc.removesuffix(default_port) == host_header.lower().removesuffix(default_port)


def is_loopback(host_name: str) -> bool:
    """Return whether `host_name` is "localhost" or a loopback IP address."""
    address = _parse_ip_address(host_name)
    return host_name == "localhost" or (address is not None and address.is_loopback)


def _parse_ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _parse_host_name(authority: str) -> str | None:
    """Return the lower-case host of "host[:port]" without IPv6 brackets, or None if it is malformed."""
    match = _AUTHORITY_PATTERN.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else None


def _read_credentials(environment: Mapping[str, str]) -> Credentials | None:
    password = _read_secret("RIDGECI_PASSWORD", environment)
    provider = environment.get("PANEL_OAUTH_PROVIDER")
    if not provider:
        return PasswordCredentials(password, is_generated=False) if password else None
    if password:
        raise ValueError("set either RIDGECI_PASSWORD or PANEL_OAUTH_PROVIDER, not both")
    values = []
    for name in ("PANEL_OAUTH_KEY", "PANEL_OAUTH_SECRET", "RIDGECI_USERS"):
        if (value := _read_secret(name, environment)) is None:
            raise ValueError(f"PANEL_OAUTH_PROVIDER={provider} needs {name} or {name}_FILE; neither is set")
        values.append(value)
    client_id, client_secret, user_list = values
    allowed_users = tuple(user_list.lower().replace(",", " ").split())
    return OAuthCredentials(provider, client_id, client_secret, allowed_users)


def _read_secret(name: str, environment: Mapping[str, str]) -> str | None:
    """Return the variable `name`, or the content of the file at `{name}_FILE`. Errors omit the value."""
    value = environment.get(name)
    path = environment.get(f"{name}_FILE")
    if path is not None:
        if value is not None:
            raise ValueError(f"set either {name} or {name}_FILE, not both")
        value = Path(path).read_text(encoding="utf-8-sig").strip()
    if value is not None:
        min_length = _MIN_SECRET_LENGTHS.get(name, 1)
        require(len(value) >= min_length, name, f"have {min_length} or more characters", len(value))
    return value
