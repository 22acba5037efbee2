"""Detect the format of a file from its contents, and dispatch to its reader.

Every reader takes the decompressed contents of one file: `data` as stored, or `text` converted to UTF-8.
A `read_` function returns a `Table`, and an `open_` function a loader for each table of the file.
"""

import re
from collections.abc import Callable
from functools import partial

from ridgeci_core.reading.formats import (
    arrays,
    astronomy,
    delimited,
    fits,
    geoparquet,
    gis,
    hdf5,
    json_tables,
    markup,
    seismic,
    workbook,
)
from ridgeci_core.reading.limits import ReadError
from ridgeci_core.reading.source import to_utf8
from ridgeci_core.reading.table import Table, TableLoaders

_HEAD_BYTES = 100_000


def _make_single_table_opener(reader: Callable[[bytes], Table]) -> Callable[[bytes], TableLoaders]:
    return lambda data: {"": partial(reader, data)}


_BINARY_OPENERS = {
    b"PAR1": _make_single_table_opener(geoparquet.read_geoparquet),
    b"\x93NUMPY": _make_single_table_opener(arrays.read_npy),
    b"SIMPLE  =": fits.open_fits,
    b"PK\x03\x04": workbook.open_xlsx,
    b"\x89HDF": hdf5.open_hdf5,
    b"SQLite format 3": gis.open_geopackage,
    gis.SHAPEFILE_MAGIC: _make_single_table_opener(gis.read_shapefile),
}
_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "a legacy or password-protected Excel file",
    b"%PDF": "a PDF",
    **dict.fromkeys(
        (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8"), "a raster image other than FITS"
    ),
    **{bytes([0x80, protocol]): "a pickle, which is never opened" for protocol in range(2, 6)},
}


def open_file_tables(data: bytes) -> TableLoaders:
    """Detect the format of one file and return its table loaders.

    Parameters
    ----------
    data : bytes
        The decompressed contents of the file.

    Returns
    -------
    TableLoaders
        For a format with a single table, one loader under the key "".

    Raises
    ------
    ReadError
        If the format is unsupported.
    """
    for magic, opener in _BINARY_OPENERS.items():
        if data.startswith(magic):
            return opener(data)
    if data.startswith(b"\x89HDF", 512):  # MATLAB writes a 512-byte user block first
        return hdf5.open_hdf5(data)
    for magic, description in _UNSUPPORTED_FORMATS.items():
        if data.startswith(magic):
            raise ReadError(
                f"unsupported format: the file is {description}; save the table as CSV, xlsx, Parquet or FITS"
            )
    text = to_utf8(data)
    if re.search(rb"\r[^\n]", text[:_HEAD_BYTES]):
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    opener = _select_text_opener(text)
    return opener(data if opener is markup.open_xml else text)  # XML declares its encoding


def is_delimited(text: bytes) -> bool:
    """Return whether `text` would be read as delimited text."""
    return (
        not text.startswith((*_BINARY_OPENERS, *_UNSUPPORTED_FORMATS))
        and _select_text_opener(text) is delimited.open_delimited
    )


def _select_text_opener(text: bytes) -> Callable[[bytes], TableLoaders]:
    head = text[:_HEAD_BYTES].lstrip()
    if json_tables.is_json(text):
        return json_tables.open_json
    if markup.is_markup(head):
        return markup.open_xml
    if seismic.is_ndk(head):
        return _make_single_table_opener(seismic.read_ndk)
    if astropy_format := astronomy.detect_astropy_format(head):
        return _make_single_table_opener(partial(astronomy.read_astropy_text, astropy_format=astropy_format))
    return delimited.open_delimited
