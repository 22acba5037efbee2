"""Every lesson step runs, and its claims hold for most samples, not only for its initial seed."""

import re

import numpy as np
import pytest

from ridgeci_app.learn import datasets
from ridgeci_app.learn.controller import LessonController
from ridgeci_app.learn.lessons import load_lessons, render_markdown
from ridgeci_app.learn.worker import PrefixedWorker
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.navigation import NavigationState
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.worker import Worker
from ridgeci_core.settings import Settings

STEP_KEYS = [(key, index + 1) for key, lesson in load_lessons().items() for index in range(len(lesson.steps))]


class LessonDriver:
    """Operates a `LessonController` synchronously. Each operation returns the placeholder values."""

    def __init__(self):
        self.session_explorer = Explorer(DatasetRegistry())
        self.controller = LessonController(self.session_explorer, NavigationState())

    def wait_for_values(self):
        self.session_explorer.worker.wait_until_idle()
        assert self.controller.explorer.error == ""
        return self.controller.placeholder_values

    def open_step(self, lesson_key, step_number):
        self.controller.open_step(lesson_key, step_number)
        return self.wait_for_values()

    def run_action(self, key):
        self.controller.actions[key].callback()
        return self.wait_for_values()

    def collect_samples(self, count):
        """Return the placeholder values of `count` new samples."""
        return [self.run_action("resample") for _ in range(count)]


@pytest.fixture(scope="module")
def driver():
    return LessonDriver()


def parse_number(text):
    return float(re.match(r"[-\d.]+", text.replace("−", "-").replace(",", ""))[0])


def parse_column(samples, name):
    return np.array([parse_number(values[name]) for values in samples])


@pytest.mark.parametrize(("lesson_key", "step_number"), STEP_KEYS)
def test_step_defines_all_placeholders_and_actions(driver, lesson_key, step_number):
    values = driver.open_step(lesson_key, step_number)
    step = driver.controller.step
    assert set(re.findall(r"\[\[(\w+)\]\]", step.text + step.task + step.explanation + step.caption)) <= set(
        values
    )
    assert list(driver.controller.actions) == step.actions
    assert "$" not in step.to_html("") + render_markdown(step.task) + render_markdown(step.explanation)
    assert not step.choices or step.correct_choice in step.choices
    assert driver.session_explorer.projected_data is None
    assert (
        step is not driver.controller.lesson.steps[-1]
        or step.data in driver.session_explorer.registry.sources
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"lesson": ["bootstrap"], "step": ["3"]}, ("learn", "bootstrap", 3)),
        ({"lesson": ["bootstrap"], "step": ["99"]}, ("learn", "bootstrap", 4)),
        ({"lesson": ["../x"], "step": ["²"]}, ("learn", "ridge", 1)),
        ({"tab": ["nowhere"], "step": ["0"]}, ("explore", "ridge", 1)),
    ],
)
def test_any_query_resolves_to_valid_step(query, expected):
    session_explorer = Explorer(DatasetRegistry())
    navigation = NavigationState.from_query(query)
    session_explorer.worker.close()
    LessonController(session_explorer, navigation)
    assert (navigation.tab, navigation.lesson, navigation.step) == expected


def test_rapid_clicks_all_add_points_and_restart_removes_them(driver):
    driver.open_step("ridge", 4)
    for x in (-0.4, 0, 0.4):
        driver.controller.handle_click(np.array([x, 0.0]))
    assert driver.wait_for_values()["n"] == "424"
    assert driver.run_action("restart")["n"] == "400"


def test_probe_outside_support_reports_no_points(driver):
    driver.open_step("ridge", 2)
    driver.controller.handle_click(np.array([50.0, 0.0]))
    assert driver.wait_for_values()["classification"] == "No points are near."


def test_small_bandwidth_fragments_ring_and_large_bandwidth_shrinks_it(driver):
    driver.open_step("bandwidth", 1)
    assert parse_column(driver.collect_samples(3), "curve_count").min() > 20
    driver.open_step("bandwidth", 2)
    assert parse_column(driver.collect_samples(5), "radius").max() < 0.7


@pytest.mark.parametrize("balance", [0.6, 1.4])
def test_analytic_cross_ridge_matches_traced_ridge(balance):
    example = datasets.make_cross_source(balance).example
    traced_points = example.true_ridge(0.12, Settings()).points
    sparse_axis = int(balance > 1)
    axis_offsets = traced_points[
        (np.abs(traced_points[:, 1 - sparse_axis]) < 0.01) & (np.abs(traced_points[:, sparse_axis]) > 0.02),
        sparse_axis,
    ]
    gap_widths = datasets.compute_cross_ridge(example, 0.12)[1]
    assert gap_widths[1 - sparse_axis] == 0
    assert gap_widths[sparse_axis] / 2 == pytest.approx(
        np.abs(axis_offsets).min(), abs=0.4 * np.hypot(0.1, 0.12)
    )


def test_out_of_range_balance_is_rejected(driver):
    driver.open_step("crossings", 1)
    driver.controller.set_balance(-1.0)
    assert "from 0.1 to 10; got -1" in driver.controller.explorer.error
    assert driver.controller.balance == 1


def test_ridge_disconnects_at_crossings_but_region_stays_connected(driver):
    driver.open_step("crossings", 2)
    assert parse_column(driver.collect_samples(6), "curve_count").min() > 1
    driver.open_step("crossings", 3)
    samples = driver.collect_samples(6)
    assert parse_column(samples, "curve_count").min() > 1
    assert (
        sum((values["component_count"], values["loop_count"]) == ("1 piece", "4 loops") for values in samples)
        >= 5
    )


