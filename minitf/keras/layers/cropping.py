"""Layers that resize or crop images, or while training change their contrast or brightness."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.image.aspect import resize_to_fit
from ...ops.joining import size_along
from ...ops.random import distributions
from .. import config
from ..calling import training_flag
from .images import Augmenting, OnImages


class Sized(OnImages):
    height: int
    width: int

    def setup(self) -> None:
        super().setup()
        self.require_positive("height", "width")

    def _prepare(self, inputs: Any) -> Any:
        return super()._prepare(tf.stack(inputs) if isinstance(inputs, list) else inputs)

    def _cropped(self, images: Tensor, place: Any) -> Tensor:
        """`place` gives where the crop starts along an axis, from the room that there is. An image
        that is too small is cut to the right proportions, and enlarged."""
        size = self.height, self.width
        spare = [size_along(images, axis) - length for axis, length in zip((-3, -2), size)]

        def crop() -> Tensor:
            top, left = map(place, spare)
            part = images[..., top : top + self.height, left : left + self.width, :]
            return tf.ensure_shape(part, [*images.shape[:-3], *size, images.shape[-1]])

        def enlarge() -> Tensor:
            return tf.cast(resize_to_fit(images, size, crops=True), images.dtype)

        fits = (spare[0] >= 0) & (spare[1] >= 0)
        return tf.cond(fits, crop, enlarge) if tf.is_tensor(fits) else crop() if fits else enlarge()


class Resizing(Sized):
    """Resizes images of (batch, rows, columns, channels) to `height` and `width`.

    To keep their proportions, it can first crop them, or pad them with `fill_value`.
    """

    height: int
    width: int
    interpolation: str = "bilinear"
    crop_to_aspect_ratio: bool = False
    pad_to_aspect_ratio: bool = False
    fill_mode: str = "constant"
    fill_value: float = 0.0
    antialias: bool = False

    def setup(self) -> None:
        super().setup()
        config.one_of(self.fill_mode, ("constant",), "fill_mode")

    def call(self, inputs: Tensor) -> Tensor:
        resized = resize_to_fit(
            inputs,
            (self.height, self.width),
            self.interpolation,
            self.antialias,
            crops=self.crop_to_aspect_ratio,
            pads=self.pad_to_aspect_ratio,
            fill=self.fill_value,
        )
        return tf.cast(resized, inputs.dtype)


class CenterCrop(Sized):
    """The middle `height` by `width` pixels of each image."""

    def call(self, inputs: Tensor) -> Tensor:
        return self._cropped(inputs, lambda room: room // 2)


class RandomCrop(Sized, Augmenting):
    """`height` by `width` pixels of each image: in training from a random place, which is the same
    for the whole batch, and otherwise from the middle."""

    height: int
    width: int
    seed: int | None = None

    def _take_seed(self) -> None:
        if self.seed is None:
            super()._take_seed()  # Keras takes two
        super()._take_seed()

    def call(self, inputs: Tensor, training: Any = True) -> Tensor:
        is_random = training_flag(training)

        def place(room: Any) -> Any:
            if is_random is False:
                return room // 2
            limit = tf.cast(room + 1, tf.float32)
            start = tf.cast(distributions.uniform(self.stream, [], 0, limit, tf.float32), tf.int32)
            return tf.where(is_random, tf.minimum(start, room), room // 2)

        return self._cropped(inputs, place)


class Recolouring(Augmenting):
    factor: Any
    value_range: Any = (0, 255)
    seed: int | None = None

    def setup(self) -> None:
        super().setup()
        if len(self.value_range) != 2 or not all(abs(x) <= 1 for x in tf.nest.flatten(self.factor)):
            raise ValueError(
                f"{type(self).__name__} takes a factor within 1 of zero, or two, and a value_range "
                f"of two numbers, not {self.factor!r} and {self.value_range!r}"
            )

    def _for_each(self, images: Tensor, factor: Any) -> Tensor:
        return self.draw(images, factor)[:, None, None, None]

    def _clipped(self, images: Tensor) -> Tensor:
        return tf.clip_by_value(images, min(self.value_range), max(self.value_range))


class RandomBrightness(Recolouring):
    """In training, adds to each image up to `factor` times the width of `value_range`, or takes
    that away. A pair of factors gives the two ends."""

    def augment(self, images: Tensor) -> Tensor:
        span = max(self.value_range) - min(self.value_range)
        return self._clipped(images + self._for_each(images, self.factor) * span)


class RandomContrast(Recolouring):
    """In training, stretches each image's channels about their means, by up to `factor` more.

    With a pair of factors, the stretch is from 1 - the smaller to 1 + the larger.
    """

    def augment(self, images: Tensor) -> Tensor:
        is_pair = isinstance(self.factor, list | tuple)
        less, more = sorted(self.factor) if is_pair else (0, self.factor)
        mean = tf.reduce_mean(images, (1, 2), keepdims=True)
        stretch = self._for_each(images, (1 - less, 1 + more))
        return self._clipped((images - mean) * stretch + mean)
