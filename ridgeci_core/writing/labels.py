"""The names and units that exports give to a dataset's coordinates and lengths."""

from ridgeci_core.dataset import Dataset
from ridgeci_core.reading.axes import get_cartesian_unit
from ridgeci_core.reading.column_names import SKY_FRAMES, infer_role, split_unit
from ridgeci_core.reading.selection import SPHERICAL_GEOMETRIES
from ridgeci_core.reading.units import normalize_unit
from ridgeci_core.reading.values import get_declared_unit

_SPHERICAL_AXIS_LABELS = {
    "earth": [("Longitude", "deg"), ("Latitude", "deg"), ("Depth", "km")],
    "sky": [("RA", "deg"), ("Dec", "deg"), ("Redshift", "")],
}


def get_axis_labels(dataset: Dataset) -> list[tuple[str, str]]:
    """Return the name and unit of each coordinate of `dataset`.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    list of (str, str)
        The unit is that of the values after conversion by the reader, or "" if it is unknown.
    """
    columns = dataset.selection.columns
    geometry_name = dataset.selection.geometry
    if geometry_name not in SPHERICAL_GEOMETRIES:
        return [_get_cartesian_axis_label(dataset, column) for column in columns]
    labels = _SPHERICAL_AXIS_LABELS[geometry_name][: len(columns)]
    if geometry_name == "sky":
        frame_axes = SKY_FRAMES[dataset.crs or "equatorial"]
        first_role = infer_role(columns[0])[0]
        is_equatorial = dataset.crs == "equatorial"
        if first_role not in ("", "x", "ra") and (first_role in (frame_axes[0], "l") or is_equatorial):
            labels[:2] = [(split_unit(column)[0], "deg") for column in columns[:2]]
        elif not is_equatorial:
            labels[:2] = [(name.upper(), "deg") for name in frame_axes]
    return labels


def get_coordinate_headers(dataset: Dataset) -> list[str]:
    """Return the column header of each coordinate of `dataset` in exported tables.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    list of str
        Standard headers such as `longitude_deg` on a sphere. Otherwise the input's column names, with the
        unit appended where the name does not already state it.
    """
    if dataset.selection.geometry in SPHERICAL_GEOMETRIES:
        return [append_unit(name.lower(), unit) for name, unit in get_axis_labels(dataset)]
    return [
        column if normalize_unit(split_unit(column)[1]) == normalize_unit(unit) else append_unit(name, unit)
        for column, (name, unit) in zip(dataset.selection.columns, get_axis_labels(dataset), strict=True)
    ]


def get_length_unit(dataset: Dataset) -> str:
    """Return the unit of lengths in `dataset`.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    str
        The geometry's unit, or else the unit that all coordinate columns have in common, or else "".
    """
    axis_units = {unit for _, unit in get_axis_labels(dataset)}
    common_unit = axis_units.pop() if len(axis_units) == 1 else ""
    return dataset.analysis.sample.geometry.unit or common_unit


def describe_missing_crs(dataset: Dataset) -> str:
    """Return the statement that an export needs if the coordinates of `dataset` have no terrestrial CRS.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    str
        One sentence, or "" if `dataset` has such a CRS.
    """
    if dataset.crs in SKY_FRAMES:
        return f"The coordinates are in the {dataset.crs} celestial frame, and have no position on the Earth."
    if dataset.crs is None:
        return "The coordinates have no reference system: they are the input's own, not WGS 84 degrees."
    return ""


def append_unit(name: str, unit: str) -> str:
    """Return the column header for a quantity.

    Parameters
    ----------
    name : str
        The quantity, such as "length".
    unit : str
        Its unit, or "" if it has none.

    Returns
    -------
    str
        For example "length_km", or `name` alone if `unit` is empty.
    """
    return f"{name}_{unit}" if unit else name


def _get_cartesian_axis_label(dataset: Dataset, column: str) -> tuple[str, str]:
    """Return the name and unit of `column`, with the file's spelling of the unit unless it was converted."""
    table = dataset.table
    converted_unit = get_cartesian_unit(table, dataset.selection, column)
    source_unit = get_declared_unit(table, column)
    name = column if column in table.units else split_unit(column)[0]
    unit = source_unit if normalize_unit(source_unit) == converted_unit else converted_unit
    return name, unit
