"""Layers that resize images, or while training flip and move them at random."""

import math
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.joining import size_along
from ...ops.random import distributions
from .. import config
from ..calling import InputSpec
from .builtin import Builtin
from .noise import Noise


class OnImages(Builtin):
    data_format: str | None = None
    input_spec = InputSpec(min_ndim=3, max_ndim=4)

    def setup(self) -> None:
        if self.data_format != "channels_last":
            raise NotImplementedError(f"minitf's {type(self).__name__} has no channels_first")


class Resizing(OnImages):
    height: int
    width: int
    interpolation: str = "bilinear"
    antialias: bool = False

    def __init__(self, *args: Any, fill_mode: Any = None, fill_value: Any = 0, **kwargs: Any):
        super().__init__(*args, **kwargs)  # there is no padding to fill

    def call(self, inputs: Tensor) -> Tensor:
        size = self.height, self.width
        return tf.image.resize(inputs, size, self.interpolation, antialias=self.antialias)


class Augmenting(Noise, OnImages):
    def draw(self, images: Tensor, factor: Any) -> Tensor:
        """For each image, a number between the factor's two ends, or within it of zero."""
        low, high = factor if isinstance(factor, list | tuple) else (-abs(factor), abs(factor))
        shape = [size_along(images, 0), 1, 1]
        return distributions.uniform(self.stream, shape, low, high, images.dtype)

    def augment(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Tensor, training: Any = True) -> Tensor:
        """Unlike dropout, it is on unless a caller says otherwise."""
        return super().call(inputs, training)

    def disturb(self, x: Tensor) -> Tensor:
        return self.augment(x) if x.ndim == 4 else self.augment(x[None])[0]


class RandomFlip(Augmenting):
    mode: str = "horizontal_and_vertical"

    def setup(self) -> None:
        super().setup()
        config.one_of(self.mode, ("horizontal", "vertical", "horizontal_and_vertical"), "mode")

    def augment(self, images: Tensor) -> Tensor:
        for axis, direction in (2, "horizontal"), (1, "vertical"):
            if direction in self.mode:
                flips = self.draw(images, 1.0)[..., None] > 0
                images = tf.where(flips, tf.reverse(images, [axis]), images)
        return images


class Warping(Augmenting):
    """Each pixel of the result is read from some place in the image."""

    fill_mode: str = "reflect"
    interpolation: str = "bilinear"
    seed: int | None = None
    fill_value: float = 0.0

    def setup(self) -> None:
        super().setup()
        config.one_of(self.fill_mode, ("reflect", "wrap", "constant", "nearest"), "fill_mode")
        config.one_of(self.interpolation, ("bilinear", "nearest"), "interpolation")

    def source(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """Where to read the pixels (y, x). Both are measured from the centre."""
        raise NotImplementedError

    def _taps(self, place: Tensor, size: Any) -> list[tuple[Tensor, Tensor]]:
        """The pixels to read along one axis, each with its share."""
        if self.fill_mode == "wrap":  # as in Keras, the seam repeats a pixel and blends none
            period = tf.cast(size, place.dtype)
            place = tf.where(place < 0, place % period, (place + 1) % period - 1)
        below = tf.floor(place + 0.5 if self.interpolation == "nearest" else place)
        shares = [1 - (place - below), place - below]
        taps = []
        for step, share in enumerate(
            [place * 0 + 1] if self.interpolation == "nearest" else shares
        ):
            index = tf.cast(below, tf.int32) + step
            if self.fill_mode == "constant":
                share = tf.where((index >= 0) & (index < size), share, 0)
            elif self.fill_mode == "reflect":
                index = tf.minimum(index % (2 * size), (-1 - index) % (2 * size))
            taps.append((tf.clip_by_value(index, 0, size - 1), share))
        return taps

    def augment(self, images: Tensor) -> Tensor:
        count, height, width, channels = (size_along(images, axis) for axis in range(4))
        ys, xs = (tf.cast(tf.range(size), images.dtype) for size in (height, width))
        middle_y, middle_x = ys[-1] / 2, xs[-1] / 2
        y, x = self.source(images, ys[:, None] - middle_y, xs - middle_x)
        pixels = tf.reshape(images - self.fill_value, [-1, channels])
        first_rows = tf.range(count)[:, None, None] * height
        columns = self._taps(x + middle_x, width)
        return self.fill_value + tf.add_n(
            [
                tf.gather(pixels, (first_rows + row) * width + column) * (down * across)[..., None]
                for row, down in self._taps(y + middle_y, height)
                for column, across in columns
            ]
        )


class RandomRotation(Warping):
    factor: Any  # in whole turns

    def source(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        angle = self.draw(images, self.factor) * (2 * math.pi)
        return x * tf.sin(angle) + y * tf.cos(angle), x * tf.cos(angle) - y * tf.sin(angle)


class RandomZoom(Warping):
    height_factor: Any
    width_factor: Any = None

    def source(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        down = self.draw(images, self.height_factor)
        across = down if self.width_factor is None else self.draw(images, self.width_factor)
        return y * (1 + down), x * (1 + across)


class RandomTranslation(Warping):
    height_factor: Any
    width_factor: Any

    def source(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        height, width = (tf.cast(size_along(images, axis), y.dtype) for axis in (1, 2))
        down, across = self.draw(images, self.height_factor), self.draw(images, self.width_factor)
        return y - down * height, x - across * width
