"""Data sources that only the lessons use.

No URL can refer to them, so a lesson's last step, which can be opened in the explorer, must not use them.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from ridgeci_app.model.sources import UPLOAD_KEY, DataSource
from ridgeci_core.examples import EXAMPLES, Example, skeletons
from ridgeci_core.frontend import Array

SURVEY_WINDOW = shapely.box(0, 0, 3, 0.5)


def make_survey_source() -> DataSource:
    """Return a source of uniform points in the long, narrow `SURVEY_WINDOW`."""
    corners = np.reshape(SURVEY_WINDOW.bounds, (2, 2))
    example = replace(EXAMPLES["noise"], name="strip", skeleton=lambda: (corners, np.ones(2)))
    return DataSource(UPLOAD_KEY, "Narrow survey", example, "Uniform points in a strip.")


def make_cross_source(balance: float) -> DataSource:
    """Return a source of points on two perpendicular bars.

    Parameters
    ----------
    balance : float
        The ratio of points on the horizontal and vertical bars.

    Returns
    -------
    DataSource
    """
    skeleton = partial(_make_cross_skeleton, balance)
    example = replace(EXAMPLES["cross"], name=f"cross {balance!r}", skeleton=skeleton)
    description = f"One bar has {balance:g} times the points of the other."
    return DataSource(UPLOAD_KEY, "Uneven cross", example, description)


def compute_cross_ridge(example: Example, bandwidth: float) -> tuple[Array, Array]:
    """Compute the smoothed ridge of a cross analytically, because a mesh cannot resolve the crossing.

    By symmetry, the gradient on an axis is parallel to it and the Hessian is diagonal. The Hessian of the log
    density is the kernel-weighted covariance of the skeleton, scaled and shifted. A point on an axis is
    therefore on the ridge if the variance normal to the axis does not exceed the variance along it.

    Parameters
    ----------
    example : Example
        The example of a source from `make_cross_source`.
    bandwidth : float

    Returns
    -------
    ridge : ndarray of shape (k, 2)
        A polyline in which rows of NaN separate the segments.
    gap_widths : ndarray of shape (2,)
        The width of the gap in the horizontal and in the vertical bar.
    """
    nodes, weights = example.skeleton()
    offsets = np.linspace(-1.1, 1.1, 1101)
    polylines = []
    gap_widths = []
    for axis in (0, 1):
        points = np.outer(offsets, np.eye(2)[axis])
        squared_distances = ((points[:, None] - nodes) ** 2).sum(axis=2)
        kernel_weights = weights * np.exp(-squared_distances / (2 * (example.noise**2 + bandwidth**2)))
        kernel_weights /= kernel_weights.sum(axis=1, keepdims=True)
        variances = kernel_weights @ nodes**2 - (kernel_weights @ nodes) ** 2
        is_gap = variances[:, 1 - axis] > variances[:, axis] + 1e-12
        points[is_gap] = np.nan
        polylines += [points, np.full((1, 2), np.nan)]
        gap_widths.append(is_gap.sum() * (offsets[1] - offsets[0]))
    return np.concatenate(polylines), np.array(gap_widths)


def _make_cross_skeleton(balance: float) -> skeletons.Skeleton:
    return skeletons.merge_skeletons(
        skeletons.make_segment((-1, 0), (1, 0), balance), skeletons.make_segment((0, -1), (0, 1))
    )
