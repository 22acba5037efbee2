"""The coverage lab runs the core's study, and tracks the explorer's data and settings."""

import numpy as np
import pytest

from ridgeci_app.lab import model
from ridgeci_app.lab.model import CoverageLab
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.sources import DataSpec
from ridgeci_core.coverage import BandStudy, Study, Tally
from ridgeci_core.examples import EXAMPLES


@pytest.fixture
def make_lab():
    def create_lab(key="flat-ring", n=600, **settings):
        registry = DatasetRegistry()
        explorer = Explorer(registry, data=DataSpec(registry.sources[key], n), n_boot=100, **settings)
        lab = CoverageLab(explorer)
        lab.active = True
        explorer.store.start()
        return wait_until_idle(lab)

    return create_lab


def wait_until_idle(lab):
    """Wait for all jobs of `lab`, and return it."""
    lab.explorer.worker.wait_until_idle()
    return lab


def test_tally_of_incremental_requests_equals_core_study(make_lab):
    lab = make_lab(bandwidth=0.25, alpha=0.5)
    lab.add_trials(4)
    lab.add_trials(7)
    expected_trials = list(Study(EXAMPLES["flat-ring"], lab.explorer.settings, 600).run(12))
    assert wait_until_idle(lab).tally == Tally.of(expected_trials, 0.5)
    assert lab.snapshot.trial.index == 11


def test_snapshot_has_uncovered_points_only_for_a_miss(make_lab):
    lab = make_lab(bandwidth=0.25, alpha=0.5)
    lab.add_trials(11)
    coverage_flags = [trial.covers(0.5) for trial in wait_until_idle(lab).trials]
    lab.select_next_miss()
    assert wait_until_idle(lab).snapshot.trial.index == coverage_flags.index(False)
    assert np.hypot(*lab.snapshot.uncovered_points.T) == pytest.approx(0.94, abs=0.02)
    lab.select_trial(coverage_flags.index(True))
    assert len(wait_until_idle(lab).snapshot.uncovered_points) == 0


def test_band_study_replaces_region_study_and_marks_misses_on_generating_curve(make_lab):
    lab = make_lab(bandwidth=0.25, alpha=0.5)
    lab.confidence_set = "band"
    lab.add_trials(5)
    expected_trials = list(BandStudy(EXAMPLES["flat-ring"], lab.explorer.settings, 600).run(6))
    assert wait_until_idle(lab).tally == Tally.of(expected_trials, 0.5)
    lab.select_next_miss()
    uncovered_points = wait_until_idle(lab).snapshot.uncovered_points
    assert len(uncovered_points) > 0
    assert np.hypot(*uncovered_points.T) == pytest.approx(1)


def test_settings_change_discards_running_study(make_lab):
    lab = make_lab(bandwidth=0.25)
    lab.add_trials(500)
    lab.explorer.bandwidth = 0.3
    assert [trial.bandwidth for trial in wait_until_idle(lab).trials] == [0.3]


def test_rejected_setting_keeps_trials(make_lab):
    lab = make_lab(bandwidth=0.25)
    lab.add_trials(2)
    wait_until_idle(lab).explorer.bandwidth = 1e-30
    assert len(wait_until_idle(lab).trials) == 3


def test_inactive_lab_starts_no_trial(make_lab):
    lab = make_lab(bandwidth=0.25)
    lab.active = False
    lab.explorer.alpha = 0.2
    assert wait_until_idle(lab).trials == ()


def test_trials_stop_on_cancel_and_at_max_trials(make_lab, monkeypatch):
    lab = make_lab(bandwidth=0.25)
    lab.add_trials(500)
    lab.cancel_pending_trials()
    assert len(wait_until_idle(lab).trials) == lab.requested_count == 1
    monkeypatch.setattr(model, "MAX_TRIALS", 3)
    lab.add_trials(100)
    assert len(wait_until_idle(lab).trials) == 3


@pytest.mark.parametrize(("key", "n", "bandwidth"), [("ridgecrest", None, 3.0), ("helix", 1000, 0.3)])
def test_lab_supports_catalogues_and_three_dimensions(make_lab, key, n, bandwidth):
    lab = make_lab(key, n, bandwidth=bandwidth)
    assert (lab.error, lab.tally.samples) == ("", 1)
    assert lab.snapshot.points.shape == (n or 829, 2)
    assert lab.projected_data.default_extent.contains_points(lab.snapshot.points).mean() > 0.95
    lab.confidence_set = "band"
    if key == "ridgecrest":
        assert "known only for the simulated filaments" in wait_until_idle(lab).error
    else:
        assert (wait_until_idle(lab).error, lab.snapshot.truth.shape[1]) == ("", 2)


def test_population_without_ridge_reports_error(make_lab):
    lab = make_lab("noise", bandwidth=0.1)
    assert "no true ridge" in lab.error
    assert lab.requested_count == 0
