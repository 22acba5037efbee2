"""The login's cookies, under names that no other server on the same host name uses."""

from typing import Any
from zlib import crc32

from panel.auth import cookie_options
from panel.config import config
from tornado.httputil import HTTPServerRequest, split_host_and_port
from tornado.web import RequestHandler

USER_COOKIE = "user"
LOGIN_COOKIE = "login"  # unlike the user cookie, it is never copied into the page
OAUTH_STATE_COOKIE = "oauth-state"


def read_cookie(request: HTTPServerRequest, name: str) -> str:
    """Return the value of this server's cookie `name` in `request`, or "" if there is none."""
    cookie = request.cookies.get(_qualify_name(request, name))
    return cookie.value if cookie else ""


def write_cookie(handler: RequestHandler, name: str, value: str | bytes, expires_days: float) -> None:
    """Set this server's cookie `name` to `value` in the response of `handler`, for `expires_days`."""
    options: dict[str, Any] = cookie_options(handler) | {"expires_days": expires_days}
    handler.set_cookie(_qualify_name(handler.request, name), value, **options)


def read_signed_cookie(handler: RequestHandler, name: str) -> str:
    """Return the value of the signed cookie `name`, or "" if it is missing, expired or invalid."""
    signed_value = read_cookie(handler.request, name)
    return (handler.get_signed_cookie(name, signed_value, max_age_days=config.oauth_expiry) or b"").decode()


def write_signed_cookie(handler: RequestHandler, name: str, value: str) -> None:
    """Set the cookie `name` to `value` and its signature, for the lifetime of a login."""
    write_cookie(handler, name, handler.create_signed_value(name, value), config.oauth_expiry)


def delete_cookie(handler: RequestHandler, name: str) -> None:
    """Make the browser delete this server's cookie `name`."""
    handler.clear_cookie(_qualify_name(handler.request, name), **cookie_options(handler))


def _qualify_name(request: HTTPServerRequest, name: str) -> str:
    """Return `name` with a checksum of the port and the path prefix.

    A browser shares a cookie among all ports of a host, and sends it to all paths below its own. The port is
    that of the Host header, because tunnels to two machines can end at the same port number.
    """
    _, port = split_host_and_port(request.host)
    return f"{name}-{crc32(f'{port}{config.cookie_path}'.encode()):08x}"
