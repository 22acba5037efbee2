"""Loading of the TOML files in assets/lessons, and rendering of their Markdown and LaTeX as HTML."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ridgeci_app.resources import ASSETS_DIRECTORY
from ridgeci_core import Settings

_PAPER_SETTINGS = {
    "adaptive": False,
    "statistic": "raw",
    "bootstrap": "empirical",
    "log_density": True,
    "alpha": 0.1,
    "density_floor": 0.05,
}
_MARKDOWN_PARSER = MarkdownIt().use(
    dollarmath_plugin,
    renderer=lambda tex, options: convert(tex, display="block" if options["display_mode"] else "inline"),
)


@dataclass(frozen=True, kw_only=True)
class LessonStep:
    """One screen of a lesson. The fields are the keys of a `[[step]]` table.

    Attributes
    ----------
    title, text, task, footnote : str
        The heading, the main text, the instruction or question, and a note below the controls.
    choices : list of str
        The options, if `task` is a question.
    correct_choice, explanation : str
        The correct option, and the text displayed once the user has answered.
    caption : str
        The sentence above the map. Its `[[name]]` placeholders display measurements.
    data : str
        The key of a data source, or "survey" or "uneven-cross".
    n : int or None
        The sample size. None selects the source's default.
    settings : Settings
    probe, view : list of float or None
        The initial probe (x, y) and extent (left, right, bottom, top).
    layers, hidden_layers : list of str
        The available map layers, and those of them that are initially hidden.
    sliders : list of str
        Names of settings, or "balance".
    actions : list of str
        Keys of the actions that `LessonController` defines.
    figures : list of str
        Any of "field", "suprema", "cut", "partial_suprema", "angular_profiles", "lab" and "distributions".
    measures : list of str
        Keys of `MEASURES`.
    """

    title: str
    text: str
    task: str
    choices: list[str] = field(default_factory=list)
    correct_choice: str = ""
    explanation: str = ""
    caption: str = ""
    footnote: str = ""
    data: str
    n: int | None = None
    settings: Settings
    probe: list[float] | None = None
    view: list[float] | None = None
    layers: list[str] = field(default_factory=list)
    hidden_layers: list[str] = field(default_factory=list)
    sliders: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)

    @property
    def allows_added_points(self) -> bool:
        """Whether a click on the map adds points. Such a step must set `n`."""
        return "added_points" in self.layers

    @property
    def shows_band(self) -> bool:
        """Whether the step has the centerlines' band. If not, the layer "band" is the ridge region."""
        return "possible" in self.layers

    def to_html(self, lesson_label: str) -> str:
        """Return `title` and `text` as HTML, with `lesson_label` in small type before the title."""
        heading = f'<h2 data-reveal="{self.title}"><small>{lesson_label}</small> {self.title}</h2>'
        return heading + render_markdown(self.text)


@dataclass(frozen=True)
class Lesson:
    """A sequence of `steps`. `key` identifies it in URLs, and `short_title` labels its button."""

    key: str
    title: str
    short_title: str
    steps: list[LessonStep]


@cache
def load_lessons() -> dict[str, Lesson]:
    """Return all lessons by key, in the order of their file names, which have the form NUMBER-KEY.toml."""
    directory = ASSETS_DIRECTORY / "lessons"
    file_names = sorted(file.name for file in directory.iterdir() if file.name.endswith(".toml"))
    lessons = {}
    for file_name in file_names:
        key = file_name.removesuffix(".toml").partition("-")[2]
        document = tomllib.loads((directory / file_name).read_text(encoding="utf-8"))
        lessons[key] = _parse_lesson(key, document)
    return lessons


def render_markdown(text: str) -> str:
    """Return the Markdown `text` as block-level HTML, with LaTeX converted to MathML."""
    return str(_MARKDOWN_PARSER.render(text))


def render_inline_markdown(text: str) -> str:
    """Return the Markdown `text` as HTML without an enclosing paragraph."""
    return str(_MARKDOWN_PARSER.renderInline(text))


def _parse_lesson(key: str, document: dict[str, Any]) -> Lesson:
    """Build a lesson from a TOML `document`. A step's fields override `defaults`; `settings` are merged."""
    defaults = document["defaults"]
    steps = []
    for step_table in document["step"]:
        settings = _PAPER_SETTINGS | defaults.get("settings", {}) | step_table.get("settings", {})
        step_fields = defaults | step_table | {"settings": Settings(**settings)}
        steps.append(LessonStep(**step_fields))
    return Lesson(key, document["title"], document["short_title"], steps)
