"""A session runs parts of a graph, and holds the values of its variables.

The first run of some fetches with some feeds finds the nodes that they need. Later runs look that
up, and hand the feeds straight to its plan.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..base import nest, shapes
from ..base.errors import InvalidArgumentError
from ..base.literals import to_array
from ..compiler.ir import Node, Value
from ..compiler.plan import Program, subgraph_of
from .apply import MISTAKES
from .context import context
from .convert import as_tensor
from .graph import NO_OP, PLACEHOLDER, Graph, Operation, ancestors
from .tensor import TensorLike
from .variable import READ, Variable

MAX_REQUESTS = 512  # remembered by one session; the oldest goes first


class Request:
    """What one combination of fetches and feeds runs."""

    def __init__(self, session: Session, fetches: Any, feed_keys: Sequence[Any]) -> None:
        self.fetches = nest.map_structure(session.element, fetches, expand_composites=True)
        self.keys = list(feed_keys)
        self.fed = [as_tensor(session.element(key)) for key in nest.flatten(self.keys, True)]
        for tensor in self.fed:
            if tensor.node in session.graph.built_in:
                raise ValueError(f"{tensor!r} may not be fed: its value decided the graph's form")
        self.leaves = nest.flatten(self.fetches, expand_composites=True)
        fed_ids = set(map(id, self.fed))
        # Ordinary nodes see a variable as it was when the run began; a fetch, as it is at the end.
        targets = [as_tensor(x) if isinstance(x, Variable) else x for x in self.leaves]
        nodes: list[Node] = [n for n in ancestors(targets, fed_ids) if n.op is not NO_OP]
        for node in nodes:
            if node.op is PLACEHOLDER:
                raise _unfed(node)
        outputs = []
        for leaf, target in zip(self.leaves, targets):
            if isinstance(leaf, Variable) and id(target) not in fed_ids:
                target = Value(leaf.spec)
                nodes.append(Node(READ, [leaf], {}, [target]))
            if isinstance(target, Value):
                outputs.append(target)
        self.program = Program(subgraph_of(nodes, outputs, self.fed))
        inputs = self.program.subgraph.inputs
        self.variables = tuple(map(session.own, inputs[: len(inputs) - len(self.fed)]))
        self.plans = self.program.plans
        self.is_flat = not any(map(_has_parts, self.keys))
        self.wants_value = [isinstance(leaf, Value) for leaf in self.leaves]
        self.kind = type(fetches) if _is_flat_sequence(fetches) else None

    def feeds_from(self, values: Iterable[Any]) -> list[np.ndarray]:
        """Convert and check what was fed."""
        if not self.is_flat:
            values = [leaf for pair in zip(self.keys, values) for leaf in _matching_leaves(*pair)]
        arrays = []
        for tensor, value in zip(self.fed, values):
            spec = tensor.spec
            if isinstance(value, TensorLike) and value.array is None:
                raise TypeError(f"The value fed to {tensor.name} cannot be a tensor of the graph")
            try:
                if spec.dtype.has_kernels:
                    value = (
                        np.asarray(value, spec.dtype.numpy, order="C")
                        if value is not None
                        else [None]
                    )
                array, _ = to_array(value, spec.dtype)
            except (TypeError, ValueError) as error:
                raise type(error)(f"Cannot feed {tensor!r}: {error}") from None
            if array.shape != spec.shape and not shapes.compatible(array.shape, spec.shape):
                raise ValueError(
                    f"Cannot feed value of shape {array.shape} for Tensor '{tensor.name}', "
                    f"which has shape '{tensor.shape}'"
                )
            arrays.append(array)
        return arrays

    def run(self, values: Iterable[Any]) -> Sequence[np.ndarray]:
        operands = (*self.variables, *self.feeds_from(values))
        with context.using(graph=None, tapes=()):  # a Python step may run ops of its own
            return self.program(*operands)

    def results_from(self, arrays: Sequence[np.ndarray]) -> Any:
        values: list[Any] = [array if array.ndim else array[()] for array in arrays]
        if len(values) < len(self.leaves):
            values.reverse()
            values = [values.pop() if wanted else None for wanted in self.wants_value]
        if self.kind is not None:
            return values if self.kind is list else tuple(values)
        return nest.pack_sequence_as(self.fetches, values, expand_composites=True)


def _unfed(placeholder: Any) -> InvalidArgumentError:
    message = (
        f"You must feed a value for placeholder tensor {placeholder.outputs[0]!r}, which was "
        f"{placeholder.source}."
    )
    alike = [x for x in placeholder.graph.nodes if x.op is PLACEHOLDER]
    if sum(x.source.line == placeholder.source.line for x in alike) > 1:
        message += (
            " If that code ran twice, as a notebook cell may, these fetches still use the "
            "placeholder of its earlier run: call tf.reset_default_graph() before you build."
        )
    return InvalidArgumentError(message)


def _has_parts(item: object) -> bool:
    return nest.is_nested(item) or isinstance(item, nest.Composite)


def _is_flat_sequence(fetches: Any) -> bool:
    return type(fetches) in (list, tuple) and not any(map(_has_parts, fetches))


def _matching_leaves(key: Any, value: Any) -> list[Any]:
    """A key may be a structure of tensors, such as an RNN's state, fed by one of values."""
    key, value = (x._components() if isinstance(x, nest.Composite) else x for x in (key, value))
    if not nest.is_nested(key):
        return [value]
    return [x for pair in zip(key, value, strict=True) for x in _matching_leaves(*pair)]


