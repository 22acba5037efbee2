"""The summary of an analysis as JSON. Its keys are part of the released interface."""

import json
import math
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import numpy as np

from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.candidates import Candidate
from ridgeci_core.structure.chance import ChanceTest
from ridgeci_core.structure.features import Filament, Wall
from ridgeci_core.structure.lines import lines_in_band
from ridgeci_core.structure.paths import FilamentPath
from ridgeci_core.writing.catalogue import get_features, has_catalogue
from ridgeci_core.writing.comparison import has_comparison, summarize_comparison
from ridgeci_core.writing.labels import get_length_unit
from ridgeci_core.writing.paths import compute_path_recurrence, measure_path
from ridgeci_core.writing.quantities import compute_mpc_per_degree
from ridgeci_core.writing.saved_analysis import serialize_set_aside
from ridgeci_core.writing.tables import compute_window_mask

_GAP_KEYS = ("start", "end", "p_value", "observed_count", "expected_count")
_MAX_WIDTH_SAMPLES = 200  # ridge points at which the region's width is measured for its median


def summary(
    dataset: Dataset,
    result: Result,
    extras: Collection[str] = (),
    chance: ChanceTest | None = None,
    stability: Stability | None = None,
) -> dict[str, Any]:
    """Return the row counts, settings and results of an analysis, as `ridgeci fit --json` prints them.

    Parameters
    ----------
    dataset : Dataset
        The data that were analyzed.
    result : Result
        A result of `dataset.analysis`.
    extras : collection of {"significance", "topology", "diagnostics"}, optional
        Additional sections, each of which takes further computation. "topology" implies "significance".
    chance : ChanceTest, optional
        The chance test of `result`. It adds the section "chance", and implies "topology".
    stability : Stability, optional
        The stability of `result`. It adds the section "stability", and implies "topology".

    Returns
    -------
    dict
        Values may be NumPy arrays or NaN. `to_json` converts them to strict JSON.
    """
    rows = dataset.rows
    ridge = result.ridge
    window_mask = compute_window_mask(dataset)
    point_count = int(window_mask.sum())
    unit = get_length_unit(dataset)
    report = {
        "name": dataset.table.name,
        "table": dataset.table.part,
        "tables": list(dataset.table.parts),
        "n_rows": len(rows.points) + rows.n_filtered + rows.n_skipped,
        "n_points": point_count,
        "n_observations": point_count if rows.counts is None else int(rows.counts[window_mask].sum()),
        "n_skipped": rows.n_skipped,
        "n_filtered": rows.n_filtered,
        "n_outside_window": len(rows.points) - point_count,
        "set_aside": [serialize_set_aside(entry) for entry in rows.set_aside],
        **dataset.selection.to_dict(),
        "crs": dataset.crs,
        "bounds": dataset.bounds.tolist(),
        "unit": unit,
        "bandwidth": result.bandwidth,
        "bandwidth_range": [result.scale.min_bandwidth, result.scale.max_bandwidth],
        "n_replicates": result.settings.replicates,
        "threshold": result.threshold,
        "share_searched": result.share_searched,
        "support_fraction": result.support_fraction,
        "settings": asdict(result.settings) | {"rho_n": result.settings.rho},
        "claim": result.claim,
        "advice": result.advice,
        "notes": list(dict.fromkeys([*rows.notes, *result.notes, *result.corrections.values()])),
        "applied_corrections": result.corrections,
        "warnings": list(result.warnings),
        "ridge": {
            "n_points": len(ridge.points),
            "n_unconverged": int((~ridge.converged).sum()),
            "n_curves": len(ridge.curve_indices),
            "length": sum(lengths[-1] for lengths in ridge.arc_lengths) if ridge.curve_indices else None,
        },
    }
    if dataset.lines and result.geometry.dim == 2:
        report["lines"] = asdict(lines_in_band(result, dataset.lines, dataset.tolerance)) | {"unit": unit}
    if has_comparison(dataset, result):
        report["comparison"] = summarize_comparison(dataset, result)
    include_topology = "topology" in extras or chance is not None or stability is not None
    if include_topology or "significance" in extras:
        report["ridge"] |= _summarize_significance(result)
        report["clusters"] = _summarize_clusters(result)
    if include_topology:
        report["topology"] = _summarize_topology(dataset, result, chance, stability)
    if chance:
        report["chance"] = _summarize_chance_test(chance)
    if stability:
        report["stability"] = _summarize_stability(stability)
    if "diagnostics" in extras:
        report["diagnostics"] = _summarize_diagnostics(result) if ridge.converged.any() else None
    return report


