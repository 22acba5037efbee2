"""Parse text cells as numbers, with locale-specific decimal marks and digit grouping."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_VALUE_PATTERN = r"(?i)|na|n/a|nan|null|none|-+|\.+|\?|#n/a|#[a-z/0]+[!?]"
_DECIMAL_TEMPLATE = (
    r"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}'\xa0 ]\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)(?:e[+-]?\d+)?"
)
_DECIMAL_POINT_PATTERN = _DECIMAL_TEMPLATE.format(group=",", point=".") + "|[+-]?inf(?:inity)?"
_DECIMAL_COMMA_PATTERN = _DECIMAL_TEMPLATE.format(group=".", point=",") + "|[+-]?inf(?:inity)?"
# Matches a letter that occurs in no number and no missing-value marker.
_NON_NUMERIC_PATTERN = r"(?i)^[^#]*[b-dg-hj-kmp-sv-xz]"
_HEAD_ROW_COUNT = 1000
_MAX_SAMPLE_SIZE = 300


class AmbiguousValuesError(ValueError):
    """The text of a column has more than one valid interpretation."""


def infer_typed_column(cells: pa.ChunkedArray, decimal_comma: bool = False) -> pd.Series:
    """Convert `cells` to numbers if all are numeric or missing and the conversion is lossless.

    Parameters
    ----------
    cells : pa.ChunkedArray
        Strings, or floats that are already parsed.
    decimal_comma : bool, optional
        Whether the comma in an ambiguous number such as "1,234" is a decimal mark.

    Returns
    -------
    pd.Series
        Integers, floats, or else the text.
    """
    numbers = cells.to_pandas() if pa.types.is_floating(cells.type) else _cast_to_numbers(cells)
    if numbers is not None:
        return numbers
    text = cells.to_pandas()
    head = cells.slice(0, _HEAD_ROW_COUNT)
    if pc.any(pc.match_substring_regex(head, "^ | $")).as_py():  # padded for alignment
        text = strip_cells(text)
    if pc.any(pc.match_substring_regex(head, _NON_NUMERIC_PATTERN)).as_py():
        return text
    for subset in (text.head(_HEAD_ROW_COUNT), text):  # the head rejects most text columns cheaply
        non_missing = subset.str.strip()
        non_missing = non_missing.mask(non_missing.str.fullmatch(MISSING_VALUE_PATTERN))
        if subset is text and non_missing.count():
            numbers = _cast_to_numbers(pa.chunked_array(pa.array(non_missing)))
            if numbers is not None:
                break
        with suppress(AmbiguousValuesError):
            normalized = normalize_numerals(non_missing, decimal_comma)
            if normalized.count() < non_missing.count():
                return text
            if subset is text and normalized.count():
                numbers = _cast_to_numbers(pa.chunked_array(pa.array(normalized)))
    return text if numbers is None else numbers


def _cast_to_numbers(cells: pa.ChunkedArray) -> pd.Series | None:
    """Cast standard numerals, or return None. IDs with leading zeros or too many digits remain text."""
    for arrow_type, nullable_dtype in (
        (pa.int64(), pd.Int64Dtype()),
        (pa.uint64(), pd.UInt64Dtype()),
        (pa.float64(), None),
    ):
        try:
            cells.slice(0, _HEAD_ROW_COUNT).cast(arrow_type)
            numbers = cells.cast(arrow_type)
        except pa.ArrowInvalid:
            continue
        if nullable_dtype is None:  # a longitude such as 9E58 also remains text
            loses_digits = (pc.max(pc.abs(numbers)).as_py() or 0) > 2**53
            loses_digits = loses_digits and pc.any(pc.match_substring_regex(cells, r"^\d{17,}$")).as_py()
            is_longitude = pc.all(
                pc.match_substring_regex(cells[:_HEAD_ROW_COUNT], r"^\d+[EW][0-5]\d$")
            ).as_py()
            return (cells if loses_digits or is_longitude else numbers).to_pandas()
        if pc.any(pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))).as_py():
            return cells.to_pandas()
        return numbers.to_pandas(
            types_mapper={arrow_type: nullable_dtype}.get if numbers.null_count else None
        )
    return None


def sample_as_text(column: pd.Series) -> pd.Series:
    """Return up to 300 evenly spaced, non-missing values of `column` as strings."""
    non_null = column.dropna()
    text = non_null.iloc[:: len(non_null) // _MAX_SAMPLE_SIZE + 1].map(str).astype("str")
    return text[~text.str.fullmatch(MISSING_VALUE_PATTERN)]


def strip_cells(text: pd.Series) -> pd.Series:
    """Return `text` without surrounding whitespace, with empty cells as null."""
    text = text.str.strip()
    return text.mask(text == "")


def normalize_text(text: pd.Series) -> pd.Series:
    """Return `text` stripped and in Unicode form NFKC, with ASCII minus signs."""
    normalized = pc.utf8_normalize(pa.array(text.astype("str")), "NFKC").to_pandas()
    normalized = normalized.set_axis(text.index).rename(text.name)
    return normalized.str.strip().str.replace("[\u2212\u2013]", "-", regex=True)


def normalize_numerals(text: pd.Series, decimal_comma: bool = False) -> pd.Series:
    """Rewrite the numerals in `text` with a decimal point and no digit grouping.

    Parameters
    ----------
    text : pd.Series
        The cells of one column.
    decimal_comma : bool, optional
        Whether the comma is a decimal mark if no cell determines its meaning.

    Returns
    -------
    pd.Series
        Strings, with null for non-numeric cells.

    Raises
    ------
    AmbiguousValuesError
        If no cell determines the meaning of the comma and `decimal_comma` is false.
    """
    text = normalize_text(text).str.lower()
    if text.str.contains("[-)]$").any():
        text = text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
    fits_point = text.str.fullmatch(_DECIMAL_POINT_PATTERN)
    fits_comma = text.str.fullmatch(_DECIMAL_COMMA_PATTERN)
    point_votes = (fits_point & ~fits_comma).sum()
    comma_votes = (fits_comma & ~fits_point).sum()
    if point_votes == comma_votes == 0:
        ambiguous = text[fits_point & text.str.contains(",", regex=False)]
        if len(ambiguous):
            if not decimal_comma:
                raise AmbiguousValuesError(
                    f"column {text.name!r} has {ambiguous.iloc[0]!r}, whose comma could mark decimals or "
                    "thousands; save the file with decimal points and no thousands separator"
                )
            comma_votes = 1
    normalized = text.where(fits_point).str.replace("[,' ]", "", regex=True)
    if not comma_votes:
        return normalized
    if point_votes:  # with mixed decimal marks, both '1.234' and '1,234' mean 1.234
        fits_comma &= ~fits_point | text.str.contains(",", regex=False)
    return normalized.mask(
        fits_comma, text.str.replace("[.' ]", "", regex=True).str.replace(",", ".", regex=False)
    )


def to_floats(numerals: pd.Series) -> np.ndarray:
    """Convert the output of `normalize_numerals` to a writable float array, with NaN for null."""
    return np.array(pa.array(numerals).cast(pa.float64()).to_numpy(zero_copy_only=False))
