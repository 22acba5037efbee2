"""The Diagnostics tab."""

import pytest
from playwright.sync_api import expect

PROGRESS_TEXT = "Working out the diagnostics"
SHARPNESS_TEXT = "Sharp: nonridgeness grows"


@pytest.fixture
def received_frames(browser_context):
    """The text frames that pages opened during the test receive on their websockets."""
    frames = []

    def record_frame(payload):
        if isinstance(payload, str):
            frames.append(payload)

    def observe_page(playwright_page):
        playwright_page.on("websocket", lambda websocket: websocket.on("framereceived", record_frame))

    browser_context.on("page", observe_page)
    yield frames
    browser_context.remove_listener("page", observe_page)


def test_diagnostics_are_not_reported_or_sent_until_tab_opens(open_page, received_frames):
    def was_received(text):
        return any(text in frame for frame in received_frames)

    page = open_page("data=sun-cross&bandwidth=0.12&n_boot=250")
    page.wait_until(lambda: page.count_layer_points("ridge"))
    expect(page.playwright_page.locator(".text.progress").filter(has_text="…")).to_have_count(0)
    assert was_received("confidence")
    assert not was_received(PROGRESS_TEXT)
    assert not was_received(SHARPNESS_TEXT)
    assert not page.evaluate_model("gap", "model.data_source.get_length()")

    page.click_tab("Diagnostics")
    page.assert_text_visible(SHARPNESS_TEXT)
    assert was_received(SHARPNESS_TEXT)
    page.click_button("Equations (28) and (29) as printed")
    page.assert_text_visible("(28) gives β′ =")
    page.click_button("Small gap")
    page.wait_until(lambda: page.evaluate_model("gap", "model.visible && model.data_source.get_length()"))
    page.click_tab("Plots")
    page.wait_until(lambda: not page.evaluate_model("gap", "model.visible"))
