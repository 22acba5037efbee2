"""A proxy that lets a second explorer share a session's worker."""

from collections.abc import Callable, Iterable
from typing import override

from ridgeci_app.model.worker import Worker


class PrefixedWorker(Worker):
    """A worker that delegates to another, in a separate namespace of queues.

    Jobs use the session's CPU share and callback queue, but never supersede the session's own jobs.

    Parameters
    ----------
    delegate : Worker
        The worker that runs the jobs, and whose `on_callback_queued` is called.
    prefix : str
        Prepended to every queue name.
    """

    def __init__(self, delegate: Worker, prefix: str) -> None:
        super().__init__()
        self._delegate = delegate
        self._prefix = prefix

    @override
    def submit_job[T](
        self,
        queue_name: str,
        items: Iterable[T],
        on_item: Callable[[T], object],
        on_error: Callable[[ValueError], object],
    ) -> None:
        """Start a job in the prefixed `queue_name`. See `Worker.submit_job`."""
        self._delegate.submit_job(self._prefix + queue_name, items, on_item, on_error)

    @override
    def cancel_job(self, queue_name: str) -> None:
        """Stop the job in the prefixed `queue_name`."""
        self._delegate.cancel_job(self._prefix + queue_name)

    @override
    def post_callback(self, callback: Callable[[], object]) -> None:
        """Append `callback` to the delegate's callback queue."""
        self._delegate.post_callback(callback)

    @override
    def run_callbacks(self) -> None:
        """Run the delegate's queued callbacks."""
        self._delegate.run_callbacks()

    @override
    def wait_until_idle(self) -> None:
        """Run callbacks until all of the delegate's jobs have ended."""
        self._delegate.wait_until_idle()

    @override
    def close(self) -> None:
        """Close the delegate."""
        self._delegate.close()
