"""Tell the seismogenic layer from a fault.

Earthquakes occur between the surface and the base of the brittle crust. Wherever they are too sparse to show
their faults, that layer is a ridge of their density: level, and thick for its depth. A shallow thrust differs
in being thin, or in descending by more than its thickness.
"""

from dataclasses import dataclass

import numpy as np

from ridgeci_core.centerline.surface_mesh import SampledSurface
from ridgeci_core.sample.geometry import Geometry


@dataclass(frozen=True)
class LayerTuning:
    """Constants of `is_seismic_layer`. *Relief* is the standard deviation of depth on a wall's plane."""

    max_dip_degrees: float = 20
    """A steeper wall is a fault."""
    max_relief: float = 1.0
    """So is one whose relief exceeds this multiple of its scatter."""
    min_thickness: float = 0.125
    """Otherwise it is the layer if its scatter exceeds this fraction of its mean depth."""
    min_bandwidth: float = 0.75
    """It also is if its bandwidth exceeds this fraction of that depth, as any events would then form it."""


DEFAULT_LAYER_TUNING = LayerTuning()


def is_seismic_layer(
    mesh: SampledSurface,
    geometry: Geometry,
    scatter: float,
    bandwidth: float,
    tuning: LayerTuning = DEFAULT_LAYER_TUNING,
) -> bool:
    """Return whether a wall is the layer in which earthquakes occur, rather than a fault.

    Parameters
    ----------
    mesh : SampledSurface
        The fitted wall.
    geometry : Geometry
        Its third coordinate is a depth.
    scatter, bandwidth : float
        Those of the wall.
    tuning : LayerTuning

    Returns
    -------
    bool
    """
    weights = mesh.vertex_areas / mesh.area
    centroid = mesh.points @ weights
    horizontal = geometry.compute_local_axes(centroid)[:2] @ (mesh.points - centroid[:, None])
    depths = geometry.to_coordinates(mesh.points)[:, 2]
    covariance = np.cov(np.r_[horizontal, [depths]], aweights=weights, ddof=0)
    if abs(np.linalg.eigh(covariance)[1][2, 0]) < np.cos(np.radians(tuning.max_dip_degrees)):
        return False
    slopes = np.linalg.lstsq(covariance[:2, :2], covariance[:2, 2])[0]
    relief = np.sqrt(slopes @ covariance[:2, 2])
    mean_depth = depths @ weights
    is_thick = scatter > tuning.min_thickness * mean_depth or bandwidth > tuning.min_bandwidth * mean_depth
    return bool(is_thick and relief < tuning.max_relief * scatter)
