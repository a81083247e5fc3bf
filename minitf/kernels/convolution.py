"""Two-dimensional convolution and its two gradients, each as a matrix product.

Lay out the patch under each output pixel as one row of a matrix, and a convolution is that matrix
times the filters. The matrix is never built: matmul.py reads it in place, through offsets.
Images are (batch, height, width, channels) and filters (height, width, in, out).
"""

import itertools
import math
from typing import NamedTuple

from .copy import copy_strided, fill
from .matmul import BY_MATRICES, BY_ROWS, Cut, Walk, product, straight
from .reduce import add, reduce
from .runtime.calls import Buffer, Call, constant, temporary
from .tuned import few_channels
from .tuned import zero_skipping_convolution as sparse

Pair = tuple[int, int]


class Window(NamedTuple):
    """How a window slides over the height and the width."""

    size: Pair
    strides: Pair
    dilations: Pair
    before: Pair  # padding above and to the left; that below and to the right follows from it


class Patches(NamedTuple):
    """The matrix of patches, as it lies in the padded images."""

    images: Buffer
    corner: Buffer  # where the first patch begins
    down: Walk  # from pixel to pixel
    across: Walk  # within a patch
    calls: list[Call]  # that do the padding

    def of_neighbours(self, count: int, filters: Buffer) -> tuple[Walk, Walk]:
        """The two walks, if that many pixels pass for one and these are their filters."""
        width, step = self.down.inner_size // count, self.down.inner_stride * count
        down = self.down._replace(inner_size=width, inner_stride=step)
        return down, self.across._replace(middle_size=filters.shape[1])


def _patches(x: Buffer, pixels: Pair, window: Window) -> Patches:
    size, strides, dilations, before = window
    batch, *sizes, channels = x.shape
    reach = [(pixels[i] - 1) * strides[i] + (size[i] - 1) * dilations[i] + 1 for i in (0, 1)]
    top, left = (max(amount, 0) for amount in before)  # if negative, the patches start inside
    height, width = (max(r - b, s) + max(b, 0) for r, b, s in zip(reach, before, sizes))
    calls = []
    if [height, width] != sizes:
        padded = temporary(x.dtype, (batch, height, width, channels))
        inside = padded.view(x.shape, (top * width + left) * channels)
        calls = fill(padded, constant(0, x.dtype))
        calls += copy_strided(inside, x, x.shape, padded.strides, x.strides)
        x = padded
    corner = x.view((), ((top - before[0]) * width + left - before[1]) * channels)
    image, row = x.strides[:2]
    down = Walk(image, pixels[0], row * strides[0], pixels[1], channels * strides[1])
    across = Walk(row * dilations[0], size[1], channels * dilations[1], channels, 1)
    return Patches(x, corner, down, across, calls)


