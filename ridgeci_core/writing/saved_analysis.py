"""The saved analysis format: a ZIP archive of JSON, Parquet and NumPy files, specified in docs/files.md."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ridgeci_core.dataset import Dataset, ExampleOrigin
from ridgeci_core.errors import require
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.facade import Result
from ridgeci_core.maps import Look, View
from ridgeci_core.reading import ReadError, Selection, SetAside, Table, limits
from ridgeci_core.reading.formats.arrays import read_npy, read_parquet
from ridgeci_core.reading.source import Source, get_source_name, load_bytes, read_zip_member, wrap_read_errors
from ridgeci_core.settings import Settings
from ridgeci_core.writing.arrow import to_arrow
from ridgeci_core.writing.migrations import migrate_manifest

FORMAT_VERSION = 3
FILE_EXTENSION = ".ridgeci"
SAVED_ANALYSIS_FILENAME = f"analysis{FILE_EXTENSION}"
_FORMAT_NAME = "ridgeci"
_MANIFEST_MEMBER = "analysis.json"
_TABLE_MEMBER = "table.parquet"
_WINDOW_MEMBER = "window.npy"
_PIN_PREFIX = "pin/"  # of the members that the pinned band does not have in common with the analysis
_ZIP_SIGNATURE = b"PK\x03\x04"
_FIRST_MEMBER_NAME_OFFSET = 30  # bytes from the start of a ZIP archive


@dataclass(frozen=True, eq=False)
class SavedAnalysis:
    """The contents of a saved analysis: every input of a result and of its figure.

    `Settings`, `Selection` and `Look` are stored field by field. A field that a file lacks takes its default,
    so a new optional field needs neither code here nor a new format version.
    """

    dataset: Dataset
    """The entire table, including filtered rows and unused columns, with its selection, window and lines."""
    settings: Settings
    """`dataset.analysis.result(settings)` recomputes the result."""
    look: Look = field(default_factory=Look)
    """The layers and the view of the figure. `pin` is stored instead of its `pinned`."""
    pin: SavedAnalysis | None = None
    """The `dataset` and `settings` of the pinned band."""
    page_state: str = ""
    """The page's display state, as a URL query string. The core does not interpret it."""

    def compute_look(self) -> Look:
        """Return `look` with the result of `pin` as its `pinned`."""
        pinned_result = self.pin.dataset.analysis.result(self.pin.settings) if self.pin else None
        return replace(self.look, pinned=pinned_result)

    def to_bytes(self) -> bytes:
        """Return the ZIP archive. Its members have no timestamp, so the output is deterministic."""
        dataset = self.dataset
        members: dict[str, bytes] = {}
        manifest = {
            "format": _FORMAT_NAME,
            "version": FORMAT_VERSION,
            **_serialize_band(self, members),
            "lines": [np.asarray(line, float).tolist() for line in dataset.lines],
            "tolerance": dataset.tolerance,
            "figure": _serialize_look(self.look),
            "pin": self.pin and _serialize_band(self.pin, members, dataset),
            "page": self.page_state,
        }
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            manifest_text = json.dumps(manifest, allow_nan=False)
            archive.writestr(zipfile.ZipInfo(_MANIFEST_MEMBER), manifest_text, zipfile.ZIP_DEFLATED)
            for name, contents in members.items():
                archive.writestr(zipfile.ZipInfo(name), contents)
        return stream.getvalue()


def encode_saved_analysis(dataset: Dataset, result: Result, look: Look | None = None) -> bytes:
    """Encode `dataset`, `result.settings` and `look` as a saved analysis.

    Parameters
    ----------
    dataset : Dataset
    result : Result
        Only its settings are saved.
    look : Look, optional
        Its `pinned` is saved if it has the sample of `result`. `SavedAnalysis` can pin any other rows.

    Returns
    -------
    bytes
        A ZIP archive that `read_saved_analysis` and `open_analysis` read.
    """
    look = look or Look()
    pin = None
    if look.pinned and look.pinned.sample is result.sample:
        pin = SavedAnalysis(dataset, look.pinned.settings)
    return SavedAnalysis(dataset, result.settings, look, pin).to_bytes()


def is_saved(source: Source, name: str | None = None) -> bool:
    """Return whether `source` has the file extension or the leading bytes of a saved analysis.

    Parameters
    ----------
    source : str, Path or bytes
        A path, or a file's contents.
    name : str, optional
        The filename whose extension is checked. The default is that of `source`.

    Returns
    -------
    bool
        The contents are not validated, so `open_analysis` may still raise.
    """
    if (name or get_source_name(source)).lower().endswith(FILE_EXTENSION):
        return True
    if isinstance(source, bytes):
        header = source
    elif Path(source).is_file():
        with Path(source).open("rb") as stream:
            header = stream.read(100)
    else:
        return False
    starts_with_manifest = header.startswith(_MANIFEST_MEMBER.encode(), _FIRST_MEMBER_NAME_OFFSET)
    return header.startswith(_ZIP_SIGNATURE) and starts_with_manifest


