"""The passes: plain functions from a graph to a graph that computes the same values."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import ir, settings
from .ir import ControlOp, Node, Op, Source, Spec, Subgraph, Value
from .node import evaluate, in_python, stand_in

SMALL = 4096  # values in a constant that is always worth folding
LARGE = 1 << 20  # ...and in one that never is

Visitor = Callable[[Node, "Rewriter"], Sequence[Value] | None]


class Rewriter:
    """Copies graphs node by node, working out their shapes afresh.

    `visit` sees each new node, and returns values to use in place of its outputs, or None.
    """

    def __init__(self, visit: Visitor) -> None:
        self.nodes: list[Node] = []
        self._visit = visit
        self._source: Source | None = None

    def __call__(self, op: Op, *inputs: Value, **attrs: Any) -> Value:
        """Add a node with one result."""
        return self._visited(self._node(op, inputs, attrs))[0]

    def keep(self, op: Op, inputs: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Value]:
        """Add a node as it is, with no visit."""
        self.nodes.append(node := self._node(op, inputs, attrs))
        return node.outputs

    def copy(self, subgraph: Subgraph, operands: Sequence[Value]) -> list[Value]:
        """Add a graph's nodes, with the operands in place of its inputs, and give its outputs."""
        replaced = dict(zip(map(id, subgraph.inputs), operands))
        is_same = operands is subgraph.inputs
        for old in subgraph.nodes:
            self._source = old.source
            inputs = [replaced.get(id(x), x) for x in old.inputs]
            attrs = old.attrs
            specs = None
            if len(old.operands) > len(inputs):
                attrs = {key: _revealed(replaced.get(id(x), x)) for key, x in attrs.items()}
            elif is_same and all(new.spec is x.spec for new, x in zip(inputs, old.inputs)):
                specs = [x.spec for x in old.outputs]
            results = self._visited(self._node(old.op, inputs, attrs, specs))
            for output, result in zip(old.outputs, results):
                replaced.setdefault(id(output), result)  # a value that is fed stays as it is fed
        return [replaced.get(id(x), x) for x in subgraph.outputs]

    def _node(
        self,
        op: Op,
        inputs: Sequence[Value],
        attrs: dict[str, Any],
        specs: Sequence[Spec] | None = None,
    ) -> Node:
        if specs is None:
            known = {key: None if isinstance(x, Value) else x for key, x in attrs.items()}
            specs = ir.as_tuple(ir.infer(op, [x.spec for x in inputs], known, self._source))
        node = Node(op, inputs, attrs, source=self._source)
        node.outputs = [Value(spec, None, node) for spec in specs]
        return node

    def _visited(self, node: Node) -> Sequence[Value]:
        instead = self._visit(node, self)
        if instead is None:
            self.nodes.append(node)
        return node.outputs if instead is None else instead


def _revealed(attribute: Any) -> Any:
    is_constant = isinstance(attribute, Value) and attribute.is_constant
    return ir.as_attribute(attribute.array) if is_constant else attribute


def rewrite(subgraph: Subgraph, visit: Visitor) -> Subgraph:
    rewriter = Rewriter(visit)
    return Subgraph(subgraph.inputs, rewriter.nodes, rewriter.copy(subgraph, subgraph.inputs))


def _fold(node: Node) -> list[Value] | None:
    """The node's results as constants, if its operands are and the results are not too large."""
    specs = [value.spec for value in node.outputs]
    if node.op.effect or not all(x.is_constant for x in node.operands):
        return None
    room = min(max(sum(x.spec.size for x in node.inputs), SMALL), LARGE)
    if not all(spec.known and spec.size <= room and type(spec) is Spec for spec in specs):
        return None
    operands = [x.array for x in node.inputs]
    # NumPy needs no compile, and its integers are the kernels' to the bit; its floats may not be.
    exact = node.op.moves_values or not any(x.spec.dtype.is_floating for x in node.inputs)
    arrays = in_python(node)(*operands) if exact and node.op.python else evaluate(node, *operands)
    return list(map(Value, specs, arrays))


