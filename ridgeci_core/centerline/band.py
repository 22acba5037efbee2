"""The simultaneous confidence band of each path: a multiple of its standard error, found from replicates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse

from ridgeci_core.arrays import Array
from ridgeci_core.bootstrap.suprema import compute_upper_quantile
from ridgeci_core.caching import LRUCache
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.sampling import Section, build_section_chains
from ridgeci_core.centerline.tubes import build_band_polygons, build_band_tubes
from ridgeci_core.centerline.uncertainty import ErrorModel
from ridgeci_core.interrupt import check_interrupt
from ridgeci_core.sample.geometry import Geometry

_CHUNK_SIZE = 250  # replicates
_CACHED_REPLICATE_COUNTS = 4
_SUPREMUM_POINTS_PER_CONTROL = 3


def iterate_replicate_errors(error_model: ErrorModel, count: int, seed: int) -> Iterator[Array]:
    """Yield `count` replicates of a feature's errors in chunks. A larger `count` only appends to them."""
    rng = np.random.default_rng([seed, error_model.controls.start])
    for start in range(0, count, _CHUNK_SIZE):
        check_interrupt()
        yield error_model.draw_errors(_CHUNK_SIZE, rng)[..., : count - start]


def compute_suprema(
    error_model: ErrorModel, design: sparse.csr_array, standard_errors: Array, count: int, seed: int
) -> Array:
    """Return for `count` replicates the largest error of a feature, in standard errors.

    Parameters
    ----------
    error_model
        The feature's sampling distribution.
    design : (n, controls) sparse array
        Maps the errors of the control points to those of n locations on the feature.
    standard_errors : (n,) array
        The standard error at each location.
    count, seed
        The number of replicates, and their random seed.
    """
    suprema = []
    for errors in iterate_replicate_errors(error_model, count, seed):
        squares = sum(np.square(design @ component) for component in errors)
        suprema.append(np.sqrt((squares / standard_errors[:, None] ** 2).max(axis=0)))
    return np.concatenate(suprema)


class FittedPaths:
    """The paths of a fit, which do not depend on the level, and their cached replicates.

    Parameters
    ----------
    fit
        The fitted curves.

    Attributes
    ----------
    fit
        The argument.
    chains : list of SectionChain
        The paths, longest first.
    """

    def __init__(self, fit: CurveFit) -> None:
        self.fit = fit
        self.chains = build_section_chains(fit)
        self._suprema_cache = LRUCache[list[Array]](_CACHED_REPLICATE_COUNTS)

    def compute_critical_values(self, alpha: float, count: int, seed: int) -> list[float]:
        """Return each path's half-width in standard errors at level 1 - `alpha`, from `count` replicates."""
        return [compute_upper_quantile(values, alpha) for values in self.compute_path_suprema(count, seed)]

    def compute_path_suprema(self, count: int, seed: int) -> list[Array]:
        """Return for each path the largest error of each of `count` replicates, in standard errors."""

        def compute_section_suprema(section: Section) -> Array:
            vertex_count, control_count = section.design.shape
            stride = max(vertex_count // (_SUPREMUM_POINTS_PER_CONTROL * control_count), 1)
            rows = np.r_[: vertex_count - 1 : stride, vertex_count - 1]
            return compute_suprema(
                section.error_model, section.design[rows], section.standard_errors[rows], count, seed
            )

        return self._suprema_cache.get_or_compute(
            (count, seed),
            lambda: [
                np.max(list(map(compute_section_suprema, chain.sections)), axis=0) for chain in self.chains
            ],
        )


@dataclass(frozen=True, eq=False)
class PathBand:
    """The bands of all paths at one level, which `Result.filament_band` returns for filaments."""

    geometry: Geometry
    """The sample's geometry."""
    paths: FittedPaths | None
    """The fit; None if there is no filament."""
    alpha: float
    """Each path's band contains its whole centerline with probability 1 - alpha."""
    replicate_count: int
    """The number of replicates."""
    seed: int
    """Their random seed."""

    @cached_property
    def critical_values(self) -> list[float]:
        """Each path's half-width in standard errors."""
        if self.paths is None:
            return []
        return self.paths.compute_critical_values(self.alpha, self.replicate_count, self.seed)

    @cached_property
    def sections(self) -> list[Section]:
        """The sections of all paths."""
        return [section for chain in self.paths.chains for section in chain.sections] if self.paths else []

    @cached_property
    def half_widths(self) -> list[Array]:
        """For each of `sections`, the band's half-width at its vertices."""
        chains = self.paths.chains if self.paths else []
        pairs = zip(chains, self.critical_values, strict=True)
        return [value * section.standard_errors for chain, value in pairs for section in chain.sections]

    def build_polygons(self, west: float | None = None) -> shapely.MultiPolygon:
        """Return the band in two dimensions. On a sphere it is split at the longitude `west`."""
        return build_band_polygons(self.geometry, self.sections, self.half_widths, west)

    def build_surface(self) -> tuple[Array, Array]:
        """Return the band's boundary in three dimensions, as (v, 3) coordinates and (t, 3) triangles."""
        return build_band_tubes(self.geometry, self.sections, self.half_widths)
