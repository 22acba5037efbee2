"""Small controls that Panel lacks. All of them escape their text and are operable by keyboard."""

from collections.abc import Callable
from typing import Any

import param
from panel.widgets import WidgetBase

from ridgeci_app.plots.styles import build_swatch_css
from ridgeci_app.widgets.base import TEMPLATE_ONLY, ScriptWidget, TemplateWidget


class EditWatcher:
    """Reports the user's edits of a widget's value, but not the changes made by `update_silently`.

    Parameters
    ----------
    widget : param.Parameterized
        A widget with a `value` parameter.
    on_edit : callable
        Called with the new value.
    """

    def __init__(self, widget: Any, on_edit: Callable[[Any], Any]) -> None:
        self.widget = widget
        self._is_updating = False

        def handle_change(event: param.parameterized.Event) -> None:
            if not self._is_updating and event.type != "triggered":
                on_edit(event.new)

        widget.param.watch(handle_change, "value")

    def update_silently(self, **params: Any) -> None:
        """Update the widget without calling `on_edit`.

        Parameters
        ----------
        **params
            New values of the widget's parameters.
        """
        self._is_updating = True
        try:
            self.widget.param.update(params)
        finally:
            self._is_updating = False


class TextBlock(TemplateWidget):
    """Plain `text` after a bold `lead`. It takes no space if both are empty."""

    lead = param.String(**TEMPLATE_ONLY)
    text = param.String(**TEMPLATE_ONLY)
    help_text = param.String(doc="The tooltip of a question-mark button.", **TEMPLATE_ONLY)
    variant = param.String(doc="Classes in controls.css, separated by spaces.", **TEMPLATE_ONLY)
    role = param.String(doc="The ARIA role.", **TEMPLATE_ONLY)
    progress_fraction = param.Number(0, doc="The bar's length in the `progress` variant.", **TEMPLATE_ONLY)


class Slider(ScriptWidget, WidgetBase):
    """A slider with a text box that accepts any number. Create it with `from_param`, or use `EditWatcher`.

    Parameters
    ----------
    on_text_input : callable
        Called with the text box's content. It must set either `value` or `error`.
    **params
        Values of the widget's parameters.
    """

    label = param.String()
    description = param.String()
    error = param.String(doc="If not empty, shown instead of `description`.")
    unit = param.String()
    value = param.Number(None)
    auto_value = param.Number(1, doc="The number that is shown while `value` is None.")
    has_auto_button = param.Boolean(False, doc="Whether to show a button that sets `value` to None.")
    start = param.Number(0.1)
    end = param.Number(10)
    log_scale = param.Boolean(False)
    significant_digits = param.Integer(3, doc="The precision of a value that is set by dragging.")
    SCRIPTS = ("slider.js",)

    def __init__(self, on_text_input: Callable[[str], Any], **params: Any) -> None:
        super().__init__(lambda text: on_text_input(str(text)), **params)


class ButtonGroup(TemplateWidget):
    """A row of buttons. The message is the `key` of the clicked item.

    Each of `items` is a dict with a `key` and a `label`, and optionally:

    - `icon`: an SVG path that replaces the label;
    - `swatch`: the inline CSS of a legend swatch;
    - `paths`: the SVG paths of a thumbnail map, by CSS class;
    - `name`: a longer accessible name;
    - `primary`, `pressed`, `disabled`: flags;
    - `shortcuts`: keys, such as "y Shift+z", that click the item together with Ctrl or Command.
    """

    label = param.String(**TEMPLATE_ONLY)
    variant = param.String("actions", doc="Classes in controls.css, separated by spaces.", **TEMPLATE_ONLY)
    items = param.List(**TEMPLATE_ONLY)


def build_legend_items(
    labels: dict[str, str], hidden_layers: frozenset[str], *, is_region_primary: bool = False
) -> list[dict[str, Any]]:
    """Return the items of a `ButtonGroup` that toggles map layers.

    Parameters
    ----------
    labels : dict of str to str
        The label of each layer, by layer name.
    hidden_layers : frozenset of str
        The names of the layers that are switched off.
    is_region_primary : bool, default False
        As for `maps.Layer.resolve_style`.

    Returns
    -------
    list of dict
    """
    return [
        {
            "key": layer_name,
            "label": label,
            "swatch": build_swatch_css(
                "walls" if (layer_name, label) == ("ridge", "Walls") else layer_name,
                is_region_primary=is_region_primary,
            ),
            "pressed": layer_name not in hidden_layers,
        }
        for layer_name, label in labels.items()
    ]


class KeyboardOverlay(TemplateWidget):
    """A focusable area over a plot. The message is the pressed key, if it is one of `keys`."""

    keys = param.List(**TEMPLATE_ONLY)
    help_text = param.String(doc="Shown while the area has keyboard focus.", **TEMPLATE_ONLY)


class NoticeList(TemplateWidget):
    """Dismissible notices. The message has an item's `key` and the clicked `action`, or None to dismiss."""

    items = param.List(doc="Dicts with a `key`, a `text`, a `tone` and `actions`.", **TEMPLATE_ONLY)


class ShareLinkButton(ScriptWidget):
    """A button that copies a URL, and that keeps the address bar and the browser's history up to date.

    The message is the `history_state` of the entry to which the user navigated with Back or Forward.
    """

    query = param.String(doc="The query string in the address bar.")
    shared_query = param.String(doc="The query string of the copied URL.")
    history_state = param.String(doc="The state of the current entry of the browser's history.")
    navigation_count = param.Integer(0, doc="Each change pushes an entry onto the browser's history.")
    copied_text = param.String("Copied", doc="The button's label after a successful copy.")
    SCRIPTS = ("share-link.js",)


class BokehPatchLoader(TemplateWidget):
    """An invisible widget that loads patches.js on a page that does not use the app's template."""

    SCRIPTS = ("patches.js", *TemplateWidget.SCRIPTS)
