import subprocess
import sys
from pathlib import Path


def test_serve_forwards_arguments(run_cli, monkeypatch):
    calls = []  # `serve` is replaced, so no socket is bound
    monkeypatch.setattr(
        "ridgeci_app.cli.serve.run_server", lambda *args, **kwargs: calls.append((*args, kwargs))
    )
    assert run_cli("serve", "a.csv", "--port", 8123, "--no-browser").exit_status == 0
    [(files, access, limits, options)] = calls
    assert (access.address, access.credentials, limits.max_sessions) == ("127.0.0.1", None, 100)
    assert (files, options["port"], options["open_browser"]) == ([Path("a.csv")], 8123, False)
    for flags, requires_login in [((), True), (("--public",), False)]:
        assert run_cli("serve", "--address", "0.0.0.0", *flags).exit_status == 0
        _, access, _, _ = calls[-1]
        assert (access.credentials is not None) == requires_login
    assert run_cli("serve", "--port", 70000).exit_status == 2


def test_help_lists_subcommands_without_importing_them():
    command = [sys.executable, "-X", "importtime", "-m", "ridgeci_app", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in process.stdout for name in ("serve", "fit", "coverage"))
    assert "numpy" not in process.stderr
