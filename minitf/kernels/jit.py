"""From a kernel's Python source to an object file, through Numba. Imported on a cache miss only."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core.typing import signature, templates
from numba.np.numpy_support import as_dtype

from . import lanes
from .lanes import Pointer, Vector

# No fastmath: NaN and infinity must survive. NumPy's error model: a kernel cannot raise.
OPTIONS = {"error_model": "numpy", "fastmath": False, "forceinline": True, "_nrt": False}

# A Numba function takes two hidden arguments first, for its result and its exception. The wrapper
# that `numba.cfunc` would add reports exceptions, and for that it needs Numba to be loaded.
C_WRAPPER = """
define i64 @{name}({parameters}) {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 @"{body}"(ptr %result, ptr %exception, {parameters})
  %value = load i64, ptr %result
  ret i64 %value
}}
"""


class VectorType(types.Type):
    def __init__(self, dtype: np.dtype, count: int) -> None:
        self.element, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@extending.register_model(VectorType)
class VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, lanes.llvm_type(kind.element, kind.count))


def _wrap(kind: Any, value: ir.Value) -> Any:
    """A value of Numba's as an inlined function sees it."""
    if isinstance(kind, types.BaseTuple):
        return tuple(_wrap(k, lanes.builder.extract_value(value, i)) for i, k in enumerate(kind))
    if isinstance(kind, types.CPointer):
        return Pointer(value, as_dtype(kind.dtype))
    if isinstance(kind, types.NoneType):
        return None
    return Vector(value, kind.element if isinstance(kind, VectorType) else as_dtype(kind))


def _type_of(result: Any) -> Any:
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_type_of(part) for part in result])
    if result is None:
        return types.none
    scalar = numba.from_dtype(result.dtype)
    if isinstance(result, Pointer):
        return types.CPointer(scalar)
    return VectorType(result.dtype, result.lanes) if result.lanes else scalar


def _unwrap(context: Any, result: Any) -> ir.Value:
    if isinstance(result, tuple):
        parts = [_unwrap(context, part) for part in result]
        return context.make_tuple(lanes.builder, _type_of(result), parts)
    return context.get_dummy_value() if result is None else result.value


def _register_inlined(function: Callable[..., Any]) -> None:
    """Teach Numba a function over Vectors: its result type, and how to emit it."""
    known: dict[tuple[Any, ...], Any] = {}

    def result_type(kinds: tuple[Any, ...]) -> Any:
        # The function is its own type rule: emit it into a scrap module and see what comes out.
        models = numba.core.datamodel.default_manager
        parameters = ir.FunctionType(ir.VoidType(), [models[k].get_value_type() for k in kinds])
        scrap = ir.Function(ir.Module(), parameters, "scrap")
        lanes.builder = ir.IRBuilder(scrap.append_basic_block())
        return _type_of(function(*map(_wrap, kinds, scrap.args)))

    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            kinds = tuple(map(types.unliteral, arguments))
            if kinds not in known:
                known[kinds] = result_type(kinds)
            return signature(known[kinds], *kinds)

    def emit(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        # Kernels unroll by hand. LLVM's own unrolling would triple the time to compile them.
        builder.function.attributes.add("optsize")
        lanes.builder = builder
        return _unwrap(context, function(*map(_wrap, call.args, values)))

    templates.infer_global(function, types.Function(Typing))
    extending.lower_builtin(function, types.VarArg(types.Any))(emit)


def _argument_type(layout: Any) -> Any:
    if isinstance(layout, tuple):
        return types.BaseTuple.from_types([_argument_type(part) for part in layout])
    return types.int64 if layout is None else types.CPointer(numba.from_dtype(np.dtype(layout)))


def compile_to_object(
    function: Callable[..., Any], layout: Any, name: str, machine: binding.TargetMachine
) -> bytes:
    """Machine code that defines `name` and needs nothing of Numba to run."""
    while lanes.unregistered:
        kind, helper = lanes.unregistered.pop()
        if kind == "inlined":
            _register_inlined(helper)
        else:
            extending.register_jitable(**OPTIONS)(helper)
    if isinstance(layout, int):  # not a kernel, but a C function of that many words
        kinds, parameters = (types.int64,) * layout, [f"i64 %word{i}" for i in range(layout)]
    else:
        kinds = types.int64, types.CPointer(_argument_type(layout))
        parameters = ["i64 %count", "ptr %arguments"]
    native = numba.njit([kinds], no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(
        function
    )
    body = native.overloads[kinds].fndesc.llvm_func_name
    wrapper = C_WRAPPER.format(name=name, body=body, parameters=", ".join(parameters))
    module = binding.parse_assembly(native.inspect_llvm(kinds) + wrapper)
    for defined in (*module.functions, *module.global_variables):
        if defined.name != name and not defined.is_declaration:
            defined.linkage = "internal"
    return machine.emit_object(module)
