"""Convolution with fewer multiplications (Winograd 1980; Lavin and Gray 2016).

Along one axis, m results of a filter with r taps are the coefficients of a product of polynomials.
Evaluated at m + r - 1 points, that product takes one multiplication a point, not m r in all:

    results = Aᵀ [(G filter) ⊙ (Bᵀ pixels)]
    filter's gradient = Gᵀ [(A gradient) ⊙ (Bᵀ pixels)]

In two dimensions a *tile* of 2 by 2 results of a 3 by 3 filter takes 16 in place of 36. Summed over
the channels, each point's multiplications are a matrix product, and the transforms cost little.
A filter may be cut into pieces whose points are pooled: with a stride of 2, into its even and its
odd taps; and a long one into short ones, since more points magnify the rounding errors.

With m = 2, a result is made only of the pixels in its own window. So a blank window gives exactly
zero, and a huge pixel spoils no neighbour. The filters' gradient sums over all windows anyway, and
takes larger tiles. The transforms would turn an infinity into NaN, so an image with any result that
is not finite is left to the plain product.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .. import tuned
from ..copy import copy_strided, fill, lanes_in
from ..matmul import (
    BY_MATRICES,
    CHAINS,
    LINE,
    Cut,
    Walk,
    choose_tile,
    product,
    straight,
    table_of,
    tile_multiplier,
)
from ..runtime.calls import Buffer, Call, Operand, constant, scratch, temporary
from ..runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    as_word,
    compiled,
    either,
    inlined,
    lanes_of,
    load,
    multiply_add,
    store,
    where,
)
from ..runtime.machine import after, prefetch
from ..windows import Pair, Patches, Window, pixels_of

POINTS = 0, 1, -1, 0.5, -2, 2, -0.5  # and infinity. Small ones and their reciprocals round least.
TILES = (2, 3), (2, 5), (2, 7), (3, 3), (4, 3), (4, 5)  # results, and the most taps in a piece
MAX_POINTS = 49  # in a tile
MAX_SIDE = 62  # of its pixels, which have a bit each
LEAST_WORK = 4_000_000  # multiply-adds; for fewer, the gain does not repay compiling the kernels
LEAST_GAIN = 1.15
TRANSFORM_COST = 5  # of one vector at one point, in multiply-adds
WORKING_BYTES = 600 << 10  # for the tiles in hand, to stay in the second-level cache
MAX_TILE = 24_576  # values, with all input channels: the fewest tiles must fit in the scratch
# A tap that meets only zeros is left with rounding errors, on which Adam would take whole steps.
NOISE = 2.0**-22
MOST_TAKEN = 256  # tiles in hand, with those that only repeat another
CHANNEL_BLOCK = 64  # input channels whose gradients are summed at once

Grid = list[list[Vector]]
Axis = tuple[int, int, int, int]  # results in a tile, taps, stride, and the most taps in a piece
Tile = tuple[Axis, Axis]


class Transforms(NamedTuple):
    """For each axis: Aᵀ, G and Bᵀ."""

    results: Sequence[np.ndarray]
    filters: Sequence[np.ndarray]
    pixels: Sequence[np.ndarray]

    @property
    def points(self) -> int:
        return len(self.pixels[0]) * len(self.pixels[1])

    @property
    def magnification(self) -> float:
        """Of rounding errors, for one pixel under random taps."""
        noise = [(a**2 * (g**2).sum(1) @ b**2).max() for a, g, b in zip(*self)]
        return math.sqrt(math.prod(noise))


@functools.cache
def _toom_cook(m: int, r: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Aᵀ, G and Bᵀ for a stride of 1, by Lagrange's interpolation."""
    from numpy.polynomial.polynomial import polyfromroots, polyval, polyvander

    if r == 1:
        return np.eye(m), np.ones((m, 1)), np.eye(m)
    points = POINTS[: m + r - 2]
    others = [polyfromroots([q for q in points if q != p]) for p in points]

    def evaluation(size: int) -> np.ndarray:
        """At infinity, a polynomial counts as its leading coefficient."""
        return np.vstack([polyvander(points, size - 1), np.eye(size)[-1:]])

    scales = [*map(polyval, points, others), 1]
    pixels = np.array([*(np.append(row, 0) for row in others), polyfromroots(points)])
    return evaluation(m).T, evaluation(r) / np.c_[scales], pixels


