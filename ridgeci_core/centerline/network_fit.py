"""Fit a graph of filaments: first its branches, then the curves that they form, then their corners."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.corners import split_at_corners
from ridgeci_core.centerline.curve_fit import CurveFit, CurveFitTuning, fit_curves
from ridgeci_core.centerline.curves import Curve
from ridgeci_core.centerline.growth import grow_branches
from ridgeci_core.centerline.junctions import place_junctions
from ridgeci_core.centerline.linking import link_branches
from ridgeci_core.centerline.observations import Observations
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.sample.geometry import Geometry

_EARLY_CURVE_FIT_TUNING = CurveFitTuning(ridge_prior=0.6)


@dataclass(frozen=True)
class NetworkFitTuning:
    """Constants of `fit_network`. A schedule lists the number of Newton steps in each round.

    A schedule ends early once the fit has converged.
    """

    branch_schedule: tuple[int, ...] = (4, 2, 2)
    """The fit of the branches, which starts from the ridge."""
    curve_schedule: tuple[int, ...] = (2, 2)
    """Each later fit, after the curves have been joined or split."""
    early_rounds: CurveFitTuning = _EARLY_CURVE_FIT_TUNING
    """The constants of all rounds but the last. Their stronger prior keeps a sparse curve on its points. In
    the last round it would count the data twice, and narrow the band."""
    final_step_count: int = 2
    """The number of steps in the last round, which alone uses every point of a large sample."""
    max_unthinned_count: int = 10_000
    """A sample of more rows is thinned for the other rounds."""
    max_cell_count: int = 8
    """The number of points that thinning keeps in a grid cell of one bandwidth."""


DEFAULT_NETWORK_FIT_TUNING = NetworkFitTuning()


def fit_network(
    estimate: RidgeEstimate, branches: list[Curve], tuning: NetworkFitTuning = DEFAULT_NETWORK_FIT_TUNING
) -> CurveFit:
    """Fit the centerlines of a graph.

    Parameters
    ----------
    estimate
        The ridge estimate, which supplies the sample.
    branches
        The graph's edges along the ridge, each with two nodes.
    tuning
        The algorithm's constants.

    Returns
    -------
    CurveFit
        Its curves pass through junctions. Two that meet at a corner share a node.
    """
    field = estimate.problem.field
    geometry = field.geometry
    ridge = _index_vertices(geometry, [branch.points for branch in branches])
    observations = thinned = Observations.from_field(field)
    if len(observations.rows) > tuning.max_unthinned_count:
        thinned = observations.thin_dense_cells(tuning.max_cell_count)

    def run_schedule(curves: list[Curve], schedule: tuple[int, ...] = tuning.curve_schedule) -> CurveFit:
        fit = fit_curves(thinned, ridge, curves, schedule[0], tuning.early_rounds)
        for step_count in schedule[1:]:
            if fit.is_converged:
                break
            fit = fit_curves(thinned, ridge, fit.to_curves(), step_count, tuning.early_rounds)
        return fit

    curves = run_schedule(branches, tuning.branch_schedule).to_curves()
    grown_curves = grow_branches(estimate, curves)
    grown_points = [
        grown.points for grown, curve in zip(grown_curves, curves, strict=True) if grown is not curve
    ]
    if grown_points:
        ridge = _index_vertices(geometry, [ridge.sites, *grown_points])
    linked_curves = link_branches(thinned, grown_curves)
    if set(linked_curves) != set(curves):
        curves = run_schedule(linked_curves).to_curves()
    degrees = Counter(node_id for branch in branches for node_id in branch.node_ids.tolist())
    curves = place_junctions(geometry, curves, {node_id for node_id, degree in degrees.items() if degree > 1})
    split_curves = split_at_corners(geometry, curves, run_schedule)
    if split_curves is not None:
        curves = run_schedule(split_curves).to_curves()
    return fit_curves(observations, ridge, curves, tuning.final_step_count)


def _index_vertices(geometry: Geometry, polylines: list[Array]) -> NearestNeighborIndex:
    return NearestNeighborIndex(geometry.wrap_points(np.hstack(polylines)), geometry=geometry)
