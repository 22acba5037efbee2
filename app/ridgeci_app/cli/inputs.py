"""Build the dataset and the settings from the arguments that `fit` and `coverage` have in common."""

from argparse import Namespace
from dataclasses import fields, replace
from typing import Any

import shapely

from ridgeci_app.cli.options import BUNDLED_CATALOGUES
from ridgeci_app.cli.parsing import parse_filter, parse_name_list, parse_unit_assignment
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.frontend import require
from ridgeci_core.maps import Look
from ridgeci_core.reading import (
    CORRECTIONS,
    SPHERICAL_GEOMETRIES,
    Range,
    Selection,
    Table,
    guess_selection,
    read_table,
    resolve_column,
    set_corrections,
    space_time_blocks,
)
from ridgeci_core.writing import SavedAnalysis, is_saved, read_saved_analysis


def load_inputs(args: Namespace, point_count: int | None = None, seed: int = 0) -> SavedAnalysis:
    """Read or simulate the data that `args` names, and apply the arguments of `add_shared_arguments`.

    Parameters
    ----------
    args : Namespace
        If `args.example` names a bundled catalogue, `args.files` is set to its path.
    point_count : int, optional
        The sample size of a simulated example. The default depends on the example.
    seed : int, default 0
        The random seed of a simulated example.

    Returns
    -------
    SavedAnalysis
        The example, the catalogue or the saved analysis, overridden by `args`.
    """
    overrides = {field.name: getattr(args, field.name) for field in fields(Settings) if field.name in args}
    settings = Settings(**overrides)  # validates the values before a large file is read
    if args.example in BUNDLED_CATALOGUES:
        args.files = [BUNDLED_CATALOGUES[args.example]]
    if not args.files:
        dataset = Dataset.of_example(EXAMPLES[args.example], point_count, seed)
        saved = SavedAnalysis(dataset, Settings(ridge_dim=EXAMPLES[args.example].ridge_dim))
    elif len(args.files) == 1 and is_saved(args.files[0]):
        saved = read_saved_analysis(args.files[0])
    else:
        table = read_table(args.files, table=args.table)
        dataset = Dataset(table, _select_coordinates(table, args))
        if settings.statistic == "raw":  # the paper's method has no corrections, but tracks remain groups
            dataset = dataset.without_corrections(*{*CORRECTIONS} - {"tracks"})
        return SavedAnalysis(_apply_data_arguments(dataset, args), settings)

    dataset = saved.dataset
    settings = saved.settings
    source_type = "a saved analysis" if args.files else "a simulated example"
    require(not args.table, "--table", "be used with a catalogue file", args.table, source_type)
    if args.columns or args.geometry or args.crs:
        requested = _select_coordinates(dataset.table, args, dataset.selection.columns)
        selection = dataset.selection.on_axes(requested.columns, requested.geometry)
        dataset = replace(dataset, selection=replace(selection, crs=requested.crs or selection.crs))
    if overrides.get("statistic", settings.statistic) != settings.statistic:
        settings = replace(settings, rho_n=None)  # its unit depends on the statistic
    saved = _replace_dataset(saved, _apply_data_arguments(dataset, args))
    return replace(saved, settings=replace(settings, **overrides))


def _replace_dataset(saved: SavedAnalysis, dataset: Dataset) -> SavedAnalysis:
    """Return `saved` with `dataset`, and without the parts of its figure that `dataset` invalidates."""
    original = saved.dataset
    if dataset.selection.axes != original.selection.axes:
        return SavedAnalysis(dataset, saved.settings, Look(show=saved.look.show, hide=saved.look.hide))
    if dataset.selection != original.selection or dataset.window is not original.window:
        # `view` is in the units of a projection that is fitted to the rows.
        return replace(saved, dataset=dataset, look=replace(saved.look, view=None), page_state="")
    return replace(saved, dataset=dataset)


def _select_coordinates(
    table: Table, args: Namespace, default_columns: tuple[str, ...] | None = None
) -> Selection:
    columns = parse_name_list(args.columns) if args.columns else default_columns
    return guess_selection(table, columns, args.geometry, args.crs)


def _apply_data_arguments(dataset: Dataset, args: Namespace) -> Dataset:
    """Apply the arguments for filters, weights, errors, units, groups and the window.

    A new filter replaces any filter that `dataset` has on the same column.
    """
    table = dataset.table
    selection = dataset.selection
    window = dataset.window
    new_filters = [parse_filter(table, text) for text in args.filter]
    if args.box:
        west, east, south, north = args.box
        new_filters += [Range(selection.columns[0], west, east), Range(selection.columns[1], south, north)]
        if (
            east < west and selection.geometry in SPHERICAL_GEOMETRIES
        ):  # the box crosses the longitude discontinuity
            east += 360
        require(west < east and south < north, "--box", "satisfy WEST < EAST and SOUTH < NORTH", args.box)
        window = shapely.box(west, south, east, north)
    filtered_columns = {row_filter.column for row_filter in new_filters}
    retained_filters = [
        row_filter for row_filter in selection.filters if row_filter.column not in filtered_columns
    ]

    changes: dict[str, Any] = {"filters": (*retained_filters, *new_filters)}
    if args.weights:
        changes["weights"] = resolve_column(table, args.weights)
    if args.counts:
        changes["counts"] = resolve_column(table, args.counts)
    if args.location_error:
        names = parse_name_list(args.location_error)
        changes["location_error"] = [resolve_column(table, name) for name in names]
    changes |= _get_specified_arguments(args, "screen", "period", "redshift")
    changes["units"] = dict(selection.units) | dict(parse_unit_assignment(table, text) for text in args.unit)
    enabled_names = {*selection.corrections, *_parse_corrections("--correct", args.correct)}
    enabled_names -= {*_parse_corrections("--no-correct", args.no_correct)}
    selection = set_corrections(table, replace(selection, **changes), enabled_names)
    selection = _apply_group_arguments(table, selection, args)

    dataset = replace(dataset, selection=selection, window=window)
    if args.footprint:
        return dataset.with_footprint()
    return dataset.with_window(args.window, table=args.window_table) if args.window else dataset


def _parse_corrections(flag: str, text: str | None) -> tuple[str, ...]:
    names = CORRECTIONS if text == "all" else parse_name_list(text) if text else ()
    rule = f"be 'all', or names among {', '.join(CORRECTIONS)}"
    require({*names} <= {*CORRECTIONS}, flag, rule, text, repr(text))
    return tuple(names)


def _apply_group_arguments(table: Table, selection: Selection, args: Namespace) -> Selection:
    group_column = resolve_column(table, args.groups) if args.groups else None
    if args.space_time_blocks:
        require(
            not args.no_groups, "--space-time-blocks", "be used without --no-groups", args.no_groups, "both"
        )
        selection = space_time_blocks(table, selection, group_column)
    elif group_column or args.no_groups:
        selection = replace(selection, groups=group_column, block_days=None, block_size=None)
    return replace(selection, **_get_specified_arguments(args, "block_days", "block_size"))


def _get_specified_arguments(args: Namespace, *names: str) -> dict[str, Any]:
    """Return the arguments among `names` whose values are not None."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
