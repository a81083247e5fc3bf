"""Layers that shift and scale values towards a mean of 0 and a variance of 1."""

from typing import Any

import numpy as np

import minitf as tf

from ...core import rules
from ...core.tensor import Tensor
from .. import config
from ..backend import in_train_phase
from ..backend import settled as training_flag
from ..calling import InputSpec
from ..weights import assign_all
from .activation import Elementwise


class AlongAxes(Elementwise):
    """A layer with a weight for each position along some axes."""

    axis: Any = -1

    def _axes(self, rank: int) -> list[int]:
        listed = [] if self.axis is None else tf.nest.flatten(self.axis)
        return sorted(rules.some_axes(tuple(listed), rank))

    def _other_axes(self, rank: int) -> tuple[int, ...]:
        return tuple(sorted(set(range(rank)) - set(self._axes(rank))))

    def _weight_shape(self, input_shape: Any) -> list[int]:
        """Also requires it of later inputs."""
        rank = len(input_shape)
        sizes = {axis - rank: input_shape[axis] for axis in self._axes(rank)}
        self.input_spec = InputSpec(ndim=None if list(sizes) == [-1] else rank, axes=sizes)
        return list(sizes.values())

    def _spread(self, weight: Any, x: Tensor) -> Any:
        """The weight, shaped to broadcast against `x`."""
        if weight is None or self.axis == -1:
            return weight
        sizes, axes = iter(weight.spec.shape), self._axes(x.ndim)
        return tf.reshape(weight, [next(sizes) if n in axes else 1 for n in range(x.ndim)])


class Standardising(AlongAxes):
    epsilon: float = 1e-3
    center: bool = True
    scale: bool = True
    beta_initializer: Any = "zeros"
    gamma_initializer: Any = "ones"
    beta_regularizer: Any = None
    gamma_regularizer: Any = None
    beta_constraint: Any = None
    gamma_constraint: Any = None

    def build(self, input_shape: Any) -> None:
        shape = self._weight_shape(input_shape)
        self.gamma = self.add_declared_weight("gamma", shape) if self.scale else None
        self.beta = self.add_declared_weight("beta", shape) if self.center else None

    def _standardised(self, x: Tensor, mean: Any, variance: Any) -> Tensor:
        beta, gamma = self._spread(self.beta, x), self._spread(self.gamma, x)
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, self.epsilon)


class LayerNormalization(Standardising):
    """Standardises each sample by its own statistics."""

    axis: Any = -1

    def call(self, inputs: Tensor) -> Tensor:
        moments = tf.nn.moments(inputs, self._axes(inputs.ndim), keepdims=True)
        return self._standardised(inputs, *moments)


class BatchNormalization(Standardising):
    """Standardises by the batch's statistics in training, and otherwise by their moving means."""

    axis: Any = -1
    momentum: float = 0.99
    epsilon: float = 1e-3
    center: bool = True
    scale: bool = True
    beta_initializer: Any = "zeros"
    gamma_initializer: Any = "ones"
    moving_mean_initializer: Any = "zeros"
    moving_variance_initializer: Any = "ones"

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        shape = self._weight_shape(input_shape)
        self.moving_mean, self.moving_variance = (
            self.add_weight(
                n, shape, initializer=getattr(self, f"{n}_initializer"), trainable=False
            )
            for n in ("moving_mean", "moving_variance")
        )

    def _batch_moments(self, x: Tensor, mask: Any) -> tuple[Tensor, Tensor]:
        axes = self._other_axes(x.ndim)
        if mask is None:
            return tf.nn.moments(x, axes)
        kept = tf.ones_like(x) * tf.expand_dims(tf.cast(mask, x.dtype), self.axis)
        count = tf.reduce_sum(kept, axes) + config.epsilon()
        mean = tf.reduce_sum(kept * x, axes) / count
        return mean, tf.reduce_sum(kept * tf.square(x - self._spread(mean, x)), axes) / count

    def call(self, inputs: Tensor, training: Any = None, mask: Any = None) -> Tensor:
        moving = used = self.moving_mean, self.moving_variance
        training = self.trainable and training_flag(training)
        if training is not False:
            pairs = zip(self._batch_moments(inputs, mask), moving)
            used = tuple(in_train_phase(new, old, training) for new, old in pairs)
            for variable, value in zip(moving, used):  # outside training this subtracts zero
                change = (variable - tf.stop_gradient(value)) * (1 - self.momentum)
                self.add_update(variable.assign_sub(change))
        return self._standardised(inputs, *[self._spread(moment, inputs) for moment in used])


class Normalization(AlongAxes):
    """Standardises by fixed statistics: those given, or those of the data passed to `adapt`."""

    axis: Any = -1
    mean: Any = None
    variance: Any = None
    invert: bool = False

    def setup(self) -> None:
        if (self.mean is None) != (self.variance is None):
            raise ValueError("Normalization takes both mean and variance, or neither")
        self._given = {"mean": self.mean, "variance": self.variance}

    def build(self, input_shape: Any) -> None:
        shape = self._weight_shape(input_shape)
        if self.mean is None:
            self.mean = self.add_weight("mean", shape, initializer="zeros", trainable=False)
            self.variance = self.add_weight("variance", shape, initializer="ones", trainable=False)
            self.count = self.add_weight("count", (), "int64", trainable=False)
        else:
            self.mean, self.variance = (np.array(x, self.dtype) for x in self._given.values())
        self._shape = shape

    def adapt(self, data: Any) -> None:
        if self._given["mean"] is not None:
            raise ValueError(f"Layer {self.name!r} was given its statistics, so it cannot adapt")
        if hasattr(data, "element_spec"):
            data = np.concatenate([tf.nest.flatten(batch)[0] for batch in data])
        values = np.asarray(data, np.float64)
        if not self.built:
            self._build_for(tf.TensorShape(values.shape))
        axes = self._other_axes(values.ndim)
        assign_all(self.weights[:2], [values.mean(axes), values.var(axes)], f"Layer {self.name!r}")

    def call(self, inputs: Tensor) -> Tensor:
        mean, variance = (
            self._spread(tf.broadcast_to(x, self._shape), inputs)
            for x in (self.mean, self.variance)
        )
        stddev = tf.maximum(tf.sqrt(variance), config.epsilon())
        return mean + inputs * stddev if self.invert else (inputs - mean) / stddev

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {k: np.array(v).tolist() for k, v in self._given.items()}


class Rescaling(Elementwise):
    scale: Any
    offset: Any = 0.0

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * self.scale + self.offset


class UnitNormalization(Elementwise):
    axis: Any = -1

    def call(self, inputs: Tensor) -> Tensor:
        return tf.nn.l2_normalize(inputs, self.axis)
