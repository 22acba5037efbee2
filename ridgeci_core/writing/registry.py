"""The writer of every output file, by filename."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ridgeci_core.dataset import Dataset
from ridgeci_core.errors import require
from ridgeci_core.facade import Result
from ridgeci_core.maps import Look
from ridgeci_core.settings import Settings
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.chance import ChanceTest
from ridgeci_core.writing.arrow import encode_csv
from ridgeci_core.writing.catalogue import (
    candidate_table,
    cluster_table,
    filament_table,
    node_table,
    profile_table,
    wall_table,
)
from ridgeci_core.writing.comparison import comparison_table, shift_table
from ridgeci_core.writing.filesystem import write_files_atomically
from ridgeci_core.writing.geojson import (
    encode_areas_geojson,
    encode_candidates_geojson,
    encode_graph_geojson,
    encode_region_geojson,
    encode_ridge_geojson,
)
from ridgeci_core.writing.geopackage import encode_geopackage
from ridgeci_core.writing.mesh import encode_band_ply, encode_region_ply
from ridgeci_core.writing.paths import centerline_table, gap_table, path_table
from ridgeci_core.writing.saved_analysis import SAVED_ANALYSIS_FILENAME, encode_saved_analysis
from ridgeci_core.writing.script import encode_script
from ridgeci_core.writing.summaries import encode_summary_json
from ridgeci_core.writing.tables import encode_ridge_csv, encode_rows_csv

SCRIPT_FILENAME = "reproduce.py"


@dataclass(frozen=True)
class Writer:
    """The encoder of one output file. `writer(dataset, result)` returns the file's bytes."""

    title: str
    """The output's name in menus."""
    write: Callable[..., bytes]
    """The function that encodes the file. Its first two arguments are the dataset and the result."""
    dimensions: tuple[int, ...] = (2, 3, 4, 5, 6)
    """The supported numbers of coordinate columns."""
    ridge_dims: tuple[int, ...] = (1, 2, 3, 4, 5)
    """The supported values of `Settings.ridge_dim`."""
    drawn: bool = False
    """Whether `write` accepts the keyword argument `look`."""
    tested: bool = False
    """Whether `write` accepts the keyword argument `chance`."""
    needs_split: bool = False
    """Whether the output exists only if the selection has `compare`."""
    reports_stability: bool = False
    """Whether `write` accepts the keyword argument `stability`."""

    def __call__(self, dataset: Dataset, result: Result) -> bytes:
        """Return the contents of the file for `dataset` and its `result`."""
        return self.write(dataset, result)

    def showing(self, look: Look) -> Writer:
        """Return a copy of this writer that passes `look` to `write`.

        Parameters
        ----------
        look : Look
            The layers and the view of the figure.

        Returns
        -------
        Writer
            This writer itself if `drawn` is false.
        """
        return replace(self, write=partial(self.write, look=look)) if self.drawn else self

    def reporting(self, chance: ChanceTest | None, stability: Stability | None = None) -> Writer:
        """Return a copy of this writer that passes `chance` and `stability` to `write`, if it accepts them.

        Parameters
        ----------
        chance : ChanceTest or None
            The chance test whose p-values are listed with the filaments or walls.
        stability : Stability, optional
            The recurrences that are listed with the features, and marked on the map.

        Returns
        -------
        Writer
        """
        write = partial(self.write, chance=chance) if self.tested else self.write
        return replace(self, write=partial(write, stability=stability) if self.reports_stability else write)

    def supports_analysis(self, dataset: Dataset, settings: Settings) -> bool:
        """Return whether this writer supports the selection of `dataset` and `settings.ridge_dim`."""
        if self.needs_split and dataset.selection.compare is None:
            return False
        return len(dataset.selection.columns) in self.dimensions and settings.ridge_dim in self.ridge_dims


def _encode_figure_file(dataset: Dataset, result: Result, **options: Any) -> bytes:
    from ridgeci_core.writing.figure import render_figure  # matplotlib is slow to import

    return render_figure(dataset, result, **options)


def _make_csv_encoder(build_table: Callable[..., pd.DataFrame]) -> Callable[..., bytes]:
    """Return a function with the signature of `build_table` that encodes the table as CSV."""

    def encode_table(dataset: Dataset, result: Result, **options: Any) -> bytes:
        table = build_table(dataset, result, **options)
        return encode_csv([(str(name), column) for name, column in table.items()])

    return encode_table


