"""The warning about data, and the error for an invalid parameter, which each interface labels itself."""

from typing import Any


class DataWarning(UserWarning):
    """The data have a problem that can make the result wrong, and that was not corrected automatically."""


class ParameterError(ValueError):
    """A parameter's value violates a rule. The message is "`parameter` must `rule`; got `value`".

    Parameters
    ----------
    parameter : str
        The name of the argument, or a noun phrase if the rule concerns no single argument.
    rule : str
        The requirement, as a phrase that follows "must". It is shown in every interface, so it contains no
        Python syntax and no command-line flag.
    value : object
        The rejected value, or the property of it that violates the rule.
    value_text : str, optional
        The text for `value` in the message. The default is `str(value)`.
    """

    def __init__(self, parameter: str, rule: str, value: Any, value_text: str | None = None) -> None:
        super().__init__(parameter, rule, value, value_text)  # `args` is what pickle restores
        self.parameter = parameter
        self.rule = rule
        self.value = value
        self.value_text = str(value) if value_text is None else value_text

    def __str__(self) -> str:
        return self.format_message(self.parameter)

    def format_message(self, label: str) -> str:
        """Return the message with `label` as the name of the parameter.

        Parameters
        ----------
        label : str
            An interface's name for `parameter`, such as the label of a widget.

        Returns
        -------
        str
        """
        return f"{label} must {self.rule}; got {self.value_text}"


def require(condition: Any, parameter: str, rule: str, value: Any, value_text: str | None = None) -> None:
    """Raise a `ParameterError` unless `condition` is true.

    Parameters
    ----------
    condition : object
        Whether the rule is satisfied.
    parameter, rule, value, value_text
        As for `ParameterError`.
    """
    if not condition:
        raise ParameterError(parameter, rule, value, value_text)
