"""Compare reference lines, such as known faults, with the ridge region and the filaments."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.spatial import KDTree

from ridgeci_core.arrays import Array, compute_weighted_quantile, norm, round_to_significant_digits
from ridgeci_core.errors import require
from ridgeci_core.formatting import format_length
from ridgeci_core.inference.containment import compute_region_masks
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.sample.geometry import AngularGeometry, Geometry
from ridgeci_core.structure.distance import (
    TangentPatches,
    compute_arc_lengths,
    compute_ridge_distances,
    subdivide_segments,
)
from ridgeci_core.structure.protocols import ResultLike

# The resolution of the quadrature along the lines.
_SEGMENTS_PER_BANDWIDTH = 40
_MAX_SEGMENT_COUNT = 300_000


@dataclass(frozen=True)
class LinesInBand:
    """The comparison of reference lines with a result. `str` gives it as a sentence."""

    length: float
    """The total length of the lines."""
    unit: str
    """The unit of all lengths."""
    in_band: float
    """The fraction of `length` in the ridge region, which `Result.contains` tests."""
    in_support: float
    """The fraction of `length` in the support."""
    near_ridge: float
    """The fraction of `length` within one bandwidth of the estimated ridge."""
    ridge_distance: float | None
    """The length-weighted median distance from the ridge to the lines; None if there is no ridge."""
    tolerance: float
    """The maximum distance at which a filament and a line match."""
    precision: float | None
    """The fraction of the filaments' length within `tolerance` of the lines; None without filaments."""
    recall: float | None
    """The fraction of the length in the support within `tolerance` of a filament; None if it is 0."""

    def __str__(self) -> str:
        if self.recall is None:
            return "None of the lines lies in the searched area."
        length_text = format_length(self.length * self.in_support, self.unit)
        tolerance_text = format_length(self.tolerance, self.unit)
        text = (
            f"Of the lines' length in the searched area ({length_text}), {self.recall:.0%} lies within "
            f"{tolerance_text} of a filament (recall), and {self.in_band / self.in_support:.0%} in the "
            "ridge region."
        )
        if self.precision is None:
            return text
        return (
            f"{text} Of the filaments' length, {self.precision:.0%} lies that near to the lines (precision)."
        )


def lines_in_band(result: ResultLike, lines: Sequence[Array], tolerance: float | None = None) -> LinesInBand:
    """Compare reference lines with the band and the filaments of `result`.

    Parameters
    ----------
    result : Result
        A result in two dimensions.
    lines : sequence of (k, 2) arrays
        Polylines in the user's coordinates. As in GeoJSON, a segment is straight in those coordinates.
    tolerance
        The maximum distance at which a filament and a line match, in the geometry's unit. The default is
        the geometric mean of the median and the maximum bandwidth.

    Returns
    -------
    LinesInBand

    Raises
    ------
    ParameterError
        If the sample does not have two dimensions, or `lines` or `tolerance` is invalid.
    """
    stages = result.stages
    estimate = stages.estimate
    geometry = estimate.problem.geometry
    scale = estimate.problem.scale
    require(geometry.dim == 2, "points", "have two dimensions to be compared with lines", geometry.dim)
    if tolerance is None:
        tolerance = round_to_significant_digits(np.sqrt(scale.median * scale.max_bandwidth), 2)
    is_valid = isinstance(tolerance, Real) and 0 < tolerance < np.inf
    require(is_valid, "tolerance", "be a positive number", tolerance)

    midpoints, extents = _discretize_lines(estimate, lines)
    lengths = _compute_lengths(geometry, midpoints, extents)
    total_length = float(lengths.sum())
    embedded_midpoints = geometry.embed_coordinates(midpoints)
    in_band, in_support = compute_region_masks([stages.region, stages.support], embedded_midpoints)
    near_ridge = compute_ridge_distances(estimate, midpoints)[0] <= scale.evaluate_at(embedded_midpoints)
    line_patches = TangentPatches.from_segments(*_embed_endpoints(geometry, midpoints, extents))

    recall = None
    if in_support.any():
        is_matched = stages.topology.nearest(midpoints[in_support])[1] <= tolerance
        recall = float(np.average(is_matched, weights=lengths[in_support]))
    precision = None
    if stages.topology.measures is not None:
        filament_patches = stages.topology.measures.feature_patches.patches
        distances = line_patches.find_nearest(geometry, geometry.to_coordinates(filament_patches.centers))[0]
        precision = float(np.average(distances <= tolerance, weights=filament_patches.radii))
    return LinesInBand(
        length=total_length,
        unit=geometry.unit,
        in_band=float(lengths[in_band].sum() / total_length),
        in_support=float(lengths[in_support].sum() / total_length),
        near_ridge=float(lengths[near_ridge].sum() / total_length),
        ridge_distance=_compute_median_distance(estimate, line_patches),
        tolerance=float(tolerance),
        precision=precision,
        recall=recall,
    )


