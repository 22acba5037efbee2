"""The surface of a three-dimensional band or ridge region as a PLY mesh."""

import re

import numpy as np

from ridgeci_core.arrays import Array
from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.sample.geometry import AngularGeometry
from ridgeci_core.writing.labels import describe_missing_crs, get_coordinate_headers


def encode_band_ply(dataset: Dataset, result: Result) -> bytes:
    """Encode `result.filament_surface` as PLY."""
    return _encode_surface(dataset, result, result.filament_surface)


def encode_region_ply(dataset: Dataset, result: Result) -> bytes:
    """Encode `result.surface` as PLY."""
    return _encode_surface(dataset, result, result.surface)


def _encode_surface(dataset: Dataset, result: Result, surface: tuple[Array, Array]) -> bytes:
    """Encode `surface` as binary little-endian PLY.

    Parameters
    ----------
    dataset : Dataset
        Determines the names of the angular coordinates.
    result : Result
        A three-dimensional result of `dataset.analysis`.
    surface : tuple of ndarray
        The (v, 3) vertices in the data's coordinates, and the (t, 3) triangles.

    Returns
    -------
    bytes
        In an angular geometry, the vertex properties x, y and z are Cartesian coordinates in km or Mpc, and
        the data's three coordinates follow them.
    """
    vertices, triangles = surface
    geometry = result.sample.geometry
    property_names = ["x", "y", "z"]
    if isinstance(geometry, AngularGeometry):
        vertices = np.c_[geometry.embed_coordinates(vertices).T, vertices]
        property_names += [
            re.sub(r"\W", "_", name, flags=re.ASCII) for name in get_coordinate_headers(dataset)
        ]
    faces = np.zeros(len(triangles), [("vertex_count", "u1"), ("vertex_indices", "<i4", 3)])
    faces["vertex_count"] = 3
    faces["vertex_indices"] = triangles
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {text}" for text in (result.claim, describe_missing_crs(dataset)) if text),
        f"element vertex {len(vertices)}",
        *(f"property double {name}" for name in property_names),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode("ascii") + vertices.astype("<f8").tobytes() + faces.tobytes()
