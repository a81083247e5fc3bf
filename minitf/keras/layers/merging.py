"""Layers that make one tensor of several."""

import functools
from collections.abc import Callable
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ..backend import batch_dot
from .builtin import Builtin


class Merge(Builtin):
    supports_masking = True
    _casts_integers = False
    _count: int | None = None  # how many inputs it takes, if that is fixed

    def merge(self, inputs: list[Tensor]) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Any) -> Tensor:
        if (
            not isinstance(inputs, list | tuple)
            or not inputs
            or self._count not in (None, len(inputs))
        ):
            raise ValueError(
                f"Layer {self.name!r} must be called on a list of {self._count or 'some'} tensors"
            )
        if len({x.dtype for x in inputs}) > 1:
            inputs = [tf.cast(x, self.dtype) for x in inputs]
        return self.merge(list(inputs))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        """A step counts if it does in any input."""
        if mask is None or any(part is None for part in mask):
            return None
        return functools.reduce(tf.logical_or, mask)


def _folded(combine: Callable[[Any, Any], Tensor], inputs: list[Tensor]) -> Tensor:
    """An input of lower rank gains axes after the batch axis."""
    rank = max(x.ndim for x in inputs)
    return functools.reduce(
        combine,
        [
            x if x.ndim == rank else tf.expand_dims(x, [*range(1, 1 + rank - x.ndim)])
            for x in inputs
        ],
    )


class Add(Merge):
    def merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.add, inputs)


class Subtract(Merge):
    _count = 2

    def merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.subtract, inputs)


class Multiply(Merge):
    def merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.multiply, inputs)


class Average(Merge):
    def merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.add, inputs) / len(inputs)


class Maximum(Merge):
    def merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.maximum, inputs)


class Minimum(Merge):
    def merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.minimum, inputs)


class Concatenate(Merge):
    axis: int = -1

    def merge(self, inputs: list[Tensor]) -> Tensor:
        return tf.concat(inputs, self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        if mask is None or all(part is None for part in mask):
            return None
        axis = self.axis % inputs[0].ndim
        parts = [tf.ones_like(x[..., 0], tf.bool) if m is None else m for x, m in zip(inputs, mask)]
        return (
            tf.concat(parts, axis) if axis < parts[0].ndim else super().compute_mask(inputs, parts)
        )


class Dot(Merge):
    """The dot product of each pair of samples; with `normalize`, their cosine."""

    axes: Any
    normalize: bool = False
    _count = 2

    def merge(self, inputs: list[Tensor]) -> Tensor:
        axes = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        if self.normalize:
            inputs = [tf.nn.l2_normalize(x, axis) for x, axis in zip(inputs, axes)]
        return batch_dot(inputs[0], inputs[1], axes)

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None


def _as_function(kind: type[Merge]) -> Callable[..., Tensor]:
    return lambda inputs, *args, **kwargs: kind(*args, **kwargs)(inputs)


add, subtract, multiply, average = map(_as_function, (Add, Subtract, Multiply, Average))
maximum, minimum, concatenate, dot = map(_as_function, (Maximum, Minimum, Concatenate, Dot))
