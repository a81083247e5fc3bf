"""One node on its own: an eager op, a constant to fold, or a Python step between native runs.

Checking the operands and choosing the kernels is done once for each op, specs and attributes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import InvalidArgumentError, ResourceExhaustedError, UnimplementedError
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


runners = Plans()


def runner(
    op: Op,
    inputs: Sequence[Value],
    specs: Sequence[Spec],
    attrs: dict[str, Any],
    source: Source | None = None,
) -> Runner:
    key = (op, *specs, *attrs.items())
    found = runners.get(key)
    if found is None:
        found, nbytes = _make_runner(op, list(map(stand_in, inputs, specs)), attrs, source)
        # Not kept: what could slip past the watcher, and effects that may hold whole graphs.
        if (op.lower or not op.effect) and not settings.watcher:
            runners.remember(key, found, nbytes)
    return found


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


def _needs_run(*operands: Any) -> None:
    return None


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
