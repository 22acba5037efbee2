"""Background computation of the layers that depend on the map's viewport."""

from collections.abc import Callable, Iterable
from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.plots.map import MapPlot
from ridgeci_core.maps import Viewport


class LayerRenderer:
    """Runs one rendering job at a time on the explorer's worker.

    Parameters
    ----------
    explorer : Explorer
    plot : MapPlot
        The map that defines the viewport.
    on_output : callable
        Called with the items of each tuple that a job yields, unless the data have changed meanwhile.
    """

    def __init__(self, explorer: Explorer, plot: MapPlot, on_output: Callable[..., None]) -> None:
        self._explorer = explorer
        self._plot = plot
        self._on_output = on_output
        self._last_request: Any = None

    def submit_job(self, job: Callable[..., Iterable[tuple[Any, ...]]], *arguments: Any) -> None:
        """Run `job(viewport, *arguments)` in the background.

        Nothing is submitted if the plot has no size yet or an outdated projection, or if the viewport, data
        and `arguments` equal those of the previous job.
        """
        explorer = self._explorer
        plot = self._plot
        if plot.frame_size is None or plot.projection != explorer.projection:
            return
        projected_data = explorer.projected_data
        viewport = Viewport(plot.projection, plot.view, *plot.frame_size)

        def handle_output(output: tuple[Any, ...]) -> None:
            if explorer.projected_data is projected_data:
                self._on_output(*output)

        request = (viewport, projected_data, arguments)
        if request != self._last_request:
            self._last_request = request
            explorer.worker.submit_job(
                f"render {id(self)}", job(viewport, *arguments), handle_output, explorer.store.report_error
            )
