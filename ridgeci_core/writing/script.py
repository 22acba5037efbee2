"""Generate a Python script that reproduces an analysis. User input enters the script only through `repr`.

Users keep these scripts, so every name that a script can import or call is part of the released interface.
"""

from dataclasses import MISSING, fields
from typing import Any

import numpy as np
import shapely

from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.facade import Result
from ridgeci_core.maps import Look
from ridgeci_core.stability.recurrence import Stability
from ridgeci_core.structure.chance import ChanceTest
from ridgeci_core.writing.catalogue import has_catalogue
from ridgeci_core.writing.comparison import has_comparison
from ridgeci_core.writing.saved_analysis import SAVED_ANALYSIS_FILENAME, is_saved

_MAX_INLINE_VERTICES = 10_000  # a larger window or set of lines is read from the saved analysis
_SCRIPT_DOCSTRING = '''"""Filaments with a confidence band, by ridgeci.

Run it with a Python that has ridgeci:

    uv run --project CLONE python reproduce.py    # CLONE is the folder of your clone of ridgeci
    python reproduce.py                           # after `pip install .` in that folder
"""'''


class _ScriptImports:
    """The names that the generated script imports, by module."""

    def __init__(self) -> None:
        self._names_by_module = {"ridgeci_core": {"Settings"}, "ridgeci_core.dataset": {"Dataset"}}

    def add_name(self, module: str, name: str) -> None:
        """Record that the script imports `name` from `module`."""
        self._names_by_module.setdefault(module, set()).add(name)

    def format_statements(self) -> list[str]:
        """Return one import statement for each module, in sorted order."""
        return [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self._names_by_module.items())
        ]


def python_script(
    dataset: Dataset,
    result: Result,
    data: str | list[str] | None = None,
    saved: str = SAVED_ANALYSIS_FILENAME,
    chance: ChanceTest | None = None,
    look: Look | None = None,
    stability: Stability | None = None,
) -> str:
    """Return the source code of a script that recomputes `result` and writes its main outputs.

    Parameters
    ----------
    dataset : Dataset
        The data that were analyzed.
    result : Result
        A result of `dataset.analysis`.
    data : str or list of str, optional
        The path or paths that the script reads. The default is the table's name, in the working directory.
    saved : str, default "analysis.ridgeci"
        The path of the saved analysis. The script reads it only if `needs_saved_analysis(dataset)` is true.
    chance : ChanceTest, optional
        A chance test of `result`, which the script repeats.
    look : Look, optional
        The layers and the view of the script's figure.
    stability : Stability, optional
        The stability of `result`, which the script estimates again.

    Returns
    -------
    str
    """
    imports = _ScriptImports()
    body = [
        *_generate_dataset_code(dataset, data, saved, imports),
        "",
        *_generate_analysis_code(dataset, result, chance, stability, imports),
        *_generate_export_code(dataset, result, chance, stability, look, imports),
    ]
    return "\n".join([_SCRIPT_DOCSTRING, "", *imports.format_statements(), "", *body, ""])


def encode_script(dataset: Dataset, result: Result, **options: Any) -> bytes:
    """Encode the output of `python_script` as UTF-8.

    Parameters
    ----------
    dataset, result, **options
        As for `python_script`.

    Returns
    -------
    bytes
    """
    return python_script(dataset, result, **options).encode()


def needs_saved_analysis(dataset: Dataset) -> bool:
    """Return whether the script for `dataset` has to read the saved analysis.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    bool
        True if the table was sampled from an example that is not in `EXAMPLES`, or if the window or the lines
        have too many vertices for a literal.
    """
    is_unregistered_example = dataset.origin is not None and dataset.origin.example.name not in EXAMPLES
    return (
        is_unregistered_example
        or _exceeds_inline_limit(dataset.window)
        or _exceeds_inline_limit(dataset.lines)
    )


