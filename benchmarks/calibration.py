"""Measure the coverage of the confidence region, and print the table as CSV.

    python -m benchmarks.calibration [--data DIRECTORY] [--workers N] [--only TEXT] [--one-bandwidth]

Each row runs once, with a sample count and a seed that are fixed before the run. Each of the two tables takes
about half an hour of processor time. docs/coverage.md shows the first, and docs/coverage.csv is the second.
"""

import argparse
import csv
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.catalogues import load_catalogue
from benchmarks.scenes import make_mixed_scene
from ridgeci_core import Analysis, Settings, make_sample
from ridgeci_core.arrays import round_to_significant_digits
from ridgeci_core.coverage import Study, Tally, process_pool
from ridgeci_core.examples import EXAMPLES, EmpiricalPopulation, Population

ALPHAS = (0.2, 0.1, 0.05)
PAPER_EXAMPLES = ("flat-ring", "uneven-ring", "sun-cross")
BANDWIDTH_FACTORS = (0.5, 1.0, 2.0)
PILOT_SAMPLE_COUNT = 9
COLUMNS = (
    "population",
    "statistic",
    "bootstrap",
    "n",
    "bandwidth",
    "bandwidth_factor",
    "samples",
    "coverage_80",
    "coverage_90",
    "coverage_95",
    "support_fraction",
)


@dataclass(frozen=True)
class Experiment:
    """One row of a coverage table.

    Attributes
    ----------
    bandwidth_factor
        Fixes the bandwidth at this multiple of the automatic one. If it is None and `overrides` has no
        bandwidth, each sample selects its own.
    overrides
        Fields of `Settings`.
    is_adaptive
        Whether to use the default local bandwidth and support, instead of one bandwidth and a density floor.
    """

    name: str
    population: Population
    point_count: int
    bandwidth_factor: float | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    sample_count: int = 400
    is_adaptive: bool = False

    @property
    def settings(self) -> Settings:
        single_bandwidth = {} if self.is_adaptive else {"adaptive": False, "density_floor": 0.05}
        return Settings(**{"n_boot": 250, **single_bandwidth, **self.overrides})

    @property
    def title(self) -> str:
        parts = [self.name]
        if not self.settings.log_density:
            parts.append("plain density")
        if self.settings.target == "unsmoothed":
            parts.append("unsmoothed")
        return ", ".join(parts)

    @property
    def label(self) -> str:
        return f"{self.title} {self.settings.statistic} {self.settings.bootstrap} {self.point_count:,}"

    @property
    def seed(self) -> int:
        """A hash of the row's description, so that no seed is selected by hand."""
        return zlib.crc32(f"{self.label} {self.bandwidth_factor}".encode())


def list_default_experiments(data_directory: Path | None) -> Iterator[Experiment]:
    """Yield the rows with default settings, in which each sample has its own bandwidth and support."""
    for name in (*PAPER_EXAMPLES, "cosmic-web", "polar-ring", "weighted-ring", "road-tracks", "helix"):
        yield Experiment(name, EXAMPLES[name], EXAMPLES[name].size, is_adaptive=True)
    for name in PAPER_EXAMPLES:
        example = EXAMPLES[name]
        overrides = {"bandwidth": example.bandwidth}
        yield Experiment(f"{name}, h given", example, example.size, overrides=overrides, is_adaptive=True)
    populations: dict[str, Population] = {
        "mixed": EmpiricalPopulation(make_sample(make_mixed_scene(0).points))
    }
    if data_directory:
        for name in ("World earthquakes", "SDSS slice", "Bay Area"):
            populations[name] = load_catalogue(data_directory, name).population
    for name, population in populations.items():
        yield Experiment(name, population, population.size, sample_count=200, is_adaptive=True)


