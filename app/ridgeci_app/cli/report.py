"""Format the summary of `ridgeci fit` as text."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ridgeci_core.frontend import format_count, format_length, format_level, format_p_value, format_recurrence
from ridgeci_core.reading import WGS84, format_crs_name
from ridgeci_core.writing import LinesInBand, format_interval

_MAX_LISTED_FEATURES = 20
_ColumnSpecs = dict[str, tuple[str, str, Callable[[dict[str, Any], str], str]]]
"""For each key that an entry may have: the column's header, its unit, and the formatter of its cells."""


def format_summary_fields(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the labeled lines of the text summary.

    Parameters
    ----------
    report : dict
        The output of `ridgeci_core.writing.summary`, with the extra "significance".

    Yields
    ------
    label : str
    text : str
    """
    settings = report["settings"]
    unit = report["unit"]
    yield from _format_data_fields(report)
    yield "Bandwidth", _format_bandwidth(report)
    yield "Searched", f"the support holds {report['share_searched']:.0%} of the points"
    replicates = f"{report['n_replicates']:,} {settings['bootstrap']} replicates"
    yield "Threshold", f"{report['threshold']:.4g} ({settings['statistic']}, {replicates})"
    yield "Band", _format_band(report)
    region = f"{100 * report['support_fraction']:.3g}% of the support"
    if width := report["ridge"]["region_width"]:
        region += f"; median width {format_length(width, unit)} along significant ridge"
    yield "Region", region
    yield "Ridge", _format_ridge(report["ridge"], unit)
    if report["clusters"]:
        yield "Clusters", f"{len(report['clusters']):,} round"
    if "topology" in report:
        yield "Topology", _format_topology(report["topology"], settings["ridge_dim"])
        if candidates := report["topology"]["candidates"]:
            yield "Candidates", _format_candidates(candidates, unit)
        if gaps := _format_gaps(report["topology"]["paths"], unit):
            yield "Gaps", gaps
    if "comparison" in report:
        yield from _format_comparison_fields(report["comparison"])
    if "chance" in report:
        yield "Chance", report["chance"]["sentence"]
    if "stability" in report:
        yield "Stability", report["stability"]["sentence"]
    if report.get("diagnostics"):
        yield from _format_diagnostic_fields(report["diagnostics"])
    if "lines" in report:
        yield "Lines", str(LinesInBand(**report["lines"]))


def format_feature_table(report: dict[str, Any]) -> list[list[str]]:
    """Format the largest filaments or walls as the cells of a table.

    Parameters
    ----------
    report : dict
        The output of `ridgeci_core.writing.summary`.

    Returns
    -------
    list of list of str
        A row of headers, a row of units, and one row for each feature. It is empty if `report` lists none.
    """
    topology = report.get("topology", {})
    features = (topology.get("filaments") or topology.get("walls") or [])[:_MAX_LISTED_FEATURES]
    if not features:
        return []
    unit = report["unit"]
    format_bounded_cell = partial(_format_p_value_cell, min_p_value=topology["min_p_value"])
    column_specs: _ColumnSpecs = {
        "number": ("filament" if topology["filaments"] else "wall", "", _format_integer_cell),
        "path_number": ("path", "", _format_integer_cell),
        "length": ("length", unit, _format_size_cell),
        "length_Mpc": ("length", "Mpc", _format_size_cell),
        "area": ("area", f"{unit}2" if unit else "", _format_size_cell),
        **{key: (key, "deg", _format_size_cell) for key in ("direction", "plunge", "strike", "dip")},
        "band_width": ("band width", unit, _format_size_cell),
        "scatter": ("scatter", unit, _format_size_cell),
        "n_points": ("points", "", _format_integer_cell),
        "p_value": ("p", "", format_bounded_cell),
        "q_value": ("q", "", format_bounded_cell),
        "chance_p_value": ("chance p", "", _format_p_value_cell),
        "recurrence": ("recurrence", "", lambda entry, key: format_recurrence(entry[key])),
    }
    return _format_entries(features, column_specs, report["settings"]["alpha"])


def format_comparison_table(report: dict[str, Any]) -> list[list[str]]:
    """Format the comparison of two samples as the cells of a table, with the paths that differ first.

    Parameters
    ----------
    report : dict
        The output of `ridgeci_core.writing.summary`.

    Returns
    -------
    list of list of str
        As for `format_feature_table`.
    """
    paths = sorted(report.get("comparison", {}).get("paths", []), key=lambda path: not path["differs"])
    if not paths:
        return []
    entries = [
        {key: math.nan if value is None else value for key, value in path.items()}
        for path in paths[:_MAX_LISTED_FEATURES]
    ]
    for entry in entries:
        entry["rate_ratio_interval"] = entry["rate_ratio_low"], entry["rate_ratio_high"]
    unit = report["unit"]
    column_specs: _ColumnSpecs = {
        "path_number": ("path", "", _format_integer_cell),
        "first_count": ("first", "points", _format_integer_cell),
        "second_count": ("second", "points", _format_integer_cell),
        "max_shift": ("max shift", unit, _format_size_cell),
        "max_shift_arc_length": ("at", unit, _format_size_cell),
        "shift_p_value": ("shift p", "", _format_p_value_cell),
        "rate_ratio": ("rate ratio", "", _format_size_cell),
        "rate_p_value": ("rate p", "", _format_p_value_cell),
        "differs": ("differs", "", lambda entry, key: "yes" if entry[key] else "no"),
    }
    return _format_entries(entries, column_specs, report["settings"]["alpha"])


def _format_entries(
    entries: list[dict[str, Any]], column_specs: _ColumnSpecs, alpha: float
) -> list[list[str]]:
    """Return a row of headers, a row of units, and a row of cells for each of `entries`."""
    columns = []
    for key, (header, unit, format_cell) in column_specs.items():
        if key in entries[0]:
            level = f"({format_level(alpha)} interval)" if f"{key}_interval" in entries[0] else ""
            columns.append(
                [header, f"{unit} {level}".strip(), *(format_cell(entry, key) for entry in entries)]
            )
    return [list(row) for row in zip(*columns, strict=True)]


def _format_integer_cell(feature: dict[str, Any], key: str) -> str:
    return f"{feature[key]:,.0f}"


def _format_size_cell(feature: dict[str, Any], key: str) -> str:
    interval = feature.get(f"{key}_interval", (math.nan, math.nan))
    return format_interval(feature[key], *interval) if math.isfinite(feature[key]) else "-"


def _format_p_value_cell(feature: dict[str, Any], key: str, min_p_value: float = 0.0) -> str:
    if math.isnan(feature[key]):
        return "-"
    return format_p_value(feature[key], min_p_value).replace("≤", "<=").replace(" ", "")


def _format_data_fields(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the labeled lines that describe the input."""
    row_counts = [format_count(report["n_points"], "point")]
    if report["n_skipped"]:
        row_counts.append(f"{format_count(report['n_skipped'], 'row')} skipped")
    if report["n_filtered"]:
        row_counts.append(f"{format_count(report['n_filtered'], 'row')} filtered out")
    yield "Data", f"{report['name']}: {', '.join(row_counts)}"
    yield "Columns", _format_coordinates(report)
    if report["counts"]:
        yield "Counts", f"{report['counts']}: {format_count(report['n_observations'], 'observation')}"
    if report["weights"]:
        yield "Weights", report["weights"]
    if report["location_error"]:
        yield "Errors", ", ".join(report["location_error"])
    if report["groups"]:
        yield "Groups", _format_groups(report)
    if report["period"]:
        yield "Period", ", ".join(format_length(side, report["unit"]) for side in report["period"])


def _format_coordinates(report: dict[str, Any]) -> str:
    column_bounds = zip(report["columns"], report["bounds"], strict=True)
    extent = ", ".join(f"{column} {low:.7g} to {high:.7g}" for column, (low, high) in column_bounds)
    crs_title = "" if report["crs"] in (None, WGS84, "equatorial") else format_crs_name(report["crs"])
    crs_suffix = f", {crs_title}" if crs_title else ""
    return f"{extent} ({report['geometry']}{crs_suffix})"


def _format_groups(report: dict[str, Any]) -> str:
    text = report["groups"]
    if block_days := report["block_days"]:
        text += f", in blocks of {block_days:g} {'day' if block_days == 1 else 'days'}"
    if block_size := report["block_size"]:
        text += f" and {format_length(block_size, report['unit'])}"
    return text


def _format_bandwidth(report: dict[str, Any]) -> str:
    unit = report["unit"]
    text = format_length(report["bandwidth"], unit)
    low, high = report["bandwidth_range"]
    if low < high:
        text += f" at the median point, from {format_length(low, unit)} to {format_length(high, unit)}"
    if report["settings"]["bandwidth"] is None:
        text += " (automatic)"
    return text


def _format_band(report: dict[str, Any]) -> str:
    noun = "centerlines" if report["settings"]["ridge_dim"] == 1 else "walls"
    width = report["ridge"]["band_width"]
    return f"median width {format_length(width, report['unit'])} along the {noun}" if width else "none"


def _format_ridge(ridge: dict[str, Any], unit: str) -> str:
    if not ridge["n_points"]:
        return "none"
    if ridge["n_curves"]:
        total_length = format_length(ridge["length"], unit)
        text = f"{format_count(ridge['n_curves'], 'curve')} of total length {total_length}"
    else:
        text = format_count(ridge["n_points"], "point")
    text += f"; {ridge['share_significant']:.0%} is significant"
    if ridge["n_unconverged"]:
        text += f"; {format_count(ridge['n_unconverged'], 'point')} did not converge"
    return text


def _format_topology(topology: dict[str, Any], ridge_dim: int) -> str:
    counts = {"component": topology["components"]}
    if ridge_dim == 1:
        counts |= {"loop": topology["loops"], "junction": len(topology["junctions"])}
    feature_count = len(topology["filaments" if ridge_dim == 1 else "walls"])
    if feature_count:
        counts["filament" if ridge_dim == 1 else "wall"] = feature_count
    if topology["paths"]:
        counts["path"] = len(topology["paths"])
    text = ", ".join(format_count(count, noun) for noun, count in counts.items())
    if feature_count > _MAX_LISTED_FEATURES:
        text += f" (the largest {_MAX_LISTED_FEATURES} are below; --json and --out give all)"
    return text


def _format_candidates(candidates: list[dict[str, Any]], unit: str) -> str:
    text = f"{len(candidates):,}"
    if "length" in candidates[0]:
        text += f", of total length {format_length(sum(entry['length'] for entry in candidates), unit)}"
    return f"{text}; significant only against unclustered points, and not counted above"


def _format_gaps(paths: list[dict[str, Any]], unit: str) -> str:
    texts = [
        f"path {path['number']} for {format_length(gap['end'] - gap['start'], unit)} from "
        f"{format_length(gap['start'], unit)} (p {_format_p_value_cell(gap, 'p_value')})"
        for path in paths
        for gap in path["gaps"]
    ]
    if len(texts) > _MAX_LISTED_FEATURES:
        texts[_MAX_LISTED_FEATURES:] = [f"and {len(texts) - _MAX_LISTED_FEATURES:,} more"]
    return "; ".join(texts)


def _format_comparison_fields(comparison: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for label, name, count in zip(
        ("First", "Second"), comparison["names"], comparison["n_points"], strict=True
    ):
        yield label, f"{name}: {format_count(count, 'point')}"
    paths = comparison["paths"]
    text = f"{sum(path['differs'] for path in paths):,} of {format_count(len(paths), 'path')}"
    if len(paths) > _MAX_LISTED_FEATURES:
        text += f" ({_MAX_LISTED_FEATURES} are below; --json and --out give all)"
    yield "Different", text


def _format_diagnostic_fields(diagnostics: dict[str, Any]) -> Iterator[tuple[str, str]]:
    flatness = diagnostics["flatness_test"]
    conclusion = "the density varies" if flatness["reject"] else "no sign that the density varies"
    yield "Flatness", f"{conclusion} along the ridge (p = {flatness['p_value']:.2g})"
    yield "Sharpness", f"{diagnostics['sharpness']:.2f} (1 where nonridgeness grows in step with distance)"
