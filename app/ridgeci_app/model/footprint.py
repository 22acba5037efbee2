"""A window traced around the points, which the user can accept or discard."""

from dataclasses import dataclass

import numpy as np
import shapely

from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.sources import DataSpec
from ridgeci_core.frontend import is_in_polygon, to_multipolygon

_RELATIVE_PRECISION = 1e-3  # of the outline's extent; smaller than its margin around the points


@dataclass(frozen=True)
class FootprintProposal:
    """An `outline` traced for `data`, and the number of rows that it would exclude."""

    data: DataSpec
    outline: shapely.MultiPolygon
    excluded_count: int

    @classmethod
    def from_dataset(cls, projected_data: ProjectedDataset) -> FootprintProposal:
        """Trace the footprint of `projected_data`, with rounded vertices so that it usually fits in a URL."""
        dataset = projected_data.dataset
        exact_outline = dataset.with_footprint().window
        extent = np.ptp(np.reshape(exact_outline.bounds, (2, 2)), axis=0)
        decimals = -np.floor(np.log10(_RELATIVE_PRECISION * extent)).astype(int)
        rounded_outline = shapely.transform(
            exact_outline, lambda xy: np.column_stack(list(map(np.round, xy.T, decimals, strict=True)))
        )
        outline = to_multipolygon(shapely.make_valid(rounded_outline))
        is_inside = is_in_polygon(outline, dataset.rows.points, dataset.analysis.sample.geometry)
        return cls(projected_data.spec, outline, int((~is_inside).sum()))
