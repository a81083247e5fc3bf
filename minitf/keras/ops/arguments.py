"""NumPy's and Keras's conventions for sizes, axes and the place of the channels."""

from collections.abc import Callable, Sequence
from typing import Any

import minitf as tf

from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.joining import size_along
from .. import config


def sizes_of(x: Any) -> tuple[Any, ...]:
    """Each size as a number, or as a tensor if only a run can tell."""
    x = as_tensor(x)
    if x.spec.shape is None:
        raise ValueError(f"keras.ops needs to know how many axes {x!r} has")
    return tuple(size_along(x, axis) for axis in range(x.ndim))


def listed(value: Any, count: int = 1) -> Any:
    """Sizes or axes, of which a single one may stand for `count` that are alike."""
    is_several = isinstance(value, Sequence | tf.TensorShape) or getattr(value, "ndim", 0) > 0
    return value if is_several else [value] * count


def flat_unless(x: Any, axis: Any) -> tuple[Tensor, Any]:
    """`axis=None` means the flattened array."""
    return (tf.reshape(x, [-1]), 0) if axis is None else (as_tensor(x), axis)


def at_least(x: Any, rank: int) -> Tensor:
    x = as_tensor(x)
    return x[(None,) * (rank - x.ndim)] if x.ndim < rank else x


def channels_last(op: Callable[[Tensor], Tensor], x: Any, data_format: str | None) -> Tensor:
    """`op` on a batch with its channels last, whichever format it comes in."""
    x, chosen = as_tensor(x), data_format or config.image_data_format()
    if config.one_of(chosen, config.DATA_FORMATS, "data_format") == "channels_last":
        return op(x)
    y = op(tf.transpose(x, [0, *range(2, x.ndim), 1]))
    return tf.transpose(y, [0, x.ndim - 1, *range(1, x.ndim - 1), *range(x.ndim, y.ndim)])