def _compute_median_distance(estimate: RidgeEstimate, line_patches: TangentPatches) -> float | None:
    """Return the length-weighted median distance from the ridge's curves to the lines, if it has curves."""
    if not estimate.polylines:
        return None
    geometry = estimate.problem.geometry
    weights = np.concatenate([np.gradient(arc_lengths) for arc_lengths in compute_arc_lengths(estimate)])
    coordinates = geometry.to_coordinates(estimate.points)[np.concatenate(estimate.polylines)]
    return compute_weighted_quantile(line_patches.find_nearest(geometry, coordinates)[0], weights, 0.5)


def _discretize_lines(estimate: RidgeEstimate, lines: Sequence[Array]) -> tuple[Array, Array]:
    """Validate `lines`, and return the (n, 2) user-coordinate midpoints and extents of short segments."""
    geometry = estimate.problem.geometry
    scale = estimate.problem.scale
    paths = [np.asarray(line, dtype=float) for line in lines]
    is_valid = paths and all(path.shape[1:] == (2,) and np.isfinite(path).all() for path in paths)
    require(is_valid, "lines", "be finite arrays of shape (k, 2)", [path.shape for path in paths[:5]])
    starts = np.concatenate([path[:-1] for path in paths])
    extents = np.concatenate([np.diff(path, axis=0) for path in paths])
    if isinstance(geometry, AngularGeometry):
        max_latitude = max(np.abs(path[:, 1]).max(initial=0) for path in paths)
        require(
            max_latitude <= 90, "lines", "have latitudes between -90 and 90, like the points", max_latitude
        )
        extents[:, 0] -= 360 * np.round(extents[:, 0] / 360)
    midpoints = starts + extents / 2
    lengths = _compute_lengths(geometry, midpoints, extents)
    require(lengths.sum() > 0, "lines", "have a positive total length", 0)
    midpoints, extents = _split_segments(midpoints, extents, lengths, scale.max_bandwidth)

    lengths = _compute_lengths(geometry, midpoints, extents)
    embedded_midpoints = geometry.embed_coordinates(midpoints)
    mesh_distances = KDTree(estimate.mesh.points.T, balanced_tree=False).query(embedded_midpoints.T)[0]
    is_near_data = (
        mesh_distances < scale.max_bandwidth + lengths
    )  # only these segments need a fine resolution
    scaled_lengths = lengths * is_near_data / scale.evaluate_at(embedded_midpoints)
    return _split_segments(midpoints, extents, scaled_lengths, 1 / _SEGMENTS_PER_BANDWIDTH)


def _split_segments(
    midpoints: Array, extents: Array, lengths: Array, max_length: float
) -> tuple[Array, Array]:
    """Return the midpoints and extents of subsegments of at most `max_length`, unless there are too many."""
    max_length = max(max_length, lengths.sum() / _MAX_SEGMENT_COUNT)
    indices, fractions, counts = subdivide_segments(lengths, max_length)
    new_midpoints = midpoints[indices] + extents[indices] * (fractions[:, None] - 0.5)
    return new_midpoints, extents[indices] / counts[:, None]


def _embed_endpoints(geometry: Geometry, midpoints: Array, extents: Array) -> tuple[Array, Array]:
    half_extents = extents * (0.5 - 1e-9)  # so that rounding never moves an endpoint past a pole
    return geometry.embed_coordinates(midpoints - half_extents), geometry.embed_coordinates(
        midpoints + half_extents
    )


def _compute_lengths(geometry: Geometry, midpoints: Array, extents: Array) -> Array:
    starts, ends = _embed_endpoints(geometry, midpoints, extents)
    return geometry.to_geodesic_distance(norm(ends - starts))
