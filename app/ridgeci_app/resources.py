"""Access to the package's data files in `assets`."""

from functools import cache
from importlib.resources import files
from pathlib import Path

ASSETS_DIRECTORY = Path(str(files("ridgeci_app.assets")))
RIDGECREST_PATH = ASSETS_DIRECTORY / "ridgecrest_2019.csv"


@cache
def read_web_asset(name: str) -> str:
    """Return the text of a script, stylesheet or template. The result is cached.

    Parameters
    ----------
    name : str
        The name of a file in `assets/web`.

    Returns
    -------
    str
    """
    return (ASSETS_DIRECTORY / "web" / name).read_text(encoding="utf-8")
