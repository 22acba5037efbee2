"""Widgets that only the lab and the lessons use."""

import re
from typing import Any, ClassVar

import markupsafe
import param

from ridgeci_app.resources import read_web_asset
from ridgeci_app.widgets.base import TEMPLATE_ONLY, TemplateWidget
from ridgeci_app.widgets.layout import create_box

_LAYOUT_STYLESHEET = read_web_asset("teaching-layout.css")
_PLACEHOLDER_PATTERN = re.compile(r"\[\[(\w+)\]\]")
_OUTPUT_TEMPLATE = markupsafe.Markup('<output name="{}" aria-live="off">{}</output>')


def create_teaching_box(css_classes: str, *children: Any, **params: Any) -> Any:
    """Return a box to which teaching-layout.css also applies.

    Parameters
    ----------
    css_classes, *children, **params
        As for `create_box`.

    Returns
    -------
    panel.Row
    """
    return create_box(css_classes, *children, stylesheets=[_LAYOUT_STYLESHEET], **params)


class CoverageScoreboard(TemplateWidget):
    """A simulation's coverage. The message is the index of a sample to open, or "miss" for the next miss.

    `summary` has these keys:

    - `outcomes`: a key of `OUTCOME_LABELS` for each requested sample;
    - `selected_index`: the index of the displayed sample, or -1;
    - `hit_count`, `sample_count`: the numbers of covering outcomes and of all outcomes;
    - `outcome_noun`: what they count, "sample" or "path";
    - `interval`: the 95% confidence interval of the coverage;
    - `nominal_level`, `nominal_level_text`: 1 - alpha, as a number and as text;
    - `support_fraction`: the fraction of the support that the confidence set occupies;
    - `note`: a footnote.
    """

    summary = param.Dict(**TEMPLATE_ONLY)
    CSS = (*TemplateWidget.CSS, "teaching.css")
    OUTCOME_LABELS: ClassVar = {
        "hit": "covers",
        "miss": "misses",
        "void": "has nothing to judge",
        "due": "is to come",
    }
    MIN_SAMPLE_COUNT = 10
    """With fewer samples no percentage is shown, because it would mislead."""


class LessonTextBlock(TemplateWidget):
    """A lesson's trusted HTML, in which each [[name]] is replaced by an escaped placeholder value."""

    source_html = param.String(**TEMPLATE_ONLY)
    placeholder_values = param.Dict({}, **TEMPLATE_ONLY)
    CSS = CoverageScoreboard.CSS

    def fill_placeholders(self, html: str) -> markupsafe.Markup:
        """Return `html` with an <output> element for each [[name]]. A missing value is shown as "…"."""

        def format_output(match: re.Match[str]) -> str:
            return _OUTPUT_TEMPLATE.format(match[1], self.placeholder_values.get(match[1], "…"))

        return markupsafe.Markup(_PLACEHOLDER_PATTERN.sub(format_output, html))


class LessonTaskCard(LessonTextBlock):
    """An exercise or, with `choices`, a multiple-choice question."""

    choices = param.List(**TEMPLATE_ONLY)
    correct_choice = param.String(**TEMPLATE_ONLY)
    explanation_html = param.String(doc="Shown once a choice is selected.", **TEMPLATE_ONLY)
    selected_choice = param.String(**TEMPLATE_ONLY)

    def __init__(self, **params: Any) -> None:
        super().__init__(self._select_choice, **params)

    def _select_choice(self, choice: str) -> None:
        self.selected_choice = choice if choice in self.choices else ""
