"""A mock OAuth provider on loopback, which authorizes every browser."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlencode, urlsplit

# Every credential contains the marker, so that one search of the log finds any of them.
MARKER = "confidential"
CLIENT_SECRET = f"{MARKER}_client_secret"
CODE = f"{MARKER}_code"
ACCESS_TOKEN = f"{MARKER}_access_token"
DROP_CONNECTION = (0, None)


class MockProviderHandler(BaseHTTPRequestHandler):
    """Sends the server's `token_response` or `userinfo_response`, if the request has valid credentials."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        is_valid = form["client_secret"] == [CLIENT_SECRET] and form["code"] == [CODE]
        self.send_content(*(self.server.token_response if is_valid else (401, {})))

    def do_GET(self):
        if self.path.startswith("/authorize"):
            self.redirect_with_code()
            return
        is_valid = self.headers["Authorization"] == f"Bearer {self.server.token_response[1]['access_token']}"
        self.send_content(*(self.server.userinfo_response if is_valid else (401, {})))

    def redirect_with_code(self):
        parameters = parse_qs(urlsplit(self.path).query)
        query = urlencode({"code": CODE, "state": parameters["state"][0]})
        self.send_response(302)
        self.send_header("Location", f"{parameters['redirect_uri'][0]}?{query}")
        self.end_headers()

    def send_content(self, status, content):
        if (status, content) != DROP_CONNECTION:
            self.send_response(status)
            self.end_headers()
            self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def run_mock_provider():
    """Yield the provider. Its `environment` points a server at it, but lacks the client secret."""
    with ThreadingHTTPServer(("127.0.0.1", 0), MockProviderHandler) as provider:
        provider.url = f"http://127.0.0.1:{provider.server_port}/"
        provider.environment = {
            "PANEL_OAUTH_PROVIDER": "generic",
            "PANEL_OAUTH_KEY": "ridgeci",
            "PANEL_OAUTH_AUTHORIZE_URL": f"{provider.url}authorize",
            "PANEL_OAUTH_TOKEN_URL": provider.url,
            "PANEL_OAUTH_USER_URL": provider.url,
        }
        Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()
