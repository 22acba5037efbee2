import subprocess
import sys
from urllib.parse import parse_qs

import numpy as np
import pytest

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.page import Page


def test_modules_of_unopened_tabs_are_not_imported():
    script = """
import sys
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.page import Page

page = Page(Explorer(DatasetRegistry()), {})
page.explorer.worker.close()
print(*sys.modules)
"""
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "ridgeci_app.views.explore_tab" in modules
    assert not {"ridgeci_app.lab", "ridgeci_app.learn", "latex2mathml"} & set(modules)


@pytest.fixture
def page():
    page = Page(
        Explorer(DatasetRegistry()), {"lesson": ["ridge"], "step": ["4"], "data": ["cross"], "n": ["500"]}
    )
    page.explorer.worker.wait_until_idle()
    yield page
    page.explorer.worker.close()


def test_lesson_url_defers_analysis_until_explore_tab_opens(page):
    assert page.explorer.projected_data is None
    assert page.url_sync.layout.shared_query == "lesson=ridge&step=4"
    assert page.url_sync.layout.query == "lesson=ridge&step=4&data=cross&n=500"
    page.explorer.dark = True
    page.navigation.tab = "explore"
    page.explorer.worker.wait_until_idle()
    assert (page.explorer.data.source.key, len(page.explorer.projected_data.xy)) == ("cross", 500)
    assert page.explorer.dark


def reload_explorer(page):
    """Open the URL of `page` in a new page, and return its explorer once idle."""
    page.explorer.worker.wait_until_idle()
    new_page = Page(
        Explorer(page.explorer.registry), parse_qs(page.url_sync.layout.query, keep_blank_values=True)
    )
    new_page.explorer.worker.wait_until_idle()
    assert new_page.explorer.error == ""
    return new_page.explorer


def test_points_added_in_lesson_transfer_to_explorer_and_survive_reload(page):
    learn_tab = page.tabs.built_tabs["learn"]
    learn_tab.controller.handle_click(np.array([0.1, 0.2]))
    learn_tab.open_in_explorer()
    np.testing.assert_array_equal(reload_explorer(page).projected_data.xy, page.explorer.projected_data.xy)
    assert len(page.explorer.projected_data.xy) == 408


def test_lesson_lab_transfers_displayed_sample_to_explorer(page):
    learn_tab = page.tabs.built_tabs["learn"]
    learn_tab.controller.open_step("coverage", 3)
    page.explorer.worker.wait_until_idle()
    learn_tab.figures.lab.add_trials(2)
    page.explorer.worker.wait_until_idle()
    learn_tab.figures.lab.select_trial(1)
    page.explorer.worker.wait_until_idle()
    snapshot = learn_tab.figures.lab.snapshot
    learn_tab.open_in_explorer()
    for explorer in (reload_explorer(page), page.explorer):
        np.testing.assert_array_equal(explorer.projected_data.xy, snapshot.points)
        np.testing.assert_array_equal(explorer.band.result.suprema, snapshot.trial.suprema)
