"""Functions that derive a lesson's placeholder values and plot data from the current result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from ridgeci_app.learn.datasets import compute_cross_ridge
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_core import Result
from ridgeci_core.examples import Example, skeletons
from ridgeci_core.frontend import Array, format_count, format_level

THUMBNAIL_BANDWIDTHS = (0.06, 0.1, 0.2, 0.4, 0.6)
_MAX_DISPLAYED_REPLICATES = 12
_RIDGE_TOLERANCE = 0.01  # nonridgeness below this is displayed as approximately zero

# Lengths in map units.
_EIGENVECTOR_HALF_LENGTH = 0.36
_GRADIENT_SCALE = 0.16  # per unit of gradient
_ARROWHEAD_LENGTH = 0.06
_STRAND_TOLERANCE = 0.03  # the maximum distance from a true line at which a filament detects it
_BROAD_FILAMENT_TOLERANCE = 0.1

type Measurements = dict[str, Any]
"""Values by name. A string fills the `[[name]]` placeholder, and any other value is plot data."""


@dataclass(frozen=True)
class LessonContext:
    """The inputs of a measure.

    Attributes
    ----------
    projected_data : ProjectedDataset
    result : Result
    probe : tuple of float or None
        The probe's location, in data coordinates.
    replicate_count : int
        The number of replicates that the user has drawn.
    """

    projected_data: ProjectedDataset
    result: Result
    probe: tuple[float, ...] | None
    replicate_count: int

    def get_example(self) -> Example:
        """Return the population of the data, or raise `RuntimeError` if they are not simulated."""
        source = self.projected_data.spec.source
        if source.example is None:
            raise RuntimeError(f"the measure requires a simulated example; got {source.title!r}")
        return source.example


def _measure_summary(context: LessonContext) -> Measurements:
    """Return the values that are available in every step."""
    result = context.result
    return {
        "n": f"{len(context.projected_data.xy):,}",
        "h": f"{result.bandwidth:.3g}",
        "curve_count": format_count(len(result.ridge.curves), "piece"),
        "level": format_level(result.settings.alpha),
        "rho": f"{result.settings.rho:.3g}",
        "threshold": f"{result.threshold:.3g}",
        "support_fraction": f"{result.support_fraction:.0%}",
        "statistic": result.settings.statistic,
    }


def _measure_probe(context: LessonContext) -> Measurements:
    """Return the derivatives at the probe, and lines for the gradient and the Hessian's eigenvectors."""
    point = np.array(context.probe)
    evaluation = context.result.evaluate(point[None])
    gradient = evaluation.gradient[0]
    gradient_norm = np.hypot(*gradient)
    tangent, normal = evaluation.eigenvectors[0]
    nonridgeness = evaluation.nonridgeness[0]
    curvature = evaluation.eigenvalues[0, 1]
    if not np.isfinite([nonridgeness, curvature]).all() or not evaluation.density[0]:
        missing_values = dict.fromkeys(("gradient_norm", "nonridgeness", "curvature"), "none")
        return missing_values | {"classification": "No points are near."}

    if curvature >= 0:
        classification = "No ridge: it curves upward."
    elif nonridgeness < _RIDGE_TOLERANCE:
        classification = "On the ridge."
    else:
        classification = "Off the ridge."

    nonzero_norm = gradient_norm or 1
    scale = min(_GRADIENT_SCALE, 1 / nonzero_norm)
    arrow_tip = point + scale * gradient
    normal_component_tip = point + scale * (gradient @ normal) * normal
    head_offset = -gradient / nonzero_norm * min(_ARROWHEAD_LENGTH, scale * gradient_norm / 2)
    head_corners = [arrow_tip + head_offset + side * head_offset[::-1] * [1, -1] for side in (0.5, -0.5)]
    axis_offsets = [-_EIGENVECTOR_HALF_LENGTH, _EIGENVECTOR_HALF_LENGTH]
    return {
        "gradient_norm": _format_signed(gradient_norm),
        "nonridgeness": _format_signed(nonridgeness),
        "curvature": _format_signed(curvature),
        "classification": classification,
        "probe_point": point[None],
        "tangent_axis": point + np.outer(axis_offsets, tangent),
        "normal_axis": point + np.outer(axis_offsets, normal),
        "normal_gradient": np.array([point, normal_component_tip]),
        "gradient": np.array(
            [point, arrow_tip, [np.nan, np.nan], head_corners[0], arrow_tip, head_corners[1]]
        ),
    }


