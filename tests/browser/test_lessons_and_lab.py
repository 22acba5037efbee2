"""The lessons, whose claims are compared with the displayed values, their layout, and the coverage lab."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from ridgeci_app.learn.lessons import load_lessons
from tests.browser.browser_page import BrowserPage

SIMULATION_TIMEOUT_MILLISECONDS = 120_000
VIEWPORT_SIZES = [(1280, 720), (1024, 768), (768, 1024)]  # projectors and tablets
FIND_LAYOUT_ERRORS_SCRIPT = Path(__file__).with_name("layout_errors.js").read_text()
GET_LINE_WIDTH_SCRIPT = """([plot, layer]) => {
    const renderers = [...Bokeh.documents[0].get_model_by_name(plot).renderers]
    return renderers.find((renderer) => renderer.name === layer).glyph.line_width.value
}"""


class LessonPage(BrowserPage):
    """A `BrowserPage` with the keyboard actions and the outputs of the lessons and the coverage lab.

    Attributes
    ----------
    layout_errors : dict
        The results of `record_layout_errors`, by case name and viewport width.
    """

    def __init__(self, playwright_page):
        super().__init__(playwright_page)
        self.layout_errors = {}
        self._viewport_sizes = list(VIEWPORT_SIZES)
        self._step_title = ""

    def record_layout_errors(self, case_name):
        """Wait for all displayed values, then check the layout at each of `VIEWPORT_SIZES`."""
        expect(self.playwright_page.locator("output").filter(has_text="…", visible=True)).to_have_count(0)
        self._viewport_sizes.reverse()  # start at the current size, which saves one resize
        for width, height in self._viewport_sizes:
            self.playwright_page.set_viewport_size({"width": width, "height": height})
            self.layout_errors[case_name, width] = self.playwright_page.evaluate(FIND_LAYOUT_ERRORS_SCRIPT)

    def wait_for_step(self, expected_title):
        """Wait for the heading `expected_title`, and record the layout errors of that step."""
        expect(self.playwright_page.get_by_role("heading", name=expected_title)).to_be_visible()
        self._step_title = expected_title
        self.record_layout_errors(expected_title)

    def press_button(self, name):
        """Press Enter on the button called `name`."""
        self.get_by_role("button", name).press("Enter")

    def advance_step(self, expected_title):
        """Go to the next step, whose heading is `expected_title`. The button must keep the focus."""
        next_button = self.playwright_page.get_by_role("button", name=re.compile("^Next|^The end"))
        next_button.press("Enter")
        self.wait_for_step(expected_title)
        assert next_button.is_disabled() or next_button.evaluate("(button) => button.matches(':focus')")

    def submit_prediction(self, choice, expected_feedback="Correct."):
        """Answer the step's question with `choice`, wait for `expected_feedback`, and check the layout."""
        self.press_button(choice)
        expect(self.playwright_page.locator(".answer > b").first).to_have_text(expected_feedback)
        self.record_layout_errors(f"{self._step_title}, answered")

    def assert_output_text(self, name, expected_text):
        """Wait until the output element `name` has `expected_text`."""
        expect(self.playwright_page.locator(f"output[name={name}]")).to_have_text(expected_text)

    def read_number(self, name, previous_value=None):
        """Wait until the output element `name` has a number other than `previous_value`, and return it."""
        output = self.playwright_page.locator(f"output[name={name}]")

        def parse_number():
            number_match = re.match(r"-?[\d.]+", output.text_content().replace("−", "-").replace(",", ""))
            return float(number_match[0]) if number_match else None

        self.wait_until(lambda: parse_number() not in (None, previous_value))
        return parse_number()

    def read_coverage(self, sample_count):
        """Return the covered count and the percentage of the support after `sample_count` samples."""
        pattern = re.compile(f"overed in \\d+ of {sample_count} sample")
        summary_text = self.playwright_page.get_by_text(pattern).text_content(
            timeout=SIMULATION_TIMEOUT_MILLISECONDS
        )
        percentage_text = self.playwright_page.locator(".board dd").last.text_content()
        return int(summary_text.split()[2]), float(percentage_text[:-1])

    def get_line_width(self, plot, layer):
        """Return the line width of `layer` in `plot`, in pixels."""
        return self.playwright_page.evaluate(GET_LINE_WIDTH_SCRIPT, [plot, layer])


