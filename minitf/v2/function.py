"""`tf.function` as programs use it: with an input signature, as a method, or one trace of it."""

from __future__ import annotations

import copy
import functools
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ..base import nest
from ..base.shapes import TensorSpec
from ..core import function as core
from ..core.convert import as_tensor
from ..core.function import Arguments, is_data, kinds_of
from ..core.tensor import Tensor
from ..core.trace import Trace

RETRACES_BEFORE_WARNING = 5


class Function(core.Function):
    def __init__(self, body: Callable[..., Any], input_signature: Any = None) -> None:
        super().__init__(body)
        self.input_signature = input_signature
        self._trace_count = self._call_count = 0
        self._methods: dict[int, Function] = {}

    def _call(self, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        self._call_count += 1
        return super()._call(args, kwargs)

    def _bind(self, args: tuple[Any, ...], kwargs: Arguments) -> tuple[Arguments, Arguments]:
        """An input signature takes the place of its arguments in the pattern to trace."""
        if self.input_signature is None:
            return super()._bind(args, kwargs)
        bound = self._signature.bind(*args, **kwargs)
        declared = self._signature.bind_partial(*self.input_signature).arguments
        for name in declared.keys() & bound.arguments.keys():
            where = f"{self._name}({name})"
            bound.arguments[name] = _fitted(bound.arguments[name], declared[name], where)
        arguments, _ = super()._bind(bound.args, bound.kwargs)
        return arguments, {name: declared.get(name, x) for name, x in arguments.items()}

    def _trace(self, pattern: Arguments, tensors: list[Tensor] | None) -> Trace:
        kept = len(self._traces)
        if kept == RETRACES_BEFORE_WARNING and self._call_count <= 2 * kept:
            before = dict(next(reversed(self._traces)))
            changes = [
                f"`{name}` was {before.get(name)} and is now {kind}"
                for name, kind in kinds_of(pattern)
                if before.get(name) != kind
            ]
            self.warn(
                f"is being traced again and again: {'; '.join(changes)}. That is slow. "
                "Pass tensors, not Python numbers, or an input_signature with None sizes."
            )
        self._trace_count += 1
        return super()._trace(pattern, tensors)

    def trace_for(self, *args: Any, **kwargs: Any) -> tuple[Trace, list[Any]]:
        if not args and not kwargs and self.input_signature is not None:
            args = tuple(self.input_signature)
        return super().trace_for(*args, **kwargs)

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
        self.variables = tuple(x for x in trace.captures if x.is_variable)
        self.trainable_variables = tuple(x for x in self.variables if x.trainable)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = self._function._signature.bind_partial(*args, **kwargs).arguments
        leaves = nest.flatten(list(given.values()))
        if len(leaves) != len(self.inputs):  # the Python arguments were given again
            leaves = list(filter(is_data, leaves))
        specs = [TensorSpec.from_tensor(x) for x in self.inputs]
        return self._trace(*_fitted(leaves, specs, self._function._name))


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
