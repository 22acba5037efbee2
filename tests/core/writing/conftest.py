"""Analyses that the export tests share. Each analysis is a tuple of a dataset and its result."""

import numpy as np
import pandas as pd
import pytest

from ridgeci_core import Result, Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import Selection, Table


def analyze_dataset(dataset: Dataset, bandwidth, **settings) -> tuple[Dataset, Result]:
    return dataset, dataset.analysis.result(Settings(bandwidth=bandwidth, n_boot=50, **settings))


def analyze_example(name, point_count=None) -> tuple[Dataset, Result]:
    example = EXAMPLES[name]
    dataset = Dataset.of_example(example, point_count)
    return analyze_dataset(dataset, example.bandwidth, ridge_dim=example.ridge_dim)


@pytest.fixture(scope="session")
def run_analysis():
    """The function `analyze_dataset`."""
    return analyze_dataset


@pytest.fixture(scope="session")
def ring():
    return analyze_example("flat-ring")


@pytest.fixture(scope="session")
def polar_ring():
    return analyze_example("polar-ring")


@pytest.fixture(scope="session")
def helix():
    return analyze_example("helix", 2000)


@pytest.fixture(scope="session")
def sheet():
    return analyze_example("sheet", 2000)


@pytest.fixture(scope="session")
def antimeridian_ring():
    """A ring with a radius of 5 degrees, centered on the antimeridian. Longitudes range from 0 to 360."""
    points = EXAMPLES["flat-ring"].draw().points * 5 + [180, 0]
    table = Table(pd.DataFrame(points, columns=["lon", "lat"]), "antimeridian.csv")
    return analyze_dataset(Dataset(table, Selection(("lon", "lat"), "earth")), 110)


@pytest.fixture(scope="session")
def deep_fault():
    """A north-striking line of hypocenters at a depth of 50 km, with scatter in depth and longitude."""
    rng = np.random.default_rng(0)
    columns = {
        "lon": rng.normal(20, 0.04, 1500),
        "lat": rng.normal(0, 0.4, 1500),
        "depth": rng.normal(50, 4, 1500),
    }
    table = Table(pd.DataFrame(columns))
    return analyze_dataset(Dataset(table, Selection(("lon", "lat", "depth"), "earth")), 8)
