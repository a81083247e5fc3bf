"""What losses and metrics share: lining up labels with predictions, and weighing the samples."""

from typing import Any

import minitf as tf

from ...core.convert import as_tensor
from ...core.primitives import shape_of
from ...core.tensor import Tensor


def cast_to(value: Any, dtype: Any) -> Tensor:
    return tf.cast(as_tensor(value, tf.as_dtype(dtype)), dtype)


def as_floats(y_true: Any, y_pred: Any) -> tuple[Tensor, Tensor]:
    """Both as tensors of the predictions' floating dtype."""
    y_pred = as_tensor(y_pred)
    y_pred = y_pred if y_pred.dtype.is_floating else tf.cast(y_pred, tf.float32)
    return cast_to(y_true, y_pred.dtype), y_pred


def same_rank(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Match a trailing axis of 1, so that (n,) against (n, 1) does not broadcast to (n, n)."""
    if a.ndim is None or b.ndim is None:
        return a, b
    if b.ndim == a.ndim + 1:
        b, a = same_rank(b, a)
    elif a.ndim == b.ndim + 1 and a.spec.shape[-1] == 1:
        return (a, tf.expand_dims(b, -1)) if b.ndim == 1 else (tf.squeeze(a, -1), b)
    return a, b


def paired(y_true: Any, y_pred: Any) -> tuple[Tensor, Tensor]:
    return same_rank(*as_floats(y_true, y_pred))


def class_numbers(y_true: Any, y_pred: Tensor) -> Tensor:
    """Sparse labels as integers, one for each row of scores."""
    labels = as_tensor(y_true)
    if labels.ndim and labels.ndim == y_pred.ndim and labels.spec.shape[-1] == 1:
        labels = tf.squeeze(labels, -1)
    return labels if labels.dtype in (tf.int32, tf.int64) else tf.cast(labels, tf.int32)


def masked(sample_weight: Any, mask: Tensor | None, dtype: Any) -> Tensor | None:
    """The weights, with zero for the steps that a mask leaves out."""
    weight = None if sample_weight is None else cast_to(sample_weight, dtype)
    if mask is None:
        return weight
    mask = tf.cast(mask, dtype)
    return mask if weight is None else tf.multiply(*leading_axes_matched(mask, weight))


def leading_axes_matched(values: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """A weight for each sample covers all of that sample's values."""
    values, weight = same_rank(values, weight)
    if weight.ndim and values.ndim:
        for _ in range(values.ndim - weight.ndim):
            weight = tf.expand_dims(weight, -1)
    return values, weight


def weight_of_each(values: Tensor, sample_weight: Any, dtype: Any) -> Tensor:
    """The weights, or ones, in the shape of the values."""
    weight = cast_to(1 if sample_weight is None else sample_weight, dtype)
    if weight.ndim == values.ndim + 1:
        weight = tf.squeeze(weight, -1)
    for _ in range(weight.ndim and values.ndim - weight.ndim):
        weight = tf.expand_dims(weight, -1)
    return tf.broadcast_to(weight, shape_of(values))


def count_of(values: Tensor) -> Tensor:
    """How many values there are, in their own dtype."""
    return cast_to(values.spec.size if values.spec.known else tf.size(values), values.dtype)