def check_ridge_lesson(page):
    assert page.playwright_page.locator("math").count() > 0
    page.advance_step("No slope across")
    expect(page.playwright_page.locator(".keys small")).to_have_text(
        re.compile("0 resets · Enter probes at the cross$")
    )
    off_ridge_nonridgeness = page.read_number("nonridgeness")
    assert 1 < off_ridge_nonridgeness <= page.read_number("gradient_norm")
    page.press_button("Move to the nearest ridge")
    assert page.read_number("nonridgeness", off_ridge_nonridgeness) == 0
    assert page.read_number("gradient_norm") > 0 > page.read_number("curvature")
    page.advance_step("A crest, not a valley")
    page.submit_prediction("It is", "Not quite.")
    page.read_number("nonridgeness")
    page.press_button("Probe the level spot")
    page.assert_output_text("classification", "No ridge: it curves upward.")
    assert (
        page.read_number("nonridgeness")
        == page.read_number("gradient_norm")
        == 0
        < page.read_number("curvature")
    )
    page.advance_step("Move the landscape")
    page.assert_output_text("n", "400")
    page.get_by_role("application", "Map").press("Enter")
    page.assert_output_text("n", "408")


def check_bandwidth_lesson(page):
    page.advance_step("Too small: noise")
    assert page.read_number("curve_count") > 20
    page.press_button("h = 0.2")
    page.assert_output_text("curve_count", "1 piece")
    page.advance_step("Too large: bias")
    page.submit_prediction("Inside again")
    assert page.read_number("radius") < 0.7 * page.read_number("true_radius")
    page.advance_step("What more data can mend")
    page.submit_prediction("Noise")
    width = page.read_number("width")
    radius = page.read_number("radius")
    page.press_button("50,000 points")
    assert width / page.read_number("width", width) == pytest.approx(5, abs=1)
    assert page.read_number("radius") == pytest.approx(radius, abs=0.02)


def check_bootstrap_lesson(page):
    page.advance_step("One replicate")
    page.assert_output_text("replicate_count", "1")
    first_replicate = page.get_layer_points("replicate")
    page.press_button("Draw one")
    page.assert_output_text("replicate_count", "2")
    page.wait_until(
        lambda: np.array_equal(page.get_layer_points("previous_replicates"), first_replicate, equal_nan=True)
    )
    page.submit_prediction("Where they are few")
    page.advance_step("Keep the worst error")
    page.press_button("Draw 100")
    page.assert_output_text("replicate_count", "101")
    page.wait_until(lambda: page.get_layer_column("partial_histogram", "top").sum() == 101)
    assert page.get_layer_points("newest")[0, 0] == pytest.approx(page.read_number("supremum"), abs=0.03)
    page.advance_step("The quantile becomes the region")
    page.submit_prediction("Widen")
    threshold = page.read_number("threshold")
    region_percentage = page.read_number("support_fraction")
    page.enter_text("Risk α value", "0.01")
    assert page.read_number("threshold", threshold) > threshold
    assert page.read_number("support_fraction") > region_percentage
    page.advance_step("How far to look")
    default_rho_threshold = page.read_number("threshold")
    page.enter_text("Reach ρₙ value", "1.2")
    assert page.read_number("threshold", default_rho_threshold) > default_rho_threshold >= threshold


def check_coverage_lesson(page):
    page.advance_step("A region is right or wrong")
    page.read_coverage(1)
    page.advance_step("A promise about the long run")
    page.submit_prediction("About 10")
    page.press_button("Draw 100")
    covered_count, region_percentage = page.read_coverage(101)
    assert 5 <= 101 - covered_count <= 16
    assert page.playwright_page.locator(".board").evaluate(
        "(board) => board.scrollWidth <= board.clientWidth + 2"
    )
    page.press_button("Open a miss")
    page.assert_text_visible("✕ Misses")
    page.advance_step("Why it works")
    actual_suprema = page.get_layer_points("rug")[::3, 0]
    assert (actual_suprema <= page.get_layer_points("quantile")[0, 0]).mean() == pytest.approx(0.9, abs=0.08)
    page.enter_text("Risk α value", "0.5")
    assert page.read_coverage(1)[1] < region_percentage


