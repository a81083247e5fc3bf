"""`keras.activations`."""

from collections.abc import Callable, Mapping
from typing import Any

import minitf as tf

from ..core.convert import as_tensor
from ..core.tensor import Tensor
from . import masking, serialization


def linear(x: Any) -> Any:
    """The input, unchanged."""
    return x


def relu(
    x: Any,
    negative_slope: float = 0.0,
    max_value: float | None = None,
    threshold: float = 0.0,
    alpha: float | None = None,
) -> Tensor:
    """max(x, 0). Below `threshold` it has the slope `negative_slope`, and it stops at `max_value`.

    >>> tf.keras.activations.relu(np.float32([-1, 0.5, 9]), max_value=6).numpy().tolist()
    [0.0, 0.5, 6.0]
    """
    slope = negative_slope if alpha is None else alpha
    if slope or threshold:
        x = as_tensor(x)
        y = tf.where(x > threshold, x, slope * (x - threshold) if slope else 0)
    elif max_value == 6:
        return relu6(x)  # in one pass
    else:
        y = tf.nn.relu(x)
    return y if max_value is None else tf.minimum(y, max_value)


def leaky_relu(x: Any, negative_slope: float = 0.2) -> Tensor:
    """x where it is positive, and elsewhere x times `negative_slope`."""
    return tf.nn.leaky_relu(x, negative_slope)


def relu6(x: Any) -> Tensor:
    """x, kept between 0 and 6."""
    return tf.nn.relu6(x)


def elu(x: Any, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and elsewhere alpha * (exp(x) - 1)."""
    y = tf.nn.elu(x)
    return y if alpha == 1 else tf.where(y > 0, y, alpha * y)


def selu(x: Any) -> Tensor:
    """An ELU scaled so that a deep network keeps a mean of 0 and a variance of 1."""
    return tf.nn.selu(x)


def gelu(x: Any, approximate: bool = False) -> Tensor:
    """x times the chance that a unit normal is below x. `approximate` uses a tanh for that."""
    return tf.nn.gelu(x, approximate)


def silu(x: Any) -> Tensor:
    """x * sigmoid(x), also called swish."""
    return tf.nn.silu(x)


def mish(x: Any) -> Tensor:
    """x * tanh(softplus(x))."""
    return tanh(softplus(x)) * x


def softplus(x: Any) -> Tensor:
    """log(1 + exp(x)): a smooth ReLU."""
    return tf.nn.softplus(x)


def softsign(x: Any) -> Tensor:
    """x / (1 + |x|)."""
    return tf.nn.softsign(x)


def tanh(x: Any) -> Tensor:
    """The hyperbolic tangent, between -1 and 1."""
    return tf.tanh(x)


def exponential(x: Any) -> Tensor:
    """exp(x)."""
    return tf.exp(x)


def hard_sigmoid(x: Any) -> Tensor:
    """x / 6 + 0.5, kept between 0 and 1."""
    return relu6(as_tensor(x) + 3) / 6


def keras2_hard_sigmoid(x: Any) -> Tensor:
    """x / 5 + 0.5, kept between 0 and 1: what a file from Keras 2 means by "hard_sigmoid"."""
    return tf.clip_by_value(as_tensor(x) * 0.2 + 0.5, 0, 1)


def sigmoid(x: Any) -> Tensor:
    """1 / (1 + exp(-x)): a probability from a logit."""
    logits = as_tensor(x)
    y = tf.sigmoid(logits)
    masking.logits["sigmoid"].write(y, logits)
    return y


def softmax(x: Any, axis: int = -1) -> Tensor:
    """Probabilities that sum to 1 along an axis, from logits."""
    logits = as_tensor(x)
    y = tf.nn.softmax(logits, axis)
    if axis == -1:
        masking.logits["softmax"].write(y, logits)
    return y


def log_softmax(x: Any, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, computed without overflow."""
    return tf.nn.log_softmax(x, axis)


swish = silu

BY_NAME: dict[str, Callable[..., Any]] = {
    name: value for name, value in globals().items() if getattr(value, "__module__", 0) == __name__
}


def get(identifier: Any, custom_objects: Mapping[str, Any] | None = None) -> Callable[..., Any]:
    """The function for a name or a config, which may also describe a layer. None is `linear`."""
    if isinstance(identifier, dict) and identifier.get("class_name") == "function":
        identifier = identifier | {"module": identifier.get("module") or serialization.OWN}
    with serialization.custom_object_scope(custom_objects):
        builtins = BY_NAME | serialization.LAYERS
        return serialization.resolve(identifier, builtins, "activation") or linear


def serialize(activation: Any, keep_custom: bool = False) -> Any:
    """A name where Keras has one. It does for `tf.nn.relu` and its like."""
    for name, function in BY_NAME.items():
        if activation is function or activation is getattr(tf.nn, name, None):
            return name
    return serialization.serialize(activation, keep_custom)


deserialize = get
