"""The ridgeci web app and command line.

`explore` shows the page in a notebook, and `RidgeViewer` embeds it in another Panel app. `plot_path` and
`save_path_figure` draw a path laid out straight.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ridgeci_app.plots.straightened_figure import plot_path, save_path_figure
    from ridgeci_app.server.notebook import explore
    from ridgeci_app.viewer import RidgeViewer

__all__ = ["RidgeViewer", "explore", "plot_path", "save_path_figure"]
_LAZY_EXPORT_MODULES = {
    "RidgeViewer": "ridgeci_app.viewer",
    "explore": "ridgeci_app.server.notebook",
    "plot_path": "ridgeci_app.plots.straightened_figure",
    "save_path_figure": "ridgeci_app.plots.straightened_figure",
}


def __getattr__(name: str) -> Any:
    """Import the public attribute `name` on first access, so that the command line does not import Panel."""
    if name not in _LAZY_EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORT_MODULES[name]), name)
