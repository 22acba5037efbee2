"""Process-wide setup for a dedicated server: the listening socket, the interpreter and signal handling."""

import ctypes
import errno
import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Timer

_SHUTDOWN_TIMEOUT_SECONDS = 3.0
_M_ARENA_MAX = -8  # from malloc.h


def create_listener(address: str, port: int) -> socket.socket:
    """Return a non-blocking listening socket, on which connections queue until the server is ready.

    Parameters
    ----------
    address : str
        An IPv4 or IPv6 address.
    port : int
        The TCP port, or 0 for any free one.

    Returns
    -------
    socket.socket

    Raises
    ------
    ValueError
        If `port` is in use or privileged, or `address` is not assigned to this machine.
    """
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, port), family=family, backlog=512)
    except OSError as error:
        messages = {
            errno.EADDRINUSE: f"port {port} is in use; choose another with --port",
            errno.EACCES: f"port {port} needs privileges; choose one above 1023 with --port",
            errno.EADDRNOTAVAIL: f"--address must be assigned to this machine; got {address}",
        }
        if error.errno not in messages:
            raise
        raise ValueError(messages[error.errno]) from None
    listener.setblocking(False)
    return listener


def configure_interpreter() -> None:
    """Tune thread switching, malloc and garbage collection, so that one session does not delay the others."""
    sys.setswitchinterval(0.001)
    # Per-thread arenas retain the memory of closed sessions, as `benchmarks/alternatives.py` measures. The
    # public setting, MALLOC_ARENA_MAX, is read only when the process starts.
    call_glibc("mallopt", _M_ARENA_MAX, 1)
    gc.set_threshold(20_000)


def call_glibc(function_name: str, *arguments: int) -> None:
    """Call a function of the GNU C library, or do nothing on a platform that lacks it.

    Parameters
    ----------
    function_name : str
        The symbol, such as "malloc_trim".
    *arguments : int
        The function's arguments.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):
            getattr(ctypes.CDLL(None), function_name)(*arguments)


def install_shutdown_handler(callback: Callable[[], object]) -> None:
    """Call `callback` on SIGINT or SIGTERM, and force an exit if the process outlives the shutdown timeout.

    Parameters
    ----------
    callback : callable
        Starts the orderly shutdown, which a computation that cannot be interrupted may block.
    """

    def handle_signal(*_: object) -> None:
        exit_timer = Timer(_SHUTDOWN_TIMEOUT_SECONDS, os._exit, [0])
        exit_timer.daemon = True
        exit_timer.start()
        callback()

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_signal)
