"""One step of a recurrent cell as a single elementwise formula, and that step's derivative.

A cell's gates lie side by side in the columns of one matrix, so each operand here is several
*blocks* of columns, and a formula gets a list of vectors for each. Going forward, a formula saves
what its derivative will need. Where `kept` is false the step is padding, and changes nothing.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from .functions import sigmoid, tanh
from .runtime.calls import Buffer, Call
from .runtime.lanes import (
    BOOL,
    Arguments,
    Kernel,
    Number,
    Pointers,
    Vector,
    compiled,
    inlined,
    lanes_of,
    load,
    splat,
    store,
    where,
)

Blocks = Sequence[Vector]
Formula = Callable[..., tuple[Blocks, ...]]


@inlined
def moved(operands: Pointers, steps: Arguments, count: Number) -> Pointers:
    return tuple(x + count * step for x, step in zip(operands, steps))


def row_stepper(
    formula: Formula, blocks: tuple[int, ...], wanted: tuple[bool, ...], lanes: int
) -> Callable[..., None]:
    """The function that takes one sample through one step."""

    def computer(kept: bool) -> Callable[..., None]:
        """With `kept` as a constant, LLVM drops all the arithmetic of a step that is padding."""

        @inlined
        def compute(operands: Pointers, width: Number, column: Number) -> None:
            inputs, outputs = operands[1 : 1 + len(blocks)], operands[1 + len(blocks) :]
            count = width - column
            given = [
                [load(start + (column + block * width), lanes, count) for block in range(many)]
                for start, many in zip(inputs, blocks)
            ]
            results = formula(splat(kept, BOOL, lanes), *given)
            for start, parts in zip(outputs, itertools.compress(results, wanted)):
                for block, part in enumerate(parts):
                    store(start + (column + block * width), part, count)

        return compute

    advance, pass_over = computer(True), computer(False)

    @compiled
    def step_row(operands: Arguments, width: int) -> None:
        if operands[0][0]:
            for column in range(0, width, lanes):
                advance(operands, width, column)
        else:
            for column in range(0, width, lanes):
                pass_over(operands, width, column)

    return step_row


def _gates(*settings: Any) -> Kernel:
    step_row = row_stepper(*settings)

    def kernel(items: int, arguments: Arguments) -> None:
        operands, steps, width = arguments[0]
        for row in range(items):
            step_row(moved(operands, steps, row), width)

    return kernel


def gates(
    formula: Formula,
    width: int,
    kept: Buffer,
    inputs: Sequence[Buffer],
    outputs: Sequence[Buffer | None],
) -> Call:
    """The operands' first axis has the samples and their last the columns, or they are one vector
    that serves all samples. An output that is not wanted is None."""
    reads = [x.read(x.strides[0] if len(x.shape) > 1 else 0) for x in (kept, *inputs)]
    operands = *reads, *[y.write(y.strides[0]) for y in outputs if y]
    steps = tuple(x.step // kept.dtype.itemsize for x in operands)
    blocks, lanes = tuple(x.shape[-1] // width for x in inputs), lanes_of(kept.dtype)
    cost = 2 * kept.shape[0] * sum(blocks) * -(-width // lanes)
    kernel = _gates, formula, blocks, tuple(map(bool, outputs)), lanes
    return Call(kernel, kept.shape[0], (operands, steps, width), cost)


# Forward: from the input's share x, the state's share r, the bias and the states, to the output,
# the saved values and the new states.
#
# Backward: from the gradients that reach the output (from the sequence and through the next step's
# r), the saved values and the states' gradients, to those of the states before, of x and of r.


def simple(kept: Vector, x: Blocks, r: Blocks, bias: Blocks, h: Blocks) -> tuple[Blocks, ...]:
    new = [where(kept, tanh(x[0] + r[0] + bias[0]), h[0])]
    return new, new, new


def simple_backward(kept: Vector, dy: Blocks, dr: Blocks, saved: Blocks, dh: Blocks) -> Any:
    total, (h,) = dy[0] + dr[0] + dh[0], saved
    return [where(kept, 0, total)], [where(kept, total * (1 - h * h), 0)]


def lstm(kept: Vector, x: Blocks, r: Blocks, bias: Blocks, h: Blocks, c: Blocks) -> Any:
    squashes = sigmoid, sigmoid, tanh, sigmoid
    i, f, g, o = (squash(a + b + d) for squash, a, b, d in zip(squashes, x, r, bias))
    memory = f * c[0] + i * g
    shown = tanh(memory)
    new = [where(kept, o * shown, h[0])]
    saved = [where(kept, value, 0) for value in (i, f, g, o, c[0], shown)]
    return new, saved, new, [where(kept, memory, c[0])]


def lstm_backward(
    kept: Vector, dy: Blocks, dr: Blocks, saved: Blocks, dh: Blocks, dc: Blocks
) -> Any:
    total, (i, f, g, o, before, shown) = dy[0] + dr[0] + dh[0], saved
    memory = dc[0] + total * o * (1 - shown * shown)
    dx = [
        memory * g * i * (1 - i),
        memory * before * f * (1 - f),
        memory * i * (1 - g * g),
        total * shown * o * (1 - o),
    ]
    return (
        [where(kept, 0, total)],
        [where(kept, memory * f, dc[0])],
        [where(kept, d, 0) for d in dx],
    )


def gru(kept: Vector, x: Blocks, r: Blocks, bias: Blocks, h: Blocks) -> Any:
    update, reset = sigmoid(x[0] + r[0] + bias[0]), sigmoid(x[1] + r[1] + bias[1])
    recalled = r[2] + bias[2]
    candidate = tanh(x[2] + reset * recalled)
    gap = h[0] - candidate
    new = [where(kept, candidate + update * gap, h[0])]
    saved = [where(kept, value, 0) for value in (update, reset, recalled, candidate, gap)]
    return new, saved, new


def gru_backward(kept: Vector, dy: Blocks, dr: Blocks, saved: Blocks, dh: Blocks) -> Any:
    total, (update, reset, recalled, candidate, gap) = dy[0] + dr[0] + dh[0], saved
    inner = total * (1 - update) * (1 - candidate * candidate)
    shares = total * gap * update * (1 - update), inner * recalled * reset * (1 - reset), inner
    to_update, to_reset, to_new, to_recalled = (where(kept, d, 0) for d in (*shares, inner * reset))
    before = [where(kept, total * update, total)]
    return before, [to_update, to_reset, to_new], [to_update, to_reset, to_recalled]
