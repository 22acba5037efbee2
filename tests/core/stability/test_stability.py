import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

from ridgeci_core import Analysis, ParameterError, Settings, make_sample, maps
from ridgeci_core.stability.recurrence import Stability, format_recurrence
from ridgeci_core.stability.trials import CatalogueMatcher, StabilityTrial, draw_subsample

SETTINGS = Settings(bandwidth=0.1, n_boot=50)


def draw_lines(*segments):
    """Return the result for dense points along each of `segments`, given as (x0, y0, x1, y1)."""
    rng = np.random.default_rng(0)
    centers = [np.linspace(segment[:2], segment[2:], 700) for segment in segments]
    return Analysis(make_sample(rng.normal(np.concatenate(centers), 0.04))).result(SETTINGS)


@pytest.fixture(scope="module")
def cross():
    return draw_lines((-2, 0, 2, 0), (0, -2, 0, 2))


def test_strong_filaments_and_junction_recur_with_any_executor(cross):
    stability = cross.estimate_stability(3, workers=1)
    assert stability.filament_recurrence.shape == (4,)
    assert stability.filament_recurrence.min() > 0.9
    assert stability.junction_recurrence.tolist() == [1]
    assert str(stability) == (
        "Over 3 resamples, the catalogue has 1 component and 0 loops. "
        "The recurrence is 0.9 or more for 4 of 4 filaments and 1 of 1 junction."
    )
    with ThreadPoolExecutor(2) as executor:
        np.testing.assert_equal(asdict(cross.estimate_stability(3, executor=executor)), asdict(stability))


def test_features_are_matched_by_position(cross):
    trial = CatalogueMatcher(cross.stages).match_catalogue(draw_lines((-2, 0, 1, 0)).stages)
    arm_directions = [tuple(filament.points.mean(axis=0).round()) for filament in cross.topology.filaments]
    expected = [{(-1, 0): 1, (1, 0): 0.55}.get(direction, 0.05) for direction in arm_directions]
    np.testing.assert_allclose(trial.feature_fractions, expected, atol=0.06)
    assert trial.junction_mask.tolist() == [False]


def test_trials_are_summarized_and_drawn_by_class(cross):
    trials = [
        StabilityTrial(np.array([1, index > 1, index % 2, 0.2]), np.array([index < 5]), 2 + index % 2, 0)
        for index in range(20)
    ]
    stability = Stability.from_trials(cross, trials)
    assert stability.filament_recurrence.tolist() == [1, 0.9, 0.5, 0.2]
    assert stability.component_range == (1, 3)  # the observed count is 1
    plot_data = maps.PlotData(cross, stability=stability)
    viewport = maps.Viewport(plot_data.projection, maps.View(-2, 2, -2, 2), 100, 100)
    contents = {
        name: maps.compute_layer_content(name, plot_data, viewport) for name in maps.RECURRENCE_LAYERS
    }
    for name, indices in {"high_recurrence": [0, 1], "medium_recurrence": [2], "low_recurrence": [3]}.items():
        expected = np.concatenate([cross.topology.filaments[index].points for index in indices])
        np.testing.assert_array_equal(contents[name][np.isfinite(contents[name][:, 0])], expected)
    np.testing.assert_array_equal(contents["low_recurrence_junctions"], cross.topology.junctions)
    assert contents["high_recurrence_junctions"] is None
    assert list(map(format_recurrence, (0.899, 0.29, 1))) == ["0.89", "0.29", "1.00"]


def test_smallest_sample_without_filaments_has_empty_recurrences():
    points = np.random.default_rng(0).random((20, 2))
    stability = Analysis(make_sample(points)).result(Settings(n_boot=20)).estimate_stability(2, workers=1)
    assert stability.feature_recurrence.shape == stability.junction_recurrence.shape == (0,)
    assert str(stability) == "Over 2 resamples, the catalogue has 0 components."


def test_subsample_has_distinct_rows_whole_groups_and_thinned_counts():
    rng = np.random.default_rng(0)
    points = rng.random((300, 2))
    subsample = draw_subsample(make_sample(points, weights=rng.random(300)), 2 / 3, rng)
    assert len(np.unique(subsample.coordinates, axis=0)) == subsample.size == 200
    assert subsample.weights.mean() == pytest.approx(1)
    subsample = draw_subsample(make_sample(points, groups=np.arange(300) % 30), 2 / 3, rng)
    assert np.bincount(subsample.groups).tolist() == [10] * 20
    subsample = draw_subsample(make_sample(points, counts=np.full(300, 100)), 2 / 3, rng)
    assert len(subsample.coordinates) == 300
    assert subsample.size == pytest.approx(20_000, abs=400)
    np.testing.assert_allclose(subsample.weights, subsample.counts)


@pytest.mark.parametrize("arguments", [{"resample_count": 1}, {"resample_count": 2.5}, {"workers": 0}])
def test_invalid_argument_is_named(cross, arguments):
    with pytest.raises(ParameterError, match=next(iter(arguments))):
        cross.estimate_stability(**arguments)


def test_script_without_main_guard_runs_once(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(
        "from ridgeci_core import confidence_region\n"
        "from ridgeci_core.examples import EXAMPLES\n"
        "result = confidence_region(EXAMPLES['flat-ring'].draw(600).points, bandwidth=0.2, n_boot=50)\n"
        "print(result.estimate_stability(2, workers=2).loop_counts)\n"
    )
    process = subprocess.run([sys.executable, script_path], capture_output=True, text=True, check=False)
    assert (process.stdout, process.stderr) == ("[1 1]\n", "")
