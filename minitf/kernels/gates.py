"""One step of a recurrent cell as a single elementwise formula, and that step's derivative.

A cell's gates lie side by side in the columns of one matrix, so each operand here is several
*blocks* of columns, and a formula gets a list of vectors for each. Going forward, a formula saves
what its derivative will need. Where `kept` is false the step is padding, and changes nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

from .functions import sigmoid, tanh
from .runtime.calls import Buffer, Call
from .runtime.lanes import Vector, inlined, lanes_of, load, splat, store, where

Blocks = Sequence[Vector]
Formula = Callable[..., tuple[Blocks, ...]]


def _gates(formula: Formula, blocks: tuple[int, ...], lanes: int) -> Callable[..., None]:
    @inlined
    def compute(operands: Any, steps: Any, width: Any, row: Any, column: Any, count: Any) -> None:
        flags, *starts = [x + row * step for x, step in zip(operands, steps)]
        inputs, outputs = starts[: len(blocks)], starts[len(blocks) :]
        given = [
            [load(start + (column + block * width), lanes, count) for block in range(many)]
            for start, many in zip(inputs, blocks)
        ]
        results = formula(splat(flags[0], flags.dtype, lanes) != 0, *given)
        for start, parts in zip(outputs, results):
            for block, part in enumerate(parts):
                store(start + (column + block * width), part, count)

    def kernel(items: int, arguments: Any) -> None:
        operands, steps, width = arguments[0]
        for row in range(items):
            for column in range(0, width, lanes):
                compute(operands, steps, width, row, column, width - column)

    return kernel


def gates(
    formula: Formula, width: int, kept: Buffer, inputs: Sequence[Buffer], outputs: Sequence[Buffer]
) -> Call:
    """The operands have a row for each sample, or are one vector that serves them all."""
    reads = [x.read(x.shape[1] if len(x.shape) == 2 else 0) for x in inputs]
    operands = kept.read(1), *reads, *[y.write(y.shape[1]) for y in outputs]
    steps = tuple(x.step // kept.dtype.itemsize for x in operands)
    blocks, lanes = tuple(x.shape[-1] // width for x in inputs), lanes_of(kept.dtype)
    cost = 2 * kept.size * sum(blocks) * -(-width // lanes)
    return Call((_gates, formula, blocks, lanes), kept.size, (operands, steps, width), cost)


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
    return new, [i, f, g, o, c[0], shown], new, [where(kept, memory, c[0])]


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
    return new, [update, reset, recalled, candidate, gap], new


def gru_backward(kept: Vector, dy: Blocks, dr: Blocks, saved: Blocks, dh: Blocks) -> Any:
    total, (update, reset, recalled, candidate, gap) = dy[0] + dr[0] + dh[0], saved
    inner = total * (1 - update) * (1 - candidate * candidate)
    shares = total * gap * update * (1 - update), inner * recalled * reset * (1 - reset), inner
    to_update, to_reset, to_new, to_recalled = (where(kept, d, 0) for d in (*shares, inner * reset))
    before = [where(kept, total * update, total)]
    return before, [to_update, to_reset, to_new], [to_update, to_reset, to_recalled]
