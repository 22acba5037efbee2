"""Lengths, levels, counts, p-values and intervals as text, with the same rounding in every interface."""

import math

_MIN_SHOWN_P_VALUE = 0.001


def format_length(value: float, unit: str) -> str:
    """Return `value` to three significant digits, followed by `unit` ("deg" becomes the degree sign)."""
    return f"{float(f'{value:.3g}'):,g}{'°' if unit == 'deg' else ' ' + unit}".strip()


def format_level(alpha: float) -> str:
    """Return the confidence level 1 - `alpha` as a percentage, such as "90%"."""
    return f"{100 - float(f'{100 * alpha:.3g}'):.10g}%"


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, which takes an "s" unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_p_value(p_value: float, min_p_value: float = 0.0) -> str:
    """Return a p-value or q-value with three decimals, or as "< 0.001".

    `min_p_value` is the least value that the test can resolve. A value there is only a bound, such as
    "≤ 0.01", which is rounded up.
    """
    if p_value < _MIN_SHOWN_P_VALUE:
        return f"< {_MIN_SHOWN_P_VALUE}"
    if p_value <= min_p_value:
        return f"≤ {math.ceil(1000 * min_p_value - 1e-9) / 1000:g}"
    return f"{p_value:.3f}"


def format_interval(value: float, low: float, high: float) -> str:
    """Return an estimate with its interval, such as "133.04 (132.98 to 133.11)".

    The decimals give the interval's width two significant digits. A skewed interval is measured on its
    shorter side, and a far bound has three digits. If the interval is empty or NaN, only `value` is returned.
    """
    if not high > low:
        return format_length(value, "")
    shorter_side = min(value - low, high - value)
    width = 2 * shorter_side if shorter_side > 0 else high - low
    if math.isinf(width):
        width = abs(value) if 0 < abs(value) < math.inf else 1
    decimals = max(1 - math.floor(math.log10(width)), 0)
    value_text, low_text, high_text = (
        f"{number:z,.{decimals}f}" if abs(number - value) < 1000 * width else format_length(number, "")
        for number in (value, low, high)
    )
    return f"{value_text} ({low_text} to {high_text})"
