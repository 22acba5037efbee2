"""Markdown tables on standard output."""


def print_header(*column_names: str) -> None:
    """Print a blank line and the header of a table whose columns after the first are right-aligned."""
    print()
    print_row(*column_names)
    print("|---|" + "--:|" * (len(column_names) - 1))


def print_row(*cells: str) -> None:
    """Print `cells` as one table row, and flush."""
    print("| " + " | ".join(cells) + " |", flush=True)


def print_timing_row(label: str, *values: float | str) -> None:
    """Print a row in which numeric `values`, given in seconds, are shown in milliseconds."""
    print_row(label, *(value if isinstance(value, str) else f"{value * 1e3:,.0f}" for value in values))


def format_milliseconds(seconds: float) -> str:
    """Return `seconds` as text such as "1,250 ms"."""
    return f"{seconds * 1e3:,.0f} ms"
