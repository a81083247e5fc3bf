"""`tf.function`: trace once for each kind of arguments, and from then on run the plan."""

from __future__ import annotations

import copy
import functools
import inspect
import threading
import types
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import nest
from ..compiler.ir import Spec
from ..shapes import TensorSpec
from .apply import MISTAKES
from .context import context
from .convert import as_tensor, is_tensor
from .tensor import Tensor
from .trace import Trace, as_result

MAX_TRACES = 256  # kept for one function; the oldest goes first
RETRACES_BEFORE_WARNING = 5

# One for each function, and kept outside it, since a lock cannot be deep-copied.
_locks: weakref.WeakKeyDictionary[Function, threading.RLock] = weakref.WeakKeyDictionary()


class _Same:
    """An argument that cannot be compared by value, and so is known by its identity."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __hash__(self) -> int:
        return id(self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.target is self.target

    def __repr__(self) -> str:
        return f"{self.target!r:.60}"


def _is_data(leaf: Any) -> bool:
    """Whether an argument becomes an input of the graph, and is not built into it."""
    if is_tensor(leaf):
        return not getattr(leaf, "is_variable", False)
    return isinstance(leaf, np.ndarray | np.generic | TensorSpec) or hasattr(leaf, "to_numpy")


def _spec_of(leaf: Any) -> Spec:
    return Spec(leaf.dtype, leaf.shape.sizes) if isinstance(leaf, TensorSpec) else leaf.spec


def _kind_of(leaf: Any) -> Any:
    if isinstance(leaf, Tensor | TensorSpec):
        return _spec_of(leaf)
    is_plain = leaf is None or isinstance(
        leaf, int | float | str | bytes | range | types.MethodType
    )
    # By its text, a number is told from an equal one of another type, and NaN equals itself.
    return (repr(leaf) if isinstance(leaf, int | float) else (leaf,)) if is_plain else _Same(leaf)


class Function:
    run_eagerly = False  # tf.config.run_functions_eagerly

    def __init__(self, body: Callable[..., Any], input_signature: Any = None) -> None:
        functools.update_wrapper(self, body, updated=())
        self.python_function, self.input_signature = body, input_signature
        self._name = getattr(body, "__name__", type(body).__name__)
        self._signature = inspect.signature(body)
        self._traces: dict[Any, Trace] = {}
        self._by_specs: dict[Any, Trace] = {}  # a short cut, for calls with only plain tensors
        self._trace_count = self._call_count = 0
        self._needs_eager = False
        self._latest: Trace | None = None  # of the last call, if that had only plain tensors
        self._methods: dict[int, Function] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # The plan checks its own operands, so the usual call need not even work out their kinds.
        trace = self._latest
        if trace and not (kwargs or context.tapes or context.graph or self.run_eagerly):
            arrays = trace.program.plans.latest(*(trace.captures + args))
            if arrays is not None:
                return trace.results_from(arrays)
        try:
            return self._call(args, kwargs)
        except MISTAKES as error:
            if context.graph is None and "The node was" in error.message:
                raise error.with_traceback(None) from None
            raise

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._call_count += 1
        specs = tuple([x.spec if isinstance(x, Tensor) else None for x in args])
        if (trace := self._by_specs.get(specs)) and not (kwargs or self.run_eagerly):
            self._latest = trace
            return trace(*args)
        arguments, key = self._bind(args, kwargs)
        if self.run_eagerly or (self._needs_eager and key not in self._traces):
            return nest.map_structure(as_result, self._run_body(arguments))
        tensors = [
            leaf for leaf in nest.flatten(list(arguments.values())) if isinstance(leaf, Tensor)
        ]
        trace = self._traces.get(key) or self._trace_once(arguments, key, tensors)
        if trace.went_eager_for:
            return trace.returned
        is_plain = not kwargs and len(args) == len(tensors) and all(map(_is_data, args))
        self._latest = trace if is_plain and self._traces.get(key) is trace else None
        if self._latest and None not in specs and len(self._by_specs) < MAX_TRACES:
            self._by_specs[specs] = trace
        return trace(*tensors)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """The arguments by name with their data as tensors, and the key of their trace."""
        arguments = dict(self._signature.bind(*args, **kwargs).arguments)
        declared = self._declared(arguments)
        for name, value in arguments.items():
            if name in declared:
                arguments[name] = _fitted(value, declared[name], f"{self._name}({name})")
            elif type(value) is not Tensor:
                arguments[name] = nest.map_structure(_as_argument, value)
        kinds = [(n, nest.outline(declared.get(n, x), _kind_of)) for n, x in arguments.items()]
        return arguments, tuple(kinds)

    def _declared(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The input signature, by parameter name."""
        if self.input_signature is None:
            return {}
        return dict(self._signature.bind_partial(*self.input_signature).arguments)

    def _run_body(self, arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(self._signature, arguments)
        return self.python_function(*bound.args, **bound.kwargs)

    def _trace_once(self, arguments: dict[str, Any], key: Any, tensors: Any) -> Trace:
        """Threads take turns to trace, or each would make the first call's variables anew."""
        with _locks.setdefault(self, threading.RLock()):
            return self._traces.get(key) or self._trace(arguments, key, tensors)

    def _trace(self, arguments: dict[str, Any], key: Any, tensors: list[Tensor] | None) -> Trace:
        declared = self._declared(arguments)
        outline = [declared.get(name, value) for name, value in arguments.items()]
        specs = [_spec_of(x) for x in nest.flatten(outline) if isinstance(x, Tensor | TensorSpec)]

        def body(*parameters: Tensor) -> Any:
            remaining = iter(parameters)
            values = nest.map_structure(
                lambda x: next(remaining) if isinstance(x, Tensor | TensorSpec) else x, outline
            )
            return self._run_body(dict(zip(arguments, values)))

        self._warn_if_retracing(key)
        made = context.variables_made
        first = kept = Trace(body, specs, tensors)
        self._trace_count += 1
        if first.went_eager_for:
            self._needs_eager = True
            warnings.warn(
                f"{self._name} uses a tensor's value for {first.went_eager_for}, so minitf runs it "
                "eagerly, with the same results. tf.cond or tf.while_loop would keep it compiled.",
                stacklevel=5,
            )
            return first
        if context.variables_made > made:  # allowed once, so the next trace must make none
            made = context.variables_made
            kept = Trace(body, specs)
            self._trace_count += 1
            if context.variables_made > made:
                raise ValueError(
                    f"{self._name} makes a new tf.Variable every time it runs, but a tf.function "
                    "may make variables only on its first call. Make them outside it."
                )
        if all(x.is_variable or x.graph is None or not x.graph.is_function for x in kept.captures):
            if len(self._traces) >= MAX_TRACES:
                self._traces.pop(next(iter(self._traces)), None)
                self._by_specs = {}
            self._traces[key] = kept
        return first if tensors is not None else kept

    def _warn_if_retracing(self, key: Any) -> None:
        if len(self._traces) == RETRACES_BEFORE_WARNING and self._call_count <= 2 * len(
            self._traces
        ):
            before = dict(next(reversed(self._traces)))
            changes = [
                f"`{name}` was {before.get(name)} and is now {kind}"
                for name, kind in key
                if before.get(name) != kind
            ]
            warnings.warn(
                f"{self._name} is being traced again and again: {'; '.join(changes)}. That is "
                "slow. Pass tensors, not Python numbers, or an input_signature with None sizes.",
                stacklevel=6,
            )

    def trace_for(self, *args: Any, **kwargs: Any) -> tuple[Trace, list[Any]]:
        """The trace for arguments that may be TensorSpecs, and those of them that it takes."""
        if not args and not kwargs and self.input_signature is not None:
            args = tuple(self.input_signature)
        arguments, key = self._bind(args, kwargs)
        data = [
            x for x in nest.flatten(list(arguments.values())) if isinstance(x, Tensor | TensorSpec)
        ]
        return self._trace_once(arguments, key, None), data

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        trace, _ = self.trace_for(*args, **kwargs)
        return ConcreteFunction(self, trace)

    def experimental_get_tracing_count(self) -> int:
        return self._trace_count

    def __deepcopy__(self, memo: Any) -> Function:
        """A copy traces afresh: the traces here use the original's variables."""
        return Function(copy.deepcopy(self.python_function, memo), self.input_signature)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method, it has traces of its own for each object, which do not keep that alive."""
        if instance is None:
            return self
        method = self._methods.get(id(instance))
        if method is None:
            body = types.MethodType(self.python_function, weakref.proxy(instance))
            method = _Method(body, self.input_signature)
            unbound, reference = self.python_function, weakref.ref(instance)
            method.python_function = lambda *args, **kwargs: unbound(reference(), *args, **kwargs)
            method = self._methods.setdefault(id(instance), method)  # another thread's may be there
            weakref.finalize(instance, self._methods.pop, id(instance), None)
        return types.MethodType(method, instance)


class _Method(Function):
    def __call__(self, instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        return Function.__call__(self, *args, **kwargs)


class ConcreteFunction:
    """One trace of a function, called with its tensor arguments."""

    def __init__(self, function: Function, trace: Trace) -> None:
        self._function, self._trace = function, trace
        self.graph, self.structured_outputs = trace.graph, trace.returned
        self.inputs, self.outputs = trace.graph.parameters, trace.outputs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = self._function._signature.bind_partial(*args, **kwargs).arguments
        leaves = nest.flatten(list(given.values()))
        if len(leaves) != len(self.inputs):  # the Python arguments were given again
            leaves = list(filter(_is_data, leaves))
        specs = [TensorSpec.from_tensor(x) for x in self.inputs]
        return self._trace(*_fitted(leaves, specs, self._function._name))


def _as_argument(leaf: Any) -> Any:
    return as_tensor(leaf) if _is_data(leaf) and not isinstance(leaf, TensorSpec) else leaf


def _fitted(value: Any, declared: Any, where: str) -> Any:
    """An argument as the tensors that an input signature asks for."""
    if isinstance(declared, dict) and isinstance(value, dict) and value.keys() == declared.keys():
        return {key: _fitted(value[key], declared[key], where) for key in value}
    if isinstance(declared, list | tuple) and nest.is_nested(value) and len(value) == len(declared):
        return [_fitted(part, spec, where) for part, spec in zip(value, declared)]
    if isinstance(declared, TensorSpec):
        tensor = value if isinstance(value, TensorSpec) else as_tensor(value, declared.dtype)
        if declared.is_compatible_with(tensor):
            return tensor
    raise TypeError(f"{where}: {value!r:.80} does not fit the signature {declared}")


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
) -> Any:
    """Only `input_signature` can change a result; the other options tune TensorFlow's compiler."""
    if func is None:
        return functools.partial(Function, input_signature=input_signature)
    return Function(func, input_signature)
