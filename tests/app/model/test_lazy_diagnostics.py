"""The diagnostics are computed only while their tab is open."""

from collections import Counter

import pytest

from ridgeci_core import Result

DIAGNOSTIC_METHODS = ("sharpness", "flatness_test", "literal_formulas")


@pytest.fixture(autouse=True)  # autouse, so that it also counts the calls of the first analysis of `explorer`
def call_counts(monkeypatch):
    """The number of calls of each of the `DIAGNOSTIC_METHODS` of `Result`."""
    counts = Counter()

    def count_calls(method):
        def call_method(*arguments, **options):
            counts[method.__name__] += 1
            return method(*arguments, **options)

        return call_method

    for name in DIAGNOSTIC_METHODS:
        monkeypatch.setattr(Result, name, count_calls(getattr(Result, name)))
    return counts


def test_diagnostic_methods_are_called_only_while_tab_is_open(explorer, call_counts):
    assert explorer.band is not None
    assert explorer.diagnostics is None
    assert not call_counts

    explorer.diagnostics_open = True
    explorer.worker.wait_until_idle()
    assert explorer.diagnostics is not None
    assert call_counts.keys() == set(DIAGNOSTIC_METHODS)

    call_counts.clear()
    previous_band = explorer.band
    explorer.param.update(diagnostics_open=False, alpha=0.2)
    explorer.worker.wait_until_idle()
    assert explorer.band is not previous_band
    assert explorer.diagnostics is None
    assert not call_counts
