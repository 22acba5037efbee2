"""`explore`, which shows the page in a notebook through an iframe and a server inside the kernel."""

import asyncio
import html
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from itertools import count
from secrets import token_hex
from threading import Thread
from typing import Any

from ridgeci_app.model.in_memory_source import create_in_memory_source
from ridgeci_app.model.limits import ResourceLimits
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.server import application, process
from ridgeci_app.server.access import AccessPolicy
from ridgeci_app.server.session_registry import SessionRegistry
from ridgeci_core.dataset import Dataset

_MAX_RETAINED_DATASETS = 8  # bounds the kernel's memory when a cell is run repeatedly
_call_counter = count(1)


@dataclass(frozen=True)
class NotebookFrame:
    """An iframe that a notebook displays.

    Attributes
    ----------
    url : str
        The page's URL, which also opens in a separate tab.
    height : int
        The height in pixels.
    """

    url: str
    height: int

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{html.escape(self.url)}" title="ridgeci" allow="clipboard-write" '
            f'style="width: 100%; height: {self.height}px; border: 0"></iframe>'
        )


def explore(
    points: Any,
    *,
    columns: Sequence[str | int] | None = None,
    geometry: str | None = None,
    weights: str | None = None,
    groups: str | None = None,
    window: Any = None,
    height: int = 720,
    port: int = 0,
    **settings: Any,
) -> NotebookFrame:
    """Show the explorer for `points` in a notebook.

    The kernel serves the page on its loopback address, under a random path.

    Parameters
    ----------
    points : array-like of shape (n, d) or DataFrame
        The data, which are copied.
    columns : sequence of str or int, optional
        The coordinate columns. By default they are inferred, as for a file.
    geometry : str, optional
        By default it is inferred, as for a file.
    weights, groups : str, optional
        Column names.
    window : optional
        As for `confidence_region`.
    height : int
        The height of the iframe in pixels.
    port : int
        The server's port; 0 selects a free one.
    **settings
        As for `confidence_region`.

    Returns
    -------
    NotebookFrame

    Raises
    ------
    ValueError
        If the data or a setting is invalid.
    """
    source_key = f"notebook-{next(_call_counter)}"
    title = source_key.replace("-", " data ").capitalize()
    options: dict[str, Any] = {"columns": columns, "geometry": geometry, "weights": weights, "groups": groups}
    options |= settings | {"window": window}
    source = create_in_memory_source(source_key, title, points, **options)
    registry, url = _get_or_start_server(port)
    registry.load_dataset(source.initial_spec)  # so that invalid data raise in the cell
    builtin_sources = {
        key: registered
        for key, registered in registry.sources.items()
        if not isinstance(registered.content, Dataset)
    }
    previous_items = [item for item in registry.sources.items() if item[0] not in builtin_sources]
    retained_sources = dict(previous_items[: _MAX_RETAINED_DATASETS - 1])
    registry.sources = {source_key: source} | retained_sources | builtin_sources
    return NotebookFrame(f"{url}?data={source_key}", int(height))


@cache
def _get_or_start_server(port: int) -> tuple[DatasetRegistry, str]:
    """Return the registry and URL of the server on `port`.

    The server has its own thread and event loop, so that the page responds while a cell runs.
    """
    access = AccessPolicy(prefix=f"/{token_hex(16)}", allow_framing=True)
    registry = DatasetRegistry()
    listener = process.create_listener(access.address, port)
    startup: Future[object] = Future()

    async def run_server() -> None:
        try:
            sessions = SessionRegistry(registry, ResourceLimits())
            startup.set_result(application.start_server([listener], access, sessions))
        except Exception as error:
            startup.set_exception(error)
        else:
            await asyncio.Event().wait()

    Thread(target=asyncio.run, args=[run_server()], daemon=True).start()
    startup.result()
    return registry, access.format_url(listener.getsockname()[1])
