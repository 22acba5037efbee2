"""The built-in examples by name. The first three follow section 3.8, with this project's densities."""

from dataclasses import replace

import numpy as np

from ridgeci_core.examples import skeletons
from ridgeci_core.examples.population import Draw, Example, TrueCenterline

_LOG_WEIGHT_STANDARD_DEVIATION = 0.7
_POINTS_PER_TRACK = 20
_TRACK_LENGTH = 100  # skeleton points
_SHARED_VARIANCE_FRACTION = 0.8  # of the noise variance, common to all points of a track


class _UniformExample(Example):
    """Uniform points in the rectangle between the two points of the skeleton."""

    def _draw_points(self, n: int, rng: np.random.Generator) -> Draw:
        low, high = self._skeleton_sample.coordinates
        return Draw(rng.uniform(low, high, (n, 2)), self.geometry)


class _WeightedExample(Example):
    """Points with independent log-normal weights."""

    def _draw_points(self, n: int, rng: np.random.Generator) -> Draw:
        unweighted = super()._draw_points(n, rng)
        return replace(unweighted, weights=rng.lognormal(0, _LOG_WEIGHT_STANDARD_DEVIATION, n))


class _TrackExample(Example):
    """Tracks along road segments. Most of a point's error is an offset shared by its whole track."""

    def _draw_points(self, n: int, rng: np.random.Generator) -> Draw:
        nodes = self._skeleton_sample.coordinates
        track_labels = np.arange(n) // _POINTS_PER_TRACK
        track_count = track_labels[-1] + 1
        # Segments wrap around the end of `nodes`, so that all nodes are equally likely.
        start_indices = rng.integers(len(nodes), size=track_count)
        node_indices = (start_indices[track_labels] + rng.integers(_TRACK_LENGTH, size=n)) % len(nodes)
        variance_fractions = [_SHARED_VARIANCE_FRACTION, 1 - _SHARED_VARIANCE_FRACTION]
        track_noise, point_noise = self.noise * np.sqrt(variance_fractions)
        track_offsets = rng.normal(0, track_noise, (track_count, 2))
        points = nodes[node_indices] + track_offsets[track_labels] + rng.normal(0, point_noise, (n, 2))
        return Draw(points, self.geometry, groups=track_labels)


class _TwoScalesExample(Example):
    """Narrow strands, and a broad filament whose skeleton is many parallel curves about one centerline."""

    def build_true_centerlines(self) -> list[TrueCenterline]:
        """Return the strands and the center of the broad filament."""
        scatters = dict.fromkeys(skeletons.STRAND_OFFSETS, self.noise)
        scatters[skeletons.BROAD_FILAMENT_OFFSET] = np.hypot(self.noise, skeletons.BROAD_FILAMENT_SPREAD)
        return [TrueCenterline(skeletons.make_wave(y)[0], scatter) for y, scatter in scatters.items()]


_EXAMPLE_LIST = [
    Example("flat-ring", "Flat ring", "Equally dense all round: the paper's case (b).",
            skeletons.make_flat_ring, 0.2, 2000, 0.2),
    Example("uneven-ring", "Uneven ring", "Four times as dense on one side: the paper's case (a).",
            skeletons.make_uneven_ring, 0.2, 2000, 0.2),
    Example("sun-cross", "Sun cross", "The estimated ridge breaks at the crossings; its region does not.",
            skeletons.make_sun_cross, 0.1, 5000, 0.12),
    Example("cross", "Cross", "Two filaments that meet at a right angle.",
            skeletons.make_cross, 0.1, 2000, 0.12),
    Example("spiral", "Spiral", "One filament that passes close to itself.",
            skeletons.make_spiral, 0.09, 5000, 0.11),
    Example("cosmic-web", "Cosmic web", "A network of rich and poor filaments around voids.",
            skeletons.make_cosmic_web, 0.07, 12_000, 0.09),
    _TwoScalesExample("two-scales", "Sharp and broad", "Three sharp strands, and a broad, faint filament.",
                      skeletons.make_two_scales, 0.02, 5000, 0.03),
    _UniformExample("noise", "Pure noise", "Uniform points in a square: every ridge here is chance.",
                    skeletons.make_unit_square, 0.0, 2000, 0.05, has_ridge=False),
    _WeightedExample("weighted-ring", "Weighted ring",
                     "The uneven ring, with a log-normal weight on each point.",
                     skeletons.make_uneven_ring, 0.2, 3000, 0.2),
    _TrackExample("road-tracks", "Road tracks", "GPS tracks of 20 points each, resampled whole.",
                  skeletons.make_road_network, 0.07, 20_000, 0.1),
    Example("polar-ring", "Ring around the pole", "A ring on the sky that circles the pole and crosses RA 0.",
            skeletons.make_polar_ring, 5.0, 2000, 5.0, "sky"),
    Example("helix", "Helix", "A filament in three dimensions.",
            skeletons.make_helix, 0.15, 5000, 0.2),
    Example("sheet", "Sheet", "A wall in three dimensions.",
            skeletons.make_sheet, 0.1, 10_000, 0.16, ridge_dim=2),
    Example("junction", "Junction", "Four filaments that meet in three dimensions.",
            skeletons.make_junction, 0.12, 5000, 0.17),
    Example("ring-4d", "Ring in four dimensions", "A filament with three directions across it.",
            skeletons.make_ring_4d, 0.15, 3000, 0.25),
]  # fmt: skip
EXAMPLES = {example.name: example for example in _EXAMPLE_LIST}
