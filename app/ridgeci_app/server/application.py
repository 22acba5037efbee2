"""The Tornado application. It validates every request before Bokeh and Panel handle it."""

import logging
import socket
from collections.abc import Sequence
from functools import partial
from secrets import token_bytes
from typing import Any, NamedTuple

from bokeh.application.handlers import Handler
from bokeh.core.validation import silence
from bokeh.core.validation.warnings import EMPTY_LAYOUT
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.util.token import check_token_signature, get_session_id
from panel.io.application import Application
from panel.io.server import get_static_routes
from panel.io.state import set_curdoc
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop, PeriodicCallback
from tornado.web import RequestHandler
from tornado.websocket import WebSocketClosedError

from ridgeci_app import widgets
from ridgeci_app.resources import ASSETS_DIRECTORY
from ridgeci_app.server.access import AccessPolicy, is_loopback, is_same_origin
from ridgeci_app.server.cookies import USER_COOKIE, read_cookie
from ridgeci_app.server.headers import LongRedirectTransform, NoFramingSecurityHeaders, SecurityHeaders
from ridgeci_app.server.login import LoginAuthProvider, configure_login, get_login_id
from ridgeci_app.server.login_store import LoginSessionStore
from ridgeci_app.server.session_registry import SessionRegistry
from ridgeci_app.server.status_page import render_status_page

_logger = logging.getLogger("ridgeci")
_PLAIN_TEXT_HEADERS = {"Content-Type": "text/plain; charset=utf-8"}
_CLOSE_GOING_AWAY = 1001  # the websocket close code of a tab that is closed or navigates away
_STATIC_PREFIXES = ("/static/", "/components/", "/fonts/")
_PAGE_PATHS = ("/", "/ws", "/login", "/logout")
_EXPIRY_CHECK_MILLISECONDS = 250
# The responses of /status, which tell a disconnected page (connection.js) what to do.
_STATUS_RELOAD = "in"
_STATUS_LOGGED_OUT = "out"


def start_server(
    sockets: Sequence[socket.socket], access: AccessPolicy, sessions: SessionRegistry
) -> BaseServer:
    """Start serving the page on the running event loop.

    Parameters
    ----------
    sockets : sequence of socket.socket
        Listening sockets.
    access : AccessPolicy
        The allowed hosts, path prefix and credentials.
    sessions : SessionRegistry
        The registry that opens and closes each tab's session.

    Returns
    -------
    BaseServer
        The running server.
    """
    silence(EMPTY_LAYOUT)  # a tab of the page is empty until it is first opened
    widgets.import_all_widgets()
    application = _RidgeApplication(access, sessions)
    # Only a proxy on this machine is trusted to report the client's address. Uploads use the websocket.
    http_server = HTTPServer(application, xheaders=is_loopback(access.address), max_body_size=2**16)
    server = BaseServer(IOLoop.current(), application, http_server)
    http_server.add_sockets(sockets)
    server.start()
    return server


class _FixedResponse(NamedTuple):
    status: int
    body: str
    headers: dict[str, str] = _PLAIN_TEXT_HEADERS


class _SessionCreationHandler(Handler):
    """Opens a session in `on_session_created`, because the registry may be used only on the event loop."""

    def __init__(self, sessions: SessionRegistry, requires_login: bool) -> None:
        super().__init__()
        self._session_registry = sessions
        self._requires_login = requires_login

    async def on_session_created(self, session_context: Any) -> None:
        """Register the session and schedule the construction of its page."""
        with set_curdoc(session_context.document):
            self._session_registry.open_session(self._requires_login)
        # The HTML is rendered next. It has the first rank, so that the browser can start to load scripts.
        async with self._session_registry.queue.acquire(0):
            pass

    def process_request(self, request: Any) -> dict[str, Any]:
        """Return the overrides of the session token's payload, which the websocket sends in a header.

        Without "arguments" the token does not grow with the URL, and the session reads them from `request`.
        `panel.state.user` reads the cookie "user".
        """
        user_cookie = read_cookie(request, USER_COOKIE)
        return {"arguments": None, "cookies": {"user": user_cookie} if user_cookie else {}}

    def modify_document(self, doc: Any) -> None:
        """Do nothing: Bokeh calls this hook in a thread."""


