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
    return _hits(tf.equal(*paired(y_true, y_pred)))


def binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> Tensor:
    y_true, y_pred = paired(y_true, y_pred)
    return accuracy(y_true, tf.cast(y_pred > threshold, y_pred.dtype))


def sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    y_pred = as_tensor(y_pred)
    labels = class_numbers(y_true, y_pred)
    return _hits(tf.equal(labels, tf.argmax(y_pred, -1, labels.dtype)))


def categorical_accuracy(y_true: Any, y_pred: Any) -> Tensor:
    return sparse_categorical_accuracy(tf.argmax(y_true, -1, tf.int32), y_pred)


def sparse_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    """Right if fewer than `k` classes score above the true one."""
    y_pred = as_tensor(y_pred)
    labels = tf.expand_dims(class_numbers(y_true, y_pred), -1)
    score = tf.gather(y_pred, labels, batch_dims=y_pred.ndim - 1)
    is_near_top = tf.reduce_sum(_hits(y_pred > score), -1) < k
    return _hits(is_near_top & tf.reduce_all(tf.math.is_finite(y_pred), -1))


def top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> Tensor:
    return sparse_top_k_categorical_accuracy(tf.argmax(y_true, -1, tf.int32), y_pred, k)


def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Tensor:
    return -losses.cosine_similarity(y_true, y_pred, axis)


class _BuiltIn(MeanMetricWrapper):
    """The function's options follow `name` and `dtype`, in the order of `defaults`."""

    function: ClassVar[Callable[..., Tensor]]
    defaults: ClassVar[dict[str, Any]] = {}
    higher_is_better = False

    def __init__(self, name: str | None = None, dtype: Any = None, *args: Any, **options: Any):
        options |= zip(list(self.defaults)[: len(args)], args, strict=True)
        if unknown := options.keys() - self.defaults.keys():
            raise TypeError(f"{type(self).__name__} has no argument {unknown.pop()!r}")
        super().__init__(type(self).function, name, dtype, **self.defaults | options)


class _Score(_BuiltIn):
    higher_is_better = True


class Accuracy(_Score):
    function = accuracy


class BinaryAccuracy(_Score):
    function, defaults = binary_accuracy, {"threshold": 0.5}


class CategoricalAccuracy(_Score):
    function = categorical_accuracy


class SparseCategoricalAccuracy(_Score):
    function = sparse_categorical_accuracy


class TopKCategoricalAccuracy(_Score):
    function, defaults = top_k_categorical_accuracy, {"k": 5}

    def __init__(self, k: int = 5, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype, k=k)


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    function = sparse_top_k_categorical_accuracy


class CosineSimilarity(_Score):
    function, defaults = cosine_similarity, {"axis": -1}


class BinaryCrossentropy(_BuiltIn):
    function = losses.binary_crossentropy
    defaults = {"from_logits": False, "label_smoothing": 0}


class CategoricalCrossentropy(_BuiltIn):
    function = losses.categorical_crossentropy
    defaults = {"from_logits": False, "label_smoothing": 0, "axis": -1}


class SparseCategoricalCrossentropy(_BuiltIn):
    function = losses.sparse_categorical_crossentropy
    defaults = {"from_logits": False, "ignore_class": None, "axis": -1}


class MeanSquaredError(_BuiltIn):
    function = losses.mean_squared_error


class RootMeanSquaredError(MeanSquaredError):
    default_name = "root_mean_squared_error"

    def result(self) -> Tensor:
        return tf.sqrt(super().result())


class MeanAbsoluteError(_BuiltIn):
    function = losses.mean_absolute_error


class MeanAbsolutePercentageError(_BuiltIn):
    function = losses.mean_absolute_percentage_error


class MeanSquaredLogarithmicError(_BuiltIn):
    function = losses.mean_squared_logarithmic_error


class LogCoshError(_BuiltIn):
    function, default_name = losses.log_cosh, "logcosh"


class Poisson(_BuiltIn):
    function = losses.poisson


class KLDivergence(_BuiltIn):
    function = losses.kl_divergence


class Hinge(_BuiltIn):
    function = losses.hinge


class SquaredHinge(_BuiltIn):
    function = losses.squared_hinge


class CategoricalHinge(_BuiltIn):
    function = losses.categorical_hinge
