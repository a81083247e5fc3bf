"""The passes: plain functions from a graph to a graph that computes the same values."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import ir, settings
from .ir import Node, Op, Spec, Subgraph, Value
from .node import evaluate, in_python, stand_in

SMALL = 4096  # values in a constant that is always worth folding
LARGE = 1 << 20  # ...and in one that never is

# From a node, and a function that adds further nodes, to values to use instead of it, or None.
Visitor = Callable[[Node, Callable[..., Value]], Sequence[Value] | None]


def rewrite(subgraph: Subgraph, visit: Visitor, inputs: Sequence[Value] | None = None) -> Subgraph:
    """Copy a graph node by node, working out its shapes afresh, and let `visit` replace nodes."""
    inputs = subgraph.inputs if inputs is None else inputs
    replaced = dict(zip(map(id, subgraph.inputs), inputs))
    nodes: list[Node] = []

    def current(value: Any) -> Any:
        return replaced.get(id(value), value)

    def attribute(value: Any) -> Any:
        value = current(value) if isinstance(value, Value) else value
        is_revealed = isinstance(value, Value) and value.is_constant
        return ir.as_attribute(value.array) if is_revealed else value

    def add(
        op: Op, operands: Sequence[Value], attrs: dict[str, Any], specs: Any
    ) -> Sequence[Value]:
        if specs is None:
            known = {key: None if isinstance(v, Value) else v for key, v in attrs.items()}
            specs = ir.as_tuple(ir.infer(op, [x.spec for x in operands], known, old.source))
        node = Node(op, operands, attrs, source=old.source)
        node.outputs = [Value(spec, None, node) for spec in specs]
        instead = visit(node, emit)
        if instead is None:
            nodes.append(node)
        return node.outputs if instead is None else instead

    def emit(op: Op, *operands: Value, **attrs: Any) -> Value:
        return add(op, operands, attrs, None)[0]

    for old in subgraph.nodes:
        operands = list(map(current, old.inputs))
        attrs = {key: attribute(value) for key, value in old.attrs.items()}
        same = all(new.spec is x.spec for new, x in zip(operands, old.inputs))
        same = same and inputs is subgraph.inputs and len(old.operands) == len(operands)
        results = add(old.op, operands, attrs, [x.spec for x in old.outputs] if same else None)
        for output, result in zip(old.outputs, results):
            replaced.setdefault(id(output), result)  # a value that is fed stays as it is fed
    return Subgraph(inputs, nodes, list(map(current, subgraph.outputs)))


def _fold(node: Node) -> list[Value] | None:
    """The node's results as constants, if its operands are and the results are not too large."""
    specs = [value.spec for value in node.outputs]
    if node.op.effect or not all(x.is_constant for x in node.operands):
        return None
    room = min(max(sum(x.spec.size for x in node.inputs), SMALL), LARGE)
    if not all(spec.known and spec.size <= room for spec in specs):
        return None
    operands = [x.array for x in node.inputs]
    # NumPy needs no compile, and its integers are the kernels' to the bit; its floats may not be.
    exact = node.op.moves_values or not any(x.spec.dtype.is_floating for x in node.inputs)
    arrays = in_python(node)(*operands) if exact and node.op.python else evaluate(node, *operands)
    return list(map(Value, specs, arrays))


def specialise(subgraph: Subgraph, specs: Sequence[Spec]) -> Subgraph:
    """Carry the inputs' real shapes through the graph, doing its arithmetic on shapes."""

    def visit(node: Node, emit: Any) -> list[Value] | None:
        if node.op.is_shape and node.inputs[0].spec.known:
            spec = node.outputs[0].spec
            return [Value(spec, np.array(node.inputs[0].spec.shape, spec.dtype.numpy))]
        sizes = [x.spec.size for x in node.outputs]
        return _fold(node) if all(size is not None and size <= 16 for size in sizes) else None

    return rewrite(subgraph, visit, list(map(stand_in, subgraph.inputs, specs)))


def fold_constants(subgraph: Subgraph) -> Subgraph:
    """Compute now what does not depend on the inputs."""
    return rewrite(subgraph, lambda node, emit: _fold(node))


def simplify(subgraph: Subgraph) -> Subgraph:
    """Apply each op's own rewrites, such as x * 1 to x. None may change a NaN or an infinity."""

    def visit(node: Node, emit: Any) -> list[Value] | None:
        if node.op.simplify is None or not all(x.spec.known for x in (*node.inputs, *node.outputs)):
            return None
        simpler = node.op.simplify(emit, *node.inputs, **node.attrs)
        return [simpler] if simpler is not None and simpler.spec is node.outputs[0].spec else None

    return rewrite(subgraph, visit)


class Versions:
    """Counts the changes to each variable, so that two reads can be known to be equal."""

    def __init__(self) -> None:
        self._changes: Counter[int | None] = Counter()

    def note(self, node: Node) -> None:
        if node.op.effect:  # an effect that does not say what it writes may write anything
            self._changes.update(
                map(id, node.inputs[: node.op.writes]) if node.op.writes else [None]
            )

    def of(self, value: Value) -> int:
        return self._changes[id(value)] + self._changes[None] if value.is_variable else 0


def merge_common(subgraph: Subgraph) -> Subgraph:
    """Compute only once what is asked for twice."""
    seen: dict[Any, Node] = {}
    versions = Versions()

    def identity(x: Value) -> Any:
        is_number = x.is_constant and x.spec.size == 1 and x.spec.dtype.has_kernels
        return (x.spec, x.array.tobytes()) if is_number else (id(x), versions.of(x))

    def visit(node: Node, emit: Any) -> Sequence[Value] | None:
        versions.note(node)
        if node.op.effect:
            return None
        first = seen.setdefault((node.op, *map(identity, node.inputs), *node.attrs.items()), node)
        return None if first is node else first.outputs

    return rewrite(subgraph, visit)


def prune(subgraph: Subgraph) -> Subgraph:
    """Drop the nodes that no output and no effect depends on."""
    needed = set(map(id, subgraph.outputs))
    kept = []
    for node in reversed(subgraph.nodes):
        if node.op.effect or any(id(output) in needed for output in node.outputs):
            needed.update(map(id, node.operands))
            kept.append(node)
    return subgraph._replace(nodes=kept[::-1])


def stages(subgraph: Subgraph, specs: Sequence[Spec]) -> Iterator[tuple[str, Subgraph]]:
    """The graph after each pass, for inputs of these specs."""
    subgraph = specialise(prune(subgraph), specs)
    yield "specialise", subgraph
    for run in (simplify, fold_constants, merge_common, prune):
        if run.__name__ not in settings.disabled and not settings.watcher:
            subgraph = run(subgraph)
            yield run.__name__, subgraph
