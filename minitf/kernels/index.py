"""Rows picked by index: gather, scatter, and the check that comes before either."""

from collections.abc import Callable
from typing import Any

from .copy import as_bits, copy_row, lanes_in
from .runtime.calls import Buffer, Call, constant
from .runtime.lanes import INT64, inlined, lanes_of, load, store
from .runtime.machine import after, c_function, prefetch

AHEAD = 8  # picks: how early a scatter fetches the row that it will change
SPAN, MANY = 16, 1 << 16  # the columns of a cache line; and values that repay sharing them out

new_integer, drop = c_function("PyLong_FromLongLong"), c_function("Py_DecRef")
call_with = c_function("PyObject_CallOneArg")


def _check_range() -> Callable[..., None]:
    def kernel(_: int, arguments: Any) -> None:
        indices, count, limits, error = arguments[0]
        limit = limits[0]
        bad = False
        for at in range(count):  # with no early exit, this loop is vectorised
            bad |= (indices[at] < 0) | (indices[at] >= limit)
        if bad:
            at = 0
            while 0 <= indices[at] < limit:
                at += 1
            value = new_integer(indices[at])
            call_with(error, value)
            drop(value)

    return kernel


def check_range(indices: Buffer, limit: int | Buffer, error: Callable[[int], None]) -> list[Call]:
    """Stop the run unless every index is in [0, limit). `error` gets the first that is not."""
    limit = limit if isinstance(limit, Buffer) else constant(limit, INT64)
    arguments = indices.read(), indices.size, limit.read(), id(error)
    return [Call((_check_range,), 1, arguments, indices.size / 8, error=error)]


def _gather() -> Callable[..., None]:
    def kernel(items: int, arguments: Any) -> None:
        out, table, indices, picks, width, table_step, index_step = arguments[0]
        for item in range(items):
            rows = after(table, item * table_step)
            for pick in range(picks):
                row, at = indices[item * index_step + pick], item * picks + pick
                if width == 1:
                    out[at] = rows[row]
                else:
                    copy_row(after(out, at * width), after(rows, row * width), width)

    return kernel


def gather(out: Buffer, table: Buffer, indices: Buffer) -> list[Call]:
    """out[i, j] = table[i, indices[i, j]], for a table of (outer, rows, width).

    `indices` is (outer, picks), or (1, picks) to pick the same rows from each.
    """
    (outer, rows, width), picks = table.shape, indices.shape[1]
    table_step, index_step = rows * width, picks if indices.shape[0] > 1 else 0
    if outer == 1:
        outer, picks, table_step, index_step = picks, 1, 0, 1
    operands = as_bits(out).write(picks * width), as_bits(table).read(table_step)
    arguments = *operands, indices.read(index_step), picks, width, table_step, index_step
    return [Call((_gather,), outer, arguments, outer * picks * (1 + width / 8))]


def update_lanes(combine: Callable[[Any, Any], Any]) -> Callable[..., None]:
    @inlined
    def update(target: Any, source: Any, count: Any) -> None:
        lanes = lanes_of(source.dtype)
        store(target, combine(load(target, lanes, count), load(source, lanes, count)), count)

    return update


def _scatter(combine: Callable[[Any, Any], Any]) -> Callable[..., None]:
    update = update_lanes(combine)

    def kernel(spans: int, arguments: Any) -> None:
        table, indices, updates, picks, width, span = arguments[0]
        for pick in range(picks):
            row, coming = indices[pick] * width, indices[min(pick + AHEAD, picks - 1)] * width
            for column in range(0, spans * span, lanes_in(table)):
                prefetch(table, coming + column)
                source = after(updates, pick * width + column)
                update(after(table, row + column), source, spans * span - column)

    return kernel


def scatter(
    combine: Callable[[Any, Any], Any], table: Buffer, indices: Buffer, updates: Buffer
) -> list[Call]:
    """table[indices[i]] = combine(that row, updates[i]), in order, since indices may repeat."""
    if updates.size == 0:
        return []
    width = updates.size // indices.size
    # Threads cannot divide the picks, which may repeat, but they can divide the columns.
    span = SPAN if width % SPAN == 0 and updates.size >= MANY else width
    step = span if span < width else 0
    arguments = table.write(step), indices.read(), updates.read(step), indices.size, width, span
    cost = indices.size * (2 + width / 8)
    return [Call((_scatter, combine), width // span, arguments, cost, -(-width // span // 2))]


def replace(old: Any, new: Any) -> Any:
    """For a scatter that overwrites."""
    return new
