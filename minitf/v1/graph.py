"""The 1.x graph, which adds collections and lookups by name, and the rules for the default one.

Which graph an op joins: the one that `as_default` or a trace has made active; else, on the
`minitf.v1` door or after `disable_eager_execution`, the process's default graph.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..core import graph as core
from ..core.apply import graph_of
from ..core.context import Context, context, outermost_graph
from ..core.graph import Operation
from ..core.tensor import Tensor, TensorLike
from ..core.variable import Variable
from ..v2.scopes import scope_in
from .graph_def import Listing
from .node_counts import Census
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


class GraphKeys:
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
    GLOBAL_STEP = "global_step"


class Graph(core.Graph):
    shape_type = TensorShape

    def __init__(self) -> None:
        super().__init__()
        self._collections: dict[Any, list[Any]] = {}
        self._variables: dict[str, Variable] = {}
        self._guests: dict[int, Variable] = {}
        self.finalized, self.census = False, Census()

    def add(self, op: Any, inputs: Any, attrs: dict[str, Any], name: str | None) -> Any:
        if self.finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")
        owner = graph_of(inputs)
        if owner is not None and owner.is_function and owner.parent is None:
            return owner.add(op, inputs, attrs, name)  # an op on keras.Input describes that model
        for x in inputs:
            if x.is_variable and x.graph is None and id(x) not in self._guests:
                self._welcome(x)
        outputs = super().add(op, inputs, attrs, name)
        self.census.add_node(self.nodes[-1])
        return outputs

    @property
    def least_op_seed(self) -> int:
        return self.census.count

    def _welcome(self, variable: Any) -> None:
        """List an eager variable, such as a Keras model's, so that it is trained and saved with
        the graph's own. To initialize it is to go back to the value that it has now."""
        self._guests[id(variable)] = variable
        with self.as_default(), self.name_scope(None), self.control_dependencies(None):
            variable.name = f"{self.unique_name(variable.name.removesuffix(':0'))}:0"
            variable.assign(variable.numpy())
        variable.initializer, variable.hashable = self.nodes[-1], True
        self.adopt(variable)

    def finalize(self) -> None:
        self.finalized = True

    def adopt(self, variable: Any) -> None:
        self._variables[variable.name] = variable
        self.census.add(2)  # the variable itself, and its read
        keys = getattr(variable, "collections", None)
        keys = [GraphKeys.GLOBAL_VARIABLES] if keys is None else keys
        trainable = [GraphKeys.TRAINABLE_VARIABLES] if variable.trainable else []
        self.add_to_collections([*keys, *trainable], variable)

    def add_to_collection(self, name: Any, value: Any) -> None:
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy. `scope` is a regular expression that the start of an item's name must match."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def clear_collection(self, name: Any) -> None:
        self._collections.pop(name, None)

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    collections = property(get_all_collection_keys)

    def get_operation_by_name(self, name: str) -> Operation:
        if ":" in name:
            raise ValueError(f"The name {name!r} refers to a Tensor, not an Operation.")
        if name not in self.by_name:
            raise KeyError(f"The name {name!r} refers to an Operation not in the graph.")
        return self.by_name[name]

    def get_tensor_by_name(self, name: str) -> Any:
        if name in self._variables:
            return self._variables[name]
        operation, _, index = name.rpartition(":")
        if not (operation and index.isdigit()):
            raise ValueError(f"A tensor's name is like '<op_name>:0', which {name!r} is not.")
        if operation not in self.by_name or int(index) >= len(self.by_name[operation].outputs):
            raise KeyError(f"The name {name!r} refers to a Tensor which does not exist.")
        return self.by_name[operation].outputs[int(index)]

    def as_graph_element(self, obj: Any) -> Any:
        if not isinstance(obj, str):
            return obj
        return self.get_tensor_by_name(obj) if ":" in obj else self.get_operation_by_name(obj)

    def as_graph_def(self, add_shapes: bool = False) -> Listing:
        return Listing(self)

    def get_name_scope(self) -> str:
        return self.scope.rstrip("/")

    def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
        return scope_in(self, name)

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
        return device(device_name_or_function)


class _Default:
    graph = Graph()
    is_implied = True  # on the minitf.v1 door, until enable_eager_execution


def get_default_graph() -> Any:
    """The graph that holds collections: inside a traced function, the one around it."""
    return outermost_graph() or _Default.graph