def _specialised(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    if node.op.specialise and (instead := node.op.specialise(node, rewriter)) is not None:
        return instead
    if node.op.is_shape and node.inputs[0].spec.known:
        spec = node.outputs[0].spec
        return [Value(spec, np.array(node.inputs[0].spec.shape, spec.dtype.numpy))]
    sizes = [x.spec.size for x in node.outputs]
    return _fold(node) if all(size is not None and size <= 16 for size in sizes) else None


def specialise(subgraph: Subgraph, given: Sequence[Spec | Value]) -> Subgraph:
    """Carry the inputs' real shapes through the graph, doing its arithmetic on shapes.

    For each input there is its spec, or the constant that it is.
    """
    inputs = [stand_in(x, getattr(y, "spec", y)) for x, y in zip(subgraph.inputs, given)]
    operands = [y if isinstance(y, Value) else x for x, y in zip(inputs, given)]
    rewriter = Rewriter(_specialised)
    return Subgraph(inputs, rewriter.nodes, rewriter.copy(subgraph, operands))


def fold_constants(subgraph: Subgraph) -> Subgraph:
    """Compute now what does not depend on the inputs."""
    return rewrite(subgraph, lambda node, emit: _fold(node))


def simplify(subgraph: Subgraph) -> Subgraph:
    """Apply each op's own rewrites, such as x * 1 to x. None may change a NaN or an infinity."""

    def visit(node: Node, emit: Rewriter) -> list[Value] | None:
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
        if node.op.effect:
            written = node.written()
            self._changes.update([None] if written is None else map(id, written))

    def of(self, value: Value) -> int:
        return self._changes[id(value)] + self._changes[None] if value.is_variable else 0


def merge_common(subgraph: Subgraph) -> Subgraph:
    """Compute only once what is asked for twice."""
    seen: dict[Any, Node] = {}
    versions = Versions()

    def identity(x: Value) -> Any:
        is_number = x.is_constant and x.spec.size == 1 and x.spec.dtype.has_kernels
        return (x.spec, x.array.tobytes()) if is_number else (id(x), versions.of(x))

    def visit(node: Node, emit: Rewriter) -> Sequence[Value] | None:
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
        if any(id(output) in needed for output in node.outputs) or node.has_effect:
            if isinstance(node.op, ControlOp):
                node = node.op.trim(node, [id(output) in needed for output in node.outputs])
            needed.update(map(id, node.operands))
            kept.append(node)
    return subgraph._replace(nodes=kept[::-1])


def stages(subgraph: Subgraph, given: Sequence[Spec | Value]) -> Iterator[tuple[str, Subgraph]]:
    """The graph after each pass, for inputs of these specs or values."""
    subgraph = specialise(prune(subgraph), given)
    yield "specialise", subgraph
    for run in (simplify, fold_constants, merge_common, prune):
        if run.__name__ not in settings.disabled and not settings.watcher:
            subgraph = run(subgraph)
            yield run.__name__, subgraph


def optimise(subgraph: Subgraph, given: Sequence[Spec | Value]) -> Subgraph:
    """The graph after all the passes."""
    return deque(stages(subgraph, given), maxlen=1)[0][1]


def _reads_buffers(node: Node) -> bool:
    if node.op.lowers_dynamic:
        return all(x.spec.known for x in (*node.operands, *node.outputs))
    return isinstance(node.op, ControlOp) or (node.op.lower is not None and node.is_static)


def read_in_place(subgraph: Subgraph) -> Subgraph:
    """Let kernels read a variable itself, not a copy, as long as it has not changed since."""
    versions = Versions()
    reads: dict[int, tuple[Value, int]] = {}

    def source(value: Value) -> Value:
        variable, version = reads.get(id(value), (value, None))
        return variable if version == versions.of(variable) else value

    nodes = []
    for node in subgraph.nodes:
        if node.op.is_read:
            reads[id(node.outputs[0])] = node.inputs[0], versions.of(node.inputs[0])
        elif (written := node.written()) is not None and _reads_buffers(node):
            ids = set(map(id, written))
            inputs = [x if id(source(x)) in ids else source(x) for x in node.inputs]
            node = Node(node.op, inputs, node.attrs, node.outputs, node.source)
        versions.note(node)
        nodes.append(node)
    return prune(subgraph._replace(nodes=nodes))
