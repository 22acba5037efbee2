"""Scoped configuration of GDAL, the library behind pyogrio."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CONFIGURATION_LOCK = threading.Lock()


@contextmanager
def open_gdal_workspace(**options: str) -> Iterator[Path]:
    """Yield a private temporary directory for GDAL's files, with the configuration `options` set.

    GDAL's configuration is global to the process, so workspaces are used one at a time, and the previous
    values are restored on exit.
    """
    import pyogrio

    with _CONFIGURATION_LOCK, tempfile.TemporaryDirectory(prefix="ridgeci-") as directory:
        previous_options = {name: pyogrio.get_gdal_config_option(name) for name in options}
        pyogrio.set_gdal_config_options(options)
        try:
            yield Path(directory)
        finally:
            pyogrio.set_gdal_config_options(previous_options)