def read_saved_analysis(source: Source, name: str | None = None) -> SavedAnalysis:
    """Read a saved analysis of any released format version.

    Parameters
    ----------
    source : str, Path or bytes
        A path, or a file's contents.
    name : str, optional
        The filename in error messages. The default is that of `source`.

    Returns
    -------
    SavedAnalysis

    Raises
    ------
    ReadError
        If `source` is not a saved analysis, is corrupt, or was saved by a newer release.
    TooLarge
        If it exceeds the limits on input files.
    """
    with wrap_read_errors(name or get_source_name(source)):
        contents = load_bytes(source)
        if not contents.startswith(_ZIP_SIGNATURE):
            raise ReadError("not a saved analysis: the file is not a ZIP archive")
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            limits.check_byte_count(sum(member.file_size for member in archive.infolist()))
            manifest = _read_manifest(archive)
            frame = _read_frame(archive, _TABLE_MEMBER)
            manifest = migrate_manifest(manifest, frame)
            table = _restore_table(frame, manifest["table"])
            dataset = Dataset(
                table,
                _restore_fields(Selection, manifest["selection"], Selection.from_dict),
                _restore_window(archive, manifest["window"]),
                tuple(np.array(line, float).reshape(len(line), 2) for line in manifest["lines"]),
                _restore_origin(table, manifest["example"]),
                float(manifest["tolerance"]) if manifest["tolerance"] else None,
            )
            return SavedAnalysis(
                dataset,
                _restore_fields(Settings, manifest["settings"]),
                _restore_fields(Look, manifest["figure"], _build_look),
                _restore_pin(archive, manifest["pin"], dataset) if manifest["pin"] else None,
                str(manifest["page"]),
            )


def open_analysis(source: Source, name: str | None = None) -> tuple[Dataset, Settings]:
    """Read the data set and the settings of a saved analysis.

    Parameters
    ----------
    source, name
        As for `read_saved_analysis`, whose errors this raises.

    Returns
    -------
    dataset : Dataset
    settings : Settings
        `dataset.analysis.result(settings)` recomputes the result.
    """
    saved = read_saved_analysis(source, name)
    return saved.dataset, saved.settings


def serialize_set_aside(entry: SetAside) -> dict[str, Any]:
    """Return the JSON object for `entry`, as it appears in a saved analysis and in the summary.

    Parameters
    ----------
    entry : SetAside
        The rows that were skipped for one reason.

    Returns
    -------
    dict
    """
    return {"reason": entry.reason, "count": entry.count, "first": entry.first}


def _serialize_band(
    saved: SavedAnalysis, members: dict[str, bytes], base: Dataset | None = None
) -> dict[str, Any]:
    """Return the manifest's entries for the inputs of a band, and add its binary files to `members`.

    `base` is given for the pinned band, which omits the table and the window that it shares with `base`.
    """
    from pyarrow import parquet

    dataset = saved.dataset
    prefix = _PIN_PREFIX if base else ""
    entries: dict[str, Any] = {"selection": dataset.selection.to_dict(), "settings": asdict(saved.settings)}
    if base is None or not (dataset.table is base.table or dataset.table.frame.equals(base.table.frame)):
        frame = dataset.table.frame
        stream = io.BytesIO()
        arrow_table = pa.table({name: to_arrow(frame[name]) for name in frame})
        parquet.write_table(arrow_table, stream, compression="zstd")
        members[prefix + _TABLE_MEMBER] = stream.getvalue()
        origin = dataset.origin
        entries["table"] = _serialize_table_metadata(dataset.table)
        entries["example"] = origin and {"name": origin.example.name, "seed": int(origin.seed)}
    if base is None or dataset.window is not base.window:
        entries["window"] = _serialize_window(dataset.window, members, prefix + _WINDOW_MEMBER)
    return entries


def _serialize_window(window: Any, members: dict[str, bytes], member_name: str) -> Any:
    """Return a polygon as GeoJSON. Add random points to `members`, and return `member_name`."""
    if window is None:
        return None
    if isinstance(window, shapely.Geometry):
        return shapely.geometry.mapping(window)
    stream = io.BytesIO()
    np.save(stream, np.asarray(window, float), allow_pickle=False)
    members[member_name] = stream.getvalue()
    return member_name


def _serialize_look(look: Look) -> dict[str, Any]:
    entries = {}
    for name, value in (vars(look) | {"pinned": None}).items():
        if isinstance(value, frozenset):
            entries[name] = sorted(value)
        elif value is not None:
            entries[name] = np.asarray(value).tolist()
    return entries


