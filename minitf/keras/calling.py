"""How a layer's arguments are prepared and checked, and what it inherits from its caller."""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..base import nest, shapes
from ..base.dtypes import DType
from ..base.errors import ShapeError
from ..base.shapes import TensorShape
from ..core.context import context, init_scope
from ..core.convert import as_tensor, is_tensor, static
from ..core.function import Function
from ..core.tensor import Tensor
from ..ops.logic import cast, select
from ..ops.shape import expand_dims
from .config import learning_phase
from .symbolic import SKETCH

NEVER = 1 << 30  # the position of a parameter that cannot be given by position


class Caller(threading.local):
    """What the layers that are running in this thread hand down to those that they call."""

    is_inside = False  # some layer's `call`
    training: Any = None
    turn = 0  # tells one outermost call from the next
    building: Any = None  # the layer that is being built on its way to being called
    allowance: float = np.inf  # how many more values may be allocated for weights
    dropout_masks: dict[Any, Tensor] | None = None  # those that last for a whole sequence


caller = Caller()


def eagerly() -> contextlib.AbstractContextManager[None]:
    """Outside any graph and tape, even in a 1.x program."""
    return context.using(graph=None, tapes=())


def weight_scope() -> contextlib.AbstractContextManager[None]:
    """Weights belong to a session's graph only if their layer is being called on its tensors."""
    return init_scope() if caller.is_inside or caller.building is not None else eagerly()


def training_flag(training: Any) -> bool | Tensor:
    """A `training` argument as a bool, or as a tensor if only a run can tell."""
    training = learning_phase() if training is None else training
    training = static(training) if is_tensor(training) else training
    return cast(training, "bool") if is_tensor(training) else bool(training)


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`x` in training, and otherwise `alt`. Either may be a function that gives the value."""
    training = training_flag(training)
    if isinstance(training, bool):
        return _value_of(x if training else alt)
    return switch(training, x, alt)  # computing both keeps the step in one native plan


def _value_of(x: Any) -> Any:
    return x() if callable(x) else x


def switch(condition: Any, then_expression: Any, else_expression: Any) -> Tensor:
    """One value or the other, by a condition that covers their leading axes."""
    condition, chosen = cast(condition, "bool"), as_tensor(_value_of(then_expression))
    while 0 < (condition.ndim or 0) < chosen.ndim:
        condition = expand_dims(condition, -1)
    return select(condition, chosen, _value_of(else_expression))


class Form(NamedTuple):
    """Which of Keras's special arguments a `call` method takes, and in which positions."""

    first: str | None  # the name of its first parameter
    training: int | None
    mask: int | None
    training_default: Any
    takes_any_keyword: bool
    uncompiled: Callable[..., Any] | None = None  # the method itself, if it is a tf.function


@functools.lru_cache(maxsize=1024)
def _form_of(function: Callable[..., Any], skipped: int) -> Form:
    parameters = list(inspect.signature(function).parameters.values())[skipped:]
    places = {p.name: NEVER if p.kind is p.KEYWORD_ONLY else n for n, p in enumerate(parameters)}
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    return Form(
        next(iter(places), None),
        places.get("training"),
        places.get("mask"),
        defaults.get("training"),
        any(p.kind is p.VAR_KEYWORD for p in parameters),
    )


def form_of(call: Any) -> Form:
    function = getattr(call, "__func__", call)
    body = inspect.unwrap(function)
    form = _form_of(getattr(body, "__func__", body), 0 if function is call else 1)
    return (
        form._replace(uncompiled=function.python_function)
        if isinstance(function, Function)
        else form
    )


