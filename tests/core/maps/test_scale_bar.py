import numpy as np
import pytest

from ridgeci_core.maps import GlobeProjection, Projection, View, Viewport
from ridgeci_core.maps.scale_bar import build_scale_bar
from ridgeci_core.sample.sample import make_sample


def create_geometry(name):
    return make_sample(np.random.default_rng(0).uniform(0, [20, 40], (50, 2)), geometry=name).geometry


@pytest.mark.parametrize(("width", "length", "text"), [(1000, 200, "200 nm"), (0.3, 0.05, "0.05 nm")])
def test_planar_bar_has_round_length_that_follows_zoom(width, length, text):
    view = View(0, width, 0, width)
    scale_bar = build_scale_bar(Viewport(Projection(), view, 600, 600), create_geometry("euclidean"), "nm")
    assert scale_bar.labels[0].text == text
    assert np.ptp(scale_bar.line[:, 0]) == pytest.approx(length)
    assert view.contains_points(scale_bar.line).all()


@pytest.mark.parametrize(
    ("name", "projection_name"), [("earth", "eqearth"), ("sky", "moll"), ("sky", "laea")]
)
def test_bar_on_sphere_has_scale_of_view_center(name, projection_name):
    sphere = create_geometry(name)
    globe = GlobeProjection(sphere=sphere, name=projection_name, longitude=0)
    x, y = globe.project_points(np.array([[0.0, 70.0]]))[0]
    half_size = sphere.radius / 50
    viewport = Viewport(globe, View(x - half_size, x + half_size, y - half_size, y + half_size), 600, 600)
    scale_bar = build_scale_bar(viewport, sphere, "")
    length_text, qualifier = scale_bar.labels[0].text.split(" ", 1)
    half_length = np.ptp(scale_bar.line[:, 0]) / 2
    ends = sphere.embed_coordinates(globe.unproject_points([[x - half_length, y], [x + half_length, y]]))
    assert np.linalg.norm(ends[:, 0] - ends[:, 1]) == pytest.approx(float(length_text), rel=1e-3)
    assert qualifier == "across the center"


def test_no_bar_for_unrelated_units_or_outside_globe():
    viewport = Viewport(Projection(), View(1e5, 2e5, 0, 1e5), 600, 600)
    assert build_scale_bar(viewport, create_geometry("standardized"), "") is None
    sphere = create_geometry("earth")
    globe = GlobeProjection(sphere=sphere, name="eqearth", longitude=0)
    assert build_scale_bar(viewport._replace(projection=globe), sphere, "km") is None
