"""Softmax, and the cross-entropies that are kept whole with it so that they cannot overflow."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import shapes
from ...base.errors import ShapeError
from ...compiler.ir import Node, Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import as_tensor, static_now
from ...core.primitives import filled_like, unbroadcast
from ...core.tensor import Tensor
from ...kernels import functions, index, reduce
from ...kernels import softmax as kernels
from ...kernels.elementwise import elementwise
from ...kernels.runtime.calls import Buffer, Call, temporary
from ...kernels.runtime.lanes import Number, Vector
from ..arithmetic import exp
from ..elementwise import elementwise_op
from ..gathering import check_array, check_indices, checked, one_hot
from ..joining import size_along
from ..logic import cast
from ..reductions import reduce_sum
from ..shape import expand_dims, named, transpose
from .row_formulas import SOFTMAX_GRADIENT

BAD_LABEL = "Received a label value of {{}} which is outside the valid range of [0, {})"


def _rows_spec(logits: Spec) -> Spec:
    rules.common_dtype([logits], rules.FLOATS)
    if logits.shape == ():
        raise ShapeError("logits need an axis of classes")
    return logits


def _log_softmax(x: np.ndarray) -> np.ndarray:
    x = x.astype(np.promote_types(x.dtype, np.float32))  # float16 sums are taken in float32
    shifted = x - x.max(-1, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _log_softmax_back(g: Tensor, logs: Tensor) -> Tensor:
    return g - reduce_sum(g, -1, keepdims=True) * exp(logs)


SOFTMAX = Op(
    "Softmax",
    infer=_rows_spec,
    python=lambda x: np.exp(_log_softmax(x)),
    lower=lambda out, x: kernels.softmax(out, x, logarithm=False),
    gradient=per_input(lambda g, y, x: apply(SOFTMAX_GRADIENT, g, y)),
)
LOG_SOFTMAX = Op(
    "LogSoftmax",
    infer=_rows_spec,
    python=_log_softmax,
    lower=lambda out, x: kernels.softmax(out, x, logarithm=True),
    gradient=per_input(lambda g, y, x: _log_softmax_back(g, y)),
)


def _to_last(x: Tensor, axis: Any) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """`x` with the axis of classes last, and the way back."""
    axis = -1 if axis is None else static_now(axis, "an axis")
    if axis != -1 and x.ndim is None:
        raise ShapeError(f"axis {axis} can only be used on logits whose rank is known")
    if axis == -1 or rules.one_axis(axis, x.ndim) == x.ndim - 1:
        return x, lambda y: y
    order = list(range(x.ndim))
    order.append(order.pop(axis))
    return transpose(x, order), lambda y: transpose(y, np.argsort(order))


def softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """Scores as probabilities that sum to 1 along an axis, the last by default.

    >>> tf.nn.softmax([[3.0, 3.0]]).numpy().tolist()
    [[0.5, 0.5]]
    """
    logits, back = _to_last(as_tensor(logits), axis)
    return named(back(apply(SOFTMAX, logits)), name)


def log_softmax(logits: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`, exact even where a probability would round to zero."""
    logits, back = _to_last(as_tensor(logits), axis)
    return named(back(apply(LOG_SOFTMAX, logits)), name)


def _entropy_spec(logits: Spec, labels: Spec) -> Spec:
    _rows_spec(logits)
    sizes = rules.broadcast(logits.shape, labels.shape)
    return Spec(rules.common_dtype([logits, labels]), sizes and sizes[:-1])


def _weighted_surprise(label: Number, log_probability: Number) -> Number:
    return label * -log_probability


def _lower_entropy(out: Buffer, logits: Buffer, labels: Buffer) -> list[Call] | None:
    if logits.size == 0 or labels.size == 0:
        return None
    logs = temporary(logits.dtype, logits.shape)
    terms = temporary(logits.dtype, rules.broadcast(logits.shape, labels.shape))
    return [
        *kernels.softmax(logs, logits, logarithm=True),
        *elementwise(_weighted_surprise, [terms], [labels, logs]),
        *reduce.reduce(reduce.add, 0, out, terms, [len(out.shape)]),
    ]


