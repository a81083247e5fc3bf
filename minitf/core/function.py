"""`tf.function`: trace once for each kind of arguments, and from then on run the plan."""

from __future__ import annotations

import functools
import inspect
import threading
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import nest
from ..base.shapes import TensorSpec
from ..compiler.ir import Spec
from .apply import MISTAKES
from .context import context, user_source
from .convert import as_tensor, is_tensor
from .tensor import Reference, Tensor
from .trace import Trace, as_result

MAX_TRACES = 256  # kept for one function; the oldest goes first
Arguments = dict[str, Any]  # by the names of their parameters

_said: dict[Any, Any] = {}  # the warnings given so far


def is_data(leaf: Any) -> bool:
    """Whether an argument becomes an input of the graph, and is not built into it."""
    if is_tensor(leaf):
        return not getattr(leaf, "is_variable", False)
    return isinstance(leaf, np.ndarray | np.generic | TensorSpec) or hasattr(leaf, "to_numpy")


def _as_argument(leaf: Any) -> Any:
    return as_tensor(leaf) if is_data(leaf) and not isinstance(leaf, TensorSpec) else leaf


def _data_in(arguments: Arguments) -> list[Any]:
    return [x for x in nest.flatten(list(arguments.values())) if isinstance(x, Tensor | TensorSpec)]


def _kind_of(leaf: Any) -> Any:
    """What an argument must share with another to use the same trace."""
    if isinstance(leaf, Tensor | TensorSpec):
        return Spec(leaf.dtype, leaf.shape.sizes)
    if isinstance(leaf, int | float):
        return repr(leaf)  # by its text, 1 is told from 1.0, and NaN equals itself
    is_plain = leaf is None or isinstance(leaf, str | bytes | range | types.MethodType)
    return (leaf,) if is_plain else Reference(leaf)


def kinds_of(arguments: Arguments) -> tuple[Any, ...]:
    return tuple([(name, nest.outline(x, _kind_of)) for name, x in arguments.items()])


class Function:
    run_eagerly = False  # tf.config.run_functions_eagerly

    def __init__(self, body: Callable[..., Any]) -> None:
        functools.update_wrapper(self, body, updated=())
        self.python_function, self._signature = body, inspect.signature(body)
        self._name = getattr(body, "__name__", type(body).__name__)
        self._traces: dict[Any, Trace] = {}  # by the kinds of the arguments
        self._by_specs: dict[Any, Trace] = {}  # a short cut, for calls with only plain tensors
        self._latest: Trace | None = None  # of the last call, if that had only plain tensors
        self._needs_eager = False
        self._lock = threading.RLock()  # or each thread would make the first call's variables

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

    def _call(self, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        specs = tuple([x.spec if isinstance(x, Tensor) else None for x in args])
        if (trace := self._by_specs.get(specs)) and not (kwargs or self.run_eagerly):
            self._latest = trace
            return trace(*args)
        arguments, pattern = self._bind(args, kwargs)
        key, tensors = kinds_of(pattern), _data_in(arguments)
        if self.run_eagerly or (self._needs_eager and key not in self._traces):
            return nest.map_structure(as_result, self._run_body(arguments))
        trace = self._traces.get(key) or self._trace_once(pattern, tensors)
        if trace.went_eager_for:
            return trace.returned
        is_plain = not kwargs and len(args) == len(tensors) and all(map(is_data, args))
        self._latest = trace if is_plain and self._traces.get(key) is trace else None
        if self._latest and None not in specs and len(self._by_specs) < MAX_TRACES:
            self._by_specs[specs] = trace
        return trace(*tensors)

    def _bind(self, args: tuple[Any, ...], kwargs: Arguments) -> tuple[Arguments, Arguments]:
        """The arguments with their data as tensors, and the pattern to trace: here, the same."""
        given = self._signature.bind(*args, **kwargs).arguments
        arguments = {name: nest.map_structure(_as_argument, x) for name, x in given.items()}
        return arguments, arguments

    def _run_body(self, arguments: Arguments) -> Any:
        bound = inspect.BoundArguments(self._signature, arguments)
        return self.python_function(*bound.args, **bound.kwargs)

    def trace_for(self, *args: Any, **kwargs: Any) -> tuple[Trace, list[Any]]:
        """The trace for arguments that may be TensorSpecs, and those of them that it takes."""
        arguments, pattern = self._bind(args, kwargs)
        return self._trace_once(pattern, None), _data_in(arguments)

    def _trace_once(self, pattern: Arguments, tensors: list[Tensor] | None) -> Trace:
        """The trace to use now, with these real arguments if there are any."""
        key = kinds_of(pattern)
        with self._lock:
            if key in self._traces:
                return self._traces[key]
            made = context.variables_made
            first = kept = self._trace(pattern, tensors)
            if first.went_eager_for:
                self._needs_eager = True
                self.warn(
                    f"uses a tensor's value for {first.went_eager_for}, so minitf runs it eagerly, "
                    "with the same results. tf.cond or tf.while_loop would keep it compiled."
                )
                return first
            if context.variables_made > made:  # allowed once, so the next trace must make none
                made = context.variables_made
                kept = self._trace(pattern, None)
                if context.variables_made > made:
                    raise ValueError(
                        f"{self._name} makes a new tf.Variable every time it runs, but a "
                        "tf.function may make variables only on its first call. Make them outside."
                    )
            if not any(x.graph is not None and x.graph.is_function for x in kept.captures):
                if len(self._traces) >= MAX_TRACES:
                    self._traces.pop(next(iter(self._traces)))
                    self._by_specs = {}
                self._traces[key] = kept
            return kept if tensors is None else first

    def _trace(self, pattern: Arguments, tensors: list[Tensor] | None) -> Trace:
        def body(*parameters: Tensor) -> Any:
            remaining = iter(parameters)
            values = nest.map_structure(
                lambda x: next(remaining) if isinstance(x, Tensor | TensorSpec) else x,
                list(pattern.values()),
            )
            return self._run_body(dict(zip(pattern, values)))

        return Trace(body, list(map(_kind_of, _data_in(pattern))), tensors)

    def warn(self, complaint: str) -> None:
        file, line, _ = user_source()
        warnings.warn_explicit(f"{self._name} {complaint}", UserWarning, file, line, registry=_said)
