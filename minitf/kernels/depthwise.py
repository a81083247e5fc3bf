"""Depthwise convolution, in which each channel has a filter of its own, and its two gradients.

All three are one sum, with a vector of channels in each register:

    out[row, channel] = Σ x[row_offsets[row] + depth_offsets[p] + channel] * b[p, channel]

Forward, the rows are pixels, p runs over the taps and b is the filters. For the filters' gradient,
the rows are taps, p runs over the pixels and b is the gradient. Filters are (height, width,
channels, 1).
"""

import numpy as np

from .copy import copy_strided, fill, lanes_in
from .matmul import Walk, rows_of_tile, table_of
from .reduce import add, reduce
from .runtime.calls import Buffer, Call, Operand, constant, temporary
from .runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Pointers,
    Vectors,
    inlined,
    lanes_of,
    load,
    multiply_add,
    splat,
    store,
)
from .runtime.machine import after
from .windows import Window, in_bands, in_groups, patches_of, phases_of, pixels_of, without_padding

HEIGHT = 9  # rows at a time: enough to hide the additions' latency, and all of a 3 by 3 window


def _depthwise() -> Kernel:
    rows_from = rows_of_tile(HEIGHT)

    @inlined
    def zeros(x: Pointer) -> Vectors:
        return (splat(0, x.dtype, lanes_of(x.dtype)),) * HEIGHT

    @inlined
    def add_products(
        totals: Vectors, rows: Pointers, at: Number, b: Pointer, count: Number
    ) -> Vectors:
        factor = load(b, totals[0].lanes, count)
        values = [load(row + at, factor.lanes, count) for row in rows]
        return tuple(multiply_add(x, factor, total) for x, total in zip(values, totals))

    @inlined
    def store_totals(rows: Pointers, totals: Vectors, count: Number) -> None:
        for row, total in zip(rows, totals):
            store(row, total, count)

    def kernel(images: int, arguments: Arguments) -> None:
        (out, x, b), steps, (out_rows, x_rows, depths), (rows, depth, channels) = arguments[0]
        for _ in range(images):
            for top in range(0, rows, HEIGHT):
                for channel in range(0, channels, lanes_in(x)):
                    sources = rows_from(after(x, channel), x_rows, top)
                    totals, count = zeros(x), channels - channel
                    for p in range(depth):
                        factors = after(b, p * channels + channel)
                        totals = add_products(totals, sources, depths[p], factors, count)
                    store_totals(rows_from(after(out, channel), out_rows, top), totals, count)
            out, x, b = after(out, steps[0]), after(x, steps[1]), after(b, steps[2])

    return kernel


def sum_of_products(
    images: int, operands: tuple[Operand, ...], offsets: tuple[np.ndarray, ...], channels: int
) -> Call:
    """The offsets are those of the result's rows, of the images' rows, and of the depth."""
    dtype, (rows, _, depth) = operands[0].buffer.dtype, map(len, offsets)
    steps = tuple(x.step // dtype.itemsize for x in operands)
    tables = tuple(map(table_of, offsets))
    cost = images * rows * (depth + 4) * -(-channels // lanes_of(dtype)) / 5
    return Call((_depthwise,), images, (operands, steps, tables, (rows, depth, channels)), cost)


def _neighbours(x: Buffer, pixels: Walk, window: Window) -> int:
    """How many pixels to take as one, so that their channels together fill the vectors."""
    channels, lanes = x.shape[3], lanes_of(x.dtype)
    if window.strides[1] > 1 or pixels.inner_stride != channels:
        return 1
    counts = [count for count in range(1, lanes + 1) if pixels.inner_size % count == 0]
    return min(counts, key=lambda count: -(-count * channels // lanes) / count)


def _convolve(out: Buffer, pixels: Walk, x: Buffer, filters: Buffer, window: Window) -> list[Call]:
    (pixels, patches), channels = in_bands(pixels, patches_of(x, pixels, window)), x.shape[3]
    taps, count, calls = patches.taps(window), _neighbours(x, pixels, window), []
    if count > 1:
        wide = temporary(x.dtype, (len(taps), count, channels))
        calls, filters = (
            copy_strided(wide, filters, wide.shape, wide.strides, (channels, 0, 1)),
            wide,
        )
    offsets = in_groups(pixels, count).offsets(), in_groups(patches.down, count).offsets(), taps
    source = patches.corner.read(patches.down.outer_stride)
    operands = out.write(pixels.outer_stride), source, filters.read()
    return [
        *calls,
        *patches.calls,
        sum_of_products(patches.items, operands, offsets, count * channels),
    ]


def convolve(out: Buffer, x: Buffer, filters: Buffer, window: Window) -> list[Call]:
    if x.size == 0:
        return fill(out, constant(0, out.dtype))
    return _convolve(out, pixels_of(out), x, filters, window)


def filter_gradient(out: Buffer, x: Buffer, gradient: Buffer, window: Window) -> list[Call]:
    """Each image gives a partial sum, for threads to share."""
    if gradient.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    pixels, (batch, _, _, channels) = pixels_of(gradient), x.shape
    patches, count = patches_of(x, pixels, window), _neighbours(x, pixels, window)
    taps = patches.taps(window)
    partial = temporary(out.dtype, (batch, len(taps), count, channels))
    rows = np.arange(len(taps), dtype=np.int64) * count * channels
    source = patches.corner.read(patches.down.outer_stride)
    operands = partial.write(partial.strides[0]), source, gradient.read(pixels.outer_stride)
    offsets = rows, taps, in_groups(patches.down, count).offsets()
    call = sum_of_products(batch, operands, offsets, count * channels)
    return [*patches.calls, call, *reduce(add, 0, out, partial, [0, 2])]


def input_gradient(out: Buffer, gradient: Buffer, filters: Buffer, window: Window) -> list[Call]:
    if gradient.size == 0:
        return fill(out, constant(0, out.dtype))
    phases, calls = phases_of(out, filters, window)
    calls[:0] = [call for phase in phases for call in phase.calls]
    for phase in phases:
        calls += _convolve(phase.target, phase.pixels, gradient, phase.filters, phase.window)
    return [*calls, without_padding(out, gradient, filters, window)]
