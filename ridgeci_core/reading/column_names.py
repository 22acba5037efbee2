"""Infer the coordinate role and the unit of a column from its name."""

import re
import unicodedata
from functools import lru_cache

from ridgeci_core.reading.units import SCALED_DEGREE_PATTERN, UNIT_PATTERN

_SUFFIX = r"(?:[jb]?(?:2000|1950)|icrs|deg|degrees|rad|hms|dms|dd|wgs84)*"
_LON = "(?:lon|long|longitude)"
_LAT = "(?:lat|latitude)"
_ROLE_PATTERNS = {
    "lon": rf"(?:lon|long|lng|longitud[eo]?|longitudine|evlo|laenge|lange|langengrad|经度|経度){_SUFFIX}",
    "lat": rf"(?:lat|latitud[eo]?|latitudine|evla|breite|breitengrad|纬度|緯度){_SUFFIX}",
    "ra": rf"(?:ra|rightascension|alpha(?=[jb]\d)){_SUFFIX}",
    "dec": rf"(?:dec?|decl|declination|delta(?=[jb]\d)){_SUFFIX}",
    "glon": rf"(?:g(?:al(?:actic)?)?{_LON}|gal(?:actic)?l|lgal|lii){_SUFFIX}",
    "glat": rf"(?:g(?:al(?:actic)?)?{_LAT}|gal(?:actic)?b|bgal|bii){_SUFFIX}",
    "elon": rf"e(?:cl(?:iptic)?)?{_LON}{_SUFFIX}",
    "elat": rf"e(?:cl(?:iptic)?)?{_LAT}{_SUFFIX}",
    "sgl": rf"(?:sgl|(?:sg|supergalactic){_LON}){_SUFFIX}",
    "sgb": rf"(?:sgb|(?:sg|supergalactic){_LAT}){_SUFFIX}",
    "l": "l",
    "b": "b",
    "x": "x|easting|east|utme|utmx|posx|xpos|sgx|xcoord",
    "y": "y|northing|north|utmn|utmy|posy|ypos|sgy|ycoord",
    "z": "z|posz|zpos|sgz|zcoord",
    "depth": "depth|dep|evdp|depthkm|tiefe|profondeur|profundidad|profondita",
    "height": "elevation|elev|ele|altitude|alt|height",
    "redshift": "redshift|cz|zspec|zphot|specz|photoz|zcmb|zhelio",
    "distance": "distance|dist|dcom|comovingdistance",
}
SKY_FRAMES = {
    "equatorial": ("ra", "dec"),
    "galactic": ("glon", "glat"),
    "ecliptic": ("elon", "elat"),
    "supergalactic": ("sgl", "sgb"),
}
"""The longitude and latitude roles of each celestial frame."""
LONGITUDE_ROLES = ("lon", "l", *(pair[0] for pair in SKY_FRAMES.values()))
LATITUDE_ROLES = ("lat", "b", *(pair[1] for pair in SKY_FRAMES.values()))
_FRAME_PATTERNS = {
    "galactic": r"\bgal(actic)?\b",
    "ecliptic": r"\becl(iptic)?\b",
    "supergalactic": r"supergal",
}
_NON_POSITION_PATTERN = re.compile(
    r"e|d|err\w*|\w+error|sig\w*|std\w*|sd|unc\w*|pm|v|vel\w*|offset|flag|corr|mag"
)
_UNIT_SUFFIX_PATTERN = re.compile(
    rf"(.+?)\s*(?:[(\[]([^()\[\]]*)[)\]]"
    rf"|(?:[/_ .,]+(?i:in[_ ])?|(?<=[a-z]{{3}})(?:In)?(?=[A-Z]))((?i:{UNIT_PATTERN})))"
)
_IDENTIFIER_PATTERN = re.compile(
    r"(obj|specobj|event|ev|source|o|f|object|uu)?id|index|idx|row|recno|no|nr|seq|unnamed"
)
_TRACK_PATTERN = re.compile(
    r"(track|trk|trip|traj|trajectory|route|journey|ride|vehicle|flight)(id|no|number|name|fid)?"
)


