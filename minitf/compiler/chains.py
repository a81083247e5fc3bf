"""A pass that gives a chain of large elementwise nodes one kernel, such as a bias and its relu.

Fusion keeps the values between them in the cache, and this keeps them in registers. The formulas
are the same, and so are the bits. Each kind of chain must be compiled, which only size repays.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..kernels.elementwise import Expression, elementwise, formula_of
from .ir import Node, Op, Spec, Subgraph, Value

LEAST_SIZE = 1 << 17  # values
MAX_OPERANDS = 8  # each takes a register for its address
MAX_COST = 24  # a longer formula waits for its own arithmetic, not for the cache

CHAIN = Op(
    "Chain",
    infer=lambda *operands, dtype, expression, cost: Spec(
        dtype, np.broadcast_shapes(*[x.shape for x in operands])
    ),
    lower=lambda out, *operands, dtype, expression, cost: elementwise(
        formula_of(expression), [out], operands, cost
    ),
)


def _is_link(node: Node) -> bool:
    if not node.op.formula or (node.outputs[0].spec.size or 0) < LEAST_SIZE:
        return False
    specs = [x.spec for x in (*node.outputs, *node.inputs)]
    return all(x.is_native and (x.dtype.is_floating or x.dtype.is_bool) for x in specs)


def merge_chains(subgraph: Subgraph) -> Subgraph:
    """Each such node takes in those before it whose results nothing else uses."""
    links = [node for node in subgraph.nodes if _is_link(node)]
    if len(links) < 2:
        return subgraph
    users = Counter(key for node in subgraph.nodes for key in set(map(id, node.operands)))
    users.update(map(id, subgraph.outputs))
    makers = {id(node.outputs[0]): node for node in links}
    inside: dict[int, Node] = {}  # the makers of the values that only a register holds

    def parts(x: Value) -> Iterator[Node | Value]:
        """The nodes and the operands of the chain that would end in x."""
        yield (node := makers[id(x)])
        for operand in node.inputs:
            yield from parts(operand) if id(operand) in inside else [operand]

    def operands_and_cost(x: Value) -> tuple[list[Value], float]:
        found = list(parts(x))
        operands = {id(part): part for part in found if isinstance(part, Value)}
        return list(operands.values()), sum(part.op.cost for part in found if type(part) is Node)

    def expression(node: Node, numbers: list[int]) -> Expression:
        return node.op.formula, *[
            expression(inside[id(x)], numbers) if id(x) in inside else numbers.index(id(x))
            for x in node.inputs
        ]

    for node in links:
        (result,) = node.outputs
        for x in node.inputs:
            if id(x) in makers and users[id(x)] == 1 and x.spec.size == result.spec.size:
                inside[id(x)] = makers[id(x)]
                operands, cost = operands_and_cost(result)
                if len(operands) > MAX_OPERANDS or cost > MAX_COST:
                    del inside[id(x)]

    nodes = []
    for node in subgraph.nodes:
        if node.op.formula and id(node.outputs[0]) in inside:
            continue
        if node.op.formula and not inside.keys().isdisjoint(map(id, node.inputs)):
            operands, cost = operands_and_cost(node.outputs[0])
            attrs = {"expression": expression(node, list(map(id, operands))), "cost": cost}
            attrs["dtype"] = node.outputs[0].spec.dtype
            node = Node(CHAIN, operands, attrs, node.outputs, node.source)
        nodes.append(node)
    return Subgraph(subgraph.inputs, nodes, subgraph.outputs)
