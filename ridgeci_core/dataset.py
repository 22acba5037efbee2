"""A table with its selection, window and reference lines, as the app, the CLI and saved files hold it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely

from ridgeci_core.analysis import Analysis
from ridgeci_core.arrays import Array
from ridgeci_core.caching import LRUCache
from ridgeci_core.corrections.names import DEPTH_CORRECTIONS, normalize_corrections
from ridgeci_core.corrections.samples import correct_sample
from ridgeci_core.errors import require
from ridgeci_core.examples import EmpiricalPopulation, Example, Population, TrueRidge
from ridgeci_core.facade import Result
from ridgeci_core.reading import (
    Catalogue,
    RowSplit,
    Selection,
    Table,
    guess_selection,
    read_lines,
    read_table,
    read_window,
    select,
    set_corrections,
)
from ridgeci_core.reading.axes import get_cartesian_unit, resolve_crs
from ridgeci_core.reading.catalogue import has_depth_axis
from ridgeci_core.reading.files import Sources, format_sources_name
from ridgeci_core.reading.units import KNOWN_UNITS
from ridgeci_core.sample.sample import make_sample
from ridgeci_core.structure.footprint import trace_footprint

_MAX_DEGREES = 360
_MIN_EXAMPLE_SIZE = 20


@dataclass(frozen=True)
class ExampleOrigin:
    """The arguments of the draw that produced an example's table."""

    example: Example
    """The simulated population."""
    n: int
    """The number of points."""
    seed: int
    """The random seed."""


