"""Groups from a track's ID, blocks along few tracks, weights for stops, and groups that are too large."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ridgeci_core import DataWarning, Settings, confidence_region
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Range, Selection, Table, guess_selection
from ridgeci_core.writing import SavedAnalysis, open_analysis


def make_rides(ride_count, stop_size=0, step_count=100):
    """Return rides round a loop of radius 500, each with a stop of `stop_size` rows at its own location."""
    rng = np.random.default_rng(0)
    frames = []
    for ride in range(ride_count):
        repeats = np.ones(step_count, int)
        repeats[rng.integers(step_count)] += stop_size
        angles = np.repeat((np.arange(step_count) + rng.random()) * 2 * np.pi / step_count, repeats)
        x, y = rng.normal(500 * np.array([np.cos(angles), np.sin(angles)]), 5)
        frames.append(pd.DataFrame({"x": x, "y": y, "trip_id": ride, "time": np.arange(len(x))}))
    return pd.concat(frames, ignore_index=True)


def read_frame(frame, **changes):
    table = Table(frame)
    return Dataset(table, replace(guess_selection(table, ["x", "y"], "euclidean"), **changes))


def test_track_id_becomes_the_groups_until_disabled():
    dataset = read_frame(make_rides(12).assign(route=lambda frame: frame.trip_id % 2))
    assert (dataset.selection.groups, list(dataset.rows.corrections)) == ("trip_id", ["tracks"])
    assert dataset.rows.corrections["tracks"] in dataset.rows.notes
    assert dataset.without_corrections("stops").rows.groups.max() == 11
    assert dataset.without_corrections("tracks").rows.groups is None


def test_few_tracks_are_divided_into_blocks_in_order_of_time():
    frame = make_rides(5).sample(frac=1, random_state=0, ignore_index=True)
    blocks = frame.groupby(read_frame(frame).rows.groups)
    assert blocks.size().median() == 8  # the cube root of 500
    assert (blocks.trip_id.nunique() == 1).all()
    assert (blocks.time.max() - blocks.time.min() + 1 == blocks.size()).all()


def test_filter_that_leaves_few_tracks_gives_blocks():
    assert read_frame(make_rides(12), filters=(Range("trip_id", 0, 1),)).analysis.sample.groups.max() > 10


def test_few_files_are_groups_only_if_they_are_tracks():
    rides = make_rides(3)[["x", "y", "trip_id"]]
    for frame, expected in ((rides, "file"), (rides.sample(frac=1, random_state=0), None)):
        files = {
            f"{i}.csv": part[["x", "y"]].to_csv(index=False).encode() for i, part in frame.groupby("trip_id")
        }
        assert Dataset.read(files).selection.groups == expected


def test_heading_named_track_is_not_an_id():
    frame = make_rides(2)[["x", "y"]]
    assert read_frame(frame.assign(track=np.arange(200) // 2 + 0.5)).selection.groups is None
    assert read_frame(frame.assign(track=np.arange(200) // 2, groundspeed=400)).selection.groups is None


def test_stops_at_different_locations_leave_the_loop_whole():
    dataset = read_frame(make_rides(15, stop_size=300))
    assert "of which there are 15" in dataset.rows.corrections["stops"]
    assert dataset.rows.weights.sum() == pytest.approx(1500, rel=0.05)
    topology = dataset.analysis.result(Settings(n_boot=10)).topology
    assert (topology.components, topology.loops, len(topology.filaments)) == (1, 1, 1)


def test_stop_is_found_when_steps_are_shorter_than_the_errors():
    weights = read_frame(make_rides(2, stop_size=3000, step_count=2000)).rows.weights
    assert weights.sum() == pytest.approx(4000, rel=0.05)


def test_given_weights_and_groups_are_kept():
    frame = make_rides(12, stop_size=100).assign(mass=2.0)
    assert (read_frame(frame, weights="mass").rows.weights == 2).all()
    assert not read_frame(frame, groups="time").rows.corrections


def test_explicit_selection_has_no_corrections_and_saving_keeps_them():
    dataset = read_frame(make_rides(12, stop_size=100))
    rows = Dataset(dataset.table, Selection(("x", "y"), groups="trip_id")).rows
    assert (rows.weights, rows.corrections) == (None, {})
    saved = SavedAnalysis(dataset.without_corrections("edges"), Settings()).to_bytes()
    assert open_analysis(saved)[0].selection == dataset.without_corrections("edges").selection


def test_dominant_group_is_named_as_the_cause_of_an_unsearched_area():
    rng = np.random.default_rng(0)
    points = rng.normal(0, [1, 0.2], (1000, 2))
    weeks = np.where(np.arange(1000) < 900, 0, np.arange(1000) % 20)
    with pytest.warns(DataWarning, match="groups are too large"):
        result = confidence_region(points, groups=weeks, bandwidth=0.15, n_boot=10)
    assert result.share_searched < 0.2
    assert "smaller groups" in result.advice and "bandwidth" not in result.advice
