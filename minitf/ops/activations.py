"""Activation functions."""

from typing import Any

import numpy as np

from ..core.tensor import Tensor
from ..kernels.lanes import where
from . import rules
from .elementwise import binary, unary
from .logic import select

_relu_gradient = binary(
    "ReluGrad",
    lambda y, g: where(y > 0, g, 0),
    lambda y, g: np.where(y > 0, g, 0),
    lambda h, z, y, g: select(False, h, 0),
    lambda h, z, y, g: _relu_gradient(y, h),
)
_relu = unary(
    "Relu",
    lambda x: where(x <= 0, 0, x),  # a NaN fails the test, and so stays
    lambda x: np.maximum(x, 0),
    lambda g, y, x: _relu_gradient(y, g),
    kinds=rules.REALS,
)


def relu(features: Any, name: str | None = None) -> Tensor:
    return _relu(features, name)
