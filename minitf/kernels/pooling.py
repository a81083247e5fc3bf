"""Max and average pooling over (batch, height, width, channels), a vector of channels at a time.

The padding takes no part: windows are cut to the image.
"""

import math
from collections.abc import Callable
from typing import Any

from .calls import Buffer, Call, constant
from .convolution import Window
from .copy import fill, lanes_in
from .functions import maximum
from .lanes import inlined, lanes_of, load, splat, store, where
from .machine import after

# What is done with each window. The last two send a gradient back, and need no result.
MAX, AVERAGE, AT_MAX, TO_MAX, TO_AVERAGE = range(5)


def _pool(mode: int, overlapping: bool, is_halving: bool) -> Callable[..., None]:
    @inlined
    def begin(large: Any, pooled: Any, small: Any, count: Any, area: Any) -> Any:
        """The state for one window: a running value, and the maximum still to be found."""
        lanes = lanes_of(large.dtype)
        value = splat(-math.inf if mode == MAX else 0, large.dtype, lanes)
        if mode in (TO_MAX, TO_AVERAGE):
            value = load(small, lanes, count)
        sought = load(pooled, lanes, count) if mode in (AT_MAX, TO_MAX) else value
        return (value / area if mode == TO_AVERAGE else value), sought

    @inlined
    def visit(state: Any, large: Any, x: Any, count: Any) -> Any:
        value, sought = state
        if mode in (MAX, AVERAGE):
            here = load(large, value.lanes, count)
            return (maximum(value, here) if mode == MAX else value + here), sought
        share = value
        if mode != TO_AVERAGE:
            found = load(x, value.lanes, count) == sought
            sought = where(found, math.nan, sought)  # nothing equals NaN: only the first counts
            if mode == AT_MAX:
                return where(found, load(large, value.lanes, count), value), sought
            share = where(found, value, 0)
        store(large, share + load(large, value.lanes, count) if overlapping else share, count)
        return value, sought

    @inlined
    def visit_four(
        state: Any, large: Any, x: Any, corner: Any, width: Any, channels: Any, count: Any
    ) -> Any:
        for here in (corner + (i * width + j) * channels for i in (0, 1) for j in (0, 1)):
            state = visit(state, large + here, x + here, count)
        return state

    @inlined
    def finish(state: Any, small: Any, count: Any, area: Any) -> None:
        if mode in (MAX, AVERAGE, AT_MAX):
            store(small, state[0] / area if mode == AVERAGE else state[0], count)

    def kernel(images: int, arguments: Any) -> None:
        (large, small, x, pooled), (height, width, channels), (rows, columns), window = arguments[0]
        size, strides, before = window
        for image in range(images):
            for row in range(rows):
                top = row * strides[0] - before[0]
                top, bottom = max(top, 0), min(top + size[0], height)
                for column in range(columns):
                    left = column * strides[1] - before[1]
                    left, right = max(left, 0), min(left + size[1], width)
                    area = (bottom - top) * (right - left)
                    for channel in range(0, channels, lanes_in(x)):
                        count = channels - channel
                        at = ((image * rows + row) * columns + column) * channels + channel
                        state = begin(large, after(pooled, at), after(small, at), count, area)
                        corner = ((image * height + top) * width + left) * channels + channel
                        if is_halving:  # nearly all pooling is, and it is too short for loops
                            state = visit_four(state, large, x, corner, width, channels, count)
                        for i in range(0 if is_halving else bottom - top):
                            for j in range(right - left):
                                here = corner + (i * width + j) * channels
                                state = visit(state, after(large, here), after(x, here), count)
                        finish(state, after(small, at), count, area)

    return kernel


def pool(
    mode: int, large: Buffer, small: Buffer, window: Window, forward: tuple[Buffer, ...] = ()
) -> list[Call]:
    """Pool `large` into `small`, or spread `small` over `large` in the TO modes.

    The modes that look for the maximum take the `forward` pass's input and result.
    """
    backward = mode in (TO_MAX, TO_AVERAGE)
    source = small if backward else large
    x, pooled = forward or (source, source)
    tiled = window.size == window.strides and all(
        small.shape[1 + axis] * window.size[axis] - window.before[axis] >= large.shape[1 + axis]
        for axis in (0, 1)
    )
    image, pooled_image = large.strides[0], small.strides[0]
    operands = (
        large.write(image) if backward else large.read(image),
        small.read(pooled_image) if backward else small.write(pooled_image),
        x.read(x.strides[0]),
        pooled.read(pooled.strides[0]),
    )
    sliding = window.size, window.strides, window.before
    arguments = operands, large.shape[1:], small.shape[1:3], sliding
    cost = math.prod(small.shape[:3]) * math.prod(window.size) * -(-small.shape[3] // 16)
    overlapping = backward and not tiled
    calls = fill(large, constant(0, large.dtype)) if overlapping else []
    is_halving = window[:2] == ((2, 2), (2, 2)) and window.before == (0, 0)
    is_halving = is_halving and all(2 * small.shape[axis] <= large.shape[axis] for axis in (1, 2))
    return [*calls, Call((_pool, mode, overlapping, is_halving), large.shape[0], arguments, cost)]
