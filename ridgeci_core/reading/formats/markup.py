"""Read GPX and KML, and dispatch VOTable and QuakeML. Documents that define XML entities are rejected."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import Element

import shapely

from ridgeci_core.reading import limits, reference_systems
from ridgeci_core.reading.formats import astronomy, seismic
from ridgeci_core.reading.formats.features import Json, from_features
from ridgeci_core.reading.limits import EmptyTableError, ReadError
from ridgeci_core.reading.table import Table, TableLoaders, build_table_loaders, deduplicate_names

_XML_START_PATTERN = re.compile(rb"(?i)<(\?xml|!doctype|!--|html|(\w+:)?(votable|gpx|kml|quakeml)\b)")
_Feature = tuple[Json | None, Json]


def is_markup(head: bytes) -> bool:
    """Return whether `head`, the start of a file, is XML or HTML."""
    return _XML_START_PATTERN.match(head) is not None


def open_xml(data: bytes) -> TableLoaders:
    """Open a VOTable, QuakeML, GPX or KML document.

    Parameters
    ----------
    data : bytes
        The contents of the file, in the encoding that it declares.

    Returns
    -------
    TableLoaders
    """
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    limits.check_byte_count(len(data), markup=True)
    data = data.lstrip(b" \t\r\n")
    if re.search(rb"(?i)<(!doctype )?html", data[:300]):
        raise ReadError("unsupported format: the file is an HTML web page")
    try:
        events = iterparse(io.BytesIO(data), events=("start",))
        root = next(events)[1]
        root_tag = root.tag.rpartition("}")[2].lower()
        if root_tag == "votable":
            return astronomy.open_votable(data)
        if root_tag not in ("gpx", "kml", "quakeml"):
            raise ReadError(f"the XML must be VOTable, QuakeML, GPX or KML; got the root {root_tag[:80]!r}")
        for _, element in events:
            element.tag = element.tag.rpartition("}")[2]
    except DefusedXmlException:
        raise ReadError("the file defines XML entities, which are never expanded or followed") from None
    if root_tag == "quakeml":
        return {"": partial(seismic.read_quakeml, root)}
    loaders = _open_gpx(root) if root_tag == "gpx" else _open_kml(root)
    if not loaders:
        raise EmptyTableError(
            f"the {root_tag.upper()} file has no points, lines or polygons; links are not followed"
        )
    return loaders


def _collect_leaf_texts(element: Element) -> Json:
    return {
        leaf.tag: text for leaf in element.iter() if not len(leaf) and (text := (leaf.text or "").strip())
    }


def _open_gpx(root: Element) -> TableLoaders:
    layer_tags = {"tracks": ("trk", "trkpt"), "routes": ("rte", "rtept"), "waypoints": ("", "wpt")}
    return {
        name: partial(_read_gpx_layer, root.findall(parent_tag) if parent_tag else [root], tag)
        for name, (parent_tag, tag) in layer_tags.items()
        if root.find(f".//{tag}") is not None
    }


def _read_gpx_layer(parents: list[Element], tag: str) -> Table:
    """Read the `tag` points as rows, and each segment of a track or route also as a line."""
    features: list[_Feature] = []
    lines = []
    names = deduplicate_names(parent.findtext("name") or f"track {i}" for i, parent in enumerate(parents, 1))
    for name, parent in zip(names, parents, strict=True):
        for segment in parent.findall("trkseg") or [parent]:
            path = []
            for point in segment.findall(tag):
                record = _collect_leaf_texts(point)
                path.append((point.get("lon"), point.get("lat")))
                position = {"type": "Point", "coordinates": (*path[-1], record.pop("ele", None))}
                features.append((position, record if tag == "wpt" else {"track": name} | record))
            path = [vertex for vertex in path if all(vertex)]
            if tag != "wpt" and len(path) > 1:
                lines.append(shapely.LineString([tuple(map(float, filter(None, vertex))) for vertex in path]))
    table = from_features(features, reference_systems.WGS84, as_text=True)
    return replace(table, shapes=tuple(lines), groups=None if tag == "wpt" else "track")


def _open_kml(root: Element) -> TableLoaders:
    """Return one loader for all placemarks. The column `folder` has the KML folder name of each."""
    placemarks = [
        (parent, placemark)
        for parent in (root, *root.iter("Document"), *root.iter("Folder"))
        for placemark in parent.findall("Placemark")
    ]
    return build_table_loaders([("", partial(_read_kml_placemarks, placemarks))] if placemarks else [])


def _read_kml_placemarks(placemarks: list[tuple[Element, Element]]) -> Table:
    features: list[_Feature] = []
    lines = []
    for number, (parent, placemark) in enumerate(placemarks, 1):
        record = {
            "name": placemark.findtext("name"),
            "folder": parent.findtext("name") if parent.tag == "Folder" else None,
            "time": placemark.findtext("TimeStamp/when"),
            **{data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")},
            **{data.get("name", ""): data.text for data in placemark.iter("SimpleData")},
        }
        record = {key: value.strip() for key, value in record.items() if value and value.strip()}
        for track in placemark.iter("Track"):
            timestamps = [when.text for when in track.findall("when")]
            path = [(coord.text or "").split() for coord in track.findall("coord")]
            for i, position in enumerate(path):
                track_fields = {"track": str(number), "time": timestamps[i] if i < len(timestamps) else None}
                features.append(({"type": "Point", "coordinates": position}, record | track_fields))
            path = [position for position in path if position]
            if len(path) > 1:
                lines.append(shapely.LineString([tuple(map(float, position[:2])) for position in path]))
        if placemark.find(".//Track") is None:
            geometries = list(_iterate_kml_geometries(placemark))
            features.append(({"type": "GeometryCollection", "geometries": geometries}, record))
    table = from_features(features, reference_systems.WGS84, as_text=True)
    return replace(table, shapes=(*table.shapes, *lines), groups="track" if lines else None)


def _iterate_kml_geometries(placemark: Element) -> Iterator[Json]:
    def parse_coordinates(element: Element) -> list[list[float]]:
        text = re.sub(r"\s*,\s*", ",", element.findtext("coordinates") or "")
        return [[float(number) for number in position.split(",") if number] for position in text.split()]

    for point in placemark.iter("Point"):
        yield {"type": "MultiPoint", "coordinates": parse_coordinates(point)}
    for line in placemark.iter("LineString"):
        yield {"type": "LineString", "coordinates": parse_coordinates(line)}
    for polygon in placemark.iter("Polygon"):
        rings = polygon.findall("outerBoundaryIs/LinearRing") + polygon.findall("innerBoundaryIs/LinearRing")
        yield {"type": "Polygon", "coordinates": list(map(parse_coordinates, rings))}
