"""A matrix product that passes over the zeros of A. Four fifths of MNIST's pixels are zero.

A row of C is the sum of the rows of B, each times one value of A. So a row of A becomes a *mask*,
a word with a bit for each non-zero, and a loop over those bits adds up only the rows that count.
Each value of B that is loaded is then used once, not once for each row of a tile. That is as quick
only from the first-level cache, so B is taken 64 rows and a few vectors at a time.

The additions are those of matmul.py, in the same order, so the result is the same to the bit. The
exception would be a zero that meets an infinity or a NaN: any of those in B ends the attempt.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..copy import lanes_in, transpose_block
from ..matmul import BY_COLUMNS, BY_MATRICES, BY_ROWS, CHAINS, Cut
from ..reduce import add
from ..runtime.calls import Buffer, Call, scratch
from ..runtime.lanes import (
    INT64,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    Vectors,
    as_word,
    compiled,
    fold,
    inlined,
    intrinsic,
    lanes_of,
    load,
    lowest_bit,
    multiply_add,
    splat,
    store,
    where,
)
from ..runtime.machine import after

WORD = 64  # bits in a mask
ROW_BLOCK, COLUMN_BLOCK = 128, 2  # rows, and spans of columns, whose sums are kept at once
SAMPLES = 24  # vectors of A, to guess how dense it is
# In multiply-adds of the dense product: the cost of a non-zero, and of copying a value of B.
NON_ZERO_COST, COPY_COST = 1.55, 3


@inlined
def _mask_of(row: Pointer, count: Number) -> Vector:
    lanes, mask = lanes_of(row.dtype), splat(0, INT64)
    for at in range(0, WORD, lanes):
        mask |= as_word(load(row + at, lanes, count - at) != 0) << at
    return mask


@inlined
def _no_bits(a: Pointer) -> Vector:
    return splat(0, INT64, lanes_of(a.dtype))


@inlined
def _with_bit(masks: Vector, column: Pointer, count: Number, bit: Number) -> Vector:
    return where(load(column, masks.lanes, count) != 0, masks | (1 << bit), masks)


@inlined
def _store_masks(target: Pointer, masks: Vector) -> None:
    store(target, masks)


@compiled
def find_non_zeros(masks: Pointer, a: Pointer, strides: Arguments, rows: int, depth: int) -> None:
    """A mask for each row of A, of up to WORD values. `masks` needs room for a vector to spare."""
    if strides[1] == 1:
        for row in range(rows):
            masks[row] = _mask_of(after(a, row * strides[0]), depth)
    else:  # A is transposed: each lane builds the mask of one row
        for top in range(0, rows, lanes_in(a)):
            found = _no_bits(a)
            for p in range(min(depth, WORD)):
                found = _with_bit(found, after(a, top + p * strides[1]), rows - top, p)
            _store_masks(after(masks, top), found)


@inlined
def _count_non_zeros(values: Pointer, count: Number) -> Vector:
    return intrinsic("ctpop", as_word(load(values, lanes_of(values.dtype), count, 1) != 0))


@compiled
def _density(a: Pointer, strides: Arguments, rows: int, depth: int) -> float:
    """The share of non-zeros in some vectors that are scattered over A."""
    lines, length = (rows, depth) if strides[1] == 1 else (depth, rows)
    found, lanes, stride = 0, lanes_in(a), max(strides[0], strides[1])
    for sample in range(SAMPLES):
        at = max(length - lanes, 0) * (sample * 7 % SAMPLES) // SAMPLES
        found += _count_non_zeros(after(a, lines * sample // SAMPLES * stride + at), length - at)
    return found / (SAMPLES * lanes)


def spans_of(vectors: int, lanes: int) -> tuple[Callable[..., Any], ...]:
    """Functions on a span of so many vectors: zeros, a load and a store. `columns` may be None."""
    spans = range(0, vectors * lanes, lanes)

    @inlined
    def zeros(x: Pointer) -> Vectors:
        return (splat(0, x.dtype, lanes),) * vectors

    @inlined
    def load_row(row: Pointer, columns: Number) -> Vectors:
        counts = [None if columns is None else columns - span for span in spans]
        return tuple(load(row + span, lanes, count) for span, count in zip(spans, counts))

    @inlined
    def store_row(row: Pointer, values: Vectors, columns: Number) -> None:
        for span, vector in zip(spans, values):
            store(row + span, vector, None if columns is None else columns - span)

    return zeros, load_row, store_row


@inlined
def add_multiple(totals: Vectors, values: Vectors, factor: Number) -> Vectors:
    return tuple(multiply_add(x, factor, total) for x, total in zip(values, totals))


@inlined
def _is_nan(totals: Vectors) -> Vector:
    total = fold(sum(totals[1:], totals[0]), add)
    return total != total


def _sparse_matmul(vectors: int, lanes: int, transposed_b: bool) -> Kernel:
    width = vectors * lanes
    zeros, load_row, store_row = spans_of(vectors, lanes)

    @compiled
    def pack_if_finite(
        panel: Pointer, b: Pointer, strides: Arguments, depth: int, columns: int
    ) -> bool:
        if transposed_b:
            transpose_block(panel, width, b, strides[1], min(columns, width), depth)
        nothing = zeros(b)
        for p in range(depth):
            row = after(panel, p * width)
            values = load_row(row if transposed_b else after(b, p * strides[0]), columns)
            store_row(row, values, None)
            nothing = add_multiple(nothing, values, 0)
        return not _is_nan(nothing)

    @compiled
    def multiply_rows(
        c: Pointer, a: Pointer, sums: Pointer, sizes: Arguments, stage: Arguments, given: Arguments
    ) -> None:
        """Add one word's worth of the depth to the sums. After the last, they go to C."""
        (rows, columns), (is_first, is_last, adds_to_c) = sizes, stage
        (masks, panel, _), a_strides, _, c_stride = given
        for row in range(rows):
            kept, a_row = after(sums, row * width), after(a, row * a_strides[0])
            totals = zeros(sums) if is_first else load_row(kept, None)
            mask = masks[row]
            while mask:  # all the time goes here
                p = lowest_bit(mask)
                values = load_row(after(panel, p * width), None)
                totals = add_multiple(totals, values, a_row[p * a_strides[1]])
                mask &= mask - 1
            if is_last:
                c_row = after(c, row * c_stride)
                if adds_to_c:
                    totals = add_multiple(totals, load_row(c_row, columns), 1)
                store_row(c_row, totals, columns)
            else:
                store_row(kept, totals, None)

    @compiled
    def multiply_block(
        c: Pointer, a: Pointer, b: Pointer, sizes: Arguments, adds_to_c: bool, given: Arguments
    ) -> bool:
        rows, n, k = sizes
        (masks, panel, sums), a_strides, b_strides, _ = given
        for done in range(0, k, WORD):
            depth, a_part = min(WORD, k - done), after(a, done * a_strides[1])
            find_non_zeros(masks, a_part, a_strides, rows, depth)
            stage = done == 0, done + depth == k, adds_to_c
            for left in range(0, n, width):
                b_part = after(b, done * b_strides[0] + left * b_strides[1])
                if not pack_if_finite(panel, b_part, b_strides, depth, n - left):
                    return False
                own = after(sums, left * rows)
                multiply_rows(after(c, left), a_part, own, (rows, n - left), stage, given)
        return True

    @compiled
    def multiply(c: Pointer, a: Pointer, b: Pointer, sizes: Arguments, given: Arguments) -> bool:
        m, n, k, depth_block = sizes
        _, a_strides, b_strides, c_stride = given
        row_block = -(-m // -(-m // ROW_BLOCK))
        for top in range(0, m, row_block):
            for left in range(0, n, COLUMN_BLOCK * width):
                for done in range(0, k, depth_block):
                    columns = min(COLUMN_BLOCK * width, n - left)
                    block = min(row_block, m - top), columns, min(depth_block, k - done)
                    c_block = after(c, top * c_stride + left)
                    a_block = after(a, top * a_strides[0] + done * a_strides[1])
                    b_block = after(b, done * b_strides[0] + left * b_strides[1])
                    if not multiply_block(c_block, a_block, b_block, block, done > 0, given):
                        return False
        return True

    def kernel(items: int, arguments: Arguments) -> int:
        (c, a, b), (m, n, k, depth_block), split, steps, given = arguments[0]
        m = items if split == BY_ROWS else m
        n = items if split == BY_COLUMNS else n
        if _density(a, given[1], m, k) * NON_ZERO_COST + COPY_COST / m > 1:
            return 0
        for _ in range(items if split == BY_MATRICES else 1):
            if not multiply(c, a, b, (m, n, k, depth_block), given):
                return 0
            c, a, b = after(c, steps[0]), after(a, steps[1]), after(b, steps[2])
        return 1

    return kernel


def attempt(
    operands: tuple[Buffer, Buffer, Buffer],
    sizes: tuple[int, int, int],
    cut: Cut,
    a_strides: tuple[int, int],
    b_strides: tuple[int, int],
    depth_block: int,
) -> Call:
    """A call that declines any block whose A has too few zeros, or whose B is not finite."""
    (c, a, b), (split, items, steps), n = operands, cut, sizes[1]
    lanes = lanes_of(c.dtype)
    needed = -(-n // (2 * lanes if split == BY_COLUMNS else lanes))
    vectors = -(-needed // -(-needed // CHAINS))  # equal spans, none wider than is of use
    width = vectors * lanes
    room = (
        scratch(np.int64, ROW_BLOCK + lanes),
        scratch(c.dtype, WORD * width),
        scratch(c.dtype, ROW_BLOCK * COLUMN_BLOCK * width),
    )
    moving = c.write(steps[0]), a.read(steps[1]), b.read(steps[2])
    arguments = moving, (*sizes, depth_block), split, steps, (room, a_strides, b_strides, n)
    return Call((_sparse_matmul, vectors, lanes, b_strides[1] != 1), items, arguments, 0)
