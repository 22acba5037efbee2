"""`ridgeci fit`: run one analysis, print its summary, and write its output files."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ridgeci_app.cli.exports import write_exports
from ridgeci_app.cli.figure import add_figure_arguments, apply_figure_arguments
from ridgeci_app.cli.forking import compile_in_advance
from ridgeci_app.cli.inputs import load_inputs
from ridgeci_app.cli.options import add_shared_arguments
from ridgeci_app.cli.parsing import parse_comparison, parse_name_list
from ridgeci_app.cli.report import format_comparison_table, format_feature_table, format_summary_fields
from ridgeci_app.cli.straighten import add_straighten_arguments, select_straighten_writers
from ridgeci_app.cli.terminal import ProgressLine, print_report
from ridgeci_app.cli.trials import TrialPlan, add_trial_arguments
from ridgeci_app.outputs import OUTPUTS
from ridgeci_app.resampling import iterate_partial_results
from ridgeci_core import Result, Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.frontend import require
from ridgeci_core.reading import find_error_columns, weights_or_counts
from ridgeci_core.writing import (
    SAVED_ANALYSIS_FILENAME,
    SCRIPT_FILENAME,
    SavedAnalysis,
    Writer,
    choose_writers,
    encode_footprint_geojson,
    encode_script,
    find_stale_files,
    needs_saved_analysis,
    summary,
    to_json,
)

_FOOTPRINT_FILENAME = "footprint.geojson"
_SUMMARY_EXTRAS_HELP = {
    "significance": "with --json, add the ridge's significant fraction, and the widths of band and region",
    "topology": "add the graph's counts, paths, gaps, candidates, and a table of the filaments or walls",
    "diagnostics": "add the flatness test and the sharpness",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `fit` to `parser`."""
    add_shared_arguments(parser)

    group = parser.add_argument_group("simulated examples")
    group.add_argument("--n", type=int, help="number of points (default: depends on the example)")
    group.add_argument("--sample", type=int, metavar="SEED", help="random seed of the sample (default: 0)")

    group = parser.add_argument_group("output")
    group.add_argument("--lines", type=Path, metavar="FILE", help="reference lines to compare with the band")
    group.add_argument("--lines-table", metavar="NAME", help="layer of the --lines file (default: all)")
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="D",
        help="maximum distance at which a filament matches the lines (default: derived from the bandwidth)",
    )
    group.add_argument(
        "--compare",
        metavar="COLUMN[=VALUE]",
        help="test each path for a change between two samples: the two labels of COLUMN, the rows below and "
        "from the number or ISO time VALUE, or the other labels and the label VALUE",
    )
    for name, help_text in _SUMMARY_EXTRAS_HELP.items():
        group.add_argument(f"--{name}", action="store_true", help=help_text)
    group.add_argument("--json", action="store_true", help="print one JSON object instead of the summary")
    group.add_argument("--out", type=Path, metavar="DIR", help="write the output files to this directory")
    group.add_argument("--only", metavar="NAME,...", help="write only these files, of " + ", ".join(OUTPUTS))

    add_trial_arguments(parser)
    add_figure_arguments(parser)
    add_straighten_arguments(parser)


def run_command(args: Namespace) -> None:
    """Run the analysis that `args` describes. All arguments are validated before the computation starts."""
    written_paths = []
    with ProgressLine() as progress:
        progress.show_stage("Reading")
        inputs = _load_fit_inputs(args)
        dataset = inputs.dataset
        settings = inputs.settings
        trial_plan = TrialPlan.from_arguments(args, dataset, settings)
        writers = apply_figure_arguments(_select_writers(args, dataset, settings), args, inputs)
        with (
            compile_in_advance(dataset, may_fork=args.owns_process),
            trial_plan.open_executor(args) as executor,  # an unreachable scheduler fails before the analysis
        ):
            result = _run_analysis(dataset, settings, progress)
            chance, stability = trial_plan.run_trials(result, executor, progress)
        writers = {name: writer.reporting(chance, stability) for name, writer in writers.items()}
        progress.show_stage("Measuring the band")
        extras = [name for name in _SUMMARY_EXTRAS_HELP if getattr(args, name)]
        if not args.json:
            extras.append("significance")
        report = summary(dataset, result, extras, chance, stability)
        if writers:
            written_paths = write_exports(
                args.out, writers, dataset, result, progress, may_fork=args.owns_process
            )
    stale_paths = find_stale_files(args.out, written_paths, OUTPUTS) if written_paths else []
    if names := ",".join(result.corrections):
        report["notes"].append(f"To undo the automatic corrections, add --no-correct {names}.")
    report["notes"] += _suggest_arguments(dataset)
    report["notes"] += _format_output_notes(args, writers, stale_paths)
    if args.json:
        report["files"] = list(map(str, written_paths))
        report["stale_files"] = list(map(str, stale_paths))
        print(to_json(report))
        return
    fields = list(format_summary_fields(report))
    if written_paths:
        fields.append(("Written", f"in {args.out}: {_join_filenames(written_paths)}"))
    notes = filter(None, dict.fromkeys([result.advice, *report["notes"], *result.warnings]))
    print_report(result.claim, fields, notes, [format_feature_table(report), format_comparison_table(report)])


