"""Format the error that the reader raises for an ambiguous file, with the argument that resolves it."""

import shlex

from ridgeci_core.reading import Question

_MAX_LISTED_OPTIONS = 40


def format_question(question: Question) -> str:
    """Return the message of `question`, followed by one line for each of its options.

    Parameters
    ----------
    question : Question
        An ambiguity about the columns, the table, a unit or the geometry.

    Returns
    -------
    str
    """
    lines = [str(question)]
    for number, option in enumerate(question.options[:_MAX_LISTED_OPTIONS], 1):
        sample_values = ", ".join(option.samples)
        if question.about == "columns":
            lines.append(f"  {option.label}: {sample_values}")
        elif question.about == "table":
            suffix = f": {sample_values}" if option.samples else ""
            lines.append(f"  --table {number}  {option.label}{suffix}")
        elif question.about == "units":
            assignment = shlex.quote(f"{question.column}={option.value}")
            lines.append(f"  --unit {assignment}  {option.label}")
        else:
            lines.append(f"  --geometry {option.value}  {option.label}")
    if question.about == "columns":
        lines.append("Specify the columns by name or by 1-based index with --columns X,Y.")
    return "\n".join(lines)
