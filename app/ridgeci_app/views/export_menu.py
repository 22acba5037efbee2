"""The export menu in the header."""

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.outputs import select_outputs
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.menu import DownloadMenu
from ridgeci_core.writing import SCRIPT_FILENAME, describe_missing_crs

_COPY_KEY = "copy"
_GIS_EXTENSIONS = (".geojson", ".gpkg")
_SECTION_START_KEYS = ("ridge.csv", SCRIPT_FILENAME)


class ExportMenu(ExplorerView):
    """A menu of the downloads that apply to the current fit, followed by "Copy as Python"."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self.layout = DownloadMenu(self._export_item, label="Export", sizing_mode=None)
        self.watch_parameters(self._update_items, "fit")

    def _update_items(self) -> None:
        if fit := self.explorer.fit:
            writers = select_outputs(fit.projected_data.dataset, fit.result.settings)
            crs_note = ", no reference system" if describe_missing_crs(fit.projected_data.dataset) else ""
            entries = [
                (filename, writer.title, filename + (crs_note if filename.endswith(_GIS_EXTENSIONS) else ""))
                for filename, writer in writers.items()
            ]
            entries.append((_COPY_KEY, "Copy as Python", "to the clipboard"))
            self.layout.items = [
                {"key": key, "label": label, "detail": detail, "divided": key in _SECTION_START_KEYS}
                for key, label, detail in entries
            ]

    def _export_item(self, key: str) -> None:
        menu = self.layout
        to_clipboard = key == _COPY_KEY

        def handle_error(error: ValueError) -> None:
            menu.send_response(key, note=str(error))
            self.explorer.store.report_error(error)

        if any(item["key"] == key for item in menu.items):
            filename = SCRIPT_FILENAME if to_clipboard else key
            self.explorer.export_controller.export_file(
                filename,
                lambda file: menu.send_response(key, *file, to_clipboard=to_clipboard),
                handle_error,
                queue_name=key,
            )
        else:
            menu.send_response(key)
