"""Matrix multiplication, C = A B. Convolutions are this kernel too.

A core can do two vector multiply-adds a cycle but little else, so each value loaded must be used
many times. Three nested ideas see to that.

1. A *tile* of C, a few rows by a few vectors, stays in registers while the loop runs down the
   shared dimension, the *depth*. Each turn loads one row of B and one value for each row of A, and
   every pair of them meets: a 6 by 4 tile does 24 multiply-adds for 10 loads.
2. The columns of B that a tile needs are a *panel*, which stays in the cache while every tile
   below uses it. It is first *packed*: copied side by side, padded with zeros to the tile's width.
3. Rows and depth are taken in blocks, so that the part of A in use stays in the cache as well.

A is never copied. Its value (i, p) is read at `row_offsets[i] + depth_offsets[p]`, so a transposed
matrix, or the overlapping patches of an image, only need other offsets.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .copy import transpose_block
from .runtime.calls import Buffer, Call, Operand, constant, scratch
from .runtime.host import cpu
from .runtime.lanes import (
    INT64,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Pointers,
    Vectors,
    compiled,
    counting,
    inlined,
    lanes_of,
    load,
    multiply_add,
    splat,
    store,
)
from .runtime.machine import after, prefetch

CHAINS = 8  # of additions at once: the fewest that hide their latency
SLACK = 8  # offsets after the end of a table: the most by which a tile overhangs
LINE = 16  # float32 values in a cache line
ROW_BLOCK = 528  # a multiple of the usual tiles' heights
PANEL_BYTES = 128 << 10  # 32 to 256 KB were within 5% of each other on 1,000-wide layers
MAX_DEPTH_BLOCK = 1024
SHALLOW = 64
LONG_DEPTH = 128  # repays fetching the tile's place in C while the products are added up
FEW_ROWS = 256  # too few to repay copying a panel that could be read where it is
SMALL_B = 32_768  # values: it stays in the cache, so blocks of rows can be small
BY_ROWS, BY_COLUMNS, BY_MATRICES = range(3)
ALWAYS = constant(1, np.uint8).read()

Tile = tuple[Vectors, ...]  # rows of totals


class Cut(NamedTuple):
    """What a call's items are."""

    by: int
    items: int
    steps: tuple[int, int, int]  # how far C, A and B move on an item


class Walk(NamedTuple):
    """The offsets along one dimension of a matrix, as three nested loops over memory."""

    outer_stride: int
    middle_size: int = 1
    middle_stride: int = 0
    inner_size: int = 1
    inner_stride: int = 0

    def offsets(self) -> np.ndarray:
        """Those of one turn of the outer loop."""
        middle = np.arange(self.middle_size, dtype=np.int64)[:, None] * self.middle_stride
        return (middle + np.arange(self.inner_size) * self.inner_stride).ravel()


@functools.lru_cache(256)
def straight(stride: int) -> Walk:
    return Walk(0, 1, 0, 2**62, stride)


def table_of(offsets: np.ndarray) -> Operand:
    """Offsets as `list_offsets` leaves them."""
    return constant(np.append(offsets, [offsets[-1]] * SLACK), np.int64).read()


@inlined
def _store_offsets(offsets: Pointer, first: Number, stride: Number) -> None:
    store(offsets, counting(INT64, SLACK) * stride + first)


@compiled
def list_offsets(offsets: Pointer, walk: Arguments, start: int, count: int) -> None:
    """The last is repeated, for a tile that hangs over the bottom edge. That does no harm."""
    outer_stride, middle_size, middle_stride, inner_size, inner_stride = walk
    outer, middle, inner, done = 0, 0, 0, 0
    if start:
        middle, inner = start // inner_size, start % inner_size
        outer, middle = middle // middle_size, middle % middle_size
    while done < count:
        first = outer * outer_stride + middle * middle_stride + inner * inner_stride
        _store_offsets(after(offsets, done), first, inner_stride)
        listed = min(inner_size - inner, SLACK)
        inner, done = inner + listed, done + listed
        if inner == inner_size:
            inner, middle = 0, middle + 1
            if middle == middle_size:
                middle, outer = 0, outer + 1
    _store_offsets(after(offsets, count), offsets[count - 1], 0)


def rows_of_tile(height: int) -> Callable[..., Pointers]:
    @inlined
    def rows_from(matrix: Pointer, offsets: Pointer, top: Number) -> Pointers:
        return tuple(matrix + offsets[top + row] for row in range(height))

    return rows_from


