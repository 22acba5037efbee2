"""`ridgeci fit --chance` and `--stability`, which repeat the analysis many times in parallel."""

from argparse import ArgumentParser, Namespace
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass

from ridgeci_app.cli.terminal import ProgressLine
from ridgeci_app.cli.workers import add_executor_arguments, open_executor, run_trials, validate_worker_count
from ridgeci_core import Result, Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import (
    DEFAULT_RESAMPLE_COUNT,
    ChanceTest,
    ChanceTrialRunner,
    Stability,
    StabilityTrialRunner,
    require,
    resolve_resample_count,
    resolve_shuffle_count,
)


def add_trial_arguments(parser: ArgumentParser) -> None:
    """Add `--stability`, `--chance`, `--workers` and `--scheduler` to the `parser` of `fit`."""
    group = parser.add_argument_group("repeated analyses")
    help_texts = {
        "--stability": "give each filament, wall and junction its recurrence, and the counts a range; the "
        f"analysis is repeated for each of N resamples (default: {DEFAULT_RESAMPLE_COUNT})",
        "--chance": "test each filament or wall against the strongest that the data's clumps give anywhere, "
        "when placed at random; the analysis is repeated for each of N shuffles (default: 99)",
    }
    for flag, help_text in help_texts.items():
        group.add_argument(flag, type=int, nargs="?", const=True, metavar="N", help=help_text)
    add_executor_arguments(group)


@dataclass(frozen=True)
class TrialPlan:
    """The requested numbers of trials. 0 means that the flag was not given."""

    shuffle_count: int
    resample_count: int

    @classmethod
    def from_arguments(cls, args: Namespace, dataset: Dataset, settings: Settings) -> TrialPlan:
        """Validate the flags of `add_trial_arguments`.

        Parameters
        ----------
        args : Namespace
            The arguments of `fit`.
        dataset : Dataset
            `--chance` requires two or three coordinate columns.
        settings : Settings
            Its `alpha` determines the minimum and the default number of shuffles.

        Returns
        -------
        TrialPlan
        """
        validate_worker_count(args.workers)
        shuffle_count = resample_count = 0
        if args.chance is not None:
            dim = len(dataset.selection.columns)
            require(dim <= 3, "--chance", "be used with two or three coordinate columns", dim)
            count = None if args.chance is True else args.chance
            shuffle_count = resolve_shuffle_count(count, settings.alpha, "--chance")
        if args.stability is not None:
            count = None if args.stability is True else args.stability
            resample_count = resolve_resample_count(count, "--stability")
        if not (shuffle_count or resample_count):
            for flag, value in (("--workers", args.workers), ("--scheduler", args.scheduler)):
                require(value is None, flag, "be used with --chance or --stability", value, "neither")
        return cls(shuffle_count, resample_count)

    def open_executor(self, args: Namespace) -> AbstractContextManager[Executor | None]:
        """Open the executor that `args` selects. It starts no process if there are no trials."""
        return open_executor(args, max(self.shuffle_count, self.resample_count))

    def run_trials(
        self, result: Result, executor: Executor | None, progress: ProgressLine
    ) -> tuple[ChanceTest | None, Stability | None]:
        """Return what `result.chance_test` and `result.estimate_stability` do, each if it is requested."""
        chance = stability = None
        if self.shuffle_count:
            shuffles = run_trials(
                ChanceTrialRunner(result), self.shuffle_count, executor, progress, "Shuffling"
            )
            chance = ChanceTest.of(result, shuffles)
        if self.resample_count:
            stage = "Analyzing resamples"
            trials = run_trials(StabilityTrialRunner(result), self.resample_count, executor, progress, stage)
            stability = Stability.from_trials(result, trials)
        return chance, stability
