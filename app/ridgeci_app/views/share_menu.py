"""The Share button in the header."""

from typing import Any

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.query_format import encode_query
from ridgeci_app.model.share_store import MAX_TITLE_LENGTH, Share, format_size
from ridgeci_app.model.sharing_options import Audience
from ridgeci_app.model.sources import SHARE_KEY_PREFIX
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.share import SharePopover

_AUDIENCE_TEXTS = {
    Audience.LOCAL: "Anyone who can open this server will find it in their menu. "
    "At present it serves only the computer that it runs on.",
    Audience.LOGGED_IN: "Everyone who can log in to this server will find it in their menu.",
    Audience.PUBLIC: "Anyone who has the link can open it, with no login.",
}


class ShareMenu(ExplorerView):
    """Shares the displayed analysis with `audience`, and lists the shares that the user can delete."""

    def __init__(self, explorer: Explorer, audience: Audience) -> None:
        super().__init__(explorer)
        self._controller = controller = explorer.share_controller
        audience_text = _AUDIENCE_TEXTS[audience]
        if audience is Audience.LOCAL:
            deletion_text = "Any of them can delete it."
        elif controller.user_name:
            audience_text += f" They will see your name, {controller.user_name}."
            deletion_text = "You and the server's host can delete it."
        else:
            deletion_text = "You can delete it from this browser. The server's host can too."
        self.layout = SharePopover(
            self._handle_message,
            max_title_length=MAX_TITLE_LENGTH,
            audience_text=audience_text,
            contents_text="The server stores this map with its whole table, including unused columns and "
            "filtered rows.",
            deletion_text=deletion_text,
            list_title="Shared on this server" if audience is Audience.LOCAL else "Shared by you",
            sizing_mode=None,
        )
        self.watch_parameters(self._update_title, "state")
        self.watch_parameters(
            self._update_shares, "deletable_shares", "new_share", "is_storing", "error", owner=controller
        )

    def _handle_message(self, message: Any) -> None:
        controller = self._controller
        match message:
            case {"browser_key": str(key)}:
                controller.set_browser_key(key)
            case {"toggled": _}:
                self.layout.confirming_id = ""
                controller.param.update(new_share=None, error="")
                controller.refresh_shares()
            case {"share": str(title)}:
                controller.share_analysis(title)
            case {"confirm": str(share_id)}:
                self.layout.confirming_id = share_id
            case {"delete": str(share_id)}:
                controller.delete_share(share_id)

    def _update_title(self) -> None:
        self.layout.default_title = self.explorer.state.data.source.title[:MAX_TITLE_LENGTH]

    def _update_shares(self) -> None:
        controller = self._controller
        self.layout.param.update(
            items=[_build_item(share) for share in controller.deletable_shares],
            new_item=_build_item(controller.new_share) if controller.new_share else None,
            is_busy=controller.is_storing,
            error=controller.error,
        )


def _build_item(share: Share) -> dict[str, str]:
    return {
        "id": share.share_id,
        "title": share.title,
        "detail": f"{share.date_text} · {format_size(share.size_bytes)}",
        "query": encode_query({"data": [SHARE_KEY_PREFIX + share.share_id]}),
    }
