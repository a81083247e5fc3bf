"""Two-dimensional convolution and its two gradients, each as a matrix product.

Lay out the patch under each output pixel as one row of a matrix, and a convolution is that matrix
times the filters. The matrix is never built: matmul.py reads it in place, through offsets.
Images are (batch, height, width, channels) and filters (height, width, in, out).

A tuned kernel may do some of the images first. It leaves a byte for each, `wanted`, that says
whether the product still has to. A gradient that `is_pooled` comes from a max pool, so it is mostly
zeros: once those are skipped, little is left that would repay compiling another kernel.
"""

import math

from .copy import fill
from .matmul import (
    BY_MATRICES,
    BY_ROWS,
    Cut,
    Walk,
    depth_block_for,
    depth_block_for_transposed,
    product,
    straight,
)
from .products import as_rows, matmul
from .reduce import add, reduce
from .runtime.calls import Buffer, Call, constant, temporary
from .runtime.lanes import lanes_of
from .tuned import few_channels, winograd
from .tuned import zero_skipping_convolution as sparse
from .windows import (
    Window,
    in_bands,
    in_groups,
    overhanging_patches_of,
    patches_of,
    phases_of,
    pixels_of,
    without_padding,
)

PARTIAL_COST = 200  # of writing a partial sum and adding it in, as so many pixels' work


