"""Shuffle a sample: move each of its clumps rigidly to a random location.

The shuffled points fill an ellipsoid in flat space, at the sample's own density of clumps. The sample's
outline would not do as their domain, because that of a single filament is itself a filament.
The points of the dominant segments are left out (`dominance.py`).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ridgeci_core.arrays import (
    Array,
    compute_ball_volume,
    find_first_indices,
    label_grid_cells,
    norm,
    to_c_order,
)
from ridgeci_core.bandwidth.constant import compute_scott_bandwidth
from ridgeci_core.inference.clump_detection import detect_clumps, estimate_background
from ridgeci_core.inference.segments import RidgeSegments
from ridgeci_core.sample.sample import Sample
from ridgeci_core.settings import NullModelName

_SPACING_NEIGHBOR_RANK = 10
_MAX_SPACING_POINT_COUNT = 3000
_SPACING_ITERATION_COUNT = 3
_PROBE_COUNT = 1000
_MIN_OPEN_FRACTION = 0.25
_THINNING_CELL_SIZE = 0.1  # bandwidths
_SEED_KEY = 0x51C1D0E5  # keeps the streams apart from those of a user's simulation with the same seed


@dataclass(frozen=True)
class RandomizationTuning:
    """Constants of `SampleRandomizer`. Lengths are in bandwidths."""

    min_row_count: int = 300
    """If fewer rows remain, some of the dominant segments' are put back as unclustered points."""
    min_domain_radius: float = 6.0
    """Lower limit of the domain's radius, which leaves room for a segment and its flanks."""


DEFAULT_RANDOMIZATION_TUNING = RandomizationTuning()


class SampleRandomizer:
    """Draws shuffled copies of a sample. It can be pickled.

    Parameters
    ----------
    segments
        The segments of the sample's ridge.
    null_model
        "clustered" keeps clumps whole. With "poisson", every row is moved alone.
    seed
        The random seed.
    max_row_count
        A larger sample is thinned to about this many rows, in cells that keep tight clumps whole.
    tuning
        The algorithm's constants.

    Attributes
    ----------
    open_fraction : float
        The fraction of the space around the shuffled rows that no dominant segment occupies.
    """

    def __init__(
        self,
        segments: RidgeSegments,
        null_model: NullModelName,
        seed: int,
        max_row_count: float = np.inf,
        tuning: RandomizationTuning = DEFAULT_RANDOMIZATION_TUNING,
    ) -> None:
        self._seed = seed
        self.open_fraction = 1.0
        rng = np.random.default_rng([_SEED_KEY, seed])
        problem = segments.estimate.problem
        field = problem.field
        dim = field.geometry.dim
        sample = _thin_sample(field.sample, max_row_count, field.bandwidth_function.min_bandwidth, rng)
        if null_model == "poisson":
            self._labels: Array = np.arange(len(sample.coordinates))
            self._offsets = np.zeros((dim, len(self._labels)))
            radius = (estimate_background(sample)[1] / compute_ball_volume(dim, 1)) ** (1 / dim)
            self._transform = radius * np.eye(dim)
        else:
            is_residual = ~segments.is_near_dominant_segment(sample.points)
            is_kept = is_residual.copy()
            missing_count = max(tuning.min_row_count - int(is_residual.sum()), 0)
            is_kept[rng.permutation(np.flatnonzero(~is_residual))[:missing_count]] = True
            sample = sample.select_rows(is_kept)
            self.open_fraction = _estimate_open_fraction(segments, sample, rng)
            self._labels = detect_clumps(sample, field, is_residual[is_kept], self.open_fraction)
            centers, self._offsets = _split_positions(sample, self._labels)
            min_radius = tuning.min_domain_radius * field.bandwidth_function.median
            self._transform = _fit_ellipsoid(
                sample, centers, problem.ridge_dim, self.open_fraction, min_radius, rng
            )
        self._sample = replace(
            sample, geometry=sample.geometry.to_tangent_space(), window=None, location_errors=None
        )

    def draw_sample(self, index: int, fraction: float = 1.0) -> Sample:
        """Return the shuffle `index`, of a random `fraction` of the clumps in that fraction of the domain."""
        rng = np.random.default_rng([_SEED_KEY, self._seed, 1 + index])
        dim = len(self._offsets)
        clump_count = self._labels.max() + 1
        centers = fraction ** (1 / dim) * self._transform @ _draw_unit_ball(dim, clump_count, rng)
        points = to_c_order(centers[:, self._labels] + self._offsets)
        is_kept = rng.permutation(clump_count) < fraction * clump_count
        return replace(self._sample, coordinates=points.T, points=points).select_rows(is_kept[self._labels])


