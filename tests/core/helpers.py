"""Sample generators and cached fits that the tests share."""

from functools import cache
from hashlib import sha256

import numpy as np
from scipy.spatial.transform import Rotation

from ridgeci_core import confidence_region
from ridgeci_core.examples import EXAMPLES


def compute_digest(contents):
    """Return the SHA-256 of `contents`. Compare digests: pytest can take an hour to diff two large files."""
    return sha256(contents).hexdigest()


def draw_example_points(name, n=None, seed=0):
    """Draw `n` points from the example called `name`."""
    return EXAMPLES[name].draw(n, seed).points


@cache
def fit_example(name, n=None, seed=0, **overrides):
    """Fit a sample of the example called `name` at its default bandwidth, with `overrides` as settings."""
    example = EXAMPLES[name]
    defaults = {
        "bandwidth": example.bandwidth,
        "ridge_dim": example.ridge_dim,
        "n_boot": 250,
        "corrections": (),
    }
    return confidence_region(**vars(example.draw(n, seed)), **defaults | overrides)


def draw_points_near_ridge(result, size, spread=1.0, seed=0):
    """Draw `size` points around the ridge of `result`, with a standard deviation of `spread` bandwidths."""
    rng = np.random.default_rng(seed)
    ridge_points = result.ridge.points
    return rng.normal(ridge_points[rng.integers(len(ridge_points), size=size)], spread * result.bandwidth)


def to_unit_vectors(lon_lat):
    """Convert (n, 2) longitudes and latitudes in degrees to (n, 3) unit vectors."""
    lon, lat = np.radians(lon_lat).T
    return np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]


def map_to_sphere(planar_points, lon, lat, scale=20):
    """Map `planar_points` to longitudes and latitudes around (`lon`, `lat`), at `scale` degrees per unit."""
    rotation = Rotation.from_euler("yz", [-lat, lon], degrees=True)
    x, y, z = rotation.apply(to_unit_vectors(planar_points * scale)).T
    return np.degrees(np.c_[np.arctan2(y, x), np.arcsin(z)])


def draw_fault_points(n=6000, seed=0):
    """Draw a mock earthquake catalogue: `n` points on two thin faults, a swarm and a sparse background."""
    rng = np.random.default_rng(seed)
    x = rng.beta(2, 3, n) * 60
    y = np.where(np.arange(n) % 3, 0.6 * x, 30 - 0.3 * x)
    fault_points = np.c_[x, y] + rng.normal(0, 0.2, (n, 2))
    swarm = rng.normal([45, 5], 0.4, (n // 4, 2))
    background = rng.uniform(0, [60, 40], (n // 8, 2))
    return np.r_[fault_points, swarm, background]


def draw_line_points(n, scatter, azimuth, seed=0):
    """Draw `n` points with Gaussian `scatter` around a centered unit segment at `azimuth` degrees."""
    rng = np.random.default_rng(seed)
    angle = np.radians(azimuth)
    return rng.normal(np.outer(rng.uniform(-0.5, 0.5, n), [np.sin(angle), np.cos(angle)]), scatter)
