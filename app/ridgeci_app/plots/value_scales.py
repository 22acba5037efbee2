"""The range, ticks and colors with which a column of numbers, times or categories is drawn."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from ridgeci_core.frontend import Array
from ridgeci_core.maps import Palette, interpolate_colors
from ridgeci_core.writing import ColumnValues

_RAMP_STOPS = ("#5b3a9e", "#2f7fc1", "#1fa187", "#a5c92e", "#f5b400")  # each is visible in both themes
_RAMP_STEP_COUNT = 64
_OUTLIER_FRACTION = 0.01  # at each end of a color scale
_MAX_LABEL_LENGTH = 24
_MAX_CATEGORY_LENGTH = 12
_MIN_TIME_SPAN_SECONDS = 4.0


@dataclass(frozen=True, eq=False)
class ValueScale:
    """An axis or a color bar from `low` to `high`. `ticks` has (value, text) pairs; numbers need none."""

    label: str
    low: float
    high: float
    colors: list[str]
    ticks: list[tuple[float, str]]


def build_value_scale(
    column: ColumnValues, mask: Array, palette: Palette, *, trims_outliers: bool = False
) -> ValueScale:
    """Return the scale of the rows `mask` (n,) of `column`.

    Parameters
    ----------
    column : ColumnValues
    mask : ndarray of bool
        The rows that are drawn. If none of them has a value, the scale is that of all rows.
    palette : Palette
        Supplies the colors of categories.
    trims_outliers : bool, default False
        Whether the range omits the extreme values, which would leave one color for all others.

    Returns
    -------
    ValueScale
    """
    label = _truncate_text(column.label, _MAX_LABEL_LENGTH)
    if column.kind == "category":
        names = [_truncate_text(name, _MAX_CATEGORY_LENGTH) for name in column.categories]
        colors = [palette.band, *palette.walls[1:]][: len(names)]
        return ValueScale(label, -0.5, len(names) - 0.5, colors, list(enumerate(names)))
    has_value = np.isfinite(column.values)
    values = column.values[mask & has_value if (mask & has_value).any() else has_value]
    fraction = _OUTLIER_FRACTION if trims_outliers else 0
    low, high = np.quantile(values, [fraction, 1 - fraction]).tolist()
    if low == high:
        low, high = float(values.min()), float(values.max())
    ticks: list[tuple[float, str]] = []
    if column.kind == "time":
        high = max(high, low + _MIN_TIME_SPAN_SECONDS)
        ticks, period = _build_time_ticks(low, high)
        label = f"{label} ({period})" if period else label
    elif low == high:
        low, high = low - 0.5, high + 0.5
    return ValueScale(label, low, high, interpolate_colors(_RAMP_STOPS, _RAMP_STEP_COUNT), ticks)


def _build_time_ticks(low: float, high: float) -> tuple[list[tuple[float, str]], str]:
    """Return the ticks from `low` to `high` seconds since 1970, and the part of the date that they omit."""
    from matplotlib import dates  # slow to import

    locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=6)
    bounds = [np.datetime64(round(seconds), "s").item().replace(tzinfo=UTC) for seconds in (low, high)]
    times: list[datetime] = dates.num2date(locator.tick_values(*bounds), UTC)
    times = [time for time in times if low <= time.timestamp() <= high] or bounds
    formatter = dates.ConciseDateFormatter(locator, UTC)
    texts = formatter.format_ticks(dates.date2num(times))
    return [(time.timestamp(), text) for time, text in zip(times, texts, strict=True)], formatter.get_offset()


def _truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
