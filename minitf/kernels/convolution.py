"""Two-dimensional convolution and its two gradients, each as a matrix product.

Lay out the patch under each output pixel as one row of a matrix, and a convolution is that matrix
times the filters. The matrix is never built: matmul.py reads it in place, through offsets.
Images are (batch, height, width, channels) and filters (height, width, in, out).
"""

import itertools
import math
from typing import NamedTuple

from .calls import Buffer, Call, constant, temporary
from .copy import copy_strided, fill
from .matmul import BY_MATRICES, BY_ROWS, Walk, product, straight
from .reduce import add, reduce

Pair = tuple[int, int]


class Window(NamedTuple):
    """How a window slides over the height and the width."""

    size: Pair
    strides: Pair
    dilations: Pair
    before: Pair  # padding above and to the left; that below and to the right follows from it


def _padded(x: Buffer, before: Pair, extent: Pair) -> tuple[Buffer, Buffer, list[Call]]:
    """Images with zeros around them, covering `extent` from `before` outside the first pixel.

    Returns those images, a view of them that starts at the corner asked for, and the calls.
    """
    batch, *sizes, channels = x.shape
    top, left = (max(amount, 0) for amount in before)
    height, width = (max(e - b, s) + max(b, 0) for e, b, s in zip(extent, before, sizes))
    calls = []
    if [height, width] != sizes:
        whole = temporary(x.dtype, (batch, height, width, channels))
        inside = whole.view(x.shape, (top * width + left) * channels)
        calls = fill(whole, constant(0, x.dtype))
        calls += copy_strided(inside, x, x.shape, whole.strides, x.strides)
        x = whole
    return x, x.view((), ((top - before[0]) * width + left - before[1]) * channels), calls


def _patches(x: Buffer, pixels: Pair, window: Window) -> tuple[Buffer, int, Walk, Walk, list[Call]]:
    """The matrix of patches: its corner, an image's size, and walks down and across it."""
    size, strides, dilations, before = window
    rows, columns = (
        (pixels[i] - 1) * strides[i] + (size[i] - 1) * dilations[i] + 1 for i in (0, 1)
    )
    x, corner, calls = _padded(x, before, (rows, columns))
    image, row, channels, _ = x.strides
    over_pixels = Walk(image, pixels[0], row * strides[0], pixels[1], channels * strides[1])
    within_patch = Walk(row * dilations[0], size[1], channels * dilations[1], channels, 1)
    return corner, image, over_pixels, within_patch, calls


def _convolve(
    out: Buffer, out_pixels: Walk, x: Buffer, filters: Buffer, window: Window
) -> list[Call]:
    pixels = out_pixels.middle_size, out_pixels.inner_size
    corner, image, over_pixels, within_patch, calls = _patches(x, pixels, window)
    depth, columns = math.prod(filters.shape[:3]), filters.shape[3]
    walks = out_pixels, over_pixels, within_patch
    sizes, steps = (math.prod(pixels), columns, depth), (out_pixels.outer_stride, image, 0)
    return [
        *calls,
        product((out, corner, filters), sizes, walks, BY_ROWS, x.shape[0], steps, (columns, 1)),
    ]


def convolve(out: Buffer, x: Buffer, filters: Buffer, window: Window) -> list[Call]:
    if filters.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    image, row, channels, _ = out.strides
    out_pixels = Walk(image, out.shape[1], row, out.shape[2], channels)
    return _convolve(out, out_pixels, x, filters, window)


def filter_gradient(out: Buffer, x: Buffer, gradient: Buffer, window: Window) -> list[Call]:
    """Patchesᵀ times the gradient. Groups of images give partial sums, for threads to share."""
    if gradient.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    batch, height, width, columns = gradient.shape
    corner, image, over_pixels, within_patch, calls = _patches(x, (height, width), window)
    # A group is deep enough that writing its partial sum is a small part of its work.
    least = min(max(batch // 32, 512 // (height * width), 1), batch)
    images = next(size for size in range(least, batch + 1) if batch % size == 0)
    partial = temporary(out.dtype, (batch // images, out.size))
    depth = images * height * width
    walks = straight(columns), within_patch, over_pixels
    sizes, steps = (
        (out.size // columns, columns, depth),
        (out.size, images * image, depth * columns),
    )
    operands = partial, corner, gradient
    calls.append(product(operands, sizes, walks, BY_MATRICES, batch // images, steps, (columns, 1)))
    return calls + reduce(add, 0, out, partial, [0])


def input_gradient(out: Buffer, gradient: Buffer, filters: Buffer, window: Window) -> list[Call]:
    """A convolution of the gradient with the filters turned around.

    With a stride, a pixel is reached by only some of the filter's taps, and which ones repeats
    with the stride's period. Each such phase is a small convolution of its own.
    """
    calls: list[Call] = []
    phases = [_phases(out.shape[1 + axis], *(field[axis] for field in window)) for axis in (0, 1)]
    empty = gradient.size == 0 or filters.size == 0
    if empty or any(not phase.taps for phase in itertools.chain(*phases)):
        calls += fill(out, constant(0, out.dtype))
    image, row, channels, _ = out.strides
    tap_row, tap_column, tap_in, _ = filters.strides
    for down, across in itertools.product(*phases):
        if empty or not (down.taps and across.taps):
            continue
        size = len(down.taps), len(across.taps)
        turned = temporary(out.dtype, (*size, filters.shape[3], channels))
        first = filters.view((), down.taps[0] * tap_row + across.taps[0] * tap_column)
        strides = down.taps.step * tap_row, across.taps.step * tap_column, 1, tap_in
        calls += copy_strided(turned, first, turned.shape, turned.strides, strides)
        steps = window.strides[0] * row, window.strides[1] * channels
        pixels = Walk(image, down.pixels, steps[0], across.pixels, steps[1])
        small = Window(size, (1, 1), (down.dilation, across.dilation), (down.before, across.before))
        target = out.view((), down.first * row + across.first * channels)
        calls += _convolve(target, pixels, gradient, turned, small)
    return calls


class _Phase(NamedTuple):
    first: int  # the first pixel of this phase
    pixels: int
    taps: range  # the taps that reach it, last first
    dilation: int
    before: int


def _phases(length: int, size: int, stride: int, dilation: int, before: int) -> list[_Phase]:
    period = stride // math.gcd(stride, dilation)
    phases = []
    for first in range(min(stride, length)):
        reaching = [tap for tap in range(size) if (first + before - tap * dilation) % stride == 0]
        last = max(reaching, default=-1)
        padding = (last * dilation - first - before) // stride
        pixels, taps = len(range(first, length, stride)), range(last, -1, -period)
        phases.append(_Phase(first, pixels, taps, period * dilation // stride, padding))
    return phases
