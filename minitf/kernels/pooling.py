"""Max and average pooling over (batch, height, width, channels), a vector of channels at a time.

The padding takes no part: windows are cut to the image. A maximum's gradient goes by its *position*
in its window. Finding that is a call of its own, which joins the forward pass, so the large input
need not be kept for the backward one.
"""

import math

import numpy as np

from .copy import fill, lanes_in
from .functions import maximum
from .runtime.calls import Buffer, Call, constant, temporary
from .runtime.lanes import (
    INT32,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vectors,
    inlined,
    lanes_of,
    load,
    splat,
    store,
    where,
)
from .runtime.machine import after
from .windows import Window

# What is done with each window. The TO modes spread a gradient back over it.
MAX, AVERAGE, POSITION, AT_MAX, TO_MAX, TO_AVERAGE = range(6)


def _pool(mode: int, overlapping: bool, is_halving: bool) -> Kernel:
    @inlined
    def begin(
        large: Pointer, small: Pointer, guide: Pointer, count: Number, area: Number
    ) -> Vectors:
        """A window's state: a running value, and the maximum or the position that is sought."""
        lanes = lanes_of(large.dtype)
        sought = (
            splat(0, INT32) if mode in (MAX, AVERAGE, TO_AVERAGE) else load(guide, lanes, count)
        )
        if mode in (TO_MAX, TO_AVERAGE):
            value = load(small, lanes, count)
            return (value / area if mode == TO_AVERAGE else value), sought
        start = -math.inf if mode == MAX else 0
        return splat(start, INT32 if mode == POSITION else large.dtype, lanes), sought

    @inlined
    def visit(state: Vectors, large: Pointer, position: Number, count: Number) -> Vectors:
        """Positions count from 1, since a window whose maximum is NaN has none."""
        value, sought = state
        if mode in (TO_MAX, TO_AVERAGE):
            share = where(sought == position, value, 0) if mode == TO_MAX else value
            store(large, share + load(large, value.lanes, count) if overlapping else share, count)
            return state
        here = load(large, value.lanes, count)
        if mode == POSITION:
            return where((here == sought) & (value == 0), position, value), sought
        if mode == AT_MAX:
            return where(sought == position, here, value), sought
        return (maximum(value, here) if mode == MAX else value + here), sought

    @inlined
    def visit_four(
        state: Vectors, corner: Pointer, line: Number, channels: Number, count: Number
    ) -> Vectors:
        for index, offset in enumerate([0, channels, line, line + channels]):
            state = visit(state, corner + offset, index + 1, count)
        return state

    @inlined
    def finish(state: Vectors, small: Pointer, count: Number, area: Number) -> None:
        if mode not in (TO_MAX, TO_AVERAGE):
            store(small, state[0] / area if mode == AVERAGE else state[0], count)

    def kernel(images: int, arguments: Arguments) -> None:
        (large, small, guide), (height, width, channels), (rows, columns), window = arguments[0]
        size, strides, before = window
        for image in range(images):
            for row in range(rows):
                top = row * strides[0] - before[0]
                top, bottom = max(top, 0), min(top + size[0], height)
                for column in range(columns):
                    left = column * strides[1] - before[1]
                    left, right = max(left, 0), min(left + size[1], width)
                    area = (bottom - top) * (right - left)
                    for channel in range(0, channels, lanes_in(large)):
                        count = channels - channel
                        at = ((image * rows + row) * columns + column) * channels + channel
                        state = begin(large, after(small, at), after(guide, at), count, area)
                        corner = after(
                            large, ((image * height + top) * width + left) * channels + channel
                        )
                        if is_halving:  # nearly all pooling is, and it is too short for loops
                            state = visit_four(state, corner, width * channels, channels, count)
                        for i in range(0 if is_halving else bottom - top):
                            for j in range(right - left):
                                here = after(corner, (i * width + j) * channels)
                                state = visit(state, here, i * size[1] + j + 1, count)
                        finish(state, after(small, at), count, area)

    return kernel


def pool(
    mode: int, large: Buffer, small: Buffer, window: Window, guide: Buffer | None = None
) -> list[Call]:
    """Pool `large` into `small`, or spread `small` over `large`.

    The `guide` has the shape of `small`: the maxima for POSITION, or else their positions.
    """
    backward = mode in (TO_MAX, TO_AVERAGE)
    spans = [small.shape[1 + axis] * window.size[axis] - window.before[axis] for axis in (0, 1)]
    is_tiled = window.size == window.strides
    covers = is_tiled and all(span >= size for span, size in zip(spans, large.shape[1:]))
    is_halving = is_tiled and window.size == (2, 2) and window.before == (0, 0)
    is_halving = is_halving and all(span <= size for span, size in zip(spans, large.shape[1:]))
    image, pooled_image = large.strides[0], small.strides[0]
    operands = (
        large.write(image) if backward else large.read(image),
        small.read(pooled_image) if backward else small.write(pooled_image),
        (guide or small).read(pooled_image),
    )
    sliding = window.size, window.strides, window.before
    arguments = operands, large.shape[1:], small.shape[1:3], sliding
    cost = math.prod(small.shape[:3]) * math.prod(window.size) * -(-small.shape[3] // 16)
    calls = fill(large, constant(0, large.dtype)) if backward and not covers else []
    kernel = _pool, mode, backward and not is_tiled, is_halving
    return [*calls, Call(kernel, large.shape[0], arguments, cost)]


def positions(x: Buffer, maxima: Buffer, window: Window) -> tuple[Buffer, list[Call]]:
    found = temporary(np.uint8 if math.prod(window.size) < 256 else np.int32, maxima.shape)
    return found, pool(POSITION, x, found, window, maxima)
