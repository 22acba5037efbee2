"""The angles of a line or a plane, with intervals from the replicates of its direction or normal."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ridgeci_core.arrays import Array


@dataclass(frozen=True)
class AngleEstimate:
    """An angle with its confidence interval, in degrees."""

    value: float
    """The point estimate."""
    interval: tuple[float, float]
    """The interval is symmetric about `value`, so it may exceed the angle's usual range."""

    @classmethod
    def from_replicates(cls, angles: Array, alpha: float) -> AngleEstimate:
        """Compute the normal 1 - `alpha` interval from `angles`: the estimate, then the replicates."""
        value = float(angles[0])
        standard_error = np.std((angles[1:] - angles[0] + 180) % 360 - 180)
        half_width = float(special.ndtri(1 - alpha / 2) * standard_error)
        return cls(value, (value - half_width, value + half_width))


UNDEFINED_ANGLE = AngleEstimate(np.nan, (np.nan, np.nan))


def compute_azimuth_and_plunge(directions: Array, alpha: float) -> tuple[AngleEstimate, AngleEstimate]:
    """Compute the orientation of a line.

    Parameters
    ----------
    directions : (d, 1 + replicates) array
        The estimate's unit vector and then each replicate's, with consistent signs, in east, north and up.
    alpha
        The intervals have confidence 1 - alpha.

    Returns
    -------
    azimuth : AngleEstimate
        Clockwise from north, from 0 to 180. It is undefined in more than three dimensions.
    plunge : AngleEstimate
        The angle of descent towards `azimuth`. It is defined in three dimensions only.
    """
    dim = len(directions)
    if dim > 3:
        return UNDEFINED_ANGLE, UNDEFINED_ANGLE
    if _compute_azimuths(directions)[0] >= 180:
        directions = -directions
    azimuth = AngleEstimate.from_replicates(_compute_azimuths(directions), alpha)
    if dim == 2:
        return azimuth, UNDEFINED_ANGLE
    plunges = -np.degrees(np.arcsin(directions[2].clip(-1, 1)))
    return azimuth, AngleEstimate.from_replicates(plunges, alpha)


def compute_strike_and_dip(normals: Array, alpha: float) -> tuple[AngleEstimate, AngleEstimate]:
    """Compute the orientation of a plane.

    Parameters
    ----------
    normals : (3, 1 + replicates) array
        The estimate's unit vector and then each replicate's, with consistent signs, in east, north and up.
    alpha
        The intervals have confidence 1 - alpha.

    Returns
    -------
    strike, dip : AngleEstimate
        The strike is clockwise from north, and the plane dips to its right.
    """
    if normals[2, 0] < 0:
        normals = -normals
    strikes = (_compute_azimuths(normals) - 90) % 360
    dips = np.degrees(np.arccos(normals[2].clip(-1, 1)))
    return AngleEstimate.from_replicates(strikes, alpha), AngleEstimate.from_replicates(dips, alpha)


def _compute_azimuths(vectors: Array) -> Array:
    return np.degrees(np.arctan2(vectors[0], vectors[1])) % 360
