"""The sentence and the table that report a comparison of two samples."""

import numpy as np

from ridgeci_app.model.table_format import TableCell
from ridgeci_core.frontend import SampleComparison, format_count, format_length, format_level, format_p_value
from ridgeci_core.writing import format_interval

_MAX_DESCRIBED_PATHS = 3
_MISSING_CELL = (-np.inf, "–")


def describe_comparison(comparison: SampleComparison, names: tuple[str, str], unit: str) -> tuple[str, str]:
    """Return the finding, and what differs on the first few paths.

    Parameters
    ----------
    comparison : SampleComparison
    names : (str, str)
        The names of the first and the second sample.
    unit : str
        The unit of length.

    Returns
    -------
    lead, text : str
    """
    table = comparison.table
    if table.empty:
        return "There is no path on which to compare the samples.", ""
    differing_indices = np.flatnonzero(table["differs"])
    differing_count = len(differing_indices)
    level = f"at {format_level(comparison.alpha)} confidence"
    sentences = [f"The first sample is {names[0]}, and the second {names[1]}."]
    if not differing_count:
        return f"No path differs {level}.", sentences[0]
    for index in differing_indices[:_MAX_DESCRIBED_PATHS]:
        path = comparison.paths[index]
        row = table.iloc[index]
        clauses = []
        if path.has_shifted:
            position = format_length(row["max_shift_arc_length"], unit)
            clauses.append(
                f"is shifted by up to {format_length(row['max_shift'], unit)}, {position} along it"
            )
        if path.has_rate_changed:
            clauses.append(_describe_rate_ratio(row["rate_ratio"]))
        sentences.append(f"Path {path.path_number} {', and '.join(clauses)}.")
    if differing_count > _MAX_DESCRIBED_PATHS:
        sentences.append(f"The table lists {differing_count - _MAX_DESCRIBED_PATHS:,} more.")
    verb = "differs" if differing_count == 1 else "differ"
    return f"{differing_count:,} of {format_count(len(table), 'path')} {verb} {level}.", " ".join(sentences)


def format_comparison_table(
    comparison: SampleComparison, unit: str
) -> tuple[list[tuple[str, str]], list[tuple[TableCell, ...]]]:
    """Return the (title, unit) of each column, and the cells of each path. `unit` is that of length."""
    columns = [
        ("Path", ""),
        ("Differs", "in"),
        ("First", "points"),
        ("Second", "points"),
        ("Shift", f"{unit} (max)".strip()),
        ("At", unit),
        ("Shift p", ""),
        ("Share ratio", "second / first (interval)"),
        ("Share p", ""),
    ]
    rows = []
    for path, row in zip(comparison.paths, comparison.table.to_dict("records"), strict=True):
        changes = ["position"] * path.has_shifted + ["share"] * path.has_rate_changed
        ratio_text = format_interval(row["rate_ratio"], row["rate_ratio_low"], row["rate_ratio_high"])
        cells = [
            (path.path_number, str(path.path_number)),
            (len(changes), ", ".join(changes) or "–"),
            *((row[name], f"{row[name]:,.0f}") for name in ("first_count", "second_count")),
            *((row[name], format_length(row[name], "")) for name in ("max_shift", "max_shift_arc_length")),
            (row["shift_p_value"], format_p_value(row["shift_p_value"])),
            (row["rate_ratio"], ratio_text.replace("inf", "∞")),
            (row["rate_p_value"], format_p_value(row["rate_p_value"])),
        ]
        rows.append(tuple(_MISSING_CELL if np.isnan(cell[0]) else cell for cell in cells))
    return columns, rows


def _describe_rate_ratio(ratio: float) -> str:
    if ratio in (0, np.inf):
        return f"has points of the {'second' if ratio else 'first'} sample only"
    larger, smaller = ("second", "first") if ratio > 1 else ("first", "second")
    factor = format_length(max(ratio, 1 / ratio), "")
    return f"holds {factor} times as large a share of the {larger} sample as of the {smaller}"
