"""Definitions of the arguments that `fit` and `coverage` have in common: the data and the settings."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ridgeci_app.cli.parsing import parse_float_list, parse_float_or_auto
from ridgeci_app.resources import RIDGECREST_PATH
from ridgeci_core import Settings
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.frontend import SETTING_CHOICES
from ridgeci_core.reading import CORRECTIONS, GEOMETRIES

BUNDLED_CATALOGUES = {"ridgecrest": RIDGECREST_PATH}
"""The values of `--example` that name a real catalogue, with the path of each."""

# For each field of `Settings`: its help text, and further keyword arguments of `add_argument`.
_SETTING_ARGUMENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "bandwidth": (
        "standard deviation of the kernel: km on the earth, degrees on the sky, otherwise the data's unit",
        {"type": parse_float_or_auto, "metavar": "H"},
    ),
    "adaptive": ("use a spatially varying bandwidth with median H", {"action": BooleanOptionalAction}),
    "alpha": ("significance level; the band has confidence 1 - A", {"type": float, "metavar": "A"}),
    "rho_n": ("take the supremum where the statistic is at most R", {"type": float, "metavar": "R"}),
    "n_boot": ("number of bootstrap replicates", {"type": int, "metavar": "B"}),
    "bootstrap": ("resampling method", {}),
    "statistic": ("nonridgeness in standard errors, or unscaled as in the paper", {}),
    "log_density": ("estimate the ridge of the log density", {"action": BooleanOptionalAction}),
    "density_floor": (
        "density quantile that bounds the support",
        {"type": parse_float_or_auto, "metavar": "Q"},
    ),
    "target": ("cover the ridge of the smoothed or of the unsmoothed density", {}),
    "ridge_dim": ("dimension of the ridge: 1 for filaments, 2 for walls", {"type": int, "metavar": "R"}),
    "null_model": (
        "what a filament must stand out from: the data's own clumps placed at random (clustered), or "
        "unclustered points (poisson)",
        {"metavar": "NAME"},
    ),
    "rng": ("random seed", {"type": int, "metavar": "SEED"}),
}
# The help text for each default that is None in `Settings`.
_AUTOMATIC_DEFAULTS = {
    "bandwidth": "auto",
    "adaptive": "on if H is auto and the statistic is not raw",
    "rho_n": "1, or 0 for the raw statistic",
    "density_floor": "auto, which keeps every location with enough data",
}


def add_shared_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that `load_inputs` interprets to `parser`.

    Parameters
    ----------
    parser : ArgumentParser
        The parser of `fit` or `coverage`.
    """
    _add_source_arguments(parser)
    data_group = parser.add_argument_group("data")
    _add_column_arguments(data_group)
    _add_resampling_arguments(data_group)
    _add_domain_arguments(data_group)
    _add_correction_arguments(parser)
    _add_setting_arguments(parser)


def _add_source_arguments(parser: ArgumentParser) -> None:
    example_names = [*EXAMPLES, *BUNDLED_CATALOGUES]
    group = parser.add_mutually_exclusive_group(required=True)
    group.add_argument(
        "files",
        nargs="*",
        default=[],
        type=Path,
        metavar="FILE",
        help="one or more catalogues, an archive or directory of catalogues, or a saved analysis",
    )
    group.add_argument(
        "--example", choices=example_names, metavar="NAME", help="one of " + ", ".join(example_names)
    )


def _add_column_arguments(group: Any) -> None:
    """Add the arguments that select the table, the coordinates and the rows."""
    group.add_argument("--table", metavar="NAME", help="name or 1-based index of a table, sheet or layer")
    group.add_argument(
        "--columns", metavar="X,Y[,Z]", help="names or 1-based indices of the coordinates (default: inferred)"
    )
    group.add_argument(
        "--geometry", choices=GEOMETRIES, help="geometry of the coordinates (default: inferred)"
    )
    group.add_argument(
        "--crs", help="coordinate reference system, such as EPSG:32616 or galactic (default: the file's)"
    )
    group.add_argument(
        "--unit",
        action="append",
        default=[],
        metavar="COLUMN=UNIT",
        help="unit of a coordinate or error column; may be repeated",
    )
    group.add_argument(
        "--screen",
        action=BooleanOptionalAction,
        help="skip rows with out-of-range values, missing-value codes such as -999, or placeholder "
        "coordinates of 0, 0 (default: yes)",
    )
    group.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="COLUMN=LOW..HIGH",
        help="keep a range of numbers or ISO times, with either bound optional; COLUMN=TEXT,... keeps the "
        "listed values, and COLUMN!=TEXT,... excludes them; may be repeated",
    )


