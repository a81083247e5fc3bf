"""1.x variables: their collections, their initializers, and updates written as functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..base import dtypes
from ..base.help import documented
from ..core import variable as core
from ..core.apply import apply
from ..core.context import context
from ..core.convert import as_tensor
from ..core.graph import Operation
from ..core.tensor import Tensor
from ..ops.control import group
from ..ops.creation import constant
from ..ops.debugging.initialization import IS_INITIALIZED
from ..ops.gathering import IndexedSlices
from ..ops.joining import stack
from ..ops.masking import boolean_mask
from ..ops.shape import named
from .graph import GraphKeys, active_graph, get_collection
from .implicit_graph import StandIn

__all__ = [
    "Variable",
    "assign",
    "assign_add",
    "assign_sub",
    "global_variables",
    "global_variables_initializer",
    "local_variables",
    "local_variables_initializer",
    "model_variables",
    "moving_average_variables",
    "is_variable_initialized",
    "report_uninitialized_variables",
    "scatter_add",
    "scatter_div",
    "scatter_max",
    "scatter_min",
    "scatter_mul",
    "scatter_nd_add",
    "scatter_nd_sub",
    "scatter_nd_update",
    "scatter_sub",
    "scatter_update",
    "trainable_variables",
    "variables_initializer",
]


class Variable(core.Variable, metaclass=StandIn):
    """A value that lasts between runs. In a graph, each session has its own, once initialized.

    >>> with v1.Graph().as_default(), v1.Session() as session:
    ...     count = v1.Variable(0)
    ...     session.run(count.initializer)
    ...     print(session.run(count.assign_add(1)))
    1
    """

    stands_for = core.Variable  # which is what optimizers and Keras make
    _home = staticmethod(active_graph)

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Sequence[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        *,
        dtype: Any = None,
        expected_shape: Any = None,
        constraint: Callable[[Any], Any] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
        shape: Any = None,
    ) -> None:
        if not isinstance(collections, list | tuple | set | None):
            raise ValueError(f"collections must be a list, tuple or set, not {collections!r}")
        self.collections = collections
        with context.using(graph=self._home()):
            super().__init__(
                initial_value, trainable, validate_shape, None, name, dtype, constraint, shape=shape
            )

    def load(self, value: Any, session: Any = None) -> None:
        """Set a session's value without adding to its graph."""
        holder = self if self.graph is None else self.graph.session_for(session).own(self)
        with context.using(graph=None):
            holder.assign(value)

    def __repr__(self) -> str:
        text = super().__repr__()
        return text if self.graph is None else f"{text[:-1]}_ref>"


def global_variables(scope: str | None = None) -> list[Any]:
    """The default graph's variables that a Saver saves, or those whose names match `scope`."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    """The variables that are not saved, such as a metric's totals and counts of epochs."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    """The variables that `minimize` trains by default, or those whose names match `scope`."""
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Any]:
    """The variables that `tf.contrib.layers` made."""
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Any]:
    """The variables of which an ExponentialMovingAverage is kept."""
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Any, name: str = "init") -> Operation | None:
    """An op that gives each of the variables its initial value."""
    return group([x.initializer for x in var_list if x.initializer is not None], name=name)


def global_variables_initializer() -> Operation | None:
    """An op that gives its initial value to every global variable made so far.

    >>> with v1.Graph().as_default(), v1.Session() as session:
    ...     w = v1.Variable([1.0, 2.0])
    ...     session.run(v1.global_variables_initializer())
    ...     print(session.run(w))
    [1. 2.]
    """
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation | None:
    """An op that gives every local variable its initial value, which also resets metrics."""
    return variables_initializer(local_variables())


def _variable(ref: Any) -> Any:
    if not hasattr(ref, "assign"):
        raise TypeError(f"Only a variable can be assigned to, and {ref!r} is not one")
    return ref


def _result(updated: Any, name: str | None, default_name: str) -> Any:
    return updated if updated.is_variable else named(updated, name or default_name)


def assign(
    ref: Any,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: Any = None,
    name: str | None = None,
) -> Any:
    """A tensor that, when it is run, stores `value` in the variable `ref` and gives the new
    value."""
    if validate_shape is False and _variable(ref).spec.known:
        value = as_tensor(value, ref.dtype)
        if not ref.shape.is_compatible_with(value.spec.shape):
            raise ValueError(f"To change its shape, make {ref.name} with validate_shape=False")
    return _result(_variable(ref).assign(value), name, "Assign")


def assign_add(ref: Any, value: Any, use_locking: Any = None, name: str | None = None) -> Any:
    """A tensor that, when it is run, adds `value` to the variable `ref` and gives the sum."""
    return _result(_variable(ref).assign_add(value), name, "AssignAdd")


def assign_sub(ref: Any, value: Any, use_locking: Any = None, name: str | None = None) -> Any:
    """A tensor that, when it is run, subtracts `value` from the variable `ref` and gives the
    rest."""
    return _result(_variable(ref).assign_sub(value), name, "AssignSub")


def _scattering(method: str) -> Callable[..., Any]:
    def scatter(
        ref: Any, indices: Any, updates: Any, use_locking: Any = None, name: str | None = None
    ) -> Any:
        by_rows = IndexedSlices(as_tensor(updates, ref.dtype), as_tensor(indices))
        operands = (indices, updates) if "_nd_" in method else (by_rows,)
        return _result(getattr(_variable(ref), method)(*operands), name, method)

    where = "at `indices` (..., k), which index its first k axes" if "_nd_" in method else "by rows"
    text = f"Apply `{method.rpartition('_')[2]}` with `updates` to parts of a variable, {where}."
    return documented(scatter, method, text)


scatter_update, scatter_add, scatter_sub, scatter_mul, scatter_div, scatter_min, scatter_max = (
    _scattering(f"scatter_{how}") for how in ("update", "add", "sub", "mul", "div", "min", "max")
)
scatter_nd_update, scatter_nd_add, scatter_nd_sub = (
    _scattering(f"scatter_nd_{how}") for how in ("update", "add", "sub")
)


def is_variable_initialized(variable: Any) -> Tensor:
    """Whether the session that runs this has a value for the variable."""
    return apply(IS_INITIALIZED, _variable(variable))


def report_uninitialized_variables(var_list: Any = None, name: str = "uninitialized") -> Tensor:
    """The names of the variables that have no value in the session that runs this."""
    variables = [*global_variables(), *local_variables()] if var_list is None else var_list
    names = constant([x.name.removesuffix(":0") for x in variables], dtypes.string)
    if not variables:
        return names
    return boolean_mask(names, ~stack(list(map(is_variable_initialized, variables))), name=name)
