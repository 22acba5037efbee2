import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from ridgeci_app.cli import main
from ridgeci_core.examples import EXAMPLES


class CommandOutput(NamedTuple):
    exit_status: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(capsys):
    """A function that runs `ridgeci` in this process and returns a `CommandOutput`."""

    def run_command(*arguments):
        capsys.readouterr()
        try:
            exit_status = main(list(map(str, arguments)))
        except SystemExit as system_exit:
            exit_status = system_exit.code
        return CommandOutput(exit_status, *capsys.readouterr())

    return run_command


@pytest.fixture
def run_cli_json(run_cli):
    """A function that runs `ridgeci` with `--json`, asserts success, and returns the parsed output."""

    def run_command(*arguments):
        exit_status, stdout, stderr = run_cli(*arguments, "--json")
        assert (exit_status, stderr) == (0, "")
        return json.loads(stdout, parse_constant=pytest.fail)

    return run_command


@pytest.fixture
def quakes_path(tmp_path):
    """The path of a CSV file of 601 earthquakes on a ring. The first row has no latitude."""
    rng = np.random.default_rng(0)
    x, y = EXAMPLES["flat-ring"].draw(601).points.T
    times = pd.date_range("2020-01-01", periods=601, freq="6h")
    frame = pd.DataFrame({"time": times, "lat": y, "lon": x - 120, "mag": rng.uniform(1, 5, 601).round(1)})
    frame.loc[0, "lat"] = np.nan
    path = tmp_path / "quakes.csv"
    frame.to_csv(path, index=False)
    return path
