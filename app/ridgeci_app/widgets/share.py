"""The button and the popover that share an analysis."""

import param

from ridgeci_app.widgets.base import TEMPLATE_ONLY, TemplateWidget


class SharePopover(TemplateWidget):
    """A form for a share's title, and a list of shares with their links.

    A message has one key: "browser_key" on load, "toggled", "share" with the title, "delete" with an ID, or
    "confirm" with the ID of the share to ask about, which is empty to cancel.
    """

    default_title = param.String(**TEMPLATE_ONLY)
    max_title_length = param.Integer(**TEMPLATE_ONLY)
    contents_text = param.String(doc="What a share stores.", **TEMPLATE_ONLY)
    audience_text = param.String(doc="Who can open a share.", **TEMPLATE_ONLY)
    deletion_text = param.String(doc="Who can delete a share.", **TEMPLATE_ONLY)
    is_busy = param.Boolean(False, **TEMPLATE_ONLY)
    error = param.String(**TEMPLATE_ONLY)
    new_item = param.Dict(None, doc="The share whose link replaces the form.", **TEMPLATE_ONLY)
    items = param.List(doc="Dicts with an `id`, a `title`, a `detail` and a `query`.", **TEMPLATE_ONLY)
    list_title = param.String(**TEMPLATE_ONLY)
    confirming_id = param.String(
        doc="The ID of the item whose deletion awaits confirmation.", **TEMPLATE_ONLY
    )
    SCRIPTS = ("template.js", "share.js")
    CSS = (*TemplateWidget.CSS, "share.css")
