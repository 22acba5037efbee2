"""The request handlers for login, by password or through one of Panel's OAuth providers, and for logout."""

import hmac
import json
import logging
import time
import traceback
from base64 import urlsafe_b64encode
from collections import deque
from fnmatch import fnmatchcase
from secrets import token_hex
from types import TracebackType
from typing import Any, NoReturn

from bokeh.server.auth_provider import AuthProvider, NullAuth
from panel.auth import AUTH_PROVIDERS, OAuthLoginHandler
from panel.config import config
from tornado.httputil import HTTPServerRequest, responses
from tornado.web import Finish, HTTPError, RequestHandler

from ridgeci_app.internals import OAuthProviderSpec
from ridgeci_app.server import cookies
from ridgeci_app.server.access import AccessPolicy, Credentials, OAuthCredentials, PasswordCredentials
from ridgeci_app.server.login_store import LoginSessionStore, get_state_directory
from ridgeci_app.server.logs import install_credential_filters
from ridgeci_app.server.oauth import OAuthLoginError, fetch_user_name
from ridgeci_app.server.status_page import render_status_page
from ridgeci_core.frontend import require
from ridgeci_core.runtime import LRUCache

_logger = logging.getLogger("ridgeci")
_SECONDS_PER_DAY = 86_400
_MAX_FAILURES_PER_MINUTE = 20  # from one IP address
_UNSUPPORTED_PROVIDERS = {"password", "pam", "auth_code"}  # these need a form, or use no client secret
_MAX_PENDING_QUERY_BYTES = 2**24  # in total, of the OAuth logins that are in progress
# The browser keeps the ID of an expired login, so that the server can distinguish expiry from logout.
_LOGIN_COOKIE_EXTRA_DAYS = 7


def configure_login(access: AccessPolicy) -> dict[str, Any]:
    """Configure Panel and the loggers for the login that `access` requires.

    Parameters
    ----------
    access : AccessPolicy
        The server's credentials, cookie secret and path prefix.

    Returns
    -------
    dict
        Keyword arguments for `BokehTornado`.

    Raises
    ------
    ParameterError
        If the OAuth provider is not supported.
    """
    credentials = access.credentials
    if credentials is None:
        return {"auth_provider": NullAuth()}
    install_credential_filters()
    # The secret depends on the password, so that a new password invalidates all existing logins.
    password = credentials.password if isinstance(credentials, PasswordCredentials) else ""
    secret = hmac.digest(access.cookie_secret.encode(), password.encode(), "sha256").hex()
    config.cookie_secret = secret  # type: ignore[misc]
    config.cookie_path = f"{access.prefix}/"  # type: ignore[misc]
    directory = get_state_directory() if access.persist_logins else None
    store = LoginSessionStore(secret, _SECONDS_PER_DAY * config.oauth_expiry, directory)
    return {"auth_provider": LoginAuthProvider(credentials, store), "cookie_secret": secret}


def get_login_id(request: HTTPServerRequest) -> str:
    """Return the login ID in the cookies of `request`, whether or not it is active, or else ""."""
    return cookies.read_cookie(request, cookies.LOGIN_COOKIE)


def _raise_redirect(handler: RequestHandler, path: str, query: str, status: int = 302) -> NoReturn:
    """End the request of `handler` with a redirect to `path` and the query string `query`."""
    handler.set_status(status)
    handler.set_header("Location", f"{path}?{query}" if query else path)
    raise Finish


