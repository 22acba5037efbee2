import asyncio
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ridgeci_app
from ridgeci_core.examples import EXAMPLES
from tests.harness import SessionClient

POINTS = EXAMPLES["flat-ring"].draw(400).points


def test_package_import_loads_neither_panel_nor_numpy():
    code = "import sys, ridgeci_app; sys.exit(bool({'panel', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_each_call_serves_separate_data_and_settings(client):
    quakes = pd.DataFrame(POINTS, columns=["lat", "lon"], index=np.arange(400)[::-1] // 2).assign(note="a")
    first_frame = ridgeci_app.explore(POINTS.tolist(), bandwidth=0.3, alpha=0.2, n_boot=100)
    second_frame = ridgeci_app.explore(quakes, bandwidth=35, n_boot=100, height=500)
    assert f'<iframe src="{second_frame.url}"' in second_frame._repr_html_()

    async def wait_for_claim(frame, claim):
        session = await SessionClient.open_session(frame.url)
        await session.wait_until(lambda: session.has_text(claim))
        await session.close()

    asyncio.run(wait_for_claim(first_frame, "With 80% confidence"))
    asyncio.run(wait_for_claim(second_frame, "bandwidth 35 km"))
    http_client = client(first_frame.url)
    assert http_client("/").status == 404
    assert http_client("health").getheader("X-Frame-Options") is None


@pytest.mark.parametrize(
    ("points", "options", "expected_message"),
    [
        (POINTS, {"alpha": 2}, "alpha must"),
        (POINTS[:2], {}, "points"),
        (POINTS, {"weights": "w"}, "no column"),
    ],
)
def test_invalid_input_raises_in_calling_thread(points, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        ridgeci_app.explore(points, **options)
