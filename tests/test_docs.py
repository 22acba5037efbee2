"""The manual's code examples run in the order of each page, and its internal links resolve."""

import json
import pkgutil
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from ridgeci_app.cli import main

REPOSITORY_ROOT = Path(__file__).parent.parent
MANUAL_PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]


def extract_code_examples(markdown):
    """Return the Python blocks (str) and `ridgeci` arguments (list) in `markdown`, without usage summaries.

    The Panel app is excluded: it runs only in a session, so tests/browser/test_viewer.py serves it.
    """
    examples = []
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE):
        if language == "sh":
            command_lines = re.findall(r"(?:^|\s)ridgeci ([a-z].*)", code, re.MULTILINE)
            examples += [shlex.split(line, comments=True) for line in command_lines if "FILE" not in line]
        elif ".servable()" not in code:
            examples.append(code)
    return examples


@pytest.fixture
def example_input_files(tmp_path, monkeypatch):
    """Change to a temporary directory with the data files that the examples read."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    earthquakes = pd.read_csv(REPOSITORY_ROOT / "assets" / "ridgecrest_2019.csv")[["lon", "lat"]]
    times = pd.date_range("2019-01-01", periods=len(earthquakes), freq="6h")
    earthquakes.assign(mag=rng.uniform(2, 5, len(earthquakes)), time=times).to_csv("quakes.csv", index=False)
    moved = (earthquakes - earthquakes.median()) + [-122, 37]  # a small substitute for the public catalogue
    moved.assign(DateTime=pd.date_range("1989-07-01", periods=len(moved), freq="6h")).to_csv(
        "bay_area_anss_1989_1995.csv", index=False
    )
    fault = {"type": "LineString", "coordinates": [[-117.7, 35.9], [-117.4, 35.6]]}
    Path("faults.geojson").write_text(json.dumps(fault))
    for file_name, row_count in (("galaxies.fits", 500), ("randoms.fits", 5000)):
        rows = rng.uniform([150, 0, 0.02, 1], [160, 10, 0.025, 2], (row_count, 4))
        Table(rows, names=["ra", "dec", "redshift", "mass"]).write(file_name)


def collect_example_groups():
    """Yield the examples of each page. In examples.md each section is a group, since it must run alone."""
    for page in MANUAL_PAGES:
        markdown = page.read_text()
        sections = [markdown]
        if page.stem == "examples":
            sections = re.split(r"^(?=## )", markdown, flags=re.MULTILINE)
        for section in sections:
            if examples := extract_code_examples(section):
                yield pytest.param(examples, id=f"{page.name}: {section.splitlines()[0].strip('# ')}")


@pytest.mark.parametrize("examples", list(collect_example_groups()))
def test_examples_and_commands_run(examples, example_input_files, monkeypatch):
    """The flags of `ridgeci serve` are validated, but no socket is bound."""
    monkeypatch.setattr("ridgeci_app.cli.serve.run_server", lambda *args, **options: None)
    namespace = {}
    for example in examples:
        if isinstance(example, str):
            exec(example, namespace)
        else:
            small_run_flags = ["--samples", "2", "--workers", "1"] if example[0] == "coverage" else []
            assert main(example + small_run_flags) == 0, example


@pytest.mark.parametrize("page", MANUAL_PAGES, ids=lambda page: page.name)
def test_internal_links_resolve_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for relative_path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target_path = page.parent / relative_path if relative_path else page
        assert target_path.exists(), relative_path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target_path.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in slugs


def test_code_locations_in_method_page_exist():
    locations = re.findall(
        r"^\|.*\| `([a-z_]+\.[\w.]+)`.*\|$", (REPOSITORY_ROOT / "docs/method.md").read_text(), re.MULTILINE
    )
    assert len(locations) >= 10
    for location in locations:
        assert pkgutil.resolve_name(f"ridgeci_core.{location}")