def list_single_bandwidth_experiments(data_directory: Path | None) -> Iterator[Experiment]:
    """Yield the rows with one bandwidth and a density floor, as in the paper."""
    for name in PAPER_EXAMPLES:
        example = EXAMPLES[name]
        overrides = {"bandwidth": example.bandwidth, "n_boot": 1000}
        yield Experiment(name, example, example.size, overrides=overrides, sample_count=1000)
        yield Experiment(name, example, example.size, overrides={"target": "unsmoothed"})
    for name in ("polar-ring", "weighted-ring", "road-tracks", "helix", "sheet", "ring-4d"):
        example = EXAMPLES[name]
        overrides = {"bandwidth": example.bandwidth, "ridge_dim": example.ridge_dim}
        yield Experiment(name, example, example.size, overrides=overrides, sample_count=1000)
    if data_directory:
        yield from _list_catalogue_experiments(data_directory)
    for point_count, name, factor in product(
        (300, None, 100_000), PAPER_EXAMPLES, (*BANDWIDTH_FACTORS, None)
    ):
        yield Experiment(name, EXAMPLES[name], point_count or EXAMPLES[name].size, factor)
    variants = [("standardized", "multiplier"), ("raw", "empirical"), ("raw", "multiplier")]
    for point_count, (statistic, bootstrap), factor in product(
        (300, 2000, 100_000), variants, BANDWIDTH_FACTORS
    ):
        overrides = {"statistic": statistic, "bootstrap": bootstrap}
        yield Experiment("uneven-ring", EXAMPLES["uneven-ring"], point_count, factor, overrides)


def _list_catalogue_experiments(data_directory: Path) -> Iterator[Experiment]:
    for name in ("Bay Area", "SDSS cut", "Fiji"):
        population = load_catalogue(data_directory, name).population
        point_count = 10_000 if name == "Bay Area" else population.size
        for factor in (*BANDWIDTH_FACTORS, None):
            yield Experiment(name, population, point_count, factor)
        yield Experiment(name, population, point_count, 1.0, {"log_density": False})
        if name == "Bay Area":
            for overrides in ({}, {"bootstrap": "multiplier"}, {"statistic": "raw"}):
                yield Experiment(name, population, point_count, overrides={"bandwidth": 5.0, **overrides})


def run_experiment(experiment: Experiment, executor: Executor) -> list[Any]:
    """Run `experiment` once, and return its values in the order of `COLUMNS`."""
    settings = replace(experiment.settings, rng=experiment.seed)
    if experiment.bandwidth_factor is not None:
        draws = (
            experiment.population.draw(experiment.point_count, seed) for seed in range(PILOT_SAMPLE_COUNT)
        )
        bandwidths = [Analysis(draw.to_sample()).automatic_bandwidth(settings).bandwidth for draw in draws]
        bandwidth = round_to_significant_digits(experiment.bandwidth_factor * np.median(bandwidths))
        settings = replace(settings, bandwidth=bandwidth)
    study = Study(experiment.population, settings, experiment.point_count)
    trials = list(study.run(range(experiment.sample_count), executor))
    tallies = [Tally.of(trials, alpha) for alpha in ALPHAS]
    return [
        experiment.title,
        settings.statistic,
        settings.bootstrap,
        experiment.point_count,
        "automatic" if settings.bandwidth is None else f"{settings.bandwidth:g}",
        experiment.bandwidth_factor,
        tallies[0].samples,
        *(f"{100 * tally.coverage:.1f}" if tally.samples else "" for tally in tallies),
        f"{tallies[0].support_fraction:.2g}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="directory of the public catalogues, which are otherwise omitted"
    )
    parser.add_argument("--workers", type=int)
    parser.add_argument("--only", default="", help="run only the rows whose label contains this text")
    parser.add_argument(
        "--one-bandwidth", action="store_true", help="the table for one bandwidth and a floor"
    )
    args = parser.parse_args()
    list_experiments = list_single_bandwidth_experiments if args.one_bandwidth else list_default_experiments
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    with process_pool(args.workers) as executor:
        for experiment in list_experiments(args.data):
            if args.only in experiment.label:
                writer.writerow(run_experiment(experiment, executor))
                sys.stdout.flush()


if __name__ == "__main__":
    main()
