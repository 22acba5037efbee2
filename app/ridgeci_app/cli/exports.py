"""Write the files of `ridgeci fit --out`, on several cores where the process can be forked."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ridgeci_app.cli.forking import IS_FORK_SUPPORTED, call_in_child_process
from ridgeci_app.cli.terminal import ProgressLine
from ridgeci_core import Result
from ridgeci_core.dataset import Dataset
from ridgeci_core.writing import Writer, write_files_atomically

# Importing and running each of these libraries takes about as long as all other files together.
_LIBRARY_BY_SUFFIX = {".html": "Bokeh", ".png": "Matplotlib", ".svg": "Matplotlib", ".pdf": "Matplotlib"}


def write_exports(
    output_directory: Path,
    writers: dict[str, Writer],
    dataset: Dataset,
    result: Result,
    progress: ProgressLine,
    *,
    may_fork: bool,
) -> list[Path]:
    """Write all files or none, and return their paths in the order of `writers`.

    Parameters
    ----------
    output_directory
        It is created if it does not exist.
    writers
        The writer of each file, by name.
    dataset, result
        The arguments of the writers.
    progress
        Shows the current file.
    may_fork
        Whether no other thread is at work. If so, a child process encodes each plotting library's files.
    """
    names_by_library: dict[str | None, list[str]] = defaultdict(list)
    for name in writers:
        library = _LIBRARY_BY_SUFFIX.get(Path(name).suffix) if may_fork and IS_FORK_SUPPORTED else None
        names_by_library[library].append(name)
    local_names = names_by_library.pop(None, None) or names_by_library.popitem()[1]
    if names_by_library:
        result.build_catalogue()  # the children inherit it

    def encode_files(names: list[str]) -> list[bytes]:
        return [writers[name](dataset, result) for name in names]

    def iterate_files(
        batches: list[tuple[list[str], Callable[[], list[bytes]]]],
    ) -> Iterator[tuple[str, bytes]]:
        completed_count = 0
        for names, get_contents in batches:
            progress.show_bar("Writing", completed_count, len(writers), names[0])
            yield from zip(names, get_contents(), strict=True)
            completed_count += len(names)

    with ExitStack() as stack:
        batches = [([name], partial(encode_files, [name])) for name in local_names] + [
            (names, stack.enter_context(call_in_child_process(partial(encode_files, names))))
            for names in names_by_library.values()
        ]
        write_files_atomically(output_directory, iterate_files(batches))
    return [output_directory / name for name in writers]
