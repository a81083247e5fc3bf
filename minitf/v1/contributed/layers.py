"""`tf.contrib.layers`, also known as slim: tf.layers under other names and defaults."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import minitf as tf

from ...base.help import documented
from ...core.context import context
from ...core.tensor import Tensor
from ...keras.layers import DepthwiseConv2D
from ...v2 import initializers as shared
from ..graph import GraphKeys, add_to_collections, get_collection
from ..implicit_graph import building_in_graph
from ..init_ops import variance_scaling
from ..scoped_layers import (
    BatchNormalization,
    Conv1D,
    Conv2D,
    Conv2DTranspose,
    Dense,
    Dropout,
    Flatten,
    Layer,
    SeparableConv2D,
)
from ..scopes import variable_scope
from ..signatures import forwards_to
from .framework import add_arg_scope, model_variable

__all__ = [
    "apply_regularization",
    "avg_pool2d",
    "batch_norm",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "convolution2d",
    "convolution2d_transpose",
    "dropout",
    "embed_sequence",
    "flatten",
    "fully_connected",
    "instance_norm",
    "l1_l2_regularizer",
    "l1_regularizer",
    "l2_regularizer",
    "layer_norm",
    "linear",
    "max_pool2d",
    "one_hot_encoding",
    "relu",
    "relu6",
    "repeat",
    "separable_conv2d",
    "separable_convolution2d",
    "softmax",
    "stack",
    "sum_regularizer",
    "variance_scaling_initializer",
    "xavier_initializer",
    "xavier_initializer_conv2d",
]

Regularizer = Callable[[Any], Tensor | None]
_FORMATS = {None: "channels_last", "NHWC": "channels_last", "NWC": "channels_last"}
_FORMATS |= {"NCHW": "channels_first", "NCW": "channels_first"}


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = None,
) -> shared.Initializer:
    """Random values of variance factor / n, where `mode` says which fan n is: He's, by default."""
    kind = building_in_graph(variance_scaling) if context.graph else variance_scaling
    if uniform:
        return kind(factor, mode, "uniform", seed, dtype=dtype)
    # contrib makes up for the truncation by a round 1.3, in place of the exact factor.
    scale = factor * 1.3 * shared.TRUNCATED_STDDEV**2
    return kind(scale, mode, "truncated_normal", seed, dtype=dtype)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = None
) -> shared.Initializer:
    """Random values of variance 2 / (fan_in + fan_out)."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


xavier_initializer_conv2d = xavier_initializer


def _regularizer(scale: Any, size: Callable[[Any], Tensor]) -> Regularizer:
    if not tf.is_tensor(scale) and scale < 0:
        raise ValueError(f"A regularizer's scale cannot be negative, as {scale} is")
    is_off = not tf.is_tensor(scale) and scale == 0
    return lambda weights: None if is_off else size(weights) * scale


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """A function from weights to scale * sum(|weights|)."""
    return _regularizer(scale, lambda weights: tf.reduce_sum(tf.abs(weights)))


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """A function from weights to scale * sum(weights ** 2) / 2."""
    return _regularizer(scale, tf.nn.l2_loss)


def _total(terms: Any) -> Tensor | None:
    present = [term for term in terms if term is not None]
    return tf.add_n(present) if present else None


def sum_regularizer(regularizer_list: Sequence[Any], scope: str | None = None) -> Regularizer:
    """A regularizer that is the sum of several."""
    return lambda weights: _total(each(weights) for each in regularizer_list if each)


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> Regularizer:
    """The sum of an L1 and an L2 regularizer."""
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)])


def apply_regularization(regularizer: Regularizer, weights_list: Any = None) -> Tensor:
    """The regularizer's sum over the weights, which is also listed in REGULARIZATION_LOSSES."""
    weights_list = weights_list or get_collection(GraphKeys.WEIGHTS)
    if not weights_list:
        raise ValueError("No weights to regularize.")
    total = _total(map(regularizer, weights_list))
    total = tf.constant(0.0) if total is None else total
    add_to_collections(GraphKeys.REGULARIZATION_LOSSES, total)
    return total


