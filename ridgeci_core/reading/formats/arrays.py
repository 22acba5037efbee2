"""Read Parquet and NumPy files, and build tables from arrays."""

import io
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ridgeci_core.reading import limits
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.table import Table, build_table


def read_parquet(data: bytes) -> Table:
    """Read a Parquet file, after checking its decoded size."""
    from pyarrow import parquet

    metadata = parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    leaves = [metadata.schema.column(i) for i in range(metadata.num_columns)]
    chunks = [
        (metadata.row_group(group_index).column(i), leaf)
        for group_index in range(metadata.num_row_groups)
        for i, leaf in enumerate(leaves)
    ]
    limits.check_limit(sum(chunk.num_values for chunk, _ in chunks), limits.MAX_CELLS, "cells")
    limits.check_byte_count(
        sum(max(chunk.total_uncompressed_size, chunk.num_values * leaf.length) for chunk, leaf in chunks)
    )
    # Read text dictionary-encoded, so that its decoded size can be checked before it is allocated.
    text_paths = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=text_paths).read()
    limits.check_byte_count(
        sum(_compute_decoded_size(chunk) for column in table.columns for chunk in column.chunks)
    )
    return from_arrow(table)


def from_arrow(table: pa.Table) -> Table:
    """Convert an Arrow table, keeping integers with missing values exact."""
    names = ["index" if name == "__index_level_0__" else name for name in table.column_names]
    return build_table(names, map(_to_series, table.columns))


def _compute_decoded_size(array: pa.Array) -> int:
    """Return the size of `array` in bytes after dictionary decoding."""
    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_compute_decoded_size, array.flatten()))
    return _compute_decoded_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _to_series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    # Conversion to floats would round long identifiers.
    is_nullable_integer = column.null_count and pa.types.is_integer(column.type)
    return column.to_pandas(types_mapper=pd.ArrowDtype if is_nullable_integer else None, date_as_object=False)


def _load_npy_array(data: bytes) -> np.ndarray:
    stream = io.BytesIO(data)
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise ReadError(
            "the array contains pickled Python objects, which are never opened; save a numeric array"
        )
    expected_bytes = math.prod(shape) * dtype.itemsize
    limits.check_byte_count(expected_bytes)
    limits.check_not_truncated("array", stream.tell() + expected_bytes, len(data))
    return np.load(io.BytesIO(data), allow_pickle=False)


def read_npy(data: bytes) -> Table:
    """Read a .npy file with a structured, one-dimensional or two-dimensional array.

    Returns
    -------
    Table
        One row per point. An array with 2 to 6 rows and more than 6 columns is transposed.
    """
    array = _load_npy_array(data)
    shape = array.shape
    dtype = array.dtype
    if len(shape) not in (1, 2) or dtype.kind == "c":
        raise ReadError(f"the array must be real, with one row per point; got {dtype} of shape {shape}")
    row_count, column_count = (*shape, 1)[:2]
    is_transposed = 2 <= row_count <= 6 < column_count  # as from np.array([x, y])
    limits.check_shape(*((column_count, row_count) if is_transposed else (row_count, column_count)))
    if dtype.names:
        return from_columns([(name, array.reshape(-1)[name], "") for name in dtype.names])
    columns = array if is_transposed else array.reshape(row_count, column_count).T
    table = from_columns([("", column, "") for column in columns])
    return replace(table, coordinates=tuple(table.frame)) if len(columns) in (2, 3) else table


def read_npz(files: dict[str, bytes]) -> Table:
    """Read the longest arrays of an archive from `np.savez` as the columns of one table.

    Parameters
    ----------
    files : dict[str, bytes]
        The .npy contents by member name.

    Returns
    -------
    Table
    """
    arrays = {name.removesuffix(".npy"): _load_npy_array(data) for name, data in files.items()}
    arrays = {name: array for name, array in arrays.items() if array.ndim in (1, 2) and not array.dtype.names}
    if not arrays:
        raise ReadError("the archive contains no array with one row per point")
    max_length = max(map(len, arrays.values()))
    table = from_arrays([(name, array, "") for name, array in arrays.items() if len(array) == max_length])
    omitted_names = [name for name, array in arrays.items() if len(array) < max_length]
    if not omitted_names:
        return table
    return replace(table, notes=(f"These arrays are shorter, and are not read: {', '.join(omitted_names)}.",))


def from_arrays(arrays: list[tuple[str, np.ndarray, str]]) -> Table:
    """Build a table from `arrays`, and declare the coordinates if exactly one array contains positions.

    Parameters
    ----------
    arrays : list[tuple[str, ndarray, str]]
        (name, array, unit) triples, with arrays of equal length.

    Returns
    -------
    Table
    """
    table = from_columns(arrays)
    vectors = [
        (name, array.shape[1])
        for name, array, _ in arrays
        if array.shape[1:] in ((2,), (3,))
        and (len(arrays) == 1 or re.search(r"(?i)(pos|position|coord|coordinate|point)s?$", name))
    ]
    if len(vectors) != 1:
        return table
    name, dimension = vectors[0]
    return replace(table, coordinates=tuple(f"{name}_{i}" for i in range(1, dimension + 1)))


def from_columns(columns: list[tuple[str, np.ndarray, str]]) -> Table:
    """Build a table from named arrays.

    Parameters
    ----------
    columns : list[tuple[str, ndarray, str]]
        (name, array, unit) triples. An array may be masked or big-endian. One of shape (n, k) becomes the
        columns `name_1` to `name_k`.

    Returns
    -------
    Table
    """
    limits.check_shape(0, sum(math.prod(array.shape[1:]) for _, array, _ in columns))
    names = []
    series = []
    units = []
    for name, array, unit in columns:
        components = array.reshape(len(array), math.prod(array.shape[1:])).T
        for i, component in enumerate(components, 1):
            values = np.asarray(component)
            mask = np.ma.getmaskarray(component)
            if values.dtype.kind == "S":
                values = np.strings.decode(values, errors="replace")
            values = np.strings.strip(values) if values.dtype.kind == "U" else values
            values = values.astype(values.dtype.newbyteorder("="))
            if mask.any() and values.dtype.kind in "iu":
                series.append(pd.Series(pd.arrays.IntegerArray(values, mask.copy())))
            else:
                series.append(pd.Series(values).mask(mask))
            names.append(name if len(components) == 1 else f"{name}_{i}")
            units.append(unit)
    return build_table(names, series, units)
