"""The straightened view outside the page: a HoloViews layout, and a PNG, SVG or PDF file."""

import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import holoviews as hv

from ridgeci_app.plots.base import HOLOVIEWS_LOCK
from ridgeci_app.plots.straightened import build_panels, describe_view
from ridgeci_core import Result
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import require
from ridgeci_core.maps import LIGHT
from ridgeci_core.writing import (
    FIGURE_FORMATS,
    StraightenedView,
    compute_straightened_view,
    encode_figure,
    write_files_atomically,
)

_FIGURE_WIDTH_INCHES = 7.0
_DPI = 300
_UNIT_HEIGHT_INCHES = 0.95
_MARGIN_HEIGHT_INCHES = 0.9
_CAPTION_WIDTH_CHARACTERS = 110
_LAYOUT_WIDTH_PIXELS = 700
_LAYOUT_UNIT_HEIGHT_PIXELS = 100


def plot_path(dataset: Dataset, result: Result, path_number: int | None = None, **options: Any) -> Any:
    """Return the straightened view of a path as a HoloViews layout, with options for Bokeh.

    Parameters
    ----------
    dataset : Dataset
    result : Result
        A result of `dataset.analysis`, for filaments.
    path_number : int, optional
        The number of one of `result.topology.paths`. Only a plot against distance needs none.
    **options
        `color` and `column` name the columns that color the points and that are plotted. `against` is
        "arc_length" or "distance".

    Returns
    -------
    holoviews.Layout
        One overlay for each panel.
    """
    view = compute_straightened_view(dataset, result, path_number, **options)
    with HOLOVIEWS_LOCK:
        overlays = []
        for panel in build_panels(view, LIGHT, "bokeh"):
            height = round(_LAYOUT_UNIT_HEIGHT_PIXELS * panel.relative_height)
            overlays.append(
                panel.overlay.opts(backend="bokeh", frame_width=_LAYOUT_WIDTH_PIXELS, frame_height=height)
            )
        return hv.Layout(overlays).cols(1).opts(backend="bokeh", shared_axes=False)


def save_path_figure(
    filename: str | Path, dataset: Dataset, result: Result, path_number: int | None = None, **options: Any
) -> None:
    """Write the straightened view of a path to a file.

    Parameters
    ----------
    filename : str or Path
        Its extension is .png, .svg or .pdf.
    dataset, result, path_number, **options
        As for `plot_path`.
    """
    output_path = Path(filename)
    file_format = output_path.suffix.lower().removeprefix(".")
    require(file_format in FIGURE_FORMATS, "filename", "end in .png, .svg or .pdf", filename)
    content = render_view(compute_straightened_view(dataset, result, path_number, **options), file_format)
    write_files_atomically(output_path.parent, [(output_path.name, content)])


def render_view(view: StraightenedView, file_format: str) -> bytes:
    """Return the figure of `view` as a file in one of `FIGURE_FORMATS`."""
    title = f"Path {view.path.number}" if view.path else "All paths"
    return encode_figure(
        partial(_draw_view, view, title, describe_view(view, "matplotlib")), file_format, title
    )


def _draw_view(view: StraightenedView, title: str, caption: str) -> Any:
    # Matplotlib is slow to import.
    from holoviews.plotting.mpl import MPLRenderer
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize
    from matplotlib.figure import Figure

    with HOLOVIEWS_LOCK:
        panels = build_panels(view, LIGHT, "matplotlib")
        heights = [panel.relative_height for panel in panels]
        figure_height = _UNIT_HEIGHT_INCHES * sum(heights) + _MARGIN_HEIGHT_INCHES
        figure = Figure((_FIGURE_WIDTH_INCHES, figure_height), _DPI, layout="constrained")
        FigureCanvasAgg(figure)
        all_axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for panel, axes in zip(panels, all_axes, strict=True):
            MPLRenderer.instance().get_plot(panel.overlay, fig=figure, axis=axes)
    for panel, axes in zip(panels, all_axes, strict=True):
        axes.tick_params(labelbottom=bool(axes.get_xlabel()))
        if scale := panel.color_scale:
            mappable = ScalarMappable(Normalize(scale.low, scale.high), ListedColormap(scale.colors))
            color_bar = figure.colorbar(
                mappable, cax=axes.inset_axes((1.015, 0, 0.015, 1)), label=scale.label
            )
            if scale.ticks:
                values, texts = zip(*scale.ticks, strict=True)
                color_bar.set_ticks(values, labels=texts)
    all_axes[0].set_title(textwrap.fill(f"{title}. {caption}", _CAPTION_WIDTH_CHARACTERS), loc="left", size=8)
    figure.align_ylabels(all_axes)
    return figure
