"""The coordinates of points along and across the paths, and their membership under the fitted mixture."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from ridgeci_core.arrays import Array
from ridgeci_core.centerline.band import FittedPaths
from ridgeci_core.centerline.curve_fit import build_curve_mixture
from ridgeci_core.centerline.observations import Observations
from ridgeci_core.sample.sample import Sample, is_in_polygon
from ridgeci_core.structure.filament_model import FilamentModel
from ridgeci_core.structure.measurements import FeatureMeasurements
from ridgeci_core.structure.profiles import compute_signed_distances

_BATCH_SIZE = 500_000


class _QueryPoints(Observations):
    """Points that are not rows of the sample, and so have no location errors of their own."""

    def project_error_variances(self, indices: Array, directions: Array) -> Array:
        return np.zeros(len(indices))


def is_in_window(sample: Sample, coordinates: Array) -> Array:
    """Return an (n,) mask of the (n, d) `coordinates` that the window of `sample` does not exclude."""
    if isinstance(sample.window, shapely.Geometry):
        return is_in_polygon(sample.window, coordinates, sample.geometry)
    return np.ones(len(coordinates), bool)


def find_curve_paths(paths: FittedPaths) -> Array:
    """Return the index of the path of each curve of the fit."""
    path_indices = np.zeros(len(paths.fit.node_ids), int)
    for index, chain in enumerate(paths.chains):
        path_indices[[section.curve_index for section in chain.sections]] = index
    return path_indices


def project_onto_paths(measurements: FeatureMeasurements | None, coordinates: Array) -> pd.DataFrame:
    """Compute the table of `Topology.project_points`.

    Parameters
    ----------
    measurements
        Those of a catalogue of filaments; None if there is no path.
    coordinates : (n, d) array
        Points in the user's coordinates.

    Returns
    -------
    pandas.DataFrame
    """
    numbers = np.zeros(len(coordinates), int)
    values = np.full((3, len(coordinates)), np.nan)
    if measurements is not None:
        sample = measurements.inputs.sample
        sample_rows = sample.map_input_rows()[0]
        is_kept = sample_rows >= 0
        if len(coordinates) != len(sample_rows) or not np.array_equal(
            coordinates[is_kept], sample.coordinates[sample_rows[is_kept]]
        ):
            sample_rows = np.full(len(coordinates), -1)
        is_inside = is_in_window(sample, coordinates)
        for mask, observation_type in ((sample_rows >= 0, Observations), (sample_rows < 0, _QueryPoints)):
            indices = np.flatnonzero(mask & is_inside)
            for start in range(0, len(indices), _BATCH_SIZE):
                batch = indices[start : start + _BATCH_SIZE]
                points = sample.geometry.embed_coordinates(coordinates[batch])
                weights = np.ones(len(batch))
                field = measurements.inputs.estimate.problem.field
                observations = observation_type(field, sample_rows[batch], points, weights, weights)
                numbers[batch], values[:, batch] = _project_batch(measurements, observations)
    columns = dict(zip(("arc_length", "offset", "membership_probability"), values, strict=True))
    return pd.DataFrame({"path_number": numbers} | columns)


def _project_batch(measurements: FeatureMeasurements, observations: Observations) -> tuple[Array, Array]:
    """Return the (n,) path numbers, and the (3, n) arc lengths, offsets and membership probabilities."""
    model = measurements.model
    assert isinstance(model, FilamentModel)
    chains = model.paths.chains
    section_starts = {
        section: start
        for chain in chains
        for section, start in zip(chain.sections, chain.start_arc_lengths, strict=False)
    }
    starts = [
        section_starts[span.section] + span.section.arc_lengths[span.vertices][0] for span in model.spans
    ]
    lengths = np.array([chain.start_arc_lengths[-1] for chain in chains])

    assignment = measurements.feature_patches.assign_points(observations.points)
    path_indices = np.array([span.path_index for span in model.spans])[assignment.feature_indices]
    arc_lengths = np.take(starts, assignment.feature_indices) + assignment.arc_lengths
    return path_indices + 1, np.array(
        [
            arc_lengths.clip(0, lengths[path_indices]),
            compute_signed_distances(measurements.feature_patches, observations.points, assignment),
            _compute_memberships(model.paths, observations, path_indices),
        ]
    )


def _compute_memberships(paths: FittedPaths, observations: Observations, path_indices: Array) -> Array:
    """Return the probability that each of `observations` belongs to its path in `path_indices`."""
    splines = paths.fit.splines
    if isinstance(observations, _QueryPoints):
        parameters = splines.parameters
        splines = replace(splines, parameters=parameters._replace(scatter=parameters.total_scatter))
    mixture, offsets = build_curve_mixture(observations, splines)
    pairs = mixture.pairs
    signal, total = mixture.compute_intensities(offsets)
    pair_paths = find_curve_paths(paths)[splines.curve_indices[pairs.block_indices]]
    memberships = signal * pairs.exposures / total * (pair_paths == path_indices[pairs.point_indices])
    return np.minimum(np.bincount(pairs.point_indices, memberships, len(path_indices)), 1.0)
