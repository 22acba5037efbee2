"""Startup and shutdown of `ridgeci serve`, ordered to minimize the time until the first band is drawn."""

import asyncio
import logging
import socket
import sys
import webbrowser
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING

from ridgeci_app.model.limits import ResourceLimits, get_cpu_count
from ridgeci_app.model.sharing_options import SharingOptions
from ridgeci_app.server import process
from ridgeci_app.server.access import AccessPolicy, PasswordCredentials
from ridgeci_app.server.logs import configure_logging
from ridgeci_app.startup import freeze_allocations

if TYPE_CHECKING:
    from ridgeci_app.model.registry import DatasetRegistry

_CACHE_FRACTION = 0.4  # of the memory limit
_MAX_PROCESSES = 15  # more would take longer to start than most jobs run


def run_server(
    files: list[Path],
    access: AccessPolicy,
    limits: ResourceLimits,
    *,
    port: int,
    open_browser: bool,
    sharing: SharingOptions | None = None,
) -> None:
    """Serve the page until SIGINT or SIGTERM. This changes process-wide settings.

    Parameters
    ----------
    files : list of Path
        Data files or saved analyses, listed first in the page's menu.
    access : AccessPolicy
        The address, allowed hosts and credentials.
    limits : Limits
        The limits on sessions, memory and CPU time.
    port : int
        The TCP port, or 0 for any free one.
    open_browser : bool
        Whether to open the page in the default browser.
    sharing : SharingOptions, optional
        Without it, sharing is disabled.
    """
    with process.create_listener(access.address, port) as listener:
        stop_requested = Event()
        # A KeyboardInterrupt during an import could surface as any other exception.
        process.install_shutdown_handler(stop_requested.set)
        configure_logging()
        with freeze_allocations():
            from ridgeci_app.model.registry import DatasetRegistry
            from ridgeci_app.model.share_store import ShareStore
            from ridgeci_app.model.worker import Worker

            share_store = ShareStore(sharing) if sharing else None
            cache_bytes = _CACHE_FRACTION * limits.max_memory_bytes
            datasets = DatasetRegistry(files, cache_bytes=cache_bytes, share_store=share_store)
        Worker.limits = replace(limits, max_processes=min(get_cpu_count() - 1, _MAX_PROCESSES))
        process.configure_interpreter()
        _announce_url(access, listener.getsockname()[1], open_browser)
        if sharing:
            logging.getLogger("ridgeci").info("Shared analyses are stored in %s", sharing.directory)
        try:
            # The browser starts and the first data set is analyzed while the page's libraries are imported.
            Worker().submit_job("first", datasets.warm_cache(), lambda _: None, lambda error: None)
            asyncio.run(_serve_until_stopped(listener, access, datasets, limits, stop_requested))
        finally:
            Worker.close_all()
    logging.getLogger("ridgeci").info("Stopped")


def _announce_url(access: AccessPolicy, port: int, open_browser: bool) -> None:
    """Print the URL and a generated password, and open the URL if `open_browser` is true."""
    page_url = access.format_url(port)
    print(f"ridgeci is at {page_url} (Ctrl-C stops it)")
    if isinstance(access.credentials, PasswordCredentials) and access.credentials.is_generated:
        print(f"The password is {access.credentials.password} (set RIDGECI_PASSWORD to choose your own)")
    sys.stdout.flush()
    if open_browser:
        Thread(target=webbrowser.open, args=[page_url], daemon=True).start()


async def _serve_until_stopped(
    listener: socket.socket,
    access: AccessPolicy,
    datasets: DatasetRegistry,
    limits: ResourceLimits,
    stop_requested: Event,
) -> None:
    with freeze_allocations():
        import ridgeci_app.views.explore_tab  # noqa: F401 (the first tab, which the page would import later)
        from ridgeci_app.server import application
        from ridgeci_app.server.bokeh_defaults import install_default_cache
        from ridgeci_app.server.session_registry import SessionRegistry

    install_default_cache()
    loop = asyncio.get_running_loop()
    stop_event = asyncio.Event()

    def request_stop() -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop_event.set)

    process.install_shutdown_handler(request_stop)
    if not stop_requested.is_set():
        server = application.start_server([listener], access, SessionRegistry(datasets, limits))
        await stop_event.wait()
        await server.stop_async()
