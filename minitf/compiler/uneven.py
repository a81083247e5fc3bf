"""One plan for batches of ragged or sparse tensors, though each has its own number of values.

The plan leaves that size open. The few nodes that meet it run one by one, as eager ops do, and all
the others are in segments that serve every batch.
"""

from .ir import ControlOp, Node, Spec, Subgraph, Value

EXACT_PLANS = 3  # a program gets so many for exact sizes first, in case there are no more
LARGE = 1 << 14  # values of a variable that cost more to copy than a Python step does


def opened(spec: Spec, before: Spec) -> Spec:
    """The spec without its first size, if that differs from the one before."""
    differs = spec.shape and before.shape and spec.shape[0] != before.shape[0]
    return Spec(spec.dtype, (None, *spec.shape[1:])) if differs else spec


def _is_open(x: Value) -> bool:
    return bool(x.spec.shape) and x.spec.shape[0] is None


def lone_nodes(subgraph: Subgraph) -> set[Node]:
    """Those that run one by one; and the reads that they use, of which a segment makes copies."""
    if not any(node.op.is_uneven for node in subgraph.nodes):
        return set()
    uneven = {id(x) for x in subgraph.inputs if _is_open(x) and not x.is_variable}
    lone: set[Node] = set()
    reads: dict[int, Node] = {}
    for node in subgraph.nodes:
        if node.op.is_read and (node.outputs[0].spec.size or 0) >= LARGE:
            reads[id(node.outputs[0])] = node
        inputs = set(map(id, node.inputs))
        if node.op.is_uneven or (inputs & uneven and type(node.op) is not ControlOp):
            lone.update([node, *map(reads.__getitem__, inputs & reads.keys())])
            # A size that such an op is told, such as a count of rows, seldom changes.
            if not node.op.is_uneven:
                uneven.update(id(x) for x in node.outputs if x.spec.shape is None or _is_open(x))
            elif node.operands is node.inputs:
                uneven.update(map(id, filter(_is_open, node.outputs)))
    return lone
