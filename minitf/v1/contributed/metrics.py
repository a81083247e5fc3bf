"""`tf.contrib.metrics`, which is slim's too: `tf.metrics` with the predictions first."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from .. import streaming_metrics as metrics
from ..signatures import predictions_first
from ..weighted_losses import floats, spread_weights

__all__ = [
    "accuracy",
    "streaming_accuracy",
    "streaming_auc",
    "streaming_mean",
    "streaming_mean_absolute_error",
    "streaming_mean_squared_error",
    "streaming_precision",
    "streaming_recall",
]

streaming_accuracy = predictions_first(metrics.accuracy)
streaming_auc = predictions_first(metrics.auc)
streaming_mean = metrics.mean
streaming_mean_absolute_error = predictions_first(metrics.mean_absolute_error)
streaming_mean_squared_error = predictions_first(metrics.mean_squared_error)
streaming_precision = predictions_first(metrics.precision)
streaming_recall = predictions_first(metrics.recall)


def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> Tensor:
    """Of one batch: it keeps no totals."""
    right = floats(tf.equal(predictions, labels))
    weights = spread_weights(1.0 if weights is None else weights, right)
    return tf.realdiv(tf.reduce_sum(right * weights), tf.reduce_sum(weights), name)
