import numpy as np
import pytest

from ridgeci_core import confidence_region
from ridgeci_core.maps import PlotData


@pytest.fixture(scope="session")
def fault_plot_data() -> PlotData:
    """A fault plane under 37 N, 122 W that strikes north and dips 60 degrees to the east."""
    rng = np.random.default_rng(0)
    north = rng.uniform(-10, 10, 2500)
    depth = rng.uniform(2, 14, 2500)
    east = (depth - 8) / np.tan(np.radians(60)) + rng.normal(0, 0.3, 2500)
    points = np.c_[-122 + east / 88.8, 37 + north / 111.2, depth]
    return PlotData(confidence_region(points, geometry="earth", ridge_dim=2, bandwidth=1.0, n_boot=50))
