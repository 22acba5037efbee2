"""Display properties that are derived from a state and its outputs."""

from contextlib import suppress

from ridgeci_app.model.results import RidgeFit
from ridgeci_core import maps

_VERTICAL_SLICE_AXIS = 1  # a slice across this axis shows depth, and intersects a horizontal sheet


def select_palette(*, dark: bool, presenting: bool) -> maps.Palette:
    """Return the dark or light palette, as a `PresentationPalette` if `presenting`."""
    palette = maps.DARK if dark else maps.LIGHT
    return maps.PresentationPalette(**vars(palette)) if presenting else palette


def resolve_projection(fit: RidgeFit, slicing: tuple[float, ...] | None) -> maps.Projection:
    """Return the projection of the map.

    Parameters
    ----------
    fit : RidgeFit
        Its bandwidth determines the thickness of a slice or section.
    slicing : tuple of float, optional
        As in `AnalysisState`. It is ignored in two dimensions.

    Returns
    -------
    Projection
        In three dimensions, a `Slice` or a `CrossSection`.
    """
    projected_data = fit.projected_data
    box = projected_data.box
    if box is None:
        return projected_data.projection
    bandwidth = fit.result.bandwidth
    if slicing and len(slicing) == 4:
        with suppress(ValueError):  # end points from a URL may be off the globe
            return maps.CrossSection.from_line(box, slicing, bandwidth)
        slicing = None
    if slicing is None:
        axis = 2 if box.is_dense else _VERTICAL_SLICE_AXIS
        slicing = (2,) if box.globe and not box.is_dense else (axis, projected_data.median_point[axis])
    if len(slicing) == 1:
        return maps.AxisSlice.from_entire_box(box, int(slicing[0]))
    return maps.AxisSlice.from_position(box, int(slicing[0]), slicing[1], bandwidth)


def is_thin_slice(projection: maps.Projection) -> bool:
    """Return whether `projection` is a slice at a position, as opposed to one through the whole box."""
    if not isinstance(projection, maps.AxisSlice):
        return False
    return projection != maps.AxisSlice.from_entire_box(projection.box, projection.axis)


def resolve_invisible_layers(
    hidden_layers: frozenset[str], *, catalogue_open: bool, diagnostics_open: bool
) -> frozenset[str]:
    """Return the names of the layers that are not drawn.

    Parameters
    ----------
    hidden_layers : frozenset of str
        As in `AnalysisState`.
    catalogue_open, diagnostics_open : bool
        Whether these side tabs are open. The layer of a closed tab is invisible. The catalogue shows the
        numbers, to which its table refers.

    Returns
    -------
    frozenset of str
    """
    layers = hidden_layers - {"numbers"} if catalogue_open else hidden_layers | {"graph"}
    if not diagnostics_open:
        layers |= {"gap"}
    return layers
