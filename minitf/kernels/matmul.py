"""Matrix multiplication, C = A B. Convolutions are this kernel too.

A core can do two vector multiply-adds a cycle but little else, so each value loaded must be used
many times. Three nested ideas see to that.

1. A *tile* of C, a few rows by a few vectors, stays in registers while the loop runs down the
   shared dimension, the *depth*. Each turn loads one row of B and one value for each row of A, and
   every pair of them meets: a 6 by 4 tile does 24 multiply-adds for 10 loads.
2. The columns of B that a tile needs are first copied into a small contiguous *panel*, padded with
   zeros to the tile's width. The panel stays in the cache while every tile below uses it.
3. Rows and depth are taken in blocks, so that the part of A in use stays in the cache as well.

A is never copied. Its value (i, p) is read at `row_offsets[i] + depth_offsets[p]`, so a transposed
matrix, or the overlapping patches of an image, only need other offsets.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .calls import Buffer, Call, constant, scratch, temporary
from .copy import fill, transpose_square
from .elementwise import elementwise
from .host import cpu
from .lanes import compiled, inlined, lanes_of, load, multiply_add, splat, store, where
from .machine import after
from .reduce import add, reduce

ROW_BLOCK = 528  # a multiple of every tile's height
PANEL_BYTES = 64 * 1024
MAX_DEPTH_BLOCK = 1024
BY_ROWS, BY_COLUMNS, BY_MATRICES = range(3)  # what the kernel's items are


class Walk(NamedTuple):
    """The offsets along one dimension of a matrix, as three nested loops over memory."""

    outer_stride: int
    middle_size: int = 1
    middle_stride: int = 0
    inner_size: int = 1
    inner_stride: int = 0


def straight(stride: int) -> Walk:
    return Walk(0, 1, 0, 2**62, stride)


@compiled
def _list_offsets(offsets: Any, walk: Any, start: int, count: int) -> None:
    outer_stride, middle_size, middle_stride, inner_size, inner_stride = walk
    outer, middle, inner = 0, 0, 0
    if start:
        middle, inner = start // inner_size, start % inner_size
        outer, middle = middle // middle_size, middle % middle_size
    for index in range(count):
        offsets[index] = outer * outer_stride + middle * middle_stride + inner * inner_stride
        inner += 1
        if inner == inner_size:
            inner, middle = 0, middle + 1
            if middle == middle_size:
                middle, outer = 0, outer + 1


def _matmul(height: int, vectors: int, lanes: int, transposed_b: bool) -> Callable[..., None]:
    width = vectors * lanes
    spans = range(0, width, lanes)

    @inlined
    def rows_from(matrix: Any, offsets: Any, top: Any, rows: Any) -> Any:
        """A tile that hangs over the bottom edge repeats the last row, which does no harm."""
        picks = [where(top + row < rows, top + row, rows - 1) for row in range(height)]
        return tuple(matrix + offsets[pick] for pick in picks)

    @inlined
    def empty_tile(c: Any) -> Any:
        return ((splat(0, c.dtype, lanes),) * vectors,) * height

    @inlined
    def add_products(tile: Any, a_rows: Any, offset: Any, panel_row: Any) -> Any:
        b = [load(panel_row + span, lanes) for span in spans]
        return tuple(
            tuple(multiply_add(b_part, a, total) for b_part, total in zip(b, totals))
            for a, totals in zip([row[offset] for row in a_rows], tile)
        )

    @inlined
    def add_earlier(tile: Any, c_rows: Any, columns: Any) -> Any:
        return tuple(
            tuple(total + load(row + s, lanes, columns - s) for s, total in zip(spans, totals))
            for row, totals in zip(c_rows, tile)
        )

    @inlined
    def store_tile(tile: Any, c_rows: Any, columns: Any) -> None:
        for row, totals in zip(c_rows, tile):
            for span, total in zip(spans, totals):
                store(row + span, total, columns - span)

    @inlined
    def pack_row(panel_row: Any, b_row: Any, columns: Any) -> None:
        for span in spans:
            store(panel_row + span, load(b_row + span, lanes, columns - span))

    def kernel(items: int, arguments: Any) -> None:
        (c, a, b, panel), tables, sizes, split, matrix_steps, walks, b_column_stride = arguments[0]
        c_offsets, a_offsets, a_depths, b_depths = tables
        c_row_walk, a_row_walk, a_depth_walk, b_depth_walk = walks
        m, n, k, depth_block = sizes
        m *= items if split == BY_ROWS else 1
        n *= items if split == BY_COLUMNS else 1
        for _ in range(items if split == BY_MATRICES else 1):
            for first_row in range(0, m, ROW_BLOCK):
                rows = min(ROW_BLOCK, m - first_row)
                _list_offsets(c_offsets, c_row_walk, first_row, rows)
                _list_offsets(a_offsets, a_row_walk, first_row, rows)
                for first_depth in range(0, k, depth_block):
                    depth = min(depth_block, k - first_depth)
                    _list_offsets(a_depths, a_depth_walk, first_depth, depth)
                    _list_offsets(b_depths, b_depth_walk, first_depth, depth)
                    for left in range(0, n, width):
                        columns = n - left
                        if transposed_b:
                            for span in range(0, min(width, columns), lanes):
                                for p in range(0, depth, lanes):
                                    source = after(b, (left + span) * b_column_stride + b_depths[p])
                                    target = after(panel, p * width + span)
                                    transpose_square(
                                        target, width, source, b_column_stride,
                                        columns - span, depth - p,
                                    )  # fmt: skip
                        else:
                            for p in range(depth):
                                b_row = after(b, b_depths[p] + left)
                                pack_row(after(panel, p * width), b_row, columns)
                        for top in range(0, rows, height):
                            a_rows = rows_from(a, a_offsets, top, rows)
                            tile = empty_tile(c)
                            for p in range(depth):
                                panel_row = after(panel, p * width)
                                tile = add_products(tile, a_rows, a_depths[p], panel_row)
                            c_rows = rows_from(after(c, left), c_offsets, top, rows)
                            if first_depth:
                                tile = add_earlier(tile, c_rows, columns)
                            store_tile(tile, c_rows, columns)
            c, a = after(c, matrix_steps[0]), after(a, matrix_steps[1])
            b = after(b, matrix_steps[2])

    return kernel


def _choose_tile(n: int, lanes: int) -> tuple[int, int]:
    """Rows and vectors: as many totals as the registers hold, and few wasted columns."""
    needed = -(-n // lanes)
    if needed == 1:
        return 8, 1  # eight chains of additions are the fewest that hide their latency
    if cpu().vector_registers < 32:
        return 6, 2
    return (6, 4) if -needed % 4 <= needed // 8 + (needed % 2) else (8, 2)


def product(
    operands: tuple[Buffer, Buffer, Buffer],
    sizes: tuple[int, int, int],
    walks: tuple[Walk, Walk, Walk, Walk],
    split: int,
    items: int,
    steps: tuple[int, int, int],
    b_column_stride: int = 1,
) -> Call:
    """The kernel in full generality.

    `operands` are C, A and B, and `steps` how far each moves on an item. `sizes` are the rows,
    columns and depth of one item. `walks` cover C's rows, A's rows, A's depth and B's depth.
    """
    (c, a, b), (m, n, k) = operands, sizes
    lanes = lanes_of(c.dtype)
    height, vectors = _choose_tile(n * items if split == BY_COLUMNS else n, lanes)
    width = vectors * lanes
    deepest = min(PANEL_BYTES // (width * c.dtype.itemsize), MAX_DEPTH_BLOCK)
    depth_block = -(-k // -(-k // deepest))  # equal blocks, so that the last is no sliver
    tables = [scratch(np.int64, size) for size in (ROW_BLOCK, ROW_BLOCK, depth_block, depth_block)]
    panel = scratch(c.dtype, depth_block * width)
    arguments = (
        (c.write(steps[0]), a.read(steps[1]), b.read(steps[2]), panel),
        tuple(tables),
        (m, n, k, depth_block),
        split,
        steps,
        tuple(map(tuple, walks)),
        b_column_stride,
    )
    vector_count = items * n / lanes if split == BY_COLUMNS else items * -(-n // lanes)
    cost = vector_count * max(m, 1 if split == BY_ROWS else height) * (k + 4) / 6
    # Every block of rows packs B again, which many rows must repay if B is large.
    rows_wanted = 48 if k * n < 32_768 else ROW_BLOCK // 2
    grain = {BY_ROWS: -(-rows_wanted // m), BY_COLUMNS: -(-4 * width // n), BY_MATRICES: 1}[split]
    kernel = _matmul, height, vectors, lanes, b_column_stride != 1
    return Call(kernel, items, arguments, cost, grain)


def _multiply(x: Any, y: Any) -> Any:
    return x * y


def matmul(c: Buffer, a: Buffer, b: Buffer, transpose_a: bool, transpose_b: bool) -> list[Call]:
    """For stacks of shape (matrices, rows, columns); a stack of one is used for all."""
    matrices, m, n = c.shape
    k = a.shape[1 if transpose_a else 2]
    if k == 0:
        return fill(c, constant(0, c.dtype))
    if b.shape[0] == 1 and not transpose_a:
        matrices, m = 1, matrices * m
    # A matrix of one row or column is its own transpose in memory.
    transpose_a, transpose_b = transpose_a and min(m, k) > 1, transpose_b and min(n, k) > 1
    if matrices == 1 and n == 1 and m > 1 and transpose_a:  # Cᵀ = Bᵀ Aᵀ fills the lanes
        return matmul(c.view((1, 1, m)), b.view((1, 1, k)), a.view((1, k, m)), False, False)
    if matrices == 1 and n == 1 and k >= 16:  # dot products: the lanes go along the depth
        terms = temporary(c.dtype, (m, k))
        calls = elementwise(_multiply, [terms], [a.view((m, k)), b.view((k,))])
        return calls + reduce(add, 0, c, terms, [1])

    a_row, a_depth = (1, m) if transpose_a else (k, 1)
    b_depth, b_column = (1, k) if transpose_b else (n, 1)
    walks = straight(n), straight(a_row), straight(a_depth), straight(b_depth)
    if matrices > 1:
        steps = m * n, m * k * (a.shape[0] > 1), k * n * (b.shape[0] > 1)
        return [product((c, a, b), (m, n, k), walks, BY_MATRICES, matrices, steps, b_column)]
    if m >= min(n, 96) or k * n < 32_768:
        return [product((c, a, b), (1, n, k), walks, BY_ROWS, m, (n, a_row, 0), b_column)]
    return [product((c, a, b), (m, 1, k), walks, BY_COLUMNS, n, (1, 0, b_column), b_column)]
