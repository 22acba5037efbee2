"""A map's projection and extent, together with its size on the screen."""

from typing import NamedTuple

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.maps.projection import Projection
from ridgeci_core.maps.view import View


class Viewport(NamedTuple):
    """The target for which the content of a layer is computed.

    Attributes
    ----------
    projection : Projection
    view : View
        The visible extent, in map units.
    width, height : int
        The size on the screen, in pixels.
    """

    projection: Projection
    view: View
    width: int
    height: int

    @property
    def pixel_size(self) -> Array:
        """The (2,) width and height of one pixel, in map units."""
        return np.array([self.view.width / self.width, self.view.height / self.height])

    def get_grid(self, cell_pixels: float) -> tuple[View, int, int]:
        """Return the view, column count and row count of a grid whose cells are `cell_pixels` wide."""
        return self.view, max(int(self.width / cell_pixels), 2), max(int(self.height / cell_pixels), 2)
