"""Convolution layers. A kernel's shape is (window..., input channels, output channels)."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.joining import size_along
from .. import config
from ..calling import InputSpec
from .builtin import Biased, WithKernel, sizes
from .reshaping import Spatial


class Convolution(Spatial, Biased):
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str | None = None
    dilation_rate: Any = 1

    def setup(self) -> None:
        super().setup()
        for name in ("kernel_size", "strides", "dilation_rate"):
            setattr(self, name, sizes(getattr(self, name), self._rank, name))
        paddings = ("valid", "same", "causal")[: 3 if self._rank == 1 else 2]
        self.padding = config.one_of(self.padding, paddings, "padding")
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            raise ValueError("A convolution cannot have both strides and a dilation_rate above 1")

    def _add_kernels(self, channels: int) -> int:
        """Make the kernels for so many input channels, and return the number of outputs."""
        raise NotImplementedError

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        raise NotImplementedError

    def build(self, input_shape: Any) -> None:
        channels = input_shape[self.channel_axis]
        if channels is None:
            raise ValueError(f"Layer {self.name!r} needs to know how many channels its input has")
        self.add_bias(self._add_kernels(channels))
        self.input_spec = InputSpec(ndim=self._rank + 2, axes={self.channel_axis: channels})

    def _on_channels_last(self, x: Tensor) -> Tensor:
        if self.padding == "causal":  # each output sees only its own step and earlier ones
            x = tf.pad(x, [(0, 0), (self.dilation_rate[0] * (self.kernel_size[0] - 1), 0), (0, 0)])
        return self.biased(self._convolve(x, "SAME" if self.padding == "same" else "VALID"))

    def call(self, inputs: Tensor) -> Tensor:
        return self._activated(super().call(inputs))


class Conv2D(Convolution, WithKernel):
    """Slides `filters` learned windows of `kernel_size` over (batch, height, width, channels).

    With the padding "valid" the image shrinks; with "same" only `strides` shrinks it.

    >>> layer = tf.keras.layers.Conv2D(8, 3, activation="relu")
    >>> tuple(layer(np.ones((2, 28, 28, 1))).shape)
    (2, 26, 26, 8)
    """

    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str | None = None
    dilation_rate: Any = 1
    groups: int = 1

    def setup(self) -> None:
        super().setup()
        self.require_positive("filters", "groups")

    def _add_kernels(self, channels: int) -> int:
        if channels % self.groups or self.filters % self.groups:
            raise ValueError(f"Layer {self.name!r}: groups must divide the channels and filters")
        shape = *self.kernel_size, channels // self.groups, self.filters
        self.kernel = self.add_declared_weight("kernel", shape)
        return self.filters

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        op = tf.nn.convolution
        if self.groups == 1:
            return op(x, self.kernel, self.strides, padding, dilations=self.dilation_rate)
        groups = zip(tf.split(x, self.groups, -1), tf.split(self.kernel, self.groups, -1))
        return tf.concat(
            [op(x, w, self.strides, padding, dilations=self.dilation_rate) for x, w in groups], -1
        )


class Conv1D(Conv2D):
    """Slides `filters` learned windows of `kernel_size` along (batch, steps, channels).

    With the padding "causal", each output sees only its own step and earlier ones.
    """

    _rank = 1


class Conv3D(Conv2D):
    """Slides `filters` learned windows over (batch, depth, height, width, channels)."""

    _rank = 3


class Conv2DTranspose(Convolution, WithKernel):
    """A convolution run backwards, which with `strides` makes an image larger.

    >>> layer = tf.keras.layers.Conv2DTranspose(8, 3, strides=2, padding="same")
    >>> tuple(layer(np.ones((2, 7, 7, 1))).shape)
    (2, 14, 14, 8)
    """

    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    output_padding: Any = None

    def setup(self) -> None:
        super().setup()
        self.require_positive("filters")
        config.one_of(self.padding, ("valid", "same"), "padding")
        if self.output_padding is not None:
            self.output_padding = sizes(self.output_padding, self._rank, "output_padding", least=0)

    def _add_kernels(self, channels: int) -> int:
        shape = *self.kernel_size, self.filters, channels
        self.kernel = self.add_declared_weight("kernel", shape)
        return self.filters

    def _length(self, length: Any, axis: int) -> Any:
        stride = self.strides[axis]
        span = (self.kernel_size[axis] - 1) * self.dilation_rate[axis] + 1
        if self.output_padding is None:
            return length * stride + (max(span - stride, 0) if self.padding == "valid" else 0)
        reach = span if self.padding == "valid" else span % 2
        return (length - 1) * stride + reach + self.output_padding[axis]

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        lengths = [self._length(size_along(x, 1 + axis), axis) for axis in range(self._rank)]
        op = tf.nn.conv1d_transpose if self._rank == 1 else tf.nn.conv2d_transpose
        shape = [size_along(x, 0), *lengths, self.filters]
        return op(x, self.kernel, shape, self.strides, padding, dilations=self.dilation_rate)


class Conv1DTranspose(Conv2DTranspose):
    """A convolution run backwards, which with `strides` makes (batch, steps, channels) longer."""

    _rank = 1


class DepthwiseConv2D(Convolution):
    """Filters each channel of an image by itself, into `depth_multiplier` channels."""

    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    depth_multiplier: int = 1
    depthwise_initializer: Any = "glorot_uniform"
    depthwise_regularizer: Any = None
    depthwise_constraint: Any = None

    def setup(self) -> None:
        super().setup()
        self.require_positive("depth_multiplier")

    def _add_kernels(self, channels: int) -> int:
        shape = *self.kernel_size, channels, self.depth_multiplier
        self.depthwise_kernel = self.add_declared_weight("depthwise_kernel", shape, "depthwise")
        return channels * self.depth_multiplier

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        kernel, dilations = self.depthwise_kernel, self.dilation_rate
        if self._rank == 2:
            return tf.nn.depthwise_conv2d(
                x, kernel, [1, *self.strides, 1], padding, None, dilations
            )
        strides = [1, *self.strides * 2, 1]  # a sequence is an image of one row
        rows = tf.nn.depthwise_conv2d(
            x[:, None], kernel[None], strides, padding, None, (1, *dilations)
        )
        return rows[:, 0]


class DepthwiseConv1D(DepthwiseConv2D):
    """Filters each channel of (batch, steps, channels) by itself."""

    _rank = 1


class SeparableConv2D(DepthwiseConv2D):
    """Filters each channel by itself, and then mixes the channels of each pixel."""

    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str | None = None
    dilation_rate: Any = 1
    depth_multiplier: int = 1
    pointwise_initializer: Any = "glorot_uniform"
    pointwise_regularizer: Any = None
    pointwise_constraint: Any = None

    def _add_kernels(self, channels: int) -> int:
        shape = *[1] * self._rank, super()._add_kernels(channels), self.filters
        self.pointwise_kernel = self.add_declared_weight("pointwise_kernel", shape, "pointwise")
        return self.filters

    def _convolve(self, x: Tensor, padding: str) -> Tensor:
        return tf.nn.convolution(super()._convolve(x, padding), self.pointwise_kernel, 1)


class SeparableConv1D(SeparableConv2D):
    """Filters each channel of (batch, steps, channels) by itself, and then mixes the channels."""

    _rank = 1