class Session:
    """Runs parts of a graph, and holds the values of its variables."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._variables: dict[int, tuple[Variable, Variable]] = {}
        self._requests: dict[Any, Request] = {}
        self._closed = False

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: object = None,
        run_metadata: object = None,
    ) -> Any:
        """The values of the fetches, nested as they are, given the values in `feed_dict`."""
        feeds = feed_dict or {}
        try:
            if type(fetches) is list:
                request = self._requests[(list, *fetches, None, *feeds)]
            else:
                request = self._requests[(fetches, *feeds)]
        except (KeyError, TypeError):
            request = self.request(fetches, feeds)
        # The fast path: the plan checks its own operands, and says if they do not fit.
        arrays = request.plans.latest(*request.variables, *feeds.values())
        if arrays is None:
            try:
                arrays = request.run(feeds.values())
            except MISTAKES as error:
                raise error.with_traceback(None) from None
        if request.fetches is fetches and not arrays:
            return None
        return request.results_from(arrays)

    def request(self, fetches: Any, feeds: Mapping[Any, Any]) -> Request:
        """What these fetches and feeds run, which is worked out once."""
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        key: Any
        if type(fetches) is list and _is_flat_sequence(fetches):
            key = (list, *fetches, None, *feeds)
        else:
            key = (nest.outline(fetches, lambda leaf: leaf), *feeds)
        try:
            request = self._requests.get(key)
        except TypeError:  # something unhashable, which `element` will have a word for
            key = request = None
        if request is None:
            with context.using(graph=None, tapes=()):
                request = Request(self, fetches, list(feeds))
            if len(self._requests) >= MAX_REQUESTS:
                self._requests.pop(next(iter(self._requests)), None)
            self._requests[key] = request
        return request

    def element(self, item: Any) -> Any:
        """The tensor, variable or operation of this graph that a fetch or a feed key names."""
        if not isinstance(item, Operation | TensorLike) and hasattr(item, "_as_tensor"):
            item = as_tensor(item)
        if not isinstance(item, Operation | TensorLike):
            raise TypeError(
                f"Cannot fetch or feed {item!r:.60}: it is not a tensor, an operation or a name. "
                "Was its Python variable overwritten by the result of an earlier run?"
            )
        if item.graph is not self.graph and item.graph is not None:
            raise ValueError(f"{item!r} is not an element of this session's graph")
        return item

    def own(self, variable: Any) -> Variable:
        """Where this session keeps a variable's value."""
        if variable.graph is None:
            return variable
        if id(variable) not in self._variables:
            self._variables.setdefault(id(variable), (variable, variable.for_session()))
        return self._variables[id(variable)][1]

    def close(self) -> None:
        """Let go of its variables' values. It cannot run anything afterwards."""
        self._closed = True
        self._requests.clear()
        self._variables.clear()
