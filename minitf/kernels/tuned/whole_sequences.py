"""A recurrent cell whose loop over time is inside the kernel.

Samples never meet, so a thread can take a few of them through all the steps and wait for nobody.
The weights are packed once for all steps, and a product passes over the rows that are padding.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import tuned
from ..copy import copy_strided, fill, fill_row
from ..gates import moved, row_stepper
from ..matmul import SLACK, choose_tile, table_of, tile_multiplier
from ..runtime.calls import Buffer, Call, Operand, constant, scratch, temporary
from ..runtime.host import cpu
from ..runtime.lanes import Arguments, Kernel, compiled, lanes_of
from ..runtime.machine import after

LARGEST = 768 << 10  # bytes of weights: each thread reads them all at every step, from its cache
FEWEST = 4  # samples to fill a tile, and steps to repay the packing
ROWS = 32  # samples at a time
EARLY = 1.4  # times the pace that would fetch just enough, had no row been padding


class Product(NamedTuple):
    """c = a @ weights, at every step. Going backward, the weights are transposed."""

    c: Buffer
    a: Buffer
    weights: Buffer


def _sequence(is_backward: bool, height: int, vectors: int, lanes: int, *settings: Any) -> Kernel:
    step_row, multiply_tile = row_stepper(*settings), tile_multiplier(height, vectors, lanes)
    span = vectors * lanes

    @compiled
    def multiply(product: Arguments, time: int, count: int, ahead: int, given: Arguments) -> int:
        """For the rows that are listed. Each tile fetches some more of the saved values."""
        (c, c_step, c_per_turn), (a, a_step, a_per_turn), panels, n, depth = product
        (listed, c_rows, a_rows, depths, lines), saved, size = given
        c, a = after(c, time * c_per_turn), after(a, time * a_per_turn)
        for at in range(count + height):  # the last tile may overhang
            row = listed[min(at, count - 1)]
            c_rows[at], a_rows[at] = row * c_step, row * a_step
        for left in range(0, n, span):
            job = after(c, left), a, after(panels, left * depth), span, n - left, depth, True
            for top in range(0, count, height):
                fetched = after(saved, min(ahead, size - lines[depth - 1] - 1))
                multiply_tile(top, fetched, job, (c_rows, a_rows, depths, lines))
                ahead += lines[depth - 1]
        return ahead

    def kernel(items: int, arguments: Arguments) -> None:
        (operands, steps, width), turns, per_turn, products, saved, tables = arguments[0]
        for first in range(0, items, ROWS):
            end = min(first + ROWS, items)
            for turn in range(turns):
                time = turns - 1 - turn if is_backward else turn
                now, count, ahead = moved(operands, per_turn, time), 0, 0
                for row in range(first, end):
                    if is_backward:
                        step_row(moved(now, steps, row), width)
                    if now[0][row * steps[0]]:
                        tables[0][count], count = row, count + 1
                    elif is_backward:
                        for (c, c_step, c_per_turn), _, _, n, _ in products:
                            fill_row(after(c, time * c_per_turn + row * c_step), 0, n)
                coming = after(saved[0], first * saved[1] + (time - is_backward) * saved[2])
                given = tables, coming, (end - first) * saved[1]
                for product in products:
                    ahead = multiply(product, time, count, ahead, given) if count else 0
                if not is_backward:
                    for row in range(first, end):
                        step_row(moved(now, steps, row), width)

    return kernel


def _tile(widths: Sequence[int], lanes: int) -> tuple[int, int]:
    """A low one if the registers allow, since a step has few rows, and never the same number."""
    if cpu().vector_registers < 32 or max(widths) <= 3 * lanes:
        return choose_tile(max(widths), lanes)
    return 4, min((5, 4, 6, 3), key=lambda vectors: sum(-n % (vectors * lanes) for n in widths))


def suits(turns: int, batch: int, *weights: Buffer) -> bool:
    nbytes = sum(each.size * each.dtype.itemsize for each in weights)
    fits = min(turns, batch) >= FEWEST and nbytes <= LARGEST and all(x.size for x in weights)
    return fits and "whole_sequences" not in tuned.switched_off


def over_time(
    step: Call, time: Buffer, turns: range, products: Sequence[Product], saved: Buffer | None
) -> list[Call]:
    """Repeat the gates' call, with the products before it, or going backward after it.

    Buffers may be shifted by the time. What is `saved` is too much for the cache, and is fetched
    bit by bit while the products keep the core busy.
    """

    def moving(x: Operand) -> tuple[Operand, int, int]:
        """Where it is at time 0, and how many values it moves on by for a row and for a turn."""
        others = tuple(shift for shift in x.buffer.shifts if shift[0] is not time)
        nbytes = sum(stride for count, stride in x.buffer.shifts if count is time)
        start = x._replace(buffer=x.buffer._replace(shifts=others))
        return start, x.step // dtype.itemsize, nbytes // dtype.itemsize

    dtype, is_backward = products[0].c.dtype, turns.step < 0
    lanes, packed = lanes_of(dtype), 0
    height, vectors = _tile([c.shape[-1] for c, _, _ in products], lanes)
    calls, described, span = [], [], vectors * lanes
    for c, a, weights in products:
        n, depth = c.shape[-1], a.shape[-1]
        panels = temporary(dtype, (-(-n // span), depth, span))
        calls += fill(panels, constant(0, dtype)) if n % span else []
        strides = (1, depth) if is_backward else (n, 1)
        for left in range(0, n, span):
            part = panels.view((), left * depth), weights.view((), left * strides[1])
            calls += copy_strided(*part, (depth, min(span, n - left)), (span, 1), strides)
        rows = moving(c.write(c.strides[0])), moving(a.read(a.strides[0]))
        described.append((*rows, panels.read(), n, depth))
        packed += panels.size
    operands, _, width = step.arguments
    starts, steps, per_turn = zip(*map(moving, operands))
    fetched = moving(saved.read(saved.strides[0]) if saved else panels.read())
    depths = np.arange(max(a.shape[-1] for _, a, _ in products))
    pace = EARLY * fetched[1] * height * span / packed  # values for each row of a panel
    lists = [scratch(np.int64, ROWS + SLACK) for _ in range(3)]
    tables = *lists, table_of(depths), table_of((depths * pace).astype(int))
    arguments = (starts, steps, width), len(turns), per_turn, tuple(described), fetched, tables
    kernel = _sequence, is_backward, height, vectors, lanes, *step.settings
    cost = len(turns) * (step.cost + step.items * packed / lanes / 6)
    return [*calls, Call(kernel, step.items, arguments, cost, grain=ROWS // 2)]
