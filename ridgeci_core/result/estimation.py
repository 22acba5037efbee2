"""The stages that a sample and its shuffles have in common: the bandwidth and the ridge."""

from collections.abc import Callable

from ridgeci_core.bandwidth.constant import BandwidthChoice, select_constant_bandwidth
from ridgeci_core.bandwidth.local import select_local_bandwidth
from ridgeci_core.field.bandwidth_function import BandwidthFunction
from ridgeci_core.field.kde import estimate_density
from ridgeci_core.ridge.estimate import RidgeEstimate, estimate_ridge
from ridgeci_core.ridge.problem import make_ridge_problem
from ridgeci_core.sample.sample import Sample
from ridgeci_core.settings import Settings


def select_automatic_bandwidth(sample: Sample, settings: Settings) -> BandwidthChoice:
    """Select the bandwidth of `sample`. It depends only on `settings.local` and `settings.ridge_dim`."""
    is_local = settings.local and sample.geometry.dim <= 3
    return (select_local_bandwidth if is_local else select_constant_bandwidth)(sample, settings.ridge_dim)


def resolve_bandwidth(settings: Settings, get_automatic: Callable[[], BandwidthChoice]) -> BandwidthChoice:
    """Return the bandwidth that `settings` specify, calling `get_automatic` only if they depend on it."""
    if settings.bandwidth is None:
        return get_automatic()
    if settings.local:
        return BandwidthChoice(get_automatic().scale.rescale_to_median(settings.bandwidth))
    return BandwidthChoice(BandwidthFunction(settings.bandwidth))


def estimate_sample_ridge(sample: Sample, scale: BandwidthFunction, settings: Settings) -> RidgeEstimate:
    """Estimate the density of `sample` with the bandwidth function `scale`, and its ridge."""
    field = estimate_density(sample, scale)
    return estimate_ridge(make_ridge_problem(field, settings.ridge_dim, settings.log_density, settings.floor))