CROSS_ENTROPY = Op(
    "SoftmaxCrossEntropyWithLogits",
    infer=_entropy_spec,
    python=lambda logits, labels: _weighted_surprise(labels, _log_softmax(logits)).sum(-1),
    lower=_lower_entropy,
    # As in TensorFlow, this takes each row of labels to sum to 1.
    gradient=per_input(
        lambda g, y, logits, labels: unbroadcast(
            expand_dims(g, -1) * (softmax(logits) - labels), logits
        ),
        lambda g, y, logits, labels: unbroadcast(expand_dims(g, -1) * -log_softmax(logits), labels),
    ),
)


def softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, axis: int = -1, name: str | None = None
) -> Tensor:
    """One loss for each row, from scores and from labels that are one-hot or probabilities.

    Both are (..., classes). Pass the scores themselves, not their softmax.

    >>> loss = tf.nn.softmax_cross_entropy_with_logits(labels=[[0.0, 1.0]], logits=[[2.0, 2.0]])
    >>> round(float(loss[0]), 3)
    0.693
    """
    logits = as_tensor(logits)
    labels = cast(as_tensor(labels, logits.dtype), logits.dtype)
    return apply(CROSS_ENTROPY, _to_last(logits, axis)[0], _to_last(labels, axis)[0], name=name)


def _sparse_entropy_specs(logits: Spec, labels: Spec) -> tuple[Spec, Spec]:
    """The losses, and the logarithm of the softmax, which the gradient needs too."""
    check_indices(labels)
    rows = _rows_spec(logits).shape and logits.shape[:-1]
    if not shapes.compatible(rows, labels.shape):
        raise ShapeError(
            "labels must have the shape of the logits without their last axis: one class number "
            "for each row. For one-hot labels use softmax_cross_entropy_with_logits"
        )
    return Spec(logits.dtype, shapes.merge(rows, labels.shape)), logits


def _sparse_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_array(labels, logits.shape[-1], BAD_LABEL)
    logs = _log_softmax(logits)
    return -np.take_along_axis(logs, labels[..., None].astype(int), -1)[..., 0], logs


def _lower_sparse_entropy(
    out: Buffer, logs: Buffer, logits: Buffer, labels: Buffer
) -> list[Call] | None:
    rows, classes = labels.size, logits.shape[-1]
    if classes == 0:
        return None
    picked = temporary(out.dtype, out.shape)
    return [
        *checked(labels, classes, BAD_LABEL),
        *kernels.softmax(logs, logits, logarithm=True),
        *index.gather(picked, logs.view((rows, classes, 1)), labels.view((rows, 1))),
        *elementwise(_surprise, [out], [picked]),
    ]


def _surprise(log_probability: Vector) -> Vector:
    return 0 - log_probability


WEIGHTED_ERROR = elementwise_op(
    "SoftmaxError",
    lambda logs, truth, weight: (functions.exp_of_negative(logs) - truth) * weight,
    lambda logs, truth, weight: (np.exp(logs) - truth) * weight,
    [
        lambda g, y, logs, truth, weight: g * weight * exp(logs),
        None,
        lambda g, y, logs, truth, weight: g * (exp(logs) - truth),
    ],
    cost=14,
)


def _sparse_entropy_gradient(
    node: Node, gradients: Sequence[Tensor | None], wanted: Sequence[bool]
) -> list[Tensor | None]:
    (_, labels), (losses, logs), (of_losses, of_logs) = node.inputs, node.outputs, gradients
    truth = one_hot(labels, size_along(logs, -1), dtype=logs.dtype)
    weights = expand_dims(filled_like(losses, 0) if of_losses is None else of_losses, -1)
    share = apply(WEIGHTED_ERROR, logs, truth, weights)
    return [share if of_logs is None else share + _log_softmax_back(of_logs, logs), None]


SPARSE_CROSS_ENTROPY = Op(
    "SparseSoftmaxCrossEntropyWithLogits",
    infer=_sparse_entropy_specs,
    python=_sparse_entropy,
    lower=_lower_sparse_entropy,
    gradient=_sparse_entropy_gradient,
)


def sparse_softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, name: str | None = None
) -> Tensor:
    """One loss for each row, from scores of (..., classes) and class numbers of (...).

    >>> loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[1], logits=[[2.0, 2.0]])
    >>> round(float(loss[0]), 3)
    0.693
    """
    return apply(SPARSE_CROSS_ENTROPY, as_tensor(logits), as_tensor(labels), name=name)[0]
