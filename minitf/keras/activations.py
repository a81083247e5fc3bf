"""`keras.activations`."""

from collections.abc import Callable, Mapping
from typing import Any

import minitf as tf

from ..core.convert import as_tensor
from ..core.tensor import Tensor
from . import masking, serialization


def linear(x: Any) -> Any:
    return x


def relu(
    x: Any,
    negative_slope: float = 0.0,
    max_value: float | None = None,
    threshold: float = 0.0,
    alpha: float | None = None,
) -> Tensor:
    slope = negative_slope if alpha is None else alpha
    if slope or threshold:
        x = as_tensor(x)
        y = tf.where(x > threshold, x, slope * (x - threshold) if slope else 0)
    else:
        y = tf.nn.relu(x)
    return y if max_value is None else tf.minimum(y, max_value)


def leaky_relu(x: Any, negative_slope: float = 0.2) -> Tensor:
    return tf.nn.leaky_relu(x, negative_slope)


def relu6(x: Any) -> Tensor:
    return tf.nn.relu6(x)


def elu(x: Any, alpha: float = 1.0) -> Tensor:
    y = tf.nn.elu(x)
    return y if alpha == 1 else tf.where(y > 0, y, alpha * y)


def selu(x: Any) -> Tensor:
    return tf.nn.selu(x)


def gelu(x: Any, approximate: bool = False) -> Tensor:
    return tf.nn.gelu(x, approximate)


def silu(x: Any) -> Tensor:
    return tf.nn.silu(x)


def mish(x: Any) -> Tensor:
    return tanh(softplus(x)) * x


def softplus(x: Any) -> Tensor:
    return tf.nn.softplus(x)


def softsign(x: Any) -> Tensor:
    return tf.nn.softsign(x)


def tanh(x: Any) -> Tensor:
    return tf.tanh(x)


def exponential(x: Any) -> Tensor:
    return tf.exp(x)


def hard_sigmoid(x: Any) -> Tensor:
    return relu6(as_tensor(x) + 3) / 6


def sigmoid(x: Any) -> Tensor:
    logits = as_tensor(x)
    y = tf.sigmoid(logits)
    masking.logits["sigmoid"].write(y, logits)
    return y


def softmax(x: Any, axis: int = -1) -> Tensor:
    logits = as_tensor(x)
    y = tf.nn.softmax(logits, axis)
    if axis == -1:
        masking.logits["softmax"].write(y, logits)
    return y


def log_softmax(x: Any, axis: int = -1) -> Tensor:
    return tf.nn.log_softmax(x, axis)


swish = silu

BY_NAME: dict[str, Callable[..., Any]] = {
    name: value for name, value in globals().items() if getattr(value, "__module__", 0) == __name__
}


def get(identifier: Any, custom_objects: Mapping[str, Any] | None = None) -> Callable[..., Any]:
    from .layers import BY_NAME as LAYERS  # a layer can be an activation, and layers need this file

    with serialization.custom_object_scope(custom_objects):
        return serialization.resolve(identifier, BY_NAME | LAYERS, "activation") or linear


def serialize(activation: Any, keep_custom: bool = False) -> Any:
    """A name where Keras has one. It does for `tf.nn.relu` and its like."""
    for name, function in BY_NAME.items():
        if activation is function or activation is getattr(tf.nn, name, None):
            return name
    return serialization.serialize(activation, keep_custom)


deserialize = get
