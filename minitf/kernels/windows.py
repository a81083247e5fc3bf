"""Where a sliding window's values lie in memory: what every kind of convolution stands on.

Images are (batch, height, width, channels). A *tap* is one position within the window, and a
*patch* is what the window covers at one place.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .copy import copy_strided, fill
from .matmul import Walk
from .runtime.calls import Buffer, Call, constant, temporary
from .runtime.lanes import Arguments, Kernel, Pointer, compiled
from .runtime.machine import after

Pair = tuple[int, int]
MAX_BANDS = 16  # of an image
LEAST_BAND = 6  # rows


class Window(NamedTuple):
    """How a window slides over the height and the width."""

    size: Pair
    strides: Pair
    dilations: Pair
    before: Pair  # padding above and to the left; that below and to the right follows from it


class Patches(NamedTuple):
    """The matrix of patches, as it lies in the padded images."""

    images: Buffer
    items: int  # images, or bands of them
    corner: Buffer  # where the first patch begins
    down: Walk  # from pixel to pixel
    across: Walk  # within a patch
    calls: list[Call]  # that do the padding
    inside: tuple[range, range] | None = None  # without padding, the rows and columns that exist

    def taps(self, window: Window) -> np.ndarray:
        """Where each tap's first channel is within a patch."""
        down, count, across, _, _ = self.across
        return Walk(0, window.size[0], down, count, across).offsets()


def pixels_of(images: Buffer) -> Walk:
    image, row, channels, _ = images.strides
    return Walk(image, images.shape[1], row, images.shape[2], channels)


def in_groups(pixels: Walk, count: int) -> Walk:
    """The walk, if so many neighbours in a row pass for one pixel."""
    width, step = pixels.inner_size // count, pixels.inner_stride * count
    return pixels._replace(inner_size=width, inner_stride=step)


def _clear_border(padded: Buffer, inside: Buffer) -> list[Call]:
    """In memory, the border is a stretch before the first row inside, one between each two of
    them, and one after the last."""
    (batch, rows, *_), (image, row, *_) = inside.shape, padded.strides
    start, length = inside.offset // inside.dtype.itemsize, inside.strides[1]
    end = start + (rows - 1) * row + length
    stretches = (0, 1, start), (start + length, rows - 1, row - length), (end, 1, image - end)
    zero = constant(0, padded.dtype)
    return [
        call
        for at, *shape in stretches
        for call in copy_strided(
            padded.view((), at), zero, (batch, *shape), (image, row, 1), [0] * 3
        )
    ]


def patches_of(x: Buffer, places: Walk, window: Window) -> Patches:
    """One patch for each of the `places`, which are the pixels of the result."""
    size, strides, dilations, before = window
    batch, *sizes, channels = x.shape
    pixels = places.middle_size, places.inner_size
    reach = [(pixels[i] - 1) * strides[i] + (size[i] - 1) * dilations[i] + 1 for i in (0, 1)]
    top, left = (max(amount, 0) for amount in before)  # if negative, the patches start inside
    height, width = (max(r - b, s) + max(b, 0) for r, b, s in zip(reach, before, sizes))
    calls = []
    if [height, width] != sizes:
        padded = temporary(x.dtype, (batch, height, width, channels))
        inside = padded.view(x.shape, (top * width + left) * channels)
        calls = copy_strided(inside, x, x.shape, padded.strides, x.strides)
        for call in calls:
            call.is_padding = True
        calls += _clear_border(padded, inside)  # second, so that it joins the copy's step
        x, window = padded, window._replace(before=(before[0] - top, before[1] - left))
    return overhanging_patches_of(x, places, window)._replace(calls=calls, inside=None)


def overhanging_patches_of(x: Buffer, places: Walk, window: Window) -> Patches:
    """The same with no padding, for a kernel that takes care to read only what is `inside`."""
    size, strides, dilations, (top, left) = window
    (batch, height, width, channels), (image, row, _, _) = x.shape, x.strides
    corner = x.view((), -top * row - left * channels)
    down = Walk(
        image, places.middle_size, row * strides[0], places.inner_size, channels * strides[1]
    )
    across = Walk(row * dilations[0], size[1], channels * dilations[1], channels, 1)
    inside = range(top, top + height), range(left, left + width)
    return Patches(x, batch, corner, down, across, [], inside)


