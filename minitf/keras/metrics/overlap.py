"""Intersection over union, for segmentation: how far predicted and true regions overlap."""

from collections.abc import Sequence
from typing import Any

import minitf as tf

from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.gathering import add_by_index
from ...ops.nn.label_check import check_class_numbers
from ..losses.weighing import cast_to, weight_of_each
from .base import Metric, accumulate


class IoU(Metric):
    """Hits over hits plus both kinds of miss, averaged over those target classes that occur.

    Labels and predictions are class numbers, or, if not `sparse_`, scores along `axis`.
    """

    higher_is_better = True

    def __init__(
        self,
        num_classes: int,
        target_class_ids: Sequence[int],
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_true: bool = True,
        sparse_y_pred: bool = True,
        axis: int = -1,
    ) -> None:
        super().__init__(name, dtype)
        self.num_classes, self.target_class_ids = num_classes, list(target_class_ids)
        if not all(0 <= number < num_classes for number in self.target_class_ids):
            raise ValueError(f"target_class_ids must lie in [0, {num_classes}): {target_class_ids}")
        self.ignore_class, self.axis = ignore_class, axis
        self.sparse_y_true, self.sparse_y_pred = sparse_y_true, sparse_y_pred
        self.total_cm = self.add_sum("total_confusion_matrix", (num_classes, num_classes))

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        """Count a batch, and return the confusion matrix so far."""
        y_true, y_pred = (
            tf.cast(as_tensor(y), tf.int32) if is_sparse else tf.argmax(y, self.axis, tf.int32)
            for y, is_sparse in ((y_true, self.sparse_y_true), (y_pred, self.sparse_y_pred))
        )
        weight = weight_of_each(y_true, sample_weight, tf.float64)
        y_true, y_pred, weight = (tf.reshape(x, [-1]) for x in (y_true, y_pred, weight))
        y_true.shape.assert_is_compatible_with(y_pred.shape)
        if self.ignore_class is not None:
            counts = tf.not_equal(y_true, self.ignore_class)
            y_true, y_pred, weight = (tf.where(counts, x, 0) for x in (y_true, y_pred, weight))
        size = self.num_classes
        check_class_numbers(y_true, size, f"the metric {self.name!r}")
        check_class_numbers(y_pred, size, f"the predictions of the metric {self.name!r}")
        cells = add_by_index(weight, y_true * size + y_pred, size * size)
        accumulate(self.total_cm, tf.reshape(cells, [size, size]))
        return self.total_cm.read_value()

    def result(self) -> Tensor:
        hits = tf.linalg.diag_part(self.total_cm)
        union = tf.reduce_sum(self.total_cm, 0) + tf.reduce_sum(self.total_cm, 1) - hits
        hits, union = (tf.gather(x, self.target_class_ids) for x in (hits, union))
        total = tf.reduce_sum(tf.math.divide_no_nan(hits, union))
        occurring = tf.reduce_sum(tf.cast(union > 0, tf.float64))
        return tf.cast(tf.math.divide_no_nan(total, occurring), self.dtype)


class MeanIoU(IoU):
    """`IoU` over all the classes."""

    def __init__(
        self,
        num_classes: int,
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_true: bool = True,
        sparse_y_pred: bool = True,
        axis: int = -1,
    ) -> None:
        options = ignore_class, sparse_y_true, sparse_y_pred, axis
        super().__init__(num_classes, range(num_classes), name, dtype, *options)


class BinaryIoU(IoU):
    """`IoU` for two classes. A score of at least `threshold` predicts class 1."""

    def __init__(
        self,
        target_class_ids: Sequence[int] = (0, 1),
        threshold: float = 0.5,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(2, target_class_ids, name, dtype)
        self.threshold = threshold

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        chosen = cast_to(y_pred, self.dtype) >= self.threshold
        return super().update_state(y_true, chosen, sample_weight)


class OneHotIoU(IoU):
    """`IoU` for one-hot labels."""

    def __init__(
        self,
        num_classes: int,
        target_class_ids: Sequence[int],
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_pred: bool = False,
        axis: int = -1,
    ) -> None:
        options = ignore_class, False, sparse_y_pred, axis
        super().__init__(num_classes, target_class_ids, name, dtype, *options)


class OneHotMeanIoU(MeanIoU):
    """`MeanIoU` for one-hot labels."""

    def __init__(
        self,
        num_classes: int,
        name: str | None = None,
        dtype: Any = None,
        ignore_class: int | None = None,
        sparse_y_pred: bool = False,
        axis: int = -1,
    ) -> None:
        super().__init__(num_classes, name, dtype, ignore_class, False, sparse_y_pred, axis)
