"""Export of a result's figure as a PNG, SVG or PDF file."""

from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.transforms import Bbox

from ridgeci_core.dataset import Dataset
from ridgeci_core.facade import Result
from ridgeci_core.figures.figure import draw_figure
from ridgeci_core.maps import Look
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.writing.figure_files import save_figure, use_figure_style
from ridgeci_core.writing.plot_data import build_plot_data


class _CachedFigure(NamedTuple):
    """The most recent figure of a result, which exports in other formats reuse."""

    dataset_ref: ref[Dataset]
    look: Look
    stability: Stability | None
    figure: Figure
    bounding_box: Bbox


_figure_cache: WeakKeyDictionary[Result, _CachedFigure] = WeakKeyDictionary()


def render_figure(
    dataset: Dataset,
    result: Result,
    file_format: str,
    look: Look | None = None,
    stability: Stability | None = None,
) -> bytes:
    """Render the figure of a result.

    Parameters
    ----------
    dataset : Dataset
    result : Result
    file_format : {"png", "svg", "pdf"}
    look : Look, optional
    stability : Stability, optional

    Returns
    -------
    bytes
        The content of the file.
    """
    result.run_bootstrap().build_catalogue()  # slow, so it runs before the lock is acquired
    look = look or Look()
    with use_figure_style():
        cached = _figure_cache.get(result)
        if (
            cached is None
            or cached.dataset_ref() is not dataset
            or (cached.look, cached.stability) != (look, stability)
        ):
            plot_data = build_plot_data(dataset, result, stability)
            cached = _CachedFigure(ref(dataset), look, stability, *draw_figure(plot_data, look))
            if look.pinned is not result:  # otherwise the entry would keep its own weak key alive
                _figure_cache[result] = cached
        for image in cached.figure.findobj(AxesImage):  # vector formats embed images without resampling
            image.set_interpolation("bilinear" if file_format == "png" else "none")
        return save_figure(cached.figure, file_format, result.claim, cached.bounding_box)
