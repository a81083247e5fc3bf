"""Resizing as 1.x did it: a pixel is a point at its top left corner, not at its centre."""

from collections.abc import Callable
from typing import Any

from ..base.help import documented
from ..core.convert import static
from ..core.tensor import Tensor
from ..ops.image.resizing import Resampling, as_images, fitted_size, resample

__all__ = [
    "ResizeMethod",
    "resize",
    "resize_area",
    "resize_bicubic",
    "resize_bilinear",
    "resize_images",
    "resize_nearest_neighbor",
]


class ResizeMethod:
    """The ways to resize, for `resize_images`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


_METHODS = dict(enumerate(["bilinear", "nearest", "bicubic", "area"]))


def _resizing(method: str) -> Callable[..., Tensor]:
    def resize_by(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        how = Resampling(method, False, bool(half_pixel_centers), bool(align_corners))
        return resample(images, size, how, name)

    text = f"Images (batch, height, width, channels) at a new `size`, by the {method} method."
    return documented(resize_by, f"resize_{method}", text)


resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area = map(
    _resizing, _METHODS.values()
)


def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """An image (height, width, channels), or a batch of them, at a new `size`."""
    x = as_images(images)
    size = fitted_size(x, size) if preserve_aspect_ratio else size
    if x.ndim and None not in x.spec.shape[-3:-1] and static(size) == x.spec.shape[-3:-1]:
        return x  # with its dtype, which resizing would make float32
    return _resizing(_METHODS.get(method, method))(x, size, align_corners, name)


resize = resize_images
