"""The metrics made from counts of true and false positives and negatives, at given thresholds."""

import functools
from typing import Any

import numpy as np

import minitf as tf

from ...core.tensor import Tensor
from ...ops.gathering import add_by_index
from ...ops.joining import size_along
from ..config import epsilon
from ..losses.weighing import cast_to, same_rank, weight_of_each
from .base import Metric, accumulate

MAX_COMPARED = 4  # thresholds. With more, scores are counted in the gaps between them.


def _thresholds_below(scores: Tensor, ascending: np.ndarray) -> Tensor:
    """How many thresholds each score exceeds: a binary search, in ops that all have kernels."""
    bits = len(ascending).bit_length()
    ladder = cast_to(
        [-np.inf, *ascending] + [np.inf] * (2**bits - 1 - len(ascending)), scores.dtype
    )
    count = tf.zeros_like(scores, tf.int32)
    for bit in reversed(range(bits)):
        tried = count + 2**bit
        count = tf.where(scores > tf.gather(ladder, tried), tried, count)
    return count


def _share(part: Any, rest: Any) -> Tensor:
    return tf.math.divide_no_nan(part, part + rest)


class _Counts(Metric):
    """The four counts, each a vector: one value for each threshold, or for each class."""

    higher_is_better = True

    def _make_counts(self, length: int) -> None:
        self.true_positives = self.add_sum("true_positives", (length,))
        self.false_positives = self.add_sum("false_positives", (length,))
        self.true_negatives = self.add_sum("true_negatives", (length,))
        self.false_negatives = self.add_sum("false_negatives", (length,))

    def _lined_up(self, y_true: Any, y_pred: Any, sample_weight: Any) -> list[Tensor]:
        """Labels, scores and weights, all of one shape."""
        y_true, y_pred = same_rank(cast_to(y_true, self.dtype), cast_to(y_pred, self.dtype))
        y_true.shape.assert_is_compatible_with(y_pred.shape)
        return [y_true, y_pred, weight_of_each(y_pred, sample_weight, self.dtype)]

    def _count(self, y_true: Tensor, chosen: Tensor, weight: Tensor) -> None:
        """Each argument has a row for each sample."""
        is_true = tf.not_equal(y_true, 0)
        for variable, cases in (
            (self.true_positives, chosen & is_true),
            (self.false_positives, chosen & ~is_true),
            (self.true_negatives, ~chosen & ~is_true),
            (self.false_negatives, ~chosen & is_true),
        ):
            accumulate(variable, tf.reduce_sum(tf.where(cases, weight, 0), 0))

    def _precision(self) -> Tensor:
        return _share(self.true_positives, self.false_positives)

    def _recall(self) -> Tensor:
        return _share(self.true_positives, self.false_negatives)


class _AtThresholds(_Counts):
    top_k: int | None = None
    class_id: int | None = None

    def __init__(self, thresholds: Any = None, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self._given = thresholds
        self.thresholds = np.ravel(0.5 if thresholds is None else thresholds).tolist()
        if not all(0 <= threshold <= 1 for threshold in self.thresholds):
            raise ValueError(f"thresholds must lie in [0, 1], not {thresholds}")
        self._make_counts(len(self.thresholds))

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_true, y_pred, weight = self._lined_up(y_true, y_pred, sample_weight)
        if self.top_k is not None:
            best = tf.split(tf.math.top_k(y_pred, self.top_k).indices, self.top_k, -1)
            classes = tf.range(size_along(y_pred, -1))
            is_best = functools.reduce(tf.logical_or, [tf.equal(classes, x) for x in best])
            y_pred = tf.where(is_best, y_pred, -np.inf)
        y_true, y_pred, weight = (
            tf.reshape(x if self.class_id is None else x[..., self.class_id], [-1, 1])
            for x in (y_true, y_pred, weight)
        )
        if len(self.thresholds) <= MAX_COMPARED:
            self._count(y_true, y_pred > cast_to(self.thresholds, self.dtype), weight)
        else:
            self._count_by_gaps(y_true[:, 0], y_pred[:, 0], weight[:, 0])

    def _count_by_gaps(self, y_true: Tensor, y_pred: Tensor, weight: Tensor) -> None:
        """A histogram and its running sums, whose memory does not grow with the thresholds."""
        ascending, places = np.unique(self.thresholds, return_inverse=True)
        gaps, gap = len(ascending) + 1, _thresholds_below(y_pred, ascending)
        bins = 2 * gap + tf.cast(tf.not_equal(y_true, 0), tf.int32)
        histogram = tf.reshape(add_by_index(tf.cast(weight, tf.float64), bins, 2 * gaps), [gaps, 2])
        below = tf.gather(tf.cumsum(histogram), places)
        above = tf.gather(tf.cumsum(histogram, reverse=True), places + 1)
        accumulate(self.true_negatives, below[:, 0])
        accumulate(self.false_negatives, below[:, 1])
        accumulate(self.false_positives, above[:, 0])
        accumulate(self.true_positives, above[:, 1])

    def _by_threshold(self) -> Any:
        raise NotImplementedError

    def result(self) -> Tensor:
        values = tf.cast(self._by_threshold(), self.dtype)
        return values[0] if len(self.thresholds) == 1 else values

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"thresholds": self._given}


