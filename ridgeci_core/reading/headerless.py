"""Name the columns of a headerless file whose values match a known format."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ridgeci_core.reading.table import Table, update_table

_NO_HEADER_NOTE = "The file has no header."
_HYPODD_COLUMNS = "id latitude longitude depth x y z ex ey ez year month day hour minute second mag"
_HYPODD_METER_COLUMNS = ("x", "y", "z", "ex", "ey", "ez")
_ZMAP_COLUMNS = "longitude latitude year month day mag depth hour minute"
_KNOWN_LAYOUTS = [
    ("hypoDD", f"{_HYPODD_COLUMNS} nccp nccs nctp ncts rcc rct cid"),
    ("hypoDD", f"{_HYPODD_COLUMNS} cid"),
    ("hypoDD", "date clock latitude longitude depth mag eh ez rms id"),
    (
        "GrowClust",
        "year month day hour minute second id latitude longitude depth mag qid cid nbranch qnpair qndiffp "
        "qndiffs rmsp rmss eh ez et catalog_latitude catalog_longitude catalog_depth",
    ),
    ("ZMAP", _ZMAP_COLUMNS),
    ("ZMAP", f"{_ZMAP_COLUMNS} second"),
    ("ZMAP", f"{_ZMAP_COLUMNS} second eh ez emag"),
]
# (minimum, maximum, is_integer) by column name. ZMAP years may be fractional.
_VALID_RANGES = {
    "latitude": (-90, 90, False),
    "longitude": (-180, 360, False),
    "year": (1000, 2200, False),
    "month": (1, 12, True),
    "day": (1, 31, True),
    "hour": (0, 24, True),
    "minute": (0, 60, True),
    "date": (10000101, 22001231, True),
    "clock": (0, 24000000, True),
}


@dataclass(frozen=True)
class HeaderlessFormatTuning:
    """Thresholds for recognizing the columns of a headerless file.

    Attributes
    ----------
    sample_size : int
        The maximum number of evenly spaced rows to examine.
    min_valid_fraction : float
        The fraction of a column's values that must be in the valid range for its name.
    unix_time_range : tuple[float, float]
        Exclusive bounds on a Unix time, in seconds. The default is 1989 to 2049.
    max_time_span : float
        The exclusive bound on the span of a column of Unix times, in seconds. The default is 12 years.
    """

    sample_size: int = 1000
    min_valid_fraction: float = 0.9
    unix_time_range: tuple[float, float] = (6e8, 2.5e9)
    max_time_span: float = 4e8


_TUNING = HeaderlessFormatTuning()


def infer_column_names(table: Table) -> Table:
    """Name the columns of a hypoDD, GrowClust or ZMAP file, or else a single column of Unix times.

    Parameters
    ----------
    table : Table
        The source table.

    Returns
    -------
    Table
        `table` itself if it has a header or nothing matches.
    """
    frame = table.frame
    if list(frame) != [f"column {i}" for i in range(1, frame.shape[1] + 1)]:
        return table
    sampled_rows = frame.iloc[:: len(frame) // _TUNING.sample_size + 1]
    # Zero-padded integers, such as the month 07, are stored as text.
    columns = [
        pd.to_numeric(cells, errors="coerce").dropna().to_numpy(float) for _, cells in sampled_rows.items()
    ]
    for format_name, layout in _KNOWN_LAYOUTS:
        names = layout.split()
        if len(names) == len(columns) and all(
            _is_in_valid_range(name, values) for name, values in zip(names, columns, strict=True)
        ):
            units = {"depth": "km"} | dict.fromkeys(_HYPODD_METER_COLUMNS if "x" in names else (), "m")
            note = f"{_NO_HEADER_NOTE} Its values fit the format of {format_name}, which names its columns."
            return update_table(table, note, frame=frame.set_axis(names, axis=1), units=units)
    time_columns = [name for name, values in zip(frame, columns, strict=True) if _is_unix_time(values)]
    if len(time_columns) == 1 and len(columns) > 2:
        note = f"{_NO_HEADER_NOTE} Its {time_columns[0]} is taken for seconds since 1970, and named 'time'."
        return update_table(
            table, note, frame=frame.rename(columns={time_columns[0]: "time"}), coordinates=()
        )
    return table


def _is_in_valid_range(name: str, values: np.ndarray) -> bool:
    if name not in _VALID_RANGES:
        return True
    low, high, is_integer = _VALID_RANGES[name]
    is_valid = (values >= low) & (values <= high) & ((values == values.round()) | (not is_integer))
    return bool(len(values) and is_valid.mean() >= _TUNING.min_valid_fraction)


def _is_unix_time(values: np.ndarray) -> bool:
    low, high = _TUNING.unix_time_range
    in_range = len(values) and low < values.min() and values.max() < high
    return bool(in_range and np.ptp(values) < _TUNING.max_time_span)
