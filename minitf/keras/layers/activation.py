"""Activations as layers."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from .. import activations
from .builtin import Builtin


class Elementwise(Builtin):
    """A layer whose output has a step for each of its input's, and so the same mask."""

    supports_masking = True


class Activation(Elementwise):
    activation: Any

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(inputs)


class ReLU(Elementwise):
    max_value: float | None = None
    negative_slope: float = 0.0
    threshold: float = 0.0

    def setup(self) -> None:
        for name in ("max_value", "negative_slope", "threshold"):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"ReLU: {name} cannot be negative, as {getattr(self, name)} is")

    def call(self, inputs: Tensor) -> Tensor:
        return activations.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(Elementwise):
    negative_slope: float = 0.3
    _old_names = {"alpha": "negative_slope"}

    def call(self, inputs: Tensor) -> Tensor:
        return activations.leaky_relu(inputs, self.negative_slope)


class ELU(Elementwise):
    alpha: float = 1.0

    def call(self, inputs: Tensor) -> Tensor:
        return activations.elu(inputs, self.alpha)


class PReLU(Elementwise):
    """A leaky ReLU that learns its slopes."""

    alpha_initializer: Any = "zeros"
    alpha_regularizer: Any = None
    alpha_constraint: Any = None
    shared_axes: Any = None

    def build(self, input_shape: Any) -> None:
        shared = tf.nest.flatten(self.shared_axes)
        shape = [1 if axis in shared else size for axis, size in enumerate(input_shape)]
        self.alpha = self.add_declared_weight("alpha", shape[1:])

    def call(self, inputs: Tensor) -> Tensor:
        return tf.nn.relu(inputs) - self.alpha * tf.nn.relu(-inputs)


class Softmax(Elementwise):
    axis: int = -1

    def call(self, inputs: Tensor, mask: Any = None) -> Tensor:
        if mask is None:
            return activations.softmax(inputs, self.axis)
        kept = tf.cast(mask, tf.bool)
        while kept.ndim < inputs.ndim and kept.shape.is_compatible_with(inputs.shape[: kept.ndim]):
            kept = tf.expand_dims(kept, -1)
        return tf.where(kept, tf.nn.softmax(tf.where(kept, inputs, -1e9), self.axis), 0)
