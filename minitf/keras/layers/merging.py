"""Layers that make one tensor of several."""

import functools
from collections.abc import Callable
from typing import Any

import minitf as tf

from ...base.help import documented
from ...core.tensor import Tensor
from ...ops.joining import size_along
from .. import masking
from .builtin import Builtin


class Merge(Builtin):
    supports_masking = True
    _casts_integers = False
    _count: int | None = None  # how many inputs it takes, if that is fixed

    def __init__(self, *args: Any, keras2_masks: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.keras2_masks = keras2_masks  # for a model from one of its files

    def _merge(self, inputs: list[Tensor]) -> Tensor:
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
        return self._merge(list(inputs))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        """A step counts if it does in any input. In Keras 2, it had to in all."""
        given = [part for part in mask or () if part is not None]
        if not given or (len(given) < len(mask) and not self.keras2_masks):
            return None
        return functools.reduce(tf.logical_and if self.keras2_masks else tf.logical_or, given)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | ({"keras2_masks": True} if self.keras2_masks else {})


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
    """The sum of a list of tensors of one shape, as in a residual connection."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.add, inputs)


class Subtract(Merge):
    """The first of two tensors less the second."""

    _count = 2

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.subtract, inputs)


class Multiply(Merge):
    """The elementwise product of a list of tensors."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.multiply, inputs)


class Average(Merge):
    """The elementwise mean of a list of tensors."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return _folded(tf.add, inputs) / len(inputs)


class Extreme(Merge):
    def _among_unmasked(self, pick: Callable[[Any, Any], Tensor], inputs: list[Tensor]) -> Tensor:
        masks = [None if self.keras2_masks else masking.mask_of(x) for x in inputs]
        best, counts = inputs[0], masks[0]
        for x, mask in zip(inputs[1:], masks[1:]):
            x = x if mask is None else tf.where(mask[..., None], x, best)
            best = best if counts is None else tf.where(counts[..., None], best, x)
            best = _folded(pick, [best, x])
            counts = None if mask is None or counts is None else mask | counts
        return best


class Maximum(Extreme):
    """The elementwise largest of a list of tensors, leaving out masked steps."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return self._among_unmasked(tf.maximum, inputs)


class Minimum(Extreme):
    """The elementwise smallest of a list of tensors, leaving out masked steps."""

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return self._among_unmasked(tf.minimum, inputs)


class Concatenate(Merge):
    """A list of tensors, joined along an axis. Their other sizes must agree."""

    axis: int = -1

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        return tf.concat(inputs, self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        if mask is None or all(part is None for part in mask):
            return None
        axis = self.axis % inputs[0].ndim
        parts = [tf.ones_like(x[..., 0], tf.bool) if m is None else m for x, m in zip(inputs, mask)]
        return (
            tf.concat(parts, axis) if axis < parts[0].ndim else super().compute_mask(inputs, parts)
        )


def batch_dot(x: Any, y: Any, axes: Any = None) -> Tensor:
    """For each sample, the sum of products over one axis of `x` and one of `y`."""
    x, y = tf.convert_to_tensor(x), tf.convert_to_tensor(y)
    axes = [axes] * 2 if isinstance(axes, int) else axes or (-1, max(y.ndim - 2, 1))
    stacks, kept = [], []
    for operand, axis in zip((x, y), axes):
        others = [n for n in range(1, operand.ndim) if n != axis % operand.ndim]
        if len(others) != operand.ndim - 2:
            raise ValueError(f"A batch of dot products cannot sum over the batch axis: axes={axes}")
        kept += [size_along(operand, n) for n in others]
        moved = tf.transpose(operand, [0, *others, axis])
        stacks.append(tf.reshape(moved, [size_along(operand, 0), -1, size_along(operand, axis)]))
    products = tf.matmul(stacks[0], stacks[1], transpose_b=True)
    return tf.reshape(products, [size_along(x, 0), *(kept or [1])])


class Dot(Merge):
    """The dot product of each pair of samples; with `normalize`, their cosine."""

    axes: Any
    normalize: bool = False
    _count = 2

    def _merge(self, inputs: list[Tensor]) -> Tensor:
        axes = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        if self.normalize:
            inputs = [tf.nn.l2_normalize(x, axis) for x, axis in zip(inputs, axes)]
        return batch_dot(inputs[0], inputs[1], axes)

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None


def _as_function(kind: type[Merge]) -> Callable[..., Tensor]:
    def function(inputs: Any, **kwargs: Any) -> Tensor:
        return kind(**kwargs)(inputs)

    name = kind.__name__
    return documented(function, name.lower(), f"Calls a new `{name}` layer on a list of tensors.")


add, subtract, multiply, average = map(_as_function, (Add, Subtract, Multiply, Average))
maximum, minimum = map(_as_function, (Maximum, Minimum))


def concatenate(inputs: Any, axis: int = -1, **kwargs: Any) -> Tensor:
    """Calls a new `Concatenate` layer on a list of tensors."""
    return Concatenate(axis, **kwargs)(inputs)


def dot(inputs: Any, axes: Any = -1, normalize: bool = False, **kwargs: Any) -> Tensor:
    """Calls a new `Dot` layer on a list of two tensors."""
    return Dot(axes, normalize, **kwargs)(inputs)
