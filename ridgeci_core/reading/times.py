"""Parse columns as UTC timestamps, and reject ambiguous dates and time zones."""

import re
import warnings
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype
from pandas.tseries.api import guess_datetime_format

from ridgeci_core.reading.cells import AmbiguousValuesError, normalize_text, sample_as_text
from ridgeci_core.reading.column_names import tokenize_name

DATE_PATTERN = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|(?:[A-Za-z]{3}, )?\d\d?[ -][A-Za-z]{3,9}[ -]\d\d"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|[A-Za-z]{3},? [A-Za-z]{3} \d\d \d{4}"
)
_TIME_NAME_PATTERN = re.compile(r"\w*(time|date)|timestamp|epoch|updated|utc|origin|ot|y+m+d+\w*")
_COMPACT_PATTERN = (
    r"^((?:1[5-9]|2[01])\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
    r"(?:[T _-]?([0-2]\d)([0-5]\d)?([0-6]\d(?:\.\d+)?)?)?"
)
_TWO_DIGIT_YEAR_PATTERN = r"\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d){1,2}(\.\d+)?"
_COMPACT_SUFFIX_PATTERN = r"(?:\.0)?( ?[A-Z+-].*)?$"
_EPOCH_UNITS = (("ns", 1e17), ("us", 1e14), ("ms", 1e11), ("s", 1e8))
# CST, IST, BST, AST and other abbreviations that denote several zones are excluded.
_UTC_OFFSET_HOURS = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    **{"WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "WIB": 7},
    **{"HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"AKDT": -8, "AKST": -9, "HST": -10},
}
_OFFSET_PATTERN = r"(?:UTC?|GMT) ?([+-])(\d\d?):?(\d\d)?"
_ZONE_PATTERN = r"(?:UTC?|GMT) ?[+-][\d:]+|[A-Z][a-z]+/[A-Za-z_/]+|[A-Z]{2,5}"
_ZONED_TIME_PATTERN = (
    rf"^(.*:\d\d(?:[.,]\d+)?(?: ?(?i:[ap]m))?) ?\(?((?![AP]M$)(?:{_ZONE_PATTERN}))\)?(?: \(.*\))?$"
)
_MAX_TWO_DIGIT_YEAR = 2050  # a two-digit year that would be later belongs to the previous century


@dataclass(frozen=True)
class TimeDetectionTuning:
    """Thresholds for recognizing a column of times.

    Attributes
    ----------
    min_date_fraction : float
        The fraction of sampled text cells that must start with a date.
    min_compact_fraction : float
        The fraction of sampled cells that must have a compact format such as 20190706003000.
    max_epoch_ratio : float
        The upper bound on a Unix time, as a multiple of its lower bound of 1e8 seconds. The default is the
        year 2099.
    max_coincidental_dates : int
        If more distinct values than this all have the format YYMMDDhhmm[ss], they are not Unix times.
    """

    min_date_fraction: float = 0.5
    min_compact_fraction: float = 0.9
    max_epoch_ratio: float = 41
    max_coincidental_dates: int = 5


_TUNING = TimeDetectionTuning()


def is_time_column(column: pd.Series) -> bool:
    """Return whether `column` contains timestamps.

    Parameters
    ----------
    column : pd.Series
        Datetimes, text or numbers. Numbers qualify only if the column name indicates a time.

    Returns
    -------
    bool
    """
    if is_datetime64_any_dtype(column):
        return True
    if is_numeric_dtype(column):
        return _has_time_name(column) and (
            _has_compact_format(column) or _infer_epoch_unit(column) is not None
        )
    date_fraction = (
        normalize_text(sample_as_text(column)).str.match(rf"(?:{DATE_PATTERN})\d*(?:$|[T ,_Z])").mean()
    )
    return date_fraction >= _TUNING.min_date_fraction or _has_compact_format(column)


def parse_times(column: pd.Series) -> pd.Series:
    """Parse `column` as timestamps.

    Parameters
    ----------
    column : pd.Series
        A column for which `is_time_column` is true.

    Returns
    -------
    pd.Series
        Timezone-naive datetimes in UTC, with NaT for invalid cells.

    Raises
    ------
    AmbiguousValuesError
        If the order of the date components or the time zone is ambiguous.
    """
    if is_datetime64_any_dtype(column):
        return _to_utc(column, _get_zone_from_name(column))
    if _has_compact_format(column):
        parts = _to_stripped_text(column).str.extract(_COMPACT_PATTERN + _COMPACT_SUFFIX_PATTERN)
        clock = parts[3].fillna("00") + ":" + parts[4].fillna("00") + ":" + parts[5].fillna("00")
        text = parts[0] + "-" + parts[1] + "-" + parts[2] + " " + clock + parts[6].fillna("")
        return _parse_zoned_times(text.rename(column.name))
    if is_numeric_dtype(column):
        return pd.to_datetime(column, unit=_infer_epoch_unit(column), errors="coerce")
    return _parse_zoned_times(column.astype("str").str.strip())


def _has_time_name(column: pd.Series) -> bool:
    return not is_bool_dtype(column) and any(
        map(_TIME_NAME_PATTERN.fullmatch, tokenize_name(str(column.name)))
    )


def _to_stripped_text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.strip()


def _has_compact_format(column: pd.Series) -> bool:
    """Return whether values look like 20190706003000. Without a "T", the name must indicate a time."""
    text = _to_stripped_text(sample_as_text(column))
    if not len(text) or not (_has_time_name(column) or text.str.match(r"\d{8}T\d{4}").all()):
        return False
    return text.str.match(_COMPACT_PATTERN + _COMPACT_SUFFIX_PATTERN).mean() >= _TUNING.min_compact_fraction


def _infer_epoch_unit(column: pd.Series) -> str | None:
    """Return the unit of a column of Unix times, or None.

    Values qualify if they are far too large to be days and precede the year 2100. Values such as 190706003000
    are dates with a two-digit year, and remain numbers.
    """
    magnitude = column.abs().median()
    distinct = _to_stripped_text(sample_as_text(column)).drop_duplicates()
    if pd.isna(magnitude) or (
        len(distinct) > _TUNING.max_coincidental_dates
        and distinct.str.fullmatch(_TWO_DIGIT_YEAR_PATTERN).all()
    ):
        return None
    for unit, lower_bound in _EPOCH_UNITS:
        if lower_bound < magnitude < _TUNING.max_epoch_ratio * lower_bound:
            return unit
    return None


def _get_zone_from_name(column: pd.Series) -> str:
    """Return the time zone in a column name such as "Time (JST)" or "time_UTC+9", or ""."""
    match = re.search(
        rf"(?<![A-Za-z])(?i:{_OFFSET_PATTERN})|[(\[]([A-Z][a-z]+/[A-Za-z_/]+|[A-Z]{{1,3}}[SD]T)[)\]]",
        str(column.name),
    )
    if match:
        return match[4] or match[0].upper()
    tokens = re.findall(r"[A-Z]+", str(column.name).upper())
    return next(
        (word for word in tokens[1:] if word in _UTC_OFFSET_HOURS and word not in ("EST", "WEST", "WET")), ""
    )


def _to_utc(timestamps: pd.Series, zone: str) -> pd.Series:
    """Convert `timestamps` to naive UTC, interpreting naive input in `zone`."""
    if timestamps.dt.tz is None and "/" in zone:
        try:
            timestamps = timestamps.dt.tz_localize(ZoneInfo(zone), ambiguous="NaT", nonexistent="NaT")
        except KeyError:
            raise AmbiguousValuesError(
                f"column {timestamps.name!r} has the unknown time zone {zone!r}"
            ) from None
    if timestamps.dt.tz is not None:
        return timestamps.dt.tz_convert(None)
    if offset := re.fullmatch(_OFFSET_PATTERN, zone):
        hours = (int(offset[2]) + int(offset[3] or 0) / 60) * (-1 if offset[1] == "-" else 1)
    elif zone and zone not in _UTC_OFFSET_HOURS:
        raise AmbiguousValuesError(
            f"column {timestamps.name!r} has times in {zone!r}, which does not name one time zone; "
            "write the times in UTC, or with an offset such as +08:00"
        )
    else:
        hours = _UTC_OFFSET_HOURS.get(zone, 0)
    return timestamps - pd.Timedelta(hours=hours)


def _parse_zoned_times(text: pd.Series) -> pd.Series:
    """Parse times with named zones, which pandas mostly ignores. It also reads GMT-7 as UTC+7."""
    default_zone = _get_zone_from_name(text)
    if not default_zone and not text.str.contains(r":\d\d.*[A-Z][A-Za-z]").any():
        return _parse_datetimes(text)
    parts = text.str.extract(_ZONED_TIME_PATTERN)
    has_offset = text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$")
    zones = parts[1].fillna(default_zone).mask(has_offset & parts[1].isna(), "")
    local_times = _parse_datetimes(parts[0].fillna(text).rename(text.name))
    return pd.concat(
        [_to_utc(part.rename(text.name), str(zone)) for zone, part in local_times.groupby(zones)]
    ).sort_index()


def _parse_datetimes(text: pd.Series) -> pd.Series:
    """Parse `text` with the format of its first date, and the remaining cells individually."""

    def parse_with_format(cells: pd.Series, date_format: str, **options: bool) -> pd.Series:
        parsed = pd.to_datetime(cells, format=date_format, utc=True, errors="coerce", **options)
        return parsed.dt.as_unit("us").dt.tz_localize(None)

    examples = sample_as_text(text)
    first_date = examples[examples.str.match(DATE_PATTERN)].iloc[0]
    year_first = bool(re.match(r"\d{4}", first_date))
    day_first = (
        not year_first and bool(re.match(r"\d+[-/.]\d", first_date)) and _is_day_first(text, first_date)
    )
    with warnings.catch_warnings(action="ignore"):
        date_format = "ISO8601" if year_first else guess_datetime_format(first_date, day_first) or "mixed"
        parsed = parse_with_format(text, date_format, dayfirst=day_first)
        unparsed = text[parsed.isna()]
        unparsed = unparsed[unparsed.str.match(DATE_PATTERN)].str.replace(
            r"(:\d\d),(\d)", r"\1.\2", regex=True
        )
        year_first_mask = unparsed.str.match(r"\d{4}")
        parsed = parsed.fillna(parse_with_format(unparsed[year_first_mask], "mixed")).fillna(
            parse_with_format(unparsed[~year_first_mask], "mixed", dayfirst=day_first)
        )
    if re.match(r"\d+[-/.]\d+[-/.]\d\d\b", first_date) and not year_first:  # two-digit year
        parsed = parsed.mask(parsed.dt.year > _MAX_TWO_DIGIT_YEAR, parsed - pd.DateOffset(years=100))
    return parsed


def _is_day_first(text: pd.Series, first_date: str) -> bool:
    """Return whether the day precedes the month, or raise `AmbiguousValuesError`."""
    first_exceeds_12, second_exceeds_12 = (
        text.str.match(prefix + r"(?:1[3-9]|[23]\d)[-/.]").any() for prefix in ("", r"\d+[-/.]")
    )
    is_dotted = bool(re.match(r"\d+\.", first_date))
    day_first = bool(first_exceeds_12 or is_dotted)
    has_short_year = re.match(r"\d+[-/]\d+[-/]\d\d\b", first_date)
    year_last = second_exceeds_12 or text.str.match(r"\d+[-/]\d+[-/](?:3[2-9]|[4-9]\d|00)\b").any()
    if has_short_year and (not year_last or text.str.match(r"3[2-9]|[4-9]\d|00").any()):
        ambiguity = "the year could come first or last"
    elif day_first == second_exceeds_12:
        ambiguity = "the day and month could be in either order"
    else:
        return day_first
    raise AmbiguousValuesError(
        f"column {text.name!r} has dates like {first_date!r}, where {ambiguity}; "
        "write them as year-month-day, with four digits for the year"
    )
