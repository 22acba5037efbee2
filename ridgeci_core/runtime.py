"""A host program's control of long computations: caches, compilation, interrupts, threads and processes."""

from ridgeci_core.caching import LRUCache
from ridgeci_core.interrupt import check_interrupt, install_interrupt_hook
from ridgeci_core.parallel import disable_thread_pool, get_cpu_time, set_thread_count
from ridgeci_core.processes import open_process_pool
from ridgeci_core.result.signatures import list_pending_compilations

__all__ = [
    "LRUCache",
    "check_interrupt",
    "disable_thread_pool",
    "get_cpu_time",
    "install_interrupt_hook",
    "list_pending_compilations",
    "open_process_pool",
    "set_thread_count",
]
