"""Normalize unit names, and compute conversion factors with astropy."""

import math
import re
import unicodedata
import warnings
from functools import lru_cache

_METER = r"met(?:er|re|ro|ri)s?"
_MPC_PER_H = r"mpc ?[/_] ?h|mpch|h\^?-1 ?mpc|mpc ?h\^?-1"
# Case-insensitive patterns, by astropy's name for the unit.
_UNIT_PATTERNS = {
    "km/s": r"km ?/ ?s(?:ec)?|km[. ]?s\^?-1|kms|km_s",
    "m/s": r"m ?/ ?s|m[. ]s\^?-1",
    "Mpc/h": _MPC_PER_H,
    "kpc/h": _MPC_PER_H.replace("mpc", "kpc"),
    "km": rf"km|kilo{_METER}|kmbsl",
    "m": rf"m|{_METER}|m[ab]sl|mbsf",
    "cm": rf"cm|centi{_METER}",
    "mm": rf"mm|milli{_METER}",
    "um": rf"[uμ]m|microns?|micro{_METER}",
    "nm": rf"nm|nano{_METER}",
    "ft": r"ft|feet|foot",
    "mi": r"mi|miles?",
    "pc": r"pc|parsecs?",
    "kpc": r"kpc|kiloparsecs?",
    "Mpc": r"mpc|megaparsecs?",
    "Gpc": r"gpc",
    "lyr": r"ly|lyr|light[ -]?years?",
    "deg": r"°|degs?|degrees?",
    "rad": r"rad|radians?",
    "arcmin": r"arc ?min(?:ute)?s?",
    "arcsec": r"arc ?sec(?:ond)?s?",
    "mas": r"mas|milliarcsec(?:ond)?s?",
    "hourangle": r"h|hrs?|hours?|hourangle",
}
KNOWN_UNITS = frozenset(_UNIT_PATTERNS)
UNIT_PATTERN = "|".join(_UNIT_PATTERNS.values())
"""A regular expression that matches any known unit."""
_UNIT_REGEXES = {
    name: re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_]|[/^*])", re.I)
    for name, pattern in _UNIT_PATTERNS.items()
}
SEMICIRCLE_UNIT = "semicircles"  # 2**31 of them are 180 degrees, as in Garmin's FIT files
SCALED_DEGREE_PATTERN = (
    r"(?i:(?:deg(?:rees?)?)?[ _*x×]*"
    r"(?:(?:1?(?<!itud)e|10\^)[+-]?(?P<exponent>[1-9])|(?<=[*x×])1(?P<zeros>0{2,9}))(?!\d)"
    r"(?:[ _]?(?:deg(?:rees?)?|°))?|(?P<prefix>micro|[uμ]|nano|milli)deg(?:rees?)?)"
)
"""A regular expression for degrees times a power of ten, such as "E7", "deg*1e6" or "microdegrees"."""
_PREFIX_EXPONENTS = {"milli": 3, "nano": 9}
_REDUCED_HUBBLE_CONSTANT = 0.6766  # Planck 2018, the cosmology that converts redshifts to distances


@lru_cache(maxsize=1024)
def normalize_unit(text: str) -> str:
    """Return astropy's name for the unit in `text`.

    Parameters
    ----------
    text : str
        A unit, or a phrase such as "Metres below sea level" or "°W".

    Returns
    -------
    str
        The unit name, or the stripped phrase if it contains no known unit.
    """
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip("\"'[]() ")
    if scale := re.fullmatch(SCALED_DEGREE_PATTERN, text):
        prefix_exponent = _PREFIX_EXPONENTS.get(str(scale["prefix"]).lower(), 6)
        return f"1e-{scale['exponent'] or len(scale['zeros'] or '') or prefix_exponent} deg"
    if packed := re.fullmatch(r"(?i)d{2,3}mm(ss)?([.,]?[ms]+)?", text):
        return "ddmmss" if packed[1] else "ddmm"
    if "°" in text:
        return "deg"
    if re.search(r"\d.*[a-z]{1,2}$|:|(?i:nautical)", text) and not re.fullmatch(UNIT_PATTERN, text, re.I):
        return text  # a multiple such as '0.1 km', which astropy parses, or a format such as 'h:m:s'
    return next((name for name, regex in _UNIT_REGEXES.items() if regex.search(text)), text)


@lru_cache(maxsize=1024)
def get_conversion_factor(unit: str, target: str) -> float | None:
    """Return the factor that converts values from `unit` to `target`.

    Parameters
    ----------
    unit : str
        The normalized source unit.
    target : str
        The normalized target unit.

    Returns
    -------
    float or None
        None if either unit is unknown or their dimensions differ.
    """
    if unit == target:
        return 1.0
    from astropy import units

    unit = f"{180 / 2**31} deg" if unit == SEMICIRCLE_UNIT else unit
    with warnings.catch_warnings(action="ignore"), units.imperial.enable():
        try:
            source_unit, target_unit = (
                units.Unit(re.sub(r"^(.pc)/h$", rf"{1 / _REDUCED_HUBBLE_CONSTANT} \1", name))
                for name in (unit, target)
            )
            scale = float(source_unit.to(target_unit))
        except ValueError, TypeError:
            return None
    rounded = float(f"{scale:.10g}")  # astropy has 14.999999999999998 degrees in an hour
    return rounded if math.isclose(rounded, scale, rel_tol=1e-14) else scale


def is_length_unit(unit: str) -> bool:
    """Return whether the normalized `unit` is convertible to kilometers."""
    return bool(unit) and get_conversion_factor(unit, "km") is not None
