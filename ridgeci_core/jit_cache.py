"""A disk cache for Numba's machine code, which replaces that of `cache=True`.

It uses private parts of Numba, for three reasons:

- Numba's cache imports the whole compiler before it loads a function, which slows down every start.
  `benchmarks/alternatives.py` measures the difference.
- Numba's cache has no checksum, so a damaged file raises an exception or crashes the process on every run.
- Numba's cache does not detect a change to a function or constant in another file.
"""

import hashlib
import logging
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class ChecksummedCache(FunctionCache):
    """Stores each signature of a function in one file, after a SHA-256 checksum.

    A file that is missing, unreadable, damaged or outdated is a cache miss, and a failed write is ignored.
    The directory is the one that Numba selects, so `NUMBA_CACHE_DIR` applies.

    Parameters
    ----------
    function : callable
        The Python function that Numba compiles.
    source_hash : str
        A hash of all source code that `function` depends on.

    Raises
    ------
    RuntimeError
        If no cache directory is writable.
    """

    def __init__(self, function: Callable[..., Any], source_hash: str) -> None:
        super().__init__(function)
        self._source_hash = source_hash

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the compiled function for the argument types `sig`, or None on a cache miss."""
        payload = self.read_payload(sig, target_context)
        if payload is None:
            _log_compilation_once()
            return None
        return self._impl.rebuild(target_context, pickle.loads(payload))

    def read_payload(self, sig: Any, target_context: Any) -> bytes | None:
        """Return the pickled function for the argument types `sig`, or None on a cache miss."""
        path = self._get_path(sig, target_context.codegen())
        with suppress(OSError):
            content = path.read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == self._compute_checksum(path, payload):
                return payload
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Write `data`, the compiled function for the argument types `sig`, atomically."""
        if not self._impl.check_cachable(data):
            return
        path = self._get_path(sig, data.codegen)
        payload = dumps(self._impl.reduce(data))
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex[:8]}.tmp")
        with suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                temporary_path.write_bytes(self._compute_checksum(path, payload) + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, sig: Any, codegen: Any) -> Path:
        """Return the file for these argument types on this processor model."""
        key = hashlib.sha256(repr((sig, codegen.magic_tuple())).encode()).hexdigest()[:16]
        return Path(self.cache_path) / f"{self._impl.filename_base}.{key}.nbc"

    def _compute_checksum(self, path: Path, payload: bytes) -> bytes:
        """Hash `payload` with its context, so that a renamed or outdated file does not match either."""
        context = f"{path.name} {self._source_hash} {numba.__version__}"
        return hashlib.sha256(context.encode() + payload).digest()


def is_cache_miss(function: Any, signature: tuple[Any, ...]) -> bool:
    """Return whether the compiled `function` has a disk cache, which lacks the argument types `signature`."""
    disk_cache = function._cache
    return (
        isinstance(disk_cache, ChecksummedCache)
        and disk_cache.read_payload(signature, function.targetctx) is None
    )


@cache
def _log_compilation_once() -> None:
    logging.getLogger("ridgeci").info(
        "Compiling for this machine. It takes a few seconds, and is kept for next time"
    )
