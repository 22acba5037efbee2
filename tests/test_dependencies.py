"""The source imports only distributions that pyproject.toml declares."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp

PACKAGES = ("ridgeci_core", "ridgeci_app")


def normalize_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_every_imported_distribution_is_declared():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    declared = set(map(normalize_name, project["dependencies"] + extras))
    graph = grimp.build_graph(*PACKAGES, include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules} - {*PACKAGES, *sys.stdlib_module_names}
    distributions = packages_distributions()
    assert "numpy" in imported
    assert {
        name for name in imported if declared.isdisjoint(map(normalize_name, distributions[name]))
    } == set()
