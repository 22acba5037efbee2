"""Decorators and primitives for the loops that Numba compiles on first use.

A compiled function releases the GIL, so threads run it in parallel. Its innermost loops run over contiguous
float32 values without branches, which the compiler vectorizes. A function that takes `axes`, a tuple whose
length is the dimension, is compiled once for each dimension, with its loops over axes unrolled. Numba's
runtime is disabled to avoid reference counting, so the caller allocates every output array.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ridgeci_core.jit_cache import ChecksummedCache
from ridgeci_core.jit_compiler import LoopCompiler

Axes = tuple[int, ...]
f32 = np.float32
_JIT_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": LoopCompiler,
}
_MAX_STACK_ARRAY_SIZE = 28 * 256  # the bootstrap's sums for one block of replicates, in six dimensions


def jit_cached[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and cache its machine code on disk."""
    dispatcher = _create_dispatcher(function)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher._cache = ChecksummedCache(function, _hash_jit_sources())
    return dispatcher


def jit_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled functions call, and inline it into them."""
    return _create_dispatcher(function, forceinline=True, no_cpython_wrapper=True)


def jit_inline_reassociated[F: Callable[..., Any]](function: F) -> F:
    """Compile a function like `jit_inline`, and allow its floating-point sums to be reassociated."""
    return _create_dispatcher(function, "reassoc", "nsz", forceinline=True, no_cpython_wrapper=True)


def _create_dispatcher(function: Callable[..., Any], *fastmath_flags: str, **options: Any) -> Any:
    return numba.njit(fastmath={"contract", *fastmath_flags}, **_JIT_OPTIONS, **options)(function)


@cache
def _hash_jit_sources() -> str:
    """Hash this module, its compiler, and its importers. Compiled code may read constants only from those."""
    this_file = Path(__file__)
    sources = sorted(path.read_bytes() for path in this_file.parent.rglob("*.py"))
    importers = [source for source in sources if f"from {__name__} import".encode() in source]
    own_sources = [path.read_bytes() for path in (this_file, this_file.with_name("jit_compiler.py"))]
    return hashlib.sha256(b"".join([*own_sources, *importers])).hexdigest()


def to_contiguous_array(values: ArrayLike, dtype: DTypeLike = float) -> NDArray[Any]:
    """Return `values` as a writable, C-contiguous array of `dtype` with at least one dimension.

    Numba would compile a second, slower version of a function for any other layout.
    """
    return np.require(np.atleast_1d(values), dtype, ["C", "W"])


def fit_polynomial(
    function: Callable[[NDArray[Any]], NDArray[Any]], degree: int, domain: tuple[float, float]
) -> tuple[float, ...]:
    """Approximate `function` by a polynomial, which vectorizes where `cos` and `pow` do not.

    Parameters
    ----------
    function : callable
        Maps an array of arguments to an array of values.
    degree : int
        The degree of the Chebyshev interpolant. `evaluate_polynomial` requires an odd one.
    domain : (float, float)
        The interval of the approximation.

    Returns
    -------
    tuple of float
        The coefficients, highest power first.
    """
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain)
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


@jit_inline
def evaluate_polynomial(coefficients: tuple[float, ...], x: Any, float_type: Any) -> Any:
    """Evaluate a polynomial of odd degree (highest power first) at `x`, in the precision of `float_type`."""
    # Two Horner recurrences in x^2 have half the latency of one in x.
    odd, even = float_type(coefficients[0]), float_type(coefficients[1])
    for k in range(1, len(coefficients) // 2):
        odd = odd * (x * x) + float_type(coefficients[2 * k])
        even = even * (x * x) + float_type(coefficients[2 * k + 1])
    return odd * x + even


_EXP2_COEFFICIENTS = fit_polynomial(np.exp2, 5, (-0.5, 0.5))


@jit_inline
def exp2(x: f32) -> f32:
    """Return 2^x with a relative error under 4e-7. `x` is clipped at -100 to avoid slow subnormal numbers."""
    x = x if x > f32(-100) else f32(-100)
    exponent = np.rint(x)
    mantissa = evaluate_polynomial(_EXP2_COEFFICIENTS, x - exponent, f32)
    return mantissa * np.int32((np.int32(exponent) + 127) << 23).view(np.float32)


def _create_stack_allocator(dtype: types.Float) -> Any:
    """Return an intrinsic `(row_count, column_count)` that allocates an uninitialized array on the stack.

    The array has at most `_MAX_STACK_ARRAY_SIZE` elements, which is not checked. The compiler knows that it
    aliases no other array, and so keeps it in registers or vectorizes over it. The public `np.empty` needs
    Numba's runtime and gives slower loops, as `benchmarks/alternatives.py` measures.
    """
    array_type = types.Array(dtype, 2, "C")

    def generate_code(context: Any, builder: Any, _signature: Any, shape: Any) -> Any:
        from numba.np.arrayobj import populate_array  # slow to import, and needed only to compile

        buffer = cgutils.alloca_once(builder, context.get_data_type(dtype), _MAX_STACK_ARRAY_SIZE)
        buffer.align = 64
        item_size = context.get_constant(types.intp, dtype.bitwidth // 8)
        strides = [builder.mul(shape[1], item_size), item_size]
        array = context.make_array(array_type)(context, builder)
        return populate_array(array, buffer, shape, strides, item_size, None)._getvalue()

    return intrinsic(lambda _typing, _rows, _columns: (array_type(types.intp, types.intp), generate_code))


allocate_stack_array = _create_stack_allocator(types.float32)
allocate_stack_array64 = _create_stack_allocator(types.float64)
