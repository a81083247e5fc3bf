"""Pooling layers: the largest or the mean value of each window, or of a whole channel."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from .. import config
from .builtin import sizes
from .reshaping import Spatial


class Pooling(Spatial):
    pool_size: Any = 2
    strides: Any = None
    padding: str = "valid"

    def setup(self) -> None:
        super().setup()
        self.pool_size = sizes(self.pool_size, self._rank, "pool_size")
        self.strides = sizes(self.strides or self.pool_size, self._rank, "strides")
        self.padding = config.one_of(self.padding, ("valid", "same"), "padding")


class MaxPooling2D(Pooling):
    """The largest value in each window of (batch, height, width, channels).

    The windows are `strides` apart, or else side by side.

    >>> tuple(tf.keras.layers.MaxPooling2D(2)(np.ones((2, 28, 28, 8))).shape)
    (2, 14, 14, 8)
    """

    def _on_channels_last(self, x: Tensor) -> Tensor:
        pool = tf.nn.max_pool3d if self._rank == 3 else tf.nn.max_pool
        return pool(x, self.pool_size, self.strides, self.padding.upper())


class AveragePooling2D(Pooling):
    """The mean of each window of (batch, height, width, channels)."""

    def _on_channels_last(self, x: Tensor) -> Tensor:
        pool = tf.nn.avg_pool3d if self._rank == 3 else tf.nn.avg_pool
        return pool(x, self.pool_size, self.strides, self.padding.upper())


class MaxPooling1D(MaxPooling2D):
    """The largest value in each window of (batch, steps, channels)."""

    _rank = 1


class AveragePooling1D(AveragePooling2D):
    """The mean of each window of (batch, steps, channels)."""

    _rank = 1


class MaxPooling3D(MaxPooling2D):
    """The largest value in each window of (batch, depth, height, width, channels)."""

    _rank = 3


class AveragePooling3D(AveragePooling2D):
    """The mean of each window of (batch, depth, height, width, channels)."""

    _rank = 3


class GlobalPooling(Spatial):
    data_format: str | None = None
    keepdims: bool = False

    @property
    def _axes(self) -> tuple[int, ...]:
        first = 1 if self.channel_axis == -1 else 2
        return tuple(range(first, first + self._rank))


class GlobalMaxPooling2D(GlobalPooling):
    """Each channel's largest value: from (batch, height, width, channels) to (batch, channels)."""

    def call(self, inputs: Tensor) -> Tensor:
        return tf.reduce_max(inputs, self._axes, self.keepdims)


class GlobalMaxPooling1D(GlobalMaxPooling2D):
    """Each channel's largest value: from (batch, steps, channels) to (batch, channels)."""

    _rank = 1


class GlobalMaxPooling3D(GlobalMaxPooling2D):
    """Each channel's largest value in a volume, as (batch, channels)."""

    _rank = 3


class GlobalAveragePooling2D(GlobalPooling):
    """Each channel's mean: from (batch, height, width, channels) to (batch, channels).

    >>> tuple(tf.keras.layers.GlobalAveragePooling2D()(np.ones((2, 7, 7, 8))).shape)
    (2, 8)
    """

    def call(self, inputs: Tensor) -> Tensor:
        return tf.reduce_mean(inputs, self._axes, self.keepdims)


class GlobalAveragePooling3D(GlobalAveragePooling2D):
    """Each channel's mean: from (batch, depth, height, width, channels) to (batch, channels)."""

    _rank = 3


class GlobalAveragePooling1D(GlobalAveragePooling2D):
    """Each channel's mean: from (batch, steps, channels) to (batch, channels)."""

    _rank = 1

    def call(self, inputs: Tensor, mask: Any = None) -> Tensor:
        if mask is None:
            return super().call(inputs)
        kept = tf.expand_dims(tf.cast(mask, inputs.dtype), self.channel_axis)
        total, count = (tf.reduce_sum(x, self._axes, self.keepdims) for x in (inputs * kept, kept))
        return total / count
