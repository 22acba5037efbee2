import logging

import pytest
from bokeh.protocol import Protocol

from ridgeci_app.server.logs import _should_log, configure_logging


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Session 'abc' was scheduled to discard but came back to life", False),
        ("Failed sending message as connection was closed", False),
        ("A computation failed", True),
        (ValueError("not a string"), True),
    ],
)
def test_disconnect_records_are_dropped_and_errors_are_logged(message, expected):
    assert _should_log(logging.makeLogRecord({"msg": message})) is expected


def test_errors_are_logged_in_full_without_uploaded_content(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("bokeh"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("bokeh"), "handlers", [])
    configure_logging()
    content = "private,row\n" * 100
    message = Protocol().assemble('{"msgtype": "PATCH-DOC", "msgid": "1"}', "{}", '{"chunk": "private"}')
    error = UnicodeDecodeError("utf-8", content.encode(), 0, 1, "invalid start byte")
    for payload in (message, content, content.encode()):
        logging.getLogger("bokeh.server.views.ws").error("Failed: %r: %r", payload, error, exc_info=error)
    # Bokeh logs the traceback of a callback as the text of a record.
    traceback_text = "  File 'module.py', line 1\n" * 50 + "KeyError: 'last line'"
    logging.getLogger("bokeh.util.tornado").error(traceback_text)
    log = capsys.readouterr().err
    assert "private" not in log
    assert "<PATCH-DOC message>" in log
    assert log.count("invalid start byte") == 6
    assert traceback_text in log
