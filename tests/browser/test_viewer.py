"""The manual's example of an app that embeds a `RidgeViewer`, served by `panel serve`."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ridgeci_app.resources import RIDGECREST_PATH

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "deploying.md"


@pytest.fixture
def host_app_url(tmp_path):
    """The URL of the example app."""
    script = re.search(r"## In your own Panel app.*?```python\n(.*?)```", MANUAL_PATH.read_text(), re.S)[1]
    (tmp_path / "app.py").write_text(script)
    pd.read_csv(RIDGECREST_PATH).rename(columns={"M": "mag"}).to_csv(tmp_path / "quakes.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    flags = f"--address 127.0.0.1 --port {port} --allow-websocket-origin 127.0.0.1:{port}".split()
    command = [sys.executable, "-m", "panel", "serve", "app.py", *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("app running at" in line for line in process.stderr)
            yield f"http://127.0.0.1:{port}/app"
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


def test_viewer_and_host_app_update_each_other(host_app_url, open_page):
    page = open_page("host_parameter=1", host_app_url)
    summary = page.playwright_page.locator("pre")
    page.assert_text_visible("829 rows")
    page.wait_until(lambda: "90%" in summary.text_content())
    page.enter_text("Risk α value", "0.2")
    page.wait_until(lambda: "80%" in summary.text_content())
    host_alpha_input = page.playwright_page.get_by_label("My risk")
    assert float(host_alpha_input.input_value()) == 0.2
    host_alpha_input.fill("0.3")
    host_alpha_input.press("Enter")
    page.assert_text_visible("With 70% confidence")

    page.click_button("Magnitude 3 and up")
    expected_row_count = (pd.read_csv(RIDGECREST_PATH).M >= 3).sum()
    page.assert_text_visible(f"{expected_row_count} rows")
    page.click_button("Export")
    with page.playwright_page.expect_download() as download_event:
        page.playwright_page.get_by_role("menuitem").filter(has_text="rows.csv").click()
    assert len(pd.read_csv(download_event.value.path())) == expected_row_count
    assert page.query == {"host_parameter": "1"}
