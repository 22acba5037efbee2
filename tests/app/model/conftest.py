import numpy as np
import pandas as pd
import pytest

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.sources import DataSpec


@pytest.fixture
def library():
    return DatasetRegistry()


@pytest.fixture
def explorer(library):
    """An idle explorer on a small sample of the flat ring."""
    explorer = Explorer(library, data=DataSpec(library.sources["flat-ring"], n=600), n_boot=250)
    explorer.store.start()
    explorer.worker.wait_until_idle()
    yield explorer
    explorer.worker.close()


@pytest.fixture
def quakes():
    """A ring of earthquakes across the antimeridian."""
    rng = np.random.default_rng(0)
    angle, radius = rng.uniform(0, 2 * np.pi, 800), rng.normal(3, 0.5, 800)
    return pd.DataFrame(
        {
            "lat": radius * np.sin(angle) - 20,
            "lon": (radius * np.cos(angle)) % 360 - 180,
            "mag": rng.uniform(2, 6, 800).round(1),
            "time": pd.date_range("2020-01-01", periods=800, freq="6h"),
        }
    )
