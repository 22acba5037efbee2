"""A bounded, thread-safe cache that computes each value once."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from weakref import WeakValueDictionary

from ridgeci_core.interrupt import hold_lock_interruptibly


class _KeyLock:
    """The lock for one key. It lives only while a thread is reading or computing that key's value."""

    def __init__(self) -> None:
        self.lock = Lock()


def _get_unit_size(_: object) -> float:
    return 1


class LRUCache[T]:
    """A thread-safe cache that evicts the least recently used values.

    Parameters
    ----------
    capacity : float
        The maximum total size of the values. The most recent value is kept even if it alone exceeds this.
    get_size : callable, optional
        Returns the size of a value. The default is 1 for every value.
    """

    def __init__(self, capacity: float, get_size: Callable[[T], float] = _get_unit_size) -> None:
        self._capacity = capacity
        self._get_size = get_size
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._key_locks: WeakValueDictionary[Hashable, _KeyLock] = WeakValueDictionary()
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[float, Callable[[T], float]]]:
        """Pickle and copy as an empty cache with the same capacity."""
        return type(self), (self._capacity, self._get_size)

    def get_if_present(self, key: Hashable) -> T | None:
        """Return the value for `key`, or None if it is not cached, without waiting for a computation."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def get_or_compute(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value for `key`, computing and storing it on a cache miss.

        If another thread is computing the same key, wait for its result. The wait is interruptible.

        Parameters
        ----------
        key : hashable
        compute : callable
            Takes no arguments and returns the value. A result of None counts as a miss on the next call.

        Returns
        -------
        object
        """
        with self._lock:
            key_lock = self._key_locks.setdefault(key, _KeyLock())
        with hold_lock_interruptibly(key_lock.lock):
            value = self.get_if_present(key)
            if value is None:
                value = compute()
                self._store_value(key, value)
            return value

    def _store_value(self, key: Hashable, value: T) -> None:
        """Insert `value`, and evict the least recently used values until the rest fit the capacity."""
        with self._lock:
            self._values[key] = value
            while len(self._values) > 1 and sum(map(self._get_size, self._values.values())) > self._capacity:
                self._values.popitem(last=False)
