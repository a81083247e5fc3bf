"""A convolution's gradients when most of the incoming gradient is zero.

Behind a 2 by 2 max pool three quarters of it are, and relu zeroes more. Both gradients are then a
sparse matrix times a dense one, whose rows are patches:

- for the filters, an output channel's patch is the sum of the images' patches at its non-zeros;
- for the images, a pixel's patch receives the sum of the filters of its non-zero channels.

The values decide, image by image, whether this or the matrix product runs. Skipping a zero is exact
unless it would have met an infinity or a NaN, so any of those sends the image to the product.
"""

from collections.abc import Callable, Sequence

import numpy as np

from .. import tuned
from ..copy import copy_row, copy_strided, fill_row, lanes_in, transpose_block
from ..reduce import add
from ..runtime.calls import Buffer, Call, Operand, constant, scratch, temporary
from ..runtime.lanes import (
    Arguments,
    Kernel,
    Pointer,
    Vector,
    compiled,
    fold,
    inlined,
    lanes_of,
    load,
    lowest_bit,
    splat,
    where,
)
from ..runtime.machine import after
from ..windows import Window
from .zero_skipping import WORD, add_multiple, find_non_zeros, spans_of

MAX_SPAN = 12  # vectors of a patch at a time
DENSE = 0.4  # with more than this share of non-zeros, the matrix product is quicker
WORDS_AT_ONCE = 3  # of masks: the patches of that many pixels stay in the first-level cache
MAX_ROWS = 8192  # their masks must fit in the scratch


def applies(images: Buffer, filters: Buffer, pixels: int) -> bool:
    """Patches must be whole vectors, and long enough to repay finding the non-zeros."""
    if "zero_skipping_convolution" in tuned.switched_off:
        return False
    lanes, patch = lanes_of(filters.dtype), filters.size // filters.shape[3]
    is_whole = filters.shape[2] % lanes == 0 == filters.shape[3] % lanes
    is_small = max(images.size, filters.size) < 2**29  # offsets have 32 bits
    return is_whole and is_small and patch >= 128 and max(pixels, *filters.shape) <= MAX_ROWS


def _survey() -> Kernel:
    @inlined
    def nothing(x: Pointer) -> Vector:
        return splat(0, x.dtype, lanes_of(x.dtype))

    @inlined
    def count_non_zeros(total: Vector, x: Pointer) -> Vector:
        return where(load(x, total.lanes) != 0, total + 1, total)

    @inlined
    def spoil_if_not_finite(total: Vector, x: Pointer) -> Vector:
        return where(abs(load(x, total.lanes)) < np.inf, total, np.inf)

    @inlined
    def across_lanes(total: Vector) -> Vector:
        return fold(total, add)

    def kernel(items: int, arguments: Arguments) -> int:
        is_dense, gradient, size, most, other, other_size, other_step = arguments[0]
        all_are = 1
        for item in range(items):
            total = nothing(gradient)
            for at in range(0, size, lanes_in(gradient)):
                total = count_non_zeros(total, after(gradient, item * size + at))
            for at in range(0, other_size if across_lanes(total) <= most else 0, lanes_in(other)):
                total = spoil_if_not_finite(total, after(other, item * other_step + at))
            is_dense[item] = across_lanes(total) > most
            all_are &= is_dense[item]
        return all_are

    return kernel


def survey(
    items: int, gradient: Buffer, other: Buffer, is_shared: bool, rival: float
) -> tuple[Buffer, Call]:
    """A byte for each item that says whether it is left to a kernel that takes no heed of zeros.

    That one is `rival` times as quick as the matrix product. The call declines a block with an item
    that is not.
    """
    is_dense, size = temporary(np.uint8, [items]), gradient.size // items
    other_size = other.size if is_shared else other.size // items
    step = 0 if is_shared else other_size
    most = int(size * DENSE / rival)
    arguments = (
        is_dense.write(1),
        gradient.read(size),
        size,
        most,
        other.read(step),
        other_size,
        step,
    )
    return is_dense, Call((_survey,), items, arguments, items * (size + other_size) / 30)


def _multiplier(vectors: int, lanes: int) -> Callable[..., None]:
    """Row by row, add the multiples of the source's patches to a patch of the target."""
    zeros, load_row, store_row = spans_of(vectors, lanes)

    @compiled
    def multiply(
        target: Pointer, target_size: int, sparse: Pointer, source: Pointer, layout: Arguments
    ) -> None:
        masks, (targets, in_target), (sources, in_source), (rows, length, spans), strides = layout
        fill_row(target, 0, target_size)
        for start in range(0, length, WORDS_AT_ONCE * WORD):
            starts = range(start, min(start + WORDS_AT_ONCE * WORD, length), WORD)
            for word, at in enumerate(starts):
                own = after(masks, word * (rows + lanes))
                find_non_zeros(own, after(sparse, at * strides[1]), strides, rows, length - at)
            for span in range(spans):
                to, of = after(target, in_target[span]), after(source, in_source[span])
                for row in range(rows):
                    totals, values = zeros(source), after(sparse, row * strides[0])
                    for word, at in enumerate(starts):
                        mask = masks[word * (rows + lanes) + row]
                        while mask:
                            p = at + lowest_bit(mask)
                            patch = load_row(after(of, sources[p]), None)
                            totals = add_multiple(totals, patch, values[p * strides[1]])
                            mask &= mask - 1
                    sums = after(to, targets[row])
                    store_row(sums, add_multiple(totals, load_row(sums, None), 1), None)

    return multiply


