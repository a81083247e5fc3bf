"""New pixels as weighted sums of old ones: by a table along one axis, or through an affine map.

Both are linear in the images, so the gradient of each is its transpose.
"""

import math

import numpy as np

from .copy import FEW, fill_row
from .runtime.calls import Buffer, Call, constant
from .runtime.lanes import (
    INT32,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    counting,
    inlined,
    intrinsic,
    lanes_of,
    load,
    multiply_add,
    on_stack,
    splat,
    store,
    where,
)
from .runtime.machine import after, prefetch

AHEAD = 4096  # bytes: a picture comes from memory, in rows too short for the CPU to see coming
Tap = tuple[Vector, Vector]  # which pixel, and its share


def _blend(known_taps: int, lanes: int, is_narrow: bool) -> Kernel:
    lanes = FEW if is_narrow else lanes

    @inlined
    def nothing_yet(out: Pointer) -> Vector:
        return splat(0, out.dtype, lanes)

    @inlined
    def include(total: Vector, x: Pointer, weight: Vector, count: Number) -> Vector:
        """A row whose weight is zero only pads the table, so even a NaN in it does not count."""
        if not is_narrow:
            prefetch(x, AHEAD // x.dtype.itemsize)
        values = load(x, total.lanes, count).astype(total.dtype)
        weight = splat(weight, weight.dtype, lanes)
        return where(weight != 0, multiply_add(values, weight, total), total)

    @inlined
    def finish(out: Pointer, total: Vector, count: Number) -> None:
        store(out, total, count)

    def kernel(items: int, arguments: Arguments) -> None:
        out, x, starts, weights, (new, width, taps), (x_step, table_step) = arguments[0]
        taps = known_taps or taps
        for _ in range(items):
            for row in range(new):
                for at in range(0, 1 if is_narrow else width, lanes):
                    total = nothing_yet(out)
                    for tap in range(taps):
                        source, weight = (
                            after(x, starts[row * taps + tap]),
                            weights[row * taps + tap],
                        )
                        total = include(total, after(source, at), weight, width - at)
                    finish(after(out, row * width + at), total, width - at)
            out, x = after(out, new * width), after(x, x_step)
            starts, weights = after(starts, table_step), after(weights, table_step)

    return kernel


def blend(out: Buffer, x: Buffer, axis: int, sources: np.ndarray, weights: np.ndarray) -> Call:
    """Along the axis, out[i] = Σ weights[i, tap] * x[sources[i, tap]]."""
    (new, taps), width, items = sources.shape, x.strides[axis], math.prod(x.shape[:axis])
    steps = x.shape[axis] * width, 0
    if items == 1:  # then the new rows are the items, for threads to share
        items, new, steps = new, 1, (0, taps)
    tables = constant(sources * width, np.int64), constant(weights, out.dtype)
    operands = out.write(new * width), x.read(steps[0]), *[t.read(steps[1]) for t in tables]
    cost = items * new * -(-width // lanes_of(out.dtype)) * (0.5 + taps / 4)
    kernel = _blend, taps if taps == 2 else 0, lanes_of(out.dtype), width <= FEW
    return Call(kernel, items, (*operands, (new, width, taps), steps), cost)


def _modulo(x: Vector, period: Vector) -> Vector:
    return x - intrinsic("floor", x / period) * period


def _taps(place: Vector, size: Vector, fill_mode: str, interpolation: str) -> list[Tap]:
    """The pixels to read along one axis. Whatever the place, they are inside the image."""
    if fill_mode == "wrap":  # as in Keras, the seam repeats a pixel and blends none
        place = where(place < 0, _modulo(place, size), _modulo(place + 1, size) - 1)
    if interpolation == "nearest":
        pairs = [(intrinsic("floor", place + 0.5), splat(1, place.dtype, place.lanes))]
    else:
        below = intrinsic("floor", place)
        pairs = [(below, 1 - (place - below)), (below + 1, place - below)]
    taps = []
    for index, share in pairs:
        if fill_mode == "constant":
            share = where((index >= 0) & (index < size), share, 0)
        elif fill_mode == "reflect":
            index = _modulo(index, 2 * size)
            index = where(index < size, index, 2 * size - 1 - index)
        whole, last = index.astype(INT32), size.astype(INT32) - 1
        taps.append((where(whole < 0, 0, where(whole > last, last, whole)), share))
    return taps


def _warp(fill_mode: str, interpolation: str, transposed: bool, lanes: int, span: int) -> Kernel:
    """`lanes` pixels find their places at once, and each then moves `span` channels at once."""
    corners = range(0, (1 if interpolation == "nearest" else 4) * lanes, lanes)

    @inlined
    def room_for_taps(x: Pointer) -> tuple[Pointer, Pointer]:
        return on_stack(INT32, 4 * lanes), on_stack(x.dtype, 4 * lanes)

    @inlined
    def list_taps(room: Number, matrix: Pointer, row: Number, left: Number, sizes: Number) -> None:
        """For a vector's worth of pixels in a row."""
        height, width = (size.astype(matrix.dtype) for size in sizes)
        y = splat(row, matrix.dtype, lanes) - (height - 1) / 2
        x = (counting(INT32, lanes) + left).astype(matrix.dtype) - (width - 1) / 2
        rows, columns = (
            _taps(y * m[0] + x * m[1] + m[2] + (size - 1) / 2, size, fill_mode, interpolation)
            for m, size in [(matrix, height), (matrix + 3, width)]
        )
        taps = [(i * sizes[1] + j, down * across) for i, down in rows for j, across in columns]
        for corner, (pixel, share) in zip(corners, taps):
            store(room[0] + corner, pixel)
            store(room[1] + corner, share)

    @inlined
    def move(
        warped: Pointer, plain: Pointer, room: Number, lane: Number, channels: Number, count: Number
    ) -> None:
        total = load(warped, span, count) if transposed else splat(0, plain.dtype, span)
        for corner in corners:
            pixel, share = plain + channels * room[0][lane + corner], room[1][lane + corner]
            if transposed:
                store(pixel, multiply_add(total, share, load(pixel, span, count)), count)
            else:
                total = multiply_add(load(pixel, span, count), share, total)
        if not transposed:
            store(warped, total, count)

    def kernel(images: int, arguments: Arguments) -> None:
        warped, plain, matrices, (height, width, channels) = arguments[0]
        room, size = room_for_taps(plain), height * width * channels
        for image in range(images):
            if transposed:
                fill_row(plain, 0, size)
            for row in range(height):
                for left in range(0, width, lanes):
                    list_taps(room, after(matrices, 6 * image), row, left, (height, width))
                    for at in range(0, channels, span):
                        for lane in range(min(lanes, width - left)):
                            pixel = after(warped, (row * width + left + lane) * channels + at)
                            move(pixel, after(plain, at), room, lane, channels, channels - at)
            warped, plain = after(warped, size), after(plain, size)

    return kernel


def warp(
    out: Buffer, x: Buffer, matrices: Buffer, fill_mode: str, interpolation: str, transposed: bool
) -> list[Call]:
    """Each image's 2 by 3 matrix takes (y, x, 1) to the place to read, both from the centre."""
    size = x.strides[0]
    operands = (x.read(size), out.write(size)) if transposed else (out.write(size), x.read(size))
    lanes = lanes_of(x.dtype)
    kernel = _warp, fill_mode, interpolation, transposed, lanes, FEW if x.shape[3] <= FEW else lanes
    arguments = *operands, matrices.read(6), x.shape[1:]
    return [Call(kernel, x.shape[0], arguments, 2 * math.prod(x.shape[:3]) + x.size / 8)]
