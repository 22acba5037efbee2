"""All uses of Panel's private names. They are the reason that Panel is pinned to one minor version.

`PANEL_PRIVATE_NAMES` lists them, and `BOKEHJS_PRIVATE_NAMES` lists those in assets/web/patches.js. Tests fail
if a library removes one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import panel as pn
from bokeh.models import Column
from panel.auth import GenericLoginHandler
from panel.custom import JSComponent
from panel.reactive import Reactive

from ridgeci_app.resources import read_web_asset

PANEL_PRIVATE_NAMES: dict[Any, tuple[str, ...]] = {
    Reactive: (
        "_change_coroutine",
        "_event_coroutine",
        "_process_events",
        "_process_param_change",
        "_priority_changes",
    ),
    JSComponent: ("_esm", "_get_properties", "_send_msg"),
    pn.Row: ("_bokeh_model", "_direction"),
    pn.widgets.Select: ("_process_property_change",),
    GenericLoginHandler: (
        "_API_BASE_HEADERS",
        "_EXTRA_TOKEN_PARAMS",
        "_OAUTH_ACCESS_TOKEN_URL",
        "_OAUTH_USER_URL",
        "_SCOPE",
        "_USER_KEY",
        "_access_token_header",
    ),
}
BOKEHJS_PRIVATE_NAMES = (
    "needs_clip",
    "input_el",
    "events_el",
    "update_bbox",
    "_index_size",
    "_index_data",
    "_paint",
)


class DocumentLockMixin(Reactive):
    """Runs callbacks under the document's lock, which Panel may omit, and batches their changes.

    Without the lock, a slider's callback on the event loop could run concurrently with a click's callback in
    one of Bokeh's threads.
    """

    __abstract = True

    @pn.io.with_lock
    async def _change_coroutine(self, *args: Any, **kwargs: Any) -> None:
        await super()._change_coroutine(*args, **kwargs)

    @pn.io.with_lock
    async def _event_coroutine(self, *args: Any, **kwargs: Any) -> None:
        await super()._event_coroutine(*args, **kwargs)

    def _process_events(self, events: dict[str, Any]) -> None:
        with pn.io.hold():
            super()._process_events(events)


class InlineStylesMixin(Reactive):
    """Avoids the events on which Bokeh recomputes the layout of the whole page.

    These are the loading of each of Panel's stylesheets, so the files `CSS` of assets/web are inlined
    instead, and each change of `visible`, so that is sent as a style. A parameter with negative precedence is
    not sent to the browser.
    """

    CSS: ClassVar[tuple[str, ...]] = ()
    __abstract = True

    def _process_param_change(self, params: dict[str, Any]) -> dict[str, Any]:
        forwarded_params = {
            name: value
            for name, value in params.items()
            if name not in ("stylesheets", "styles", "visible") and (self.param[name].precedence or 0) >= 0
        }
        properties = super()._process_param_change(forwarded_params)
        if "stylesheets" in params:
            properties["stylesheets"] = [*map(read_web_asset, self.CSS), *self.stylesheets]
        if "styles" in params or "visible" in params:
            properties["styles"] = self.styles | {"display": None if self.visible else "none"}
        return properties


class ScriptComponent(DocumentLockMixin, InlineStylesMixin, JSComponent):
    """A custom widget whose script is the concatenation of the files `SCRIPTS` of assets/web."""

    SCRIPTS: ClassVar[tuple[str, ...]] = ()
    _esm = ""
    _priority_changes: ClassVar = ["value"]  # otherwise Panel debounces each move of a slider by 50 ms
    __abstract = True

    def send_message(self, message: Any) -> None:
        """Send `message` to the widget's script, which receives it as a "msg:custom" event.

        Parameters
        ----------
        message : object
            Any value that Bokeh can serialize.
        """
        self._send_msg(message)

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        """Send the script as a named bundle, which the browser runs without compiling it as TypeScript."""
        script = "".join(map(read_web_asset, self.SCRIPTS))
        return super()._get_properties(doc) | {"esm": script, "bundle": " ".join(self.SCRIPTS)}


class PlainRow(InlineStylesMixin, pn.Row):
    """Panel's row, with the app's stylesheet instead of Panel's."""

    CSS = ("layout.css",)


class PlainColumn(PlainRow):
    """A column without the scroll button and the event listeners of `pn.Column`."""

    _bokeh_model = Column
    _direction = "vertical"


class StaleSafeSelect(DocumentLockMixin, pn.widgets.Select):
    """A menu that reverts a selection made from options that the server has since replaced."""

    def _process_property_change(self, props: dict[str, Any]) -> dict[str, Any]:
        try:
            return super()._process_property_change(props)
        except ValueError:
            self.param.trigger("value")
            return {}


@dataclass(frozen=True)
class OAuthProviderSpec:
    """The endpoints and request formats of an OAuth provider."""

    token_url: str
    token_parameters: Mapping[str, str]
    """The provider's additional fields of the token request."""
    scopes: Sequence[str]
    headers: Mapping[str, str]
    """The headers of every request."""
    userinfo_url: str
    """Empty if the provider has no userinfo endpoint."""
    authorization_format: str | None
    """The format of the Authorization header, or None if the access token is appended to `userinfo_url`."""
    user_claim: str
    """The name of the claim that holds the user name."""

    @classmethod
    def from_handler(cls, handler: Any) -> Self:
        """Return the specification that a Panel login handler uses.

        Parameters
        ----------
        handler : panel.auth.OAuthLoginHandler
            An instance of a provider's handler class.

        Returns
        -------
        OAuthProviderSpec
        """
        scopes = handler._SCOPE or ()
        return cls(
            token_url=handler._OAUTH_ACCESS_TOKEN_URL,
            token_parameters=handler._EXTRA_TOKEN_PARAMS,
            scopes=scopes.split() if isinstance(scopes, str) else scopes,
            headers=handler._API_BASE_HEADERS,
            userinfo_url=getattr(handler, "_OAUTH_USER_URL", None) or "",  # Google's handler has none
            authorization_format=handler._access_token_header,
            user_claim=pn.config.oauth_jwt_user or handler._USER_KEY,
        )
