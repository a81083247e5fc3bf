"""Reverse-mode differentiation: one walk over a list of nodes, for tapes and graphs alike.

Gradient rules are written with ordinary ops, so the walk computes if ops do, builds a graph if they
do, and is itself recorded by any tape that is open. That is all a higher derivative takes.
"""

from collections.abc import Collection, Sequence
from typing import Any

from ..compiler.ir import Node, Spec, Value
from .apply import apply
from .context import context
from .convert import as_tensor
from .primitives import CONJUGATE, filled_like
from .tensor import Tensor
from .variable import READ

Gradient = Any  # a Tensor; IndexedSlices, for some rows of a variable; or None


def carries_gradient(spec: Spec) -> bool:
    return spec.dtype.is_floating or spec.dtype.is_complex or spec.dtype.name == "variant"


def _conjugated(gradient: Gradient) -> Gradient:
    """The walk holds complex gradients conjugated, so that the rules for real numbers serve."""
    is_complex = gradient is not None and gradient.dtype.is_complex
    return apply(CONJUGATE, as_tensor(gradient)) if is_complex else gradient


def backpropagate(
    nodes: Sequence[Node],
    targets: Sequence[Value],
    sources: Sequence[Value | None],
    seeds: Sequence[Tensor | None] | None = None,
    stops: Collection[int] = (),
) -> list[Gradient]:
    """The gradient of the targets' sum for each source, or None where there is no path.

    `seeds` weigh the targets. No gradient flows through the tensors whose ids are in `stops`.
    """
    # Forward: find what depends on a source, since nothing else needs a gradient.
    wanted_ids = set(map(id, sources))
    reached = set(wanted_ids)
    path = []
    for node in nodes:
        if node.op.gradient and node.outputs and not reached.isdisjoint(map(id, node.inputs)):
            path.append(node)
            for output in node.outputs:
                if carries_gradient(output.spec) and id(output) not in stops:
                    reached.add(id(output))

    totals: dict[int, Gradient] = {}
    for target, seed in zip(targets, seeds or [None] * len(targets)):
        if id(target) in reached and carries_gradient(target.spec):
            seed = filled_like(target, 1) if seed is None else _conjugated(seed)
            totals[id(target)] = totals[id(target)] + seed if id(target) in totals else seed

    # Backward: by the time a node is reached, all its consumers have added their shares.
    outer = context.differentiating
    try:
        for node in reversed(path):
            gradients = []
            for key in map(id, node.outputs):
                total = totals.get(key) if key in wanted_ids else totals.pop(key, None)
                if total is not None and type(total) is not Tensor and node.op is not READ:
                    total = as_tensor(total)  # only a variable's gradient may stay sparse
                gradients.append(None if key in stops else total)
            if gradients[0] is None and all(gradient is None for gradient in gradients):
                continue
            context.differentiating = node
            wanted = [id(x) in reached for x in node.inputs]
            shares = node.op.gradient(node, gradients, wanted) if node.op.gradient else ()
            for x, want, share in zip(node.inputs, wanted, shares):
                if want and share is not None:
                    totals[id(x)] = totals[id(x)] + share if id(x) in totals else share
    finally:
        context.differentiating = outer
    return [_conjugated(totals.get(id(source))) for source in sources]


def blocking_node(nodes: Sequence[Node], targets: Sequence[Value]) -> Node | None:
    """The first of the nodes that the targets need through which no gradient can pass."""
    needed = set(map(id, targets))
    found = None
    for node in reversed(nodes):
        if not needed.isdisjoint(map(id, node.outputs)):
            needed.update(map(id, node.inputs))
            passes = node.op.gradient and any(carries_gradient(y.spec) for y in node.outputs)
            found = found if passes or node.op.is_shape else node
    return found


def or_zeros(
    gradients: list[Gradient], sources: Sequence[Value], unconnected: object
) -> list[Gradient]:
    """Apply the `unconnected_gradients` argument."""
    choice = unconnected if type(unconnected) is str else getattr(unconnected, "value", None)
    if choice not in ("none", "zero"):
        raise ValueError(f"unconnected_gradients must be 'none' or 'zero', not {unconnected!r}")
    if choice == "none":
        return gradients
    return [filled_like(x, 0) if g is None else g for g, x in zip(gradients, sources)]