class LoginAuthProvider(AuthProvider):
    """Bokeh's authentication hooks. A request needs an active login and, with OAuth, an allowed user name.

    Attributes
    ----------
    credentials : PasswordCredentials or OAuthCredentials
        The login method.
    store : LoginSessionStore
        The active logins.
    failed_attempts : deque of (float, str)
        The monotonic time and the IP address of each recent wrong password.
    pending_queries : LRUCache of str
        The query string to return to after an OAuth login, by that login's `state` parameter.
    """

    login_url = "/login"
    logout_url = "/logout"

    def __init__(self, credentials: Credentials, store: LoginSessionStore) -> None:
        self.credentials = credentials
        self.store = store
        self.failed_attempts: deque[tuple[float, str | None]] = deque(maxlen=10_000)
        self.pending_queries: LRUCache[str] = LRUCache(_MAX_PENDING_QUERY_BYTES, _estimate_entry_bytes)
        self._login_handler: type[RequestHandler] = _PasswordLoginHandler
        if isinstance(credentials, OAuthCredentials):
            self._login_handler = _create_oauth_handler_class(credentials)
        super().__init__()

    @property
    def login_handler(self) -> type[RequestHandler]:
        """The handler class for `login_url`."""
        return self._login_handler

    @property
    def logout_handler(self) -> type[RequestHandler]:
        """The handler class for `logout_url`."""
        return _LogoutHandler

    @property
    def get_user(self) -> Any:
        """The function that returns a request's user name, or None to redirect it to `login_url`."""
        return self._authenticate_request

    def _authenticate_request(self, handler: RequestHandler) -> str | None:
        request = handler.request
        user_name = cookies.read_signed_cookie(handler, cookies.USER_COOKIE)
        if not user_name or get_login_id(request) not in self.store:
            if request.path == config.cookie_path:
                # Tornado's redirect would encode the query again as `next`, at up to three times its length.
                _raise_redirect(handler, f"{request.path}login", request.query)
            return None
        if isinstance(self.credentials, PasswordCredentials):
            return user_name
        # An OAuth provider authenticates all of its accounts, so the allowlist decides.
        if any(fnmatchcase(user_name.lower(), pattern) for pattern in self.credentials.allowed_users):
            return user_name
        _logger.warning("%.200r is not in RIDGECI_USERS", user_name)
        handler.set_status(403)
        error = f"Ask whoever runs this server to let in {user_name}."
        raise Finish(
            render_status_page("Not on the list", error=error, link_text="Log out", link_url="logout")
        )


def _estimate_entry_bytes(query: str) -> int:
    return len(query) + 256  # the key and the cache's own objects


class _BaseLoginHandler(RequestHandler):
    """Sets the login cookies, and reports a failure without quoting the request."""

    application: Any

    def set_login_cookies(self, user_name: str) -> None:
        """Log the browser in as `user_name`. An active login is reused, so that a logout ends all tabs."""
        store = self.application.auth_provider.store
        login_id = get_login_id(self.request)
        if login_id not in store:
            login_id = store.create_login()
        cookies.write_signed_cookie(self, cookies.USER_COOKIE, user_name)
        cookie_days = config.oauth_expiry + _LOGIN_COOKIE_EXTRA_DAYS
        cookies.write_cookie(self, cookies.LOGIN_COOKIE, login_id, cookie_days)

    def log_exception(
        self, typ: type[BaseException] | None, value: BaseException | None, tb: TracebackType | None
    ) -> None:
        """Log why the login failed. The message of an unexpected exception may contain a credential."""
        if reason := _get_failure_reason(value):
            _logger.warning("Login failed: %.200r", reason)
        else:
            frame = traceback.extract_tb(tb)[-1]
            _logger.error("Login failed: %s at %s:%s", type(value).__name__, frame.filename, frame.lineno)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        """Send a page with the reason for the failure."""
        error = kwargs.get("exc_info", (None, None))[1]
        if isinstance(error, OAuthLoginError):
            self.set_status(error.status)
        reason = _get_failure_reason(error) or "The server's log says why."
        self.finish(render_status_page("The login failed", error=reason, link_text="Try again"))


def _get_failure_reason(error: BaseException | None) -> str | None:
    """Return a description of `error` that contains no credential, or None if `error` is unexpected."""
    if isinstance(error, OAuthLoginError):
        return str(error)
    if isinstance(error, HTTPError):  # its `log_message` can quote an argument
        return error.reason or responses.get(error.status_code)
    return None


