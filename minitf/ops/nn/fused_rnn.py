"""A standard recurrent cell over a whole sequence, as one op.

As a loop of ordinary ops, a step is some forty nodes. Here it is a product with the state and the
gates' formula, and the same on the way back. The weights' gradient, a sum over all steps, becomes a
single product. The length need not be known until the op is planned.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import ShapeError
from ...compiler.ir import Node, Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.primitives import filled_like
from ...core.tape import GradientTape
from ...core.tensor import Tensor
from ...kernels import gates, products
from ...kernels.copy import copy, copy_strided, fill
from ...kernels.elementwise import elementwise
from ...kernels.jumps import repeated
from ...kernels.runtime.calls import Buffer, Call, constant, temporary
from ...kernels.tuned import whole_sequences
from ...kernels.tuned.whole_sequences import Product
from ..arithmetic import tanh
from ..creation import ones, zeros
from ..joining import size_along
from ..logic import cast
from ..matmul import matmul
from .composed import gradient_through
from .rnn_steps import gru_step, lstm_step, over_time, swap_batch_and_time

ALL = True, True  # of the first two results, which are the ones that may go unwanted


class Cell(NamedTuple):
    name: str
    gates: int  # blocks of columns in the weights
    saved: int  # blocks that a step keeps for its derivative
    forward: gates.Formula
    backward: gates.Formula
    step: Callable[..., Sequence[Tensor]]  # the same with ordinary ops, from x, r and the states
    adds_shares: bool = True  # it uses only x + r, so the two have one gradient


SIMPLE = Cell("simple", 1, 1, gates.simple, gates.simple_backward, lambda x, r, h: [tanh(x + r)])
LSTM = Cell("lstm", 4, 6, gates.lstm, gates.lstm_backward, lambda x, r, h, c: lstm_step(x + r, c))
GRU = Cell("gru", 3, 5, gates.gru, gates.gru_backward, lambda x, r, h: [gru_step(x, r, h)], False)
CELLS = {cell.name: cell for cell in (SIMPLE, LSTM, GRU)}  # a node's attribute is the name


def _results(
    kept: Spec, x: Spec, kernel: Spec, weights: Spec, bias: Spec, *states: Spec, cell: str
) -> Any:
    """The output of every step, the saved values, and the last states."""
    dtype = rules.common_dtype([x, kept, kernel, weights, bias, *states], "f")
    batch, length, features = rules.with_rank(x, 3, "the sequence")
    (inputs, columns), width = rules.with_rank(kernel, 2, "the kernel"), weights.shape[0]
    rules.same_size(features, inputs, "the sequence has {} features but the cell takes {}")
    for found in columns, weights.shape[1], bias.size:
        rules.same_size(
            found, CELLS[cell].gates * width, "{} columns were given for gates that have {}"
        )
    rows, steps = rules.with_rank(kept, 2, "the mask")
    length = rules.same_size(length, steps, "the sequence has {} steps but its mask has {}")
    batch = rules.same_size(batch, rows, "the batch has {} sequences but its mask has {}")
    for state in states:
        rows, units = rules.with_rank(state, 2, "a state")
        batch = rules.same_size(batch, rows, "the batch has {} sequences but the state has {}")
        rules.same_size(units, width, "the state has {} units but the cell has {}")
    if length == 0:
        raise ShapeError("a sequence needs at least one step")
    saved = Spec(dtype, (length, batch, CELLS[cell].saved * width))  # each step's in one piece
    return Spec(dtype, (batch, length, width)), saved, *[Spec(dtype, (batch, width))] * len(states)


def _at(sequences: Buffer, time: Buffer) -> Buffer:
    """For the gates, which go along the first axis and the last."""
    return sequences.shifted(time, sequences.strides[1])


def _saved_at(saved: Buffer, time: Buffer) -> Buffer:
    return saved.view(saved.shape[1:]).shifted(time, saved.strides[0])


def _product(
    c: Buffer, a: Buffer, b: Buffer, transpose_a: bool = False, transpose_b: bool = False
) -> list[Call]:
    c, a, b = map(products.as_rows, (c, a, b))
    return products.matmul(c, a, b, transpose_a, transpose_b) if c.size else []


def _over_time(
    step: Call, time: Buffer, turns: range, each_step: list[Product], saved: Buffer | None
) -> list[Call]:
    """Going forward, the products come before the gates; going backward, after them."""
    if whole_sequences.suits(len(turns), step.items, *[weights for _, _, weights in each_step]):
        return whole_sequences.over_time(step, time, turns, each_step, saved)
    ((r, a, weights),) = each_step
    if turns.step > 0:
        return repeated([*_product(r, a, weights), step], time, turns)
    flipped, rows = temporary(r.dtype, weights.shape[::-1]), temporary(r.dtype, a.shape[::2])
    calls = copy_strided(flipped, weights, flipped.shape, flipped.strides, weights.strides[::-1])
    together = copy_strided(rows, a, rows.shape, rows.strides, a.strides[::2])
    return calls + repeated([step, *together, *_product(r, rows, flipped)], time, turns)


def _lower(
    outputs: Buffer, saved: Buffer, *others: Buffer, cell: str, wanted: Sequence[bool] = ALL
) -> list[Call]:
    count = (len(others) - 5) // 2
    states, (kept, x, kernel, weights, bias, *first) = others[:count], others[count:]
    (batch, length), (width, columns) = kept.shape, weights.shape
    calls = [call for state, value in zip(states, first) for call in copy(state, value)]
    r, time = temporary(x.dtype, (batch, columns)), temporary(np.int64, ())
    each_step = [Product(r, states[0], weights)]
    if whole_sequences.suits(length, batch, kernel, weights):
        share = temporary(x.dtype, r.shape)
        each_step.append(Product(share, _at(x, time), kernel))
    else:
        share = temporary(x.dtype, (batch, length, columns))
        calls += _product(share, x, kernel)
        share = _at(share, time)
    given = share, r, bias, *states
    rows = _at(outputs, time), _saved_at(saved, time)
    made = [y if is_wanted else None for y, is_wanted in zip(rows, wanted)]
    step = gates.gates(CELLS[cell].forward, width, _at(kept, time), given, [*made, *states])
    return calls + _over_time(step, time, range(length), each_step, made[1])


def _lower_backward(*buffers: Buffer, cell: str, wanted: Sequence[bool] = ALL) -> list[Call]:
    count = (len(buffers) - 12) // 3
    (dx, dk, dw, db, *carried), inputs = buffers[: 4 + count], buffers[4 + count :]
    outputs, saved, kept, x, kernel, weights, _, *rest = inputs
    first_output, dy, last = rest[0], rest[count], rest[count + 1 :]
    (batch, length), (width, columns), zero = kept.shape, weights.shape, constant(0, x.dtype)
    if batch == 0:
        return fill(dk, zero) + fill(dw, zero) + fill(db, zero)
    to_x = temporary(x.dtype, (batch, length, columns))  # the gradients of the two shares
    to_r = to_x if CELLS[cell].adds_shares else temporary(x.dtype, to_x.shape)
    through_r, time = temporary(x.dtype, first_output.shape), temporary(np.int64, ())
    calls = fill(through_r, zero) + [call for pair in zip(carried, last) for call in copy(*pair)]
    saved = _saved_at(saved, time)
    given = _at(dy, time) if len(dy.shape) == 3 else dy, through_r, saved, *carried
    made = *carried, *[_at(y, time) for y in ([to_x] if to_r is to_x else [to_x, to_r])]
    step = gates.gates(CELLS[cell].backward, width, _at(kept, time), given, made)
    each_step, afterwards = [Product(through_r, _at(to_r, time), weights)], []
    if wanted[0] and whole_sequences.suits(length, batch, kernel, weights):
        each_step.append(Product(_at(dx, time), _at(to_x, time), kernel))
    elif wanted[0]:
        afterwards = _product(dx, to_x, kernel, transpose_b=True)
    calls += _over_time(step, time, range(length)[::-1], each_step, saved) + afterwards
    calls += elementwise(operator.add, [carried[0]], [carried[0], through_r])
    if to_r is to_x:
        return calls + _summed_over_steps((dw, db, dk), first_output, outputs, x, to_r)
    calls += _product(dk, x, to_x, transpose_a=True)
    return calls + _summed_over_steps((dw, db), first_output, outputs, None, to_r)


def _summed_over_steps(
    results: Sequence[Buffer], first: Buffer, outputs: Buffer, x: Buffer | None, to_r: Buffer
) -> list[Call]:
    """The gradients of the weights, the bias and perhaps the kernel, in one pass over `to_r`.

    What each was multiplied by lies side by side: the output of the step before, a one, and x.
    """
    (batch, length, width), columns = outputs.shape, to_r.shape[2]
    factors = temporary(to_r.dtype, (batch, length, sum(y.size for y in results) // columns))
    sums = temporary(to_r.dtype, (factors.shape[2], columns))

    def place(step: int, column: int, source: Buffer, shape: Any, strides: Any) -> list[Call]:
        target = factors.view((), step * factors.shape[2] + column)
        return copy_strided(target, source, shape, factors.strides, strides)

    calls = place(0, 0, first, (batch, 1, width), (width, 0, 1))
    calls += place(1, 0, outputs, (batch, length - 1, width), outputs.strides)
    calls += place(0, width, constant(1, to_r.dtype), (batch, length, 1), (0, 0, 0))
    calls += place(0, width + 1, x, x.shape, x.strides) if x else []
    calls += _product(sums, factors, to_r, transpose_a=True)
    starts = itertools.accumulate([y.size for y in results], initial=0)
    return calls + [call for y, at in zip(results, starts) for call in copy(y, sums.view((), at))]


def _gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Any]:
    (outputs, saved, *states), (dy, _, *last) = node.outputs, gradients
    dy = zeros(outputs.spec.shape[-1:], outputs.dtype) if dy is None else dy
    last = [filled_like(state, 0) if g is None else g for g, state in zip(last, states)]
    return [None, *apply(BACKWARD, outputs, saved, *node.inputs, dy, *last, **node.attrs)]


def _backward_in_a_loop(
    outputs: Tensor, saved: Tensor, kept: Tensor, *inputs: Tensor, cell: str
) -> list[Tensor]:
    """The same gradients from ordinary ops, which can be differentiated again."""
    primal, seeds = inputs[: (len(inputs) + 3) // 2], inputs[(len(inputs) + 3) // 2 :]
    x, kernel, weights, bias, *first = primal

    def step(share: Tensor, states: list[Tensor]) -> tuple[Tensor, Any]:
        new = CELLS[cell].step(share, matmul(states[0], weights) + bias, *states)
        return new[0], list(new)

    with GradientTape() as tape:
        tape.watch(primal)
        shares, mask = map(swap_batch_and_time, (matmul(x, kernel), kept > 0))
        outputs, _, states = over_time(step, shares, first, mask, first_output=first[0])
        weighed = [y * seed for y, seed in zip([swap_batch_and_time(outputs), *states], seeds)]
    return tape.gradient(weighed, primal, unconnected_gradients="zero")


def _backward_results(outputs: Spec, saved: Spec, kept: Spec, *others: Spec, cell: str) -> Any:
    return others[: (len(others) + 3) // 2]


RECURRENCE = Op("Recurrence", _results, lower=_lower, gradient=_gradient, lowers_wanted=True)
BACKWARD = Op(
    "RecurrenceGrad",
    _backward_results,
    lower=_lower_backward,
    gradient=gradient_through(_backward_in_a_loop),
    lowers_wanted=True,
)


def recurrence(
    cell: Cell, x: Tensor, weights: Sequence[Any], states: Sequence[Any], mask: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    """The first state after every step, and the last states. `x` is (batch, steps, features).

    With `weights` of (k, w, b), the gates' two shares are `x @ k` and `state @ w + b`.
    """
    kept = ones([size_along(x, 0), size_along(x, 1)], x.dtype) if mask is None else mask
    k, w, b = weights
    b = zeros(w.spec.shape[1:], x.dtype) if b is None else b
    operands = map(as_tensor, (cast(kept, x.dtype), x, k, w, b, *states))
    outputs, _, *last = apply(RECURRENCE, *operands, cell=cell.name)
    return outputs, last
