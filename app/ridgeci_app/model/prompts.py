"""Ambiguities in a file that the user must resolve, with the outcome of each possible answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ridgeci_app.model.formatting import capitalize_first, format_error
from ridgeci_app.model.sources import DataSpec
from ridgeci_core.reading import Question, Table, guess_selection


class PromptOption(NamedTuple):
    """One answer to a prompt. Its `outcome` is the specification to open, or a function to call."""

    label: str
    outcome: DataSpec | Callable[[], None]


class PromptRequiredError(ValueError):
    """An operation cannot continue until the user answers a prompt.

    Parameters
    ----------
    message : str
        The text of the prompt.
    spec : DataSpec
        The data that the prompt concerns.
    table : Table, optional
        Given if the user can also answer by selecting coordinate columns of this table.
    options : tuple of PromptOption
    field : str
        The name of the control beside which the prompt is displayed.
    """

    def __init__(
        self,
        message: str,
        spec: DataSpec,
        table: Table | None = None,
        options: tuple[PromptOption, ...] = (),
        field: str = "columns",
    ) -> None:
        super().__init__(message)
        self.spec = spec
        self.table = table
        self.options = options
        self.field = field


def build_table_prompt(question: Question, spec: DataSpec) -> PromptRequiredError:
    """Return the prompt for a reader's `question` about which table of the file of `spec` to use."""
    options = (PromptOption(option.label, replace(spec, table=option.value)) for option in question.options)
    return PromptRequiredError(str(question), spec, None, tuple(options), "table")


def build_columns_prompt(
    error: ValueError, spec: DataSpec, table: Table, columns: tuple[str, ...] | None = None
) -> PromptRequiredError:
    """Return the prompt that follows an error in the coordinates.

    Parameters
    ----------
    error : ValueError
        The reader's error. If it has options (geometries or units), they become those of the prompt.
    spec : DataSpec
    table : Table
        The table of `spec`.
    columns : tuple of str, optional
        The coordinate columns that the user requested.

    Returns
    -------
    PromptRequiredError
    """
    if not isinstance(error, Question):
        return PromptRequiredError(format_error(error), spec, table)
    if error.about == "columns":
        return PromptRequiredError(f"Which columns of {table.name} are the coordinates?", spec, table)
    previous = spec.selection
    options = []
    for option in error.options:
        if previous and error.column:
            selection = replace(previous, units=(*previous.units, (error.column, option.value)))
        else:
            selection = guess_selection(table, columns, option.value)
            if previous:
                selection = previous.on_axes(selection.columns, selection.geometry)
        options.append(PromptOption(capitalize_first(option.label), replace(spec, selection=selection)))
    return PromptRequiredError(str(error), spec, table, tuple(options))
