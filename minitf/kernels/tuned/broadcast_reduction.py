"""A reduction of a formula whose operands broadcast, without the broadcast ever being in memory.

The distances between m points and n others are a sum over m n d differences, made of only
(m + n) d values. So the operands are small enough to lay out afresh, with the lanes along an axis
of the result, and the sums stay in registers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .. import tuned
from ..copy import copy_strided
from ..elementwise import Expression, broadcast_strides, evaluate
from ..reduce import ROW_CHUNK, Combine
from ..runtime.calls import Buffer, Call, merge_axes, temporary
from ..runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Pointers,
    Vector,
    Vectors,
    inlined,
    lanes_of,
    load,
    splat,
    store,
)
from ..runtime.machine import after

LEAST_SIZE = 1 << 15  # values in the broadcast; fewer stay in the cache anyway
LEAST_GROWTH = 4  # from the largest operand to the broadcast
VECTORS = 4  # of results at a time
CHUNK = 64  # terms that are summed apart, which keeps a long sum accurate


def _reduce_broadcast(
    combine: Combine, identity: float, expression: Expression, varies: tuple[bool, ...], lanes: int
) -> Kernel:
    spans = range(0, VECTORS * lanes, lanes)

    @inlined
    def nothing_yet(out: Pointer) -> Vectors:
        return (splat(identity, out.dtype, lanes),) * VECTORS

    @inlined
    def include(
        totals: Vectors, inputs: Pointers, strides: Arguments, at: Arguments, count: Number
    ) -> Vectors:
        starts = [x + sum(map(Vector.__mul__, at, steps)) for x, steps in zip(inputs, strides)]

        def term(span: int) -> Vector:
            operands = [
                load(x + span, lanes, count - span, 1) if is_row else splat(x[0], x.dtype, lanes)
                for x, is_row in zip(starts, varies)
            ]
            return evaluate(expression, operands)

        return tuple(combine(total, term(span)) for total, span in zip(totals, spans))

    @inlined
    def merge(totals: Vectors, more: Vectors) -> Vectors:
        return tuple(map(combine, totals, more))

    @inlined
    def finish(out: Pointer, totals: Vectors, count: Number) -> None:
        for span, total in zip(spans, totals):
            store(out + span, total, count - span)

    def kernel(items: int, arguments: Arguments) -> None:
        out, inputs, strides, (rows, depth, columns) = arguments[0]
        for left in range(0, columns, VECTORS * lanes):
            for item in range(items):
                for row in range(rows):
                    totals, count = nothing_yet(out), columns - left
                    for start in range(0, depth, CHUNK):
                        part = nothing_yet(out)
                        for p in range(start, min(start + CHUNK, depth)):
                            part = include(part, inputs, strides, (item, row, p, left), count)
                        totals = merge(totals, part)
                    finish(after(out, (item * rows + row) * columns + left), totals, count)

    return kernel


class Loops(NamedTuple):
    """Items, rows, depth and columns: their sizes, and their strides in the result and operands."""

    sizes: list[int]
    result: list[int]
    operands: list[list[int]]


def loops_for(
    shapes: Sequence[Sequence[int]], shape: Sequence[int], axes: Sequence[int]
) -> Loops | None:
    """For operands of these shapes; None if their broadcast is better written out."""
    least = max(LEAST_SIZE, LEAST_GROWTH * max(map(math.prod, shapes)))
    if math.prod(shape) < least or "broadcast_reduction" in tuned.switched_off:
        return None
    result = [1 if axis in axes else size for axis, size in enumerate(shape)]
    buffers = [temporary("u1", each) for each in (result, *shapes)]
    sizes, strides = merge_axes(shape, [broadcast_strides(x, shape) for x in buffers])
    kept = [axis for axis, stride in enumerate(strides[0]) if stride]
    reduced = [axis for axis in range(len(sizes)) if axis not in kept]
    if not 1 <= len(kept) <= 3 or len(reduced) != 1 or sizes[reduced[0]] > ROW_CHUNK:
        return None
    columns = max(reversed(kept), key=lambda axis: min(sizes[axis], 64))
    if sizes[columns] < 16:
        return None
    kept.remove(columns)
    order = [*kept, *[-1] * (2 - len(kept)), *reduced, columns]  # -1 is a loop of one turn
    first, *rest = ([[*steps, 0][axis] for axis in order] for steps in strides)
    return Loops([[*sizes, 1][axis] for axis in order], first, rest)


def reduce(
    combine: Combine,
    identity: float,
    expression: Expression,
    out: Buffer,
    operands: Sequence[Buffer],
    loops: Loops,
) -> list[Call]:
    items, rows, depth, columns = loops.sizes
    calls, inputs, strides = [], [], []
    for x, steps in zip(operands, loops.operands):
        if steps[3] > 1:
            turned = temporary(x.dtype, [n if step else 1 for n, step in zip(loops.sizes, steps)])
            calls += copy_strided(turned, x, turned.shape, turned.strides, steps)
            x, steps = turned, broadcast_strides(turned, turned.shape)
        inputs.append(x.read(steps[0]))
        strides.append(tuple(steps))
    shape = items, rows, 1, columns
    results = out if loops.result[3] == 1 else temporary(out.dtype, shape)
    varies = tuple(bool(steps[3]) for steps in strides)
    kernel = _reduce_broadcast, combine, identity, expression, varies, lanes_of(out.dtype)
    arguments = results.write(rows * columns), tuple(inputs), tuple(strides), (rows, depth, columns)
    calls.append(Call(kernel, items, arguments, out.size * depth / 30, grain=8))
    if results is not out:
        calls += copy_strided(out, results, shape, loops.result, results.strides)
    return calls
