"""Build the catalogue of filaments: fit centerlines to the significant ridge's graph, and list them."""

from collections import defaultdict

import numpy as np
from scipy.sparse.csgraph import connected_components

from ridgeci_core.arrays import Array, norm
from ridgeci_core.caching import LRUCache
from ridgeci_core.centerline.band import FittedPaths, PathBand
from ridgeci_core.centerline.curves import Curve, LocalParameters
from ridgeci_core.centerline.network_fit import fit_network
from ridgeci_core.field.nearest import NearestNeighborIndex
from ridgeci_core.region.region import Region
from ridgeci_core.ridge.estimate import RidgeEstimate
from ridgeci_core.ridge.graphs import build_graph
from ridgeci_core.sample.geometry import Geometry
from ridgeci_core.structure.distance import DEFAULT_PATCH_TUNING, TangentPatches, subdivide_segments
from ridgeci_core.structure.features import Filament, Node
from ridgeci_core.structure.filament_model import FilamentModel, FilamentSpan, find_filament_spans
from ridgeci_core.structure.measurements import CatalogueInputs, FeatureMeasurements
from ridgeci_core.structure.network import RidgeNetwork
from ridgeci_core.structure.paths import FilamentPath
from ridgeci_core.structure.topology import Topology

_MIN_NORMAL_CURVATURE = 0.02  # of the log density, per squared bandwidth
_NODE_KIND_BY_DEGREE = {1: "end", 2: "bend"}


def build_filament_topology(
    inputs: CatalogueInputs, region: Region, fit_cache: LRUCache[FittedPaths]
) -> Topology:
    """Build the catalogue of a one-dimensional ridge.

    Parameters
    ----------
    inputs
        The outputs of earlier stages.
    region
        The confidence region, which determines connectivity across gaps.
    fit_cache
        The fits of the same estimate at other levels. Most changes of level leave the graph as it is.

    Returns
    -------
    Topology
    """
    geometry = inputs.geometry
    significant_mask = inputs.significance.compute_mask(inputs.alpha)
    network = RidgeNetwork(region, significant_mask)
    if not network.paths:
        band = PathBand(geometry, None, inputs.alpha, inputs.replicate_count, inputs.seed)
        return Topology(0, 0, np.zeros((0, geometry.dim)), band=band)
    fitted_paths = fit_cache.get_or_compute(
        tuple(network.points[:, path].tobytes() for path, _ in network.paths),
        lambda: FittedPaths(fit_network(inputs.estimate, _build_branches(inputs.estimate, network))),
    )
    band = PathBand(geometry, fitted_paths, inputs.alpha, inputs.replicate_count, inputs.seed)
    ordered_spans = find_filament_spans(fitted_paths)
    spans = sorted(ordered_spans, key=lambda span: -span.arc_lengths[-1])
    model = FilamentModel(fitted_paths, band, spans)
    measurements = FeatureMeasurements(inputs, model, _build_patch_layout(spans))
    nodes = _build_nodes(geometry, spans)

    ridge_indices = np.unique(np.concatenate([path for path, _ in network.paths]))
    ridge_indices = ridge_indices[ridge_indices < len(significant_mask)]
    filaments = []
    for index, (ridge_points, share) in enumerate(_match_ridge_points(inputs, spans, ridge_indices)):
        span = spans[index]
        first_node, last_node = (nodes[node_id] for node_id in span.node_ids)
        points = geometry.to_coordinates(geometry.wrap_points(span.section.points[:, span.vertices]))
        points[[0, -1]] = first_node.position, last_node.position
        filament = Filament(
            number=index + 1,
            points=points,
            ridge_points=ridge_points,
            _measurements=measurements,
            ends=(first_node.number, last_node.number),
            length=float(span.arc_lengths[-1]),
            share_significant=share,
            path_number=span.path_index + 1,
            _model=model,
        )
        filaments.append(filament)

    numbers = {span: number for number, span in enumerate(spans, 1)}
    numbers_by_path = defaultdict(list)
    for span in ordered_spans:
        numbers_by_path[span.path_index].append(numbers[span])
    paths = [
        FilamentPath(index + 1, tuple(numbers_by_path[index]), chain, band, inputs.sample.count_per_weight)
        for index, chain in enumerate(fitted_paths.chains)
    ]
    first_ends, last_ends = np.array([filament.ends for filament in filaments]).T - 1
    component_count = connected_components(build_graph(first_ends, last_ends, len(nodes)), directed=False)[0]
    junctions = [node.position for node in nodes.values() if node.kind == "junction"]
    return Topology(
        component_count,
        len(filaments) - len(nodes) + component_count,
        np.reshape(junctions, (-1, geometry.dim)),
        list(nodes.values()),
        filaments,
        measures=measurements,
        paths=paths,
        band=band,
    )


