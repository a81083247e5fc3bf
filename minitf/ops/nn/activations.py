"""Activation functions. In a derivative, g is the gradient of the result y."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.help import documented
from ...core import rules
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...kernels import functions
from ...kernels.runtime.lanes import Vector, where
from ..arithmetic import multiply, negative, sigmoid, square, tanh
from ..elementwise import Binary, Unary, binary, unary
from ..joining import concat
from ..logic import cast, select
from ..math.special import erfc
from .pooling import relu_gradient_before_pooling

# The two constants for which SELU keeps a layer's mean at 0 and its variance at 1.
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _on_features(function: Unary) -> Callable[..., Tensor]:
    """The function under the keyword that `tf.nn` has for its input."""

    def activation(features: Any, name: str | None = None) -> Tensor:
        return function(features, name)

    return activation


_relu_gradient: Binary = binary(
    "ReluGrad",
    lambda y, g: where(y > 0, g, 0),
    lambda y, g: np.where(y > 0, g, 0),
    lambda h, z, y, g: select(False, h, 0),
    lambda h, z, y, g: _relu_gradient(y, h),
    identity=relu_gradient_before_pooling,
)
_relu = unary(
    "Relu",
    lambda x: where(x <= 0, 0, x),  # a NaN fails the test, and so stays
    lambda x: np.maximum(x, 0),
    lambda g, y, x: _relu_gradient(y, g),
    kinds=rules.REALS,
)
_relu6 = unary(
    "Relu6",
    lambda x: where(x <= 0, 0, where(x >= 6, 6, x)),
    lambda x: np.clip(x, 0, 6),
    lambda g, y, x: select((y > 0) & (y < 6), g, 0),
    kinds=rules.REALS,
    cost=2,
)
_leaky_relu = binary(
    "LeakyRelu",
    lambda x, alpha: where(x > 0, x, alpha * x),
    lambda x, alpha: np.where(x > 0, x, alpha * x),
    lambda g, y, x, alpha: select(x > 0, g, alpha * g),
    lambda g, y, x, alpha: select(x > 0, 0, x * g),
    kinds="f",
    cost=2,
)


def _exponential_unit(name: str, scale: float, floor: float) -> Unary:
    """A line of slope `scale` above zero, and an exponential that tends to `-floor` below."""
    return unary(
        name,
        lambda x: where(x < 0, floor * functions.expm1(x), scale * x),
        lambda x: np.where(x < 0, floor * np.expm1(x), scale * x),
        lambda g, y, x: g * select(y < 0, y + floor, scale),
        kinds="f",
        cost=18,
    )


def _softplus_formula(x: Vector) -> Vector:
    return where(x > 0, x, 0) + functions.log1p(functions.exp(-abs(x)))


_softplus = unary(
    "Softplus",
    _softplus_formula,
    lambda x: np.logaddexp(x, 0),
    lambda g, y, x: g * sigmoid(x),
    kinds="f",
    cost=26,
)
_softsign = unary(
    "Softsign",
    lambda x: x / (1 + abs(x)),
    lambda x: x / (1 + abs(x)),
    lambda g, y, x: g / square(1 + abs(x)),
    kinds="f",
    cost=5,
)

relu = documented(
    _on_features(_relu),
    "relu",
    """max(x, 0), value by value.

    >>> tf.nn.relu([-1.0, 2.0]).numpy().tolist()
    [0.0, 2.0]
    """,
)
relu6 = documented(_on_features(_relu6), "relu6", "Each value, kept between 0 and 6.")
softplus = documented(_on_features(_softplus), "softplus", "log(1 + exp(x)): a smooth `relu`.")
softsign = documented(
    _on_features(_softsign), "softsign", "x / (1 + |x|), which lies between -1 and 1."
)
elu = documented(
    _on_features(_exponential_unit("Elu", 1.0, 1.0)), "elu", "x above zero, and exp(x) - 1 below."
)
selu = documented(
    _on_features(_exponential_unit("Selu", SELU_SCALE, SELU_SCALE * SELU_ALPHA)),
    "selu",
    "An `elu`, scaled so that a layer keeps a mean of 0 and a variance of 1.",
)


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """x above zero, and alpha x below."""
    x = as_tensor(features)
    return _leaky_relu(cast(x, dtypes.float32) if x.dtype.is_integer else x, alpha, name)


def crelu(features: Any, axis: int = -1, name: str | None = None) -> Tensor:
    """relu(x) and relu(-x), joined along `axis`, whose size doubles."""
    return relu(concat([features, negative(features)], axis), name)


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), accurate even for a very negative x."""
    return negative(_softplus(negative(x)), name)


def silu(features: Any, beta: Any = 1.0, name: str | None = None) -> Tensor:
    """x sigmoid(beta x), also known as swish."""
    x = as_tensor(features)
    return multiply(x, sigmoid(x if type(beta) is float and beta == 1 else x * beta), name)


swish = silu


def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Tensor:
    """x times the chance that a standard normal value is below x."""
    x = as_tensor(features)
    if approximate:
        twice_chance = 1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * square(x)))
    else:
        twice_chance = erfc(x * -math.sqrt(0.5))
    return multiply(0.5 * x, twice_chance, name)
