"""Populations: a skeleton convolved with Gaussian noise, or a catalogue sampled with replacement.

In both cases the expected density estimate is itself a kernel sum, so `estimate_ridge` also computes the true
ridge.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.caching import LRUCache
from ridgeci_core.errors import require
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.kde import KernelDensityEstimate, estimate_density
from ridgeci_core.ridge.estimate import estimate_ridge
from ridgeci_core.ridge.problem import make_ridge_problem
from ridgeci_core.sample.binning import BinnedSample
from ridgeci_core.sample.geometry import make_geometry
from ridgeci_core.sample.sample import MAX_POINTS, MIN_POINTS, Sample, make_sample
from ridgeci_core.settings import Settings

Seed = int | tuple[int, ...]

# A true ridge must extend beyond the support of any sample. These extensions are in units of log density.
_SKELETON_SUPPORT_SLACK = np.log(100)
_AUTOMATIC_SUPPORT_SLACK = 2.0
_DENSITY_FLOOR_SUPPORT_SLACK = np.log(2)


@dataclass(frozen=True)
class TrueRidge:
    """The ridge of a population, in the user's coordinates. It extends well below any usual density floor.

    Attributes
    ----------
    points : (m, d) array
        The ridge points.
    curves : list of (k, d) arrays
        The ordered points of each curve of a one-dimensional ridge.
    """

    points: Array
    curves: list[Array]


@dataclass(frozen=True, eq=False)
class TrueCenterline:
    """A curve about which the points of a population scatter."""

    points: Array
    """(k, d) closely spaced points, in order and in the user's coordinates."""
    scatter: float
    """The standard deviation across the curve, in the geometry's unit."""
    is_closed: bool = False
    """Whether the curve is a loop, which has no ends."""


@dataclass(frozen=True)
class Draw:
    """One random draw from a population. Its fields are the data arguments of `confidence_region`."""

    points: Array
    geometry: str
    weights: Array | None = None
    groups: Array | None = None
    window: object = None
    counts: Array | None = None
    period: tuple[float, ...] | None = None

    def to_sample(self) -> Sample:
        """Return the validated `Sample` for these fields."""
        return make_sample(**vars(self))


class Population(Protocol):
    """A distribution that can be sampled and has a computable ridge."""

    @property
    def size(self) -> int:
        """The default number of points in a sample."""

    def draw(self, n: int | None = None, seed: Seed = 0) -> Draw:
        """Draw a random sample of `n` points.

        Parameters
        ----------
        n : int, optional
            The number of points. The default is `size`.
        seed : int or tuple of int
            The random seed.

        Returns
        -------
        Draw
        """

    def true_ridge(self, bandwidth: float | BandwidthFunction, settings: Settings) -> TrueRidge | None:
        """Compute the ridge that a band with `bandwidth` and `settings` should cover.

        Parameters
        ----------
        bandwidth : float or BandwidthFunction
            The bandwidth of the band.
        settings : Settings
            Defines the type of ridge and the target.

        Returns
        -------
        TrueRidge or None
            None if that ridge is unknown.
        """


_true_ridge_cache: LRUCache[TrueRidge] = LRUCache(64)


