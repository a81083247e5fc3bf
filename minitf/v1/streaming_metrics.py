"""`tf.metrics`: streaming metrics. Each is a formula over running totals in local variables.

A metric returns two tensors: its value now, and an update that adds a batch and gives the new one.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import dtypes, shapes
from ..base.help import documented
from ..core.context import context
from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..ops import arithmetic
from ..ops.creation import zeros
from ..ops.logic import cast, equal
from ..ops.reductions import reduce_sum
from ..ops.shape import expand_dims, identity, reshape
from .graph import GraphKeys, add_to_collections, name_scope
from .signatures import arranged, parameters_of
from .variables import Variable
from .weighted_losses import floats, spread_weights, without_last_one

__all__ = [
    "accuracy",
    "auc",
    "false_negatives",
    "false_positives",
    "mean",
    "mean_absolute_error",
    "mean_relative_error",
    "mean_squared_error",
    "mean_tensor",
    "percentage_below",
    "precision",
    "precision_at_thresholds",
    "recall",
    "recall_at_thresholds",
    "root_mean_squared_error",
    "true_negatives",
    "true_positives",
]

# What a batch adds to each total, by name, and the formula that takes the totals in that order.
Recipe = tuple[dict[str, Tensor], Callable[..., Tensor]]
ratio = arithmetic.divide_no_nan


def _streaming(recipe: Callable[..., Recipe]) -> Callable[..., tuple[Tensor, Tensor]]:
    def metric(
        *args: Any,
        metrics_collections: Sequence[str] | None = None,
        updates_collections: Sequence[str] | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Tensor]:
        if context.graph is None:
            raise RuntimeError(
                f"tf.metrics.{recipe.__name__} needs a graph. In eager code use tf.keras.metrics."
            )
        with name_scope(name, recipe.__name__):
            batch, formula = recipe(*args, **kwargs)
            keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
            totals = [Variable(zeros(x.spec.shape), False, keys, name=n) for n, x in batch.items()]
            value = identity(formula(*totals), "value")
            updated = [total.assign_add(x) for total, x in zip(totals, batch.values())]
            update = identity(formula(*updated), "update_op")
        add_to_collections(metrics_collections or (), value)
        add_to_collections(updates_collections or (), update)
        return value, update

    own = [p for p in parameters_of(recipe) if p.kind is p.POSITIONAL_OR_KEYWORD]
    everything = parameters_of(recipe, metric)
    functools.update_wrapper(metric, recipe)
    vars(metric)["__signature__"] = arranged([p.name for p in own], everything)
    metric.__doc__ = f"{recipe.__doc__}\n\nReturns its value so far, and an op that adds a batch."
    return metric


def _paired(labels: Any, predictions: Any) -> tuple[Tensor, Tensor]:
    labels, predictions = as_tensor(labels), as_tensor(predictions)
    labels = without_last_one(labels, predictions.ndim)
    predictions = without_last_one(predictions, labels.ndim)
    if not shapes.compatible(labels.spec.shape, predictions.spec.shape):
        raise ValueError(f"Shapes {predictions.shape} and {labels.shape} are incompatible")
    return labels, predictions


def _weights(weights: Any, values: Tensor) -> Tensor:
    weights = without_last_one(as_tensor(1.0 if weights is None else weights), values.ndim)
    if weights.ndim and weights.ndim + 1 == values.ndim:
        weights = expand_dims(weights, -1)
    return spread_weights(weights, values)


def _mean(values: Any, weights: Any) -> Recipe:
    values = floats(values)
    weights = _weights(weights, values)
    return {"total": reduce_sum(values * weights), "count": reduce_sum(weights)}, ratio


@_streaming
def mean(values: Any, weights: Any = None) -> Recipe:
    """The weighted mean of all values."""
    return _mean(values, weights)


@_streaming
def mean_tensor(values: Any, weights: Any = None) -> Recipe:
    """The weighted mean of the values over runs, for each position apart."""
    values = floats(values)
    weights = _weights(weights, values)
    return {"total_tensor": values * weights, "count_tensor": weights}, ratio


@_streaming
def accuracy(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
    """The share of predictions that equal their labels."""
    labels, predictions = _paired(labels, predictions)
    return _mean(equal(labels, cast(predictions, labels.dtype)), weights)


@_streaming
def percentage_below(values: Any, threshold: Any, weights: Any = None) -> Recipe:
    """The share of values below `threshold`, from 0 to 1."""
    return _mean(as_tensor(values) < threshold, weights)


@_streaming
def mean_absolute_error(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
    """The mean of |labels - predictions|."""
    return _mean(arithmetic.abs(arithmetic.subtract(*_paired(labels, predictions))), weights)


@_streaming
def mean_relative_error(
    labels: Any, predictions: Any, normalizer: Any, weights: Any = None
) -> Recipe:
    """The mean of |labels - predictions| / normalizer."""
    error = arithmetic.abs(arithmetic.subtract(*_paired(labels, predictions)))
    return _mean(ratio(*_paired(error, normalizer)), weights)


@_streaming
def mean_squared_error(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
    """The mean of (labels - predictions) ** 2."""
    return _mean(arithmetic.squared_difference(*_paired(labels, predictions)), weights)


@_streaming
def root_mean_squared_error(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
    """The square root of the mean of (labels - predictions) ** 2."""
    batch, _ = _mean(arithmetic.squared_difference(*_paired(labels, predictions)), weights)
    return batch, lambda total, count: arithmetic.sqrt(ratio(total, count))


def _outcomes(
    labels: Any, predictions: Any, weights: Any, *wanted: str, thresholds: Any = None
) -> dict[str, Tensor]:
    """The weight of the true positives and their kin: a number, or one for each threshold."""
    labels, predictions = _paired(labels, predictions)
    weights = reshape(_weights(weights, predictions), [-1])
    truth, predictions = (
        floats(cast(reshape(labels, [-1]), dtypes.bool)),
        reshape(predictions, [-1]),
    )
    if thresholds is None:
        said = floats(cast(predictions, dtypes.bool))
    else:
        said = floats(floats(predictions) > expand_dims(floats(thresholds), 1))
    cases = {
        "true_positives": truth * said,
        "false_positives": (1 - truth) * said,
        "false_negatives": truth * (1 - said),
        "true_negatives": (1 - truth) * (1 - said),
    }
    return {name: reduce_sum(cases[name] * weights, -1) for name in wanted or cases}


def _counting(outcome: str) -> Callable[..., tuple[Tensor, Tensor]]:
    def count(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
        return {"count": _outcomes(labels, predictions, weights, outcome)[outcome]}, identity

    text = f"The total weight of the {outcome.replace('_', ' ')} among true-or-false predictions."
    return _streaming(documented(count, outcome, text))


true_positives, true_negatives = _counting("true_positives"), _counting("true_negatives")
false_positives, false_negatives = _counting("false_positives"), _counting("false_negatives")
_FOR_PRECISION = "true_positives", "false_positives"
_FOR_RECALL = "true_positives", "false_negatives"


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return ratio(part, part + rest)


@_streaming
def precision(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
    """Of the predictions that are true, the share whose labels are."""
    return _outcomes(labels, predictions, weights, *_FOR_PRECISION), _share


@_streaming
def recall(labels: Any, predictions: Any, weights: Any = None) -> Recipe:
    """Of the labels that are true, the share that were predicted."""
    return _outcomes(labels, predictions, weights, *_FOR_RECALL), _share


@_streaming
def precision_at_thresholds(
    labels: Any, predictions: Any, thresholds: Any, weights: Any = None
) -> Recipe:
    """The precision of `predictions > threshold`, for each threshold."""
    return _outcomes(labels, predictions, weights, *_FOR_PRECISION, thresholds=thresholds), _share


@_streaming
def recall_at_thresholds(
    labels: Any, predictions: Any, thresholds: Any, weights: Any = None
) -> Recipe:
    """The recall of `predictions > threshold`, for each threshold."""
    return _outcomes(labels, predictions, weights, *_FOR_RECALL, thresholds=thresholds), _share


@_streaming
def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    *,
    curve: str = "ROC",
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Recipe:
    """The area under the ROC or precision-recall curve, for predictions from 0 to 1."""
    heights: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
        "trapezoidal": lambda left, right: (left + right) / 2,
        "minoring": arithmetic.minimum,
        "majoring": arithmetic.maximum,
    }
    if curve not in ("ROC", "PR") or summation_method not in heights:
        raise ValueError(
            f"curve must be ROC or PR and summation_method one of {list(heights)}, "
            f"not {curve!r} and {summation_method!r}"
        )
    inner = np.linspace(0, 1, num_thresholds)[1:-1] if thresholds is None else np.sort(thresholds)
    tiny = 1e-6  # pins the ends of the curve, where a rate would be 0 / 0

    def area(tp: Tensor, fp: Tensor, fn: Tensor, tn: Tensor) -> Tensor:
        recalled = (tp + tiny) / (tp + fn + tiny)
        x, y = fp / (fp + tn + tiny), recalled
        if curve == "PR":
            x, y = recalled, (tp + tiny) / (tp + fp + tiny)
        return reduce_sum((x[:-1] - x[1:]) * heights[summation_method](y[:-1], y[1:]))

    return _outcomes(labels, predictions, weights, thresholds=[-1e-7, *inner, 1 + 1e-7]), area
