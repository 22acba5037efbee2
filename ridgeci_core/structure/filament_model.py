"""The measures of the filaments, which all come from the fit of their paths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array, norm
from ridgeci_core.centerline.band import FittedPaths, PathBand, iterate_replicate_errors
from ridgeci_core.centerline.profile_estimates import ProfileEstimate, ProfileEstimator
from ridgeci_core.centerline.sampling import Section
from ridgeci_core.structure.orientation import UNDEFINED_ANGLE, AngleEstimate, compute_azimuth_and_plunge

_REPLICATE_COUNT = 250  # for a standard deviation, which needs fewer than a quantile
_MAX_VERTEX_COUNT = 60  # of a filament, in its replicates


@dataclass(frozen=True)
class FilamentTuning:
    """Constants of `FilamentModel`."""

    extent_error: float = 4.0
    """The standard deviation, in bandwidths, of where another sample would end a filament. The test and the
    graph decide that, so it exceeds the error of the fitted end. It enters the direction of a curved one."""
    clumped_extent_fraction: float = 0.15
    """Lower limit of that standard deviation among clumps, as a fraction of the filament's length. A single
    clump can then decide where the graph has a node."""
    max_extent_fraction: float = 0.3
    """Upper limit of that standard deviation, as a fraction of the filament's length."""


DEFAULT_FILAMENT_TUNING = FilamentTuning()


@dataclass(frozen=True, eq=False)
class FilamentSpan:
    """The part of a path between two consecutive nodes."""

    path_index: int
    """The index of the path."""
    section: Section
    """The section that contains the filament."""
    rank: int
    """The index in `section.node_ids` of its first node."""

    @property
    def vertices(self) -> slice:
        """The filament's range of the section's vertices."""
        first, last = self.section.node_indices[self.rank : self.rank + 2]
        return slice(first, last + 1)

    @property
    def node_ids(self) -> Array:
        """The first and the last node."""
        return self.section.node_ids[self.rank : self.rank + 2]

    @property
    def arc_lengths(self) -> Array:
        """The distance of each vertex from the first."""
        arc_lengths = self.section.arc_lengths[self.vertices]
        return arc_lengths - arc_lengths[0]


def find_filament_spans(paths: FittedPaths) -> list[FilamentSpan]:
    """Return the filaments of all `paths`, in order along each path."""
    return [
        FilamentSpan(path_index, section, rank)
        for path_index, chain in enumerate(paths.chains)
        for section in chain.sections
        for rank in range(len(section.node_ids) - 1)
    ]