WRITERS: Mapping[str, Writer] = {
    **{
        f"figure.{file_format}": Writer(
            f"Figure ({file_format.upper()})",
            partial(_encode_figure_file, file_format=file_format),
            (2, 3),
            drawn=True,
            reports_stability=True,
        )
        for file_format in ("png", "svg", "pdf")
    },
    "filaments.csv": Writer(
        "Filaments (CSV)",
        _make_csv_encoder(filament_table),
        ridge_dims=(1,),
        tested=True,
        reports_stability=True,
    ),
    "paths.csv": Writer(
        "Whole paths (CSV)", _make_csv_encoder(path_table), ridge_dims=(1,), reports_stability=True
    ),
    "centerlines.csv": Writer(
        "Centerlines and band (CSV)", _make_csv_encoder(centerline_table), ridge_dims=(1,)
    ),
    "gaps.csv": Writer("Gaps along paths (CSV)", _make_csv_encoder(gap_table), ridge_dims=(1,)),
    "comparison.csv": Writer(
        "Two samples, by path (CSV)", _make_csv_encoder(comparison_table), ridge_dims=(1,), needs_split=True
    ),
    "shifts.csv": Writer(
        "Two samples, along paths (CSV)", _make_csv_encoder(shift_table), ridge_dims=(1,), needs_split=True
    ),
    "nodes.csv": Writer(
        "Junctions and ends (CSV)", _make_csv_encoder(node_table), ridge_dims=(1,), reports_stability=True
    ),
    "walls.csv": Writer(
        "Walls (CSV)", _make_csv_encoder(wall_table), (3,), (2,), tested=True, reports_stability=True
    ),
    "candidates.csv": Writer("Candidates (CSV)", _make_csv_encoder(candidate_table), (2, 3)),
    "clusters.csv": Writer("Round clusters (CSV)", _make_csv_encoder(cluster_table)),
    "profile.csv": Writer("Stacked profile (CSV)", _make_csv_encoder(profile_table), (2, 3)),
    "ridge.csv": Writer("Ridge (CSV)", encode_ridge_csv),
    "rows.csv": Writer("Rows with distances (CSV)", encode_rows_csv),
    "ridge.geojson": Writer("Ridge (GeoJSON)", encode_ridge_geojson, (2, 3)),
    "region.geojson": Writer("Ridge region (GeoJSON)", encode_region_geojson, (2,)),
    "areas.geojson": Writer("Band and areas (GeoJSON)", encode_areas_geojson, (2,)),
    "filaments.geojson": Writer(
        "Filament graph (GeoJSON)", encode_graph_geojson, (2, 3), (1,), tested=True, reports_stability=True
    ),
    "candidates.geojson": Writer("Candidates (GeoJSON)", encode_candidates_geojson, (2, 3)),
    "filaments.gpkg": Writer(
        "All layers (GeoPackage)", encode_geopackage, (2, 3), tested=True, reports_stability=True
    ),
    "band.ply": Writer("Band (PLY mesh)", encode_band_ply, (3,)),
    "region.ply": Writer("Ridge region (PLY mesh)", encode_region_ply, (3,)),
    "summary.json": Writer("Summary (JSON)", encode_summary_json, tested=True, reports_stability=True),
    SCRIPT_FILENAME: Writer("Python script", encode_script, drawn=True, tested=True, reports_stability=True),
    SAVED_ANALYSIS_FILENAME: Writer("Saved analysis", encode_saved_analysis, drawn=True),
}


def choose_writers(
    dataset: Dataset,
    settings: Settings,
    names: Iterable[str] | None = None,
    registry: Mapping[str, Writer] = WRITERS,
) -> dict[str, Writer]:
    """Return the writers of the files `names`.

    Parameters
    ----------
    dataset : Dataset
        Its number of coordinate columns and its `compare` determine which outputs are available.
    settings : Settings
        Its `ridge_dim` determines which outputs are available.
    names : iterable of str, optional
        Filenames. The default is every available output.
    registry : mapping of str to Writer, default WRITERS
        The writers to select from.

    Returns
    -------
    dict of str to Writer
        In the order of `names`.

    Raises
    ------
    ParameterError
        If a name is not that of an available output.
    """
    available = {
        name: writer for name, writer in registry.items() if writer.supports_analysis(dataset, settings)
    }
    names = list(available if names is None else names)
    rule = f"be one of {', '.join(available)} for this analysis"
    for name in names:
        require(name in available, "an output filename", rule, name, repr(name))
    return {name: available[name] for name in names}


def write_files(
    dataset: Dataset,
    result: Result,
    folder: str | Path,
    names: Iterable[str] | None = None,
    look: Look | None = None,
    chance: ChanceTest | None = None,
    stability: Stability | None = None,
) -> list[Path]:
    """Write the output files `names` to the directory `folder`.

    No file is created or changed until all of them are complete.

    Parameters
    ----------
    dataset : Dataset
        The data that were analyzed.
    result : Result
        A result of `dataset.analysis`.
    folder : str or Path
        The output directory. It is created if it does not exist.
    names : iterable of str, optional
        Keys of `WRITERS`. The default is every output that is available for this analysis.
    look : Look, optional
        The layers and the view of the figures.
    chance : ChanceTest, optional
        The chance test of `result`, whose p-values are listed with the filaments or walls.
    stability : Stability, optional
        The stability of `result`. The tables list its recurrences, and the figures mark them.

    Returns
    -------
    list of Path
        The files that were written.

    Raises
    ------
    ParameterError
        If a name is not that of an available output.
    OSError
        If a file cannot be written.
    """
    writers = choose_writers(dataset, result.settings, names)
    if look:
        writers = {name: writer.showing(look) for name, writer in writers.items()}
    files = ((name, writer.reporting(chance, stability)(dataset, result)) for name, writer in writers.items())
    return write_files_atomically(Path(folder), files)


def find_stale_files(
    output_directory: Path, written_paths: Iterable[Path], registry: Mapping[str, Writer] = WRITERS
) -> list[Path]:
    """Return the output files that an earlier run left in `output_directory`.

    Parameters
    ----------
    output_directory : Path
    written_paths : iterable of Path
        The files that the current run wrote.
    registry : mapping of str to Writer, default WRITERS
        Only files that are named by its keys count as outputs.

    Returns
    -------
    list of Path
        In sorted order.
    """
    existing_paths = {output_directory / name for name in registry if (output_directory / name).is_file()}
    return sorted(existing_paths - set(written_paths))
