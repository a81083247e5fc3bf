"""`keras.ops.nn`: activations, convolutions, normalisation and losses."""

import math
from collections.abc import Callable
from typing import Any

import minitf as tf

from ...core.convert import as_tensor
from ...core.rules import one_axis
from ...core.tensor import Tensor
from .. import activations, config, losses
from .arguments import channels_last, listed, sizes_of
from .arrays import expand_dims, moveaxis, tri
from .linalg import norm
from .promotion import as_floats, converted, dtype_named, float_type, promoted
from .tables import described, offered, unary

relu = unary(tf.nn.relu, "max(x, 0).", as_tensor)
relu6 = unary(tf.nn.relu6, "x, clipped to between 0 and 6.", as_tensor)
sigmoid = unary(activations.sigmoid, "1 / (1 + exp(-x)).")
log_sigmoid = unary(tf.math.log_sigmoid, "log(sigmoid(x)), without underflow.")
hard_sigmoid = unary(activations.hard_sigmoid, "x / 6 + 0.5, clipped to between 0 and 1.")
sparse_sigmoid = unary(lambda x: hard_sigmoid(3 * x), "(x + 1) / 2, clipped to between 0 and 1.")
softplus = unary(tf.nn.softplus, "log(1 + exp(x)).")
softsign = unary(tf.nn.softsign, "x / (1 + |x|).")
silu = swish = unary(tf.nn.silu, "x * sigmoid(x).")
hard_silu = hard_swish = unary(lambda x: x * hard_sigmoid(x), "x * hard_sigmoid(x).")
selu = unary(tf.nn.selu, "A scaled `elu`, which keeps the mean and variance of a layer's outputs.")
hard_tanh = unary(lambda x: tf.clip_by_value(x, -1, 1), "x, clipped to between -1 and 1.")
tanh_shrink = unary(lambda x: x - tf.tanh(x), "x - tanh(x).")
sparse_plus = unary(
    lambda x: tf.where(x < 1, tf.square(tf.nn.relu(x + 1)) / 4, x),
    "`relu`, with a parabola between -1 and 1.",
)


def leaky_relu(x: Any, negative_slope: float = 0.2) -> Tensor:
    """x where it is positive, and `negative_slope * x` elsewhere."""
    return tf.nn.leaky_relu(as_floats(x), negative_slope)


