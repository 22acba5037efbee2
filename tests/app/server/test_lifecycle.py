"""Startup errors and shutdown of `ridgeci serve`."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from ridgeci_app.cli import main
from tests.harness import SessionClient, run_app_server


def get_startup_error(*arguments):
    """Run `ridgeci serve` with `arguments`, assert that it exits with status 2, and return its stderr."""
    command = [sys.executable, "-m", "ridgeci_app", "serve", "--no-browser", *map(str, arguments)]
    completed = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (completed.returncode, completed.stdout) == (2, "")
    return completed.stderr


def test_missing_file_is_reported(tmp_path):
    assert "gone.csv: there is no such file" in get_startup_error(tmp_path / "gone.csv", "--port", 0)


def test_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        expected = f"ridgeci serve: port {port} is in use; choose another with --port\n"
        assert get_startup_error("--port", port) == expected


@pytest.mark.parametrize("flag", ["--max-visitors", "--max-memory", "--max-seconds"])
def test_zero_limit_is_rejected(flag, capsys, monkeypatch):
    monkeypatch.delattr("ridgeci_app.cli.serve.run_server")
    with pytest.raises(SystemExit, match=r"^2$"):
        sys.exit(main(["serve", flag, "0"]))
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert f"{flag} must be" in stderr


def test_generated_password_is_valid_and_sigint_stops_busy_server_cleanly(client):
    async def interrupt_computation(url, headers, server_process):
        tab = await SessionClient.open_session(f"{url}?data=flat-ring&n_boot=100000", headers)
        await tab.wait_until(lambda: tab.has_text("of 100,000 replicates"))
        server_process.send_signal(signal.SIGINT)
        return await asyncio.to_thread(server_process.communicate, timeout=30)

    with run_app_server("--login", stderr=subprocess.PIPE) as (url, server_process):
        password = re.search(r"password is (\S+)", server_process.stdout.readline())[1]
        browser = client(url)
        assert browser("login", {"password": password}).status == 303
        _, log = asyncio.run(interrupt_computation(url, browser.headers, server_process))
    assert server_process.returncode == 0
    messages = [line.split(" ", 2)[2] for line in log.splitlines()]
    assert messages.pop(0).startswith(f"INFO Shared analyses are stored in {os.environ['XDG_DATA_HOME']}")
    # Bokeh skips the close of a session that is in a callback at that moment.
    assert [message for message in messages if message != "INFO A tab closed (0 open)"] == [
        "INFO A tab opened (1 open)",
        "INFO Stopped",
    ]