def _load_fit_inputs(args: Namespace) -> SavedAnalysis:
    """Call `load_inputs`, and apply the arguments that only `fit` has."""
    if args.n is not None or args.sample is not None:
        rule = "be used with a simulated --example"
        require(args.example in EXAMPLES, "--n and --sample", rule, args.example, "a file")
    require(args.out or not args.only, "--only", "be used with --out DIR", args.only, "no --out")
    seed = args.sample or 0
    require(seed >= 0, "--sample", "be non-negative", seed)
    inputs = load_inputs(args, args.n, seed)
    dataset = inputs.dataset
    if args.compare:
        ridge_dim = inputs.settings.ridge_dim
        require(ridge_dim == 1, "--compare", "be used with --ridge-dim 1", ridge_dim)
        column, value = parse_comparison(dataset.table, args.compare)
        dataset = replace(dataset, selection=replace(dataset.selection, compare=column, compare_value=value))
    if args.lines:
        dim = len(dataset.selection.columns)
        require(dim == 2, "--lines", "be used with two coordinate columns", dim)
        dataset = dataset.with_lines(args.lines, table=args.lines_table)
    if args.tolerance is not None:
        require(dataset.lines, "--tolerance", "be used with --lines", args.tolerance, "no lines")
        require(0 < args.tolerance < math.inf, "--tolerance", "be positive and finite", args.tolerance)
        dataset = replace(dataset, tolerance=args.tolerance)
    return replace(inputs, dataset=dataset)


def _select_writers(args: Namespace, dataset: Dataset, settings: Settings) -> dict[str, Writer]:
    """Validate `--out` and `--only`, and return the writers of the requested files by filename."""
    straighten_writers = select_straighten_writers(args, dataset, settings)
    if args.out is None:
        return {}
    _validate_output_directory(args.out, args.files)
    registry = dict(OUTPUTS)
    if args.footprint:
        registry[_FOOTPRINT_FILENAME] = Writer("Footprint", encode_footprint_geojson)
    writers = choose_writers(dataset, settings, parse_name_list(args.only) if args.only else None, registry)
    if SCRIPT_FILENAME in writers:  # absolute paths let the script run from any working directory
        data_paths = [str(path.resolve()) for path in args.files]
        encode_with_paths = partial(
            encode_script,
            data=data_paths[0] if len(data_paths) == 1 else data_paths,
            saved=str(args.out.resolve() / SAVED_ANALYSIS_FILENAME),
        )
        writers[SCRIPT_FILENAME] = replace(writers[SCRIPT_FILENAME], write=encode_with_paths)
        if needs_saved_analysis(dataset):
            writers[SAVED_ANALYSIS_FILENAME] = OUTPUTS[SAVED_ANALYSIS_FILENAME]
    writers |= straighten_writers
    input_paths = [path for path in (*args.files, args.window, args.lines) if path]
    _validate_output_paths([args.out / name for name in writers], input_paths)
    return writers


def _validate_output_directory(output_directory: Path, data_paths: list[Path]) -> None:
    is_usable = output_directory.is_dir() or not output_directory.exists()
    require(is_usable, "--out", "be a directory", output_directory, f"the file {output_directory}")
    for data_directory in filter(Path.is_dir, data_paths):  # the next run would read the outputs as data
        is_outside = not output_directory.resolve().is_relative_to(data_directory.resolve())
        require(is_outside, "--out", f"be outside the input directory {data_directory}", output_directory)


def _validate_output_paths(output_paths: list[Path], input_paths: list[Path]) -> None:
    """Raise `ValueError` if an output would overwrite an input, including through a link."""
    for output_path in output_paths:
        for input_path in input_paths:
            if output_path.exists() and output_path.samefile(input_path):
                raise ValueError(
                    f"writing {output_path} would overwrite the input {input_path}. "
                    "Use a different --out directory, or exclude that file with --only."
                )


def _run_analysis(dataset: Dataset, settings: Settings, progress: ProgressLine) -> Result:
    analysis = dataset.analysis
    if settings.bandwidth is None:
        progress.show_stage("Choosing the bandwidth")
        analysis.automatic_bandwidth(settings)
    progress.show_stage("Tracing the ridge")
    result = analysis.result(settings)
    progress.show_bar("Resampling", 0, settings.replicates)
    if progress.is_visible:
        for partial_result in iterate_partial_results(result):
            progress.show_bar("Resampling", partial_result.settings.replicates, settings.replicates)
    result.run_bootstrap()
    return result


def _suggest_arguments(dataset: Dataset) -> Iterator[str]:
    """Yield a note if the data suggest using `--counts` or `--location-error`."""
    table = dataset.table
    selection = dataset.selection
    if selection.weights and not selection.counts and weights_or_counts(table, selection.weights):
        yield (
            f"The weights in {selection.weights!r} are whole numbers. If they count observations, give them "
            "as --counts: as weights they make the band too wide."
        )
    if not selection.location_error and (candidates := find_error_columns(table, selection)):
        names = ",".join(candidates[0])
        yield f"The file seems to have location errors. To use them, add --location-error {names!r}."


def _format_output_notes(
    args: Namespace, writers: dict[str, Writer], stale_paths: list[Path]
) -> Iterator[str]:
    """Yield notes about the footprint file and about the files of an earlier run."""
    if args.footprint:
        if _FOOTPRINT_FILENAME in writers:
            location = str(args.out / _FOOTPRINT_FILENAME)
        else:
            location = f"the {_FOOTPRINT_FILENAME} that --out writes"
        yield (
            f"The window was traced from the points. Look at {location}; to change it, edit a copy and give "
            "that as --window."
        )
    if stale_paths:
        filenames = _join_filenames(stale_paths)
        yield f"{args.out} also holds files of an earlier run, which this one did not replace: {filenames}."


def _join_filenames(paths: Iterable[Path]) -> str:
    return ", ".join(path.name for path in paths)
