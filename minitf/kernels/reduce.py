"""Reductions. Any of them is a reduction of the middle axis of (outer, length, inner), repeated.

A long axis is cut into chunks whose results are reduced in turn. That keeps a float32 sum accurate
and gives the threads work to share, and since only the shape decides the chunks, the result is
the same for any number of threads.
"""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from .copy import copy, fill, lanes_in
from .elementwise import elementwise
from .runtime.calls import Buffer, Call, constant, rows_together, temporary
from .runtime.lanes import (
    INT32,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    Vectors,
    counting,
    fold,
    inlined,
    lanes_of,
    load,
    splat,
    store,
    where,
)
from .runtime.machine import after

Combine = Callable[[Vector, Vector], Vector]
ROW_CHUNK, COLUMN_CHUNK = 8192, 512
ROWS_AT_ONCE = 16
LARGE_BATCH = 1 << 17  # values


def _accumulators(
    combine: Combine, identity: float
) -> tuple[Callable[..., Vector], Callable[..., Vector]]:
    @inlined
    def nothing_yet(x: Pointer) -> Vector:
        return splat(identity, x.dtype, lanes_of(x.dtype))

    @inlined
    def include(total: Vector, x: Pointer, count: Number) -> Vector:
        return combine(total, load(x, total.lanes, count, identity))

    return nothing_yet, include


def _reduce_rows(combine: Combine, identity: float) -> Kernel:
    nothing_yet, include = _accumulators(combine, identity)

    @inlined
    def include_four(total: Vector, x: Pointer) -> Vector:
        # Pairing them first leaves one link, not four, in the chain that waits on `total`.
        a, b, c, d = (load(x + part * total.lanes, total.lanes) for part in range(4))
        return combine(total, combine(combine(a, b), combine(c, d)))

    @inlined
    def finish(out: Pointer, total: Vector) -> None:
        out[0] = fold(total, combine)

    def kernel(rows: int, arguments: Arguments) -> None:
        out, x, length = arguments[0]
        lanes = lanes_in(x)
        for row in range(rows):
            total, done = nothing_yet(x), 0
            while done + 4 * lanes <= length:
                total = include_four(total, after(x, row * length + done))
                done += 4 * lanes
            while done < length:
                total = include(total, after(x, row * length + done), length - done)
                done += lanes
            finish(after(out, row), total)

    return kernel


def _reduce_columns(combine: Combine, identity: float) -> Kernel:
    nothing_yet, include = _accumulators(combine, identity)

    @inlined
    def merge_into(out: Pointer, total: Vector, count: Number, first: Number) -> None:
        store(out, include(total, out, where(first, 0, count)), count)

    @inlined
    def four_with_nothing(x: Pointer) -> Vectors:
        return (nothing_yet(x),) * 4

    @inlined
    def include_four(totals: Vectors, x: Pointer) -> Vectors:
        return tuple(include(t, x + part * t.lanes, None) for part, t in enumerate(totals))

    @inlined
    def merge_four_into(out: Pointer, totals: Vectors, first: Number) -> None:
        for part, total in enumerate(totals):
            whole = splat(total.lanes, INT32)
            merge_into(out + part * total.lanes, total, whole, first)

    def kernel(items: int, arguments: Arguments) -> None:
        out, x, length, columns, stride = arguments[0]
        if columns == 0:  # the items are the columns of a single matrix
            items, columns = 1, items
        lanes = lanes_in(x)
        wide = columns - columns % (4 * lanes)  # four chains at once hide each other's latency
        for item in range(items):
            # A few rows at a time, all the way across: that is the order memory is quick in.
            for top in range(0, length, ROWS_AT_ONCE):
                rows = range(item * length + top, item * length + min(top + ROWS_AT_ONCE, length))
                for column in range(0, wide, 4 * lanes):
                    totals = four_with_nothing(x)
                    for row in rows:
                        totals = include_four(totals, after(x, row * stride + column))
                    merge_four_into(after(out, item * stride + column), totals, top == 0)
                for column in range(wide, columns, lanes):
                    total, count = nothing_yet(x), columns - column
                    for row in rows:
                        total = include(total, after(x, row * stride + column), count)
                    merge_into(after(out, item * stride + column), total, count, top == 0)

    return kernel


