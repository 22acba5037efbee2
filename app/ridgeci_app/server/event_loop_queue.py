"""A priority queue for the event loop's time, so that a user's change never waits behind opening pages."""

import asyncio
import heapq
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context
from itertools import count

_URGENCY_SECONDS = 0.25  # the longest that a change holds back other sessions, and that they wait at a time
_POLL_SECONDS = 0.005
# Between two long tasks the loop pauses, because a message needs several iterations to reach its callback.
_PAUSE_FRACTION = 0.2
_MAX_PAUSE_SECONDS = 0.01


class EventLoopQueue:
    """Admits the sessions' deferrable tasks one at a time, and none while a user's change is urgent.

    The task with the lowest rank is admitted first. A session's rank is its position in the order of
    opening, so that open pages precede new ones, and new ones complete one after another.
    """

    def __init__(self) -> None:
        self._counter = count(1)
        self._waiters: list[tuple[int, int, asyncio.Future[None]]] = []
        self._is_acquired = False
        self._urgency_deadlines: dict[int, float] = {}

    def allocate_rank(self) -> int:
        """Return a positive rank that is higher than all earlier ones."""
        return next(self._counter)

    def set_urgent(self, rank: int, is_urgent: bool) -> None:
        """Record, from any thread, whether the session of `rank` has a change that is not yet displayed."""
        if is_urgent:
            self._urgency_deadlines[rank] = time.monotonic() + _URGENCY_SECONDS
        else:
            self._urgency_deadlines.pop(rank, None)

    @asynccontextmanager
    async def acquire(self, rank: int) -> AsyncIterator[None]:
        """Wait until a task of `rank` is admitted, and admit no other during the block."""
        loop = asyncio.get_running_loop()
        if self._is_acquired:
            waiter = loop.create_future()
            heapq.heappush(self._waiters, (rank, next(self._counter), waiter))
            await waiter
        self._is_acquired = True
        start_time = time.monotonic()
        try:
            await self._wait_for_urgent_changes()
            start_time = time.monotonic()
            yield
        finally:
            pause_seconds = min(_PAUSE_FRACTION * (time.monotonic() - start_time), _MAX_PAUSE_SECONDS)
            loop.call_later(pause_seconds if self._waiters else 0, self._admit_next, context=Context())

    async def _wait_for_urgent_changes(self) -> None:
        max_deadline = time.monotonic() + _URGENCY_SECONDS
        while time.monotonic() < min(max(self._urgency_deadlines.copy().values(), default=0), max_deadline):
            await asyncio.sleep(_POLL_SECONDS)

    def _admit_next(self) -> None:
        while self._waiters:
            *_, waiter = heapq.heappop(self._waiters)
            if not waiter.cancelled():
                waiter.set_result(None)
                return
        self._is_acquired = False
