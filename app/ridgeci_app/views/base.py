"""The base class of the views."""

from collections.abc import Callable
from typing import Any

import param
from panel.viewable import Viewer

from ridgeci_app.model.explorer import Explorer


class ExplorerView(Viewer):
    """A view of `explorer`. A subclass sets `layout` and registers its updates with `watch_parameters`."""

    layout: Any
    ERROR_FIELDS: tuple[str, ...] = ()
    """The values of `Explorer.error_field` whose errors this view displays itself."""

    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self.explorer = explorer

    def watch_parameters(
        self, callback: Callable[[], Any], *names: str, owner: param.Parameterized | None = None
    ) -> None:
        """Call `callback` now and whenever one of the parameters `names` changes.

        Parameters
        ----------
        callback : callable
            Takes no arguments.
        *names : str
            Names of parameters of `owner`.
        owner : param.Parameterized, optional
            The default is the explorer.
        """
        (owner or self.explorer).param.watch(lambda *events: callback(), list(names))
        callback()

    def __panel__(self) -> Any:
        return self.layout