@dataclass(frozen=True, eq=False)
class FilamentModel:
    """The `FeatureModel` of filaments. Lists have an entry for each filament."""

    paths: FittedPaths
    """The fit."""
    band: PathBand
    """Its band."""
    spans: list[FilamentSpan]
    """The filaments, in the catalogue's order."""
    tuning: FilamentTuning = DEFAULT_FILAMENT_TUNING
    """The algorithm's constants."""

    @cached_property
    def bandwidths(self) -> Array:
        """The median bandwidth."""
        return np.array([np.median(span.section.parameters.bandwidth[span.vertices]) for span in self.spans])

    @cached_property
    def band_widths(self) -> list[float]:
        """The median full width of the band."""
        return [
            2
            * self.band.critical_values[span.path_index]
            * float(np.median(span.section.standard_errors[span.vertices]))
            for span in self.spans
        ]

    @cached_property
    def profiles(self) -> list[ProfileEstimate]:
        """The scatter and the linear density."""
        splines = self.paths.fit.splines
        estimator = ProfileEstimator(self.paths.fit.solution)
        profiles = []
        for span in self.spans:
            section = span.section
            first, stop = splines.interval_bounds[section.curve_index : section.curve_index + 2]
            low, high = np.sort(section.positions[span.vertices][[0, -1]])
            if not splines.is_closed[section.curve_index]:  # the points that scatter beyond an end count too
                low = 0 if low == section.positions.min() else low
                high = stop - first if high == section.positions.max() else high
            ranks = np.arange(np.floor(low), np.ceil(high))
            fractions = np.minimum(ranks + 1, high) - np.maximum(ranks, low)
            block_indices = first + ranks.astype(int) % (stop - first)
            profiles.append(
                estimator.estimate_profile(block_indices, fractions, section.error_model.design_effect)
            )
        return profiles

    @property
    def angles(self) -> list[tuple[AngleEstimate, AngleEstimate]]:
        """The direction and the plunge."""
        return [angles for angles, _ in self._shapes]

    def compute_length_interval(self, index: int) -> tuple[float, float]:
        """Return the confidence interval of the length of the filament `index`."""
        length = float(self.spans[index].arc_lengths[-1])
        half_width = float(special.ndtri(1 - self.band.alpha / 2)) * self._shapes[index][1]
        return max(length - half_width, 0), length + half_width

    @cached_property
    def _shapes(self) -> list[tuple[tuple[AngleEstimate, AngleEstimate], float]]:
        """The angles and the standard error of the length."""
        sections = {span.section for span in self.spans}
        errors = {
            section: next(iterate_replicate_errors(section.error_model, _REPLICATE_COUNT, self.band.seed))
            for section in sections
        }
        return [self._measure_shape(span, errors[span.section]) for span in self.spans]

    def _measure_shape(
        self, span: FilamentSpan, errors: Array
    ) -> tuple[tuple[AngleEstimate, AngleEstimate], float]:
        section = span.section
        geometry = self.band.geometry
        vertices = span.vertices
        rows = np.unique(
            np.linspace(vertices.start, vertices.stop - 1, _MAX_VERTEX_COUNT).round().astype(int)
        )
        points = section.points[:, rows]
        design = section.design[rows]
        moves = np.einsum(
            "ain,anb->inb", section.normals[..., rows], [design @ component for component in errors]
        )
        replicates = points[..., None] + np.insert(moves, 0, 0, axis=2)  # the estimate comes first
        length_variance = norm(np.diff(replicates, axis=1)).sum(axis=0).var()

        length = span.arc_lengths[-1]
        is_loop = span.node_ids[0] == span.node_ids[1]
        if is_loop and norm(points[:, -1] - points[:, 0]) < length / 2:  # otherwise it winds around a box
            return (UNDEFINED_ANGLE, UNDEFINED_ANGLE), float(np.sqrt(length_variance))
        end_errors = np.zeros(2) if is_loop else self._compute_end_errors(span)
        length_variance += end_errors @ end_errors

        # Each replicate trims the two ends, or gives them the weight of an extension.
        extent_errors = np.maximum(
            self.tuning.extent_error * section.parameters.bandwidth[rows[[0, -1]]], end_errors
        )
        clumping = 1 - 1 / self.paths.fit.solution.smoothing.dispersions[section.curve_index]
        extent_errors = extent_errors.clip(
            self.tuning.clumped_extent_fraction * clumping * length, self.tuning.max_extent_fraction * length
        )
        draws = np.random.default_rng(self.band.seed).standard_normal((2, _REPLICATE_COUNT))
        extensions = np.insert(extent_errors[:, None] * draws, 0, 0, axis=1).clip(-0.4 * length)
        arcs = section.arc_lengths[rows] - section.arc_lengths[rows[0]]
        edges = np.r_[-np.inf, (arcs[1:] + arcs[:-1]) / 2, np.inf][:, None]
        weights = np.diff(edges.clip(-extensions[0], length + extensions[1]), axis=0)
        weights /= weights.sum(axis=0)
        local_axes = geometry.compute_local_axes(points @ weights[:, 0])
        centered = np.tensordot(local_axes, replicates - (replicates * weights).sum(axis=1, keepdims=True), 1)
        directions = np.linalg.eigh(np.einsum("inb,jnb->bij", centered * weights, centered))[1][:, :, -1].T
        directions *= np.where(directions[:, 0] @ directions < 0, -1, 1)
        return compute_azimuth_and_plunge(directions, self.band.alpha), float(np.sqrt(length_variance))

    def _compute_end_errors(self, span: FilamentSpan) -> Array:
        """Return the standard errors of the positions of the filament's two nodes along it."""
        section = span.section
        fit = self.paths.fit
        indices = section.node_indices[span.rank : span.rank + 2]
        positions = section.positions[indices]
        # A shared node is located by the other curve, whose error is taken to be like this one's.
        errors = section.standard_errors[indices].copy()
        for side, end_position in enumerate(fit.splines.node_positions[section.curve_index][[0, -1]]):
            interval = fit.splines.locate_positions(section.curve_index, np.array([end_position]))[0][0]
            end_error = fit.end_errors[section.curve_index, side] * fit.splines.interval_lengths[interval]
            errors = np.maximum(errors, end_error * (positions == end_position))
        return errors
