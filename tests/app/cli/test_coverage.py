import sys

import pytest

from ridgeci_core import Settings
from ridgeci_core.coverage import BandStudy, Study, Tally
from ridgeci_core.examples import EXAMPLES

STUDY_FLAGS = "--example flat-ring --n 300 --bandwidth 0.25 --alpha 0.5 --n-boot 50 --samples 9"
STUDY_COMMAND = ("coverage", *STUDY_FLAGS.split())


def test_report_matches_python_api_for_any_worker_count(run_cli_json):
    study = Study(EXAMPLES["flat-ring"], Settings(bandwidth=0.25, alpha=0.5, n_boot=50), 300)
    tally = Tally.of(list(study.run(9)), 0.5)
    report = run_cli_json(*STUDY_COMMAND, "--workers", 1)
    assert (report["hits"], report["judged"], tuple(report["interval"])) == (tally.hits, 9, tally.interval)
    assert report["support_fraction"] == pytest.approx(tally.support_fraction)
    assert len(report["missed"]) == 9 - tally.hits
    assert run_cli_json(*STUDY_COMMAND, "--workers", 2) == report


def test_band_report_matches_python_api(run_cli, run_cli_json):
    study = BandStudy(EXAMPLES["flat-ring"], Settings(bandwidth=0.25, alpha=0.5, n_boot=50), 300)
    tally = Tally.of(list(study.run(3)), 0.5)
    command = (*STUDY_COMMAND, "--judge", "band", "--samples", 3, "--workers", 1)
    report = run_cli_json(*command)
    assert (report["judge"], report["hits"], report["judged"]) == ("band", tally.hits, tally.samples)
    assert f"centerline along {tally.hits} of {tally.samples} paths, in 3 samples" in run_cli(*command).stdout


def test_dask_cluster_matches_serial_run(run_cli_json):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        # Even without a dashboard, the scheduler serves HTTP, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        report = run_cli_json(*STUDY_COMMAND, "--scheduler", cluster.scheduler_address)
        assert report == run_cli_json(*STUDY_COMMAND, "--workers", 1)


def test_catalogue_file_is_used_as_population(run_cli, quakes_path):
    flags = "--bandwidth 30 --n-boot 50 --samples 3 --workers 1"
    exit_status, stdout, _ = run_cli("coverage", quakes_path, *flags.split())
    assert exit_status == 0
    for expected in ("of 3 samples", "95% interval", "of the support", "quakes.csv, 600 points a sample"):
        assert expected in stdout


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--samples 0", "--samples must"),
        ("--workers 0", "--workers must"),
        ("--workers 1 --n 3", "n must"),
        ("--workers 1 --example noise", "known ridge"),
        ("--workers 1 --example sheet --judge band", "known curves"),
        ("--scheduler unused", "'dask' extra"),
    ],
)
def test_invalid_arguments_are_rejected(run_cli, monkeypatch, flags, expected_message):
    monkeypatch.setitem(sys.modules, "distributed", None)
    exit_status, stdout, stderr = run_cli(*STUDY_COMMAND, *flags.split())
    assert (exit_status, stdout) == (2, "")
    assert expected_message in stderr
