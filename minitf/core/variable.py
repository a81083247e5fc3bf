"""A variable is the one thing that changes: it holds an array that updates write in place.

Reading gives a tensor that shares the array. If such a tensor is still alive at the next update,
the variable moves to a copy first, so a tensor never changes and an unshared update copies nothing.
A variable made in a graph has no array: each session keeps its own.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import shapes
from ..base.dtypes import DTypeLike
from ..base.errors import DTypeError, ShapeError
from ..compiler.errors import uninitialised
from ..compiler.ir import Node, Op, Spec
from ..compiler.memory import private_array
from ..kernels import copy as copying
from ..kernels.elementwise import elementwise
from .apply import allocate, apply, graph_of, per_input
from .context import context, init_scope, outermost_graph
from .convert import Convertible, as_tensor, convert_to_tensor
from .tensor import Tensor, TensorLike, describe

READ = Op(
    "ReadVariable",
    infer=lambda variable: variable,
    python=lambda array: array,
    lower=lambda out, variable: variable,
    gradient=per_input(lambda gradient, value, variable: gradient),
    is_read=True,
)


def check_update(variable: Spec, value: Spec, resize: bool = False) -> tuple[()]:
    if value.dtype is not variable.dtype:
        raise DTypeError(
            f"the value must have the variable's dtype: tf.cast(x, {variable.dtype!r})"
        )
    if not resize and not shapes.compatible(variable.shape, value.shape):
        raise ShapeError("the value must have the variable's shape")
    return ()


def replace_array(variable: Variable, value: np.ndarray, resize: bool = False) -> None:
    variable.array = private_array(Spec(variable.dtype, value.shape), value)


ASSIGN = Op(
    "Assign",
    infer=check_update,
    python=replace_array,
    lower=lambda variable, value, resize=False: None if resize else copying.copy(variable, value),
    writes=1,
    overwrites=True,
)


def _update(name: str, formula: Callable[[Any, Any], Any]) -> Op:
    return Op(
        name,
        infer=check_update,
        python=lambda variable, x: replace_array(variable, np.asarray(formula(variable.now(), x))),
        lower=lambda variable, x: elementwise(formula, [variable], [variable, x]),
        writes=1,
    )


ASSIGN_ADD = _update("AssignAdd", lambda variable, delta: variable + delta)
ASSIGN_SUB = _update("AssignSub", lambda variable, delta: variable - delta)


class Variable(TensorLike):
    """A tensor that can be changed, such as a weight. Its dtype and shape stay, unless `shape`
    leaves sizes open. Tapes watch it and optimizers update it, if it is `trainable`.

    >>> v = tf.Variable([1.0, 2.0])
    >>> v.assign_add([0.5, 0.5]).numpy().tolist()
    [1.5, 2.5]
    """

    is_variable = True
    initializer: Node | None = None  # in a graph, the node that gives it its first value
    initial_value: Any = None
    _snapshot: Any = None
    _default: np.ndarray | None = None

    def __init__(
        self,
        initial_value: Convertible | Callable[[], Convertible] | None = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: object = None,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        constraint: Callable[[Tensor], Tensor] | None = None,
        synchronization: object = None,
        aggregation: object = None,
        shape: shapes.ShapeLike = None,
    ) -> None:
        if initial_value is None:
            raise ValueError("A variable needs an initial_value")
        self.trainable = trainable is None or bool(trainable)
        self.constraint = constraint
        self.node = self.array = None
        self.graph = outermost_graph() or graph_of([initial_value])
        if self.graph is not None and self.graph.is_function:
            self.graph = None
        with init_scope():
            initial_value = initial_value() if callable(initial_value) else initial_value
        with context.using(tapes=()):
            value = convert_to_tensor(initial_value, dtype, name="initial_value")
        if value.array is None and value.graph.is_function:
            value = value.graph.lift(value)
        declared = value.spec.shape if shape is None else shapes.as_shape(shape)
        self.spec = Spec(value.dtype, declared if validate_shape else None)
        check_update(self.spec, value.spec)
        context.variables_made += 1
        if self.graph is None:
            self.name = f"{name or 'Variable'}:0"
            replace_array(self, value.array)
        else:
            self._join_graph(value, name or "Variable", validate_shape and shape is None)

    def _join_graph(self, value: Tensor, name: str, needs_shape: bool) -> None:
        if needs_shape and not value.spec.known:
            raise ValueError(f"A variable's initial_value needs a known shape, not {value.spec}")
        name = name[:-1] if name[-1] == "/" else self.graph.unique_name(name)
        self.name = f"{name}:0"
        self.initial_value = value
        with context.using(graph=self.graph, tapes=()), self.graph.control_dependencies(None):
            apply(ASSIGN, self, value, name=f"{name}/Assign/", resize=not self.spec.known)
            self.initializer = self.graph.nodes[-1]
            self._snapshot = apply(READ, self, name=f"{name}/")
        self.graph.adopt(self)

    @classmethod
    def hidden(cls, value: Convertible, name: str) -> Variable:
        """State of the engine's own, such as a random op's counter. It is listed nowhere, and
        starts from `value` in every session without an initializer."""
        made = context.variables_made
        with context.using(graph=None):
            variable = cls(value, trainable=False, name=name)
        context.variables_made = made
        variable.graph = outermost_graph()
        if variable.graph is not None:
            variable._default = variable.array
            variable.array = None
        return variable

    def for_session(self) -> Variable:
        """An eager copy of a graph's variable, to hold one session's value."""
        own = copy.copy(self)
        own.graph = own._snapshot = None
        if self._default is not None:
            replace_array(own, self._default)
        return own

    def now(self) -> np.ndarray:
        """Its own array, which the next update may overwrite."""
        if self.array is None:
            raise uninitialised(self)
        return self.array

    def _as_tensor(self) -> Tensor:
        graph = context.graph
        if graph is None and self.array is not None and self.spec.known:
            tensor = allocate(Tensor)
            tensor.spec = self.spec
            tensor.array = self.array
            tensor.node = None
        elif self._snapshot is not None and graph in (None, self.graph) and not self.graph.controls:
            # One read serves a whole run, so a loss fetched beside an update is that before it.
            tensor = self._snapshot
        else:
            return self.read_value()
        for tape in context.tapes:
            tape.record(READ, (self,), {}, (tensor,))
        return tensor

    def read_value(self) -> Tensor:
        """Its present value, as a tensor that later updates do not change."""
        return apply(READ, self)

    value = read_value

    def concrete(self, purpose: str) -> np.ndarray:
        is_eager = context.graph is None and self.graph is None
        return self.now() if is_eager else self.read_value().concrete(purpose)

    def update(self, op: Op, *operands: TensorLike, name: str | None = None, **attrs: Any) -> Any:
        """Apply an op that writes this variable. In a session's graph, the result is a tensor of
        the new value, which runs the update when it is fetched; elsewhere the variable itself."""
        apply(op, self, *operands, name=name, **attrs)
        graph = context.graph or graph_of([self, *operands])
        if graph is None or (graph.is_function and self.graph is None):
            return self
        with graph.as_default(), graph.control_dependencies([graph.nodes[-1]]):
            return self.read_value()

    def assign(
        self,
        value: Convertible,
        use_locking: bool | None = None,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Give it a new value of the same shape. In a 1.x graph, that happens when the result is
        run."""
        value = as_tensor(value, self.dtype)
        if not self.spec.known and not shapes.compatible(self.spec.shape, value.spec.shape):
            raise ShapeError(f"Assign: a variable of {self.spec} cannot take {value.spec}")
        return self.update(ASSIGN, value, name=name, resize=not self.spec.known)

    def assign_add(
        self,
        delta: Convertible,
        use_locking: bool | None = None,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Add a value of its own shape to it."""
        return self.update(ASSIGN_ADD, as_tensor(delta, self.dtype), name=name)

    def assign_sub(
        self,
        delta: Convertible,
        use_locking: bool | None = None,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        """Subtract a value of its own shape from it."""
        return self.update(ASSIGN_SUB, as_tensor(delta, self.dtype), name=name)

    def initialized_value(self) -> Tensor:
        """Its value, for another variable to start from."""
        return self._as_tensor()

    def eval(self, session: object = None) -> Any:  # type: ignore[override]
        """Its value in the given session, or in the default one."""
        return super().eval(None, session)

    @property
    def op(self) -> Any:
        """The node of the graph that reads it."""
        return self._as_tensor().op

    def __deepcopy__(self, memo: object) -> Variable:
        return copy.copy(self)

    def __setstate__(self, state: Any) -> None:
        for part in state:
            for name, value in part.items():
                setattr(self, name, value)
        if self.array is not None:
            replace_array(self, self.array)

    def __repr__(self) -> str:
        head = f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}"
        if self.array is None or context.graph is not None:
            return head + ">"
        return f"{head}, numpy={describe(self.array, repr)}>"