def tile_multiplier(height: int, vectors: int, lanes: int) -> Callable[..., None]:
    """The function that computes one tile of this size."""
    spans, rows_from = range(0, vectors * lanes, lanes), rows_of_tile(height)

    @inlined
    def empty_tile(c: Pointer) -> Tile:
        return ((splat(0, c.dtype, lanes),) * vectors,) * height

    @inlined
    def add_products(tile: Tile, a_rows: Pointers, offset: Number, panel_row: Pointer) -> Tile:
        b = [load(panel_row + span, lanes) for span in spans]
        return tuple(
            tuple(multiply_add(b_part, a, total) for b_part, total in zip(b, totals))
            for a, totals in zip([row[offset] for row in a_rows], tile)
        )

    @inlined
    def add_earlier(tile: Tile, c_rows: Pointers, columns: Number) -> Tile:
        return tuple(
            tuple(total + load(row + s, lanes, columns - s) for s, total in zip(spans, totals))
            for row, totals in zip(c_rows, tile)
        )

    @inlined
    def store_tile(tile: Tile, c_rows: Pointers, columns: Number) -> None:
        for row, totals in zip(c_rows, tile):
            for span, total in zip(spans, totals):
                store(row + span, total, columns - span)

    @inlined
    def fetch_tile(c_rows: Pointers) -> None:
        for row, span in itertools.product(c_rows, [*spans, vectors * lanes - 1]):
            prefetch(row, span)

    @compiled
    def multiply_tile(top: int, ahead: Pointer, job: Arguments, tables: Arguments) -> None:
        c, a, panel, stride, columns, depth, is_first = job
        c_offsets, a_offsets, a_depths, b_lines = tables
        a_rows, tile = rows_from(a, a_offsets, top), empty_tile(c)
        if depth >= LONG_DEPTH:
            fetch_tile(rows_from(c, c_offsets, top))
        for p in range(depth):  # all the time goes here
            tile = add_products(tile, a_rows, a_depths[p], after(panel, p * stride))
            if vectors > 1:  # if A is transposed, this is for a later tile
                prefetch(a_rows[0], a_depths[p] + 2 * LINE)
            if vectors > 2:
                prefetch(ahead, b_lines[p])
        c_rows = rows_from(c, c_offsets, top)
        if not is_first:
            tile = add_earlier(tile, c_rows, columns)
        store_tile(tile, c_rows, columns)

    return multiply_tile