def test_uneven_ring_has_wider_region_and_usually_rejects_flatness(driver):
    driver.open_step("flatness", 3)
    uneven_samples = driver.collect_samples(12)
    driver.run_action("flat-ring")
    flat_samples = driver.collect_samples(12)
    assert (parse_column(uneven_samples, "p_value") < 0.1).sum() > 6
    assert (parse_column(flat_samples, "p_value") < 0.1).sum() <= 3
    assert (parse_column(uneven_samples, "max_width") > parse_column(flat_samples, "max_width")).sum() >= 11


def test_noise_region_covers_support_and_window_removes_edge_artifact(driver):
    driver.open_step("pitfalls", 1)
    assert parse_column(driver.collect_samples(3), "support_fraction").min() > 75
    driver.open_step("pitfalls", 2)
    assert (
        parse_column(driver.collect_samples(3), "significant_fraction").min() > 75
    )  # all except the tails beyond the window
    driver.run_action("set_window")
    assert np.median(parse_column(driver.collect_samples(3), "significant_fraction")) < 10


def test_replicates_vary_most_where_density_is_low(driver):
    driver.open_step("bootstrap", 1)
    for _ in range(12):
        driver.run_action("draw_one")
    explorer = driver.controller.explorer
    ridge_points = explorer.band.result.ridge.points
    replicate_points = driver.controller.measurements["previous_replicates"]
    replicate_points = replicate_points[np.isfinite(replicate_points[:, 0])]
    distances = np.linalg.norm(replicate_points[:, None] - ridge_points, axis=2).min(axis=1)
    assert (explorer.projected_data.xy[:, 0] < 0).mean() < 0.4
    assert distances[replicate_points[:, 0] < -0.5].mean() > distances[replicate_points[:, 0] > 0.5].mean()


def test_only_local_bandwidth_detects_strands_and_broad_filament(driver):
    def detects_all_filaments(values):
        return values["strand_count"] == "3" and parse_number(values["broad_recall"]) > 70

    assert driver.open_step("scales", 1)["strand_count"] == "3"
    values = driver.open_step("scales", 2)
    assert (values["strand_count"], parse_number(values["broad_recall"]) > 70) == ("1", True)
    values_by_bandwidth = {}
    for bandwidth in (0.03, 0.04, 0.05, 0.06, 0.1):
        driver.controller.explorer.bandwidth = bandwidth
        values_by_bandwidth[bandwidth] = driver.wait_for_values()
    assert not any(map(detects_all_filaments, values_by_bandwidth.values()))
    quoted_bandwidths = re.findall(r"\d\.\d+", driver.controller.step.explanation)
    blurred, merged = (values_by_bandwidth[float(text)] for text in quoted_bandwidths)
    assert (blurred["strand_count"], parse_number(blurred["broad_recall"]) < 50) == ("0", True)
    assert (merged["strand_count"], parse_number(merged["broad_recall"]) > 85) == ("1", True)
    driver.open_step("scales", 3)
    assert all(map(detects_all_filaments, driver.collect_samples(3)))
    assert not detects_all_filaments(driver.run_action("global_bandwidth"))


def test_steps_use_paper_bandwidth_and_floor_except_step_on_local_bandwidth():
    local_step = load_lessons()["scales"].steps[-1]
    steps = [step for lesson in load_lessons().values() for step in lesson.steps if step is not local_step]
    assert {(step.settings.local, step.settings.floor) for step in steps} == {(False, 0.05)}
    assert local_step.settings.local


def test_steps_without_centerline_band_never_mention_it():
    for lesson in load_lessons().values():
        for step in lesson.steps:
            html = " ".join([step.title, step.text, step.task, step.explanation, step.caption, step.footnote])
            assert step.shows_band or not re.search(r"\bbands?\b", re.sub("<.*?>", "", html), re.I)


def test_ridge_moves_with_bandwidth_and_centerline_does_not(driver):
    samples = [driver.open_step("band", 1)]
    driver.controller.explorer.bandwidth = float(re.search(r"\d\.\d+", driver.controller.step.task)[0])
    samples.append(driver.wait_for_values())
    assert np.diff(parse_column(samples, "ridge_radius")) < -0.03
    assert parse_column(samples, "centerline_radius") == pytest.approx(1, abs=0.015)


def test_band_of_faint_filament_is_narrower_than_region(driver):
    samples = [driver.open_step("band", 2), *driver.collect_samples(2)]
    assert (parse_column(samples, "region_width") > 2 * parse_column(samples, "band_width")).all()


def test_only_band_contains_generating_curve_of_dense_bend(driver):
    assert parse_number(driver.open_step("band", 3)["region_fraction"]) > 50
    values = driver.run_action(driver.controller.step.actions[-1])
    assert (values["region_fraction"], values["band_fraction"]) == ("0%", "100%")


def test_standardized_region_covers_less_of_catalogue_than_raw_region(driver):
    raw_percentage = parse_number(driver.open_step("pitfalls", 3)["support_fraction"])
    assert raw_percentage > 85
    assert parse_number(driver.run_action("standardized")["support_fraction"]) < raw_percentage - 10


def test_prefixed_worker_neither_supersedes_nor_cancels_session_jobs():
    session_worker = Worker()
    lesson_worker = PrefixedWorker(session_worker, "lesson ")
    items = []
    session_worker.submit_job("analysis", [1, 2, 3], items.append, pytest.fail)
    lesson_worker.cancel_job("analysis")
    lesson_worker.submit_job("analysis", [4, 5], items.append, pytest.fail)
    lesson_worker.wait_until_idle()
    assert sorted(items) == [1, 2, 3, 4, 5]
