"""Sample data and file builders for the reader tests."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd

from ridgeci_core.reading import guess_selection, read_table, select

_rng = np.random.default_rng(0)
LON = np.round(np.linspace(-117.8, -117.4, 40) + _rng.normal(0, 0.01, 40), 4)
LAT = np.round(np.linspace(35.9, 35.5, 40) + _rng.normal(0, 0.01, 40), 4)
DEPTH = np.round(_rng.uniform(2, 6, 40), 2)
LON_LAT = np.c_[LON, LAT]


def make_csv(columns, **options):
    return pd.DataFrame(columns).to_csv(index=False, **options).encode()


def read_catalogue(data, columns=None, geometry=None, table=None, **overrides):
    """Read `data`, infer its selection, apply `overrides` to it and return the selected rows."""
    source_table = read_table(data.encode() if isinstance(data, str) else data, table=table)
    return select(source_table, replace(guess_selection(source_table, columns, geometry), **overrides))


def write_to_bytes(write):
    """Return the bytes that `write` writes to a binary stream."""
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