def active_graph() -> Any:
    """The `_home` of a class: where it builds when no operand says. See `building_in_graph`."""
    return context.graph


def graph_in_use() -> Any:
    """For an object from neither door: the active graph, or the default one if it has nodes."""
    return implied_graph() if _Default.graph.nodes else context.graph


def implied_graph() -> Any:
    # Code that has asked for eager execution, as Keras and py_func do, has set `graph` to None.
    is_open = _Default.is_implied and "graph" not in vars(context)
    return _Default.graph if is_open else context.graph


def _graph_for(args: tuple[Any, ...], kwargs: dict[str, Any], default: Graph) -> Any:
    """Operands that belong to another graph, or are eager as inside a Keras layer, stay there."""
    given = [x for arg in args for x in (arg if type(arg) in (list, tuple) else (arg,))]
    is_eager = any(isinstance(x, Tensor) for x in given)
    return graph_of([*given, *kwargs.values()]) or (None if is_eager else default)


def outside_graph(function: Any) -> Any:
    """Mark a function that must see the caller's own mode."""
    function.stays_outside_graph = True
    return function


class StandIn(type):
    """A class that `stands_for` another answers isinstance and issubclass as that one does."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return issubclass(type(instance), cls)

    def __subclasscheck__(cls, subclass: type) -> bool:
        original = vars(cls).get("stands_for")
        return issubclass(subclass, original) if original else super().__subclasscheck__(subclass)


def building_in_graph(value: Any) -> Any:
    """A function or a class as the 1.x door gives it: it builds in the default graph."""
    if isinstance(value, type) and hasattr(value, "_home"):
        return _at_home_in_default_graph(value)
    if not isinstance(value, FunctionType) or hasattr(value, "stays_outside_graph"):
        return value
    function: Callable[..., Any] = value

    @functools.wraps(function)
    def building(*args: Any, **kwargs: Any) -> Any:
        graph = implied_graph()
        if graph is context.graph:
            return function(*args, **kwargs)
        with context.using(graph=_graph_for(args, kwargs, graph)):
            return function(*args, **kwargs)

    return building


@functools.cache
def _at_home_in_default_graph(kind: type) -> type:
    members = {"_home": staticmethod(implied_graph), "stands_for": kind}
    return StandIn(kind.__name__, (kind,), {"__module__": kind.__module__, **members})


@outside_graph
def reset_default_graph() -> None:
    if vars(context).get("graph") is not None:
        raise AssertionError(
            "tf.reset_default_graph() cannot be used inside `with tf.Session()` or "
            "`with graph.as_default()`: leave the block first."
        )
    _Default.graph = Graph()
    if Context.graph is not None:
        Context.graph = _Default.graph


@outside_graph
def disable_eager_execution() -> None:
    """From now on every op, through either door, joins the default graph."""
    Context.graph, _Default.is_implied = _Default.graph, True
    TensorLike.shape_type, TensorLike.hashable = core.Graph.shape_type, False


@outside_graph
def enable_eager_execution(
    config: Any = None, device_policy: Any = None, execution_mode: Any = None
) -> None:
    Context.graph = None


@outside_graph
def enable_eager_execution_as_in_v1(
    config: Any = None, device_policy: Any = None, execution_mode: Any = None
) -> None:
    """The 1.x door computes at once too, with that era's shapes and hashable tensors."""
    Context.graph, _Default.is_implied = None, False
    TensorLike.shape_type, TensorLike.hashable = TensorShape, True


def enable_resource_variables() -> None:
    """minitf has one kind of variable and of control flow, so there is nothing to switch."""


disable_resource_variables = enable_resource_variables
enable_control_flow_v2 = disable_control_flow_v2 = enable_resource_variables
disable_v2_behavior, enable_v2_behavior = disable_eager_execution, enable_eager_execution


def add_to_collection(name: Any, value: Any) -> None:
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    return get_default_graph().get_collection_ref(key)


def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None
) -> contextlib.AbstractContextManager[str]:
    # An eager scope names nothing, so it must not use up the default graph's names.
    return scope_in(context.graph or core.Graph(), default_name if name is None else name)


def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
    """Everything runs on the CPU, wherever it is asked to."""
    return contextlib.nullcontext()


def colocate_with(
    op: Any, ignore_existing: bool = False
) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()