class _RidgeApplication(BokehTornado):
    """Bokeh's application, with host and origin checks, session limits and login expiry."""

    def __init__(self, access: AccessPolicy, sessions: SessionRegistry) -> None:
        self._access = access
        self._session_registry = sessions
        self._open_connections: dict[Any, tuple[Any, Any]] = {}
        """The websocket handler and the Bokeh session of each connection."""
        super().__init__(
            Application(_SessionCreationHandler(sessions, requires_login=access.credentials is not None)),
            prefix=access.prefix,
            extra_patterns=get_static_routes({"fonts": str(ASSETS_DIRECTORY / "fonts")}),
            use_index=False,
            sign_sessions=True,
            secret_key=token_bytes(32),
            include_headers=["Host"],  # these are copied into the page
            include_cookies=[],
            check_unused_sessions_milliseconds=500,
            unused_session_lifetime_milliseconds=60_000,  # the time that a slow page has to connect
            keep_alive_milliseconds=0,
            websocket_ping_interval=30,  # unlike Bokeh's pings, these close an unresponsive connection
            **configure_login(access),
        )
        self._login_store: LoginSessionStore | None = None
        if isinstance(self.auth_provider, LoginAuthProvider):
            self._login_store = self.auth_provider.store
            self._login_store.on_revoke = sessions.terminate_login_sessions
        # Expiry is polled, because it follows the wall clock and a timer stops during system suspend.
        self._expiry_check = PeriodicCallback(self._close_expired_connections, _EXPIRY_CHECK_MILLISECONDS)
        self.add_transform(SecurityHeaders if access.allow_framing else NoFramingSecurityHeaders)
        self.add_transform(LongRedirectTransform)

    def start(self) -> None:
        """Start Bokeh's periodic jobs and, if a login is required, the check for expired logins."""
        super().start()
        if self._login_store is not None:
            self._expiry_check.start()

    async def stop_async(self) -> None:
        """Stop the periodic jobs, the websockets and the sessions."""
        self._expiry_check.stop()
        for websocket, _ in self._open_connections.values():
            # Bokeh's handler would start a task when the client replies, after the event loop has ended.
            websocket.on_close = lambda: None
            _close_websocket(websocket)
        await super().stop_async()

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        """Route `request` to Bokeh, unless it is rejected or has a fixed response."""
        response = self._check_host_and_origin(request) or self._get_fixed_response(request)
        if response:
            return self.get_handler_delegate(request, _FixedResponseHandler, {"response": response})
        return super().find_handler(request, **kwargs)

    def new_connection(self, protocol: Any, socket: Any, application_context: Any, session: Any) -> Any:
        """Attach the websocket `socket` to `session`, if its login is still active."""
        if not self._is_authenticated(socket.request):
            _close_websocket(socket)
        if socket.ws_connection is None:  # the tab closed, or its login ended, while it was loading
            raise WebSocketClosedError
        socket.set_nodelay(True)  # a message is several small frames, which TCP would delay by 40 ms
        connection = super().new_connection(protocol, socket, application_context, session)
        self._open_connections[connection] = socket, session
        self._session_registry.attach_socket(
            session.id, get_login_id(socket.request), partial(_close_websocket, socket)
        )
        return connection

    def client_lost(self, connection: Any) -> None:
        """Expire the session of `connection`. A disconnected page starts a new session and never rejoins."""
        websocket, session = self._open_connections.pop(connection)
        session.request_expiration()
        # A page whose login has expired navigates away too, but it resumes after the next login.
        if websocket.close_code == _CLOSE_GOING_AWAY and self._is_authenticated(websocket.request):
            self._session_registry.discard_session(session.id)
        super().client_lost(connection)

    def log_request(self, handler: RequestHandler) -> None:
        """Log failed requests only. The query is omitted: it may contain coordinates or an OAuth code."""
        request = handler.request
        status = handler.get_status()
        if status >= 400:
            fields = (status, request.method, request.path, request.remote_ip, request.host)
            _logger.warning("%d for %s %.100r from %s to %.60r", *fields)

    def _is_authenticated(self, request: HTTPServerRequest) -> bool:
        return self._login_store is None or get_login_id(request) in self._login_store

    def _close_expired_connections(self) -> None:
        """Close each websocket whose login has ended. Its state is retained, as after any disconnect."""
        for websocket, _ in list(self._open_connections.values()):
            if websocket.ws_connection is not None and not self._is_authenticated(websocket.request):
                _logger.info("Closing a tab whose login has expired")
                _close_websocket(websocket)

    def _get_reconnect_status(self, request: HTTPServerRequest) -> str:
        """Return the response of /status. After expiry, a reload redirects through the login and resumes."""
        is_expired = self._login_store is not None and self._login_store.is_expired(get_login_id(request))
        return _STATUS_RELOAD if is_expired or self._is_authenticated(request) else _STATUS_LOGGED_OUT

    def _check_host_and_origin(self, request: HTTPServerRequest) -> _FixedResponse | None:
        """Return a 403 response if `request` has an unknown host or is cross-origin, or else None."""
        headers = request.headers
        if not self._access.is_allowed_host(headers.get("Host", "")):
            return _FixedResponse(403, "Unknown host. Start the server with --allow-host and this name.\n")
        # A browser sends no Origin header when another site loads the page as an image or a script.
        is_embedded = (
            headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
            and headers.get("Sec-Fetch-Dest") != "document"
            and not self._access.allow_framing
        )
        is_cross_origin = any(
            not is_same_origin(origin, request.host) for origin in headers.get_list("Origin")
        )
        if is_embedded or is_cross_origin:
            return _FixedResponse(403, "Requests from other sites are refused.\n")
        return None

    def _get_fixed_response(self, request: HTTPServerRequest) -> _FixedResponse | None:
        """Return the response to `request`, or None if Bokeh handles it."""
        if request.path == self.prefix:
            return _FixedResponse(302, "", {"Location": f"{self.prefix}/?{request.query}".rstrip("?")})
        path = request.path.removeprefix(self.prefix) if request.path.startswith(self.prefix) else ""
        if path == "/health":
            return _FixedResponse(200, "ok\n")
        if path == "/status":
            return _FixedResponse(200, self._get_reconnect_status(request))
        if path not in _PAGE_PATHS and not path.startswith(_STATIC_PREFIXES):
            return _FixedResponse(404, "Not found.\n")
        if path == "/ws" and not self._has_session(request):
            return _FixedResponse(403, "This tab's session is over. Load the page again.\n")
        # These arguments would let a URL set the session ID, or the origin of the page's scripts.
        if path == "/" and any(name.startswith("bokeh-") for name in request.query_arguments):
            return _FixedResponse(400, "A link may not have values whose names start with “bokeh-”.\n")
        if path == "/" and (reason := self._session_registry.check_capacity()):
            page = render_status_page(
                "The server is full", error=reason, link_text="Try again", link_url=f"?{request.query}"
            )
            return _FixedResponse(503, page, {"Retry-After": "30"})
        return None

    def _has_session(self, request: HTTPServerRequest) -> bool:
        """Return whether a websocket's token names an existing session. A new one would evade the limits."""
        token = request.headers.get("Sec-WebSocket-Protocol", "").rpartition(",")[2].strip()
        try:
            is_signed = check_token_signature(token, self.secret_key, signed=True)
        except ValueError:
            return False
        return is_signed and get_session_id(token) in {session.id for session in self.get_sessions("/")}


def _close_websocket(websocket: Any) -> None:
    """Close `websocket`, which carries all uploads and downloads, and discard its remaining messages."""
    # Tornado delivers incoming messages until the client acknowledges the close, for up to five seconds.
    websocket.on_message = lambda message: None
    websocket.close()


class _FixedResponseHandler(RequestHandler):
    def initialize(self, response: _FixedResponse) -> None:
        """Store the `response` to send."""
        self._response = response

    def prepare(self) -> None:
        """Send the response, whatever the request's method."""
        self.set_status(self._response.status)
        for name, value in ({"Cache-Control": "no-store"} | self._response.headers).items():
            self.set_header(name, value)
        self.finish(self._response.body)
