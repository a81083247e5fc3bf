"""`tf.function` as programs use it: with an input signature, as a method, or one trace of it."""

from __future__ import annotations

import copy
import functools
import types
import warnings
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..base import nest, shapes
from ..core import function as core
from ..core.arguments import Arguments, Specs, covering, data_in, spec_of
from ..core.context import user_source
from ..core.trace import Trace
from ..ops.autograph import converted
from .autograph import check_features
from .concrete_function import ConcreteFunction, fitted

RETRACES_BEFORE_WARNING = 5

_warned: dict[Any, Any] = {}


class Function(core.Function):
    """What `tf.function` returns: a function that runs as a graph, traced for each kind of call."""

    def __init__(
        self,
        body: Callable[..., Any],
        input_signature: Sequence[Any] | None = None,
        autograph: bool = True,
        reduce_retracing: bool = False,
    ) -> None:
        super().__init__(
            body, functools.partial(converted, even_a_library=True) if autograph else None
        )
        if input_signature is not None and not isinstance(input_signature, list | tuple):
            raise TypeError(f"input_signature must be a list of specs, not {input_signature!r}")
        self.input_signature = input_signature
        self._options = input_signature, autograph, reduce_retracing
        self._reduces_retracing = reduce_retracing
        self._general: dict[Hashable, list[Specs]] = {}  # what a call may fit without being equal
        self._trace_count = self._call_count = 0
        self._last_traced: dict[str, str] = {}
        self._methods: dict[int, Function] = {}

    @functools.cached_property
    def _declared(self) -> Arguments:
        return self._signature.bind_partial(*self.input_signature or ()).arguments

    def _bind(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        self._call_count += 1
        if self.input_signature is not None:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            for name, declared in self._declared.items():
                where = f"{self._name}({name})"
                bound.arguments[name] = fitted(bound.arguments[name], declared, where)
            args, kwargs = bound.args, bound.kwargs
        return super()._bind(args, kwargs)

    def _as_declared(self, arguments: Arguments) -> Arguments:
        return {name: self._declared.get(name, x) for name, x in arguments.items()}

    def _specs_for(self, arguments: Arguments, kinds: Hashable, data: list[Any]) -> Specs:
        """Those of the input signature; or of a trace with unknown sizes that this call fits."""
        if self.input_signature is not None:
            data = data_in(list(self._as_declared(arguments).values()))
        elif any(isinstance(x, nest.Composite) for x in nest.flatten(list(arguments.values()))):
            data = data_in(nest.map_structure(_as_traced, list(arguments.values())))
        specs = tuple(map(spec_of, data))
        if self._traces.get((kinds, specs)):
            return specs
        is_call = all(spec.known for spec in specs) and not any(map(_is_spec, data))
        earlier = self._general.get(kinds, []) if is_call else []
        widened = [covering(other, specs) for other in earlier]
        fitting = [other for other, wider in zip(earlier, widened) if wider == other]
        if fitting:
            return fitting[0]
        if self._reduces_retracing:
            specs = next(filter(None, reversed(widened)), specs)
        is_general = any(map(_is_spec, data)) and not all(spec.known for spec in specs)
        if is_general or self._reduces_retracing:
            self._general.setdefault(kinds, []).append(specs)
        return specs

    def _trace(self, arguments: Arguments, specs: Specs) -> Trace:
        self._warn_of_retracing(arguments)
        self._trace_count += 1
        trace = super()._trace(arguments, specs)
        trace.concrete = ConcreteFunction(self, trace, arguments)
        return trace

    def _warn_of_retracing(self, arguments: Arguments) -> None:
        before = self._last_traced
        self._last_traced = {name: _summary(x) for name, x in arguments.items()}
        kept = len(self._traces)
        if kept == RETRACES_BEFORE_WARNING and self._call_count <= 2 * kept:
            changes = [
                f"`{name}` was {before.get(name)} and is now {now}"
                for name, now in self._last_traced.items()
                if before.get(name) != now
            ]
            message = (
                f"{self._name} is being traced again and again: "
                f"{'; '.join(changes) or 'an object that it is given has changed'}. That is slow. "
                "Pass tensors, not Python numbers, or an input_signature with None sizes."
            )
            file, line, _ = user_source()
            warnings.warn_explicit(message, UserWarning, file, line, registry=_warned)

    def trace_for(self, *args: Any, **kwargs: Any) -> tuple[Trace, list[Any]]:
        if not args and not kwargs and self.input_signature is not None:
            args = tuple(self.input_signature)
        return super().trace_for(*args, **kwargs)

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The one trace for these arguments, of which the tensors may be given as TensorSpecs."""
        return self.trace_for(*args, **kwargs)[0].concrete

    def concrete_functions(self) -> list[ConcreteFunction]:
        """One for each of its traces, the oldest first."""
        return [trace.concrete for trace in dict.fromkeys(self._traces.values())]

    def pretty_printed_concrete_signatures(self) -> str:
        """What each of its traces takes and returns, as text."""
        return "\n\n".join(str(x.function_type) for x in self.concrete_functions())

    def experimental_get_tracing_count(self) -> int:
        """How many times the Python function has been traced."""
        return self._trace_count

    def __deepcopy__(self, memo: Any) -> Function:
        """A copy traces afresh: the traces here use the original's variables."""
        return Function(copy.deepcopy(self.python_function, memo), *self._options)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method, it has traces of its own for each object, which do not keep that alive."""
        if instance is None:
            return self
        method = self._methods.get(id(instance))
        if method is None:
            method = _Method(self, instance)
            method = self._methods.setdefault(id(instance), method)  # another thread's may be there
            weakref.finalize(instance, self._methods.pop, id(instance), None)
        return types.MethodType(method, instance)


class _Method(Function):
    def __init__(self, unbound: Function, instance: Any) -> None:
        body, reference = unbound.python_function, weakref.ref(instance)
        super().__init__(types.MethodType(body, weakref.proxy(instance)), *unbound._options)
        convert = self._convert or (lambda function: function)
        self.python_function = lambda *args, **kwargs: convert(body)(reference(), *args, **kwargs)

    def __call__(self, instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        return Function.__call__(self, *args, **kwargs)


def _as_traced(leaf: Any) -> Any:
    return leaf._type_spec() if isinstance(leaf, nest.Composite) else leaf


def _is_spec(data: object) -> bool:
    return isinstance(data, shapes.TensorSpec)


def _summary(argument: Any) -> str:
    data = data_in(argument)
    return ", ".join(str(spec_of(x)) for x in data) if data else f"{argument!r:.60}"


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_autograph_options: Any = None,
) -> Any:
    """Make a Python function run as a compiled graph.

    It is traced once for each kind of arguments: the tensors' dtypes and shapes, and the values
    of everything else. Its Python runs only then. `if`, `while` and `for` on tensors become part
    of the graph, unless `autograph` is off. An `input_signature`, a TensorSpec for each argument,
    makes one trace serve all that fit it. Every function is compiled, whatever `jit_compile` says.

    >>> @tf.function
    ... def twice(x):
    ...     return x + x
    >>> int(twice(tf.constant(21)))
    42
    """
    check_features(experimental_autograph_options)
    options = input_signature, autograph, bool(reduce_retracing or experimental_relax_shapes)
    return (lambda body: Function(body, *options)) if func is None else Function(func, *options)
