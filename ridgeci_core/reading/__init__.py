"""Read input files and select the points to analyze.

The steps are `read_table`, `guess_selection` and `select`. Applications import from this module only.
"""

from ridgeci_core.corrections.names import CORRECTIONS
from ridgeci_core.reading.catalogue import Catalogue, select
from ridgeci_core.reading.column_detection import guess_selection, resolve_column
from ridgeci_core.reading.files import format_sources_name, read_table
from ridgeci_core.reading.filters import column_ranges, column_values
from ridgeci_core.reading.limits import MAX_BYTES, MAX_ROWS, ReadError, TooLarge
from ridgeci_core.reading.location_errors import find_error_columns
from ridgeci_core.reading.questions import AmbiguousColumns, Option, Question
from ridgeci_core.reading.reference_systems import WGS84, format_crs_name
from ridgeci_core.reading.screening import HEURISTIC_REASON_SUFFIXES
from ridgeci_core.reading.selection import GEOMETRIES, SPHERICAL_GEOMETRIES, Filter, Match, Range, Selection
from ridgeci_core.reading.shapes import list_shape_layers, read_lines, read_window
from ridgeci_core.reading.splits import RowSplit
from ridgeci_core.reading.suggestions import (
    group_columns,
    space_time_blocks,
    suggest_split,
    time_columns,
    weights_or_counts,
)
from ridgeci_core.reading.table import SetAside, Table, build_table, deduplicate_names
from ridgeci_core.reading.tracks import set_corrections
from ridgeci_core.reading.values import get_column_unit, infer_column_type
from ridgeci_core.sample.data_checks import spreads_differ

__all__ = [
    "CORRECTIONS",
    "GEOMETRIES",
    "HEURISTIC_REASON_SUFFIXES",
    "MAX_BYTES",
    "MAX_ROWS",
    "SPHERICAL_GEOMETRIES",
    "WGS84",
    "AmbiguousColumns",
    "Catalogue",
    "Filter",
    "Match",
    "Option",
    "Question",
    "Range",
    "ReadError",
    "RowSplit",
    "Selection",
    "SetAside",
    "Table",
    "TooLarge",
    "build_table",
    "column_ranges",
    "column_values",
    "deduplicate_names",
    "find_error_columns",
    "format_crs_name",
    "format_sources_name",
    "get_column_unit",
    "group_columns",
    "guess_selection",
    "infer_column_type",
    "list_shape_layers",
    "read_lines",
    "read_table",
    "read_window",
    "resolve_column",
    "select",
    "set_corrections",
    "space_time_blocks",
    "spreads_differ",
    "suggest_split",
    "time_columns",
    "weights_or_counts",
]
