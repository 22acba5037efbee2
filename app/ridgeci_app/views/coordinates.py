"""A table preview, and controls for the coordinate columns, geometry, units and reference system."""

from functools import partial
from typing import Any

import panel as pn

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import LABELS, format_number_input
from ridgeci_app.model.prompts import PromptRequiredError
from ridgeci_app.resources import read_web_asset
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.views.prompt import PromptView
from ridgeci_app.widgets.layout import FormField, create_box
from ridgeci_core.dataset import Dataset
from ridgeci_core.reading import (
    SPHERICAL_GEOMETRIES,
    WGS84,
    Table,
    format_crs_name,
    get_column_unit,
    infer_column_type,
)

_GEOMETRY_OPTIONS = {
    "Flat: all axes in one unit": "euclidean",
    "Flat: unrelated units, standardized": "standardized",
    "Earth: longitude and latitude": "earth",
    "Sky: RA and Dec": "sky",
}
_AXIS_LABELS_BY_GEOMETRY = {
    "earth": ("Longitude", "Latitude", "Depth, for 3-D"),
    "sky": ("RA", "Dec", "Redshift, for 3-D"),
    "": ("X, lon. or RA", "Y, lat. or Dec", "Z, depth or redshift, for 3-D"),
}
_CARTESIAN_AXIS_LABELS = ("X", "Y", "Z, for 3-D")
_LENGTH_UNITS = ("km", "m", "ft", "mm", "um", "nm", "Mpc", "Mpc/h", "kpc", "pc")
_ANGLE_UNITS = ("deg", "rad", "hourangle", "arcmin", "arcsec")
_THIRD_AXIS_UNITS = {"earth": ("km", "m", "ft"), "sky": ("redshift", "km/s", "Mpc", "Mpc/h", "kpc", "pc")}
_PREVIEW_ROW_COUNT = 3
_MAX_PREVIEW_COLUMNS = 40
_MAX_CELL_LENGTH = 26
_PREVIEW_STYLESHEET = read_web_asset("preview.css")


