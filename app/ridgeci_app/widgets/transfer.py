"""The chunk size of file transfers over the websocket."""

import time

MIN_CHUNK_BYTES = 16 * 2**10
MAX_CHUNK_BYTES = 512 * 2**10  # if the rate then drops to 0.5 Mbit/s, it arrives before the page reloads
_TARGET_CHUNK_SECONDS = 1.0
_MAX_GROWTH_FACTOR = 2


class ChunkSizer:
    """Sizes the chunks of one transfer, so that each takes about a second at the measured rate.

    The receiver requests one chunk at a time. Every other message waits behind that chunk, including the
    pings by which the page and the server detect a lost connection.
    """

    def __init__(self) -> None:
        self._chunk_bytes = MIN_CHUNK_BYTES
        self._start_time: float | None = None

    def start_chunk(self) -> int:
        """Return the size in bytes of the next chunk. Call this as soon as the previous one has arrived."""
        now = time.monotonic()
        if self._start_time is not None:
            elapsed_seconds = max(now - self._start_time, _TARGET_CHUNK_SECONDS / _MAX_GROWTH_FACTOR)
            chunk_bytes = round(self._chunk_bytes * _TARGET_CHUNK_SECONDS / elapsed_seconds)
            self._chunk_bytes = min(max(chunk_bytes, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES)
        self._start_time = now
        return self._chunk_bytes
