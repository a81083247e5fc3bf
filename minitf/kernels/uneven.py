"""Row splits and sparse coordinates. The kernels run directly, as each batch has its own sizes."""

import math
from typing import Any

import numpy as np

from .copy import lanes_in
from .runtime import direct
from .runtime.lanes import INT64, Arguments, Kernel, Number, Pointer, inlined, lanes_of, load, store
from .runtime.machine import after


def splits_for(lengths: np.ndarray) -> np.ndarray:
    splits = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=splits[1:])
    return splits


def lengths_in(splits: np.ndarray) -> np.ndarray:
    return splits[1:] - splits[:-1]


def ranges(starts: Any, lengths: np.ndarray, steps: Any = 1) -> np.ndarray:
    """For each row, so many numbers from its start on, all laid end to end."""
    splits = splits_for(lengths)
    return np.repeat(starts - splits[:-1] * steps, lengths) + np.arange(splits[-1]) * steps


def nested_coordinates(*splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of each value, and the least shape for them, from the splits of each ragged axis."""
    axes, sizes = [np.arange(len(splits[0]) - 1)], [len(splits[0]) - 1]
    for lengths in map(lengths_in, splits):
        axes = [*[axis.repeat(lengths) for axis in axes], ranges(0, lengths)]
        sizes.append(lengths.max(initial=0))
    return np.stack(axes, 1), np.array(sizes, INT64)


@inlined
def _add_scaled(target: Pointer, factor: Number, source: Pointer, count: Number) -> None:
    lanes = lanes_of(source.dtype)
    store(target, load(target, lanes, count) + load(source, lanes, count) * factor, count)


def _add_rows() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, rows, factors, table, picks, width = arguments[0]
        for at in range(items):
            target, source = after(out, rows[at] * width), after(table, picks[at] * width)
            for start in range(0, width, lanes_in(out)):
                _add_scaled(after(target, start), factors[at], after(source, start), width - start)

    return kernel


def add_rows(out: np.ndarray, rows: Any, factors: Any, table: np.ndarray, picks: Any) -> None:
    """out[rows[i]] += factors[i] * table[picks[i]]. The indices must have been checked."""
    operands = map(np.ascontiguousarray, (rows, factors, table, picks))
    direct.run((_add_rows,), len(rows), out, *operands, math.prod(out.shape[1:]))


def _slots() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, parents, splits, rows, blank, width = arguments[0]
        for at in range(items):
            row = min(max(parents[at], 0), rows)
            start, end = splits[row], splits[min(row + 1, rows)]
            for step in range(width):
                out[at * width + step] = start + step if start + step < end else blank

    return kernel


def slots(parents: np.ndarray, splits: np.ndarray, width: int) -> np.ndarray:
    """For each row number, those of its first values; or past the last, where it has no more."""
    out = np.empty((*parents.shape, width), INT64)
    ends = len(splits) - 1, int(splits[-1])
    direct.run((_slots,), parents.size, out, parents.ravel(), splits.ravel(), *ends, width)
    return out


def _row_major(rank: int) -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, indices, sizes = arguments[0]
        for at in range(items):
            place, is_inside = 0, True
            for axis in range(rank):
                index = indices[at * rank + axis]
                is_inside &= (index >= 0) & (index < sizes[axis])
                place = place * sizes[axis] + index if is_inside else -1
            out[at] = place

    return kernel


def row_major(indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The place of each row of coordinates among all that a shape has, or -1 if it is outside."""
    out = np.empty(len(indices), INT64)
    direct.run((_row_major, len(sizes)), len(out), out, indices.ravel(), sizes.ravel())
    return out


def coordinates(places: Any, shape: tuple[int, ...]) -> np.ndarray:
    """The inverse of `row_major`. NumPy divides by one number much faster than it unravels."""
    out = np.empty((len(places), len(shape)), INT64)
    for axis in reversed(range(len(shape))):
        outer = places // max(shape[axis], 1) if axis else 0
        out[:, axis], places = places - outer * shape[axis], outer
    return out


def _order_check(rank: int) -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, indices = arguments[0]
        for at in range(rank, items * rank, rank):
            falls = False
            for axis in range(rank - 1, -1, -1):
                before, index = indices[at - rank + axis], indices[at + axis]
                falls = (index < before) | ((index == before) & falls)
            if falls:
                out[0] = 0
                break

    return kernel


def are_in_order(indices: np.ndarray) -> bool:
    out = np.ones(1, INT64)
    if indices.size:
        direct.run((_order_check, indices.shape[1]), len(indices), out, indices.ravel())
    return bool(out[0])


def _by_row(rank: int) -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, numbers, free, indices = arguments[0]
        for at in range(items):
            place = free[indices[at * rank]]
            free[indices[at * rank]], numbers[place] = place + 1, at
            for axis in range(rank):
                out[place * rank + axis] = indices[at * rank + axis]

    return kernel


def by_row(indices: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices grouped into rows of these lengths, which must be what `np.bincount` gives, and
    the number that each had. An empty row gets its first index, with a number past the last."""
    free, (empty,) = splits_for(np.maximum(lengths, 1)), (lengths == 0).nonzero()
    out, numbers = np.empty((free[-1], indices.shape[1]), INT64), np.empty(free[-1], INT64)
    out[free[empty]], out[free[empty], 0], numbers[free[empty]] = 0, empty, len(indices)
    direct.run((_by_row, out.shape[1]), len(indices), out, numbers, free, indices.ravel())
    return out, numbers


def _distinct(rank: int) -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        distinct, numbers, indices, order = arguments[0]
        count = 0
        for at in range(items):
            index, is_new = after(indices, order[at] * rank), count == 0
            for axis in range(rank):
                distinct[count * rank + axis] = index[axis]
                is_new |= index[axis] != distinct[max(count - 1, 0) * rank + axis]
            count += is_new
            numbers[order[at]] = count - 1

    return kernel


def distinct(indices: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row once, in the order that sorts them; and for each row, its number among those."""
    rows, numbers = np.empty(indices.shape, INT64), np.empty(len(indices), INT64)
    direct.run((_distinct, indices.shape[1]), len(order), rows, numbers, indices.ravel(), order)
    return rows[: numbers[order[-1]] + 1 if len(order) else 0], numbers
