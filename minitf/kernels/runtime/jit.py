"""From a kernel's Python source to LLVM's language, through Numba. Imported on a cache miss only.

Left to itself Numba would also optimise each function and make machine code of it, and again within
every caller. Here the functions are only collected, so that this is done once, for a whole kernel.
"""

import functools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import (
    bytecode,
    callconv,
    codegen,
    compiler,
    funcdesc,
    interpreter,
    registry,
    ssa,
    targetconfig,
    typing,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.rewrites import static_getitem
from numba.core.typed_passes import type_inference_stage
from numba.core.typing import mathdecl, signature, templates
from numba.np.numpy_support import as_dtype

from . import lanes
from .lanes import Pointer, Vector
from .registers import InRegisters

Kinds = tuple[Any, ...]  # Numba's types of some arguments

# A Numba function takes two hidden arguments first, for its result and its exception. The wrapper
# that `numba.cfunc` would add reports exceptions, and for that it needs Numba to be loaded.
# `optsize`, since kernels unroll by hand: LLVM's unrolling would double the time to compile them.
C_WRAPPER = """
define i64 @{name}({parameters}) optsize {{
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


class Modules(codegen.CodeLibrary):
    """Where Numba puts the code of a function and of those that it calls. It only collects them."""

    def __init__(self, name: str) -> None:
        super().__init__(registry.cpu_target.target_context.codegen(), name)
        self.texts: dict[Any, str] = {}

    def add_ir_module(self, module: ir.Module) -> None:
        self.texts[module] = str(module)

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, Modules):
            self.texts |= library.texts
        else:  # one of Numba's own functions, such as `bool`
            library._ensure_finalized()
            self.texts[library] = library.get_llvm_str()

    def finalize(self, *arguments: Any) -> None:
        """Nothing is run from here."""

    get_function = get_llvm_str = get_asm_str = finalize


class Typing(typing.Context):
    """Numba's rules for types, less those for arrays, which it would try on every operator."""

    def __init__(self) -> None:
        super().__init__()
        self.resolved: dict[Any, Any] = {}
        self.rules, everything = templates.Registry(), templates.builtin_registry
        self.rules.functions, self.rules.globals = everything.functions, everything.globals
        # Methods that are written in Python would load the rest of Numba.
        self.rules.attributes = [x for x in everything.attributes if "Overload" not in x.__name__]

    def refresh(self) -> None:
        self.install_registry(mathdecl.registry)
        self.install_registry(self.rules)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if function == "static_getitem":  # its index is a value, not a type
            return super().resolve_function_type(function, arguments, keywords)
        arguments = tuple(map(types.unliteral, arguments))
        key = function, arguments, tuple(dict(keywords).items())
        if key not in self.resolved:
            self.resolved[key] = super().resolve_function_type(function, arguments, keywords)
        return self.resolved[key]


@functools.cache
def _contexts() -> tuple[Any, Any]:
    """Numba would first load its support for all of NumPy and SciPy, which takes half a second."""
    from numba.core.typing import collections  # noqa: F401
    from numba.cpython import iterators, mathimpl, numbers, rangeobj, tupleobj  # noqa: F401

    rules = Typing()
    target = registry.cpu_target.target_context.subtarget(
        typing_context=rules,
        load_additional_registries=lambda: None,
        post_lowering=lambda module, library: None,  # it would link in the allocator of arrays
        enable_nrt=False,  # a kernel allocates nothing
    )
    # A kernel cannot raise. There is no fastmath: NaN must survive.
    target.error_model = callconv.create_error_model("numpy", target)
    target.install_registry(mathimpl.registry)
    return rules, target


def _extreme(beats: Callable[[Vector, Vector], Vector]) -> Callable[..., Vector]:
    @lanes.inlined
    def extreme(*numbers: Vector) -> Vector:
        dtype = np.result_type(*[x.dtype for x in numbers])
        alike = [x.astype(dtype) for x in numbers]
        return functools.reduce(lambda best, x: lanes.where(beats(x, best), x, best), alike)

    return extreme


# Numba's own are written in Python, and it would compile them for each type, with all it has.
BUILTINS = {"min": _extreme(operator.lt), "max": _extreme(operator.gt)}


def _statements(function: Any) -> Any:
    """The function in Numba's own form, with one assignment to each name."""
    names = BUILTINS | function.__globals__
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    identity = bytecode.FunctionIdentity.from_function(copy)
    code = interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity))
    constant_indices = static_getitem.RewriteConstGetitems()
    for label, block in code.blocks.items():
        if constant_indices.match(code, block, None, None):
            code.blocks[label] = constant_indices.apply()
    return ssa.reconstruct_ssa(code)


