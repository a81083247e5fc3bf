"""The passes: plain functions from a graph to a graph that computes the same values."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from . import ir, settings
from .ir import ControlOp, Memo, Node, Op, Source, Spec, Subgraph, Value
from .node import evaluate, in_python, stand_in

TINY = 16  # values in a constant that may be a shape, and so must be folded
SMALL = 4096  # ...in one that is always worth folding
LARGE = 1 << 20  # ...and in one that never is

_spec_of = operator.attrgetter("spec")

Visitor = Callable[[Node, "Rewriter"], Sequence[Value] | None]


class Rewriter:
    """Copies graphs node by node, working out their shapes afresh.

    The visitors see each new node in turn, until one returns values to use in place of its outputs.
    """

    def __init__(self, *visitors: Visitor, memo: Memo | None = None) -> None:
        self.nodes: list[Node] = []
        self._visitors = visitors
        self._source: Source | None = None
        self._inferred = {} if memo is None else memo  # many nodes are alike

    def __call__(self, op: Op, *inputs: Value, **attrs: Any) -> Value:
        """Add a node with one result."""
        return self._add(op, inputs, attrs, self._visitors)[0]

    def keep(self, op: Op, inputs: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Value]:
        """For the first visitor: add a node that only the others are still to see."""
        return self._add(op, inputs, attrs, self._visitors[1:])

    def copy(self, subgraph: Subgraph, operands: Sequence[Value]) -> list[Value]:
        """Add a graph's nodes, with the operands in place of its inputs, and give its outputs."""
        replaced = dict(zip(map(id, subgraph.inputs), operands))
        now: Callable[[int, Any], Any] = replaced.get
        for old in subgraph.nodes:
            self._source = old.source
            attrs = old.attrs
            if old.operands is not old.inputs:
                attrs = {key: _revealed(now(id(x), x)) for key, x in attrs.items()}
            inputs = list(map(now, map(id, old.inputs), old.inputs))
            results = self._add(old.op, inputs, attrs, self._visitors)
            for output, result in zip(old.outputs, results):
                replaced.setdefault(id(output), result)  # a value that is fed stays as it is fed
        return [now(id(x), x) for x in subgraph.outputs]

    def _add(
        self, op: Op, inputs: Sequence[Value], attrs: dict[str, Any], visitors: Sequence[Visitor]
    ) -> Sequence[Value]:
        node = Node(op, inputs, attrs, (), self._source)
        if node.operands is not inputs:
            attrs = {key: None if isinstance(x, Value) else x for key, x in attrs.items()}
        given = list(map(_spec_of, inputs))
        key = (op, *given, *attrs.items())
        if (specs := self._inferred.get(key)) is None:
            specs = ir.as_tuple(ir.infer(op, given, attrs, self._source))
            self._inferred[key] = specs
        node.outputs = outputs = []
        for spec in specs:
            outputs.append(Value(spec, None, node))
        for visit in visitors:
            if (instead := visit(node, self)) is not None:
                return instead
        self.nodes.append(node)
        return outputs


def _revealed(attribute: Any) -> Any:
    is_constant = isinstance(attribute, Value) and attribute.is_constant
    return ir.as_attribute(attribute.array) if is_constant else attribute


def rewrite(
    subgraph: Subgraph,
    *visitors: Visitor,
    given: Sequence[Spec | Value] | None = None,
    memo: Memo | None = None,
) -> Subgraph:
    """A copy that has been visited. `given` has each input's spec, or the constant that it is."""
    inputs = operands = subgraph.inputs
    if given is not None:
        specs = [x.spec if isinstance(x, Value) else x for x in given]
        inputs = list(map(stand_in, inputs, specs))
        operands = [y if isinstance(y, Value) else x for x, y in zip(inputs, given)]
    rewriter = Rewriter(*visitors, memo=memo)
    return Subgraph(inputs, rewriter.nodes, rewriter.copy(subgraph, operands))


def _is_constant(node: Node) -> bool:
    for x in node.operands:
        if x.array is None or x.is_variable:
            return False
    return not node.op.effect


def _folded(node: Node, room: int) -> list[Value] | None:
    specs = [value.spec for value in node.outputs]
    if not all(spec.known and spec.size <= room and type(spec) is Spec for spec in specs):
        return None
    operands = [x.array for x in node.inputs]
    # NumPy needs no compile, and its integers are the kernels' to the bit; its floats may not be.
    exact = node.op.moves_values or not any(x.spec.dtype.is_floating for x in node.inputs)
    arrays = in_python(node)(*operands) if exact and node.op.python else evaluate(node, *operands)
    return list(map(Value, specs, arrays))


