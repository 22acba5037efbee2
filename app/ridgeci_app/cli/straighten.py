"""The arguments of `ridgeci fit` that write figures of the straightened view."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from ridgeci_app.cli.parsing import parse_name_list
from ridgeci_core import Result, Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import require
from ridgeci_core.writing import FIGURE_FORMATS, Writer, compute_straightened_view, read_column_values


def add_straighten_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of the straightened view to `parser`, the parser of `fit`."""
    group = parser.add_argument_group("straightened view", "These figures are written to --out.")
    group.add_argument(
        "--straighten", metavar="NUMBER,...", help="draw each of these paths in path-NUMBER.png"
    )
    group.add_argument("--color-by", metavar="COLUMN", help="color the points of these figures")
    group.add_argument("--plot-along", metavar="COLUMN", help="add a plot of COLUMN against arc length")
    group.add_argument(
        "--plot-distance",
        metavar="COLUMN",
        help="plot COLUMN against distance from the filaments, in distance.png",
    )
    group.add_argument("--plot-format", choices=FIGURE_FORMATS, help="format of these figures (default: png)")


def select_straighten_writers(args: Namespace, dataset: Dataset, settings: Settings) -> dict[str, Writer]:
    """Validate the arguments in `args` for an analysis, and return the requested writers by filename."""
    require(
        args.straighten or not args.plot_along, "--plot-along", "be used with --straighten", args.plot_along
    )
    if not args.straighten and not args.plot_distance:
        value = args.color_by or args.plot_format
        require(
            not value, "--color-by and --plot-format", "be used with --straighten or --plot-distance", value
        )
        return {}
    subject = "--straighten and --plot-distance"
    require(args.out, subject, "be used with --out DIR", args.out, "no --out")
    require(settings.ridge_dim == 1, subject, "be used with --ridge-dim 1", settings.ridge_dim)
    for name in filter(None, (args.color_by, args.plot_along, args.plot_distance)):
        read_column_values(dataset, name)
    requests: dict[str, dict[str, Any]] = {}
    for text in parse_name_list(args.straighten) if args.straighten else ():
        require(text.isdecimal() and int(text) > 0, "--straighten", "list path numbers, from 1", text)
        requests[f"path-{int(text)}"] = {"path_number": int(text), "column": args.plot_along}
    if args.plot_distance:
        requests["distance"] = {"column": args.plot_distance, "against": "distance"}
    file_format = args.plot_format or "png"
    return {
        f"{stem}.{file_format}": Writer(
            "Straightened view", partial(_write_figure, file_format, color=args.color_by, **options)
        )
        for stem, options in requests.items()
    }


def _write_figure(file_format: str, dataset: Dataset, result: Result, **options: Any) -> bytes:
    from ridgeci_app.plots.straightened_figure import render_view  # HoloViews is slow to import

    return render_view(compute_straightened_view(dataset, result, **options), file_format)
