import numpy as np
import pytest
from scipy.spatial.distance import pdist

from ridgeci_core.maps import build_graticule
from tests.core.maps.synthetic import compute_default_view, fit_projection_to_points, sample_small_circle


def test_labels_lie_on_their_lines():
    points = sample_small_circle(-122, 38, radius=1)
    projection = fit_projection_to_points(points, "earth")
    grid = build_graticule(projection, compute_default_view(projection, points))
    (meridian,) = [label for label in grid.meridians if label.text == "122°W"]
    (parallel,) = [label for label in grid.parallels if label.text == "38°N"]
    coordinates = projection.unproject_points(np.array([meridian[:2], parallel[:2]]))
    np.testing.assert_allclose(coordinates.diagonal(), [-122, 38], atol=1e-6)


def test_wide_map_has_meridian_labels_at_bottom_edge():
    points = np.random.default_rng(0).uniform([115, 0], [255, 55], (2000, 2))
    projection = fit_projection_to_points(points, "sky")
    view = compute_default_view(projection, points)
    meridians = build_graticule(projection, view).meridians
    assert len(meridians) >= 4
    assert all(label.y < view.bottom + view.height / 25 for label in meridians)


@pytest.mark.parametrize(("width", "height"), [(4, 3), (2, 1)])
def test_wide_map_labels_span_survey_without_overlap(width, height):
    points = np.random.default_rng(0).uniform([115, 0], [255, 62], (2000, 2))
    projection = fit_projection_to_points(points, "sky")
    view = compute_default_view(projection, points).expand_to_aspect(width, height)
    grid = build_graticule(projection, view)
    assert {"120°", "150°", "180°", "210°", "240°"} <= {label.text for label in grid.meridians}
    assert len(grid.parallels) >= 5
    assert pdist([label[:2] for label in grid.meridians + grid.parallels]).min() > 0.02 * view.width
