"""A Numba pipeline for plain loops over arrays, which compiles them with a fraction of the default's work.

The default pipeline supports generators, closures, `with` blocks and reference counting, optimizes each
function three times, and generates machine code even for a function that is only inlined. This one has only
the passes that loops need, and optimizes fully only the functions that Python calls, after inlining.
"""

import operator
from typing import Any

from numba import _dynfunc  # type: ignore[attr-defined]
from numba.core import typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower


class LoopCompiler(CompilerBase):
    """The `pipeline_class` for `numba.njit`. It requires `_nrt=False`, since it frees no variable."""

    def define_pipelines(self) -> list[PassManager]:
        """Return the only pipeline."""
        manager = PassManager("loops")
        for compiler_pass in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            _LoweringPass,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(compiler_pass)
        manager.finalize()
        return [manager]


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.NativeLowering):
    """Translates Numba's typed representation to LLVM's, in a library of one of the classes below."""

    _name = "ridgeci_lowering"

    @property
    def lowering_class(self) -> type[Lower]:
        return _CompactLower

    def run_pass(self, state: Any) -> bool:
        state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
        is_inlined = state.flags.no_compile = state.flags.no_cpython_wrapper
        library_class = _InlinedLibrary if is_inlined else _CallableLibrary
        state.library = library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        super().run_pass(state)
        if is_inlined:  # Numba identifies a callee by its entry point, which here has no address
            descriptor = state.cr.fndesc
            entry_point = _dynfunc.make_function(
                descriptor.lookup_module(), descriptor.qualname, "", 0, state.cr.env, ()
            )
            state.targetctx.insert_user_function(entry_point, descriptor, [state.library])
            state.cr = state.cr._replace(cfunc=entry_point)
        return True


class _CallableLibrary(JITCodeLibrary):
    """A function that Python calls. It is optimized once, with its callees."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if function.name.startswith("_ZN7cpython"):  # it only unpacks the arguments, but is long
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class _InlinedLibrary(_CallableLibrary):
    """A function that is only linked into others, and so needs no machine code."""

    def _optimize_final_module(self) -> None:
        """Unroll the loops over axes, without which the caller's loop would not be vectorized."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":  # not a callee
                manager, builder = self._codegen._function_pass_manager()
                manager.run(function, builder)

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CompactLower(Lower):
    """Emits a few instructions for the commonest operations, where the default emits dozens."""

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not self._is_element_access(signature):
            return super().lower_getitem(resty, expr, value, index, signature)
        element_type = signature.args[0].dtype
        element = self.context.unpack_value(self.builder, element_type, self._emit_address(value, index))
        return self.context.cast(self.builder, element, element_type, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if not self._is_element_access(signature):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        element_type = signature.args[0].dtype
        element = self._cast_var(value_var, element_type)
        return self.context.pack_value(
            self.builder, element_type, element, self._emit_address(target_var, index_var)
        )

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        if (
            op is not operator.pow
            or self.typeof(expr.rhs.name) != types.literal(2)
            or resty not in types.real_domain
        ):
            return super().lower_binop(resty, expr, op)
        base = self._cast_var(expr.lhs, resty)
        return self.builder.fmul(base, base)

    def _is_element_access(self, signature: Any) -> bool:
        """Return whether `signature` has an integer index for each axis of an unchecked C-ordered array."""
        array_type, index_type = signature.args[:2]
        index_types = getattr(index_type, "types", [index_type])
        return (
            isinstance(array_type, types.Array)
            and array_type.layout == "C"
            and [isinstance(item, types.Integer) for item in index_types] == [True] * array_type.ndim
            and not self.context.enable_boundscheck
        )

    def _emit_address(self, array_var: Any, index_var: Any) -> Any:
        builder = self.builder
        model = self.context.data_model_manager[self.typeof(array_var.name)]
        array = self.loadvar(array_var.name)
        index, index_type = self.loadvar(index_var.name), self.typeof(index_var.name)
        components = [(index, index_type)]
        if not isinstance(index_type, types.Integer):  # a tuple
            components = [(builder.extract_value(index, axis), item) for axis, item in enumerate(index_type)]
        offset = None
        for axis, (component, component_type) in enumerate(components):
            size = builder.extract_value(array, [model.get_field_position("shape"), axis])
            position = self.context.cast(builder, component, component_type, types.intp)
            if component_type.signed:  # a negative index counts from the end
                is_negative = builder.icmp_signed("<", position, position.type(0))
                position = builder.select(is_negative, builder.add(position, size), position)
            offset = position if offset is None else builder.add(builder.mul(offset, size), position)
        return builder.gep(builder.extract_value(array, model.get_field_position("data")), [offset])
