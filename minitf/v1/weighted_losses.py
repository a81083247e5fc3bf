"""`tf.losses`: each weighs and reduces a loss, and lists the result in the LOSSES collection."""

from collections.abc import Callable
from typing import Any

from ..base import dtypes, shapes
from ..core.context import context
from ..core.convert import as_tensor
from ..core.primitives import shape_of
from ..core.tensor import Tensor
from ..ops import arithmetic
from ..ops.creation import constant
from ..ops.joining import size_along
from ..ops.logic import cast, not_equal
from ..ops.reductions import reduce_sum, size
from ..ops.shape import broadcast_to, squeeze, stop_gradient
from ..v2 import nn
from .graph import GraphKeys, add_to_collection, get_collection, name_scope

__all__ = [
    "Reduction",
    "absolute_difference",
    "add_loss",
    "compute_weighted_loss",
    "cosine_distance",
    "get_losses",
    "get_regularization_loss",
    "get_regularization_losses",
    "get_total_loss",
    "hinge_loss",
    "huber_loss",
    "log_loss",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]


class Reduction:
    """How weighted losses become one number. The default divides by the count of nonzero
    weights."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


LOSSES, USUAL = GraphKeys.LOSSES, Reduction.SUM_BY_NONZERO_WEIGHTS


def floats(x: Any) -> Tensor:
    return cast(x, dtypes.float32)


def spread_weights(weights: Any, values: Tensor) -> Tensor:
    """A weight for each value, from one weight or from as many axes as the values have."""
    weights = floats(weights)
    if weights.ndim and values.ndim is not None and weights.ndim != values.ndim:
        raise ValueError(f"weights of {weights.spec} can not be broadcast to {values.spec}")
    return broadcast_to(weights, shape_of(values))


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """Weigh and reduce `losses`, and list the result. `weights` is a scalar or of their rank."""
    losses = as_tensor(losses)
    with name_scope(scope, "weighted_loss"):
        loss = cast(_reduced(floats(losses), weights, reduction), losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def _reduced(losses: Tensor, weights: Any, reduction: str) -> Tensor:
    weights = spread_weights(weights, losses)
    counts: dict[str, Callable[[], Tensor]] = {
        Reduction.MEAN: lambda: reduce_sum(weights),
        Reduction.SUM_OVER_BATCH_SIZE: lambda: floats(size(losses)),
        USUAL: lambda: reduce_sum(floats(not_equal(weights, 0))),
    }
    if reduction == Reduction.NONE:
        return losses * weights
    total = reduce_sum(losses * weights)
    if reduction == Reduction.SUM:
        return total
    if reduction not in counts:
        raise ValueError(f"Invalid Reduction Key {reduction!r}: use one of tf.losses.Reduction.")
    return arithmetic.divide_no_nan(total, counts[reduction](), name="value")


def _matching(labels: Any, predictions: Any) -> tuple[Tensor, Tensor]:
    """Both as floats. Shapes that would broadcast into a table of every pair are refused."""
    if labels is None or predictions is None:
        raise ValueError("A loss needs both labels and predictions, and one of them is None.")
    labels, predictions = floats(labels), floats(predictions)
    if not shapes.compatible(labels.spec.shape, predictions.spec.shape):
        raise ValueError(f"Shapes {predictions.shape} and {labels.shape} are incompatible")
    return labels, predictions


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean of |labels - predictions|, which have one shape."""
    losses = arithmetic.abs(arithmetic.subtract(*_matching(labels, predictions)))
    scope = scope or "absolute_difference"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean of (labels - predictions) ** 2, which have one shape."""
    losses = arithmetic.squared_difference(*_matching(labels, predictions))
    scope = scope or "mean_squared_error"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean of 1 - labels . predictions along `axis`, for vectors of length 1."""
    if axis is None:
        raise ValueError("You must specify 'axis'.")
    losses = 1 - reduce_sum(
        arithmetic.multiply(*_matching(labels, predictions)), axis, keepdims=True
    )
    scope = scope or "cosine_distance_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean of max(0, 1 - y * logits), where labels of 0 and 1 stand for y of -1 and 1."""
    labels, logits = _matching(labels, logits)
    losses = nn.relu(1 - (2 * labels - 1) * logits)
    return compute_weighted_loss(losses, weights, scope or "hinge_loss", loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: float = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """Half the squared error up to `delta`, and a straight line beyond; then the mean."""
    error = arithmetic.abs(arithmetic.subtract(*_matching(labels, predictions)))
    near = arithmetic.minimum(error, delta)
    losses = 0.5 * arithmetic.square(near) + delta * (error - near)
    return compute_weighted_loss(losses, weights, scope or "huber_loss", loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean binary cross-entropy of predicted probabilities."""
    labels, p = _matching(labels, predictions)
    losses = -labels * arithmetic.log(p + epsilon) - (1 - labels) * arithmetic.log(1 - p + epsilon)
    return compute_weighted_loss(losses, weights, scope or "log_loss", loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean binary cross-entropy of `logits`, for labels of the same shape."""
    logits = as_tensor(logits)
    labels = cast(_matching(multi_class_labels, logits)[0], logits.dtype)
    if label_smoothing:
        labels = labels * (1 - label_smoothing) + label_smoothing / 2
    losses = nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)
    scope = scope or "sigmoid_cross_entropy_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean cross-entropy of `logits` (batch, classes), for one-hot labels of that shape."""
    logits = as_tensor(logits)
    labels = cast(_matching(onehot_labels, logits)[0], logits.dtype)
    if label_smoothing:
        classes = cast(size_along(labels, -1), logits.dtype)
        labels = labels * (1 - label_smoothing) + label_smoothing / classes
    losses = nn.softmax_cross_entropy_with_logits(stop_gradient(labels), logits)
    scope = scope or "softmax_cross_entropy_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def without_last_one(x: Tensor, rank: int | None) -> Tensor:
    """Drop a last axis of size 1, if that brings `x` down to `rank`."""
    is_extra = rank is not None and x.ndim == rank + 1 and x.spec.shape[-1] in (1, None)
    return squeeze(x, -1) if is_extra else x


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = LOSSES,
    reduction: str = USUAL,
) -> Tensor:
    """The mean cross-entropy of `logits` (batch, classes), for class numbers (batch,)."""
    logits = as_tensor(logits)
    labels = without_last_one(as_tensor(labels), logits.ndim and logits.ndim - 1)
    losses = nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    weights = without_last_one(as_tensor(weights), losses.ndim)
    scope = scope or "sparse_softmax_cross_entropy_loss"
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def add_loss(loss: Any, loss_collection: str | None = LOSSES) -> None:
    """List a loss of your own, so that `get_total_loss` includes it."""
    # A list of eager or traced losses would grow with every step, and no session could run them.
    if loss_collection and context.graph is not None and not context.graph.is_function:
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = LOSSES) -> list[Tensor]:
    """The losses that have been listed."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """The penalties that regularizers have listed."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(
    scope: str | None = None, name: str = "total_regularization_loss"
) -> Tensor:
    """The sum of the penalties that regularizers have listed."""
    return arithmetic.add_n(get_regularization_losses(scope) or [constant(0.0)], name)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of the listed losses, by default with the regularizers' penalties."""
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return arithmetic.add_n([*get_losses(scope), *penalties], name)
