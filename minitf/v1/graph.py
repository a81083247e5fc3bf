"""The 1.x graph, which adds collections and lookups by name, and the rules for the default one.

Which graph an op joins: the one that `as_default` or a trace has made active; else, through
`minitf.v1` or after `disable_eager_execution`, the process's default graph.
"""

from __future__ import annotations

import abc
import contextlib
import re
from typing import Any

from ..core import graph as core
from ..core.apply import apply, graph_of
from ..core.context import context, outermost_graph, set_default_graph
from ..core.convert import as_tensor
from ..core.graph import Operation
from ..core.tensor import set_eager_conventions
from ..core.trace import FunctionGraph
from ..core.variable import ASSIGN, Variable
from ..v2.scopes import scope_in
from .node_counts import NodeCount
from .shapes import TensorShape

__all__ = [
    "Graph",
    "GraphKeys",
    "Operation",
    "add_to_collection",
    "add_to_collections",
    "colocate_with",
    "device",
    "disable_control_flow_v2",
    "disable_eager_execution",
    "disable_resource_variables",
    "disable_v2_behavior",
    "enable_control_flow_v2",
    "enable_eager_execution",
    "enable_resource_variables",
    "enable_v2_behavior",
    "get_collection",
    "get_collection_ref",
    "get_default_graph",
    "name_scope",
    "reset_default_graph",
]

QUEUES = object()  # the key of a graph's collection of its queues


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    REGULARIZATION_LOSSES = "regularization_losses"
    TABLE_INITIALIZERS = "table_initializer"
    SUMMARIES, SAVERS, LOSSES = "summaries", "savers", "losses"
    WEIGHTS, BIASES, ACTIVATIONS = "weights", "biases", "activations"
    UPDATE_OPS, TRAIN_OP, INIT_OP = "update_ops", "train_op", "init_op"
    GLOBAL_STEP, QUEUE_RUNNERS = "global_step", "queue_runners"


class Graph(core.Graph, metaclass=abc.ABCMeta):
    """Nodes to run later in a session, with collections of the variables and tensors that matter.

    >>> with v1.Graph().as_default() as graph:
    ...     x = v1.constant(2, name="x")
    >>> graph.get_tensor_by_name("x:0") is x
    True
    """

    shape_type = TensorShape

    def __init__(self) -> None:
        super().__init__()
        self._collections: dict[Any, list[Any]] = {}
        self._variables: dict[str, Variable] = {}
        self._eager_variables: dict[int, Variable] = {}
        self.finalized, self.node_count = False, NodeCount()

    def add(self, op: Any, inputs: Any, attrs: dict[str, Any], name: str | None) -> Any:
        if self.finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")
        owner = graph_of(inputs)
        if owner is not None and owner.is_function and owner.parent is None:
            return owner.add(op, inputs, attrs, name)  # an op on keras.Input describes that model
        for x in inputs:
            if x.is_variable and x.graph is None and id(x) not in self._eager_variables:
                self._list_eager(x)
        outputs = super().add(op, inputs, attrs, name)
        self.node_count.add_node(self.nodes[-1])
        return outputs

    @property
    def least_op_seed(self) -> int:
        """The seed that TensorFlow would give the next random op."""
        return self.node_count.count

    def _list_eager(self, variable: Any) -> None:
        """List an eager variable, such as a Keras model's, so that it is trained and saved with
        the graph's own. To initialize it is to go back to the value that it has now."""
        self._eager_variables[id(variable)] = variable
        with self.as_default(), self.name_scope(None), self.control_dependencies(None):
            variable.name = f"{self.unique_name(variable.name.removesuffix(':0'))}:0"
            apply(
                ASSIGN,
                variable,
                as_tensor(variable.numpy(), variable.dtype),
                resize=not variable.spec.known,
            )
        variable.initializer, variable.hashable = self.nodes[-1], True
        self.adopt(variable)

    def finalize(self) -> None:
        """Refuse any further node, which catches ops that are made inside a training loop."""
        self.finalized = True

    def adopt(self, variable: Any) -> None:
        """List a new variable in its collections."""
        self._variables[variable.name] = variable
        self.node_count.add(2)  # the variable itself, and its read
        keys = getattr(variable, "collections", None)
        keys = [GraphKeys.GLOBAL_VARIABLES] if keys is None else keys
        trainable = [GraphKeys.TRAINABLE_VARIABLES] if variable.trainable else []
        self.add_to_collections([*keys, *trainable], variable)

    def add_to_collection(self, name: Any, value: Any) -> None:
        """Append a value to the collection of this name."""
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        """Append a value to each of several collections."""
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """The collection's own list, so that changes to it last."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy. `scope` is a regular expression that the start of an item's name must match."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def clear_collection(self, name: Any) -> None:
        """Empty a collection."""
        self._collections.pop(name, None)

    def get_all_collection_keys(self) -> list[str]:
        """The names of the collections."""
        return [key for key in self._collections if isinstance(key, str)]

    collections = property(get_all_collection_keys)

    def get_tensor_by_name(self, name: str) -> Any:
        """The tensor or variable with a name such as "dense/MatMul:0"."""
        variable = self._variables.get(name)
        return super().get_tensor_by_name(name) if variable is None else variable

    def as_graph_element(self, obj: Any) -> Any:
        """The tensor or node that a name refers to. Anything else is returned as it is."""
        if not isinstance(obj, str):
            return obj
        return self.get_tensor_by_name(obj) if ":" in obj else self.get_operation_by_name(obj)

    def get_name_scope(self) -> str:
        """The prefix that new names get, such as "outer/inner"."""
        return self.scope.rstrip("/")

    def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
        """A block whose nodes have names that start with `name/`."""
        return scope_in(self, name)

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
        """A block that changes nothing: everything runs on the CPU."""
        return device(device_name_or_function)


Graph.register(FunctionGraph)  # programs know a function's graph as a tf.Graph too


class _Default:
    graph = Graph()
    is_implied = True  # for minitf.v1, until enable_eager_execution
    is_for_all = False  # for 2.x's ops too, after disable_eager_execution


def get_default_graph() -> Any:
    """The graph that new nodes join, and that holds collections. Inside a traced function, it is
    the one around that.

    >>> with v1.Graph().as_default() as graph:
    ...     v1.get_default_graph() is graph
    True
    """
    return outermost_graph() or _Default.graph


def active_graph() -> Any:
    """The `_home` of a class: where it builds when no operand says. See implicit_graph.py."""
    return context.graph


def implied_graph() -> Any:
    """The default graph, unless a block has chosen: Keras and py_func choose eager execution."""
    return _Default.graph if _Default.is_implied and not context.graph_is_chosen else context.graph


def outside_graph(function: Any) -> Any:
    """Mark a function that must see the caller's own mode."""
    function.stays_outside_graph = True
    return function


