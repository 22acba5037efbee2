"""The whole paths of the catalogue, in the user's coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.band import PathBand
from ridgeci_core.centerline.curve_fit import CurveFit
from ridgeci_core.centerline.sampling import SectionChain
from ridgeci_core.structure.gaps import Gap, find_gaps
from ridgeci_core.structure.local_errors import compute_local_errors
from ridgeci_core.structure.section_points import cut_parts


@dataclass(frozen=True, eq=False)
class Centerline:
    """The curve about which a path's points scatter, at k vertices. Lengths are in the geometry's unit."""

    points: Array
    """(k, d) vertices in the user's coordinates. A closed path repeats its first."""
    arc_length: Array
    """(k,) distance along the path from its first vertex."""
    standard_error: Array
    """(k,) standard error of the position, along one normal."""
    half_width: Array
    """(k,) half-width of the band that contains the whole path, at the result's level."""
    scatter: Array
    """(k,) transverse standard deviation of the points, without their location errors."""
    linear_density: Array
    """(k,) points per unit length, without the background."""
    curvature: Array
    """(k,) reciprocal of the radius of curvature. A corner is not counted."""


@dataclass(frozen=True, eq=False)
class FilamentPath:
    """One whole curve through bends and crossings. Its filaments are its pieces between nodes."""

    number: int
    """The rank by descending length, counted from 1."""
    filament_numbers: tuple[int, ...]
    """The numbers of its filaments, in order along it."""
    chain: SectionChain = field(repr=False)
    """The internal fitted curves."""
    _band: PathBand = field(repr=False)
    _count_per_weight: float = field(repr=False)

    @property
    def length(self) -> float:
        """The arc length, in the geometry's unit."""
        return float(self.chain.start_arc_lengths[-1])

    @property
    def is_closed(self) -> bool:
        """Whether the path is a loop."""
        return self.chain.is_closed

    @cached_property
    def centerline(self) -> Centerline:
        """The fitted curve, with its errors and its local measures."""
        sections = self.chain.sections
        geometry = self._band.geometry
        points = join_sections(section.points for section in sections)
        if self.is_closed:
            points[:, -1] = points[:, 0]
        standard_errors = join_sections(section.standard_errors for section in sections)
        starts = self.chain.start_arc_lengths[:-1]
        return Centerline(
            geometry.to_coordinates(geometry.wrap_points(points)),
            join_sections(
                start + section.arc_lengths for start, section in zip(starts, sections, strict=True)
            ),
            standard_errors,
            standard_errors * self._band.critical_values[self.number - 1],
            join_sections(section.parameters.scatter for section in sections),
            join_sections(section.parameters.signal_density for section in sections) * self._count_per_weight,
            join_sections(section.curvatures for section in sections),
        )

    @cached_property
    def gaps(self) -> list[Gap]:
        """The significant gaps, in order along the path. The chance of any false one is at most alpha."""
        polyline = (self._band.geometry, self.centerline.points, self.centerline.arc_length)
        return [
            replace(gap, parts=cut_parts(*polyline, gap.start, gap.end))
            for gap in find_gaps(self.fit, self.chain, self._band.alpha)
        ]

    @property
    def fit(self) -> CurveFit:
        """The internal fit of all paths."""
        assert self._band.paths is not None
        return self._band.paths.fit

    @property
    def linear_density_interval(self) -> tuple[Array, Array]:
        """The pointwise lower and upper confidence limits of `centerline.linear_density`."""
        return self._compute_limits(self.centerline.linear_density, self._relative_errors[0])

    @property
    def scatter_interval(self) -> tuple[Array, Array]:
        """The pointwise lower and upper confidence limits of `centerline.scatter`."""
        return self._compute_limits(self.centerline.scatter, self._relative_errors[1])

    @cached_property
    def _relative_errors(self) -> Array:
        return join_sections(compute_local_errors(self.fit, section) for section in self.chain.sections)

    def _compute_limits(self, values: Array, relative_errors: Array) -> tuple[Array, Array]:
        factors = np.exp(special.ndtri(1 - self._band.alpha / 2) * relative_errors)
        return values / factors, values * factors


def join_sections(arrays: Iterable[Array]) -> Array:
    """Concatenate the values of consecutive sections along the last axis, with each corner once."""
    return np.concatenate([values[..., min(index, 1) :] for index, values in enumerate(arrays)], axis=-1)
