import numpy as np

from ridgeci_core.sample.binning import BinningTuning, bin_points, bin_points_in_batches
from ridgeci_core.sample.geometry import Geometry
from tests.core.helpers import draw_example_points

PLANE = Geometry("euclidean", 2)


def test_batched_binning_matches_single_pass():
    points = draw_example_points("spiral", 300_000).T
    batched = bin_points_in_batches(points, 0.125)
    single_pass, _ = bin_points(points, 0.125)
    for actual, expected in zip(vars(batched).values(), vars(single_pass).values(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_zero_anisotropy_tolerance_disables_coarsening():
    cells, _ = bin_points(draw_example_points("flat-ring").T, 2**-5)
    assert len(cells.coarsen_cells(0.2, PLANE).weight) < len(cells.weight)
    assert len(cells.coarsen_cells(0.2, PLANE, BinningTuning(max_anisotropy=0)).weight) == len(cells.weight)
