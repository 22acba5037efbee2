"""The private names of Panel and BokehJS that the app uses exist, and are used only in the listed files."""

import re
from pathlib import Path

import pytest
from bokeh.settings import settings

from ridgeci_app import internals
from ridgeci_app.resources import ASSETS_DIRECTORY

PANEL_ATTRIBUTES = [(owner, name) for owner, names in internals.PANEL_PRIVATE_NAMES.items() for name in names]


@pytest.mark.parametrize(("owner", "name"), PANEL_ATTRIBUTES, ids=[name for _, name in PANEL_ATTRIBUTES])
def test_private_name_exists_in_panel(owner, name):
    assert hasattr(owner, name)


@pytest.mark.parametrize("name", internals.BOKEHJS_PRIVATE_NAMES)
def test_private_name_exists_in_bokehjs(name):
    script_directory = Path(settings.bokehjs_path()) / "js"
    script_paths = [script_directory / "bokeh.min.js", script_directory / "bokeh-widgets.min.js"]
    assert any(re.search(rf"\.{name}\b", path.read_text()) for path in script_paths)


def test_private_names_are_all_listed_and_used_in_no_other_file():
    module_path = Path(internals.__file__)
    listed_names = {name for _, name in PANEL_ATTRIBUTES}
    used_names = set(re.findall(r"(?<!\w)_[a-zA-Z]\w*", module_path.read_text()))
    assert used_names - set(internals.BOKEHJS_PRIVATE_NAMES) == listed_names
    pattern = re.compile(rf"\b({'|'.join([*listed_names, *internals.BOKEHJS_PRIVATE_NAMES])})\b")
    source_paths = [*module_path.parent.rglob("*.py"), *(ASSETS_DIRECTORY / "web").iterdir()]
    matching_files = {path.name for path in source_paths if pattern.search(path.read_text())}
    assert matching_files == {"internals.py", "patches.js"}