def _translate(function: Any, kinds: Kinds) -> tuple[Any, Modules]:
    """Its descriptor and its code, by the few of Numba's steps that loops over numbers need."""
    rules, target = _contexts()
    rules.refresh()
    target.refresh()
    modules = Modules(function.__name__)
    with targetconfig.ConfigStack().enter(compiler.Flags()), target.push_code_library(modules):
        code = _statements(function)
        names, result, calls, _ = type_inference_stage(rules, target, code, kinds, None)
        descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            code,
            names,
            result,
            calls,
            mangler=target.mangler,
            inline=True,
            noalias=False,
            abi_tags=(),
        )
        InRegisters(target, modules, descriptor, code).lower()
    return descriptor, modules


def _register(function: Any, result_type: Callable[[Kinds], Any], emit: Any) -> None:
    """Teach Numba a function: the type of its result, and how to emit a call to it."""

    class Rule(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            kinds = tuple(map(types.unliteral, arguments))
            return signature(result_type(kinds), *kinds)

    templates.infer_global(function, types.Function(Rule))
    extending.lower_builtin(function, types.VarArg(types.Any))(emit)


def _register_compiled(function: Callable[..., Any]) -> None:
    translated = functools.cache(functools.partial(_translate, function))

    def emit(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        descriptor, modules = translated(call.args)
        context.add_linking_libs([modules])
        return context.call_internal(builder, descriptor, call, values)

    _register(function, lambda kinds: translated(kinds)[0].restype, emit)


def _register_inlined(function: Callable[..., Any]) -> None:
    @functools.cache
    def result_type(kinds: Kinds) -> Any:
        if function.__annotations__.get("return", ...) in (None, "None"):
            return types.none
        # The function is its own type rule: emit it into a scrap module and see what comes out.
        models = numba.core.datamodel.default_manager
        parameters = ir.FunctionType(ir.VoidType(), [models[k].get_value_type() for k in kinds])
        scrap = ir.Function(ir.Module(), parameters, "scrap")
        lanes.builder = ir.IRBuilder(scrap.append_basic_block())
        return _type_of(function(*map(_wrap, kinds, scrap.args)))

    def emit(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        lanes.builder = builder
        return _unwrap(context, function(*map(_wrap, call.args, values)))

    _register(function, result_type, emit)


def _argument_type(layout: Any) -> Any:
    if isinstance(layout, tuple):
        return types.BaseTuple.from_types([_argument_type(part) for part in layout])
    return types.int64 if layout is None else types.CPointer(numba.from_dtype(np.dtype(layout)))


@global_compiler_lock  # another thread may be compiling with Numba
def to_module(function: Callable[..., Any], layout: Any, name: str) -> binding.ModuleRef:
    """LLVM code that defines `name` and needs nothing of Numba to run."""
    while lanes.unregistered:
        kind, helper = lanes.unregistered.pop()
        (_register_inlined if kind == "inlined" else _register_compiled)(helper)
    if isinstance(layout, int):  # not a kernel, but a C function of that many words
        kinds, parameters = (types.int64,) * layout, [f"i64 %word{i}" for i in range(layout)]
    else:
        kinds = types.int64, types.CPointer(_argument_type(layout))
        parameters = ["i64 %count", "ptr %arguments"]
    descriptor, modules = _translate(function, kinds)
    body = descriptor.llvm_func_name
    *callees, own = modules.texts.values()
    module = binding.parse_assembly(
        own + C_WRAPPER.format(name=name, body=body, parameters=", ".join(parameters))
    )
    for text in callees:
        module.link_in(binding.parse_assembly(text))
    for defined in (*module.functions, *module.global_variables):
        if defined.name != name and not defined.is_declaration:
            defined.linkage = "internal"
    return module
