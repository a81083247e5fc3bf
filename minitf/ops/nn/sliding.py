"""How a window slides over images: what convolution and pooling share."""

from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...core import rules
from ...core.convert import static, static_now
from ...core.tensor import Tensor
from ...kernels.windows import Pair, Window
from ..logic import cast
from ..shape import expand_dims, named, squeeze, transpose


class Sliding(NamedTuple):
    """How a window moves: the attribute that all these ops share."""

    strides: Pair
    dilations: Pair
    padding: Any  # "SAME", "VALID", or ((top, bottom), (left, right))

    def along(self, axis: int, length: Any, size: Any) -> tuple[Any, int]:
        """How many places the window has along an axis, and the padding before the first."""
        if length is None or (size is None and self.padding != "SAME"):
            return None, 0
        if size is not None and size < 1:
            raise ShapeError("a window cannot be empty")
        if min(*self.strides, *self.dilations) < 1:
            raise ShapeError("strides and dilations must be positive")
        stride, span = self.strides[axis], ((size or 1) - 1) * self.dilations[axis] + 1
        if self.padding == "SAME":
            places = -(-length // stride)
            return places, max((places - 1) * stride + span - length, 0) // 2
        before, after = (0, 0) if self.padding == "VALID" else self.padding[axis]
        if length + before + after < span:
            raise ShapeError(
                f"Negative dimension size: a window of {span} does not fit in {length} pixels. "
                'Use padding="SAME", a smaller window or fewer layers'
            )
        return (length + before + after - span) // stride + 1, before

    def places(self, image: tuple[Any, ...], size: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(self.along(axis, image[1 + axis], size[axis])[0] for axis in (0, 1))

    def window(self, image: tuple[int, ...], size: tuple[int, ...]) -> Window:
        top, left = (self.along(axis, image[1 + axis], size[axis])[1] for axis in (0, 1))
        return Window((size[0], size[1]), self.strides, self.dilations, (top, left))


IMAGES = "the images (batch, height, width, channels)"


class Layout:
    """A caller's rank and data_format, translated to the ops' two dimensions and channels last."""

    def __init__(self, dimensions: int, data_format: str | None) -> None:
        formats = ("NWC", "NCW", "NHWC", "NCHW")
        if data_format not in (None, *formats):
            raise ValueError(f"data_format must be one of {formats}, not {data_format!r}")
        self.is_line, self.dimensions = dimensions == 1, dimensions
        self.channels_first = data_format in ("NCW", "NCHW")

    def _spatial(self, listed: list[Any], neutral: Any, what: str) -> list[Any]:
        """The spatial entries of a list that has one for every axis."""
        others = [listed.pop(1 if self.channels_first else -1), listed.pop(0)]
        if any(entry != neutral for entry in others):
            raise ShapeError(f"{what} along the batch or the channels is not supported")
        return listed

    def pair(self, value: Any, what: str) -> Pair:
        listed = list(rules.listed_of(1 if value is None else static_now(value, what)))
        if len(listed) == self.dimensions + 2:
            listed = self._spatial(listed, 1, what)
        listed *= self.dimensions if len(listed) == 1 else 1
        if len(listed) != self.dimensions or any(type(n) is not int or n < 1 for n in listed):
            raise ShapeError(
                f"{what} must be one positive integer, or one for each axis, not {value}"
            )
        return (1, listed[0]) if self.is_line else (listed[0], listed[1])

    def sliding(self, strides: Any, dilations: Any, padding: Any) -> Sliding:
        if not isinstance(padding, str):
            pairs = static_now(padding, "padding")
            if np.shape(pairs) != (self.dimensions + 2, 2) or np.min(pairs) < 0:
                raise ShapeError(
                    f"padding must be a (before, after) pair for each axis, not {padding}"
                )
            padding = ((0, 0),) * self.is_line + tuple(
                self._spatial(list(pairs), (0, 0), "padding")
            )
        elif padding not in ("SAME", "VALID"):
            raise ShapeError(f'padding must be "SAME" or "VALID", not {padding!r}')
        return Sliding(self.pair(strides, "strides"), self.pair(dilations, "dilations"), padding)

    def _as_floats(self, x: Tensor) -> Tensor:
        """The kernels are for floats. Integers pass through float64, which holds them exactly."""
        self.dtype = x.dtype
        if x.dtype is dtypes.float16:
            return cast(x, dtypes.float32)
        return cast(x, dtypes.float64) if x.dtype.is_integer and x.dtype.size <= 4 else x

    def images(self, x: Tensor) -> Tensor:
        x = self._as_floats(x)
        if self.channels_first:
            x = transpose(x, [0, *range(2, self.dimensions + 2), 1])
        return expand_dims(x, 1) if self.is_line else x

    def filters(self, filters: Tensor) -> Tensor:
        filters = self._as_floats(filters) if filters.dtype is self.dtype else filters
        return expand_dims(filters, 0) if self.is_line else filters

    def shape(self, shape: Any) -> Any:
        sizes = [shape[axis] for axis in range(self.dimensions + 2)]
        if self.channels_first:
            sizes.append(sizes.pop(1))
        return static([sizes[0], 1, *sizes[1:]] if self.is_line else sizes)

    def back(self, y: Tensor, name: str | None) -> Tensor:
        y = squeeze(y, 1) if self.is_line else y
        if self.channels_first:
            y = transpose(y, [0, self.dimensions + 1, *range(1, self.dimensions + 1)])
        return named(cast(y, self.dtype), name)