def _serialize_table_metadata(table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "units": table.units,
        "coordinates": table.coordinates,
        "crs": table.crs,
        "roles": table.roles,
        "groups": table.groups,
        "counts": table.counts,
        "notes": table.notes,
        "part": table.part,
        "parts": table.parts,
        "set_aside": [serialize_set_aside(entry) for entry in table.set_aside],
    }


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if _MANIFEST_MEMBER not in archive.namelist():
        raise ReadError(f"not a saved analysis: the archive has no member {_MANIFEST_MEMBER}")
    member = archive.getinfo(_MANIFEST_MEMBER)
    limits.check_byte_count(member.file_size, markup=True)
    manifest = json.loads(read_zip_member(archive, member))
    if manifest.get("format") != _FORMAT_NAME:
        raise ReadError(f"not a saved analysis: {_MANIFEST_MEMBER} does not declare format {_FORMAT_NAME!r}")
    if manifest["version"] > FORMAT_VERSION:
        raise ReadError(
            f"unsupported format version {manifest['version']}: this release of ridgeci reads versions up to "
            f"{FORMAT_VERSION}. Upgrade ridgeci to open the file."
        )
    return manifest


def _read_frame(archive: zipfile.ZipFile, member_name: str) -> pd.DataFrame:
    return read_parquet(read_zip_member(archive, archive.getinfo(member_name))).frame


def _restore_fields[T](
    data_class: type[T], entries: dict[str, Any], build: Callable[[dict[str, Any]], T] | None = None
) -> T:
    """Return `data_class(**entries)`, or `build(entries)`. An unknown or invalid entry raises `ReadError`."""
    if unknown_names := entries.keys() - {entry.name for entry in fields(data_class)}:  # type: ignore[arg-type]
        raise ReadError(
            f"this release of ridgeci does not support {', '.join(map(repr, sorted(unknown_names)))} in "
            f"{data_class.__name__}. Upgrade ridgeci to open the file."
        )
    try:
        return build(entries) if build else data_class(**entries)
    except ValueError as error:
        raise ReadError(str(error)) from None


def _build_look(entries: dict[str, Any]) -> Look:
    """Build a look from untrusted `entries`, and validate the fields that `Look` does not."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in entries.items()
    }
    for name, lengths in (("view", (4,)), ("probe", (2, 3)), ("camera", (2,)), ("slicing", (2,))):
        if name in values:
            is_valid = len(values[name]) in lengths and np.isfinite(values[name]).all()
            require(is_valid, name, f"be {' or '.join(map(str, lengths))} finite numbers", values[name])
    if "view" in values:
        view = values["view"] = View(*values["view"])
        require(view.width > 0 and view.height > 0, "view", "be left, right, bottom and top", view)
    values.pop("pinned", None)
    look = Look(**values)
    return replace(look, slicing=(int(look.slicing[0]), look.slicing[1])) if look.slicing else look


def _restore_pin(archive: zipfile.ZipFile, entries: dict[str, Any], dataset: Dataset) -> SavedAnalysis:
    """Return the pinned band that `entries` describe. What they omit is that of `dataset`."""
    changes: dict[str, Any] = {
        "selection": _restore_fields(Selection, entries["selection"], Selection.from_dict)
    }
    if changes["selection"].axes != dataset.selection.axes:
        raise ReadError(
            "the pinned band must have the coordinate columns, geometry and units of the analysis"
        )
    if "table" in entries:
        table = _restore_table(_read_frame(archive, _PIN_PREFIX + _TABLE_MEMBER), entries["table"])
        changes |= {"table": table, "origin": _restore_origin(table, entries["example"])}
    if "window" in entries:
        changes["window"] = _restore_window(archive, entries["window"])
    return SavedAnalysis(replace(dataset, **changes), _restore_fields(Settings, entries["settings"]))


def _restore_table(frame: pd.DataFrame, metadata: dict[str, Any]) -> Table:
    """Build a table from the manifest's `metadata`, which is untrusted, so each value's type is coerced."""
    values: dict[str, Any] = {}
    for key, value in metadata.items():
        if key in ("units", "roles"):
            values[key] = {str(column): str(text) for column, text in value.items()}
        elif key in ("coordinates", "notes", "parts"):
            values[key] = tuple(map(str, value))
        elif key in ("name", "crs", "groups", "counts", "part") and value is not None:
            values[key] = str(value)
    set_aside = tuple(
        SetAside(str(entry["reason"]), int(entry["count"]), str(entry["first"]))
        for entry in metadata.get("set_aside", ())
    )
    return Table(frame, set_aside=set_aside, **values)


def _restore_window(archive: zipfile.ZipFile, window_entry: Any) -> Any:
    """Return the (m, d) random points or the polygon that `window_entry` describes, or None."""
    if isinstance(window_entry, str):
        return read_npy(read_zip_member(archive, archive.getinfo(window_entry))).frame.to_numpy(float)
    return shapely.geometry.shape(window_entry) if window_entry else window_entry


def _restore_origin(table: Table, example_entry: dict[str, Any] | None) -> ExampleOrigin | None:
    """Return the origin that `example_entry` describes, if sampling it again reproduces `table`."""
    if not example_entry or example_entry["name"] not in EXAMPLES:
        return None
    regenerated = Dataset.of_example(EXAMPLES[example_entry["name"]], len(table.frame), example_entry["seed"])
    frame = regenerated.table.frame
    is_equal = frame.shape == table.frame.shape and np.allclose(frame, table.frame)
    return regenerated.origin if is_equal else None
