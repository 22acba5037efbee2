"""The options that every timing suite receives."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SuiteOptions:
    """The argument of each suite's `run_suite`.

    Attributes
    ----------
    temporary_directory
        Holds generated inputs and outputs, and is shared by the suites of one run.
    data_directory
        Contains the public catalogues. If it is None, their rows are omitted.
    baseline_python
        The interpreter of another checkout, whose server the `browser` and `maps` suites also time.
    """

    temporary_directory: Path
    data_directory: Path | None = None
    baseline_python: Path | None = None