def _add_resampling_arguments(group: Any) -> None:
    """Add the arguments for weights, counts, location errors, groups and blocks."""
    group.add_argument("--weights", metavar="COLUMN", help="weight of each point")
    group.add_argument("--counts", metavar="COLUMN", help="number of observations that each row represents")
    group.add_argument(
        "--location-error",
        metavar="COLUMN[,COLUMN...]",
        help="standard error of each position: one column, one for each axis, or horizontal and vertical",
    )
    exclusive_group = group.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--groups", metavar="COLUMN", help="resample rows with equal labels together"
    )
    exclusive_group.add_argument(
        "--no-groups", action="store_true", help="do not group rows by file or track"
    )
    group.add_argument(
        "--block-days", type=float, metavar="D", help="group the times in --groups into blocks of D days"
    )
    group.add_argument(
        "--block-size", type=float, metavar="L", help="also divide each block into spatial cells of side L"
    )
    group.add_argument(
        "--space-time-blocks",
        action="store_true",
        help="group rows into blocks in space and time, as for aftershocks; any of --groups, "
        "--block-days and --block-size that is omitted is chosen automatically",
    )


def _add_domain_arguments(group: Any) -> None:
    """Add the arguments for a periodic box, a sky slice and the observation window."""
    group.add_argument(
        "--period",
        type=parse_float_list,
        metavar="L[,L...]",
        help="side length of a periodic box, or one length for each axis",
    )
    group.add_argument(
        "--redshift", type=float, metavar="Z", help="redshift of a sky slice; adds lengths in Mpc"
    )
    window_group = group.add_mutually_exclusive_group()
    window_group.add_argument(
        "--window",
        type=Path,
        metavar="FILE",
        help="observation window: polygons, or a catalogue of random points",
    )
    group.add_argument("--window-table", metavar="NAME", help="layer or table of the --window file")
    window_group.add_argument(
        "--box",
        type=float,
        nargs=4,
        metavar=("WEST", "EAST", "SOUTH", "NORTH"),
        help="analyze only this bounding box, and use it as the window",
    )
    window_group.add_argument(
        "--footprint",
        action="store_true",
        help="use the outline of the points as the window; fit --out writes it to footprint.geojson",
    )


def _add_correction_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "automatic corrections",
        f"Each is applied only where the data need it. NAME is 'all', or one of {', '.join(CORRECTIONS)}.",
    )
    group.add_argument("--no-correct", metavar="NAME,...", help="disable these corrections")
    group.add_argument(
        "--correct",
        metavar="NAME,...",
        help="enable these corrections (default: all for a catalogue, only tracks if the statistic is raw; "
        "those of a saved analysis; none for a simulated example)",
    )


def _add_setting_arguments(parser: ArgumentParser) -> None:
    """Add an argument for each setting. One that is omitted is absent from the parsed namespace."""
    group = parser.add_argument_group("settings", "These override the settings of a saved analysis.")
    defaults = asdict(Settings()) | _AUTOMATIC_DEFAULTS
    for name, (help_text, keyword_arguments) in _SETTING_ARGUMENTS.items():
        if name in SETTING_CHOICES:
            keyword_arguments = keyword_arguments | {"choices": SETTING_CHOICES[name]}
        group.add_argument(
            f"--{name.replace('_', '-')}",
            default=SUPPRESS,
            help=f"{help_text} (default: {defaults[name]})",
            **keyword_arguments,
        )
