"""The usual cells run a whole sequence as one op, which is far quicker to plan than its steps.

A stack of them runs layer by layer, and not step by step: the results are the same.
"""

import inspect
from typing import Any

import minitf as tf

from ..core.tensor import Tensor
from ..ops.nn.fused_rnn import LSTM, SIMPLE, recurrence
from .cells import (
    BasicLSTMCell,
    BasicRNNCell,
    DropoutWrapper,
    LSTMCell,
    LSTMStateTuple,
    MultiRNNCell,
)
from .contributed.cells import LSTMBlockCell


def _is(cell: Any, *kinds: type) -> bool:
    """Exactly so: a program's own subclass may compute anything."""
    return vars(type(cell)).get("stands_for", type(cell)) in kinds


def can_fuse(cell: Any) -> bool:
    if _is(cell, MultiRNNCell):
        return cell._state_is_tuple and all(map(can_fuse, cell._cells))
    if _is(cell, DropoutWrapper):
        return cell._masks is None and not cell.drops("state") and can_fuse(cell.wrapped_cell)
    if _is(cell, LSTMCell, BasicLSTMCell, LSTMBlockCell):
        has_extras = cell._use_peepholes or cell._num_proj or cell._cell_clip is not None
        if has_extras or not cell._state_is_tuple:
            return False
    elif not _is(cell, BasicRNNCell):
        return False
    return inspect.unwrap(cell._activation) is tf.tanh


def run_fused(cell: Any, x: Tensor, state: Any, mask: Tensor | None) -> tuple[Tensor, Any]:
    """The outputs and last state of a built cell, for `x` of (batch, time, features)."""
    if isinstance(cell, MultiRNNCell):
        states = list(state)
        for index, layer in enumerate(cell._cells):
            x, states[index] = run_fused(layer, x, states[index], mask)
        return x, tuple(states)
    if isinstance(cell, DropoutWrapper):
        outputs, state = run_fused(cell.wrapped_cell, cell.dropped(x, "input"), state, mask)
        return cell.dropped(outputs, "output"), state
    kernel, bias, is_lstm = cell._kernel, cell._bias, isinstance(cell, LSTMCell)
    if is_lstm:
        kernel, bias = _in_keras_order(kernel), _in_keras_order(bias, cell._forget_bias)
    weights = *tf.split(kernel, [-1, cell.output_size]), bias
    op, first = (LSTM, [state[1], state[0]]) if is_lstm else (SIMPLE, [state])
    outputs, last = recurrence(op, x, weights, first, mask)
    outputs = outputs if mask is None else tf.where(mask[..., None], outputs, 0)
    return outputs, LSTMStateTuple(c=last[1], h=last[0]) if is_lstm else last[0]


def _in_keras_order(weights: Any, forget_bias: float = 0.0) -> Tensor:
    admit, candidate, forget, show = tf.split(weights, 4, -1)
    return tf.concat([admit, forget + forget_bias if forget_bias else forget, candidate, show], -1)
