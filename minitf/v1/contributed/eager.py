"""`tf.contrib.eager`: gradients as functions of functions, from before tapes were public."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import minitf as tf

from ...base import nest
from ...keras import Model

__all__ = [
    "Iterator",
    "Network",
    "gradients_function",
    "implicit_gradients",
    "implicit_value_and_gradients",
    "num_gpus",
    "value_and_gradients_function",
]

Function = Callable[..., Any]


def _differentiable(f: Function, value: Any) -> Any:
    if value is None:
        raise ValueError(f"Cannot differentiate {f!r}, which returns None: is a `return` missing?")
    return value


def implicit_value_and_gradients(f: Function) -> Function:
    """A function that gives f's value, and (gradient, variable) for each variable that f uses."""

    def value_and_pairs(*args: Any, **kwargs: Any) -> tuple[Any, list[Any]]:
        with tf.GradientTape() as tape:
            value = _differentiable(f, f(*args, **kwargs))
        variables = list(tape.watched_variables())
        if not variables:
            raise ValueError("No trainable variables were accessed while the function ran.")
        return value, list(zip(tape.gradient(value, variables), variables))

    return value_and_pairs


def value_and_gradients_function(f: Function, params: Sequence[Any] | None = None) -> Function:
    """A function that gives f's value, and its gradient for each of `params`: names or places."""

    def value_and_gradients(*args: Any, dy: Any = None) -> tuple[Any, list[Any]]:
        names = list(inspect.signature(f).parameters)
        chosen = range(len(args)) if params is None else params
        places = [names.index(p) if isinstance(p, str) else p for p in chosen]
        # Copies, so that a tensor that is passed twice has a gradient for each place.
        given = [tf.identity(x) if n in places else x for n, x in enumerate(args)]
        sources = [given[place] for place in places]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            value = _differentiable(f, f(*given))
        return value, tape.gradient(
            nest.flatten(value), sources, dy if dy is None else nest.flatten(dy)
        )

    return value_and_gradients


def _second(function: Function) -> Function:
    return lambda *args, **kwargs: function(*args, **kwargs)[1]


def implicit_gradients(f: Function) -> Function:
    """A function that gives (gradient, variable) for each variable that f uses."""
    return _second(implicit_value_and_gradients(f))


def gradients_function(f: Function, params: Sequence[Any] | None = None) -> Function:
    """A function that gives f's gradient for each of `params`, by default all its arguments."""
    return _second(value_and_gradients_function(f, params))


class Iterator:
    """An eager iterator over a dataset."""

    def __init__(self, dataset: Iterable[Any]) -> None:
        self._elements = iter(dataset)

    def __iter__(self) -> "Iterator":
        return self

    def __next__(self) -> Any:
        """The next element."""
        return next(self._elements)

    next = __next__


class Network(Model):
    """A model that is told of its layers."""

    _layers_attribute = "_tracked"

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)

    def track_layer(self, layer: Any) -> Any:
        """Count a layer's weights among the network's, and return the layer."""
        self._tracked = [*getattr(self, "_tracked", ()), layer]
        return layer


def num_gpus() -> int:
    """Zero."""
    return 0
