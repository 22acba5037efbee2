"""Reference systems: terrestrial CRSs through pyproj, and celestial frames through astropy."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ridgeci_core.errors import ParameterError, require
from ridgeci_core.reading.column_names import SKY_FRAMES

if TYPE_CHECKING:
    import pyproj

WGS84 = "EPSG:4326"
_ASTROPY_FRAMES = {
    "equatorial": "icrs",
    "galactic": "galactic",
    "ecliptic": "barycentricmeanecliptic",
    "supergalactic": "supergalactic",
}
_FILE_REFERENCE_PATTERN = re.compile(
    r"""(?i)(?:grids|file)\s*=(?!\s*@null)|init\s*=(?!\s*epsg:\d)|PARAMETERFILE|PROJ4_GRIDS"""
)


@lru_cache(maxsize=64)
def parse_crs(text: str) -> pyproj.CRS:
    """Parse the horizontal component of a CRS.

    Parameters
    ----------
    text : str
        An authority code, WKT, PROJJSON or a PROJ string.

    Returns
    -------
    pyproj.CRS

    Raises
    ------
    ParameterError
        If `text` is not a known CRS, or refers to an external file.
    """
    import pyproj

    require(
        not _FILE_REFERENCE_PATTERN.search(text),
        "crs",
        "not refer to an external file, because links are not followed",
        text,
        repr(text[:80]),
    )
    try:
        crs = pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        rule = f"be a known reference system: a code such as EPSG:32616, or one of {', '.join(SKY_FRAMES)}"
        raise ParameterError("crs", rule, text, repr(text[:80])) from None
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    return crs.to_2d()


def normalize_crs(text: str) -> str | None:
    """Return the shortest identifier of a reference system.

    Parameters
    ----------
    text : str
        A key of `SKY_FRAMES` in any letter case, or any input of `parse_crs`.

    Returns
    -------
    str or None
        A key of `SKY_FRAMES`, an authority code or WKT. None if the system is neither terrestrial nor
        celestial.
    """
    if text.lower() in SKY_FRAMES:
        return text.lower()
    if re.fullmatch(r"(?i).*(CRS84|EPSG:[\d.]*:?4326)", text):
        return WGS84
    crs = parse_crs(text)
    on_earth = crs.ellipsoid is not None and abs(crs.ellipsoid.semi_major_metre - 6.375e6) < 2e4
    if not (on_earth and (crs.is_geographic or crs.is_projected)):
        return None
    code = crs.to_authority(min_confidence=70)
    if not code:
        return crs.to_wkt()
    return WGS84 if code == ("OGC", "CRS84") else ":".join(code)


def is_projected(crs: str | None) -> bool:
    """Return whether the normalized reference system `crs` is a map projection."""
    return crs is not None and crs != WGS84 and crs not in SKY_FRAMES and parse_crs(crs).is_projected


def is_greenwich_degrees(crs: str) -> bool:
    """Return whether the geographic system `crs` uses degrees and the Greenwich meridian."""
    if crs == WGS84:
        return True
    meridian = parse_crs(crs).prime_meridian
    return meridian is not None and meridian.longitude == 0 and get_axis_unit(crs) == "deg"


def get_axis_unit(crs: str) -> str:
    """Return the unit of the first axis of `crs`, abbreviated if it is a common one."""
    name = parse_crs(crs).axis_info[0].unit_name
    return {"metre": "m", "kilometre": "km", "degree": "deg"}.get(
        name.lower(), "ft" if "foot" in name.lower() else name
    )


def format_crs_name(crs: str) -> str:
    """Return a display name for `crs`.

    Parameters
    ----------
    crs : str
        A normalized reference system, as `normalize_crs` returns it.

    Returns
    -------
    str
        `crs` itself if it is short, or else the name in its definition.
    """
    return crs if len(crs) < 30 else parse_crs(crs).name


def transform_points(xy: np.ndarray, source: str, target: str) -> np.ndarray:
    """Transform points between two terrestrial systems or two celestial frames.

    Parameters
    ----------
    xy : ndarray
        Shape (n, d) with d >= 2, easting or longitude first. Columns after the second are copied unchanged.
    source : str
        The normalized reference system of `xy`.
    target : str
        The normalized reference system of the result.

    Returns
    -------
    ndarray
        Shape (n, d), with NaN outside the domain of the transformation.
    """
    if source == target:
        return xy
    if (source in SKY_FRAMES) != (target in SKY_FRAMES):
        raise ValueError(
            f"cannot transform coordinates from {format_crs_name(source)} to {format_crs_name(target)}"
        )
    if source in SKY_FRAMES:
        from astropy.coordinates import SkyCoord

        transformed = SkyCoord(xy[:, 0], xy[:, 1], unit="deg", frame=_ASTROPY_FRAMES[source]).transform_to(
            _ASTROPY_FRAMES[target]
        )
        horizontal = transformed.spherical.lon.deg, transformed.spherical.lat.deg
    else:
        horizontal = _get_transformer(source, target).transform(xy[:, 0], xy[:, 1])
    transformed = np.column_stack([*horizontal, xy[:, 2:]])
    return np.where(np.isfinite(transformed), transformed, np.nan)


@lru_cache(maxsize=16)
def _get_transformer(source: str, target: str) -> pyproj.Transformer:
    import pyproj

    return pyproj.Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)
