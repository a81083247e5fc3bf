"""Layers that move, repeat, pad or crop values."""

import math
from typing import Any

import minitf as tf

from ...compiler.ir import Spec
from ...core.tensor import Tensor
from ...ops.joining import size_along
from ...ops.shape import RESHAPE
from .. import config
from ..calling import InputSpec
from .builtin import Builtin, sizes


class Rearranging(Builtin):
    _casts_integers = False


class Spatial(Builtin):
    """A layer on sequences (rank 1), images (rank 2) or volumes (rank 3)."""

    data_format: str | None = None
    _rank = 2

    def setup(self) -> None:
        self.input_spec = InputSpec(ndim=self._rank + 2)

    @property
    def channel_axis(self) -> int:
        """Where its `data_format` puts the channels."""
        return -1 if self.data_format == "channels_last" else 1

    def _on_channels_last(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Tensor) -> Tensor:
        if self.channel_axis == -1:
            return self._on_channels_last(inputs)
        y = self._on_channels_last(channels_last(inputs))
        return tf.transpose(y, [0, y.ndim - 1, *range(1, y.ndim - 1)])


class SequenceOnly(Spatial):
    """Keras gives these no data_format."""

    _rank = 1
    data_format = "channels_last"

    def get_config(self) -> dict[str, Any]:
        return {k: v for k, v in super().get_config().items() if k != "data_format"}


def channels_last(x: Tensor) -> Tensor:
    return tf.transpose(x, [0, *range(2, x.ndim), 1])


class Flatten(Rearranging):
    """All of a sample's values in one row: from (batch, ...) to (batch, values).

    >>> tuple(tf.keras.layers.Flatten()(np.ones((2, 28, 28))).shape)
    (2, 784)
    """

    data_format: str | None = None
    input_spec = InputSpec(min_ndim=1)

    def call(self, inputs: Tensor) -> Tensor:
        if self.data_format == "channels_first" and inputs.ndim > 2:
            inputs = channels_last(inputs)
        rest = inputs.spec.shape[1:]
        if None in rest or 0 in rest:
            return tf.reshape(inputs, [size_along(inputs, 0), 0 if 0 in rest else -1])
        return tf.reshape(inputs, (-1, math.prod(rest)))


class Reshape(Rearranging):
    """Each sample's values in another shape, in which one size may be -1.

    >>> tuple(tf.keras.layers.Reshape((3, -1))(np.ones((2, 12))).shape)
    (2, 3, 4)
    """

    target_shape: Any

    def call(self, inputs: Tensor) -> Tensor:
        target, rest = tuple(map(int, self.target_shape)), inputs.spec.shape[1:]
        if None not in rest:  # so that -1 is known, and a misfit is caught, whatever the batch
            target = RESHAPE.infer(Spec(inputs.dtype, rest), target).shape
        return tf.reshape(inputs, [size_along(inputs, 0), *target])


class Permute(Rearranging):
    """Reorders the axes. `dims` counts from 1, since the batch axis stays first."""

    dims: Any

    def setup(self) -> None:
        if sorted(self.dims) != list(range(1, len(self.dims) + 1)):
            raise ValueError(f"Permute: dims must name each axis from 1 up, unlike {self.dims}")
        self.input_spec = InputSpec(ndim=len(self.dims) + 1)

    def call(self, inputs: Tensor) -> Tensor:
        return tf.transpose(inputs, [0, *self.dims])


class RepeatVector(Rearranging):
    """From (batch, features) to `n` copies of each row: (batch, n, features)."""

    n: int
    input_spec = InputSpec(ndim=2)

    def setup(self) -> None:
        self.require_positive("n")

    def call(self, inputs: Tensor) -> Tensor:
        return _stretched(tf.expand_dims(inputs, 1), 1, self.n)


