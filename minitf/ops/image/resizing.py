"""Resizing images. Along each axis, a new pixel is a weighted sum of a few old ones.

A method only decides which pixels and what weights. That table depends on sizes alone, so a plan
computes it once.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.shapes import Shape
from ...compiler.ir import Op, Spec
from ...core.apply import apply, per_input
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ...kernels import resampling
from ...kernels.runtime.calls import Buffer, Call, temporary
from ..arithmetic import minimum, round
from ..gathering import gather
from ..joining import size_along
from ..logic import cast
from ..shape import named
from ..size_arithmetic import integer_list, integers

CUBIC_STEPS = 1024  # TensorFlow looks its cubic up in a table, at this many places between pixels


class ResizeMethod:
    """The names that `tf.image.resize` takes as its `method`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = "bilinear", "nearest", "bicubic", "area"
    LANCZOS3, LANCZOS5 = "lanczos3", "lanczos5"
    GAUSSIAN, MITCHELLCUBIC = "gaussian", "mitchellcubic"


def _cubic(b: float, c: float) -> Callable[[np.ndarray], np.ndarray]:
    """Mitchell and Netravali's family. With b = 0 it passes through the pixels."""
    near = [12 - 9 * b - 6 * c, 12 * b + 6 * c - 18, 0, 6 - 2 * b]
    far = [-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c]
    return lambda d: np.where(d < 1, np.polyval(near, d), np.polyval(far, d)) / 6


# For each method, its radius in pixels, and its weight for a pixel at a distance d within that.
FILTERS: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "bicubic": (2, _cubic(0, 0.5)),
    "mitchellcubic": (2, _cubic(1 / 3, 1 / 3)),
    "lanczos3": (3, lambda d: np.sinc(d) * np.sinc(d / 3)),
    "lanczos5": (5, lambda d: np.sinc(d) * np.sinc(d / 5)),
    "gaussian": (1.5, lambda d: np.exp(-2 * d * d)),
}


