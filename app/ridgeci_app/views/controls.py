"""The control panel, which is always visible: the data set, the sliders, and undo and redo."""

from collections.abc import Callable, Container
from functools import partial

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.share_store import Share
from ridgeci_app.model.sources import SHARE_KEY_PREFIX, UPLOAD_KEY, DataSource, FileContents
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.views.sliders import SLIDER_OPTIONS, SettingSliders
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import FormField, create_box, create_button
from ridgeci_app.widgets.upload import UploadButton
from ridgeci_core.frontend import format_count

_SAMPLE_SIZES = (100, 300, 1000, 2000, 5000, 10_000, 30_000, 100_000, 1_000_000)
_UNDO_ITEM = {
    "key": "undo",
    "label": "Undo",
    "icon": "M7 4L3.5 7.5L7 11M3.5 7.5H12a4 4 0 0 1 0 8H8",
    "shortcuts": "z",
}
_REDO_ITEM = {
    "key": "redo",
    "label": "Redo",
    "icon": "M13 4l3.5 3.5L13 11M16.5 7.5H8a4 4 0 0 0 0 8h4",
    "shortcuts": "Shift+z y",
}
_RIDGE_DIM_LABELS = {1: "Filaments", 2: "Walls"}


class DataMenu(ExplorerView):
    """The menus of the data source and the sample size. It has no `layout`: the caller positions them.

    Attributes
    ----------
    source_select : Select
        The menu of data sources.
    sample_row : panel.Row
        The row with the menu of sample sizes, visible only for an example.
    """

    ERROR_FIELDS = ("data", "n", "seed")

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._sources_by_label: dict[str, DataSource] = {}
        self._shares_by_label: dict[str, Share] = {}
        self._source_field = FormField("Data set", self._open_source, options={})
        self._size_field = FormField("Sample size", self._set_sample_size, options={})
        self.source_select = self._source_field.widget
        self.sample_row = create_box("row spaced", self._size_field.widget)
        self.watch_parameters(self._update_menus, "data", "uploads", "projected_data", "error")
        self.watch_parameters(self._update_menus, "listed_shares", owner=explorer.share_controller)

    def _open_source(self, label: str) -> None:
        if label in self._shares_by_label:
            self.explorer.share_controller.open_share(self._shares_by_label[label])
        else:
            self.explorer.data_controller.open_source(self._sources_by_label[label])

    def _set_sample_size(self, n: int) -> None:
        if example := self.explorer.data.source.example:  # the event may arrive after a switch to a file
            self.explorer.data_controller.update_spec(n=None if n == example.size else n)

    def _update_menus(self) -> None:
        spec = self.explorer.data
        uploads = self._label_uploads()
        self._shares_by_label = shares = self._label_shares()
        sources = uploads | {source.title: source for source in self.explorer.registry.sources.values()}
        labels = [label for label, source in sources.items() if source is spec.source]
        labels += [label for label in shares if SHARE_KEY_PREFIX + shares[label].share_id == spec.source.key]
        if not labels:  # a deleted or unlisted share, or a lesson's data
            labels = [f"{spec.source.title} (from a link)" if spec.source.is_shared else ""]
            sources[labels[0]] = spec.source
        self._sources_by_label = sources
        self._source_field.set_value(labels[0], options=list(uploads | shares | sources))
        example = spec.source.example
        self.sample_row.visible = example is not None
        if example:
            sample_size = spec.n or example.size
            sizes = sorted({*_SAMPLE_SIZES, example.size, sample_size})
            self._size_field.set_value(sample_size, options={f"{n:,}": n for n in sizes})

    def _label_uploads(self) -> dict[str, DataSource]:
        """Return the uploads by unique label. An upload keeps its label; duplicate titles are numbered."""
        uploads = list(self.explorer.uploads)
        if self.explorer.data.source.key == UPLOAD_KEY:
            uploads.append(self.explorer.data.source)
        labeled = {label: source for label, source in self._sources_by_label.items() if source in uploads}
        for source in uploads:
            if source not in labeled.values():
                labeled[_choose_label(source.title, "yours", labeled)] = source
        return labeled

    def _label_shares(self) -> dict[str, Share]:
        """Return the listed shares by unique label, newest first. The oldest has the lowest number."""
        labeled: dict[str, Share] = {}
        for share in reversed(self.explorer.share_controller.listed_shares):
            labeled[_choose_label(share.title, "shared", labeled)] = share
        return dict(reversed(labeled.items()))