def _convolve(
    out: Buffer, out_pixels: Walk, x: Buffer, filters: Buffer, window: Window, wanted: Buffer | None
) -> list[Call]:
    image, height, line, width, step = out_pixels
    patches = _patches(x, (height, width), window)

    def call_with(filters: Buffer, count: int) -> Call:
        down, across = patches.of_neighbours(count, filters)
        return product(
            (out, patches.corner, filters),
            (height * width // count, filters.shape[3], math.prod(filters.shape[:3])),
            (Walk(image, height, line, width // count, step * count), down, across),
            Cut(BY_MATRICES if wanted else BY_ROWS, x.shape[0], (image, down.outer_stride, 0)),
            (filters.shape[3], 1),
            wanted,
        )

    plain, stride = call_with(filters, 1), window.strides[1]
    pixels = x.shape[0] * height * width
    count = few_channels.how_many(pixels, width, filters, stride, window.dilations[1])
    if count == 1 or image != height * width * filters.shape[3]:
        return [*patches.calls, plain]
    wide = few_channels.room_for(filters, count, stride)
    check = few_channels.unless_spoilt(out, x.shape[0], image, plain)
    return [
        *few_channels.spread(wide, filters, stride),
        *patches.calls,
        call_with(wide, count),
        check,
    ]


def convolve(out: Buffer, x: Buffer, filters: Buffer, window: Window) -> list[Call]:
    if filters.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    image, row, channels, _ = out.strides
    out_pixels = Walk(image, out.shape[1], row, out.shape[2], channels)
    return _convolve(out, out_pixels, x, filters, window, None)


def filter_gradient(out: Buffer, x: Buffer, gradient: Buffer, window: Window) -> list[Call]:
    """Patchesᵀ times the gradient. Groups of images give partial sums, for threads to share."""
    if gradient.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    batch, height, width, _ = gradient.shape
    patches, stride = _patches(x, (height, width), window), window.strides[1]
    count = few_channels.how_many(batch * height * width, width, out, stride, window.dilations[1])
    wide = few_channels.room_for(out, count, stride) if count > 1 else out
    (down, across), columns = patches.of_neighbours(count, wide), wide.shape[3]
    # A group is deep enough that writing its partial sum is a small part of its work.
    least = min(max(batch // 32, 512 // (height * width), 1), batch)
    images = next(size for size in range(least, batch + 1) if batch % size == 0)
    groups, depth = batch // images, images * height * width // count
    partial, calls, is_dense = temporary(out.dtype, (groups, wide.size)), patches.calls, None
    if sparse.applies(patches.images, out, depth):
        is_dense, survey = sparse.survey(groups, gradient, x, is_shared=False)
        calls += (
            survey,
            *sparse.filter_gradient(is_dense, partial, patches.images, gradient, out, window),
        )
    call = product(
        (partial, patches.corner, gradient),
        (wide.size // columns, columns, depth),
        (straight(columns), across, down),
        Cut(BY_MATRICES, groups, (wide.size, images * down.outer_stride, depth * columns)),
        (columns, 1),
        is_dense,
    )
    calls += call, *reduce(add, 0, wide, partial, [0])
    return calls + (few_channels.collect(out, wide, stride) if count > 1 else [])


def input_gradient(out: Buffer, gradient: Buffer, filters: Buffer, window: Window) -> list[Call]:
    """A convolution of the gradient with the filters turned around.

    With a stride, a pixel is reached by only some of the filter's taps, and which ones repeats
    with the stride's period. Each such phase is a small convolution of its own.
    """
    if gradient.size == 0 or filters.size == 0:
        return fill(out, constant(0, out.dtype))
    phases = [_phases(out.shape[1 + axis], *(field[axis] for field in window)) for axis in (0, 1)]
    has_gaps = any(not phase.taps for phase in itertools.chain(*phases))
    calls = fill(out, constant(0, out.dtype)) if has_gaps else []
    image, row, channels, _ = out.strides
    tap_row, tap_column, count, _ = filters.strides
    is_dense = None
    if window.strides == (1, 1) and sparse.applies(out, filters, math.prod(gradient.shape[1:3])):
        is_dense, survey = sparse.survey(out.shape[0], gradient, filters, is_shared=True)
        calls += survey, *sparse.input_gradient(is_dense, out, gradient, filters, window)
    for down, across in itertools.product(*phases):
        if not (down.taps and across.taps):
            continue
        size = len(down.taps), len(across.taps)
        turned = temporary(out.dtype, (*size, count, channels))
        first = filters.view((), down.taps[0] * tap_row + across.taps[0] * tap_column)
        strides = down.taps.step * tap_row, across.taps.step * tap_column, 1, count
        calls[:0] = copy_strided(turned, first, turned.shape, turned.strides, strides)
        steps = window.strides[0] * row, window.strides[1] * channels
        pixels = Walk(image, down.pixels, steps[0], across.pixels, steps[1])
        small = Window(size, (1, 1), (down.dilation, across.dilation), (down.before, across.before))
        target = out.view((), down.first * row + across.first * channels)
        calls += _convolve(target, pixels, gradient, turned, small, is_dense)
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
