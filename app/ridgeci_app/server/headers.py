"""Transforms of the headers of every response."""

from html import escape

from tornado.httputil import HTTPHeaders
from tornado.web import OutputTransform

# By default nginx answers 502 if a response's headers exceed 4 KB in total. The rest is for cookies.
_MAX_LOCATION_LENGTH = 2000


class SecurityHeaders(OutputTransform):
    """Adds `HEADERS` to the response."""

    HEADERS: tuple[tuple[str, str], ...] = (
        ("X-Content-Type-Options", "nosniff"),
        ("Referrer-Policy", "same-origin"),
    )

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        """Return the response with `HEADERS`."""
        headers.update(self.HEADERS)
        return status_code, headers, chunk


class NoFramingSecurityHeaders(SecurityHeaders):
    """Also forbids other sites to embed the page in a frame."""

    HEADERS = (*SecurityHeaders.HEADERS, ("X-Frame-Options", "SAMEORIGIN"))


class LongRedirectTransform(OutputTransform):
    """Moves a redirect's URL into the body if it is too long for a proxy's header buffer."""

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        """Return the response or, if its Location is too long, a page that navigates there at once."""
        if len(headers.get("Location", "")) <= _MAX_LOCATION_LENGTH:
            return status_code, headers, chunk
        url = escape(headers.pop("Location"))
        page = (
            '<!DOCTYPE html><title>ridgeci</title><link rel="icon" href="data:,">'
            f'<meta http-equiv="refresh" content="0; url={url}">'
        ).encode()
        headers["Content-Type"] = "text/html; charset=utf-8"
        headers["Content-Length"] = str(len(page))
        headers["Cache-Control"] = "no-store"
        return 200, headers, page