@dataclass(frozen=True, eq=False)
class _DatasetCache:
    """The rows and the analysis of one table, selection and window, each computed on first use."""

    table: Table
    selection: Selection
    window: Any
    entries: LRUCache[Any] = field(default_factory=lambda: LRUCache(2))

    def is_valid_for(self, table: Table, selection: Selection, window: Any) -> bool:
        """Return whether the entries were computed from these inputs."""
        return table is self.table and selection == self.selection and window is self.window


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, and every choice about how its data are used.

    It is frozen: derive a modified copy with `dataclasses.replace`. `rows` and `analysis` are computed on
    first use, and cached.
    """

    table: Table
    """The table as read."""
    selection: Selection
    """The columns, geometry and filters in use."""
    window: Any = None
    """A shapely polygon or (m, d) random points, as for `confidence_region`."""
    lines: tuple[Array, ...] = ()
    """(k, 2) reference lines, such as known faults, to compare with the band."""
    origin: ExampleOrigin | None = None
    """The draw that produced `table`, if it is a simulated example."""
    tolerance: float | None = None
    """The maximum distance at which a filament matches `lines`; None selects it automatically."""
    _cache: _DatasetCache = field(default=None, repr=False, kw_only=True)  # type: ignore[assignment]
    """`dataclasses.replace` copies this, so a copy with other `lines` or `tolerance` recomputes nothing."""

    def __post_init__(self) -> None:
        inputs = self.table, self.selection, self.window
        if self._cache is None or not self._cache.is_valid_for(*inputs):
            object.__setattr__(self, "_cache", _DatasetCache(*inputs))

    @classmethod
    def read(
        cls, source: Sources, name: str | None = None, table: str | int | None = None, **choices: Any
    ) -> Dataset:
        """Read one or more files, and guess the selection.

        Parameters
        ----------
        source, name, table
            As for `ridgeci_core.reading.read_table`.
        **choices
            Any of `columns`, `geometry` and `crs`. Those that are not given are guessed.

        Returns
        -------
        Dataset
        """
        loaded_table = read_table(source, name, table)
        return cls(loaded_table, guess_selection(loaded_table, **choices))

    @classmethod
    def of_example(cls, example: Example, n: int | None = None, seed: int = 0) -> Dataset:
        """Draw a data set from a simulated example.

        Parameters
        ----------
        example
            The population, such as a value of `ridgeci_core.examples.EXAMPLES`.
        n
            The number of points. The default is the example's own.
        seed
            The random seed.

        Returns
        -------
        Dataset
        """
        draw = example.draw(n, seed)
        dim = draw.points.shape[1]
        columns = ("ra", "dec") if draw.geometry == "sky" else tuple("xyzw"[:dim])
        frame = pd.DataFrame(draw.points, columns=columns, copy=False)
        weight_column = group_column = None
        if draw.weights is not None:
            weight_column = "weight"
            frame[weight_column] = draw.weights
        if draw.groups is not None:
            group_column = "track"
            frame[group_column] = draw.groups
        selection = Selection(columns, draw.geometry, (), weight_column, group_column)
        return cls(Table(frame, example.name), selection, origin=ExampleOrigin(example, len(frame), seed))

    def with_lines(self, source: Sources, name: str | None = None, table: str | int | None = None) -> Dataset:
        """Return a copy whose `lines` are read from a file, and transformed to the data's CRS.

        Parameters
        ----------
        source, name, table
            As for `ridgeci_core.reading.read_lines`.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If only one of the file and the data is in degrees, and the other has no CRS.
        """
        lines = tuple(read_lines(source, name, table=table, crs=self.crs))
        self._require_compatible_crs(np.concatenate(lines), name or format_sources_name(source))
        return replace(self, lines=lines)

    def with_window(
        self, source: Sources, name: str | None = None, table: str | int | None = None
    ) -> Dataset:
        """Return a copy whose `window` is a file's polygons or random points, transformed to the data's CRS.

        Parameters
        ----------
        source, name, table
            As for `ridgeci_core.reading.read_window`.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If only one of the file and the data is in degrees, and the other has no CRS.
        """
        window = read_window(source, name, table=table, crs=self.crs, like=self.selection)
        xy = shapely.get_coordinates(window) if isinstance(window, shapely.Geometry) else window[:, :2]
        self._require_compatible_crs(xy, name or format_sources_name(source))
        return replace(self, window=window)

    def without_corrections(self, *names: str) -> Dataset:
        """Return a copy with the automatic corrections `names` disabled, or all of them if none is named."""
        disabled_names = normalize_corrections(names) or self.selection.corrections
        enabled_names = [name for name in self.selection.corrections if name not in disabled_names]
        return replace(self, selection=set_corrections(self.table, self.selection, enabled_names))

    def with_footprint(self) -> Dataset:
        """Return a copy whose `window` is an outline traced from the selected rows.

        Raises
        ------
        ParameterError
            If the data have more than three coordinates, or are periodic.
        """
        dim = len(self.selection.columns)
        period = self.selection.period
        require(dim <= 3, "a footprint", "be traced from two or three coordinate columns", dim)
        require(period is None, "a footprint", "be traced from non-periodic data", period, "a periodic box")
        return replace(self, window=trace_footprint(replace(self, window=None).analysis.sample))

    def _require_compatible_crs(self, xy: Array, file_name: str) -> None:
        """Reject (n, 2) `xy` if it misses the data, and matching degrees to projected units needs a CRS."""
        low, high = self.bounds[:2].T
        is_disjoint = (xy.min(axis=0) > high).any() or (xy.max(axis=0) < low).any()
        if not is_disjoint:
            return
        is_data_in_degrees = np.abs(self.bounds[:2]).max() <= _MAX_DEGREES
        is_file_in_degrees = np.abs(xy).max() <= _MAX_DEGREES
        if is_file_in_degrees and not is_data_in_degrees and self.crs is None:
            raise ValueError(
                f"{file_name} seems to be in degrees, and {self.table.name} is not. "
                "Specify the data's coordinate reference system (CRS)."
            )
        if is_data_in_degrees and not is_file_in_degrees and self.crs is not None:
            raise ValueError(
                f"{self.table.name} is in degrees, and {file_name} is not, "
                "nor does it declare its coordinate reference system (CRS)."
            )

    @cached_property
    def crs(self) -> str | None:
        """The CRS or the sky frame of the first two coordinates; None for a plane without one."""
        return resolve_crs(self.table, self.selection)

    def select_rows(self) -> Catalogue:
        """Apply `selection` to `table` now, so that an invalid selection raises here. The rows are cached."""
        return self._cache.entries.get_or_compute("rows", lambda: select(self.table, self.selection))

    @property
    def rows(self) -> Catalogue:
        """The selected rows."""
        return self.select_rows()

    @property
    def split(self) -> RowSplit | None:
        """The two samples of `selection.compare`, with a label for each of `rows.points`; None without it."""
        return self.rows.split

    @property
    def analysis(self) -> Analysis:
        """The analysis of the selected rows within `window`."""
        return self._cache.entries.get_or_compute("analysis", self._create_analysis)

    def _create_analysis(self) -> Analysis:
        rows = self.rows
        selection = self.selection
        sample = make_sample(
            rows.points,
            geometry=selection.geometry,
            weights=rows.weights,
            counts=rows.counts,
            groups=rows.groups,
            window=self.window,
            period=selection.period,
            location_error=rows.location_errors,
        )
        if not sample.geometry.unit:  # a Euclidean geometry takes its columns' common unit, if it is known
            unit, *other_units = {
                get_cartesian_unit(self.table, selection, name) for name in selection.columns
            }
            if unit in KNOWN_UNITS and not other_units:
                sample = replace(sample, geometry=replace(sample.geometry, unit=unit))
        names = {*selection.corrections}
        if not has_depth_axis(self.table, selection):
            names -= {*DEPTH_CORRECTIONS}
        return Analysis(correct_sample(replace(sample, corrections=rows.corrections), names))

    @cached_property
    def population(self) -> Population:
        """The population of a coverage study: the example if it is unmodified, or else the selected rows."""
        if self.origin is not None and self.window is None and not self.selection.filters:
            default_selection = Dataset.of_example(self.origin.example, _MIN_EXAMPLE_SIZE).selection
            if self.selection == default_selection:
                return self.origin.example
        return EmpiricalPopulation(self.analysis.sample)

    def true_ridge(self, result: Result) -> TrueRidge | None:
        """Return the true ridge that the band of `result` targets.

        Parameters
        ----------
        result
            A result of this data set. It supplies the bandwidth and the settings.

        Returns
        -------
        TrueRidge or None
            None unless the data set is an unmodified example whose ridge is known.
        """
        if self.origin is None or self.population is not self.origin.example:
            return None
        return self.population.true_ridge(result.scale, result.settings)

    @property
    def bounds(self) -> Array:
        """(d, 2) minimum and maximum of each selected coordinate."""
        return np.array([self.rows.points.min(axis=0), self.rows.points.max(axis=0)]).T
