"""Ops on tensors that only 1.x has, or that meant something else then."""

from collections.abc import Callable
from typing import Any, NamedTuple

import minitf as tf

from ..base.errors import ShapeError
from ..base.help import documented
from ..base.shapes import compatible
from ..core.convert import as_tensor, static_now
from ..core.tensor import Tensor
from ..ops.elementwise import pair

__all__ = [
    "batch_gather",
    "clip_by_average_norm",
    "constant",
    "div",
    "setdiff1d",
    "to_double",
    "to_float",
    "to_int32",
    "to_int64",
    "verify_tensor_all_finite",
    "where",
]


class _Difference(NamedTuple):
    out: Tensor
    idx: Tensor


def constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> Tensor:
    """A node with a fixed value. With `shape`, the value is reshaped, or a single one repeated.

    >>> with v1.Graph().as_default():
    ...     v1.constant(0.1, shape=[10])
    <tf.Tensor 'Const:0' shape=(10,) dtype=float32>
    """
    if verify_shape and shape is not None:
        given, wanted = as_tensor(value).spec.shape, tf.TensorShape(static_now(shape, "a shape"))
        if wanted != given:
            raise TypeError(f"Expected Tensor's shape: {wanted}, got {given}.")
    return tf.constant(value, dtype, shape, name)


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Python 2's division: integers round down."""
    x, y = pair(x, y)
    return (tf.math.floordiv if x.dtype.is_integer else tf.realdiv)(x, y, name or "div")


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """Nothing broadcasts, and a vector of conditions chooses whole rows."""
    if x is None or y is None:
        return tf.where(condition, x, y, name)
    condition, (x, y) = as_tensor(condition, tf.bool), pair(x, y)
    if x.ndim is None or condition.ndim is None:  # only a run can tell whether it is by rows
        ones = tf.ones([tf.rank(x) - tf.rank(condition)], tf.int32)
        spread = tf.reshape(condition, tf.concat([tf.shape(condition), ones], 0))
        chosen = tf.where(spread, x, y, name)
        chosen.set_shape(x.shape.merge_with(y.shape))
        return chosen
    by_rows = condition.ndim == 1 and x.ndim > 1
    expected = () if condition.ndim == 0 else x.spec.shape[:1] if by_rows else x.spec.shape
    if not compatible(x.spec.shape, y.spec.shape) or not compatible(condition.spec.shape, expected):
        raise ShapeError(
            f"where needs x and y of one shape, and a condition for each value or each row, "
            f"not {condition.spec}, {x.spec} and {y.spec}. tf.where_v2 broadcasts."
        )
    if by_rows:
        condition = tf.reshape(condition, [-1] + [1] * (x.ndim - 1))
    return tf.where(condition, x, y, name)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    """For each row of `indices` (..., k), those items of the same row of `params`."""
    indices = as_tensor(indices)
    return tf.gather(params, indices, batch_dims=indices.ndim - 1, name=name)


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Tensor:
    """Scale `t` down so that its L2 norm, divided by its size, is at most `clip_norm`."""
    t = as_tensor(t)
    return tf.clip_by_norm(t, clip_norm * tf.cast(tf.size(t), t.dtype), name=name)


def setdiff1d(
    x: Any, y: Any, index_dtype: Any = tf.int32, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The values of `x` that are not in `y`, and their places."""
    x, y = pair(x, y)
    places = tf.where(tf.reduce_all(tf.not_equal(x[:, None], y), 1))[:, 0]
    return _Difference(tf.gather(x, places, name=name), tf.cast(places, index_dtype))


def verify_tensor_all_finite(t: Any, msg: str, name: str | None = None) -> Tensor:
    """`t` itself, or an error with `msg` if it holds NaN or infinity."""
    return tf.debugging.check_numerics(t, msg, name)


def _casting(label: str, dtype: tf.DType) -> Callable[..., Tensor]:
    def convert(x: Any, name: str | None = None) -> Tensor:
        return tf.cast(x, dtype, name)

    return documented(convert, label, f"`x` cast to {dtype.name}.")


to_float, to_double = _casting("to_float", tf.float32), _casting("to_double", tf.float64)
to_int32, to_int64 = _casting("to_int32", tf.int32), _casting("to_int64", tf.int64)
