"""The display options of a figure, which come from the page, from flags or from Python."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ridgeci_core.errors import require
from ridgeci_core.maps.layers import select_visible_layers, validate_layer_names
from ridgeci_core.maps.planes import SectionLine
from ridgeci_core.maps.protocols import DrawableResult
from ridgeci_core.maps.view import View

BOUNDS_ORDER_RULE = "run west to east and south to north"


@dataclass(frozen=True, kw_only=True)
class Look:
    """The extent and layers of a figure. By default the panels are automatic and the layers are the defaults.

    Raises
    ------
    ParameterError
        If a layer name is unknown, or if `bounds`, `section` or `slicing` is malformed.
    """

    show: Collection[str] = ()
    """The names of layers to draw in addition to the defaults."""
    hide: Collection[str] = ()
    """The names of layers to omit."""
    bounds: tuple[float, float, float, float] | None = None
    """The extent as (west, east, south, north), in the first two coordinates."""
    view: View | None = None
    """The extent in map units, as the page stores it. With `slicing` or `section`, that of the plane."""
    pinned: DrawableResult | None = None
    """A second `Result` in the same coordinates, whose band is outlined for comparison."""
    probe: tuple[float, ...] | None = None
    """The coordinates of a point. The transect of the ridge that is nearest to it is drawn."""
    slicing: tuple[int, float] | None = None
    """In three dimensions: the index of an axis of the box, from 0, and the position of the slice on it."""
    section: SectionLine | int | None = None
    """In three dimensions: the line (x0, y0, x1, y1) of a vertical cross-section, or the number of a wall."""
    camera: tuple[float, float] | None = None
    """In three dimensions: the azimuth and elevation of the oblique view, in radians."""

    def __post_init__(self) -> None:
        for field_name in ("show", "hide"):
            value = getattr(self, field_name)
            layer_names = frozenset([value] if isinstance(value, str) else value)
            object.__setattr__(self, field_name, layer_names)
            validate_layer_names(layer_names, field_name)
        for field_name, expected_length in (("bounds", 4), ("section", 4), ("slicing", 2)):
            value = getattr(self, field_name)
            if not isinstance(value, int | None):
                values = tuple(value)
                object.__setattr__(self, field_name, values)
                is_valid = len(values) == expected_length and np.isfinite(values).all()
                require(is_valid, field_name, f"be {expected_length} finite numbers", values)
        if self.bounds:
            west, east, south, north = self.bounds
            require(west != east and south < north, "bounds", BOUNDS_ORDER_RULE, self.bounds)
        if self.slicing:
            require(self.slicing[0] in (0, 1, 2), "slicing", "have an axis index of 0, 1 or 2", self.slicing)

    def get_visible_layers(self, dim: int) -> list[str]:
        """Return the names of the layers to draw for data of dimension `dim`, from the bottom to the top."""
        return select_visible_layers(dim, self.show, self.hide)

    def require_fit(self, dim: int, ridge_dim: int) -> None:
        """Check that these options apply to an analysis with the given dimensions.

        Parameters
        ----------
        dim : int
            The number of coordinates.
        ridge_dim : int
            The dimension of the ridge.

        Raises
        ------
        ParameterError
            If `slicing` or `section` is set and `dim` is not 3, or if `section` is the number of a wall and
            `ridge_dim` is not 2.
        """
        if self.slicing is not None or self.section is not None:
            require(dim == 3, "a slice or a cross-section", "have three coordinates", dim)
        if isinstance(self.section, int):
            require(ridge_dim == 2, "the ridge dimension", "be 2 for a cross-section of a wall", ridge_dim)
