"""Parsers for the values of command-line arguments."""

import csv
import re
from argparse import ArgumentTypeError

from ridgeci_core import ParameterError
from ridgeci_core.frontend import require
from ridgeci_core.reading import Filter, Match, Range, Table, infer_column_type, resolve_column

_FILTER_SYNTAX_RULE = "have the form mag=2.5..7, depth=..30, time=2020-01-01.. or type=earthquake"


def parse_float_or_auto(text: str) -> float | None:
    """Convert `text` to a float, or "auto" to None. This is an argparse `type` function."""
    try:
        return None if text == "auto" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number or 'auto'; got {text!r}") from None


def parse_float_list(text: str) -> tuple[float, ...]:
    """Convert comma-separated `text` to floats. This is an argparse `type` function."""
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise ArgumentTypeError(f"expected comma-separated numbers; got {text!r}") from None


def parse_name_list(text: str) -> list[str]:
    """Split `text` at commas.

    Parameters
    ----------
    text : str
        One CSV record. A name that contains a comma must be in double quotes.

    Returns
    -------
    list of str
        The names, without surrounding whitespace.
    """
    record = " ".join(text.splitlines())
    return [name.strip() for name in next(csv.reader([record], skipinitialspace=True))]


def parse_unit_assignment(table: Table, text: str) -> tuple[str, str]:
    """Parse the value of `--unit`.

    Parameters
    ----------
    table : Table
        The table in which the column is looked up.
    text : str
        COLUMN=UNIT.

    Returns
    -------
    column : str
    unit : str
    """
    column, _, unit = text.rpartition("=")
    require(column and unit.strip(), "--unit", "have the form COLUMN=UNIT, such as depth=m", text, repr(text))
    return resolve_column(table, column), unit.strip()


def parse_comparison(table: Table, text: str) -> tuple[str, str | None]:
    """Parse the value of `--compare`.

    Parameters
    ----------
    table : Table
        The table in which the column is looked up.
    text : str
        COLUMN or COLUMN=VALUE.

    Returns
    -------
    column : str
    value : str or None
    """
    if "=" not in text or text in table.frame:
        return resolve_column(table, text), None
    column, value = _split_assignment(table, text)
    require(column and value.strip(), "--compare", "have the form COLUMN or COLUMN=VALUE", text, repr(text))
    column = resolve_column(table, column)
    return column, _to_iso_time(value) if infer_column_type(table, column) == "time" else value


def parse_filter(table: Table, text: str) -> Filter:
    """Parse the value of `--filter`.

    Parameters
    ----------
    table : Table
        The table in which the column is looked up. The column's type determines how the operand is parsed.
    text : str
        COLUMN=LOW..HIGH, COLUMN=TEXT,... or COLUMN!=TEXT,...

    Returns
    -------
    Range or Match

    Raises
    ------
    ParameterError
        If the syntax is invalid, or the operand does not suit the column's type.
    """
    column, operand, exclude = _split_filter(table, text)
    column_type = infer_column_type(table, column)
    has_range_syntax = ".." in operand
    if column_type == "text" or (not has_range_syntax and column_type != "time"):
        if _contains_value(table, column, operand):  # then a comma or ".." is part of the value
            return Match(column, (operand.strip(),), exclude)
        if not has_range_syntax:
            return Match(column, tuple(parse_name_list(operand)), exclude)
    is_valid_range = not exclude and operand.count("..") <= 1 and "..." not in operand
    require(is_valid_range, "--filter", _FILTER_SYNTAX_RULE, text, repr(text))
    require(
        column_type != "text", "--filter", "name a numeric or time column for a range", column, repr(column)
    )
    bounds = [bound.strip() for bound in (operand.split("..") if has_range_syntax else [operand, operand])]
    if column_type == "time":
        return Range(column, *(_to_iso_time(bound) if bound else None for bound in bounds))
    try:
        return Range(column, *(float(bound) if bound else None for bound in bounds))
    except ValueError:
        raise ParameterError(
            f"--filter on {column!r}", "have numeric bounds", operand, repr(operand)
        ) from None


def _split_assignment(table: Table, text: str) -> tuple[str, str]:
    """Split `text`, which contains "=", into a column name and a value.

    Either may itself contain "=", so prefer the first "=" after a known column name.
    """
    splits = [(text[:i], text[i + 1 :]) for i, character in enumerate(text) if character == "="]
    return next((split for split in splits if _is_column_name(table, split[0])), splits[0])


def _is_column_name(table: Table, text: str) -> bool:
    return text.casefold() in map(str.casefold, table.frame)


def _split_filter(table: Table, text: str) -> tuple[str, str, bool]:
    """Return the column of a filter, its operand, and whether its operator is "!="."""
    has_both_sides = text.find("=") > 0 and text.rpartition("=")[2].strip()
    require(has_both_sides, "--filter", _FILTER_SYNTAX_RULE, text, repr(text))
    column, operand = _split_assignment(table, text)
    exclude = False
    if not _is_column_name(table, column):
        require(column[-1] not in "<>", "--filter", _FILTER_SYNTAX_RULE, text, repr(text))
        exclude = column.endswith("!")
        column = column.removesuffix("!")
    return resolve_column(table, column), operand, exclude


def _contains_value(table: Table, column: str, value: str) -> bool:
    """Return whether `column` contains `value`, ignoring case and surrounding whitespace."""
    return table.frame[column].astype("str").str.strip().str.casefold().eq(value.strip().casefold()).any()


def _to_iso_time(text: str) -> str:
    """Insert the "T" that makes a compact time such as 20190706003000 valid ISO 8601."""
    return re.sub(r"^(\d{8})(\d{4}|\d{6})$", r"\1T\2", text)
