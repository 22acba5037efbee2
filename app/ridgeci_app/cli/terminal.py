"""Terminal output: a progress line, wrapped reports, and escaping of control characters."""

import logging
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Self

_BAR_WIDTH = 24
_MIN_REPORT_WIDTH = 40
_MAX_REPORT_WIDTH = 110
_logger = logging.getLogger("ridgeci")


class ProgressLine(logging.Handler):
    """A context manager for one line of progress on stderr, which is updated in place and erased on exit.

    Within the context, each message of the "ridgeci" logger is shown as a stage.

    Attributes
    ----------
    is_visible : bool
        Whether stderr is a terminal. If it is not, nothing is written.
    """

    def __init__(self) -> None:
        super().__init__()
        self.is_visible = sys.stderr.isatty()
        self._line_length = 0

    def __enter__(self) -> Self:
        _logger.setLevel(logging.INFO)
        _logger.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        _logger.removeHandler(self)
        self._replace_line("")

    def emit(self, record: logging.LogRecord) -> None:
        """Show the message of `record` as the current stage."""
        self.show_stage(record.getMessage())

    def show_stage(self, stage: str) -> None:
        """Show a stage whose progress is not measured.

        Parameters
        ----------
        stage : str
            Its name, such as "Reading".
        """
        self._replace_line(f"{stage}...")

    def show_bar(self, stage: str, completed_count: int, total_count: int, suffix: str = "") -> None:
        """Show a stage with a progress bar.

        Parameters
        ----------
        stage : str
            Its name, such as "Resampling".
        completed_count, total_count : int
            The numbers of steps. `total_count` must be positive.
        suffix : str, optional
            Text to show after the counts.
        """
        bar = ("#" * (_BAR_WIDTH * completed_count // total_count)).ljust(_BAR_WIDTH, "-")
        self._replace_line(f"{stage} [{bar}] {completed_count:,}/{total_count:,} {suffix}")

    def _replace_line(self, text: str) -> None:
        if self.is_visible:
            text = escape_control_characters(text)[: shutil.get_terminal_size().columns - 1]
            print(f"\r{' ' * self._line_length}\r{text}", end="", file=sys.stderr, flush=True)
            self._line_length = len(text)


def escape_control_characters(text: str) -> str:
    """Replace each non-printable character of `text`, except newline, with its escape sequence.

    Parameters
    ----------
    text : str
        It may contain names from an input file, which could otherwise inject terminal commands.

    Returns
    -------
    str
    """
    return "".join(
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
        for character in text
    )


def print_report(
    headline: str,
    fields: Iterable[tuple[str, str]],
    notes: Iterable[str] = (),
    tables: Iterable[Sequence[Sequence[str]]] = (),
) -> None:
    """Print `headline`, `fields`, `tables` and `notes` to stdout. All but the tables are wrapped.

    Parameters
    ----------
    headline : str
        The first paragraph.
    fields : iterable of (str, str)
        The label and the text of each line.
    notes : iterable of str, optional
        The closing paragraphs.
    tables : iterable of sequence of sequence of str, optional
        Each has rows of cells, which are right-aligned. A row of empty cells is omitted.
    """
    terminal_width = shutil.get_terminal_size((_MAX_REPORT_WIDTH, 24)).columns
    width = max(min(terminal_width, _MAX_REPORT_WIDTH), _MIN_REPORT_WIDTH)

    def wrap_text(text: str, prefix: str = "") -> str:
        return textwrap.fill(
            escape_control_characters(text),
            width,
            initial_indent=prefix,
            subsequent_indent=" " * len(prefix),
            break_long_words=False,
            break_on_hyphens=False,
        )

    field_lines = "\n".join(wrap_text(text, f"  {label:<12}") for label, text in fields)
    paragraphs = [wrap_text(headline), field_lines, *map(_format_table, tables), *map(wrap_text, notes)]
    output = "\n\n".join(filter(None, paragraphs))
    encoding = sys.stdout.encoding or "utf-8"
    print(output.encode(encoding, "replace").decode(encoding))


def _format_table(rows: Sequence[Sequence[str]]) -> str:
    cells = [list(map(escape_control_characters, row)) for row in rows if any(row)]
    column_widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
    return "\n".join("".join(map(str.rjust, row, column_widths, strict=True)).rstrip() for row in cells)