def _along_axis(m: int, r: int, stride: int, longest: int) -> tuple[np.ndarray, ...]:
    parts = []
    for first in range(min(stride, r)):
        taps = range(first, r, stride)
        for piece in np.array_split(taps, -(-len(taps) // longest)):
            a, g, b = _toom_cook(m, len(piece))
            pixels = np.eye((m - 1) * stride + r)[piece[0] :: stride][: len(b)]
            parts.append((a.T, g @ np.eye(r)[piece], b @ pixels))
    a, g, b = map(np.vstack, zip(*parts))
    return a.T, g, b


@functools.cache
def _transforms(tile: Tile) -> Transforms:
    return Transforms(*zip(*itertools.starmap(_along_axis, tile)))


def _combined(weights: np.ndarray, values: Sequence[Vector]) -> Vector:
    terms = sorted(((w, x) for w, x in zip(weights, values) if w), key=lambda term: term[0] != 1)
    total = terms[0][1] * terms[0][0]
    for weight, x in terms[1:]:
        total = multiply_add(x, weight, total)
    return total


def _transformed(matrices: Sequence[np.ndarray], grid: Grid) -> Grid:
    down, across = matrices
    rows = [[_combined(weights, row) for weights in across] for row in grid]
    return [[_combined(weights, column) for column in zip(*rows)] for weights in down]


def _mover(matrices: Sequence[np.ndarray], noise: float = 0) -> Callable[..., Number]:
    """A function that transforms a grid of vectors from one place to another, `count` values of
    each, and says whether all was finite. With `within` it needs no padding: that has a bit for
    each row and for each column that is to be read, and zeros to read for the other rows.
    A result becomes zero if it is below the share `noise` of the terms that cancelled in it."""
    rows, columns = (range(matrix.shape[1]) for matrix in matrices)

    @inlined
    def move(
        target: Pointer, to: Pair, source: Pointer, of: Pair, count: Number, within: Arguments
    ) -> Number:
        def value(i: int, j: int) -> Vector:
            row, wanted = source + i * of[0], count
            if within is not None:
                row = either(within[0] & 1 << i != 0, row, within[2])
                wanted = where(within[1] & 1 << j != 0, count, 0)
            return load(row + j * of[1], lanes_of(source.dtype), wanted)

        grid = [[value(i, j) for j in columns] for i in rows]
        results = _transformed(matrices, grid)
        if noise:
            sizes = [np.abs(matrix).max(0, keepdims=True) for matrix in matrices]
            floor = _transformed(sizes, [list(map(abs, row)) for row in grid])[0][0] * noise
        for i, row in enumerate(results):
            for j, result in enumerate(row):
                result = where(abs(result) < floor, 0, result) if noise else result
                store(target + (i * to[0] + j * to[1]), result, count)
        total = functools.reduce(Vector.__add__, itertools.chain(*results))
        return as_word(total - total != 0) == 0

    return move


@compiled
def _fetch(values: Pointer, tile: int, share: int) -> None:
    """Transforms would wait for memory, so it is read meanwhile: a tile's share of it at a time."""
    for at in range(tile * share, (tile + 1) * share, LINE):
        prefetch(values, at)


@inlined
def _differ(a: Pointer, b: Pointer, count: Number) -> Number:
    first, second = (load(x, lanes_of(x.dtype), count).view(np.int32) for x in (a, b))
    return as_word(first != second) != 0


@compiled
def _is_repeat(tile: Pointer, before: Pointer, points: int, v_point: int, channels: int) -> bool:
    for at in range(0, points * v_point, v_point):
        for c in range(0, channels, lanes_in(tile)):
            if _differ(after(tile, at + c), after(before, at + c), channels - c):
                return False
    return True


def _winograd(tile: Tile, height: int, vectors: int, last_vectors: int, lanes: int) -> Kernel:
    """Transform some tiles into v, multiply at each point into m, and transform that back.

    A tile that repeats the one before, as in a text's padding, shares its slot and its products.
    """
    transforms, width = _transforms(tile), vectors * lanes
    spread, collect = _mover(transforms.pixels), _mover(transforms.results)
    multiply = tile_multiplier(height, vectors, lanes)
    multiply_last, has_narrow = tile_multiplier(height, last_vectors, lanes), last_vectors < vectors
    across, points = len(transforms.pixels[1]), transforms.points

    def kernel(images: int, arguments: Arguments) -> int:
        (out, x, filters), gates, corners, strides, sizes, room, tables = arguments[0]
        (spoilt, wanted, wanted_step), (out_corners, x_corners, x_within) = gates, corners
        (out_image, out_strides), (x_image, x_strides), (v_tile, v_point), m_tile = strides
        (tiles, most, channels, count), (v, m, places, owners, slots) = sizes, room
        image = number = 0
        is_done = 1
        while image < images:
            held = taken = 0
            while held < most and taken < MOST_TAKEN and image < images:
                if number == 0:
                    spoilt[image] = 0
                if wanted[image * wanted_step]:
                    corner = after(x, image * x_image + x_corners[number])
                    within = x_within[0][number], x_within[1][number], x_within[2]
                    for c in range(0, channels, lanes):
                        to, of = after(v, held * v_tile + c), after(corner, c)
                        spread(to, (across * v_point, v_point), of, x_strides, channels - c, within)
                    new, before = after(v, held * v_tile), after(v, (held - 1) * v_tile)
                    if held == 0 or not _is_repeat(new, before, points, v_point, channels):
                        held += 1
                    places[taken], owners[taken] = image * out_image + out_corners[number], image
                    slots[taken], taken, number = held - 1, taken + 1, number + 1
                if number == 0 or number == tiles:
                    image, number = image + 1, 0
            panel = filters
            for left in range(0, count, width):
                for point in range(points):
                    products, pixels = after(m, point * width), after(v, point * v_point)
                    job = products, pixels, panel, width, width, channels, True
                    panel = after(panel, channels * width)
                    for top in range(0, held, height):
                        ahead = after(panel, top // height % vectors * lanes)
                        if has_narrow and left + width > count:
                            multiply_last(top, ahead, job, tables)
                        else:
                            multiply(top, ahead, job, tables)
                for n in range(taken):
                    for c in range(left, min(count, left + width), lanes):
                        to, of = after(out, places[n] + c), after(m, slots[n] * m_tile + c - left)
                        steps = across * width, width
                        if not collect(to, out_strides, of, steps, count - c, None):
                            spoilt[owners[n]], is_done = 1, 0
        return is_done

    return kernel


def _winograd_filter_gradient(tile: Tile, height: int, vectors: int, lanes: int) -> Kernel:
    """For a block of channels: m sums the products of the images' tiles v and the gradient's u."""
    transforms, width = _transforms(tile), vectors * lanes
    spread = _mover(transforms.pixels)
    spread_g = _mover([matrix.T for matrix in transforms.results])
    collect = _mover([matrix.T for matrix in transforms.filters], NOISE)
    multiply = tile_multiplier(height, vectors, lanes)
    across, points = len(transforms.pixels[1]), transforms.points
    rows_of_taps, columns_of_taps = (axis[1] for axis in tile)

    def kernel(groups: int, arguments: Arguments) -> int:
        (out, x, g), gates, corners, strides, sizes, (v, u, m), tables = arguments[0]
        spoilt, wanted, wanted_step = gates
        g_corners, x_corners, g_within, x_within = corners
        (g_group, g_strides), (x_group, x_strides), (v_tile, v_point), u_tile, m_point = strides
        tiles, most, channels, count, block, (lead, x_share, g_share) = sizes
        taps = columns_of_taps * channels * count, channels * count
        is_done = 1
        for group in range(groups):
            spoilt[group] = 0
            for start in range(0, channels if wanted[group * wanted_step] else 0, block):
                rows = min(block, channels - start)
                for left in range(0, count, width):
                    columns = min(width, count - left)
                    for done in range(0, tiles, most):
                        held = min(most, tiles - done)
                        for number in range(done, done + held):
                            to = after(v, (number - done) * v_tile)
                            of = after(x, x_corners[number] + start)
                            within = x_within[0][number], x_within[1][number], x_within[2]
                            for c in range(0, rows, lanes):
                                steps, n = (across * v_point, v_point), rows - c
                                spread(after(to, c), steps, after(of, c), x_strides, n, within)
                            to = after(u, (number - done) * u_tile)
                            of = after(g, g_corners[number] + left)
                            within = g_within[0][number], g_within[1][number], g_within[2]
                            for c in range(0, columns, lanes):
                                steps, n = (across * width, width), columns - c
                                spread_g(after(to, c), steps, after(of, c), g_strides, n, within)
                        for point in range(points):
                            for coming in range(done + point, done + held, points):
                                _fetch(x, coming + lead, x_share if start + left == 0 else 0)
                                _fetch(g, coming + lead, g_share if start + left == 0 else 0)
                            sums, panel = after(m, point * m_point), after(u, point * width)
                            pixels = after(v, point * v_point)
                            job = sums, pixels, panel, u_tile, columns, held, done == 0
                            for top in range(0, rows, height):
                                ahead = after(panel, width + top // height % vectors * lanes)
                                multiply(top, ahead, job, tables)
                    for row in range(rows):
                        for c in range(0, columns, lanes):
                            to = after(out, (start + row) * count + left + c)
                            of, steps = after(m, row * width + c), (across * m_point, m_point)
                            if not collect(to, taps, of, steps, columns - c, None):
                                spoilt[group], is_done = 1, 0
            out, x, g = after(out, rows_of_taps * taps[0]), after(x, x_group), after(g, g_group)
        return is_done

    return kernel


def _best_tile(
    images: int, pixels: Walk, filters: Buffer, window: Window, of_filters: bool
) -> Tile | None:
    """The tile that gains most for so many images at a time, if any gains enough."""
    lengths, (channels, count) = (pixels.middle_size, pixels.inner_size), filters.shape[-2:]
    places = images * math.prod(lengths)
    if (
        filters.size * places < LEAST_WORK
        or filters.dtype != np.float32
        or not 1 < max(window.size) <= MAX_POINTS
    ):
        return None
    if window.dilations != (1, 1) or max(window.strides) > 2 or "winograd" in tuned.switched_off:
        return None
    inputs, outputs = (-(-n // lanes_of(filters.dtype)) for n in (channels, count))
    # For the filters, the sums at all points overflow the cache, which costs a tenth or more.
    plain = places * math.prod(window.size) * channels * outputs * (0.9 if of_filters else 1)
    rows = channels + -channels % CHAINS * of_filters  # there, channels are the rows of tiles
    best, least = None, plain / LEAST_GAIN
    for side, longest in TILES if of_filters else TILES[:3]:
        down, across = ((side if r > 1 else 1, r, s, min(r, longest)) for r, s in zip(*window[:2]))
        if lengths[0] < down[0] or lengths[1] < across[0]:
            continue
        transforms = _transforms((down, across))
        tiles = images * -(-lengths[0] // down[0]) * -(-lengths[1] // across[0])
        each = rows * outputs + TRANSFORM_COST * (inputs + outputs)
        cost = transforms.points * (tiles * each + 4 * TRANSFORM_COST * channels * outputs)
        if cost >= least or transforms.points > min(MAX_POINTS, MAX_TILE // channels):
            continue
        # A plain sum of n terms may err by n roundings, and these errors add up as the root of n.
        if transforms.magnification <= math.sqrt(places if of_filters else channels):
            best, least = (down, across), cost
    return best


tile_for_results = functools.partial(_best_tile, of_filters=False)
tile_for_filters = functools.partial(_best_tile, of_filters=True)


def gain(tile: Tile | None) -> float:
    """About how many times quicker than the plain product it was measured to be."""
    return 1 + 0.3 * tile[1][0] if tile else 1


def _tiling(images: int, pixels: Walk, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's image, row and column; and how many rows and columns it shares with the tile
    before it, since the last ones are moved back to end where the image does."""
    ends = np.c_[[images, pixels.middle_size, pixels.inner_size]]
    sides = np.c_[[1, tile[0][0], tile[1][0]]]
    regular = np.indices(-(-ends // sides)[:, 0], np.int64).reshape(3, -1) * sides
    moved = np.minimum(regular, ends - sides)
    return moved, (regular - moved)[1:]


def _corners(pixels: Walk, tiling: np.ndarray) -> Operand:
    return constant(np.dot(pixels[::2], tiling)).read()


def _within(firsts: np.ndarray, ends: np.ndarray, room: int) -> tuple[Operand, ...]:
    """What a `_mover` may read of each tile: the rows and columns from `firsts` up to `ends`."""
    bits = (1 << ends.clip(0, MAX_SIDE)) - (1 << firsts.clip(0, MAX_SIDE))
    return *(constant(axis).read() for axis in bits), constant(np.zeros(room, np.float32)).read()


def _within_images(patches: Patches, tiling: np.ndarray, tile: Tile) -> tuple[Operand, ...]:
    corners = tiling[1:] * np.c_[[stride for _, _, stride, _ in tile]]
    inside = patches.inside or (range(2**31),) * 2
    firsts, ends = (np.c_[[r.start for r in inside]], np.c_[[r.stop for r in inside]])
    room = _transforms(tile).pixels[1].shape[1] * patches.across.middle_stride
    return _within(firsts - corners, ends - corners, room)


def _strided(*counts_and_strides: Pair) -> tuple[Operand, ...]:
    return tuple(table_of(np.arange(count) * stride) for count, stride in counts_and_strides)


def _gates(spoilt: Buffer, wanted: Buffer | None) -> tuple[Operand, Operand, int]:
    gate = wanted.read(1) if wanted else constant(1, np.uint8).read()
    return spoilt.write(1), gate, gate.step


def _transformed_filters(filters: Buffer, tile: Tile, width: int) -> tuple[Buffer, list[Call]]:
    """As (panels, points, input channels, width), in the order that the kernel reads them."""
    rows, columns, channels, count = filters.shape
    matrix = np.kron(*_transforms(tile).filters)
    taps, (whole, rest), calls = rows * columns, divmod(count, width), []
    if count != width:
        packed = temporary(filters.dtype, (whole + bool(rest), taps * channels, width))
        if rest:
            last = packed.view(packed.shape[1:], whole * packed.strides[0])
            calls += fill(last, constant(0, last.dtype))
            source = filters.view((), whole * width)
            calls += copy_strided(last, source, (taps * channels, rest), (width, 1), (count, 1))
        shape = whole, *packed.shape[1:]
        calls += copy_strided(packed, filters, shape, packed.strides, (width, count, 1))
        filters = packed
    out = temporary(filters.dtype, (whole + bool(rest), len(matrix), channels * width))
    (panels, points, size), walks = out.shape, (straight(out.shape[2]), straight(taps), straight(1))
    cut = Cut(BY_MATRICES, panels, (points * size, 0, taps * size))
    operands = out, constant(matrix, out.dtype), filters
    return out, [*calls, product(operands, (points, size, taps), walks, cut, (size, 1))]


def convolve(
    out: Buffer, pixels: Walk, patches: Patches, filters: Buffer, tile: Tile, wanted: Buffer | None
) -> tuple[Buffer, list[Call], Call]:
    """Which of the wanted images are still to be done, the calls that prepare the filters, and the
    call that does the rest. It declines a block in which it left any."""
    images, (channels, count), down = patches.items, filters.shape[2:], patches.down
    lanes, points = lanes_of(out.dtype), _transforms(tile).points
    height, vectors = choose_tile(count, lanes)
    width, v_point = vectors * lanes, channels + -channels % lanes
    # A vector to spare keeps tiles from competing for the same places in the cache.
    v_tile, m_tile = points * v_point + lanes, points * width + lanes
    transformed, calls = _transformed_filters(filters, tile, width)
    for call in calls:
        call.is_preparation = transformed.storage.nbytes < WORKING_BYTES
    # Filters that overflow the cache anyway must serve as many tiles as there is room for.
    budget = WORKING_BYTES * (3 if transformed.storage.nbytes > WORKING_BYTES else 1)
    most = min(max(budget // (4 * (v_tile + m_tile)) // height, 2), 8) * height
    spoilt, (tiling, _) = temporary(np.uint8, [images]), _tiling(1, pixels, tile)
    tiles = tiling.shape[1]
    room = [scratch(out.dtype, most * size) for size in (v_tile, m_tile)]
    arguments = (
        (out.write(pixels[0]), patches.corner.read(down[0]), transformed.read()),
        _gates(spoilt, wanted),
        (_corners(pixels, tiling), _corners(down, tiling), _within_images(patches, tiling, tile)),
        ((pixels[0], pixels[2::2]), (down[0], patches.across[:3:2]), (v_tile, v_point), m_tile),
        (tiles, most, channels, count),
        (*room, *[scratch(np.int64, MOST_TAKEN) for _ in range(3)]),
        _strided((most, m_tile), (most, v_tile), (channels, 1), (channels, width)),
    )
    last_vectors = (count - 1) % width // lanes + 1
    kernel = _winograd, tile, height, vectors, last_vectors, lanes
    cost = images * tiles * transformed.size / lanes / 6
    return spoilt, calls, Call(kernel, images, arguments, cost, -(-most // tiles))


def filter_gradient(
    partial: Buffer, patches: Patches, gradient: Buffer, tile: Tile, wanted: Buffer | None
) -> tuple[Buffer, Call]:
    """The same for `partial`, which holds the filters' gradient for each group of images."""
    (groups, _, _, channels, count), pixels, down = partial.shape, pixels_of(gradient), patches.down
    images = gradient.shape[0] // groups
    lanes, points = lanes_of(partial.dtype), _transforms(tile).points
    height, vectors = choose_tile(count, lanes)
    block = -(-channels // -(-channels // CHANNEL_BLOCK))
    width, v_point = vectors * lanes, block + -block % lanes
    v_tile, u_tile, m_point = (
        points * v_point + lanes,
        points * width + lanes,
        block * width + lanes,
    )
    spoilt, (tiling, shared) = temporary(np.uint8, [groups]), _tiling(images, pixels, tile)
    tiles = tiling.shape[1]
    most = -(-tiles // -(-tiles // max(WORKING_BYTES // 2 // (4 * (v_tile + u_tile)), 32)))
    lead = most + 2 * pixels.inner_size // tile[1][0]  # how many tiles ahead memory is fetched
    steps = images * pixels[0], images * down[0]
    arguments = (
        (partial.write(partial.strides[0]), patches.corner.read(steps[1]), gradient.read(steps[0])),
        _gates(spoilt, wanted),
        (
            _corners(pixels, tiling),
            _corners(down, tiling),
            _within(shared, shared + MAX_SIDE, tile[1][0] * count),
            _within_images(patches, tiling, tile),
        ),
        (
            (steps[0], pixels[2::2]),
            (steps[1], patches.across[:3:2]),
            (v_tile, v_point),
            u_tile,
            m_point,
        ),
        (tiles, most, channels, count, block, (lead, *(n // tiles for n in steps[::-1]))),
        tuple(scratch(partial.dtype, n) for n in (most * v_tile, most * u_tile, points * m_point)),
        _strided((block, width), (block, 1), (most, v_tile), (most, u_tile)),
    )
    kernel = _winograd_filter_gradient, tile, height, vectors, lanes
    cost = groups * tiles * points * channels * count / lanes / 6
    return spoilt, Call(kernel, groups, arguments, cost)