def encode_summary_json(
    dataset: Dataset, result: Result, chance: ChanceTest | None = None, stability: Stability | None = None
) -> bytes:
    """Encode the output of `summary` as JSON, with the topology if `result` has a catalogue.

    Parameters
    ----------
    dataset, result, chance, stability
        As for `summary`.

    Returns
    -------
    bytes
    """
    extras = ["topology" if has_catalogue(result) else "significance"]
    return to_json(summary(dataset, result, extras, chance, stability)).encode() + b"\n"


def to_json(report: dict[str, Any]) -> str:
    """Serialize `report` as strict, indented JSON.

    Parameters
    ----------
    report : dict
        Nested dicts, lists and tuples of JSON values, NumPy arrays and NumPy scalars.

    Returns
    -------
    str
        NaN and infinity become null.
    """
    return json.dumps(_to_json_value(report), indent=2, allow_nan=False)


def _to_json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _summarize_significance(result: Result) -> dict[str, Any]:
    """Return the significant fraction of the ridge, and the median widths of the band and the region.

    The fraction is weighted by arc length for curves, and counts points for a wall.
    """
    ridge = result.ridge
    is_significant = ridge.significant
    if not is_significant.any():
        return {"share_significant": 0.0, "band_width": None, "region_width": None}
    weights = np.zeros(len(is_significant)) if ridge.curve_indices else np.ones(len(is_significant))
    for indices, arc_lengths in zip(ridge.curve_indices, ridge.arc_lengths, strict=True):
        for endpoint_indices in (indices[:-1], indices[1:]):
            weights[endpoint_indices] += np.diff(arc_lengths)
    stride = 1 + is_significant.sum() // _MAX_WIDTH_SAMPLES
    return {
        "share_significant": float(weights[is_significant].sum() / weights.sum()),
        "band_width": _compute_median_band_width(result),
        "region_width": float(np.median(ridge.width_at(np.flatnonzero(is_significant)[::stride]))),
    }


def _compute_median_band_width(result: Result) -> float | None:
    """Return the median of the features' `band_width`, weighted by length or area; None without features."""
    features = get_features(result) if has_catalogue(result) else []
    if not features:
        return None
    sizes = [feature.length if isinstance(feature, Filament) else feature.area for feature in features]
    widths = [feature.band_width for feature in features]
    return float(np.quantile(widths, 0.5, weights=sizes, method="inverted_cdf"))


def _summarize_clusters(result: Result) -> list[dict[str, Any]]:
    return [
        {
            "centre": cluster.centre.copy(),
            "radius": cluster.radius,
            "n_points": cluster.n_points,
            "p_value": cluster.p_value,
        }
        for cluster in result.clusters
    ]


