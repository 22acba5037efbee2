"""The columns of coordinates, lengths, angles and densities, with their units and intervals."""

import numpy as np
from numpy.typing import ArrayLike

from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import reference_systems
from ridgeci_core.reading.axes import redshift_to_distance
from ridgeci_core.writing.columns import Columns, InputName
from ridgeci_core.writing.labels import append_unit, get_coordinate_headers, get_length_unit
from ridgeci_core.writing.wgs84 import points_to_wgs84


def build_coordinate_columns(dataset: Dataset, points: ArrayLike, prefix: str = "") -> Columns:
    """Return a column for each coordinate of the (n, d) `points`, with `prefix` before its name."""
    headers = [InputName(prefix + header) for header in get_coordinate_headers(dataset)]
    return dict(zip(headers, np.reshape(points, (-1, len(headers))).T, strict=True))


def build_derived_location_columns(dataset: Dataset, points: np.ndarray) -> Columns:
    """Return the WGS 84 position of projected (n, d) `points`, or the distance of their redshifts."""
    if dataset.crs and reference_systems.is_projected(dataset.crs):
        longitudes, latitudes = points_to_wgs84(points[:, :2], dataset.crs).T
        return {"longitude_deg": longitudes, "latitude_deg": latitudes}
    if dataset.selection.geometry == "sky" and points.shape[1] == 3:
        return {"distance_Mpc": redshift_to_distance(points[:, 2].clip(0))}
    return {}


def compute_mpc_per_degree(dataset: Dataset) -> float | None:
    """Return the comoving length of one degree at the redshift of a sky slice; None without a redshift."""
    redshift = dataset.selection.redshift
    return None if redshift is None else float(np.radians(redshift_to_distance(np.array([redshift]))[0]))


def build_length_columns(
    dataset: Dataset, name: str, lengths: ArrayLike, intervals: ArrayLike | None = None
) -> Columns:
    """Return the columns of `build_measure_columns` in the length unit and, with a redshift, also in Mpc."""
    columns = build_measure_columns(name, get_length_unit(dataset), lengths, intervals)
    if scale := compute_mpc_per_degree(dataset):
        comoving_columns = build_measure_columns(name, "Mpc", lengths, intervals)
        columns |= {header: scale * values for header, values in comoving_columns.items()}
    return columns


def build_measure_columns(
    name: str, unit: str, values: ArrayLike, intervals: ArrayLike | None = None
) -> Columns:
    """Return the column NAME_UNIT of `values`, and NAME_low_UNIT and NAME_high_UNIT of (n, 2) `intervals`."""
    columns: Columns = {append_unit(name, unit): np.array(values, float)}
    if intervals is not None:
        low, high = np.array(intervals, float).reshape(-1, 2).T
        columns |= {append_unit(f"{name}_low", unit): low, append_unit(f"{name}_high", unit): high}
    return columns


def build_density_columns(
    dataset: Dataset, densities: ArrayLike, intervals: ArrayLike | None = None, power: int = 1
) -> Columns:
    """Return columns such as `points_per_km` and `points_per_km_low`, for the length unit to a `power`."""
    name = f"points_per_{get_length_unit(dataset) or 'unit'}{power if power > 1 else ''}"
    return build_measure_columns(name, "", densities, intervals)