class CoordinatesView(ExplorerView):
    """The coordinate controls of the displayed table or, during a `prompt`, of the table being opened."""

    ERROR_FIELDS = ("table", "columns", "geometry", "units", "crs", "redshift")

    def __init__(self, explorer: Explorer) -> None:
        super().__init__(explorer)
        self._displayed_table: Table | None = None
        self._displayed_prompt: PromptRequiredError | None = None
        self._numeric_column_options: dict[str, str] = {}
        self._table_field = FormField("Table, sheet or layer", self._set_table, {})
        self._preview_pane = pn.pane.HTML(
            disable_math=True, stylesheets=[_PREVIEW_STYLESHEET], margin=0, sizing_mode="stretch_width"
        )
        self._axis_fields = [
            FormField(label, partial(self._set_axis_column, axis), {})
            for axis, label in enumerate(_CARTESIAN_AXIS_LABELS)
        ]
        self._geometry_field = FormField("Geometry", self._set_geometry, _GEOMETRY_OPTIONS)
        self._unit_fields = [
            FormField("Unit", partial(self._set_unit, slice(2)), {}),
            FormField("Unit of the third", partial(self._set_unit, slice(2, 3)), {}),
        ]
        self._crs_field = FormField(
            "Reference system", lambda text: explorer.selection_controller.set_crs(text.strip() or None)
        )
        self._redshift_field = FormField(
            LABELS["redshift"], partial(explorer.selection_controller.set_from_text, "redshift")
        )
        units_row = create_box("row spaced", *(field.widget for field in self._unit_fields))
        self._units_section = create_box(
            "stack", units_row, self._crs_field.widget, self._redshift_field.widget
        )
        axes_row = create_box("row spaced", *(field.widget for field in self._axis_fields[:2]))
        self._columns_section = create_box(
            "stack", self._preview_pane, axes_row, self._axis_fields[2].widget, self._geometry_field.widget
        )
        self.layout = create_box(
            "stack",
            PromptView(explorer, self.ERROR_FIELDS, "Keep the data on the map"),
            self._table_field.widget,
            self._columns_section,
            self._units_section,
            FieldErrorView(explorer, *self.ERROR_FIELDS),
        )
        self.watch_parameters(self._update_controls, "projected_data", "prompt", "error")

    @property
    def prompt(self) -> PromptRequiredError | None:
        """The explorer's prompt, if it concerns one of this view's controls."""
        prompt = self.explorer.prompt
        return prompt if prompt and prompt.field in self.ERROR_FIELDS else None

    def _set_table(self, name: str) -> None:
        self.explorer.selection_controller.set_table(name)

    def _set_unit(self, axes: slice, unit: str) -> None:
        columns = self.explorer.get_projected_data().dataset.selection.columns[axes]
        self.explorer.selection_controller.set_unit(columns, unit or None)

    def _set_axis_column(self, axis: int, column: str) -> None:
        """Assign `column` to `axis`. If another axis has that column, the two axes swap."""
        if self.prompt:
            self._answer_prompt()
            return
        selection = self.explorer.get_projected_data().dataset.selection
        axis_columns = [*selection.columns, ""][:3]
        is_swap = column in selection.columns
        if is_swap:
            axis_columns[axis_columns.index(column)] = axis_columns[axis]
        axis_columns[axis] = column
        if not all(axis_columns[:2]):
            self.explorer.store.report_error(
                f"{column} is already a coordinate. Choose another column for the third.", "columns"
            )
            return
        columns = tuple(filter(None, axis_columns))
        if is_swap or (axis == 2 and (not column or selection.geometry in SPHERICAL_GEOMETRIES)):
            self.explorer.selection_controller.update_selection(columns=columns)
        else:
            self.explorer.selection_controller.set_columns(columns)

    def _set_geometry(self, geometry: str) -> None:
        if self.prompt:
            self._answer_prompt()
        else:
            self.explorer.selection_controller.update_selection(geometry=geometry)

    def _answer_prompt(self) -> None:
        """Submit the selected columns, once the first two are set and all are distinct."""
        axis_columns = [field.widget.value for field in self._axis_fields]
        columns = tuple(filter(None, axis_columns))
        if all(axis_columns[:2]) and len(set(columns)) == len(columns):
            self.explorer.selection_controller.set_columns(columns, self._geometry_field.widget.value or None)

    def _update_controls(self) -> None:
        prompt = self.prompt
        projected_data = self.explorer.projected_data
        table: Any = None
        if prompt:
            table = prompt.table
        elif projected_data:
            table = projected_data.dataset.table
        self._columns_section.visible = bool(table)
        self._units_section.visible = bool(projected_data and not prompt)
        table_owner = prompt or projected_data
        if table and table_owner and not table_owner.spec.source.is_saved_analysis and table.parts:
            self._table_field.set_value(table.part, options=list(table.parts), visible=True)
        else:
            self._table_field.set_value("", options=[""], visible=False)
        if table is None or (prompt and prompt is self._displayed_prompt):
            return  # preserves a partial answer to the prompt
        self._update_column_controls(table, prompt)
        if projected_data and not prompt:
            self._update_unit_controls(projected_data.dataset)

    def _update_column_controls(self, table: Table, prompt: PromptRequiredError | None) -> None:
        if table is not self._displayed_table:
            self._numeric_column_options = {
                name: name for name in table.frame if infer_column_type(table, name) in ("number", "angle")
            }
        self._displayed_table = table
        self._displayed_prompt = prompt
        selection = prompt.spec.selection if prompt else self.explorer.dataset.selection
        columns = selection.columns if selection else ("", "")
        geometry = selection.geometry if selection else ""
        candidate_columns = list(self._numeric_column_options) if prompt else []
        self._preview_pane.object = _render_preview(table, tuple(filter(None, columns)), candidate_columns)
        labels = _AXIS_LABELS_BY_GEOMETRY.get(geometry, _CARTESIAN_AXIS_LABELS)
        placeholder = {"(choose)": ""} if prompt else {}
        blank_options = (placeholder, placeholder, {"(none)": ""})
        for field, column, label, blank_option in zip(
            self._axis_fields, (*columns, ""), labels, blank_options, strict=False
        ):
            field.set_value(column, label=label, options=blank_option | self._numeric_column_options)
        infer_option = {"(guess it)": ""} if prompt else {}
        self._geometry_field.set_value(geometry, options=infer_option | _GEOMETRY_OPTIONS)

    def _update_unit_controls(self, dataset: Dataset) -> None:
        selection = dataset.selection
        geometry = selection.geometry
        is_spherical = geometry in SPHERICAL_GEOMETRIES
        self._units_section.visible = geometry != "standardized" and not dataset.origin
        units_by_field = (
            _ANGLE_UNITS if is_spherical else _LENGTH_UNITS,
            _THIRD_AXIS_UNITS.get(geometry, _LENGTH_UNITS),
        )
        self._unit_fields[1].widget.visible = len(selection.columns) > 2
        for field, column, units in zip(
            self._unit_fields, selection.columns[::2], units_by_field, strict=False
        ):
            selected_unit = dict(selection.units).get(column, "")
            declared_unit = get_column_unit(dataset.table, column)
            default_label = declared_unit or (units[0] if is_spherical else "not stated")
            options = {f"({default_label})": ""} | {unit: unit for unit in (*units, selected_unit) if unit}
            field.set_value(selected_unit, options=options)
        crs_name = ""
        if dataset.crs:
            crs_name = "WGS 84" if dataset.crs == WGS84 else format_crs_name(dataset.crs)
        self._crs_field.set_value(selection.crs or "", placeholder=crs_name or "none, or such as EPSG:32616")
        self._redshift_field.set_value(
            format_number_input(selection.redshift),
            placeholder="none, or such as 0.05 for lengths in Mpc",
            visible=geometry == "sky" and len(selection.columns) == 2,
        )


def _render_preview(table: Table, selected_columns: tuple[str, ...], candidate_columns: list[str]) -> str:
    """Return the first rows of `table` as escaped HTML, with the selected and candidate columns first."""
    columns = list(dict.fromkeys([*selected_columns, *candidate_columns, *table.frame]))[
        :_MAX_PREVIEW_COLUMNS
    ]
    cells = table.frame.iloc[:_PREVIEW_ROW_COUNT][columns].astype(object).map(_format_cell)
    return str(cells.to_html(index=False, escape=True, border=0, classes=f"chosen{len(selected_columns)}"))


def _format_cell(value: Any) -> str:
    text = f"{value:.8g}" if isinstance(value, float) else str(value)
    return "" if text in ("nan", "None", "NaT", "<NA>") else text[:_MAX_CELL_LENGTH]
