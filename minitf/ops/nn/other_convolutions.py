"""The rarer convolutions, made of the common one or of slices.

A window's *tap* is one of its positions. What a tap sees as the window slides is a strided slice of
the image, so patches can be had by slicing.
"""

from collections.abc import Callable
from typing import Any

from ...base.errors import ShapeError, UnimplementedError
from ...base.help import documented
from ...core import rules
from ...core.apply import apply
from ...core.convert import static_now
from ...core.tensor import Tensor
from ..arithmetic import maximum
from ..array.rearranging import pad
from ..elementwise import pair
from ..joining import concat, size_along
from ..shape import broadcast_to, named, reshape
from ..size_arithmetic import (
    along,
    integers,
    merge_axes,
    move_axis,
    of_rank,
    rank_of,
    require,
    sizes_of,
)
from . import pooling
from .convolution import DEPTHWISE, conv1d, conv2d, conv2d_transpose
from .sliding import IMAGES, Layout, Sliding


def _taps_along(x: Tensor, axis: int, size: int, stride: int, rate: int, padding: Any) -> list[Any]:
    length, span = size_along(x, axis), (size - 1) * rate + 1
    if padding == "SAME":
        total = integers(maximum((length - 1) // stride * stride + span - length, 0), "padding")
        padding = total // 2, total - total // 2
    if padding != "VALID":
        x = pad(x, [padding if each == axis else (0, 0) for each in range(x.ndim)])
    complaint = "Negative dimension size: a window of {} does not fit in {} pixels"
    x = require(x, span, size_along(x, axis), complaint, at_most=True)
    starts = size_along(x, axis) - span + 1
    return [x[along(axis, slice(at, at + starts, stride))] for at in range(0, span, rate)]


def _taps_of(x: Tensor, axis: int, size: Any, sliding: Sliding) -> list[Tensor]:
    if None in size:
        raise ShapeError("The height and width of a window must be known")
    padding = sliding.padding if isinstance(sliding.padding, str) else sliding.padding[axis]
    moves = size[axis], sliding.strides[axis], sliding.dilations[axis], padding
    return _taps_along(x, 1 + axis, *moves)


def _taps(images: Tensor, size: Any, sliding: Sliding) -> list[Tensor]:
    """What each tap of a window sees, row by row."""
    rows = _taps_of(images, 0, size, sliding)
    return [tap for x in rows for tap in _taps_of(x, 1, size, sliding)]


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Each channel is convolved alone, with filters of (height, width, channels, multiplier)."""
    layout, (x, filters) = Layout(2, data_format), pair(input, filter)
    x, filters = layout.images(of_rank(x, 4, IMAGES)), of_rank(filters, 4, "the filters")
    complaint = "depthwise_conv2d: the images have {} channels but the filters expect {}"
    x = require(x, size_along(x, 3), size_along(filters, 2), complaint)
    filters, sliding = layout.filters(filters), layout.sliding(strides, dilations, padding)
    if filters.spec.shape[3] != 1:  # each of a channel's filters gets a copy of that channel
        sizes = [*sizes_of(x, "depthwise_conv2d"), size_along(filters, 3)]
        x = merge_axes(broadcast_to(x[..., None], sizes), 3, 2)
        filters = merge_axes(filters, 2, 2)[..., None]
    return layout.back(apply(DEPTHWISE, x, filters, sliding=sliding), name)


def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """A depthwise convolution, and then a 1 by 1 convolution that mixes the channels."""
    apart = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations)
    return conv2d(apart, pointwise_filter, 1, "VALID", data_format or "NHWC", name=name)


def atrous_conv2d(value: Any, filters: Any, rate: Any, padding: str, name: Any = None) -> Tensor:
    """`conv2d` with the taps of each filter `rate` pixels apart."""
    return conv2d(value, filters, 1, padding, dilations=rate, name=name)


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: str, name: str | None = None
) -> Tensor:
    """`conv2d_transpose` with the taps of each filter `rate` pixels apart."""
    return conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate, name=name)


def _volumes(input: Any, data_format: str | None, padding: str) -> tuple[Tensor, bool]:
    """The input with its channels last, and whether they came first."""
    if data_format not in (None, "NDHWC", "NCDHW") or padding not in ("SAME", "VALID"):
        raise ShapeError(f"Volumes have no data_format {data_format!r} with padding {padding!r}")
    x = of_rank(input, 5, "the volumes (batch, depth, height, width, channels)")
    return (move_axis(x, 1, 4), True) if data_format == "NCDHW" else (x, False)


def _for_volumes(value: Any, channels_first: bool, what: str) -> tuple[int, ...]:
    listed = rules.listed_of(1 if value is None else static_now(value, what))
    if len(listed) == 5 and listed[0] == listed[1 if channels_first else 4] == 1:
        listed = listed[2:] if channels_first else listed[1:4]
    if len(listed) not in (1, 3) or min(listed) < 1:
        raise ShapeError(f"{what} must be positive, for depth, height and width, not {value}")
    return listed * (3 // len(listed))


def conv3d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slide filters of (depth, height, width, in, out) over (batch, depth, height, width, in)."""
    # The taps along the depth become channels, and the places along it join the batch.
    x, filters = pair(input, filters)
    (x, first), filters = _volumes(x, data_format, padding), of_rank(filters, 5, "the filters")
    steps, rates = _for_volumes(strides, first, "strides"), _for_volumes(dilations, first, "rates")
    depth = static_now(size_along(filters, 0), "a filter's depth")
    stacked = concat(_taps_along(x, 1, depth, steps[0], rates[0], padding), -1)
    flat_filters = merge_axes(move_axis(filters, 0, 2), 2, 2)
    images = merge_axes(stacked, 0, 2)
    y = conv2d(images, flat_filters, steps[1:], padding, dilations=rates[1:])
    y = reshape(y, sizes_of(stacked, "conv3d")[:2] + sizes_of(y, "conv3d")[1:])
    return named(move_axis(y, 4, 1) if first else y, name)


def _pooling_of_volumes(pool_images: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(
        input: Any,
        ksize: Any,
        strides: Any,
        padding: str,
        data_format: str | None = "NDHWC",
        name: str | None = None,
    ) -> Tensor:
        # Pool each slice, and then along the depth.
        x, first = _volumes(input, data_format, padding)
        size, steps = _for_volumes(ksize, first, "ksize"), _for_volumes(strides, first, "strides")
        slices = pool_images(merge_axes(x, 0, 2), size[1:], steps[1:], padding)
        (batch, depth, *_), (_, height, width, channels) = (
            sizes_of(y, "Pooling") for y in (x, slices)
        )
        columns = reshape(slices, [batch, depth, height * width, channels])
        y = pool_images(columns, (size[0], 1), (steps[0], 1), padding)
        y = reshape(y, [batch, size_along(y, 1), height, width, channels])
        return named(move_axis(y, 4, 1) if first else y, name)

    doc = f"As `{pool_images.__name__}`, on (batch, depth, height, width, channels)."
    return documented(function, pool_images.__name__.replace("2d", "3d"), doc)


max_pool3d, avg_pool3d = map(_pooling_of_volumes, (pooling.max_pool2d, pooling.avg_pool2d))


def convolution(
    input: Any,
    filters: Any,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv1d`, `conv2d` or `conv3d`, according to the rank of the filters."""
    x, filters = pair(input, filters)
    by_rank: dict[int, Any] = {3: conv1d, 4: conv2d, 5: conv3d}
    if rank_of(filters, "convolution") not in by_rank:
        raise ShapeError(f"convolution takes filters of rank 3, 4 or 5, not {filters.spec}")
    return by_rank[filters.ndim](x, filters, strides, padding, data_format, dilations, name)


def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    strides: Any = None,
    padding: str = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """ "MAX" or "AVG" pooling of sequences or images, by windows of `window_shape`."""
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f'pooling_type must be "MAX" or "AVG", not {pooling_type!r}')
    if len(window_shape) > 2 or (dilations is not None and set(dilations) != {1}):
        raise UnimplementedError("pool works in one or two dimensions, without dilations")
    function = pooling.max_pool if pooling_type == "MAX" else pooling.avg_pool
    return function(input, window_shape, strides, padding, data_format, name)


def _tiles(x: Tensor, down: int, across: int) -> Tensor:
    """Each block of so many pixels, as the channels of one."""
    batch, height, width, channels = sizes_of(x, "Cutting images into blocks")
    blocks = reshape(x, [batch, height // down, down, width // across, across, channels])
    return merge_axes(move_axis(blocks, 2, 3), 3, 3)


def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    """The pixels under each window, laid end to end as the channels of one pixel."""
    layout = Layout(2, None)
    size, sliding = layout.pair(sizes, "sizes"), layout.sliding(strides, rates, padding)
    x = of_rank(images, 4, IMAGES)
    is_tiled = all(n and step and n % step == 0 for n, step in zip(x.shape[1:3], size))
    if is_tiled and (sliding.strides, sliding.dilations) == (size, (1, 1)) and padding == "VALID":
        return named(_tiles(x, *size), name)
    across = concat(_taps_of(x, 1, size, sliding), -1)
    return concat(_taps_of(across, 0, size, sliding), -1, name)


def space_to_depth(input: Any, block_size: int, data_format: str = "NHWC", name: Any = None) -> Any:
    """Make each square of `block_size` pixels a side into the channels of one pixel."""
    layout, n = Layout(2, data_format), block_size
    x = layout.images(of_rank(input, 4, IMAGES))
    return layout.back(_tiles(x, n, n), name)


def depth_to_space(input: Any, block_size: int, data_format: str = "NHWC", name: Any = None) -> Any:
    """Spread each pixel's channels over a square of `block_size` pixels a side."""
    layout, n = Layout(2, data_format), block_size
    x = layout.images(of_rank(input, 4, IMAGES))
    batch, height, width, channels = sizes_of(x, "depth_to_space")
    blocks = move_axis(reshape(x, [batch, height, width, n, n, channels // (n * n)]), 3, 2)
    return layout.back(reshape(blocks, [batch, height * n, width * n, channels // (n * n)]), name)
