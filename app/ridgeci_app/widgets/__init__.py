"""Controls and layout helpers that do not depend on the model. Their scripts and CSS are in `assets/web`."""

from importlib import import_module
from pkgutil import iter_modules


def import_all_widgets() -> None:
    """Import every widget module, so that all component classes exist before the first session.

    Panel sends the definition of a component that is defined later to only one browser.
    """
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