@outside_graph
def reset_default_graph() -> None:
    """Start again with an empty default graph. What was built in the old one is no longer usable
    with new nodes."""
    if context.graph_is_chosen and context.graph is not None:
        raise AssertionError(
            "tf.reset_default_graph() cannot be used inside `with tf.Session()` or "
            "`with graph.as_default()`: leave the block first."
        )
    _Default.graph = Graph()
    if _Default.is_for_all:
        set_default_graph(_Default.graph)


@outside_graph
def disable_eager_execution() -> None:
    """From now on every op, of either API, joins the default graph."""
    _Default.is_implied = _Default.is_for_all = True
    set_default_graph(_Default.graph)
    set_eager_conventions(core.Graph.shape_type, hashable=False)


@outside_graph
def enable_eager_execution(
    config: Any = None, device_policy: Any = None, execution_mode: Any = None
) -> None:
    """Undo `disable_eager_execution`."""
    _Default.is_for_all = False
    set_default_graph(None)


@outside_graph
def enable_eager_execution_as_in_v1(
    config: Any = None, device_policy: Any = None, execution_mode: Any = None
) -> None:
    """Have `minitf.v1` compute at once too, with that era's shapes and hashable tensors. Call it
    first, since it holds for the whole process.

    >>> import subprocess, sys
    >>> program = "import minitf.v1 as tf; tf.enable_eager_execution(); print(tf.add(1, 2))"
    >>> subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    'tf.Tensor(3, shape=(), dtype=int32)'
    """
    enable_eager_execution()
    _Default.is_implied = False
    set_eager_conventions(TensorShape, hashable=True)


def enable_resource_variables() -> None:
    """minitf has one kind of variable and of control flow, so there is nothing to switch."""


disable_resource_variables = enable_resource_variables
enable_control_flow_v2 = disable_control_flow_v2 = enable_resource_variables
disable_v2_behavior, enable_v2_behavior = disable_eager_execution, enable_eager_execution


def add_to_collection(name: Any, value: Any) -> None:
    """Append a value to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    """Append a value to each of several collections of the default graph."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of a collection of the default graph, or its items whose names match `scope`."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """The list that is a collection of the default graph, so that changes to it last."""
    return get_default_graph().get_collection_ref(key)


def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None
) -> contextlib.AbstractContextManager[str]:
    """A block whose nodes have names that start with `name/`. `get_variable` ignores it."""
    # An eager scope names nothing, so it must not use up the default graph's names.
    return scope_in(context.graph or core.Graph(), default_name if name is None else name)


def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
    """Everything runs on the CPU, wherever it is asked to."""
    return contextlib.nullcontext()


def colocate_with(
    op: Any, ignore_existing: bool = False
) -> contextlib.AbstractContextManager[None]:
    """A block that changes nothing, since there is one device."""
    return contextlib.nullcontext()
