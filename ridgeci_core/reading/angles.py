"""Parse the notations of angles: sexagesimal text, and numbers with packed minutes and seconds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ridgeci_core.reading.cells import to_floats
from ridgeci_core.reading.units import SEMICIRCLE_UNIT

PACKED_UNITS = {"ddmm": "degrees and minutes, as in NMEA", "ddmmss": "degrees, minutes and seconds"}
"""The labels of the notations that pack sexagesimal components into one number, by unit."""
_SAMPLE_SIZE = 5000
_MIN_VALID_FRACTION = 0.99  # of the positions, for an encoding to be possible
_COMPONENT_PATTERN = r"\d+(?:[.,]\d*)?"
_ANGLE_PATTERN = (
    rf"^(?P<prefix>[NSEW+-]?) ?(?P<integer>{_COMPONENT_PATTERN})"
    rf"(?:(?: ?[:hd°o] ?| +)(?P<minutes>{_COMPONENT_PATTERN})"
    rf"(?:(?: ?[:m'′’] ?| +)(?P<seconds>{_COMPONENT_PATTERN}))?)? ?[hdms°o'′’\"”]* ?(?P<suffix>[NSEW]?)$"
)
# (pattern, replacement) pairs that convert other spellings to those of `_ANGLE_PATTERN`, in order.
_SPELLINGS = (
    (r"(?i) ?(?:deg(?:rees?)?|\x{030a}|\* ?(\d))", r"°\1"),
    (r"(?i)(°.*?)(min(utes?)?|\x{0301})", r"\1'"),
    (r"(?i)(°.*?)sec(onds?)?", r'\1"'),
    *((rf"(?i){word[0]}({word[1:]})?", word[0]) for word in ("North", "East", "West")),
    (r"(?i)south", "S"),
    (r"^([^dhm:+]*)s", r"\1S"),  # after d, h, m, + or a colon, s denotes seconds
    (r"^(\d+) ?[°od]? ?([NSEW]) ?(\d.*)", r"\1 \3\2"),
    (r"^([NSEW] ?\d+)-([\d.]+)-?", r"\1 \2 "),
    (r"^(\d+)-([\d.]+)-?(.*[NSEW])$", r"\1 \2 \3"),
)


def parse_sexagesimal(text: pd.Series, allow_hours: bool = False) -> np.ndarray:
    """Parse cells such as "12:30:49.4", "-00 30 12", "12h30m49s", "36°30.2N" or "36N30.2" as degrees.

    Other cells give NaN. With `allow_hours`, cells without a degree sign are hours unless one exceeds 24.
    """
    cells = pa.array(text)
    matches = pc.extract_regex(cells, _ANGLE_PATTERN)
    if matches.null_count or text.str.contains("s$").any():
        for pattern, replacement in _SPELLINGS:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        matches = pc.extract_regex(cells, _ANGLE_PATTERN)
    components = {field.name: pc.struct_field(matches, field.name).to_pandas() for field in matches.type}
    integer_part, minutes, seconds = (
        to_floats(components[key].replace("", "0").str.replace(",", "."))
        for key in ("integer", "minutes", "seconds")
    )
    angle = np.where((minutes <= 60) & (seconds <= 60), integer_part + minutes / 60 + seconds / 3600, np.nan)
    is_negative = (
        (components["prefix"] + components["suffix"]).str.contains("-" if allow_hours else "[-SW]").to_numpy()
    )
    is_hours = text.str.contains(r"\d ?h").to_numpy()
    if allow_hours and not (integer_part > 24).any():
        is_hours = ~text.str.contains("[d°o*]").to_numpy()
    return angle * np.where(is_negative, -1, 1) * np.where(is_hours, 15, 1)


def unpack_degrees(values: np.ndarray, unit: str) -> np.ndarray:
    """Convert `values` from a key of `PACKED_UNITS` to degrees. Minutes or seconds over 60 give NaN."""
    with np.errstate(invalid="ignore"):
        packed, seconds = np.divmod(np.abs(values), 100) if unit == "ddmmss" else (np.abs(values), 0)
        degrees, minutes = np.divmod(packed, 100)
    angles = np.copysign(degrees + minutes / 60 + seconds / 3600, values)
    return np.where((minutes <= 60) & (seconds <= 60), angles, np.nan)


def find_angle_encodings(longitudes: np.ndarray, latitudes: np.ndarray) -> list[str]:
    """Return the units in which a pair of columns that is too large for degrees has valid positions."""
    step = len(longitudes) // _SAMPLE_SIZE + 1
    positions = np.abs(np.column_stack([longitudes[::step], latitudes[::step]]))
    positions = positions[np.isfinite(positions).all(axis=1)]
    if not len(positions) or (np.median(positions, axis=0) <= [360, 180]).all():
        return []
    candidates = {unit: unpack_degrees(positions, unit) for unit in PACKED_UNITS}
    if (positions == positions.round()).all():
        candidates |= {f"1e-{exponent} deg": positions / 10**exponent for exponent in range(7, 0, -1)}
        candidates[SEMICIRCLE_UNIT] = positions * 180 / 2**31
    fractions = {unit: (degrees <= [360, 90]).all(axis=1).mean() for unit, degrees in candidates.items()}
    return [unit for unit, fraction in fractions.items() if fraction >= _MIN_VALID_FRACTION]
