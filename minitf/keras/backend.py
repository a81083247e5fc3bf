"""`keras.backend`: Keras 2's short names for TensorFlow's ops."""

# ruff: noqa: F401
import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

import minitf as tf

from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..ops.joining import size_along
from . import losses
from .activations import elu, hard_sigmoid, relu, sigmoid, softmax, softplus, softsign, tanh
from .calling import eagerly, in_train_phase, switch
from .config import (
    backend,
    clear_session,
    epsilon,
    floatx,
    get_uid,
    image_data_format,
    learning_phase,
    set_epsilon,
    set_floatx,
    set_image_data_format,
    set_learning_phase,
)
from .layers.merging import batch_dot
from .models import Model

abs, square, exp, log, pow, sign, round = (
    tf.abs,
    tf.square,
    tf.exp,
    tf.math.log,
    tf.pow,
    tf.sign,
    tf.round,
)
sin, cos, maximum, minimum, cast, gather = (
    tf.sin,
    tf.cos,
    tf.maximum,
    tf.minimum,
    tf.cast,
    tf.gather,
)
equal, not_equal, greater, less = tf.equal, tf.not_equal, tf.greater, tf.less
greater_equal, less_equal = tf.greater_equal, tf.less_equal
shape, reshape, squeeze, stack, tile = tf.shape, tf.reshape, tf.squeeze, tf.stack, tf.tile
transpose = permute_dimensions = tf.transpose
zeros_like, ones_like, one_hot, identity = tf.zeros_like, tf.ones_like, tf.one_hot, tf.identity
stop_gradient, l2_normalize, dropout = tf.stop_gradient, tf.nn.l2_normalize, tf.nn.dropout
max, min, sum, prod = tf.reduce_max, tf.reduce_min, tf.reduce_sum, tf.reduce_prod
std, var, bias_add = tf.math.reduce_std, tf.math.reduce_variance, tf.nn.bias_add


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = None) -> Tensor:
    """`tf.constant`, in `floatx()` by default."""
    return tf.constant(np.asarray(value), dtype or floatx(), shape, name)


def variable(value: Any, dtype: Any = None, name: str | None = None) -> tf.Variable:
    """`tf.Variable`, in `floatx()` by default."""
    with eagerly():
        return tf.Variable(tf.cast(value, dtype or floatx()), name=name)


def zeros(shape: Any, dtype: Any = None) -> Tensor:
    """`tf.zeros`, in `floatx()` by default."""
    return tf.zeros(shape, dtype or floatx())


def ones(shape: Any, dtype: Any = None) -> Tensor:
    """`tf.ones`, in `floatx()` by default."""
    return tf.ones(shape, dtype or floatx())


def eye(size: int, dtype: Any = None) -> Tensor:
    """The identity matrix, (size, size)."""
    return tf.eye(size, dtype=dtype or floatx())


def get_value(x: Any) -> Any:
    """The value of a tensor or a variable, as a NumPy array."""
    if not tf.is_tensor(x):
        return x
    return x.numpy() if x.graph is None else x.eval()


eval = get_value


def set_value(x: tf.Variable, value: Any) -> None:
    """Give a variable a new value, at once."""
    with eagerly():
        x.assign(np.asarray(value, x.dtype.numpy))


def cast_to_floatx(x: Any) -> Any:
    """An array or a tensor in the dtype `floatx()`."""
    return tf.cast(x, floatx()) if tf.is_tensor(x) else np.asarray(x, floatx())


def int_shape(x: Any) -> tuple[int | None, ...] | None:
    """The shape as a tuple, with None for unknown sizes."""
    return tf.TensorShape(x.shape).sizes


def ndim(x: Any) -> int:
    """The number of axes."""
    return x.ndim


def dtype(x: Any) -> str:
    """The name of the dtype."""
    return x.dtype.name


def image_dim_ordering() -> str:
    """Keras 1's `image_data_format`: "tf" for channels last, and "th" for first."""
    return "tf" if image_data_format() == "channels_last" else "th"