def _matmul(height: int, vectors: int, lanes: int, transposed_b: bool) -> Kernel:
    width = vectors * lanes
    spans = range(0, width, lanes)
    short = -(-CHAINS // vectors)  # the height of a tile for the last few rows
    has_short = short < height  # as a plain constant, so that Numba drops the branch unseen
    tall_tile, short_tile = (tile_multiplier(rows, vectors, lanes) for rows in (height, short))

    @inlined
    def pack_row(panel_row: Pointer, b_row: Pointer, columns: Number) -> None:
        for span in spans:
            store(panel_row + span, load(b_row + span, lanes, columns - span))

    @compiled
    def pack(panel: Pointer, b: Pointer, b_strides: Arguments, depth: int, columns: int) -> None:
        if transposed_b:
            transpose_block(panel, width, b, b_strides[1], min(width, columns), depth)
        else:
            for p in range(depth):
                pack_row(after(panel, p * width), after(b, p * b_strides[0]), columns)

    @compiled
    def multiply_block(
        c: Pointer, a: Pointer, b: Pointer, sizes: Arguments, is_first: bool, given: Arguments
    ) -> None:
        """A block of rows of C, for a block of the depth."""
        rows, n, depth = sizes
        tables, room, b_strides, in_place = given
        for left in range(0, n, width):
            columns = n - left
            panel, stride = after(b, left * b_strides[1]), b_strides[0]
            # While this panel is in use, the next is fetched: beside it, or else below.
            coming = (
                after(panel, width * b_strides[1]) if columns > width else after(b, depth * stride)
            )
            if columns < width or not in_place:
                pack(room, panel, b_strides, depth, columns)
                panel, stride = room, width
            job = after(c, left), a, panel, stride, columns, depth, is_first
            spare = rows % height
            tall_rows = rows - spare if spare + -spare % short < height else rows
            for top in range(0, tall_rows, height):
                ahead = after(coming, top // height % vectors * lanes * b_strides[1])
                tall_tile(top, ahead, job, tables)
            if has_short:
                for top in range(tall_rows, rows, short):
                    short_tile(top, coming, job, tables)

    def kernel(items: int, arguments: Arguments) -> None:
        (c, a, b, wanted, c_offsets, room), sizes, steps, walks, b_strides = arguments[0]
        m, n, k, depth_block, split, in_place = sizes
        a_offsets = after(c_offsets, ROW_BLOCK + SLACK)
        a_depths = after(a_offsets, ROW_BLOCK + SLACK)
        b_lines = after(a_depths, depth_block + SLACK)
        given = (c_offsets, a_offsets, a_depths, b_lines), room, b_strides, in_place
        m *= items if split == BY_ROWS else 1
        n *= items if split == BY_COLUMNS else 1
        if vectors > 2:  # an address in each cache line of one vector's span of a panel
            for p in range(depth_block):
                within = p % lanes * b_strides[1] if transposed_b else lanes - 1
                b_lines[p] = p * b_strides[0] + within
        for matrix in range(items if split == BY_MATRICES else 1):
            for first_row in range(0, m if wanted[matrix * steps[3]] else 0, ROW_BLOCK):
                rows = min(ROW_BLOCK, m - first_row)
                list_offsets(c_offsets, walks[0], first_row, rows)
                list_offsets(a_offsets, walks[1], first_row, rows)
                for done in range(0, k, depth_block):
                    depth = min(depth_block, k - done)
                    list_offsets(a_depths, walks[2], done, depth)
                    b_block = after(b, done * b_strides[0])
                    multiply_block(c, a, b_block, (rows, n, depth), done == 0, given)
            c, a, b = after(c, steps[0]), after(a, steps[1]), after(b, steps[2])

    return kernel


@functools.lru_cache(256)
def choose_tile(n: int, lanes: int) -> tuple[int, int]:
    """Rows and vectors: as many totals as the registers hold, and few wasted columns."""
    needed = -(-n // lanes)
    if needed == 1:
        return CHAINS, 1
    if cpu().vector_registers < 32:
        return 6, 2
    # The time is that of the columns with their padding, and narrow tiles load more.
    tiles = {(6, 4): 1.06, (6, 3): 1.11, (8, 2): 1.25, (5, 5): 1.1}
    return min(tiles, key=lambda tile: (needed + -needed % tile[1]) * tiles[tile])


def depth_block_for(k: int, vectors: int) -> int:
    deepest = min(PANEL_BYTES // (vectors * cpu().vector_bytes), MAX_DEPTH_BLOCK)
    return -(-k // -(-k // deepest))  # equal blocks, so that the last is no sliver


def depth_block_for_transposed(k: int, n: int, lanes: int) -> int:
    """A transposed A takes a cache line at every turn. With a wide panel that is more than the
    second-level cache can supply, so both are kept in the first."""
    return -(-k // -(-k // SHALLOW)) if n > 2 * lanes else k


def product(
    operands: tuple[Buffer, Buffer, Buffer],
    sizes: tuple[int, int, int],
    walks: tuple[Walk, Walk, Walk],
    cut: Cut,
    b_strides: tuple[int, int],
    wanted: Buffer | None = None,
    depth_block: int = 0,
) -> Call:
    """The kernel in full generality.

    `operands` are C, A and B. `sizes` are the rows, columns and depth of one item. `walks` cover
    C's rows, A's rows and A's depth.
    If the items are matrices, those whose byte in `wanted` is 0 are passed over.
    """
    (c, a, b), (m, n, k), (split, items, steps) = operands, sizes, cut
    lanes = lanes_of(c.dtype)
    height, vectors = choose_tile(n * items if split == BY_COLUMNS else n, lanes)
    width = vectors * lanes
    depth_block = min(depth_block or depth_block_for(k, vectors), k)
    tables = scratch(INT64, 2 * (ROW_BLOCK + SLACK) + 2 * (depth_block + SLACK))
    panel = scratch(c.dtype, depth_block * width)
    rows = m * items if split == BY_ROWS else m
    # Rows that are a multiple of 2 KB apart would all compete for the same places in the cache.
    is_handy = rows <= FEW_ROWS and b_strides[0] * c.dtype.itemsize % 2048
    in_place = b_strides[1] == 1 and (b_strides[0] == width or is_handy)
    gate = wanted.read(1) if wanted else ALWAYS
    arguments = (
        (c.write(steps[0]), a.read(steps[1]), b.read(steps[2]), gate, tables, panel),
        (m, n, k, depth_block, split, int(bool(in_place))),
        (*steps, gate.step),
        tuple(map(tuple, walks)),
        b_strides,
    )
    vector_count = items * n / lanes if split == BY_COLUMNS else items * -(-n // lanes)
    cost = vector_count * max(m, 1 if split == BY_ROWS else height) * (k + 4) / 6
    # Every block of rows goes through all of B, which many rows must repay if B is large.
    least_rows = 96 if k * n <= SMALL_B else ROW_BLOCK // 2
    grain = {BY_ROWS: -(-least_rows // m), BY_COLUMNS: -(-4 * width // n), BY_MATRICES: 1}[split]
    kernel = _matmul, height, vectors, lanes, b_strides[1] != 1
    return Call(kernel, items, arguments, cost, grain)
