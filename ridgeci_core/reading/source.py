"""Load a path or an upload as bytes: size limits, decompression and character decoding."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ridgeci_core.reading import limits
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.questions import Question

Source = str | Path | bytes

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
# Double-byte code pages are excluded: they also match Western files, and then consume the N of 36.5°N.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
_ENCODINGS_WITHOUT_BOM = ["utf_16_le", "utf_16_be"]  # every digit contains a zero byte in these encodings


def get_source_name(source: Source) -> str:
    """Return the name of `source` for messages.

    Parameters
    ----------
    source : Source
        A path, or the contents of a file.

    Returns
    -------
    str
        The last component of the path, or "data" for bytes.
    """
    return "data" if isinstance(source, bytes) else decode_file_name(Path(source).name)


def decode_file_name(name: str) -> str:
    """Return `name` as valid Unicode. Bytes that Python escaped as surrogates are read as Latin-1."""
    return re.sub("[\ud800-\udfff]", lambda match: chr(ord(match[0]) & 0xFF), name)


@contextmanager
def wrap_read_errors(name: str) -> Iterator[None]:
    """Convert exceptions in the block to `ReadError`s that name the file.

    Every exception type is converted, because libraries raise arbitrary types for corrupt files. A `Question`
    propagates unchanged, and subclasses of `ReadError` keep their type.

    Parameters
    ----------
    name : str
        The file name for the message.
    """
    try:
        yield
    except Question:
        raise
    except ReadError as error:
        raise type(error)(f"Cannot read {name}: {error}") from None
    except Exception as error:
        raise ReadError(f"Cannot read {name}: corrupt or truncated file ({str(error)[:200]})") from error


def load_bytes(source: Source) -> bytes:
    """Return the contents of `source`, decompressed if it is gzip, bzip2 or xz.

    Parameters
    ----------
    source : Source
        A path, or the contents of a file.

    Returns
    -------
    bytes

    Raises
    ------
    ReadError
        If the file is inaccessible, empty or larger than `MAX_BYTES`.
    """
    if not isinstance(source, bytes):
        try:
            limits.check_byte_count(Path(source).stat().st_size)
            source = Path(source).read_bytes()
        except OSError as error:
            raise ReadError(str(error.strerror).lower()) from error
    limits.check_byte_count(len(source))
    data = _decompress(source)
    if not data or data.isspace():
        raise EmptyTableError("the file is empty")
    return data


def _decompress(data: bytes) -> bytes:
    for magic, opener in _DECOMPRESSORS.items():
        if data.startswith(magic):
            with opener(io.BytesIO(data)) as stream:
                limits.check_byte_count(
                    stream.seek(limits.MAX_BYTES + 1)
                )  # measures the size without buffering
                stream.seek(0)
                return stream.read()
    return data


def read_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Decompress one member of a zip archive.

    Reading stops at the declared size, so a member that understates its size fails its checksum.

    Parameters
    ----------
    archive : zipfile.ZipFile
        The open archive.
    member : zipfile.ZipInfo
        The entry to read.

    Returns
    -------
    bytes
    """
    limits.check_byte_count(member.file_size)
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def to_utf8(data: bytes) -> bytes:
    """Detect the character encoding of `data` and convert it to UTF-8.

    Parameters
    ----------
    data : bytes
        The decompressed contents of the file.

    Returns
    -------
    bytes
        UTF-8 without a byte order mark.

    Raises
    ------
    ReadError
        If no supported encoding matches.
    """
    from charset_normalizer import from_bytes

    encodings = _ENCODINGS + (_ENCODINGS_WITHOUT_BOM if b"\0" in data[:1000] else [])
    matches = from_bytes(data, cp_isolation=encodings, threshold=1.0, preemptive_behaviour=False)
    # Matches are ranked as prose, which prefers cp1252 for UTF-8 with many minus or degree signs.
    match = min(
        matches, key=lambda candidate: candidate.encoding != "utf_8" or b"\0" in data[:1000], default=None
    )
    if match is None:
        raise ReadError("unrecognized format: the file is neither text nor a supported binary table")
    return data if match.encoding == "utf_8" and not match.bom else str(match).encode()
