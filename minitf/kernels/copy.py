"""Moving values without changing them: slices, concatenation, padding, tiling and transposes."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .runtime.calls import Buffer, Call, merge_axes
from .runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    compiled,
    inlined,
    interleave,
    lanes_of,
    load,
    splat,
    store,
    where,
)
from .runtime.machine import after

LOOPS = 4
FEW = 4  # values, such as a pixel's colours: a whole vector at each would cross cache lines


@inlined
def move(target: Pointer, source: Pointer, count: Number) -> None:
    """One vector's worth of values, or the first `count` of them."""
    store(target, load(source, lanes_of(source.dtype), count), count)


@inlined
def _move_few(target: Pointer, source: Pointer, count: Number) -> None:
    store(target, load(source, FEW, count), count)


@inlined
def spread(target: Pointer, value: Number, count: Number) -> None:
    store(target, splat(value, target.dtype, lanes_of(target.dtype)), count)


@inlined
def lanes_in(pointer: Pointer) -> Number:
    return splat(lanes_of(pointer.dtype), np.dtype(np.int64))


@compiled
def copy_row(target: Pointer, source: Pointer, count: int) -> None:
    done, lanes = 0, lanes_in(source)
    while done + lanes <= count:
        move(after(target, done), after(source, done), None)
        done += lanes
    if done < count:
        move(after(target, done), after(source, done), count - done)


@compiled
def fill_row(target: Pointer, value: Number, count: int) -> None:
    done, lanes = 0, lanes_in(target)
    while done + lanes <= count:
        spread(after(target, done), value, None)
        done += lanes
    if done < count:
        spread(after(target, done), value, count - done)


@inlined
def transpose_square(
    target: Pointer,
    target_stride: Number,
    source: Pointer,
    source_stride: Number,
    rows: Number,
    columns: Number,
) -> None:
    """Transpose up to a vector's worth of rows and columns of `source`, in registers."""
    lanes = lanes_of(source.dtype)
    square = [
        load(source + row * source_stride, lanes, where(rows > row, columns, 0))
        for row in range(lanes)
    ]
    for column, vector in enumerate(interleave(square)):
        store(target + column * target_stride, vector, where(columns > column, rows, 0))


@compiled
def transpose_block(
    target: Pointer,
    target_stride: int,
    source: Pointer,
    source_stride: int,
    rows: int,
    columns: int,
) -> None:
    lanes = lanes_in(source)
    for row in range(0, rows, lanes):
        for column in range(0, columns, lanes):
            out = after(target, column * target_stride + row)
            x = after(source, row * source_stride + column)
            transpose_square(out, target_stride, x, source_stride, rows - row, columns - column)


def _copy() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        target, source, (planes, rows, columns), to, of = arguments[0]
        if columns == 0:  # the items are the values of a single row
            items, columns = 1, items
        for item in range(items):
            for plane in range(planes):
                first_out = after(target, item * to[0] + plane * to[1])
                first_x = after(source, item * of[0] + plane * of[1])
                if to[3] == 1 and of[3] == 1 and columns <= FEW:
                    for row in range(rows):
                        _move_few(
                            after(first_out, row * to[2]), after(first_x, row * of[2]), columns
                        )
                    continue
                for row in range(rows):
                    out, x = after(first_out, row * to[2]), after(first_x, row * of[2])
                    if to[3] == 1 and of[3] == 1:
                        copy_row(out, x, columns)
                    elif to[3] == 1 and of[3] == 0:
                        fill_row(out, x[0], columns)
                    else:
                        for column in range(columns):
                            out[column * to[3]] = x[column * of[3]]

    return kernel


def _transpose() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        target, source, rows, columns, target_stride, source_stride = arguments[0]
        if columns == 0:  # the items are the source's columns, not whole matrices
            items, columns = 1, items
        for item in range(items):
            out, x = after(target, item * rows * columns), after(source, item * rows * columns)
            transpose_block(out, target_stride, x, source_stride, rows, columns)

    return kernel


def as_bits(buffer: Buffer) -> Buffer:
    """Values of one size all move alike, so they share one compiled kernel."""
    return buffer._replace(dtype=np.dtype(f"u{buffer.dtype.itemsize}"))


def copy_strided(
    target: Buffer,
    source: Buffer,
    shape: Sequence[int],
    target_strides: Sequence[int],
    source_strides: Sequence[int],
) -> list[Call]:
    """Copy a block of `shape`, which each side lays out by its own strides, counted in values."""
    if 0 in shape:
        return []
    target, source = as_bits(target), as_bits(source)
    sizes, (to, of) = merge_axes(shape, [target_strides, source_strides])
    cost = math.prod(sizes) * source.dtype.itemsize / 40
    if len(sizes) > LOOPS:  # unroll the shortest axis into separate calls
        axis = sizes.index(min(sizes))
        count, to_step, of_step = sizes.pop(axis), to.pop(axis), of.pop(axis)
        parts = [(target.view((), i * to_step), source.view((), i * of_step)) for i in range(count)]
        return list(itertools.chain(*(copy_strided(*part, sizes, to, of) for part in parts)))
    if len(sizes) >= 2 and min(sizes[-2:]) >= 4 and of[-2] == 1 == to[-1]:
        columns, rows = sizes[-2:]
        if len(sizes) == 2:
            whole = target.write(to[0]), source.read(1), rows, 0, to[0], of[1]
            return [Call((_transpose,), columns, whole, 2 * cost, grain=64)]
        if len(sizes) == 3 and to[0] == of[0] == rows * columns:
            whole = target.write(to[0]), source.read(of[0]), rows, columns, to[1], of[2]
            return [Call((_transpose,), sizes[0], whole, 2 * cost)]
    if len(sizes) <= 1:
        sizes, to, of = [*(sizes or [1]), 0], (to or [1]) * 2, (of or [1]) * 2
    unused = LOOPS - len(sizes)
    arguments = (
        target.write(to[0]),
        source.read(of[0]),
        (*[1] * unused, *sizes[1:]),
        (to[0], *[0] * unused, *to[1:]),
        (of[0], *[0] * unused, *of[1:]),
    )
    return [Call((_copy,), sizes[0], arguments, cost if abs(of[-1]) <= 1 else 5 * cost)]


def copy(target: Buffer, source: Buffer) -> list[Call]:
    return copy_strided(target, source, [target.size], [1], [1])


def fill(target: Buffer, value: Buffer) -> list[Call]:
    return copy_strided(target, value, [target.size], [1], [0])
