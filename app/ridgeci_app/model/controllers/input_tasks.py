"""Background tasks that prepare an input, such as reading a file, before a state can be requested."""

from collections.abc import Callable, Iterator

from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.prompts import PromptRequiredError
from ridgeci_app.model.results import JobProgress
from ridgeci_app.model.store import StateStore
from ridgeci_app.model.worker import Worker


class InputTaskRunner:
    """Runs a function in `worker`, and displays its progress, prompt or error through the stores."""

    def __init__(self, store: StateStore, output_store: OutputStore, worker: Worker) -> None:
        self._store = store
        self._output_store = output_store
        self._worker = worker

    def submit_task[T](
        self, field: str, description: str, compute: Callable[[], T], on_result: Callable[[T], object]
    ) -> None:
        """Start a task, and cancel the previous one for `field`.

        Parameters
        ----------
        field : str
            The control beside which an error is displayed.
        description : str
            The text of the progress bar.
        compute : callable
            Called in a worker thread.
        on_result : callable
            Called in the session's thread with the return value of `compute`.
        """
        progress = JobProgress(description, 0.03)

        def run_task() -> Iterator[T]:
            yield compute()

        def clear_progress() -> None:
            if self._output_store.current.progress is progress:
                self._output_store.set_progress(None)

        def handle_result(value: T) -> None:
            clear_progress()
            on_result(value)

        def handle_error(error: ValueError) -> None:
            clear_progress()
            if isinstance(error, PromptRequiredError):
                self._output_store.set_prompt(error)
            else:
                self._store.report_error(error, field)

        self._output_store.set_progress(progress)
        self._worker.submit_job(f"input {field}", run_task(), handle_result, handle_error)
