"""Default depths, and the seismic layer."""

import numpy as np
import pandas as pd
import pytest

from ridgeci_core import Settings, confidence_region
from ridgeci_core.corrections.depths import find_default_depths
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import Table, guess_selection

KM_PER_DEGREE = 111.2
DEPTHS = np.random.default_rng(0).gamma(3, 6, 3000)


def make_hypocenters(dip, scatter, depth, count=1000):
    """Return longitudes, latitudes and depths about a plane 40 km wide that dips to the east."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-20, 20, (2, count))
    depths = rng.normal(depth + x * np.tan(np.radians(dip)), scatter)
    return np.c_[x / KM_PER_DEGREE, y / KM_PER_DEGREE, depths]


def read_points(points, names=("lon", "lat", "depth")):
    table = Table(pd.DataFrame(points, columns=names))
    return Dataset(table, guess_selection(table, names))


@pytest.mark.parametrize("decimals", [0, 1, 5])
def test_defaults_are_found_at_any_precision(decimals):
    depths = np.r_[DEPTHS.round(decimals), [10] * 900, [33] * 300]
    assert find_default_depths(depths).tolist() == [10, 33]


@pytest.mark.parametrize(
    "depths",
    [
        DEPTHS,
        DEPTHS.round(),
        DEPTHS.round(-1),
        np.r_[DEPTHS.round(), DEPTHS.round(2)],
        np.full(50, 10.0),
        DEPTHS[:5],
    ],
    ids=["exact", "km", "tens", "mixed", "constant", "few"],
)
def test_rounded_depths_are_not_defaults(depths):
    assert not len(find_default_depths(depths))


def test_rows_at_default_depth_are_counted_and_named():
    points = make_hypocenters(45, 1, 25)
    points[::4, 2] = 10
    dataset = read_points(points)
    [entry] = dataset.rows.set_aside
    assert (entry.count, entry.reason) == (250, "'depth' is exactly 10, a default depth")
    assert (len(dataset.rows.points), dataset.rows.n_skipped, dataset.rows.n_filtered) == (750, 250, 0)
    assert len(dataset.without_corrections("depths").rows.points) == 1000
    assert len(read_points(points, ("lon", "lat", "elevation")).rows.points) == 1000

    result = confidence_region(points, geometry="earth", ridge_dim=2, bandwidth=3, n_boot=10)
    assert result.corrections["depths"].startswith("250 rows")
    assert [wall.dip for wall in result.topology.walls] == [pytest.approx(45, abs=1)]


@pytest.mark.parametrize(("dip", "scatter", "depth"), [(10, 1, 6), (0, 0.5, 12)])
def test_shallow_thrust_is_a_wall(dip, scatter, depth):
    result = read_points(make_hypocenters(dip, scatter, depth)).analysis.result(
        Settings(bandwidth=3, ridge_dim=2)
    )
    assert [wall.dip for wall in result.topology.walls] == [pytest.approx(dip, abs=1)]
    assert "layer" not in result.corrections


def test_seismic_layer_is_no_wall_unless_requested():
    dataset = read_points(make_hypocenters(0, 2.5, 8))
    settings = Settings(bandwidth=3, ridge_dim=2)
    result = dataset.analysis.result(settings)
    assert (result.topology.walls, result.topology.components) == ([], 0)
    assert "1 level wall" in result.corrections["layer"]
    assert len(dataset.without_corrections("layer").analysis.result(settings).topology.walls) == 1
