"""One node on its own: an eager op, a constant to fold, or a Python step between native runs.

Checking the operands and choosing the kernels is done once for each op, specs and attributes.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import (
    InternalError,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnimplementedError,
)
from ..kernels.runtime import direct, entry, recycled
from ..kernels.runtime.calls import temporary
from . import ir, settings
from .errors import uninitialised
from .ir import ControlOp, Node, Op, Source, Spec, Value
from .plan_cache import Plans
from .segment import Segment


class Runner(NamedTuple):
    enter: Callable[..., Any]  # the quick way; returns None if it needs the sure one
    run: Callable[..., Any]  # the sure way
    specs: Any  # what the op's shape rule gave
    spec: Spec | None  # that, if it is one result whose shape is known


def stand_in(value: Value, spec: Spec) -> Value:
    return ir.parameter(spec, value.is_variable)


def _needs_run(*operands: Any) -> None:
    return None


runners = Plans()
_MET_ONCE = Runner(_needs_run, _needs_run, None, None)  # a mark, which is never run
WORK_FOR_THREADS = 1 << 22  # values times instructions, from which a table repays its making


def runner(
    op: Op,
    inputs: Sequence[Value],
    specs: Sequence[Spec],
    attrs: dict[str, Any],
    source: Source | None = None,
) -> Runner:
    key = (op, *specs, *attrs.items())
    found = runners.get(key)
    if found is None and (once := _without_table(op, inputs, specs, attrs, source)):
        runners.remember(key, _MET_ONCE, 512)
        return once
    if found is None or found is _MET_ONCE:
        found, nbytes = _make_runner(op, list(map(stand_in, inputs, specs)), attrs, source)
        # Not kept: what could slip past the watcher, and effects that may hold whole graphs.
        if (op.lower or not op.effect) and not settings.watcher:
            runners.remember(key, found, nbytes)
    return found


def _without_table(
    op: Op,
    inputs: Sequence[Value],
    specs: Sequence[Spec],
    attrs: dict[str, Any],
    source: Source | None,
) -> Runner | None:
    """A shape may never come again, so a small elementwise op gets its table only the second time.
    Until then the same kernel is called directly, if each operand is whole or a single value."""
    if not (op.is_elementwise and op.lower):
        return None
    spec = ir.infer(op, specs, attrs, source)
    if not (spec.is_native and 0 < spec.size * (op.cost + 8) < WORK_FOR_THREADS):
        return None
    for value, x in zip(inputs, specs):
        if value.is_variable or not x.is_native or x.size not in (1, spec.size):
            return None
    dtype = spec.dtype.numpy
    kinds = [(x.dtype.numpy, x.size == 1) for x in specs]
    if (kernel := _kernel_of(op.lower, dtype, *kinds, **attrs)) is None:
        return None
    empty = recycled.allocator(spec.size * dtype.itemsize)

    def run(*operands: Any) -> tuple[np.ndarray]:
        out = empty(spec.shape, dtype)
        arrays = [getattr(x, "array", x) for x in operands]
        for array, x in zip(arrays, specs):
            if not entry.fits(array, x.dtype.numpy, x.shape):
                raise InternalError(f"{op} on {x} was given {array!r}")
        kernel(spec.size, out, *arrays)
        return (out,)

    return Runner(_needs_run, run, spec, spec)


@cache
def _kernel_of(lower: Any, result: np.dtype, /, *kinds: tuple[np.dtype, bool], **attrs: Any) -> Any:
    """For any number of values, from the rule's one call for two; or None if it has more."""
    buffers = [temporary(dtype, () if is_single else (2,)) for dtype, is_single in kinds]
    calls = lower(out := temporary(result, (2,)), *buffers, **attrs)
    used = [call.storages for call in calls or ()]
    return (
        direct.for_any_count(calls[0]) if used == [[x.storage for x in (out, *buffers)]] else None
    )


def _make_runner(
    op: Op, inputs: list[Value], attrs: dict[str, Any], source: Source | None
) -> tuple[Runner, int]:
    inferred = ir.infer(op, [value.spec for value in inputs], attrs, source)
    only = inferred if isinstance(inferred, Spec) and inferred.known else None
    node = Node(op, inputs, attrs, [Value(spec) for spec in ir.as_tuple(inferred)])
    segment = Segment(inputs) if op.lower and all(x.spec.known for x in inputs) else None
    # With no calls the result is a view, which NumPy makes without a copy.
    if segment and segment.add(node) and (segment.calls or not op.python):
        segment.hand_back(node.outputs)
        segment.compile()
        return Runner(segment.enter, segment.run, inferred, only), segment.nbytes
    run = in_python(node)
    return Runner(_needs_run if op.effect else run, run, inferred, only), 2048


def in_python(node: Node) -> Callable[..., Any]:
    """The node as a function on NumPy. Only an op with an effect is given variables themselves."""
    op = node.op
    if isinstance(op, ControlOp):
        return op.interpreter(node)
    attrs = node.attrs
    function = op.python
    given = [x.spec for x in node.inputs]
    specs = [value.spec for value in node.outputs]
    whole = op.writes or op.effect * len(given)
    if function is None:
        raise ir.blame(UnimplementedError("minitf has no kernel for this"), op, given, None)

    def run(*operands: Any) -> Any:
        arrays = list(operands)
        for index, x in enumerate(operands):
            if isinstance(x, Value) and not (x.is_variable and index < whole):
                if x.array is None:
                    if x.is_variable and x.graph is None:
                        raise uninitialised(x)
                    return None  # it belongs to a graph
                arrays[index] = x.array
        try:
            if op.moves_values or op.effect:
                results = function(*arrays, **attrs)
            else:
                with np.errstate(all="ignore"):  # NaN and infinity are results, not events
                    results = function(*arrays, **attrs)
            return list(map(ir.checked_result, specs, ir.as_tuple(results)))
        except MemoryError as error:
            raise ir.blame(ResourceExhaustedError(error), op, given, None) from None
        except InvalidArgumentError as error:
            if op.effect:  # it ran other ops, and the error names the right one already
                raise
            raise ir.blame(error, op, given, None) from None

    return run


def evaluate(node: Node, *operands: Any) -> Sequence[np.ndarray]:
    """Run a node on arrays and variables: its inputs, then its dynamic attributes."""
    count, attrs = len(node.inputs), node.attrs
    if len(operands) > count:
        given = (ir.as_attribute(getattr(x, "array", x)) for x in operands[count:])
        attrs = {key: next(given) if isinstance(v, Value) else v for key, v in attrs.items()}
    specs = list(map(actual_spec, node.inputs, operands))
    results = runner(node.op, node.inputs, specs, attrs, node.source).run(*operands[:count])
    if settings.watcher:
        settings.watcher(node, operands, results)
    return results


def python_step(node: Node) -> Callable[..., Sequence[np.ndarray]]:
    """As `evaluate`, with nothing to look up if the node's checks were all made in planning."""
    is_checked = node.is_static and not (node.op.lower or settings.watcher)
    if is_checked or isinstance(node.op, ControlOp):
        return in_python(node)
    return partial(evaluate, node)


def actual_spec(value: Value, operand: Any) -> Spec:
    """The value's spec, completed by the operand that a run has for it."""
    array = operand.array if isinstance(operand, Value) else operand
    if array is None or array.shape == value.spec.shape:
        return value.spec
    return Spec(value.spec.dtype, array.shape)
