"""Resizing that keeps an image's proportions, by first cropping or padding it about its middle."""

from typing import Any

from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..arithmetic import maximum, minimum
from ..array.rearranging import pad
from ..joining import size_along
from .resizing import resize


def _least(a: Any, b: Any) -> Any:
    return min(a, b) if type(a) is type(b) is int else minimum(a, b)


def _most(a: Any, b: Any) -> Any:
    return max(a, b) if type(a) is type(b) is int else maximum(a, b)


def resize_to_fit(
    images: Any,
    size: Any,
    method: str = "bilinear",
    antialias: bool = False,
    *,
    crops: bool = False,
    pads: bool = False,
    fill: float = 0,
) -> Tensor:
    """Images of (..., rows, columns, channels) at `size`. With neither option, they stretch."""
    if crops and pads:
        raise ValueError("Only one of crop_to_aspect_ratio and pad_to_aspect_ratio can be True")
    x = as_tensor(images)
    if crops or pads:
        have = size_along(x, -3), size_along(x, -2)
        matching = have[1] * size[0] // size[1], have[0] * size[1] // size[0]
        if crops:
            rows, columns = (_most(_least(a, b), 1) for a, b in zip(have, matching))
            top, left = (have[0] - rows) // 2, (have[1] - columns) // 2
            x = x[..., top : top + rows, left : left + columns, :]
        else:
            margins = [[_most(b - a, 0) // 2] * 2 for a, b in zip(have, matching)]
            x = pad(x, [*[[0, 0]] * (x.ndim - 3), *margins, [0, 0]], constant_values=fill)
    return resize(x, size, method, antialias=antialias)
