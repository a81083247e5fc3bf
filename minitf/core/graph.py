"""A graph is a list of nodes in the order they were made, which is an order they can run in."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..base.errors import InvalidArgumentError, OperatorNotAllowedInGraphError
from ..base.shapes import TensorShape
from ..compiler import ir
from ..compiler.ir import Node, Op, Spec, Value
from .context import context, user_source
from .graph_def import GraphDef
from .primitives import CONST
from .tensor import SymbolicTensor, Tensor

PLACEHOLDER = Op("Placeholder", infer=lambda spec: spec)
NO_OP = Op("NoOp", infer=lambda: ())
MAX_HINT = 32  # values

_counter = itertools.count()


class Operation(Node):
    """A node with a name, in a graph. It runs after its control inputs, though it uses no value."""

    __slots__ = ("graph", "name", "number", "control_inputs", "hint", "feedable_constants")
    graph: Graph
    name: str
    number: int
    control_inputs: tuple[Operation, ...]
    hint: np.ndarray | None  # what is known of a small result already; None marks a gap in it
    feedable_constants: frozenset[Operation]  # those that its known value rests on

    @property
    def type(self) -> str:
        """The name of its op, such as "MatMul"."""
        return self.op.name

    def known_value(self) -> np.ndarray | None:
        """Its result, if that is known without a run."""
        if self.op is CONST:
            return self.inputs[0].array
        if self.hint is None or any(item is None for item in self.hint.flat):
            return None
        return self.hint.astype(self.outputs[0].dtype.numpy)

    def run(self, feed_dict: Mapping[Any, Any] | None = None, session: object = None) -> None:
        """Run it in the given session, or the default one."""
        self.graph.session_for(session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


class Graph:
    """Operations, and the tensors that pass between them. Nothing runs while it is built."""

    is_function = False  # whether it is the trace of a Python function
    outer_tapes: tuple[Any, ...] = ()  # those that were open when that trace began
    shape_type = TensorShape
    parent: Graph | None = None

    def __init__(self) -> None:
        self.nodes: list[Operation] = []
        self.by_name: dict[str, Operation] = {}
        self.scope = ""  # the prefix of new names
        self.controls: tuple[Operation, ...] = ()  # the control inputs of new nodes
        self.seed: int | None = None
        self.built_in: set[Operation] = set()  # constants that decided its form
        self._name_counts: Counter[str] = Counter()

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Graph]:
        """A `with` block whose ops join this graph."""
        with context.using(graph=self):
            yield self

    def get_operations(self) -> list[Operation]:
        """Its nodes, in the order they were made."""
        return list(self.nodes)

    def get_operation_by_name(self, name: str) -> Operation:
        """The node of that name, such as "add"."""
        if ":" in name:
            raise ValueError(f"The name {name!r} refers to a Tensor, not an Operation.")
        if name not in self.by_name:
            raise KeyError(f"The name {name!r} refers to an Operation not in the graph.")
        return self.by_name[name]

    def get_tensor_by_name(self, name: str) -> Any:
        """The tensor of that name, such as "add:0" for the first output of the node "add"."""
        operation, _, index = name.rpartition(":")
        if not (operation and index.isdigit()):
            raise ValueError(f"A tensor's name is like '<op_name>:0', which {name!r} is not.")
        if operation not in self.by_name or int(index) >= len(self.by_name[operation].outputs):
            raise KeyError(f"The name {name!r} refers to a Tensor which does not exist.")
        return self.by_name[operation].outputs[int(index)]

    def as_graph_def(self, add_shapes: bool = False) -> GraphDef:
        """Its nodes as plain records, to read or print."""
        return GraphDef(self)

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """The name in the current scope, with a number after it if it is in use."""
        base = unique = self.scope + name
        count = self._name_counts[base.lower()]  # "add" and "Add" count as one name
        while self._name_counts[unique.lower()]:
            unique, count = f"{base}_{count}", count + 1
        if mark_as_used:
            self._name_counts[base.lower()] = count
            self._name_counts[unique.lower()] += 1
        return unique

    def add(self, op: Op, inputs: Sequence[Any], attrs: dict[str, Any], name: str | None) -> Any:
        """A new node, whose symbolic outputs are returned. Only its shape rule runs."""
        node = Operation(op, inputs, attrs, source=user_source())
        for operand in node.operands:
            if operand.graph not in (None, self):
                self.check_reachable(operand)
        known = {key: _as_known(value) for key, value in attrs.items()}
        specs = ir.infer(op, [x.spec for x in inputs], known, node.source)
        node.outputs = tuple(SymbolicTensor(spec, None, node) for spec in ir.as_tuple(specs))
        node.graph = self
        node.number = next(_counter)
        node.control_inputs = self.controls
        # A name that ends in a slash is a scope, which the node takes as its own whole name.
        node.name = name[:-1] if name and name[-1] == "/" else self.unique_name(name or op.name)
        node.hint = _hint(node, specs) if isinstance(specs, Spec) else None
        node.feedable_constants = _feedable_constants(node)
        self.nodes.append(node)
        self.by_name[node.name] = node
        return node.outputs if type(specs) is tuple else node.outputs[0]

    def check_reachable(self, tensor: Tensor) -> None:
        """Raise unless the tensor belongs to this graph, or to one around it."""
        graph: Graph | None = self
        while graph is not None and graph is not tensor.graph:
            graph = graph.parent
        if graph is None:
            raise tensor.graph.stranger_error(tensor)

    def stranger_error(self, tensor: Tensor) -> Exception:
        """The error for using one of its tensors in another graph."""
        return ValueError(f"{tensor!r} must be from the same graph as the op that uses it")

    @contextlib.contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """New nodes run after these. None clears the dependencies that are in force."""
        before = self.controls
        added = [getattr(x, "node", x) for x in control_inputs or ()]
        added = [node for node in added if isinstance(node, Operation)]
        self.controls = () if control_inputs is None else (*before, *added)
        try:
            yield
        finally:
            self.controls = before

    def adopt(self, variable: Any) -> None:
        """Told of each variable made in this graph, for subclasses that keep lists of them."""

    def demand(self, tensor: Tensor, purpose: str) -> np.ndarray:
        """Python needs a symbolic tensor's value."""
        remedy = (
            "tf.function converts `if`, `while` and `for` in functions whose source it can read, "
            "unless autograph is off. Otherwise use tf.cond, tf.while_loop or tf.py_function, or "
            "run eagerly: tf.config.run_functions_eagerly(True), or run_eagerly=True in Keras."
            if self.is_function
            else "Use tf.cond or tf.while_loop, or run it in a session first."
        )
        file, line, _ = user_source()
        raise OperatorNotAllowedInGraphError(
            f"{tensor!r} has no value while its graph is built, so it cannot be used for "
            f'{purpose}, as at File "{file}", line {line}. {remedy}'
        )

    def session_for(self, session: object) -> Any:
        """The given session, or else the default one."""
        session = session or next(reversed(context.sessions), None)
        if session is None:
            raise ValueError("There is no default session: use `with tf.Session():` or pass one")
        return session


