"""A standard recurrent cell over a whole sequence, as one op.

As a loop of ordinary ops, a step is some forty nodes. Here it is
two kernel calls, a product with the state and the gates' formula, and the same on the way back.
The weights' gradient, a sum over all steps, becomes a single product. The length need not be known
until the op is planned.
"""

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
from ...kernels import gates, products, reduce
from ...kernels.copy import copy, copy_strided, fill
from ...kernels.elementwise import elementwise
from ...kernels.jumps import repeated
from ...kernels.runtime.calls import Buffer, Call, constant, temporary
from ..arithmetic import tanh
from ..creation import ones, zeros
from ..joining import size_along
from ..logic import cast
from ..matmul import matmul
from ..shape import identity
from .rnn_steps import gru_step, lstm_step, over_time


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


def _results(kept: Spec, x: Spec, weights: Spec, bias: Spec, *states: Spec, cell: str) -> Any:
    """The output of every step, the saved values, and the last states."""
    dtype = rules.common_dtype([x, kept, weights, bias, *states], "f")
    length, batch, columns = rules.with_rank(x, 3, "the sequence")
    width = weights.shape[0]
    for found in columns, weights.shape[1], bias.size:
        rules.same_size(
            found, CELLS[cell].gates * width, "{} columns were given for gates that have {}"
        )
    steps, rows = rules.with_rank(kept, 2, "the mask")
    length = rules.same_size(length, steps, "the sequence has {} steps but its mask has {}")
    batch = rules.same_size(batch, rows, "the batch has {} sequences but its mask has {}")
    for state in states:
        rows, units = rules.with_rank(state, 2, "a state")
        batch = rules.same_size(batch, rows, "the batch has {} sequences but the state has {}")
        rules.same_size(units, width, "the state has {} units but the cell has {}")
    if length == 0:
        raise ShapeError("a sequence needs at least one step")
    over_steps = [Spec(dtype, (length, batch, n * width)) for n in (1, CELLS[cell].saved)]
    return *over_steps, *[Spec(dtype, (batch, width))] * len(states)


def _at(sequence: Buffer, time: Buffer) -> Buffer:
    return sequence.view(sequence.shape[1:]).shifted(time, sequence.strides[0])