def _thin_sample(sample: Sample, max_row_count: float, bandwidth: float, rng: np.random.Generator) -> Sample:
    fraction = max_row_count / len(sample.coordinates)
    if fraction >= 1:
        return sample
    cell_labels, cell_count = label_grid_cells(sample.points, _THINNING_CELL_SIZE * bandwidth)
    return sample.select_rows((rng.random(cell_count) < fraction)[cell_labels])


def _estimate_open_fraction(segments: RidgeSegments, sample: Sample, rng: np.random.Generator) -> float:
    """Return the fraction of the space around the rows of `sample` that is near no dominant segment."""
    geometry = sample.geometry
    probes = rng.choice(sample.points, _PROBE_COUNT, axis=1)
    probes = rng.normal(probes, compute_scott_bandwidth(sample, sample.size))
    is_excluded = segments.is_near_dominant_segment(geometry.wrap_points(geometry.project_points(probes)))
    return max(1 - float(is_excluded.mean()), _MIN_OPEN_FRACTION)


def _draw_unit_ball(dim: int, count: int, rng: np.random.Generator) -> Array:
    """Return (`dim`, `count`) uniform points: the projection of a sphere of two more dimensions."""
    vectors = rng.normal(size=(dim + 2, count))
    return (vectors / norm(vectors))[:dim]


def _split_positions(sample: Sample, labels: Array) -> tuple[Array, Array]:
    """Return the (D, k) centers of the clumps, and each row's (d, n) offset in the tangent frame there."""
    geometry = sample.geometry
    origins = sample.points[:, find_first_indices(labels, labels.max() + 1)]
    offsets = geometry.compute_displacements(origins[:, labels], sample.points)
    means = np.array([np.bincount(labels, row) for row in offsets]) / np.bincount(labels)
    centers = geometry.wrap_points(geometry.project_points(origins + means))
    offsets = offsets - means[:, labels]
    frames = geometry.compute_tangent_frames(centers)
    return centers, offsets if frames is None else np.einsum("ijn,jn->in", frames[..., labels], offsets)


def _fit_ellipsoid(
    sample: Sample,
    centers: Array,
    ridge_dim: int,
    open_fraction: float,
    min_radius: float,
    rng: np.random.Generator,
) -> Array:
    """Return the (d, d) map of the unit ball in which as many uniform points are spaced like `centers`.

    Its first `ridge_dim` + 1 axes are equal, so that it is no ridge. Along the others it is no thicker than
    the sample, so that a slab stays one.
    """
    dim = sample.geometry.dim
    max_semi_axes, axes = np.full(dim, np.inf), np.eye(dim)
    if dim > ridge_dim + 1:
        variances, axes = np.linalg.eigh(np.cov(sample.points))
        max_semi_axes[: -ridge_dim - 1] = np.sqrt((dim + 2) * variances[: -ridge_dim - 1])
    centers = centers[:, rng.permutation(centers.shape[1])[:_MAX_SPACING_POINT_COUNT]]
    rank = min(_SPACING_NEIGHBOR_RANK, centers.shape[1] - 1)
    if not rank:
        return min_radius * axes

    def measure_spacing(tree: cKDTree) -> float:
        return float(np.median(tree.query(tree.data, [rank + 1])[0]))

    ball = _draw_unit_ball(dim, centers.shape[1], rng).T
    spacing = measure_spacing(sample.geometry.build_spatial_index(centers)) * open_fraction ** (1 / dim)
    radius = spacing / measure_spacing(cKDTree(ball))
    for _ in range(_SPACING_ITERATION_COUNT if dim > ridge_dim + 1 else 0):
        radius *= spacing / measure_spacing(cKDTree(ball * np.minimum(radius, max_semi_axes)))
    return (axes * np.minimum(max(radius, min_radius), max_semi_axes)) @ axes.T
