"""From Python functions to the closed subgraphs that a branch or a loop holds, and their gradients.

A subgraph's gradient uses values from the middle of it. So taking one gives the forward node
further outputs, as in TensorFlow: nothing is computed twice, and no effect happens again.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..base import nest
from ..compiler import ir
from ..compiler.ir import Node, Op, Spec, Subgraph, Value
from ..core.apply import apply
from ..core.autodiff import backpropagate, carries_gradient
from ..core.context import context
from ..core.primitives import filled_like
from ..core.tensor import SymbolicTensor, Tensor
from ..core.trace import Trace, replay
from .tensor_list import empty_list


def free_values(trace: Trace) -> tuple[Any, ...]:
    """What a trace uses from outside. That includes eager floats, as a tape may be watching one."""
    graph = trace.program.subgraph
    used = (*(x for node in graph.nodes if node.op.gradient for x in node.inputs), *graph.outputs)
    constants = [x for x in used if x.is_constant and carries_gradient(x.spec)]
    return nest.unique([*trace.captures, *constants])


def closed(
    trace: Trace,
    captures: Sequence[Value],
    more_outputs: Sequence[Value] = (),
    instead: Mapping[int, Value] | None = None,
) -> Subgraph:
    """A copy that is plain data. Its inputs stand for the parameters, then for the captures.

    `instead` has, by id, the capture to use for a value that the trace computes itself.
    """
    given = [*trace.graph.parameters, *captures]
    inputs = [ir.parameter(x.spec, x.is_variable) for x in given]
    copies = {id(x): copy for x, copy in reversed(list(zip(given, inputs)))}
    copies.update({key: copies[id(x)] for key, x in (instead or {}).items()})

    def copied(x: Any) -> Any:
        return copies.get(id(x), x)

    nodes = []
    for old in trace.program.subgraph.nodes:
        if not (old.outputs and id(old.outputs[0]) in copies):
            attrs = {key: copied(x) for key, x in old.attrs.items()}
            nodes.append(node := Node(old.op, list(map(copied, old.inputs)), attrs, (), old.source))
            node.outputs = [Value(x.spec, None, node) for x in old.outputs]
            copies.update(zip(map(id, old.outputs), node.outputs))
    return Subgraph(inputs, nodes, list(map(copied, [*trace.outputs, *more_outputs])))


def add_control_node(
    op: Op,
    first: Sequence[Tensor],
    traces: Sequence[Trace],
    attributes: Callable[..., dict[str, Any]],
    name: str | None,
    reads_early: bool = True,
) -> Sequence[Tensor]:
    """A node whose inputs are `first` and all that the traces use, and which holds them closed.

    A variable that they only read is read once, before the node, so no gradient keeps copies of it.
    """
    graphs = [trace.program.subgraph for trace in traces]
    nodes = [node for graph in graphs for node in graph.nodes]
    written = Subgraph((), nodes, ()).written()
    reads = [
        node
        for node in nodes
        if node.op.is_read and reads_early and written is not None
        if id(node.inputs[0]) not in written
    ]
    waited_for = (x for trace in traces for node in trace.graph.nodes for x in node.control_inputs)
    inner = [trace.graph for trace in traces]
    with context.graph.control_dependencies([x for x in waited_for if x.graph not in inner]):
        values = {id(x): x.read_value() for x in nest.unique(node.inputs[0] for node in reads)}
        instead = {id(node.outputs[0]): values[id(node.inputs[0])] for node in reads}
        others = {id(x) for node in nodes if not node.op.is_read for x in node.inputs}
        free = (x for trace in traces for x in free_values(trace))
        captures = [x for x in nest.unique(free) if id(x) in others or id(x) not in values]
        captures += values.values()
        subgraphs = [closed(trace, captures, instead=instead) for trace in traces]
        return apply(op, *first, *captures, **attributes(*subgraphs), name=name)


def call(graph: Subgraph, operands: Sequence[Any]) -> list[Tensor]:
    """Apply a subgraph's nodes to the operands."""
    return replay(graph.nodes, dict(zip(map(id, graph.inputs), operands)), graph.outputs)


def zeros_like(x: Any) -> Tensor:
    return empty_list() if x.spec is ir.VARIANT else filled_like(x, 0)


def wanted_once(inputs: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    """The inputs that want a gradient, with None for the others, and for one that is repeated."""
    first = {id(x): position for position, x in reversed(list(enumerate(inputs)))}
    return [
        x if want and first[id(x)] == position and carries_gradient(x.spec) else None
        for position, (x, want) in enumerate(zip(inputs, wanted))
    ]


class Derivative:
    """A subgraph traced again, on its node's own captures, and beside it the trace of its gradient.

    That takes a seed for each output at `seeded`. It gives the gradients of the parameters at
    `by_parameters`, which are never None, and then those of the `by_captures`.
    """

    def __init__(
        self,
        graph: Subgraph,
        captures: Sequence[Any],
        seeded: Sequence[int],
        by_parameters: Sequence[int],
        by_captures: Sequence[Any],
    ) -> None:
        specs: list[Spec] = [x.spec for x in graph.inputs[: len(graph.inputs) - len(captures)]]
        with context.using(differentiating=None):
            self.forward = forward = Trace(lambda *own: call(graph, [*own, *captures]), specs)
        targets = [forward.outputs[position] for position in seeded]
        parameters = [forward.graph.parameters[position] for position in by_parameters]

        def backward(*seeds: Tensor) -> list[Any]:
            nodes = forward.program.subgraph.nodes
            shares = backpropagate(nodes, targets, [*parameters, *by_captures], seeds)
            for position, x in enumerate(parameters):
                shares[position] = zeros_like(x) if shares[position] is None else shares[position]
            return shares

        with context.using(graph=forward.graph):
            self.backward = Trace(backward, [x.spec for x in targets])
        self.is_connected = [x is not None for x in self.backward.returned[len(parameters) :]]
        # The values from the middle of the forward trace that the gradient uses.
        self.needs: list[Tensor] = [x for x in self.backward.captures if x.graph is forward.graph]

    def __call__(self, seeds: Sequence[Tensor], kept: Mapping[int, Tensor]) -> list[Any]:
        """The gradients, given for the id of each value that it needs what stands for that now."""
        captures = [kept.get(id(x), x) for x in self.backward.captures]
        return self.backward.pack(self.backward.replay(*captures, *seeds))


@contextlib.contextmanager
def forward_node(node: Node) -> Iterator[Node]:
    """The graph's own node, of which a tape has a copy. Ops join its graph, if no other."""
    own = node.outputs[-1].node
    with contextlib.nullcontext() if context.graph else context.using(graph=own.graph):
        yield own


def extend(node: Node, attrs: dict[str, Any]) -> None:
    """Give a node subgraphs that return more, and outputs for that. Tapes are told of those."""
    specs = ir.infer(node.op, [x.spec for x in node.inputs], attrs, node.source)
    outputs = [SymbolicTensor(spec, None, node) for spec in specs]
    node.attrs = attrs
    node.outputs = (*node.outputs, *outputs[len(node.outputs) :])
    if outputs[-1] is node.outputs[-1]:
        for tape in context.tapes:
            tape.record(node.op, node.inputs, attrs, outputs)
