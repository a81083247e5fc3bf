"""Convolutions with too few output channels to fill a vector.

Neighbouring pixels of the output lie side by side in memory, so several can pass for one pixel with
all their channels. Its window covers all of theirs, and its filters are theirs, each moved along by
its pixel's offset, with zeros elsewhere. A 3 by 3 window on two pixels is 3 by 4: a third more
work for twice the results.

With many input channels, it is better to fill the vectors with taps: one product gives what each
pixel adds through every tap, and each result is then a short sum of those.
"""

import numpy as np

from .. import tuned
from ..copy import copy_strided, fill, lanes_in
from ..depthwise import sum_of_products
from ..matmul import BY_ROWS, Cut, Walk, product, straight
from ..reduce import add, reduce
from ..runtime.calls import Buffer, Call, constant, temporary
from ..runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    as_word,
    inlined,
    lanes_of,
    load,
)
from ..runtime.machine import after
from ..windows import Window, patches_of

LEAST_WORK = 200_000  # multiply-adds; for fewer, spreading the filters does not pay


def how_many(pixels: int, width: int, filters: Buffer, window: Window) -> int:
    """The number to take together, in rows of `width` of the `pixels` that there are in all."""
    (_, taps), (_, stride), (_, dilation), _ = window
    if dilation > 1 or pixels * filters.size < LEAST_WORK or "few_channels" in tuned.switched_off:
        return 1
    most = lanes_of(filters.dtype) // filters.shape[3]
    counts = [count for count in range(1, most + 1) if width % count == 0]
    return min(counts, key=lambda count: (taps + (count - 1) * stride) / count, default=1)


def by_taps(
    out: Buffer, pixels: Walk, x: Buffer, filters: Buffer, window: Window
) -> list[Call] | None:
    """The whole convolution in the second way, unless that gains too little."""
    rows, columns, channels, count = filters.shape
    taps, lanes, places = rows * columns, lanes_of(x.dtype), x.size // channels
    if count > lanes or places * filters.size < LEAST_WORK or "few_channels" in tuned.switched_off:
        return None
    together = how_many(places, pixels.inner_size, filters, window)
    otherwise = rows * (columns + together - 1) * channels / together  # multiply-adds a pixel
    width = taps * count
    if window.strides != (1, 1) or 1.5 * (channels * -(-width // lanes) + 3 * taps) > otherwise:
        return None
    turned = temporary(x.dtype, (channels, taps, count))
    strides = count, channels * count, 1
    calls = copy_strided(turned, filters, turned.shape, turned.strides, strides)
    shares = temporary(x.dtype, (*x.shape[:3], width))
    walks = straight(width), straight(channels), straight(1)
    cut = Cut(BY_ROWS, places, (width, channels, 0))
    calls.append(product((shares, x, turned), (1, width, channels), walks, cut, (width, 1)))
    patches, ones = patches_of(shares, pixels, window), constant(np.ones(width, x.dtype))
    own_shares = patches.taps(window) + np.arange(taps) * count
    offsets = pixels.offsets(), patches.down.offsets(), own_shares
    operands = out.write(pixels[0]), patches.corner.read(patches.down[0]), ones.read()
    return [*calls, *patches.calls, sum_of_products(x.shape[0], operands, offsets, count)]


def room_for(filters: Buffer, count: int, stride: int) -> Buffer:
    height, width, inputs, outputs = filters.shape
    return temporary(filters.dtype, (height, width + (count - 1) * stride, inputs, count * outputs))


def _copies(wide: Buffer, filters: Buffer, stride: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape and strides of the filters' copies within the wide filters."""
    outputs = filters.shape[3]
    shape = wide.shape[3] // outputs, *filters.shape
    return shape, (stride * wide.strides[1] + outputs, *wide.strides)


def spread(wide: Buffer, filters: Buffer, stride: int) -> list[Call]:
    shape, strides = _copies(wide, filters, stride)
    zeros = fill(wide, constant(0, wide.dtype))
    return zeros + copy_strided(wide, filters, shape, strides, (0, *filters.strides))


def collect(filters: Buffer, wide: Buffer, stride: int) -> list[Call]:
    """The gradient of `spread`."""
    shape, strides = _copies(wide, filters, stride)
    copies = temporary(wide.dtype, shape)
    calls = copy_strided(copies, wide, shape, copies.strides, strides)
    return calls + reduce(add, 0, filters, copies, [0])


def _has_no_nan() -> Kernel:
    @inlined
    def nans(x: Pointer, count: Number) -> Vector:
        values = load(x, lanes_of(x.dtype), count)
        return as_word(values != values)

    def kernel(items: int, arguments: Arguments) -> int:
        x, size = arguments[0]
        found = 0
        for at in range(0, items * size, lanes_in(x)):
            found |= nans(after(x, at), items * size - at)
        return 0 if found else 1

    return kernel


def unless_spoilt(out: Buffer, images: int, size: int, plain: Call) -> Call:
    """One of the added zeros may have met an infinity. So any NaN is computed again, plainly."""
    check = Call((_has_no_nan,), images, (out.read(size), size), images * size / 30, plain.grain)
    return check.unless_rarely([plain])