@dataclass(frozen=True)
class Example:
    """A simulated population. Each point is a skeleton point, drawn by weight, plus Gaussian noise.

    Attributes
    ----------
    name : str
        The key in `EXAMPLES`.
    title, description : str
        The text shown to users.
    noise : float
        The standard deviation of the noise, in the length unit of the geometry.
    size : int
        The default number of points in a sample.
    geometry : str
        The `geometry` argument of `confidence_region`.
    ridge_dim : int
        The dimension of the skeleton.
    has_ridge : bool
        False for pure noise.
    """

    name: str
    title: str
    description: str
    skeleton: Callable[[], tuple[Array, Array]] = field(repr=False)
    """A function that returns (k, d) points, spaced much more closely than `noise`, and their weights."""
    noise: float
    size: int
    bandwidth: float
    """A suitable bandwidth for a sample of `size` points."""
    geometry: str = "euclidean"
    ridge_dim: int = 1
    has_ridge: bool = True

    def draw(self, n: int | None = None, seed: Seed = 0) -> Draw:
        """Draw a random sample of `n` points.

        Parameters
        ----------
        n : int, optional
            The number of points. The default is `size`.
        seed : int or tuple of int
            The random seed.

        Returns
        -------
        Draw
            Its fields, such as `points`, are the data arguments of `confidence_region`.

        Raises
        ------
        ValueError
            If `n` is outside the supported range of sample sizes.
        """
        return self._draw_points(_validate_size(n, self.size), np.random.default_rng(seed))

    def true_ridge(self, bandwidth: float | BandwidthFunction, settings: Settings) -> TrueRidge | None:
        """Compute the ridge that a band with `bandwidth` and `settings` should cover.

        Parameters
        ----------
        bandwidth : float or BandwidthFunction
            The bandwidth of the band. It is ignored for the unsmoothed target.
        settings : Settings
            Defines the type of ridge and the target.

        Returns
        -------
        TrueRidge or None
            None for pure noise, and for the plain density, whose ridge can have positive area.
        """
        if not (self.has_ridge and settings.log_density):
            return None
        if settings.target == "unsmoothed":
            scale = BandwidthFunction(self.noise)
        else:
            scale = _to_scale(bandwidth).add_blur(self.noise)

        def compute_skeleton_ridge() -> TrueRidge:
            skeleton = self._skeleton_sample
            unbinned_points = BinnedSample.from_isotropic_cells(
                skeleton.points, np.asarray(skeleton.weights), 0
            )
            expected_field = replace(estimate_density(skeleton, scale), cells=unbinned_points)
            return _compute_true_ridge(expected_field, settings, 0, _SKELETON_SUPPORT_SLACK)

        cache_key = (self.skeleton, self.geometry, scale, settings.ridge_dim)
        return _true_ridge_cache.get_or_compute(cache_key, compute_skeleton_ridge)

    def build_true_centerlines(self) -> list[TrueCenterline]:
        """Split the skeleton into its curves. Pure noise and walls have none."""
        if not self.has_ridge or self.ridge_dim != 1:
            return []
        skeleton = self._skeleton_sample
        start_indices = np.flatnonzero(norm(np.diff(skeleton.points)) > self.noise) + 1
        curves = []
        for indices in np.split(np.arange(len(skeleton.coordinates)), start_indices):
            steps = norm(np.diff(skeleton.points[:, np.r_[indices, indices[0]]]))
            is_closed = bool(steps[-1] < min(self.noise, steps[:-1].sum() / 2))
            curves.append(TrueCenterline(skeleton.coordinates[indices], self.noise, is_closed))
        return curves

    @cached_property
    def _skeleton_sample(self) -> Sample:
        """The skeleton as a weighted `Sample`."""
        coordinates, weights = self.skeleton()
        geometry = make_geometry(self.geometry, coordinates)
        points = geometry.embed_coordinates(coordinates)
        return Sample(geometry, coordinates, points, weights / weights.mean(), None, None, ())

    def _draw_points(self, n: int, rng: np.random.Generator) -> Draw:
        """Draw `n` points. Subclasses override this to change the noise model."""
        skeleton = self._skeleton_sample
        geometry = skeleton.geometry
        weights = np.asarray(skeleton.weights)
        points = skeleton.points[:, rng.choice(len(weights), n, p=weights / weights.sum())]
        points += geometry.embed_vectors(points, rng.normal(0, self.noise, (geometry.dim, n)))
        return Draw(geometry.to_coordinates(geometry.project_points(points)), self.geometry)


