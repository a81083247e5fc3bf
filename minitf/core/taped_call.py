"""A fast path for calling a traced function under an eager tape.

The plain way is to replay its nodes one by one, for the tape to record. Here the call is one entry
on the tape: one plan gives the results and the values that their gradient needs, and another gives
the gradient. That serves a first derivative only, so it is for a lone tape that is used once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..base import nest
from ..compiler import settings
from ..compiler.ir import Node, Op
from ..compiler.plan import Program
from .apply import graph_of
from .autodiff import backpropagate, carries_gradient
from .context import context
from .primitives import filled_like
from .tensor import Tensor, TensorLike, wrap
from .trace import Trace, replay

Flags = tuple[bool, ...]


def call(trace: Trace, arguments: Sequence[Tensor]) -> Any:
    """As `trace(*arguments)`."""
    tapes = context.tapes
    if len(tapes) != 1 or tapes[0].persistent or context.graph or settings.watcher:
        return trace(*arguments)
    if graph_of((*arguments, *trace.captures)):
        return trace(*arguments)
    if trace.taped is None:
        try:
            trace.taped = TapedCall(trace)
        except Exception:  # a gradient that cannot be traced is a mistake only if it is asked for
            trace.taped = False
    return (
        trace.pack(trace.taped(*trace.captures, *arguments)) if trace.taped else trace(*arguments)
    )


class TapedCall:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        graph = trace.program.subgraph
        used = (x for node in graph.nodes if node.op.gradient for x in node.inputs)
        # An eager tensor is built into the plan, but the tape may be watching it.
        self._constants = nest.unique(x for x in (*used, *graph.outputs) if x.is_constant)
        self._sources = [*graph.inputs, *self._constants]
        self._backward: dict[tuple[Flags, Flags], Trace] = {}
        ends = (
            tuple(carries_gradient(x.spec) for x in xs) for xs in (graph.outputs, self._sources)
        )
        self._everything = self._traced(*ends)

        # What a variable held is kept by sharing its array, if the function leaves it as it is.
        written = graph.written()
        given = {id(x) for x in (*graph.inputs, *graph.outputs)}
        needed: list[Any] = [x for x in self._everything.captures if id(x) not in given]
        self._reads = [
            x
            for x in needed
            if x.node.op.is_read and written is not None and id(x.node.inputs[0]) not in written
        ]
        given.update(map(id, self._reads))
        self._computed = [*graph.outputs, *(x for x in needed if id(x) not in given)]
        self._known = given.union(map(id, needed))
        self._forward = Program(graph._replace(outputs=self._computed))

    def _traced(self, seeded: Flags, wanted: Flags) -> Trace:
        graph = self.trace.program.subgraph
        targets = [x for x, has_seed in zip(graph.outputs, seeded) if has_seed]
        sources = [x if want else None for x, want in zip(self._sources, wanted)]

        def backward(*seeds: Tensor) -> list[Any]:
            return backpropagate(graph.nodes, targets, sources, seeds)

        with context.using(graph=self.trace.graph, differentiating=None, replaying=None):
            return Trace(backward, [x.spec for x in targets])

    def __call__(self, *operands: TensorLike) -> list[Tensor]:
        arrays = self._forward(*operands)
        computed = [wrap(x.spec.dtype, array) for x, array in zip(self._computed, arrays)]
        values: dict[int, Any] = dict(zip(map(id, self._sources), operands))
        values.update((id(x), y) for x, y in zip(self._computed, computed) if id(x) not in values)
        values.update((id(x), wrap(x.dtype, x.node.inputs[0].array)) for x in self._reads)
        results = computed[: len(self.trace.outputs)]
        attrs = {"call": self, "values": values}
        context.tapes[0].record(CALL, (*operands, *self._constants), attrs, results)
        return results

    def replay(self, inputs: Sequence[TensorLike]) -> list[Tensor]:
        """The nodes that an entry with these inputs stands for."""
        graph = self.trace.program.subgraph
        return replay(graph.nodes, dict(zip(map(id, self._sources), inputs)), graph.outputs)

    def gradient(self, node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
        wanted = [want and carries_gradient(x.spec) for x, want in zip(node.inputs, wanted)]
        key = tuple(g is not None for g in gradients), tuple(wanted)
        if key not in self._backward:
            some = self._traced(*key)
            is_served = self._known.issuperset(map(id, some.captures))
            self._backward[key] = some if is_served else self._everything
        backward = self._backward[key]
        if backward is self._everything:
            gradients = [
                filled_like(y, 0) if g is None and carries_gradient(y.spec) else g
                for g, y in zip(gradients, node.outputs)
            ]
        operands = [node.attrs["values"][id(x)] for x in backward.captures]
        operands += [g for g in gradients if g is not None]
        if context.tapes or context.graph:
            return backward.pack(backward.replay(*operands))
        return backward.results_from(backward.program(*operands))


# It is only ever on a tape. As an effect, it keeps that tape's own walk from becoming a plan.
CALL = Op(
    "PartitionedCall",
    infer=lambda *inputs, call, values: tuple(x.spec for x in call.trace.outputs),
    gradient=lambda node, *rest: node.attrs["call"].gradient(node, *rest),
    effect=True,
)
