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
    """An activation function, or the name of one, as a layer.

    >>> tf.keras.layers.Activation("relu")(np.float32([-1, 2])).numpy().tolist()
    [0.0, 2.0]
    """

    activation: Any

    def call(self, inputs: Tensor) -> Tensor:
        return self._activated(inputs)


class ReLU(Elementwise):
    """max(x, 0). Below `threshold` it has the slope `negative_slope`, and it stops at `max_value`.

    >>> tf.keras.layers.ReLU(max_value=6)(np.float32([-1, 2, 9])).numpy().tolist()
    [0.0, 2.0, 6.0]
    """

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
    """x where it is positive, and elsewhere x times `negative_slope` (`alpha` in Keras 2)."""

    negative_slope: float = 0.3
    _old_names = {"alpha": "negative_slope"}

    def call(self, inputs: Tensor) -> Tensor:
        return activations.leaky_relu(inputs, self.negative_slope)


class ELU(Elementwise):
    """x where it is positive, and elsewhere alpha * (exp(x) - 1)."""

    alpha: float = 1.0

    def call(self, inputs: Tensor) -> Tensor:
        return activations.elu(inputs, self.alpha)


class PReLU(Elementwise):
    """A leaky ReLU that learns a slope for each input, or one for all along `shared_axes`."""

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
    """Probabilities that sum to 1 along an axis or several. Masked values get 0."""

    axis: Any = -1

    def _shares(self, x: Tensor) -> Tensor:
        first, *others = tf.nest.flatten(self.axis)
        if others:
            return tf.exp(x - tf.reduce_logsumexp(x, self.axis, keepdims=True))
        return activations.softmax(x, first)

    def call(self, inputs: Tensor, mask: Any = None) -> Tensor:
        if mask is None:
            return self._shares(inputs)
        kept = tf.cast(mask, tf.bool)
        while kept.ndim < inputs.ndim and kept.shape.is_compatible_with(inputs.shape[: kept.ndim]):
            kept = tf.expand_dims(kept, -1)
        return tf.where(kept, self._shares(tf.where(kept, inputs, -1e9)), 0)
