"""The actions that share the displayed analysis, and that open and delete shares."""

import hashlib
from functools import partial

import param

from ridgeci_app.model.controllers.data import DataController
from ridgeci_app.model.controllers.export import ExportController
from ridgeci_app.model.controllers.input_tasks import InputTaskRunner
from ridgeci_app.model.formatting import format_error
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.share_store import Share, ShareStore, normalize_title
from ridgeci_app.model.sharing_options import Audience
from ridgeci_app.model.sources import SHARE_KEY_PREFIX
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.model.worker import Worker
from ridgeci_core.writing import SavedAnalysis, read_saved_analysis


class ShareController(param.Parameterized):
    """One session's access to the server's `ShareStore`.

    A share belongs to the user's name if the login has one. Otherwise it belongs to a secret key that the
    user's browser keeps, which outlives a login. The store records only a hash of either.

    Parameters
    ----------
    registry : DatasetRegistry
        Its `share_store` is None if sharing is disabled. There are then no shares.
    worker : Worker
    tasks : InputTaskRunner
    data : DataController
    export : ExportController
    user_name : str
        The verified name of the user; empty if the login has no names.
    """

    listed_shares: param.Parameter[tuple[Share, ...]] = param.Parameter((), doc="The entries of the menu.")
    deletable_shares: param.Parameter[tuple[Share, ...]] = param.Parameter(())
    new_share = param.ClassSelector(class_=Share, doc="The last share that this session has created.")
    is_storing = param.Boolean(False)
    error = param.String(doc="Why the last attempt to share or delete failed.")

    def __init__(
        self,
        registry: DatasetRegistry,
        worker: Worker,
        tasks: InputTaskRunner,
        data: DataController,
        export: ExportController,
        user_name: str = "",
    ) -> None:
        super().__init__()
        self.user_name = user_name
        self._registry = registry
        self._worker = worker
        self._tasks = tasks
        self._data = data
        self._export = export
        self._owner = _hash_identity("user", user_name.lower()) if user_name else ""
        if registry.share_store:
            registry.share_store.subscribe(self)
        self.refresh_shares()

    def set_browser_key(self, key: str) -> None:
        """Identify the user by the browser's secret `key`, unless the login has a name."""
        if not self.user_name:
            self._owner = _hash_identity("browser", key)
        self.refresh_shares()

    def refresh_shares(self) -> None:
        """Read the list of shares again."""
        store = self._registry.share_store
        if store is None:
            return
        shares = tuple(store.list_shares())
        own_shares = tuple(share for share in shares if self._owner and share.owner == self._owner)
        audience = store.options.audience
        changes = {
            "listed_shares": own_shares if audience is Audience.PUBLIC else shares,
            "deletable_shares": shares if audience is Audience.LOCAL else own_shares,
            "new_share": self.new_share if self.new_share in shares else None,
        }
        self.param.update({name: value for name, value in changes.items() if value != getattr(self, name)})

    def handle_shares_change(self) -> None:
        """Schedule `refresh_shares` in the session's thread."""
        self._worker.post_callback(self.refresh_shares)

    def share_analysis(self, title: str) -> None:
        """Store the displayed analysis under `title` in the background, then set `new_share` or `error`."""
        if self.is_storing:
            return
        store = self._get_store()

        def store_analysis(state: AnalysisState, saved: SavedAnalysis) -> Share:
            valid_title = normalize_title(title)
            contents = saved.to_bytes()
            read_saved_analysis(contents, valid_title)  # a file beyond the input limits could never be opened
            return store.add_share(contents, valid_title, self._owner, self.user_name)

        def handle_result(share: Share) -> None:
            self.param.update(new_share=share, is_storing=False)

        def handle_error(error: ValueError) -> None:
            self.param.update(error=format_error(error), is_storing=False)

        self.param.update(new_share=None, is_storing=True, error="")
        self._export.submit_export("share", store_analysis, handle_result, handle_error)

    def delete_share(self, share_id: str) -> None:
        """Delete the share `share_id` if it is one of `deletable_shares`, and otherwise do nothing."""
        self.error = ""
        for share in self.deletable_shares:
            if share.share_id == share_id:
                try:
                    self._get_store().delete_share(share)
                except ValueError as error:
                    self.error = str(error)
        self.refresh_shares()

    def open_share(self, share: Share) -> None:
        """Read `share` in the background, and open it like any other entry of the menu."""
        load_source = partial(self._registry.load_source, SHARE_KEY_PREFIX + share.share_id)
        self._tasks.submit_task("data", f"Reading {share.title}", load_source, self._data.open_source)
        self.refresh_shares()  # the host may have deleted a file

    def _get_store(self) -> ShareStore:
        if self._registry.share_store is None:
            raise RuntimeError("share_store is None: sharing is disabled on this server")
        return self._registry.share_store


def _hash_identity(kind: str, identity: str) -> str:
    return hashlib.sha256(f"{kind}:{identity}".encode(errors="replace")).hexdigest()
