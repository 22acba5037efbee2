"""Read FITS tables and FITS count images with astropy."""

import io
import math
import re
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ridgeci_core.reading import limits
from ridgeci_core.reading.formats.astronomy import from_astropy_table
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.table import Table, TableLoaders, build_table, build_table_loaders

_COUNT_UNIT_PATTERN = re.compile(
    r"(?i)|(counts?|cts?|photons?|ph|events?|number|galaxies|stars|objects)( ?/ ?(pix(el)?|bin))?"
)
_ASTROPY_FRAMES = {"FK4": "fk4", "FK4-NO-E": "fk4noeterms", "FK5": "fk5"}  # by RADESYS
_ROLES_BY_LONGITUDE_TYPE = {
    "RA": ("ra", "dec"),
    "GLON": ("glon", "glat"),
    "ELON": ("elon", "elat"),
    "SLON": ("sgl", "sgb"),
}


def open_fits(data: bytes) -> TableLoaders:
    """Open a FITS file.

    Returns
    -------
    TableLoaders
        Loaders for the tables that have rows, followed by those for the images.
    """
    from astropy.io import fits

    with warnings.catch_warnings(action="ignore"):
        hdus = list(fits.open(io.BytesIO(data)))
    images = [hdu for hdu in hdus if hdu.is_image and hdu.header["NAXIS"]]
    table_types = fits.BinTableHDU | fits.TableHDU
    tables = [
        hdu for hdu in hdus if not hdu.is_image and isinstance(hdu, table_types) and hdu.header["NAXIS2"]
    ]
    if not tables + images:
        raise EmptyTableError("empty or truncated FITS file: it has no table rows and no image")
    readers = [(hdu, _read_table) for hdu in tables] + [(hdu, _read_image) for hdu in images]
    return build_table_loaders((hdu.name, partial(read, hdu, len(data))) for hdu, read in readers)


def _check_not_truncated(hdu: Any, file_size: int) -> None:
    limits.check_not_truncated("FITS file", hdu.fileinfo()["datLoc"] + hdu.size, file_size)


def _read_table(hdu: Any, file_size: int) -> Table:
    from astropy.table import MaskedColumn
    from astropy.table import Table as AstropyTable

    header = hdu.header
    limits.check_shape(header["NAXIS2"], header["TFIELDS"])
    _check_not_truncated(hdu, file_size)
    with warnings.catch_warnings(action="ignore"):
        table = AstropyTable.read(hdu, unit_parse_strict="silent")
        for column in hdu.columns:  # TNULL is a raw value, but astropy compares it with scaled ones
            if (
                isinstance(column.null, int)
                and (column.bscale or column.bzero)
                and column.name in table.colnames
            ):
                raw_values = np.ndarray.view(hdu.data, np.ndarray)[column.name]
                scaled_column = table[column.name]
                table[column.name] = MaskedColumn(
                    np.asarray(scaled_column), mask=raw_values == column.null, unit=scaled_column.unit
                )
        names = enumerate(hdu.columns.names, 1)
        return from_astropy_table(
            table, {name: header.get(f"TUCD{i}") or header.get(f"UCD__{i}") for i, name in names}
        )


def _read_image(hdu: Any, file_size: int) -> Table:
    """Read a count image as one row for each nonzero pixel, located at the pixel center."""
    from astropy.io import fits

    limits.check_limit(math.prod(hdu.shape), limits.MAX_CELLS, "pixels")
    if not isinstance(hdu, fits.CompImageHDU):
        _check_not_truncated(hdu, file_size)
    message_prefix = "a FITS image must contain point counts per pixel, but"
    if len(hdu.shape) < 2 or math.prod(hdu.shape[:-2]) > 1:
        raise ReadError(f"{message_prefix} it is not two-dimensional: its shape is {hdu.shape}")
    if not _COUNT_UNIT_PATTERN.fullmatch(unit := str(hdu.header.get("BUNIT", "")).strip()):
        raise ReadError(f"{message_prefix} its unit is {unit!r}")
    pixels = hdu.data.reshape(hdu.shape[-2:])
    if "BLANK" in hdu.header and pixels.dtype.kind in "iu":
        pixels = np.where(pixels == hdu.header["BLANK"] + hdu.header.get("BZERO", 0), 0, pixels)
    is_nonzero = np.isfinite(pixels) & (pixels != 0)
    limits.check_shape(int(is_nonzero.sum()), 3)
    counts = pixels[is_nonzero]
    if len(invalid_counts := counts[(counts < 0) | (counts != np.round(counts))]):
        raise ReadError(f"{message_prefix} it has values such as {invalid_counts[0]:g}")
    if not len(counts):
        raise EmptyTableError(f"{message_prefix} all its pixels are empty")
    rows, columns = np.nonzero(is_nonzero)
    names, positions, units, frame_note = _pixels_to_world(hdu.header, columns, rows)
    table = build_table([*names, "counts"], map(pd.Series, [*positions, counts.astype(np.int64)]), units)
    total_count = table.frame["counts"].sum()
    note = f"The image is read as {total_count:,} points, counted in {len(counts):,} pixels.{frame_note}"
    return replace(table, coordinates=tuple(names), counts="counts", notes=(note,))


def _pixels_to_world(
    header: Any, x: np.ndarray, y: np.ndarray
) -> tuple[tuple[str, ...], Any, list[str], str]:
    """Return the names, values and units of the pixel coordinates, and a note if their frame is converted.

    Without a WCS, the coordinates are 1-based pixel indices.
    """
    from astropy import coordinates
    from astropy.wcs import WCS

    if equinox := re.fullmatch(r"[BJ]?(\d{4}\.?\d*)", str(header.get("EQUINOX")).strip()):
        header["EQUINOX"] = float(equinox[1])  # wcslib ignores text such as 'B1950'
    with warnings.catch_warnings(action="ignore"):
        wcs = WCS(header, naxis=2)
        world = list(wcs.all_pix2world(x, y, 0))
    if not wcs.has_celestial:
        return ("x", "y"), world, [str(unit) for unit in wcs.wcs.cunit], ""
    if wcs.wcs.lngtyp not in _ROLES_BY_LONGITUDE_TYPE:
        raise ReadError(f"unsupported coordinate type in the FITS image: {wcs.wcs.lngtyp}")
    names = _ROLES_BY_LONGITUDE_TYPE[wcs.wcs.lngtyp]
    angles = world[wcs.wcs.lng], world[wcs.wcs.lat]
    system, year = wcs.wcs.radesys, wcs.wcs.equinox
    if wcs.wcs.lngtyp not in ("RA", "ELON") or system == "ICRS" or (system, year) == ("FK5", 2000):
        return names, angles, ["deg", "deg"], ""
    if system not in _ASTROPY_FRAMES:
        return names, angles, ["deg", "deg"], f" Its positions remain in its own frame, {system}, not ICRS."
    source, target = _ASTROPY_FRAMES[system], coordinates.ICRS()
    if wcs.wcs.lngtyp == "ELON":
        source, target = "barycentricmeanecliptic", coordinates.BarycentricMeanEcliptic()
    equinox_name = f"{'J' if system == 'FK5' else 'B'}{year:g}"
    positions = coordinates.SkyCoord(*angles, unit="deg", frame=source, equinox=equinox_name)
    converted = positions.transform_to(target, merge_attributes=False).spherical
    note = f" Its positions are converted from {system} at equinox {equinox_name} to J2000."
    return names, (converted.lon.deg, converted.lat.deg), ["deg", "deg"], note
