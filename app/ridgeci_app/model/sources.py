"""Data sources, and the specification of which of their points to analyze."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import shapely

from ridgeci_app.model.display_query import restore_display_fields
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import Example
from ridgeci_core.frontend import Array, require
from ridgeci_core.reading import Question, Selection, Table, read_table
from ridgeci_core.runtime import LRUCache
from ridgeci_core.writing import SavedAnalysis, is_saved, read_saved_analysis

UPLOAD_KEY = "upload"
"""The `key` of every uploaded source."""
SHARE_KEY_PREFIX = "shared-"
"""The `key` of a shared analysis is this, followed by its ID."""
MAX_SAMPLE_SIZE = 2_000_000
_DIGEST_LENGTH = 12  # hexadecimal digits

FileContents = bytes | dict[str, bytes]
"""The bytes of one uploaded file, or of several by file name."""


@dataclass(frozen=True, eq=False)
class MultiTableUpload:
    """An upload that contains several tables. Only the most recently read table is cached."""

    contents: FileContents
    table_cache: LRUCache[Table] = field(default_factory=lambda: LRUCache(1))


@dataclass(frozen=True, eq=False)
class DataSource:
    """An entry of the data set menu: an example, a hosted file, an upload or a saved analysis.

    Attributes
    ----------
    key : str
        The value of `data` in a query string.
    title, description : str
        The text in and below the menu.
    content : Example, Path, Table, MultiTableUpload or Dataset
        The data. A `Dataset` is a saved analysis.
    settings : Settings, optional
        The settings of a saved analysis, or the defaults of an example.
    file_names : tuple of str
        The names of the files, if several were uploaded as one data set.
    saved : SavedAnalysis, optional
        The file that `content` and `settings` were read from.
    is_shared : bool
        Whether `saved` is in the server's `ShareStore`.
    digest : str
        A hash of the contents of an upload, by which a link recognizes its file.
    display_fields : dict
        The layers and the viewport of `saved`, as fields of `AnalysisState`.
    """

    key: str
    title: str
    content: Example | Path | Table | MultiTableUpload | Dataset
    description: str = ""
    settings: Settings | None = None
    file_names: tuple[str, ...] = ()
    saved: SavedAnalysis | None = None
    is_shared: bool = False
    digest: str = ""
    display_fields: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_saved(cls, key: str, title: str, saved: SavedAnalysis) -> DataSource:
        """Create the source for `saved`. Raise `ValueError` if its display state is invalid."""
        try:
            display_fields = restore_display_fields(saved)
        except ValueError as error:
            raise ValueError(f"Cannot read {title}: its saved view is invalid: {error}") from None
        return cls(
            key, title, saved.dataset, settings=saved.settings, saved=saved, display_fields=display_fields
        )

    @classmethod
    def from_upload(cls, name: str, contents: FileContents) -> DataSource:
        """Create the source for the uploaded file `name`, with its `digest`."""
        files = contents.values() if isinstance(contents, dict) else [contents]
        file_digests = sorted(hashlib.sha256(file).digest() for file in files)
        digest = hashlib.sha256(b"".join(file_digests)).hexdigest()[:_DIGEST_LENGTH]
        return replace(cls.from_file(UPLOAD_KEY, name, contents), digest=digest)

    @classmethod
    def from_file(cls, key: str, title: str, file: Path | FileContents) -> DataSource:
        """Create the source for a table or a saved analysis.

        Parameters
        ----------
        key : str
        title : str
            The file name, which also determines the format.
        file : Path or FileContents
            A table at a `Path` is not read until the source is opened.

        Returns
        -------
        DataSource
        """
        if not isinstance(file, dict) and is_saved(file, title):
            return cls.from_saved(key, title, read_saved_analysis(file, title))
        if isinstance(file, Path):
            return cls(key, title, file)
        upload = MultiTableUpload(file)
        file_names = tuple(file) if isinstance(file, dict) else ()
        with suppress(Question):  # raised again, as a prompt, when the source is opened
            table = upload.table_cache.get_or_compute(None, lambda: read_table(file, title))
            if not table.parts:
                return cls(key, title, table, file_names=file_names)
        return cls(key, title, upload, file_names=file_names)

    @cached_property
    def initial_spec(self) -> DataSpec:
        """The specification that the source opens with: the saved one, or else the defaults."""
        if not isinstance(self.content, Dataset):
            return DataSpec(self)
        return DataSpec(self, selection=self.content.selection, window=self._wrap_window(self.content.window))

    @cached_property
    def pin_spec(self) -> DataSpec | None:
        """The specification of the saved pinned band. If it has another table, it has its own source."""
        if not (self.saved and self.saved.pin):
            return None
        dataset = self.saved.pin.dataset
        if dataset.table is not self.saved.dataset.table:
            return DataSource(self.key, self.title, dataset).initial_spec
        spec = replace(self.initial_spec, selection=dataset.selection)
        has_same_window = dataset.window is self.saved.dataset.window
        return spec if has_same_window else replace(spec, window=self._wrap_window(dataset.window))

    @property
    def is_saved_analysis(self) -> bool:
        """Whether the source includes a selection and settings."""
        return isinstance(self.content, Dataset)

    @property
    def lines(self) -> tuple[Array, ...]:
        """The reference lines of a saved analysis."""
        return self.content.lines if isinstance(self.content, Dataset) else ()

    @property
    def example(self) -> Example | None:
        """The population to sample from, if the source is an example."""
        return self.content if isinstance(self.content, Example) else None

    def _wrap_window(self, window: Any) -> WindowSpec:
        return window if isinstance(window, shapely.Geometry | None) else UploadedWindow(self.title, window)


@dataclass(frozen=True, eq=False)
class UploadedWindow:
    """A window read from the file `name`: a polygon, or random points of shape (m, d)."""

    name: str
    shape: shapely.Geometry | Array


type WindowSpec = shapely.Geometry | UploadedWindow | None


@dataclass(frozen=True)
class DataSpec:
    """A hashable specification of the points to analyze.

    Attributes
    ----------
    source : DataSource
    n : int, optional
        The sample size of an example. The default is the example's.
    seed : int
        The seed of an example's sample.
    selection : Selection, optional
        The columns and rows. By default they are inferred.
    window : shapely.Geometry or UploadedWindow, optional
    added_points : tuple of (x, y)
        The centers of small clusters that are added to a planar example.
    table : str, optional
        The table, sheet or layer of the file. By default the reader selects one.
    """

    source: DataSource
    n: int | None = None
    seed: int = 0
    selection: Selection | None = None
    window: WindowSpec = None
    added_points: tuple[tuple[float, float], ...] = ()
    table: str | None = None

    def __post_init__(self) -> None:
        size_rule = f"be at most {MAX_SAMPLE_SIZE:,} on this page"
        require(self.n is None or self.n <= MAX_SAMPLE_SIZE, "n", size_rule, self.n)
        require(self.seed >= 0, "seed", "be zero or more", self.seed)
        is_supported = not self.added_points or self.source.example
        require(is_supported, "added points", "belong to an example", self.source.title)

    def has_same_table(self, spec: DataSpec) -> bool:
        """Return whether `spec` refers to the same table of the same source."""
        return self.source is spec.source and self.table == spec.table

    @property
    def is_private(self) -> bool:
        """Whether it depends on an upload, and so must not enter the cache that sessions share."""
        has_uploaded_window = (
            isinstance(self.window, UploadedWindow) and self.window is not self.source.initial_spec.window
        )
        return self.source.key == UPLOAD_KEY or has_uploaded_window
