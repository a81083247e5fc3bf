"""The functions given to map, filter and their kin: traced once, and then run as plans."""

from collections.abc import Callable
from typing import Any

from ...compiler.ir import Spec
from ...core.context import context
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...ops.autograph import converted
from ...ops.functional.vectorizing import over_batches
from . import structure
from .chunks import Element
from .running import Run, symbolic


class ElementFunction:
    """`function` of arguments with the given structures, as a function from arrays to arrays."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        if not callable(function):
            raise TypeError(f"A function of the dataset's elements is needed, not {function!r:.60}")
        self._arguments = arguments
        self.result_spec: Any = None

        def body(*parameters: Tensor) -> list[Tensor]:
            result = converted(function, even_a_library=True)(
                *structure.packed(arguments, parameters)
            )
            if result is None:
                raise TypeError(f"{function!r} returned None, where a dataset needs a value")
            result = structure.normalised(tuple(result) if isinstance(result, list) else result)
            self.result_spec = structure.element_spec_of(result)
            return structure.flat_tensors(result)

        self._trace = Trace(body, structure.flat_specs(arguments))
        self.captures = symbolic(self._trace.captures)
        self._is_dense = structure.is_dense((arguments, self.result_spec))
        # A variable may change between elements, so what reads one is never run ahead.
        can_run_ahead = self._is_dense and not any(x.is_variable for x in self._trace.captures)
        self._of_batches = _trace_of_batches(self._trace) if can_run_ahead else None

    def of_elements(self, run: Run) -> Callable[[Element], Element]:
        call = _runner(self._trace, run)
        if self._is_dense:
            return call
        unbox, box = structure.unboxer(self._arguments), structure.boxer(self.result_spec)
        return lambda element: box(call(unbox(element)))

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
        if context.graph is None and not context.tapes:
            return program(*captures, *element)
        with context.using(graph=None, tapes=()):  # a Python step may run ops of its own
            return program(*captures, *element)

    return call