def _stretched(x: Tensor, axis: int, times: int) -> Tensor:
    """Each value `times` times over, along an axis."""
    shape = [size_along(x, n) for n in range(x.ndim)]
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    copies = tf.broadcast_to(tf.expand_dims(x, axis + 1), [*before, length, times, *after])
    return tf.reshape(copies, [*before, length * times, *after])


class UpSampling1D(SequenceOnly, Rearranging):
    """Repeats each step of (batch, steps, channels) `size` times."""

    size: int = 2

    def _on_channels_last(self, x: Tensor) -> Tensor:
        return _stretched(x, 1, *sizes(self.size, 1, "size"))


class UpSampling2D(Spatial, Rearranging):
    """Enlarges images `size` times, by repeating pixels or by interpolating between them."""

    size: Any = (2, 2)
    data_format: str | None = None
    interpolation: str = "nearest"

    def setup(self) -> None:
        super().setup()
        self.size = sizes(self.size, 2, "size")
        config.one_of(self.interpolation, ("nearest", "bilinear", "bicubic"), "interpolation")

    def _on_channels_last(self, x: Tensor) -> Tensor:
        rows, columns = self.size
        if self.interpolation == "nearest":
            return _stretched(_stretched(x, 2, columns), 1, rows)
        size = [size_along(x, 1) * rows, size_along(x, 2) * columns]
        return tf.cast(tf.image.resize(x, size, self.interpolation), self.dtype)


class UpSampling3D(Spatial, Rearranging):
    """Repeats each value of a volume `size` times along each of its three axes."""

    size: Any = (2, 2, 2)
    _rank = 3

    def _on_channels_last(self, x: Tensor) -> Tensor:
        for axis, times in enumerate(sizes(self.size, 3, "size"), 1):
            x = _stretched(x, axis, times)
        return x


def _margins(value: Any, rank: int, what: str) -> Any:
    """(before, after) for each spatial axis. For a sequence, just that pair."""
    if rank == 1:
        return sizes(value, 2, what, least=0)
    parts = value if hasattr(value, "__len__") else (value,) * rank
    if len(parts) != rank:
        raise ValueError(f"{what} must be a number, or one for each of {rank} axes: {value!r}")
    return tuple(sizes(part, 2, what, least=0) for part in parts)


class ZeroPadding2D(Spatial, Rearranging):
    """Adds zeros around images: one width for all sides, or ((top, bottom), (left, right))."""

    padding: Any = 1

    def setup(self) -> None:
        super().setup()
        self.padding = _margins(self.padding, self._rank, "padding")

    def _on_channels_last(self, x: Tensor) -> Tensor:
        pairs = [self.padding] if self._rank == 1 else self.padding
        return tf.pad(x, [(0, 0), *pairs, (0, 0)])


class ZeroPadding1D(ZeroPadding2D):
    """Adds steps of zeros at both ends of (batch, steps, channels): a count, or (before, after)."""

    _rank = 1


class ZeroPadding3D(ZeroPadding2D):
    """Adds zeros around volumes: one width for all sides, or (before, after) for each axis."""

    _rank = 3


class Cropping2D(Spatial, Rearranging):
    """Cuts the edges off images: one width for all sides, or ((top, bottom), (left, right))."""

    cropping: Any = 0

    def setup(self) -> None:
        super().setup()
        self.cropping = _margins(self.cropping, self._rank, "cropping")

    def _on_channels_last(self, x: Tensor) -> Tensor:
        pairs = [self.cropping] if self._rank == 1 else self.cropping
        y = x[:, *[slice(before, -after or None) for before, after in pairs]]
        if 0 in y.spec.shape[1:-1]:
            raise ValueError(f"Layer {self.name!r}: cropping={self.cropping} leaves nothing")
        return y


class Cropping3D(Cropping2D):
    """Cuts the edges off volumes: one width for all sides, or (before, after) for each axis."""

    cropping, _rank = 1, 3


class Cropping1D(Cropping2D, SequenceOnly):
    """Cuts steps off both ends of (batch, steps, channels): a count, or (before, after)."""

    cropping = 1
