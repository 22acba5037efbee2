"""Measure how often a wall's band contains the true surface, and its intervals the true values.

Run `python -m benchmarks.wall_coverage [--samples 60] [SCENE ...]`.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import LinearNDInterpolator

from ridgeci_core import Result, confidence_region
from ridgeci_core.arrays import Array

POINT_COUNT = 2000
SCATTER = 0.2
HALF_SIDES = np.array([5.0, 3.0])
RIM_WIDTH = 2 * SCATTER  # the true surface is not judged within this distance of its rim
STRIKE, DIP = 130.0, 70.0


class Scene(NamedTuple):
    """A surface of heights over a rectangle, whose least-squares plane is that of the rectangle."""

    compute_heights: Callable[[Array, Array], Array]
    background_count: int = 0

    def embed_positions(self, positions: Array) -> Array:
        """Return the (n, 3) points at (n, 2) `positions` along the strike and down the dip."""
        strike, dip = np.radians([STRIKE, DIP])
        along = np.array([np.sin(strike), np.cos(strike), 0])
        down = np.array([np.cos(strike) * np.cos(dip), -np.sin(strike) * np.cos(dip), -np.sin(dip)])
        return np.c_[positions, self.compute_heights(*positions.T)] @ [along, down, np.cross(along, down)]

    def draw_points(self, seed: int) -> Array:
        """Draw the wall's points with isotropic scatter, and the background."""
        rng = np.random.default_rng(seed)
        centers = self.embed_positions(rng.uniform(-HALF_SIDES, HALF_SIDES, (POINT_COUNT, 2)))
        return np.r_[rng.normal(centers, SCATTER), rng.uniform(-6, 6, (self.background_count, 3))]


SCENES = {
    "plane": Scene(lambda u, v: 0 * u),
    "dome": Scene(lambda u, v: u**2 / 24 + v**2 / 16),
    "wave": Scene(lambda u, v: 0.35 * np.cos(u) + v**2 / 30),
    "background": Scene(lambda u, v: u**2 / 24 + v**2 / 16, background_count=4000),
}


def score_result(scene: Scene, result: Result) -> dict[str, float]:
    """Compare the largest wall of `result` with `scene`, wherever its rim encloses the true surface."""
    wall = result.topology.walls[0]
    band = result.filament_band
    mesh = band.walls.meshes[0]
    grid = mesh.surface.grid
    axes = [np.linspace(-side, side, round(10 * side)) for side in HALF_SIDES - RIM_WIDTH]
    positions, heights = grid.to_local(scene.embed_positions(np.reshape(np.meshgrid(*axes), (2, -1)).T).T)
    interpolator = LinearNDInterpolator(
        mesh.positions.T, np.c_[grid.to_local(mesh.points)[1], mesh.height_errors]
    )
    fitted_heights, errors = interpolator(positions.T).T
    z_scores = np.abs(heights - fitted_heights) / errors
    return {
        "coverage": np.nanmax(z_scores) <= band.critical_values[0],
        "extent": np.isfinite(z_scores).mean(),
        "walls": len(result.topology.walls),
        "width": wall.band_width,
        "area": wall.area,
        "scatter": wall.scatter,
        "scatter covered": wall.scatter_interval[0] < SCATTER < wall.scatter_interval[1],
        "strike covered": wall.strike_interval[0] < STRIKE < wall.strike_interval[1],
        "dip covered": wall.dip_interval[0] < DIP < wall.dip_interval[1],
    }


def main() -> None:
    """Print the mean scores of each scene at the 90% level."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", choices=list(SCENES))
    parser.add_argument("--samples", type=int, default=60)
    arguments = parser.parse_args()
    for name in arguments.scenes or SCENES:
        scene = SCENES[name]
        scores = [
            score_result(scene, confidence_region(scene.draw_points(seed), ridge_dim=2, rng=seed))
            for seed in range(arguments.samples)
        ]
        print(name, *(f"{key} {np.mean([row[key] for row in scores]):.3f}" for key in scores[0]), sep=", ")


if __name__ == "__main__":
    main()
