"""Every op goes through `apply`: it computes now or adds a node to a graph, and tells the tapes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..base.errors import FailedPreconditionError, InvalidArgumentError, ResourceExhaustedError
from ..base.nest import Composite
from ..compiler import settings
from ..compiler.ir import Node, Op
from ..compiler.node import actual_spec, runner, runners
from .context import context, user_source
from .tensor import Tensor, TensorLike, wrap

if TYPE_CHECKING:
    from .graph import Graph

Attributes = dict[str, Any]

# These say all that a user needs. The frames of the engine that raised them would only bury it.
MISTAKES = (InvalidArgumentError, FailedPreconditionError, ResourceExhaustedError)


def apply(op: Op, *inputs: TensorLike, name: str | None = None, **attrs: Any) -> Any:
    """Inputs are tensors, and attributes are hashable or symbolic. Returns a tensor or a tuple."""
    results: Any = None if context.graph else fast_path(op, inputs, attrs)
    if results is None:
        operands = (*inputs, *attrs.values())
        for x in operands:
            if isinstance(x, Composite):  # a ragged or sparse tensor applies ops to its parts
                return x._apply(op, inputs, attrs)
        graph = context.graph or graph_of(operands)
        try:
            results = graph.add(op, inputs, attrs, name) if graph else compute(op, inputs, attrs)
        except MISTAKES as error:
            raise error.with_traceback(None) from None
    for tape in context.tapes:
        tape.record(op, inputs, attrs, results if type(results) is tuple else (results,))
    return results


def graph_of(values: Iterable[object]) -> Graph | None:
    """The graph of the first symbolic one among the values, if there is any."""
    return next((x.graph for x in values if isinstance(x, TensorLike) and x.graph), None)


def compute(op: Op, inputs: Sequence[TensorLike], attrs: Attributes) -> Tensor | tuple[Tensor, ...]:
    """Check the operands, choose the kernels and run them. The choice is remembered."""
    chosen = runner(op, inputs, list(map(actual_spec, inputs, inputs)), attrs)
    arrays = chosen.run(*inputs)
    if settings.watcher:
        settings.watcher(Node(op, inputs, attrs, source=user_source()), inputs, arrays)
    if type(chosen.specs) is tuple:
        return tuple(wrap(spec.dtype, array) for spec, array in zip(chosen.specs, arrays))
    return wrap(chosen.specs.dtype, arrays[0])


allocate = object.__new__  # an object without its __init__, which would cost a call


def fast_path(op: Op, inputs: Sequence[TensorLike], attrs: Attributes) -> Tensor | None:
    """`compute` for an op that was seen before, in as few steps as Python allows; or None."""
    key: tuple[object, ...]
    if len(inputs) == 2:
        key = (op, inputs[0].spec, inputs[1].spec)
    elif len(inputs) == 1:
        key = (op, inputs[0].spec)
    else:
        key = (op, *[x.spec for x in inputs])
    known = runners.get((*key, *attrs.items()) if attrs else key)
    if known is None or known.spec is None:
        return None
    arrays = known.enter(*inputs)
    if arrays is None:
        return None
    result = allocate(Tensor)
    result.array = arrays[0]
    result.spec = known.spec
    result.node = None
    return result


def per_input(*rules: Callable[..., Any] | None) -> Callable[..., list[Tensor | None]]:
    """An op's gradient, from one rule for each input, so that unwanted gradients cost nothing.

    A rule takes the result's gradient, the result, the inputs and the attributes. None, or a
    missing rule, means that no gradient flows to that input.
    """

    def gradient(
        node: Node, gradients: Sequence[Tensor], wanted: Sequence[bool]
    ) -> list[Tensor | None]:
        return [
            rule(gradients[0], node.outputs[0], *node.inputs, **node.attrs)
            if want and rule
            else None
            for rule, want in zip(rules, wanted)
        ]

    return gradient
