"""Input size limits, and the exceptions for unreadable files."""

MAX_BYTES = 2_000_000_000  # before and after decompression; ten million rows of a full ComCat export
MAX_MARKUP_BYTES = 500_000_000  # parsing JSON, VOTable or xlsx takes many times the size in memory
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_FILES = 100_000


class ReadError(ValueError):
    """A file cannot be read."""


class TooLarge(ReadError):
    """A file exceeds a size limit."""


class EmptyTableError(ReadError):
    """A file contains no data rows."""


def check_limit(count: int, limit: int, quantity: str) -> None:
    """Raise `TooLarge` if `count` exceeds `limit`.

    Parameters
    ----------
    count : int
        The actual count, or a lower bound if reading stopped early.
    limit : int
        The maximum count.
    quantity : str
        The plural noun for the message, such as "rows".
    """
    if count > limit:
        raise TooLarge(f"the input exceeds the limit of {limit:,} {quantity}")


def check_byte_count(byte_count: int, markup: bool = False) -> None:
    """Raise `TooLarge` if `byte_count` exceeds the byte limit.

    Parameters
    ----------
    byte_count : int
        The size after decompression.
    markup : bool, optional
        Whether to apply `MAX_MARKUP_BYTES` instead of `MAX_BYTES`.
    """
    check_limit(byte_count, MAX_MARKUP_BYTES if markup else MAX_BYTES, "bytes (counted after decompression)")


def check_not_truncated(description: str, expected_bytes: int, actual_bytes: int) -> None:
    """Raise `ReadError` if a file of the format `description` is shorter than its header declares."""
    if expected_bytes > actual_bytes:
        sizes = f"the header declares {expected_bytes:,} bytes, but the file has {actual_bytes:,}"
        raise ReadError(f"truncated {description}: {sizes}")


def check_shape(row_count: int, column_count: int) -> None:
    """Raise `TooLarge` if a table would exceed `MAX_ROWS`, `MAX_COLUMNS` or `MAX_CELLS`.

    Parameters
    ----------
    row_count : int
        The number of rows, or 0 to check the columns only.
    column_count : int
        The number of columns.
    """
    check_limit(row_count, MAX_ROWS, "rows")
    check_limit(column_count, MAX_COLUMNS, "columns")
    check_limit(row_count * column_count, MAX_CELLS, "cells")
