"""The functions given to map, filter and their kin: traced once, and then run as plans.

One that branches in Python on a tensor cannot be a single graph, so it runs eagerly on each
element. What it returns is then learnt by tracing each way that its branches can go.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import nest, shapes
from ...base.errors import OperatorNotAllowedInGraphError
from ...base.shapes import TensorSpec
from ...compiler.ir import Spec
from ...core.context import context
from ...core.function import Function
from ...core.tensor import Tensor
from ...core.trace import FunctionGraph, Trace
from ...ops.functional.vectorizing import over_batches
from . import structure
from .chunks import Element
from .running import Run, symbolic

MAX_PATHS = 16


class ElementFunction:
    """`function` of arguments with the given structures, as a function from arrays to arrays."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        if not callable(function):
            raise TypeError(f"A function of the dataset's elements is needed, not {function!r:.60}")
        self._function, self._arguments = function, arguments
        self._specs = structure.flat_specs(arguments)
        self.result_spec: Any = None
        self._trace: Trace | None = None
        self._of_batches: Trace | None = None
        try:
            self._trace = Trace(self._body, self._specs)
        except OperatorNotAllowedInGraphError:
            self.result_spec = functools.reduce(widened, self._results_of_paths())
        used = self._trace.captures if self._trace else ()
        self.captures = symbolic(used)
        # A variable may change between elements, so what reads one is never run ahead.
        if self._trace and not any(x.is_variable for x in used):
            self._of_batches = _trace_of_batches(self._trace)

    def _call(self, arguments: Any) -> Any:
        result = self._function(*arguments)
        if result is None:
            raise TypeError(f"{self._function!r} returned None, where a dataset needs a value")
        return structure.normalised(tuple(result) if isinstance(result, list) else result)

    def _body(self, *parameters: Tensor) -> list[Tensor]:
        result = self._call(structure.packed(self._arguments, parameters))
        self.result_spec = structure.spec_of(result)
        return structure.flat_tensors(result)

    def _results_of_paths(self) -> list[Any]:
        results: list[Any] = []
        paths: list[list[bool]] = [[]]
        # A tf.function inside must not keep a trace that holds one guessed path.
        before, Function.run_eagerly = Function.run_eagerly, True
        try:
            while paths and len(results) < MAX_PATHS:
                path = paths.pop(0)
                graph = _Guessing(self._specs, path)
                with context.using(graph=graph, tapes=()):
                    self._body(*graph.parameters)
                results.append(self.result_spec)
                paths += [[*path, *[False] * n, True] for n in range(graph.asked - len(path))]
        finally:
            Function.run_eagerly = before
        return results

    def of_elements(self, run: Run) -> Callable[[Element], Element]:
        if self._trace:
            return _runner(self._trace, run)
        pack = structure.packer(self._arguments)

        def eagerly(element: Element) -> Element:
            with context.using(graph=None, tapes=()):
                return [x.array for x in structure.flat_tensors(self._call(pack(element)))]

        return eagerly

    def of_batches(self, run: Run) -> Callable[[Element], Element] | None:
        trace = self._of_batches
        return None if trace is None else run.once(self, lambda: _runner(trace, run))


def _trace_of_batches(trace: Trace) -> Trace | None:
    batched = over_batches(trace)
    if batched is None:
        return None
    return Trace(batched, [Spec(x.dtype, (None, *x.spec.shape)) for x in trace.graph.parameters])


def _runner(trace: Trace, run: Run) -> Callable[[Element], Element]:
    program, captures = trace.program, tuple(map(run.value, trace.captures))

    def call(element: Element) -> Element:
        results = program.plans.latest(*captures, *element)
        if results is not None:
            return results
        with context.using(graph=None, tapes=()):  # a Python step may run ops of its own
            return program.run(*captures, *element)

    return call


class _Guessing(FunctionGraph):
    """Answers Python's questions about tensors from a list, and with False once that runs out."""

    def __init__(self, specs: list[Spec], answers: list[bool]) -> None:
        super().__init__(specs, None)
        self._answers, self.asked = iter(answers), 0

    def demand(self, tensor: Tensor, purpose: str) -> np.ndarray:
        if (known := tensor.node.known_value()) is not None:
            return known
        self.asked += 1
        sizes = [1 if size is None else size for size in tensor.spec.shape or ()]
        return np.full(sizes, next(self._answers, False), tensor.dtype.numpy)


def widened(first: Any, second: Any) -> Any:
    """The structure that fits the elements of both."""

    def common(a: Any, b: Any) -> Any:
        if isinstance(a, structure.DatasetSpec) and isinstance(b, structure.DatasetSpec):
            return structure.DatasetSpec(widened(a.element_spec, b.element_spec))
        if type(a) is not type(b) or a.dtype is not b.dtype:
            raise TypeError(f"Elements must have one type, unlike {first} and {second}")
        return TensorSpec(shapes.common(a.shape.sizes, b.shape.sizes), a.dtype)

    try:
        return nest.map_structure(common, first, second)
    except ValueError as error:
        raise TypeError(str(error)) from None
