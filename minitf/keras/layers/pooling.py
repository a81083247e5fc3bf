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
    def on_channels_last(self, x: Tensor) -> Tensor:
        return tf.nn.max_pool(x, self.pool_size, self.strides, self.padding.upper())


class AveragePooling2D(Pooling):
    def on_channels_last(self, x: Tensor) -> Tensor:
        return tf.nn.avg_pool(x, self.pool_size, self.strides, self.padding.upper())


class MaxPooling1D(MaxPooling2D):
    _rank = 1


class AveragePooling1D(AveragePooling2D):
    _rank = 1


class GlobalPooling(Spatial):
    data_format: str | None = None
    keepdims: bool = False

    @property
    def axes(self) -> tuple[int, ...]:
        first = 1 if self.channel_axis == -1 else 2
        return tuple(range(first, first + self._rank))


class GlobalMaxPooling2D(GlobalPooling):
    def call(self, inputs: Tensor) -> Tensor:
        return tf.reduce_max(inputs, self.axes, self.keepdims)


class GlobalMaxPooling1D(GlobalMaxPooling2D):
    _rank = 1


class GlobalAveragePooling2D(GlobalPooling):
    def call(self, inputs: Tensor) -> Tensor:
        return tf.reduce_mean(inputs, self.axes, self.keepdims)


class GlobalAveragePooling1D(GlobalAveragePooling2D):
    _rank = 1

    def call(self, inputs: Tensor, mask: Any = None) -> Tensor:
        if mask is None:
            return super().call(inputs)
        kept = tf.expand_dims(tf.cast(mask, inputs.dtype), self.channel_axis)
        total, count = (tf.reduce_sum(x, self.axes, self.keepdims) for x in (inputs * kept, kept))
        return total / count
