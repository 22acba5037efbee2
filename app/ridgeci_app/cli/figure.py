"""The arguments of `ridgeci fit` that set the layers and the view of the figures and the HTML map."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from typing import Any

from ridgeci_app.cli.parsing import parse_name_list
from ridgeci_core import ParameterError, Result, Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import require
from ridgeci_core.maps import LEGEND_ORDER, Look
from ridgeci_core.writing import SAVED_ANALYSIS_FILENAME, SavedAnalysis, Writer

_AXIS_NAMES = ("x", "y", "z")
_PINNABLE_SETTINGS = ("alpha", "bandwidth", "rho_n", "density_floor", "adaptive", "statistic", "target")


def add_figure_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that control the figures to `parser`.

    Parameters
    ----------
    parser : ArgumentParser
        The parser of `fit`.
    """
    group = parser.add_argument_group("figure", f"The layers are {', '.join(LEGEND_ORDER)}.")
    group.add_argument("--show", metavar="LAYER,...", help="layers to add, such as numbers or bandwidth")
    group.add_argument("--hide", metavar="LAYER,...", help="layers to omit")
    group.add_argument(
        "--view", type=float, nargs=4, metavar=("WEST", "EAST", "SOUTH", "NORTH"), help="extent of the map"
    )
    group.add_argument(
        "--pin",
        action="append",
        default=[],
        metavar="SETTING=VALUE",
        help="outline the band for a different setting, such as alpha=0.01; may be repeated",
    )
    plane_group = group.add_mutually_exclusive_group()
    plane_group.add_argument(
        "--slice", metavar="AXIS=AT", help="in 3-D, draw the slice at a constant x, y or z, such as z=10"
    )
    plane_group.add_argument(
        "--section",
        type=float,
        nargs=4,
        metavar=("X0", "Y0", "X1", "Y1"),
        help="in 3-D, draw the cross-section along this line",
    )
    plane_group.add_argument("--wall", type=int, metavar="NUMBER", help="draw a cross-section of this wall")


def apply_figure_arguments(
    writers: dict[str, Writer], args: Namespace, inputs: SavedAnalysis
) -> dict[str, Writer]:
    """Validate the figure arguments in `args`, and bind them to the `writers` that accept a `Look`.

    Parameters
    ----------
    writers : dict of str to Writer
        The requested outputs, by filename.
    args : Namespace
        The arguments of `fit`.
    inputs : SavedAnalysis
        The analysis. The arguments override its figure.

    Returns
    -------
    dict of str to Writer
        With the keys of `writers`. The pinned result is computed only when one of them is called.
    """
    look = Look(
        show=parse_name_list(args.show) if args.show else (),
        hide=parse_name_list(args.hide) if args.hide else (),
        bounds=args.view,
        slicing=_parse_slice(args.slice) if args.slice else None,
        section=args.section or args.wall,
    )
    if look != Look() or args.pin:
        rule = "be used with --out DIR and an output that is a figure or map.html"
        has_figure = any(writer.drawn for writer in writers.values())
        require(has_figure, "the figure options", rule, list(writers), ", ".join(writers) or "no --out")
        inputs = replace(inputs, look=_override_look(inputs.look, look), page_state="")
    inputs.look.require_fit(len(inputs.dataset.selection.columns), inputs.settings.ridge_dim)
    if args.pin:
        pinned_settings = _parse_pinned_settings(args.pin, inputs.settings)
        inputs = replace(inputs, pin=SavedAnalysis(inputs.dataset, pinned_settings))

    def write_with_look(name: str, dataset: Dataset, result: Result, **options: Any) -> bytes:
        if name == SAVED_ANALYSIS_FILENAME:  # a `Look` can hold neither the page's state nor other rows
            return inputs.to_bytes()
        return writers[name].write(dataset, result, look=inputs.compute_look(), **options)

    return writers | {
        name: replace(writer, write=partial(write_with_look, name))
        for name, writer in writers.items()
        if writer.drawn
    }


def _override_look(saved: Look, requested: Look) -> Look:
    """Return `saved` with the layers, the extent and the plane that `requested` specifies."""
    look = replace(
        saved,
        show={*saved.show, *requested.show},
        hide=(set(saved.hide) - set(requested.show)).union(requested.hide),
    )
    if requested.slicing is not None or requested.section is not None:
        look = replace(look, slicing=requested.slicing, section=requested.section, view=None, bounds=None)
    return replace(look, bounds=requested.bounds, view=None) if requested.bounds else look


def _parse_slice(text: str) -> tuple[int, float]:
    """Return the axis index and the coordinate of an AXIS=AT argument."""
    axis_name, _, coordinate = text.lower().partition("=")
    try:
        return _AXIS_NAMES.index(axis_name.strip()), float(coordinate)
    except ValueError:
        raise ParameterError("--slice", "have the form z=10, with axis x, y or z", text, repr(text)) from None


def _parse_pinned_settings(assignments: list[str], settings: Settings) -> Settings:
    """Return `settings` with the SETTING=VALUE `assignments` applied."""
    rule = f"assign a value to one of {', '.join(_PINNABLE_SETTINGS)}"
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, _, value = (token.strip() for token in assignment.partition("="))
        name = name.replace("-", "_")
        require(name in _PINNABLE_SETTINGS and value, "--pin", rule, assignment, repr(assignment))
        changes[name] = _parse_setting_value(value)
    if changes.get("statistic", settings.statistic) != settings.statistic:
        changes.setdefault("rho_n", None)  # its unit depends on the statistic
    return replace(settings, **changes)


def _parse_setting_value(text: str) -> float | bool | str | None:
    if text == "auto":
        return None
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)
