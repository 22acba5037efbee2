"""Find the column that identifies tracks, and apply the corrections for tracks to the selected rows."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ridgeci_core.arrays import Array
from ridgeci_core.corrections.tracks import Tracks
from ridgeci_core.reading.axes import read_axes
from ridgeci_core.reading.blocks import embed_selected_points
from ridgeci_core.reading.column_names import is_track_name, tokenize_name
from ridgeci_core.reading.selection import Selection
from ridgeci_core.reading.table import Table
from ridgeci_core.reading.times import parse_times
from ridgeci_core.reading.values import infer_column_type, parse_numbers
from ridgeci_core.sample.sample import MIN_GROUPS

_TIME_NAMES = {"t", "time", "timestamp", "datetime", "frame", "seconds", "epoch"}
_SPEED_NAMES = {"gs", "groundspeed"}  # beside these, "track" is an aircraft's heading


class TrackCorrections(NamedTuple):
    """The (n,) `groups` and `weights` of the rows, and the message of each correction that was applied."""

    groups: Array | None
    weights: Array | None
    messages: dict[str, str]


def count_track_labels(table: Table) -> dict[str, int]:
    """Return the number of labels in each column that names a track or file in every row, with repeats."""
    has_heading = bool(_SPEED_NAMES & {"".join(tokenize_name(name)) for name in table.frame})
    counts = {}
    for name in table.frame:
        if name == table.groups or (is_track_name(name) and not (has_heading and name.lower() == "track")):
            labels = table.frame[name]
            is_label = labels.notna().all() and (labels.dtype.kind != "f" or (labels % 1 == 0).all())
            if is_label and (count := labels.nunique()) < len(labels):
                counts[name] = count
    return counts


def set_corrections(table: Table, selection: Selection, names: Collection[str]) -> Selection:
    """Return `selection` with exactly the automatic corrections `names` enabled.

    Enabling "tracks" makes a track's ID the groups, unless there are groups already. Disabling it removes
    those groups.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        The current selection.
    names : collection of str
        A subset of `CORRECTIONS`.

    Returns
    -------
    Selection
    """
    updated = replace(selection, corrections=names)  # type: ignore[arg-type]
    if "tracks" in updated.corrections:
        if "tracks" not in selection.corrections and selection.groups is None:
            return replace(updated, groups=_find_track_column(table, selection))
    elif "tracks" in selection.corrections and _is_grouped_by_track(table, selection):
        return replace(updated, groups=None)
    return updated


def correct_tracks(
    table: Table, selection: Selection, rows: Array, points: Array, groups: Array, weights: Array | None
) -> TrackCorrections:
    """Apply "tracks" and "stops", if they are enabled and `selection.groups` identifies tracks.

    Parameters
    ----------
    table : Table
        The source table.
    selection : Selection
        Its `weights` or `counts` take precedence over the weights for stops.
    rows : ndarray
        The selected rows, shape (n,).
    points, groups, weights : ndarray
        Their coordinates, labels from 0, and weights or None.

    Returns
    -------
    TrackCorrections
    """
    names = {"tracks", "stops"} & {*selection.corrections}
    if not names or not _is_grouped_by_track(table, selection):
        return TrackCorrections(groups, weights, {})
    tracks = _order_tracks(table, selection, rows, points, groups)
    is_sequential = tracks.is_sequential()
    messages = {}
    stops = None
    if is_sequential and "stops" in names and selection.weights is None and selection.counts is None:
        stops = tracks.compute_stop_weights()
    if stops:
        weights = stops[0]
    if "tracks" in names:
        count = groups.max() + 1
        if count >= MIN_GROUPS:
            messages["tracks"] = (
                f"Rows with the same {selection.groups!r} are not independent, so they are resampled "
                f"together, in {count:,} groups."
            )
        elif is_sequential:
            groups, block_size = tracks.label_blocks(stops[0] if stops else None)
            messages["tracks"] = (
                f"The rows of a track are not independent, and {selection.groups!r} names too few tracks to "
                f"resample ({count}). Blocks of {block_size} consecutive rows are resampled instead."
            )
    if stops:
        messages["stops"] = (
            f"{np.count_nonzero(stops[0] < 1):,} rows are at stops, of which there are {stops[1]:,}. They "
            "are weighted so that a stop counts only as much as passing through it."
        )
    return TrackCorrections(groups, weights, messages)


def _is_grouped_by_track(table: Table, selection: Selection) -> bool:
    name = selection.groups
    return name is not None and selection.block_days is None and (name == table.groups or is_track_name(name))


def _find_track_column(table: Table, selection: Selection) -> str | None:
    """Return the column with the most tracks. With too few for groups, its rows must follow paths."""
    counts = count_track_labels(table)
    if table.groups and counts.get(table.groups, 0) >= MIN_GROUPS:
        return table.groups
    name = max(
        (name for name in counts if name not in selection.columns), key=counts.__getitem__, default=None
    )
    if name is None or counts[name] >= MIN_GROUPS:
        return name
    try:
        points = np.array([axis.values for axis in read_axes(table, selection)]).T
    except ValueError:  # `select` raises it again; the coordinates as written show the order just as well
        points = np.array([parse_numbers(table, column) for column in selection.columns[:2]]).T
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    labels = pd.factorize(table.frame[name].iloc[rows])[0]
    return name if Tracks(points[rows, :2].T, labels, _read_times(table, rows)).is_sequential() else None


def _order_tracks(table: Table, selection: Selection, rows: Array, points: Array, labels: Array) -> Tracks:
    return Tracks(embed_selected_points(points, selection)[1], labels, _read_times(table, rows))


def _read_times(table: Table, rows: Array) -> Array | None:
    """Return the first column that is named like a time and has one in each of `rows`, as numbers."""
    for name in table.frame:
        if _TIME_NAMES & {*tokenize_name(name)[:1]}:  # "dwell_time" is a duration
            column_type = infer_column_type(table, name)
            if column_type == "time":
                times = parse_times(table.column(name)).iloc[rows]
                values = (times - times.min()).dt.total_seconds().to_numpy(float)
            elif column_type == "number":
                values = parse_numbers(table, name)[rows]
            else:
                continue
            if np.isfinite(values).all():
                return values
    return None