def _summarize_topology(
    dataset: Dataset, result: Result, chance: ChanceTest | None, stability: Stability | None
) -> dict[str, Any]:
    topology = result.topology
    filaments = [_summarize_filament(filament, result.geometry.dim) for filament in topology.filaments]
    walls = [_summarize_wall(wall) for wall in topology.walls]
    paths = [_summarize_path(result, path) for path in topology.paths]
    if scale := compute_mpc_per_degree(dataset):
        for entry in filaments + paths:
            entry["length_Mpc"] = scale * entry["length"]
    if chance:
        for entry, p_value in zip(filaments + walls, chance.p_values.tolist(), strict=True):
            entry["chance_p_value"] = p_value
    if stability:
        recurrences = np.r_[stability.feature_recurrence, compute_path_recurrence(topology, stability)]
        for entry, recurrence in zip(filaments + walls + paths, recurrences.tolist(), strict=True):
            entry["recurrence"] = recurrence
    return {
        "components": topology.components,
        "loops": topology.loops,
        "junctions": topology.junctions.tolist(),
        "nodes": [
            {"number": node.number, "position": node.position.tolist(), "kind": node.kind}
            for node in topology.nodes
        ],
        "paths": paths,
        "filaments": filaments,
        "walls": walls,
        "candidates": [_summarize_candidate(result, candidate) for candidate in topology.candidates],
        "min_p_value": topology.min_p_value,
    }


def _summarize_path(result: Result, path: FilamentPath) -> dict[str, Any]:
    return {
        "number": path.number,
        "filament_numbers": path.filament_numbers,
        "is_closed": path.is_closed,
        "length": path.length,
        **measure_path(result.topology, path),
        "gaps": [{key: getattr(gap, key) for key in _GAP_KEYS} for gap in path.gaps],
    }


def _summarize_feature(feature: Filament | Wall) -> dict[str, Any]:
    """Return the entries that filaments and walls have in common."""
    return {
        "number": feature.number,
        "band_width": feature.band_width,
        "scatter": feature.scatter,
        "scatter_interval": feature.scatter_interval,
        "bandwidth": feature.bandwidth,
        "n_points": feature.n_points,
        "contrast": feature.contrast,
        "p_value": feature.p_value,
        "q_value": feature.q_value,
    }


def _summarize_filament(filament: Filament, dim: int) -> dict[str, Any]:
    entry = _summarize_feature(filament) | {
        "ends": filament.ends,
        "path_number": filament.path_number,
        "length": filament.length,
        "length_interval": filament.length_interval,
        "linear_density": filament.linear_density,
        "linear_density_interval": filament.linear_density_interval,
        "share_significant": filament.share_significant,
    }
    if dim <= 3:
        entry |= {"direction": filament.direction, "direction_interval": filament.direction_interval}
    if dim == 3:
        entry |= {"plunge": filament.plunge, "plunge_interval": filament.plunge_interval}
    return entry


def _summarize_wall(wall: Wall) -> dict[str, Any]:
    return _summarize_feature(wall) | {
        "area": wall.area,
        "strike": wall.strike,
        "strike_interval": wall.strike_interval,
        "dip": wall.dip,
        "dip_interval": wall.dip_interval,
        "depth_range": wall.depth_range,
    }


def _summarize_candidate(result: Result, candidate: Candidate) -> dict[str, Any]:
    size_key = "length" if result.settings.ridge_dim == 1 else "area"
    keys = ("number", size_key, "bandwidth", "contrast", "p_value", "q_value")
    return {key: getattr(candidate, key) for key in keys}


def _summarize_chance_test(chance: ChanceTest) -> dict[str, Any]:
    return {
        "shuffles": len(chance.chance_sizes),
        "n_passed": int(chance.passed.sum()),
        "size": chance.size,
        "chance_size": float(np.median(chance.chance_sizes)),
        "sentence": str(chance),
    }


def _summarize_stability(stability: Stability) -> dict[str, Any]:
    return {"resample_count": stability.resample_count, **asdict(stability), "sentence": str(stability)}


def _summarize_diagnostics(result: Result) -> dict[str, Any]:
    flatness = result.flatness_test()
    return {
        "flatness_test": {
            "statistic": flatness.statistic,
            "critical_value": flatness.critical_value,
            "p_value": flatness.p_value,
            "reject": flatness.reject,
            "radius": flatness.radius,
        },
        "sharpness": result.sharpness(),
    }
