"""The export formats of the page and of `ridgeci fit --out`: the core's writers and the interactive HTML."""

from collections.abc import Iterable
from typing import Any

from ridgeci_core import Result, Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.writing import WRITERS, Writer, choose_writers


def _write_html(dataset: Dataset, result: Result, **options: Any) -> bytes:
    from ridgeci_app.standalone import render_standalone_html  # Bokeh is slow to import

    return render_standalone_html(dataset, result, **options)


OUTPUTS = {
    "map.html": Writer("Interactive map (HTML)", _write_html, (2, 3), drawn=True, reports_stability=True),
    **WRITERS,
}
"""The writer of each export, by file name."""


def select_outputs(
    dataset: Dataset, settings: Settings, names: Iterable[str] | None = None
) -> dict[str, Writer]:
    """Return the entries of `OUTPUTS` for an analysis.

    Parameters
    ----------
    dataset : Dataset
        The analyzed data.
    settings : Settings
        The settings of the analysis.
    names : iterable of str, optional
        The requested file names. The default is every export that applies to the analysis.

    Returns
    -------
    dict of str to Writer
    """
    return choose_writers(dataset, settings, names, OUTPUTS)
