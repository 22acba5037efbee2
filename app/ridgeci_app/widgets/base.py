"""Base classes of the custom widgets.

A `TemplateWidget` renders its HTML on the server, with a macro of assets/web/widgets.html that escapes every
value. Unlike a change to one of Panel's panes, an update does not make Bokeh recompute the plots' layout.

| attribute | behavior in template.js |
|---|---|
| `data-send` | sends this JSON value on click |
| `data-keys` | sends any of these keys that is pressed while the element has focus |
| `data-shortcuts` | clicks the element on Ctrl or Command with one of these keys |
| `data-columns` | arrow keys move the focus among the children; with `data-picks`, they also click them |
| `data-reveal` | scrolls the element into view when this value changes |
"""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import markupsafe
import panel as pn
import param
from jinja2 import Environment

from ridgeci_app.internals import ScriptComponent
from ridgeci_app.resources import read_web_asset

TEMPLATE_ONLY: dict[str, Any] = {"precedence": -1}
"""Options of a parameter that is rendered into the HTML and is not itself sent to the browser."""


class ScriptWidget(ScriptComponent):
    """A widget that exchanges messages with its script in the browser.

    Parameters
    ----------
    on_message : callable, optional
        Called with each message from the script. Its changes to the document are sent as one batch.
    **params
        Values of the widget's parameters.

    Attributes
    ----------
    handle_message : callable
        `on_message`, for calls that simulate a message from the browser.
    """

    CSS: ClassVar[tuple[str, ...]] = ("controls.css",)
    __abstract = True

    def __init__(self, on_message: Callable[[Any], Any] = lambda message: None, **params: Any) -> None:
        super().__init__(**{"margin": 0, "sizing_mode": "stretch_width"} | params)

        def dispatch_message(event: Any) -> None:
            with pn.io.hold():
                on_message(event.data)

        self.handle_message = on_message
        self.on_msg(dispatch_message)


class TemplateWidget(ScriptWidget):
    """A widget that the macro named after its class renders, whenever a `TEMPLATE_ONLY` parameter changes."""

    html = param.String()
    SCRIPTS: ClassVar[tuple[str, ...]] = ("template.js", "template-widget.js")
    __abstract = True

    def __init__(self, *args: Any, **params: Any) -> None:
        super().__init__(*args, **params)
        self.param.watch(self._render_html, _list_template_parameters(type(self)))
        self._render_html()

    def _render_html(self, *events: Any) -> None:
        macro = getattr(_load_macros(), type(self).__name__)
        self.html = str(macro(self))


@cache
def _list_template_parameters(widget_class: type[TemplateWidget]) -> list[str]:
    """Return the names of the `TEMPLATE_ONLY` parameters that `widget_class` adds to `TemplateWidget`."""
    return [
        name
        for name in widget_class.param
        if name not in TemplateWidget.param
        and widget_class.param[name].precedence == TEMPLATE_ONLY["precedence"]
    ]


@cache
def _load_macros() -> Any:
    """Compile widgets.html without its line breaks and indentation, and return the module of its macros."""
    environment = Environment(autoescape=True)
    environment.filters["percent"] = _format_percent
    environment.globals |= {
        "format_attributes": _format_attributes,
        "send_on_click": lambda message: _format_attributes(data_send=json.dumps(message)),
    }
    return environment.from_string(re.sub(r"\s*\n\s*", "", read_web_asset("widgets.html"))).module


def _format_attributes(**attributes: Any) -> markupsafe.Markup:
    """Return escaped HTML attributes, with hyphens for underscores in their names. None is omitted."""
    fragments = []
    for name, value in attributes.items():
        if value is not None:
            text = json.dumps(value) if isinstance(value, bool) else value
            fragments.append(f' {name.replace("_", "-")}="{markupsafe.escape(text)}"')
    return markupsafe.Markup("".join(fragments))


def _format_percent(fraction: float) -> str:
    """Format `fraction` with up to one decimal, so that 97.5% is not shown as 98%."""
    return f"{round(100 * fraction, 1):g}%"
