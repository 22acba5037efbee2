"""Background export of the committed analysis."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ridgeci_app.model.display_query import format_display_query
from ridgeci_app.model.outputs import OutputStore
from ridgeci_app.model.projected_dataset import DatasetLoader
from ridgeci_app.model.query_format import encode_query
from ridgeci_app.model.sources import DataSpec
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.model.store import StateStore
from ridgeci_app.model.trials import ShuffleTrials, StabilityTrials
from ridgeci_app.model.worker import Worker
from ridgeci_app.outputs import select_outputs
from ridgeci_core.dataset import Dataset
from ridgeci_core.maps import Look
from ridgeci_core.writing import (
    SAVED_ANALYSIS_FILENAME,
    SCRIPT_FILENAME,
    SavedAnalysis,
    needs_saved_analysis,
    python_script,
)


class ExportedFile(NamedTuple):
    """A file to download, and a `note` to display with it."""

    name: str
    content: bytes
    note: str = ""


class DisplaySnapshot(NamedTuple):
    """The `look` of the figure that matches the screen, and the open `side_tab` if it adds map layers."""

    look: Look
    side_tab: str


class ExportController:
    """Writes files for the committed state, as `capture_display` finds it on the screen."""

    def __init__(
        self,
        store: StateStore,
        output_store: OutputStore,
        worker: Worker,
        load_dataset: DatasetLoader,
        capture_display: Callable[[], DisplaySnapshot],
    ) -> None:
        self._store = store
        self._output_store = output_store
        self._worker = worker
        self._load_dataset = load_dataset
        self._capture_display = capture_display

    def export_file(
        self,
        name: str,
        on_result: Callable[[ExportedFile], None],
        on_error: Callable[[ValueError], None],
        queue_name: str,
    ) -> None:
        """Write one file once no request is pending. An unfinished bootstrap is completed first.

        Parameters
        ----------
        name : str
            The file name, which selects the writer.
        on_result, on_error : callable
            Called in the session's thread with the file or with the error.
        queue_name : str
            An export cancels the previous one with the same `queue_name`.
        """
        self.submit_export(f"export {queue_name}", partial(self._write_file, name), on_result, on_error)

    def submit_export[T](
        self,
        queue_name: str,
        export: Callable[[AnalysisState, SavedAnalysis], T],
        on_result: Callable[[T], object],
        on_error: Callable[[ValueError], object],
    ) -> None:
        """Call `export` in the background once no request is pending.

        Parameters
        ----------
        queue_name : str
            As for `Worker.submit_job`.
        export : callable
            Called with the committed state, and with the same state as a saved analysis.
        on_result, on_error : callable
            Called in the session's thread with the return value of `export`, or with its error.
        """

        def run_export(state: AnalysisState, display: DisplaySnapshot) -> Iterator[T]:
            yield export(state, self._build_saved_analysis(state, display))

        def submit_job(state: AnalysisState) -> None:
            if self._output_store.current.fit is None:
                on_error(ValueError("There is no analysis on the map yet."))
            else:
                job = run_export(state, self._capture_display())
                self._worker.submit_job(queue_name, job, on_result, on_error)

        self._store.call_when_settled(submit_job)

    def _build_saved_analysis(self, state: AnalysisState, display: DisplaySnapshot) -> SavedAnalysis:
        dataset = self._load_dataset(state.data).attach_lines(state.lines, state.tolerance)
        pin = None
        if state.pin:
            pin = SavedAnalysis(self._load_dataset(state.pin.data).dataset, state.pin.settings)
        page_state = encode_query(format_display_query(vars(state)) | {"side": [display.side_tab]})
        return SavedAnalysis(dataset, state.settings, display.look, pin, page_state)

    def _write_file(self, name: str, state: AnalysisState, saved: SavedAnalysis) -> ExportedFile:
        if name == SAVED_ANALYSIS_FILENAME:
            return ExportedFile(name, saved.to_bytes())
        dataset = saved.dataset
        writer = select_outputs(dataset, state.settings, [name])[name]
        result = dataset.analysis.result(state.settings)
        look = saved.compute_look() if writer.drawn else saved.look
        outputs = self._output_store.current
        shuffles = ShuffleTrials.from_state(state, outputs.shuffles)
        chance_test = shuffles.to_chance_test(result) if writer.tested else None
        stability = StabilityTrials.from_state(state, outputs.resamples).stability
        if name != SCRIPT_FILENAME:
            return ExportedFile(name, writer.showing(look).reporting(chance_test, stability)(dataset, result))
        data_name, required_files = _get_script_inputs(state.data, dataset)
        data = list(state.data.source.file_names) or data_name
        script = python_script(dataset, result, data=data, chance=chance_test, look=look, stability=stability)
        note = f"Run it in a folder that holds {' and '.join(required_files)}." if required_files else ""
        return ExportedFile(name, script.encode(), note)


def _get_script_inputs(spec: DataSpec, dataset: Dataset) -> tuple[str, list[str]]:
    """Return the name of the file that the script reads, and descriptions of all files that it requires."""
    saved_description = f"{SAVED_ANALYSIS_FILENAME} (the saved analysis, from this menu)"
    if spec.added_points or spec.source.is_shared:  # the user has no other file with these points
        return SAVED_ANALYSIS_FILENAME, [saved_description]
    data_name = spec.source.title if spec.source.is_saved_analysis else dataset.table.name
    required_files = [data_name] if dataset.origin is None else []
    if needs_saved_analysis(dataset):
        required_files.append(saved_description)
    return data_name, required_files
