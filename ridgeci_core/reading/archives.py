"""Load the files of an archive, a directory or a list into memory, without extracting to disk."""

import io
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ridgeci_core.reading import limits
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.source import (
    Source,
    decode_file_name,
    get_source_name,
    load_bytes,
    read_zip_member,
    wrap_read_errors,
)
from ridgeci_core.reading.table import deduplicate_names

_GIS_AUXILIARY_PATTERN = re.compile(r"(?i)\.(shp\.xml|sbn|sbx|qix|qmd|qml)$")
_NON_DATA_PATTERN = re.compile(
    r"(?i)(^|/)(__MACOSX/|\.[^/.]|~\$|(readme|licen[cs]e|copying|notice|citation|changelog)[^/]*$|thumbs\.db$)"
    r"|\.(md|pdf|png|jpe?g|gif|html?|docx?|py|ipynb|ini)$"
)
_MAX_TAR_DEPTH = 2
_SIDECAR_SUFFIXES = (".dbf", ".shx", ".prj", ".cpg")
_SPREADSHEET_MEMBERS = ("xl/workbook.xml", "xl/workbook.bin", "content.xml")  # spreadsheets are zip files
_SYMLINK_FILE_TYPE = 0xA  # in the top four bits of a zip entry's external attributes


def is_archive(data: bytes) -> bool:
    """Return whether `data` is a tar archive, or a zip archive other than a spreadsheet."""
    if not data.startswith(b"PK\x03\x04"):
        return _is_tar(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return set(_SPREADSHEET_MEMBERS).isdisjoint(archive.namelist())


def read_archive_files(data: bytes) -> dict[str, bytes]:
    """Read the regular files of a zip or tar archive, except licenses, images and system files.

    Parameters
    ----------
    data : bytes
        The archive, without outer compression.

    Returns
    -------
    dict[str, bytes]
        Decompressed contents by member name, in natural sort order.
    """
    return load_files(_iterate_members(data))


def _is_tar(data: bytes) -> bool:
    return data.startswith(b"ustar", 257)


def _iterate_members(data: bytes, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """Yield the name, after `prefix`, and the contents of each data file in a zip or tar archive."""
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [
                entry
                for entry in archive.infolist()
                if not (entry.is_dir() or _NON_DATA_PATTERN.search(entry.filename))
                and entry.external_attr >> 28 != _SYMLINK_FILE_TYPE
            ]
            _check_file_sizes(entry.file_size for entry in entries)
            if any(entry.flag_bits & 1 for entry in entries):
                raise ReadError("the archive is password-protected; extract it first")
            yield from ((prefix + entry.filename, read_zip_member(archive, entry)) for entry in entries)
        return
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
        files = [entry for entry in tar if entry.isreg() and not _NON_DATA_PATTERN.search(entry.name)]
        _check_file_sizes(entry.size for entry in files)
        for entry in files:
            yield prefix + entry.name.removeprefix("./"), (tar.extractfile(entry) or io.BytesIO()).read()


def read_directory_files(directory: Path) -> dict[str, bytes]:
    """Read the data files under `directory`.

    Parameters
    ----------
    directory : Path
        The root, which is searched recursively.

    Returns
    -------
    dict[str, bytes]
        Decompressed contents by relative path, in natural sort order.
    """
    paths = {path.relative_to(directory).as_posix(): path for path in directory.rglob("*") if path.is_file()}
    paths = {name: path for name, path in paths.items() if not _NON_DATA_PATTERN.search(name)}
    _check_file_sizes(path.stat().st_size for path in paths.values())
    return load_files((name, path.read_bytes()) for name, path in paths.items())


def read_listed_files(sources: Sequence[Source]) -> dict[str, bytes]:
    """Read `sources`, and the sidecar files of any shapefile among them.

    Parameters
    ----------
    sources : Sequence[Source]
        Paths or file contents.

    Returns
    -------
    dict[str, bytes]
        Decompressed contents by unique name, in the order of `sources`.
    """
    paths = [Path(source) for source in sources if not isinstance(source, bytes)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ReadError("duplicate input: the same file is listed more than once")
    sidecar_paths = [
        path.with_suffix(suffix.upper() if path.suffix == ".SHP" else suffix)
        for path in paths
        if path.suffix.lower() == ".shp"
        for suffix in _SIDECAR_SUFFIXES
    ]
    all_sources = [*sources, *(path for path in sidecar_paths if path.is_file() and path not in paths)]
    _check_file_sizes(
        len(item) if isinstance(item, bytes) else Path(item).stat().st_size
        for item in all_sources
        if isinstance(item, bytes) or Path(item).exists()
    )
    names = [get_source_name(source) for source in all_sources]
    if len(set(names)) < len(names):
        names = deduplicate_names(
            "data" if isinstance(item, bytes) else Path(item).as_posix() for item in all_sources
        )
    return load_files(zip(names, all_sources, strict=True), keep_order=True)


def pop_sidecar_files(files: dict[str, bytes], name: str) -> dict[str, bytes]:
    """Remove the sidecar files of a shapefile from `files` and return them.

    Parameters
    ----------
    files : dict[str, bytes]
        File contents by name. Modified in place.
    name : str
        The name of the .shp file.

    Returns
    -------
    dict[str, bytes]
        File contents by lowercase suffix, such as ".dbf".
    """
    stem = PurePosixPath(name.lower()).with_suffix("")
    suffixes_by_name = {f"{stem}{suffix}": suffix for suffix in _SIDECAR_SUFFIXES}
    return {suffix: files.pop(key) for key in list(files) if (suffix := suffixes_by_name.get(key.lower()))}


def _check_file_sizes(sizes: Iterable[int]) -> None:
    size_list = list(sizes)
    limits.check_limit(len(size_list), limits.MAX_FILES, "files")
    limits.check_byte_count(sum(size_list))


def _decompress_files(
    entries: Iterable[tuple[str, Source]], tar_depth: int | None
) -> Iterator[tuple[str, bytes]]:
    """Decompress `entries`. Unless `tar_depth` is None, replace each tar archive with its members."""
    for name, source in entries:
        name = decode_file_name(name).removeprefix("./")
        if _GIS_AUXILIARY_PATTERN.search(name):  # a glob such as roads.* includes these
            continue
        data = b""
        with suppress(EmptyTableError), wrap_read_errors(name):
            data = load_bytes(source)
        yield name, data
        if tar_depth is not None and _is_tar(data):
            limits.check_limit(tar_depth + 1, _MAX_TAR_DEPTH, "levels of nested archives")
            yield from _decompress_files(_iterate_members(data, f"{name}/"), tar_depth + 1)


def load_files(entries: Iterable[tuple[str, Source]], keep_order: bool = False) -> dict[str, bytes]:
    """Decompress `entries` under shared limits. By default, expand tars and sort trip_2 before trip_10."""
    names: list[str] = []
    contents = []
    total_bytes = 0
    for name, data in _decompress_files(entries, None if keep_order else 0):
        total_bytes += len(data)
        limits.check_byte_count(total_bytes)
        limits.check_limit(len(names) + 1, limits.MAX_FILES, "files")
        if keep_order or not _is_tar(data):
            names.append(name)
            contents.append(data)
    if not names:
        raise EmptyTableError("no data files found")
    files = dict(zip(deduplicate_names(names), contents, strict=True))
    if keep_order:
        return files
    return dict(
        sorted(files.items(), key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file[0]))
    )
