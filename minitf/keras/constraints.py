"""`keras.constraints`: functions that an optimizer applies to a weight after each update."""

from typing import Any

import minitf as tf

from .config import epsilon
from .serialization import Settings, getter, subclasses
from .serialization import serialize as serialize


class Constraint(Settings):
    """A function that an optimizer applies to a weight after each update. Subclass `__call__`."""

    def __call__(self, w: Any) -> Any:
        return w


def _with_norm_between(w: Any, low: float, high: float, axis: Any, rate: float = 1.0) -> Any:
    norms = tf.sqrt(tf.reduce_sum(tf.square(w), axis, keepdims=True))
    wanted = rate * tf.clip_by_value(norms, low, high) + (1 - rate) * norms
    return w * (wanted / (epsilon() + norms))


class MaxNorm(Constraint):
    """Scales down the slices along `axis` whose length is above `max_value`."""

    def __init__(self, max_value: float = 2, axis: Any = 0) -> None:
        self.max_value, self.axis = max_value, axis

    def __call__(self, w: Any) -> Any:
        return _with_norm_between(w, 0, self.max_value, self.axis)


class MinMaxNorm(Constraint):
    """Moves the lengths of the slices along `axis` into a range, by the share `rate` of the way."""

    def __init__(
        self, min_value: float = 0.0, max_value: float = 1.0, rate: float = 1.0, axis: Any = 0
    ) -> None:
        self.min_value, self.max_value, self.rate, self.axis = min_value, max_value, rate, axis

    def __call__(self, w: Any) -> Any:
        return _with_norm_between(w, self.min_value, self.max_value, self.axis, self.rate)


class UnitNorm(Constraint):
    """Scales each slice along `axis` to a length of 1."""

    def __init__(self, axis: Any = 0) -> None:
        self.axis = axis

    def __call__(self, w: Any) -> Any:
        return _with_norm_between(w, 1, 1, self.axis)


class NonNeg(Constraint):
    """Sets negative values to 0."""

    def __call__(self, w: Any) -> Any:
        return tf.maximum(w, 0)


max_norm = maxnorm = MaxNorm
non_neg = nonneg = NonNeg
unit_norm = unitnorm = UnitNorm
min_max_norm = MinMaxNorm

get = deserialize = getter(subclasses(globals(), Constraint), "constraint")
