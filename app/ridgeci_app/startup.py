"""Settings of the whole process that shorten a command's start and its exit."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# These are slow to import and seldom used. SciPy imports the first three, and Numba the fourth.
DEFERRED_MODULES = ("numpy.f2py", "numpy.testing", "scipy.spatial.transform", "yaml", "scipy.ndimage")
_BATCH_COLLECTION_THRESHOLD = 100_000  # allocations


class _DeferringFinder:
    """An import hook with which each of `DEFERRED_MODULES` is executed only when an attribute is read."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in DEFERRED_MODULES else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def configure_process() -> None:
    """Defer `DEFERRED_MODULES`, and make linear algebra serial. Call it before NumPy is imported.

    The matrices are small, so OpenBLAS's threads would only take the cores from the program's own.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _DeferringFinder)


@contextmanager
def reduce_garbage_collection() -> Iterator[None]:
    """Collect garbage seldom in the block, and not at the interpreter's exit, which must follow it."""
    gc.set_threshold(_BATCH_COLLECTION_THRESHOLD)
    try:
        yield
    finally:
        gc.freeze()


@contextmanager
def freeze_allocations() -> Iterator[None]:
    """Disable garbage collection in the block, and exempt all objects that exist at its end from later ones.

    Use it around imports and the creation of long-lived objects, which the collector then never traverses.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
