"""The explorer's prompt, with a button for each option."""

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import create_box, create_button

_MAX_OPTIONS = 100


class PromptView(ExplorerView):
    """Displays the explorer's prompt next to the controls that it concerns.

    Parameters
    ----------
    explorer : Explorer
    fields : tuple of str
        The values of `prompt.field` to display. The view is hidden for any other.
    cancel_label : str
        The label of the button that dismisses the prompt.
    """

    def __init__(self, explorer: Explorer, fields: tuple[str, ...], cancel_label: str = "Cancel") -> None:
        super().__init__(explorer)
        self._fields = fields
        self._message = TextBlock(variant="question", role="alert")
        self._option_buttons = ButtonGroup(
            lambda key: explorer.data_controller.answer_prompt(int(key)),
            variant="actions answers",
            label="Answers",
        )
        self._cancel_button = create_button(cancel_label, lambda: explorer.data_controller.dismiss_prompt())
        self.layout = create_box("stack", self._message, self._option_buttons, self._cancel_button)
        self.watch_parameters(self._update_prompt, "prompt", "projected_data")

    def _update_prompt(self) -> None:
        prompt = self.explorer.prompt
        is_visible = bool(prompt and prompt.field in self._fields)
        options = prompt.options[:_MAX_OPTIONS] if prompt and is_visible else ()
        self.layout.visible = is_visible
        self._message.text = str(prompt) if is_visible else ""
        self._option_buttons.items = [
            {"key": str(index), "label": option.label} for index, option in enumerate(options)
        ]
        self._option_buttons.visible = bool(options)
        self._cancel_button.visible = self.explorer.projected_data is not None
