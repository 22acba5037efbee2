"""CSV exports of the ridge points, and of the input rows with their positions relative to the ridge."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.sample.geometry import AngularGeometry, SphereGeometry
from ridgeci_core.sample.sample import is_in_polygon
from ridgeci_core.structure.distance import compute_ridge_distances
from ridgeci_core.writing.arrow import encode_csv
from ridgeci_core.writing.catalogue import has_catalogue, label_ridge_points
from ridgeci_core.writing.columns import Columns, InputName
from ridgeci_core.writing.labels import append_unit, get_coordinate_headers, get_length_unit
from ridgeci_core.writing.paths import concatenate_arrays
from ridgeci_core.writing.quantities import build_derived_location_columns, build_length_columns

_ROW_STATUSES = ("used", "filtered", "skipped", "outside window")


def encode_ridge_csv(dataset: Dataset, result: Result) -> bytes:
    """Encode the ridge points of `result` as CSV.

    Parameters
    ----------
    dataset : Dataset
        Determines the CRS, the coordinate names and the units.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    bytes
        One row for each ridge point, ordered by curve and then along the curve. Points that are on no curve,
        which includes all points of a wall, come last.
    """
    ridge = result.ridge
    dim = result.geometry.dim
    unit = get_length_unit(dataset)
    curves = ridge.curve_indices
    on_curve_indices = concatenate_arrays(curves)
    order = np.r_[on_curve_indices, np.setdiff1d(np.arange(len(ridge.points)), on_curve_indices)]

    def build_curve_column(values_by_curve: list[Array]) -> pa.Array:
        values = concatenate_arrays(values_by_curve)
        return _build_nullable_column(values, np.arange(len(on_curve_indices)), len(order))

    columns: list[tuple[str | InputName, Any]] = [
        *zip(map(InputName, get_coordinate_headers(dataset)), ridge.points[order].T, strict=True)
    ]
    if result.settings.ridge_dim == 1:
        curve_numbers = [np.full(len(indices), number) for number, indices in enumerate(curves, 1)]
        vertex_numbers = [np.arange(1, len(indices) + 1) for indices in curves]
        columns = [
            ("curve", build_curve_column(curve_numbers)),
            ("order", build_curve_column(vertex_numbers)),
            *columns,
            (append_unit("arc_length", unit), build_curve_column(ridge.arc_lengths)),
        ]
    columns += [(name, values[order]) for name, values in _build_orientation_columns(result)]
    columns += [
        (f"density_per_{unit}{dim}" if unit else "density", ridge.density[order]),
        (append_unit("region_width", unit), ridge.width[order]),
        (append_unit("bandwidth", unit), ridge.bandwidth[order]),
        ("significant", ridge.significant[order]),
    ]
    if has_catalogue(result):
        feature_numbers, band_widths = (values[order] for values in label_ridge_points(result))
        columns += [
            (_get_feature_header(result), pa.array(feature_numbers, mask=feature_numbers == 0)),
            (append_unit("band_width", unit), pa.array(band_widths, mask=feature_numbers == 0)),
        ]
    if dim > 2:
        columns.append(("converged", ridge.converged[order]))
    columns += build_derived_location_columns(dataset, ridge.points[order]).items()
    columns.append(("candidate", ridge.candidate[order]))
    return encode_csv(columns)


def encode_rows_csv(dataset: Dataset, result: Result) -> bytes:
    """Encode the entire input table as CSV, with columns that relate each row to `result`.

    Parameters
    ----------
    dataset : Dataset
        All rows and columns of its table are written.
    result : Result
        A result of `dataset.analysis`.

    Returns
    -------
    bytes
        The added columns are the row's status, its distances to the ridge and to the nearest feature, and its
        coordinates along the nearest path. All but the status are empty for a filtered or skipped row.
    """
    frame = dataset.table.frame
    columns = _build_ridge_row_columns(dataset, result)
    if has_catalogue(result):
        columns |= _build_feature_row_columns(dataset, result)
    if dataset.split is not None:
        columns["sample"] = np.ma.masked_equal(np.nan_to_num(dataset.split.labels + 1).astype(int), 0)
    return encode_csv(
        [
            *frame.items(),
            ("row_status", pa.array(_ROW_STATUSES).take(_compute_row_status_codes(dataset))),
            *(
                (name, _build_nullable_column(values, dataset.rows.rows, len(frame)))
                for name, values in columns.items()
            ),
        ]
    )


def _build_ridge_row_columns(dataset: Dataset, result: Result) -> Columns:
    """Return the columns that relate each selected row to the ridge and its region."""
    ridge = result.ridge
    points = dataset.rows.points
    # Where there is no ridge, the nearest index is -1. Arrays that it indexes get one extra element for that.
    distances, nearest_indices = compute_ridge_distances(result.stages.estimate, points)
    significant_distances = distances.copy()
    needs_search = ~np.r_[ridge.significant, True][nearest_indices]
    significant_distances[needs_search] = compute_ridge_distances(
        result.stages.estimate, points[needs_search], ridge.significant
    )[0]
    in_region, in_support = result.membership(points)
    columns: Columns = {"in_band": in_region, "in_support": in_support}
    columns |= build_length_columns(dataset, "ridge_distance", distances)
    columns |= build_length_columns(dataset, "significant_ridge_distance", significant_distances)
    if result.settings.ridge_dim == 1:
        curve_numbers = np.zeros(len(ridge.points) + 1, int)
        for number, indices in enumerate(ridge.curve_indices, 1):
            curve_numbers[indices] = number
        columns["nearest_curve"] = np.ma.masked_equal(curve_numbers[nearest_indices], 0)
    return columns


def _build_feature_row_columns(dataset: Dataset, result: Result) -> Columns:
    """Return the columns that relate each selected row to its nearest filament and path, or wall."""
    topology = result.topology
    points = dataset.rows.points
    header = _get_feature_header(result)
    numbers, distances, is_member = topology.nearest(points)
    is_member &= result.sample.map_input_rows()[0] >= 0  # `n_points` does not count a row of zero weight
    columns: Columns = {
        header: np.ma.masked_array(numbers, ~is_member),
        f"nearest_{header}": np.ma.masked_equal(numbers, 0),
    }
    columns |= build_length_columns(dataset, f"{header}_distance", distances)
    if result.settings.ridge_dim == 1:
        projection = {name: values.to_numpy() for name, values in topology.project_points(points).items()}
        columns["path_number"] = np.ma.masked_equal(projection["path_number"], 0)
        for name in ("arc_length", "offset"):
            columns |= build_length_columns(dataset, name, projection[name])
        columns["membership_probability"] = projection["membership_probability"]
    return columns


def compute_window_mask(dataset: Dataset) -> Array:
    """Return which of the selected rows of `dataset` are inside its window.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    ndarray of bool, shape (n,)
        One element for each of `dataset.rows.points`. Only a polygon window excludes rows.
    """
    points = dataset.rows.points
    if not isinstance(dataset.window, shapely.Geometry):
        return np.ones(len(points), bool)
    return is_in_polygon(dataset.window, points, dataset.analysis.sample.geometry)


def _get_feature_header(result: Result) -> str:
    return "filament" if result.settings.ridge_dim == 1 else "wall"


def _build_orientation_columns(result: Result) -> list[tuple[str, Array]]:
    """Return the orientation at each ridge point.

    In two dimensions it is an angle. In more it is a unit vector: a filament's tangent, or a wall's normal.
    """
    geometry = result.geometry
    estimate = result.stages.estimate
    ridge_dim = result.settings.ridge_dim
    if geometry.dim == 2:
        x, y = (result.ridge.direction * (geometry.axis_scales or 1)).T
        if isinstance(geometry, SphereGeometry):
            return [("azimuth_deg", np.degrees(np.arctan2(x, y)) % 180)]
        return [("direction_deg", np.degrees(np.arctan2(y, x)) % 180)]
    if ridge_dim == 1:
        prefix = "direction"
        eigenvector_index = 0
        scale_exponent = 1
    elif ridge_dim == geometry.dim - 1:
        prefix = "normal"
        eigenvector_index = -1
        scale_exponent = -1  # a normal transforms by the inverse of the axis scales
    else:
        return []
    eigenvectors = estimate.problem.compute_eigensystem(estimate.derivatives)[1]
    vectors = geometry.to_local_components(estimate.points, eigenvectors[eigenvector_index])
    component_names = [str(axis) for axis in range(1, geometry.dim + 1)]
    if isinstance(geometry, AngularGeometry):
        component_names = ["east", "north", "up" if geometry.name == "earth" else "away"]
    elif geometry.axis_scales:
        vectors = vectors * np.array(geometry.axis_scales)[:, None] ** scale_exponent
        vectors /= np.linalg.norm(vectors, axis=0)
    return [(f"{prefix}_{name}", values) for name, values in zip(component_names, vectors, strict=True)]


def _compute_row_status_codes(dataset: Dataset) -> Array:
    """Return an index into `_ROW_STATUSES` for each row of the table."""
    rows = dataset.rows
    codes = np.full(len(dataset.table.frame), _ROW_STATUSES.index("filtered"), np.int8)
    codes[rows.skipped] = _ROW_STATUSES.index("skipped")
    codes[rows.rows] = np.where(
        compute_window_mask(dataset), _ROW_STATUSES.index("used"), _ROW_STATUSES.index("outside window")
    )
    return codes


def _build_nullable_column(values: Array, row_indices: Array, row_count: int) -> pa.Array:
    """Return a column that has `values` at `row_indices`, and is null elsewhere or where masked or NaN."""
    column = np.zeros(row_count, values.dtype)
    column[row_indices] = values
    is_null = np.ones(row_count, bool)
    is_null[row_indices] = np.ma.getmaskarray(values) | np.isnan(np.ma.getdata(values))
    return pa.array(column, mask=is_null)
