"""Exceptions for ambiguous input, with options that an interface can present to the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ridgeci_core.reading.table import Table

_SAMPLE_COUNT = 3
_MAX_SAMPLE_LENGTH = 24


@dataclass(frozen=True)
class Option:
    """One possible answer to a `Question`.

    Attributes
    ----------
    value : str
        The value to pass back to the reader.
    label : str
        The display text.
    samples : tuple[str, ...]
        A few example values from the data.
    """

    value: str
    label: str
    samples: tuple[str, ...] = ()


class Question(ValueError):
    """The input is ambiguous, and the user must choose among `options`.

    Parameters
    ----------
    message : str
        The question.
    about : str
        The argument that takes the answer: "table" of `read_table`, "columns" or "geometry" of
        `guess_selection`, or "units" of `Selection`. With "amounts", the answer names the field of
        `Selection` that takes `column`.
    options : iterable of Option
        The possible answers.
    column : str, optional
        The column that the question concerns.
    """

    def __init__(
        self, message: str, about: str = "", options: Iterable[Option] = (), column: str | None = None
    ) -> None:
        super().__init__(message)
        self.about = about
        self.options = tuple(options)
        self.column = column


class AmbiguousColumns(Question):
    """The coordinate columns or their geometry cannot be inferred.

    Parameters
    ----------
    message : str
        The question.
    candidates : sequence of str
        The columns that could be coordinates.
    options : iterable of Option
        The possible answers.
    about : str
        "columns" or "geometry".
    """

    def __init__(
        self,
        message: str,
        candidates: Sequence[str] = (),
        options: Iterable[Option] = (),
        about: str = "columns",
    ) -> None:
        super().__init__(message, about, options)
        self.candidates = tuple(candidates)


def format_sample_values(table: Table, name: str) -> tuple[str, ...]:
    """Return the first non-null values of the column `name` as abbreviated strings."""
    values = table.frame[name].head(1000).dropna().head(_SAMPLE_COUNT)
    texts = (f"{value:.9g}" if isinstance(value, float) else str(value) for value in values)
    return tuple(
        text if len(text) <= _MAX_SAMPLE_LENGTH else text[: _MAX_SAMPLE_LENGTH - 3] + "..." for text in texts
    )


def build_column_question(table: Table, message: str, candidates: Sequence[str]) -> AmbiguousColumns:
    """Build the exception that asks the user to choose the coordinate columns.

    Parameters
    ----------
    table : Table
        The source table.
    message : str
        The question. The list of all columns is appended.
    candidates : Sequence[str]
        The columns to offer.

    Returns
    -------
    AmbiguousColumns
    """
    options = [Option(name, name, format_sample_values(table, name)) for name in candidates]
    return AmbiguousColumns(f"{message} {table.format_column_list()}", candidates, options)
