"""The server's log: its format, and the filters that remove noise and credentials."""

import logging
import re

_LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
_MAX_ARGUMENT_LENGTH = 240
_DISCONNECT_ERRORS = ("WebSocketClosedError", "StreamClosedError", "CancelledError")
_DISCONNECT_MESSAGES = (
    "Failed sending message as connection was closed",
    "was scheduled to discard but came back to life",  # a callback was running; the next cleanup discards it
)
_QUERY_STRING = re.compile(r"(?<=\?)\S+")
_QUOTED_REMAINDER = re.compile(r"""(?<!\w)b?['"].*""", re.DOTALL)
_REDACTED = "[redacted]"


def configure_logging() -> None:
    """Write one plain line for each event to standard error."""
    handler = logging.StreamHandler()
    handler.addFilter(_should_log)
    handler.addFilter(_omit_payloads)
    logging.basicConfig(format=_LOG_FORMAT, datefmt="%Y-%m-%d %H:%M:%S", handlers=[handler])
    logging.getLogger("ridgeci").setLevel(logging.INFO)


def install_credential_filters() -> None:
    """Keep passwords, cookies, tokens and OAuth codes out of the records of Tornado, Panel and Bokeh.

    The filters are attached to the loggers, so they apply to every handler and at every level.
    """
    for name in ("tornado.general", "tornado.application"):
        logging.getLogger(name).addFilter(_redact_request_data)
    # It quotes the OAuth state and URLs. The login handlers log the reason for each failure themselves.
    logging.getLogger("panel.auth").disabled = True
    logging.getLogger("bokeh.server.views.ws").addFilter(_is_above_trace_level)


def _should_log(record: logging.LogRecord) -> bool:
    """Return False for the records that a closing tab causes in normal operation."""
    error = record.exc_info[1] if record.exc_info else None
    if type(error).__name__ in _DISCONNECT_ERRORS:
        return False
    return not str(record.msg).endswith(_DISCONNECT_MESSAGES)


def _omit_payloads(record: logging.LogRecord) -> bool:
    """Summarize the arguments of `record` that can contain an upload. Its text and traceback stay whole."""
    if record.name.startswith("bokeh.server") and isinstance(record.args, tuple):
        record.args = tuple(map(_summarize_argument, record.args))
    return True


def _summarize_argument(argument: object) -> object:
    """Return a description of a protocol message or a long frame, and any other `argument` unchanged."""
    if message_type := getattr(argument, "msgtype", None):  # importing Bokeh here would add its handler
        return f"<{message_type} message>"
    if isinstance(argument, str | bytes) and len(argument) > _MAX_ARGUMENT_LENGTH:
        return f"<{type(argument).__name__} of length {len(argument):,}>"
    if isinstance(argument, BaseException):  # the repr of a UnicodeDecodeError contains its whole input
        return f"{type(argument).__name__}: {argument}"
    return argument


def _redact_request_data(record: logging.LogRecord) -> bool:
    """Remove query strings from `record`, and the invalid header, cookie or argument that Tornado quotes."""
    message = _QUERY_STRING.sub(_REDACTED, record.getMessage())
    record.msg = _QUOTED_REMAINDER.sub(_REDACTED, message)
    record.args = ()
    return True


def _is_above_trace_level(record: logging.LogRecord) -> bool:
    """Return False for Bokeh's trace records, which quote the session token."""
    return record.levelno >= logging.DEBUG