class Resampling(NamedTuple):
    """The defaults are TensorFlow 2's. In 1.x, pixels sit at whole coordinates, not at halves."""

    method: str
    antialias: bool = False
    half_pixel_centers: bool = True
    align_corners: bool = False

    def table(self, old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
        """For each new pixel, a row of old pixels and a row of their weights."""
        corners = int(self.align_corners and new > 1)
        # In float32, since which pixel is nearest can depend on the rounding.
        scale = np.float32(old - corners) / np.float32(new - corners)
        half = 0.5 if self.half_pixel_centers and self.method != "area" else 0.0
        places = (np.arange(new, dtype=np.float32)[:, None] + half) * scale
        if self.method == "nearest":
            sources, weights = (
                np.floor(places + np.float64(self.align_corners / 2)),
                np.ones((new, 1)),
            )
        elif self.method == "area":
            sources = np.floor(places) + np.arange(math.ceil(scale) + 1)
            overlaps = np.minimum(sources + 1, places + scale) - np.maximum(sources, places)
            weights = np.maximum(overlaps, 0)
        else:
            sources, weights = self._filtered(places - half, old, float(scale))
        return np.clip(sources, 0, old - 1), weights / weights.sum(1, keepdims=True)

    def _filtered(self, places: np.ndarray, old: int, scale: float) -> tuple[Any, Any]:
        radius, weigh = FILTERS[self.method]
        if self.method == "bicubic" and not self.antialias:
            places = np.round(places * CUBIC_STEPS) / CUBIC_STEPS
            weigh = weigh if self.half_pixel_centers else _cubic(0, 0.75)
        stretch = max(scale, 1) if self.antialias else 1  # wide enough to miss no old pixel
        reach = math.ceil(radius * stretch)
        sources = np.floor(places) + np.arange(1 - reach, 1 + reach)
        distances = abs(sources - places) / stretch
        # Beyond the edge there is nothing, or in 1.x the edge pixel again.
        exists = ((sources >= 0) & (sources < old)) | (not self.half_pixel_centers)
        return sources, np.where(exists & (distances < radius), weigh(distances), 0)


def _check_sizes(*sizes: int | None) -> None:
    if any(size is not None and size < 1 for size in sizes):
        raise ShapeError(f"the old and new sizes must be positive, unlike {sizes}")


def _nearest_spec(old: int | None, new: int | None, how: Resampling) -> Spec:
    _check_sizes(old, new)
    return Spec(dtypes.int32, (new,))


NEAREST = Op("NearestPixels", _nearest_spec, lambda old, new, how: how.table(old, new)[0][:, 0])


def _transposed(sources: np.ndarray, weights: np.ndarray, old: int) -> tuple[np.ndarray, ...]:
    """For each old pixel, a row of the new pixels that read it and a row of their weights."""
    readers, taps = np.nonzero(weights)
    order = np.argsort(sources[readers, taps], kind="stable")
    readers, taps = readers[order], taps[order]
    rows = sources[readers, taps].astype(int)
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    table = np.zeros((2, old, columns.max() + 1))
    table[:, rows, columns] = readers, weights[readers, taps]
    return tuple(table)


def _resized(x: Spec, size: Shape, how: Resampling, transposed: bool) -> Spec:
    if x.shape is None:
        return Spec(dtypes.float32, None)
    if len(x.shape) < 3:
        raise ShapeError("an image is (height, width, channels)")
    size = size or (None, None)
    _check_sizes(*x.shape[-3:-1], *size)
    return Spec(dtypes.float32, (*x.shape[:-3], *size, x.shape[-1]))


def _lower(out: Buffer, x: Buffer, size: Shape, how: Resampling, transposed: bool) -> list[Call]:
    def along(axis: int, target: Buffer, source: Buffer) -> Call:
        old, new = source.shape[axis], target.shape[axis]
        table = _transposed(*how.table(new, old), new) if transposed else how.table(old, new)
        return resampling.blend(target, source, axis, *table)

    # A row of pixels fills whole vectors, and a single pixel does not. So the width is the costly
    # axis, and it is resized while the image has the fewer rows.
    first, second = (-3, -2) if out.shape[-3] < x.shape[-3] else (-2, -3)
    shape = list(x.shape)
    shape[first] = out.shape[first]
    halfway = temporary(out.dtype, shape)
    return [along(first, halfway, x), along(second, out, halfway)]


def _resize_back(
    g: Tensor, y: Tensor, x: Tensor, size: Shape, how: Resampling, transposed: bool
) -> Tensor:
    old = static([size_along(x, -3), size_along(x, -2)])
    return apply(RESIZE, g, size=old, how=how, transposed=not transposed)


RESIZE = Op("Resize", _resized, lower=_lower, gradient=per_input(_resize_back))


def as_images(images: Any) -> Tensor:
    """One image or a batch of them. Either way, the last axes are height, width and channels."""
    x = as_tensor(images)
    if x.ndim not in (None, 3, 4):
        raise ShapeError(f"An image is (height, width, channels), or a batch of such, not {x.spec}")
    return x


def resample(images: Any, size: Any, how: Resampling, name: str | None = None) -> Tensor:
    if how.method not in ("nearest", "area", *FILTERS):
        raise ValueError(f"There is no method {how.method!r}: see tf.image.ResizeMethod")
    if how.align_corners and how.half_pixel_centers:
        raise ShapeError("align_corners and half_pixel_centers cannot both be set")
    x, size = as_images(images), integer_list(size, "size (height, width)", 2)
    if how.method != "nearest":
        x = x if x.dtype is dtypes.uint8 else cast(x, dtypes.float32)  # the kernel reads bytes too
        return apply(RESIZE, x, size=static(size), how=how, transposed=False, name=name)
    for axis, new in zip((-3, -2), size):
        x = gather(x, apply(NEAREST, old=size_along(x, axis), new=new, how=how), axis=axis)
    return named(x, name)


def fitted_size(x: Tensor, size: Any, rounding: Callable[..., Tensor] = round) -> list[Any]:
    """The largest height and width within `size` that keep the image's proportions."""
    old = [cast(size_along(x, axis), dtypes.float32) for axis in (-3, -2)]
    limits = [cast(n, dtypes.float32) for n in integer_list(size, "size (height, width)", 2)]
    scale = minimum(limits[0] / old[0], limits[1] / old[1])
    return [integers(cast(rounding(scale * n), dtypes.int32), "a size") for n in old]


def resize(
    images: Any,
    size: Any,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Images of (height, width, channels), or a batch of them, at a new `size` (height, width).

    The result is float32, except with "nearest", which keeps the dtype.

    >>> print(tf.image.resize(tf.zeros([10, 28, 28, 3], tf.uint8), [64, 48]).shape)
    (10, 64, 48, 3)
    """
    x = as_images(images)
    size = fitted_size(x, size) if preserve_aspect_ratio else size
    return resample(x, size, Resampling(method, bool(antialias)), name)
