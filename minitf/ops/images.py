"""Moving an image's pixels: flips, turns, crops and borders, and measures of whole images."""

import math
from collections.abc import Callable
from typing import Any

from .. import dtypes
from ..core.convert import as_tensor, static_now
from ..core.tensor import Tensor
from ..errors import ShapeError
from . import arrays, random
from .colors import convert_image_dtype
from .joining import size_along
from .logic import cast, select
from .math import log, maximum, minimum, rsqrt, squared_difference
from .reductions import reduce_mean, reduce_sum
from .resizing import as_images, resize
from .shape import named, shape
from .sizes import Size, integer_list, integers, move_axis, rank_of
from .statistics import reduce_std

HEIGHT, WIDTH = -3, -2
WHOLE_IMAGE = [-3, -2, -1]


def flip_left_right(image: Any) -> Tensor:
    return arrays.reverse(as_images(image), [WIDTH])


def flip_up_down(image: Any) -> Tensor:
    return arrays.reverse(as_images(image), [HEIGHT])


def _at_random(flip: Callable[[Any], Tensor]) -> Callable[..., Tensor]:
    def function(image: Any, seed: int | None = None) -> Tensor:
        """Each image of a batch has its own toss of the coin."""
        x = as_images(image)
        tosses = random.uniform(shape(x)[:HEIGHT], seed=seed)[..., None, None, None]
        # TensorFlow reads the coin one way for an image and the other way for a batch.
        flipped = select(tosses >= 0.5 if x.ndim == 4 else tosses < 0.5, flip(x), x)
        flipped.set_shape(x.shape)
        return flipped

    return function


random_flip_left_right, random_flip_up_down = _at_random(flip_left_right), _at_random(flip_up_down)


def transpose(image: Any, name: str | None = None) -> Tensor:
    return named(move_axis(as_images(image), HEIGHT, WIDTH), name)


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Turn anticlockwise, k times."""
    x = as_images(image)
    for _ in range(static_now(k, "a number of turns") % 4):
        x = transpose(flip_left_right(x))
    return named(x, name)


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    box = [offset_height, offset_width, target_height, target_width]
    top, left, height, width = (integers(number, "A box") for number in box)
    rows = arrays.exactly(as_images(image), HEIGHT, top, height, "crop_to_bounding_box")
    return arrays.exactly(rows, WIDTH, left, width, "crop_to_bounding_box")


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    x, box = as_images(image), [offset_height, offset_width, target_height, target_width]
    top, left, height, width = (integers(number, "A box") for number in box)
    below, right = height - top - size_along(x, HEIGHT), width - left - size_along(x, WIDTH)
    margins = [[0, 0], [top, below], [left, right], [0, 0]]
    padded = arrays.pad(x, margins[-rank_of(x, "pad_to_bounding_box") :])
    return _with_size(padded, height, width)


def _with_size(x: Tensor, height: Size, width: Size) -> Tensor:
    """`x`, now known to have this size even if the size that it came from was not."""
    known = [n if type(n) is int else None for n in (height, width)]
    x.set_shape([*x.spec.shape[:HEIGHT], *known, None])
    return x


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    x, target = as_images(image), [integers(n, "A size") for n in (target_height, target_width)]
    if any(type(n) is int and n < 1 for n in target):
        raise ShapeError(f"The target's height and width must be positive, not {target}")
    old = [size_along(x, HEIGHT), size_along(x, WIDTH)]
    kept = [minimum(n, wanted) for n, wanted in zip(old, target)]
    x = crop_to_bounding_box(x, (old[0] - kept[0]) // 2, (old[1] - kept[1]) // 2, *kept)
    return pad_to_bounding_box(x, (target[0] - kept[0]) // 2, (target[1] - kept[1]) // 2, *target)


def resize_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: str = "bilinear",
    antialias: bool = False,
) -> Tensor:
    x, target = as_images(image), [target_height, target_width]
    old = [cast(size_along(x, axis), dtypes.float32) for axis in (HEIGHT, WIDTH)]
    wanted = [cast(n, dtypes.float32) for n in target]
    shrinkage = maximum(old[0] / wanted[0], old[1] / wanted[1])
    size = [cast(n / shrinkage, dtypes.int32) for n in old]
    top, left = (cast((goal - n / shrinkage) / 2, dtypes.int32) for goal, n in zip(wanted, old))
    return pad_to_bounding_box(resize(x, size, method, antialias=antialias), top, left, *target)


def central_crop(image: Any, central_fraction: float) -> Tensor:
    if not 0 < central_fraction <= 1:
        raise ValueError(f"central_fraction must be in (0, 1], not {central_fraction}")
    x = as_images(image)
    old = [size_along(x, HEIGHT), size_along(x, WIDTH)]
    exact = [cast(n, dtypes.float64) for n in old]
    top, left = (cast((n - n * central_fraction) / 2, dtypes.int32) for n in exact)
    return crop_to_bounding_box(x, top, left, old[0] - 2 * top, old[1] - 2 * left)


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    x = as_tensor(value)
    wanted = integer_list(size, "random_crop: size", x.ndim)
    if any(type(n) is type(old) is int and n > old for n, old in zip(wanted, x.spec.shape or ())):
        raise ShapeError(f"random_crop: {x.spec} is too small for a crop of {wanted}")
    draws = random.uniform([len(wanted)], 0, dtypes.int32.max, dtypes.int32, seed)
    return arrays.slice(x, draws % maximum(shape(x) - wanted + 1, 1), wanted, name)


def per_image_standardization(image: Any) -> Tensor:
    x = cast(image, dtypes.float32)
    pixels = size_along(x, -3) * size_along(x, -2) * size_along(x, -1)
    # The floor keeps a blank image from being divided by zero.
    spread = maximum(reduce_std(x, WHOLE_IMAGE, True), rsqrt(cast(pixels, x.dtype)))
    return (x - reduce_mean(x, WHOLE_IMAGE, True)) / spread


def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    """How much each pixel of a batch differs from the one below it, and the one to its right."""
    x = as_images(image)
    down, across = _differences(x)
    none, last = [0, 0], [0, 1]
    return arrays.pad(down, [none, last, none, none]), arrays.pad(across, [none, none, last, none])


def _differences(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: Any, name: str | None = None) -> Tensor:
    down, across = _differences(as_images(images))
    return named(reduce_sum(abs(down), WHOLE_IMAGE) + reduce_sum(abs(across), WHOLE_IMAGE), name)


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio, in decibels."""
    a = as_tensor(a)
    peak, a, b = (convert_image_dtype(x, dtypes.float32) for x in (cast(max_val, a.dtype), a, b))
    noise = reduce_mean(squared_difference(a, b), WHOLE_IMAGE)
    return named(10 / math.log(10) * log(peak * peak / noise), name)
