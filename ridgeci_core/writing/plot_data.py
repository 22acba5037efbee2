"""Conversion of a data set and its result to the `PlotData` that the figure and the HTML file draw."""

from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.maps import PlotData, SplitPoints
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.writing.comparison import compare_dataset_samples, has_comparison
from ridgeci_core.writing.labels import get_axis_labels, get_length_unit


def build_plot_data(dataset: Dataset, result: Result, stability: Stability | None = None) -> PlotData:
    """Combine a result with its data set's axis titles, unit, CRS, lines, true ridge and two samples.

    Parameters
    ----------
    dataset : Dataset
    result : Result
    stability : Stability, optional
        The stability of `result`. The map marks each feature's recurrence.

    Returns
    -------
    PlotData
    """
    titles = tuple(
        f"{name} ({unit})" if unit not in ("", "deg") else name for name, unit in get_axis_labels(dataset)
    )
    true_ridge = dataset.true_ridge(result) if result.settings.ridge_dim == 1 else None
    split = dataset.split
    return PlotData(
        result,
        titles,
        get_length_unit(dataset),
        dataset.crs,
        dataset.lines,
        true_ridge,
        split=None if split is None else SplitPoints(dataset.rows.points, split.labels, split.names),
        comparison=compare_dataset_samples(dataset, result) if has_comparison(dataset, result) else None,
        stability=stability,
    )
