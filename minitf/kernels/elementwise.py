"""One kernel for every elementwise op: a formula over vectors, in loops that broadcast."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from .copy import copy_strided
from .runtime.calls import Buffer, Call, merge_axes, rows_together, temporary
from .runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointers,
    Vector,
    either,
    inlined,
    lanes_of,
    load,
    on_stack,
    splat,
    store,
)

Formula = Callable[..., Any]  # from Vectors to a Vector, or to a tuple of them
Expression = int | tuple[Any, ...]  # an operand's number, or a formula and its expressions
LOOPS = 3


def evaluate(expression: Expression, operands: Sequence[Vector]) -> Vector:
    if isinstance(expression, int):
        return operands[expression]
    formula, *parts = expression
    return formula(*[evaluate(part, operands) for part in parts])


@functools.cache
def formula_of(expression: Expression) -> Formula:
    def chain(*operands: Vector) -> Vector:
        return evaluate(expression, operands)

    return chain


def _map(formula: Formula, lanes: int) -> Kernel:
    @inlined
    def start_row(inputs: Pointers, strides: Arguments, item: Number, row: Number) -> Pointers:
        """Where each input's row begins. One that is broadcast along the row is spread over a
        vector on the stack, to be read again and again, so that one loop serves every case."""
        starts = []
        for source, (per_item, per_row, per_column) in zip(inputs, strides):
            start = source + (item * per_item + row * per_row)
            spread = on_stack(source.dtype, lanes)
            store(spread, splat(start[0], source.dtype, lanes))
            starts.append(either(per_column == 0, spread, start))
        return tuple(starts)

    @inlined
    def compute(
        outputs: Pointers,
        at: Number,
        starts: Pointers,
        strides: Arguments,
        column: Number,
        count: Number,
    ) -> None:
        places = [start + column * stride[2] for start, stride in zip(starts, strides)]
        results = formula(*[load(place, lanes, count, fill=1) for place in places])
        for target, result in zip(outputs, results if isinstance(results, tuple) else [results]):
            store(target + (at + column), result, count)

    def kernel(items: int, arguments: Arguments) -> None:
        outputs, inputs, strides, rows, columns = arguments[0]
        if columns == 0:  # the items are the values of a single row
            items, columns = 1, items
        for item in range(items):
            for row in range(rows):
                starts = start_row(inputs, strides, item, row)
                at = (item * rows + row) * columns
                column = 0
                while column + lanes <= columns:
                    compute(outputs, at, starts, strides, column, None)
                    column += lanes
                if column < columns:
                    compute(outputs, at, starts, strides, column, columns - column)

    return kernel


def broadcast_strides(source: Buffer, shape: Sequence[int]) -> list[int]:
    """Strides that read `source` as if it had `shape`."""
    strides = [0 if size == 1 else step for size, step in zip(source.shape, source.strides)]
    return [0] * (len(shape) - len(strides)) + strides


def elementwise(
    formula: Formula, outputs: Sequence[Buffer], inputs: Sequence[Buffer], cost: float = 1
) -> list[Call]:
    """outputs = formula(*inputs). `cost` is the formula's, with an addition as 1."""
    shape = outputs[0].shape
    shapes = [x.shape for x in inputs]
    whole_inputs = shapes.count(shape)
    if shape and whole_inputs + shapes.count(()) == len(shapes) and (size := math.prod(shape)) > 1:
        sizes, strides = [size], [[1 if each else 0] for each in shapes]  # the usual case
    else:
        sizes, strides = merge_axes(shape, [broadcast_strides(x, shape) for x in inputs])
        whole_inputs = [x.size for x in inputs].count(outputs[0].size)
    if len(sizes) > LOOPS:  # so rare that it may as well broadcast in memory first
        whole = [temporary(x.dtype, shape) for x in inputs]
        calls = [
            call
            for x, out in zip(inputs, whole)
            for call in copy_strided(out, x, shape, out.strides, broadcast_strides(x, shape))
        ]
        return calls + elementwise(formula, outputs, whole, cost)
    if len(sizes) == 2 and all(steps[1] or not steps[0] for steps in strides):
        together = rows_together(shape, *sizes)
        if together > 1:
            return _on_longer_rows(formula, outputs, inputs, cost, sizes[1], together)
    if len(sizes) <= 1:
        items, rows, columns = math.prod(sizes), 1, 0
        loops = [(step[0], 0, step[0]) if step else (0, 0, 0) for step in strides]
    elif len(sizes) == 2:
        items, rows, columns = sizes[0], 1, sizes[1]
        loops = [(per_item, 0, per_column) for per_item, per_column in strides]
    else:
        items, rows, columns = sizes
        loops = [(per_item, per_row, per_column) for per_item, per_row, per_column in strides]
    arguments = (
        tuple([out.write(rows * (columns or 1)) for out in outputs]),
        tuple([x.read(steps[0]) for x, steps in zip(inputs, loops)]),
        tuple(loops),
        rows,
        columns,
    )
    lanes = max([lanes_of(x.dtype) for x in (*outputs, *inputs)])
    vectors = items * rows * -(-columns // lanes) if columns else items / lanes
    streams = len(outputs) + whole_inputs
    return [Call((_map, formula, lanes), items, arguments, vectors * 0.4 * (streams + cost))]


def _on_longer_rows(
    formula: Formula,
    outputs: Sequence[Buffer],
    inputs: Sequence[Buffer],
    cost: float,
    columns: int,
    together: int,
) -> list[Call]:
    """Each input is whole, a scalar, or one short row such as a bias, which is repeated here."""
    shape = outputs[0].size // (together * columns), together * columns
    calls, longer = [], []
    for x in inputs:
        if x.size == columns:
            longer.append(temporary(x.dtype, shape[1:]))
            calls += copy_strided(longer[-1], x, (together, columns), (columns, 1), (0, 1))
        else:
            longer.append(x.view(shape if x.size > 1 else ()))
    return calls + elementwise(formula, [out.view(shape) for out in outputs], longer, cost)
