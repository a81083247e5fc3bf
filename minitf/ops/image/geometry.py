"""Moving an image's pixels: flips, turns, crops and borders, and measures of whole images."""

import math
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...core.convert import as_tensor, static_now
from ...core.tensor import Tensor
from ..arithmetic import log, maximum, minimum, rsqrt, squared_difference
from ..array import rearranging
from ..joining import size_along
from ..logic import cast
from ..math.statistics import reduce_std
from ..nn.other_convolutions import depthwise_conv2d
from ..reductions import reduce_mean, reduce_sum
from ..shape import broadcast_to, named, reshape
from ..size_arithmetic import Size, integers, move_axis, rank_of, sizes_of
from .colors import convert_image_dtype
from .resizing import as_images, resize

HEIGHT, WIDTH = -3, -2
WHOLE_IMAGE = [-3, -2, -1]


def flip_left_right(image: Any) -> Tensor:
    """The image, mirrored sideways."""
    return rearranging.reverse(as_images(image), [WIDTH])


def flip_up_down(image: Any) -> Tensor:
    """The image, upside down."""
    return rearranging.reverse(as_images(image), [HEIGHT])


def transpose(image: Any, name: str | None = None) -> Tensor:
    """The image with its height and width swapped."""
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
    """The part of this size whose top left corner is at the offsets."""
    box = [offset_height, offset_width, target_height, target_width]
    top, left, height, width = (integers(number, "A box") for number in box)
    rows = rearranging.exactly(as_images(image), HEIGHT, top, height, "crop_to_bounding_box")
    return rearranging.exactly(rows, WIDTH, left, width, "crop_to_bounding_box")


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """A black image of the target size, with this one placed at the offsets."""
    x, box = as_images(image), [offset_height, offset_width, target_height, target_width]
    top, left, height, width = (integers(number, "A box") for number in box)
    below, right = height - top - size_along(x, HEIGHT), width - left - size_along(x, WIDTH)
    margins = [[0, 0], [top, below], [left, right], [0, 0]]
    padded = rearranging.pad(x, margins[-rank_of(x, "pad_to_bounding_box") :])
    return _with_size(padded, height, width)


def _with_size(x: Tensor, height: Size, width: Size) -> Tensor:
    """`x`, now known to have this size even if the size that it came from was not."""
    known = [n if type(n) is int else None for n in (height, width)]
    x.set_shape([*x.spec.shape[:HEIGHT], *known, None])
    return x


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Reach the target size by cutting or adding equal margins, without scaling."""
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
    """Scale the image to fit the target size, undistorted, and fill the rest with zeros."""
    x, target = as_images(image), [target_height, target_width]
    old = [cast(size_along(x, axis), dtypes.float32) for axis in (HEIGHT, WIDTH)]
    wanted = [cast(n, dtypes.float32) for n in target]
    shrinkage = maximum(old[0] / wanted[0], old[1] / wanted[1])
    size = [cast(n / shrinkage, dtypes.int32) for n in old]
    top, left = (cast((goal - n / shrinkage) / 2, dtypes.int32) for goal, n in zip(wanted, old))
    return pad_to_bounding_box(resize(x, size, method, antialias=antialias), top, left, *target)


def central_crop(image: Any, central_fraction: float) -> Tensor:
    """The middle of the image: this fraction of its height and of its width."""
    if not 0 < central_fraction <= 1:
        raise ValueError(f"central_fraction must be in (0, 1], not {central_fraction}")
    x = as_images(image)
    old = [size_along(x, HEIGHT), size_along(x, WIDTH)]
    exact = [cast(n, dtypes.float64) for n in old]
    top, left = (cast((n - n * central_fraction) / 2, dtypes.int32) for n in exact)
    return crop_to_bounding_box(x, top, left, old[0] - 2 * top, old[1] - 2 * left)


def per_image_standardization(image: Any) -> Tensor:
    """Each image, shifted and scaled to a mean of 0 and a variance of 1."""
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
    return rearranging.pad(down, [none, last, none, none]), rearranging.pad(
        across, [none, none, last, none]
    )


def _differences(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: Any, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    down, across = _differences(as_images(images))
    return named(reduce_sum(abs(down), WHOLE_IMAGE) + reduce_sum(abs(across), WHOLE_IMAGE), name)


def _as_floats(peak: Any, *images: Any) -> list[Tensor]:
    given = list(map(as_images, images))
    return [convert_image_dtype(x, dtypes.float32) for x in (cast(peak, given[0].dtype), *given)]


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio, in decibels."""
    peak, a, b = _as_floats(max_val, a, b)
    noise = reduce_mean(squared_difference(a, b), WHOLE_IMAGE)
    return named(10 / math.log(10) * log(peak * peak / noise), name)


def _filtered(x: Tensor, filters: np.ndarray) -> Tensor:
    """Each channel of a batch under each of the filters, which are (height, width, count)."""
    height, width, count = filters.shape
    for_each_channel = [height, width, size_along(x, -1), count]
    weights = broadcast_to(as_tensor(filters[:, :, None], x.dtype), for_each_channel)
    return depthwise_conv2d(x, weights, 1, "VALID")


def sobel_edges(image: Any) -> Tensor:
    """The smoothed slopes of a batch, down and across, along a new last axis."""
    x, down = as_images(image), np.outer([-1, 0, 1], [1, 2, 1])
    padded = rearranging.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    return reshape(_filtered(padded, np.dstack([down, down.T])), [*sizes_of(x, "sobel_edges"), 2])


def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """Structural similarity: how alike the local means, and the local covariances, are."""
    peak, a, b = _as_floats(max_val, img1, img2)
    if 3 in (a.ndim, b.ndim):
        a, b, is_one = (*(x[None] if x.ndim == 3 else x for x in (a, b)), a.ndim == b.ndim)
        similarity = ssim(a, b, peak, filter_size, filter_sigma, k1, k2)
        return similarity[0] if is_one else similarity
    bell = np.exp(-0.5 * ((np.arange(filter_size) - (filter_size - 1) / 2) / filter_sigma) ** 2)
    bell /= bell.sum()

    def local_mean(x: Tensor) -> Tensor:
        return _filtered(_filtered(x, bell[:, None, None]), bell[None, :, None])

    mean_a, mean_b = local_mean(a), local_mean(b)
    together, apart = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    c1, c2 = (k1 * peak) ** 2, (k2 * peak) ** 2  # these keep flat regions from 0 / 0
    structure = (2 * local_mean(a * b) - together + c2) / (local_mean(a * a + b * b) - apart + c2)
    return reduce_mean((together + c1) / (apart + c1) * structure, WHOLE_IMAGE)
