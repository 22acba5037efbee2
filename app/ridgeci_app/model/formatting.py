"""Labels for parameters and errors, and conversion between numbers and the text of input boxes."""

import math
import re

from ridgeci_core import ParameterError

LABELS = {
    "bandwidth": "Bandwidth",
    "adaptive": "Local bandwidth",
    "rho_n": "Reach ρₙ",
    "alpha": "Risk α",
    "n_boot": "Replicates",
    "null_model": "Null model",
    "statistic": "Statistic",
    "bootstrap": "Bootstrap",
    "target": "Target",
    "log_density": "Density",
    "density_floor": "Density floor",
    "rng": "Bootstrap seed",
    "ridge_dim": "The ridge's dimension",
    "n": "Sample size",
    "seed": "The sample's seed",
    "block_days": "Days in a block",
    "points": "The points",
    "window": "The window",
    "hidden_layers": "The hidden layers",
    "crs": "The reference system",
    "tolerance": "Tolerance",
    "period": "Side of a periodic box",
    "redshift": "Redshift of the slice",
    "block_size": "Width of a block",
    "location_error": "Location errors",
    "compare": "Compare by",
    "compare_value": "Split at",
}
"""The page's label for each parameter name."""
_QUERY_LABELS = LABELS | {
    "data": "Data set",
    "table": "Table, sheet or layer",
    "column": "Coordinates",
    "filter": "Filters",
    "added": "Added points",
    "units": "Unit",
    "corrections": "Automatic corrections",
    "screen": "Set aside codes",
    "ridge_dim": "Look for",
    "probe": "Cut",
    "slicing": "Slice",
    "camera": "3-D view",
    "hide": "Hidden layers",
    "pin": "Pinned band",
}
# The groups are the integer part with its separators, the thousands separator, and the decimals.
_GROUPED_NUMBER = re.compile(r"([-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_MAX_QUOTED_LENGTH = 40


def capitalize_first(text: str) -> str:
    """Return `text` with its first letter in upper case and the rest unchanged."""
    return text[:1].upper() + text[1:]


def format_error(error: ValueError) -> str:
    """Return the text to display for `error`: a `ParameterError` uses the label of its parameter."""
    if isinstance(error, ParameterError):
        if error.parameter == "groups":  # on the page, a column of times forms groups of blocks
            rule = error.rule.replace("distinct values", "distinct values, or blocks of time")
            error = ParameterError(error.parameter, rule, error.value, error.value_text)
        return error.format_message(LABELS.get(error.parameter) or capitalize_first(error.parameter))
    return str(error)


def get_query_label(key: str) -> str:
    """Return the page's label for the query string parameter `key`."""
    return capitalize_first(_QUERY_LABELS.get(key, key).removeprefix("The "))


def format_number_input(number: float | None) -> str:
    """Return `number` as the text of an input box, which is empty for None."""
    return "" if number is None else f"{number:.15g}"


def parse_number(text: str, label: str, integer: bool = False) -> float:
    """Parse a number that has a decimal point or comma and optional thousands separators.

    Parameters
    ----------
    text : str
    label : str
        The name of the input in error messages.
    integer : bool
        Whether to require an integer, which is then returned as an `int`.

    Returns
    -------
    float or int

    Raises
    ------
    ValueError
        If `text` is not a finite number, or is ambiguous, such as "1,500".
    """
    normalized = " ".join(text.replace("−", "-").replace("’", "'").split())
    if match := _GROUPED_NUMBER.fullmatch(normalized):
        grouped_digits, separator, decimals = match.groups()
        digits = grouped_digits.replace(separator, "")
        if integer or decimals is not None or grouped_digits.count(separator) > 1 or separator in " '":
            normalized = f"{digits}.{decimals}" if decimals else digits
        elif separator == ",":
            alternatives = f"{float(normalized.replace(',', '.')):g} or {digits}"
            raise ValueError(f"{label}: “{normalized}” could be {alternatives}. Type one of those.")
    try:
        number = (
            int(normalized) if integer and normalized.isdecimal() else float(normalized.replace(",", "."))
        )
        if math.isfinite(number) and not (integer and number % 1):
            return int(number) if integer else number
    except ValueError, OverflowError:
        pass
    expected = "a whole number" if integer else "a number"
    raise ValueError(f"{label} must be {expected}; got “{text.strip()[:_MAX_QUOTED_LENGTH]}”")