def _generate_dataset_code(
    dataset: Dataset, data_paths: str | list[str] | None, saved_path: str, imports: _ScriptImports
) -> list[str]:
    """Return the statements that define the script's variable `dataset`."""
    code = []
    if needs_saved_analysis(dataset):
        imports.add_name("ridgeci_core.writing", "open_analysis")
        code.append(
            "# Keep the saved analysis with this script: it holds what is too large to spell out here."
        )
        code.append(f"saved = open_analysis({saved_path!r})[0]")

    expressions = {}  # by the name of the `Dataset` field that each one is passed as
    origin = dataset.origin
    if origin is None:
        code.append(f"table = {_format_table_expression(dataset, data_paths, imports)}")
    elif origin.example.name in EXAMPLES:
        imports.add_name("ridgeci_core.examples", "EXAMPLES")
        example = f"EXAMPLES[{origin.example.name!r}]"
        code.append(f"drawn = Dataset.of_example({example}, n={origin.n}, seed={origin.seed})")
        expressions = {"table": "drawn.table", "origin": "drawn.origin"}
    else:
        code.append("table = saved.table")

    imports.add_name("ridgeci_core.reading", "Selection")
    for row_filter in dataset.selection.filters:
        imports.add_name("ridgeci_core.reading", type(row_filter).__name__)
    code.append(f"selection = {_format_constructor_call('Selection', dataset.selection)}")

    if dataset.window is not None:
        expressions["window"] = _format_window_expression(dataset.window, imports)
    if dataset.lines:
        expressions["lines"] = _format_lines_expression(dataset.lines, imports)
    if dataset.tolerance is not None:
        expressions["tolerance"] = repr(dataset.tolerance)
    code += [f"{name} = {expression}" for name, expression in expressions.items()]
    keyword_arguments = "".join(f", {name}={name}" for name in expressions if name != "table")
    code.append(f"dataset = Dataset(table, selection{keyword_arguments})")
    return code


def _format_table_expression(
    dataset: Dataset, data_paths: str | list[str] | None, imports: _ScriptImports
) -> str:
    data_paths = data_paths or dataset.table.name
    if isinstance(data_paths, str) and is_saved(data_paths):
        imports.add_name("ridgeci_core.writing", "open_analysis")
        return f"open_analysis({data_paths!r})[0].table"
    imports.add_name("ridgeci_core.reading", "read_table")
    table_argument = f", table={dataset.table.part!r}" if dataset.table.part else ""
    return f"read_table({data_paths!r}{table_argument})"


def _format_window_expression(window: Any, imports: _ScriptImports) -> str:
    if _exceeds_inline_limit(window):
        return "saved.window"
    if isinstance(window, shapely.Geometry):
        imports.add_name("shapely.geometry", "shape")
        return f"shape({shapely.geometry.mapping(window)!r})"
    imports.add_name("numpy", "array")
    return f"array({np.asarray(window).tolist()!r})"


def _format_lines_expression(lines: tuple[Any, ...], imports: _ScriptImports) -> str:
    if _exceeds_inline_limit(lines):
        return "saved.lines"
    imports.add_name("numpy", "array")
    vertices = [np.asarray(line).tolist() for line in lines]
    return f"tuple(map(array, {vertices!r}))"


def _generate_analysis_code(
    dataset: Dataset,
    result: Result,
    chance: ChanceTest | None,
    stability: Stability | None,
    imports: _ScriptImports,
) -> list[str]:
    """Return the statements that compute and print the script's `result`, `chance` and `stability`."""
    code = []
    settings = result.settings
    if settings.bandwidth is None:  # its value would change the p-values, since each shuffle selects its own
        code.append(f"# The automatic bandwidth had a median of {result.bandwidth:.6g}.")
    code += [
        f"settings = {_format_constructor_call('Settings', settings, include_defaults=True)}",
        "result = dataset.analysis.result(settings)",
        "print(result)",
        "print('threshold:', result.threshold)",
        "print('support fraction:', result.support_fraction)",
    ]
    if dataset.lines and result.geometry.dim == 2:
        imports.add_name("ridgeci_core.writing", "lines_in_band")
        code.append("print(lines_in_band(result, lines, dataset.tolerance))")
    if has_comparison(dataset, result):
        code += [
            "comparison = result.compare_samples(dataset.split.labels)",
            "print(*dataset.split.names, sep=' against ')",
            "print(comparison.table.to_string(index=False))",
        ]
    if chance:
        code += [f"chance = result.chance_test({len(chance.chance_sizes)})", "print(chance)"]
    if stability:
        code += [f"stability = result.estimate_stability({stability.resample_count})", "print(stability)"]
    return code