def count_params(x: Any) -> int:
    """How many numbers a tensor or a variable holds."""
    return x.spec.size


def sqrt(x: Any) -> Tensor:
    """The square root, which is 0 for a negative number."""
    return tf.sqrt(tf.maximum(x, 0))


def clip(x: Any, min_value: Any, max_value: Any) -> Tensor:
    """The values held between two bounds, either of which may be None."""
    x = x if max_value is None else tf.minimum(x, max_value)
    return x if min_value is None else tf.maximum(x, min_value)


def mean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """`tf.reduce_mean`, which here also takes booleans."""
    x = as_tensor(x)
    return tf.reduce_mean(tf.cast(x, floatx()) if x.dtype.is_bool else x, axis, keepdims)


def any(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """Whether any value along `axis` is not zero."""
    return tf.reduce_any(tf.cast(x, tf.bool), axis, keepdims)


def all(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """Whether no value along `axis` is zero."""
    return tf.reduce_all(tf.cast(x, tf.bool), axis, keepdims)


def argmax(x: Any, axis: int = -1) -> Tensor:
    """The index of the largest value along `axis`, by default the last."""
    return tf.argmax(x, axis)


def argmin(x: Any, axis: int = -1) -> Tensor:
    """The index of the smallest value along `axis`, by default the last."""
    return tf.argmin(x, axis)


def expand_dims(x: Any, axis: int = -1) -> Tensor:
    """With a new axis of size 1, by default the last."""
    return tf.expand_dims(x, axis)


def concatenate(tensors: Any, axis: int = -1) -> Tensor:
    """The tensors joined along `axis`, by default the last."""
    return tf.concat(tensors, axis)


def flatten(x: Any) -> Tensor:
    """All the values as one vector."""
    return tf.reshape(x, [-1])


def batch_flatten(x: Any) -> Tensor:
    """Each sample as one vector: (batch, ...) gives (batch, values)."""
    return tf.reshape(x, [size_along(as_tensor(x), 0), -1])


def repeat(x: Any, n: int) -> Tensor:
    """Each row `n` times: (batch, size) gives (batch, n, size)."""
    return tf.tile(tf.expand_dims(x, 1), [1, n, 1])


def repeat_elements(x: Any, rep: int, axis: int) -> Tensor:
    """Each slice along `axis`, `rep` times in a row."""
    return tf.repeat(x, rep, axis)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = "int32") -> Tensor:
    """The numbers from `start` up to `stop`; or, given one number, from 0 up to that."""
    return tf.cast(tf.range(start, stop, step), dtype)


def dot(x: Any, y: Any) -> Tensor:
    """The sum of products over the last axis of `x` and the last but one of `y`."""
    y = as_tensor(y)
    return (
        tf.matmul(x, y)
        if y.ndim == 2
        else tf.tensordot(x, y, [[-1], [builtins.max(y.ndim - 2, 0)]])
    )


def random_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Tensor:
    """`tf.random.normal`, in `floatx()` by default."""
    return tf.random.normal(shape, mean, stddev, dtype or floatx(), seed)


def random_uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Tensor:
    """`tf.random.uniform`, in `floatx()` by default."""
    return tf.random.uniform(shape, minval, maxval, dtype or floatx(), seed)


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """For each value, where the loss of this name takes a mean."""
    pair = tf.expand_dims(target, -1), tf.expand_dims(output, -1)
    return losses.binary_crossentropy(*pair, from_logits)


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """The loss of this name, for one-hot labels."""
    return losses.categorical_crossentropy(target, output, from_logits)


def sparse_categorical_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """The loss of this name, for class numbers."""
    return losses.sparse_categorical_crossentropy(target, output, from_logits)


def function(inputs: Any, outputs: Any) -> Callable[[Any], Any]:
    """From arrays to arrays, between some of a model's symbolic tensors."""
    model = Model(inputs, outputs)
    return lambda arrays: tf.nest.map_structure(get_value, model(arrays))
