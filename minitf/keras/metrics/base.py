"""A metric keeps its running sums in variables, so updating one is part of the step's own plan."""

import contextlib
import inspect
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

import minitf as tf

from ...core.context import context
from ...core.convert import as_tensor
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...core.variable import Variable
from ...ops.autograph import converted
from ...v2.module import Trackable, by_name, parts_in
from .. import initializers, losses, masking
from ..calling import caller
from ..config import floatx, numbered
from ..losses.weighing import cast_to, count_of, masked, same_rank
from ..serialization import Settings, snake_case

# The metrics that were called inside layers, by the ids of their results, for `Layer.add_metric`.
sources: dict[int, "Metric"] = {}


class Metric(Settings, Trackable):
    """A score that is kept up to date batch by batch. Subclasses make state with `add_weight`,
    and write `update_state` and `result`."""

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
        name: Any = None,
        shape: Any = None,
        initializer: Any = None,
        dtype: Any = None,
        aggregation: Any = None,  # how replicas combine it, of which there is one
    ) -> Variable:
        """A new variable of its state: by default a scalar zero."""
        if not isinstance(name, str | None):  # Keras 3's order leaves out the name
            name, shape, initializer = None, name, initializer or shape
        shape = () if shape is None else shape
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
        """The variables of its state, and of the metrics among its attributes."""
        inner = parts_in(vars(self).values(), Metric)
        return [*self._state, *(variable for metric in inner for variable in metric.variables)]

    weights = variables

    def checkpoint_children(self) -> dict[str, Any]:
        children = {name: part for name, part in vars(self).items() if name != "_state"}
        return children | {"weights": by_name(self._state)}

    def update_state(self, *args: Any, **kwargs: Any) -> Any:
        """Take a batch into account: usually `(y_true, y_pred, sample_weight=None)`."""
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Any:
        """The score of all the batches since the last reset."""
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_state(self) -> None:
        """Forget all batches, by setting the state to zero."""
        for variable in self.variables:
            shape = variable.spec.shape
            variable.assign(np.zeros(shape, variable.dtype.numpy) if shape else 0)

    reset_states = reset_state

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`update_state`, and then `result`."""
        graph = context.graph
        before = len(graph.nodes) if graph else 0
        converted(self.update_state)(*args, **kwargs)
        if graph is None:
            result = self.result()
        else:
            with graph.control_dependencies(graph.nodes[before:]):
                result = converted(self.result)()
        if caller.is_inside and tf.is_tensor(result):
            sources[id(result)] = self
            weakref.finalize(result, sources.pop, id(result), None)
        return result

    @contextlib.contextmanager
    def _holding(self, values: Sequence[Any]) -> Iterator[None]:
        variables = self.variables
        before = [variable.read_value() for variable in variables]
        try:
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)
            yield
        finally:
            for variable, value in zip(variables, before):
                variable.assign(value)

    def stateless_update_state(
        self, metric_variables: Any, *args: Any, **kwargs: Any
    ) -> list[Tensor]:
        """The state after an update of `metric_variables`. The metric's own stays as it is."""
        with self._holding(metric_variables):
            self.update_state(*args, **kwargs)
            return list(map(tf.identity, self.variables))

    def stateless_result(self, metric_variables: Any) -> Any:
        """The result for the state `metric_variables`."""
        with self._holding(metric_variables):
            return tf.nest.map_structure(tf.identity, self.result())

    def stateless_reset_state(self) -> list[Tensor]:
        """The state of a metric that has seen nothing. The metric's own stays as it is."""
        with self._holding(self.variables):
            self.reset_state()
            return list(map(tf.identity, self.variables))

    def get_config(self) -> dict[str, Any]:
        """The arguments that make it again. A subclass adds its own."""
        ours = next(kind for kind in type(self).__mro__ if kind.__module__.startswith(__package__))
        names = {*inspect.signature(ours).parameters} & {*vars(self)} - {"fn", "options"}
        return {name: vars(self)[name] for name in sorted({"name", "dtype", *names})}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}>"


def accumulate(variable: Variable, amount: Any) -> None:
    variable.assign_add(cast_to(amount, variable.dtype))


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
    """The weighted sum of all the values so far."""

    default_name = "sum"

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total = self.add_sum("total")

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        weight = masked(sample_weight, masking.mask_of(values), self.dtype)
        values, _ = _by_sample(cast_to(values, self.dtype), weight, tf.reduce_sum)
        accumulate(self.total, tf.reduce_sum(values))

    def result(self) -> Tensor:
        return tf.cast(self.total, self.dtype)


class Mean(Metric):
    """The weighted mean of all the values so far."""

    default_name: str | None = "mean"

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.total, self.count = self.add_sum("total"), self.add_sum("count")

    def update_state(self, values: Any, sample_weight: Any = None) -> None:
        weight = masked(sample_weight, masking.mask_of(values), self.dtype)
        values, weight = _by_sample(cast_to(values, self.dtype), weight, tf.reduce_mean)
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
        is_loss = isinstance(fn, losses.Loss) or fn in losses.BY_NAME.values()
        if is_loss and self.higher_is_better is None:
            self.higher_is_better = False
        elif getattr(fn, "__module__", None) == f"{__package__}.means":  # the scores
            self.higher_is_better = True

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:  # type: ignore[override]
        weight = masked(sample_weight, masking.mask_of(y_pred), self.dtype)
        y_true, y_pred = (cast_to(y, self.dtype) for y in (y_true, y_pred))
        super().update_state(as_tensor(converted(self.fn)(y_true, y_pred, **self.options)), weight)

    def get_config(self) -> dict[str, Any]:
        takes_fn = type(self).__init__ is MeanMetricWrapper.__init__
        return super().get_config() | self.options | ({"fn": self.fn} if takes_fn else {})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        if isinstance(config.get("fn"), dict):  # as a file has it
            config = config | {"fn": tf.keras.metrics.get(config["fn"])}
        return cls(**config)
