"""`keras.regularizers`: penalties on large weights or outputs, which are added to the loss."""

import math
from typing import Any

import minitf as tf

from .serialization import Settings, getter, subclasses
from .serialization import serialize as serialize


class Regularizer(Settings):
    """A function from a weight or an output to a penalty in the loss. Subclass `__call__`."""

    def __call__(self, x: Any) -> Any:
        return 0.0


def _factor(value: float | None) -> float:
    if value is not None and not 0 <= float(value) < math.inf:
        raise ValueError(f"A regularizer's factor must be finite and not negative, unlike {value}")
    return float(value or 0)


def _penalty(x: Any, l1: float, l2: float) -> Any:
    terms = [
        factor * tf.reduce_sum(f(x)) for factor, f in ((l1, tf.abs), (l2, tf.square)) if factor
    ]
    return tf.add_n(terms) if terms else tf.zeros((), x.dtype)


class L1L2(Regularizer):
    """l1 * sum(|x|) + l2 * sum(x ** 2)."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = _factor(l1), _factor(l2)

    def __call__(self, x: Any) -> Any:
        return _penalty(x, self.l1, self.l2)


class L1(Regularizer):
    """l1 * sum(|x|), which draws weights to exactly 0."""

    def __init__(self, l1: float = 0.01, l: float | None = None) -> None:  # noqa: E741
        self.l1 = _factor(l1 if l is None else l)

    def __call__(self, x: Any) -> Any:
        return _penalty(x, self.l1, 0)


class L2(Regularizer):
    """l2 * sum(x ** 2), which keeps weights small.

    >>> float(tf.keras.regularizers.L2(0.5)(tf.constant([1.0, 3.0])))
    5.0
    """

    def __init__(self, l2: float = 0.01, l: float | None = None) -> None:  # noqa: E741
        self.l2 = _factor(l2 if l is None else l)

    def __call__(self, x: Any) -> Any:
        return _penalty(x, 0, self.l2)


l1, l2, l1_l2 = L1, L2, L1L2

get = deserialize = getter(subclasses(globals(), Regularizer), "regularizer")