def specialise(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    """Carry the inputs' real shapes through the graph, doing its arithmetic on shapes."""
    op = node.op
    if op.specialise and (instead := op.specialise(node, rewriter)) is not None:
        return instead
    if op.is_shape and node.inputs[0].spec.known:
        spec = node.outputs[0].spec
        return [Value(spec, np.array(node.inputs[0].spec.shape, spec.dtype.numpy))]
    return _folded(node, TINY) if _is_constant(node) else None


def simplify(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    """Apply each op's own rewrites, such as x * 1 to x. None may change a NaN or an infinity."""
    if node.op.simplify is None or not (node.outputs[0].spec.known and node.is_static):
        return None
    simpler = node.op.simplify(rewriter, *node.inputs, **node.attrs)
    return [simpler] if simpler is not None and simpler.spec is node.outputs[0].spec else None


def fold_constants(node: Node, rewriter: Rewriter | None = None) -> Sequence[Value] | None:
    """Compute now what does not depend on the inputs, unless it is large."""
    if not _is_constant(node):
        return None
    return _folded(node, min(max(sum(x.spec.size for x in node.inputs), SMALL), LARGE))


def common_merger() -> Visitor:
    """Compute only once what is asked for twice."""
    seen: dict[Hashable, Node] = {}
    reads: dict[Hashable, Node] = {}  # by the id of the variable, while it has not changed

    def identity(x: Value) -> Hashable:
        is_number = x.spec.size == 1 and x.spec.is_native
        return (x.spec, x.array.tobytes()) if is_number else id(x)

    def visit(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
        if node.op.effect:
            written = node.written()
            for variable in list(reads) if written is None else map(id, written):
                reads.pop(variable, None)
            return None
        if node.op.is_read:
            first = reads.setdefault(id(node.inputs[0]), node)
        else:
            key: list[Hashable] = [node.op, *node.attrs.items()]
            for x in node.inputs:
                if x.is_variable:
                    return None
                key.append(id(x) if x.array is None else identity(x))
            first = seen.setdefault(tuple(key), node)
        return None if first is node else first.outputs

    return visit


def prune(subgraph: Subgraph) -> Subgraph:
    """Drop the nodes that no output and no effect depends on."""
    needed = set(map(id, subgraph.outputs))
    kept = []
    for node in reversed(subgraph.nodes):
        if not needed.isdisjoint(map(id, node.outputs)) or node.has_effect:
            if isinstance(node.op, ControlOp):
                node = node.op.trim(node, [id(output) in needed for output in node.outputs])
            needed.update(map(id, node.operands))
            kept.append(node)
    return Subgraph(subgraph.inputs, kept[::-1], subgraph.outputs)


def _is_on(name: str) -> bool:
    return name not in settings.disabled and not settings.watcher


def stages(subgraph: Subgraph, given: Sequence[Spec | Value]) -> Iterator[tuple[str, Subgraph]]:
    """The graph after each pass, for inputs of these specs or values."""
    subgraph = rewrite(prune(subgraph), specialise, given=given)
    yield "specialise", subgraph
    visitors = {"simplify": simplify, "fold_constants": fold_constants}
    for name, visit in {**visitors, "merge_common": common_merger()}.items():
        if _is_on(name):
            yield name, (subgraph := rewrite(subgraph, visit))
    if _is_on("prune"):
        yield "prune", prune(subgraph)


def optimise(
    subgraph: Subgraph, given: Sequence[Spec | Value], memo: Memo | None = None
) -> Subgraph:
    """The fast path to the last of the `stages` of a pruned graph: one copy serves three passes."""
    visitors: list[Visitor] = [specialise, *[simplify] * _is_on("simplify")]
    visitors += [common_merger()] * _is_on("merge_common")
    subgraph = rewrite(subgraph, *visitors, given=given, memo=memo)
    subgraph = prune(subgraph) if _is_on("prune") else subgraph
    # Folding comes last, since a broadcast constant is better simplified away than written out.
    if _is_on("fold_constants") and any(map(_is_constant, subgraph.nodes)):
        subgraph = _with_constants_folded(subgraph)
    return subgraph


def _with_constants_folded(copy: Subgraph) -> Subgraph:
    """Where no shape can be learnt, a result is simply given its array, and its node is dropped."""
    if not all(node.is_static for node in copy.nodes):
        return rewrite(copy, fold_constants)
    nodes = []
    for node in copy.nodes:
        if (constants := fold_constants(node)) is None:
            nodes.append(node)
        for output, constant in zip(node.outputs, constants or ()):
            output.array, output.node = constant.array, None
    return copy._replace(nodes=nodes)


def _reads_buffers(node: Node) -> bool:
    if node.op.lowers_dynamic:
        return all(x.spec.known for x in (*node.operands, *node.outputs))
    return isinstance(node.op, ControlOp) or (node.op.lower is not None and node.is_static)


def read_in_place(subgraph: Subgraph) -> Subgraph:
    """Let kernels read a variable itself, not a copy, as long as it has not changed since."""
    current: dict[int, Value] = {}  # by the id of a read, its variable
    reads: defaultdict[int, list[int]] = defaultdict(list)  # the reverse
    nodes = []
    for node in subgraph.nodes:
        if node.op.is_read:
            current[id(node.outputs[0])] = node.inputs[0]
            reads[id(node.inputs[0])].append(id(node.outputs[0]))
        elif node.op.effect:
            written = node.written()
            for variable in list(reads) if written is None else map(id, written):
                for read in reads.pop(variable, ()):
                    del current[read]
        if not current.keys().isdisjoint(map(id, node.inputs)) and _reads_buffers(node):
            inputs = [current.get(id(x), x) for x in node.inputs]
            node = Node(node.op, inputs, node.attrs, node.outputs, node.source)
        nodes.append(node)
    used = {id(x) for node in nodes for x in node.operands}.union(map(id, subgraph.outputs))
    nodes = [node for node in nodes if not node.op.is_read or id(node.outputs[0]) in used]
    return Subgraph(subgraph.inputs, nodes, subgraph.outputs)