def in_bands(pixels: Walk, patches: Patches) -> tuple[Walk, Patches]:
    """A few images as more, each a band of rows, for threads to share and to stay in the cache.

    The bands must be evenly spaced, so several images qualify only with no rows between them.
    """
    height, walks = pixels.middle_size, (pixels, patches.down)
    is_even = patches.items == 1 or all(w.outer_stride == height * w.middle_stride for w in walks)
    counts = [n for n in range(2, min(height // LEAST_BAND, MAX_BANDS) + 1) if height % n == 0]
    if patches.items >= MAX_BANDS or not is_even or not counts:
        return pixels, patches
    count = counts[-1]
    pixels, down = (
        walk._replace(
            outer_stride=height // count * walk.middle_stride, middle_size=height // count
        )
        for walk in walks
    )
    return pixels, patches._replace(items=patches.items * count, down=down)


class Phase(NamedTuple):
    """A part of the gradient by the images: a convolution with the filters turned around.

    With a stride, a pixel is reached by only some of the filter's taps, and which ones repeats
    with the stride's period. Each such phase is a small convolution of its own.
    """

    target: Buffer  # its first pixel
    pixels: Walk
    filters: Buffer
    window: Window
    calls: list[Call]  # that turn the filters


class _AxisPhase(NamedTuple):
    first: int  # pixel
    pixels: int
    taps: range  # those that reach it, last first
    dilation: int
    before: int


def _axis_phases(
    length: int, size: int, stride: int, dilation: int, before: int
) -> Iterator[_AxisPhase]:
    period = stride // math.gcd(stride, dilation)
    for first in range(min(stride, length)):
        reaching = [tap for tap in range(size) if (first + before - tap * dilation) % stride == 0]
        last = max(reaching, default=-1)
        padding = (last * dilation - first - before) // stride
        pixels, taps = len(range(first, length, stride)), range(last, -1, -period)
        yield _AxisPhase(first, pixels, taps, period * dilation // stride, padding)


def phases_of(out: Buffer, filters: Buffer, window: Window) -> tuple[list[Phase], list[Call]]:
    """The phases, and the calls that clear `out` if some of its pixels are in none."""
    axes = [_axis_phases(out.shape[1 + i], *(field[i] for field in window)) for i in (0, 1)]
    image, row, channels, _ = out.strides
    tap_row, tap_column, count, _ = filters.strides
    phases, clearing = [], []
    for down, across in itertools.product(*axes):
        if not (down.taps and across.taps):
            clearing = fill(out, constant(0, out.dtype))
            continue
        size = len(down.taps), len(across.taps)
        turned = temporary(out.dtype, (*size, count, channels))
        first = filters.view((), down.taps[0] * tap_row + across.taps[0] * tap_column)
        strides = down.taps.step * tap_row, across.taps.step * tap_column, 1, count
        calls = copy_strided(turned, first, turned.shape, turned.strides, strides)
        steps = window.strides[0] * row, window.strides[1] * channels
        pixels = Walk(image, down.pixels, steps[0], across.pixels, steps[1])
        small = Window(size, (1, 1), (down.dilation, across.dilation), (down.before, across.before))
        target = out.view((), down.first * row + across.first * channels)
        phases.append(Phase(target, pixels, turned, small, calls))
    return phases, clearing


def _redo_nans() -> Kernel:
    @compiled
    def exact(g: Pointer, filters: Pointer, y: int, x: int, layout: Arguments) -> float:
        (rows, columns, g_channels), (tap_step, depth), (size, strides, dilations, before) = layout
        total = 0.0
        for tap in range(size[0] * size[1]):
            row, row_rest = divmod(y + before[0] - tap // size[1] * dilations[0], strides[0])
            column, rest = divmod(x + before[1] - tap % size[1] * dilations[1], strides[1])
            if (row_rest | rest == 0) & (0 <= row < rows) & (0 <= column < columns):
                pixel = (row * columns + column) * g_channels
                for k in range(depth):
                    total += g[pixel + k] * filters[tap * tap_step + k]
                    if total != total:  # so that a run that has diverged stays quick
                        return total
        return total

    def kernel(images: int, arguments: Arguments) -> None:
        out, g, filters, (height, width, channels), (g_image, g_step), layout = arguments[0]
        depth, strides = layout[1][1], layout[2][1]
        for _ in range(images):
            # An infinite tap reaches every pixel of its phase, so the first of each tells.
            is_spoilt = False
            for y in range(min(strides[0], height)):
                line = after(out, y * width * channels)
                for at in range(min(strides[1], width) * channels):
                    is_spoilt |= line[at] - line[at] != 0
            for at in range(height * width * channels if is_spoilt else 0):
                if out[at] != out[at]:
                    pixel, channel = divmod(at, channels)
                    own = after(g, channel * g_step), after(filters, channel * depth)
                    out[at] = exact(own[0], own[1], pixel // width, pixel % width, layout)
            out, g = after(out, height * width * channels), after(g, g_image)

    return kernel


def without_padding(out: Buffer, g: Buffer, filters: Buffer, window: Window) -> Call:
    """The phases pad the gradient with zeros, and zero times an infinite filter is NaN. This
    computes such values of `out` again, from the taps that really reach them."""
    depth = filters.shape[3]
    layout = g.shape[1:], (filters.strides[1], depth), tuple(window)
    steps = g.strides[0], int(depth != g.shape[3])  # a depthwise channel has a gradient of its own
    operands = out.write(out.strides[0]), g.read(g.strides[0]), filters.read()
    return Call((_redo_nans,), out.shape[0], (*operands, out.shape[1:], steps, layout), 0)
