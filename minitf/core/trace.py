"""Tracing: run a Python function once on symbolic tensors, and keep the graph that it builds.

The result can be run as a compiled program, or *replayed*: its nodes go through `apply` again, one
by one. Replay is how it is put inside another graph, and how a tape sees into it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import nest
from ..compiler import ir
from ..compiler.ir import Node, Spec, Value
from ..compiler.plan import Program, subgraph_of
from .apply import apply, graph_of
from .context import context, init_scope
from .convert import as_tensor, is_tensor, static
from .graph import NO_OP, PLACEHOLDER, Graph, ancestors
from .tensor import Tensor, wrap


def replay(nodes: Sequence[Node], values: dict[int, Any], outputs: Sequence[Any]) -> list[Any]:
    """Apply the nodes again. `values` has, by id, what to use in place of their free tensors."""
    with context.using(replaying=None):
        for node in (node for node in nodes if node.op not in (PLACEHOLDER, NO_OP)):
            context.replaying = node
            inputs = [values.get(id(x), x) for x in node.inputs]
            attrs = {
                key: static(values.get(id(x), x)) if isinstance(x, Value) else x
                for key, x in node.attrs.items()
            }
            results = ir.as_tuple(apply(node.op, *inputs, **attrs))
            values.update(zip(map(id, node.outputs), results))
    return [values.get(id(x), x) for x in outputs]


class FunctionGraph(Graph):
    is_function = True

    def __init__(self, specs: Sequence[Spec], arguments: Sequence[Tensor] | None) -> None:
        super().__init__()
        self.parent, self.outer_tapes = context.graph, context.tapes
        self.is_open = True
        self.parameters = [self.add(PLACEHOLDER, (), {"spec": spec}, None) for spec in specs]
        self.arguments = arguments  # those of the call that is being traced, if there is one
        self.went_eager_for: str | None = None
        if self.parent is not None:
            self.shape_type, self.seed = self.parent.shape_type, self.parent.seed

    @property
    def can_run_eagerly(self) -> bool:  # type: ignore[override]
        is_called = self.is_open and self.arguments is not None
        return is_called and (self.parent is None or self.parent.can_run_eagerly)

    def add(self, op: ir.Op, inputs: Sequence[Any], attrs: dict[str, Any], name: str | None) -> Any:
        if not self.is_open:
            raise self.stranger_error(
                next(x for x in (*inputs, *attrs.values()) if getattr(x, "graph", None))
            )
        return super().add(op, inputs, attrs, name)

    def stranger_error(self, tensor: Tensor) -> Exception:
        return TypeError(
            f"{tensor!r} is out of scope: it was {tensor.node.source} while a function was traced, "
            "and exists only inside it. Return it from the function, or assign it to a variable."
        )

    def lift(self, tensor: Tensor) -> Tensor:
        """Compute a tensor outside the function, as the first value of a variable."""
        values: dict[int, Any] = {}
        graph: Any = self
        while graph is not None and graph.is_function:
            values.update(zip(map(id, graph.parameters), graph.arguments or ()))
            graph = graph.parent
        nodes = [node for node in ancestors([tensor]) if node.graph.is_function]
        if any(node.op is PLACEHOLDER and id(node.outputs[0]) not in values for node in nodes):
            raise ValueError("A variable's first value cannot depend on this function's arguments")
        for key, argument in values.items():
            if argument.array is None and argument.graph.is_function:
                values[key] = argument.graph.lift(argument)
        with init_scope():
            return replay(nodes, values, [tensor])[0]

    def demand(self, tensor: Tensor, purpose: str) -> np.ndarray:
        if not self.is_open:
            raise self.stranger_error(tensor)
        if (known := tensor.node.known_value()) is not None:
            return known
        if context.graph is None or not context.graph.can_run_eagerly:
            return super().demand(tensor, purpose)
        context.graph.go_eager(purpose)
        return tensor.array

    def go_eager(self, purpose: str) -> None:
        """Give up tracing, in mid-function: run the nodes so far, and hand each symbolic tensor
        its value. The Python code carries on with the same objects, so nothing is done twice."""
        inner_tapes = context.tapes
        if isinstance(self.parent, FunctionGraph):
            context.tapes = self.outer_tapes
            self.parent.go_eager(purpose)
            self.outer_tapes = context.tapes
        context.graph, context.tapes = None, ()
        self.went_eager_for = purpose
        pairs = zip(self.parameters, self.arguments or ())
        entries = [Node(ir.OPS["Identity"], [argument], {}, [x]) for x, argument in pairs]
        for node in (*entries, *self.nodes[len(entries) :]):
            for output, result in zip(node.outputs, replay([node], {}, node.outputs)):
                output.array, output.spec, output.__class__ = result.array, result.spec, Tensor
            node.attrs.update({k: static(v) for k, v in node.attrs.items() if isinstance(v, Value)})
            for tape in self.outer_tapes:
                tape.record(node.op, node.inputs, node.attrs, node.outputs)
        context.tapes = (*self.outer_tapes, *inner_tapes)


class Trace:
    """The graph of one call of `body`, which takes a tensor for each spec.

    Given the call's real `arguments`, the body may turn out to need their values. It then runs
    eagerly instead: `went_eager_for` says why, and `returned` is simply its result.
    """

    def __init__(
        self,
        body: Callable[..., Any],
        specs: Sequence[Spec],
        arguments: Sequence[Tensor] | None = None,
    ) -> None:
        self.graph = graph = FunctionGraph(specs, arguments)
        try:
            with context.using(graph=graph, tapes=()):
                self.returned = nest.map_structure(as_result, body(*graph.parameters))
        finally:
            graph.is_open, graph.arguments, self.went_eager_for = False, None, graph.went_eager_for
            graph.outer_tapes = ()
            if graph.went_eager_for and isinstance(graph.parent, FunctionGraph):  # so did that
                context.graph, context.tapes = None, (*graph.parent.outer_tapes, *context.tapes)
        self._leaves = nest.flatten(self.returned)
        self.outputs = [x for x in self._leaves if isinstance(x, Tensor)]
        nodes = [node for node in graph.nodes if node.op not in (PLACEHOLDER, NO_OP)]
        self.program = Program(subgraph_of(nodes, self.outputs, graph.parameters))
        # The variables, and tensors of an enclosing graph, that the body uses.
        inputs = self.program.subgraph.inputs
        self.captures: tuple[Any, ...] = tuple(inputs[: len(inputs) - len(specs)])
        self.is_closed = all(x.graph is None for x in self.captures)
        self._is_flat = type(self.returned) in (tuple, list) and all(
            isinstance(x, Tensor) for x in self.returned
        )
        self._is_single = len(self.outputs) == 1 and self.returned is self.outputs[0]

    def __call__(self, *arguments: Tensor) -> Any:
        """Run on tensors that fit the specs, and return what the body returned."""
        if context.graph is None and not context.tapes:
            operands = self.captures + arguments
            arrays = self.program.plans.latest(*operands)
            if arrays is None and self.is_closed and not graph_of(arguments):
                arrays = self.program.run(*operands)
            if arrays is not None:
                return self.results_from(arrays)
        graph = context.graph or graph_of((*arguments, *self.captures))
        with context.using(graph=graph):
            return self.pack(self.replay(*self.captures, *arguments))

    def replay(self, *operands: Any) -> list[Tensor]:
        """Apply the nodes again, to the captures and then the arguments."""
        subgraph = self.program.subgraph
        return replay(
            subgraph.nodes, dict(zip(map(id, subgraph.inputs), operands)), subgraph.outputs
        )

    def results_from(self, arrays: Sequence[np.ndarray]) -> Any:
        # Even a known shape is compared, since `set_shape` is taken on trust.
        if self._is_single and (spec := self.returned.spec).shape == arrays[0].shape:
            return Tensor(spec, arrays[0])
        if self.returned is None:
            return None
        return self.pack(
            [
                Tensor(x.spec, array) if x.spec.shape == array.shape else wrap(x.dtype, array)
                for x, array in zip(self.outputs, arrays)
            ]
        )

    def pack(self, tensors: list[Tensor]) -> Any:
        if self._is_flat:
            return type(self.returned)(tensors)
        remaining = iter(tensors)
        leaves = [next(remaining) if isinstance(x, Tensor) else x for x in self._leaves]
        return nest.pack_sequence_as(self.returned, leaves)


def as_result(leaf: Any) -> Any:
    """What a traced function returns is tensors, if it can be; a node to run is just None."""
    if is_tensor(leaf) or isinstance(leaf, int | float | str | bytes | np.ndarray | np.generic):
        return as_tensor(leaf)
    return None if isinstance(leaf, Node) else leaf
