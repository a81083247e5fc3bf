"""Every op goes through `apply`: it computes now or adds a node to a graph, and tells the tapes."""

from collections.abc import Callable, Sequence
from typing import Any

from ..base.errors import FailedPreconditionError, InvalidArgumentError, ResourceExhaustedError
from ..compiler import settings
from ..compiler.ir import Node, Op
from ..compiler.node import actual_spec, runner, runners
from .context import context, user_source
from .tensor import Tensor, TensorLike, wrap

new = object.__new__
# These say all that a user needs. The frames of the engine that raised them would only bury it.
MISTAKES = (InvalidArgumentError, FailedPreconditionError, ResourceExhaustedError)


def apply(op: Op, *inputs: Any, name: str | None = None, **attrs: Any) -> Any:
    """Inputs are tensors, and attributes are hashable or symbolic. Returns a tensor or a tuple."""
    if context.graph is None:
        # The common case first, in as few steps as Python allows: an op that was seen before.
        key: tuple[Any, ...]
        if len(inputs) == 2:
            key = (op, inputs[0].spec, inputs[1].spec)
        elif len(inputs) == 1:
            key = (op, inputs[0].spec)
        else:
            key = (op, *[x.spec for x in inputs])
        known = runners.get((*key, *attrs.items()) if attrs else key)
        if known is not None and known.spec is not None:
            arrays = known.enter(*inputs)
            if arrays is not None:
                result = new(Tensor)
                result.array, result.spec, result.node = arrays[0], known.spec, None
                for tape in context.tapes:
                    tape.record(op, inputs, attrs, (result,))
                return result
    graph = context.graph or graph_of((*inputs, *attrs.values()))
    try:
        results = graph.add(op, inputs, attrs, name) if graph else _compute(op, inputs, attrs)
    except MISTAKES as error:
        raise error.with_traceback(None) from None
    for tape in context.tapes:
        tape.record(op, inputs, attrs, results if type(results) is tuple else (results,))
    return results


def graph_of(values: Sequence[Any]) -> Any:
    """The graph of the first symbolic one among the values, if there is any."""
    return next((x.graph for x in values if isinstance(x, TensorLike) and x.graph), None)


def _compute(op: Op, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
    chosen = runner(op, inputs, list(map(actual_spec, inputs, inputs)), attrs)
    arrays = chosen.run(*inputs)
    if settings.watcher:
        settings.watcher(Node(op, inputs, attrs, source=user_source()), inputs, arrays)
    if type(chosen.specs) is tuple:
        return tuple(wrap(spec.dtype, array) for spec, array in zip(chosen.specs, arrays))
    return wrap(chosen.specs.dtype, arrays[0])


def per_input(*rules: Callable[..., Any] | None) -> Callable[..., list[Any]]:
    """An op's gradient, from one rule for each input, so that unwanted gradients cost nothing.

    A rule takes the result's gradient, the result, the inputs and the attributes. None, or a
    missing rule, means that no gradient flows to that input.
    """

    def gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
        return [
            rule(gradients[0], node.outputs[0], *node.inputs, **node.attrs)
            if want and rule
            else None
            for rule, want in zip(rules, wanted)
        ]

    return gradient