def as_inputs(inputs: Any, floats: DType | None, of_integers: bool = False) -> Any:
    """Arrays and lists of numbers become tensors, and floats of another width become `floats`."""

    def convert(x: Any) -> Any:
        if isinstance(x, np.ndarray | np.generic) or hasattr(x, "to_numpy"):
            x = as_tensor(x)
        if floats and is_tensor(x) and x.dtype is not floats:
            is_count = x.dtype.is_integer or x.dtype.is_bool
            return cast(x, floats) if x.dtype.is_floating or (of_integers and is_count) else x
        return as_tensor(x) if getattr(x, "is_variable", False) else x

    leaves = nest.flatten(inputs) if isinstance(inputs, list) else None
    if leaves and all(isinstance(leaf, int | float | np.number) for leaf in leaves):
        return convert(as_tensor(inputs))
    return nest.map_structure(convert, inputs)


def shapes_of(inputs: Any) -> Any:
    return nest.map_structure(lambda x: TensorShape(x.spec.shape) if is_tensor(x) else None, inputs)


def as_shapes(value: Any) -> Any:
    """What a program wrote for a shape or a structure of them, with TensorShapes as the leaves."""
    if isinstance(value, Mapping):
        return {key: as_shapes(part) for key, part in value.items()}
    if isinstance(value, list | tuple) and any(
        isinstance(part, list | tuple | dict | TensorShape) for part in value
    ):
        return [as_shapes(part) for part in value]
    return None if value is None else TensorShape(value)


def _is_within(graph: Any, outer: Any) -> bool:
    while graph is not None and graph is not outer:
        graph = getattr(graph, "parent", None)
    return graph is not None


def is_sketching() -> bool:
    """Whether a layer is being run for its shapes, if only in one of its branches or loops."""
    return _is_within(context.graph, SKETCH)


def is_current(loss: Any) -> bool:
    """Whether an added loss can still be used: it is not left over from a trace that has ended."""
    graph = getattr(loss, "graph", None)
    is_open = getattr(graph, "is_open", True)
    if not is_open and _is_within(graph, context.graph) and context.graph.is_function:
        raise ValueError(
            f"A layer added the loss {loss!r} inside a branch, a loop or a tf.function, which it "
            "cannot leave. Compute it there and call add_loss after, or compile with "
            "run_eagerly=True."
        )
    return is_open and graph is not SKETCH


class InputSpec:
    """What a layer requires of an input. `axes` gives the sizes of some of them."""

    def __init__(
        self,
        dtype: Any = None,
        shape: Any = None,
        ndim: int | None = None,
        max_ndim: int | None = None,
        min_ndim: int | None = None,
        axes: dict[int, int] | None = None,
    ) -> None:
        self.dtype, self.shape, self.axes = dtype, shapes.as_shape(shape), axes or {}
        self.ndim, self.max_ndim, self.min_ndim = ndim, max_ndim, min_ndim

    def complaint(self, x: Tensor) -> str | None:
        """The requirement that `x` breaks, if any."""
        shape = x.spec.shape
        if self.dtype is not None and x.dtype != self.dtype:
            return f"dtype={self.dtype}"
        if shape is None:
            return None
        if self.ndim not in (None, len(shape)):
            return f"ndim={self.ndim}"
        if len(shape) < (self.min_ndim or 0):
            return f"min_ndim={self.min_ndim}"
        if self.max_ndim is not None and len(shape) > self.max_ndim:
            return f"max_ndim={self.max_ndim}"
        for axis, size in self.axes.items():
            if not -len(shape) <= axis < len(shape) or shape[axis] not in (None, size):
                return f"axis {axis} to have size {size}"
        return None if shapes.compatible(self.shape, shape) else f"shape={self.shape}"


def check_inputs(name: str, requirements: Any, inputs: Any) -> None:
    for index, (spec, x) in enumerate(zip(nest.flatten(requirements), nest.flatten(inputs))):
        if spec is not None and isinstance(x, Tensor) and (expected := spec.complaint(x)):
            raise ShapeError(
                f"Input {index} of layer {name!r} is incompatible with the layer: expected "
                f"{expected}, but it has shape {x.spec.shape} and dtype {x.dtype.name}"
            )
