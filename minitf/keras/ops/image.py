"""`keras.ops.image`: for one image of (height, width, channels), or a batch of them."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import minitf as tf

from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.image.aspect import resize_to_fit
from ...ops.image.warping import FILL_MODES, INTERPOLATIONS, warp
from ..config import one_of
from .arguments import channels_last, listed, sizes_of
from .nn import depthwise_conv
from .promotion import as_floats, converted
from .tables import described, offered


def _on_batch(op: Callable[[Tensor], Tensor], images: Any, data_format: str | None) -> Tensor:
    """`op` on a batch with its channels last, whatever form the images have."""
    images = as_tensor(images)
    if images.ndim not in (3, 4):
        raise ValueError(f"An image has 3 axes and a batch of them 4, unlike shape {images.shape}")
    batch = channels_last(op, images if images.ndim == 4 else images[None], data_format)
    return batch if images.ndim == 4 else batch[0]


def _of_images(op: Callable[[Tensor], Tensor], doc: str) -> Callable[..., Tensor]:
    return described(lambda images, data_format=None: _on_batch(op, images, data_format), doc)


rgb_to_grayscale = _of_images(
    lambda x: tf.cast(tf.image.rgb_to_grayscale(as_floats(x)), x.dtype),
    "The brightness of each pixel, as one channel.",
)
rgb_to_hsv = _of_images(tf.image.rgb_to_hsv, "Hue, saturation and value, for colours from 0 to 1.")
hsv_to_rgb = _of_images(tf.image.hsv_to_rgb, "The inverse of `rgb_to_hsv`.")
sobel_edges = _of_images(
    lambda x: tf.image.sobel_edges(as_floats(x)),
    "How fast each channel changes downwards and to the right, along a new last axis.",
)


def resize(
    images: Any,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Tensor:
    """The images at (height, width). To avoid stretching them, crop or pad them first."""
    one_of(fill_mode, ("constant",), "fill_mode")

    def resized(x: Tensor) -> Tensor:
        fill: Any = converted(fill_value, x.dtype)
        crops, pads = crop_to_aspect_ratio, pad_to_aspect_ratio
        y = resize_to_fit(x, size, interpolation, antialias, crops=crops, pads=pads, fill=fill)
        if x.dtype.is_integer and not y.dtype.is_integer:
            return tf.saturate_cast(tf.round(y), x.dtype)
        return tf.cast(y, x.dtype)

    return _on_batch(resized, images, data_format)


def _margins(before: Any, after: Any, change: Any, axis: str) -> list[Any]:
    if [before is None, after is None, change is None].count(True) != 1:
        raise ValueError(f"Give exactly two of the {axis}'s two margins and its target")
    margins = [change - after if before is None else before]
    margins.append(change - before if after is None else after)
    if any(isinstance(margin, int) and margin < 0 for margin in margins):
        raise ValueError(f"The margins of the {axis} cannot be negative, as {margins} are")
    return margins


def pad_images(
    images: Any,
    top_padding: int | None = None,
    left_padding: int | None = None,
    bottom_padding: int | None = None,
    right_padding: int | None = None,
    target_height: int | None = None,
    target_width: int | None = None,
    data_format: str | None = None,
) -> Tensor:
    """The images in a border of zeros. For each axis, give two of its margins and its target."""

    def padded(x: Tensor) -> Tensor:
        _, height, width, _ = sizes_of(x)
        rows = top_padding, bottom_padding, target_height and target_height - height
        columns = left_padding, right_padding, target_width and target_width - width
        return tf.pad(x, [[0, 0], _margins(*rows, "height"), _margins(*columns, "width"), [0, 0]])

    return _on_batch(padded, images, data_format)


def crop_images(
    images: Any,
    top_cropping: int | None = None,
    left_cropping: int | None = None,
    bottom_cropping: int | None = None,
    right_cropping: int | None = None,
    target_height: int | None = None,
    target_width: int | None = None,
    data_format: str | None = None,
) -> Tensor:
    """The images less a border. For each axis, give two of its margins and its target."""

    def cropped(x: Tensor) -> Tensor:
        _, height, width, _ = sizes_of(x)
        rows = top_cropping, bottom_cropping, target_height and height - target_height
        columns = left_cropping, right_cropping, target_width and width - target_width
        (top, bottom), (left, right) = _margins(*rows, "height"), _margins(*columns, "width")
        return x[:, top : height - bottom, left : width - right]

    return _on_batch(cropped, images, data_format)


def extract_patches(
    images: Any,
    size: Any,
    strides: Any = None,
    dilation_rate: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """Images whose channels hold the pixels of each window. Windows adjoin unless told."""
    sizes, steps, rates = ([1, *listed(x, 2), 1] for x in (size, strides or size, dilation_rate))
    return _on_batch(
        lambda x: tf.image.extract_patches(x, sizes, steps, rates, padding.upper()),
        images,
        data_format,
    )


def gaussian_blur(
    images: Any, kernel_size: Any = (3, 3), sigma: Any = (1.0, 1.0), data_format: str | None = None
) -> Tensor:
    """The images blurred by a Gaussian, with zeros beyond their edges."""

    def blurred(x: Tensor) -> Tensor:
        down, across = (
            tf.nn.softmax(-tf.square((tf.range(n, dtype=x.dtype) - (n - 1) / 2) / spread) / 2)
            for n, spread in zip(kernel_size, sigma)
        )
        kernel = (down[:, None] * across)[..., None, None] * tf.ones([x.shape[-1], 1], x.dtype)
        return depthwise_conv(x, kernel, 1, "same", "channels_last")

    return _on_batch(blurred, as_floats(images), data_format)


_FOLDS: dict[str, Callable[[Tensor, Any], Tensor]] = {
    "constant": lambda i, size: tf.clip_by_value(i, 0, size - 1),
    "nearest": lambda i, size: tf.clip_by_value(i, 0, size - 1),
    "wrap": lambda i, size: i % size,
    "reflect": lambda i, size: tf.minimum(i % (2 * size), (-1 - i) % (2 * size)),
    "mirror": lambda i, size: tf.minimum(*(n % tf.maximum(2 * size - 2, 1) for n in (i, -i))),
}


def map_coordinates(
    inputs: Any, coordinates: Any, order: int, fill_mode: str = "constant", fill_value: float = 0
) -> Tensor:
    """The values at fractional indices, one row of them an axis: nearest (0) or linear (1)."""
    fold = _FOLDS[one_of(fill_mode, tuple(_FOLDS), "fill_mode")]
    x, taps = as_floats(inputs), []
    for place, size in zip(tf.unstack(converted(coordinates, x.dtype)), sizes_of(x)):
        nearest = tf.sign(place) * tf.floor(tf.abs(place) + 0.5)
        below = tf.floor(place) if one_of(order, (0, 1), "order") else nearest
        shares = [1 - (place - below), place - below] if order else [tf.ones_like(place)]
        indices = [tf.cast(below, tf.int32) + step for step in range(order + 1)]
        if fill_mode == "constant":
            shares = [tf.where((i >= 0) & (i < size), s, 0) for i, s in zip(indices, shares)]
        taps.append([(fold(i, size), share) for i, share in zip(indices, shares)])
    total: Any = fill_value
    for corner in itertools.product(*taps):
        values = tf.gather_nd(x, tf.stack([index for index, _ in corner], -1)) - fill_value
        share = as_tensor(math.prod(share for _, share in corner))
        total += values * share[(..., *[None] * (x.ndim - len(taps)))]
    dtype = as_tensor(inputs).dtype
    return tf.cast(tf.round(total), dtype) if dtype.is_integer else total


def affine_transform(
    images: Any,
    transform: Any,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: float = 0,
    data_format: str | None = None,
) -> Tensor:
    """For a transform (a, b, c, d, e, f, 0, 0) of each image, the pixel at (x, y) is read from
    (ax + by + c, dx + ey + f)."""
    how = (
        one_of(fill_mode, FILL_MODES, "fill_mode"),
        one_of(interpolation, INTERPOLATIONS, "interpolation"),
    )

    def warped(batch: Tensor) -> Tensor:
        x, (count, *size, _) = as_floats(batch), sizes_of(batch)
        numbers = tf.broadcast_to(converted(transform, x.dtype), [count, 8])
        tf.debugging.assert_equal(numbers[:, 6:], 0.0, "minitf has no projective transforms")
        linear = tf.gather(numbers, [[4, 3], [1, 0]], axis=1)
        centre = (converted(size, x.dtype) - 1) / 2  # from which `warp` measures
        shift = tf.gather(numbers, [5, 2], axis=1) + tf.reduce_sum(linear * centre, -1) - centre
        matrices = tf.concat([linear, shift[..., None]], -1)
        return tf.cast(warp(x, matrices, *how, fill_value), batch.dtype)

    return _on_batch(warped, images, data_format)


__all__ = offered(globals())
