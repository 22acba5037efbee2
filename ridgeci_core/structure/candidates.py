"""Candidates: segments of the ridge that stand out from unclustered points, but not from clumps."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.inference.significance import SignificanceTest
from ridgeci_core.structure.measurements import CatalogueInputs, FeatureMeasurements

_MIN_FEATURE_DISTANCE = 1.5  # bandwidths; nearer ridge is part of a fitted feature


@dataclass(frozen=True, eq=False)
class Candidate:
    """A stretch of ridge that a chance alignment of clumps could explain. It has no centerline or band."""

    number: int
    """The rank by descending size, counted on from the last filament or wall."""
    points: Array = field(repr=False)
    """(k, d) its ridge points in the user's coordinates; in order along each of `parts`."""
    parts: list[Array] = field(repr=False)
    """`points` as polylines for drawing, split at gaps and a periodic box's faces; empty for a wall."""
    ridge_points: Array = field(repr=False)
    """The indices of `points` in `ridge.points`."""
    length: float
    """The length in the geometry's unit; NaN for a wall."""
    area: float
    """The area of a wall; NaN for a filament."""
    bandwidth: float
    """The median bandwidth along it."""
    contrast: float
    """The median excess of the density over that on either side, in standard errors."""
    p_value: float
    """The p-value against clumps, as for a filament."""
    q_value: float
    """The false discovery rate at which it would be a filament."""


@dataclass(frozen=True, eq=False)
class CandidateSearch:
    """Finds a catalogue's candidates on first use, which runs the shuffles of unclustered points."""

    inputs: CatalogueInputs
    """The inputs of the catalogue, with its test against clumps."""
    poisson_significance: SignificanceTest
    """The test of the same ridge against unclustered points."""
    measurements: FeatureMeasurements | None
    """The catalogue's features; None if it has none."""

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The candidates, in descending order of size."""
        estimate = self.inputs.estimate
        geometry = self.inputs.geometry
        significance = self.inputs.significance
        segments = significance.segments
        labels = self._label_ridge_points()
        is_filament = estimate.problem.ridge_dim == 1
        all_runs = _find_runs(estimate.polylines, labels)
        sizes = np.bincount(labels[labels >= 0], segments.point_sizes[labels >= 0])
        candidates: list[Candidate] = []
        first_number = 1 + (len(self.measurements.scatters) if self.measurements else 0)
        for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            runs = [run for run in all_runs if labels[run[0]] == label]
            if is_filament and not runs:
                continue
            indices = np.concatenate(runs) if is_filament else np.flatnonzero(labels == label)
            member = np.argmax(segments.labels == label)
            candidate = Candidate(
                number=first_number + len(candidates),
                points=geometry.to_coordinates(estimate.points[:, indices]),
                parts=[
                    part
                    for run in runs
                    for part in geometry.split_path(geometry.to_coordinates(estimate.points[:, run]))
                ],
                ridge_points=indices,
                length=float(sizes[label]) if is_filament else np.nan,
                area=np.nan if is_filament else float(sizes[label]),
                bandwidth=float(np.median(estimate.derivatives.bandwidth[indices])),
                contrast=float(np.median(segments.contrasts[indices])),
                p_value=float(significance.p_values[member]),
                q_value=float(significance.q_values[member]),
            )
            candidates.append(candidate)
        return candidates

    def _label_ridge_points(self) -> Array:
        """Return the segment of each ridge point that is part of a candidate, and -1 for the others."""
        inputs = self.inputs
        estimate = inputs.estimate
        segment_labels = inputs.significance.segments.labels
        labels = np.full(len(segment_labels), -1)
        is_unconfirmed = inputs.significance.q_values > inputs.alpha
        if not np.any(is_unconfirmed & (segment_labels >= 0)):
            return labels
        seeds = np.flatnonzero(self.poisson_significance.q_values <= inputs.alpha)
        mask = self.poisson_significance.compute_mask(inputs.alpha)
        indices = np.flatnonzero(mask & ~inputs.significance.compute_mask(inputs.alpha))
        if not indices.size:
            return labels
        points = estimate.points[:, indices]
        nearest = seeds[NearestNeighborIndex(estimate.points[:, seeds], geometry=inputs.geometry)(points)[1]]
        is_kept = is_unconfirmed[nearest]
        if self.measurements is not None:
            distances = self.measurements.feature_patches.assign_points(points).distances
            is_kept &= distances > _MIN_FEATURE_DISTANCE * estimate.derivatives.bandwidth[indices]
        # A segment that a centerline has mostly grown over is no candidate.
        kept_counts = np.bincount(segment_labels[nearest], is_kept)
        is_kept &= (2 * kept_counts > np.bincount(segment_labels[nearest]))[segment_labels[nearest]]
        labels[indices[is_kept]] = segment_labels[nearest[is_kept]]
        return labels


def _find_runs(polylines: list[Array], labels: Array) -> list[Array]:
    """Split `polylines` into runs of two or more indices that have one non-negative label."""
    runs = (
        run
        for polyline in polylines
        if labels[polyline].max() >= 0
        for run in np.split(polyline, np.flatnonzero(np.diff(labels[polyline])) + 1)
    )
    return [run for run in runs if len(run) > 1 and labels[run[0]] >= 0]