def _as_known(attribute: object) -> object:
    """A dynamic attribute as a shape rule sees it: None, or a tuple with None for each gap."""
    if not isinstance(attribute, Value):
        return attribute
    is_constant = attribute.node is not None and attribute.node.op is CONST
    hint = attribute.node.known_value() if is_constant else _hint_of(attribute)
    return None if hint is None else ir.as_attribute(hint)


def _is_small(spec: Spec) -> bool:
    return spec.known and spec.size <= MAX_HINT and spec.dtype.numpy.kind in "ib"


def _hint_of(value: Value) -> np.ndarray | None:
    if not _is_small(value.spec) or value.is_variable:
        return None
    if value.array is not None:
        return value.array.astype(object)
    return np.full(value.spec.shape, None) if value.node.hint is None else value.node.hint


def _hint(node: Operation, spec: Spec) -> np.ndarray | None:
    """Follow arithmetic on shapes, so that reshape(x, [shape(x)[0], 10]) is known to be (?, 10)."""
    op = node.op
    if not _is_small(spec) or op.effect or not op.python or len(node.operands) > len(node.inputs):
        return None
    if op.is_shape:
        return np.array(node.inputs[0].spec.shape, object)
    hints: list[Any] = list(map(_hint_of, node.inputs))
    if any(hint is None for hint in hints):
        return None
    if not any(item is None for hint in hints for item in hint.flat):
        hints = [hint.astype(x.dtype.numpy) for hint, x in zip(hints, node.inputs)]
        dtype = spec.dtype.numpy  # NumPy widens a sum or product that the op lets wrap round
    elif op.moves_values:
        dtype = np.dtype(object)
    else:
        return None
    try:
        with np.errstate(all="ignore"):
            return np.asarray(op.python(*hints, **node.attrs)).astype(dtype).astype(object)
    except InvalidArgumentError:  # it is for a run to raise, if one ever needs this node
        return None


_NONE: frozenset[Operation] = frozenset()


def _feedable_constants(node: Operation) -> frozenset[Operation]:
    if node.op is CONST and not node.graph.is_function:
        return frozenset([node])
    if node.hint is None or node.op.is_shape:
        return _NONE
    return _NONE.union(*[x.node.feedable_constants for x in node.inputs if x.array is None])


def ancestors(
    targets: Iterable[Any], given: Collection[int] = (), controls: bool = True
) -> list[Operation]:
    """The nodes that the targets need, in order, stopping at the tensors whose ids are `given`."""
    found: dict[int, Operation] = {}
    pending = list(targets)
    while pending:
        node = item = pending.pop()
        if isinstance(item, Value):
            if item.array is not None or item.is_variable or id(item) in given:
                continue
            node = item.node
        elif node.outputs and all(id(output) in given for output in node.outputs):
            continue
        if node.number not in found:
            found[node.number] = node
            pending += node.operands
            pending += node.control_inputs if controls else ()
    return [found[number] for number in sorted(found)]
