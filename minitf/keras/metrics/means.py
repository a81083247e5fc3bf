"""The metrics that are the mean of a score for each sample: the accuracies, and the losses."""

from collections.abc import Callable
from typing import Any, ClassVar

import minitf as tf

from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..losses import functions as losses
from ..losses.weighing import class_numbers, paired
from .base import MeanMetricWrapper


def _hits(are_right: Tensor) -> Tensor:
    return tf.cast(are_right, tf.float32)


def accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """1 where a prediction equals its label, and 0 elsewhere."""
    return _hits(tf.equal(*paired(y_true, y_pred)))


def binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> Tensor:
    """1 where `y_pred > threshold` agrees with the label, and 0 elsewhere."""
    y_true, y_pred = paired(y_true, y_pred)
    return accuracy(y_true, tf.cast(y_pred > threshold, y_pred.dtype))


def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """For each sample, 1 if its class number has the highest score, and else 0."""
    y_pred = as_tensor(y_pred)
    labels = class_numbers(y_true, y_pred)
    return _hits(tf.equal(labels, tf.argmax(y_pred, -1, labels.dtype)))


def categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    """For each sample, 1 if its one-hot class has the highest score, and else 0."""
    return sparse_categorical_accuracy(tf.argmax(y_true, -1, tf.int32), y_pred)


def sparse_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """For each sample, 1 if fewer than `k` classes score above its class number, and else 0."""
    y_pred = as_tensor(y_pred)
    labels = tf.expand_dims(class_numbers(y_true, y_pred), -1)
    score = tf.gather(y_pred, labels, batch_dims=y_pred.ndim - 1)
    is_near_top = tf.reduce_sum(_hits(y_pred > score), -1) < k
    return _hits(is_near_top & tf.reduce_all(tf.math.is_finite(y_pred), -1))


def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """For each sample, 1 if fewer than `k` classes score above its one-hot class, and else 0."""
    return sparse_top_k_categorical_accuracy(tf.argmax(y_true, -1, tf.int32), y_pred, k)


def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    """The cosine of the angle between the vectors along `axis`."""
    return -losses.cosine_similarity(y_true, y_pred, axis)


class _BuiltIn(MeanMetricWrapper):
    function: ClassVar[Callable[..., Tensor]]
    higher_is_better = False

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(type(self).function, name, dtype)


class _Score(_BuiltIn):
    higher_is_better = True


class Accuracy(_Score):
    """The share of predictions that equal their labels exactly."""

    function = accuracy


class BinaryAccuracy(_Score):
    """The share of scores that are on their label's side of `threshold`."""

    function = binary_accuracy

    def __init__(self, name: str | None = None, dtype: Any = None, threshold: float = 0.5) -> None:
        super().__init__(name, dtype)
        self.options.update(threshold=threshold)


class CategoricalAccuracy(_Score):
    """The share of samples whose one-hot class has the highest score."""

    function = categorical_accuracy


class SparseCategoricalAccuracy(_Score):
    """The share of samples whose class number has the highest score."""

    function = sparse_categorical_accuracy


class TopKCategoricalAccuracy(_Score):
    """The share of samples whose one-hot class is among the `k` highest scores."""

    function = top_k_categorical_accuracy

    def __init__(self, k: int = 5, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.options.update(k=k)


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    """The share of samples whose class number is among the `k` highest scores."""

    function = sparse_top_k_categorical_accuracy


class CosineSimilarity(_Score):
    """The mean cosine of the angle between labels and predictions."""

    function = cosine_similarity

    def __init__(self, name: str | None = None, dtype: Any = None, axis: int = -1) -> None:
        super().__init__(name, dtype)
        self.options.update(axis=axis)


class BinaryCrossentropy(_BuiltIn):
    """The mean of the loss `binary_crossentropy` so far."""

    function = losses.binary_crossentropy

    def __init__(
        self,
        name: str | None = None,
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
    ) -> None:
        super().__init__(name, dtype)
        self.options.update(from_logits=from_logits, label_smoothing=label_smoothing)


class CategoricalCrossentropy(_BuiltIn):
    """The mean of the loss `categorical_crossentropy` so far."""

    function = losses.categorical_crossentropy

    def __init__(
        self,
        name: str | None = None,
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
        axis: int = -1,
    ) -> None:
        super().__init__(name, dtype)
        self.options.update(from_logits=from_logits, label_smoothing=label_smoothing, axis=axis)


class SparseCategoricalCrossentropy(_BuiltIn):
    """The mean of the loss `sparse_categorical_crossentropy` so far."""

    function = losses.sparse_categorical_crossentropy

    def __init__(
        self,
        name: str | None = None,
        dtype: Any = None,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
    ) -> None:
        super().__init__(name, dtype)
        self.options.update(from_logits=from_logits, ignore_class=ignore_class, axis=axis)


class MeanSquaredError(_BuiltIn):
    """The mean of (y_pred - y_true)² so far."""

    function = losses.mean_squared_error


class RootMeanSquaredError(MeanSquaredError):
    """The square root of the mean of (y_pred - y_true)² so far."""

    default_name = "root_mean_squared_error"

    def result(self) -> Tensor:
        return tf.sqrt(super().result())


class MeanAbsoluteError(_BuiltIn):
    """The mean of |y_pred - y_true| so far."""

    function = losses.mean_absolute_error


class MeanAbsolutePercentageError(_BuiltIn):
    """The mean of the loss `mean_absolute_percentage_error` so far."""

    function = losses.mean_absolute_percentage_error


class MeanSquaredLogarithmicError(_BuiltIn):
    """The mean of the loss `mean_squared_logarithmic_error` so far."""

    function = losses.mean_squared_logarithmic_error


class LogCoshError(_BuiltIn):
    """The mean of the loss `log_cosh` so far."""

    function, default_name = losses.log_cosh, "logcosh"


class Poisson(_BuiltIn):
    """The mean of the loss `poisson` so far."""

    function = losses.poisson


class KLDivergence(_BuiltIn):
    """The mean of the loss `kl_divergence` so far."""

    function = losses.kl_divergence


class Hinge(_BuiltIn):
    """The mean of the loss `hinge` so far."""

    function = losses.hinge


class SquaredHinge(_BuiltIn):
    """The mean of the loss `squared_hinge` so far."""

    function = losses.squared_hinge


class CategoricalHinge(_BuiltIn):
    """The mean of the loss `categorical_hinge` so far."""

    function = losses.categorical_hinge
