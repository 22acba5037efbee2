"""Corrections for tracks: blocks along them where they are too few to be groups, and weights for stops."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.sample.sample import MIN_GROUPS


@dataclass(frozen=True)
class TrackTuning:
    """Constants of `Tracks`. A *window* is a run of consecutive rows; its *radius* is their RMS spread."""

    min_distance_ratios: tuple[tuple[int, float], ...] = ((8, 1.8), (64, 4.0))
    """(lag, ratio): rows follow a path if those a lag apart are that many times as far as consecutive ones.

    The ratio of the mean distances is 1 for unordered points, and the root of the lag for a random walk.
    """
    min_test_rows: int = 50
    """That test needs this many pairs of rows."""
    max_test_rows: int = 100_000
    """It uses at most this many."""
    block_exponent: float = 1 / 3
    """A block has n to this power rows, the rate at which a block bootstrap estimates a variance best."""
    window_sizes: tuple[int, ...] = (16, 64, 256)
    """The longer windows find the stops of tracks whose steps are no longer than their position errors."""
    max_stop_radius: float = 0.1
    """A window is in a stop if its radius is below this fraction of the track's radius-weighted mean."""
    max_stop_distance: float = 3.0
    """A row is still moving if it is more than this many of a stop's radii from its center."""
    min_stop_fraction: float = 0.01
    """Stops are corrected if they hold at least this fraction of the rows."""


DEFAULT_TRACK_TUNING = TrackTuning()


class Tracks:
    """Points in the order in which each track visited them. Outputs are in the order of the input.

    Parameters
    ----------
    points : ndarray of shape (D, n)
        In the geometry's embedding.
    labels : ndarray of shape (n,)
        The track of each point, from 0.
    times : ndarray of shape (n,), optional
        Without them, the points of a track are in the order of their rows.
    tuning : TrackTuning
    """

    def __init__(
        self,
        points: Array,
        labels: Array,
        times: Array | None = None,
        tuning: TrackTuning = DEFAULT_TRACK_TUNING,
    ) -> None:
        self._tuning = tuning
        label_steps = np.diff(labels)
        is_ordered = (label_steps >= 0).all() and (
            times is None or ((np.diff(times) >= 0) | (label_steps > 0)).all()
        )
        self._order = (
            slice(None) if is_ordered else np.lexsort([labels] if times is None else [times, labels])
        )
        self._points = points[:, self._order]
        self._labels = labels[self._order]
        self._counts = np.bincount(labels)
        self._starts = self._counts.cumsum() - self._counts

    def is_sequential(self) -> bool:
        """Return whether consecutive rows follow a path, as the events of a catalogue do not."""
        for lag, min_ratio in self._tuning.min_distance_ratios:
            rows = np.flatnonzero(self._labels[lag:] == self._labels[:-lag])
            rows = rows[:: 1 + len(rows) // self._tuning.max_test_rows]
            near, far = (
                norm(self._points[:, rows + step] - self._points[:, rows]).sum() for step in (1, lag)
            )
            if len(rows) >= self._tuning.min_test_rows and far > min_ratio * near:
                return True
        return False

    def label_blocks(self, weights: Array | None = None) -> tuple[Array, int]:
        """Divide each track into blocks of consecutive rows. A stop stays whole, given its (n,) `weights`.

        Returns the (n,) labels from 0, and the number of rows in a block.
        """
        weights = np.ones(len(self._labels)) if weights is None else weights[self._order]
        total = weights.sum()
        size = max(1, min(round(total**self._tuning.block_exponent), int(total // MIN_GROUPS)))
        cumulative = weights.cumsum() - weights
        blocks = (cumulative - cumulative[self._starts[self._labels]] + 0.5) // size
        is_first = (np.diff(blocks, prepend=-1) != 0) | (np.diff(self._labels, prepend=-1) != 0)
        return self._restore_order(is_first.cumsum() - 1), size

    def compute_stop_weights(self) -> tuple[Array, int] | None:
        """Return (n,) weights by which a stop counts as much as passing through it, and the number of stops.

        A moving row has weight 1. The result is None if stops hold a negligible fraction of the rows.
        """
        tuning = self._tuning
        labels = self._labels
        row_count = len(labels)
        sums = np.zeros((len(self._points) + 1, row_count + 1))  # of each coordinate, and of the squared norm
        for axis, values in enumerate(self._points):
            offsets = values - np.repeat(values[self._starts], self._counts)
            np.cumsum(offsets, out=sums[axis, 1:])
            sums[-1, 1:] += offsets**2
        np.cumsum(sums[-1], out=sums[-1])

        track_count = len(self._counts)
        radius_per_row = np.zeros(track_count)
        boundaries = np.zeros(row_count + 1, int)
        for size in tuning.window_sizes:
            starts = np.arange(0, row_count - size + 1, size // 8)
            starts = starts[labels[starts] == labels[starts + size - 1]]
            means = (sums[:, starts + size] - sums[:, starts]) / size
            radii = np.sqrt((means[-1] - (means[:-1] ** 2).sum(axis=0)).clip(0))
            radius_sums = np.bincount(labels[starts], radii, track_count)
            typical_radii = np.bincount(labels[starts], radii**2, track_count) / radius_sums.clip(1e-300)
            radius_per_row = np.where(radius_per_row, radius_per_row, typical_radii / size)
            starts = starts[radii < tuning.max_stop_radius * typical_radii[labels[starts]]]
            boundaries[starts] += 1
            boundaries[starts + size] -= 1
        is_stopped = boundaries.cumsum()[:-1] > 0
        if is_stopped.mean() < tuning.min_stop_fraction:
            return None

        run_starts = np.flatnonzero(np.diff(2 * labels + is_stopped, prepend=-1))
        run_sizes = np.diff(run_starts, append=row_count)
        is_stop = is_stopped[run_starts]
        starts, sizes = run_starts[is_stop], run_sizes[is_stop]
        rows = np.flatnonzero(is_stopped)
        stops = np.repeat(np.arange(len(starts)), sizes)
        centers = np.array([np.bincount(stops, values[rows]) for values in self._points]) / sizes
        distances = norm(self._points[:, rows] - centers[:, stops])
        radii = np.sqrt(np.bincount(stops, distances**2) / sizes)
        is_inside = distances <= tuning.max_stop_distance * radii[stops]
        # A moving track would cross a stop of this radius in `passing_counts` rows.
        passing_counts = (radii / radius_per_row[labels[starts]]).clip(1, sizes)
        weights = np.ones(row_count)
        weights[rows[is_inside]] = (passing_counts / sizes)[stops[is_inside]]
        return self._restore_order(weights), len(starts)

    def _restore_order(self, values: Array) -> Array:
        restored = np.empty_like(values)
        restored[self._order] = values
        return restored
