"""How a product of plain matrices is cut into items, and which kernel takes them.

Threads can divide the rows, the columns or the depth. Whatever is not divided, every one of them
has to read: all of B, all of A, or each other's partial sums.
The depth is divided where its partial sums are the least to read.
"""

import math
import operator

from . import tuned
from .copy import copy_strided, fill
from .elementwise import elementwise
from .matmul import (
    BY_COLUMNS,
    BY_MATRICES,
    BY_ROWS,
    SMALL_B,
    Cut,
    depth_block_for,
    depth_block_for_transposed,
    product,
    straight,
)
from .reduce import add, reduce
from .runtime import threads
from .runtime.calls import Buffer, Call, constant, temporary
from .runtime.lanes import lanes_of
from .tuned import zero_skipping

MANY_PARTS = 8  # of the depth: enough for any number of threads
TALL_BLOCK = 128 << 10  # values of A and B in one part of a long depth, to stay in the cache
SMALL_SIDE = 512  # of a C whose blocks stay in the cache, to be added to many times
WORTH_A_LOOK = 1 << 20  # multiply-adds; for fewer, looking for zeros does not pay


def as_rows(x: Buffer) -> Buffer:
    """A stack of one matrix, in which every axis but the last counts as rows."""
    return x.view((1, math.prod(x.shape[:-1]), x.shape[-1]))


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
    lanes = lanes_of(c.dtype)
    is_narrow = n == 1 < m or (n < lanes - 3 and min(m, k) >= 128)
    if matrices == 1 and transpose_a and is_narrow:  # Cᵀ = Bᵀ A fills the lanes, where C would not
        turned = temporary(c.dtype, (1, n, m)) if n > 1 else c.view((1, 1, m))
        b = b.view((1, n, k) if transpose_b else (1, k, n))
        calls = matmul(turned, b, a.view((1, k, m)), not transpose_b, False)
        return calls + (copy_strided(c, turned, (m, n), (n, 1), (1, m)) if n > 1 else [])
    if matrices == 1 and n == 1 and k >= 16:  # dot products: the lanes go along the depth
        terms = temporary(c.dtype, (m, k))
        calls = elementwise(operator.mul, [terms], [a.view((m, k)), b.view((k,))])
        return calls + reduce(add, 0, c, terms, [1])

    a_strides, b_strides = (1, m) if transpose_a else (k, 1), (1, k) if transpose_b else (n, 1)
    depth_block = _even_depth_block(m, n, k, lanes)

    def calls_for(c: Buffer, cut: Cut, depth: int = k, start: int = 0) -> list[Call]:
        operands = c, a.view((), start * a_strides[1]), b.view((), start * b_strides[0])
        return _calls(operands, (m, n, depth), cut, a_strides, b_strides, depth_block)

    if matrices > 1:
        steps = m * n, m * k * (a.shape[0] > 1), k * n * (b.shape[0] > 1)
        return calls_for(c, Cut(BY_MATRICES, matrices, steps))
    if m >= min(n, 96) or (k * n <= SMALL_B and m >= 24):
        cut = Cut(BY_ROWS, m, (n, a_strides[0], 0))
    else:
        cut = Cut(BY_COLUMNS, n, (1, 0, b_strides[1]))
    # A weight's update goes by its rows, so the depth also keeps each row with one thread.
    shared = k * m if transpose_a else k * n if m <= 4 * n else 0
    parts, rest = divmod(k, depth_block)
    if rest or (parts < MANY_PARTS and parts % 2) or parts * m * n + SMALL_B >= shared:
        return calls_for(c, cut)
    # Only the shape has decided the parts, so the threads do not change the order of additions.
    partial = temporary(c.dtype, (parts, m * n))
    if parts >= MANY_PARTS or parts % threads.count_for(m * k * n / lanes / 6) == 0:
        steps = m * n, depth_block * a_strides[1], depth_block * b_strides[0]
        calls = calls_for(partial, Cut(BY_MATRICES, parts, steps), depth_block)
    else:
        starts = [(partial.view((), i * m * n), i * depth_block) for i in range(parts)]
        calls = [call for to, at in starts for call in calls_for(to, cut, depth_block, at)]
    return calls + reduce(add, 0, c, partial, [0])


def _even_depth_block(m: int, n: int, k: int, lanes: int) -> int:
    """If it can be had, a depth that goes into k an even number of times."""
    deepest = depth_block_for(k, min(-(-n // lanes), 4))
    if k > 4 * max(m, n):
        deepest = min(deepest, max(TALL_BLOCK // (m + n), 64))
    fewest = -(-k // deepest)
    even = range(fewest + fewest % 2, 2 * fewest + 1, 2) if k >= 256 else ()
    return next((k // parts for parts in even if k % parts == 0), -(-k // fewest))


def _calls(
    operands: tuple[Buffer, Buffer, Buffer],
    sizes: tuple[int, int, int],
    cut: Cut,
    a_strides: tuple[int, int],
    b_strides: tuple[int, int],
    depth_block: int,
) -> list[Call]:
    (c, a, b), (m, n, k) = operands, sizes
    lanes = lanes_of(c.dtype)
    if a_strides[1] > 1 and min(m, n) <= SMALL_SIDE:
        depth_block = depth_block_for_transposed(depth_block, n, lanes)
    walks = straight(n), straight(a_strides[0]), straight(a_strides[1])
    # The columns left over after the last wide tile get a narrow tile of their own.
    spare = n % (4 * lanes)
    has_spare = cut.by != BY_COLUMNS and 0 < spare <= 3 * lanes < n
    calls = []
    for left, columns in [(0, n - spare), (n - spare, spare)] if has_spare else [(0, n)]:
        part = c.view((), left), a, b.view((), left * b_strides[1])
        one_item = 1 if cut.by == BY_ROWS else m, 1 if cut.by == BY_COLUMNS else columns, k
        calls.append(product(part, one_item, walks, cut, b_strides, depth_block=depth_block))
    is_small = n <= 3 * lanes or min(m, k) < 16 or m * n * k < WORTH_A_LOOK
    if is_small or "zero_skipping" in tuned.switched_off:
        return calls
    attempt = zero_skipping.attempt(operands, sizes, cut, a_strides, b_strides, depth_block)
    return [attempt.or_else(calls)]
