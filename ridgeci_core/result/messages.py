"""The sentences that describe a result: its claim, advice and warnings."""

from dataclasses import dataclass

from ridgeci_core.arrays import compute_weighted_quantile
from ridgeci_core.bandwidth.constant import compute_scott_bandwidth
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.formatting import format_count, format_length, format_level
from ridgeci_core.result.stages import StageOutputs
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.sample.data_checks import spreads_differ
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.settings import Settings

ASSUMPTIONS_NOTE = "Points are taken as independent (or, with groups, the groups are) and as exactly located."
TRUNCATED_DATA_WARNING = "The data seem to stop at an edge. If they were cut there, give that as the window."
UNEQUAL_SCALES_WARNING = (
    "The columns' spreads differ widely. If their units are unrelated, use the standardized geometry."
)


@dataclass(frozen=True)
class AdviceTuning:
    """Thresholds of `format_advice`."""

    max_support_fraction: float = 2 / 3
    """A region that covers at least this fraction of the support is uninformative."""
    min_effective_count: float = 2.0
    """The bandwidth is too narrow if the median effective count at the sample points is below this."""
    max_group_excluded_fraction: float = 0.02
    """The groups are too large if they keep more than this fraction of the points out of the support."""
    min_group_excluded_count: float = 10.0
    """A point counts towards that fraction if the kernel holds at least this many, regardless of groups."""
    max_bandwidth_ratio: float = 1.5
    """A given bandwidth is too wide above this multiple of Scott's rule."""


DEFAULT_ADVICE_TUNING = AdviceTuning()


def format_claim(settings: Settings, scale: BandwidthFunction, geometry: Geometry) -> str:
    """Return one sentence that states the level and the target of the band and of the ridge region.

    With the raw statistic it is about the region alone, as in the paper. It needs no catalogue.

    Parameters
    ----------
    settings
        The settings of the analysis.
    scale
        The bandwidth function in use.
    geometry
        The sample's geometry.

    Returns
    -------
    str
    """
    density = "log density" if settings.log_density else "density"
    target = f"{density} itself"
    if settings.target == "smoothed":
        length = format_length(scale.median, geometry.unit)
        bandwidth = f"the local bandwidth (median {length})" if scale.is_adaptive else f"bandwidth {length}"
        target = f"{density} smoothed at {bandwidth}"
    level = format_level(settings.alpha)
    domain = "area" if geometry.dim == 2 else "volume"
    region_claim = f"the ridge region holds every ridge in the searched {domain}, for the {target}."
    if not settings.kind.is_calibrated:
        return f"At a nominal {level}, {region_claim}"
    if settings.ridge_dim > 1 and geometry.dim > 3:  # walls are fitted only in three dimensions
        return f"With {level} confidence, {region_claim}"
    feature_name = "centerline" if settings.ridge_dim == 1 else "wall"
    return f"With {level} confidence each, a band holds its whole {feature_name} and {region_claim}"


def format_advice(stages: StageOutputs, tuning: AdviceTuning = DEFAULT_ADVICE_TUNING) -> str | None:
    """Return why the result is uninformative and which setting to change.

    Parameters
    ----------
    stages
        The outputs of the analysis. Only those that the advice depends on are computed.
    tuning
        The thresholds.

    Returns
    -------
    str or None
        None if there is no advice.
    """
    settings = stages.settings
    estimate = stages.estimate
    if group_warning := format_group_warning(estimate, tuning):
        return group_warning
    derivatives, weights = estimate.data_probes
    median_count = compute_weighted_quantile(derivatives.effective_count, weights, 0.5)
    if median_count < tuning.min_effective_count and not stages.ridge.significant.any():
        return "The kernel holds only a point or two, so the ridge is noise. Try a wider bandwidth."
    if not estimate.points.size and settings.floor:
        return "There is no ridge above the density floor. Lower the floor, or try another bandwidth."
    fills_support = stages.support_fraction >= tuning.max_support_fraction
    fraction_text = f"The ridge region fills {stages.support_fraction:.0%} of the support"
    if fills_support and not settings.kind.is_calibrated:
        cause = "one faint piece of ridge sets the raw threshold everywhere"
        return f"{fraction_text}: {cause}. Try the standardized statistic."
    if stages.ridge.significant.any():
        return None
    feature_name = "filament" if settings.ridge_dim == 1 else "wall"
    prefix = f"{fraction_text}, and no" if fills_support else "No"
    finding = f"{prefix} {feature_name} is significant"
    sample = estimate.problem.field.sample
    max_bandwidth = tuning.max_bandwidth_ratio * compute_scott_bandwidth(sample, sample.size)
    if settings.bandwidth is not None and estimate.problem.scale.median > max_bandwidth:
        return f"{finding}: so wide a kernel blurs the points into one cloud. Try a narrower bandwidth."
    suggestion = "" if settings.bandwidth is None else " Try the automatic bandwidth, or a wider one."
    return f"{finding}: there is none, or there are too few points to show it.{suggestion}"


def format_group_warning(estimate: RidgeEstimate, tuning: AdviceTuning = DEFAULT_ADVICE_TUNING) -> str | None:
    """Return the warning that groups are too large, if single groups keep dense areas out of the support."""
    problem = estimate.problem
    if problem.field.sample.groups is None or problem.min_density is not None:
        return None
    derivatives, weights = estimate.data_probes
    is_excluded = derivatives.effective_count < problem.tuning.min_effective_count
    is_excluded &= derivatives.ungrouped_count >= tuning.min_group_excluded_count
    fraction = weights[is_excluded].sum() / weights.sum()
    if fraction <= tuning.max_group_excluded_fraction:
        return None
    if "tracks" in problem.field.sample.corrections:
        return (
            f"{fraction:.0%} of the points are not searched, because only one track passes there, and one "
            "track cannot show its own error. Add tracks, or take the rows as independent."
        )
    return (
        f"The groups are too large: {fraction:.0%} of the points are not searched, because one group holds "
        "most of the points around them. Use smaller groups: for aftershocks, blocks in space and time."
    )


def collect_corrections(stages: StageOutputs) -> dict[str, str]:
    """Return the message of each automatic correction that was applied, by name.

    For walls of earthquakes it builds the catalogue, from which "layer" removes entries.
    """
    messages = dict(stages.estimate.problem.field.sample.corrections)
    is_layer_checked = messages.pop("layer", None) is not None and stages.settings.ridge_dim == 2
    if is_layer_checked and (count := getattr(stages.topology, "layer_count", 0)):
        messages["layer"] = (
            f"The catalogue leaves out {format_count(count, 'level wall')}: the layer of the crust in which "
            "earthquakes occur, and not a fault. Their own faults need denser data, or a map of epicenters."
        )
    return messages


def collect_warnings(estimate: RidgeEstimate, needs_window: bool) -> tuple[str, ...]:
    """Return the warnings that the data need a window, another geometry or smaller groups.

    Parameters
    ----------
    estimate
        The ridge estimate.
    needs_window
        Whether the sample appears truncated and has no window.

    Returns
    -------
    tuple of str
    """
    sample = estimate.problem.field.sample
    warnings = []
    if needs_window:
        warnings.append(TRUNCATED_DATA_WARNING)
    if sample.geometry.name == "euclidean" and spreads_differ(sample.coordinates):
        warnings.append(UNEQUAL_SCALES_WARNING)
    if group_warning := format_group_warning(estimate):
        warnings.append(group_warning)
    return tuple(warnings)
