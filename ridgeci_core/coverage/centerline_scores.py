"""Compare a curve that generated points with the bands of the paths that were fitted to them."""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.arrays import Array, norm
from ridgeci_core.examples import TrueCenterline
from ridgeci_core.facade import Result
from ridgeci_core.structure.distance import TangentPatches


@dataclass(frozen=True)
class CurveScoreTuning:
    """The part of a true curve to which a path's guarantee applies."""

    margin: float = 3.0
    """In scatters, the maximum distance from the path, and the minimum distance from a free end of either."""
    max_angle: float = 30.0
    """In degrees. A path at a larger angle to the curve crosses it, and does not estimate it."""


DEFAULT_CURVE_SCORE_TUNING = CurveScoreTuning()


@dataclass(frozen=True, eq=False)
class CurveScore:
    """The position of each of the k points of a true curve relative to the path that follows it."""

    points: Array
    """(k, d) the points, in the user's coordinates."""
    path_indices: Array
    """(k,) the index in `topology.paths` of that path; -1 if the point is not judged."""
    standardized_distances: Array
    """(k,) the distance from that path, in its local standard errors; 0 if the point is not judged."""
    critical_values: list[float]
    """Each path's half-width in standard errors, at the result's level."""

    @property
    def is_judged(self) -> Array:
        """(k,) whether the guarantee of a path applies to the point."""
        return self.path_indices >= 0

    @property
    def uncovered_points(self) -> Array:
        """(m, d) the judged points that are outside the band."""
        limits = np.r_[self.critical_values, np.inf][self.path_indices]
        return self.points[self.standardized_distances > limits]


def score_curve(
    result: Result, curve: TrueCenterline, tuning: CurveScoreTuning = DEFAULT_CURVE_SCORE_TUNING
) -> CurveScore:
    """Measure the distance of `curve` from the paths of `result`, wherever one follows it.

    Parameters
    ----------
    result : Result
        The analysis of one sample.
    curve : TrueCenterline
        A curve that generated points of that sample.
    tuning : CurveScoreTuning
        Selects the points that are judged.

    Returns
    -------
    CurveScore
    """
    geometry = result.geometry
    topology = result.topology
    point_count = len(curve.points)
    if not topology.paths or topology.band is None:
        return CurveScore(curve.points, np.full(point_count, -1), np.zeros(point_count), [])
    centerlines = [path.centerline for path in topology.paths]
    lines = [geometry.unwrap_path(geometry.embed_coordinates(line.points)) for line in centerlines]
    starts, ends = np.concatenate([(line[:, :-1], line[:, 1:]) for line in lines], axis=2)
    patches = TangentPatches.from_segments(starts, ends)
    errors = np.concatenate([np.convolve(line.standard_error, [0.5, 0.5], "valid") for line in centerlines])
    path_indices = np.repeat(np.arange(len(lines)), [line.shape[1] - 1 for line in lines])

    distances, nearest = patches.find_nearest(geometry, curve.points)
    points = geometry.embed_coordinates(curve.points)
    tangents = np.gradient(geometry.unwrap_path(points), axis=1)
    cosines = np.abs((tangents * patches.axes[0][:, nearest]).sum(axis=0)) / norm(tangents)
    margin = tuning.margin * curve.scatter
    is_judged = (distances < margin) & (cosines > np.cos(np.radians(tuning.max_angle)))
    free_ends = [node.position for node in topology.nodes if node.kind == "end"]
    if not curve.is_closed:
        free_ends += [curve.points[0], curve.points[-1]]
    for end in free_ends:
        end_point = geometry.embed_coordinates(end[None])
        is_judged &= norm(geometry.compute_displacements(end_point, points)) > margin
    return CurveScore(
        curve.points,
        np.where(is_judged, path_indices[nearest], -1),
        np.where(is_judged, distances / errors[nearest], 0),
        topology.band.critical_values,
    )
