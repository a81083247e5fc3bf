"""`tf.function`: trace once for each kind of arguments, and from then on run the plan."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..base.shapes import TensorSpec
from ..compiler.ir import Spec
from . import taped_call
from .apply import MISTAKES
from .arguments import (
    Arguments,
    Specs,
    arrays_as_tensors,
    data_in,
    is_data,
    kinds_of,
    spec_of,
    with_data,
)
from .context import context, without_our_frames
from .tensor import Tensor
from .trace import Trace, as_results
from .trace_cache import TraceCache

MISSED = object()  # what the fast path returns for a call that it does not know


class Function:
    """A Python function that runs as a graph. `convert` may rewrite it before it is traced."""

    run_eagerly = False

    def __init__(
        self, body: Callable[..., Any], convert: Callable[[Any], Any] | None = None
    ) -> None:
        functools.update_wrapper(self, body, updated=())
        self.python_function = body
        self._convert = convert
        self._signature = inspect.signature(body)
        self._name: str = getattr(body, "__name__", type(body).__name__)
        self._traces: TraceCache[Trace] = TraceCache()
        # For the fast path, of the calls that had nothing but tensors or arrays, by position:
        self._latest: Trace | None = None
        self._keys: dict[Hashable, Hashable] = {}  # by their specs

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            results = MISSED if kwargs or Function.run_eagerly else self._fast_path(args)
            if results is not MISSED:
                return results
            arguments = self._bind(args, kwargs)
            if Function.run_eagerly:
                return as_results(self._call_with(self.python_function, arguments))
            tensors = data_in(list(arguments.values()))
            key, trace = self._trace_for(arguments, tensors)
            if not kwargs and len(args) == len(tensors) and all(map(is_data, args)):
                self._prepare_fast_path(args, key)
            return taped_call.call(trace, tensors)
        except Exception as error:
            without_our_frames(error, keep_last=not isinstance(error, MISTAKES))
            raise

    def _bind(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        bound = self._signature.bind(*args, **kwargs)
        if len(bound.arguments) < len(self._signature.parameters):
            bound.apply_defaults()
        return {name: arrays_as_tensors(x) for name, x in bound.arguments.items()}

    def _call_with(self, body: Callable[..., Any], arguments: Arguments) -> Any:
        bound = inspect.BoundArguments(self._signature, arguments)
        return body(*bound.args, **bound.kwargs)

    def _trace_for(self, arguments: Arguments, data: list[Any]) -> tuple[Hashable, Trace]:
        kinds = kinds_of(arguments)
        specs = self._specs_for(arguments, kinds, data)
        key = kinds, specs
        if (trace := self._traces.get(key)) is None:
            trace = self._traces.trace(key, lambda: self._trace(arguments, specs), self._name)
            # What the body itself did to an object is no reason to trace it again.
            if (afterwards := kinds_of(arguments)) != kinds:
                self._traces.keep((afterwards, specs), trace)
        return key, trace

    def _specs_for(self, arguments: Arguments, kinds: Hashable, data: list[Any]) -> Specs:
        """The specs to trace with. A subclass may choose some that fit more than this call."""
        return tuple(map(spec_of, data))

    def _as_declared(self, arguments: Arguments) -> Arguments:
        return arguments  # a subclass may have a signature, whose specs stand in for them

    def _trace(self, arguments: Arguments, specs: Specs) -> Trace:
        def body(*parameters: Tensor) -> Any:
            function = self.python_function
            function = self._convert(function) if self._convert else function
            return self._call_with(function, with_data(arguments, parameters))

        data = data_in(list(arguments.values()))
        names = [
            (isinstance(x, TensorSpec) and x.name) or name
            for name, argument in self._as_declared(arguments).items()
            for x in data_in(argument)
        ]
        are_real = all(isinstance(x, Tensor) for x in data)
        return Trace(body, specs, data if are_real else None, names)

    def _fast_path(self, args: tuple[Any, ...]) -> Any:
        """A plan checks its own operands, so the usual call need not even work out their kinds."""
        trace = self._latest
        if trace is None:
            return MISSED
        is_plain = not (context.tapes or context.graph)
        arrays = trace.program.plans.latest(*(trace.captures + args)) if is_plain else None
        if arrays is None:
            trace = self._traces.get(self._keys.get(_specs_if_tensors(args)))
            if trace is None:
                return MISSED
            self._latest = trace
            arrays = trace.program.plans.latest(*(trace.captures + args)) if is_plain else None
        return taped_call.call(trace, args) if arrays is None else trace.results_from(arrays)

    def _prepare_fast_path(self, args: tuple[Any, ...], key: Hashable) -> None:
        self._latest = self._traces.get(key)
        if len(self._keys) > 2 * len(self._traces) + 64:
            self._keys.clear()
        if None not in (specs := _specs_if_tensors(args)):
            self._keys[specs] = key

    def trace_for(self, *args: Any, **kwargs: Any) -> tuple[Trace, list[Any]]:
        """The trace for arguments that may be TensorSpecs, and those of them that it takes."""
        arguments = self._bind(args, kwargs)
        data = data_in(list(arguments.values()))
        return self._trace_for(arguments, data)[1], data


def _specs_if_tensors(args: tuple[Any, ...]) -> tuple[Spec | None, ...]:
    return tuple([x.spec if isinstance(x, Tensor) else None for x in args])


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Make every `tf.function` run as plain Python, for debugging; or undo that."""
    Function.run_eagerly = bool(run_eagerly)
