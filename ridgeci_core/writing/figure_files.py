"""The style, lock and encoding that all exported figures share. Matplotlib is imported on first use."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox

# The metadata that omits the timestamp of each format, so that the output is reproducible.
_NO_TIMESTAMP: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
FIGURE_FORMATS = tuple(_NO_TIMESTAMP)
"""The file formats of a figure."""
_matplotlib_lock = Lock()  # Matplotlib's settings are global


@contextmanager
def use_figure_style() -> Iterator[None]:
    """Apply the settings of exported figures, and keep other threads from drawing one."""
    import matplotlib.style

    from ridgeci_core.figures.figure import RC_PARAMS

    with _matplotlib_lock, matplotlib.style.context(["default", RC_PARAMS]):
        yield


def save_figure(figure: Figure, file_format: str, title: str, bounding_box: Bbox | None = None) -> bytes:
    """Return the part `bounding_box` of `figure` as a file. Call it within `use_figure_style`."""
    stream = io.BytesIO()
    metadata: Any = {"Title": title, **_NO_TIMESTAMP[file_format]}
    figure.savefig(stream, format=file_format, bbox_inches=bounding_box, metadata=metadata)
    return stream.getvalue()


def encode_figure(draw_figure: Callable[[], Figure], file_format: str, title: str) -> bytes:
    """Draw a figure in the style of the exports, and return it as a file.

    Parameters
    ----------
    draw_figure : callable
        Returns the figure.
    file_format : {"png", "svg", "pdf"}
    title : str
        The title in the file's metadata.

    Returns
    -------
    bytes
    """
    with use_figure_style():
        return save_figure(draw_figure(), file_format, title)