def _measure_bias(context: LessonContext) -> Measurements:
    """Return the estimated and unsmoothed radii of a ring about the origin, and the region's width."""
    result = context.result
    unsmoothed_settings = replace(result.settings, target="unsmoothed")
    example = context.get_example()
    unsmoothed_ridge = example.true_ridge(result.bandwidth, unsmoothed_settings)
    if unsmoothed_ridge is None:
        raise RuntimeError(f"the measure requires an example with a true ridge; got {example.name!r}")
    ring = max(unsmoothed_ridge.curves, key=len)
    ridge_points = result.ridge.points
    return {
        "radius": _format_median(np.hypot(*ridge_points.T), ".2f"),
        "true_radius": f"{np.median(np.hypot(*ring.T)):.2f}",
        "width": f"{np.median(result.ridge.width):.2g}" if len(ridge_points) else "0",
        "unsmoothed_ridge": ring,
    }


def _measure_thumbnails(context: LessonContext) -> Measurements:
    """Return the ridge's curves at each of `THUMBNAIL_BANDWIDTHS`."""
    analysis = context.projected_data.dataset.analysis
    settings = context.result.settings
    return {
        "curves_by_bandwidth": {
            h: analysis.result(replace(settings, bandwidth=h)).ridge.curves for h in THUMBNAIL_BANDWIDTHS
        }
    }


def _measure_replicates(context: LessonContext) -> Measurements:
    """Return the ridges of the most recently drawn replicates, and the supremum of the latest."""
    result = context.result
    project_lines = context.projected_data.projection.project_lines
    suprema = result.suprema[: context.replicate_count]
    indices = range(max(len(suprema) - _MAX_DISPLAYED_REPLICATES, 0), len(suprema))
    *previous_ridges, latest_ridge = map(result.replicate_curves, indices)
    return {
        "replicate_count": f"{len(suprema):,}",
        "supremum": f"{suprema[-1]:.3g}",
        "replicate": project_lines(latest_ridge),
        "previous_replicates": project_lines(curve for curves in previous_ridges for curve in curves),
        "partial_suprema": (result, len(suprema)),
    }


def _measure_crossing(context: LessonContext) -> Measurements:
    """Return the exact ridge of a cross, and a description of its gap."""
    ridge, gap_widths = compute_cross_ridge(context.get_example(), context.result.bandwidth)
    horizontal_gap, vertical_gap = gap_widths
    if horizontal_gap or vertical_gap:
        orientation = "vertical" if vertical_gap else "horizontal"
        description = f"the {orientation} bar has a gap of {max(horizontal_gap, vertical_gap):.2f}"
    else:
        description = "the bars meet"
    return {"exact_ridge": ridge, "gap": description}


def _measure_topology(context: LessonContext) -> Measurements:
    """Count the ridge region's components and holes, except those smaller than a disc of one bandwidth."""
    min_area = np.pi * context.result.bandwidth**2
    components = [polygon for polygon in context.result.polygons.geoms if polygon.area > min_area]
    holes = [shapely.Polygon(ring) for polygon in components for ring in polygon.interiors]
    return {
        "component_count": format_count(len(components), "piece"),
        "loop_count": format_count(sum(hole.area > min_area for hole in holes), "loop"),
    }


