"""The registry of data sources, and the bounded cache of loaded data that sessions share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.prompts import build_columns_prompt, build_table_prompt
from ridgeci_app.model.share_store import MISSING_SHARE_MESSAGE, ShareStore
from ridgeci_app.model.sources import (
    SHARE_KEY_PREFIX,
    UPLOAD_KEY,
    DataSource,
    DataSpec,
    MultiTableUpload,
    UploadedWindow,
)
from ridgeci_app.resources import RIDGECREST_PATH
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES, Example
from ridgeci_core.frontend import require
from ridgeci_core.maps import BoxProjection, fit_box, fit_projection
from ridgeci_core.reading import Question, Selection, Table, guess_selection, read_table
from ridgeci_core.runtime import LRUCache
from ridgeci_core.writing import read_saved_analysis

ADDED_CLUSTER_SIZE = 8
"""The number of points generated around each of `DataSpec.added_points`."""
_ADDED_CLUSTER_STD = 0.06
_DEFAULT_SOURCE_KEY = "ridgecrest"
_ANALYSIS_CACHE_BYTES = 200e6  # the maximum that one `Analysis` caches
_BYTES_PER_POINT = 100


class DatasetRegistry:
    """The data sources of a server. Sessions that load equal specifications share one `Analysis`.

    Parameters
    ----------
    paths : iterable of Path
        Hosted files, which are listed before the built-in examples.
    cache_bytes : float
        The approximate capacity of the shared caches.
    share_store : ShareStore, optional
        The analyses that users have shared. Without it, sharing is disabled.

    Attributes
    ----------
    sources : dict of str to DataSource
        The menu entries by key.
    default_source : DataSource
        The source that a new session opens.
    """

    def __init__(
        self, paths: Iterable[Path] = (), *, cache_bytes: float = 2e9, share_store: ShareStore | None = None
    ) -> None:
        self.share_store = share_store
        self._shared_sources: WeakValueDictionary[str, DataSource] = WeakValueDictionary()
        """The shares that a session or the cache still references, by key."""
        built_in_sources = _create_built_in_sources()
        hosted_sources = _create_hosted_sources(paths, [source.key for source in built_in_sources])
        self.sources = {source.key: source for source in hosted_sources + built_in_sources}
        self.default_source = hosted_sources[0] if hosted_sources else self.sources[_DEFAULT_SOURCE_KEY]
        self._table_cache: LRUCache[Table] = LRUCache(cache_bytes / 4, _estimate_table_bytes)
        self._dataset_cache: LRUCache[ProjectedDataset] = LRUCache(
            cache_bytes * 3 / 4, _estimate_dataset_bytes
        )

    def warm_cache(self) -> Iterator[None]:
        """Return a job that bootstraps the default source. It yields nothing, so it needs no session."""
        source = self.default_source
        analysis = self.load_dataset(source.initial_spec).dataset.analysis
        analysis.result(source.settings or Settings()).run_bootstrap()
        yield from ()

    def load_source(self, key: str) -> DataSource:
        """Return the entry of `sources` or the shared analysis with `key`, or raise `ValueError`."""
        if key in self.sources:
            return self.sources[key]
        require(key.startswith(SHARE_KEY_PREFIX), "the value", "be in the menu of data sets", key, repr(key))
        if self.share_store is None:
            raise ValueError(MISSING_SHARE_MESSAGE)
        share = self.share_store.get_share(key.removeprefix(SHARE_KEY_PREFIX))
        if source := self._shared_sources.get(key):
            return source
        saved = read_saved_analysis(self.share_store.get_path(share), share.title)
        author_text = f" by {share.author}" if share.author else ""
        source = replace(
            DataSource.from_saved(key, share.title, saved),
            description=f"Shared{author_text} on {share.date_text}.\nYour changes are your own.",
            is_shared=True,
        )
        return self._shared_sources.setdefault(key, source)

    def load_table(self, spec: DataSpec) -> Table:
        """Return all rows and columns of the table of `spec`, ignoring its selection and window.

        Raises
        ------
        PromptRequiredError
            If the user must select one of the file's tables.
        """
        content = spec.source.content
        if isinstance(content, Dataset):
            return content.table
        if isinstance(content, Example):
            return self.load_dataset(replace(spec, selection=None, window=None)).dataset.table
        if isinstance(content, Table):
            return content
        try:
            if isinstance(content, MultiTableUpload):
                return content.table_cache.get_or_compute(
                    spec.table, lambda: read_table(content.contents, spec.source.title, spec.table)
                )
            return self._table_cache.get_or_compute(
                (content, spec.table), lambda: read_table(content, table=spec.table)
            )
        except Question as question:
            raise build_table_prompt(question, spec) from None

    def load_dataset(
        self, spec: DataSpec, private_cache: LRUCache[ProjectedDataset] | None = None
    ) -> ProjectedDataset:
        """Load and project the points of `spec`, or return them from a cache.

        Parameters
        ----------
        spec : DataSpec
        private_cache : LRUCache, optional
            The session's cache, which replaces the shared one if `spec.is_private`.

        Returns
        -------
        ProjectedDataset

        Raises
        ------
        PromptRequiredError
            If the user must select a table, columns or a unit.
        """
        cache = (private_cache or LRUCache(1)) if spec.is_private else self._dataset_cache
        return cache.get_or_compute(spec, lambda: _project_dataset(spec, self._build_dataset(spec)))

    def _build_dataset(self, spec: DataSpec) -> Dataset:
        window = spec.window.shape if isinstance(spec.window, UploadedWindow) else spec.window
        if example := spec.source.example:
            dataset = Dataset.of_example(example, spec.n, spec.seed)
            if spec.added_points:
                dataset = _add_clusters(dataset, spec.added_points)
        elif isinstance(spec.source.content, Dataset):
            dataset = spec.source.content
        else:
            table = self.load_table(spec)
            dataset = Dataset(table, spec.selection or _infer_selection(spec, table))
        dataset = replace(dataset, selection=spec.selection or dataset.selection, window=window)
        try:
            _check_dimension(dataset.selection)
            dataset.select_rows()
        except Question as question:
            resolved_spec = replace(spec, selection=dataset.selection)
            raise build_columns_prompt(question, resolved_spec, dataset.table) from None
        except ValueError as error:
            if spec.selection is not None:
                raise
            raise build_columns_prompt(error, spec, dataset.table) from None
        return dataset


def _create_built_in_sources() -> list[DataSource]:
    sources = [
        DataSource(
            example.name, example.title, example, example.description, Settings(ridge_dim=example.ridge_dim)
        )
        for example in EXAMPLES.values()
        if example.skeleton()[0].shape[1] <= 3
    ]
    description = "Aftershocks in California, July 2019, from the USGS catalogue."
    return [*sources, DataSource("ridgecrest", "Ridgecrest earthquakes", RIDGECREST_PATH, description)]


def _create_hosted_sources(paths: Iterable[Path], reserved_keys: Iterable[str]) -> list[DataSource]:
    """Return a source for each path. Its key is the file name, numbered if that is already in use."""
    used_keys = {UPLOAD_KEY, *reserved_keys}
    sources = []
    for path in paths:
        if not path.exists():
            raise ValueError(f"Cannot read {path}: there is no such file")
        key = path.name
        suffix = 1
        while key in used_keys:
            suffix += 1
            key = f"{path.name} ({suffix})"
        used_keys.add(key)
        sources.append(DataSource.from_file(key, key, path))
    return sources


def _project_dataset(spec: DataSpec, dataset: Dataset) -> ProjectedDataset:
    sample = dataset.analysis.sample
    projection = fit_projection(sample, dataset.crs) if sample.geometry.dim == 2 else fit_box(sample)
    xy = projection.project_points(sample.coordinates)
    default_extent = projection.get_default_extent(xy[:, :2])
    is_inside = (projection if isinstance(projection, BoxProjection) else default_extent).contains_points(xy)
    outlier_count = len(xy) - int(is_inside.sum())
    return ProjectedDataset(spec, dataset, projection, xy, default_extent, outlier_count)


def _add_clusters(dataset: Dataset, centers: tuple[tuple[float, float], ...]) -> Dataset:
    """Return `dataset` with a small cluster at each of `centers`. The copy has no true ridge."""
    frame = dataset.table.frame
    require(list(frame) == ["x", "y"], "added points", "belong to an example in the plane", ", ".join(frame))
    offsets = np.random.default_rng(0).normal(0, _ADDED_CLUSTER_STD, (len(centers), ADDED_CLUSTER_SIZE, 2))
    new_rows = pd.DataFrame((np.array(centers)[:, None] + offsets).reshape(-1, 2), columns=frame.columns)
    table = Table(pd.concat([frame, new_rows], ignore_index=True), f"{dataset.table.name} with added points")
    return Dataset(table, dataset.selection)


def _infer_selection(spec: DataSpec, table: Table) -> Selection:
    try:
        return guess_selection(table)
    except Question as question:
        raise build_columns_prompt(question, spec, table) from None


def _check_dimension(selection: Selection) -> None:
    if len(selection.columns) > 3:
        raise ValueError(
            f"These points have {len(selection.columns)} coordinates ({', '.join(selection.columns)}), and "
            "the page draws two or three. Choose those here, or analyse them all with “ridgeci fit”."
        )


def _estimate_table_bytes(table: Table) -> float:
    return float(table.frame.memory_usage().sum())


def _estimate_dataset_bytes(projected_data: ProjectedDataset) -> float:
    return _ANALYSIS_CACHE_BYTES + _BYTES_PER_POINT * len(projected_data.dataset.table.frame)
