"""The data that a map shows, and the text of its legend."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.formatting import format_count, format_length, format_level
from ridgeci_core.maps.box import fit_box
from ridgeci_core.maps.globe import fit_projection
from ridgeci_core.maps.layers import CANDIDATE_LAYERS, LAYERS, LEGEND_ORDER, POINT_LAYERS
from ridgeci_core.maps.planes import SectionLine
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.protocols import DrawableResult, DrawableRidge

if TYPE_CHECKING:
    from ridgeci_core.comparison.samples import SampleComparison
    from ridgeci_core.stability.recurrence import Stability


class SplitPoints(NamedTuple):
    """Points that are divided into two samples."""

    points: Array
    """(n, d) coordinates."""
    labels: Array
    """(n,) 0 for the first sample, 1 for the second, and NaN for neither."""
    names: tuple[str, str]
    """The name of each sample."""


def group_points_by_layer(points: Array, labels: Array | None) -> dict[str, Array]:
    """Return the rows of `points` in each of `POINT_LAYERS`. `labels` is as in `SplitPoints`, or None."""
    if labels is None:
        return dict(zip(POINT_LAYERS, (points, points[:0], points[:0]), strict=True))
    masks = (np.isnan(labels), labels == 0, labels == 1)
    return {name: points[mask] for name, mask in zip(POINT_LAYERS, masks, strict=True)}


@dataclass(frozen=True, eq=False)
class PlotData:
    """A result and the overlays that are drawn with it, all in the user's coordinates.

    Attributes
    ----------
    result : DrawableResult
    titles : tuple of str
        The axis title of each coordinate.
    unit : str
        The unit of length, used if the geometry has none.
    crs : str or None
        The coordinate reference system of planar coordinates.
    lines : tuple of (k, 2) arrays
        The user's reference lines.
    truth : DrawableRidge or None
        The true ridge, if it is known.
    pinned : DrawableResult or None
        A second result, whose band is outlined for comparison.
    probe : tuple of float or None
        A point. The transect of the ridge that is nearest to it is drawn.
    sections : tuple of SectionLine
        The lines of the cross-sections that a plan view marks.
    proposed_window : shapely.Geometry or None
        A polygon to draw instead of the sample's window.
    split : SplitPoints or None
        The points of two samples, which are drawn instead of the result's own.
    comparison : SampleComparison or None
        Their comparison, whose significant differences are marked.
    stability : Stability or None
        The stability of `result`, by which its features are marked.
    """

    result: DrawableResult
    titles: tuple[str, ...] = ()
    unit: str = ""
    crs: str | None = None
    lines: tuple[Array, ...] = ()
    truth: DrawableRidge | None = None
    pinned: DrawableResult | None = None
    probe: tuple[float, ...] | None = None
    sections: tuple[SectionLine, ...] = ()
    proposed_window: shapely.Geometry | None = None
    split: SplitPoints | None = None
    comparison: SampleComparison | None = None
    stability: Stability | None = None

    @cached_property
    def projection(self) -> Projection:
        """The default projection of the sample. In three dimensions it is a `BoxProjection`."""
        sample = self.result.sample
        return fit_projection(sample, self.crs) if sample.geometry.dim == 2 else fit_box(sample)

    @cached_property
    def points_by_layer(self) -> dict[str, Array]:
        """The coordinates of the points in each of `POINT_LAYERS`."""
        if self.split is None:
            return group_points_by_layer(self.result.sample.coordinates, None)
        return group_points_by_layer(self.split.points, self.split.labels)

    @property
    def window(self) -> shapely.Geometry | None:
        """The polygon of the "window" layer, if there is one."""
        window = self.proposed_window or self.result.sample.window
        return window if isinstance(window, shapely.Geometry) else None

    @property
    def length_unit(self) -> str:
        """The unit of the geometry or, if it has none, `unit`."""
        return self.result.geometry.unit or self.unit

    @property
    def is_region_primary(self) -> bool:
        """Whether the ridge region is the strong layer, as in the paper's figures: with its raw statistic."""
        return self.result.settings.statistic == "raw"

    @property
    def primary_layer(self) -> str:
        """The name of the strong layer, which a pin outlines."""
        return "possible" if self.is_region_primary else "band"

    def format_distance(self, value: float) -> str:
        """Format the length `value` with its unit."""
        return format_length(value, self.length_unit)

    def get_legend_labels(self) -> dict[str, str]:
        """Return the label of each layer, in legend order. Units and sample names are user input."""
        scale = self.result.scale
        if scale.is_adaptive:
            bandwidth_text = (
                f"{format_length(scale.min_bandwidth, '')} to {self.format_distance(scale.max_bandwidth)}"
            )
        else:
            bandwidth_text = self.format_distance(scale.median)
        labels = {name: LAYERS[name].label for name in LEGEND_ORDER}
        if self.split:
            labels |= dict(zip(POINT_LAYERS, ("In neither sample", *self.split.names), strict=True))
        labels["ridge"] = "Walls" if self.result.settings.ridge_dim > 1 else "Filaments"
        if self.result.geometry.dim > 2:
            labels["unsearched"] = "Searched volume"
        if self.pinned and PlotData(self.pinned).is_region_primary:
            labels["pinned"] = "Pinned ridge region"
        labels["bandwidth"] = f"Bandwidth, {bandwidth_text}"
        return labels

    def get_export_labels(self) -> dict[str, str]:
        """Return legend labels that also state the settings, for a file, which has no controls.

        The scale bar has none.
        """
        result = self.result
        sample = result.sample
        labels = self.get_legend_labels()
        del labels["scale"]
        if self.split is None:
            point_count = int(np.broadcast_to(sample.multiplicity, len(sample.coordinates)).sum())
            labels["points"] = format_count(point_count, "point")
        level = format_level(result.settings.alpha)
        target = "centerline" if result.settings.ridge_dim == 1 else "wall"
        labels["band"] = f"{level} band of each {target}"
        labels["possible"] = f"{level} ridge region ({self._format_bandwidth(result)})"
        for name in CANDIDATE_LAYERS:
            labels[name] += " (may be chance clumps)"
        labels["truth"] = f"True {result.settings.target} ridge"
        if self.pinned:
            level = format_level(self.pinned.settings.alpha)
            name = LAYERS[PlotData(self.pinned).primary_layer].label.lower()
            labels["pinned"] = f"Pinned {level} {name} ({self._format_bandwidth(self.pinned)})"
        return labels

    def _format_bandwidth(self, result: DrawableResult) -> str:
        symbol = "median h" if result.scale.is_adaptive else "h"
        return f"{symbol} = {self.format_distance(result.bandwidth)}"