def _sparse_filter_gradient(vectors: int, lanes: int) -> Kernel:
    multiply = _multiplier(vectors, lanes)

    def kernel(items: int, arguments: Arguments) -> None:
        is_dense, out, turned, gradient, images, image_step, layout = arguments[0]
        channels, pixels, spans = layout[3]
        patch = spans * vectors * lanes
        for item in range(items):
            if not is_dense[item]:
                own, sparse = (
                    after(turned, item * patch * channels),
                    after(gradient, item * pixels * channels),
                )
                multiply(own, patch * channels, sparse, after(images, item * image_step), layout)
                target = after(out, item * patch * channels)
                transpose_block(target, channels, own, patch, channels, patch)

    return kernel


def _sparse_input_gradient(vectors: int, lanes: int) -> Kernel:
    multiply = _multiplier(vectors, lanes)

    def kernel(items: int, arguments: Arguments) -> int:
        is_dense, out, padded, gradient, turned, sizes, layout = arguments[0]
        pixels, channels, _ = layout[3]
        padded_size, padded_line, inside, lines, line = sizes
        left = 0
        for item in range(items):
            left += is_dense[item]
            if not is_dense[item]:
                own = after(padded, item * padded_size)
                multiply(
                    own, padded_size, after(gradient, item * pixels * channels), turned, layout
                )
                for i in range(lines):
                    target = after(out, (item * lines + i) * line)
                    copy_row(target, after(own, inside + i * padded_line), line)
        return 0 if left else 1

    return kernel


def _offsets(sizes: Sequence[int], strides: Sequence[int]) -> Operand:
    return constant(np.tensordot(strides, np.indices(sizes), 1), np.int32).read()


def _layout(
    padded: Buffer, grid: Sequence[int], filters: Buffer, window: Window, of_filters: bool
) -> Arguments:
    """The kernel's settings, and where each patch starts and where its spans are: in the images,
    for a `grid` of (images, rows, columns), and in the filters with their last axis put first."""
    lanes, (image, row, column, _) = lanes_of(filters.dtype), padded.strides
    height, width, channels, count = filters.shape
    # A span is a part of a patch that lies in one piece.
    pieces, piece = (1, width * channels) if window.dilations[1] == 1 else (width, channels)
    vectors = max(size for size in range(1, MAX_SPAN + 1) if piece % (size * lanes) == 0)
    span, (down, across) = vectors * lanes, window.strides
    spans = filters.size // count // span
    taps = row * window.dilations[0], column * window.dilations[1], span
    corners = _offsets(grid, (image, row * down, column * across))
    in_images = corners, _offsets((height, pieces, piece // span), taps)
    in_filters = _offsets([count], [spans * span]), _offsets([spans], [span])
    target, source = (in_filters, in_images) if of_filters else (in_images, in_filters)
    rows, length = target[0].buffer.size, source[0].buffer.size
    masks = scratch(np.int64, min(-(-length // WORD), WORDS_AT_ONCE) * (rows + lanes))
    strides = (1, rows) if of_filters else (length, 1)
    return (vectors, lanes), (masks, target, source, (rows, length, spans), strides)


def _cost(gradient: Buffer, filters: Buffer) -> float:
    return gradient.size * filters.size / filters.shape[3] / lanes_of(filters.dtype) / 20


def filter_gradient(
    is_dense: Buffer,
    partial: Buffer,
    padded: Buffer,
    gradient: Buffer,
    filters: Buffer,
    window: Window,
) -> list[Call]:
    """One partial sum for each group of images. `filters` only gives the shape."""
    groups, (batch, height, width, _) = is_dense.size, gradient.shape
    settings, layout = _layout(padded, (batch // groups, height, width), filters, window, True)
    size, step = gradient.size // groups, padded.size // groups
    outputs = (
        partial.write(filters.size),
        temporary(partial.dtype, partial.shape).write(filters.size),
    )
    arguments = is_dense.read(1), *outputs, gradient.read(size), padded.read(step), step, layout
    return [Call((_sparse_filter_gradient, *settings), groups, arguments, _cost(gradient, filters))]


def input_gradient(
    is_dense: Buffer, out: Buffer, gradient: Buffer, filters: Buffer, window: Window
) -> list[Call]:
    """For a stride of 1. The last call declines a block in which it left an image."""
    (top, left), (batch, lines, width, channels) = window.before, out.shape
    count = filters.shape[3]
    turned = temporary(out.dtype, (count, filters.size // count))
    calls = copy_strided(turned, filters, turned.shape, turned.strides, (1, count))
    reach = [gradient.shape[1 + i] + (window.size[i] - 1) * window.dilations[i] for i in (0, 1)]
    padded = temporary(out.dtype, (batch, *reach, channels))
    image, line, _, _ = padded.strides
    settings, layout = _layout(padded, (1, *gradient.shape[1:3]), filters, window, False)
    sizes = image, line, top * line + left * channels, lines, width * channels
    operands = out.write(out.strides[0]), padded.write(image), gradient.read(gradient.strides[0])
    arguments = is_dense.read(1), *operands, turned.read(), sizes, layout
    return [
        *calls,
        Call((_sparse_input_gradient, *settings), batch, arguments, _cost(gradient, filters)),
    ]