def check_crossings_lesson(page):
    page.advance_step("A crossing is a knife edge")
    page.assert_output_text("gap", "the bars meet")
    page.submit_prediction("It breaks")
    for balance, weaker_bar in [("1.05", "vertical"), ("0.95", "horizontal")]:
        page.enter_text("Balance value", balance)
        page.assert_output_text("gap", re.compile(f"the {weaker_bar} bar has a gap"))
    page.advance_step("Every sample tips the balance")
    assert page.read_number("curve_count") > 1
    page.advance_step("The region keeps it whole")
    assert page.read_number("curve_count") > 1
    assert page.read_number("component_count") == 1
    assert page.read_number("loop_count") == 4


def check_flatness_lesson(page):
    page.advance_step("A flat ridge")
    page.submit_prediction("Move")
    assert page.read_number("density_ratio") < 1.5
    flat_max_width = page.read_number("max_width")
    page.advance_step("An uneven ridge")
    assert page.read_number("density_ratio") == pytest.approx(4, abs=1)
    assert page.read_number("max_width") > flat_max_width
    page.advance_step("Telling them apart")
    uneven_statistic = page.read_number("test_statistic")
    page.press_button("Flat ring")
    assert page.read_number("test_statistic", uneven_statistic) < min(
        uneven_statistic, page.read_number("critical_value")
    )
    page.assert_output_text("decision", "“flat” is not rejected")


def check_pitfalls_lesson(page):
    page.advance_step("A web of filaments")
    page.submit_prediction("None")
    assert page.read_number("curve_count") > 10
    page.advance_step("The edge of the survey")
    marked_percentage = page.read_number("significant_fraction")
    assert marked_percentage > 90
    assert page.read_number("support_fraction") < 30
    page.press_button("Allow for the edges")
    assert page.read_number("significant_fraction", marked_percentage) < 10
    page.advance_step("One threshold for a real catalogue")
    unstandardized_percentage = page.read_number("support_fraction")
    assert unstandardized_percentage > 90
    page.press_button("Standardized")
    assert page.read_number("support_fraction", unstandardized_percentage) < 0.65 * unstandardized_percentage


def check_scales_lesson(page):
    page.advance_step("Narrow: the faint one is lost")
    assert page.read_number("strand_count") == 3
    page.advance_step("Wide: the strands merge")
    page.submit_prediction("No")
    assert page.read_number("strand_count") == 1
    page.advance_step("Each at its own scale")
    assert page.read_number("broad_bandwidth") > 3 * page.read_number("strand_bandwidth")
    assert page.read_number("strand_count") == 3
    assert page.read_number("broad_recall") > 70


def check_band_lesson(page):
    page.advance_step("Two sets, two targets")
    assert (
        page.read_number("ridge_radius")
        < page.read_number("centerline_radius")
        == pytest.approx(1, abs=0.015)
    )
    page.advance_step("A faint filament")
    assert page.read_number("region_width") > 2 * page.read_number("band_width")
    page.advance_step("A dense bend")
    page.submit_prediction("The band")
    page.advance_step("What the band assumes")
    page.assert_text_visible("in 1 of 1 path")


LESSON_CHECKS = {
    "ridge": check_ridge_lesson,
    "bandwidth": check_bandwidth_lesson,
    "bootstrap": check_bootstrap_lesson,
    "coverage": check_coverage_lesson,
    "crossings": check_crossings_lesson,
    "flatness": check_flatness_lesson,
    "pitfalls": check_pitfalls_lesson,
    "scales": check_scales_lesson,
    "band": check_band_lesson,
}


@pytest.mark.timeout(600)
def test_lesson_claims_match_displayed_values_and_layout_has_no_errors(open_page):
    page = LessonPage(open_page("lesson=bootstrap&step=3&present=1").playwright_page)
    page.assert_text_visible("The quantile becomes the region")
    page.press_button("Lesson 1: What is a ridge?")
    page.wait_for_step("From points to a landscape")
    for lesson_key, check_lesson in LESSON_CHECKS.items():
        check_lesson(page)
        page.wait_until(lambda key=lesson_key: page.query["lesson"] == key)
        expect(page.get_by_role("button", "Open in the explorer")).to_be_visible()
        accessibility_tree = page.playwright_page.locator("body").aria_snapshot()
        assert not re.search(r"- (button|slider|textbox)(:|$)", accessibility_tree, re.M)
    page.press_button("Open in the explorer")
    page.wait_until(lambda: page.query.get("data") == "uneven-ring")
    assert page.query["bandwidth"] == "0.25"
    assert "lesson" not in page.query

    # The header has the most buttons on the Explore tab of a server that requires a login.
    page.playwright_page.get_by_text("Log out").evaluate("""(link) => {
        link.hidden = false
        link.getRootNode().host.removeAttribute("data-empty")
    }""")
    page.record_layout_errors("Explore")
    assert {case: errors for case, errors in page.layout_errors.items() if errors} == {}
    steps = [step for lesson in load_lessons().values() for step in lesson.steps]
    expected_cases = {step.title for step in steps} | {
        f"{step.title}, answered" for step in steps if step.choices
    }
    assert {case_name for case_name, _ in page.layout_errors} == {*expected_cases, "Explore"}


