"""The small parts of neural networks: biases, embeddings, normalisation and losses."""

import math
from typing import Any

from ...base.errors import ShapeError, UnimplementedError
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..arithmetic import add, divide_no_nan, exp, log, maximum, multiply, rsqrt, square
from ..array.rearranging import pad
from ..elementwise import pair
from ..gathering import gather
from ..joining import size_along
from ..logic import cast, select
from ..math.standardizing import affine
from ..math.statistics import clip_by_norm
from ..reductions import reduce_sum
from ..shape import named, reshape
from ..size_arithmetic import of_rank, rank_of, require
from .activations import softplus


def bias_add(value: Any, bias: Any, data_format: str | None = None, name: Any = None) -> Tensor:
    """`value` plus a bias for each channel. The channels are last unless `data_format` is like
    "NCHW"."""
    x, bias = pair(value, bias)
    if data_format and not data_format.startswith("NC") and not data_format.endswith("C"):
        raise ValueError(f"data_format must be like 'NHWC' or 'NCHW', not {data_format!r}")
    axis = 1 if data_format and data_format.startswith("NC") else -1
    bias, complaint = of_rank(bias, 1, "BiasAdd: the bias"), "BiasAdd: {} channels have {} biases"
    bias = require(bias, size_along(x, axis), size_along(bias, 0), complaint)
    if axis == 1:
        bias = reshape(bias, [-1] + [1] * (rank_of(x, "BiasAdd") - 2))
    return add(x, bias, name or "BiasAdd")


def embedding_lookup(params: Any, ids: Any, max_norm: Any = None, name: Any = None) -> Tensor:
    """The rows of `params` that `ids` name, each scaled down to `max_norm` if one is given.

    >>> tf.nn.embedding_lookup(tf.constant([[0, 1], [2, 3]]), [1, 1, 0]).numpy().tolist()
    [[2, 3], [2, 3], [0, 1]]
    """
    if isinstance(params, list | tuple):
        if len(params) != 1:
            raise UnimplementedError("embedding_lookup takes one table: tf.concat the shards")
        params = params[0]
    ids = as_tensor(ids)
    rows = gather(params, ids, name=name or "embedding_lookup")
    if max_norm is None:
        return rows
    row_axes = range(rank_of(ids, "max_norm"), rank_of(rows, "max_norm"))
    return clip_by_norm(rows, max_norm, list(row_axes))


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    offset: Any,
    scale: Any,
    variance_epsilon: Any,
    name: str | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + offset. The last two may be None."""
    x = as_tensor(x)
    factor = rsqrt(as_tensor(variance, x.dtype) + variance_epsilon)
    scale = as_tensor(1 if scale is None else scale, x.dtype)
    offset = 0 if offset is None else offset
    widths = [(each.spec.shape or (1,))[-1] for each in (factor, scale)]
    if widths[0] == 1 != widths[1]:  # as in layer normalisation, their product is as large as x
        return named(affine(affine(x, mean, factor, 0), 0, scale, offset), name)
    return named(affine(x, mean, factor * scale, offset), name)


def l2_normalize(x: Any, axis: Any = None, epsilon: Any = 1e-12, name: Any = None) -> Tensor:
    """`x` over its Euclidean norm along these axes, or all. The norm is at least √epsilon."""
    x = as_tensor(x)
    return multiply(x, rsqrt(maximum(reduce_sum(square(x), axis, keepdims=True), epsilon)), name)


def local_response_normalization(
    input: Any,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Each value, over a power of the sum of squares of the channels around it."""
    x = of_rank(input, 4, "LRN: the images")
    squares = pad(square(x), [[0, 0]] * 3 + [[depth_radius] * 2])
    channels = size_along(x, 3)
    nearby = sum(squares[..., at : at + channels] for at in range(2 * depth_radius + 1))
    return multiply(x, (bias + alpha * nearby) ** -beta, name or "LRN")


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of the squares."""
    return multiply(reduce_sum(square(t)), 0.5, name or "L2Loss")


def _logits_and_labels(logits: Any, labels: Any) -> tuple[Tensor, Tensor]:
    if logits is None or labels is None:
        raise ValueError("Both labels and logits must be given")
    logits = as_tensor(logits)
    labels = as_tensor(labels, logits.dtype)
    if not logits.shape.is_compatible_with(labels.shape):
        raise ShapeError(
            f"logits and labels must have the same shape, not {logits.spec} and {labels.spec}"
        )
    return logits, labels


def sigmoid_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """For each logit, the cross-entropy of its sigmoid with a label between 0 and 1.

    >>> loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=[1.0, 0.0], logits=[0.0, -2.0])
    >>> print(loss.numpy().round(3))
    [0.693 0.127]
    """
    x, z = _logits_and_labels(logits, labels)
    # softplus(x) - x z, arranged so that a confident right answer keeps its tiny loss.
    is_positive = x >= 0
    wrongness = x * select(is_positive, 1 - z, -z)
    return add(wrongness, softplus(select(is_positive, -x, x)), name or "logistic_loss")


def weighted_cross_entropy_with_logits(
    labels: Any, logits: Any, pos_weight: Any, name: str | None = None
) -> Tensor:
    """The sigmoid cross-entropy, with the positive labels' part times `pos_weight`."""
    x, z = _logits_and_labels(logits, labels)
    return add((1 - z) * softplus(x), z * pos_weight * softplus(-x), name)


def log_poisson_loss(
    targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """The negative log-likelihood of counts under a Poisson distribution with this log rate. The
    term that only depends on the counts is left out unless `compute_full_loss`."""
    x, z = _logits_and_labels(log_input, targets)
    loss = exp(x) - x * z
    if compute_full_loss:  # add Stirling's approximation of log z!
        n = select(z > 1, z, 1)
        loss += select(z > 1, n * log(n) - n + 0.5 * log(2 * math.pi * n), 0)
    return named(loss, name)


def compute_average_loss(
    per_example_loss: Any, sample_weight: Any = None, global_batch_size: Any = None
) -> Tensor:
    """The sum of the weighted losses, over the batch size."""
    losses = as_tensor(per_example_loss)
    count = size_along(losses, 0) if global_batch_size is None else global_batch_size
    losses = losses if sample_weight is None else losses * cast(sample_weight, losses.dtype)
    return divide_no_nan(reduce_sum(losses), cast(count, losses.dtype))
