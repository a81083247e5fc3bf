"""Tracing: run a Python function once on symbolic tensors, and keep the graph that it builds.

The result can be run as a compiled program, or *replayed*: its nodes go through `apply` again, one
by one. Replay is how it is put inside another graph, and how a tape sees into it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..base import nest
from ..compiler import ir
from ..compiler.ir import Node, Op, Spec, Value
from ..compiler.plan import Program, subgraph_of
from .apply import Attributes, apply, graph_of
from .context import context, init_scope
from .convert import as_tensor, is_tensor, static
from .graph import NO_OP, PLACEHOLDER, Graph, ancestors
from .tensor import Tensor, TensorLike, wrap


class Trace:
    """The graph of one call of `body`, which takes a tensor for each spec.

    `arguments` are those of the call that is being traced, if a variable may start from them.
    """

    concrete: Any = None  # for a trace of a tf.function, the object that shows it to users
    taped: Any = None  # its plans for a call under an eager tape; False if it can have none

    def __init__(
        self,
        body: Callable[..., Any],
        specs: Sequence[Spec],
        arguments: Sequence[Tensor] | None = None,
        names: Iterable[str] = (),
    ) -> None:
        self.graph = graph = FunctionGraph(specs, arguments, names)
        try:
            with context.using(graph=graph, tapes=()):
                self.returned = as_results(body(*graph.parameters))
        finally:
            graph.close()
        self._leaves = nest.flatten(self.returned, expand_composites=True)
        self.outputs = [x for x in self._leaves if isinstance(x, Tensor)]
        for output in (x for x in self.outputs if x.array is None):
            graph.check_reachable(output)
        nodes = [node for node in graph.nodes if node.op not in (PLACEHOLDER, NO_OP)]
        self.program = Program(subgraph_of(nodes, self.outputs, graph.parameters))
        # The variables, and tensors of an enclosing graph, that the body uses.
        inputs = self.program.subgraph.inputs
        self.captures: tuple[Any, ...] = tuple(inputs[: len(inputs) - len(specs)])
        self._is_closed = all(x.graph is None for x in self.captures)
        self._is_flat = type(self.returned) in (tuple, list) and all(
            isinstance(x, Tensor) for x in self.returned
        )
        self._is_single = len(self.outputs) == 1 and self.returned is self.outputs[0]

    def __call__(self, *arguments: Tensor) -> Any:
        """Run on tensors that fit the specs, and return what the body returned."""
        graph = context.graph
        if graph is None and not (self._is_closed and {*map(type, arguments)} <= {Tensor}):
            graph = graph_of((*arguments, *self.captures))
        if graph is None and not context.tapes:
            return self.results_from(self.program(*self.captures, *arguments))
        with context.using(graph=graph):
            if graph is not None and not graph.is_function:
                return self._added_with_effects(graph, arguments)
            return self.pack(self.replay(*self.captures, *arguments))

    def _added_with_effects(self, graph: Graph, arguments: Sequence[Tensor]) -> Any:
        """A session runs only what a fetch needs, so the results must need the call's effects."""
        first = len(graph.nodes)
        outputs = self.replay(*self.captures, *arguments)
        if not (effects := [node for node in graph.nodes[first:] if node.has_effect]):
            return self.pack(outputs)
        with graph.control_dependencies(effects):
            if self.returned is None:
                graph.add(NO_OP, (), {}, None)
                return graph.nodes[-1]
            return self.pack([apply(ir.OPS["Identity"], x) for x in outputs])

    def replay(self, *operands: TensorLike) -> list[Tensor]:
        """Apply the nodes again, to the captures and then the arguments."""
        graph = self.program.subgraph
        return replay(graph.nodes, dict(zip(map(id, graph.inputs), operands)), graph.outputs)

    def results_from(self, arrays: Sequence[np.ndarray]) -> Any:
        """What the body returned, around the arrays of a run."""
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

    def pack(self, tensors: Sequence[Any]) -> Any:
        """What the body returned, with these in place of its tensors."""
        if self._is_flat:
            return type(self.returned)(tensors)
        remaining = iter(tensors)
        leaves = [next(remaining) if isinstance(x, Tensor) else x for x in self._leaves]
        return nest.pack_sequence_as(self.returned, leaves, expand_composites=True)


def replay(nodes: Sequence[Node], values: dict[int, Any], outputs: Sequence[Value]) -> list[Any]:
    """Apply the nodes again. `values` has, by id, what to use in place of their free tensors."""
    with context.using(replaying=None):
        for node in (node for node in nodes if node.op not in (PLACEHOLDER, NO_OP)):
            context.replaying = node
            inputs = [values.get(id(x), x) for x in node.inputs]
            attrs = {
                key: static(values.get(id(x), x)) if isinstance(x, Value) else x
                for key, x in node.attrs.items()
            }
            if node.op.interpret and context.graph is None:  # so that a tape sees inside a loop
                results = node.op.interpret(*inputs, **attrs)
            else:
                results = ir.as_tuple(apply(node.op, *inputs, **attrs))
            values.update(zip(map(id, node.outputs), results))
    return [values.get(id(x), x) for x in outputs]


def as_results(returned: Any) -> Any:
    """What a traced function returns is tensors, if it can be; a node to run is just None."""
    return nest.map_structure(as_result, returned, expand_composites=True)


def as_result(leaf: Any) -> Any:
    if is_tensor(leaf) or isinstance(leaf, int | float | str | bytes | np.ndarray | np.generic):
        return as_tensor(leaf)
    return None if isinstance(leaf, Node) else leaf


class FunctionGraph(Graph):
    """The graph of a trace. It may use the tensors of the graphs around it."""

    is_function = True

    def __init__(
        self, specs: Sequence[Spec], arguments: Sequence[Tensor] | None, names: Iterable[str] = ()
    ) -> None:
        super().__init__()
        self.parent = context.graph
        self.outer_tapes = context.tapes
        self.arguments = arguments
        self.is_open = True
        self.parameters: list[Tensor] = [
            self.add(PLACEHOLDER, (), {"spec": spec}, name)
            for spec, name in zip(specs, itertools.chain(names, itertools.repeat(None)))
        ]
        if self.parent is not None:
            self.shape_type = self.parent.shape_type
            self.seed = self.parent.seed

    def close(self) -> None:
        self.is_open = False
        self.arguments = None
        self.outer_tapes = ()

    def add(self, op: Op, inputs: Sequence[Any], attrs: Attributes, name: str | None) -> Any:
        if not self.is_open:
            operands = (*inputs, *attrs.values())
            raise self.stranger_error(next(x for x in operands if getattr(x, "graph", None)))
        return super().add(op, inputs, attrs, name)

    def stranger_error(self, tensor: Tensor) -> Exception:
        return TypeError(
            f"{tensor!r} is out of scope: it was {tensor.node.source} while a function, a branch "
            "or a loop was traced, and exists only inside it. Return it, or assign it to a "
            "variable. To collect values in a loop over a tensor, use a tf.TensorArray."
        )

    def demand(self, tensor: Tensor, purpose: str) -> np.ndarray:
        if not self.is_open:
            raise self.stranger_error(tensor)
        known = tensor.node.known_value()
        return super().demand(tensor, purpose) if known is None else known

    def lift(self, tensor: Tensor) -> Tensor:
        """Compute a tensor outside the function, as the first value of a variable."""
        values: dict[int, Tensor] = {}
        graph: Graph | None = self
        while isinstance(graph, FunctionGraph):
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
