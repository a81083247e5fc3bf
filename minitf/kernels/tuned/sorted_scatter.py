"""Rows added up by index, as for an embedding's gradient, in the order of the table's rows.

A scatter jumps about the whole table, which threads cannot divide, since indices may repeat. Once
the picks are sorted by index, each row of the table is an item. A block of them is then summed
in the cache, and the optimizer takes it from there. Each row's additions keep their order.
"""

from collections.abc import Sequence

import numpy as np

from .. import tuned
from ..copy import fill_row, lanes_in
from ..elementwise import Formula
from ..index import AHEAD, SPAN
from ..runtime.calls import Buffer, Call, temporary
from ..runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Pointers,
    inlined,
    lanes_of,
    load,
    store,
)
from ..runtime.machine import after, prefetch

LARGE = 1 << 16  # values of a table: a smaller one stays in the cache anyway


def _count_and_sort() -> Kernel:
    def kernel(_: int, arguments: Arguments) -> None:
        """The picks of row i are order[starts[i] : starts[i + 1]]."""
        starts, order, indices, picks, rows = arguments[0]
        fill_row(starts, 0, rows + 1)
        fill_row(after(order, picks), 0, AHEAD)
        for pick in range(picks):
            starts[indices[pick]] += 1
        end = 0
        for row in range(rows + 1):
            end += starts[row]
            starts[row] = end
        for pick in range(picks - 1, -1, -1):
            place = starts[indices[pick]] - 1
            starts[indices[pick]], order[place] = place, pick

    return kernel


def _sum_sorted(*measures: Formula) -> Kernel:
    @inlined
    def include(sums: Pointers, at: Number, source: Pointer, count: Number) -> None:
        values = load(source, lanes_of(source.dtype), count)
        for total, term in zip(sums, [values, *[measure(values) for measure in measures]]):
            store(total + at, load(total + at, values.lanes, count) + term, count)

    def kernel(rows: int, arguments: Arguments) -> None:
        sums, starts, order, values, width = arguments[0]
        for total in sums:
            fill_row(total, 0, rows * width)
        for row in range(rows):
            for place in range(starts[row], starts[row + 1]):
                source, coming = order[place] * width, order[place + AHEAD] * width
                for at in range(0, width, lanes_in(values)):
                    prefetch(values, coming + at)
                    include(sums, row * width + at, after(values, source + at), width - at)

    return kernel


def sums_by_index(
    sums: Sequence[Buffer], indices: Buffer, values: Buffer, measures: Sequence[Formula]
) -> list[Call] | None:
    """Of the values, and of each measure of them; or None, where a scatter is as good."""
    rows, picks = sums[0].shape[0], indices.size
    width = sums[0].size // rows
    suits = rows * width >= LARGE and width >= SPAN and 0 < picks < 2**31
    if not suits or "sorted_scatter" in tuned.switched_off:
        return None
    starts, order = temporary(np.int32, [rows + 1]), temporary(np.int32, [picks + AHEAD])
    sorting = starts.write(), order.write(), indices.read(), picks, rows
    written = tuple(total.write(width) for total in sums)
    summing = written, starts.read(1), order.read(), values.read(), width
    return [
        Call((_count_and_sort,), 1, sorting, 2 * picks + rows / 2),
        Call((_sum_sorted, *measures), rows, summing, (picks + rows / 2) * width / 8),
    ]
