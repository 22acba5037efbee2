"""Convert columns to Arrow arrays, which are fast to serialize as CSV and as Parquet."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ridgeci_core.parallel import parallel_map
from ridgeci_core.writing.columns import InputName, resolve_column_names

_BATCH_ROW_COUNT = 16_384
_FORMULA_PATTERN = r"^(?:\s*[=+\-@]|[\t\r])"
_SIGNED_VALUE_PATTERN = r"""^[+-][\d.,: °′″'"dhms]*(?:[eE][+-]?\d+)?$"""  # a number or angle stored as text


def to_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    """Convert `column` to an Arrow array.

    Parameters
    ----------
    column : array-like of shape (n,)
        An Arrow array is returned unchanged.

    Returns
    -------
    pyarrow.Array or pyarrow.ChunkedArray
        NaN becomes null, and values of mixed or nested types become strings.
    """
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    series = pd.Series(column, copy=False)
    if series.dtype == object and pd.api.types.infer_dtype(series) not in ("boolean", "decimal"):
        series = series.map(str, na_action="ignore").astype("str")
    return pa.array(series.astype("float32") if series.dtype == "float16" else series, from_pandas=True)


def encode_csv(columns: Sequence[tuple[str | InputName, Any]]) -> bytes:
    """Encode `columns` as UTF-8 CSV.

    Parameters
    ----------
    columns : sequence of (str or InputName, array-like of shape (n,))
        Each column's name and values. `resolve_column_names` makes the names unique.

    Returns
    -------
    bytes
        A name or value that a spreadsheet would evaluate as a formula has a leading apostrophe.
    """
    names = resolve_column_names(name for name, _ in columns)
    header = io.StringIO()
    csv.writer(header).writerow(_escape_formulas(pa.array(names)).to_pylist())
    table = pa.table([_escape_formulas(to_arrow(values)) for _, values in columns], names=names)
    stream = io.BytesIO()
    stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    batches = table.to_batches(_BATCH_ROW_COUNT)
    stream.writelines(parallel_map(_encode_batch, batches, use_pool=len(table) > _BATCH_ROW_COUNT))
    return stream.getvalue()


def _encode_batch(batch: pa.RecordBatch) -> pa.Buffer:
    stream = pa.BufferOutputStream()
    options = arrow_csv.WriteOptions(include_header=False, batch_size=_BATCH_ROW_COUNT)
    arrow_csv.write_csv(batch, stream, options)
    return stream.getvalue()


def _escape_formulas(values: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each string that starts like a formula and is not a signed number or angle."""
    if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
        return values
    is_formula = pc.match_substring_regex(values, _FORMULA_PATTERN)
    if not pc.any(is_formula).as_py():
        return values
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(values, _SIGNED_VALUE_PATTERN))
    return pc.if_else(is_formula, pc.utf8_replace_slice(values, 0, 0, "'"), values)
