"""Export a dataset and its result as tables, GIS layers, figures, scripts and saved analyses.

`WRITERS[name](dataset, result)` returns the bytes of one file, and `write_files` writes several to a
directory. Code outside this package imports from here and not from its submodules.
"""

from ridgeci_core.formatting import format_interval
from ridgeci_core.structure.lines import LinesInBand, lines_in_band
from ridgeci_core.writing.catalogue import candidate_table, filament_table, wall_table
from ridgeci_core.writing.comparison import (
    compare_dataset_samples,
    comparison_table,
    has_comparison,
    shift_table,
)
from ridgeci_core.writing.figure_files import FIGURE_FORMATS, encode_figure
from ridgeci_core.writing.filesystem import write_files_atomically
from ridgeci_core.writing.geojson import encode_footprint_geojson
from ridgeci_core.writing.labels import describe_missing_crs, get_length_unit
from ridgeci_core.writing.paths import centerline_table, gap_table, path_table
from ridgeci_core.writing.plot_data import build_plot_data
from ridgeci_core.writing.registry import (
    SCRIPT_FILENAME,
    WRITERS,
    Writer,
    choose_writers,
    find_stale_files,
    write_files,
)
from ridgeci_core.writing.saved_analysis import (
    SAVED_ANALYSIS_FILENAME,
    SavedAnalysis,
    is_saved,
    open_analysis,
    read_saved_analysis,
)
from ridgeci_core.writing.script import encode_script, needs_saved_analysis, python_script
from ridgeci_core.writing.straightened import (
    COLUMN_AXES,
    BinnedColumn,
    ColumnValues,
    StraightenedView,
    compute_straightened_view,
    read_column_values,
)
from ridgeci_core.writing.summaries import summary, to_json

__all__ = [
    "COLUMN_AXES",
    "FIGURE_FORMATS",
    "SAVED_ANALYSIS_FILENAME",
    "SCRIPT_FILENAME",
    "WRITERS",
    "BinnedColumn",
    "ColumnValues",
    "LinesInBand",
    "SavedAnalysis",
    "StraightenedView",
    "Writer",
    "build_plot_data",
    "candidate_table",
    "centerline_table",
    "choose_writers",
    "compare_dataset_samples",
    "comparison_table",
    "compute_straightened_view",
    "describe_missing_crs",
    "encode_figure",
    "encode_footprint_geojson",
    "encode_script",
    "filament_table",
    "find_stale_files",
    "format_interval",
    "gap_table",
    "get_length_unit",
    "has_comparison",
    "is_saved",
    "lines_in_band",
    "needs_saved_analysis",
    "open_analysis",
    "path_table",
    "python_script",
    "read_column_values",
    "read_saved_analysis",
    "shift_table",
    "summary",
    "to_json",
    "wall_table",
    "write_files",
    "write_files_atomically",
]
