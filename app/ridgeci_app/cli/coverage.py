"""`ridgeci coverage`: draw repeated samples, and count the confidence sets that contain their targets."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from statistics import mean, median
from typing import Any

from ridgeci_app.cli.inputs import load_inputs
from ridgeci_app.cli.options import add_shared_arguments
from ridgeci_app.cli.terminal import ProgressLine, print_report
from ridgeci_app.cli.workers import add_executor_arguments, open_executor, validate_worker_count
from ridgeci_core.coverage import STUDY_TYPES, BandStudy, BandTrial, Study, Tally, Trial
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import format_count, format_length, format_level, require
from ridgeci_core.writing import get_length_unit, to_json


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `coverage` to `parser`."""
    add_shared_arguments(parser)
    group = parser.add_argument_group("study")
    group.add_argument(
        "--judge",
        choices=list(STUDY_TYPES),
        default="region",
        help="the paper's ridge region against the true ridge, or each path's band against the curve that "
        "generated its points (default: %(default)s)",
    )
    group.add_argument("--samples", type=int, default=200, help="number of samples (default: %(default)s)")
    group.add_argument("--n", type=int, help="points per sample (default: the size of the example or file)")
    add_executor_arguments(group)
    group.add_argument("--json", action="store_true", help="print one JSON object instead of the summary")


def run_command(args: Namespace) -> None:
    """Run the coverage study that `args` describes, and print its summary."""
    require(args.samples >= 1, "--samples", "be at least 1", args.samples)
    validate_worker_count(args.workers)
    trials: list[Trial | BandTrial] = []
    missed_indices = []
    with ProgressLine() as progress:
        progress.show_stage("Reading")
        inputs = load_inputs(args)
        dataset = inputs.dataset
        settings = inputs.settings
        study = STUDY_TYPES[args.judge](dataset.population, settings, args.n)
        progress.show_bar("Sampling", 0, args.samples)
        with open_executor(args, args.samples) as executor:
            for trial in study.run(args.samples, executor):
                trials.append(trial)
                if trial.covers(settings.alpha) is False:  # None means that nothing is judged
                    missed_indices.append(trial.index)
                progress.show_bar("Sampling", len(trials), args.samples, f"missed: {len(missed_indices):,}")
    report = _summarize_study(dataset, study, trials) | {"judge": args.judge, "missed": missed_indices}
    if args.json:
        print(to_json(report))
    else:
        _print_study_report(report)


def _summarize_study(
    dataset: Dataset, study: Study | BandStudy, trials: list[Trial | BandTrial]
) -> dict[str, Any]:
    settings = study.settings
    tally = Tally.of(trials, settings.alpha)
    extents = [trial.extent for trial in trials if isinstance(trial, BandTrial)]
    return {
        "name": dataset.table.name,
        "n": study.n or study.population.size,
        "samples": len(trials),
        "judged": tally.samples,
        "hits": tally.hits,
        "level": 1 - settings.alpha,
        "coverage": tally.coverage,
        "interval": tally.interval,
        "support_fraction": tally.support_fraction,
        "bandwidth": median(trial.bandwidth for trial in trials),
        "unit": get_length_unit(dataset),
        "settings": asdict(settings) | {"rho_n": settings.rho},
    } | ({"extent": mean(extents)} if extents else {})


def _format_headline(report: dict[str, Any]) -> str:
    settings = report["settings"]
    level = format_level(settings["alpha"])
    if report["judge"] == "band":
        if not report["judged"]:
            return "No sample had a path along a true curve, so there was no band to judge."
        hit_ratio = f"{report['hits']:,} of {format_count(report['judged'], 'path')}"
        samples = format_count(report["samples"], "sample")
        return f"The {level} band held the true centerline along {hit_ratio}, in {samples}."
    if not report["judged"]:
        return "No sample had any true ridge in its support, so there was nothing to cover."
    hit_ratio = f"{report['hits']:,} of {format_count(report['judged'], 'sample')}"
    return f"The {level} ridge region held the whole {settings['target']} ridge in {hit_ratio}."


def _print_study_report(report: dict[str, Any]) -> None:
    settings = report["settings"]
    fields = []
    notes = []
    if report["judged"]:
        low, high = report["interval"]
        fields.append(("Coverage", f"{report['coverage']:.1%} (95% interval {low:.1%} to {high:.1%})"))
    if report["judge"] == "band":
        fields.append(("Judged", f"{report['extent']:.0%} of the true centerlines, on average"))
        notes.append("A path is judged where it follows a true centerline, away from free ends.")
        replicates = f"{settings['n_boot']:,} replicates"
    else:
        replicates = f"{settings['n_boot']:,} {settings['bootstrap']} replicates, {settings['statistic']}"
        if 0 < report["judged"] < report["samples"]:
            excluded = format_count(report["samples"] - report["judged"], "more sample")
            notes.append(f"Not counted: {excluded} with no true ridge in the support.")
    bandwidth = format_length(report["bandwidth"], report["unit"])
    if settings["bandwidth"] is None:
        bandwidth += " (median of the automatic choices)"
    fields += [
        (report["judge"].capitalize(), f"{100 * report['support_fraction']:.3g}% of the support, on average"),
        ("Population", f"{report['name']}, {report['n']:,} points a sample"),
        ("Bandwidth", bandwidth),
        ("Bootstrap", replicates),
    ]
    print_report(_format_headline(report), fields, notes)
