"""A convolution's gradients when most of the incoming gradient is zero.

Behind a 2 by 2 max pool three quarters of it are, and relu zeroes more. Both gradients are then a
sparse matrix times a dense one, whose rows are patches:

- for the filters, an output channel's patch is the sum of the images' patches at its non-zeros;
- for the images, a pixel's patch receives the sum of the filters of its non-zero channels.

The values decide, image by image, whether this or the matrix product runs. Skipping a zero is exact
unless it would have met an infinity or a NaN, so any of those sends the image to the product.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .calls import Buffer, Call, Operand, constant, scratch, temporary
from .copy import copy_row, copy_strided, fill_row, lanes_in, transpose_square
from .lanes import (
    compiled,
    compress,
    count_true,
    fold,
    inlined,
    lanes_of,
    load,
    multiply_add,
    splat,
    store,
    where,
)
from .machine import after
from .reduce import add

SPAN = 9  # vectors of a patch at a time: it divides 3 by 3 patches, and nearly 5 by 5
DENSE = 0.4  # with more than this share of non-zeros, the matrix product is quicker
MAX_LISTED = 8192


def applies(images: Buffer, filters: Buffer, pixels: int) -> bool:
    """Patches must be whole vectors, and long enough to repay listing the pixels."""
    lanes, patch = lanes_of(filters.dtype), filters.size // filters.shape[3]
    is_whole = filters.shape[2] % lanes == 0 == filters.shape[3] % lanes
    is_small = max(images.size, filters.size) < 2**29  # offsets have 32 bits
    return is_whole and is_small and patch >= 128 and max(pixels, *filters.shape) <= MAX_LISTED


def _survey() -> Callable[..., None]:
    @inlined
    def nothing(x: Any) -> Any:
        return splat(0, x.dtype, lanes_of(x.dtype))

    @inlined
    def count_non_zeros(total: Any, x: Any) -> Any:
        return where(load(x, total.lanes) != 0, total + 1, total)

    @inlined
    def spoil_if_not_finite(total: Any, x: Any) -> Any:
        return where(abs(load(x, total.lanes)) < np.inf, total, np.inf)

    @inlined
    def across_lanes(total: Any) -> Any:
        return fold(total, add)

    def kernel(items: int, arguments: Any) -> None:
        is_dense, gradient, size, other, other_size, other_step = arguments[0]
        for item in range(items):
            total = nothing(gradient)
            for at in range(0, size, lanes_in(gradient)):
                total = count_non_zeros(total, after(gradient, item * size + at))
            for at in range(0, other_size, lanes_in(other)):
                total = spoil_if_not_finite(total, after(other, item * other_step + at))
            is_dense[item] = across_lanes(total) > DENSE * size

    return kernel


def survey(items: int, gradient: Buffer, other: Buffer, is_shared: bool) -> tuple[Buffer, Call]:
    """A byte for each item that says whether the matrix product has to do it."""
    is_dense, size = temporary(np.uint8, [items]), gradient.size // items
    other_size = other.size if is_shared else other.size // items
    step = 0 if is_shared else other_size
    arguments = is_dense.write(1), gradient.read(size), size, other.read(step), other_size, step
    return is_dense, Call((_survey,), items, arguments, items * (size + other_size) / 30)


@inlined
def _list_non_zeros(listed: Any, count: Any, row: Any, sources: Any, length: Any) -> Any:
    """Add a vector's non-zeros to the list, with the places of the patches that they multiply."""
    lanes = lanes_of(row.dtype)
    values = load(row, lanes, length)
    for target, vector in zip(listed, (values, load(sources, lanes, length))):
        store(target + count, compress(vector, values != 0))
    return count + count_true(values != 0)


@inlined
def _span_of(base: Any, offsets: Any, first: Any, vectors: Any) -> Any:
    """Pointers to SPAN vectors of a patch. Past its end the last repeats, which does no harm."""
    return tuple(
        base + offsets[where(first + i < vectors, first + i, vectors - 1)] for i in range(SPAN)
    )


@inlined
def _zeros(x: Any) -> Any:
    return (splat(0, x.dtype, lanes_of(x.dtype)),) * SPAN


@inlined
def _add_multiple(totals: Any, span: Any, place: Any, factor: Any) -> Any:
    vectors = [load(pointer + place, lanes_of(pointer.dtype)) for pointer in span]
    return tuple(multiply_add(vector, factor, total) for vector, total in zip(vectors, totals))


@inlined
def _add_to(span: Any, totals: Any) -> None:
    for pointer, total in zip(span, _add_multiple(totals, span, 0, 1)):
        store(pointer, total)


@compiled
def _multiply(target: Any, target_size: int, sparse: Any, source: Any, layout: Any) -> None:
    listed, (targets, in_target), (sources, in_source), rows, length, vectors = layout
    values, places = listed
    fill_row(target, 0, target_size)
    for row in range(rows):
        count = 0
        for at in range(0, length, lanes_in(sparse)):
            part = after(sparse, row * length + at)
            count = _list_non_zeros(listed, count, part, after(sources, at), length - at)
        for first in range(0, vectors if count else 0, SPAN):
            span, totals = _span_of(source, in_source, first, vectors), _zeros(source)
            for i in range(count):
                totals = _add_multiple(totals, span, places[i], values[i])
            _add_to(_span_of(after(target, targets[row]), in_target, first, vectors), totals)