class UndoButtons(ExplorerView):
    """The Undo and Redo buttons, with their keyboard shortcuts."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        commands = {"undo": explorer.store.undo, "redo": explorer.store.redo}
        self.layout = ButtonGroup(
            lambda key: commands[key](), variant="icons", label="History", sizing_mode=None
        )
        self.watch_parameters(self._update_buttons, "can_undo", "can_redo")

    def _update_buttons(self) -> None:
        self.layout.items = [
            {**_UNDO_ITEM, "disabled": not self.explorer.can_undo},
            {**_REDO_ITEM, "disabled": not self.explorer.can_redo},
        ]


class ControlPanel(ExplorerView):
    """The left panel of the Explore tab.

    Parameters
    ----------
    explorer, open_file, accepts_drops
        As for `ExploreTab`.
    """

    ERROR_FIELDS = (*DataMenu.ERROR_FIELDS, "file", "ridge_dim", *SLIDER_OPTIONS)

    def __init__(
        self, explorer: Explorer, open_file: Callable[[str, FileContents], None], accepts_drops: bool
    ) -> None:
        super().__init__(explorer)
        data_menu = DataMenu(explorer)
        self._description_text = TextBlock(variant="small")
        self._notes_text = TextBlock(variant="small")
        commands = {
            "pin": explorer.analysis_controller.toggle_pin,
            "reset": explorer.analysis_controller.reset_settings,
        }
        self._command_buttons = ButtonGroup(lambda key: commands[key]())
        data_menu.sample_row.append(
            create_button(
                "New sample", lambda: explorer.data_controller.update_spec(seed=explorer.data.seed + 1)
            )
        )
        self._ridge_dim_buttons = ButtonGroup(
            lambda key: explorer.param.update(ridge_dim=int(key)), variant="choices", label="Look for"
        )
        report_file_error = partial(explorer.store.report_error, field="file")
        error_view = FieldErrorView(explorer, *DataMenu.ERROR_FIELDS, "file", "ridge_dim")
        upload = UploadButton(
            open_file, report_file_error, label="Open your own file…", accepts_drops=accepts_drops
        )
        source_section = create_box("tight", data_menu.source_select, self._description_text)
        self.layout = create_box(
            "controls card scroll",
            create_box(
                "stack", source_section, data_menu.sample_row, upload, self._ridge_dim_buttons, error_view
            ),
            SettingSliders(explorer),
            create_box("row", self._command_buttons, UndoButtons(explorer)),
            self._notes_text,
        )
        self.watch_parameters(self._update_description, "data", "projected_data")
        self.watch_parameters(self._update_ridge_dim_buttons, "projected_data", "ridge_dim", "error")
        self.watch_parameters(self._update_notes, "band")
        self.watch_parameters(self._update_command_buttons, "state")

    def _update_command_buttons(self) -> None:
        pin_label = "Unpin band" if self.explorer.state.pin else "Pin band"
        self._command_buttons.items = [{"key": "pin", "label": pin_label}, {"key": "reset", "label": "Reset"}]

    def _update_description(self) -> None:
        spec = self.explorer.data
        projected_data = self.explorer.projected_data
        lines = [spec.source.description]
        needs_row_counts = not spec.source.example or spec.selection or spec.window or spec.added_points
        if projected_data and projected_data.spec == spec and needs_row_counts:
            lines.append(_format_row_counts(projected_data))
        self._description_text.text = "\n".join(filter(None, lines))

    def _update_ridge_dim_buttons(self) -> None:
        explorer = self.explorer
        self._ridge_dim_buttons.visible = bool(explorer.projected_data and explorer.projected_data.box)
        self._ridge_dim_buttons.items = [
            {"key": str(dim), "label": label, "pressed": dim == explorer.ridge_dim}
            for dim, label in _RIDGE_DIM_LABELS.items()
        ]

    def _update_notes(self) -> None:
        band = self.explorer.band
        if not band:
            return
        projected_data = self.explorer.get_projected_data()
        corrections = band.result.sample.corrections.values()  # each has a notice of its own
        notes = [note for note in band.result.notes if note not in corrections]
        if outlier_count := projected_data.outlier_count:
            verb = "lies" if outlier_count == 1 else "lie"
            location = "outside the box" if projected_data.box else "beyond the first view"
            notes.append(f"{format_count(outlier_count, 'far point')} {verb} {location}.")
        self._notes_text.text = "\n\n".join(filter(None, notes))


def _choose_label(title: str, kind: str, used_labels: Container[str]) -> str:
    """Return "`title` (`kind`)", numbered if that is one of `used_labels`."""
    label = f"{title} ({kind})"
    number = 1
    while label in used_labels:
        number += 1
        label = f"{title} ({kind}, {number})"
    return label


def _format_row_counts(projected_data: ProjectedDataset) -> str:
    """Describe the numbers of used, skipped and filtered rows."""
    rows = projected_data.dataset.rows
    *leading_columns, last_column = projected_data.dataset.selection.columns
    clauses = [f"{len(rows.points):,} rows of {', '.join(leading_columns)} and {last_column}"]
    if rows.n_skipped:
        clauses.append(f"{rows.n_skipped:,} skipped, as Data explains")
    if rows.n_filtered:
        clauses.append(f"{rows.n_filtered:,} filtered out")
    return "; ".join(clauses) + "."
