"""The parts of `tf.nn` that differ in 1.x."""

from typing import Any

import minitf as tf

from ..core.tensor import Tensor

__all__ = [
    "batch_norm_with_global_normalization",
    "dropout",
    "fused_batch_norm",
    "relu_layer",
    "softmax_cross_entropy_with_logits",
    "xw_plus_b",
]


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """The second argument is the chance to keep a value. In 2.x it is the chance to drop it."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout takes either keep_prob or rate")
    if isinstance(keep_prob, int | float) and not 0 < keep_prob <= 1:
        raise ValueError(f"keep_prob must be in (0, 1], not {keep_prob}")
    return tf.nn.dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed, name)


def softmax_cross_entropy_with_logits(
    *by_position: Any, labels: Any = None, logits: Any = None, axis: int = -1, name: Any = None
) -> Tensor:
    """The cross-entropy of each row of `logits` (..., classes). No gradient flows to the labels;
    with `softmax_cross_entropy_with_logits_v2` it does.

    >>> with v1.Graph().as_default(), v1.Session():
    ...     loss = v1.nn.softmax_cross_entropy_with_logits(labels=[[1.0, 0]], logits=[[0.0, 0]])
    ...     print(loss.eval())
    [0.6931472]
    """
    if by_position or labels is None or logits is None:  # the order changed in 1.0
        raise ValueError(
            "Only call `softmax_cross_entropy_with_logits` with named arguments "
            "(labels=..., logits=..., ...)"
        )
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits, axis, name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """matmul(x, weights) + biases, for x (batch, inputs) and weights (inputs, outputs)."""
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name or "xw_plus_b")


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """relu(matmul(x, weights) + biases)."""
    return tf.nn.relu(xw_plus_b(x, weights, biases), name or "relu_layer")


def bessel_factor(x: Tensor, variance: Tensor) -> Tensor:
    """n / (n - 1), which makes a variance over a batch of `x` an unbiased estimate."""
    count = tf.cast(tf.size(x), x.dtype) / tf.cast(tf.size(variance), x.dtype)
    return count / tf.maximum(count - 1, 1)


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Images normalized per channel, with the mean and the unbiased variance of each channel."""
    if data_format != "NHWC":
        raise NotImplementedError(f"fused_batch_norm takes NHWC images, not {data_format}")
    x = tf.convert_to_tensor(x)
    if is_training:
        mean, variance = tf.nn.moments(x, [0, 1, 2])
    mean, variance = (tf.convert_to_tensor(moment, x.dtype) for moment in (mean, variance))
    y = tf.nn.batch_normalization(x, mean, variance, offset, scale, max(epsilon, 1.001e-5), name)
    return y, mean, variance * bessel_factor(x, variance) if is_training else variance


def batch_norm_with_global_normalization(
    t: Any,
    m: Any,
    v: Any,
    beta: Any,
    gamma: Any,
    variance_epsilon: float,
    scale_after_normalization: bool,
    name: str | None = None,
) -> Tensor:
    """`tf.nn.batch_normalization` of `t` by the mean `m` and the variance `v`."""
    scale = gamma if scale_after_normalization else None
    return tf.nn.batch_normalization(t, m, v, beta, scale, variance_epsilon, name)