class TruePositives(_AtThresholds):
    """How many true labels had a score above the threshold: 0.5, or each of `thresholds`."""

    def _by_threshold(self) -> Any:
        return self.true_positives


class TrueNegatives(_AtThresholds):
    """How many false labels had a score of at most the threshold."""

    def _by_threshold(self) -> Any:
        return self.true_negatives


class FalsePositives(_AtThresholds):
    """How many false labels had a score above the threshold."""

    higher_is_better = False

    def _by_threshold(self) -> Any:
        return self.false_positives


class FalseNegatives(_AtThresholds):
    """How many true labels had a score of at most the threshold."""

    higher_is_better = False

    def _by_threshold(self) -> Any:
        return self.false_negatives


class _Rate(_AtThresholds):
    def __init__(
        self,
        thresholds: Any = None,
        top_k: int | None = None,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(thresholds, name, dtype)
        self.top_k, self.class_id = top_k, class_id
        if top_k is not None and thresholds is None:
            self.thresholds = [-np.inf]


class Precision(_Rate):
    """Of the scores above the threshold, or among a row's `top_k`, the share whose label is
    true."""

    _by_threshold = _Counts._precision


class Recall(_Rate):
    """Of the true labels, the share whose score is above the threshold, or among its row's
    `top_k`."""

    _by_threshold = _Counts._recall


class _BestAt(_AtThresholds):
    """The best of one rate, over the even thresholds at which another reaches `value`."""

    def __init__(
        self, value: float, num_thresholds: int, class_id: int | None, name: str | None, dtype: Any
    ) -> None:
        if not 0 <= value <= 1 or num_thresholds < 1:
            raise ValueError(f"{type(self).__name__} needs a rate in [0, 1], and some thresholds")
        super().__init__(
            np.linspace(0, 1, num_thresholds) if num_thresholds > 1 else 0.5, name, dtype
        )
        self._value, self.num_thresholds, self.class_id = value, num_thresholds, class_id

    def _best(self, rate: Tensor, held: Tensor) -> Tensor:
        is_reached = tf.cast(held, self.dtype) >= self._value
        return tf.cast(tf.reduce_max(tf.where(is_reached, rate, 0)), self.dtype)

    def _specificity(self) -> Tensor:
        return _share(self.true_negatives, self.false_positives)

    get_config = Metric.get_config


class PrecisionAtRecall(_BestAt):
    """The best precision at any threshold whose recall is at least `recall`."""

    def __init__(
        self,
        recall: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(recall, num_thresholds, class_id, name, dtype)
        self.recall = recall

    def result(self) -> Tensor:
        return self._best(self._precision(), self._recall())


class RecallAtPrecision(_BestAt):
    """The best recall at any threshold whose precision is at least `precision`."""

    def __init__(
        self,
        precision: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(precision, num_thresholds, class_id, name, dtype)
        self.precision = precision

    def result(self) -> Tensor:
        return self._best(self._recall(), self._precision())


class SensitivityAtSpecificity(_BestAt):
    """The best recall at any threshold that rejects the share `specificity` of false labels."""

    def __init__(
        self,
        specificity: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(specificity, num_thresholds, class_id, name, dtype)
        self.specificity = specificity

    def result(self) -> Tensor:
        return self._best(self._recall(), self._specificity())


class SpecificityAtSensitivity(_BestAt):
    """The largest share of false labels that is rejected while recall is at least `sensitivity`."""

    def __init__(
        self,
        sensitivity: float,
        num_thresholds: int = 200,
        class_id: int | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(sensitivity, num_thresholds, class_id, name, dtype)
        self.sensitivity = sensitivity

    def result(self) -> Tensor:
        return self._best(self._specificity(), self._recall())


class AUC(_AtThresholds):
    """The area under the ROC or the precision-recall curve, sampled at even thresholds."""

    HEIGHTS: dict[str, Any] = {
        "interpolation": lambda left, right: (left + right) / 2,
        "minoring": tf.minimum,
        "majoring": tf.maximum,
    }

    def __init__(
        self,
        num_thresholds: int = 200,
        curve: str = "ROC",
        summation_method: str = "interpolation",
        name: str | None = None,
        dtype: Any = None,
        thresholds: Any = None,
        multi_label: bool = False,
        num_labels: int | None = None,
        label_weights: Any = None,
        from_logits: bool = False,
    ) -> None:
        if multi_label or label_weights is not None:
            raise NotImplementedError("minitf's AUC has no multi_label or label_weights")
        if curve.upper() not in ("ROC", "PR") or summation_method not in self.HEIGHTS:
            raise ValueError(f"AUC takes curve ROC or PR, and a method in {list(self.HEIGHTS)}")
        if num_thresholds < 2:
            raise ValueError(f"num_thresholds must be 2 or more, not {num_thresholds}")
        inner = np.linspace(0, 1, num_thresholds)[1:-1] if thresholds is None else thresholds
        super().__init__([0, *sorted(inner), 1], name, dtype)
        self.thresholds[0], self.thresholds[-1] = -epsilon(), 1 + epsilon()
        self.curve, self.summation_method = curve.upper(), summation_method
        self._given, self.from_logits = thresholds, from_logits
        self.num_thresholds = len(self.thresholds)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_pred = cast_to(y_pred, self.dtype)
        y_pred = tf.sigmoid(y_pred) if self.from_logits else tf.clip_by_value(y_pred, 0, 1)
        super().update_state(y_true, y_pred, sample_weight)

    def result(self) -> Tensor:
        if self.curve == "ROC":
            x, y = _share(self.false_positives, self.true_negatives), self._recall()
        else:
            x, y = self._recall(), self._precision()
        if self.curve == "PR" and self.summation_method == "interpolation":
            areas = self._precision_areas()
        else:
            areas = (x[:-1] - x[1:]) * self.HEIGHTS[self.summation_method](y[:-1], y[1:])
        return tf.cast(tf.reduce_sum(areas), self.dtype)

    def _precision_areas(self) -> Tensor:
        """Between thresholds it is the counts that are linear, not precision: integrate that."""
        divide, hits = tf.math.divide_no_nan, self.true_positives
        chosen, gained = hits + self.false_positives, hits[:-1] - hits[1:]
        slope = divide(gained, chosen[:-1] - chosen[1:])
        growth = tf.where(chosen[1:] > 0, divide(chosen[:-1], chosen[1:]), 1)
        areas = slope * (gained + (hits[1:] - slope * chosen[1:]) * tf.math.log(growth))
        return divide(areas, hits[1:] + self.false_negatives[1:])


class FBetaScore(_Counts):
    """The harmonic mean of precision and recall, in which recall counts `beta` times as much.

    Labels are one-hot or multi-hot rows. Without a threshold, the top score is the choice.
    """

    default_name = "fbeta_score"

    def __init__(
        self,
        average: str | None = None,
        beta: float = 1.0,
        threshold: float | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name, dtype)
        if average not in (None, "micro", "macro", "weighted"):
            raise ValueError(f"average is None, 'micro', 'macro' or 'weighted', not {average!r}")
        self.average, self.beta, self.threshold = average, beta, threshold

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_true, y_pred, weight = self._lined_up(y_true, y_pred, sample_weight)
        if y_pred.ndim != 2:
            raise ValueError(f"An F-score needs labels of shape (samples, classes): {y_true.shape}")
        if not self._state:
            self._make_counts(y_pred.spec.shape[1])
        if self.threshold is None:
            chosen = (y_pred >= tf.reduce_max(y_pred, -1, True)) & (tf.abs(y_pred) > 1e-9)
        else:
            chosen = y_pred > self.threshold
        self._count(y_true, chosen, weight)

    def result(self) -> Tensor:
        if not self._state:
            return tf.zeros([], self.dtype)
        hits, ratio = self.true_positives.value(), self.beta**2
        misses = self.false_positives + ratio * self.false_negatives
        if self.average == "micro":
            hits, misses = tf.reduce_sum(hits), tf.reduce_sum(misses)
        scores = _share((1 + ratio) * hits, misses)
        if self.average == "weighted":
            support = hits + self.false_negatives
            scores = tf.math.divide_no_nan(tf.reduce_sum(scores * support), tf.reduce_sum(support))
        return tf.cast(tf.reduce_mean(scores) if self.average else scores, self.dtype)


class F1Score(FBetaScore):
    """The harmonic mean of precision and recall, for each class or as an `average` over them."""

    default_name = "f1_score"

    def __init__(
        self,
        average: str | None = None,
        threshold: float | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(average, 1.0, threshold, name, dtype)
