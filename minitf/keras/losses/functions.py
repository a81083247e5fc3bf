"""Each loss as a function from labels and predictions to one number for each sample."""

import math
import warnings
from typing import Any

import minitf as tf

from ...core.convert import as_tensor
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...ops.joining import size_along
from .. import masking
from ..config import epsilon
from .weighing import as_floats, cast_to, class_numbers, paired


def mean_squared_error(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of (y_pred - y_true)² over the last axis."""
    y_true, y_pred = paired(y_true, y_pred)
    return tf.reduce_mean(tf.square(y_pred - y_true), -1)


def mean_absolute_error(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of |y_pred - y_true| over the last axis."""
    y_true, y_pred = paired(y_true, y_pred)
    return tf.reduce_mean(tf.abs(y_pred - y_true), -1)


def mean_absolute_percentage_error(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of 100 * |y_pred - y_true| / |y_true| over the last axis."""
    y_true, y_pred = paired(y_true, y_pred)
    return 100 * tf.reduce_mean(tf.abs(y_pred - y_true) / tf.maximum(tf.abs(y_true), epsilon()), -1)


def mean_squared_logarithmic_error(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of (log(1 + y_pred) - log(1 + y_true))² over the last axis."""
    logs = [tf.math.log(tf.maximum(y, epsilon()) + 1) for y in paired(y_true, y_pred)]
    return mean_squared_error(*logs)


def huber(y_true: Any, y_pred: Any, delta: float = 1.0) -> Tensor:
    """The mean, over the last axis, of half the squared error, continued by a line beyond
    `delta`."""
    y_true, y_pred = paired(y_true, y_pred)
    error = tf.abs(y_pred - y_true)
    each = tf.where(error <= delta, 0.5 * tf.square(error), delta * (error - 0.5 * delta))
    return tf.reduce_mean(each, -1)


def log_cosh(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of log(cosh(y_pred - y_true)) over the last axis."""
    y_true, y_pred = paired(y_true, y_pred)
    error = y_pred - y_true
    return tf.reduce_mean(error + tf.nn.softplus(-2 * error) - math.log(2), -1)


def poisson(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of y_pred - y_true * log(y_pred) over the last axis, for counts."""
    y_true, y_pred = as_floats(y_true, y_pred)
    return tf.reduce_mean(y_pred - y_true * tf.math.log(y_pred + epsilon()), -1)


def kl_divergence(y_true: Any, y_pred: Any) -> Tensor:
    """The sum of y_true * log(y_true / y_pred) over the last axis, for two distributions."""
    y_true, y_pred = (tf.clip_by_value(y, epsilon(), 1) for y in as_floats(y_true, y_pred))
    return tf.reduce_sum(y_true * tf.math.log(y_true / y_pred), -1)


def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    """The cosine of the angle between the vectors along `axis`, negated so that less is better."""
    y_true, y_pred = (tf.nn.l2_normalize(y, axis) for y in paired(y_true, y_pred))
    return -tf.reduce_sum(y_true * y_pred, axis)


def _margin_shortfall(y_true: Any, y_pred: Any) -> Tensor:
    y_true, y_pred = as_floats(y_true, y_pred)
    is_binary = tf.reduce_all(tf.equal(y_true, 0) | tf.equal(y_true, 1))
    signs = tf.where(is_binary, 2 * y_true - 1, y_true)
    return tf.maximum(1 - signs * y_pred, 0)


def hinge(y_true: Any, y_pred: Any) -> Tensor:
    """The mean of max(1 - y_true * y_pred, 0) over the last axis. Labels are -1 and 1, or 0 and
    1."""
    return tf.reduce_mean(_margin_shortfall(y_true, y_pred), -1)


def squared_hinge(y_true: Any, y_pred: Any) -> Tensor:
    """As `hinge`, with each term squared."""
    return tf.reduce_mean(tf.square(_margin_shortfall(y_true, y_pred)), -1)


def categorical_hinge(y_true: Any, y_pred: Any) -> Tensor:
    """By how much the true class, given one-hot, fails to lead the best other one by 1."""
    y_true, y_pred = as_floats(y_true, y_pred)
    right, best_wrong = tf.reduce_sum(y_true * y_pred, -1), tf.reduce_max((1 - y_true) * y_pred, -1)
    return tf.maximum(best_wrong - right + 1, 0)


def logits_behind(y_pred: Tensor, squashing: str) -> Tensor | None:
    """What went into a final "softmax" or "sigmoid". A loss taken from there cannot saturate."""
    logits = masking.logits_of(y_pred, squashing)
    if logits is None and y_pred.array is None and y_pred.node.op.name.lower() == squashing:
        return y_pred.node.inputs[0]
    return logits


def _logits(y_pred: Tensor, squashing: str, from_logits: bool) -> Tensor | None:
    logits = logits_behind(y_pred, squashing)
    if logits is None:
        return y_pred if from_logits else None
    if from_logits:
        warnings.warn(
            f"The loss has from_logits=True, but its predictions come from a {squashing}. "
            "Drop one of the two.",
            stacklevel=3,
        )
    return logits


def _clipped(probabilities: Tensor) -> Tensor:
    return tf.clip_by_value(probabilities, epsilon(), 1 - epsilon())


def _smoothed(y_true: Tensor, smoothing: float, classes: Any) -> Tensor:
    if not smoothing:
        return y_true
    return y_true * (1 - smoothing) + smoothing / cast_to(classes, y_true.dtype)


def _check_same_shape(y_true: Tensor, y_pred: Tensor, advice: str) -> None:
    if not y_true.shape.is_compatible_with(y_pred.shape):
        raise tf.errors.ShapeError(
            f"`y_true` has shape {y_true.shape} and `y_pred` {y_pred.shape}, "
            f"but they must be alike. {advice}"
        )


def _binary_terms(
    y_true: Any, y_pred: Any, from_logits: bool, label_smoothing: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The smoothed labels, the predictions, and the cross-entropy of each value."""
    y_true, y_pred = as_floats(y_true, y_pred)
    if y_pred.ndim == 2 and y_pred.shape[1] == 1 and y_true.ndim == 1:
        y_true = tf.expand_dims(y_true, -1)
    _check_same_shape(y_true, y_pred, "Each prediction needs a label of 0 or 1.")
    y_true = _smoothed(y_true, label_smoothing, 2)
    if (logits := _logits(y_pred, "sigmoid", from_logits)) is not None:
        return y_true, y_pred, tf.nn.sigmoid_cross_entropy_with_logits(labels=y_true, logits=logits)
    p = _clipped(y_pred)
    return y_true, y_pred, -(y_true * tf.math.log(p) + (1 - y_true) * tf.math.log(1 - p))


def binary_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: float = 0, axis: int = -1
) -> Tensor:
    """The mean, over `axis`, of -log(the probability given to the label), for labels of 0 or 1.
    With `from_logits`, `y_pred` has not been through a sigmoid."""
    return tf.reduce_mean(_binary_terms(y_true, y_pred, from_logits, label_smoothing)[2], axis)


def binary_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    apply_class_balancing: bool = False,
    alpha: float = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0,
    axis: int = -1,
) -> Tensor:
    """Binary cross-entropy times (the chance given to the wrong answer) ** gamma, so that easy
    samples count less. With balancing, class 1 weighs `alpha` and class 0 the rest."""
    y_true, y_pred, each = _binary_terms(y_true, y_pred, from_logits, label_smoothing)
    p = tf.sigmoid(y_pred) if from_logits else y_pred
    each *= (y_true * (1 - p) + (1 - y_true) * p) ** gamma
    if apply_class_balancing:
        each *= y_true * alpha + (1 - y_true) * (1 - alpha)
    return tf.reduce_mean(each, axis)


def _one_hot_pair(y_true: Any, y_pred: Any, smoothing: float, axis: int) -> tuple[Tensor, Tensor]:
    y_true, y_pred = as_floats(y_true, y_pred)
    advice = "For class numbers use sparse_categorical_crossentropy, or to_categorical(y)."
    _check_same_shape(y_true, y_pred, advice)
    return _smoothed(y_true, smoothing, smoothing and size_along(y_true, axis)), y_pred


def categorical_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    label_smoothing: float = 0,
    axis: int = -1,
) -> Tensor:
    """Categorical cross-entropy with each class's term times alpha * (1 - p) ** gamma. `alpha` is
    a number, or one for each class."""
    y_true, y_pred = _one_hot_pair(y_true, y_pred, label_smoothing, axis)
    p = tf.nn.softmax(y_pred, axis) if from_logits else y_pred
    p = _clipped(p / tf.reduce_sum(p, axis, keepdims=True))
    focus = cast_to(alpha, p.dtype) * (1 - p) ** gamma
    return -tf.reduce_sum(focus * y_true * tf.math.log(p), axis)


def categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: float = 0, axis: int = -1
) -> Tensor:
    """-log(the probability given to the true class). `y_true` is one-hot, and both are (...,
    classes). With `from_logits`, `y_pred` has not been through a softmax."""
    y_true, y_pred = _one_hot_pair(y_true, y_pred, label_smoothing, axis)
    if (logits := _logits(y_pred, "softmax", from_logits)) is not None:
        return tf.nn.softmax_cross_entropy_with_logits(y_true, logits, axis)
    y_pred = _clipped(y_pred / tf.reduce_sum(y_pred, axis, keepdims=True))
    return -tf.reduce_sum(y_true * tf.math.log(y_pred), axis)


def sparse_categorical_crossentropy(
    y_true: Any,
    y_pred: Any,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
    label_smoothing: float = 0,
) -> Tensor:
    """-log(the probability given to the true class). `y_true` is class numbers, (...), and
    `y_pred` is (..., classes). With `from_logits`, it has not been through a softmax.

    >>> loss = tf.keras.losses.sparse_categorical_crossentropy([1], [[0.5, 0.5]])
    >>> round(float(loss[0]), 3)
    0.693
    """
    y_pred = as_tensor(y_pred)
    logits = _logits(y_pred, "softmax", from_logits)
    logits = tf.math.log(_clipped(y_pred)) if logits is None else logits
    if axis != -1:
        order = list(range(logits.ndim))
        order.append(order.pop(axis))
        logits = tf.transpose(logits, order)
    labels = class_numbers(y_true, logits)
    if ignore_class is not None:
        counts = tf.not_equal(labels, ignore_class)
        labels = tf.where(counts, labels, 0)
    each = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    if label_smoothing:
        uniform = -tf.reduce_mean(tf.nn.log_softmax(logits), -1)
        each = (1 - label_smoothing) * each + label_smoothing * uniform
    if ignore_class is not None:
        each = tf.where(counts, each, 0)
        masking.masks.write(each, counts)
    return each


def sparse_categorical_focal_crossentropy(
    y_true: Any,
    y_pred: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    ignore_class: int | None = None,
    axis: int = -1,
) -> Tensor:
    """`categorical_focal_crossentropy` for labels that are class numbers."""
    plain = sparse_categorical_crossentropy(y_true, y_pred, from_logits, ignore_class, axis)
    alpha = cast_to(alpha, plain.dtype)
    if alpha.ndim:  # an ignored label may be out of range, and its loss is zero
        labels = tf.reshape(tf.cast(y_true, tf.int32), shape_of(plain))
        alpha = tf.gather(alpha, tf.clip_by_value(labels, 0, alpha.shape[0] - 1))
    each = alpha * (1 - tf.exp(-plain)) ** gamma * plain
    masking.attach_masks(each, masking.mask_of(plain))
    return each


def dice(y_true: Any, y_pred: Any, axis: Any = None) -> Tensor:
    """1 less twice the overlap of two masks over the sum of their sizes, along `axis` or in all."""
    y_true, y_pred = as_floats(y_true, y_pred)
    sizes = tf.reduce_sum(y_true, axis) + tf.reduce_sum(y_pred, axis)
    return 1 - 2 * tf.reduce_sum(y_true * y_pred, axis) / (sizes + epsilon())


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
msle = MSLE = mean_squared_logarithmic_error
kld = KLD = kullback_leibler_divergence = kl_divergence
bce = BCE = binary_crossentropy
logcosh, huber_loss = log_cosh, huber
