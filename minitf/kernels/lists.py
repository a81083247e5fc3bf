"""A list of tensors as one buffer, with a row for each.

If the length is not known beforehand, the storage *grows*: it starts with a header that holds the
length, and a kernel that needs more room than there is pauses the table for Python to supply it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .copy import as_bits, copy, fill, fill_row, lanes_in
from .elementwise import elementwise
from .index import replace, update_lanes
from .runtime.calls import Buffer, Call, Storage, constant, temporary
from .runtime.entry import PAUSE
from .runtime.lanes import INT64
from .runtime.machine import after

LENGTH, CAPACITY, WANTED = range(3)  # the header's words: rows, then bytes and bytes
HEADER_BYTES = 64
WHOLE_LIST_COST = 50_000  # nanoseconds: a high guess, so that a loop pauses often enough


def growing(dtype: np.dtype, row: Sequence[int]) -> Buffer:
    storage = Storage(-1)
    storage.grows = True
    return Buffer(dtype, (0, *row), storage, HEADER_BYTES)


def length_of(rows: Buffer) -> Buffer:
    """An int64 scalar."""
    return Buffer(INT64, (), rows.storage) if rows.grows else constant(rows.shape[0], INT64)


def width_of(rows: Buffer) -> int:
    """The values in a row; none in a list that nothing was written to."""
    return math.prod(rows.shape[1:])


def _same(x: Any) -> Any:
    return x


def convert(target: Buffer, source: Buffer) -> list[Call]:
    return elementwise(_same, [target], [source])


def row_at(rows: Buffer, index: Buffer) -> tuple[Buffer, list[Call]]:
    """The row at an index that has been checked. The index may change while the row is in use."""
    count = temporary(INT64, ())
    return rows.view(rows.shape[1:]).shifted(count, width_of(rows)), convert(count, index)


def _lengthen() -> Callable[..., int]:
    def kernel(_: int, arguments: Any) -> int:
        header, rows, indices, count, beyond, row_bytes, with_zeros = arguments[0]
        old = new = header[LENGTH]
        for at in range(count):
            new = max(new, np.int64(indices[at]) + beyond)
        if new * row_bytes > header[CAPACITY]:
            header[WANTED] = new * row_bytes
            return 1
        if with_zeros:
            fill_row(after(rows, old * row_bytes), np.uint8(0), (new - old) * row_bytes)
        header[LENGTH] = new
        return 0

    return kernel


def lengthen(rows: Buffer, indices: Buffer, beyond: int = 1, with_zeros: bool = True) -> list[Call]:
    """Make a growing list at least as long as each of the indices, and `beyond` more."""
    as_bytes = Buffer(np.dtype(np.uint8), (), rows.storage, HEADER_BYTES)
    operands = length_of(rows).write(), as_bytes.write(), indices.read()
    sizes = indices.size, beyond, width_of(rows) * rows.dtype.itemsize, int(with_zeros)
    call = Call((_lengthen,), 1, (*operands, *sizes), 10 if beyond else WHOLE_LIST_COST)
    call.target = call  # once there is room, it tries again
    call.toll = PAUSE
    return [call]


def blank(rows: Buffer, length: Buffer) -> list[Call]:
    """Make it a list of that many rows of zeros."""
    if rows.grows:
        return copy(length_of(rows), constant(0, INT64)) + lengthen(rows, length, beyond=0)
    return fill(rows, constant(0, rows.dtype))


def _merge(combine: Callable[[Any, Any], Any]) -> Callable[..., None]:
    update = update_lanes(combine)

    def kernel(_: int, arguments: Any) -> None:
        target, source, length, width = arguments[0]
        count = length[0] * width
        for at in range(0, count, lanes_in(target)):
            update(after(target, at), after(source, at), count - at)

    return kernel


def merge(combine: Callable[[Any, Any], Any], target: Buffer, source: Buffer) -> list[Call]:
    """Combine each row of `source` into the same row of `target`, which is as long or longer."""
    arguments = target.write(), source.read(), length_of(source).read(), width_of(source)
    return [Call((_merge, combine), 1, arguments, WHOLE_LIST_COST)]


def assign(target: Buffer, source: Buffer) -> list[Call]:
    """Copy a tensor or a list. A list that nothing was written to gives rows of zeros."""
    if not target.grows:
        return copy(target, source) if source.size else blank(target, source)
    calls = blank(target, length_of(source))
    return calls + merge(replace, as_bits(target), as_bits(source)) if width_of(source) else calls
