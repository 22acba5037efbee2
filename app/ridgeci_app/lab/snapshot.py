"""One trial of a coverage study, recomputed and projected for the lab's map."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core import maps
from ridgeci_core.coverage import BandStudy, BandTrial, Study, Trial, escaped, score_curve
from ridgeci_core.frontend import Array

type LabStudy = Study | BandStudy
type LabTrial = Trial | BandTrial


@dataclass(frozen=True, eq=False)
class TrialSnapshot:
    """One trial in map coordinates. Each array has shape (k, 2): 3-D data are viewed from above.

    Attributes
    ----------
    trial : Trial or BandTrial
    points : ndarray
        The trial's sample.
    estimate, truth : ndarray
        The estimated and the true ridge or, in a study of the band, centerlines.
    uncovered_points : ndarray
        The judged points of `truth` that lie outside the confidence set.
    outline : ndarray or None
        The rings of the confidence set. None in three dimensions.
    """

    trial: LabTrial
    points: Array
    estimate: Array
    truth: Array
    uncovered_points: Array
    outline: Array | None


def compute_snapshot(study: LabStudy, projection: maps.Projection, trial: LabTrial) -> TrialSnapshot:
    """Recompute the result of `trial` in `study`, and project it onto the first two axes of `projection`."""
    result = study.result(trial.index)
    if isinstance(study, BandStudy):
        band = result.filament_band
        curves = study.get_true_centerlines()
        estimate = projection.project_lines(
            part for filament in result.topology.filaments for part in filament.parts
        )
        truth = projection.project_lines(curve.points for curve in curves)
        uncovered_points = np.concatenate([score_curve(result, curve).uncovered_points for curve in curves])
    else:
        band = None
        true_ridge = study.truth(result)
        estimate = maps.project_ridge(projection, result)
        truth = maps.project_true_ridge(projection, result, true_ridge)
        uncovered_points = escaped(result, true_ridge)
    is_planar = result.geometry.dim == 2
    return TrialSnapshot(
        trial=trial,
        points=projection.project_points(result.sample.coordinates)[:, :2],
        estimate=estimate[:, :2],
        truth=truth[:, :2],
        uncovered_points=projection.project_points(uncovered_points)[:, :2],
        outline=maps.polygons_to_rings(projection.project_region(result, band))[:, :2] if is_planar else None,
    )
