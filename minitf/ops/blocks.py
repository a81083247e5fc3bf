"""A block is a branch or a loop's body: a traced function that a node runs as a plan of its own.

Its gradient is another traced function, which uses values from the middle of the first. When a
gradient is wanted, the forward plan hands those back too, so nothing is ever computed twice.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..compiler.ir import Node, Spec
from ..compiler.plan import Program
from ..core.autodiff import backpropagate, carries_gradient
from ..core.context import context
from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..core.trace import Trace, replay
from ..core.variable import READ
from .nests import unique


def is_pure(node: Node) -> bool:
    return not node.op.effect or getattr(node.attrs.get("routine"), "is_pure", False)


class Block:
    """`function` takes a tensor for each spec and returns a list of tensors.

    Its methods take `values`: for the id of each free value, what stands for it in this run.
    """

    def __init__(self, function: Callable[..., Sequence[Any]], specs: Sequence[Spec] = ()) -> None:
        self.trace = trace = Trace(function, specs)
        self.subgraph = subgraph = trace.program.subgraph
        self.specs = [x.spec for x in subgraph.outputs]
        self.is_pure = all(map(is_pure, subgraph.nodes))
        # An eager tensor is built into the plan, but a tape outside may be watching it.
        used = (*(x for node in subgraph.nodes for x in node.inputs), *subgraph.outputs)
        constants = [x for x in used if x.is_constant and carries_gradient(x.spec)]
        self.free = unique([*trace.captures, *constants])
        controls = (x for node in trace.graph.nodes for x in node.control_inputs)
        self.controls = [node for node in controls if node.graph is not trace.graph]

    def can_inline(self) -> bool:
        """A session runs only what a result depends on, so there a copy would lose its effects."""
        if context.graph is None or context.graph.is_function:
            return not self.controls
        return not self.controls and self.is_pure

    def replay(self, *arguments: Tensor, values: Mapping[int, Any] | None = None) -> list[Tensor]:
        known = dict(zip(map(id, self.trace.graph.parameters), arguments)) | dict(values or {})
        return replay(self.subgraph.nodes, known, self.subgraph.outputs)

    def captured(self, values: Mapping[int, Any]) -> list[Any]:
        """What its plans take before the arguments."""
        return [values[id(x)] for x in self.trace.captures]

    @functools.cached_property
    def gradient(self) -> BlockGradient:
        return BlockGradient(self)


class BlockGradient:
    """A block's gradient by its free values and its parameters, together its `sources`."""

    def __init__(self, block: Block) -> None:
        subgraph = block.subgraph
        self.sources = (*block.free, *block.trace.graph.parameters)

        def backward(*seeds: Tensor) -> list[Any]:
            sources = [x if carries_gradient(x.spec) else None for x in self.sources]
            found = backpropagate(subgraph.nodes, subgraph.outputs, sources, seeds)
            return [x if x is None else as_tensor(x) for x in found]

        with context.using(graph=block.trace.graph, tapes=(), replaying=None):
            self._trace = Trace(backward, block.specs)
        self.connected = {
            id(x) for x, g in zip(self.sources, self._trace.returned) if g is not None
        }
        self._programs: dict[frozenset[int], tuple[list[int], Program]] = {}

        # A variable that the block only reads is kept by reference, not copied on every turn.
        changed = {id(x) for node in subgraph.nodes if not is_pure(node) for x in node.inputs}
        origins = [
            x.node.inputs[0] if _is_read(x, block) and id(x.node.inputs[0]) not in changed else x
            for x in self._trace.captures
        ]
        given = set(map(id, (*subgraph.inputs, *subgraph.outputs)))
        extra = unique(x for x in origins if id(x) not in given)
        self._forward = Program(subgraph._replace(outputs=[*subgraph.outputs, *extra]))
        place = {id(x): n for n, x in enumerate([*subgraph.inputs, *subgraph.outputs, *extra])}
        self._kept = [(place[id(y)], y is not x) for x, y in zip(self._trace.captures, origins)]
        self._count = len(subgraph.outputs)

    def forward(self, operands: Sequence[Any]) -> tuple[Sequence[np.ndarray], list[Any]]:
        """The block's results, and the values that `backward` needs from this run."""
        results = self._forward(*operands)
        known: list[Any] = [*operands, *results]
        kept = [known[place].array if is_read else known[place] for place, is_read in self._kept]
        return results[: self._count], kept

    def backward(
        self, kept: Sequence[Any], seeds: Sequence[np.ndarray], wanted: frozenset[int]
    ) -> dict[int, np.ndarray]:
        """The gradients of the sources whose ids are wanted, by id."""
        if wanted not in self._programs:
            pairs = zip(map(id, self.sources), self._trace.returned)
            chosen = {key: x for key, x in pairs if key in wanted and x is not None}
            subgraph = self._trace.program.subgraph._replace(outputs=list(chosen.values()))
            self._programs[wanted] = list(chosen), Program(subgraph)
        keys, program = self._programs[wanted]
        return dict(zip(keys, program(*kept, *seeds)))


def _is_read(x: Any, block: Block) -> bool:
    return x.graph is block.trace.graph and x.node.op is READ
