import numpy as np
import panel as pn
import pytest

from ridgeci_app import RidgeViewer
from ridgeci_core import confidence_region

ANGLES = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
RING_POINTS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) + np.random.default_rng(1).normal(
    0, 0.1, (400, 2)
)


def test_result_matches_confidence_region_and_excludes_drafts():
    viewer = RidgeViewer(RING_POINTS, bandwidth=0.25)
    results = []
    viewer.param.watch(lambda event: results.append(event.new), "result")
    viewer.explorer.worker.wait_until_idle()
    viewer.explorer.alpha = 0.2
    viewer.explorer.worker.wait_until_idle()
    expected = [confidence_region(RING_POINTS, bandwidth=0.25, alpha=alpha).threshold for alpha in (0.1, 0.2)]
    assert [result.threshold for result in results if result] == expected


def test_load_with_invalid_points_raises_and_preserves_state():
    viewer = RidgeViewer(n_boot=50, dark=True)
    viewer.explorer.worker.wait_until_idle()
    with pytest.raises(ValueError):
        viewer.load(RING_POINTS[:2])
    assert (viewer.result.settings.n_boot, viewer.explorer.dark) == (50, True)
    assert viewer.explorer.data.source is viewer.explorer.registry.default_source


def test_rendering_outside_server_session_raises():
    viewer = RidgeViewer(RING_POINTS)
    viewer.explorer.worker.close()
    with pytest.raises(RuntimeError, match="panel serve"):
        pn.Column(viewer)
