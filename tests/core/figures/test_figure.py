import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from ridgeci_core import Result, confidence_region
from ridgeci_core.errors import ParameterError
from ridgeci_core.examples import EXAMPLES


@pytest.fixture(scope="module")
def ring_result() -> Result:
    example = EXAMPLES["flat-ring"]
    return confidence_region(example.draw().points, bandwidth=example.bandwidth, n_boot=50)


def test_plot_draws_on_given_axes_with_equal_aspect(ring_result):
    left_ax, right_ax = Figure().subplots(1, 2)
    assert ring_result.plot(right_ax, bounds=(0, 2, -1, 0.5), show="numbers") is right_ax
    assert (right_ax.get_xlim(), right_ax.get_ylim(), right_ax.get_aspect()) == ((0, 2), (-1, 0.5), 1)
    assert [text.get_text() for text in right_ax.texts] == ["1", "0.5"]  # a number and the scale bar
    assert np.nanmedian(np.hypot(*right_ax.lines[-2].get_data())) == pytest.approx(1, abs=0.1)
    assert not left_ax.has_data()


@pytest.mark.parametrize(
    ("look_options", "message"),
    [
        ({"show": ["nope"]}, "show must name layers among points"),
        ({"bounds": (1, 0, 0, 1)}, "west to east"),
        ({"section": (0, 0, 1, 1)}, "three coordinates"),
    ],
)
def test_plot_rejects_invalid_look_options(ring_result, look_options, message):
    with pytest.raises(ParameterError, match=message):
        ring_result.plot(Figure().subplots(), **look_options)


def test_plot_rejects_3d_axes_for_2d_result(ring_result):
    with pytest.raises(ParameterError, match="three coordinates to be plotted on 3-D axes; got 2"):
        ring_result.plot(Figure().add_subplot(projection="3d"))


def test_importing_core_does_not_import_maps_or_matplotlib():
    script = "import ridgeci_core, sys; assert not {'matplotlib', 'ridgeci_core.maps'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