def _convolve(
    out: Buffer,
    pixels: Walk,
    x: Buffer,
    filters: Buffer,
    window: Window,
    wanted: Buffer | None = None,
    is_pooled: bool = False,
) -> list[Call]:
    if not wanted and (calls := few_channels.by_taps(out, pixels, x, filters, window)):
        return calls
    patches = patches_of(x, pixels, window)
    if not wanted:
        pixels, patches = in_bands(pixels, patches)
    (image, height, _, width, _), batch = pixels, patches.items

    def call_with(filters: Buffer, count: int, wanted: Buffer | None) -> Call:
        down = in_groups(patches.down, count)
        return product(
            (out, patches.corner, filters),
            (height * width // count, filters.shape[3], math.prod(filters.shape[:3])),
            (in_groups(pixels, count), down, patches.across._replace(middle_size=filters.shape[1])),
            Cut(BY_MATRICES if wanted else BY_ROWS, batch, (image, down.outer_stride, 0)),
            (filters.shape[3], 1),
            wanted,
        )

    stride = window.strides[1]
    count = few_channels.how_many(batch * height * width, width, filters, window)
    if count > 1 and image == height * width * filters.shape[3]:
        wide = few_channels.room_for(filters, count, stride)
        check = few_channels.unless_spoilt(out, batch, image, call_with(filters, 1, wanted))
        spreading = few_channels.spread(wide, filters, stride)
        return [*spreading, *patches.calls, call_with(wide, count, wanted), check]
    tile = winograd.tile_for_results(batch, pixels, filters, window)
    if tile and not (wanted and is_pooled):
        # Padding goes by whole images, so bands need theirs beforehand.
        source = patches if batch > x.shape[0] else overhanging_patches_of(x, pixels, window)
        spoilt, calls, attempt = winograd.convolve(out, pixels, source, filters, tile, wanted)
        padding = [] if source.calls else patches.calls
        attempt.unless_rarely([*padding, call_with(filters, 1, spoilt)])
        return [*calls, *source.calls, attempt]
    return [*patches.calls, call_with(filters, 1, wanted)]


def _is_pointwise(x: Buffer, y: Buffer, window: Window) -> bool:
    """Whether each pixel is its own patch, so that it is a product of plain matrices."""
    is_wide = min(x.shape[3], y.shape[3]) >= lanes_of(x.dtype)
    return is_wide and window.size == window.strides == (1, 1) and x.shape[:3] == y.shape[:3]


def convolve(out: Buffer, x: Buffer, filters: Buffer, window: Window) -> list[Call]:
    if filters.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    if _is_pointwise(x, out, window):
        return matmul(as_rows(out), as_rows(x), as_rows(filters), False, False)
    return _convolve(out, pixels_of(out), x, filters, window)


def _images_in_a_group(batch: int, pixels: int) -> int:
    """Many groups share out evenly among threads, but each has a partial sum to write."""
    sizes = [size for size in range(1, batch + 1) if batch % size == 0]
    return min(sizes, key=lambda size: (1 + size / batch) * (1 + PARTIAL_COST / (size * pixels)))


def filter_gradient(
    out: Buffer, x: Buffer, gradient: Buffer, window: Window, is_pooled: bool = False
) -> list[Call]:
    """Patchesᵀ times the gradient. Groups of images give partial sums, for threads to share."""
    if gradient.size == 0 or x.size == 0:
        return fill(out, constant(0, out.dtype))
    batch, height, width, _ = gradient.shape
    pixels, stride = pixels_of(gradient), window.strides[1]
    patches = patches_of(x, pixels, window)
    count = few_channels.how_many(batch * height * width, width, out, window)
    wide = few_channels.room_for(out, count, stride) if count > 1 else out
    down, columns = in_groups(patches.down, count), wide.shape[3]
    images = _images_in_a_group(batch, height * width)
    groups, depth = batch // images, images * height * width // count
    partial, wanted = temporary(out.dtype, (groups, *wide.shape)), None

    def plain(wanted: Buffer | None) -> Call:
        return product(
            (partial, patches.corner, gradient),
            (wide.size // columns, columns, depth),
            (straight(columns), patches.across._replace(middle_size=wide.shape[1]), down),
            Cut(BY_MATRICES, groups, (wide.size, images * down.outer_stride, depth * columns)),
            (columns, 1),
            wanted,
            depth_block_for_transposed(depth_block_for(depth, 2), columns, lanes_of(out.dtype)),
        )

    may_skip = sparse.applies(patches.images, out, depth)
    tile = winograd.tile_for_filters(images, pixels, partial, window) if count == 1 else None
    tile = None if may_skip and is_pooled else tile
    calls, padding = ([], patches.calls) if tile else ([*patches.calls], [])
    if may_skip:
        wanted, survey = sparse.survey(groups, gradient, x, False, winograd.gain(tile))
        skipping = sparse.filter_gradient(wanted, partial, patches.images, gradient, out, window)
        calls.append(survey.or_else([*padding, *skipping]))
    if tile:
        source = overhanging_patches_of(x, pixels, window)
        spoilt, attempt = winograd.filter_gradient(partial, source, gradient, tile, wanted)
        calls.append(attempt.unless_rarely([*padding, plain(spoilt)]))
    else:
        calls.append(plain(wanted))
    calls += reduce(add, 0, wide, partial, [0])
    return calls + (few_channels.collect(out, wide, stride) if count > 1 else [])


def input_gradient(
    out: Buffer, gradient: Buffer, filters: Buffer, window: Window, is_pooled: bool = False
) -> list[Call]:
    """A convolution of the gradient with the filters turned around, phase by phase."""
    if gradient.size == 0 or filters.size == 0:
        return fill(out, constant(0, out.dtype))
    phases, clearing = phases_of(out, filters, window)
    calls, wanted = [*(call for phase in phases for call in phase.calls), *clearing], None
    may_skip = window.strides == (1, 1) and (is_pooled or out.shape[0] > 1)  # bands are better
    if may_skip and sparse.applies(out, filters, math.prod(gradient.shape[1:3])):
        _, pixels, turned, small, _ = phases[0]
        tile = None if is_pooled else winograd.tile_for_results(out.shape[0], pixels, turned, small)
        wanted, survey = sparse.survey(out.shape[0], gradient, filters, True, winograd.gain(tile))
        calls += survey, *sparse.input_gradient(wanted, out, gradient, filters, window)
    for target, pixels, turned, small, _ in phases:
        dense = _convolve(target, pixels, gradient, turned, small, wanted, is_pooled)
        calls += [calls.pop().unless_rarely(dense)] if wanted and is_pooled else dense
    return [*calls, without_padding(out, gradient, filters, window)]