def _model_scope(scope: Any, default_name: str, reuse: Any, collections: Any) -> Any:
    """A scope whose variables are model variables, with contrib's names."""

    def getter(get: Callable[..., Any], name: str, **options: Any) -> Any:
        prefix, slash, last = name.rpartition("/")
        last = "biases" if last == "bias" else last.replace("kernel", "weights")
        extra = collections.get(last) if isinstance(collections, dict) else collections
        keys = [*(extra or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
        return get(prefix + slash + last, **options | {"collections": keys})

    return variable_scope(scope, default_name, reuse=reuse, custom_getter=getter)


def _finished(outputs: Tensor, activation_fn: Any, collections: Any) -> Tensor:
    outputs = activation_fn(outputs) if activation_fn else outputs
    add_to_collections(collections or (), outputs)
    return outputs


def _weighted(
    make: Callable[..., Layer],
    default_name: str,
    inputs: Any,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = shared.GlorotUniform,
    weights_regularizer: Any = None,
    biases_initializer: Any = shared.Zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """What the layers with a kernel share. A normalizer has a shift of its own, so no bias."""
    with _model_scope(scope, default_name, reuse, variables_collections) as own_scope:
        layer = make(
            use_bias=normalizer_fn is None and biases_initializer is not None,
            kernel_initializer=weights_initializer,
            kernel_regularizer=weights_regularizer,
            bias_initializer=biases_initializer,
            bias_regularizer=biases_regularizer,
            trainable=trainable,
            _scope=own_scope,
        )
        outputs = layer(tf.convert_to_tensor(inputs))
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **normalizer_params or {})
        return _finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
@forwards_to(_weighted, skip=3)
def fully_connected(
    inputs: Any, num_outputs: int, activation_fn: Any = tf.nn.relu, *more: Any, **options: Any
) -> Tensor:
    """A dense layer from (..., features) to (..., num_outputs), by default with ReLU."""
    make = functools.partial(Dense, num_outputs)
    return _weighted(make, "fully_connected", inputs, activation_fn, *more, **options)


def _with_activation(label: str, activation_fn: Any) -> Callable[..., Tensor]:
    @forwards_to(_weighted, skip=4)
    def layer(inputs: Any, num_outputs: int, **options: Any) -> Tensor:
        return fully_connected(inputs, num_outputs, **{"activation_fn": activation_fn} | options)

    return add_arg_scope(documented(layer, label, f"`fully_connected` with a {label} activation."))


linear = _with_activation("linear", None)
relu, relu6 = _with_activation("relu", tf.nn.relu), _with_activation("relu6", tf.nn.relu6)


def _convolution(kind: type[Layer], default_name: str) -> Callable[..., Tensor]:
    @forwards_to(_weighted, skip=3)
    def convolution(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        **options: Any,
    ) -> Tensor:
        window = kernel_size, stride, padding.lower(), _FORMATS[data_format]
        make = functools.partial(kind, num_outputs, *window, dilation_rate=rate)
        return _weighted(make, default_name, inputs, **options)

    text = f"`tf.layers.{kind.base_name}` with SAME padding and ReLU, and perhaps a normalizer."
    return add_arg_scope(
        documented(convolution, str(kind.base_name).replace("conv", "convolution"), text)
    )


conv1d = _convolution(Conv1D, "Conv")
conv2d = convolution2d = _convolution(Conv2D, "Conv")
conv2d_transpose = _convolution(Conv2DTranspose, "Conv2d_transpose")
convolution2d_transpose = conv2d_transpose


@add_arg_scope
@forwards_to(_weighted, skip=3)
def separable_conv2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    rate: Any = 1,
    **options: Any,
) -> Tensor:
    """With no `num_outputs`, only the depthwise half."""

    def make(kernel_initializer: Any, kernel_regularizer: Any, **shared: Any) -> Layer:
        for part in ["depthwise"] + ["pointwise"] * (num_outputs is not None):
            shared[f"{part}_initializer"] = kernel_initializer
            shared[f"{part}_regularizer"] = kernel_regularizer
        shared.update(kernel_size=kernel_size, strides=stride, padding=padding.lower())
        shared.update(depth_multiplier=depth_multiplier, dilation_rate=rate)
        return (
            _Depthwise(**shared) if num_outputs is None else SeparableConv2D(num_outputs, **shared)
        )

    return _weighted(make, "SeparableConv2d", inputs, **options)


separable_convolution2d = separable_conv2d


class _Depthwise(Layer, DepthwiseConv2D):
    pass


def _pooling(pool: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def pooling(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str = "NHWC",
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        outputs = pool(inputs, kernel_size, stride, padding.upper(), data_format, scope)
        return _finished(outputs, None, outputs_collections)

    text = f"`tf.nn.{pool.__name__}` of images, by default with a stride of 2."
    return add_arg_scope(documented(pooling, pool.__name__, text))


max_pool2d, avg_pool2d = _pooling(tf.nn.max_pool2d), _pooling(tf.nn.avg_pool2d)


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """From (batch, ...) to (batch, features)."""
    return _finished(Flatten(scope or "Flatten")(inputs), None, outputs_collections)


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: str | None = None,
    seed: int | None = None,
) -> Tensor:
    """When `is_training`, keep a share `keep_prob` of the values and scale them up."""
    outputs = Dropout(1 - keep_prob, noise_shape, seed, name=scope)(inputs, training=is_training)
    return _finished(outputs, None, outputs_collections)


@add_arg_scope
def batch_norm(
    inputs: Any,
    decay: float = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    param_regularizers: dict[str, Any] | None = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
) -> Tensor:
    """Batch normalization. With `updates_collections=None`, it updates its own moving averages."""
    if zero_debias_moving_mean or renorm:
        raise NotImplementedError("batch_norm has neither zero_debias_moving_mean nor renorm")
    options = {f"{key}_initializer": x for key, x in (param_initializers or {}).items()}
    options |= {f"{key}_regularizer": x for key, x in (param_regularizers or {}).items()}
    axis = -1 if data_format == "NHWC" else 1
    with _model_scope(scope, "BatchNorm", reuse, variables_collections) as own_scope:
        options.update(trainable=trainable, fused=fused, _scope=own_scope)
        layer = BatchNormalization(axis, decay, epsilon, center, scale, **options)
        layer.fused_ranks = (2, 4)
        outputs = layer(tf.convert_to_tensor(inputs), training=is_training)
        for update in layer.updates:  # the layer has listed them under UPDATE_OPS
            context.graph.get_collection_ref(GraphKeys.UPDATE_OPS).remove(update)
            add_to_collections(updates_collections or (), update)
        with tf.control_dependencies(layer.updates if updates_collections is None else ()):
            return _finished(tf.identity(outputs), activation_fn, outputs_collections)


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    """Normalize each example over all its axes from `begin_norm_axis` on."""
    x = tf.convert_to_tensor(inputs)
    with _model_scope(scope, "LayerNorm", reuse, variables_collections):
        axes, shape = slice(begin_norm_axis, None), x.spec.shape[begin_params_axis:]
        outputs = _normalized(x, axes, shape, center, scale, 1e-12, trainable)
        return _finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    *,
    reuse: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """Normalize each channel of each image (batch, ..., channels) apart."""
    x = tf.convert_to_tensor(inputs)
    with _model_scope(scope, "InstanceNorm", reuse, None):
        outputs = _normalized(x, slice(1, -1), x.spec.shape[-1:], center, scale, epsilon, trainable)
        return _finished(outputs, activation_fn, None)


def _normalized(
    x: Tensor, axes: slice, shape: Any, center: bool, scale: bool, epsilon: float, trainable: bool
) -> Tensor:
    weight = functools.partial(model_variable, shape=shape, dtype=x.dtype, trainable=trainable)
    beta = weight("beta", initializer=shared.Zeros) if center else None
    gamma = weight("gamma", initializer=shared.Ones) if scale else None
    mean, variance = tf.nn.moments(x, list(range(x.ndim))[axes], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, beta, gamma, epsilon)


@add_arg_scope
def softmax(logits: Any, scope: str | None = None) -> Tensor:
    """Softmax along the last axis."""
    return tf.nn.softmax(logits, name=scope)


@add_arg_scope
def one_hot_encoding(
    labels: Any, num_classes: int, on_value: Any = 1.0, off_value: Any = 0.0, scope: Any = None
) -> Tensor:
    """Class numbers (...) as one-hot rows (..., num_classes)."""
    return tf.one_hot(labels, num_classes, on_value, off_value, name=scope)


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """Ids (batch, time) as vectors (batch, time, embed_dim) from a new table."""
    with variable_scope(scope, "EmbedSequence", None, initializer, regularizer, reuse=reuse):
        table = model_variable("embeddings", [vocab_size, embed_dim], trainable=trainable)
        return tf.nn.embedding_lookup(table, ids)


def _chain(inputs: Any, layer: Any, arguments: Any, kind: str, options: dict[str, Any]) -> Tensor:
    scope = options.pop("scope", None)
    label = scope or getattr(layer, "__name__", kind.lower())
    with variable_scope(scope, kind):
        for number, args in enumerate(arguments, 1):
            inputs = layer(inputs, *args, scope=f"{label}_{number}", **options)
    return inputs


def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Tensor:
    """A layer function several times over, each time with weights of its own."""
    return _chain(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: Any, layer: Any, stack_args: Sequence[Any], **kwargs: Any) -> Tensor:
    """As `repeat`, with other arguments each time."""
    arguments = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _chain(inputs, layer, arguments, "Stack", kwargs)