def test_lab_follows_explorer_settings_and_presenter_mode_is_reversible(open_page):
    page = LessonPage(open_page("data=flat-ring&n=600&bandwidth=0.25&n_boot=100&alpha=0.025").playwright_page)
    page.get_by_role("tab", "Coverage lab").press("Enter")
    page.assert_text_visible("600 points at bandwidth 0.25")
    page.assert_text_visible("promised 97.5%")
    page.assert_text_visible("too few to give a share")
    initial_view = page.get_view_bounds("sample map")
    page.press_button("Zoom in")
    page.wait_until(lambda: page.get_view_bounds("sample map")[1] < 0.8 * initial_view[1])
    page.press_button("Reset the view")
    page.wait_until(lambda: np.allclose(page.get_view_bounds("sample map"), initial_view))
    page.press_button("Draw one")
    page.read_coverage(2)
    page.playwright_page.get_by_role("button", name="Sample 2 ").press("ArrowLeft")
    page.assert_text_visible("Sample 1:")
    get_set_button = page.get_by_role("group", "Confidence set to judge").get_by_role
    get_set_button("button", name="Band").press("Enter")
    page.assert_text_visible("1 path, judged along 100% of the truth")
    page.wait_until(lambda: page.query.get("judge") == "band")
    page.select_option("Data set", "Ridgecrest earthquakes")
    page.assert_text_visible("known only for the simulated filaments")
    get_set_button("button", name="Ridge region").press("Enter")
    page.assert_text_visible("829 points at their own local bandwidth")
    page.wait_until(lambda: page.query["data"] == "ridgecrest")
    assert page.query["tab"] == "lab"

    hint = page.playwright_page.get_by_text("The chance that a band or the region misses").last
    initial_line_width = page.get_line_width("sample map", "truth")
    page.press_button("Presenter mode")
    expect(hint).to_be_hidden()
    page.wait_until(lambda: page.get_line_width("sample map", "truth") > initial_line_width)
    page.wait_until(lambda: page.query.get("present") == "1")
    page.press_button("Presenter mode")
    expect(hint).to_be_visible()
    page.wait_until(lambda: page.get_line_width("sample map", "truth") == initial_line_width)


def test_lab_and_lessons_load_in_every_session_of_new_server(open_page, start_server):
    url = start_server()
    pages = [open_page("data=flat-ring&n=300&n_boot=100", url) for _ in range(2)]
    for page in pages:
        page.click_tab("Coverage lab")
        page.assert_text_visible("Sample 1:")
        LessonPage(page.playwright_page).read_coverage(1)
    open_page("lesson=bootstrap&step=3", url).assert_text_visible("The quantile becomes the region")
    for page in pages:
        page.click_tab("Learn")
        page.assert_text_visible("From points to a landscape")


def test_click_batched_with_select_change_is_applied(open_page):
    page = open_page("tab=lab&data=flat-ring&n=300&n_boot=100", wait_for_plots=False)
    page.assert_text_visible("Sample 1:")
    select_and_click_script = """(select, button) => {
        select.selectedIndex = 0
        select.dispatchEvent(new Event("change"))
        button.click()
    }"""
    page.get_by_role("combobox", "Sample size").evaluate(
        select_and_click_script,
        page.get_by_role("group", "Layers of the sample")
        .get_by_role("button", name="Ridge region")
        .element_handle(),
    )
    page.assert_text_visible("100 points at their own local bandwidth")
    page.wait_until(
        lambda: (
            not page.evaluate_model(
                "sample map", "model.renderers.find((renderer) => renderer.name === 'band').visible"
            )
        )
    )
