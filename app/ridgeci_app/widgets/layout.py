"""Layout boxes, lazily built tabs, and Panel's standard widgets in the page's style."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from ridgeci_app.internals import DocumentLockMixin, PlainColumn, PlainRow, StaleSafeSelect
from ridgeci_app.resources import read_web_asset
from ridgeci_app.widgets.controls import ButtonGroup, EditWatcher

_FIELD_DEFAULTS = {"stylesheets": [read_web_asset("field.css")], "margin": 0, "sizing_mode": "stretch_width"}


def create_box(css_classes: str, *children: Any, **params: Any) -> pn.Row:
    """Return a container that layout.css positions by its classes.

    Parameters
    ----------
    css_classes : str
        Class names, separated by spaces. The box is a row with "row", and otherwise a column. With "fill" it
        stretches in both directions.
    *children
        The contents.
    **params
        Values of the Panel layout's parameters.

    Returns
    -------
    panel.Row
    """
    class_names = ["box", *css_classes.split()]
    params = {"sizing_mode": "stretch_both" if "fill" in class_names else "stretch_width"} | params
    layout_class = PlainRow if "row" in class_names else PlainColumn
    return layout_class(*children, css_classes=class_names, **params)


def create_button(label: str, on_click: Callable[[], Any]) -> ButtonGroup:
    """Return a single button.

    Parameters
    ----------
    label : str
        The button's text.
    on_click : callable
        Called without arguments.

    Returns
    -------
    ButtonGroup
    """
    return ButtonGroup(lambda key: on_click(), items=[{"key": "", "label": label}])


class _StyledTextInput(DocumentLockMixin, pn.widgets.TextInput):
    """A text box with the styles of field.css."""

    def __init__(self, **params: Any) -> None:
        super().__init__(**_FIELD_DEFAULTS | params)


class StyledSelect(StaleSafeSelect):
    """A drop-down menu with the styles of field.css."""

    def __init__(self, **params: Any) -> None:
        super().__init__(**_FIELD_DEFAULTS | params)


class FormField(EditWatcher):
    """A labeled drop-down menu or text box, available as `widget`.

    Parameters
    ----------
    label : str
        The field's label.
    on_edit : callable
        Called with each value that the user enters.
    options : dict, optional
        The menu's values by label. Without it, the field is a text box.
    """

    def __init__(
        self, label: str, on_edit: Callable[[Any], Any], options: dict[str, Any] | None = None
    ) -> None:
        if options is None:
            super().__init__(_StyledTextInput(label=label), on_edit)
        else:
            super().__init__(StyledSelect(label=label, options=options), on_edit)

    def set_value(self, value: Any, **params: Any) -> None:
        """Display `value` without calling `on_edit`.

        Parameters
        ----------
        value : object
            The text, or one of the options' values.
        **params
            Other parameters of the widget to update in the same batch.
        """
        self.update_silently(value=value, **params)


class LazyTabs:
    """Tabs whose contents are built on first activation and then kept.

    `body` is empty until `show_active_tab` is called or `active_parameter` changes.

    Parameters
    ----------
    active_parameter : param.Parameter
        The instance parameter that holds the key of the active tab.
    titles : dict of str to str
        The title of each tab, by key.
    builders : dict of str to callable
        The function that returns the content of each tab, by key.
    **bar_params
        Values of the parameters of `bar`.

    Attributes
    ----------
    bar : ButtonGroup
        The titles.
    body : panel.Row
        The container of the contents.
    built_tabs : dict
        The content of each tab that has been activated, by key.
    """

    def __init__(
        self,
        active_parameter: Any,
        titles: dict[str, str],
        builders: dict[str, Callable[[], Any]],
        **bar_params: Any,
    ) -> None:
        self._owner = active_parameter.owner
        self._parameter_name = active_parameter.name
        self._titles = titles
        self._builders = builders
        self._containers: dict[str, Any] = {}
        self.built_tabs: dict[str, Any] = {}
        self.body = create_box("fill")
        set_active_key = partial(setattr, self._owner, self._parameter_name)
        self.bar = ButtonGroup(set_active_key, **{"variant": "tabs"} | bar_params)
        self._owner.param.watch(lambda event: self.show_active_tab(), self._parameter_name)
        self._update_bar()

    def show_active_tab(self) -> None:
        """Build the active tab if necessary, show it, and hide the others."""
        active_key = getattr(self._owner, self._parameter_name)
        if active_key not in self.built_tabs:
            self.built_tabs[active_key] = self._builders[active_key]()
            self._containers[active_key] = create_box("fill", self.built_tabs[active_key])
            self.body.append(self._containers[active_key])
        for key, container in self._containers.items():
            container.visible = key == active_key
        self._update_bar()

    def _update_bar(self) -> None:
        active_key = getattr(self._owner, self._parameter_name)
        self.bar.items = [
            {"key": key, "label": title, "pressed": key == active_key} for key, title in self._titles.items()
        ]
