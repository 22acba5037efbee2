"""Serve a minimal Panel or Bokeh page, whose timings are lower bounds for the app's.

    python -m benchmarks.speed.minimal_servers panel
    python -m benchmarks.speed.minimal_servers bokeh OUTLINES.npz

Each server imports its own libraries, so that its start-up time includes no others.
"""

import sys
from typing import Any


def create_panel_server() -> Any:
    """Return a server for a Panel page with one HoloViews plot."""
    import holoviews as hv
    import panel as pn

    def create_layout() -> Any:
        return pn.Column(hv.Curve([0, 1]))

    hv.extension("bokeh")
    return pn.serve(create_layout, address="127.0.0.1", port=0, start=False, show=False, verbose=False)


def create_bokeh_server(outlines_path: str) -> Any:
    """Return a server for a plot of the app's map size, with a slider that selects precomputed outlines.

    The arrays in `outlines_path` have shape (n, 2), and are named "<layer name> <slider value>".
    """
    import numpy as np
    from bokeh.layouts import column
    from bokeh.models import Slider
    from bokeh.plotting import figure
    from bokeh.server.server import Server

    with np.load(outlines_path) as archive:
        outlines = {name: dict(zip("xy", xy.T.astype("f4"), strict=True)) for name, xy in archive.items()}

    def populate_document(document: Any) -> None:
        plot = figure(width=740, height=620)
        slider = Slider(start=0, end=100, value=0)
        layers = [plot.patch([], [], name=name, fill_alpha=0.4) for name in ("possible", "rho_set")]

        def update_layers(attribute: str, old_value: int, new_value: int) -> None:
            for layer in layers:
                if outline := outlines.get(f"{layer.name} {new_value}"):
                    layer.data_source.data = outline

        slider.on_change("value", update_layers)
        document.add_root(column(slider, plot))

    return Server(populate_document, address="127.0.0.1", port=0, allow_websocket_origin=["*"])


def main() -> None:
    server = create_panel_server() if sys.argv[1] == "panel" else create_bokeh_server(sys.argv[2])
    server.start()
    print(f"http://127.0.0.1:{server.port}/", flush=True)
    server.io_loop.start()


if __name__ == "__main__":
    main()
