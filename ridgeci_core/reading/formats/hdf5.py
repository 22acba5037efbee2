"""Read HDF5 with h5py. A table is a compound dataset, a point array, or sibling arrays of equal length."""

import io
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ridgeci_core.reading import limits
from ridgeci_core.reading.formats.arrays import from_arrays
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.table import Table, TableLoaders, build_table_loaders

_EMBEDDING_PATH_PATTERN = re.compile(r"(.*/)?obsm/([^/]+)")  # in an AnnData file
_PREFERRED_EMBEDDINGS = ("spatial", "umap", "tsne")


def open_hdf5(data: bytes) -> TableLoaders:
    """Open an HDF5 file.

    Returns
    -------
    TableLoaders
        One loader for each table. The embeddings of an AnnData file come first.
    """
    import h5py

    file = h5py.File(io.BytesIO(data), "r")
    datasets_by_path: dict[str, Any] = {}
    # `visititems` skips soft and external links.
    file.visititems(
        lambda path, item: datasets_by_path.update({path: item}) if isinstance(item, h5py.Dataset) else None
    )
    embeddings = {
        path: dataset
        for path, dataset in datasets_by_path.items()
        if _EMBEDDING_PATH_PATTERN.fullmatch(path) and dataset.ndim == 2 and dataset.shape[1] > 1
    }
    loaders: list[tuple[str, Callable[[], Table]]] = [
        (path, partial(_read_embedding, path, datasets_by_path))
        for path in sorted(embeddings, key=lambda path: _rank_embedding(path, embeddings[path].shape[1]))
    ]
    groups: dict[tuple[str, int], dict[str, Any]] = {}
    for path, dataset in datasets_by_path.items():
        group_path, _, name = path.rpartition("/")
        shape = dataset.shape or ()
        dtype = dataset.dtype
        if dtype.names and len(shape) == 1:
            loaders.append((path, partial(_read_datasets, {name: dataset})))
        elif len(shape) in (1, 2) and (dtype.kind in "iufSb" or h5py.check_string_dtype(dtype)):
            row_count = dataset.shape[1 if _is_transposed(dataset) else 0]
            groups.setdefault((group_path, row_count), {})[name] = dataset
    for (group_path, _), datasets in groups.items():
        if len(datasets) > 1 or next(iter(datasets.values())).ndim == 2:
            name = (group_path or "/") if len(datasets) > 1 else next(iter(datasets.values())).name[1:]
            loaders += [] if name in embeddings else [(name, partial(_read_datasets, datasets))]
    if not loaders:
        raise EmptyTableError("the HDF5 file contains no table; links to external files are not followed")
    return build_table_loaders(loaders)


def _rank_embedding(path: str, dimension: int) -> tuple[bool, ...]:
    """Return the sort key that puts maps before principal components."""
    return dimension > 3, "pca" in path.lower(), *(name not in path.lower() for name in _PREFERRED_EMBEDDINGS)


def _read_embedding(path: str, datasets_by_path: dict[str, Any]) -> Table:
    """Read an AnnData embedding as the coordinates, with the cells' annotations as further columns."""
    root, _, name = path.rpartition("obsm/")
    row_count, dimension = datasets_by_path[path].shape
    annotations = {
        key.removeprefix(f"{root}obs/"): dataset
        for key, dataset in datasets_by_path.items()
        if re.fullmatch(rf"{re.escape(root)}obs/[^/]+(/codes)?", key) and dataset.shape == (row_count,)
    }
    table = _read_datasets({name: datasets_by_path[path]} | annotations)
    for key in annotations.keys() & set(table.frame):
        if key.endswith("/codes") and (label_path := f"{root}obs/{key[:-5]}categories") in datasets_by_path:
            labels = _read_datasets({key: datasets_by_path[label_path]}).frame[key]
            table.frame[key.removesuffix("/codes")] = table.frame.pop(key).map(labels)
    coordinates = tuple(table.frame)[: 3 if dimension == 3 else 2]
    return replace(table, coordinates=coordinates, roles=dict(zip(coordinates, "xyz", strict=False)))


def _is_transposed(dataset: Any) -> bool:
    """Return whether `dataset` has one row per axis, as Fortran and MATLAB write points."""
    return dataset.ndim == 2 and 2 <= dataset.shape[0] <= 6 < dataset.shape[1]


def _read_datasets(datasets: dict[str, Any]) -> Table:
    for name, dataset in datasets.items():
        if dataset.is_virtual or dataset.external:
            raise ReadError(f"the values of {name!r} are in an external file, and links are not followed")
    limits.check_shape(max(max(dataset.shape) for dataset in datasets.values()), len(datasets))
    cell_count = sum(dataset.size * max(len(dataset.dtype), 1) for dataset in datasets.values())
    limits.check_limit(cell_count, limits.MAX_CELLS, "cells")
    limits.check_byte_count(sum(dataset.nbytes for dataset in datasets.values()))
    arrays = []
    for name, dataset in datasets.items():
        if dataset.dtype.names:
            records = dataset[()]
            flat_fields = [field for field in records.dtype.names if not records.dtype[field].base.names]
            arrays += [(field, _decode_strings(records[field]), "") for field in flat_fields]
        elif labels := _read_pandas_column_names(dataset, name):
            arrays += [(label, values, "") for label, values in zip(labels, dataset[()].T, strict=True)]
        else:
            values = _read_scaled_values(dataset)
            unit = dataset.attrs.get("units", dataset.attrs.get("unit", ""))
            unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
            arrays.append(
                (name, values.T if _is_transposed(dataset) else values, unit if isinstance(unit, str) else "")
            )
    return from_arrays(arrays)


def _read_pandas_column_names(dataset: Any, name: str) -> list[str]:
    """Return the column names for block0_values, which `DataFrame.to_hdf` stores in block0_items."""
    import h5py

    key = name.removesuffix("_values") + "_items"
    if not name.endswith("_values") or not isinstance(dataset.parent.get(key, getlink=True), h5py.HardLink):
        return []
    items = dataset.parent[key]
    is_valid = items.shape == dataset.shape[1:] and items.dtype.kind == "S" and items.nbytes < 1e6
    return (
        [item.decode() for item in items[()]] if is_valid and not (items.is_virtual or items.external) else []
    )


def _decode_strings(values: np.ndarray) -> np.ndarray:
    if values.dtype != object:
        return values
    texts = [
        value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.flat
    ]
    return np.array(texts, object).reshape(values.shape)


def _read_scaled_values(dataset: Any) -> np.ndarray:
    """Read `dataset`, applying the netCDF attributes for fill values, scale and offset."""
    values = _decode_strings(dataset[()])
    attributes = dataset.attrs
    if values.dtype.kind not in "iuf":
        return values
    fill_values = [
        value for key in ("_FillValue", "missing_value") for value in np.ravel(attributes.get(key, []))
    ]
    values = np.ma.masked_array(values, np.isin(values, fill_values))
    if "scale_factor" in attributes or "add_offset" in attributes:
        values = values * np.float64(attributes.get("scale_factor", 1))
        values += np.float64(attributes.get("add_offset", 0))
    return values
