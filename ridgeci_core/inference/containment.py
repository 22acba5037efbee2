"""Test many points against several regions of one estimate, with one evaluation of the field."""

from collections.abc import Sequence

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.region.region import Region

_BATCH_SIZE = 250_000


def compute_region_masks(regions: Sequence[Region], points: Array) -> Array:
    """Mark the points that lie in each region.

    Parameters
    ----------
    regions
        One or more whole level sets of the same estimate.
    points : (D, n) array
        Points in the embedding.

    Returns
    -------
    (len(regions), n) bool array
    """
    field = regions[0].estimate.problem.field
    batches = np.array_split(points, 1 + points.shape[1] // _BATCH_SIZE, axis=1)
    return np.hstack(
        [
            [region.compute_margin(derivatives) >= 0 for region in regions]
            for derivatives in map(field, batches)
        ]
    )
