"""Read earthquake catalogues in QuakeML and in the NDK format of the Global CMT project."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from ridgeci_core.reading import limits
from ridgeci_core.reading.formats.features import from_text_records
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.table import TRUNCATION_REASON, SetAside, Table

_COORDINATE_COLUMNS = ("longitude", "latitude")
_NDK_LINES_PER_EVENT = 5
# (line within the event, start offset, stop offset) by field name.
_NDK_FIELDS = {
    "id": (1, 0, 16),
    "date": (0, 5, 15),
    "clock": (0, 16, 26),
    "shift": (2, 9, 18),
    "latitude": (2, 22, 29),
    "longitude": (2, 34, 42),
    "depth": (2, 47, 53),
    "exponent": (3, 0, 2),
    "moment": (4, 48, 56),
    "strike": (4, 56, 60),
    "dip": (4, 60, 63),
    "rake": (4, 63, 68),
    "hypocentre_latitude": (0, 27, 33),
    "hypocentre_longitude": (0, 34, 41),
    "hypocentre_depth": (0, 42, 47),
    "region": (0, 56, 80),
}


def read_quakeml(root: Element) -> Table:
    """Read the events of a QuakeML document.

    Parameters
    ----------
    root : Element
        The root element, with namespaces removed from the tags.

    Returns
    -------
    Table
        One row for each event, with its preferred origin and magnitude, or else the first.
    """
    records = []
    for event in root.iter("event"):
        origin, magnitude = (_find_preferred_element(event, tag) for tag in ("origin", "magnitude"))
        record = {
            "id": event.get("publicID"),
            **{key: origin.findtext(f"{key}/value") for key in ("time", *_COORDINATE_COLUMNS, "depth")},
            "mag": magnitude.findtext("mag/value"),
            "magType": magnitude.findtext("type"),
            "type": event.findtext("type"),
            "place": event.findtext("description/text"),
        }
        records.append({key: (value or "").strip() or None for key, value in record.items()})
    return replace(from_text_records(records), units={"depth": "m"}, coordinates=_COORDINATE_COLUMNS)


def _find_preferred_element(event: Element, tag: str) -> Element:
    preferred_id = (event.findtext(f"preferred{tag.title()}ID") or "").strip()
    elements = event.findall(tag)
    preferred_elements = [element for element in elements if element.get("publicID") == preferred_id]
    return (preferred_elements or elements or [Element(tag)])[0]


def is_ndk(head: bytes) -> bool:
    """Return whether `head`, the start of a file, contains an NDK event."""
    return re.match(rb"(.*\n){0,3}.*\d{4}/\d\d/\d\d .*\n\s*.*\n\s*CENTROID:", head[:2000]) is not None


def read_ndk(text: bytes) -> Table:
    """Read a Global CMT file.

    Returns
    -------
    Table
        One row for each event, with the position and time of the centroid. `mag` is the moment magnitude.
    """
    limits.check_byte_count(len(text), markup=True)
    numbered_lines = [(i, line) for i, line in enumerate(text.decode().splitlines(), 1) if line.strip()]
    lines = [line for _, line in numbered_lines]
    starts = [i - 2 for i, line in enumerate(lines) if line.startswith("CENTROID:")]
    if not starts or starts[0] < 0 or (np.diff(starts) != _NDK_LINES_PER_EVENT).any():
        raise ReadError("invalid NDK: each event must have five lines, with CENTROID: on the third")
    limits.check_shape(len(starts), len(_NDK_FIELDS))
    starts = [i for i in starts if i + _NDK_LINES_PER_EVENT <= len(lines)]
    records = [
        {key: lines[i + row][start:stop].strip() or None for key, (row, start, stop) in _NDK_FIELDS.items()}
        for i in starts
    ]
    if not records:
        raise ReadError("truncated NDK: the first event is incomplete")
    frame = from_text_records(records).frame
    clock = frame.pop("clock").str.split(":", expand=True).astype(float)  # seconds may be 60
    seconds = clock @ [3600, 60, 1] + frame.pop("shift")
    timestamps = pd.to_datetime(frame.pop("date"), format="%Y/%m/%d") + pd.to_timedelta(seconds, "s")
    frame.insert(1, "time", timestamps.dt.round("ms"))
    magnitude = (np.log10(frame.pop("moment")) + frame.pop("exponent").astype(float) - 16.1) * 2 / 3
    frame.insert(5, "mag", magnitude.round(2))
    trailing_lines = numbered_lines[starts[-1] + _NDK_LINES_PER_EVENT :]
    skipped_rows = tuple(SetAside(TRUNCATION_REASON, 1, f"line {i:,}") for i, _ in trailing_lines[:1])
    units = {"depth": "km", "hypocentre_depth": "km"}
    return Table(frame, units=units, coordinates=_COORDINATE_COLUMNS, set_aside=skipped_rows)