@lru_cache(maxsize=8192)
def split_unit(name: str) -> tuple[str, str]:
    """Split a column name into its base name and its unit.

    Parameters
    ----------
    name : str
        A name such as "Depth (km)", "Depth/km", "Depth in km" or "latitudeE7".

    Returns
    -------
    base_name : str
        The name without the unit.
    unit : str
        A known unit, any text in trailing brackets, or "".
    """
    name = unicodedata.normalize("NFKC", name)
    if len(name) >= 100:
        return name, ""
    if scale := re.search(SCALED_DEGREE_PATTERN, name):
        base_name = (name[: scale.start()] + name[scale.end() :]).strip(" _.()[]")
        if _match_role(tokenize_name(base_name))[0] in ("lon", "lat", "ra", "dec"):
            return base_name, scale[0].strip(" _")
    match = _UNIT_SUFFIX_PATTERN.fullmatch(name)
    return (match[1], match[2] or match[3] or "") if match else (name, "")


def tokenize_name(name: str) -> list[str]:
    """Split a column name into lowercase tokens, without accents or unit.

    Parameters
    ----------
    name : str
        A name whose tokens are separated by punctuation, spaces or camel case.

    Returns
    -------
    list[str]
    """
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", split_unit(name)[0]))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", unaccented).lower())


@lru_cache(maxsize=4096)
def infer_role(name: str) -> tuple[str, str]:
    """Infer the coordinate that a column name denotes.

    Parameters
    ----------
    name : str
        A name such as "pickup_lon".

    Returns
    -------
    role : str
        A coordinate such as "lon", "ra", "x" or "depth", or "" if none matches.
    qualifier : str
        The remaining tokens, such as "pickup".
    """
    role_name, qualifier = _match_role(tokenize_name(name))
    if role_name in ("lon", "lat"):
        for frame, pattern in _FRAME_PATTERNS.items():
            if re.search(pattern, f"{qualifier} {split_unit(name)[1]}".lower()):
                return SKY_FRAMES[frame][role_name == "lat"], re.sub(pattern, "", qualifier).strip()
    return role_name, qualifier


def _match_role(tokens: list[str]) -> tuple[str, str]:
    """Return the role and the qualifier for the `tokens` of a column name."""
    if tokens[:1] != ["e"]:  # VizieR's e_lon is an uncertainty, not an ecliptic longitude
        for role_name, pattern in _ROLE_PATTERNS.items():
            if re.fullmatch(pattern, "".join(tokens)):
                return role_name, ""
    tokens = re.findall(r"[^\W\d]+|\d+", " ".join(tokens))
    if len(tokens) == 2 and tokens[1] in ("n", "s", "e", "w", "north", "south", "east", "west"):
        role_name = _match_role(tokens[:1])[0]
        if role_name in ("lon", "lat") and (tokens[1][0] in "ns") == (role_name == "lat"):
            return role_name, ""
    if not any(_NON_POSITION_PATTERN.fullmatch(token) for token in tokens):
        for role_name, pattern in _ROLE_PATTERNS.items():
            for i, token in enumerate(tokens):
                if role_name not in ("l", "b") and re.fullmatch(pattern, token):
                    return role_name, " ".join(tokens[:i] + tokens[i + 1 :])
    return "", ""


def is_identifier(name: str) -> bool:
    """Return whether the column name `name` denotes an ID or a row index."""
    return any(_IDENTIFIER_PATTERN.fullmatch(word) for word in tokenize_name(name))


def is_track_name(name: str) -> bool:
    """Return whether the column name `name` denotes the ID of a track or trip."""
    return _TRACK_PATTERN.fullmatch("".join(tokenize_name(name))) is not None


def is_unnamed(name: str) -> bool:
    """Return whether the column name `name` is a generated placeholder, such as "column 1" or "V1"."""
    return re.fullmatch(r"(col|column |V|f)?\d+", name) is not None