class _PasswordLoginHandler(_BaseLoginHandler):
    """The password form. The query string is that of the view to return to."""

    def get(self) -> None:
        """Send the password form."""
        self._send_form(200)

    def post(self) -> None:
        """Check the submitted password, unless the client's IP address is rate-limited."""
        auth_provider = self.application.auth_provider
        client_ip = self.request.remote_ip
        now = time.monotonic()
        password = self.get_body_argument("password", "")
        failure_count = sum(
            attempt_ip == client_ip and now - attempt_time < 60
            for attempt_time, attempt_ip in auth_provider.failed_attempts
        )
        if failure_count >= _MAX_FAILURES_PER_MINUTE:
            self._send_form(429, "Too many wrong passwords. Try again in a minute.")
        elif hmac.compare_digest(password.encode(), auth_provider.credentials.password.strip().encode()):
            self.set_login_cookies(token_hex(8))  # one name for each browser, so only it joins its sessions
            _raise_redirect(self, "./", self.request.query, status=303)
        else:
            auth_provider.failed_attempts.append((now, client_ip))
            self._send_form(401, "That is not the password.")

    def _send_form(self, status: int, error: str = "") -> None:
        self.set_status(status)
        dark = "theme=dark" in self.request.query
        self.finish(render_status_page("Log in", error=error, has_password_form=True, dark=dark))


class _OAuthHandlerMixin(_BaseLoginHandler, OAuthLoginHandler):
    """Replaces the code exchange of a Panel login handler. The provider's tokens are not stored."""

    def get_state(self) -> str:
        """Return a random `state`, and store the query string of the view to return to under it.

        Panel's state contains the whole URL, which would overflow its cookie and be sent to the provider.
        """
        state_json = json.dumps({"state_id": token_hex(16)})  # Panel requires base64 of a JSON object
        state = urlsafe_b64encode(state_json.encode()).decode()
        self.application.auth_provider.pending_queries.get_or_compute(state, lambda: self.request.query)
        return state

    def set_state_cookie(self, state: str) -> None:
        """Bind `state` to this browser."""
        cookies.write_signed_cookie(self, cookies.OAUTH_STATE_COOKIE, state)

    def get_state_cookie(self) -> str:
        """Return the state that is bound to this browser, and delete its cookie."""
        cookies.delete_cookie(self, cookies.OAUTH_STATE_COOKIE)
        return cookies.read_signed_cookie(self, cookies.OAUTH_STATE_COOKIE)

    async def get_authenticated_user(
        self, redirect_uri: str, client_id: str, state: str, client_secret: Any = None, code: Any = None
    ) -> str | None:
        """Log in with `code`, whose `state` Panel has validated. Without one, redirect to the provider."""
        if not code:
            return await super().get_authenticated_user(redirect_uri, client_id, state)
        user_name = await fetch_user_name(
            OAuthProviderSpec.from_handler(self),
            code=code,
            redirect_uri=redirect_uri,
            client_id=client_id,
            client_secret=client_secret,
        )
        self.set_login_cookies(user_name)
        query = self.application.auth_provider.pending_queries.get_if_present(state)
        _raise_redirect(self, "./", query or "")


def _create_oauth_handler_class(credentials: OAuthCredentials) -> type[RequestHandler]:
    """Pass `credentials` to Panel, and return its handler for their provider with `_OAuthHandlerMixin`."""
    provider = credentials.provider
    supported_providers = sorted(AUTH_PROVIDERS.keys() - _UNSUPPORTED_PROVIDERS)
    rule = f"be one of {', '.join(supported_providers)}"
    require(provider in supported_providers, "PANEL_OAUTH_PROVIDER", rule, provider, repr(provider))
    config.oauth_provider = provider  # type: ignore[misc]
    config.oauth_key = credentials.client_id  # type: ignore[misc]
    config.oauth_secret = credentials.client_secret  # type: ignore[misc]
    panel_handler = AUTH_PROVIDERS[provider]
    return type(panel_handler.__name__, (_OAuthHandlerMixin, panel_handler), {})


class _LogoutHandler(RequestHandler):
    application: Any

    def get(self) -> None:
        """Revoke the login and clear its cookies. The query string is that of the view to return to."""
        self.application.auth_provider.store.revoke_login(get_login_id(self.request))
        for name in (cookies.USER_COOKIE, cookies.LOGIN_COOKIE):
            cookies.delete_cookie(self, name)
        self.set_header("Cache-Control", "no-store")
        query = self.request.query
        page = render_status_page(
            "You are logged out",
            link_text="Log in again",
            link_url=f"./?{query}".rstrip("?"),
            dark="theme=dark" in query,
        )
        self.finish(page)