def _sparse_filter_gradient() -> Callable[..., None]:
    def kernel(items: int, arguments: Any) -> None:
        is_dense, out, turned, gradient, images, image_step, layout = arguments[0]
        _, _, _, channels, pixels, vectors = layout
        lanes = lanes_in(out)
        patch = vectors * lanes
        for item in range(items):
            if not is_dense[item]:
                own, sparse = (
                    after(turned, item * patch * channels),
                    after(gradient, item * pixels * channels),
                )
                _multiply(own, patch * channels, sparse, after(images, item * image_step), layout)
                for at in range(0, patch, lanes):
                    for channel in range(0, channels, lanes):
                        target = after(out, (item * patch + at) * channels + channel)
                        source = after(own, channel * patch + at)
                        transpose_square(target, channels, source, patch, lanes, lanes)

    return kernel


def _sparse_input_gradient() -> Callable[..., None]:
    def kernel(items: int, arguments: Any) -> None:
        is_dense, out, padded, gradient, turned, sizes, layout = arguments[0]
        _, _, _, pixels, channels, _ = layout
        padded_size, padded_line, inside, lines, line = sizes
        for item in range(items):
            if not is_dense[item]:
                own = after(padded, item * padded_size)
                _multiply(
                    own, padded_size, after(gradient, item * pixels * channels), turned, layout
                )
                for i in range(lines):
                    target = after(out, (item * lines + i) * line)
                    copy_row(target, after(own, inside + i * padded_line), line)

    return kernel


def _offsets(sizes: Sequence[int], strides: Sequence[int]) -> Operand:
    return constant(np.tensordot(strides, np.indices(sizes), 1), np.int32).read()


def _layout(
    padded: Buffer, grid: Sequence[int], filters: Buffer, window: Any, of_filters: bool
) -> Any:
    """Where each patch starts and where its vectors are: in the images, for a `grid` of (images,
    rows, columns), and in the filters turned to (out, height, width, in)."""
    lanes, (image, row, column, _) = lanes_of(filters.dtype), padded.strides
    *window_size, channels, count = filters.shape
    vectors, (down, across) = filters.size // count // lanes, window.strides
    taps = row * window.dilations[0], column * window.dilations[1], lanes
    corners = _offsets(grid, (image, row * down, column * across))
    in_images = corners, _offsets((*window_size, channels // lanes), taps)
    in_filters = _offsets([count], [vectors * lanes]), _offsets([vectors], [lanes])
    target, source = (in_filters, in_images) if of_filters else (in_images, in_filters)
    rows, length = target[0].buffer.size, source[0].buffer.size
    listed = scratch(filters.dtype, length + lanes), scratch(np.int32, length + lanes)
    return listed, target, source, rows, length, vectors


def filter_gradient(
    is_dense: Buffer,
    partial: Buffer,
    padded: Buffer,
    gradient: Buffer,
    filters: Buffer,
    window: Any,
) -> list[Call]:
    """One partial sum for each group of images. `filters` only gives the shape."""
    groups, (batch, height, width, count) = is_dense.size, gradient.shape
    layout = _layout(padded, (batch // groups, height, width), filters, window, True)
    by_channel = temporary(gradient.dtype, (groups, count, gradient.size // groups // count))
    size, step = by_channel.strides[0], padded.size // groups
    calls = copy_strided(
        by_channel, gradient, by_channel.shape, by_channel.strides, (size, 1, count)
    )
    outputs = (
        partial.write(filters.size),
        temporary(partial.dtype, partial.shape).write(filters.size),
    )
    arguments = is_dense.read(1), *outputs, by_channel.read(size), padded.read(step), step, layout
    return [
        *calls,
        Call((_sparse_filter_gradient,), groups, arguments, gradient.size * layout[-1] / 20),
    ]


def input_gradient(
    is_dense: Buffer, out: Buffer, gradient: Buffer, filters: Buffer, window: Any
) -> list[Call]:
    """For a stride of 1."""
    (top, left), (batch, lines, width, channels) = window.before, out.shape
    count = filters.shape[3]
    turned = temporary(out.dtype, (count, filters.size // count))
    calls = copy_strided(turned, filters, turned.shape, turned.strides, (1, count))
    reach = [gradient.shape[1 + i] + (window.size[i] - 1) * window.dilations[i] for i in (0, 1)]
    padded = temporary(out.dtype, (batch, *reach, channels))
    image, line, _, _ = padded.strides
    layout = _layout(padded, (1, *gradient.shape[1:3]), filters, window, False)
    sizes = image, line, top * line + left * channels, lines, width * channels
    operands = out.write(out.strides[0]), padded.write(image), gradient.read(gradient.strides[0])
    arguments = is_dense.read(1), *operands, turned.read(), sizes, layout
    return [
        *calls,
        Call((_sparse_input_gradient,), batch, arguments, gradient.size * layout[-1] / 20),
    ]
