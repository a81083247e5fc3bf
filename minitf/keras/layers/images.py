"""Layers that flip, turn, zoom and move images at random while training."""

import math
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.image import warping
from ...ops.joining import size_along
from ...ops.random import distributions
from .. import config
from ..calling import InputSpec
from .builtin import Builtin
from .noise import Noise

Matrix = list[list[Tensor]]  # each entry has a value for each image


class OnImages(Builtin):
    """A layer for images of (height, width, channels), or for batches of them."""

    data_format: str | None = None
    input_spec = InputSpec(min_ndim=3, max_ndim=4)

    def setup(self) -> None:
        if self.data_format != "channels_last":
            raise NotImplementedError(f"minitf's {type(self).__name__} has no channels_first")


class Augmenting(Noise, OnImages):
    """A layer that changes each image at random while training."""

    def draw(self, images: Tensor, factor: Any) -> Tensor:
        """For each image, a number between the factor's two ends, or within it of zero."""
        low, high = sorted(factor if isinstance(factor, list | tuple) else (-factor, factor))
        return distributions.uniform(self.stream, [size_along(images, 0)], low, high, images.dtype)

    def augment(self, images: Tensor) -> Tensor:
        """A batch of images, each changed by a draw of its own."""
        raise NotImplementedError

    def call(self, inputs: Tensor, training: Any = True) -> Tensor:
        """Unlike dropout, it is on unless a caller says otherwise."""
        return super().call(inputs, training)

    def disturb(self, x: Tensor) -> Tensor:
        return self.augment(x) if x.ndim == 4 else self.augment(x[None])[0]


class RandomFlip(Augmenting):
    """Mirrors each image with a chance of a half, along each axis that `mode` names."""

    mode: str = "horizontal_and_vertical"

    def setup(self) -> None:
        super().setup()
        config.one_of(self.mode, ("horizontal", "vertical", "horizontal_and_vertical"), "mode")

    def augment(self, images: Tensor) -> Tensor:
        for axis, direction in (2, "horizontal"), (1, "vertical"):
            if direction in self.mode:
                flips = self.draw(images, 1.0)[:, None, None, None] <= 0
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
        config.one_of(self.fill_mode, warping.FILL_MODES, "fill_mode")
        config.one_of(self.interpolation, warping.INTERPOLATIONS, "interpolation")

    def matrix(self, images: Tensor) -> Matrix:
        """What takes a pixel's (y, x, 1) to the place to read, both measured from the centre."""
        raise NotImplementedError

    def augment(self, images: Tensor) -> Tensor:
        matrices = tf.stack([tf.stack(row, -1) for row in self.matrix(images)], -2)
        how = self.fill_mode, self.interpolation, self.fill_value
        return warping.warp(images, matrices, *how)


class RandomRotation(Warping):
    """Turns each image by up to `factor` of a whole turn, or by an amount between two factors."""

    factor: Any

    def matrix(self, images: Tensor) -> Matrix:
        angle = self.draw(images, self.factor) * (2 * math.pi)
        sine, cosine, zero = tf.sin(angle), tf.cos(angle), tf.zeros_like(angle)
        return [[cosine, sine, zero], [-sine, cosine, zero]]


class RandomZoom(Warping):
    """Zooms each image by up to a factor. A positive amount zooms out.

    Without `width_factor`, images keep their proportions.
    """

    height_factor: Any
    width_factor: Any = None

    def matrix(self, images: Tensor) -> Matrix:
        down = self.draw(images, self.height_factor)
        across = down if self.width_factor is None else self.draw(images, self.width_factor)
        zero = tf.zeros_like(down)
        return [[1 + down, zero, zero], [zero, 1 + across, zero]]


class RandomTranslation(Warping):
    """Moves each image by up to these fractions of its height and its width."""

    height_factor: Any
    width_factor: Any

    def matrix(self, images: Tensor) -> Matrix:
        height, width = (tf.cast(size_along(images, axis), images.dtype) for axis in (1, 2))
        down, across = self.draw(images, self.height_factor), self.draw(images, self.width_factor)
        zero, one = tf.zeros_like(down), tf.ones_like(down)
        return [[one, zero, -down * height], [zero, one, -across * width]]
