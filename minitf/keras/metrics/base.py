"""A metric keeps its running sums in variables, so updating one is part of the step's own plan."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import minitf as tf

from ...core.context import context
from ...core.convert import as_tensor, shape_of
from ...core.tensor import Tensor
from ...core.variable import Variable
from ...v2.module import Trackable, by_name
from .. import initializers, masking
from ..config import floatx, numbered
from ..losses.weighing import converted, count_of, masked, same_rank
from ..serialization import Settings, snake_case


class Metric(Settings, Trackable):
    """Subclasses make state with `add_weight`, and write `update_state` and `result`."""

    is_metric = True  # so that a model does not count its state as weights
    default_name: str | None = None
    higher_is_better: bool | None = None  # what a callback's mode="auto" goes by

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        self.name = name or self.default_name or numbered(snake_case(type(self).__name__))
        self.dtype = tf.as_dtype(dtype or floatx()).name
        self._state: list[Variable] = []

    def __init_subclass__(cls) -> None:
        # Keras 2 and 3 spell it differently, and a subclass may define either.
        if reset := vars(cls).get("reset_state", vars(cls).get("reset_states")):
            cls.reset_state = cls.reset_states = reset  # type: ignore[method-assign]

    def add_weight(
        self,
        *args: Any,
        name: str | None = None,
        shape: Any = (),
        initializer: Any = "zeros",
        dtype: Any = None,
    ) -> Variable:
        """By position, Keras 2 takes (name, shape, initializer) and Keras 3 leaves out the name."""
        if args and isinstance(args[0], str):
            name, args = args[0], args[1:]
        shape, initializer, dtype = (*args, *(shape, initializer, dtype)[len(args) :])
        with context.using(graph=None, tapes=()):
            start = initializers.get(initializer or "zeros")(shape, dtype=dtype or self.dtype)
            self._state.append(Variable.hidden(start, name or "variable"))
        self.note_growth()
        return self._state[-1]

    add_variable = add_weight

    def add_sum(self, name: str, shape: tuple[int, ...] = ()) -> Variable:
        """State for a long sum. In float32 a count would stop growing at 2**24."""
        return self.add_weight(name, shape, dtype=tf.float64)

    @property
    def variables(self) -> list[Variable]:
        inner = metrics_among(vars(self).values())
        return [*self._state, *(variable for metric in inner for variable in metric.variables)]

    weights = variables

    def checkpoint_children(self) -> dict[str, Any]:
        children = {name: part for name, part in vars(self).items() if name != "_state"}
        return children | {"weights": by_name(self._state)}

    def update_state(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_state(self) -> None:
        for variable in self.variables:
            shape = variable.spec.shape
            variable.assign(np.zeros(shape, variable.dtype.numpy) if shape else 0)

    reset_states = reset_state

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        graph = context.graph
        before = len(graph.nodes) if graph else 0
        self.update_state(*args, **kwargs)
        if graph is None:
            return self.result()
        with graph.control_dependencies(graph.nodes[before:]):
            return self.result()

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}>"


_HOLDERS = (Metric, list, tuple, dict)


def metrics_among(attributes: Iterable[Any]) -> list[Metric]:
    """The metrics among an object's attributes, and those in lists and dicts of metrics."""
    found: list[Metric] = []
    for value in [x for x in attributes if isinstance(x, _HOLDERS)]:
        if isinstance(value, Metric):
            found.append(value)
        else:
            items = value.values() if isinstance(value, dict) else value
            found += metrics_among(items) if isinstance(next(iter(items), 0), Metric) else ()
    return found


def accumulate(variable: Variable, amount: Any) -> None:
    variable.assign_add(converted(amount, variable.dtype))


def _by_sample(values: Tensor, weight: Tensor | None, reduce: Any) -> tuple[Tensor, Tensor | None]:
    """One weighted value and one weight for each sample."""

    def down_to(rank: int, x: Tensor) -> Tensor:
        return reduce(x, list(range(rank, x.ndim))) if x.ndim and x.ndim > rank else x

    if weight is None:
        return down_to(1, values), None
    values, weight = same_rank(values, weight)
    values = down_to(weight.ndim, values) * weight
    return down_to(1, values), down_to(1, tf.broadcast_to(weight, shape_of(values)))


class Sum(Metric):
    default_name = "sum"

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total = self.add_sum("total")

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        weight = masked(sample_weight, masking.mask_of(values), self.dtype)
        values, _ = _by_sample(converted(values, self.dtype), weight, tf.reduce_sum)
        accumulate(self.total, tf.reduce_sum(values))

    def result(self) -> Tensor:
        return tf.cast(self.total, self.dtype)


class Mean(Metric):
    default_name: str | None = "mean"

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = self.add_sum("total"), self.add_sum("count")

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        weight = masked(sample_weight, masking.mask_of(values), self.dtype)
        values, weight = _by_sample(converted(values, self.dtype), weight, tf.reduce_mean)
        accumulate(self.total, tf.reduce_sum(values))
        accumulate(self.count, count_of(values) if weight is None else tf.reduce_sum(weight))

    def result(self) -> Tensor:
        return tf.cast(tf.math.divide_no_nan(self.total, self.count), self.dtype)


class MeanMetricWrapper(Mean):
    """The mean of `fn(y_true, y_pred)` over all samples so far."""

    default_name: str | None = None

    def __init__(
        self, fn: Callable[..., Any], name: str | None = None, dtype: Any = None, **options: Any
    ) -> None:
        own_name = getattr(fn, "__name__", "").strip("<>") or getattr(fn, "name", None)
        super().__init__(name or self.default_name or own_name, dtype)
        self.fn, self.options = fn, options

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:  # type: ignore[override]
        weight = masked(sample_weight, masking.mask_of(y_pred), self.dtype)
        y_true, y_pred = (converted(y, self.dtype) for y in (y_true, y_pred))
        super().update_state(as_tensor(self.fn(y_true, y_pred, **self.options)), weight)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.options