def elu(x: Any, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return activations.elu(as_floats(x), alpha)


def celu(x: Any, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    return alpha * tf.nn.elu(as_floats(x) / alpha)


def gelu(x: Any, approximate: bool = True) -> Tensor:
    """x times the chance that a standard normal value is below x."""
    return tf.nn.gelu(as_floats(x), approximate)


def glu(x: Any, axis: int = -1) -> Tensor:
    """The first half along an axis, times the sigmoid of the second."""
    values, gates = tf.split(as_floats(x), 2, axis)
    return values * tf.sigmoid(gates)


def squareplus(x: Any, b: float = 4) -> Tensor:
    """(x + sqrt(x * x + b)) / 2."""
    x = as_floats(x)
    return (x + tf.sqrt(x * x + b)) / 2


def soft_shrink(x: Any, threshold: float = 0.5) -> Tensor:
    """x moved towards 0 by up to the threshold."""
    x = as_floats(x)
    return x - tf.clip_by_value(x, -threshold, threshold)


def hard_shrink(x: Any, threshold: float = 0.5) -> Tensor:
    """x where its magnitude is above the threshold, and 0 elsewhere."""
    x = as_floats(x)
    return tf.where(tf.abs(x) > threshold, x, 0)


def threshold(x: Any, threshold: float, default_value: float) -> Tensor:
    """x where it is above the threshold, and the default elsewhere."""
    x = as_floats(x)
    return tf.where(x > threshold, x, default_value)


def softmax(x: Any, axis: Any = -1) -> Tensor:
    """exp(x), scaled to sum to 1 along one axis or several."""
    is_one = isinstance(axis, int)
    return activations.softmax(as_floats(x), axis) if is_one else tf.exp(log_softmax(x, axis))


def log_softmax(x: Any, axis: Any = -1) -> Tensor:
    """log(softmax(x)), without underflow."""
    x = as_floats(x)
    is_one = isinstance(axis, int)
    return tf.nn.log_softmax(x, axis) if is_one else x - tf.reduce_logsumexp(x, axis, True)


def sparsemax(x: Any, axis: int = -1) -> Tensor:
    """The probabilities that are nearest to x along an axis, of which some may be 0."""
    x = moveaxis(as_floats(x), axis, -1)
    sums = tf.cumsum(tf.sort(x, direction="DESCENDING"), -1)
    levels = (sums - 1) / tf.cumsum(tf.ones_like(x), -1)
    return moveaxis(tf.nn.relu(x - tf.reduce_max(levels, -1, keepdims=True)), -1, axis)


def _pooling(op: Callable[..., Tensor], what: str) -> Callable[..., Tensor]:
    def pool(
        inputs: Any,
        pool_size: Any,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
    ) -> Tensor:
        window = pool_size, strides or pool_size, padding.upper()
        return channels_last(lambda x: op(x, *window), inputs, data_format)

    return described(pool, f"The {what} of each window of a batch of sequences, images or volumes.")


max_pool, average_pool = _pooling(tf.nn.max_pool, "maximum"), _pooling(tf.nn.avg_pool, "mean")


def conv(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """Convolve (batch, *space, channels) with a kernel of (*window, channels, filters)."""

    def convolve(x: Tensor) -> Tensor:
        groups = x.shape[-1] // as_tensor(kernel).shape[-2]
        parts = zip(*(tf.split(y, groups, -1) if groups > 1 else [y] for y in promoted(x, kernel)))
        how = strides, padding.upper(), None, dilation_rate
        return tf.concat([tf.nn.convolution(part, w, *how) for part, w in parts], -1)

    return channels_last(convolve, inputs, data_format)


def depthwise_conv(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """Convolve each channel by itself, with a kernel of (*window, channels, multiplier)."""

    def convolve(x: Tensor) -> Tensor:
        x, w = promoted(x, kernel)
        steps, rates = listed(strides, x.ndim - 2), listed(dilation_rate, x.ndim - 2)
        if x.ndim == 3:  # a sequence is an image of one row
            how = steps * 2, padding, "channels_last", [1, *rates]
            return depthwise_conv(x[:, None], w[None], *how)[:, 0]
        return tf.nn.depthwise_conv2d(x, w, [1, *steps, 1], padding.upper(), None, rates)

    return channels_last(convolve, inputs, data_format)


def separable_conv(
    inputs: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """`depthwise_conv`, and then a convolution of size 1 that mixes the channels."""
    filtered = depthwise_conv(
        inputs, depthwise_kernel, strides, padding, data_format, dilation_rate
    )
    return conv(filtered, pointwise_kernel, data_format=data_format)


def conv_transpose(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    output_padding: Any = None,
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """The transpose of `conv` in one or two dimensions. The kernel is (*window, filters, in)."""
    is_valid = config.one_of(padding, ("valid", "same"), "padding") == "valid"

    def length(size: Any, window: int, stride: int, rate: int, extra: int | None) -> Any:
        span = (window - 1) * rate + 1
        if extra is None:
            return size * stride + max(span - stride, 0) * is_valid
        return (size - 1) * stride + (span if is_valid else span % 2) + extra

    def convolve(x: Tensor) -> Tensor:
        x, w = promoted(x, kernel)
        batch, *space, _ = sizes_of(x)
        settings = (listed(y, len(space)) for y in (strides, dilation_rate, output_padding))
        shape = [batch, *map(length, space, w.shape, *settings), w.shape[-2]]
        op = tf.nn.conv1d_transpose if x.ndim == 3 else tf.nn.conv2d_transpose
        return op(x, w, shape, strides, padding.upper(), dilations=dilation_rate)

    return channels_last(convolve, inputs, data_format)


def depth_to_space(x: Any, block_size: int, data_format: str = "channels_last") -> Tensor:
    """Images made `block_size` times as high and as wide, out of their channels."""
    return channels_last(lambda x: tf.nn.depth_to_space(x, block_size), x, data_format)


def space_to_depth(x: Any, block_size: int, data_format: str = "channels_last") -> Tensor:
    """Images with each square of `block_size` pixels made into the channels of one pixel."""
    return channels_last(lambda x: tf.nn.space_to_depth(x, block_size), x, data_format)


def one_hot(x: Any, num_classes: int, axis: int = -1, dtype: Any = None) -> Tensor:
    """For each class number, a 1 among zeros along a new axis."""
    return tf.one_hot(converted(x, tf.int32), num_classes, axis=axis, dtype=dtype_named(dtype))


def multi_hot(inputs: Any, num_classes: int, axis: int = -1, dtype: Any = None) -> Tensor:
    """For each row of class numbers, a 1 for every class that is in it."""
    ones = one_hot(inputs, num_classes, axis)
    return tf.cast(tf.reduce_max(ones, int(ones.ndim > 2)), dtype_named(dtype))


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """The cross-entropy of each single probability, in the shape of `output`."""
    output = as_floats(output)
    return tf.keras.backend.binary_crossentropy(
        converted(target, output.dtype), output, from_logits
    )


def categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """The cross-entropy between distributions along an axis."""
    return losses.categorical_crossentropy(target, output, from_logits, axis=axis)


def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """The cross-entropy of distributions along an axis, for class numbers as the targets."""
    return losses.sparse_categorical_crossentropy(target, output, from_logits, axis=axis)


def psnr(x1: Any, x2: Any, max_val: float) -> Tensor:
    """The peak signal-to-noise ratio over all the values, in decibels."""
    error = tf.reduce_mean(tf.math.squared_difference(*promoted(x1, x2, to=float_type)))
    return 10 / math.log(10) * tf.math.log(max_val**2 / error)


def moments(x: Any, axes: Any, keepdims: bool = False, synchronized: bool = False) -> Any:
    """The mean and the variance along these axes."""
    return tf.nn.moments(as_floats(x), tf.nest.flatten(axes), keepdims=keepdims)


def normalize(x: Any, axis: Any = -1, order: int = 2, epsilon: float | None = None) -> Tensor:
    """x divided by its norm along an axis, or by `epsilon` if that is larger."""
    x, epsilon = as_floats(x), config.epsilon() if epsilon is None else epsilon
    if order == 2:
        return tf.nn.l2_normalize(x, axis, epsilon**2)
    return x / tf.maximum(norm(x, order, axis, keepdims=True), epsilon)


def _along(x: Tensor, axis: Any, values: Any) -> Any:
    """Values for some axes of x, ready to broadcast against it."""
    axes = [one_axis(n, x.ndim) for n in tf.nest.flatten(axis)]
    others = [n for n in range(x.ndim) if n not in axes]
    return None if values is None else expand_dims(converted(values, x.dtype), others)


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    axis: int,
    offset: Any = None,
    scale: Any = None,
    epsilon: float = 1e-3,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + offset, for vectors along an axis."""
    x = as_floats(x)
    mean, variance, offset, scale = (_along(x, axis, y) for y in (mean, variance, offset, scale))
    return tf.nn.batch_normalization(x, mean, variance, offset, scale, epsilon)


def rms_normalization(
    x: Any, scale: Any = None, axis: Any = -1, epsilon: float | None = None
) -> Tensor:
    """x divided by its root mean square along an axis, and scaled."""
    x, epsilon = as_floats(x), config.epsilon() if epsilon is None else epsilon
    y = x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis, keepdims=True) + epsilon)
    return y if scale is None else y * _along(x, axis, scale)


def layer_normalization(
    x: Any, gamma: Any = None, beta: Any = None, axis: Any = -1, epsilon: float | None = None
) -> Tensor:
    """x brought to mean 0 and variance 1 along an axis, then times gamma plus beta."""
    x = as_floats(x)
    y = rms_normalization(x - tf.reduce_mean(x, axis, keepdims=True), gamma, axis, epsilon)
    return y if beta is None else y + _along(x, axis, beta)


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: float | None = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: float | None = None,
) -> Tensor:
    """Attention on (batch, steps, heads, depth). A mask or bias is (batch, heads, query, key)."""
    query, key, value = promoted(query, key, value)
    if (sharing := query.shape[2] // key.shape[2]) > 1:
        key, value = tf.repeat(key, sharing, 2), tf.repeat(value, sharing, 2)
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    scores = tf.einsum("bqhd,bkhd->bhqk", query, key) * scale
    scores = scores if bias is None else scores + converted(bias, scores.dtype)
    if attn_logits_soft_cap:
        scores = attn_logits_soft_cap * tf.tanh(scores / attn_logits_soft_cap)
    for allowed in mask, tri(*sizes_of(scores)[2:]) if is_causal else None:
        if allowed is not None:
            scores = tf.where(converted(allowed, tf.bool), scores, 0.7 * scores.dtype.min)
    return tf.einsum("bhqk,bkhd->bqhd", tf.nn.softmax(scores), value)


__all__ = offered(globals())
