"""Layers that shift and scale values towards a mean of 0 and a variance of 1."""

import math
from typing import Any

import numpy as np

import minitf as tf

from ...core import rules
from ...core.tensor import Tensor
from ...ops.joining import size_along
from ...ops.nn.row_formulas import layer_norm
from .. import config
from ..calling import InputSpec, eagerly, in_train_phase, training_flag
from ..weights import assign_all
from .activation import Elementwise
from .adapting import batches_of, pieces_of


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
        self.input_spec = InputSpec(ndim=None if set(sizes) <= {-1} else rank, axes=sizes)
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
    """Standardises each sample along `axis` by its own statistics, then scales and shifts it."""

    axis: Any = -1

    def call(self, inputs: Tensor) -> Tensor:
        axes = self._axes(inputs.ndim)
        if axes == [inputs.ndim - 1] and inputs.shape[-1] and inputs.dtype.has_kernels:
            return layer_norm(inputs, self.gamma, self.beta, self.epsilon)
        moments = tf.nn.moments(inputs, axes, keepdims=True)
        return self._standardised(inputs, *moments)


class GroupNormalization(Standardising):
    """Standardises each sample's channels in `groups`, or with -1 each channel by itself."""

    groups: int = 32
    axis: Any = -1

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        channels = input_shape[self.axis]
        self.groups = channels if self.groups == -1 else self.groups
        if self.groups < 1 or channels % self.groups:
            raise ValueError(
                f"Layer {self.name!r}: {channels} channels are not {self.groups} groups"
            )

    def call(self, inputs: Tensor) -> Tensor:
        axis, sizes = self.axis % inputs.ndim, [size_along(inputs, n) for n in range(inputs.ndim)]
        split = [self.groups, sizes[axis] // self.groups]
        x = tf.reshape(inputs, [*sizes[:axis], *split, *sizes[axis + 1 :]])
        moments = tf.nn.moments(x, [n for n in range(1, x.ndim) if n != axis], keepdims=True)
        beta, gamma = (
            None if weight is None else tf.reshape(weight, split + [1] * (inputs.ndim - axis - 1))
            for weight in (self.beta, self.gamma)
        )
        return tf.reshape(tf.nn.batch_normalization(x, *moments, beta, gamma, self.epsilon), sizes)


class RMSNormalization(AlongAxes):
    """Divides each sample by its root mean square along `axis`, then scales it."""

    axis: Any = -1
    epsilon: float = 1e-6

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", self._weight_shape(input_shape), initializer="ones")

    def call(self, inputs: Tensor) -> Tensor:
        power = tf.reduce_mean(tf.square(inputs), self._axes(inputs.ndim), keepdims=True)
        return inputs * tf.math.rsqrt(power + self.epsilon) * self._spread(self.scale, inputs)


class BatchNormalization(Standardising):
    """Standardises each channel, then scales and shifts it by learned amounts.

    In training it uses the batch's statistics, and otherwise their moving averages.

    >>> layer = tf.keras.layers.BatchNormalization(epsilon=0)
    >>> layer(np.float32([[1], [5]]), training=True).numpy().tolist()
    [[-1.0], [1.0]]
    """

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
    """Standardises by fixed statistics: those given, or those of the data passed to `adapt`.

    Each place along `axis` has its own. With None, all values share one mean and one variance.
    """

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

    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:
        """Find the statistics of an array, or of the first `steps` batches of a dataset."""
        if self._given["mean"] is not None:
            raise ValueError(f"Layer {self.name!r} was given its statistics, so it cannot adapt")
        count, mean, squares = 0, np.zeros(()), np.zeros(())
        with eagerly():
            for batch in batches_of(data, steps):
                if not self.built:
                    self._build_for(tf.TensorShape(batch.shape))
                axes = self._other_axes(batch.ndim)
                for piece in filter(np.size, pieces_of(batch) if 0 in axes else [batch]):
                    # Chan's rule joins the sums of squares about two different means.
                    values = piece.astype(np.float64)
                    added, gap = math.prod(piece.shape[n] for n in axes), values.mean(axes) - mean
                    share = added / (count + added)
                    squares = squares + values.var(axes) * added + gap**2 * count * share
                    count, mean = count + added, mean + gap * share
        if not count:
            raise ValueError(f"Layer {self.name!r} cannot adapt to no data")
        assign_all(self.weights[:2], [mean, squares / count], f"Layer {self.name!r}")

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
    """inputs * scale + offset, as floats."""

    scale: Any
    offset: Any = 0.0

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * self.scale + self.offset


class UnitNormalization(Elementwise):
    """Scales each sample to a length of 1 along `axis`."""

    axis: Any = -1

    def call(self, inputs: Tensor) -> Tensor:
        return tf.nn.l2_normalize(inputs, self.axis)