@dataclass(frozen=True, eq=False)
class EmpiricalPopulation:
    """The empirical distribution of a sample, as a population. Its smoothed ridge is that of the sample.

    Attributes
    ----------
    sample : Sample
        The full catalogue.
    cache_key : bytes
        A random identifier for the cache of true ridges. Unlike object identity, it survives pickling.
    """

    sample: Sample
    cache_key: bytes = field(default_factory=lambda: np.random.default_rng().bytes(16), repr=False)

    @property
    def size(self) -> int:
        """The default number of points in a sample: that of the catalogue, up to `MAX_POINTS`."""
        return min(self.sample.size, MAX_POINTS)

    def draw(self, n: int | None = None, seed: Seed = 0) -> Draw:
        """Draw rows, or whole groups, with replacement.

        Each drawn row or group gets its own group label, so that duplicates count as independent.

        Parameters
        ----------
        n : int, optional
            The number of points, which is approximate with groups. The default is `size`.
        seed : int or tuple of int
            The random seed.

        Returns
        -------
        Draw
        """
        n = _validate_size(n, self.size)
        rng = np.random.default_rng(seed)
        sample = self.sample
        counts = sample.counts
        weights = sample.weights
        if counts is not None and weights is not None:
            weights = weights / counts

        groups = None
        if sample.groups is not None:
            rows_by_group = np.split(np.argsort(sample.groups), np.bincount(sample.groups).cumsum()[:-1])
            group_count = round(n / self.size * len(rows_by_group))
            drawn_groups = [rows_by_group[k] for k in rng.integers(len(rows_by_group), size=group_count)]
            rows = np.concatenate(drawn_groups)
            groups = np.repeat(np.arange(group_count), [len(group_rows) for group_rows in drawn_groups])
        elif counts is not None:
            rows = np.arange(len(counts))
            counts = rng.multinomial(n, counts / counts.sum())
        else:
            rows = rng.integers(self.size, size=n)
            groups = np.arange(n)

        window = sample.window
        if isinstance(window, np.ndarray):
            window = sample.geometry.to_coordinates(window)
        return Draw(
            points=sample.coordinates[rows],
            geometry=sample.geometry.name,
            weights=None if weights is None else weights[rows],
            groups=groups,
            window=window,
            counts=None if counts is None else counts[rows],
            period=sample.geometry.period,
        )

    def true_ridge(self, bandwidth: float | BandwidthFunction, settings: Settings) -> TrueRidge | None:
        """Compute the ridge of the full catalogue at `bandwidth`.

        Parameters
        ----------
        bandwidth : float or BandwidthFunction
            The bandwidth of the band.
        settings : Settings
            Defines the type of ridge, the support and the target.

        Returns
        -------
        TrueRidge or None
            None for the unsmoothed target, since an empirical distribution has no density.
        """
        if settings.target == "unsmoothed":
            return None
        scale = _to_scale(bandwidth)
        floor_quantile = None if settings.floor is None else 0
        slack = _AUTOMATIC_SUPPORT_SLACK if settings.floor is None else _DENSITY_FLOOR_SUPPORT_SLACK
        return _true_ridge_cache.get_or_compute(
            (self.cache_key, scale, settings.ridge_dim, settings.log_density, floor_quantile),
            lambda: _compute_true_ridge(
                estimate_density(self.sample, scale), settings, floor_quantile, slack
            ),
        )


def _validate_size(n: int | None, default_size: int) -> int:
    """Return `n`, or `default_size` if it is None, after checking that it is a supported sample size."""
    if n is None:
        n = default_size
    require(MIN_POINTS <= n <= MAX_POINTS, "n", f"be from {MIN_POINTS} to {MAX_POINTS:,}", n)
    return n


def _to_scale(bandwidth: float | BandwidthFunction) -> BandwidthFunction:
    return bandwidth if isinstance(bandwidth, BandwidthFunction) else BandwidthFunction(bandwidth)


def _compute_true_ridge(
    expected_field: KernelDensityEstimate,
    settings: Settings,
    floor_quantile: float | None,
    support_slack: float,
) -> TrueRidge:
    """Compute the ridge of `expected_field` on a support that is extended by `support_slack`."""
    problem = make_ridge_problem(expected_field, settings.ridge_dim, settings.log_density, floor_quantile)
    estimate = estimate_ridge(replace(problem, support_slack=support_slack))
    points = expected_field.geometry.to_coordinates(estimate.points)
    return TrueRidge(points[estimate.converged], [points[indices] for indices in estimate.polylines])
