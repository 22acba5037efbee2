"""Cooperative interruption: a hook that lets a caller pause or cancel a long computation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

_LOCK_POLL_SECONDS = 0.02

_interrupt_hook: ContextVar[Callable[[], None] | None] = ContextVar("interrupt_hook", default=None)


@contextmanager
def install_interrupt_hook(hook: Callable[[], None]) -> Iterator[None]:
    """Install `hook` on the calling thread for the duration of the `with` block.

    Parameters
    ----------
    hook : callable
        Called without arguments after every few milliseconds of computation. It may block to pause the
        computation, or raise to cancel it.
    """
    token = _interrupt_hook.set(hook)
    try:
        yield
    finally:
        _interrupt_hook.reset(token)


def check_interrupt() -> None:
    """Call the installed interrupt hook, if there is one."""
    if hook := _interrupt_hook.get():
        hook()


@contextmanager
def hold_lock_interruptibly(lock: Lock) -> Iterator[None]:
    """Hold `lock` for the `with` block, calling `check_interrupt` periodically while waiting for it."""
    while not lock.acquire(timeout=_LOCK_POLL_SECONDS):
        check_interrupt()
    try:
        yield
    finally:
        lock.release()
