"""Changing an image's values. Floats run from 0 to 1, and integers from 0 to their largest."""

from collections.abc import Callable
from typing import Any

from ...base import dtypes
from ...base.errors import ShapeError
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..arithmetic import clip_by_value, divide_no_nan, floor, maximum
from ..joining import concat, stack, unstack
from ..logic import cast, equal, select
from ..reductions import reduce_max, reduce_mean, reduce_min, reduce_sum
from ..shape import named

LUMINANCE = [0.2989, 0.5870, 0.1140]  # of red, green and blue, by ITU-R BT.601


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """A cast that stops at the ends of the new dtype's range."""
    x, dtype = as_tensor(value), dtypes.as_dtype(dtype)
    if float(dtype.min) > float(x.dtype.min):
        x = maximum(x, as_tensor(dtype.min, x.dtype))
    if float(dtype.max) >= float(x.dtype.max):
        return named(cast(x, dtype), name)
    # The largest value may round upwards in the old dtype, so it is put in after the cast.
    is_over = x >= as_tensor(dtype.max, x.dtype)
    return select(is_over, as_tensor(dtype.max, dtype), cast(select(is_over, 0, x), dtype), name)


def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False, name: Any = None) -> Tensor:
    """The image in another dtype, rescaled: 255 as a uint8 is 1.0 as a float."""
    x, dtype = as_tensor(image), dtypes.as_dtype(dtype)
    convert = saturate_cast if saturate else cast
    if x.dtype.is_integer and dtype.is_integer:
        old, new = int(x.dtype.max) + 1, int(dtype.max) + 1
        x = convert(x // (old // new), dtype) if old > new else convert(x, dtype) * (new // old)
    elif x.dtype.is_integer:
        x = cast(x, dtype) * (1 / int(x.dtype.max))
    elif dtype.is_integer:
        x = convert(x * (int(dtype.max) + 0.5), dtype)
    return named(cast(x, dtype), name)


def _in_floats(image: Any, change: Callable[[Tensor], Tensor], name: Any = None) -> Tensor:
    x = as_tensor(image)
    floats = x if x.dtype.is_floating else convert_image_dtype(x, dtypes.float32)
    return convert_image_dtype(change(floats), x.dtype, saturate=True, name=name)


def _with_channels(images: Any, count: int) -> Tensor:
    x = as_tensor(images)
    if x.ndim == 0 or (x.ndim and x.spec.shape[-1] not in (count, None)):
        raise ShapeError(f"The last axis of these images must have size {count}, unlike {x.spec}")
    return x


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """The brightness of each pixel: 3 channels become 1."""
    return _in_floats(
        _with_channels(images, 3), lambda x: reduce_sum(x * LUMINANCE, -1, True), name
    )


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The one channel, three times over."""
    return concat([_with_channels(images, 1)] * 3, -1, name)


def _fraction(x: Tensor) -> Tensor:
    return x - floor(x)


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """Hue, saturation and value from red, green and blue, all between 0 and 1."""
    x = _with_channels(images, 3)
    (red, green, blue), value = unstack(x, 3, -1), reduce_max(x, -1)
    chroma = value - reduce_min(x, -1)
    # Each primary is the middle of a third of the circle of hues.
    from_green = select(equal(green, value), blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = divide_no_nan(select(equal(red, value), green - blue, from_green), 6 * chroma)
    return stack(
        [_fraction(hue), select(value > 0, divide_no_nan(chroma, value), 0), value], -1, name
    )


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """Red, green and blue from hue, saturation and value, all between 0 and 1."""
    hue, saturation, value = (x[..., None] for x in unstack(_with_channels(images, 3), 3, -1))
    pure = clip_by_value(abs(6 * hue - [3, 2, 4]) * [1, -1, -1] + [-1, 2, 2], 0, 1)
    return named(value * (1 + saturation * (pure - 1)), name)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Add `delta` to every value, on the scale of 0 to 1."""
    return _in_floats(image, lambda x: x + cast(delta, x.dtype))


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Scale each value's distance from the mean of its channel."""

    def change(x: Tensor) -> Tensor:
        mean = reduce_mean(x, [-3, -2], keepdims=True)
        return (x - mean) * cast(contrast_factor, x.dtype) + mean

    return _in_floats(images, change)


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """gain * image ** gamma, on the scale of 0 to 1."""
    if isinstance(gamma, int | float) and gamma < 0:
        raise ValueError(f"gamma cannot be negative, as {gamma} is")
    return _in_floats(image, lambda x: gain * x**gamma)


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Scale the saturation of an RGB image."""

    def change(x: Tensor) -> Tensor:
        hue, saturation, value = unstack(rgb_to_hsv(x), 3, -1)
        return hsv_to_rgb(
            stack([hue, clip_by_value(saturation * saturation_factor, 0, 1), value], -1)
        )

    return _in_floats(image, change, name)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turn the hues of an RGB image by `delta` of a full circle."""

    def change(x: Tensor) -> Tensor:
        darkest = reduce_min(x, -1, keepdims=True)  # without it, negative values have a hue too
        hue, saturation, value = unstack(rgb_to_hsv(x - darkest), 3, -1)
        return hsv_to_rgb(stack([_fraction(hue + delta), saturation, value], -1)) + darkest

    return _in_floats(image, change, name)


# Each row is what one old channel gives to the new ones.
TO_YUV = [
    [0.299, -0.14714119, 0.61497538],
    [0.587, -0.28886916, -0.51496512],
    [0.114, 0.43601035, -0.10001026],
]
FROM_YUV = [[1, 1, 1], [0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0]]


def rgb_to_yuv(images: Any) -> Tensor:
    """Brightness and two colour differences, from red, green and blue between 0 and 1."""
    return reduce_sum(_with_channels(images, 3)[..., None] * TO_YUV, -2)


def yuv_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yuv`."""
    return reduce_sum(_with_channels(images, 3)[..., None] * FROM_YUV, -2)