def _reduce_middle(
    combine: Combine, identity: float, out: Buffer, x: Buffer, outer: int, length: int, inner: int
) -> list[Call]:
    together = rows_together(x.shape, length, inner) if inner > 1 and outer == 1 else 1
    if together > 1:  # reduce several short rows side by side, then those with each other
        wide = temporary(x.dtype, (together, inner))
        calls = _reduce_middle(
            combine, identity, wide, x.view(()), 1, length // together, wide.size
        )
        return calls + _reduce_middle(combine, identity, out, wide, 1, together, inner)
    limit = ROW_CHUNK if inner == 1 else COLUMN_CHUNK
    if length <= limit or (outer > 1 and length <= 8 * limit):
        cost = outer * length * (inner if inner == 1 else max(inner, 8)) / 12 + 2 * outer
        if inner == 1:
            arguments: Arguments = out.write(1), x.read(length), length
            return [Call((_reduce_rows, combine, identity), outer, arguments, cost)]
        kernel = _reduce_columns, combine, identity
        if outer == 1:
            return [Call(kernel, inner, (out.write(1), x.read(1), length, 0, inner), cost, 256)]
        arguments = out.write(inner), x.read(length * inner), length, inner, inner
        return [Call(kernel, outer, arguments, cost)]

    def part(target: Buffer, start: int, rows: int, size: int) -> list[Call]:
        return _reduce_middle(combine, identity, target, x.view((), start), rows, size, inner)

    # A round number of chunks is likeliest to fuse with the calls that make the values.
    sizes = [size for size in range(limit // 32, limit // 2 + 1) if length % size == 0]
    chunk = max(sizes, key=lambda size: (math.gcd(length // size, 32), size), default=0)
    if outer > 1 and not chunk:
        starts = range(0, outer * inner, inner)
        return [call for at in starts for call in part(out.view((), at), at * length, 1, length)]
    chunk = chunk or limit // 2
    chunks, rest = divmod(length, chunk)
    partial = temporary(x.dtype, (outer, chunks + bool(rest), inner))
    calls = part(partial, 0, outer * chunks, chunk)
    if rest:
        calls += part(partial.view((), chunks * inner), chunks * chunk * inner, 1, rest)
    return calls + _reduce_middle(combine, identity, out, partial, *partial.shape)


def by_samples(x: Buffer, leading: int) -> Buffer | None:
    """A large batch whose `leading` axes are to be reduced, as (samples, rows, columns).

    Reducing each sample's rows first goes block by block with the calls that make the samples.
    Short rows are laid side by side, and so the columns are the other axes several times over.
    """
    rows, width = math.prod(x.shape[1:leading]), math.prod(x.shape[leading:])
    if x.size < LARGE_BATCH or rows < ROWS_AT_ONCE or width == 1:
        return None
    counts = [n for n in range(1, min(256 // width, rows // 8) + 1) if rows % n == 0]
    together = min(counts, key=lambda n: -(-n * width // 64) / n, default=1)
    return x.view((x.shape[0], rows // together, together * width))


def reduce(
    combine: Combine, identity: float, out: Buffer, x: Buffer, axes: Sequence[int]
) -> list[Call]:
    if x.size == 0:
        return fill(out, constant(identity, out.dtype))
    shape = list(x.shape)
    pending = [axis for axis in sorted(axes) if shape[axis] > 1]
    if not pending:
        return copy(out, x)
    if pending == list(range(len(pending))) and (parts := by_samples(x, len(pending))):
        partial = temporary(x.dtype, (parts.size // parts.shape[1] // out.size, out.size))
        calls = _reduce_middle(combine, identity, partial, parts, *parts.shape)
        return calls + _reduce_middle(combine, identity, out, partial, 1, *partial.shape)
    calls = []
    while pending:  # one run of neighbouring axes at a time
        first = last = pending.pop(0)
        while pending and math.prod(shape[last + 1 : pending[0]]) == 1:
            last = pending.pop(0)
        sizes = [math.prod(s) for s in (shape[:first], shape[first : last + 1], shape[last + 1 :])]
        shape[first : last + 1] = [1] * (last + 1 - first)
        target = temporary(x.dtype, shape) if pending else out
        calls += _reduce_middle(combine, identity, target, x, *sizes)
        x = target
    return calls


def add(x: Number, y: Number) -> Number:
    return x + y


def divided(out: Buffer, count: int, sum_into: Callable[[Buffer], list[Call]]) -> list[Call]:
    total = temporary(out.dtype, out.shape)
    return sum_into(total) + elementwise(
        operator.truediv, [out], [total, constant(count, out.dtype)]
    )


def mean_along(out: Buffer, x: Buffer, axes: Sequence[int]) -> list[Call]:
    return divided(out, x.size // out.size, lambda total: reduce(add, 0, total, x, axes))


def extreme(dtype: np.dtype, largest: bool) -> float:
    """The value that nothing of this dtype is beyond."""
    if dtype.kind == "f":
        return math.inf if largest else -math.inf
    return np.iinfo(dtype).max if largest else np.iinfo(dtype).min


def _find_best(largest: bool) -> Kernel:
    def beats(x: Vector, y: Vector) -> Vector:
        return x > y if largest else x < y

    @inlined
    def nothing_yet(x: Pointer) -> Vectors:
        lanes = lanes_of(x.dtype)
        return splat(extreme(x.dtype, not largest), x.dtype, lanes), splat(0, INT32, lanes)

    @inlined
    def include(state: Vectors, x: Pointer, count: Number, position: Number) -> Vectors:
        """Each lane keeps the best value that it has seen, and where that was."""
        best, found = state
        values = load(x, best.lanes, count, extreme(x.dtype, not largest))
        better = beats(values, best)
        return where(better, values, best), where(better, position, found)

    @inlined
    def first_across_lanes(state: Vectors) -> Vector:
        best, found = state
        overall = fold(best, lambda x, y: where(beats(x, y), x, y))
        positions = where(best == overall, found + counting(INT32, best.lanes), 2**31 - 1)
        return fold(positions, lambda x, y: where(x < y, x, y))

    @inlined
    def store_found(out: Pointer, state: Vectors, count: Number) -> None:
        store(out, state[1], count)

    def kernel(items: int, arguments: Arguments) -> None:
        out, x, length, inner = arguments[0]
        for item in range(items):
            if inner == 1:
                state = nothing_yet(x)
                for at in range(0, length, lanes_in(x)):
                    state = include(state, after(x, item * length + at), length - at, at)
                out[item] = first_across_lanes(state)
                continue
            for column in range(0, inner, lanes_in(x)):
                state = nothing_yet(x)
                for row in range(length):
                    at = (item * length + row) * inner + column
                    state = include(state, after(x, at), inner - column, row)
                store_found(after(out, item * inner + column), state, inner - column)

    return kernel


def find_best(out: Buffer, x: Buffer, axis: int, largest: bool) -> list[Call]:
    """argmax or argmin: the first position of the best value, passing over NaNs."""
    length, inner = x.shape[axis], math.prod(x.shape[axis + 1 :])
    arguments = out.write(inner), x.read(length * inner), length, inner
    cost = x.size / 8 + 4 * out.size
    return [Call((_find_best, largest), math.prod(x.shape[:axis]), arguments, cost)]
