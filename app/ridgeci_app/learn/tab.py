"""The Learn tab: the list of lessons, and the current step's text, controls and figures."""

from collections.abc import Callable

from ridgeci_app.learn.controller import LessonController
from ridgeci_app.learn.figures import LessonFigures
from ridgeci_app.learn.lessons import load_lessons, render_inline_markdown, render_markdown
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.formatting import parse_number
from ridgeci_app.model.navigation import NavigationState
from ridgeci_app.model.state import AnalysisState
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.sliders import SettingSliders
from ridgeci_app.widgets.controls import ButtonGroup, EditWatcher, Slider
from ridgeci_app.widgets.layout import create_box
from ridgeci_app.widgets.teaching import LessonTaskCard, LessonTextBlock, create_teaching_box


class LearnTab(ExplorerView):
    """The view of a `LessonController`.

    Parameters
    ----------
    session_explorer : Explorer
        The session's main explorer. The lessons run in a separate one.
    navigation : NavigationState
    on_open_in_explorer : callable
        Called with the displayed state when the user opens it in the explorer.

    Attributes
    ----------
    controller : LessonController
    figures : LessonFigures
    """

    def __init__(
        self,
        session_explorer: Explorer,
        navigation: NavigationState,
        on_open_in_explorer: Callable[[AnalysisState], None],
    ) -> None:
        self.controller = controller = LessonController(session_explorer, navigation)
        super().__init__(controller.explorer)
        self._on_open_in_explorer = on_open_in_explorer
        self._lesson_buttons = ButtonGroup(controller.open_step, variant="actions contents", label="Lessons")
        self._text = LessonTextBlock()
        self._task = LessonTaskCard()
        self._footnote = LessonTextBlock()
        self._balance_slider = Slider(
            self._parse_balance, label="Balance", start=0.5, end=2, log_scale=True, significant_digits=2
        )
        self._balance_slider.description = "Points on the horizontal bar for each one on the vertical."
        balance_binding = EditWatcher(self._balance_slider, controller.set_balance)
        self.figures = LessonFigures(controller)
        self._sliders = SettingSliders(self.explorer).sliders | {"balance": self._balance_slider}
        self._action_buttons = ButtonGroup(self._run_action, label="Things to try")
        self._explorer_button = ButtonGroup(lambda key: self.open_in_explorer(), label="After the lesson")
        # Separate widgets, so that Back and Next keep the focus when the number of steps changes.
        self._back_button = self._build_navigation_buttons("")
        self._step_buttons = self._build_navigation_buttons("Steps")
        self._next_button = self._build_navigation_buttons("")

        controls = create_teaching_box(
            "doing",
            self._action_buttons,
            *self._sliders.values(),
            self._explorer_button,
            self._footnote,
        )
        self._content = create_teaching_box(
            "script fill scroll",
            create_teaching_box("reading scroll", self._text),
            create_teaching_box("exercise", self._task),
            controls,
        )
        navigation_bar = create_teaching_box(
            "turner row", self._back_button, self._step_buttons, self._next_button
        )
        text_panel = create_teaching_box(
            "reader card", self._content, navigation_bar, sizing_mode="stretch_both"
        )
        self._body = create_teaching_box("lesson row fill", text_panel, self.figures)
        self.layout = create_box("fill", create_teaching_box("contents", self._lesson_buttons), self._body)

        self.watch_parameters(self._draw_step, "step", owner=controller)
        self.watch_parameters(self._draw_actions, "data", "statistic", "adaptive")
        self.watch_parameters(self._update_placeholders, "measurements", owner=controller)
        self.watch_parameters(
            lambda: balance_binding.update_silently(value=controller.balance), "balance", owner=controller
        )
        self.watch_parameters(self._draw_balance_error, "error")

    def open_in_explorer(self) -> None:
        """Open the displayed state in the session's main explorer."""
        self._on_open_in_explorer(self.figures.displayed_state)

    def _build_navigation_buttons(self, label: str) -> ButtonGroup:
        """Return a button group whose keys are pairs of a lesson key and a step number."""
        return ButtonGroup(
            lambda key: self.controller.open_step(*key),
            variant="actions steps",
            label=label,
            sizing_mode=None,
        )

    def _parse_balance(self, text: str) -> None:
        """Set the balance to the number typed as `text`, or report why it is invalid."""
        try:
            self.controller.set_balance(parse_number(text, "Balance"))
        except ValueError as error:
            self.explorer.store.report_error(error, "balance")

    def _draw_balance_error(self) -> None:
        self._balance_slider.error = self.explorer.error if self.explorer.error_field == "balance" else ""

    def _run_action(self, key: str) -> None:
        if action := self.controller.actions.get(key):
            action.callback()

    def _update_placeholders(self) -> None:
        for widget in (self._text, self._task):
            widget.param.update(placeholder_values=self.controller.placeholder_values)

    def _draw_step(self) -> None:
        lessons = load_lessons()
        current_lesson = self.controller.lesson
        step = self.controller.step
        self._lesson_buttons.items = [
            {
                "key": lesson.key,
                "label": f"{number}  {lesson.short_title}",
                "pressed": lesson is current_lesson,
                "name": f"Lesson {number}: {lesson.title}",
            }
            for number, lesson in enumerate(lessons.values(), 1)
        ]
        lesson_number = list(lessons).index(current_lesson.key) + 1
        self._text.source_html = step.to_html(f"{lesson_number} · {current_lesson.title}")
        self._task.param.update(
            source_html=render_markdown(step.task),
            choices=step.choices,
            correct_choice=step.correct_choice,
            explanation_html=render_inline_markdown(step.explanation),
            selected_choice="",
        )
        css_classes = ["box", "lesson", "row", "fill"]
        if "lab" in step.figures:
            css_classes.append("tallied")
        self._body.css_classes = css_classes
        self._content.css_classes = [
            "box",
            "script",
            "fill",
            "scroll",
            *(["question"] if step.choices else []),
        ]
        footnote = render_inline_markdown(step.footnote)
        self._footnote.source_html = f'<p class="aside">{footnote}</p>' if footnote else ""
        for name, slider in self._sliders.items():
            slider.visible = name in step.sliders
        is_last_step = step is current_lesson.steps[-1]
        self._explorer_button.items = (
            [{"key": "open", "label": "Open in the explorer"}] if is_last_step else []
        )
        self._draw_actions()
        self._draw_navigation()

    def _draw_actions(self) -> None:
        self._action_buttons.items = [
            {"key": key, "label": action.label, "pressed": action.pressed}
            for key, action in self.controller.actions.items()
        ]

    def _draw_navigation(self) -> None:
        current_lesson = self.controller.lesson
        current_number = self.controller.navigation.step
        self._step_buttons.items = [
            {
                "key": (current_lesson.key, number),
                "label": str(number),
                "name": f"Step {number}: {step.title}",
                "pressed": number == current_number,
            }
            for number, step in enumerate(current_lesson.steps, 1)
        ]
        step_keys = [
            (lesson.key, number)
            for lesson in load_lessons().values()
            for number in range(1, len(lesson.steps) + 1)
        ]
        index = step_keys.index((current_lesson.key, current_number))
        is_final_step = index + 1 == len(step_keys)
        if is_final_step:
            next_label = "The end"
        elif current_number == len(current_lesson.steps):
            next_label = "Next lesson"
        else:
            next_label = "Next"
        next_key = step_keys[(index + 1) % len(step_keys)]
        self._back_button.items = [{"key": step_keys[index - 1], "label": "Back", "disabled": index == 0}]
        self._next_button.items = [
            {"key": next_key, "label": next_label, "primary": True, "disabled": is_final_step}
        ]