def _product(c: Buffer, a: Buffer, b: Buffer, transpose_a: bool = False) -> list[Call]:
    """Every axis but the last counts as rows."""
    stacks = [x.view((1, x.size // x.shape[-1], x.shape[-1])) for x in (c, a, b)]
    return products.matmul(stacks[0], stacks[1], stacks[2], transpose_a, False)


def _lower(outputs: Buffer, saved: Buffer, *others: Buffer, cell: str) -> list[Call]:
    count = len(others) // 2 - 2
    states, (kept, x, weights, bias, *first) = others[:count], others[count:]
    calls = [call for state, value in zip(states, first) for call in copy(state, value)]
    r, width = temporary(x.dtype, x.shape[1:]), weights.shape[0]
    time = temporary(np.int64, ())
    given = _at(x, time), r, bias, *states
    made = _at(outputs, time), _at(saved, time), *states
    step = _product(r, states[0], weights)
    step.append(gates.gates(CELLS[cell].forward, width, _at(kept, time), given, made))
    return calls + repeated(step, time, range(x.shape[0]))


def _lower_backward(dx: Buffer, dw: Buffer, db: Buffer, *others: Buffer, cell: str) -> list[Call]:
    count = (len(others) - 7) // 3
    carried, (outputs, saved, kept, _, weights, _, *rest) = others[:count], others[count:]
    first_output, dy, last = rest[0], rest[count], rest[count + 1 :]
    (width, columns), zero = weights.shape, constant(0, dx.dtype)
    if dx.size == 0:
        return fill(dw, zero) + fill(db, zero)
    dr = dx if CELLS[cell].adds_shares else temporary(dx.dtype, dx.shape)
    through_r, flipped = temporary(dx.dtype, last[0].shape), temporary(dx.dtype, (columns, width))
    calls = copy_strided(flipped, weights, flipped.shape, flipped.strides, (1, columns))
    calls += fill(through_r, zero) + [c for pair in zip(carried, last) for c in copy(*pair)]
    time = temporary(np.int64, ())
    given = _at(dy, time) if len(dy.shape) == 3 else dy, through_r, _at(saved, time), *carried
    made = *carried, *[_at(y, time) for y in ([dx] if dr is dx else [dx, dr])]
    step = [gates.gates(CELLS[cell].backward, width, _at(kept, time), given, made)]
    step += _product(through_r, _at(dr, time), flipped)
    calls += repeated(step, time, range(dx.shape[0])[::-1])
    calls += elementwise(operator.add, [carried[0]], [carried[0], through_r])
    # What each step multiplied the weights by: the first state, then every output but the last.
    before, rest_size = temporary(dx.dtype, outputs.shape), outputs.size - first_output.size
    calls += copy(before.view(first_output.shape), first_output)
    if rest_size:
        calls += copy(before.view([rest_size], first_output.size), outputs.view([rest_size]))
    return calls + _product(dw, before, dr, True) + reduce.reduce(reduce.add, 0, db, dr, [0, 1])


def _gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Any]:
    (outputs, saved, *states), (dy, _, *last) = node.outputs, gradients
    dy = zeros(outputs.spec.shape[-1:], outputs.dtype) if dy is None else dy
    last = [filled_like(state, 0) if g is None else g for g, state in zip(last, states)]
    return [None, *apply(BACKWARD, outputs, saved, *node.inputs, dy, *last, **node.attrs)]


def _second_gradient(node: Node, gradients: Sequence[Any], wanted: Any) -> list[Any]:
    """So rarely wanted that it may as well differentiate a loop of ordinary ops, twice."""
    kept, *inputs = [identity(x) for x in node.inputs[2:]]
    primal, seeds = inputs[: len(node.outputs)], inputs[len(node.outputs) :]
    x, weights, bias, *first = primal

    def step(share: Tensor, states: list[Tensor]) -> tuple[Tensor, Any]:
        new = CELLS[node.attrs["cell"]].step(share, matmul(states[0], weights) + bias, *states)
        return new[0], list(new)

    with GradientTape() as outer:
        outer.watch(inputs)
        with GradientTape() as inner:
            inner.watch(primal)
            outputs, _, states = over_time(step, x, first, kept > 0, first_output=first[0])
            weighed = [y * seed for y, seed in zip([outputs, *states], seeds)]
        firsts = inner.gradient(weighed, primal, unconnected_gradients="zero")
        weighed = [first * g for first, g in zip(firsts, gradients) if g is not None]
    return [None, None, None, *outer.gradient(weighed, inputs)]


def _backward_results(outputs: Spec, saved: Spec, kept: Spec, *others: Spec, cell: str) -> Any:
    return others[: len(others) // 2 + 1]


RECURRENCE = Op("Recurrence", _results, lower=_lower, gradient=_gradient)
BACKWARD = Op("RecurrenceGrad", _backward_results, lower=_lower_backward, gradient=_second_gradient)


def recurrence(
    cell: Cell, x: Tensor, weights: Any, bias: Any, states: Sequence[Any], mask: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    """The first state after every step, and the last states. Time is the first axis.

    `x` is the input's share of the gates, and `state @ weights + bias` is the state's.
    """
    kept = ones([size_along(x, 0), size_along(x, 1)], x.dtype) if mask is None else mask
    bias = zeros(weights.spec.shape[1:], x.dtype) if bias is None else bias
    operands = map(as_tensor, (cast(kept, x.dtype), x, weights, bias, *states))
    outputs, _, *last = apply(RECURRENCE, *operands, cell=cell.name)
    return outputs, last
