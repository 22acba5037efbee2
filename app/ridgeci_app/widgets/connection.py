"""Detection of a lost websocket connection, and the reload that resumes the session."""

from typing import Any

import param

from ridgeci_app.widgets.base import ScriptWidget


class ConnectionMonitor(ScriptWidget):
    """Disables the page with a modal dialog while the server does not answer pings.

    It also shows the logout link if `is_logged_in`.
    """

    resume_key = param.String(doc="The value of `resume` in the reload URL, which restores this session.")
    is_logged_in = param.Boolean(False)
    SCRIPTS = ("connection.js",)

    def __init__(self, **params: Any) -> None:
        super().__init__(self.send_message, sizing_mode=None, **params)  # echo each ping
