"""Build a `Sample` with the corrections that need only the coordinates."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from ridgeci_core.arrays import Array, norm
from ridgeci_core.corrections.depths import describe_default_depths, find_default_depths
from ridgeci_core.corrections.fingers import compress_fingers
from ridgeci_core.formatting import format_length
from ridgeci_core.sample.cut_edges import detect_cut_edges
from ridgeci_core.sample.duplicates import (
    estimate_mean_multiplicity,
    estimate_rounding_steps,
    is_explained_by_rounding,
    label_unique_rows,
)
from ridgeci_core.sample.geometry import AngularGeometry, RedshiftGeometry
from ridgeci_core.sample.sample import Sample, make_sample

_MIN_ROUNDED_MULTIPLICITY = 2.0  # below it, the rounding step is less than the spacing of the points
_COMPASS_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")

type _Corrected = tuple[Sample, str] | None
"""The corrected sample and the message for the user, or None if the correction does not apply."""


def drop_default_depths(sample: Sample, points: Any, arguments: dict[str, Any]) -> Sample:
    """Return `sample`, which is `make_sample(points, **arguments)`, without the rows at a default depth."""
    values = find_default_depths(sample.coordinates[:, 2])
    if not len(values):
        return sample
    is_default = np.isin(np.asarray(points, float)[:, 2], values)
    weights = 1.0 if arguments["weights"] is None else np.asarray(arguments["weights"], float)
    arguments = {**arguments, "weights": np.where(is_default, 0.0, weights)}
    message = describe_default_depths(int(is_default.sum()), values)
    return _record_correction(make_sample(points, **arguments), "depths", message)


def correct_sample(sample: Sample, names: Collection[str]) -> Sample:
    """Apply those of "fingers", "rounding" and "edges" that are in `names` and that `sample` needs.

    Parameters
    ----------
    sample : Sample
    names : collection of str
        "layer" is only recorded, for the catalogue of walls to apply.

    Returns
    -------
    Sample
        Each correction adds its message to `corrections` and to `notes`.
    """
    steps = {"fingers": _compress_fingers, "rounding": _add_rounding_errors, "edges": _add_cut_edges}
    for name, correct in steps.items():
        if name in names and (corrected := correct(sample)):
            sample = _record_correction(corrected[0], name, corrected[1])
    return replace(sample, corrections=sample.corrections | {"layer": ""}) if "layer" in names else sample


def _record_correction(sample: Sample, name: str, message: str) -> Sample:
    return replace(sample, corrections=sample.corrections | {name: message}, notes=(*sample.notes, message))


def _compress_fingers(sample: Sample) -> _Corrected:
    geometry = sample.geometry
    if not isinstance(geometry, RedshiftGeometry) or not (fingers := compress_fingers(sample.points)):
        return None
    distances = norm(sample.points)
    rows = np.flatnonzero(fingers.distances != distances)
    points = sample.points.copy()
    points[:, rows] *= fingers.distances[rows] / distances[rows].clip(1e-300)
    coordinates = sample.coordinates.copy(order="F")
    coordinates[rows, 2] = geometry.to_coordinates(points[:, rows])[:, 2]
    group_text = "1 group is" if fingers.group_count == 1 else f"{fingers.group_count:,} groups are"
    message = (
        f"{group_text} stretched along the line of sight, and would pass for filaments. The redshifts of "
        f"{fingers.member_count:,} galaxies are compressed to make each group round."
    )
    return replace(sample, points=points, coordinates=coordinates), message


def _add_rounding_errors(sample: Sample) -> _Corrected:
    coordinates = sample.coordinates
    if sample.location_errors is not None or sample.counts is not None:
        return None
    if estimate_mean_multiplicity(coordinates) < _MIN_ROUNDED_MULTIPLICITY:
        return None
    if (
        sample.groups is not None
    ):  # otherwise `make_sample` has merged the ties that rounding does not explain
        labels, first_rows = label_unique_rows(coordinates)
        if not is_explained_by_rounding(coordinates[first_rows], np.bincount(labels)):
            return None
    steps = estimate_rounding_steps(coordinates)
    if not steps.all():
        return None
    # Each step is measured in the geometry's unit, towards the mean so that it stays within the valid range.
    embed = sample.geometry.embed_coordinates
    errors = np.empty(coordinates.shape)
    for axis, step in enumerate(steps):
        shifted = coordinates.copy(order="F")
        shifted[:, axis] += np.where(shifted[:, axis] > shifted[:, axis].mean(), -step, step)
        errors[:, axis] = norm(sample.geometry.compute_displacements(sample.points, embed(shifted)))
    step_text = " by ".join(format_length(step, sample.geometry.unit) for step in errors.mean(axis=0))
    message = (
        f"The coordinates are rounded to a grid of {step_text}. That is taken as their location error, so "
        "the scatter excludes it."
    )
    return replace(sample, location_errors=errors / np.sqrt(12)), message


def _add_cut_edges(sample: Sample) -> _Corrected:
    geometry = sample.geometry
    is_angular = isinstance(geometry, AngularGeometry)
    # A polygon bounds only two axes, which would single those out among three equivalent ones.
    if sample.window is not None or geometry.period or not (is_angular or geometry.dim == 2):
        return None
    xy = sample.coordinates.T[:2] if is_angular else sample.points
    if (edges := detect_cut_edges(xy, angular=is_angular)) is None:
        return None
    window = edges.window
    if geometry.axis_scales:
        window = shapely.transform(window, lambda vertices: vertices * geometry.axis_scales)
    message = (
        f"The data are cut at {_describe_edges(edges.normals, is_angular)}. That is taken as the window, so "
        "that the cut makes no false ridge."
    )
    return replace(sample, window=window), message


def _describe_edges(normals: Array, is_angular: bool) -> str:
    if not len(normals):
        return "a circle"
    if not is_angular:
        return "a straight edge" if len(normals) == 1 else f"{len(normals)} straight edges"
    octants = np.unique(np.round(np.arctan2(*normals.T) / (np.pi / 4)).astype(int) % 8)
    *leading_names, last_name = (_COMPASS_POINTS[octant] for octant in octants)
    return (
        f"their {', '.join(leading_names)} and {last_name} edges"
        if leading_names
        else f"their {last_name} edge"
    )
