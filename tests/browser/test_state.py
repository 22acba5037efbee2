"""Consistency of the page, the URL and the browser history."""

from playwright.sync_api import expect


def test_undo_redo_history_navigation_and_reload_preserve_state(open_page):
    page = open_page("data=flat-ring&n=500&n_boot=100")

    def wait_for_query(**expected):
        page.wait_until(lambda: expected == {key: page.query.get(key) for key in expected})

    def get_outline_x(layer):
        renderer = f"model.renderers.find((renderer) => renderer.name === '{layer}')"
        return page.evaluate_model("map", f"{renderer}?.data_source.data.x.join()")

    page.enter_text("Risk α value", "0,2")
    wait_for_query(alpha="0.2")
    page.enter_text("Replicates value", "2,000")
    wait_for_query(n_boot="2000")
    page.click_button("Undo")
    wait_for_query(alpha="0.2", n_boot="100")
    page.keyboard.press("Control+z")
    page.assert_text_visible("With 90% confidence")
    page.keyboard.press("Control+Shift+z")
    page.assert_text_visible("With 80% confidence")
    expect(page.get_by_role("textbox", "Risk α value")).to_have_value("0.2")

    page.click_button("Pin band")
    page.enter_text("Replicates value", "300")
    page.click_tab("Method")
    page.select_option("Bootstrap", "Multiplier")
    wait_for_query(bootstrap="multiplier", n_boot="300", side="method")
    page.wait_until(lambda: get_outline_x("pinned"))
    pinned_outline_x = get_outline_x("pinned")
    page.click_tab("Learn")
    page.click_button("Next")
    wait_for_query(lesson="ridge", step="2")
    page.playwright_page.go_back()
    page.assert_text_visible("From points to a landscape")
    page.playwright_page.go_back()
    expect(page.get_by_role("combobox", "Bootstrap")).to_be_visible()
    page.playwright_page.go_forward()
    page.playwright_page.go_forward()
    page.assert_text_visible("No slope across")

    page.playwright_page.reload()
    page.assert_text_visible("No slope across")
    page.click_tab("Explore")
    page.assert_text_visible("With 80% confidence")
    expect(page.get_by_role("combobox", "Bootstrap")).to_have_value("Multiplier")
    page.wait_until(lambda: get_outline_x("pinned") == pinned_outline_x != get_outline_x("band"))


def test_share_opens_in_other_tab_until_it_is_deleted(open_page):
    title = "<img src=x> $$x$$"
    page = open_page("data=flat-ring&n=300&n_boot=50&alpha=0.3&view=0,1,0,1")
    page.click_button("Share")
    expect(page.get_by_role("textbox", "Title")).to_have_value("Flat ring")
    page.assert_text_visible("Anyone who can open this server")
    page.get_by_role("textbox", "Title").fill(title)
    page.click_button("Create link")
    page.assert_text_visible(f"“{title}” is shared")
    query = page.get_by_role("textbox", "Link").input_value().partition("?")[2]

    colleague_page = open_page(query)
    colleague_page.assert_text_visible("With 70% confidence")
    menu = colleague_page.get_by_role("combobox", "Data set")
    expect(menu).to_have_value(f"{title} (shared)")
    page.click_button(f"Delete {title}")
    page.click_button("Delete for everyone")
    expect(menu).to_have_value(f"{title} (from a link)")


def test_rejected_input_shows_error_below_control_on_phone_and_keeps_url(open_page):
    page = open_page("data=flat-ring&n=500&n_boot=100")
    page.playwright_page.set_viewport_size({"width": 390, "height": 844})
    page.click_tab("Data")
    page.select_option("Add a filter", "x")
    for name, text, message in [
        ("x from", "9", "No rows are left"),
        ("Replicates value", "3", "Replicates must be a whole number from 10"),
    ]:
        page.enter_text(name, text)
        alert = page.playwright_page.get_by_role("alert").filter(has_text=message)
        expect(alert).to_be_visible()
        textbox = page.get_by_role("textbox", name)
        assert 0 < alert.bounding_box()["y"] - textbox.bounding_box()["y"] < 100
        expect(textbox).not_to_have_value(text)
    page.wait_until(lambda: (page.query.get("filter"), page.query["n_boot"]) == ("x~~", "100"))
