import ast
import errno
import logging
import runpy
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from ridgeci_core import confidence_region, jit, jit_cache
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.result.signatures import build_signatures, list_pending_compilations

SOURCE = """
from ridgeci_core.jit import jit_cached

@jit_cached
def get_last(values):
    return values[len(values) - 1]
"""
ANALYSIS = """
import logging
from ridgeci_core import confidence_region
from ridgeci_core.examples import EXAMPLES

logging.basicConfig(level=logging.INFO)
print(confidence_region(EXAMPLES["flat-ring"].draw(300).points, n_boot=10).threshold)
"""


@pytest.fixture
def load_function(tmp_path, monkeypatch):
    """Return a loader of a compiled function in the state of a new process, with its cache in `tmp_path`."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "loops.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "loops.py"))["get_last"]


def test_second_process_loads_cache_and_gives_identical_threshold():
    expected = confidence_region(EXAMPLES["flat-ring"].draw(300).points, n_boot=10).threshold
    process = subprocess.run([sys.executable, "-c", ANALYSIS], capture_output=True, text=True, check=True)
    assert (float(process.stdout), process.stderr) == (expected, "")


def test_signatures_for_advance_compilation_are_those_that_an_analysis_uses():
    result = confidence_region(EXAMPLES["flat-ring"].draw(300).points, n_boot=10)
    planar_signatures = build_signatures(3, 2) | build_signatures(2, 2)
    assert [
        function for function, types in planar_signatures.items() if types not in function.signatures
    ] == []
    assert list_pending_compilations(result.sample) == []


def test_cache_miss_ends_with_compilation(load_function):
    signature = (numba.typeof(np.ones(1)),)
    assert jit_cache.is_cache_miss(load_function(), signature)
    load_function().compile(signature)
    get_last = load_function()
    assert not jit_cache.is_cache_miss(get_last, signature)
    assert (get_last(np.ones(1)), get_last.stats.cache_hits.total()) == (1, 1)


def test_compilation_is_logged_once(load_function, caplog):
    jit_cache._log_compilation_once.cache_clear()
    with caplog.at_level(logging.INFO, "ridgeci"):
        assert load_function()(np.arange(3.0)) == load_function()(np.arange(3)) == 2
    assert [message[:9] for message in caplog.messages] == ["Compiling"]


def test_source_change_invalidates_cache(load_function, monkeypatch):
    hit_counts = []
    for source_hash in ("a", "a", "b"):
        monkeypatch.setattr(jit, "_hash_jit_sources", source_hash.lower)
        get_last = load_function()
        get_last(np.ones(1))
        hit_counts.append(get_last.stats.cache_hits.total())
    assert hit_counts == [0, 1, 0]


def test_jit_functions_import_only_from_modules_in_source_hash():
    """Otherwise a change to an imported constant or function would not invalidate the cache."""
    root = Path(jit.__file__).parent.parent
    sources = {path: path.read_text() for path in (root / "ridgeci_core").rglob("*.py")}
    hashed_paths = {path for path, source in sources.items() if "from ridgeci_core.jit import" in source}
    dependencies = set()
    for path in hashed_paths:
        statements = ast.parse(sources[path]).body
        modules_by_name = {
            alias.asname or alias.name: statement.module
            for statement in statements
            if isinstance(statement, ast.ImportFrom) and statement.module.startswith("ridgeci_core")
            for alias in statement.names
        }
        for statement in statements:
            if any(ast.unparse(node).startswith("jit_") for node in getattr(statement, "decorator_list", [])):
                nodes = (node for line in statement.body for node in ast.walk(line))
                dependencies |= {modules_by_name.get(node.id) for node in nodes if isinstance(node, ast.Name)}
    dependency_paths = {root / f"{module.replace('.', '/')}.py" for module in dependencies - {None}}
    assert dependency_paths - hashed_paths == {Path(jit.__file__)}


def zero_middle(content):
    middle = len(content) // 2
    return content[:middle] + bytes(200) + content[middle + 200 :]


CORRUPTIONS = {
    "swapped": lambda first, second: (second, first),
    "truncated": lambda first, second: (first[:100], b""),
    "overwritten": lambda first, second: (zero_middle(first), zero_middle(second)),
    "invalid pickle": lambda first, second: (b"cmissing_module\nname\n.", b"\x80\x63"),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_cache_files_are_recompiled_and_replaced(load_function, tmp_path, corruption):
    def count_cache_hits():
        get_last = load_function()
        assert get_last(np.arange(5.0)) == get_last(np.arange(5, dtype=np.float32)) == 4
        return get_last.stats.cache_hits.total()

    assert count_cache_hits() == 0
    paths = list(tmp_path.rglob("*.nbc"))
    for path, content in zip(paths, CORRUPTIONS[corruption](*map(Path.read_bytes, paths)), strict=True):
        path.write_bytes(content)
    assert [count_cache_hits(), count_cache_hits()] == [0, 2]


@pytest.mark.parametrize(
    "target", ["pathlib.Path.replace", "tempfile.TemporaryFile"], ids=["full", "read-only"]
)
def test_unwritable_cache_directory_is_ignored(load_function, tmp_path, monkeypatch, target):
    def raise_disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(target, raise_disk_full)
    assert load_function()(np.arange(5.0)) == 4
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["loops.py"]


def test_exp2_has_single_precision_and_is_never_subnormal():
    compute_powers = numba.njit(lambda values: [jit.exp2(value) for value in values])
    x = np.linspace(-100, 120, 9973, dtype=np.float32)
    np.testing.assert_allclose(compute_powers(x), np.exp2(x.astype(float)), rtol=4e-7)
    assert compute_powers(np.float32([-1e30]))[0] == pytest.approx(2.0**-100, rel=1e-6, abs=0)


def copy_elements(flags, values, table, row):
    for index in range(len(flags)):
        flags[index] = values[-1 - index] > 0
        values[index] = table[row, np.uintp(index), -1] ** 2 + flags[index] + table[0, 0][1]


def test_compact_indexing_and_squares_match_python():
    table = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 9
    compiled, expected = ((np.zeros(3, bool), np.array([1.0, -2.0, -3.0])) for _ in range(2))
    jit._create_dispatcher(copy_elements)(*compiled, table, -1)
    copy_elements(*expected, table, -1)
    np.testing.assert_equal(compiled, expected)


def test_bounds_can_be_checked():
    with pytest.raises(IndexError):
        jit._create_dispatcher(lambda values: values[3], boundscheck=True)(np.zeros(3))