def _build_branches(estimate: RidgeEstimate, network: RidgeNetwork) -> list[Curve]:
    """Return the edges of `network` as the initial curves of the fit."""
    curvatures = -estimate.problem.compute_nonridgeness(estimate.derivatives).curvature
    branches = []
    for path, is_closed in network.paths:
        points = network.unwrap_path(path)
        bandwidths = network.bandwidths[path]
        steps = norm(np.diff(points))
        is_distinct = np.r_[True, steps > 1e-6 * bandwidths[1:]]
        curvature = max(np.median(np.r_[curvatures[path[path < len(curvatures)]], 0]), _MIN_NORMAL_CURVATURE)
        # The bandwidth narrows at each clump, which the fit must not follow.
        bandwidths = np.maximum(bandwidths, np.median(bandwidths))
        parameters = LocalParameters.from_bandwidths(bandwidths[is_distinct], curvature**-0.5)
        branches.append(
            Curve(points[:, is_distinct], parameters, path[[0, -1]], np.array([0, steps.sum()]), is_closed)
        )
    return branches


def _build_nodes(geometry: Geometry, spans: list[FilamentSpan]) -> dict[int, Node]:
    """Return the nodes by their identifiers in the fit, junctions first."""
    visits = defaultdict(list)
    for span in spans:
        for node_id, point in zip(
            span.node_ids, span.section.points[:, span.vertices].T[[0, -1]], strict=True
        ):
            visits[int(node_id)].append(point)
    ring_starts = {int(span.node_ids[0]) for span in spans if span.node_ids[0] == span.node_ids[1]}
    nodes = {}
    for number, node_id in enumerate(sorted(visits, key=lambda node_id: len(visits[node_id]) < 3), 1):
        points = np.transpose(visits[node_id])
        center = points[:, :1] + geometry.compute_displacements(points[:, :1], points).mean(
            axis=1, keepdims=True
        )
        degree = points.shape[1]
        kind = (
            "start"
            if degree == 2 and node_id in ring_starts
            else _NODE_KIND_BY_DEGREE.get(degree, "junction")
        )
        nodes[node_id] = Node(number, geometry.to_coordinates(geometry.wrap_points(center))[0], kind)
    return nodes


def _match_ridge_points(
    inputs: CatalogueInputs, spans: list[FilamentSpan], ridge_indices: Array
) -> list[tuple[Array, float]]:
    """Return for each filament its share of `ridge_indices`, and the fraction of it that they accompany.

    A ridge point belongs to its nearest filament. Each filament also gets the nearest one that is
    significant by itself, and not only as the extension of a segment.
    """
    geometry = inputs.geometry
    estimate = inputs.estimate
    vertices = [span.section.points[:, span.vertices] for span in spans]
    all_vertices = geometry.wrap_points(np.hstack(vertices))
    vertex_counts = [points.shape[1] for points in vertices]
    labels = np.repeat(np.arange(len(spans)), vertex_counts)
    ridge_labels = labels[
        NearestNeighborIndex(all_vertices, geometry=geometry)(estimate.points[:, ridge_indices])[1]
    ]

    significant_indices = np.flatnonzero(inputs.significance.q_values <= inputs.alpha)
    distances, nearest = NearestNeighborIndex(estimate.points[:, significant_indices], geometry=geometry)(
        all_vertices
    )
    ridge_distances = NearestNeighborIndex(estimate.points[:, ridge_indices], geometry=geometry)(
        all_vertices
    )[0]
    matches = []
    for index, (span, rows) in enumerate(
        zip(spans, np.split(np.arange(len(labels)), np.cumsum(vertex_counts)[:-1]), strict=True)
    ):
        closest = significant_indices[nearest[rows[distances[rows].argmin()]]]
        is_accompanied = ridge_distances[rows] < span.section.parameters.bandwidth[span.vertices]
        share = np.trapezoid(is_accompanied.astype(float), span.arc_lengths) / span.arc_lengths[-1]
        matches.append((np.union1d(ridge_indices[ridge_labels == index], closest), min(float(share), 1.0)))
    return matches


def _build_patch_layout(spans: list[FilamentSpan]) -> tuple[TangentPatches, Array, Array]:
    """Split `spans` into short patches. Return those, and the filament index and the arc length of each."""
    polylines = [span.section.points[:, span.vertices] for span in spans]
    starts, ends = np.concatenate([(points[:, :-1], points[:, 1:]) for points in polylines], axis=2)
    bandwidths = np.concatenate([span.section.parameters.bandwidth[span.vertices][1:] for span in spans])
    filament_indices = np.repeat(np.arange(len(spans)), [points.shape[1] - 1 for points in polylines])
    start_arc_lengths = np.concatenate([span.arc_lengths[:-1] for span in spans])
    lengths = np.concatenate([np.diff(span.arc_lengths) for span in spans])
    indices, fractions, counts = subdivide_segments(
        lengths / bandwidths, DEFAULT_PATCH_TUNING.max_segment_length
    )
    patches = TangentPatches.from_subsegments(starts[:, indices], ends[:, indices], fractions, counts)
    return patches, filament_indices[indices], start_arc_lengths[indices] + fractions * lengths[indices]