def _measure_confidence_sets(context: LessonContext) -> Measurements:
    """Compare the ridge region and the band with an example's one generating curve, about the origin."""
    result = context.result
    [curve] = context.get_example().build_true_centerlines()
    ridge = result.ridge
    centerlines = [path.centerline for path in result.topology.paths]
    centerline_points = np.concatenate([np.empty((0, 2)), *(line.points for line in centerlines)])
    half_widths = np.concatenate([[], *(line.half_width for line in centerlines)])
    return {
        "generating_curve": curve.points,
        "ridge_radius": _format_median(np.hypot(*ridge.points.T), ".2f"),
        "centerline_radius": _format_median(np.hypot(*centerline_points.T), ".2f"),
        "region_width": _format_median(ridge.width[ridge.significant], ".2g"),
        "band_width": _format_median(2 * half_widths, ".2g"),
        "region_fraction": f"{result.contains(curve.points).mean():.0%}",
        "band_fraction": f"{shapely.contains_xy(result.filament_polygons, curve.points).mean():.0%}",
    }


def _measure_angular_profiles(context: LessonContext) -> Measurements:
    """Return the density and the region's width along the ridge's longest curve, a ring about the origin."""
    ridge = context.result.ridge
    indices = max(ridge.curve_indices, key=len)
    x, y = ridge.points[indices].T
    angles = np.degrees(np.arctan2(y, x)) % 360
    densities = ridge.density[indices]
    widths = ridge.width[indices]
    return {
        "density_profile": _interpolate_by_angle(angles, densities),
        "width_profile": _interpolate_by_angle(angles, widths),
        "density_ratio": f"{densities.max() / densities.min():.1f}",
        "min_width": f"{widths.min():.2f}",
        "max_width": f"{widths.max():.2f}",
    }


def _measure_flatness(context: LessonContext) -> Measurements:
    test = context.result.flatness_test()
    return {
        "test_statistic": f"{test.statistic:.2f}",
        "critical_value": f"{test.critical_value:.2f}",
        "p_value": f"{test.p_value:.3f}",
        "decision": "“flat” is rejected" if test.reject else "“flat” is not rejected",
    }


def _measure_significance(context: LessonContext) -> Measurements:
    is_significant = context.result.ridge.significant
    fraction = is_significant.mean() if len(is_significant) else 0
    return {"significant_fraction": f"{fraction:.0%}"}


def _measure_scales(context: LessonContext) -> Measurements:
    """Return how much of each line of the example "two-scales" is detected as a significant filament."""
    result = context.result
    strands = [skeletons.make_wave(offset)[0] for offset in skeletons.STRAND_OFFSETS]
    broad_filament = skeletons.make_wave(skeletons.BROAD_FILAMENT_OFFSET)[0]

    def compute_recall(line: Array, tolerance: float) -> float:
        return float(np.mean(result.topology.nearest(line)[1] <= tolerance))

    return {
        "strand_count": str(sum(compute_recall(strand, _STRAND_TOLERANCE) > 0.5 for strand in strands)),
        "broad_recall": f"{compute_recall(broad_filament, _BROAD_FILAMENT_TOLERANCE):.0%}",
        "strand_bandwidth": f"{np.median(result.bandwidth_at(strands[1])):.2g}",
        "broad_bandwidth": f"{np.median(result.bandwidth_at(broad_filament)):.2g}",
    }


MEASURES: dict[str, Callable[[LessonContext], Measurements]] = {
    "summary": _measure_summary,
    "probe": _measure_probe,
    "bias": _measure_bias,
    "thumbnails": _measure_thumbnails,
    "replicates": _measure_replicates,
    "crossing": _measure_crossing,
    "topology": _measure_topology,
    "confidence_sets": _measure_confidence_sets,
    "angular_profiles": _measure_angular_profiles,
    "flatness": _measure_flatness,
    "significance": _measure_significance,
    "scales": _measure_scales,
}
"""The measures, by the key that a lesson file uses."""


def _interpolate_by_angle(angles: Array, values: Array) -> Array:
    """Return (181, 2) rows of angle and value, interpolated periodically from 0 to 360 degrees."""
    grid = np.linspace(0, 360, 181)
    return np.c_[grid, np.interp(grid, angles, values, period=360)]


def _format_median(values: Array, format_spec: str) -> str:
    """Return the median of `values` in `format_spec`, or "none" if there are no values."""
    return format(np.median(values), format_spec) if len(values) else "none"


def _format_signed(value: float) -> str:
    """Format `value` with two decimals and a typographic minus sign."""
    return f"{value:.2f}".replace("-", "−")