def _generate_export_code(
    dataset: Dataset,
    result: Result,
    chance: ChanceTest | None,
    stability: Stability | None,
    look: Look | None,
    imports: _ScriptImports,
) -> list[str]:
    """Return the statements that write the script's output files, each group after a blank line."""
    code = []
    has_figure = result.geometry.dim <= 3
    filenames = ["ridge.csv"]
    if has_catalogue(result):
        filenames.append("filaments.csv" if result.settings.ridge_dim == 1 else "walls.csv")
    if has_comparison(dataset, result):
        filenames.append("comparison.csv")
    if has_figure:
        filenames.append("figure.png")
    arguments = f"dataset, result, 'reproduced', {filenames!r}"
    if chance:
        arguments += ", chance=chance"
    if stability:
        arguments += ", stability=stability"
    look_code = _generate_look_code(look, result, imports) if look and has_figure else []
    if look_code:
        code += ["", *look_code]
        arguments += ", look=look"
    imports.add_name("ridgeci_core.writing", "write_files")
    return [*code, "", f"write_files({arguments})"]


def _generate_look_code(look: Look, result: Result, imports: _ScriptImports) -> list[str]:
    """Return the statements that define the script's variable `look`, or none if `look` is the default.

    A pinned result is reproduced only if it has the same sample as `result`.
    """
    dim = result.geometry.dim
    visible_layers = set(look.get_visible_layers(dim))
    default_layers = set(Look().get_visible_layers(dim))
    values = {
        "show": sorted(set(look.show) & (visible_layers - default_layers)),
        "hide": sorted(set(look.hide) & (default_layers | set(look.show))),
        "bounds": _to_builtin_tuple(look.bounds),
        "view": _to_builtin_tuple(look.view),
        "probe": _to_builtin_tuple(look.probe),
        "slicing": _to_builtin_tuple(look.slicing),
        "section": _to_builtin_tuple(look.section),
        "camera": _to_builtin_tuple(look.camera),
    }
    expressions = {name: repr(value) for name, value in values.items() if value}
    if look.view:
        imports.add_name("ridgeci_core.maps", "View")
        expressions["view"] = f"View{expressions['view']}"
    code = []
    if look.pinned and look.pinned.sample is result.sample:
        code.append(f"pinned = {_format_constructor_call('Settings', look.pinned.settings)}")
        expressions["pinned"] = "dataset.analysis.result(pinned)"
    elif look.pinned:
        code.append("# The pinned band was of other rows, and is left out.")
        expressions["pinned"] = "None"
    if not expressions:
        return []
    imports.add_name("ridgeci_core.maps", "Look")
    return [*code, f"look = {_format_call('Look', expressions)}"]


def _to_builtin_tuple(value: Any) -> Any:
    """Convert a sequence to a tuple of built-in numbers, whose `repr` needs no import. Keep a scalar."""
    return tuple(np.array(element).item() for element in value) if np.ndim(value) else value


def _exceeds_inline_limit(shape: Any) -> bool:
    """Return whether `shape` (a polygon, points, a tuple of lines or None) is too large for a literal."""
    if shape is None:
        return False
    if isinstance(shape, shapely.Geometry):
        vertex_count = shapely.get_num_coordinates(shape)
    elif isinstance(shape, tuple):
        vertex_count = sum(map(len, shape))
    else:
        vertex_count = len(shape)
    return vertex_count > _MAX_INLINE_VERTICES


def _format_constructor_call(class_name: str, instance: Any, include_defaults: bool = False) -> str:
    """Return the call that constructs the dataclass `instance`."""
    expressions = {}
    for field in fields(instance):
        value = getattr(instance, field.name)
        if include_defaults or field.default is MISSING or value != field.default:
            expressions[field.name] = repr(value)
    return _format_call(class_name, expressions)


def _format_call(function_name: str, expressions: dict[str, str]) -> str:
    """Return a call with `expressions` as keyword arguments, one on each line."""
    arguments = "".join(f"    {name}={expression},\n" for name, expression in expressions.items())
    return f"{function_name}(\n{arguments})"
