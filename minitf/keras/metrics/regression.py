"""R², from sums that can be added to batch by batch."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ..config import one_of
from ..losses.weighing import cast_to, same_rank, weight_of_each
from .base import Metric, accumulate

AGGREGATIONS = ("uniform_average", "variance_weighted_average", None)


class R2Score(Metric):
    """The share of the labels' variance that is explained, adjusted for `num_regressors`."""

    default_name, higher_is_better = "r2_score", True

    def __init__(
        self,
        class_aggregation: str | None = "uniform_average",
        num_regressors: int = 0,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name, dtype)
        self.class_aggregation = one_of(class_aggregation, AGGREGATIONS, "class_aggregation")
        self.num_regressors = num_regressors

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_true, y_pred = same_rank(cast_to(y_true, tf.float64), cast_to(y_pred, tf.float64))
        if y_true.ndim != 2 or not y_true.shape.is_compatible_with(y_pred.shape):
            raise ValueError(f"R2Score needs two equal tables, not {y_true.shape}, {y_pred.shape}")
        weight = weight_of_each(y_true, sample_weight, tf.float64)
        if not self._state:
            for name in ("samples", "count", "sum", "squared_sum", "squared_error"):
                self.add_sum(name, y_pred.spec.shape[1:])
        terms = [weight * x for x in (1, y_true, y_true * y_true, tf.square(y_true - y_pred))]
        for variable, term in zip(self._state, (tf.ones_like(weight), *terms)):
            accumulate(variable, tf.reduce_sum(term, 0))

    def result(self) -> Tensor:
        if not self._state:
            return tf.zeros([], self.dtype)
        samples, count, total, squares, error = self._state
        spread = squares - total * total / count
        scores = tf.where(spread > 0, 1 - error / spread, tf.cast(tf.equal(error, 0), tf.float64))
        if self.num_regressors:
            freedom = samples - self.num_regressors - 1
            scores = tf.where(freedom > 0, 1 - (1 - scores) * (samples - 1) / freedom, scores)
        if self.class_aggregation == "variance_weighted_average":
            scores *= spread / tf.reduce_mean(spread)
        return tf.cast(tf.reduce_mean(scores) if self.class_aggregation else scores, self.dtype)
