"""Write a set of files so that a failure or an interrupt leaves no partial output."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_files_atomically(output_directory: Path, files: Iterable[tuple[str, bytes]]) -> list[Path]:
    """Write `files` under temporary names, and rename them only after all are complete.

    Parameters
    ----------
    output_directory : Path
        It is created if it does not exist.
    files : iterable of (str, bytes)
        Each file's name and contents. If iteration raises, no file is created or changed.

    Returns
    -------
    list of Path
        The files that were written.

    Raises
    ------
    OSError
        If a file cannot be written. Its `filename` is the destination path, not the temporary one.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    temporary_paths: dict[Path, Path] = {}
    try:
        for name, contents in files:
            path = output_directory / name
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
            temporary_paths[path] = output_directory / f".{name}.{secrets.token_hex(4)}.part"
            with _override_error_filename(path):
                temporary_paths[path].write_bytes(contents)
        for path, temporary_path in temporary_paths.items():
            with _override_error_filename(path):
                temporary_path.replace(path)
    finally:
        for temporary_path in temporary_paths.values():
            with suppress(OSError):
                temporary_path.unlink()
    return list(temporary_paths)


@contextmanager
def _override_error_filename(path: Path) -> Iterator[None]:
    """Re-raise any `OSError` with `path` as its filename."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
